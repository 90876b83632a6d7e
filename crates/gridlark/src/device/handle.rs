//! The public handle to a device, and the names that select one.

use std::fmt;
use std::sync::Arc;

use super::cache::{Cache, Key};
use super::cpu::{self, Affinity, Cpu};
use super::cuda::{self, Cuda};
use super::host_caches::HostCaches;
use super::opencl::{self, OpenCl};
use super::{Allotment, Backend, DeviceReport, Memory, energy, host, open_devices, survey};
use crate::{Error, Result};

/// Something that runs models: a CPU, a GPU or the interpreter. All of them give the same bits.
///
/// Clones share the device, and any number of simulations may use it from any threads.
///
/// ```
/// let device = gridlark::Device::open("cpu")?;
/// println!("running on {device}");
/// # Ok::<(), gridlark::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    name: String,
    description: String,
    backend: Option<Arc<dyn Backend>>,
    cache: Cache,
}

impl Device {
    /// The interpreter: slow, plain, and the definition of right. It needs nothing installed.
    pub fn reference() -> Self {
        Self {
            name: "reference".to_owned(),
            description: "interpreter".to_owned(),
            backend: None,
            cache: Cache::for_user(),
        }
    }

    /// This machine's processor, with a thread for each core that the process may use.
    pub fn cpu() -> Result<Self> {
        Self::cpu_with_threads(cpu::default_threads())
    }

    /// This machine's processor, with 1 to 4096 threads. The thread that runs a simulation is one of them.
    pub fn cpu_with_threads(threads: usize) -> Result<Self> {
        Self::cpu_with_affinity("cpu".to_owned(), &Affinity::threads(threads))
    }

    /// The device called `auto`, `cpu`, `cuda[:N]`, `opencl[:N]` or `reference`. `N` is 0 if left out.
    pub fn open(name: &str) -> Result<Self> {
        match <[Self; 1]>::try_from(open_devices(name, &Allotment::default())?) {
            Ok([device]) => Ok(device),
            Err(_) => Err(Error::Usage(format!("`{name}` names several devices; open them as a `Cluster`"))),
        }
    }

    /// The first that works of: CUDA GPUs, OpenCL GPUs, the CPU, GPUs that are slower than the CPU in f64, OpenCL CPUs.
    /// Never the interpreter.
    pub fn best() -> Result<Self> {
        Self::open("auto")
    }

    /// As [`Self::best`], where `open` takes the name of a device.
    pub(super) fn first_usable(allotment: &Allotment, open: impl Fn(&str) -> Result<Self>) -> Result<Self> {
        let mut message = "no device can be used".to_owned();
        for report in survey(allotment) {
            let problem = match report.problem {
                Some(problem) => problem,
                None => match open(&report.name) {
                    Ok(device) => return Ok(device),
                    Err(error) => error.to_string(),
                },
            };
            message += &format!("\n  {}: {problem}", report.name);
        }
        Err(Error::Unavailable(message))
    }

    /// Every device found, and an entry for each back end that found none. The interpreter is not listed.
    ///
    /// They come in the order that [`best`](Self::best) tries them. OpenCL's drivers are slow to load, so they are left
    /// alone until the iterator gets that far.
    pub fn survey() -> impl Iterator<Item = DeviceReport> {
        survey(&Allotment::default())
    }

    /// The name that opens this device, such as `cuda:0`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The threads of a processor, or the multiprocessors of a GPU.
    pub fn workers(&self) -> usize {
        self.backend().map_or(1, |backend| backend.target().workers)
    }

    /// Whether it is a graphics processor, or another accelerator that is run like one.
    pub fn is_gpu(&self) -> bool {
        self.backend().is_some_and(|backend| !backend.target().has_vectors())
    }

    /// The size of the last cache before memory. For a processor, the sum over the cores that the process may use.
    pub fn cache_bytes(&self) -> u64 {
        let of_host = || HostCaches::find().shared_bytes;
        self.backend().map_or_else(of_host, |backend| backend.target().shared_cache_bytes) as u64
    }

    /// Energy used since some fixed moment, or `None` without a counter that this user may read. Subtract two readings.
    ///
    /// It covers the whole NVIDIA GPU or all processor packages, whoever is using them. A processor's counter can wrap
    /// round within minutes, so read it at least once a minute. The first call loads what it needs, and is slow.
    pub fn energy_joules(&self) -> Option<f64> {
        self.backend().map_or_else(energy::of_processors, |backend| backend.energy_joules())
    }

