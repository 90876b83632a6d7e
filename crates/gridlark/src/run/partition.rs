//! A model, planned for some blocks of its decomposition.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::parallel::{core_count, try_on_threads};
use super::{Code, Decomposition, DeviceRoutines, Executable};
use crate::Result;
use crate::cluster::{HaloPlan, hash_of};
use crate::graph::IeeeMode;
use crate::host::{Part, RoutineId, collectives};

/// So many compilers may run at once on any machine.
const MIN_COMPILERS: usize = 8;
/// A plan that takes at most this share of the free memory has no need to save any.
const AMPLE_SHARE: f64 = 0.5;

pub(super) struct Partition {
    pub decomposition: Arc<Decomposition>,
    pub routines: DeviceRoutines,
    /// One for each block that has been planned.
    pub codes: Vec<Arc<Code>>,
    pub halos: HaloPlan,
}

impl Partition {
    /// Plans these `blocks`, which are all of a rank's unless nothing is to run. Collective.
    ///
    /// Few runs are short of memory, and a GPU is slow to say how much it has. So the first plan assumes enough.
    pub fn plan(decomposition: Arc<Decomposition>, blocks: Range<usize>) -> Result<Self> {
        let partition = Self::plan_within(decomposition.clone(), blocks.clone(), f64::INFINITY)?;
        let free = decomposition.free_bytes_per_cell()?;
        let is_ample = |(block, code): (usize, &Arc<Code>)| {
            8.0 * code.buffer_words().iter().sum::<u128>() as f64
                <= AMPLE_SHARE * free * decomposition.cells_in(block) as f64
        };
        match decomposition.ranks().all(blocks.clone().zip(&partition.codes).all(is_ample)) {
            true => Ok(partition),
            false => Self::plan_within(decomposition, blocks, free),
        }
    }

    fn plan_within(decomposition: Arc<Decomposition>, blocks: Range<usize>, free_bytes_per_cell: f64) -> Result<Self> {
        let (_mode, ranks) = (IeeeMode::enter(), decomposition.ranks());
        let routines = decomposition.agree_on_routines(free_bytes_per_cell)?;
        let codes = blocks.clone().map(|block| decomposition.code_of(block, &routines).map(Arc::new));
        let codes: Vec<Arc<Code>> = ranks.agree(codes.collect())?;
        if cfg!(debug_assertions) {
            let outlines = codes.iter().map(|code| code.modules().map(collectives).collect_vec()).collect_vec();
            outlines.iter().for_each(|outline| assert_eq!(*outline, outlines[0]));
            ranks.require_same("their collectives; this is a bug in Gridlark", &outlines[0])?;
        }
        let modules = codes.iter().map(|code| code.modules().collect()).collect_vec();
        let halos = HaloPlan::new(&decomposition.blocks, blocks, &routines.list, &modules);
        Ok(Self { decomposition, routines, codes, halos })
    }

    /// Compiles these routines and the helpers for every block, unless that has been done. Collective.
    ///
    /// Blocks often have the same text. Each text is compiled by one block on its machine, and the others then find it
    /// in the kernel cache.
    pub fn compile(&self, routines: &[RoutineId]) -> Result<()> {
        let (decomposition, ranks) = (&self.decomposition, self.decomposition.ranks());
        let mut jobs: Vec<(u64, usize, &Executable, Part)> = Vec::new();
        for (block, code) in decomposition.local().zip(&self.codes) {
            let kind = decomposition.cluster.kinds[block];
            for executable in code.executables(routines) {
                let job = |part: Part| (hash_of((kind, &part.source)), block, executable, part);
                jobs.extend(executable.module.parts().into_iter().map(job));
            }
        }
        jobs.sort_by_key(|(.., part)| Reverse(part.source.len()));
        let (texts_of_ranks, own) = ranks.gather_on_machine(&jobs.iter().map(|job| job.0).collect_vec());
        let is_ours = |text: u64| {
            let ranks = texts_of_ranks.iter().positions(|texts| texts.contains(&text)).collect_vec();
            ranks[text as usize % ranks.len()] == own
        };
        let mut seen = HashSet::new();
        let (first, others): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|job| seen.insert(job.0) && is_ours(job.0));

        // More compilers than cores even out their times, but with a rank on each core they would fill the memory.
        let compilers = ranks.share_of_cores().unwrap_or_else(|| MIN_COMPILERS.max(2 * core_count()));
        let compile = |(_, block, executable, part): &(_, _, &Executable, _)| {
            executable.compile(part, decomposition.backend(*block))
        };
        ranks.agree(try_on_threads(&first, compilers, compile))?;
        ranks.agree(try_on_threads(&others, compilers, compile))
    }
}
