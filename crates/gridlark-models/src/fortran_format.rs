//! Numbers as Fortran prints them.

use std::f64::consts::LOG10_2;
use std::fmt;
use std::sync::LazyLock;

/// The most digits for which one product with a power of ten is accurate to far less than [`TIE_MARGIN`].
const QUICK_DIGITS: usize = 9;
/// How near to a half the rest of a scaled number may be, before only exact arithmetic can tell which way it rounds.
const TIE_MARGIN: f64 = 1e-5;
const MOST_POWER: i32 = 300;

/// The powers of ten from `-MOST_POWER` to `MOST_POWER`, each rounded once.
static POWERS: LazyLock<Vec<f64>> = LazyLock::new(|| {
    (-MOST_POWER..=MOST_POWER).map(|power| format!("1e{power}").parse().expect("it is a number")).collect()
});

/// Displays a number like Fortran's `E` edit descriptor, with a mantissa below one.
///
/// The precision is the number of digits, four by default. Unlike Fortran, a three-digit exponent keeps its `E`, so
/// that other languages can read it.
#[derive(Clone, Copy, Debug)]
pub struct FortranE(pub f64);

impl FortranE {
    /// Appends what `{:width$.digits$}` would, many times as fast.
    pub fn append(self, width: usize, digits: usize, text: &mut Vec<u8>) {
        let Some((mantissa, exponent)) = self.rounded(digits).filter(|_| width >= digits + 8) else {
            return text.extend(format!("{self:width$.digits$}").as_bytes());
        };
        text.resize(text.len() + width, b' ');
        let (start, exponent_digits) = (text.len() - width, if exponent.abs() < 100 { 2 } else { 3 });
        let (front, back) = text[start..].split_at_mut(width - exponent_digits - 2);
        back[..2].copy_from_slice(if exponent < 0 { b"E-" } else { b"E+" });
        fill_digits(&mut back[2..], exponent.unsigned_abs());
        let point = front.len() - digits;
        front[point - 3..point].copy_from_slice(if self.0.is_sign_negative() { b"-0." } else { b" 0." });
        fill_digits(&mut front[point..], mantissa);
    }

    /// The digits after the point and the exponent, unless doubles leave a doubt about them.
    fn rounded(self, digits: usize) -> Option<(u32, i32)> {
        let size = Some(self.0.abs()).filter(|size| size.is_finite() && (1..=QUICK_DIGITS).contains(&digits))?;
        if size == 0.0 {
            return Some((0, 0));
        }
        let power = |power: i32| POWERS.get(usize::try_from(power + MOST_POWER).ok()?).copied();
        // The binary exponent gives the decimal one, or one less. The offset makes the conversion round down.
        let binary = (size.to_bits() >> 52) as i32 - 1023;
        let least = (f64::from(binary) * LOG10_2 + 1001.0) as i32 - 1000;
        let exponent = least + i32::from(size >= power(least)?);
        let scaled = size * power(digits as i32 - exponent)?;
        let (whole, limit) = (scaled as u32, 10_u32.pow(digits as u32));
        let beyond_half = scaled - f64::from(whole) - 0.5;
        let mantissa = whole + u32::from(beyond_half > 0.0);
        let parts = if mantissa == limit { (limit / 10, exponent + 1) } else { (mantissa, exponent) };
        (beyond_half.abs() > TIE_MARGIN).then_some(parts)
    }
}

fn fill_digits(places: &mut [u8], mut number: u32) {
    for place in places.iter_mut().rev() {
        *place = b'0' + (number % 10) as u8;
        number /= 10;
    }
}

impl fmt::Display for FortranE {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(value) = *self;
        let width = f.width().unwrap_or(0);
        let sign = if value.is_sign_negative() { "-" } else { "" };
        if value.is_nan() {
            return write!(f, "{:>width$}", "NaN");
        }
        if value.is_infinite() {
            return write!(f, "{:>width$}", format!("{sign}Infinity"));
        }
        // Rounding can carry into the exponent, so both parts are taken from the rounded text.
        let decimals = f.precision().unwrap_or(4).saturating_sub(1);
        let scientific = format!("{:.decimals$e}", value.abs());
        let (mantissa, exponent) = scientific.split_once('e').expect("scientific notation has an exponent");
        let (first, rest) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let exponent = exponent.parse::<i32>().expect("an exponent is an integer") + i32::from(value != 0.0);
        write!(f, "{:>width$}", format!("{sign}0.{first}{rest}E{exponent:+03}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mantissa_is_below_one() {
        for (value, text) in [
            (0.0, "0.0000E+00"),
            (-0.0, "-0.0000E+00"),
            (0.2, "0.2000E+00"),
            (-0.012_346, "-0.1235E-01"),
            (99.999_999, "0.1000E+03"),
            (1e-120, "0.1000E-119"),
            (f64::NAN, "NaN"),
            (f64::NEG_INFINITY, "-Infinity"),
        ] {
            assert_eq!(FortranE(value).to_string(), text);
        }
        assert_eq!(format!("{:9.1}", FortranE(7.0)), "  0.7E+01");
    }

    #[test]
    fn appending_gives_what_displaying_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let any = Vec::from_iter((0..5000).map(|_| f64::from_bits(random.u64(..))));
        let ends = POWERS.iter().flat_map(|&it| [it, it.next_down(), -0.99995 * it, 0.99996 * it, 1.2345 * it]);
        let special = [0.0, -0.0, 0.125, 1234.5, 1235.5, 5e-324, f64::MAX, f64::NAN, f64::NEG_INFINITY];
        for value in ends.chain(any).chain(special).map(FortranE) {
            for digits in [2, 4, 9, 17] {
                let (width, mut text) = (digits + 8, b"x".to_vec());
                value.append(width, digits, &mut text);
                assert_eq!(String::from_utf8(text).unwrap(), format!("x{value:width$.digits$}"));
            }
        }
    }
}
