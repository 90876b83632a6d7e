//! Numbers as Fortran reads them.

/// Digits with an optional sign. Values beyond the type saturate, and are then out of range for every keyword.
pub fn integer(text: &str) -> Option<i128> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    let saturated = if text.starts_with('-') { i128::MIN } else { i128::MAX };
    (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())).then(|| text.parse().unwrap_or(saturated))
}

/// A real in lower case, such as `5`, `.5`, `1e-2`, `1.0d-2` or `1.0-2`. The result need not be finite.
pub fn real(text: &str) -> Option<f64> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let tail = unsigned.trim_start_matches(|character: char| character.is_ascii_digit() || character == '.');
    let mantissa = &text[..text.len() - tail.len()];
    let exponent = match tail.strip_prefix(['e', 'd', 'q']) {
        Some(exponent) => exponent,
        // Without a point, `1-2` is more likely a slip than a hundredth.
        None if tail.starts_with(['+', '-']) && mantissa.contains('.') => tail,
        None => return text.parse().ok(),
    };
    format!("{mantissa}e{exponent}").parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_are_signed_digits() {
        assert_eq!(["12", "+12", "-012"].map(integer), [Some(12), Some(12), Some(-12)]);
        assert_eq!(["3.0", "1e3", "", "-", "+-1"].map(integer), [None; 5]);
        assert_eq!(integer(&"9".repeat(50)), Some(i128::MAX));
    }

    #[test]
    fn reals_take_every_fortran_form() {
        assert_eq!(["5", "5.", "+5.0", ".5e1", ".5+1"].map(real), [Some(5.0); 5]);
        assert_eq!(["-1.0e-2", "-1.0d-2", "-1.q-2", "-1.0-2", "-1e-2", "-1d-2"].map(real), [Some(-0.01); 6]);
        assert_eq!(["", ".", "e5", "1e", "1-2", "1.0-", "1.2.3", "1.0e2.0", "0x10", "density"].map(real), [None; 10]);
    }
}
