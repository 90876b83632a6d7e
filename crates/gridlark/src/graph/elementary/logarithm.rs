//! `ln` and `log10`. With `x = 2^e (1 + f)`, `ln x = e ln 2 + f + f² P(f)`.
//!
//! The series in `f / (2 + f)` is shorter, but models are more often short of dividers than of multipliers.

use std::f64::consts::SQRT_2;

use super::constants::{LN_1P, LN_2, LOG10_2, LOG10_E};
use super::term::Term;

pub(super) fn ln(x: Term) -> Term {
    let ((e, f), [high, low]) = (reduce(x), x.parts(LN_2));
    with_special_cases(x, e.mul_add(high, f + (f * f).mul_add(f.polynomial(&LN_1P), e * low)))
}

pub(super) fn log10(x: Term) -> Term {
    let (e, f) = reduce(x);
    let ([octave_high, octave_low], [high, low]) = (x.parts(LOG10_2), x.parts(LOG10_E));
    let small = (f * f * f.polynomial(&LN_1P)).mul_add(high, f.mul_add(low, e * octave_low));
    with_special_cases(x, e.mul_add(octave_high, f.mul_add(high, small)))
}

/// Returns `e` and `f`, both exact, with `1 + f` between √½ and √2. They mean nothing unless `x` is positive and finite.
pub(super) fn reduce(x: Term<'_>) -> (Term<'_>, Term<'_>) {
    const BOOST: i32 = 60;
    let is_subnormal = x.lt(x.by_precision(f64::MIN_POSITIVE, f32::MIN_POSITIVE.into()));
    let normal = is_subnormal.select(x * (1_u64 << BOOST) as f64, x);
    let significand = normal.significand();
    let factor = significand.gt(SQRT_2).select(0.5, 1.0);
    // `2 - 2 * factor` is 1 where the significand is halved, and 0 elsewhere.
    let e = factor.mul_add(-2.0, normal.exponent() + is_subnormal.select(f64::from(2 - BOOST), 2.0));
    (e, significand.mul_add(factor, -1.0))
}

/// `logarithm` where `x` is positive and finite, and what any logarithm of `x` is elsewhere.
pub(super) fn with_special_cases<'a>(x: Term<'a>, logarithm: Term<'a>) -> Term<'a> {
    let of_positive = x.lt(f64::INFINITY).select(logarithm, x);
    x.gt(0.0).select(of_positive, x.eq(0.0).select(f64::NEG_INFINITY, f64::NAN))
}
