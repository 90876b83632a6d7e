//! A model, compiled for its devices.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::arrays::GlobalArrays;
use super::code::{Code, ModuleName, Unit, narrowed};
use super::compiled::Compiled;
use super::device_routines::DeviceRoutines;
use super::engine::Engine;
use super::explain::{Explanation, explain};
use super::interpreted::Interpreted;
use super::listing::{PassListing, list_passes};
use super::memory::require_memory;
use super::partition::PartitionedProgram;
use super::quantities::{check_type, index_of};
use super::routines::Routines;
use super::{Simulation, shares};
use crate::cluster::Blocks;
use crate::device::compile_cuda;
use crate::graph::{IeeeMode, Subdomain, Word, peak_words, warnings};
use crate::plan::{StepChooser, Target};
use crate::{Choices, Cluster, Element, Error, Model, Result};

/// Larger grids are refused without planning, so that the planner's arithmetic cannot overflow.
const MAX_CELLS: u128 = 1 << 50;
/// The plan of a sweep grows with its block, so beyond this many cells the states must be seen to fit first.
const MAX_SWEPT_CELLS: u128 = 1 << 32;

/// A model that is ready to run on a [`Device`](crate::Device) or a [`Cluster`]. It starts any number of independent
/// simulations.
///
/// With several ranks, compiling, explaining and starting are collective, and an error on any rank is an error on all.
#[derive(Clone)]
pub struct Program {
    pub(super) cluster: Cluster,
    pub(super) routines: Arc<Routines>,
    pub(super) blocks: Arc<Blocks>,
    /// The interpreter has none.
    pub(super) partition: Option<Arc<PartitionedProgram>>,
    pub(super) parameters: Vec<Word>,
    /// As they were given.
    pub(super) choices: Choices,
    /// The shares that blocks get if all their cells are awake.
    pub(super) speeds: Vec<f64>,
}

impl Program {
    /// Checks, plans and compiles `model`. A single block gets the choices that [`Program::tune`] has remembered for
    /// it, if any. A grid that does not fit the devices is refused first.
    #[track_caller]
    pub fn compile(model: &Model, cluster: impl Into<Cluster>) -> Result<Self> {
        let cluster = cluster.into();
        let routines = routines_of(model, &cluster)?;
        let tuned = (cluster.block_count() == 1).then(|| routines.tuned_for(&cluster.devices()[0]));
        Self::plan(routines, cluster, &tuned.flatten().unwrap_or_default())?.built()
    }

    /// Like [`Program::compile`], with these choices in place of any tuned ones. The results are the same.
    #[track_caller]
    pub fn compile_with(model: &Model, cluster: impl Into<Cluster>, choices: &Choices) -> Result<Self> {
        let cluster = cluster.into();
        Self::plan(routines_of(model, &cluster)?, cluster, choices)?.built()
    }

    /// Says how [`Program::compile_with`] would run the steps, in a block of this rank with as many neighbours as any.
    /// It compiles and allocates nothing, so shares that have yet to be measured are taken to be equal.
    #[track_caller]
    pub fn explain(model: &Model, cluster: impl Into<Cluster>, choices: &Choices) -> Result<Explanation> {
        Ok(explain(&Self::plan_one_block(model, cluster.into(), choices)?))
    }

    /// The same block's steps after each of the compiler's passes, from the graph to the host program.
    #[track_caller]
    pub fn explain_passes(model: &Model, cluster: impl Into<Cluster>, choices: &Choices) -> Result<Vec<PassListing>> {
        list_passes(&Self::plan_one_block(model, cluster.into(), choices)?)
    }

    #[track_caller]
    fn plan_one_block(model: &Model, cluster: Cluster, choices: &Choices) -> Result<PartitionedProgram> {
        let routines = routines_of(model, &cluster)?;
        if cluster.devices()[0].backend().is_none() {
            return Err(Error::Usage("the interpreter has no plan to explain; name another device".to_owned()));
        }
        let shares = shares::known(&routines, &cluster).unwrap_or_else(|| vec![1.0; cluster.block_count()]);
        let blocks = divide(&routines, &cluster, &shares)?;
        let block = blocks.middle().clamp(cluster.local.start, cluster.local.end - 1);
        PartitionedProgram::plan(&routines, &cluster, &blocks, block..block + 1, choices)
    }

