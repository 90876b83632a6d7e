//! The scheme as a call for a host model.

use std::fmt;

use gridlark::{Cluster, Precision, Program, Simulation};

use super::batches::{Batches, agree};
use super::variables::{MAX_LAYERS, Variable};
use super::{Atmosphere, Error, Fluxes, Tables, model};

/// The scheme, compiled once for a device or a cluster.
pub struct Solver {
    cluster: Cluster,
    batch: usize,
    layers: usize,
    precision: Precision,
    tables: Tables,
    adds_air_above: bool,
    /// `None` only if compiling for the air above has failed. The next run then tries again.
    compiled: Option<(Simulation, Batches)>,
    fluxes: Fluxes,
}

impl Solver {
    /// One for columns of up to `layers` layers. The devices hold `batch` sunlit columns at a time, over all ranks, and
    /// more go through in further batches. Collective.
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
        let (cluster, tables, fluxes) = (cluster.into(), tables.clone(), Fluxes::default());
        let mut solver =
            Self { cluster, batch, layers, precision, tables, adds_air_above: true, compiled: None, fluxes };
        solver.make_room(layers)?;
        Ok(solver)
    }

    /// The layers that its arrays have.
    pub fn layers(&self) -> usize {
        self.layers
    }

    /// Says whether a column whose top pressure is more than 5 hPa gets a layer of standard air and ozone above it, as it
    /// does by default. Without that, the results are those of NASA's code, whose first layer then heats far too much.
    pub fn set_air_above(&mut self, is_added: bool) {
        self.adds_air_above = is_added;
    }

    /// The fluxes in any number of columns. Where it is night they are zero, and only `mu0` is looked at.
    ///
    /// Round-off just outside a variable's range is clipped in a copy, and [`Fluxes::warnings`] says so. The first run that
    /// needs [the air above](Self::set_air_above) compiles the scheme again, with room for that layer.
    ///
    /// Collective. Each rank gives its own columns, or none, and the ranks share the sunlit ones evenly.
    pub fn run(&mut self, atmosphere: &Atmosphere) -> Result<&Fluxes, Error> {
        agree(self.cluster.ranks(), self.check(atmosphere))?;
        let lacks_air = self.adds_air_above && (0..atmosphere.columns).any(|it| atmosphere.lacks_air_above(it));
        self.make_room(self.layers + usize::from(!self.cluster.ranks().all(!lacks_air)))?;

        let (simulation, batches) = self.compiled.as_mut().expect("it has just been compiled");
        self.fluxes.reset(atmosphere.columns, atmosphere.layers);
        for batch in &batches.divide(atmosphere, self.adds_air_above) {
            batches.load(simulation, atmosphere, batch, &mut self.fluxes.warnings)?;
            simulation.run(1)?;
            batches.collect(simulation, batch, &mut self.fluxes)?;
        }
        let outcome = self.fluxes.first_senseless().map_or(Ok(()), |column| Err(Error::Extreme { column }));
        agree(self.cluster.ranks(), outcome).map(|()| &self.fluxes)
    }

    fn check(&self, atmosphere: &Atmosphere) -> Result<(), Error> {
        if atmosphere.layers != self.layers {
            return Err(Error::Arrays(format!("the solver is for {} layers, not {}", self.layers, atmosphere.layers)));
        }
        atmosphere.check_arrays()?;
        Ok(atmosphere.check_limits(Variable::Mu0)?)
    }

    /// Compiles a model of so many layers, unless the present one has enough. A host whose columns all reach high enough
    /// thus never pays for an added layer. Collective.
    fn make_room(&mut self, layers: usize) -> Result<(), Error> {
        // A smaller model is freed first, since the device may not have the memory for both.
        self.compiled.take_if(|(_, batches)| batches.layers < layers);
        if self.compiled.is_none() {
            let model = model(self.batch, layers, &self.tables);
            model.set_precision(self.precision);
            let program = Program::compile(&model, &self.cluster)?;
            self.compiled = Some((program.start()?, Batches::new(&program, layers)));
        }
        Ok(())
    }
}

impl fmt::Debug for Solver {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Solver").field("batch", &self.batch).finish_non_exhaustive()
    }
}
