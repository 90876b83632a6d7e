//! The interpreter: one array a node, one point at a time. It shares only the bounds analysis with the planner.

use std::array::from_fn;
use std::collections::HashMap;

use super::demand::demand;
use super::{
    Axes, Binary, Body, Bounds, EdgeRule, Graph, NodeId, Offset, Op, Pointwise, Routine, Shape, Unary, Word, moved,
};
use crate::Result;

/// Gives a state's values in a box of its extent, x fastest.
pub(crate) type ReadState<'a> = &'a mut dyn FnMut(usize, Bounds) -> Result<Vec<Word>>;

/// What any operation may read, in whatever body it stands.
#[derive(Clone, Copy)]
pub(super) struct Globals<'a> {
    pub parameters: &'a [Word],
    /// By the numbers of their states.
    pub tables: &'a [Vec<Word>],
}

/// Returns each result over its extent, x fastest. `states` are laid out the same way.
pub(crate) fn interpret(routine: &Routine, states: &[Vec<Word>], parameters: &[Word]) -> Result<Vec<Vec<Word>>> {
    interpret_with(routine, states, Globals { parameters, tables: states })
}

fn interpret_with(routine: &Routine, states: &[Vec<Word>], globals: Globals) -> Result<Vec<Vec<Word>>> {
    let graph = &routine.graph;
    let state_of =
        |id: NodeId| if let Op::State(state) = graph[id].op { Some((state, graph.extent(id))) } else { None };
    let extents: HashMap<usize, Bounds> = graph.ids().filter_map(state_of).collect();
    let mut read_state = |state: usize, bounds: Bounds| {
        let extent = extents[&state];
        Ok(tabulate(bounds, |point| states[state][extent.position(point)]))
    };
    let arrays = compute(graph, &demand(routine), &routine.results, globals, &mut read_state)?;
    Ok(routine.results.iter().map(|&id| tabulate(graph.extent(id), |point| arrays[id.0].at(point))).collect())
}

/// The tables that `graph` looks up, by the numbers of their states.
pub(super) fn read_tables(graph: &Graph, read_state: ReadState) -> Result<Vec<Vec<Word>>> {
    let bodies = graph.runs().into_iter().filter_map(|run| graph[run[0]].op.body()).flat_map(Body::with_nested);
    let mut tables = Vec::new();
    for node in bodies.map(|body| &body.graph).chain([graph]).flat_map(|graph| &graph.nodes) {
        if let Op::Pointwise(Pointwise::LookUp(table), _) = node.op {
            let state = table.state as usize;
            tables.resize(tables.len().max(state + 1), Vec::new());
            tables[state] = read_state(state, Bounds::POINT.with_axis(0, 0, table.length.into()))?;
        }
    }
    Ok(tables)
}

/// Computes each node where it is `wanted`. Those that are not `kept` are emptied after their last use.
pub(super) fn compute(
    graph: &Graph,
    wanted: &[Bounds],
    kept: &[NodeId],
    globals: Globals,
    read_state: ReadState,
) -> Result<Vec<Array>> {
    let last_uses = last_uses(graph, kept);
    let mut arrays: Vec<Array> = Vec::with_capacity(graph.len());
    // A sweep, an iteration or a column program gives all its results at once. These wait here for their nodes.
    let (runs, mut waiting) = (graph.runs(), HashMap::<NodeId, Vec<Word>>::new());
    for (id, &bounds) in graph.ids().zip(wanted) {
        let (extent, axes) = (graph.extent(id), graph[id].domain.axes());
        let words = match graph[id].op {
            _ if bounds.is_empty() => Vec::new(),
            Op::Parameter(parameter) => vec![globals.parameters[parameter]],
            Op::State(state) if extent.holds(bounds) => read_state(state, bounds)?,
            Op::State(state) => {
                let held = graph.shape.fitted(bounds, axes).overlap(extent);
                let stored = Array::new(graph.shape, axes, held, read_state(state, held)?);
                tabulate(bounds, |point| if held.contains(stored.wrapped(point)) { stored.at(point) } else { 0 })
            }
            Op::Sweep(..) | Op::Iterate(..) | Op::Columns(..) => {
                if !waiting.contains_key(&id) {
                    let mut results = run_body(graph, id, &arrays, globals)?;
                    let run = runs.iter().filter(|run| run.contains(&id)).flatten();
                    waiting.extend(run.map(|&it| (it, std::mem::take(&mut results[graph[it].op.result()]))));
                }
                let words = waiting.remove(&id).expect("it is one of its run");
                tabulate_within(extent, bounds, |point| words[extent.position(point)])
            }
            _ => evaluate(graph, id, bounds, &arrays, globals.tables),
        };
        arrays.push(Array::new(graph.shape, axes, bounds, words));
        last_uses[id.0].iter().for_each(|operand| arrays[operand.0].words = Vec::new());
    }
    Ok(arrays)
}

