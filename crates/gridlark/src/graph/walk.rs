//! Walks over graphs. None of them recurses along an expression, so a long one needs no stack.
//!
//! [`propagate`] is the one bounds analysis. Demand, the boxes that a subdomain holds, reach and the planner's
//! footprints differ only in their [`Need`], their roots and what they ask of each operand.

use std::collections::BTreeSet;

use super::{Bounds, Graph, NodeId, Op};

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

/// The `roots` and all that is reached from them through `operands`. It takes only as long as there are such nodes.
pub(crate) fn reached_from(roots: &[NodeId], operands: impl Fn(NodeId) -> Vec<NodeId>) -> BTreeSet<NodeId> {
    let (mut reached, mut pending) = (BTreeSet::new(), roots.to_vec());
    while let Some(id) = pending.pop() {
        if reached.insert(id) {
            pending.extend(operands(id));
        }
    }
    reached
}

impl Graph {
    /// A fact about each node, which `derive` finds from the facts about older nodes.
    pub fn forwards<T>(&self, mut derive: impl FnMut(NodeId, &[T]) -> T) -> Vec<T> {
        let mut facts = Vec::with_capacity(self.len());
        self.ids().for_each(|id| facts.push(derive(id, &facts)));
        facts
    }

    /// Whether each node is one of `sources`, or depends on one.
    pub fn descent(&self, sources: &[NodeId]) -> Vec<bool> {
        let mut reached = vec![false; self.len()];
        sources.iter().for_each(|source| reached[source.0] = true);
        for id in self.ids().skip(sources.iter().min().map_or(0, |first| first.0)) {
            reached[id.0] |= self[id].op.operands().iter().any(|operand| reached[operand.0]);
        }
        reached
    }

    /// Whether each node is one of `roots`, or is reached from them through `operands`.
    pub fn ancestry(&self, roots: &[NodeId], operands: impl Fn(NodeId) -> Vec<NodeId>) -> Vec<bool> {
        let mut reached = vec![false; self.len()];
        roots.iter().for_each(|root| reached[root.0] = true);
        for id in self.ids().rev() {
            if reached[id.0] {
                operands(id).iter().for_each(|operand| reached[operand.0] = true);
            }
        }
        reached
    }

    pub fn holds(&self, is_wanted: impl Fn(&Op) -> bool) -> bool {
        self.ids().any(|id| is_wanted(&self[id].op))
    }
}
