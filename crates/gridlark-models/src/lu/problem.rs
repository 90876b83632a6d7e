//! A run's parameters, and the file `inputlu.data` that holds them.
//!
//! The file has six groups of three lines. Two are skipped whatever they hold, and the third has the values, in Fortran's
//! free format.

use gridlark::Grid;

use crate::fortran_numbers;

use crate::InputError;

/// Below this the rows of the dissipation overlap, and the official program has no one answer.
const MIN_SIZE: i64 = 6;

/// What to solve, and when to stop.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Problem {
    /// The points along each axis, with those on the faces.
    pub size: [usize; 3],
    /// The most steps.
    pub itmax: u64,
    /// The residual is tested every so many steps.
    pub(super) inorm: u64,
    /// The pseudo-time step.
    pub dt: f64,
    /// The relaxation factor.
    pub omega: f64,
    /// A run ends early once each residual norm is below its own.
    pub(super) tolerances: [f64; 5],
}

impl Problem {
    /// Reads the contents of an `inputlu.data` file. Errors call it `file`.
    pub fn parse(file: &str, text: &[u8]) -> Result<Self, InputError> {
        let text = gridlark_io::decode_text(text);
        let lines = Lines(text.lines().collect(), file);
        let [_, inorm] = lines.integers(3, ["ipr", "inorm"], [i64::MIN, 1])?;
        let [itmax] = lines.integers(6, ["itmax"], [1])?;
        let [dt] = lines.reals(9, ["dt"], "above 0", |dt| dt > 0.0)?;
        let [omega] = lines.reals(12, ["omega"], "between 0 and 2", |omega| 0.0 < omega && omega < 2.0)?;
        let tolerances = lines.reals(15, ["tol_1", "tol_2", "tol_3", "tol_4", "tol_5"], "finite", |_| true)?;
        let size = lines.integers(18, ["nx", "ny", "nz"], [MIN_SIZE; 3])?.map(|points| points as usize);
        if let Some(points) = size.iter().find(|&&points| points > Grid::MAX_CELLS_ALONG_AN_AXIS) {
            return Err(InputError {
                file: file.to_owned(),
                line: 18,
                message: format!("{points} points along an axis are too many"),
            });
        }
        Ok(Self { size, itmax: itmax.cast_unsigned(), inorm: inorm.cast_unsigned(), dt, omega, tolerances })
    }

    /// The millions of operations that the official formula credits to one step. They are nearly three times too many.
    pub(super) fn credit_per_step(&self) -> f64 {
        let sides = self.size.map(|points| points as f64);
        let mean = sides.iter().sum::<f64>() / 3.0;
        1e-6 * (1984.77 * sides.iter().product::<f64>() - 10923.3 * mean * mean + 27770.9 * mean - 144010.0)
    }
}

struct Lines<'a>(Vec<&'a str>, &'a str);

impl Lines<'_> {
    fn integers<const N: usize>(&self, line: usize, names: [&str; N], least: [i64; N]) -> Result<[i64; N], InputError> {
        self.values(line, names, |position, word| match word.parse() {
            Ok(number) if number >= least[position] => Ok(number),
            Ok(_) => Err(format!("at least {}", least[position])),
            Err(_) => Err("a whole number".to_owned()),
        })
    }

    fn reals<const N: usize>(
        &self,
        line: usize,
        names: [&str; N],
        range: &str,
        is_in_range: fn(f64) -> bool,
    ) -> Result<[f64; N], InputError> {
        if let Some(word) = self.0.get(line - 1).and_then(|text| with_decimal_comma(text, N)) {
            let message = format!("`{word:.40}` looks like a decimal comma; write a point");
            return Err(InputError { file: self.1.to_owned(), line, message });
        }
        self.values(line, names, |_, word| {
            match fortran_numbers::real(&word.to_lowercase()).filter(|it| it.is_finite()) {
                Some(number) if is_in_range(number) => Ok(number),
                Some(_) => Err(range.to_owned()),
                None => Err("a finite number".to_owned()),
            }
        })
    }

    /// `parse` says what a word must be, if it is not. Whatever follows the last value is a remark.
    fn values<T: Copy + Default, const N: usize>(
        &self,
        line: usize,
        names: [&str; N],
        parse: impl Fn(usize, &str) -> Result<T, String>,
    ) -> Result<[T; N], InputError> {
        let (fault, all) = (|message| InputError { file: self.1.to_owned(), line, message }, names.join(", "));
        let ends = || fault(format!("the file has only {} lines, and this one should give {all}", self.0.len()));
        let text = self.0.get(line - 1).ok_or_else(ends)?;
        let mut words = text.split(is_separator).filter(|word| !word.is_empty()).flat_map(repeated);
        let mut values = [T::default(); N];
        for (position, name) in names.into_iter().enumerate() {
            let word = words.next().ok_or_else(|| fault(format!("{name} is missing; this line should give {all}")))?;
            let shown: String = word.escape_debug().take(40).collect();
            values[position] =
                parse(position, word).map_err(|due| fault(format!("{name} must be {due}, not `{shown}`")))?;
        }
        Ok(values)
    }
}

fn is_separator(character: char) -> bool {
    character.is_whitespace() || matches!(character, ',' | '/')
}

/// Fortran writes three equal values as `3*64`.
fn repeated(word: &str) -> impl Iterator<Item = &str> {
    let counted =
        word.split_once('*').and_then(|(count, value)| Some((value, count.parse().ok().filter(|&it| it > 0)?)));
    let (value, count) = counted.unwrap_or((word, 1));
    std::iter::repeat_n(value, count)
}

/// A comma separates values, so `1,2` would pass for 1. It is suspect only where it makes more than `count` of them.
fn with_decimal_comma(text: &str, count: usize) -> Option<&str> {
    let words = text.split_whitespace().take_while(|word| word.starts_with(|it: char| it.is_ascii_digit()));
    let is_split = |word: &&str| {
        word.split_once(',').is_some_and(|(whole, rest)| {
            whole.parse::<u64>().is_ok() && rest.starts_with(|it: char| it.is_ascii_digit())
        })
    };
    let values = words.clone().flat_map(|word| word.split_terminator(',')).count();
    words.clone().find(is_split).filter(|_| values > count)
}

#[test]
fn a_damaged_file_is_refused_or_reads_back() {
    let samples = [
        include_str!("../../tests/models/lu/inputlu.data"),
        include_str!("../../tests/models/lu/inputlu-23x16x9.data"),
    ];
    crate::fuzz::fuzz("inputlu.data", 1000, &samples, |bytes, _| {
        let problem @ Problem { size, itmax, inorm, dt, omega, tolerances } = Problem::parse("inputlu.data", bytes)?;
        let groups = format!("1 {inorm}|{itmax}|{dt:?}|{omega:?}|{tolerances:?}|{size:?}").replace(['[', ']'], "");
        let printed = format!("\n\n{}", groups.replace('|', "\n\n\n"));
        assert_eq!(Problem::parse("inputlu.data", printed.as_bytes()).unwrap(), problem);
        Ok(())
    });
}