/// All results of the sweep, iteration or column program that `id` is one of, each over its extent.
fn run_body(graph: &Graph, id: NodeId, arrays: &[Array], globals: Globals) -> Result<Vec<Vec<Word>>> {
    let operands = graph[id].op.operands();
    let operand_at = |operand: usize, point: Offset| arrays[operands[operand].0].at(point);
    match &graph[id].op {
        Op::Sweep(sweep, ..) => Ok(sweep.evaluate(graph.extent(id), globals.tables, operand_at)),
        Op::Columns(program, ..) => program.evaluate(graph.shape, globals.tables, &operand_at),
        Op::Iterate(body, ..) => {
            let whole = |&operand: &NodeId| tabulate(graph.extent(operand), |point| arrays[operand.0].at(point));
            let ([test, round], mut carried) = (body.routines(), Vec::from_iter(operands.iter().map(whole)));
            while interpret_with(&test, &carried, globals)?[0] == [1] {
                let next = interpret_with(&round, &carried, globals)?;
                carried.splice(..next.len(), next);
            }
            Ok(carried)
        }
        _ => unreachable!("it has one result"),
    }
}

/// The most words that [`interpret`] holds at once.
pub(crate) fn peak_words(routine: &Routine) -> u128 {
    let (graph, wanted) = (&routine.graph, demand(routine));
    let in_extents = |ids: &[NodeId]| ids.iter().map(|&id| graph.extent(id).wide_count()).sum::<u128>();
    let rounds = graph.iteration_routines().iter().map(peak_words).max().unwrap_or(0);
    let (mut held, mut peak) = (0, 0);
    for (id, last_used) in graph.ids().zip(last_uses(graph, &routine.results)) {
        held += wanted[id.0].wide_count();
        let inner = match &graph[id].op {
            Op::Sweep(sweep, ..) => sweep.body.results.len() as u128 * graph.extent(id).wide_count(),
            Op::Columns(program, ..) => {
                let arrays: u128 = program.arrays.iter().map(|&(_, length)| 2 * length as u128).sum();
                arrays + program.results.iter().map(|&domain| graph.shape.extent(domain).wide_count()).sum::<u128>()
            }
            Op::Iterate(.., operands) => rounds + in_extents(operands),
            _ => 0,
        };
        peak = peak.max(held + inner);
        held -= last_used.iter().map(|operand| wanted[operand.0].wide_count()).sum::<u128>();
    }
    peak.max(held + in_extents(&routine.results))
}

/// For each node, the operands that no later node reads, unless they are `kept`.
fn last_uses(graph: &Graph, kept: &[NodeId]) -> Vec<Vec<NodeId>> {
    let (mut is_needed, mut last_uses) = (vec![false; graph.len()], vec![Vec::new(); graph.len()]);
    kept.iter().for_each(|id| is_needed[id.0] = true);
    for id in graph.ids().rev() {
        last_uses[id.0] = graph[id].op.operands();
        last_uses[id.0].retain(|operand| !std::mem::replace(&mut is_needed[operand.0], true));
    }
    last_uses
}

