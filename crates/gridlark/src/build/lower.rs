//! Turns a trace into a graph that has a precision at every node, and whose bodies are cut out.
//!
//! With an f32 default, `0.1 * dt * u` becomes `ToF32(0.1 * dt) * u`. Nodes keep their order.
//!
//! Precision cannot wait for a pass of its own, since it decides how constants fold and which roundings lie in a body.

use std::collections::HashMap;
use std::sync::Arc;

use super::columns::cut_columns;
use super::{BodyId, BodyKind, Builder, Precision, Trace, Traced, TracedBody};
use crate::graph::{
    AXES, Body, Domain, Graph, Line, Node, NodeId, Op, OpenBody, Pointwise, Region, State, Sweep, TableState, Type,
    Unary, check_operations, describe_stored, reached_from,
};
use crate::{Error, Result};

/// Rounding sooner changes no bit, so it can stop before a long chain of selects fills the stack.
const MAX_DEPTH: usize = 64;
/// A loop in the condition of another is computed both in its rounds and at its end, so such nests grow fast.
const MAX_BODY: usize = 1 << 20;

struct Lowered<'a> {
    graph: Graph,
    trace: &'a Trace,
    default: Precision,
    /// For each node of the trace, what it became, and the length of the graph when it was reached.
    copies: Vec<NodeId>,
    lengths: Vec<NodeId>,
    /// The `F32` for each `F64` that has been rounded, so that shared operands are visited once.
    roundings: HashMap<NodeId, NodeId>,
}

/// Returns a graph of just what the traced `roots` need, and what those became.
pub(super) fn lower(builder: &Builder, roots: &[NodeId]) -> Result<(Graph, Vec<NodeId>)> {
    let (trace, default, states) = (&builder.trace, builder.default_precision, &builder.declared.states);
    let (graph, (copies, lengths, roundings)) = (Graph::new(trace.graph.shape), Default::default());
    let mut lowered = Lowered { graph, trace, default, copies, lengths, roundings };
    let mut runs: HashMap<BodyId, Op> = HashMap::new();
    for id in trace.graph.ids() {
        lowered.lengths.push(NodeId(lowered.graph.len()));
        let (ty, domain, line) = (lowered.type_of(id), trace[id].domain, trace.graph.line(id));
        let add = |lowered: &mut Lowered, op: Op| lowered.graph.add(Node { op, ty, domain }, line);
        let copy = match &trace[id].op {
            Traced::Cast(operand, _) => lowered.convert(lowered.copy(*operand), ty, line),
            Traced::Argument(..) => add(&mut lowered, Op::Argument(id.0)),
            Traced::Result(body, index) => {
                if !runs.contains_key(body) {
                    runs.insert(*body, lowered.cut(&trace.bodies[*body], domain, states, line)?);
                }
                add(&mut lowered, runs[body].as_result(*index, runs[body].operands()))
            }
            Traced::AtExit(body, value) => {
                let TracedBody { arguments, results, .. } = &trace.bodies[*body];
                let [arguments, results] = [arguments, results].map(|ids| lowered.copies(ids));
                let value = lowered.substituted(lowered.copy(*value), &arguments, &results);
                add(&mut lowered, Op::Shift(value, [0; AXES]))
            }
            // The table has the default precision, which is known only here.
            Traced::Plain(Op::Pointwise(Pointwise::LookUp(table), position)) => {
                let op = Op::Pointwise(Pointwise::LookUp(TableState { ty, ..*table }), lowered.copies(position));
                add(&mut lowered, op)
            }
            Traced::Plain(op) => {
                let common = builder.common_precision(&op.operands())?.resolve(default);
                let op = op.map_operands(|operand| lowered.convert(lowered.copy(operand), common, line));
                add(&mut lowered, op)
            }
        };
        check_operations(lowered.graph.len(), line)?;
        lowered.copies.push(copy);
    }
    Ok(lowered.graph.extract(&lowered.copies(roots), |_| None))
}

