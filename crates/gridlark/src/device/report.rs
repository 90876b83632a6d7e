//! What a survey of the machine says about each device.

/// A device that was found, or a back end that found none. See [`Device::survey`](super::Device::survey).
#[derive(Clone, Debug)]
pub struct DeviceReport {
    pub(super) name: String,
    pub(super) description: String,
    pub(super) memory_bytes: u64,
    pub(super) class: Class,
    pub(super) problem: Option<String>,
    pub(super) slow_doubles: Option<SlowDoubles>,
    /// Whether the driver ends a kernel that runs for some seconds, as it does on a GPU that drives a display.
    pub(super) has_watchdog: bool,
}

/// The kinds of device, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Class {
    Cuda,
    OpenClGpu,
    Cpu,
    /// Slower in f64 than the processor.
    SlowGpu,
    OpenClCpu,
    Absent,
}

/// A GPU that is built for graphics, and has few units for f64.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct SlowDoubles {
    pub operations_per_second: f64,
    pub has_own_memory: bool,
}

/// About how many times as fast as the host's memory that of a graphics card is.
const MEMORY_ADVANTAGE: f64 = 4.0;

impl SlowDoubles {
    /// Whether the GPU loses more on a model that is bound by arithmetic than it gains on one that is bound by memory.
    pub fn loses_to(self, cpu_operations_per_second: f64) -> bool {
        let advantage = if self.has_own_memory { MEMORY_ADVANTAGE } else { 1.0 };
        advantage * self.operations_per_second < cpu_operations_per_second
    }
}

impl DeviceReport {
    pub(super) fn new(class: Class, name: String, description: String, memory_bytes: u64) -> Self {
        Self { name, description, memory_bytes, class, problem: None, slow_doubles: None, has_watchdog: false }
    }

    pub(super) fn absent(back_end: &str, problem: String) -> Self {
        Self { problem: Some(problem), ..Self::new(Class::Absent, back_end.to_owned(), "no device".to_owned(), 0) }
    }

    /// The name that [`Device::open`](super::Device::open) takes, such as `cuda:0`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The hardware, in words.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The device's whole memory, in use or not; zero if there is no device to ask.
    pub fn memory_bytes(&self) -> u64 {
        self.memory_bytes
    }

    /// Whether there is hardware here that cannot be used, such as an NVIDIA GPU without NVRTC.
    #[doc(hidden)]
    pub fn is_present_but_unusable(&self) -> bool {
        self.problem.is_some() && self.class != Class::Absent
    }

    /// Why the device cannot be used and what to install, or `None` if it is ready.
    pub fn problem(&self) -> Option<&str> {
        self.problem.as_deref()
    }

    /// Why `auto` may prefer another device to this one, although it works.
    #[doc(hidden)]
    pub fn drawback(&self) -> Option<&str> {
        let slow = "it is slower than the processor in f64, so `auto` prefers it only in f32";
        let watched =
            "it drives a display, which limits a kernel to a few seconds, so `auto` prefers any GPU that does not";
        (self.class == Class::SlowGpu).then_some(slow).or(self.has_watchdog.then_some(watched))
    }
}

#[test]
fn a_small_graphics_card_loses_to_a_processor_and_a_large_one_does_not() {
    let card = |giga: f64| SlowDoubles { operations_per_second: giga * 1e9, has_own_memory: true };
    let (laptop, desktop) = (100e9, 770e9);
    assert!(card(17.0).loses_to(laptop) && card(48.0).loses_to(desktop));
    assert!(!card(48.0).loses_to(laptop) && !card(640.0).loses_to(desktop));
    assert!(SlowDoubles { has_own_memory: false, ..card(48.0) }.loses_to(laptop));
    assert!(!card(17.0).loses_to(0.0), "a machine without a C compiler keeps its GPU");
}
