//! The choices that a user has over a figure.

use colorous::Gradient;
use serde::{Deserialize, Serialize};

/// A colour map.
///
/// `Viridis` runs from purple through green to yellow, `Inferno` from black through red to pale yellow, `BlueRed` from
/// blue through white to red, and `Grey` from black to white.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum))]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "they would become help text")]
#[non_exhaustive]
pub enum Colours {
    Viridis,
    Inferno,
    BlueRed,
    Grey,
}

/// How a variable is drawn. By default the range fits the values, and the colours are [`Colours::BlueRed`] if it is
/// symmetric about zero, or else [`Colours::Viridis`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Style {
    pub(crate) range: Option<[f64; 2]>,
    colours: Option<Colours>,
}

impl Style {
    /// Fixes the values at the ends of the scale. Those beyond it take the colour of its end. A range is ignored unless it
    /// is finite and rises.
    #[must_use]
    pub fn with_range(self, range: Option<[f64; 2]>) -> Self {
        Self { range: range.filter(|[low, high]| low < high && low.is_finite() && high.is_finite()), ..self }
    }

    /// Chooses the colour map.
    #[must_use]
    pub fn with_colours(self, colours: Option<Colours>) -> Self {
        Self { colours, ..self }
    }

    /// Chooses the colour map, unless one has been chosen.
    #[doc(hidden)]
    #[must_use]
    pub fn or_colours(self, colours: Colours) -> Self {
        self.with_colours(self.colours.or(Some(colours)))
    }

    /// The range, if it is fixed.
    #[doc(hidden)]
    pub fn range(self) -> Option<[f64; 2]> {
        self.range
    }

    /// The colour at each share of the way along `range`.
    pub(crate) fn map(self, [low, high]: [f64; 2]) -> impl Fn(f64) -> [u8; 3] {
        let (gradient, is_reversed): (Gradient, _) =
            match self.colours.unwrap_or(if low == -high { Colours::BlueRed } else { Colours::Viridis }) {
                Colours::Viridis => (colorous::VIRIDIS, false),
                Colours::Inferno => (colorous::INFERNO, false),
                Colours::BlueRed => (colorous::RED_BLUE, true),
                Colours::Grey => (colorous::GREYS, true),
            };
        move |share| gradient.eval_continuous(if is_reversed { 1.0 - share } else { share }).as_array()
    }
}
