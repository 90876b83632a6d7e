//! Schedules one fused kernel, and judges whether too much was fused.

use super::body::Body;
use super::footprint::interior;
use super::stages::{Stages, form_stages};
use super::strips::{Strips, cut_strips};
use super::tiles::{Tiles, cut_tiles};
use super::values::Values;
use super::{Choices, Dialect, Target};

/// The scalars, the scratch and the tables.
const FIXED_ARGUMENTS: usize = 3;
/// Strips in 3-D are only a few lines wide, so they can afford to share only this many with their neighbours.
const MAX_CPU_OVERLAP: i64 = 8;
const MAX_GPU_OVERLAP: i64 = 3;

/// Fused stages, which run as strips in the interior and as tiles elsewhere.
#[derive(Debug)]
pub(crate) struct Group {
    pub body: Body,
    pub stages: Stages,
    pub strips: Option<Strips>,
    pub tiles: Tiles,
    wants_strips: bool,
}

impl Group {
    pub(super) fn new(values: &Values, body: Body, target: &Target, choices: &Choices) -> Self {
        let walk = if values.shape.rank == 3 { 2 } else { 1 };
        let stages = form_stages(&body, walk);
        let interior = interior(&body, target.lanes);
        let wants_strips = !interior.is_empty() && choices.strips != Some(false);
        let strips =
            wants_strips.then(|| cut_strips(values, &body, &stages, interior, walk, target, choices)).flatten();
        let tiles = cut_tiles(&body, &stages, interior, strips.is_some(), target, choices);
        Self { body, stages, strips, tiles, wants_strips }
    }

    /// The device's limit always counts. Speed counts only if the user left the grouping to us.
    pub(super) fn suits(&self, target: &Target, choices: &Choices) -> bool {
        let arguments = FIXED_ARGUMENTS + self.body.loads().count() + self.body.sinks.len();
        let max_overlap = if target.dialect == Dialect::C { MAX_CPU_OVERLAP } else { MAX_GPU_OVERLAP };
        let is_fast = match &self.strips {
            Some(strips) => strips.reach.length(strips.across) - 1 <= max_overlap,
            None => !self.wants_strips,
        };
        arguments <= target.max_arguments && (is_fast || choices.group_cost.is_some())
    }
}
