//! Chooses how many blocks lie along each axis: the shape whose halos have the fewest bytes.

use std::array::from_fn;

use itertools::Itertools;

use super::Blocks;
use crate::graph::{AXES, AXIS_NAMES, Axes, Op, Purpose, Reach, Routine, Shape};
use crate::plan::{Format, accumulator_words};
use crate::{Error, Result};

/// Bytes that any cut is taken to cost at each point. They settle ties in favour of long rows.
const LEAST_BYTES: [f64; AXES] = [0.003, 0.002, 0.001];

/// How often any other routine is taken to run, for each step.
const RARELY: f64 = 0.01;

/// What the user and the devices ask of the cuts.
pub(super) struct Request<'a> {
    pub blocks_of_ranks: &'a [usize],
    /// One for each block.
    pub shares: &'a [f64],
    pub counts: Option<&'a [usize]>,
}

/// A field whose points cross each cut along one axis.
struct Crossing {
    axis: usize,
    axes: Axes,
    bytes: f64,
    /// Whether each block in a line sends to every other, and not only to its neighbours.
    is_to_all: bool,
}

pub(super) fn divide(shape: Shape, routines: &[Routine], request: &Request) -> Result<Blocks> {
    let total = request.shares.len();
    let routines = with_rounds(routines);
    let whole_axes = whole_axes(shape, &routines);
    let cut = |counts: [usize; AXES]| match whole_axes.iter().find(|(axis, _)| counts[*axis] > 1) {
        Some((_, why)) => Err(why.clone()),
        None => cut(shape, counts, request),
    };
    if let Some(given) = request.counts {
        let shown = given.iter().join("x");
        let refuse = |why: String| Error::Usage(format!("the grid cannot be cut into {shown} blocks: {why}"));
        if given.len() != shape.rank {
            return Err(refuse(format!("give a count for each of its {} axes", shape.rank)));
        }
        if given.iter().try_fold(1_usize, |product, &count| product.checked_mul(count)) != Some(total) {
            return Err(refuse(format!("each device of each rank takes one, and there are {total}")));
        }
        return cut(from_fn(|axis| given.get(axis).copied().unwrap_or(1))).map_err(refuse);
    }

    let divisors = |count: usize| (1..=count).filter(move |&divisor| count.is_multiple_of(divisor));
    let all = divisors(total).flat_map(|x| divisors(total / x).map(move |y| [x, y, total / x / y]));
    let crossings: Vec<Crossing> = routines.iter().filter(|_| total > 1).flat_map(crossings).collect();
    let mut shapes: Vec<_> = all.map(|counts| (bytes(shape, counts, &crossings), counts)).collect();
    shapes.sort_by(|a, b| a.0.total_cmp(&b.0));
    shapes.into_iter().find_map(|(_, counts)| cut(counts).ok()).ok_or_else(|| {
        let is_equal = request.shares.iter().all_equal();
        let need =
            if is_equal { "need a cell each along every axis" } else { "lie along one axis if shares are unequal" };
        Error::Usage(format!(
            "a grid of {} cells is too small for {total} blocks, which {need}{}; use fewer ranks or devices",
            shape.cells[..shape.rank].iter().join(" × "),
            whole_axes.iter().map(|(_, why)| format!(", and {why}")).collect::<String>()
        ))
    })
}

/// The axes that cannot be cut, each with the reason.
fn whole_axes(shape: Shape, routines: &[Routine]) -> Vec<(usize, String)> {
    let reason = |axis: usize| {
        let mut ops = routines.iter().flat_map(|it| it.graph.ids().map(|id| &it.graph[id].op));
        let cause = ops.find_map(|op| match op {
            Op::Sweep(sweep, ..) if axis == shape.walk() && sweep.directions[axis] != 0 => Some("sweeps"),
            Op::Columns(program, ..) if program.is_local(axis) => Some("has columns"),
            _ => None,
        })?;
        let name = AXIS_NAMES[axis];
        Some((axis, format!("the model {cause} along {name}, so each block must have the whole of that axis")))
    };
    (0..shape.rank).filter_map(reason).collect()
}

