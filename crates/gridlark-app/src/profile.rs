//! The time and bandwidth of each kernel, as a table or as JSON.

use gridlark::KernelTime;
use serde_json::{Value, json};

use crate::layout::{table, three_digits};

pub fn to_table(kernels: &[KernelTime]) -> String {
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
    kernel.bytes / kernel.seconds
}
