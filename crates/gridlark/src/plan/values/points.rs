//! Points that no step moves. The task that owns a cell adds their amounts and takes their samples, so they end no kernel.
//!
//! A task finds the points at a cell in an index, which the host builds whenever their coordinates have been written.
//!
//! ```text
//! a map for each axis     a part of the key for each index that some point lies at, and zero for the others
//! skips along y and z     for each index, how many lie between it and the next that some point lies at
//! starts                  where each bucket begins among the next two
//! keys, shares            for each point in order, each of its corners: the cell's key, and the share's number
//! ```
//!
//! A cell whose row or column has no point costs one test.

use std::array::from_fn;

use super::ValueId;
use crate::graph::{AXES, Bounds, NodeId, Op, Purpose, Routine, Word};
use crate::plan::View;

/// A map has a word for each index, so a longer axis would cost much memory.
const MAX_AXIS: i64 = 1 << 22;
/// A vector that starts within a map's margin ends there too.
const MAX_LANES: i64 = 16;
/// It is odd, so different cells have different keys. It is near 2⁶⁴ over the golden ratio, so their high bits differ.
const MULTIPLIER: Word = 0x9e37_79b9_7f4a_7c15;

/// What a formula gains at the cells of an index: an amount for each corner.
#[derive(Clone, Debug)]
pub(crate) struct Injection {
    pub index: usize,
    pub amounts: Vec<ValueId>,
}

/// The cells at the corners of one set of points.
#[derive(Debug)]
pub(crate) struct PointIndex {
    /// For each corner, the node that gives its position among the global points `over`.
    pub(super) corners: Vec<NodeId>,
    pub(super) over: Bounds,
    /// Computes those positions from states alone.
    pub positions: Routine,
    pub points: usize,
    /// The block's indices that the maps cover. Any others hold don't-care values.
    pub mapped: Bounds,
    /// Its first word in the routine's workspace.
    pub start: usize,
}

impl PointIndex {
    /// A key's bucket is the low bits of its quotient by this.
    pub const BUCKET_DIVISOR: Word = 1 << 32;

    pub(super) fn new(routine: &Routine, corners: Vec<NodeId>, over: Bounds, view: View, start: usize) -> Self {
        let margin = |axis: usize| if axis < routine.graph.shape.rank { view.reach[axis] + 2 * MAX_LANES } else { 0 };
        let Bounds { low, high } = view.cells();
        let mapped = Bounds { low: from_fn(|it| low[it] - margin(it)), high: from_fn(|it| high[it] + margin(it)) };
        let (positions, points) = (routine.graph.query(&corners, |_| None), routine.graph.extent(corners[0]).count());
        Self { corners, over, positions, points, mapped, start }
    }

    pub fn shares(&self) -> usize {
        self.points * self.corners.len()
    }

    pub fn buckets(&self) -> usize {
        self.shares().next_power_of_two()
    }

    /// Where each map starts, then the skips of y and z, the starts, the keys and the shares, and where those end.
    pub fn parts(&self) -> [usize; 9] {
        let [x, y, z] = from_fn(|axis| self.mapped.length(axis) as usize);
        let mut end = self.start;
        [0, x, y, z, y, z, self.buckets() + 1, self.shares(), self.shares()].map(|words| {
            end += words;
            end
        })
    }

    pub fn end(&self) -> usize {
        self.parts()[8]
    }

    /// Its words, given the results of [`Self::positions`].
    pub fn build(&self, positions: &[Vec<Word>], view: View) -> Vec<Word> {
        let (shape, over) = (view.subdomain.shape, self.over);
        let part_of_key = |axis: usize, index: i64| {
            let stride: i64 = over.high[..axis].iter().product();
            let place = if axis < shape.rank { (index + 1).wrapping_mul(stride) } else { 0 };
            place.cast_unsigned().wrapping_mul(MULTIPLIER)
        };
        let mut is_taken = over.high.map(|length| vec![false; length as usize]);
        let mut key_of = |share: usize| {
            let cell = over.point(positions[share % positions.len()][share / positions.len()] as usize % over.count());
            is_taken.iter_mut().zip(cell).for_each(|(is_taken, index)| is_taken[index as usize] = true);
            (0..AXES).map(|axis| part_of_key(axis, cell[axis])).fold(0, Word::wrapping_add)
        };
        let mut shares = Vec::from_iter((0..self.shares()).map(|share| (key_of(share), share as Word)));
        let bucket_of = |&(key, _): &(Word, Word)| (key / Self::BUCKET_DIVISOR) as usize % self.buckets();
        // The sort is stable, so the shares of a cell stay in their order.
        shares.sort_by_key(bucket_of);

        let maps: [Vec<Word>; AXES] = from_fn(|axis| {
            let part = |local: i64| {
                let global = local + view.origin[axis];
                let index = if shape.periodic[axis] { global.rem_euclid(over.high[axis]) } else { global };
                if is_taken[axis].get(index as usize) == Some(&true) { part_of_key(axis, index) } else { 0 }
            };
            (self.mapped.low[axis]..self.mapped.high[axis]).map(part).collect()
        });
        let mut words = maps.concat();
        for run in maps[1..].iter().flat_map(|map| map.split_inclusive(|&part| part != 0)) {
            words.extend((0..run.len() as Word).rev());
        }
        words.extend((0..=self.buckets()).map(|bucket| shares.partition_point(|it| bucket_of(it) < bucket) as Word));
        words.extend(shares.iter().map(|&(key, _)| key));
        words.extend(shares.iter().map(|&(_, share)| share));
        words
    }
}

/// Whether each node is a look-up or an injection that tasks can make. Of the states, only the first `own_states` are
/// the model's, and the device writes the others as it likes.
///
/// A task that sleeps would miss its points, so a step that sleeps gives them kernels of their own.
pub(super) fn at_fixed_points(routine: &Routine, own_states: usize) -> Vec<bool> {
    let graph = &routine.graph;
    let is_fit = routine.is_time_step()
        && routine.dirty_flags().next().is_none()
        && graph.shape.cells.iter().all(|&cells| cells <= MAX_AXIS);
    let (Purpose::Steps { updated, .. }, true) = (&routine.purpose, is_fit) else { return vec![false; graph.len()] };
    let may_change = |id: &NodeId| match graph[*id].op {
        Op::State(state) => !graph[*id].domain.axes().is_points() || state >= own_states || updated.contains(&state),
        Op::Constant(_) | Op::Index(_) | Op::Pointwise(..) | Op::Shift(..) => false,
        _ => true,
    };
    let changes = graph.descent(&Vec::from_iter(graph.ids().filter(may_change)));
    let is_fixed = |position: NodeId| !changes[position.0] && graph[position].domain.axes().is_points();
    let fills_grid = |field: &NodeId| graph.shape.is_filled_by(graph[*field].domain.axes());
    let qualifies = |id: NodeId| match &graph[id].op {
        Op::Gather(field, position) => fills_grid(field) && is_fixed(*position),
        Op::Scatter(field, shares) => fills_grid(field) && shares.iter().all(|&[position, _]| is_fixed(position)),
        _ => false,
    };
    graph.ids().map(qualifies).collect()
}
