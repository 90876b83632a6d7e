//! Where the time goes.

use std::time::Duration;

/// What a kernel has cost so far, or a wait for other blocks. See [`Simulation::profile`](crate::Simulation::profile).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelTime {
    /// As in [`KernelReport`](crate::KernelReport). The waits are `halos/wait` and `meetings/wait`.
    pub name: String,
    /// As in [`KernelReport`](crate::KernelReport).
    pub role: String,
    /// How often it ran.
    pub launches: u64,
    /// The device's time, for all launches.
    pub seconds: f64,
    /// As in [`KernelReport`](crate::KernelReport), for all launches. For `halos/wait`, what this rank has sent.
    pub bytes: f64,
}

impl KernelTime {
    // The names and roles of what is no kernel of the model.
    pub(super) const PACK: [&str; 2] = ["halos/pack", "packs halos"];
    pub(super) const UNPACK: [&str; 2] = ["halos/unpack", "unpacks halos"];
    pub(super) const HALO_WAIT: [&str; 2] = ["halos/wait", "waits for halos"];
    pub(super) const PIPELINE_WAIT: [&str; 2] = ["sweeps/wait", "waits for other ranks' sweeps"];
    pub(super) const ALL_REDUCE_WAIT: [&str; 2] = ["meetings/wait", "waits for other ranks' reductions"];

    pub(super) fn once([name, role]: [&str; 2], bytes: f64, duration: Duration) -> Self {
        Self { name: name.to_owned(), role: role.to_owned(), launches: 1, seconds: duration.as_secs_f64(), bytes }
    }
}

/// An entry for each name, in the order that they first came.
#[derive(Default)]
pub(super) struct Profile(pub Vec<KernelTime>);

impl Profile {
    pub fn add(&mut self, time: KernelTime) {
        let Some(known) = self.0.iter_mut().find(|known| known.name == time.name) else { return self.0.push(time) };
        known.launches += time.launches;
        known.seconds += time.seconds;
        known.bytes += time.bytes;
    }

    pub fn seconds(&self) -> f64 {
        self.0.iter().map(|time| time.seconds).sum()
    }
}
