//! What the planner needs to know of loops and branches.
//!
//! Each result of a region is a value of its own, and a [`ResultGroup`] keeps them in one stage, which computes them once.

use super::ValueId;
use super::expr::cost_of;
use crate::graph::{Body, Graph, NodeId, Op, Region, Word};

/// Refilling a lane costs some tens of rounds, so it pays only in loops that may go on for longer than this.
const LONG_LOOP: i64 = 200;
/// What a limit that is no constant is taken to be.
const UNKNOWN_LIMIT: i64 = 1000;
/// Added to a loop's cost, so that no second kernel computes it again.
const LOOP_COST: u32 = 64;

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
    let pays = |limit: NodeId| most_rounds(constant(&graph[limit].op)) > LONG_LOOP;
    graph[id].domain.axes().has(0) && region.limit(operands).is_some_and(|limit| choice.unwrap_or(pays(limit)))
}

/// Whether the node is a result of a region that is or holds a long loop.
pub(super) fn is_long(graph: &Graph, id: NodeId) -> bool {
    let Op::Region(region, _, operands) = &graph[id].op else { return false };
    region.limit(operands).is_some_and(|limit| most_rounds(constant(&graph[limit].op)) > LONG_LOOP)
        || region.body.runs().iter().any(|run| is_long(&region.body.graph, run[0]))
}

/// One result's share of the length of its code, in the units of [`cost_of`].
pub(crate) fn size_of_result(region: &Region) -> u32 {
    let inner = inner_regions(&region.body).map(|(inner, _, results)| results * size_of_result(inner));
    let size = own_costs(&region.body).chain(inner).sum::<u32>();
    size / region.body.results.len() as u32 + if region.is_loop { LOOP_COST } else { 0 }
}

/// One result's share of the operations at a point, and of their cost. It guesses that half of the rounds are taken.
pub(crate) fn effort_of_result(region: &Region, limit: Option<Word>) -> [f64; 2] {
    let rounds = if region.is_loop { most_rounds(limit).max(0) as f64 } else { 1.0 };
    effort_of_round(&region.body).map(|amount| amount * rounds / 2.0 / region.body.results.len() as f64)
}

/// The operations that a body takes at a point, and their cost.
pub(crate) fn effort_of_round(body: &Body) -> [f64; 2] {
    let own = own_costs(body).map(|cost| [1.0, f64::from(cost)]);
    let inner = inner_regions(body)
        .map(|(inner, limit, results)| effort_of_result(inner, limit).map(|amount| amount * f64::from(results)));
    own.chain(inner).fold([0.0; 2], |sum, it| [sum[0] + it[0], sum[1] + it[1]])
}

/// The cost of each pointwise operation of a body.
fn own_costs(body: &Body) -> impl Iterator<Item = u32> {
    body.graph.ids().filter_map(|id| match body[id].op {
        Op::Pointwise(op, _) => Some(cost_of(op, body[id].ty)),
        _ => None,
    })
}

/// The regions that a body holds directly, each with its limit if that is a constant, and how many results are used.
fn inner_regions(body: &Body) -> impl Iterator<Item = (&Region, Option<Word>, u32)> {
    body.runs().iter().filter_map(|run| {
        let Op::Region(inner, _, operands) = &body[run[0]].op else { return None };
        Some((&**inner, inner.limit(operands).and_then(|limit| constant(&body[limit].op)), run.len() as u32))
    })
}

fn most_rounds(limit: Option<Word>) -> i64 {
    limit.map_or(UNKNOWN_LIMIT, Word::cast_signed)
}

fn constant(op: &Op) -> Option<Word> {
    if let Op::Constant(word) = op { Some(*word) } else { None }
}
