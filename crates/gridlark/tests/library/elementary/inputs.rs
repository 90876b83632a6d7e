//! Seeded arguments that cover each function's range, and dwell where it is hardest.

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, LN_2, SQRT_2};

use gridlark::Precision;

/// Arguments for `x` and `y`. Functions of one argument ignore `y`.
pub type Pair = [f64; 2];

const SPECIAL: [f64; 29] = [
    0.0,
    5e-324,
    1.5e-323,
    f64::MIN_POSITIVE,
    1.4e-45,
    4.2e-45,
    f32::MIN_POSITIVE as f64,
    1e-20,
    0.5,
    1.0 - f64::EPSILON / 2.0,
    1.0,
    1.0 + f64::EPSILON,
    1.0 + f32::EPSILON as f64,
    2.0,
    2.5,
    3.0,
    1e6,
    16_777_215.0,
    1e15,
    9_007_199_254_740_991.0,
    1e30,
    f32::MAX as f64,
    f64::MAX,
    f64::INFINITY,
    f64::NAN,
    // The last arguments for which `exp` is finite, and the next.
    709.782712893384,
    709.7827128933841,
    88.72283,
    88.72284,
];

/// Of all the floats in range, those nearest a multiple of π/2, outright or for their size.
const NEAR_QUARTER_TURNS: [f64; 6] =
    [45.553093477052, 14461176.67027838, 205097628711448.4, 252.89820861816406, 267058.9375, 105032.8671875];

pub struct Inputs {
    random: fastrand::Rng,
    is_single: bool,
}

impl Inputs {
    /// The special values, in all pairs and signs, and then `count` pairs from `draw`.
    pub fn generate(precision: Precision, count: usize, draw: fn(&mut Self) -> Pair) -> Vec<Pair> {
        let mut inputs = Self { random: fastrand::Rng::with_seed(11), is_single: precision == Precision::F32 };
        let special = || SPECIAL.into_iter().chain(NEAR_QUARTER_TURNS).flat_map(|value| [value, -value]);
        let mut pairs: Vec<Pair> = special().flat_map(|x| special().map(move |y| [x, y])).collect();
        pairs.extend((0..count).map(|_| draw(&mut inputs)));
        pairs.into_iter().map(|pair| pair.map(|value| inputs.round(value))).collect()
    }

    pub fn exponential(&mut self) -> Pair {
        let x = match self.random.u8(..5) {
            0 => self.any_magnitude() * self.sign(),
            1 => self.exp_range(),
            2 => ((self.exp_range() / LN_2).round() + 0.5) * LN_2 * self.nearly_one(),
            3 => self.between(-40.0, 40.0),
            _ => self.between(-1.2, 1.2),
        };
        [x, 0.0]
    }

    pub fn logarithmic(&mut self) -> Pair {
        let x = match self.random.u8(..4) {
            0 => self.any_magnitude(),
            1 => self.nearly_one(),
            2 => SQRT_2 * 2_f64.powi(self.random.i32(-2..2)) * self.nearly_one(),
            _ => self.between(-2.0, 2.0).exp2(),
        };
        [x, 0.0]
    }

    /// The exponent is chosen so that the power is anywhere from underflow to overflow.
    pub fn power(&mut self) -> Pair {
        let [x, _] = self.logarithmic();
        let y = self.exp_range() / self.round(x).ln();
        match self.random.u8(..4) {
            0 => [-x, y.round()],
            1 => [x, self.between(-4.0, 4.0)],
            _ => [x, y],
        }
    }

    pub fn angle(&mut self) -> Pair {
        let large = self.between(0.0, if self.is_single { 21.0 } else { 51.0 }).exp2();
        let x = match self.random.u8(..5) {
            0 => self.any_magnitude(),
            1 => large,
            2 => large.round() * FRAC_PI_2,
            3 => large.round() * FRAC_PI_4 * self.nearly_one(),
            _ => self.between(0.0, 7.0),
        };
        [x * self.sign(), 0.0]
    }

    pub fn point(&mut self) -> Pair {
        let (radius, angle) = (self.between(-60.0, 60.0).exp2(), self.between(-3.2, 3.2));
        match self.random.u8(..4) {
            0 => [(); 2].map(|()| self.any_magnitude() * self.sign()),
            _ => [radius * angle.sin(), radius * angle.cos()],
        }
    }

    fn round(&self, value: f64) -> f64 {
        if self.is_single { f64::from(value as f32) } else { value }
    }

    fn sign(&mut self) -> f64 {
        if self.random.bool() { 1.0 } else { -1.0 }
    }

    /// The jitter fills the last bits, which are zero near the middle of the range.
    fn between(&mut self, low: f64, high: f64) -> f64 {
        (low + (high - low) * self.random.f64()) * (1.0 + 1e-9 * self.random.f64())
    }

    fn exp_range(&mut self) -> f64 {
        if self.is_single { self.between(-106.0, 90.0) } else { self.between(-747.0, 711.0) }
    }

    fn nearly_one(&mut self) -> f64 {
        1.0 + self.sign() * self.between(if self.is_single { -24.0 } else { -53.0 }, -2.0).exp2()
    }

    fn any_magnitude(&mut self) -> f64 {
        if self.is_single {
            f32::from_bits(self.random.u32(..) >> 1).into()
        } else {
            f64::from_bits(self.random.u64(..) >> 1)
        }
    }
}
