//! Turns the graph as written into one that has a precision at every node, and no elementary functions.
//!
//! With an f32 default, `0.1 * dt * u` becomes `ToSingle(0.1 * dt) * u`. Nodes keep their order.

use std::collections::HashMap;
use std::sync::Arc;

use super::builder::{Builder, Written};
use super::limits;
use super::precision::Pin;
use crate::Result;
use crate::graph::{
    AXES, Body, Columns, Domain, Draft, Graph, IterationDraft, Line, Node, NodeId, Op, OpenBody, Pointwise, Region,
    State, Sweep, SweepDraft, Type, Unary, describe_stored, reached_from,
};

/// Rounding sooner changes no bit, so it can stop before a long chain of selects fills the stack.
const MAX_DEPTH: usize = 64;

pub(super) struct Lowered {
    pub graph: Graph,
    copies: Vec<NodeId>,
    /// The `Single` for each `Real` that has been rounded, so that shared operands are visited once.
    roundings: HashMap<NodeId, NodeId>,
}

pub(super) fn lower(builder: &Builder, states: &[State]) -> Result<Lowered> {
    let written = &builder.graph;
    let float_type = |pin: Option<Pin>| pin.map_or(Type::F64, |pin| pin.resolve(builder.precision));
    let mut lowered = Lowered { graph: Graph::new(written.shape), copies: Vec::new(), roundings: HashMap::new() };
    // The length of the new graph as each node was reached, and the drafts whose results are being copied.
    let (mut lengths, mut current, mut sweep, mut iteration) = (Vec::new(), None, None, None);
    let mut programs: HashMap<usize, (Arc<Columns>, Vec<NodeId>)> = HashMap::new();
    for id in written.ids() {
        lengths.push(NodeId(lowered.graph.len()));
        let (Node { op, ty, domain }, line) = (&written[id], written.line(id));
        let ty = if ty.is_float() { float_type(builder.pin(id)) } else { *ty };
        let copy = match op {
            Written::Cast(operand, _) => lowered.convert(lowered.copy(*operand), ty, line),
            Written::Call(function, operands) => {
                let operands: Vec<NodeId> =
                    operands.iter().map(|&operand| lowered.convert(lowered.copy(operand), ty, line)).collect();
                function.expand(&mut lowered.graph, &operands, *domain, line)
            }
            Written::Region { draft, result } => {
                if *result == 0 {
                    let draft = &builder.drafts[*draft];
                    let types = (id.0..id.0 + draft.next.len()).map(|result| float_type(builder.pin(NodeId(result))));
                    let open = lowered.open_region(draft, lengths[draft.start.0], &types.collect::<Vec<_>>(), line);
                    let (region, operands) = Region::cut(&lowered.graph, &open, draft.limit.map(|it| lowered.copy(it)));
                    limits::body(size(&region.body)).map_err(|fault| fault.at(line))?;
                    current = Some((Arc::new(region), operands));
                }
                let (region, operands) = current.clone().expect("results come in order");
                lowered.graph.add(Node { op: Op::Region(region, *result, operands), ty, domain: *domain }, line)
            }
            Written::Sweep { draft, result } => {
                if *result == 0 {
                    let SweepDraft { directions, stand_ins, outside, next } = &builder.sweeps[*draft];
                    let [arguments, initial, next] = [stand_ins, outside, next].map(|ids| lowered.copies(ids));
                    let open = OpenBody { start: arguments[0], arguments, initial, condition: None, next };
                    let (cut, operands) = Sweep::cut(&mut lowered.graph, &open, *directions, *domain, line)?;
                    sweep = Some((Arc::new(cut), operands));
                }
                let (sweep, operands) = sweep.clone().expect("results come in order");
                lowered.graph.add(Node { op: Op::Sweep(sweep, *result, operands), ty, domain: *domain }, line)
            }
            Written::Iteration { draft, result } => {
                if *result == 0 {
                    let IterationDraft { stand_ins, initial, condition, next } = &builder.iterations[*draft];
                    let [arguments, initial, next] = [stand_ins, initial, next].map(|ids| lowered.copies(ids));
                    let condition = Some(lowered.copy(*condition));
                    let open = OpenBody { start: arguments[0], arguments, initial, condition, next };
                    let (cut, operands) =
                        Body::cut_iteration(&lowered.graph, &open, &|op| describe_stored(op, states))?;
                    limits::body(size(&cut)).map_err(|fault| fault.at(line))?;
                    iteration = Some((Arc::new(cut), operands));
                }
                let (iteration, operands) = iteration.clone().expect("results come in order");
                lowered.graph.add(Node { op: Op::Iterate(iteration, *result, operands), ty, domain: *domain }, line)
            }
            Written::Columns { draft: number, result } => {
                if !programs.contains_key(number) {
                    let draft = &builder.column_drafts[*number];
                    let starts: Vec<NodeId> = draft.starts.iter().map(|start| lengths[start.0]).collect();
                    let (program, operands) = draft.cut_from(&lowered.graph, &|id| lowered.copy(id), &starts)?;
                    programs.insert(*number, (Arc::new(program), operands));
                }
                let (program, operands) = programs[number].clone();
                lowered.graph.add(Node { op: Op::Columns(program, *result, operands), ty, domain: *domain }, line)
            }
            Written::AtExit { value, stand_ins, results } => {
                let [stand_ins, results] = [stand_ins, results].map(|ids| lowered.copies(ids));
                let value = lowered.substituted(lowered.copy(*value), &stand_ins, &results);
                lowered.graph.add(Node { op: Op::Shift(value, [0; AXES]), ty, domain: *domain }, line)
            }
            Written::Plain(op) => {
                let common = float_type(op.operands().into_iter().find_map(|operand| builder.pin(operand)));
                let op = op.map_operands(|operand| lowered.convert(lowered.copy(operand), common, line));
                lowered.graph.add(Node { op, ty, domain: *domain }, line)
            }
        };
        limits::operations(lowered.graph.len()).map_err(|fault| fault.at(line))?;
        lowered.copies.push(copy);
    }
    Ok(lowered)
}

