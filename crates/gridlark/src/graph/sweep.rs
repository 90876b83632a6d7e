//! Cuts out a sweep, whose values read themselves at earlier points.

use std::array::from_fn;
use std::collections::{BTreeMap, HashMap};

use super::{
    AXES, AXIS_NAMES, Binary, Body, Cut, Domain, Graph, Line, Node, NodeId, Offset, Op, OpenBody, Pointwise, Sweep,
    Type, moved,
};
use crate::{Error, Result};

/// Each point further back is one more value to hand from point to point.
const MAX_LOOK_BACK: i64 = 16;

impl Sweep {
    /// Cuts out a sweep over `domain`, and returns it with its operands.
    ///
    /// It takes in what depends on its arguments, once for each offset at which that is read. So the shifts move down
    /// to the arguments, which become reads of earlier results, and to the operands, which are shifted in `graph`.
    pub fn cut(
        graph: &mut Graph,
        open: &OpenBody,
        directions: Offset,
        domain: Domain,
        line: Line,
    ) -> Result<(Self, Vec<NodeId>)> {
        let is_inside = graph.descent(&open.arguments);
        let reads = reads(graph, &open.next, &is_inside, line);
        let mut cut = ShiftingCut { cut: Cut::pointwise(graph), graph, domain, copies: HashMap::new() };
        for (&(id, offset), &line) in reads.iter().filter(|((id, _), _)| is_inside[id.0]) {
            let (Node { op, ty, .. }, own_line) = (cut.graph[id].clone(), cut.graph.line(id));
            let copy = match (op, open.arguments.iter().position(|&it| it == id)) {
                (_, Some(result)) => {
                    check_offset(offset, directions).map_err(|message| Error::Model { message, location: line })?;
                    cut.earlier(result, offset, open.initial[result], line)
                }
                (Op::Shift(operand, shift), _) => cut.at(operand, moved(offset, shift), line),
                (op, _) => {
                    let line = if offset == [0; AXES] { own_line } else { line };
                    let op = op.map_operands(|operand| cut.at(operand, offset, line));
                    cut.cut.graph.add_scalar(op, ty, own_line)
                }
            };
            cut.copies.insert((id, offset), copy);
        }
        let results = open.next.iter().map(|&next| cut.at(next, [0; AXES], line)).collect();
        Ok((Self { body: Body::new(cut.cut.graph, results, None), directions }, cut.cut.operands))
    }
}

/// Each node and offset that `roots` need, with the line that asks for that offset.
fn reads(graph: &Graph, roots: &[NodeId], is_inside: &[bool], line: Line) -> BTreeMap<(NodeId, Offset), Line> {
    let mut pending: BTreeMap<_, _> = roots.iter().map(|&root| ((root, [0; AXES]), line)).collect();
    let mut reads = BTreeMap::new();
    while let Some(((id, offset), asker)) = pending.pop_last() {
        reads.insert((id, offset), asker);
        let further = match &graph[id].op {
            _ if !is_inside[id.0] => continue,
            Op::Shift(_, shift) => moved(offset, *shift),
            _ => offset,
        };
        let asker = if offset == [0; AXES] { graph.line(id) } else { asker };
        pending.extend(graph[id].op.operands().into_iter().map(|operand| ((operand, further), asker)));
    }
    reads
}

/// Says why a sweep cannot read its own results at `offset`, if so.
pub(super) fn check_offset(offset: Offset, directions: Offset) -> Result<(), String> {
    for ((name, distance), direction) in AXIS_NAMES.into_iter().zip(offset).zip(directions) {
        let fault = match direction {
            0 if distance != 0 => format!("it does not run along {name}"),
            1 if distance > 0 => format!("it runs forwards along {name}, and has yet to come there"),
            -1 if distance < 0 => format!("it runs backwards along {name}, and has yet to come there"),
            _ if distance.abs() > MAX_LOOK_BACK => format!("it may look back at most {MAX_LOOK_BACK} points"),
            _ => continue,
        };
        return Err(format!("a sweep reads its own value at {distance:+} along {name}, but {fault}"));
    }
    if offset == [0; AXES] {
        let help = "read it at an earlier one, with `at` or `along`";
        return Err(format!("a sweep reads its own value at the point that it is computing; {help}"));
    }
    Ok(())
}

/// A [`Cut`] that copies a node once for each offset at which it is read.
struct ShiftingCut<'a> {
    cut: Cut,
    graph: &'a mut Graph,
    domain: Domain,
    copies: HashMap<(NodeId, Offset), NodeId>,
}

impl ShiftingCut<'_> {
    /// The node of the body for `id` at `offset`. What has no copy yet lies outside, and becomes an operand.
    fn at(&mut self, id: NodeId, offset: Offset, line: Line) -> NodeId {
        if let Some(&copy) = self.copies.get(&(id, offset)) {
            return copy;
        }
        let Node { ref op, ty, domain } = self.graph[id];
        let shift = from_fn(|axis| if domain.axes().has(axis) { offset[axis] } else { 0 });
        let operand = match shift == [0; AXES] || matches!(op, Op::Constant(_)) {
            true => id,
            false => self.graph.add(Node { op: Op::Shift(id, shift), ty, domain }, line),
        };
        self.cut.take(self.graph, &[operand], |_| false)[0]
    }

    /// A result at an earlier point, or else `outside` there.
    fn earlier(&mut self, result: usize, offset: Offset, outside: NodeId, line: Line) -> NodeId {
        let ty = self.graph[outside].ty;
        let mut read = self.cut.graph.add_scalar(Op::Earlier(result, offset), ty, line);
        if self.graph[outside].op == Op::Constant(0) {
            return read;
        }
        let (beyond, extent) = (self.at(outside, offset, line), self.graph.shape.extent(self.domain));
        let body = &mut self.cut.graph;
        for axis in (0..AXES).filter(|&axis| offset[axis] != 0) {
            let edge = if offset[axis] < 0 { 0 } else { extent.high[axis] } - offset[axis];
            let operands = [Op::Index(axis), Op::Constant(edge as u64)].map(|op| body.add_scalar(op, Type::Int, line));
            let is_below = body.apply(Binary::Less, &operands, line);
            let arms = if offset[axis] < 0 { [beyond, read] } else { [read, beyond] };
            read = body.apply(Pointwise::Select, &[is_below, arms[0], arms[1]], line);
        }
        read
    }
}
