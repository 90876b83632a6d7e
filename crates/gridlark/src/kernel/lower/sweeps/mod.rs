//! A sweep's kernel: what CPUs and GPUs share. `plan/sweeps/README.md` has the pictures.

mod boundary_threads;
mod cpu;
mod cpu_rows;
mod cpu_skew;
mod gpu;
mod line;
mod rearrange;
mod sweep;

pub(super) use self::rearrange::rearrange;
use self::sweep::Sweep;
use super::Lowering;
use super::workers::Workers;
use crate::host::{Instruction, LaunchRole, SweepPipeline};
use crate::plan::Wavefront;

pub(super) fn lower<'a>(lowering: &mut Lowering<'a>, wavefront: &'a Wavefront) {
    let (sweep, schedule) = (Sweep::new(lowering, wavefront), &wavefront.schedule);
    let groups: Vec<usize> = schedule.launches().iter().map(|launch| launch.groups).collect();
    let (count, workers) = (groups.len(), Workers { groups, ..Workers::one() });
    let function = match lowering.cx.target.has_vectors() {
        true => cpu::define(lowering, &sweep, workers),
        false => gpu::define(lowering, &sweep, Workers { items: schedule.items(), ..workers }),
    };

    let launches: Vec<_> = (0..count).map(|_| lowering.next_launch(function, LaunchRole::Sweep)).collect();
    if lowering.cx.values.view.subdomain.is_whole() {
        lowering.instructions().extend(launches.into_iter().map(Instruction::Launch));
    } else {
        let pipeline = SweepPipeline::new(schedule, launches, sweep.faces.map(|face| face.for_host));
        lowering.instructions().push(Instruction::Pipeline(pipeline));
    }
}
