//! `ln`, `log10` and `pow`. With `x = 2^e (1 + f)`, `ln x = e ln 2 + f + f² P(f)`.
//!
//! The series in `f / (2 + f)` is shorter, but models are more often short of dividers than of multipliers.

use std::f64::consts::SQRT_2;

use super::constants::{ATANH, LN_1P, LN_2, LOG10_2, LOG10_E, THIRD};
use super::exponential::exp_of_sum;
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

/// `exp(y ln x)`. The product can pass 700, so the logarithm needs ten more bits than a float holds.
pub(super) fn pow<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    /// An exponent this large acts as an infinite one, but gives no NaN with a logarithm of 0.
    const HUGE: f64 = 1e30;
    let (high, low) = half_logarithm(x.abs());
    let twice_y = (y + y).clamp(-HUGE, HUGE);
    let product = twice_y * with_special_cases(x.abs(), high);
    let magnitude = exp_of_sum(product, twice_y.mul_add(low, twice_y.mul_add(high, -product)));

    let is_whole = y.floor().eq(y);
    let is_odd = is_whole & (0.5 * y).floor().lt(0.5 * y);
    let signed = (is_odd & x.has_sign()).select(-magnitude, magnitude);
    let real = (!is_whole & x.lt(0.0) & x.gt(f64::NEG_INFINITY)).select(f64::NAN, signed);
    y.eq(0.0).select(1.0, x.eq(1.0).select(1.0, real))
}

/// `ln(x) / 2` as the sum of two floats. With `s = f / (2 + f)`, it is `e ln(2) / 2 + s + s³ (1/3 + s² P(s²))`.
///
/// Each `_low` is what rounding took from its namesake.
fn half_logarithm(x: Term<'_>) -> (Term<'_>, Term<'_>) {
    let (e, f) = reduce(x);
    let reciprocal = 1.0 / (2.0 + f);
    let s = f * reciprocal;
    let s_low = (-s).mul_add(f, s.mul_add(-2.0, f)) * reciprocal;

    let square = s * s;
    let cube = s * square;
    let cube_low = s.mul_add(s.mul_add(s, -square), s.mul_add(square, -cube));

    let ([third, third_low], higher) = (x.parts(THIRD), square.polynomial(&ATANH));
    let series = square.mul_add(higher, third);
    let series_low = square.mul_add(higher, third - series) + third_low;

    let atanh = cube.mul_add(series, s);
    // The slope of atanh is 1 + s² + s⁴ + ...
    let carried = s_low.mul_add(square.mul_add(square, square), s_low);
    let atanh_low = cube.mul_add(series, s - atanh) + cube.mul_add(series_low, cube_low.mul_add(series, carried));

    let [octave, octave_low] = x.parts(LN_2).map(|part| part / 2.0);
    let sum = e.mul_add(octave, atanh);
    (sum, (e.mul_add(octave, -sum) + atanh) + e.mul_add(octave_low, atanh_low))
}

/// Returns `e` and `f`, both exact, with `1 + f` between √½ and √2. They mean nothing unless `x` is positive and finite.
fn reduce(x: Term<'_>) -> (Term<'_>, Term<'_>) {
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
fn with_special_cases<'a>(x: Term<'a>, logarithm: Term<'a>) -> Term<'a> {
    let of_positive = x.lt(f64::INFINITY).select(logarithm, x);
    x.gt(0.0).select(of_positive, x.eq(0.0).select(f64::NEG_INFINITY, f64::NAN))
}
