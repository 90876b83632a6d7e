//! Where the time goes.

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

/// An entry for each name, in the order that they first came.
#[derive(Clone, Default)]
pub(super) struct Profile(pub Vec<KernelTime>);

impl Profile {
    /// Returns the place of the entry.
    pub fn add(&mut self, [name, role]: [&str; 2], launches: u64, bytes: f64, seconds: f64) -> usize {
        let Some((place, known)) = self.0.iter_mut().enumerate().find(|(_, known)| known.name == name) else {
            self.0.push(KernelTime { name: name.to_owned(), role: role.to_owned(), launches, seconds, bytes });
            return self.0.len() - 1;
        };
        known.launches += launches;
        known.seconds += seconds;
        known.bytes += bytes;
        place
    }

    pub fn seconds(&self) -> f64 {
        self.0.iter().map(|time| time.seconds).sum()
    }
}
