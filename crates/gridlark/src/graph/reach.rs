//! How far a routine reads beyond any block, wherever that block lies.

use std::array::from_fn;

use super::{AXES, Axes, Bounds, Need, Offset, Op, Routine, moved, per_axis, propagate};

/// How one node is read, relative to the points that a block owns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reach {
    /// Holds the offset of every read, if no edge rule applies.
    pub offsets: Bounds,
    /// No read goes further to either side, even through a mirror.
    pub distance: Offset,
    /// None of its points has a say in a result that is further away.
    influence: Offset,
    /// Bit `set` says that some read leaves the block along just the axes in that set.
    directions: u8,
}

impl Need for Reach {
    /// A value is at least read in place, and its last node lies one point beyond the last cell.
    const NOTHING: Self = Self { offsets: Bounds::POINT, distance: [1; AXES], influence: [0; AXES], directions: 1 };

    fn join(&mut self, other: Self) {
        self.offsets.join(other.offsets);
        self.distance = further(self.distance, other.distance);
        self.influence = further(self.influence, other.influence);
        self.directions |= other.directions;
    }
}

impl Routine {
    /// No point of a state has a say in results further from it than this.
    pub fn influence(&self) -> Offset {
        Reach::of(self).iter().map(|reach| reach.influence).fold([0; AXES], further)
    }
}

impl Reach {
    /// One for each node.
    pub fn of(Routine { graph, .. }: &Routine) -> Vec<Self> {
        propagate(graph.ids(), [], |id, own: &mut Self, ask| {
            let reach = match &graph[id].op {
                Op::Shift(_, offset) => own.shifted(*offset),
                Op::Edges(_, rules) => {
                    let has_image = |axis| rules.iter().any(|rule| rule.axis == axis && rule.fill().is_none());
                    // The last node mirrors the last cell but one.
                    let influence = from_fn(|axis| own.influence[axis] + if has_image(axis) { 2 } else { 0 });
                    // A mirror about a point throws an index one further than it came.
                    Self { distance: own.distance.map(|points| points + 1), influence, ..*own }
                }
                _ => *own,
            };
            graph[id].op.operands().into_iter().for_each(|it| ask(it, reach.projected(graph[it].domain.axes())));
        })
    }

    /// The greatest distance of any node.
    pub fn furthest<'a>(routines: impl IntoIterator<Item = &'a Routine>) -> Offset {
        routines.into_iter().flat_map(Self::of).map(|reach| reach.distance).fold([0; AXES], further)
    }

    /// Whether a read may leave the block along all of these axes at once. A five-point stencil reads no corner.
    pub fn leaves_along(&self, axes: [bool; AXES]) -> bool {
        self.sets().any(|set| set & set_of(axes) == set_of(axes))
    }

    fn sets(self) -> impl Iterator<Item = u8> {
        (0..1 << AXES).filter(move |set| self.directions >> set & 1 == 1)
    }

    /// As seen by a value that has only `axes`. Every block has the whole of a scalar or of a set of points.
    fn projected(self, axes: Axes) -> Self {
        if axes == Axes::NONE || axes.is_points() {
            return Self { influence: self.influence, ..Self::NOTHING };
        }
        let distance = from_fn(|axis| if axes.has(axis) { self.distance[axis] } else { 0 });
        Self { offsets: self.offsets.projected(axes), distance, ..self }
    }

    fn shifted(self, offset: Offset) -> Self {
        let along = set_of(offset.map(|points| points != 0));
        Self {
            offsets: self.offsets.shifted(offset),
            distance: moved(self.distance, offset.map(i64::abs)),
            influence: moved(self.influence, offset.map(i64::abs)),
            directions: self.sets().fold(0, |directions, set| directions | 1 << (set | along)),
        }
    }
}

fn further(a: Offset, b: Offset) -> Offset {
    per_axis(a, b, i64::max)
}

fn set_of(axes: [bool; AXES]) -> u8 {
    (0..AXES).map(|axis| u8::from(axes[axis]) << axis).sum()
}
