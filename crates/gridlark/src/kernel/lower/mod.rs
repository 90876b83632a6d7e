//! [`Plan`] -> kernels, and the instructions that launch them.
//!
//! Each kind of kernel has a file or a folder. What they share is written once: the model's `arithmetic`, `masks` for its
//! branches and loops, its `edges` and its `reductions`. Lowering decides nothing that the plan could have.

mod arithmetic;
mod collapse;
mod columns;
mod context;
mod edges;
mod group;
pub(crate) mod halos;
mod masks;
pub(crate) mod non_finite;
mod points;
mod reductions;
mod routine;
mod scalars;
mod sweeps;
mod workers;

use self::arithmetic::{Formulas, Round, apply};
pub(crate) use self::context::Setting;
use self::context::{
    Context, Point, Scalars, Span, coordinate, named, scalar_word, shifted, unflatten, with_axis, words,
};
use self::edges::apply_rules;
use self::masks::Mask;
use self::reductions::{Reduction, new_partial};
pub(super) use self::routine::Lowered;
use self::routine::Lowering;
use self::workers::{Worker, Workers, group_size};
use crate::plan::{Kernel, Plan};

pub(super) fn lower(plan: &Plan, setting: &Setting) -> Lowered {
    let mut lowering = Lowering::new(plan, setting);
    for (number, kernel) in plan.kernels.iter().enumerate() {
        let lowering = lowering.for_kernel(number);
        match kernel {
            Kernel::Scalars(scalars) => scalars::lower(lowering, scalars, number + 1 == plan.kernels.len()),
            Kernel::Collapse(value) => collapse::lower(lowering, *value),
            Kernel::Group(group) => group::lower(lowering, group),
            Kernel::Gather(values) => points::gather(lowering, values),
            Kernel::Scatter(value) => points::scatter(lowering, *value),
            Kernel::Record(value, column) => points::record(lowering, *value, *column),
            Kernel::Sweep(wavefront) => sweeps::lower(lowering, wavefront),
            Kernel::Rearrange(rearranging) => sweeps::rearrange(lowering, rearranging),
            Kernel::Columns(columns) => columns::lower(lowering, columns),
        }
    }
    lowering.finish()
}
