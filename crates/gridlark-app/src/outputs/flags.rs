//! The flags that say what to save, when, how and where.

use std::fs;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use gridlark_io::Style;
use serde::{Deserialize, Serialize};

use super::every::Every;
use crate::{Error, Options, Result};

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct OutputFlags {
    /// The folder for output files
    #[arg(long, value_name = "DIR", default_value = "gridlark-out")]
    out: PathBuf,

    /// Delete the results that this run replaces in the folder, instead of keeping them in earlier-N
    #[arg(long)]
    pub(super) overwrite: bool,

    #[command(flatten)]
    pub(super) wishes: Wishes,
}

impl OutputFlags {
    pub fn folder(&self) -> &Path {
        &self.out
    }

    pub fn create_folder(&self) -> Result<&Path> {
        let refusal = |cause| Error::input(format!("cannot create the output folder {}: {cause}", self.out.display()));
        fs::create_dir_all(&self.out).map_err(refusal)?;
        Ok(&self.out)
    }
}

impl Options {
    /// Whether `--format` names this one, such as `netcdf`, for a program that writes its own files.
    pub fn has_format(&self, name: &str) -> bool {
        let format = <Format as clap::ValueEnum>::from_str(name, true);
        format.is_ok_and(|format| self.outputs.wishes.format.iter().flatten().any(|&given| given == format))
    }

    /// How `--range` and `--colours` ask for a field to be drawn, for a program that draws its own pictures.
    pub fn style(&self, field: &str) -> Style {
        self.outputs.wishes.style(field)
    }
}

/// The flags that a resumed run inherits, unless it gives them again.
#[derive(Clone, Debug, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[command(about = None, long_about = None)]
#[group(skip)]
pub struct Wishes {
    /// The states and outputs to save, in place of the model's usual fields
    #[arg(long, value_name = "NAME,...", value_delimiter = ',')]
    pub save: Option<Vec<String>>,

    /// Save every so many steps (100), every so much of the model's time (0.5t), or only at the `end`
    #[arg(long, value_name = "INTERVAL", allow_hyphen_values = true)]
    pub every: Option<Every>,

    /// The formats of fields [default: png; with an interval also gif; with --save also netcdf]
    #[arg(long, value_name = "FORMAT,...", value_delimiter = ',')]
    pub format: Option<Vec<Format>>,

    /// Fix the scale of a field's pictures, or without NAME of all
    #[arg(long, value_name = "[NAME=]LOW:HIGH,...", value_delimiter = ',', allow_hyphen_values = true)]
    pub range: Option<Vec<FixedRange>>,

    /// The colours of pictures [default: blue-red for a signed field, else viridis]
    #[arg(long, value_name = "MAP")]
    pub colours: Option<Colours>,
}

impl Wishes {
    pub fn style(&self, field: &str) -> Style {
        let ranges = self.range.iter().flatten().filter(|it| it.name.as_ref().is_none_or(|name| name == field));
        let range = ranges.max_by_key(|range| range.name.is_some()).map(|range| range.ends);
        Style::default().with_range(range).with_colours(self.colours.map(Into::into))
    }

    /// The state of a [streamed](crate::Case::streamed) model is only its last batch.
    pub fn check_streamed(&self) -> Result<()> {
        let has_other_format = self.format.iter().flatten().any(|it| ![Format::Csv, Format::Netcdf].contains(it));
        match self.save.is_some() || self.range.is_some() || self.colours.is_some() || has_other_format {
            true => Err(Error::input(
                "this model writes its own results, so it takes no `--save`, `--range` or `--colours`, and `--format` may be only `csv` and `netcdf`",
            )),
            false => Ok(()),
        }
    }

    pub fn or(self, earlier: Self) -> Self {
        // The ranges that went with other fields may name one that is no longer saved.
        let range = self.range.or(earlier.range.filter(|_| self.save.is_none() || self.save == earlier.save));
        Self {
            save: self.save.or(earlier.save),
            every: self.every.or(earlier.every),
            format: self.format.or(earlier.format),
            range,
            colours: self.colours.or(earlier.colours),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Colours {
    Viridis,
    Inferno,
    BlueRed,
    Grey,
}

impl From<Colours> for gridlark_io::Colours {
    fn from(colours: Colours) -> Self {
        match colours {
            Colours::Viridis => Self::Viridis,
            Colours::Inferno => Self::Inferno,
            Colours::BlueRed => Self::BlueRed,
            Colours::Grey => Self::Grey,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FixedRange {
    pub name: Option<String>,
    pub ends: [f64; 2],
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
