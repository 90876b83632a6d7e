//! The public handle to a device.

use std::fmt;
use std::sync::Arc;

use super::cache::{Cache, Key};
use super::{Allotment, Backend, Memory, energy, host};
use crate::Result;

/// Something that runs models: a CPU, a GPU or the interpreter. All of them give the same bits.
///
/// Clones share the device, and any number of simulations may use it from any threads.
///
/// ```
/// let device = gridlark::Device::open("cpu")?;
/// println!("running on {device}");
/// # Ok::<(), gridlark::Error>(())
/// ```
#[derive(Clone, derive_more::Debug)]
pub struct Device {
    name: String,
    /// The hardware, in words.
    pub(crate) description: String,
    #[debug(skip)]
    backend: Option<Arc<dyn Backend>>,
    #[debug(skip)]
    pub(super) cache: Cache,
}

impl Device {
    /// The interpreter: slow, plain, and the definition of right. It needs nothing installed.
    pub fn reference() -> Self {
        let [name, description] = ["reference", "interpreter"].map(str::to_owned);
        Self { name, description, backend: None, cache: Cache::for_user() }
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
    #[doc(hidden)]
    pub fn is_gpu(&self) -> bool {
        self.backend().is_some_and(|backend| !backend.target().has_vectors())
    }

    /// The size of the last cache before memory. For a processor, the sum over the cores that the process may use.
    pub fn cache_bytes(&self) -> u64 {
        let of_host = || Allotment::alone().caches().shared_bytes;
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
        String::from_utf8(self.cache.get(&self.note_key(subject))?).ok()
    }

    pub(crate) fn remember(&self, subject: &str, text: &str) -> Result<()> {
        self.cache.keeping().try_put(&self.note_key(subject), text.as_bytes())
    }

    /// Leaves out the name, whose number depends on which other devices are visible.
    fn note_key(&self, subject: &str) -> Key {
        Key::new(&["note", &self.description, &self.workers().to_string(), subject])
    }

    /// `None` for the interpreter.
    pub(crate) fn backend(&self) -> Option<&Arc<dyn Backend>> {
        self.backend.as_ref()
    }

    pub(crate) fn memory(&self) -> Result<Memory> {
        self.backend().map_or_else(|| Ok(host::memory()), |backend| backend.memory())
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

#[test]
fn notes_belong_to_the_hardware() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("cache");
    let blank = Device { cache: Cache::at(&folder), ..Device::reference() };
    let open = |name: &str, hardware: &str| Device { name: name.into(), description: hardware.into(), ..blank.clone() };
    let device = open("device:0", "hardware");
    assert_eq!(device.recall("tiles"), None);
    ["8 by 8", "64 by 4"].into_iter().for_each(|text| device.remember("tiles", text).unwrap());
    assert_eq!(open("device:1", "hardware").recall("tiles").as_deref(), Some("64 by 4"));
    assert_eq!(open("device:0", "other hardware").recall("tiles"), None);
    assert_eq!(device.recall("fusion"), None);

    std::fs::remove_dir_all(&folder).unwrap();
    std::fs::write(&folder, "").unwrap();
    assert!(device.remember("tiles", "").unwrap_err().to_string().contains("GRIDLARK_CACHE"));
}
