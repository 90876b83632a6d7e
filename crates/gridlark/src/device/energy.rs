//! Energy counters: NVML for NVIDIA GPUs, and RAPL for processors. Neither is touched until it is asked for.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};

use nvml_wrapper::Nvml;

use super::host::read;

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
    static PACKAGES: LazyLock<Option<Mutex<Vec<Package>>>> =
        LazyLock::new(|| packages(Path::new("/sys/class/powercap")).map(Mutex::new));
    PACKAGES.as_ref()?.lock().unwrap_or_else(PoisonError::into_inner).iter_mut().map(Package::joules).sum()
}

/// One processor's counter, in microjoules.
struct Package {
    counter: PathBuf,
    wraps_at: u64,
    last_reading: u64,
    total: u64,
}

/// `None` unless every package can be read: part of the sum would mislead.
fn packages(powercap: &Path) -> Option<Vec<Package>> {
    // Other zones overlap the packages: `core` is inside one, `psys` holds all, and `intel-rapl-mmio` repeats them.
    let is_package = |zone: &fs::DirEntry| {
        zone.file_name().to_string_lossy().starts_with("intel-rapl:")
            && read::<String>(zone.path().join("name")).is_some_and(|name| name.starts_with("package"))
    };
    let open = |zone: fs::DirEntry| {
        let (counter, wraps_at) = (zone.path().join("energy_uj"), read(zone.path().join("max_energy_range_uj"))?);
        Some(Package { last_reading: read(&counter)?, counter, wraps_at, total: 0 })
    };
    let zones = fs::read_dir(powercap).ok()?.flatten();
    zones.filter(is_package).map(open).collect::<Option<Vec<_>>>().filter(|packages| !packages.is_empty())
}

impl Package {
    fn joules(&mut self) -> Option<f64> {
        let reading: u64 = read(&self.counter)?;
        let across_the_wrap = self.wraps_at.saturating_sub(self.last_reading) + reading;
        self.total += reading.checked_sub(self.last_reading).unwrap_or(across_the_wrap);
        self.last_reading = reading;
        Some(self.total as f64 / 1e6)
    }
}

#[test]
fn a_uuid_is_spelled_as_nvml_spells_it() {
    assert_eq!(nvml_name(std::array::from_fn(|byte| byte as u8)), "GPU-00010203-0405-0607-0809-0a0b0c0d0e0f");
}

#[test]
fn packages_are_summed_once_and_across_a_wrap() {
    let powercap = tempfile::tempdir().unwrap();
    let set_all = |joules: u64| {
        let zones = ["intel-rapl:0", "intel-rapl:0:0", "intel-rapl:1", "intel-rapl:2", "intel-rapl-mmio:0"];
        for (zone, name) in zones.into_iter().zip(["package-0", "core", "package-1", "psys", "package-0"]) {
            let (files, reading) = (["name", "max_energy_range_uj", "energy_uj"], format!("{joules}000000"));
            super::testing::write_files(&powercap.path().join(zone), files, [name, "10000000", &reading]);
        }
    };
    assert!(packages(powercap.path()).is_none());
    set_all(5);
    let mut found = packages(powercap.path()).unwrap();
    let mut joules = || found.iter_mut().map(Package::joules).sum::<Option<f64>>();
    for (reading, total) in [(5, 0.0), (9, 8.0), (2, 14.0), (3, 16.0)] {
        set_all(reading);
        assert_eq!(joules(), Some(total));
    }
    fs::remove_file(powercap.path().join("intel-rapl:1/energy_uj")).unwrap();
    assert!(joules().is_none() && packages(powercap.path()).is_none());
}
