//! The scheme as a call for a host model.

use std::fmt;

use gridlark::{Cluster, Precision, Program, Simulation};

use super::batches::Batches;
use super::variables::MAX_LAYERS;
use super::{Atmosphere, Error, Fluxes, Tables, model};

/// The scheme, compiled once for a device or a cluster.
pub struct Solver {
    simulation: Simulation,
    batches: Batches,
    fluxes: Fluxes,
}

impl Solver {
    /// One for columns of up to `layers` layers. The devices hold `batch` sunlit columns at a time, over all ranks, and
    /// more go through in turns. Collective.
    pub fn new(
        cluster: impl Into<Cluster>,
        batch: usize,
        layers: usize,
        precision: Precision,
        tables: &Tables,
    ) -> Result<Self, Error> {
        if batch == 0 || !(1..=MAX_LAYERS).contains(&layers) {
            let limits = format!("a batch of at least one column, and from 1 to {MAX_LAYERS} layers");
            return Err(Error::Arrays(format!("a solver needs {limits}, not {batch} columns of {layers}")));
        }
        let model = model(batch, layers, tables);
        model.set_precision(precision);
        let program = Program::compile(&model, cluster)?;
        Ok(Self { simulation: program.start()?, batches: Batches::new(&program, layers), fluxes: Fluxes::default() })
    }

    /// The layers that its arrays have.
    pub fn layers(&self) -> usize {
        self.batches.layers
    }

    /// The fluxes in any number of columns. Where it is night they are zero, and only `mu0` is looked at.
    ///
    /// Collective. Each rank gives its own columns, or none, and the ranks share the sunlit ones evenly.
    pub fn run(&mut self, atmosphere: &Atmosphere) -> Result<&Fluxes, Error> {
        let batches = self.batches.divide(atmosphere)?;
        self.fluxes.reset(atmosphere.columns, atmosphere.layers);
        for batch in &batches {
            self.batches.load(&mut self.simulation, atmosphere, batch)?;
            self.simulation.run(1)?;
            self.batches.collect(&mut self.simulation, batch, &mut self.fluxes)?;
        }
        let outcome = self.fluxes.first_senseless().map_or(Ok(()), |column| Err(Error::Extreme { column }));
        self.batches.agree(outcome).map(|()| &self.fluxes)
    }
}

impl fmt::Debug for Solver {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Solver").field("batch", &self.batches.capacity()).finish_non_exhaustive()
    }
}
