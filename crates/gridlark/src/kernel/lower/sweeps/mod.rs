//! A sweep's kernel. `plan/sweeps/README.md` has the pictures.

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
use super::{Lowering, Workers};
use crate::host::{Instruction, SweepPipeline};
use crate::plan::Wavefront;

pub(super) fn lower<'a>(lowering: &mut Lowering<'a>, wavefront: &'a Wavefront) {
    let (sweep, schedule) = (Sweep::new(lowering, wavefront), &wavefront.schedule);
    let workers = Workers { groups: schedule.launches().iter().map(|it| it.groups).collect(), ..Workers::one() };
    let launches = if sweep.cx.is_cpu { cpu::lower } else { gpu::lower }(lowering, &sweep, workers);
    if sweep.cx.values.view.subdomain.is_whole() {
        lowering.instructions().extend(launches.into_iter().map(Instruction::Launch));
    } else {
        let pipeline = SweepPipeline::new(schedule, launches, sweep.faces.map(|face| face.for_host));
        lowering.instructions().push(Instruction::Pipeline(pipeline));
    }
}
