//! Finds what a model does that plans are slow for. `docs/tuning.md` lists the same.

use std::collections::BTreeSet;

use super::Target;
use super::stepping::{kernel_enders, local_fields};
use super::values::MAX_THICKNESS;
use crate::graph::{AXES, Bounds, Check, Definition, Domain, Elementary, Graph, Line, NodeId, Op, Pointwise, Type};

/// Products are faster than `powf` up to this power, at the least.
const SMALL_POWER: f64 = 8.0;
/// Shorter offsets pad only small grids by much.
const LONG_OFFSET: i64 = 32;
/// One worker adds about so many amounts in the time of a launch or two.
const MANY_POINTS: usize = 10_000;
/// The columns that keep one multiprocessor of a GPU busy.
const COLUMNS_PER_WORKER: usize = 128;

/// A message for each, with its line. The `model` is the one before any pass.
pub(crate) fn slow_patterns(model: &Definition, target: &Target) -> Vec<String> {
    let graph = &model.graph;
    let (is_in_step, varies) = (graph.ancestry(&model.step_roots(), |id| graph[id].op.operands()), model.varies());
    let nodes = Vec::from_iter(graph.ids().filter(|id| is_in_step[id.0] && varies[id.0]));
    let step = Step { graph, target, varies, has_singles: nodes.iter().any(|&id| graph[id].ty == Type::F32) };

    // A helper function may write a pattern many times on one line.
    let mut found: BTreeSet<(Line, &str)> =
        nodes.iter().filter_map(|&id| Some((graph.line(id), step.pattern_of(id)?))).collect();
    if model.feeds_back() && local_fields(model).is_empty() {
        let feeds_fields = model.feeds_fields();
        let message = "steps are not fused, since every field depends on this operation on the whole grid";
        found
            .extend(kernel_enders(model).into_iter().find(|id| feeds_fields[id.0]).map(|id| (graph.line(id), message)));
    }
    let message = "long offsets such as this one pad the fields to over twice their size";
    found.extend(wasteful_offset(graph, &nodes).map(|id| (graph.line(id), message)));
    let message = "this index is checked at run time, since it neither follows from loop counters nor is clamped";
    let of_indices = model.checks.iter().filter(|check| check.help == Some(Check::INDEX_HELP));
    found.extend(of_indices.filter_map(|check| Some((check.line?, message))));
    found.into_iter().map(|(line, message)| format!("{message}\n  --> {line}")).collect()
}

struct Step<'a> {
    graph: &'a Graph,
    target: &'a Target,
    varies: Vec<bool>,
    has_singles: bool,
}

impl Step<'_> {
    fn pattern_of(&self, id: NodeId) -> Option<&'static str> {
        let Self { graph, target, .. } = *self;
        let is_field = |id: NodeId| self.varies[id.0] && graph.shape.is_filled_by(graph[id].domain.axes());
        let is_small_power = |id: NodeId| {
            let power = graph[id].op.constant().map(f64::from_bits);
            power.is_some_and(|power| power.fract() == 0.0 && power.abs() <= SMALL_POWER)
        };
        Some(match &graph[id].op {
            Op::Edges(source, _) if graph.shape.rank == AXES && is_field(id) && !self.is_stored(*source) => {
                "in 3-D, an edge rule on a computed value needs slow code near the walls; put it on a state if you can"
            }
            Op::Pointwise(Pointwise::Select, operands)
                if self.parts_the_bulk(operands[0])
                    && operands[1..].iter().all(|&it| is_field(it) && !self.is_stored(it)) =>
            {
                "this range of indices ends far from the walls, so both arms of the select are computed everywhere"
            }
            Op::Pointwise(Pointwise::Call(Elementary::Pow), operands)
                if is_field(id) && is_small_power(operands[1]) =>
            {
                "`powf` takes about a hundred operations; write this power as a product"
            }
            Op::Slice(field, _) if is_field(*field) => "this slice needs its field in memory after every step",
            Op::Gather(field, position) if is_field(*field) && self.varies[position.0] => {
                "these points move, so sampling needs its field in memory after every step"
            }
            Op::Scatter(_, shares)
                if shares.iter().any(|[at, _]| self.varies[at.0] && graph.extent(*at).count() > MANY_POINTS) =>
            {
                "these points move, so one worker injects them one by one"
            }
            Op::Region(region, ..)
                if region.is_loop
                    && target.has_vectors()
                    && self.has_singles
                    && matches!(graph[id].ty, Type::F64 | Type::Int) =>
            {
                "on a CPU, a loop that carries f64 or `Int` values is slow in a step that also uses f32"
            }
            Op::Sweep(..) if graph[id].domain.axes().iter().count() == 1 => "a sweep along a single line is serial",
            Op::Columns(program, ..)
                if !target.has_vectors() && self.count(program.domain) < COLUMNS_PER_WORKER * target.workers =>
            {
                "there are too few columns to fill this GPU"
            }
            _ => return None,
        })
    }

    fn is_stored(&self, id: NodeId) -> bool {
        match &self.graph[id].op {
            Op::Shift(operand, _) | Op::Edges(operand, _) => self.is_stored(*operand),
            op => op.is_stored(),
        }
    }

    /// Whether it tests an index against a limit that no boundary reaches.
    fn parts_the_bulk(&self, condition: NodeId) -> bool {
        self.graph.index_range(condition).is_some_and(|range| {
            let bulk = MAX_THICKNESS + 1..self.graph.shape.cells[range.axis] - MAX_THICKNESS;
            range.low.into_iter().chain(range.high).any(|limit| bulk.contains(&limit))
        })
    }

    fn count(&self, domain: Domain) -> usize {
        self.graph.shape.extent(domain).count()
    }
}

/// The longest shift, if the padding for all of them outweighs the grid.
fn wasteful_offset(graph: &Graph, nodes: &[NodeId]) -> Option<NodeId> {
    let shifts = nodes.iter().filter_map(|&id| if let Op::Shift(_, by) = graph[id].op { Some((id, by)) } else { None });
    let margin = shifts.clone().fold(Bounds::POINT, |all, (_, by)| all.hull(Bounds::POINT.shifted(by)));
    let cells = Bounds { low: [0; AXES], high: graph.shape.cells };
    let (length, longest) = shifts.map(|(id, by)| (by.map(i64::abs).into_iter().max(), id)).max()?;
    (length > Some(LONG_OFFSET) && cells.grown(margin).wide_count() > 2 * cells.wide_count()).then_some(longest)
}
