//! The slide that the benchmarks run, and its known result.

use std::env;
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use gridlark_app::{Error, Result};
use gridlark_io::Raster;

use super::deposit::careful_sum;
use super::files::Files;
use super::{Rules, Terrain};
use crate::fingerprint::fingerprint;
use crate::reference_data::DATA_VARIABLE;

/// The steps of the benchmarks, and of a run that is given no other number.
pub const STANDARD_STEPS: u64 = 4000;
/// The columns, and the rows from the south, that Tessina's flow stays within.
const TESSINA_WINDOW: [Range<usize>; 2] = [123..496, 210..569];
/// Of the valley's final thickness, as the plain loop in the tests finds it.
const VALLEY_FINGERPRINT: &str = "70d315bf6fefdad6";
const TOLERANCE_IN_METRES: f64 = 1e-9;
const RELATIVE_TOLERANCE_OF_VOLUME: f64 = 1e-12;

static SAMPLE: LazyLock<Result<Sample>> = LazyLock::new(|| match env::var_os(DATA_VARIABLE) {
    Some(folder) if !folder.is_empty() => Sample::tessina(&Path::new(&folder).join("landslide")),
    _ => Ok(Sample::valley()),
});

pub struct Sample {
    pub terrain: Terrain,
    /// The part that is repeated.
    pub window: [Range<usize>; 2],
    /// OpenCAL's final thickness.
    exact: Option<Raster>,
}

impl Sample {
    /// Tessina if the environment says where it is, and otherwise the valley. It is loaded once.
    pub fn get() -> Result<&'static Self> {
        SAMPLE.as_ref().map_err(Error::clone)
    }

    pub fn remark(&self) -> Option<String> {
        self.exact
            .is_none()
            .then(|| format!("it uses the built-in valley, not Tessina, since {DATA_VARIABLE} is not set"))
    }

    pub fn tessina(folder: &Path) -> Result<Self> {
        let [dem, source, exact] = &["dem.asc", "source.asc", "thickness_4000.asc.gz"].map(|name| folder.join(name));
        let files = Files::new(dem, source);
        let (terrain, exact) = (files.read(Rules::STANDARD)?.0, Raster::read(exact).map_err(Error::input)?);
        terrain.dem().check_same_grid(&exact).map_err(Error::input)?;
        if terrain.shape().iter().zip(&TESSINA_WINDOW).any(|(&cells, window)| cells < window.end) {
            return Err(Error::input(format!("{} is too small to be Tessina", dem.display())));
        }
        Ok(Self { terrain, window: TESSINA_WINDOW, exact: Some(exact) })
    }

    pub fn valley() -> Self {
        let terrain = Terrain::valley();
        Self { window: terrain.shape().map(|cells| 0..cells), terrain, exact: None }
    }

    /// Fails unless these are the states after the standard steps.
    pub fn check(&self, [thickness, peak, arrival]: [&[f64]; 3], lost: f64) -> Result<()> {
        let source = self.terrain.source();
        let [initial, remaining] = [source, thickness].map(|values| careful_sum(values.iter().copied()));
        let is_conserved = lost == 0.0 && (remaining / initial - 1.0).abs() <= RELATIVE_TOLERANCE_OF_VOLUME;
        if !is_conserved {
            return Err(Error::failure(format!(
                "of thicknesses that sum to {initial}, {remaining} remain; {lost} are lost"
            )));
        }
        let require = |fault: &str, holds: &dyn Fn(usize) -> bool| match (0..source.len()).find(|&cell| !holds(cell)) {
            Some(cell) => Err(Error::failure(format!("{fault} at {}", self.terrain.place().describe_cell(cell)))),
            None => Ok(()),
        };
        require("the peak is too low", &|cell| peak[cell] >= thickness[cell].max(source[cell]))?;
        require("the arrival is wrong", &|cell| (arrival[cell] >= 0.0) == (peak[cell] > Rules::STANDARD.epsilon))?;
        match &self.exact {
            Some(exact) => require("the thickness is not OpenCAL's", &|cell| {
                (thickness[cell] - exact.values()[cell]).abs() <= TOLERANCE_IN_METRES
            }),
            None if fingerprint(thickness.iter().copied()) == VALLEY_FINGERPRINT => Ok(()),
            None => Err(Error::failure("the thickness is not the recorded one")),
        }
    }
}
