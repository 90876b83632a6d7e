//! The model's parameters, and what the limits of the map do to the flow.

use std::ops::RangeBounds;

use super::{DRAIN, WALL};

/// What lies beyond the edges of the map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum EdgeRule {
    /// A drain, level with the ground beside it
    Open,
    /// A wall
    Closed,
    /// The other side of the map, as in OpenCAL
    Periodic,
}

/// What a NODATA cell of the terrain is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum NodataRule {
    /// A drain, level with the ground beside it
    Open,
    /// A wall
    Closed,
    /// Ground whose altitude is the marker, as in OpenCAL
    Value,
}

/// How material moves on any terrain.
#[derive(Clone, Copy, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Rules {
    /// The thickness that sticks to a cell
    #[arg(long, value_name = "METRES", default_value_t = Self::STANDARD.epsilon, value_parser = parse_length)]
    #[arg(allow_hyphen_values = true)]
    pub epsilon: f64,

    /// The share of the way to a level surface that one step goes
    #[arg(long, value_name = "RATE", default_value_t = Self::STANDARD.r, value_parser = parse_rate)]
    #[arg(allow_hyphen_values = true)]
    pub r: f64,

    /// What lies beyond the edges of the map
    #[arg(long, value_name = "RULE", default_value = "open")]
    pub edge: EdgeRule,

    /// What the DEM's NODATA cells are
    #[arg(long, value_name = "RULE", default_value = "open")]
    pub nodata: NodataRule,

    /// Stop after a step that changes no thickness by more than this; 0 waits for exact rest
    #[arg(long, value_name = "METRES", default_value_t = Self::STANDARD.rest, value_parser = parse_length)]
    #[arg(allow_hyphen_values = true)]
    pub rest: f64,
}

impl Rules {
    /// The published ε and r, on a map that is cut out of a larger terrain.
    pub const STANDARD: Self =
        Self { epsilon: 0.001, r: 0.5, edge: EdgeRule::Open, nodata: NodataRule::Open, rest: 1e-6 };

    pub(super) fn ground_beyond_edges(self) -> Option<f64> {
        match self.edge {
            EdgeRule::Open => Some(DRAIN),
            EdgeRule::Closed => Some(WALL),
            EdgeRule::Periodic => None,
        }
    }

    pub(super) fn ground_at_nodata(self) -> Option<f64> {
        match self.nodata {
            NodataRule::Open => Some(DRAIN),
            NodataRule::Closed => Some(WALL),
            NodataRule::Value => None,
        }
    }
}

fn parse_within(text: &str, range: impl RangeBounds<f64>) -> Option<f64> {
    text.parse().ok().filter(|number| range.contains(number))
}

fn parse_length(text: &str) -> Result<f64, &'static str> {
    parse_within(text, 0.0..=f64::MAX).ok_or("expected a number of metres, 0 or more")
}

pub(super) fn parse_positive_length(text: &str) -> Result<f64, &'static str> {
    parse_within(text, f64::MIN_POSITIVE..=f64::MAX).ok_or("expected a number of metres, above 0")
}

fn parse_rate(text: &str) -> Result<f64, &'static str> {
    parse_within(text, f64::MIN_POSITIVE..=1.0).ok_or("expected a number above 0 and at most 1")
}
