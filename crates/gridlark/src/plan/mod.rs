//! Routines + [`Target`] + [`Choices`] -> [`Plan`]s.
//!
//! `stepping` decides what the routines are, and `program` lists the passes that plan them for one block. `README.md`
//! says why those are legal.

mod activity;
mod assignment;
mod bands;
mod choices;
mod collapse;
mod columns;
mod cost;
mod cuts;
mod group;
mod grouping;
mod kernel;
mod launches;
mod layout;
mod order;
mod overlap;
mod planner;
mod print;
mod program;
mod rounding;
mod scalars;
mod size_class;
mod sleep;
mod slots;
mod slow_patterns;
mod stepping;
mod storage;
mod sweeps;
mod target;
mod tasks;
mod values;
mod variations;
mod verify;
mod view;

use std::collections::BTreeMap;

pub(crate) use activity::ActivityGrid;
pub use choices::Choices;
pub(crate) use choices::{Distribution, KPolicy, MAX_FUSED_STEPS, SweepLayout};
use choices::{INLINE_COST, RECOMPUTE_COST};
pub(crate) use collapse::Collapse;
pub(crate) use columns::{ColumnPlan, Form, Placement};
pub(crate) use group::{
    Bytes, CHUNK_BYTES, Ghosts, Group, GroupBody, MAX_GHOST_DEPTH, MemberId, MemberKind, Pipeline, Prefetch,
    RegisterTiles, Rounds, Sink, Stage, Strips, TileClass,
};
pub(crate) use kernel::{Kernel, Rearranging};
pub(crate) use layout::{Accessed, Arrangement, CPU_LINE_BYTES, Format, LINE_BYTES, Layout, SKEW_PERIOD, lay_out};
use planner::Planner;
pub(crate) use program::{BlockPlanner, ProgramPlan};
pub(crate) use scalars::{ScalarLayout, accumulator_words};
pub(crate) use size_class::SizeClass;
pub(crate) use slow_patterns::slow_patterns;
pub(crate) use stepping::StepChooser;
pub(crate) use storage::{Field, Storage};
pub(crate) use sweeps::{Channel, Recurrence, SweepSchedule, Wavefront};
pub(crate) use target::{Dialect, Rates, Target};
pub(crate) use tasks::{GroupLaunch, Job, Shift, TaskList};
pub(crate) use values::{Expr, ExprId, Exprs, Injection, PointIndex, Resolved, ValueId, ValueKind, Values};
pub(crate) use variations::VARIATIONS;
pub(crate) use view::View;

use crate::graph::Purpose;

#[derive(Debug)]
pub(crate) struct Plan {
    pub purpose: Purpose,
    pub values: Values,
    /// The points in a vector. If there are 32-bit types they fill a register, and other types take two.
    pub lanes: usize,
    /// In the order that they run. The last computes scalars.
    pub kernels: Vec<Kernel>,
    /// The first of them that must wait for the halos, in whole or in part.
    pub awaits_halos: usize,
    pub storage: Storage,
    /// As the cost model has it.
    pub seconds: f64,
}

impl Plan {
    /// The buffers of fields that it uses.
    pub fn buffers(&self) -> BTreeMap<Field, Format> {
        self.storage.fields.iter().map(|(&id, &field)| (field, self.values.format(id))).collect()
    }

    /// The box of each field that the host may write, or a halo may fill.
    pub fn held(&self) -> impl Iterator<Item = (Format, Accessed)> {
        self.storage.fields.keys().map(|&id| (self.values.format(id), Accessed::written(self.values[id].held)))
    }

    pub fn sleeps(&self) -> bool {
        self.groups().any(|group| group.sleeps)
    }

    pub fn wavefronts(&self) -> impl Iterator<Item = &Wavefront> {
        self.kernels
            .iter()
            .filter_map(|kernel| if let Kernel::Sweep(wavefront) = kernel { Some(&**wavefront) } else { None })
    }

    pub fn column_plans(&self) -> impl Iterator<Item = &ColumnPlan> {
        self.kernels.iter().filter_map(|kernel| if let Kernel::Columns(work) = kernel { Some(&**work) } else { None })
    }

    pub fn groups(&self) -> impl Iterator<Item = &Group> {
        self.kernels.iter().filter_map(|kernel| if let Kernel::Group(group) = kernel { Some(&**group) } else { None })
    }
}

#[cfg(test)]
mod tests;
