//! The edge rules, for the ghosts that are written into a field's padding and for the tiles that apply them as they go.

use super::{Point, coordinate, named};
use crate::graph::{Bounds, EdgeKind, EdgeRule, Side};
use crate::kernel::ir::{Builder, Expr};

/// The value at `point` of something that has `rules` beyond `extent`.
///
/// `inside` reads it within the extent, and `fill` reads a rule's own value. Both may give elements or vectors, and
/// only the one that is needed is evaluated. The point lies `within` a box, which settles some rules beforehand.
pub(super) fn apply_rules<Fill: Copy>(
    b: &mut Builder,
    (rules, extent): (&[EdgeRule<Fill>], Bounds),
    (mut point, within): (Point, Bounds),
    inside: impl FnOnce(Point) -> Expr,
    fill: impl Fn(Fill, Point) -> Expr,
) -> Expr {
    // For each rule, whether it applies, and its own value.
    let mut outcomes: Vec<(Expr, Option<Expr>)> = Vec::new();
    let given = point;
    for rule in rules {
        let (axis, points) = (rule.axis, extent.high[rule.axis]);
        let end = coordinate(axis, "extent", points);
        let applies = match [within.low[axis], within.high[axis] - 1].map(|index| rule.applies(index, points)) {
            [first, last] if first == last => first.into(),
            _ if rule.side == Side::Low => b.define("is_below", given[axis].lt(0)),
            _ => b.define("is_above", given[axis].ge(end)),
        };
        outcomes.push((applies, rule.fill().map(|value| fill(value, point))));
        if rule.fill().is_none() {
            let is_near = -within.low[axis] <= points && within.high[axis] <= points.saturating_mul(2);
            let image = image(rule, given[axis], end, is_near);
            point[axis] = b.define(named("image", axis), applies.select(image, point[axis]));
        }
    }

    let (mut value, mut is_negated) = (inside(point), Expr::from(false));
    for (rule, (applies, fill)) in rules.iter().zip(outcomes).rev() {
        match fill {
            Some(fill) => (value, is_negated) = (applies.select(fill, value), !applies & is_negated),
            None if rule.negates() => is_negated = is_negated ^ applies,
            None => {}
        }
    }
    let value = b.define("ruled", value);
    is_negated.select(-value, value)
}

/// [`EdgeRule::image`] of an index to which the rule applies. One that `is_near` lies within a period of the extent.
fn image<Fill>(rule: &EdgeRule<Fill>, index: Expr, points: Expr, is_near: bool) -> Expr {
    match (&rule.kind, rule.side) {
        (&EdgeKind::Mirror { on_point, .. }, Side::Low) => (-i64::from(!on_point) - index).min(points - 1),
        (&EdgeKind::Mirror { on_point, .. }, Side::High) => (points * 2 - index + (i64::from(!on_point) - 2)).max(0),
        (EdgeKind::Wrap, Side::Low) if is_near => index + points,
        (EdgeKind::Wrap, Side::High) if is_near => index - points,
        (EdgeKind::Wrap, _) => (index % points + points) % points,
        (_, Side::Low) => 0.into(),
        (_, Side::High) => points - 1,
    }
}
