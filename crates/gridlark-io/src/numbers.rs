//! Numbers as programs and locales spell them.

use std::fmt::Display;
use std::io;

use crate::error::invalid_data;

/// What R, GRASS and Microsoft's C library write for a missing value.
const MISSING: [&str; 8] = ["NA", "null", "nan(ind)", "-nan(ind)", "1.#QNAN", "-1.#QNAN", "1.#IND", "-1.#IND"];

pub fn parse(text: &str) -> Option<f64> {
    text.parse().ok().or_else(|| {
        let is_missing = MISSING.iter().any(|missing| text.eq_ignore_ascii_case(missing));
        // Fortran marks the exponent of a double with a D.
        if is_missing { Some(f64::NAN) } else { text.replace(['D', 'd'], "e").replace('−', "-").parse().ok() }
    })
}

/// Appends the fewest digits that read back as `value`, in the form that `{:?}` gives them, but several times as fast.
pub fn print(value: f64, text: &mut Vec<u8>) {
    // In these ranges the library would choose the other notation, or give the exponent a sign.
    if (1e-5..1e-4).contains(&value.abs()) || value.abs() >= 1e16 {
        text.extend(format!("{value:?}").as_bytes());
    } else {
        text.extend(zmij::Buffer::new().format(value).as_bytes());
    }
}

/// Learns from the numbers of one file whether its commas are decimal. They are only if the whole file leaves no doubt:
/// no number has a point, and some comma could not be a mark for thousands.
#[derive(Default)]
pub struct DecimalMarks {
    /// Where the first number with a comma is, and how it is spelled.
    first_comma: Option<String>,
    has_decimal_comma: bool,
    /// The first line that has a decimal point.
    pub line_with_point: Option<u64>,
}

impl DecimalMarks {
    /// The number that `text` spells, if any. `locate` names it for a message, as in "line 7: `2,500`".
    pub fn read(&mut self, text: &str, line: u64, locate: impl FnOnce() -> String) -> Option<f64> {
        if self.line_with_point.is_none() && text.contains('.') {
            self.line_with_point = Some(line);
        }
        if let Ok(number) = text.parse() {
            return Some(number);
        }
        let number = parse(&text.replace(',', "."))?;
        if text.contains(',') {
            self.first_comma.get_or_insert_with(locate);
            self.has_decimal_comma |= !could_mark_thousands(text);
        }
        Some(number)
    }

    /// Learns what a `later` part of the file has shown.
    pub fn merge(&mut self, later: Self) {
        self.first_comma = self.first_comma.take().or(later.first_comma);
        self.has_decimal_comma |= later.has_decimal_comma;
        self.line_with_point = self.line_with_point.or(later.line_with_point);
    }

    /// Fails if the numbers so far have both marks.
    pub fn check(&self) -> io::Result<()> {
        self.line_with_point.map_or(Ok(()), |line| {
            self.refuse_commas(format_args!(", as line {line} of the file does, or commas throughout"))
        })
    }

    /// At the end of the file, it also fails if every comma could mark thousands.
    pub fn finish(&self) -> io::Result<()> {
        self.check().and_then(|()| if self.has_decimal_comma { Ok(()) } else { self.refuse_commas("") })
    }

    fn refuse_commas(&self, advice: impl Display) -> io::Result<()> {
        let Some(number) = &self.first_comma else { return Ok(()) };
        Err(invalid_data(format!(
            "{number} has a comma, which in this file may be decimal or mark thousands; use a decimal point{advice}"
        )))
    }
}

fn could_mark_thousands(text: &str) -> bool {
    let is_grouped = |(before, after): (&str, &str)| (1..=3).contains(&before.len()) && after.len() == 3;
    text.trim_start_matches(['-', '+'])
        .split_once(',')
        .is_some_and(|parts| is_grouped(parts) && !parts.0.starts_with('0'))
}

#[test]
fn numbers_are_printed_as_the_standard_library_does() {
    let powers = (-30..30).map(|power| format!("1e{power}").parse::<f64>().unwrap());
    let near = powers.flat_map(|it| [it, it.next_down(), -1.25 * it, it / 3.0]);
    for value in near.chain([0.0, -0.0, f64::NAN, f64::NEG_INFINITY, f64::MAX, 5e-324]) {
        let mut text = Vec::new();
        print(value, &mut text);
        assert_eq!(String::from_utf8(text).unwrap(), format!("{value:?}"));
    }
}
