//! `pow(x, y) = exp(y ln x)`. The product can pass 700, so the logarithm needs ten more bits than a float holds.

use super::constants::{ATANH, LN_2, THIRD};
use super::exponential::exp_of_sum;
use super::logarithm::{reduce, with_special_cases};
use super::term::Term;

pub(super) fn pow<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    /// An exponent this large acts as an infinite one, but gives no NaN with a logarithm of 0.
    const HUGE: f64 = 1e30;
    let (high, low) = half_logarithm(x.abs());
    let twice_y = (y + y).clamp(-HUGE, HUGE);
    let product = twice_y * with_special_cases(x.abs(), high);
    let magnitude = exp_of_sum(product, twice_y.mul_add(low, twice_y.mul_add(high, -product)));

    let is_whole = y.floor().eq(y);
    let is_odd = is_whole & (0.5 * y).floor().lt(0.5 * y);
    // Only a reciprocal shows the sign of a zero.
    let has_sign = (x + 1.0 / x).lt(0.0);
    let signed = (is_odd & has_sign).select(-magnitude, magnitude);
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
