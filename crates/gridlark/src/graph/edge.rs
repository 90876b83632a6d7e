//! Edge rules: what an expression is outside its extent.

use super::Bounds;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    Low,
    High,
}

/// `Fill` names another value: a node in the graph, a planned value in a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum EdgeKind<Fill> {
    Fill(Fill),
    Clamp,
    /// Reflects about the outermost point, or else half a spacing beyond it. An image that falls off the far end of
    /// a very short axis is clamped.
    Mirror {
        on_point: bool,
        negate: bool,
    },
    /// Periodicity belongs to the grid. The planner spells it as a rule on each field that it reads from memory.
    Wrap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct EdgeRule<Fill> {
    pub axis: usize,
    pub side: Side,
    pub kind: EdgeKind<Fill>,
}

impl<Fill> EdgeKind<Fill> {
    /// Whether it reads its source at an image inside the same edge.
    pub(crate) fn has_image(&self) -> bool {
        matches!(self, Self::Clamp | Self::Mirror { .. })
    }

    pub fn map_fill<New>(self, map: impl FnOnce(Fill) -> New) -> EdgeKind<New> {
        match self {
            Self::Fill(fill) => EdgeKind::Fill(map(fill)),
            Self::Clamp => EdgeKind::Clamp,
            Self::Mirror { on_point, negate } => EdgeKind::Mirror { on_point, negate },
            Self::Wrap => EdgeKind::Wrap,
        }
    }
}

impl<Fill: Copy> EdgeRule<Fill> {
    pub fn map_fill<New>(&self, map: impl FnOnce(Fill) -> New) -> EdgeRule<New> {
        EdgeRule { axis: self.axis, side: self.side, kind: self.kind.map_fill(map) }
    }

    pub fn fill(&self) -> Option<Fill> {
        if let EdgeKind::Fill(fill) = self.kind { Some(fill) } else { None }
    }

    pub fn negates(&self) -> bool {
        matches!(self.kind, EdgeKind::Mirror { negate: true, .. })
    }

    pub fn applies(&self, index: i64, points: i64) -> bool {
        if self.side == Side::Low { index < 0 } else { index >= points }
    }

    /// An index and its mirror image add up to this.
    pub fn mirror_sum(&self, on_point: bool, points: i64) -> i64 {
        let beyond = i64::from(!on_point);
        if self.side == Side::Low { -beyond } else { 2 * (points - 1) + beyond }
    }

    /// The index inside `0..points` that stands for one outside.
    pub fn image(&self, index: i64, points: i64) -> i64 {
        match self.kind {
            EdgeKind::Mirror { on_point, .. } => (self.mirror_sum(on_point, points) - index).clamp(0, points - 1),
            EdgeKind::Wrap => index.rem_euclid(points),
            EdgeKind::Clamp | EdgeKind::Fill(_) => index.clamp(0, points - 1),
        }
    }
}

/// Asks for what the `wanted` points of a ruled value need of its `source`, and of each fill.
pub(crate) fn ask_through_edges<Id: Copy>(
    source: Id,
    rules: &[EdgeRule<Id>],
    extent: Bounds,
    mut wanted: Bounds,
    ask: &mut dyn FnMut(Id, Bounds),
) {
    for rule in rules {
        let (axis, points) = (rule.axis, extent.high[rule.axis]);
        let below = |wall: i64| wanted.with_axis(axis, wanted.low[axis], wanted.high[axis].min(wall));
        let above = |wall: i64| wanted.with_axis(axis, wanted.low[axis].max(wall), wanted.high[axis]);
        let (outside, rest) =
            if rule.side == Side::Low { (below(0), above(0)) } else { (above(points), below(points)) };
        wanted = match rule.kind {
            _ if outside.is_empty() => wanted,
            EdgeKind::Fill(fill) => {
                ask(fill, outside);
                rest
            }
            EdgeKind::Wrap => rest.hull(outside.with_axis(axis, 0, points)),
            EdgeKind::Clamp | EdgeKind::Mirror { .. } => {
                let ends = [outside.low[axis], outside.high[axis] - 1].map(|index| rule.image(index, points));
                rest.hull(outside.with_axis(axis, ends[0].min(ends[1]), ends[0].max(ends[1]) + 1))
            }
        };
    }
    ask(source, wanted);
}