fn evaluate(graph: &Graph, id: NodeId, bounds: Bounds, arrays: &[Array], tables: &[Vec<Word>]) -> Vec<Word> {
    let extent = graph.extent(id);
    match &graph[id].op {
        Op::Constant(word) => tabulate(bounds, |_| *word),
        Op::Index(axis) if graph.shape.repeats(graph[id].domain.axes(), *axis) => {
            tabulate(bounds, |point| point[*axis].rem_euclid(graph.shape.cells[*axis]) as Word)
        }
        Op::Index(axis) => tabulate(bounds, |point| point[*axis] as Word),
        Op::Pointwise(Pointwise::Select, operands) => tabulate(bounds, |point| {
            let taken = if arrays[operands[0].0].at(point) == 1 { operands[1] } else { operands[2] };
            arrays[taken.0].at(point)
        }),
        Op::Pointwise(op, operands) => tabulate(bounds, |point| {
            let word = |k: usize| operands.get(k).map_or(0, |operand| arrays[operand.0].at(point));
            op.apply_with(graph[operands[0]].ty, [word(0), word(1), word(2)], tables)
        }),
        Op::Region(region, result, operands) => tabulate(bounds, |point| {
            region.evaluate(operands.iter().map(|operand| arrays[operand.0].at(point)).collect(), tables)[*result]
        }),
        Op::Shift(operand, offset) => tabulate(bounds, |point| arrays[operand.0].at(moved(point, *offset))),
        Op::Edges(operand, rules) => tabulate(bounds, |point| {
            let (source, image, negate) = follow_rules(*operand, rules, extent, point);
            let word = arrays[source.0].at(image);
            if negate { Pointwise::Unary(Unary::Negate).apply(graph[id].ty, [word, 0, 0]) } else { word }
        }),
        Op::Reduce(operand, reducer) => tabulate_within(extent, bounds, |point| {
            reducer.apply(graph[id].ty, line_through(graph, id, point).points().map(|at| arrays[operand.0].at(at)))
        }),
        Op::Slice(operand, _) => {
            tabulate_within(extent, bounds, |point| arrays[operand.0].at(line_through(graph, id, point).low))
        }
        Op::Gather(field, position) => tabulate(bounds, |point| {
            arrays[field.0].at(graph.extent(*field).point(arrays[position.0].at(point) as usize))
        }),
        Op::Scatter(field, shares) => {
            let mut words = tabulate(extent, |point| arrays[field.0].at(point));
            for point in graph.extent(shares[0][0]).points() {
                for [position, amount] in shares.iter().map(|pair| pair.map(|id| arrays[id.0].at(point))) {
                    let word = &mut words[position as usize];
                    *word = Pointwise::Binary(Binary::Add).apply(graph[id].ty, [*word, amount, 0]);
                }
            }
            tabulate_within(extent, bounds, |point| words[extent.position(point)])
        }
        op => unreachable!("{op:?} is not legal in a routine"),
    }
}

/// Which node supplies `point`, from where, and whether with its sign changed.
pub(super) fn follow_rules(
    operand: NodeId,
    rules: &[EdgeRule<NodeId>],
    extent: Bounds,
    point: Offset,
) -> (NodeId, Offset, bool) {
    let (mut image, mut negate) = (point, false);
    for rule in rules {
        let points = extent.high[rule.axis];
        if rule.applies(image[rule.axis], points) {
            if let Some(fill) = rule.fill() {
                return (fill, image, negate);
            }
            image[rule.axis] = rule.image(image[rule.axis], points);
            negate ^= rule.negates();
        }
    }
    (operand, image, negate)
}

/// The operand's points that collapse into `point`.
fn line_through(graph: &Graph, id: NodeId, point: Offset) -> Bounds {
    let kept = graph[id].domain.axes();
    kept.iter().fold(graph.collapsed_bounds(id), |line, axis| line.with_axis(axis, point[axis], point[axis] + 1))
}

fn tabulate(bounds: Bounds, value_at: impl Fn(Offset) -> Word) -> Vec<Word> {
    let mut words = Vec::with_capacity(bounds.count());
    for [first, y, z] in bounds.rows() {
        for x in first..bounds.high[0] {
            words.push(value_at([x, y, z]));
        }
    }
    words
}

/// A box of demand may stick out of a stored field, but the routine's check has shown that no result depends on that.
fn tabulate_within(extent: Bounds, bounds: Bounds, value_at: impl Fn(Offset) -> Word) -> Vec<Word> {
    tabulate(bounds, |point| if extent.contains(point) { value_at(point) } else { 0 })
}

pub(super) struct Array {
    axes: Axes,
    /// Along each axis, the period after which its points repeat, if it holds one whole.
    periods: [Option<i64>; 3],
    pub bounds: Bounds,
    words: Vec<Word>,
}

impl Array {
    fn new(shape: Shape, axes: Axes, bounds: Bounds, words: Vec<Word>) -> Self {
        let is_whole = |axis: usize| [bounds.low[axis], bounds.high[axis]] == [0, shape.cells[axis]];
        let periods = from_fn(|axis| (shape.repeats(axes, axis) && is_whole(axis)).then_some(shape.cells[axis]));
        Self { axes, periods, bounds, words }
    }

    /// Broadcasts along the axes that it lacks, and repeats along the periodic ones.
    #[inline(always)]
    pub fn at(&self, point: Offset) -> Word {
        self.words[self.bounds.position(self.wrapped(point))]
    }

    #[inline(always)]
    fn wrapped(&self, point: Offset) -> Offset {
        let index = |axis: usize| match (self.axes.has(axis), self.periods[axis]) {
            (false, _) => 0,
            (true, None) => point[axis],
            (true, Some(period)) => point[axis].rem_euclid(period),
        };
        [index(0), index(1), index(2)]
    }
}
