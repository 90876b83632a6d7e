//! What every scheduling pass is given.

use super::{Choices, Target, Values};
use crate::graph::Purpose;

#[derive(Clone, Copy)]
pub(super) struct Planner<'a> {
    pub values: &'a Values,
    pub purpose: &'a Purpose,
    pub target: &'a Target,
    pub choices: &'a Choices,
    /// The points in a vector.
    pub lanes: usize,
    /// Whether steps should update the state in place, because memory is short.
    pub in_place: bool,
    /// Whether the group that is being scheduled sleeps.
    pub sleeps: bool,
}
