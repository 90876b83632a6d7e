//! A model, compiled for its devices.

use std::ops::Range;
use std::sync::Arc;

use super::executor::Executor;
use super::interpreted::Interpreted;
use super::memory::require_memory;
use super::quantities::{check_type, look_up};
use super::{Decomposition, Engine, GlobalArrays, Pace, Partition, Routines};
use super::{Simulation, shares};
use crate::graph::{IeeeMode, Subdomain, Word, peak_words, warnings};
use crate::{Choices, Cluster, Element, Model, Result};

/// A model that is ready to run on a [`Device`](crate::Device) or a [`Cluster`]. It starts any number of independent
/// simulations.
///
/// With several ranks, compiling, explaining and starting are collective, and an error on any rank is an error on all.
#[derive(Clone, derive_more::Debug)]
#[debug("Program {{ cluster: {:?}, .. }}", decomposition.cluster)]
pub struct Program {
    pub(super) decomposition: Arc<Decomposition>,
    /// The interpreter has none.
    pub(super) partition: Option<Arc<Partition>>,
    pub(super) parameters: Vec<Word>,
    /// The shares that blocks get if all their cells are awake.
    pub(super) speeds: Vec<f64>,
}

impl Program {
    /// Checks, plans and compiles `model`. A single block gets the choices that [`Program::tune`] has remembered for
    /// it, if any. A grid that does not fit the devices is refused first.
    #[track_caller]
    pub fn compile(model: &Model, cluster: impl Into<Cluster>) -> Result<Self> {
        let cluster = cluster.into();
        let routines = Routines::new(model, cluster.ranks())?;
        let tuned = (cluster.block_count() == 1).then(|| routines.tuned_for(&cluster.devices()[0]));
        Self::plan(routines.into(), cluster, &tuned.flatten().unwrap_or_default())?.built()
    }

    /// Like [`Program::compile`], with these choices in place of any tuned ones. The results are the same.
    #[track_caller]
    pub fn compile_with(model: &Model, cluster: impl Into<Cluster>, choices: &Choices) -> Result<Self> {
        let cluster = cluster.into();
        Self::plan(Routines::new(model, cluster.ranks())?.into(), cluster, choices)?.built()
    }

    /// What is legal in the model but probably a mistake, such as a test of an index that no point passes. Each names
    /// its line. The library prints nothing, so a program should show these.
    pub fn warnings(&self) -> Vec<String> {
        warnings(&self.decomposition.routines.list)
    }

    /// The devices that simulations run on.
    pub fn cluster(&self) -> &Cluster {
        &self.decomposition.cluster
    }

    /// The cells of each block, in the order of the ranks and of their devices.
    pub fn blocks(&self) -> Vec<Vec<Range<usize>>> {
        let ranges = |Subdomain { shape, cells }| {
            (0..shape.rank).map(|axis| cells.low[axis] as usize..cells.high[axis] as usize).collect()
        };
        (0..self.cluster().block_count()).map(|block| ranges(self.decomposition.blocks.subdomain(block))).collect()
    }

    /// The device memory that each simulation takes on this rank.
    pub fn memory_bytes(&self) -> u64 {
        u64::try_from(8 * self.buffer_words().iter().flatten().sum::<u128>()).unwrap_or(u64::MAX)
    }

    /// How to cut a run into calls, to look for signals between them. Ranks get the same.
    #[doc(hidden)]
    pub fn pace(&self) -> Pace {
        let Some(Partition { routines, codes, .. }) = self.partition.as_deref() else { return Pace::new(1, None) };
        let (period, is_alone) = (routines.period(), self.cluster().block_count() == 1);
        let periods = codes[0].periods_together(&period).unwrap_or(1);
        // Only the data can say how long a loop takes.
        let has_loops = self.decomposition.routines.definition.graph.holds(|op| op.body().is_some());
        let seconds = (is_alone && !has_loops).then(|| periods as f64 * codes[0].seconds(&period));
        Pace::new(periods as u64 * self.stride(), seconds)
    }

    /// Calls of fewer steps than this cannot fuse as many.
    pub(super) fn stride(&self) -> u64 {
        self.partition.as_ref().map_or(1, |partition| partition.routines.steps_in_period() as u64)
    }

    /// Changes the value that a parameter has when later simulations start, which their initial state may depend on.
    pub fn set<E: Element>(&mut self, parameter: &str, value: E) -> Result<()> {
        let (index, array) = look_up("parameter", parameter, self.decomposition.routines.parameters())?;
        check_type::<E>(parameter, array.ty)?;
        self.parameters[index] = value.to_word();
        Ok(())
    }

    /// Allocates a simulation and gives it its initial state.
    pub fn start(&self) -> Result<Simulation> {
        let (ranks, _mode) = (self.cluster().ranks(), IeeeMode::enter());
        ranks.require_same("their parameters", &self.parameters)?;
        require_memory(self.cluster(), &self.buffer_words())?;
        let engine: Box<dyn Engine> = match &self.partition {
            Some(partition) => Box::new(ranks.agree(Executor::new(partition.clone()))?),
            None => Box::new(Interpreted::new(self.decomposition.routines.clone())),
        };
        Simulation::start(GlobalArrays { decomposition: self.decomposition.clone(), engine }, &self.parameters)
    }

    pub(super) fn plan(routines: Arc<Routines>, cluster: Cluster, choices: &Choices) -> Result<Self> {
        cluster.require_real()?;
        cluster.ranks().require_same("their choices", choices.to_string())?;
        let plan = |shares: &[f64]| {
            let decomposition = Decomposition::new(routines.clone(), cluster.clone(), shares, choices)?;
            Self::plan_blocks(decomposition, cluster.local.clone(), shares.to_vec())
        };
        let trial = |shares: &[f64]| {
            let program = plan(shares)?.built()?;
            shares::rates(&mut program.start()?, program.stride())
        };
        plan(&shares::known(&routines, &cluster).map_or_else(|| shares::measure(&routines, &cluster, trial), Ok)?)
    }

    /// It can run only if the `blocks` are all of this rank's.
    pub(super) fn plan_blocks(decomposition: Decomposition, blocks: Range<usize>, speeds: Vec<f64>) -> Result<Self> {
        let decomposition = Arc::new(decomposition);
        let parameters = decomposition.routines.definition.parameters.iter().map(|it| it.value).collect();
        let plan = |_| Partition::plan(decomposition.clone(), blocks).map(Arc::new);
        let partition = decomposition.cluster.devices()[0].backend().map(plan).transpose()?;
        Ok(Self { decomposition, partition, parameters, speeds })
    }

    /// Compiles the routines that nearly every run needs.
    pub(super) fn built(self) -> Result<Self> {
        require_memory(self.cluster(), &self.buffer_words())?;
        self.partition.iter().try_for_each(|partition| partition.compile(&partition.routines.usual()))?;
        Ok(self)
    }

    /// Only for a program on devices.
    pub(super) fn partition(&self) -> &Partition {
        self.partition.as_ref().expect("the interpreter has been refused")
    }

    /// The words in each buffer of each block that has been planned.
    fn buffer_words(&self) -> Vec<Vec<u128>> {
        let routines = &self.decomposition.routines;
        let Some(partition) = &self.partition else {
            return vec![vec![routines.state_words(), routines.list.iter().map(peak_words).max().unwrap_or(0)]];
        };
        let blocks = partition.codes.iter().zip(&partition.halos.buffer_words);
        blocks.map(|(code, &halos)| [code.buffer_words(), vec![halos as u128]].concat()).collect()
    }
}
