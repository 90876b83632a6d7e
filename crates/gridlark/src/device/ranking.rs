//! The order in which `auto` tries devices.

use std::iter;

use super::report::{Class, SlowDoubles};
use super::{Allotment, DeviceReport, cpu, cuda, opencl};

/// About how many times as fast as the host's memory that of a graphics card is.
const MEMORY_ADVANTAGE: f64 = 4.0;

impl SlowDoubles {
    /// Whether the GPU loses more on a model that is bound by arithmetic than it gains on one that is bound by memory.
    fn loses_to(self, cpu_operations_per_second: f64) -> bool {
        let advantage = if self.has_own_memory { MEMORY_ADVANTAGE } else { 1.0 };
        advantage * self.operations_per_second < cpu_operations_per_second
    }
}

/// Every device, best first for a process with this allotment.
pub(crate) fn survey(allotment: &Allotment) -> impl Iterator<Item = DeviceReport> + use<> {
    let (threads, needs_doubles) = (threads_per_gpu(allotment, cuda::count()), !allotment.is_single_precision);
    let weigh = move |mut report: DeviceReport| {
        let slow = report.slow_doubles.filter(|_| needs_doubles);
        if slow.is_some_and(|slow| slow.loses_to(cpu::operations_per_second(threads))) {
            report.class = Class::SlowGpu;
        }
        report
    };
    let (slow, first): (Vec<_>, _) = cuda::survey().into_iter().map(weigh).partition(|it| it.class == Class::SlowGpu);
    // OpenCL's drivers are slow to load.
    let rest = move || slow.into_iter().chain(opencl::survey().into_iter().map(weigh)).chain([cpu::report()]).collect();
    best_first(first).into_iter().chain(iter::once_with(rest).flat_map(best_first))
}

/// The threads that would work in the place of one GPU. It is the same for all ranks of a machine, so they choose alike.
fn threads_per_gpu(allotment: &Allotment, gpus: usize) -> usize {
    let ranks = allotment.local_ranks.max(1);
    let cores = allotment.cores.as_ref().map_or_else(cpu::default_threads, |[_, of_all]| of_all.len());
    allotment.threads.map_or(cores, |threads| cores.min(threads.saturating_mul(ranks))).div_ceil(gpus.clamp(1, ranks))
}

/// Within a class, a GPU whose kernels have a time limit comes last, and the others keep their order.
fn best_first(mut reports: Vec<DeviceReport>) -> Vec<DeviceReport> {
    reports.sort_by_key(|report| (report.class, report.has_watchdog));
    reports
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
