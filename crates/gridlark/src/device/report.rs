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

impl DeviceReport {
    pub(super) fn absent(back_end: &str, problem: String) -> Self {
        Self {
            name: back_end.to_owned(),
            description: "no device".to_owned(),
            memory_bytes: 0,
            class: Class::Absent,
            problem: Some(problem),
            slow_doubles: None,
            has_watchdog: false,
        }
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
