//! Takes each column of a file through the lowest of the models that holds it.
//!
//! The run has the model with the most work, and a [`Solver`] has each of the others.

use gridlark::Precision;
use gridlark_app::{Error, Result, Run, agree};

use super::batches::Batches;
use super::error::SENSELESS;
use super::files::{Profile, side_by_side};
use super::input::{Source, Survey};
use super::{Atmosphere, Fluxes, Solver, Tables};

pub struct Models {
    adds_air_above: bool,
    batches: Batches,
    /// For each of the survey's heights: its layers, its solver unless it is the run's, and its latest results.
    heights: Vec<(usize, Option<Solver>, Fluxes)>,
}

impl Models {
    /// Collective.
    pub fn new(run: &Run, precision: Precision, tables: &Tables, source: &Source, survey: &Survey) -> Result<Self> {
        let (cluster, adds_air_above, mut heights) = (run.program().cluster(), source.adds_air_above(), Vec::new());
        for &height in &survey.heights {
            let batch = source.batch(survey, height).max(cluster.block_count());
            let solver =
                (height != survey.main_height()).then(|| Solver::new(cluster, batch, height.layers, precision, tables));
            let mut solver = solver.transpose()?;
            solver.iter_mut().for_each(|solver| solver.set_air_above(adds_air_above));
            heights.push((height.layers, solver, Fluxes::default()));
        }
        Ok(Self { adds_air_above, batches: Batches::new(run.program(), survey.model_layers()), heights })
    }

    /// The columns that the run's model takes in a step.
    pub fn capacity(&self) -> usize {
        self.batches.capacity()
    }

    /// Whether the run's model takes this column.
    pub fn is_for_run(&self, profile: &Profile) -> bool {
        self.heights.get(self.height_of(profile)).is_some_and(|(_, solver, _)| solver.is_none())
    }

    /// Gives the results that have each column's, and its place in them. Collective.
    pub fn solve(&mut self, run: &mut Run, profiles: &[Profile]) -> Result<Vec<(&Fluxes, usize)>> {
        let (ranks, mut groups) = (run.simulation().ranks().clone(), vec![Vec::new(); self.heights.len()]);
        let mut places = Vec::new();
        for profile in profiles {
            let height = self.height_of(profile);
            places.push((height, groups[height].len()));
            groups[height].push(profile);
        }
        for ((layers, solver, fluxes), group) in self.heights.iter_mut().zip(groups) {
            let atmosphere = side_by_side(&group, *layers);
            let senseless = match solver.as_mut().map(|solver| solver.run(&atmosphere)) {
                None => step(run, &mut self.batches, &atmosphere, self.adds_air_above, fluxes)?,
                Some(Ok(solved)) => {
                    fluxes.clone_from(solved);
                    None
                }
                Some(Err(super::Error::Extreme { column })) => Some(column),
                // The first rank has the columns, and so gives the reason.
                Some(Err(super::Error::Arrays(_))) if !ranks.is_first() => None,
                Some(Err(error @ super::Error::Device(_))) => return Err(error.into()),
                Some(Err(error)) => return agree(&ranks, Err(error.into())),
            };
            let failure = |column: usize| Error::failure(format!("the fluxes of `{}` {SENSELESS}", group[column].name));
            agree(&ranks, senseless.map(failure).map_or(Ok(()), Err))?;
        }
        Ok(places.into_iter().map(|(height, column)| (&self.heights[height].2, column)).collect())
    }

    fn height_of(&self, profile: &Profile) -> usize {
        self.heights.partition_point(|&(layers, ..)| layers < profile.layers())
    }
}

/// Solves columns in the run's own model, and gives the first whose fluxes make no sense.
fn step(
    run: &mut Run,
    batches: &mut Batches,
    atmosphere: &Atmosphere,
    adds_air_above: bool,
    fluxes: &mut Fluxes,
) -> Result<Option<usize>> {
    fluxes.reset(atmosphere.columns, atmosphere.layers);
    for batch in batches.divide(atmosphere, adds_air_above) {
        // The survey has given the warnings.
        batches.load(run.simulation(), atmosphere, &batch, &mut Vec::new())?;
        let step = run.simulation().step();
        run.advance_to(step + 1)?;
        batches.collect(run.simulation(), &batch, fluxes)?;
    }
    Ok(fluxes.first_senseless())
}

impl From<super::Error> for Error {
    fn from(error: super::Error) -> Self {
        if let super::Error::Device(cause) = error { cause.into() } else { Self::input(error) }
    }
}
