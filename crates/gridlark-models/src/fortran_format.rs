//! Numbers as Fortran prints them.

use std::fmt;

/// Displays a number like Fortran's `E` edit descriptor, with a mantissa below one.
///
/// The precision is the number of digits, four by default. Unlike Fortran, a three-digit exponent keeps its `E`, so
/// that other languages can read it.
#[derive(Clone, Copy, Debug)]
pub struct FortranE(pub f64);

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
}
