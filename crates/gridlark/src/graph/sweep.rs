//! Values that read themselves at earlier points.

use std::collections::{BTreeMap, HashMap};

use super::region::{compute, holds};
use super::{AXES, AXIS_NAMES, Binary, Bounds, Domain, Graph, Line, Node, NodeId, Offset, Op, Pointwise, Type, Word};
use crate::{Error, Result};

/// Each point further back is one more value to hand from point to point.
const MAX_LOOK_BACK: i64 = 16;

/// Its results at a point follow from its operands there, and from its results at earlier points. Outside the extent
/// those are zero.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Sweep {
    /// 1 along the axes that it takes forwards, -1 along those that it takes backwards, and 0 along the others.
    pub directions: Offset,
    /// Constants, indices, arguments, earlier results, pointwise operations and regions.
    pub body: Vec<(Op, Type)>,
    pub results: Vec<NodeId>,
}

/// A sweep whose body still lies among the other nodes of a graph.
#[derive(Clone, Debug)]
pub(crate) struct SweepDraft {
    pub directions: Offset,
    pub stand_ins: Vec<NodeId>,
    pub outside: Vec<NodeId>,
    pub next: Vec<NodeId>,
}

impl Sweep {
    /// Whether some node of it has this type.
    pub fn holds(&self, wanted: Type) -> bool {
        holds(&self.body, wanted)
    }

    /// Every result over `extent`, x fastest.
    pub fn evaluate(&self, extent: Bounds, arguments_at: impl Fn(Offset) -> Vec<Word>) -> Vec<Vec<Word>> {
        let (mut results, mut words) = (vec![vec![0; extent.count()]; self.results.len()], vec![0; self.body.len()]);
        let along = |axis: usize| {
            let (count, is_backwards) = (extent.high[axis], self.directions[axis] < 0);
            (0..count).map(move |taken| if is_backwards { count - 1 - taken } else { taken })
        };
        for z in along(2) {
            for y in along(1) {
                for x in along(0) {
                    let (point, arguments) = ([x, y, z], arguments_at([x, y, z]));
                    for (index, (op, _)) in self.body.iter().enumerate() {
                        words[index] = match *op {
                            Op::Index(axis) => point[axis].cast_unsigned(),
                            Op::Earlier(result, [dx, dy, dz]) => {
                                let earlier = [x + dx, y + dy, z + dz];
                                if extent.contains(earlier) { results[result][extent.position(earlier)] } else { 0 }
                            }
                            _ => compute(&self.body, index, &arguments, &words),
                        };
                    }
                    for (values, result) in results.iter_mut().zip(&self.results) {
                        values[extent.position(point)] = words[result.0];
                    }
                }
            }
        }
        results
    }
}

impl Graph {
    /// The results of each sweep.
    pub fn sweeps(&self) -> Vec<Vec<NodeId>> {
        let (mut sweeps, mut numbers) = (Vec::<Vec<NodeId>>::new(), HashMap::new());
        for id in self.ids() {
            let Op::Sweep(sweep, _, operands) = &self[id].op else { continue };
            let number = *numbers.entry((sweep, operands, self[id].domain)).or_insert(sweeps.len());
            sweeps.resize(numbers.len(), Vec::new());
            sweeps[number].push(id);
        }
        sweeps
    }
}

impl SweepDraft {
    pub const STRAY: &str = "the values that a sweep is given exist only inside it: they cannot be reduced, given \
                             edges, put in a `cycle`, swept again or iterated on";

    /// The sweep and its operands. It takes in what depends on its stand-ins, once for each offset at which that is read.
    pub fn cut_from(&self, graph: &mut Graph, domain: Domain, line: Line) -> Result<(Sweep, Vec<NodeId>)> {
        let is_inside = graph.descent(&self.stand_ins);
        let reads = self.reads(graph, &is_inside, line)?;
        let mut cut = Cut { graph, domain, body: Vec::new(), operands: Vec::new(), copies: BTreeMap::new() };
        for (&(id, offset), &line) in reads.iter().filter(|((id, _), _)| is_inside[id.0]) {
            let (Node { op, ty, .. }, own_line) = (cut.graph[id].clone(), cut.graph.line(id));
            let copy = match op {
                Op::Shift(operand, shift) => cut.copy(operand, add(offset, shift), line),
                Op::Earlier(..) => {
                    self.check(offset).map_err(|message| Error::Model { message, location: line })?;
                    let result = self.stand_ins.iter().position(|&it| it == id).expect("it is inside");
                    cut.earlier(result, offset, self.outside[result], line)
                }
                op => {
                    let line = if offset == [0; AXES] { own_line } else { line };
                    let op = op.map_operands(|operand| cut.copy(operand, offset, line));
                    cut.push(op, ty)
                }
            };
            cut.copies.insert((id, offset), copy);
        }
        let results = self.next.iter().map(|&next| cut.copy(next, [0; AXES], line)).collect();
        Ok((Sweep { directions: self.directions, body: cut.body, results }, cut.operands))
    }

