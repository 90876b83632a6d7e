//! What a caller should know about input that was solved all the same.

use std::fmt;

/// Something that was found in one or more sunlit columns. The library returns these, and prints nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Warning {
    /// What was found.
    pub concern: Concern,
    /// How many values were clipped, or how many columns it concerns.
    pub count: usize,
    /// One of the columns, counted from 0.
    pub column: usize,
    /// The value in that column, as it was given.
    pub value: f64,
}

/// The kinds of [`Warning`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Concern {
    /// Values of the variable with this name were just outside its range, and were moved to the range's end.
    RoundOff(&'static str),
    /// A column's last level is higher than nearly all ground, so it may have lost its lower layers.
    HighGround,
    /// A column's first level is so low that much of the weather lies above it.
    LowTop,
    /// A column's top is from 1 to 5 hPa: too high for air to be added above it, but below some of the ozone.
    TopInOzone,
}

impl Warning {
    pub(super) fn new(concern: Concern, column: usize, value: f64) -> Self {
        Self { concern, count: 1, column, value }
    }

    /// A list has one warning for each concern, so it stays short however many columns there are.
    pub(super) fn add_to(self, warnings: &mut Vec<Self>) {
        match warnings.iter_mut().find(|known| known.concern == self.concern) {
            Some(known) => known.count += self.count,
            None => warnings.push(self),
        }
    }

    /// In words, where `column` is what to call [`Self::column`].
    pub(super) fn describe(&self, column: &str) -> String {
        let Self { concern, count, value, .. } = self;
        let others = if *count > 1 { format!(" (one of {count} such columns)") } else { String::new() };
        match concern {
            Concern::RoundOff(name) if *count > 1 => {
                format!("{count} values of `{name}` were clipped as round-off, such as {value:?} in {column}")
            }
            Concern::RoundOff(name) => format!("a value of `{name}` was clipped as round-off: {value:?} in {column}"),
            Concern::HighGround => format!(
                "{column}{others} ends at {value} hPa, which is taken for the ground; unless that is a high mountain, \
                add the layers below"
            ),
            Concern::LowTop => format!(
                "{column}{others} has its top at {value} hPa, so much of the atmosphere and all its higher clouds are \
                missing; add the layers above"
            ),
            Concern::TopInOzone => format!(
                "{column}{others} has its top at {value} hPa, so its first layer also gets the heating of the ozone \
                above; add a layer from 0 hPa"
            ),
        }
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.describe(&format!("column {}", self.column + 1)))
    }
}