    /// Compiles every CUDA kernel of `model` for an architecture such as `sm_90`, and returns how many there are.
    ///
    /// It needs NVRTC but no GPU, so a test can call it on any machine.
    #[track_caller]
    pub fn check_cuda(model: &Model, architecture: &str, choices: &Choices) -> Result<usize> {
        let routines = Arc::new(Routines::new(model.definition()?)?);
        if routines.cells() > MAX_CELLS {
            return Err(Error::Usage(format!("a grid of {} cells is too large for any GPU", routines.cells())));
        }
        let (whole, target) =
            (Subdomain::whole(routines.definition.graph.shape), narrowed(Target::TYPICAL_CUDA, choices)?);
        let (definition, free_bytes) = (&routines.definition, f64::INFINITY);
        let stepping = StepChooser { definition, subdomain: whole, target: &target, choices, free_bytes }.choose();
        let on_device = DeviceRoutines::new(routines.clone(), stepping)?;
        let code = Code::generate(&on_device, on_device.view(whole), target, choices)?;
        for helper in ModuleName::helpers(&routines.definition, 2) {
            compile_cuda(&code.module(helper).source, architecture)?;
        }
        let modules = code.units.iter().map(|unit| &unit.module).filter(|module| !module.functions.is_empty());
        modules.map(|module| compile_cuda(&module.source, architecture).map(|_| module.launches().count())).sum()
    }

    /// What is legal in the model but probably a mistake, such as a test of an index that no point passes. Each names
    /// its line. The library prints nothing, so a program should show these.
    pub fn warnings(&self) -> Vec<String> {
        warnings(&self.routines.list)
    }

    /// The devices that simulations run on.
    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    /// The cells of each block, in the order of the ranks and of their devices.
    pub fn blocks(&self) -> Vec<Vec<Range<usize>>> {
        let ranges = |Subdomain { shape, cells }| {
            (0..shape.rank).map(|axis| cells.low[axis] as usize..cells.high[axis] as usize).collect()
        };
        (0..self.blocks.count()).map(|block| ranges(self.blocks.subdomain(block))).collect()
    }

    /// The device memory that each simulation takes on this rank.
    pub fn memory_bytes(&self) -> u64 {
        let interpreted = || u64::try_from(8 * self.interpreters_words().iter().sum::<u128>()).unwrap_or(u64::MAX);
        self.partition.as_ref().map_or_else(interpreted, |partition| partition.memory_bytes())
    }

    /// A run that is cut into several calls, to look for signals between them, is fastest if each ends on a multiple of
    /// this many steps. Shorter calls cannot fuse as many steps.
    #[doc(hidden)]
    pub fn stride(&self) -> u64 {
        self.steps_in_period().max(1)
    }

    /// Changes the value that a parameter has when later simulations start, which their initial state may depend on.
    pub fn set<E: Element>(&mut self, parameter: &str, value: E) -> Result<()> {
        let declared = self.routines.definition.own_parameters();
        let index = index_of("parameter", parameter, declared.iter().map(|known| &known.name))?;
        check_type::<E>(parameter, declared[index].ty)?;
        self.parameters[index] = value.to_word();
        Ok(())
    }

    /// Allocates a simulation and gives it its initial state.
    pub fn start(&self) -> Result<Simulation> {
        let (ranks, _mode) = (self.cluster.ranks(), IeeeMode::enter());
        ranks.require_same("their parameters", &self.parameters)?;
        self.require_memory()?;
        let engine: Box<dyn Engine> = match &self.partition {
            Some(partition) => Box::new(Compiled::start(partition, &self.parameters)?),
            None => Box::new(Interpreted::start(self.routines.clone(), &self.parameters)?),
        };
        let arrays = GlobalArrays { ranks: ranks.clone(), blocks: self.blocks.clone(), engine };
        Simulation::start(&self.routines, arrays, &self.parameters)
    }