/// The routines, and the rounds of their loops, which count as steps.
fn with_rounds(routines: &[Routine]) -> Vec<Routine> {
    let mut all = routines.to_vec();
    for inner in routines.iter().flat_map(|routine| routine.graph.iteration_routines()) {
        all.extend(with_rounds(&[Routine { purpose: Purpose::Steps { count: 1, updated: Vec::new() }, ..inner }]));
    }
    all
}

fn cut(shape: Shape, counts: [usize; AXES], request: &Request) -> Result<Blocks, String> {
    let Request { blocks_of_ranks, shares, .. } = *request;
    if let Some(axis) = (0..AXES).find(|&axis| counts[axis] as i64 > shape.cells[axis]) {
        return Err(format!("it has only {} cells along {}", shape.cells[axis], AXIS_NAMES[axis]));
    }
    let is_in_slabs = counts.contains(&shares.len());
    if !is_in_slabs && !shares.iter().all_equal() {
        return Err("unequal shares need all blocks to lie along one axis".to_owned());
    }
    let blocks = Blocks::new(shape, counts.map(|count| &shares[..count]), blocks_of_ranks);
    let is_box = |rank: usize| {
        let own: u128 = blocks.of_rank(rank).map(|block| blocks.subdomain(block).cells.wide_count()).sum();
        own == blocks.subdomain_of_rank(rank).cells.wide_count()
    };
    match (0..blocks_of_ranks.len()).find(|&rank| !is_box(rank)) {
        Some(rank) => Err(format!("the blocks of rank {rank} would not form a box")),
        None => Ok(blocks),
    }
}

fn crossings(routine: &Routine) -> Vec<Crossing> {
    let (graph, mut crossings) = (&routine.graph, Vec::new());
    for (id, Reach { offsets, .. }) in graph.ids().zip(Reach::of(routine)) {
        let (axes, ty) = (graph[id].domain.axes(), graph[id].ty);
        let (operand, words) = match graph[id].op {
            _ if axes.is_points() || axes == Axes::NONE => continue,
            Op::State(_) | Op::Sweep(..) => {
                let bytes = |axis| ((offsets.length(axis) - 1) as usize * Format::new(axes, ty).element_bytes()) as f64;
                crossings.extend(axes.iter().map(|axis| Crossing { axis, axes, bytes: bytes(axis), is_to_all: false }));
                continue;
            }
            Op::Reduce(operand, _) | Op::Slice(operand, _) => (operand, accumulator_words(graph, id)),
            _ => continue,
        };
        let (removed, is_to_all) = (graph[operand].domain.axes().without(axes), matches!(graph[id].op, Op::Reduce(..)));
        crossings.extend(removed.iter().map(|axis| Crossing { axis, axes, bytes: 8.0 * words as f64, is_to_all }));
    }
    if !matches!(routine.purpose, Purpose::Steps { .. }) {
        crossings.iter_mut().for_each(|crossing| crossing.bytes *= RARELY);
    }
    crossings
}

fn bytes(shape: Shape, counts: [usize; AXES], crossings: &[Crossing]) -> f64 {
    let cuts = |axis: usize| (counts[axis] - usize::from(!shape.periodic[axis] || counts[axis] == 1)) as f64;
    let face = |axis: usize, has: &dyn Fn(usize) -> bool| -> f64 {
        let side = |other: usize| if has(other) { shape.cells[other] as f64 } else { counts[other] as f64 };
        (0..AXES).filter(|&other| other != axis).map(side).product()
    };
    let of = |&Crossing { axis, axes, bytes, is_to_all }: &Crossing| {
        let times = if is_to_all { counts[axis] as f64 } else { 1.0 };
        times * cuts(axis) * bytes * face(axis, &|other| axes.has(other))
    };
    let least = (0..AXES).map(|axis| LEAST_BYTES[axis] * cuts(axis) * face(axis, &|_| true));
    crossings.iter().map(of).chain(least).sum()
}
