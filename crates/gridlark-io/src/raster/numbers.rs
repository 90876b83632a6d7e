//! Numbers as programs and locales spell them.

use std::io;

use super::words::Word;

/// What R, GRASS and Microsoft's C library write for a missing value.
const MISSING: [&str; 8] = ["NA", "null", "nan(ind)", "-nan(ind)", "1.#QNAN", "-1.#QNAN", "1.#IND", "-1.#IND"];

pub fn parse(text: &str) -> Option<f64> {
    text.parse().ok().or_else(|| {
        let is_missing = MISSING.iter().any(|missing| text.eq_ignore_ascii_case(missing));
        // Fortran marks the exponent of a double with a D.
        if is_missing { Some(f64::NAN) } else { text.replace(['D', 'd'], "e").replace('−', "-").parse().ok() }
    })
}

/// Reads the numbers of one file, and takes commas as decimal only if the whole file leaves no doubt.
#[derive(Default)]
pub struct Numbers {
    /// Without a header, nothing tells `1,5` from two values.
    pub allows_commas: bool,
    /// The complaint about the first number with a comma, should the doubt remain.
    doubt: Option<io::Error>,
    has_decimal_comma: bool,
    has_decimal_point: bool,
}

impl Numbers {
    pub fn read(&mut self, word: &Word) -> io::Result<f64> {
        let text = str::from_utf8(word.bytes).unwrap_or_default();
        if let Some(number) = parse(text) {
            self.has_decimal_point = self.has_decimal_point || word.bytes.contains(&b'.');
            return Ok(number);
        }
        let Some(number) = parse(&text.replace(',', ".")).filter(|_| self.allows_commas) else {
            return Err(word.fault(if text.contains([',', ';']) {
                "has a comma or a semicolon; use a decimal point, no mark for thousands, and spaces between values"
            } else {
                "is not a number"
            }));
        };
        self.has_decimal_comma = self.has_decimal_comma || !could_mark_thousands(text);
        self.doubt.get_or_insert_with(|| {
            word.fault("has a comma, which in this file may be decimal or mark thousands; use a decimal point")
        });
        Ok(number)
    }

    pub fn finish(self) -> io::Result<()> {
        self.doubt.filter(|_| self.has_decimal_point || !self.has_decimal_comma).map_or(Ok(()), Err)
    }
}

pub fn could_mark_thousands(text: &str) -> bool {
    let is_grouped = |(before, after): (&str, &str)| (1..=3).contains(&before.len()) && after.len() == 3;
    text.trim_start_matches(['-', '+'])
        .split_once(',')
        .is_some_and(|parts| is_grouped(parts) && !parts.0.starts_with('0'))
}
