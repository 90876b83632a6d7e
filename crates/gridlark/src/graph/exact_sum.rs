//! The correctly rounded sum of any number of doubles.

const FRACTION_BITS: usize = 52;
/// Doubles span 2098 bits, and a sum of 2^64 of them 64 more.
const DIGITS: usize = 35;

/// Rounds to nearest, ties to even. A sum of zero is +0.
pub(super) fn exact_sum(terms: impl Iterator<Item = f64>) -> f64 {
    // A fixed-point number in units of the smallest subnormal. Each digit is worth 64 bits, and has room for carries.
    let mut digits = [0_i128; DIGITS];
    // The plain sum of the infinite and NaN terms does not depend on their order either.
    let mut not_finite = 0.0;
    for term in terms {
        if !term.is_finite() {
            not_finite += term;
            continue;
        }
        let bits = term.abs().to_bits();
        let shift = (bits >> FRACTION_BITS).saturating_sub(1);
        let significand = i128::from(bits - (shift << FRACTION_BITS)) << (shift % 64);
        let (sign, digit) = (if term < 0.0 { -1 } else { 1 }, (shift / 64) as usize);
        digits[digit] += sign * i128::from(significand as u64);
        digits[digit + 1] += sign * (significand >> 64);
    }
    match carried(digits) {
        _ if not_finite != 0.0 => not_finite,
        Some(magnitude) => round(&magnitude),
        None => -round(&carried(digits.map(|digit| -digit)).expect("the negative of a negative sum is positive")),
    }
}

/// The digits with their carries passed on, unless the number is negative.
fn carried(digits: [i128; DIGITS]) -> Option<[u64; DIGITS]> {
    let mut carry = 0;
    let digits = digits.map(|digit| {
        let total = digit + carry;
        carry = total >> 64;
        total as u64
    });
    (carry == 0).then_some(digits)
}

fn round(digits: &[u64; DIGITS]) -> f64 {
    let bit = |place: usize| digits[place / 64] >> (place % 64) & 1;
    let Some(top) = (0..DIGITS * 64).rfind(|&place| bit(place) == 1) else { return 0.0 };
    let shift = top.saturating_sub(FRACTION_BITS);
    let significand = (shift..=top).rev().fold(0, |bits, place| bits << 1 | bit(place));
    let half_or_more = shift > 0 && bit(shift - 1) == 1;
    let round_up = half_or_more && (significand & 1 == 1 || (0..shift - 1).any(|place| bit(place) == 1));
    // The leading bit of the significand, and any carry out of it, add to the exponent.
    let bits = ((shift as u64) << FRACTION_BITS) + significand + u64::from(round_up);
    f64::from_bits(bits.min(f64::INFINITY.to_bits()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(terms: &[f64]) -> f64 {
        exact_sum(terms.iter().copied())
    }

    #[test]
    fn cancellation_loses_nothing() {
        assert_eq!(sum(&[1e300, 1e-300, -1e300]), 1e-300);
        assert_eq!(sum(&[f64::MAX, f64::MAX, -f64::MAX]), f64::MAX);
        assert_eq!(sum(&[0.1; 10]), 1.0);
        assert_eq!(sum(&[-0.0, 1.0, -1.0]).to_bits(), 0);
    }

    #[test]
    fn the_faintest_term_breaks_a_tie() {
        let half_ulp = f64::EPSILON / 2.0;
        assert_eq!(sum(&[1.0, half_ulp]), 1.0);
        assert_eq!(sum(&[1.0, half_ulp, 5e-324]), 1.0 + f64::EPSILON);
        assert_eq!(sum(&[-1.0, -f64::EPSILON, -half_ulp]), -1.0 - 2.0 * f64::EPSILON);
    }

    #[test]
    fn two_terms_add_as_the_hardware_adds_them() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let a = f64::from_bits(random.u64(..) >> random.choice([0, 0, 10]).unwrap());
            let b = f64::from_bits(a.to_bits() ^ random.u64(..) >> random.u32(4..40) ^ random.u64(..2) << 63);
            if a.is_finite() && b.is_finite() {
                assert_eq!(sum(&[a, b]), a + b, "{a:e} + {b:e}");
            }
        }
    }

    #[test]
    fn overflow_and_nan_show() {
        assert_eq!(sum(&[f64::MAX, f64::MAX]), f64::INFINITY);
        assert_eq!(sum(&[1.0, f64::NEG_INFINITY]), f64::NEG_INFINITY);
        assert!(sum(&[f64::INFINITY, f64::NEG_INFINITY]).is_nan());
        assert!(sum(&[1.0, f64::NAN]).is_nan());
    }
}
