//! A partitioned program: a model, planned for each of this rank's blocks.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;
use std::thread;

use super::code::{Code, ModuleName, narrowed};
use super::device_routines::DeviceRoutines;
use super::executable::Executable;
use super::memory::{free_bytes_per_cell, require_memory};
use super::parallel::try_on_threads;
use super::routines::Routines;
use crate::cluster::{Blocks, HaloPlan, hash_of};
use crate::device::Backend;
use crate::graph::IeeeMode;
use crate::host::{Combine, Module, collectives};
use crate::passes::Stepping;
use crate::plan::StepChooser;
use crate::{Choices, Cluster, Ranks, Result};

/// So many compilers may run at once on any machine.
const MIN_COMPILERS: usize = 8;

pub(super) struct PartitionedProgram {
    pub ranks: Ranks,
    pub blocks: Arc<Blocks>,
    pub routines: DeviceRoutines,
    pub local: Range<usize>,
    /// One for each of the `local` blocks.
    pub executables: Vec<Arc<Executable>>,
    /// Likewise, a hash of its hardware.
    kinds: Vec<u64>,
    pub halos: HaloPlan,
}

impl PartitionedProgram {
    /// Plans the `local` blocks, which are all of a rank's unless nothing is to run. Collective.
    pub fn plan(
        model: &Arc<Routines>,
        cluster: &Cluster,
        blocks: &Arc<Blocks>,
        local: Range<usize>,
        choices: &Choices,
    ) -> Result<Self> {
        let _mode = IeeeMode::enter();
        let routines = agree_on_routines(model, cluster, blocks, choices)?;
        let executables =
            local.clone().map(|block| plan_block(&routines, cluster, blocks, block, choices).map(Arc::new));
        let executables: Vec<Arc<Executable>> = cluster.ranks().agree(executables.collect())?;
        let modules: Vec<Vec<&Module>> =
            executables.iter().map(|it| it.code.units.iter().map(|unit| &unit.module).collect()).collect();
        if cfg!(debug_assertions) {
            let outlines =
                Vec::from_iter(modules.iter().map(|own| Vec::from_iter(own.iter().map(|it| collectives(it)))));
            outlines.iter().for_each(|outline| assert_eq!(*outline, outlines[0]));
            cluster.ranks().require_same("their collectives; this is a bug in Gridlark", &outlines[0])?;
        }
        let halos = HaloPlan::new(blocks, local.clone(), &routines.list, &modules);
        let (ranks, kinds) = (cluster.ranks().clone(), cluster.kinds[local.clone()].to_vec());
        Ok(Self { ranks, blocks: blocks.clone(), routines, local: local.clone(), executables, kinds, halos })
    }

    /// The words in each buffer of each of the `local` blocks.
    pub fn buffer_words(&self) -> impl Iterator<Item = Vec<u128>> {
        let blocks = self.executables.iter().zip(&self.halos.buffer_words);
        blocks.map(|(executable, &halos)| [executable.code.buffer_words(), vec![halos as u128]].concat())
    }

    pub fn memory_bytes(&self) -> u64 {
        u64::try_from(8 * self.buffer_words().flatten().sum::<u128>()).unwrap_or(u64::MAX)
    }

    /// Collective.
    pub fn require_memory(&self, cluster: &Cluster) -> Result<()> {
        let needs = self.local.clone().map(|block| cluster.device_of(block)).zip(self.buffer_words());
        require_memory(&self.ranks, &needs.collect::<Vec<_>>())
    }

    /// Compiles these modules for every block. Collective.
    ///
    /// Blocks often have the same text. Each text is compiled by one block on its machine, and the others then find it
    /// in the kernel cache.
    pub fn compile(&self, names: Vec<ModuleName>) -> Result<()> {
        let mut jobs = Vec::new();
        for (executable, kind) in self.executables.iter().zip(&self.kinds) {
            jobs.extend(
                names.iter().map(|&name| (hash_of((kind, &executable.code.module(name).source)), executable, name)),
            );
        }
        jobs.sort_by_key(|&(_, executable, name)| Reverse(executable.code.module(name).source.len()));
        let (texts_of_ranks, own) = self.ranks.gather_on_machine(&Vec::from_iter(jobs.iter().map(|job| job.0)));
        let is_ours = |text: u64| {
            let ranks = Vec::from_iter((0..texts_of_ranks.len()).filter(|&rank| texts_of_ranks[rank].contains(&text)));
            ranks[text as usize % ranks.len()] == own
        };
        let mut seen = HashSet::new();
        let (first, others): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|job| seen.insert(job.0) && is_ours(job.0));

        // More compilers than cores even out their times, but with a rank on each core they would fill the memory.
        let plenty = || thread::available_parallelism().map_or(0, |cores| 2 * cores.get()).max(MIN_COMPILERS);
        let compilers = self.ranks.share_of_cores().unwrap_or_else(plenty);
        let compile = |jobs| {
            try_on_threads(jobs, compilers, |(_, it, name): &(u64, &Arc<Executable>, _)| it.kernels(*name).map(drop))
        };
        self.ranks.agree(compile(&first))?;
        self.ranks.agree(compile(&others))
    }
}

/// The largest block, which has most to lose, decides for all how steps are cut into routines. Collective.
pub(super) fn agree_on_routines(
    model: &Arc<Routines>,
    cluster: &Cluster,
    blocks: &Blocks,
    choices: &Choices,
) -> Result<DeviceRoutines> {
    let lead = (0..blocks.count()).rev().max_by_key(|&block| blocks.subdomain(block).cells.wide_count()).unwrap_or(0);
    let block = if cluster.local.contains(&lead) { lead } else { cluster.local.start };
    let target = cluster.ranks().agree(narrowed(backend_of(cluster, block).target(), choices))?;
    let cells = |block: usize| blocks.subdomain(block).cells.wide_count();
    let free_bytes = match cluster.require_real() {
        Ok(()) => {
            let own = Vec::from_iter(cluster.local.clone().map(|block| (cluster.device_of(block), cells(block))));
            free_bytes_per_cell(cluster.ranks(), &own)? * cells(block) as f64
        }
        Err(_) => f64::INFINITY,
    };
    let (definition, subdomain) = (&model.definition, blocks.subdomain(block));
    let chooser = StepChooser { definition, subdomain, target: &target, choices, free_bytes };

    let own = (block == lead).then(|| chooser.choose());
    let mut decisions = own.as_ref().map_or([0; 4], Stepping::decisions);
    cluster.ranks().all_reduce(&mut decisions, Combine::Max);
    let stepping = own.unwrap_or_else(|| chooser.follow(decisions));
    DeviceRoutines::new(model.clone(), stepping)
}

pub(super) fn plan_block(
    routines: &DeviceRoutines,
    cluster: &Cluster,
    blocks: &Blocks,
    block: usize,
    choices: &Choices,
) -> Result<Executable> {
    let backend = backend_of(cluster, block);
    let code = Code::generate(routines, routines.view(blocks.subdomain(block)), backend.target(), choices)?;
    Ok(Executable::new(code, backend.clone()))
}

fn backend_of(cluster: &Cluster, block: usize) -> &Arc<dyn Backend> {
    cluster.device_of(block).backend().expect("the interpreter is never planned for")
}