/// The operations in a body, with those of each run of another.
fn size(body: &Body) -> usize {
    body.with_nested().iter().map(|body| body.graph.len()).sum()
}

impl Lowered {
    /// What a node of the written graph became.
    pub fn copy(&self, written: NodeId) -> NodeId {
        self.copies[written.0]
    }

    fn copies(&self, written: &[NodeId]) -> Vec<NodeId> {
        written.iter().map(|&id| self.copy(id)).collect()
    }

    /// The `types` are those of its results, if they are floats.
    fn open_region(&mut self, written: &Draft, start: NodeId, types: &[Type], line: Line) -> OpenBody {
        let [initial, next] = [&written.initial, &written.next]
            .map(|ids| ids.iter().zip(types).map(|(&id, &ty)| self.convert(self.copy(id), ty, line)).collect());
        let carried = if written.limit.is_some() { written.next.len() } else { 0 };
        let arguments = (start.0..start.0 + carried).map(NodeId).collect();
        OpenBody { start, arguments, initial, condition: Some(self.copy(written.condition)), next }
    }

    /// `value`, computed from the `new` nodes in place of the `old` ones. The new may vary along more axes.
    fn substituted(&mut self, value: NodeId, old: &[NodeId], new: &[NodeId]) -> NodeId {
        let graph = &mut self.graph;
        let is_in_loop = |id: &NodeId| Some(id) > old.first();
        let needed = reached_from(&[value], |id| graph[id].op.operands().into_iter().filter(is_in_loop).collect());
        let mut copies: HashMap<NodeId, NodeId> = old.iter().copied().zip(new.iter().copied()).collect();
        for id in needed.into_iter().filter(|id| is_in_loop(id) && !old.contains(id)) {
            let Node { op, ty, mut domain } = graph[id].clone();
            let op = op.map_operands(|operand| copies.get(&operand).copied().unwrap_or(operand));
            for operand in op.operands().into_iter().filter(|_| !op.is_nonlocal()) {
                domain = Domain(std::array::from_fn(|axis| domain.0[axis].or(graph[operand].domain.0[axis])));
            }
            copies.insert(id, graph.add(Node { op, ty, domain }, graph.line(id)));
        }
        copies.get(&value).copied().unwrap_or(value)
    }

