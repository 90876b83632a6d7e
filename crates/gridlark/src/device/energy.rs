//! Energy counters: NVML for NVIDIA GPUs, and RAPL for processors. Neither is touched until it is asked for.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use nvml_wrapper::Nvml;

/// Names a GPU alike in CUDA, OpenCL and NVML, which each number them differently.
pub(super) type Uuid = [u8; 16];

pub(super) fn of_nvidia_gpu(uuid: Uuid) -> Option<f64> {
    static NVML: LazyLock<Option<Nvml>> = LazyLock::new(|| Nvml::init().ok());
    let millijoules = NVML.as_ref()?.device_by_uuid(nvml_name(uuid)).ok()?.total_energy_consumption().ok()?;
    Some(millijoules as f64 / 1e3)
}

fn nvml_name(uuid: Uuid) -> String {
    let digits = format!("{:032x}", u128::from_be_bytes(uuid));
    format!("GPU-{}", [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &digits[group]).join("-"))
}

pub(super) fn of_processors() -> Option<f64> {
    static RAPL: LazyLock<Option<Mutex<Rapl>>> =
        LazyLock::new(|| Rapl::open(Path::new("/sys/class/powercap")).map(Mutex::new));
    RAPL.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner).joules()
}

struct Rapl {
    packages: Vec<Package>,
    total_microjoules: u64,
}

struct Package {
    counter: PathBuf,
    wraps_at: u64,
    last_reading: u64,
}

impl Rapl {
    /// `None` unless every package can be read: part of the sum would mislead.
    fn open(powercap: &Path) -> Option<Self> {
        // Other zones overlap the packages: `core` is inside one, `psys` holds all, and `intel-rapl-mmio` repeats them.
        let is_package = |zone: &fs::DirEntry| {
            zone.file_name().to_string_lossy().starts_with("intel-rapl:")
                && fs::read_to_string(zone.path().join("name")).is_ok_and(|name| name.starts_with("package"))
        };
        let open = |zone: fs::DirEntry| {
            let (counter, wraps_at) =
                (zone.path().join("energy_uj"), number(&zone.path().join("max_energy_range_uj"))?);
            Some(Package { last_reading: number(&counter)?, counter, wraps_at })
        };
        let packages: Vec<_> =
            fs::read_dir(powercap).ok()?.flatten().filter(is_package).map(open).collect::<Option<_>>()?;
        (!packages.is_empty()).then_some(Self { packages, total_microjoules: 0 })
    }

    fn joules(&mut self) -> Option<f64> {
        for package in &mut self.packages {
            let reading = number(&package.counter)?;
            let across_the_wrap = package.wraps_at.saturating_sub(package.last_reading) + reading;
            self.total_microjoules += reading.checked_sub(package.last_reading).unwrap_or(across_the_wrap);
            package.last_reading = reading;
        }
        Some(self.total_microjoules as f64 / 1e6)
    }
}

fn number(file: &Path) -> Option<u64> {
    fs::read_to_string(file).ok()?.trim().parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_uuid_is_spelled_as_nvml_spells_it() {
        assert_eq!(nvml_name(std::array::from_fn(|byte| byte as u8)), "GPU-00010203-0405-0607-0809-0a0b0c0d0e0f");
    }

    #[test]
    fn packages_are_summed_once_and_across_a_wrap() {
        let powercap = tempfile::tempdir().unwrap();
        let set_all = |joules: u64| {
            for (zone, name) in [
                ("intel-rapl:0", "package-0"),
                ("intel-rapl:0:0", "core"),
                ("intel-rapl:1", "package-1"),
                ("intel-rapl:2", "psys"),
                ("intel-rapl-mmio:0", "package-0"),
            ] {
                let zone = powercap.path().join(zone);
                fs::create_dir_all(&zone).unwrap();
                fs::write(zone.join("name"), format!("{name}\n")).unwrap();
                fs::write(zone.join("max_energy_range_uj"), "10000000\n").unwrap();
                fs::write(zone.join("energy_uj"), format!("{joules}000000\n")).unwrap();
            }
        };
        assert!(Rapl::open(powercap.path()).is_none());
        set_all(5);
        let mut rapl = Rapl::open(powercap.path()).unwrap();
        for (reading, total) in [(5, 0.0), (9, 8.0), (2, 14.0), (3, 16.0)] {
            set_all(reading);
            assert_eq!(rapl.joules(), Some(total));
        }
        fs::remove_file(powercap.path().join("intel-rapl:1/energy_uj")).unwrap();
        assert!(rapl.joules().is_none() && Rapl::open(powercap.path()).is_none());
    }
}
