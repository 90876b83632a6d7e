//! The profiles of the first sunlit columns, as a chart.

use std::path::Path;

use gridlark_io::{Panel, WriteError, write_chart};

use super::results::Outcome;

const MOST_COLUMNS: usize = 12;
const PANELS: usize = 3;
/// In hPa. The heating above is so much stronger that it would flatten that below.
const TROPOPAUSE: f64 = 100.0;

#[derive(Default)]
pub struct Plots(Vec<Panel>);

impl Plots {
    pub const FILE: &str = "profiles.svg";

    pub fn add(&mut self, Outcome { profile, pressures, levels, heating, .. }: &Outcome) {
        if self.0.len() == PANELS * MOST_COLUMNS || !profile.is_sunlit() {
            return;
        }
        let panel =
            |what: &str, unit: &str, down: &str| Panel::new(&format!("{}: {what}", profile.name), unit).downwards(down);
        let flux = |panel: Panel, (label, fluxes): (&str, &Vec<f64>)| {
            panel.curve(
                label,
                fluxes.iter().zip(*pressures).map(|(flux, &pressure)| [profile.incoming() * flux, pressure]),
            )
        };
        let labels = ["net", "net, clear", "up", "up, clear"];
        self.0.push(labels.into_iter().zip(levels).fold(panel("flux", "W/m²", "pressure (hPa)"), flux));

        let mut add_heating = |panel: Panel, place: fn(f64) -> Option<f64>| {
            let curve = |panel: Panel, (label, rates): (&str, &Vec<f64>)| {
                let point = |(&rate, ends): (&f64, &[f64])| Some([rate, place(ends[0].midpoint(ends[1]))?]);
                panel.curve(label, rates.iter().zip(pressures.windows(2)).filter_map(point))
            };
            self.0.push(["all sky", "clear"].into_iter().zip(heating).fold(panel, curve));
        };
        add_heating(panel("heating below 100 hPa", "K/day", "pressure (hPa)"), |it| (it >= TROPOPAUSE).then_some(it));
        add_heating(panel("heating", "K/day", "log₁₀ of pressure in hPa"), |it| Some(it.log10()));
    }

    /// Returns whether there was anything to draw.
    pub fn write(&self, folder: &Path) -> Result<bool, WriteError> {
        if self.0.is_empty() { Ok(false) } else { write_chart(folder.join(Self::FILE), &self.0, PANELS).map(|()| true) }
    }
}
