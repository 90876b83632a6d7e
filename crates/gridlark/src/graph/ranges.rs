//! Conditions that follow from a point's indices alone. A select on one needs each arm only where it is taken.

use super::{Binary, Bounds, Graph, NodeId, Op, Pointwise, Type, Unary, moved};

/// Beyond any index, yet safe to add offsets to.
const FAR: i64 = 1 << 50;
/// Conditions are followed through this many levels of `&`, `|`, `!` and shifts.
const MAX_DEPTH: usize = 8;
const MAX_BOXES: usize = 64;

/// A comparison of an index with a constant. It holds just for `low <= index < high`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct IndexRange {
    pub axis: usize,
    pub low: Option<i64>,
    pub high: Option<i64>,
}

impl Graph {
    /// An index that wraps, or that counts a set of points, makes none.
    pub fn index_range(&self, id: NodeId) -> Option<IndexRange> {
        let Op::Pointwise(Pointwise::Binary(comparison), operands) = &self[id].op else { return None };
        let (index, constant, index_is_left) = match [operands[0], operands[1]].map(|it| self.small_integer(it)) {
            [None, Some(constant)] => (operands[0], constant, true),
            [Some(constant), None] => (operands[1], constant, false),
            _ => return None,
        };
        let (axis, offset) = self.shifted_index(index)?;
        let pivot = constant - offset;
        let (low, high) = match (comparison, index_is_left) {
            (Binary::Less, true) => (None, Some(pivot)),
            (Binary::LessOrEqual, true) => (None, Some(pivot + 1)),
            (Binary::Less, false) => (Some(pivot + 1), None),
            (Binary::LessOrEqual, false) => (Some(pivot), None),
            (Binary::Equal, _) => (Some(pivot), Some(pivot + 1)),
            _ => return None,
        };
        Some(IndexRange { axis, low, high })
    }

    /// Boxes that hold every point of `bounds` at which `condition` may be `truth`.
    pub fn where_it_may_be(&self, condition: NodeId, truth: bool, bounds: Bounds) -> Vec<Bounds> {
        self.narrow(condition, truth, vec![bounds], MAX_DEPTH)
    }

    fn narrow(&self, condition: NodeId, truth: bool, boxes: Vec<Bounds>, depth_left: usize) -> Vec<Bounds> {
        let narrow = |operand: NodeId, truth, boxes| self.narrow(operand, truth, boxes, depth_left - 1);
        let shifted = |boxes: Vec<Bounds>, offset| boxes.into_iter().map(|it| it.shifted(offset)).collect();
        match (&self[condition].op, self.index_range(condition)) {
            _ if depth_left == 0 || boxes.len() > MAX_BOXES => boxes,
            (_, Some(range)) => boxes.into_iter().flat_map(|bounds| range.narrow(truth, bounds)).collect(),
            (Op::Shift(operand, offset), _) => {
                shifted(narrow(*operand, truth, shifted(boxes, *offset)), offset.map(|points| -points))
            }
            (Op::Pointwise(Pointwise::Unary(Unary::Not), operands), _) => narrow(operands[0], !truth, boxes),
            (Op::Pointwise(Pointwise::Binary(op @ (Binary::And | Binary::Or)), operands), _) => {
                let first = narrow(operands[0], truth, boxes.clone());
                match (*op == Binary::And) == truth {
                    true => narrow(operands[1], truth, first),
                    false if first == boxes => boxes,
                    false => [first, narrow(operands[1], truth, boxes)].concat(),
                }
            }
            _ => boxes,
        }
    }

    fn small_integer(&self, id: NodeId) -> Option<i64> {
        let (Op::Constant(word), Type::Int) = (&self[id].op, self[id].ty) else { return None };
        Some(word.cast_signed()).filter(|constant| (-FAR..FAR).contains(constant))
    }

    /// The axis and the offset, if `id` is an index plus a constant.
    fn shifted_index(&self, mut id: NodeId) -> Option<(usize, i64)> {
        let mut offsets = [0; 3];
        for _ in 0..MAX_DEPTH {
            let added;
            (id, added) = match &self[id].op {
                Op::Index(axis) if self.shape.periodic[*axis] || self[id].domain.axes().is_points() => return None,
                Op::Index(axis) => return Some((*axis, offsets[*axis])),
                Op::Shift(operand, offset) => (*operand, *offset),
                Op::Pointwise(Pointwise::Binary(op), terms) => match (op, self.small_integer(terms[0])) {
                    (Binary::Add, Some(constant)) => (terms[1], [constant; 3]),
                    (Binary::Add, None) => (terms[0], [self.small_integer(terms[1])?; 3]),
                    (Binary::Subtract, _) => (terms[0], [-self.small_integer(terms[1])?; 3]),
                    _ => return None,
                },
                _ => return None,
            };
            offsets = moved(offsets, added);
        }
        None
    }
}

impl IndexRange {
    fn narrow(self, truth: bool, bounds: Bounds) -> impl Iterator<Item = Bounds> {
        let (axis, low, high) = (self.axis, self.low.unwrap_or(i64::MIN), self.high.unwrap_or(i64::MAX));
        let (first, end) = (bounds.low[axis], bounds.high[axis]);
        let part = |from: i64, to: i64| bounds.with_axis(axis, from.clamp(first, end), to.clamp(first, end));
        let parts = if truth { [part(low, high), Bounds::EMPTY] } else { [part(first, low), part(high, end)] };
        parts.into_iter().filter(|part| !part.is_empty())
    }
}