    /// Leaves an `Int` or a `Bool` as it is.
    fn convert(&mut self, id: NodeId, to: Type, line: Line) -> NodeId {
        match (self.graph[id].ty, to) {
            (Type::F64, Type::F32) => self.round(id, line, MAX_DEPTH),
            (Type::F32, Type::F64) => {
                let op = Op::Pointwise(Pointwise::Unary(Unary::ToReal), vec![id]);
                self.graph.add(Node { op, ty: to, domain: self.graph[id].domain }, line)
            }
            _ => id,
        }
    }

    /// Rounds before whatever only moves values, so that `mask.select(1.0, 0.0)` is never a field of doubles.
    fn round(&mut self, id: NodeId, line: Line, depth_left: usize) -> NodeId {
        if let Some(&rounded) = self.roundings.get(&id) {
            return rounded;
        }
        let Node { op, domain, .. } = self.graph[id].clone();
        let (op, line) = match op {
            Op::Pointwise(Pointwise::Unary(Unary::ToReal), operands) if self.graph[operands[0]].ty == Type::F32 => {
                return operands[0];
            }
            // A read beyond an edge is blamed on the line of its shift.
            Op::Pointwise(Pointwise::Select, _) | Op::Shift(..) | Op::Edges(..) | Op::Cycle(_) if depth_left > 0 => {
                let round = |operand: NodeId| match self.graph[operand].ty {
                    Type::F64 => self.round(operand, line, depth_left - 1),
                    _ => operand,
                };
                (op.map_operands(round), self.graph.line(id))
            }
            _ => (Op::Pointwise(Pointwise::Unary(Unary::ToSingle), vec![id]), line),
        };
        let rounded = self.graph.add(Node { op, ty: Type::F32, domain }, line);
        self.roundings.insert(id, rounded);
        rounded
    }
}

#[cfg(test)]
mod tests {
    use crate::graph::{Domain, Node, Op, Type};
    use crate::prelude::*;

    /// The fields that a step computes, which updates `u` to what `write` makes of `u` and `v`.
    fn fields(precision: Precision, write: fn(Real, Real) -> Real) -> Vec<Node> {
        let model = Model::new(Grid::new([8]).periodic());
        model.set_precision(precision);
        let [u, v] = ["u", "v"].map(|name| model.state(name, model.constant(1.0).on(Place::CELLS)));
        model.update(u, write(u, v));
        let graph = model.definition().unwrap().step(0, &[]).unwrap().graph;
        let nodes = graph.ids().map(|id| graph[id].clone());
        nodes.filter(|node| node.domain != Domain::SCALAR && !matches!(node.op, Op::State(_))).collect()
    }

    #[test]
    fn a_single_precision_step_holds_no_field_of_doubles() {
        let fields = fields(Precision::F32, |u, v| {
            let weight = u.gt(v).select(1.0, v.gt(0.0).select(0.1, 0.0)).at([1]);
            weight * u.powf(v).sin().tanh() / v.sum()
        });
        assert!(fields.iter().all(|node| node.ty != Type::F64), "{fields:?}");
    }

    #[test]
    fn elementary_functions_take_the_operations_that_the_manual_says() {
        type Case = (fn(Real, Real) -> Real, [usize; 2]);
        let cases: [Case; 10] = [
            (|u, _| u.exp(), [19, 13]),
            (|u, _| u.exp_m1(), [28, 23]),
            (|u, _| u.ln(), [41, 30]),
            (|u, _| u.log10(), [43, 32]),
            (|u, v| u.powf(v), [111, 102]),
            (|u, _| u.powf(1.4), [92, 83]),
            (|u, _| u.sin(), [34, 28]),
            (|u, _| u.cos(), [33, 27]),
            (|u, _| u.sin() + u.cos(), [39, 33]),
            (|u, _| u.tanh(), [29, 24]),
        ];
        let counts = cases.map(|(write, _)| [Precision::F64, Precision::F32].map(|each| fields(each, write).len()));
        assert_eq!(counts, cases.map(|case| case.1));
    }
}
