//! The Tessina landslide as a benchmark, alone and repeated a hundred times. Without its data, the valley stands in.

use std::convert::identity;
use std::sync::Arc;

use gridlark::{Model, Simulation};
use gridlark_app::{Benchmark, Error, Result, agree};

use super::maps::fetch;
use super::sample::{STANDARD_STEPS, Sample};
use super::{Map, NEVER, Rules, Slide, model};

pub const SMALL: Landslide = Landslide { name: "landslide-small", tiled_to: None };
/// The size of the stress test of De Rango et al.
pub const LARGE: Landslide = Landslide { name: "landslide", tiled_to: Some([3730, 3593]) };

#[derive(Clone, Copy)]
pub struct Landslide {
    name: &'static str,
    tiled_to: Option<[usize; 2]>,
}

impl Landslide {
    pub(super) fn slide(self, sample: &Sample, rules: Rules) -> Slide {
        let slide = sample.terrain.slide(rules);
        let tiled = |map: Map| -> Map {
            let original = self.original(sample);
            Arc::new(move |cell| map(original(cell)))
        };
        let cells = self.tiled_to.unwrap_or(slide.cells);
        Slide { cells, ground: tiled(slide.ground), source: tiled(slide.source), ..slide }
    }

    /// Collective.
    pub(super) fn verify_against(self, sample: &Sample, simulation: &mut Simulation) -> Result<()> {
        let (lost, ranks) = (simulation.get("lost")?, simulation.ranks().clone());
        let fold = |name, values: Vec<f64>, elsewhere| agree(&ranks, self.fold(sample, name, &values, elsewhere));
        let thickness = fold("thickness", fetch(simulation, "thickness", identity)?, 0.0)?;
        let peak = fold("peak", fetch(simulation, "peak", identity)?, 0.0)?;
        let arrival = fold("arrival", fetch(simulation, "arrival", |step: i64| step as f64)?, NEVER.into())?;
        agree(&ranks, if ranks.is_first() { sample.check([&thickness, &peak, &arrival], lost) } else { Ok(()) })
    }

    /// Finds the sample's cell that a cell is a copy of. The copies begin in the north-west.
    fn original(self, sample: &Sample) -> impl Fn([usize; 2]) -> [usize; 2] + use<> {
        let [columns, rows] = sample.window.clone();
        move |[x, y]| match self.tiled_to {
            Some([_, height]) => [columns.start + x % columns.len(), rows.end - 1 - (height - 1 - y) % rows.len()],
            None => [x, y],
        }
    }

    /// Fails unless all copies of a cell have one value, and gives those on the sample's grid.
    pub(super) fn fold(self, sample: &Sample, name: &str, values: &[f64], elsewhere: f64) -> Result<Vec<f64>> {
        let ([width, _], original) = (sample.terrain.shape(), self.original(sample));
        let columns = self.tiled_to.map_or(width, |[columns, _]| columns);
        let mut folded = vec![None; sample.terrain.source().len()];
        for (index, &value) in values.iter().enumerate() {
            let [x, y] = original([index % columns, index / columns]);
            if *folded[y * width + x].get_or_insert(value) != value {
                let cell = sample.terrain.place().describe_cell(y * width + x);
                return Err(Error::failure(format!("`{name}` differs among the copies of {cell}")));
            }
        }
        Ok(folded.into_iter().map(|value| value.unwrap_or(elsewhere)).collect())
    }
}

impl Benchmark for Landslide {
    fn name(&self) -> &str {
        self.name
    }

    fn prepare(&self) -> Result<Option<String>> {
        Sample::get().map(Sample::remark)
    }

    fn model(&self) -> Model {
        model(&self.slide(Sample::get().expect("a benchmark is prepared before its model is built"), Rules::STANDARD))
    }

    /// The flows spread, so their first steps are the cheapest.
    fn miniature(&self) -> Option<Model> {
        self.tiled_to.map(|size| Self { tiled_to: Some(size.map(|side| side / 5)), ..*self }.model())
    }

    fn steps(&self) -> u64 {
        STANDARD_STEPS
    }

    fn verify(&self, simulation: &mut Simulation) -> Result<()> {
        self.verify_against(Sample::get()?, simulation)
    }
}
