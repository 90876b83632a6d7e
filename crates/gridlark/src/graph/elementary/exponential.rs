//! `exp`, `exp_m1` and `tanh`. With `x = k ln 2 + r`, `exp(x) = 2^k (1 + r + r² P(r))`.

use std::f64::consts::LOG2_E;

use super::constants::{Coefficients, EXP, EXP_M1, LN_2};
use super::term::Term;

pub(super) fn exp(x: Term) -> Term {
    let (k, head, minus_ln_2_low) = reduce(within_exp_range(x));
    let r = k.mul_add(minus_ln_2_low, head);
    r.polynomial(&EXP).mul_add(r, 1.0).mul_add(r, 1.0).scale(k)
}

/// `exp(high + low)`, for a far smaller `low`. It costs a little more than [`exp`], and rounds only once in effect.
pub(super) fn exp_of_sum<'a>(high: Term<'a>, low: Term<'a>) -> Term<'a> {
    let x = within_exp_range(high);
    let (k, head, minus_ln_2_low) = reduce(x);
    // Out of range, `low` may be huge or NaN.
    let rest = k.mul_add(minus_ln_2_low, x.eq(high).select(low, 0.0));
    let sum = 1.0 + head;
    let lost = (1.0 - sum) + head;
    (sum + (tail(head, rest, &EXP) + lost)).scale(k)
}

pub(super) fn exp_m1(x: Term) -> Term {
    let (k, head, tail) = split_exp_m1(x.clamp(-saturation(x), overflow(x)));
    // Halved, because 2^k can overflow where the result does not.
    let half_power = (k - 1.0).power_of_two();
    let half = half_power.mul_add(tail, half_power.mul_add(head, half_power - 0.5));
    // This keeps -0, and the last bit of a subnormal.
    x.abs().lt(1e-20).select(x, half + half)
}

pub(super) fn tanh(x: Term) -> Term {
    let (k, head, tail) = split_exp_m1((x + x).abs().min(saturation(x)));
    let power = k.power_of_two();
    let grown = power.mul_add(tail, power.mul_add(head, power - 1.0));
    let magnitude = grown / (grown + 2.0);
    // |tanh x| ≤ |x|, so this copies the sign, even of a zero.
    x.clamp(-magnitude, magnitude)
}

/// From here up, `exp` is infinite.
fn overflow(x: Term) -> f64 {
    x.by_precision(710.0, 89.0)
}

/// From here up, `exp(-x)` is lost beside 1.
fn saturation(x: Term) -> f64 {
    x.by_precision(40.0, 20.0)
}

fn within_exp_range(x: Term) -> Term {
    x.keep_within(x.by_precision(-746.0, -105.0), overflow(x))
}

/// Returns `k`, an exact `head`, and the number whose product with `k` completes `r`.
fn reduce(x: Term<'_>) -> (Term<'_>, Term<'_>, f64) {
    let (k, [high, low]) = (x.nearest_whole(LOG2_E), x.parts(LN_2));
    (k, k.mul_add(-high, x), -low)
}

/// Returns `k`, `head` and `tail`, with `exp(x) = 2^k (1 + head + tail)`.
fn split_exp_m1(x: Term<'_>) -> (Term<'_>, Term<'_>, Term<'_>) {
    let (k, head, minus_ln_2_low) = reduce(x);
    (k, head, tail(head, k * minus_ln_2_low, &EXP_M1))
}

/// `exp(head + rest) - 1 - head`.
fn tail<'a>(head: Term<'a>, rest: Term<'a>, coefficients: &Coefficients) -> Term<'a> {
    let r = head + rest;
    (r * r).mul_add(r.polynomial(coefficients), rest)
}
