//! The settings that say what to save, when and how.

use std::str::FromStr;

use gridlark_io::{Colours, Style};
use serde::{Deserialize, Serialize};

use super::every::Every;
use crate::{Error, Result};

/// What a run saves, when and how. A resumed run inherits each setting that it leaves as `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SaveConfig {
    /// The states and outputs to save, in place of the case's fields.
    #[serde(rename = "save")]
    pub names: Option<Vec<String>>,
    /// The interval between outputs, in place of the case's.
    pub every: Option<Every>,
    /// The formats of fields.
    pub format: Option<Vec<Format>>,
    /// Fixed scales for pictures.
    pub range: Option<Vec<FixedRange>>,
    /// The colours of pictures.
    pub colours: Option<Colours>,
}

impl SaveConfig {
    pub(crate) fn style(&self, field: &str) -> Style {
        let ranges = self.range.iter().flatten().filter(|it| it.name.as_ref().is_none_or(|name| name == field));
        let range = ranges.max_by_key(|range| range.name.is_some()).map(|range| range.ends);
        Style::default().with_range(range).with_colours(self.colours)
    }

    /// The state of a [streamed](crate::Case::streamed) model is only its last batch.
    pub(crate) fn check_streamed(&self) -> Result<()> {
        let has_other_format = self.format.iter().flatten().any(|it| ![Format::Csv, Format::Netcdf].contains(it));
        match self.names.is_some() || self.range.is_some() || self.colours.is_some() || has_other_format {
            true => Err(Error::input(
                "this model writes its own results, so it takes no `--save`, `--range` or `--colours`, and `--format` may be only `csv` and `netcdf`",
            )),
            false => Ok(()),
        }
    }

    pub(crate) fn or(self, earlier: Self) -> Self {
        // The ranges that went with other fields may name one that is no longer saved.
        let range = self.range.or(earlier.range.filter(|_| self.names.is_none() || self.names == earlier.names));
        Self {
            names: self.names.or(earlier.names),
            every: self.every.or(earlier.every),
            format: self.format.or(earlier.format),
            range,
            colours: self.colours.or(earlier.colours),
        }
    }
}

/// A format in which fields are saved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "they would become help text")]
#[non_exhaustive]
pub enum Format {
    #[value(alias = "vti")]
    Vtk,
    #[value(alias = "nc")]
    Netcdf,
    #[value(alias = "numpy")]
    Npy,
    Png,
    Gif,
    Csv,
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        clap::ValueEnum::from_str(name, true)
    }
}

/// The scale of a field's pictures, or of all. It is parsed from text such as `-1:1` or `temperature=0.95:1.05`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FixedRange {
    pub(super) name: Option<String>,
    ends: [f64; 2],
}

impl FromStr for FixedRange {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, ends) = text.rsplit_once('=').map_or((None, text), |(name, ends)| (Some(name.to_owned()), ends));
        let number = |end: &str| end.parse().ok().filter(|end: &f64| end.is_finite());
        match ends.split_once(':').map(|(low, high)| [low, high].map(number)) {
            Some([Some(low), Some(high)]) if low < high => Ok(Self { name, ends: [low, high] }),
            _ => Err("write two numbers, the lower first, as in -1:1 or temperature=0.95:1.05"),
        }
    }
}

#[test]
fn a_range_is_two_rising_numbers_and_perhaps_a_name() {
    assert_eq!("-1:1e3".parse(), Ok(FixedRange { name: None, ends: [-1.0, 1000.0] }));
    assert_eq!("u=0:1".parse(), Ok(FixedRange { name: Some("u".to_owned()), ends: [0.0, 1.0] }));
    for text in ["", "u", "1", "1:1", "u=2:1", "0:inf", "nan:1", "0:1:2"] {
        assert!(text.parse::<FixedRange>().is_err(), "{text}");
    }
}