    /// Each node and offset that the results need, with the line that asks for that offset.
    fn reads(&self, graph: &Graph, is_inside: &[bool], line: Line) -> Result<BTreeMap<(NodeId, Offset), Line>> {
        let mut pending: BTreeMap<_, _> = self.next.iter().map(|&next| ((next, [0; AXES]), line)).collect();
        let mut reads = BTreeMap::new();
        while let Some(((id, offset), asker)) = pending.pop_last() {
            reads.insert((id, offset), asker);
            let further = match graph[id].op {
                _ if !is_inside[id.0] => continue,
                Op::Shift(_, shift) => add(offset, shift),
                Op::Earlier(..) | Op::Pointwise(..) | Op::Region(..) => offset,
                _ => return Err(Error::Model { message: Self::STRAY.to_owned(), location: graph.line(id) }),
            };
            let asker = if offset == [0; AXES] { graph.line(id) } else { asker };
            pending.extend(graph[id].op.operands().into_iter().map(|operand| ((operand, further), asker)));
        }
        Ok(reads)
    }

    fn check(&self, offset: Offset) -> Result<(), String> {
        for ((name, distance), direction) in AXIS_NAMES.into_iter().zip(offset).zip(self.directions) {
            let fault = match direction {
                0 if distance != 0 => format!("it does not run along {name}"),
                1 if distance > 0 => format!("it runs forwards along {name}, and has yet to come there"),
                -1 if distance < 0 => format!("it runs backwards along {name}, and has yet to come there"),
                _ if distance.abs() > MAX_LOOK_BACK => format!("it may look back at most {MAX_LOOK_BACK} points"),
                _ => continue,
            };
            return Err(format!("a sweep reads its own value at {distance:+} along {name}, but {fault}"));
        }
        match offset {
            [0, 0, 0] => {
                Err("a sweep reads its own value at the point that it is computing; read it at an earlier one, \
                              with `at` or `along`"
                    .to_owned())
            }
            _ => Ok(()),
        }
    }
}

struct Cut<'a> {
    graph: &'a mut Graph,
    domain: Domain,
    body: Vec<(Op, Type)>,
    operands: Vec<NodeId>,
    copies: BTreeMap<(NodeId, Offset), NodeId>,
}

impl Cut<'_> {
    fn push(&mut self, op: Op, ty: Type) -> NodeId {
        self.body.push((op, ty));
        NodeId(self.body.len() - 1)
    }

    /// What has no copy yet lies outside, and becomes an operand.
    fn copy(&mut self, id: NodeId, offset: Offset, line: Line) -> NodeId {
        if let Some(&copy) = self.copies.get(&(id, offset)) {
            return copy;
        }
        let Node { op, ty, domain } = self.graph[id].clone();
        let shift = std::array::from_fn(|axis| if domain.axes().has(axis) { offset[axis] } else { 0 });
        let copy = match op {
            Op::Constant(_) => self.push(op, ty),
            _ => {
                let shifted = Node { op: Op::Shift(id, shift), ty, domain };
                let operand = if shift == [0; AXES] { id } else { self.graph.add(shifted, line) };
                let known = self.operands.iter().position(|&it| it == operand);
                let argument = known.unwrap_or(self.operands.len());
                self.operands.extend(known.is_none().then_some(operand));
                self.push(Op::Argument(argument), ty)
            }
        };
        self.copies.insert((id, offset), copy);
        copy
    }

    /// A result at an earlier point, or else `outside` there.
    fn earlier(&mut self, result: usize, offset: Offset, outside: NodeId, line: Line) -> NodeId {
        let ty = self.graph[outside].ty;
        let mut read = self.push(Op::Earlier(result, offset), ty);
        if self.graph[outside].op == Op::Constant(0) {
            return read;
        }
        let (beyond, extent) = (self.copy(outside, offset, line), self.graph.shape.extent(self.domain));
        for axis in (0..AXES).filter(|&axis| offset[axis] != 0) {
            let edge = if offset[axis] < 0 { 0 } else { extent.high[axis] } - offset[axis];
            let operands = [Op::Index(axis), Op::Constant(edge.cast_unsigned())].map(|op| self.push(op, Type::Int));
            let is_below = self.push(Op::Pointwise(Pointwise::Binary(Binary::Less), operands.into()), Type::Bool);
            let arms = if offset[axis] < 0 { [beyond, read] } else { [read, beyond] };
            read = self.push(Op::Pointwise(Pointwise::Select, vec![is_below, arms[0], arms[1]]), ty);
        }
        read
    }
}

fn add(a: Offset, b: Offset) -> Offset {
    std::array::from_fn(|axis| a[axis] + b[axis])
}
