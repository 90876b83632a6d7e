//! Loops and branches at one point. A region is pure: its results follow from its operands at that point.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Domain, Graph, NodeId, Op, Type, Word};

/// The first operands start the values that it carries, and those are its results. A loop's next operand is its limit.
///
/// In each round, a point at which `condition` holds takes the `next` values. Any other has finished. A branch has one
/// round, so every region ends, whatever rubbish it is given.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Region {
    /// Constants, arguments, pointwise operations and other regions. Those up to `condition` serve it.
    pub body: Vec<(Op, Type)>,
    pub condition: NodeId,
    pub next: Vec<NodeId>,
    pub is_loop: bool,
}

/// A region whose body still lies among the other nodes of a graph.
#[derive(Clone, Debug)]
pub(crate) struct Draft {
    /// The first node that was made for it.
    pub start: NodeId,
    /// A loop's limit. Its carried values are the arguments from `start` on.
    pub limit: Option<NodeId>,
    pub initial: Vec<NodeId>,
    pub condition: NodeId,
    pub next: Vec<NodeId>,
}

impl Region {
    /// Leaves the results in the first of `arguments`.
    pub fn evaluate(&self, arguments: &mut [Word]) {
        let (mut words, tested) = (vec![0; self.body.len()], self.condition.0 + 1);
        let rounds = self.limit(arguments).map_or(1, Word::cast_signed);
        for _ in 0..rounds {
            self.compute(0..tested, arguments, &mut words);
            if words[self.condition.0] == 0 {
                break;
            }
            self.compute(tested..self.body.len(), arguments, &mut words);
            arguments.iter_mut().zip(&self.next).for_each(|(carried, next)| *carried = words[next.0]);
        }
    }

    fn compute(&self, nodes: Range<usize>, arguments: &[Word], words: &mut [Word]) {
        nodes.for_each(|index| words[index] = compute(&self.body, index, arguments, words));
    }

    /// Whether some node of it, or of a region within, has this type.
    pub fn holds(&self, wanted: Type) -> bool {
        holds(&self.body, wanted)
    }

    /// Which of `operands` is its limit, if it is a loop.
    pub fn limit<Id: Copy>(&self, operands: &[Id]) -> Option<Id> {
        self.is_loop.then(|| operands[self.next.len()])
    }
}

pub(super) fn holds(body: &[(Op, Type)], wanted: Type) -> bool {
    body.iter().any(|(op, ty)| *ty == wanted || matches!(op, Op::Region(inner, ..) if inner.holds(wanted)))
}

/// One node of a body, from the `words` of those before it.
pub(super) fn compute(body: &[(Op, Type)], index: usize, arguments: &[Word], words: &[Word]) -> Word {
    match &body[index].0 {
        Op::Constant(word) => *word,
        Op::Argument(argument) => arguments[*argument],
        Op::Pointwise(op, operands) => {
            op.apply(body[operands[0].0].1, std::array::from_fn(|k| operands.get(k).map_or(0, |it| words[it.0])))
        }
        Op::Region(region, result, operands) => {
            let mut inner: Vec<Word> = operands.iter().map(|operand| words[operand.0]).collect();
            region.evaluate(&mut inner);
            inner[*result]
        }
        op => unreachable!("{op:?} in a body"),
    }
}

impl Draft {
    pub const STRAY: &str = "a value that a loop carries exists only inside it, and only at its own point: it cannot be \
                             read at an offset, reduced, given edges, put in a `cycle` or be another loop's limit";

    /// The region and its operands.
    ///
    /// A loop takes in what depends on its carried values, and a branch the fields that were made for it. Whatever
    /// is not computed point by point stays outside.
    pub fn cut_from(&self, graph: &Graph) -> (Region, Vec<NodeId>) {
        let carried = self.start.0..self.start.0 + if self.limit.is_some() { self.initial.len() } else { 0 };
        let mut is_inside = vec![false; graph.len()];
        for id in graph.ids().skip(self.start.0) {
            let op = &graph[id].op;
            is_inside[id.0] = match op {
                Op::Pointwise(..) | Op::Shift(_, [0, 0, 0]) | Op::Region(..) => match self.limit {
                    Some(_) => op.operands().iter().any(|it| is_inside[it.0] || carried.contains(&it.0)),
                    None => graph[id].domain != Domain::SCALAR,
                },
                _ => false,
            };
            // A limit must be the same in every lane.
            if let Op::Region(inner, _, operands) = op
                && let Some(limit) = inner.limit(operands)
            {
                let sources = graph.ancestry(&[limit], |id| graph[id].op.operands());
                is_inside[id.0] &= !graph.ids().any(|id| sources[id.0] && matches!(graph[id].op, Op::Argument(_)));
            }
        }

        let mut operands: Vec<NodeId> = self.initial.iter().copied().chain(self.limit).collect();
        let (mut body, mut copies) = (Vec::new(), BTreeMap::new());
        for roots in [std::slice::from_ref(&self.condition), &self.next] {
            let needed = graph.ancestry(roots, |id| if is_inside[id.0] { graph[id].op.operands() } else { Vec::new() });
            for id in graph.ids().filter(|id| needed[id.0]) {
                let op = match &graph[id].op {
                    _ if copies.contains_key(&id) => continue,
                    Op::Constant(word) => Op::Constant(*word),
                    _ if carried.contains(&id.0) => Op::Argument(id.0 - carried.start),
                    Op::Shift(same, _) if is_inside[id.0] => {
                        copies.insert(id, copies[same]);
                        continue;
                    }
                    op if is_inside[id.0] => op.map_operands(|operand| copies[&operand]),
                    _ => {
                        operands.push(id);
                        Op::Argument(operands.len() - 1)
                    }
                };
                copies.insert(id, NodeId(body.len()));
                body.push((op, graph[id].ty));
            }
        }
        let (condition, next) = (copies[&self.condition], self.next.iter().map(|next| copies[next]).collect());
        (Region { body, condition, next, is_loop: self.limit.is_some() }, operands)
    }
}
