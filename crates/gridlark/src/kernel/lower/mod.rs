//! [`Plan`] -> kernels, and the instructions that launch them.
//!
//! Each kind of kernel has a file or a folder. What they share is written once: the model's `arithmetic`, `masks` for
//! its branches and loops, its `edges` and its `reductions`. Lowering decides nothing that the plan could have.

mod arithmetic;
mod collapse;
mod columns;
mod context;
mod edges;
mod group;
pub(crate) mod halos;
pub(crate) mod inspection;
mod masks;
mod points;
mod reductions;
mod routine;
mod scalars;
mod sweeps;
mod teams;
mod trees;
mod workers;

use self::arithmetic::{Formulas, Round, apply};
pub(crate) use self::context::Setting;
use self::context::{
    Context, Point, Scalars, Span, coordinate, named, scalar_word, shifted, unflatten, with_axis, words,
};
use self::edges::apply_rules;
use self::masks::Mask;
use self::reductions::Reduction;
use self::routine::Lowering;
use self::teams::{Folded, Packed, Team};
use self::workers::{Worker, Workers, group_size};
use super::ir;
use crate::host::Module;
use crate::plan::{Kernel, Plan, PointIndex};

/// The module has no source yet, and its launches have no arguments.
pub(super) fn lower(plan: &Plan, setting: &Setting) -> (Vec<ir::Kernel>, Module) {
    let cx = Context::new(plan, setting);
    let workspace_words = plan.values.point_indices.last().map_or(0, PointIndex::end);
    let mut routine =
        Lowering { cx, number: 0, kernels: Vec::new(), module: Module { workspace_words, ..Module::default() } };
    for (number, kernel) in plan.kernels.iter().enumerate() {
        let lowering = &mut routine;
        lowering.number = number;
        lowering.cx.fields_overlap = matches!(kernel, Kernel::Sweep(_) | Kernel::Rearrange(_));
        match kernel {
            Kernel::Scalars(scalars) => scalars::lower(lowering, scalars, number + 1 == plan.kernels.len()),
            Kernel::Collapse(collapse) => collapse::lower(lowering, collapse),
            Kernel::Tree(value) => trees::lower(lowering, *value),
            Kernel::Group(group) => group::lower(lowering, group),
            Kernel::Gather(values) => points::gather(lowering, values),
            Kernel::Scatter(value) => points::scatter(lowering, *value),
            Kernel::Record(records) => points::record(lowering, records),
            Kernel::Sweep(wavefront) => sweeps::lower(lowering, wavefront),
            Kernel::Rearrange(rearranging) => sweeps::rearrange(lowering, rearranging),
            Kernel::Columns(columns) => columns::lower(lowering, columns),
        }
    }
    (routine.kernels, routine.module)
}