impl Lowered<'_> {
    /// What a node of the trace became.
    fn copy(&self, traced: NodeId) -> NodeId {
        self.copies[traced.0]
    }

    fn copies(&self, traced: &[NodeId]) -> Vec<NodeId> {
        traced.iter().map(|&id| self.copy(id)).collect()
    }

    fn type_of(&self, traced: NodeId) -> Type {
        let ty = self.trace[traced].ty;
        if ty.is_float() { self.trace.precision(traced).resolve(self.default) } else { ty }
    }

    /// Cuts a body out of the graph, and returns the operation for its first result, which is on `domain`.
    fn cut(&mut self, body: &TracedBody, domain: Domain, states: &[State], line: Line) -> Result<Op> {
        let [initial, next] = [&body.initial, &body.next].map(|ids| {
            let convert = |(&id, &result)| self.convert(self.copy(id), self.type_of(result), line);
            ids.iter().zip(&body.results).map(convert).collect()
        });
        let (start, condition) = (self.lengths[body.start], body.condition.map(|condition| self.copy(condition)));
        // Failures are derived when they are first needed, which may be in a branch. Those of earlier values belong
        // outside it, where a select on an index range can still keep their reads off the walls.
        let derived = self.trace.failing_values.range(NodeId(body.start)..body.results[0]);
        let is_outer = |value: &NodeId| body.kind == BodyKind::Branch && value.0 < body.start;
        let outer = derived.filter(|(_, value)| is_outer(value)).map(|(&failure, _)| self.copy(failure)).collect();
        let open = OpenBody { start, outer, arguments: self.copies(&body.arguments), initial, condition, next };
        let op = match body.kind {
            BodyKind::Branch | BodyKind::Repeat => {
                let (region, operands) = Region::cut(&self.graph, &open, body.limit.map(|limit| self.copy(limit)));
                Op::Region(Arc::new(region), 0, operands)
            }
            BodyKind::Sweep(directions) => {
                let (sweep, operands) = Sweep::cut(&mut self.graph, &open, directions, domain, line)?;
                Op::Sweep(Arc::new(sweep), 0, operands)
            }
            BodyKind::Iterate => {
                let (cut, operands) = Body::cut_iteration(&self.graph, &open, &|op| describe_stored(op, states))?;
                Op::Iterate(Arc::new(cut), 0, operands)
            }
            BodyKind::Columns(script) => {
                let (script, statements) = (&self.trace.scripts[script], body.statements.clone());
                let (program, operands) = cut_columns(script, statements, &self.graph, &self.copies, &self.lengths)?;
                Op::Columns(Arc::new(program), 0, operands)
            }
            _ => unreachable!("a block has no results, since it is a statement"),
        };
        let size: usize = op.body().into_iter().flat_map(Body::with_nested).map(|body| body.graph.len()).sum();
        let how = "one inside the condition of another counts twice if that must converge";
        let message = format!("a loop or a branch may hold at most {MAX_BODY} operations, where {how}");
        if size <= MAX_BODY { Ok(op) } else { Err(Error::model(message, line)) }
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
            (_, Type::F32) => self.round(id, line, MAX_DEPTH),
            (Type::F32, Type::F64) => self.graph.apply(Unary::ToF64, &[id], line),
            _ => id,
        }
    }

    /// Rounds before whatever only moves values, so that `mask.select(1.0, 0.0)` is never a field of doubles.
    /// Leaves all but an `F64` as it is.
    fn round(&mut self, id: NodeId, line: Line, depth_left: usize) -> NodeId {
        if let Some(&rounded) = self.roundings.get(&id) {
            return rounded;
        }
        let Node { op, ty: Type::F64, domain } = self.graph[id].clone() else { return id };
        let (op, line) = match op {
            Op::Pointwise(Pointwise::Unary(Unary::ToF64), operands) if self.graph[operands[0]].ty == Type::F32 => {
                return operands[0];
            }
            // A read beyond an edge is blamed on the line of its shift.
            Op::Pointwise(Pointwise::Select, _) | Op::Shift(..) | Op::Edges(..) | Op::Cycle(_) if depth_left > 0 => {
                let round = |operand: NodeId| self.round(operand, line, depth_left - 1);
                (op.map_operands(round), self.graph.line(id))
            }
            _ => (Op::Pointwise(Pointwise::Unary(Unary::ToF32), vec![id]), line),
        };
        let rounded = self.graph.add(Node { op, ty: Type::F32, domain }, line);
        self.roundings.insert(id, rounded);
        rounded
    }
}
