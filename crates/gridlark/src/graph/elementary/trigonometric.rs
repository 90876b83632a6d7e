//! `sin`, `cos` and `atan2`. With `x = k π/2 + r`, each of the first two is ± the sine or the cosine of `r`.
//!
//! Both compute the same nodes until their last few, so the graph shares the work where a model needs both.

use std::f64::consts::FRAC_2_PI;

use super::constants::{ATAN, COS, HALF_PI, SIN};
use super::term::Term;

pub(super) fn sin(x: Term) -> Term {
    let Reduced { quarters, is_odd, even_sign, sin, cos } = reduce(x);
    // The reduction loses the sign of a zero.
    x.eq(0.0).select(x, is_odd.select(quarters * cos, even_sign * sin))
}

pub(super) fn cos(x: Term) -> Term {
    let Reduced { quarters, is_odd, even_sign, sin, cos } = reduce(x);
    is_odd.select(-quarters * sin, even_sign * cos)
}

/// The angle to the nearest axis, added to or taken from a number of quarter turns.
pub(super) fn atan2<'a>(y: Term<'a>, x: Term<'a>) -> Term<'a> {
    let is_steep = x.abs().lt(y.abs());
    let (shorter, longer) = (is_steep.select(x.abs(), y.abs()), is_steep.select(y.abs(), x.abs()));
    // Two zeros lie on the axis, and two infinities on the diagonal.
    let slope = shorter.eq(longer).select(longer.eq(0.0).select(0.0, 1.0), shorter / longer);
    let square = slope * slope;
    let angle = (slope * square).mul_add(square.polynomial(&ATAN), slope);

    let is_behind = x.has_sign();
    let quarters = is_steep.select(1.0, is_behind.select(2.0, 0.0));
    let turned = is_steep.select(is_behind.select(angle, -angle), is_behind.select(-angle, angle));
    let [high, low] = x.parts(HALF_PI);
    let magnitude = quarters.mul_add(high, quarters.mul_add(low, turned));
    y.has_sign().select(-magnitude, magnitude)
}

struct Reduced<'a> {
    /// `k` less whole turns: from -2 to 2.
    quarters: Term<'a>,
    is_odd: Term<'a>,
    /// `cos(k π/2)`.
    even_sign: Term<'a>,
    sin: Term<'a>,
    cos: Term<'a>,
}

fn reduce(x: Term<'_>) -> Reduced<'_> {
    // Further out, the rounding of 2/π would carry `r` past the end of the polynomials' range.
    let x = x.abs().le(x.by_precision(1e15, 1e6)).select(x, f64::NAN);
    let k = x.nearest_whole(FRAC_2_PI);
    let r = x.parts::<3>(HALF_PI).into_iter().fold(x, |rest, part| k.mul_add(-part, rest));
    let square = r * r;
    let quarters = k.nearest_whole(0.25).mul_add(-4.0, k);
    let even_sign = 1.0 - quarters.abs();
    Reduced {
        quarters,
        is_odd: even_sign.eq(0.0),
        even_sign,
        sin: (r * square).mul_add(square.polynomial(&SIN), r),
        cos: square.mul_add(square.polynomial(&COS), 1.0),
    }
}
