//! The one bounds analysis: what an operation reads of each operand, and how needs flow back from results to inputs.
//!
//! [`Graph::reads`] is the only place that knows how each operation reads. [`propagate`] is the only backward walk.
//! Demand, the boxes that a subdomain holds, reach and the planner's footprints differ only in their [`Need`] and their
//! roots. Both [`Read`] and [`propagate`] take any kind of id, so they serve the planner's values too.

use super::{AXES, Bounds, EdgeRule, Graph, NodeId, Offset, Op, Pointwise, demand_through_edges};

/// Which points of an operand are read for the points of a value.
pub(crate) enum Read<'a, Id> {
    /// The point at this offset.
    At(Id, Offset),
    /// The same point, but only where the select's condition may be `truth`.
    Arm { arm: Id, graph: &'a Graph, condition: NodeId, truth: bool },
    /// The source inside `extent`. Outside it, an image of the point in the source, or the same point of a fill.
    Edges { source: Id, rules: &'a [EdgeRule<Id>], extent: Bounds },
    /// This box, whichever points are wanted.
    Fixed(Id, Bounds),
}

/// What is needed of a value, such as a box of its points. Its users' needs are joined.
pub(crate) trait Need: Clone {
    /// What is needed of a value that nothing reads.
    const NOTHING: Self;

    fn join(&mut self, other: Self);
}

impl Need for Bounds {
    const NOTHING: Self = Self::EMPTY;

    fn join(&mut self, other: Self) {
        *self = self.hull(other);
    }
}

/// What is needed of each of `ids`, given what is needed of the `roots`. Operands must come before their users.
///
/// `visit` gets each value once all its users have asked. It may amend that need, and asks the value's operands.
pub(crate) fn propagate<Id: Copy + Into<usize>, N: Need>(
    ids: impl DoubleEndedIterator<Item = Id>,
    roots: impl IntoIterator<Item = (Id, N)>,
    mut visit: impl FnMut(Id, &mut N, &mut dyn FnMut(Id, N)),
) -> Vec<N> {
    let mut ids = ids.rev().peekable();
    let mut needs = vec![N::NOTHING; ids.peek().map_or(0, |&last| last.into() + 1)];
    roots.into_iter().for_each(|(root, need)| needs[root.into()].join(need));
    for id in ids {
        let (operands, rest) = needs.split_at_mut(id.into());
        visit(id, &mut rest[0], &mut |operand, need| operands[operand.into()].join(need));
    }
    needs
}

impl<Id: Copy> Read<'_, Id> {
    /// Asks for the boxes of the operands that the `wanted` points read.
    pub fn ask(&self, wanted: Bounds, ask: &mut dyn FnMut(Id, Bounds)) {
        match *self {
            Self::At(operand, offset) => ask(operand, wanted.shifted(offset)),
            Self::Arm { arm, graph, condition, truth } => {
                graph.where_it_may_be(condition, truth, wanted).into_iter().for_each(|taken| ask(arm, taken));
            }
            Self::Edges { source, rules, extent } => {
                let inside = demand_through_edges(rules, extent, wanted, &mut *ask);
                ask(source, inside);
            }
            Self::Fixed(operand, bounds) => ask(operand, bounds),
        }
    }

    pub(super) fn operands(&self) -> Vec<Id> {
        match *self {
            Self::At(operand, _) | Self::Arm { arm: operand, .. } | Self::Fixed(operand, _) => vec![operand],
            Self::Edges { source, rules, .. } => rules.iter().filter_map(EdgeRule::fill).chain([source]).collect(),
        }
    }
}

impl Graph {
    /// How a node reads its operands. If it is [nonlocal](Op::is_nonlocal), `fixed` gives the box of each.
    pub(super) fn reads(&self, id: NodeId, fixed: impl Fn(NodeId) -> Bounds) -> Vec<Read<'_, NodeId>> {
        match &self[id].op {
            Op::Shift(operand, offset) => vec![Read::At(*operand, *offset)],
            Op::Edges(source, rules) => vec![Read::Edges { source: *source, rules, extent: self.extent(id) }],
            Op::Pointwise(Pointwise::Select, operands) => {
                let arm = |arm: NodeId, truth: bool| Read::Arm { arm, graph: self, condition: operands[0], truth };
                vec![Read::At(operands[0], [0; AXES]), arm(operands[1], true), arm(operands[2], false)]
            }
            op if op.is_nonlocal() => op.operands().into_iter().map(|it| Read::Fixed(it, fixed(it))).collect(),
            op => op.operands().into_iter().map(|operand| Read::At(operand, [0; AXES])).collect(),
        }
    }
}
