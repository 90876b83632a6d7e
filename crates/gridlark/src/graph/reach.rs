//! How far a routine reads beyond any block, wherever that block lies.

use std::array::from_fn;

use super::{AXES, Axes, Bounds, Need, Offset, Read, Routine, propagate};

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

impl Need for Reach {
    /// A value is at least read in place, and its last node lies one point beyond the last cell.
    const NOTHING: Self = Self { offsets: Bounds::POINT, distance: [1; AXES], directions: 1 };

    fn join(&mut self, other: Self) {
        self.offsets.join(other.offsets);
        self.distance.join(other.distance);
        self.directions |= other.directions;
    }
}

/// A distance along each axis.
impl Need for Offset {
    const NOTHING: Self = [0; AXES];

    fn join(&mut self, other: Self) {
        *self = from_fn(|axis| self[axis].max(other[axis]));
    }
}

impl Routine {
    /// No point of a state has a say in results further from it than this.
    pub fn influence(&self) -> Offset {
        let distances = propagate(self.graph.ids(), [], |id, own: &mut Offset, ask| {
            for read in self.graph.reads(id, |_| Bounds::EMPTY) {
                let further = |axis: usize| match read {
                    Read::At(_, offset) => offset[axis].abs(),
                    // The last node mirrors the last cell but one.
                    Read::Edges { rules, .. } if rules.iter().any(|it| it.axis == axis && it.fill().is_none()) => 2,
                    _ => 0,
                };
                read.operands().into_iter().for_each(|it| ask(it, from_fn(|axis| own[axis] + further(axis))));
            }
        });
        furthest(distances)
    }
}

impl Reach {
    /// One for each node.
    pub fn of(Routine { graph, .. }: &Routine) -> Vec<Self> {
        propagate(graph.ids(), [], |id, own: &mut Self, ask| {
            for read in graph.reads(id, |_| Bounds::EMPTY) {
                let reach = match read {
                    Read::At(_, offset) => own.shifted(offset),
                    // A mirror about a point throws an index one further than it came.
                    Read::Edges { .. } => Self { distance: own.distance.map(|points| points + 1), ..*own },
                    Read::Arm { .. } | Read::Fixed(..) => *own,
                };
                read.operands().into_iter().for_each(|it| ask(it, reach.projected(graph[it].domain.axes())));
            }
        })
    }

    /// The greatest distance of any node.
    pub fn furthest<'a>(routines: impl IntoIterator<Item = &'a Routine>) -> Offset {
        furthest(routines.into_iter().flat_map(Self::of).map(|reach| reach.distance))
    }

    /// Whether a read may leave the block along all of these axes at once. A five-point stencil reads no corner.
    pub fn leaves_along(&self, axes: [bool; AXES]) -> bool {
        let wanted = set_of(axes);
        (0..1 << AXES).any(|set| self.directions >> set & 1 == 1 && set & wanted == wanted)
    }

    /// As seen by a value that has only `axes`. Every block has the whole of a scalar or of a set of points.
    fn projected(self, axes: Axes) -> Self {
        if axes == Axes::NONE || axes.is_points() {
            return Self::NOTHING;
        }
        let distance = from_fn(|axis| if axes.has(axis) { self.distance[axis] } else { 0 });
        Self { offsets: self.offsets.projected(axes), distance, ..self }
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

fn furthest(distances: impl IntoIterator<Item = Offset>) -> Offset {
    let mut most = Offset::NOTHING;
    distances.into_iter().for_each(|distance| most.join(distance));
    most
}

fn set_of(axes: [bool; AXES]) -> u8 {
    (0..AXES).map(|axis| u8::from(axes[axis]) << axis).sum()
}
