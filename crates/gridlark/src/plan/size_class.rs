//! Sorts grids into a few classes of size, so that a model's next size finds its kernels compiled.
//!
//! Many of the cost model's rankings are close, and would turn over with a slight change of size. So whatever shapes a
//! CPU's kernels is decided for a nominal block, which stands for the whole class. Only the strips and tiles are cut for
//! the block itself, and their sizes are uniforms.

use std::array::from_fn;

use super::{Choices, Target};
use crate::graph::{AXES, Body, Bounds, Definition, Graph, Offset, Op};

/// What the states of a nominal block and their new values take, in units of the last cache.
const NOMINAL_IN_CACHE: f64 = 0.25;
pub(super) const NOMINAL_BEYOND_CACHE: f64 = 8.0;
/// A shorter axis is mostly boundary, so it keeps its length.
pub(super) const MIN_SIDE: i64 = 32;
/// The other sides are whole vectors.
const SIDE_MULTIPLE: i64 = 16;
/// The ratios of the other sides are rounded down to powers of this.
const ASPECT_STEP: i64 = 4;

#[derive(Clone, Copy, Debug)]
pub(crate) struct SizeClass {
    /// Whether the sizes are compiled into the kernels.
    pub folds_sizes: bool,
    /// The cells of the nominal block along each axis. They are the block's own if its kernels can serve no other.
    pub nominal: Offset,
}

impl SizeClass {
    pub fn of(definition: &Definition, cells: Bounds, target: &Target, choices: &Choices) -> Self {
        let (graph, sides) = (&definition.graph, from_fn(|axis| cells.length(axis)));
        let states = definition.states.iter().map(|state| &graph[state.node]);
        let fields = states.filter(|node| graph.shape.is_filled_by(node.domain.axes()));
        let cell_bytes = 2 * fields.map(|node| node.ty.bytes()).sum::<usize>().max(1);
        let cells_in_cache = target.shared_cache_bytes as f64 / cell_bytes as f64;
        let is_in_cache = cells.wide_count() as f64 <= cells_in_cache;

        // A load adds a constant stride by itself, but a uniform one needs registers and instructions. That costs up to a
        // tenth of a step, which beyond the cache soon outweighs a compilation.
        let gains_from_folding = match target.has_vectors() {
            // A stage takes a pointer for each row or plane, so only the strides within planes cost it anything.
            true => !is_in_cache && graph.shape.rank == AXES,
            // A sweep waits for every instruction, whatever the size of the grid.
            false => !is_in_cache || has_sweep(graph),
        };
        let folds_sizes = choices.fold_sizes.unwrap_or(gains_from_folding);
        // A GPU's best work-group depends on how many of them the block has.
        if folds_sizes || !target.has_vectors() {
            return Self { folds_sizes, nominal: sides };
        }
        let caches = if is_in_cache { NOMINAL_IN_CACHE } else { NOMINAL_BEYOND_CACHE };
        Self { folds_sizes, nominal: scaled(sides, caches * cells_in_cache) }
    }
}

fn has_sweep(graph: &Graph) -> bool {
    let bodies = graph.runs().into_iter().filter_map(|run| graph[run[0]].op.body());
    let mut graphs = bodies.flat_map(Body::with_nested).map(|body| &body.graph).chain([graph]);
    graphs.any(|graph| graph.holds(|op| matches!(op, Op::Sweep(..))))
}

/// A box of about so many `cells`, whose sides have roughly the same ratios.
fn scaled(sides: Offset, cells: f64) -> Offset {
    let (short, long): (Vec<i64>, Vec<i64>) = sides.iter().partition(|&&side| side < MIN_SIDE);
    let Some(shortest) = long.iter().min() else { return sides };
    let ratio = |side: &i64| ASPECT_STEP.pow((side / shortest).ilog(ASPECT_STEP)) as f64;
    let units = long.iter().map(ratio).product::<f64>() * short.iter().product::<i64>() as f64;
    let unit = (cells / units).powf(1.0 / long.len() as f64).max(MIN_SIDE as f64);
    sides.map(|side| if side < MIN_SIDE { side } else { (unit * ratio(&side)) as i64 / SIDE_MULTIPLE * SIDE_MULTIPLE })
}