    /// What the user could put right, though it stops nothing, such as a kernel cache that is not safe to use.
    pub fn warnings(&self) -> Vec<String> {
        self.backend().map_or_else(Vec::new, |_| self.cache.warnings())
    }

    /// What was last remembered about `subject` on hardware like this.
    pub(crate) fn recall(&self, subject: &str) -> Option<String> {
        self.cache.text(&self.note_key(subject))
    }

    pub(crate) fn remember(&self, subject: &str, text: &str) -> Result<()> {
        self.cache.try_put(&self.note_key(subject), text.as_bytes())
    }

    /// Leaves out the name, whose number depends on which other devices are visible.
    fn note_key(&self, subject: &str) -> Key {
        let workers = self.backend().map_or(1, |backend| backend.target().workers);
        Key::new(&["note", &self.description, &workers.to_string(), subject])
    }

    /// The hardware, in words.
    pub(crate) fn description(&self) -> &str {
        &self.description
    }

    /// `None` for the interpreter.
    pub(crate) fn backend(&self) -> Option<&Arc<dyn Backend>> {
        self.backend.as_ref()
    }

    pub(crate) fn memory(&self) -> Result<Memory> {
        self.backend().map_or_else(|| Ok(host::memory()), |backend| backend.memory())
    }

    pub(super) fn cpu_with_affinity(name: String, affinity: &Affinity) -> Result<Self> {
        let cpu = Cpu::open(affinity, Cache::for_user())?;
        Ok(Self::new(name, cpu.description(), cpu, Cache::for_user()))
    }

    pub(super) fn cuda(index: usize) -> Result<Self> {
        let cuda = Cuda::open(index, Cache::for_user())?;
        Ok(Self::new(cuda::name(index), cuda.description(), cuda, Cache::for_user()))
    }

    pub(super) fn opencl(index: usize) -> Result<Self> {
        let opencl = OpenCl::open(index, Cache::for_user())?;
        Ok(Self::new(opencl::name(index), opencl.description(), opencl, Cache::for_user()))
    }

    pub(super) fn new(name: String, description: String, backend: impl Backend + 'static, cache: Cache) -> Self {
        Self { name, description, backend: Some(Arc::new(backend)), cache }
    }
}

impl fmt::Display for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{} ({})", self.name, self.description))
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Device").field("name", &self.name).field("description", &self.description).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bad_names_and_thread_counts_are_usage_errors() {
        for name in ["", "gpu", "CPU", "cpu:0", "cuda:", "cuda:-1", "opencl:one", "opencl:0:0", "auto:0"] {
            assert!(matches!(Device::open(name), Err(Error::Usage(text)) if text.contains("opencl[:N]")), "{name}");
        }
        for threads in [0, 1_000_000, usize::MAX] {
            assert!(matches!(Device::cpu_with_threads(threads), Err(Error::Usage(_))));
        }
    }

    #[test]
    fn missing_devices_are_unavailable() {
        for name in ["cuda:9999", "opencl:9999"] {
            assert!(matches!(Device::open(name), Err(Error::Unavailable(_))), "{name}");
        }
    }

    #[test]
    fn devices_describe_themselves() {
        let cpu = Device::cpu_with_threads(3).unwrap().to_string();
        assert!(cpu.starts_with("cpu (") && cpu.contains(", 3 threads"), "{cpu}");
        let reference = Device::open("reference").unwrap();
        assert_eq!(reference.to_string(), "reference (interpreter)");
        assert!(reference.backend().is_none() && reference.memory().unwrap().free_bytes > 0);
    }

    #[test]
    fn the_survey_agrees_with_what_opens() {
        let survey: Vec<_> = Device::survey().collect();
        assert_eq!(Device::best().unwrap().name(), survey.iter().find(|it| it.problem().is_none()).unwrap().name());
        for back_end in ["cpu", "cuda", "opencl"] {
            assert!(survey.iter().any(|report| report.name().starts_with(back_end)), "{survey:#?}");
        }
        for report in &survey {
            assert_eq!(Device::open(report.name()).is_ok(), report.problem().is_none(), "{report:#?}");
            assert!(report.problem().is_some() || report.memory_bytes() > 0, "{report:#?}");
        }
    }
}
