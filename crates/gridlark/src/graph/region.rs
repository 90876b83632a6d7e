//! Loops and branches at one point. A region is pure: its results follow from its operands at that point.

use super::{Cut, Domain, Graph, NodeId, Op, OpenBody, Region, Word};

impl Region {
    /// Cuts out a loop if there is a `limit`, or else a branch. Returns it with its operands.
    ///
    /// A loop takes in what depends on its carried values, and a branch the fields that were made for it. Whatever
    /// is not computed point by point stays outside.
    pub fn cut(graph: &Graph, open: &OpenBody, limit: Option<NodeId>) -> (Self, Vec<NodeId>) {
        let mut is_inside = vec![false; graph.len()];
        for id in graph.ids().skip(open.start.0) {
            let op = &graph[id].op;
            is_inside[id.0] = match op {
                Op::Pointwise(..) | Op::Shift(_, [0, 0, 0]) | Op::Region(..) => match limit {
                    Some(_) => op.operands().iter().any(|operand| is_inside[operand.0]),
                    None => graph[id].domain != Domain::SCALAR,
                },
                _ => open.arguments.contains(&id),
            };
        }
        open.outer.iter().for_each(|id| is_inside[id.0] = false);
        let mut cut = Cut::pointwise(graph).carrying(open);
        cut.operands.extend(limit);
        let (body, operands) = cut.finish(graph, open, |id| is_inside[id.0]);
        (Self { body, is_loop: limit.is_some() }, operands)
    }

    /// Which of `operands` is its limit, if it is a loop.
    pub fn limit<Id: Copy>(&self, operands: &[Id]) -> Option<Id> {
        self.is_loop.then(|| operands[self.body.results.len()])
    }

    /// Returns the operands, with the results in place of the first.
    pub(super) fn evaluate(&self, mut operands: Vec<Word>) -> Vec<Word> {
        let body = &self.body;
        let (mut words, tested) = (vec![0; body.graph.len()], body.condition.map_or(0, |condition| condition.0 + 1));
        for _ in 0..self.limit(&operands).map_or(1, Word::cast_signed) {
            let argument = |op: &Op| op.argument().map_or(0, |argument| operands[argument]);
            body.evaluate(0..tested, &mut words, argument);
            if body.condition.is_some_and(|condition| words[condition.0] == 0) {
                break;
            }
            body.evaluate(tested..body.graph.len(), &mut words, argument);
            operands.iter_mut().zip(&body.results).for_each(|(carried, next)| *carried = words[next.0]);
        }
        operands
    }
}
