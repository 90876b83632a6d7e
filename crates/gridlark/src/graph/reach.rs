//! How far a routine reads beyond any block, wherever that block lies.

use std::array::from_fn;

use super::{AXES, Bounds, Offset, Op, Routine};

/// How one node is read, relative to the points that a block owns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    /// Holds the offset of every read, if no edge rule applies.
    pub offsets: Bounds,
    /// No read goes further to either side, even through a mirror.
    pub distance: Offset,
    /// Bit `set` says that some read leaves the block along just the axes in that set.
    directions: u8,
}

impl Reach {
    /// The last node lies one point beyond the last cell.
    const IN_PLACE: Self = Self { offsets: Bounds::POINT, distance: [1; AXES], directions: 1 };

    /// One for each node.
    pub fn of(routine: &Routine) -> Vec<Self> {
        let graph = &routine.graph;
        let mut reach = vec![Self::IN_PLACE; graph.len()];
        for id in graph.ids().rev() {
            let own = reach[id.0];
            let read = match graph[id].op {
                Op::Shift(_, offset) => own.shifted(offset),
                // A mirror about a point throws an index one further than it came.
                Op::Edges(..) => Self { distance: own.distance.map(|points| points + 1), ..own },
                _ => own,
            };
            for operand in graph[id].op.operands() {
                let (axes, old) = (graph[operand].domain.axes(), reach[operand.0]);
                let along = |axis: usize| axes.has(axis) && !axes.is_points();
                if (0..AXES).any(along) {
                    reach[operand.0] = Self {
                        offsets: old.offsets.hull(read.offsets.projected(axes)),
                        distance: from_fn(|axis| {
                            old.distance[axis].max(if along(axis) { read.distance[axis] } else { 0 })
                        }),
                        directions: old.directions | read.directions,
                    };
                }
            }
        }
        reach
    }

    /// The greatest distance of any node.
    pub fn furthest<'a>(routines: impl IntoIterator<Item = &'a Routine>) -> Offset {
        let all = routines.into_iter().flat_map(Self::of);
        all.fold([0; AXES], |most, reach| from_fn(|axis| most[axis].max(reach.distance[axis])))
    }

    /// Whether a read may leave the block along all of these axes at once. A five-point stencil reads no corner.
    pub fn leaves_along(&self, axes: [bool; AXES]) -> bool {
        let wanted = set_of(axes);
        (0..1 << AXES).any(|set| self.directions >> set & 1 == 1 && set & wanted == wanted)
    }

    fn shifted(self, offset: Offset) -> Self {
        let moved = set_of(offset.map(|points| points != 0));
        let sets = (0..1 << AXES).filter(|set| self.directions >> set & 1 == 1);
        Self {
            offsets: self.offsets.shifted(offset),
            distance: from_fn(|axis| self.distance[axis] + offset[axis].abs()),
            directions: sets.fold(0, |directions, set| directions | 1 << (set | moved)),
        }
    }
}

fn set_of(axes: [bool; AXES]) -> u8 {
    (0..AXES).map(|axis| u8::from(axes[axis]) << axis).sum()
}
