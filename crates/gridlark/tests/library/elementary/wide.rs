//! The reference: plain series in double-double arithmetic, good to about 90 bits.

use std::f64::consts::FRAC_PI_2;
use std::ops::{Add, Div, Mul, Neg};
use std::sync::LazyLock;

/// The sum of two doubles, of which the second is below the last place of the first.
#[derive(Clone, Copy, Debug)]
pub struct Wide(f64, f64);

/// A [`Wide`] times a power of two, so that results near the ends of the range keep their digits.
#[derive(Clone, Copy, Debug)]
pub struct Exact(Wide, i32);

const ONE: Wide = Wide(1.0, 0.0);
static LN_2: LazyLock<Wide> = LazyLock::new(|| ln_near_one(2.0));

fn wide(number: f64) -> Wide {
    Wide(number, 0.0)
}

fn exact_sum(a: f64, b: f64) -> Wide {
    let sum = a + b;
    let from_b = sum - a;
    Wide(sum, (a - (sum - from_b)) + (b - from_b))
}

impl Add for Wide {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (high, low) = (exact_sum(self.0, other.0), exact_sum(self.1, other.1));
        let most = exact_sum(high.0, high.1 + low.0);
        exact_sum(most.0, most.1 + low.1)
    }
}

impl Neg for Wide {
    type Output = Self;

    fn neg(self) -> Self {
        Self(-self.0, -self.1)
    }
}

impl Mul for Wide {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let product = self.0 * other.0;
        exact_sum(product, self.0.mul_add(other.0, -product) + self.0 * other.1 + self.1 * other.0)
    }
}

impl Div for Wide {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let first = self.0 / other.0;
        exact_sum(first, (self + -(other * wide(first))).0 / other.0)
    }
}

fn times_power_of_two(number: f64, exponent: i32) -> f64 {
    number * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2)
}

impl Exact {
    /// How far `found` is from this, in units of the last place of a format with these limits.
    pub fn error(self, found: f64, digits: u32, least_exponent: i32) -> f64 {
        let Self(Wide(high, low), scale) = self;
        let exponent = (high.abs().to_bits() >> 52) as i32 - 1022 + scale;
        let last_place = exponent.max(least_exponent) - digits as i32;
        times_power_of_two(((times_power_of_two(found, -scale) - high) - low).abs(), scale - last_place)
    }
}

/// `exp(r) - 1`, for |r| below 1.
fn exp_m1_near_zero(r: Wide) -> Wide {
    (1..26).rev().fold(wide(0.0), |sum, n| (ONE + sum) * r / wide(n.into()))
}

fn ln_near_one(x: f64) -> Wide {
    let s = exact_sum(x, -1.0) / exact_sum(x, 1.0);
    wide(2.0) * s * (0..32).rev().fold(wide(0.0), |sum, n| sum * s * s + ONE / wide((2 * n + 1).into()))
}

fn wide_exp(x: Wide) -> Exact {
    let k = (x.0 / LN_2.0).round();
    Exact(ONE + exp_m1_near_zero(x + *LN_2 * wide(-k)), k as i32)
}

fn wide_ln(x: f64) -> Wide {
    let exponent = x.log2().round();
    ln_near_one(times_power_of_two(x, -exponent as i32)) + *LN_2 * wide(exponent)
}

/// `sin(x + quarters π/2)`.
fn shifted_sin(x: f64, quarters: i64) -> Exact {
    let half_pi = [FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33, 5.562271104316826e-50];
    let k = (x / FRAC_PI_2).round();
    let r = half_pi.into_iter().fold(wide(x), |rest, part| rest + wide(-k) * wide(part));
    let series = |odd: i32| {
        (1..16).rev().fold(ONE, |sum, n| ONE + -(sum * r * r / wide(((2 * n + odd) * (2 * n + odd - 1)).into())))
    };
    let quarters = (k as i64 + quarters).rem_euclid(4);
    let value = if quarters % 2 == 0 { r * series(1) } else { series(0) };
    Exact(if quarters < 2 { value } else { -value }, 0)
}

pub fn exp(x: f64) -> Exact {
    wide_exp(wide(x))
}

pub fn exp_m1(x: f64) -> Exact {
    if x.abs() < 0.5 {
        return Exact(exp_m1_near_zero(wide(x)), 0);
    }
    let Exact(value, scale) = exp(x.max(-100.0));
    Exact(value + wide(-times_power_of_two(1.0, -scale)), scale)
}

pub fn ln(x: f64) -> Exact {
    Exact(wide_ln(x), 0)
}

pub fn log10(x: f64) -> Exact {
    Exact(wide_ln(x) / wide_ln(10.0), 0)
}

pub fn pow(x: f64, y: f64) -> Exact {
    let Exact(magnitude, scale) = wide_exp(wide_ln(x.abs()) * wide(y));
    Exact(if x < 0.0 && y % 2.0 != 0.0 { -magnitude } else { magnitude }, scale)
}

pub fn sin(x: f64) -> Exact {
    shifted_sin(x, 0)
}

pub fn cos(x: f64) -> Exact {
    shifted_sin(x, 1)
}

pub fn tanh(x: f64) -> Exact {
    let Exact(grown, scale) = exp_m1(2.0 * x.clamp(-50.0, 50.0));
    Exact(grown / (grown + wide(times_power_of_two(2.0, -scale))), 0)
}

/// The C library's angle, and one step of Newton's method.
pub fn atan2(y: f64, x: f64) -> Exact {
    let (guess, scale) = (y.atan2(x), -(y.abs().max(x.abs()).log2().floor() as i32));
    let [y, x] = [y, x].map(|it| wide(times_power_of_two(it, scale)));
    let (sin, cos) = (sin(guess).0, cos(guess).0);
    // Among the subnormal numbers, the step would be all rounding.
    let step = if guess.abs() < 1e-280 { wide(0.0) } else { (y * cos + -(x * sin)) / (x * cos + y * sin) };
    Exact(wide(guess) + step, 0)
}
