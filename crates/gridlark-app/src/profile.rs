//! The time and bandwidth of each kernel, as a table or as JSON.

use gridlark::{KernelTime, Ranks, Simulation};
use serde_json::{Value, json};

use crate::layout::{table, three_digits};

const WAITS: [&str; 3] = ["halos/wait", "meetings/wait", "sweeps/wait"];

#[derive(Debug)]
pub struct Profile {
    /// This rank's kernels stand for all. Its waits do not, since the slowest rank never waits, so they are means.
    pub kernels: Vec<KernelTime>,
    /// The time that each rank spent in kernels.
    pub busy_seconds: Vec<f64>,
}

impl Profile {
    /// Collective.
    pub fn gather(mut kernels: Vec<KernelTime>, ranks: &Ranks) -> Self {
        for name in WAITS {
            let own = kernels.iter_mut().find(|time| time.name == name);
            let all = ranks.gather(own.as_ref().map_or(0.0, |time| time.seconds));
            own.into_iter().for_each(|time| time.seconds = all.iter().sum::<f64>() / all.len() as f64);
        }
        let busy = kernels.iter().filter(|time| !WAITS.contains(&time.name.as_str())).map(|time| time.seconds);
        Self { busy_seconds: ranks.gather(busy.sum()), kernels }
    }

    pub fn to_table(&self) -> String {
        let mut by_time: Vec<(usize, &f64)> = self.busy_seconds.iter().enumerate().collect();
        by_time.sort_by(|a, b| a.1.total_cmp(b.1));
        let [idlest, .., busiest] = by_time[..] else { return to_table(&self.kernels) };
        let [least, most] =
            [idlest, busiest].map(|(rank, seconds)| format!("{} ms on rank {rank}", three_digits(1e3 * seconds)));
        format!("{}\nKernels took from {least} to {most}", to_table(&self.kernels))
    }
}

/// What [`Simulation::profile`] has gathered, as JSON and as a table. Collective.
pub fn describe_profile(simulation: &Simulation) -> (Value, String) {
    let profile = Profile::gather(simulation.profile(), simulation.ranks());
    (
        json!({ "profile": to_json(&profile.kernels), "kernel_seconds_by_rank": profile.busy_seconds }),
        profile.to_table(),
    )
}

fn to_table(kernels: &[KernelTime]) -> String {
    let rows = slowest_first(kernels).map(|(kernel, share)| {
        vec![
            kernel.name.clone(),
            kernel.role.clone(),
            three_digits(1e3 * kernel.seconds),
            format!("{:.1}%", 100.0 * share),
            kernel.launches.to_string(),
            three_digits(1e-9 * bytes_per_second(kernel)),
        ]
    });
    table(&["KERNEL", "ROLE", "TIME, ms", "SHARE", "LAUNCHES", "GB/s"], 2, rows)
}

pub fn to_json(kernels: &[KernelTime]) -> Value {
    let entries = slowest_first(kernels).map(|(kernel, share)| {
        json!({
            "name": kernel.name,
            "role": kernel.role,
            "seconds": kernel.seconds,
            "share": share,
            "launches": kernel.launches,
            "bytes": kernel.bytes,
            "bytes_per_second": bytes_per_second(kernel),
        })
    });
    entries.collect()
}

/// The kernels that ran, each with its share of their time.
fn slowest_first(kernels: &[KernelTime]) -> impl Iterator<Item = (&KernelTime, f64)> {
    let mut launched: Vec<_> = kernels.iter().filter(|kernel| kernel.launches > 0).collect();
    launched.sort_by(|a, b| b.seconds.total_cmp(&a.seconds));
    let total: f64 = launched.iter().map(|kernel| kernel.seconds).sum();
    launched.into_iter().map(move |kernel| (kernel, kernel.seconds / total))
}

fn bytes_per_second(kernel: &KernelTime) -> f64 {
    if kernel.bytes > 0.0 { kernel.bytes / kernel.seconds } else { 0.0 }
}