    pub(super) fn plan(routines: Arc<Routines>, cluster: Cluster, choices: &Choices) -> Result<Self> {
        cluster.require_real()?;
        cluster.ranks().require_same("their choices", choices.to_string())?;
        let trial = |shares: &[f64]| {
            let program = Self::plan_with_shares(routines.clone(), cluster.clone(), shares, choices)?.built()?;
            shares::rates(&mut program.start()?, program.steps_in_period())
        };
        let shares =
            shares::known(&routines, &cluster).map_or_else(|| shares::measure(&routines, &cluster, trial), Ok)?;
        Self::plan_with_shares(routines, cluster, &shares, choices)
    }

    pub(super) fn plan_with_shares(
        routines: Arc<Routines>,
        cluster: Cluster,
        shares: &[f64],
        choices: &Choices,
    ) -> Result<Self> {
        let parameters = routines.definition.parameters.iter().map(|parameter| parameter.value).collect();
        let blocks = divide(&routines, &cluster, shares)?;
        let plan =
            |_| PartitionedProgram::plan(&routines, &cluster, &blocks, cluster.local.clone(), choices).map(Arc::new);
        let partition = cluster.devices()[0].backend().map(plan).transpose()?;
        Ok(Self { cluster, routines, blocks, partition, parameters, choices: choices.clone(), speeds: shares.to_vec() })
    }

    /// Compiles the routines that nearly every run needs.
    pub(super) fn built(self) -> Result<Self> {
        self.require_memory()?;
        if let Some(partition) = &self.partition {
            let helpers = ModuleName::helpers(&self.routines.definition, self.blocks.count());
            partition
                .compile(partition.routines.usual().into_iter().map(ModuleName::Routine).chain(helpers).collect())?;
        }
        Ok(self)
    }

    /// That of this rank's first block.
    pub(super) fn code(&self) -> Option<&Code> {
        Some(&self.partition.as_ref()?.executables[0].code)
    }

    /// The routines that a long run repeats, with those of their loops.
    pub(super) fn period(&self) -> impl Iterator<Item = &Unit> {
        self.partition.iter().flat_map(|partition| {
            let parts = partition.routines.period().into_iter().flat_map(|id| partition.routines.with_loops(id));
            parts.map(|id| &partition.executables[0].code.units[id.0])
        })
    }

    pub(super) fn steps_in_period(&self) -> u64 {
        let steps =
            self.partition.iter().flat_map(|it| it.routines.period().into_iter().map(|id| it.routines.steps_in(id)));
        steps.sum::<usize>() as u64
    }

    fn interpreters_words(&self) -> Vec<u128> {
        vec![self.routines.state_words(), self.routines.list.iter().map(peak_words).max().unwrap_or(0)]
    }

    fn require_memory(&self) -> Result<()> {
        match &self.partition {
            Some(partition) => partition.require_memory(&self.cluster),
            None => require_memory(self.cluster.ranks(), &[(&self.cluster.devices()[0], self.interpreters_words())]),
        }
    }
}

/// Collective.
#[track_caller]
fn routines_of(model: &Model, cluster: &Cluster) -> Result<Arc<Routines>> {
    let routines = cluster.ranks().agree(model.definition().and_then(Routines::new))?;
    cluster.ranks().require_same("their model, so perhaps in their input", &routines)?;
    Ok(Arc::new(routines))
}

/// Collective.
pub(super) fn divide(routines: &Routines, cluster: &Cluster, shares: &[f64]) -> Result<Arc<Blocks>> {
    let is_huge = routines.definition.is_implicit() && routines.cells() / shares.len() as u128 > MAX_SWEPT_CELLS;
    if routines.cells() > MAX_CELLS || is_huge {
        let share = if is_huge { shares[cluster.local.start] / shares.iter().sum::<f64>() } else { 1.0 };
        let words = routines.cells().max(routines.state_words()) / (1.0 / share).ceil() as u128;
        require_memory(cluster.ranks(), &[(&cluster.devices()[0], vec![words])])?;
    }
    cluster.divide(routines.definition.graph.shape, &routines.list, shares).map(Arc::new)
}

impl fmt::Debug for Program {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Program").field("cluster", &self.cluster).finish_non_exhaustive()
    }
}
