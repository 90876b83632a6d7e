//! What the planner needs to know of loops and branches.
//!
//! Each result of a region is a value of its own, and a [`ResultGroup`] keeps them in one stage, which computes them once.

use super::ValueId;
use crate::graph::{Graph, NodeId, Op};
use crate::passes::effort::most_rounds;

/// Refilling a lane costs some tens of rounds, so it pays only in loops that may go on for longer than this.
const LONG_LOOP: i64 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ResultGroup {
    /// The first of the results.
    pub leader: ValueId,
    /// Whether they have a stage to themselves, in which a lane that has finished takes another point.
    pub refills: bool,
    /// Whether it may loop for long. Don't-care values could keep it busy, so it runs only on needed points.
    pub is_long: bool,
}

/// Whether the node is a result of a loop that should refill its lanes.
pub(super) fn refills(graph: &Graph, id: NodeId, choice: Option<bool>) -> bool {
    let Op::Region(region, _, operands) = &graph[id].op else { return false };
    let pays = |limit: NodeId| most_rounds(graph[limit].op.constant()) > LONG_LOOP;
    graph[id].domain.axes().has(0) && region.limit(operands).is_some_and(|limit| choice.unwrap_or(pays(limit)))
}

/// Whether the node is a result of a region that is or holds a long loop.
pub(super) fn is_long(graph: &Graph, id: NodeId) -> bool {
    let Op::Region(region, _, operands) = &graph[id].op else { return false };
    region.limit(operands).is_some_and(|limit| most_rounds(graph[limit].op.constant()) > LONG_LOOP)
        || region.body.runs().iter().any(|run| is_long(&region.body.graph, run[0]))
}
