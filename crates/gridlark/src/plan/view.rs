//! A block's own indices.
//!
//! A block counts from its own corner, and forgets the rules of the walls that it cannot reach. Blocks of one size
//! beside the same walls then have the same source text, so a job of any size compiles only a few variants.

use std::array::from_fn;

use crate::graph::{AXES, Axes, Bounds, Domain, EdgeRule, IndexRange, Offset, Op, Routine, Shape, Side, Subdomain};

/// Beyond any index.
const FAR: i64 = 1 << 60;
/// Kernels round their boxes out to whole vectors.
const MAX_LANES: i64 = 16;
/// The points this near either end of a block keep their distance from it when the block is resized.
const RIGID_POINTS: i64 = 32;

#[derive(Clone, Copy, Debug)]
pub(crate) struct View {
    pub subdomain: Subdomain,
    /// The global index of the block's index zero.
    pub origin: Offset,
    /// Whether the low and the high wall of each axis are within reach.
    walls: [[bool; 2]; AXES],
    /// No read goes further.
    pub reach: Offset,
    /// The cells that it seems to have along each axis. They are its own, unless it has been [resized](Self::resized).
    sides: Offset,
}

impl View {
    /// `reach` bounds every read of every routine.
    pub fn new(subdomain: Subdomain, reach: Offset) -> Self {
        let Subdomain { shape, cells } = subdomain;
        let walls = from_fn(|axis| {
            let is_near_high = cells.high[axis] + reach[axis] > shape.cells[axis];
            // Rules keep their images above index zero, so a thin block that a mirror throws back counts globally.
            let is_near_low = cells.low[axis] < reach[axis] || is_near_high && cells.length(axis) < reach[axis];
            if subdomain.is_split(axis) && shape.periodic[axis] { [false; 2] } else { [is_near_low, is_near_high] }
        });
        let origin = from_fn(|axis| if walls[axis][0] { 0 } else { cells.low[axis] });
        Self { subdomain, origin, walls, reach, sides: from_fn(|axis| cells.length(axis)) }
    }

    /// The block as it would be with these `sides`, unless it has them. A plan for that serves only for its estimates.
    pub fn resized(self, sides: Offset) -> Option<Self> {
        (sides != self.sides).then_some(Self { sides, ..self })
    }

    /// The grid as the block sees it.
    pub fn shape(&self) -> Shape {
        let (shape, cells) = (self.subdomain.open_shape(), self.subdomain.cells);
        Shape { cells: from_fn(|axis| shape.cells[axis] + self.sides[axis] - cells.length(axis)), ..shape }
    }

    /// A global index, in the block's indices. In a block that has been resized, the middle is stretched.
    fn local_index(&self, axis: usize, index: i64) -> i64 {
        let (start, old, new) = (self.subdomain.cells.low[axis], self.subdomain.cells.length(axis), self.sides[axis]);
        if new == old {
            return index - self.origin[axis];
        }
        let rigid = RIGID_POINTS.min((old.min(new) - 1) / 2);
        let (middle, passed) = (old - 2 * rigid, (index - start - rigid).clamp(0, old - 2 * rigid));
        let growth = i128::from(new - old) * i128::from(passed) / i128::from(middle);
        (index - self.origin[axis]).saturating_add(growth as i64)
    }

    /// Global `bounds` of a value that has `axes`, in the block's indices.
    pub fn local(&self, bounds: Bounds, axes: Axes) -> Bounds {
        axes.iter().filter(|_| !axes.is_points() && !bounds.is_empty()).fold(bounds, |local, axis| {
            let [low, high] = [bounds.low, bounds.high].map(|corner| self.local_index(axis, corner[axis]));
            local.with_axis(axis, low, high.max(low + 1))
        })
    }

    pub fn owned(&self, domain: Domain) -> Bounds {
        self.local(self.subdomain.owned(domain), domain.axes())
    }

    /// It has no low end where the block sees no wall.
    pub fn extent(&self, domain: Domain) -> Bounds {
        let extent = self.local(self.subdomain.shape.extent(domain), domain.axes());
        self.subdomain.split_among(domain.axes()).fold(extent, |extent, axis| {
            let high = if self.subdomain.shape.periodic[axis] { FAR } else { extent.high[axis] };
            extent.with_axis(axis, if self.walls[axis][0] { 0 } else { -FAR }, high)
        })
    }

    /// The block's cells, in its own indices.
    pub fn cells(&self) -> Bounds {
        let Bounds { low, high } = self.subdomain.cells;
        let [low, high] = [low, high].map(|corner| from_fn(|axis| self.local_index(axis, corner[axis])));
        Bounds { low, high }
    }

    /// The same test in the block's indices. An end beyond its reach is moved to there, so that blocks stay alike.
    pub fn local_range(&self, range: IndexRange) -> IndexRange {
        let (axis, cells, margin) = (range.axis, self.cells(), self.reach[range.axis] + MAX_LANES);
        let local = |end: i64| match self.subdomain.is_split(axis) {
            true => self.local_index(axis, end).clamp(cells.low[axis] - margin, cells.high[axis] + margin),
            false => self.local_index(axis, end),
        };
        IndexRange { axis, low: range.low.map(local), high: range.high.map(local) }
    }

    pub fn sees<Fill>(&self, rule: &EdgeRule<Fill>) -> bool {
        self.walls[rule.axis][usize::from(rule.side == Side::High)]
    }

    /// Equal for blocks whose plans of these routines are equal.
    pub fn likeness(&self, routines: &[Routine]) -> Vec<i64> {
        let (Subdomain { shape, cells }, mut numbers) = (self.subdomain, Vec::new());
        for (axis, [low_wall, high_wall]) in self.walls.into_iter().enumerate() {
            let to_wall = if high_wall { shape.cells[axis] - cells.high[axis] } else { FAR };
            numbers.extend([cells.low[axis] - self.origin[axis], cells.length(axis), to_wall, low_wall.into()]);
        }
        for (graph, id) in routines.iter().flat_map(|it| it.graph.ids().map(|id| (&it.graph, id))) {
            if let Op::Slice(operand, _) = graph[id].op {
                let terms = self.subdomain.terms(graph, id, self.subdomain.owned(graph[id].domain));
                let Bounds { low, high } = self.local(terms, graph[operand].domain.axes());
                numbers.extend(low.into_iter().chain(high));
            } else if let Some(range) = graph.index_range(id).map(|range| self.local_range(range)) {
                numbers.extend(range.low.into_iter().chain(range.high));
            }
        }
        numbers
    }
}
