//! A model, planned for this rank's blocks.

use std::ops::Range;
use std::sync::Arc;
use std::thread;

use super::agenda::Agenda;
use super::code::{Code, narrowed};
use super::executable::{Executable, Helper};
use super::halos::mailbox_words;
use super::memory::require_memory;
use super::parallel::in_parallel;
use super::routines::Routines;
use crate::cluster::Blocks;
use crate::device::Backend;
use crate::graph::IeeeMode;
use crate::plan::choose_stepping;
use crate::{Choices, Cluster, Ranks, Result};

pub(super) struct Division {
    pub ranks: Ranks,
    pub blocks: Arc<Blocks>,
    pub agenda: Agenda,
    pub local: Range<usize>,
    /// One for each of the `local` blocks.
    pub executables: Vec<Arc<Executable>>,
    /// Likewise.
    pub mailbox_words: Vec<u128>,
}

impl Division {
    /// Plans the `local` blocks, which are all of a rank's unless nothing is to run. Collective.
    pub fn plan(
        routines: &Arc<Routines>,
        cluster: &Cluster,
        blocks: &Arc<Blocks>,
        local: Range<usize>,
        choices: &Choices,
    ) -> Result<Self> {
        let _mode = IeeeMode::enter();
        let plan = |choices: &Choices| {
            let agenda = agree_on_agenda(routines, cluster, blocks, choices)?;
            let executables =
                local.clone().map(|block| plan_block(&agenda, cluster, blocks, block, choices).map(Arc::new));
            let (ranks, executables) = (cluster.ranks().clone(), cluster.ranks().agree(executables.collect())?);
            let mailbox_words = local.clone().map(|block| mailbox_words(&agenda, blocks, block)).collect();
            Ok(Self { ranks, blocks: blocks.clone(), agenda, local: local.clone(), executables, mailbox_words })
        };
        let mut division: Self = plan(choices)?;
        // Speed gives way to fitting at all.
        let frugal = Choices { steps_per_pass: Some(1), look_ahead: Some(false), ..Choices::default() };
        for fallback in [frugal.clone(), Choices { in_place: Some(true), ..frugal }] {
            if cluster.require_real().is_err() || division.require_memory(cluster).is_ok() {
                break;
            }
            division = plan(&choices.clone().or(&fallback))?;
        }
        Ok(division)
    }

    /// The words in each buffer of each of the `local` blocks.
    pub fn buffer_words(&self) -> impl Iterator<Item = Vec<u128>> {
        let blocks = self.executables.iter().zip(&self.mailbox_words);
        blocks.map(|(executable, &mailbox)| [executable.code.buffer_words(), vec![mailbox]].concat())
    }

    pub fn memory_bytes(&self) -> u64 {
        u64::try_from(8 * self.buffer_words().flatten().sum::<u128>()).unwrap_or(u64::MAX)
    }

    /// Collective.
    pub fn require_memory(&self, cluster: &Cluster) -> Result<()> {
        let needs = self.local.clone().map(|block| cluster.device_of(block)).zip(self.buffer_words());
        require_memory(&self.ranks, &needs.collect::<Vec<_>>())
    }

    /// Compiles the routines that nearly every run needs. Collective.
    pub fn compile(&self) -> Result<()> {
        const PER_BLOCK: usize = 8;
        // More compilers than cores even out their times, but with a rank on each core they would fill the memory.
        let plenty = || thread::available_parallelism().map_or(0, |cores| 2 * cores.get()).max(PER_BLOCK);
        let compilers = self.ranks.share_of_cores().unwrap_or_else(plenty);
        let helpers = Helper::needed(&self.agenda.routines.definition, self.blocks.count());
        let compile =
            |it: &Arc<Executable>| it.compile_together(self.agenda.usual(), &helpers, compilers.min(PER_BLOCK));
        let at_once = (compilers / PER_BLOCK).max(1);
        self.ranks.agree(self.executables.chunks(at_once).flat_map(|some| in_parallel(some, compile)).collect())
    }
}

/// The largest block, which has most to lose, decides for all how steps are cut into routines. Collective.
pub(super) fn agree_on_agenda(
    routines: &Arc<Routines>,
    cluster: &Cluster,
    blocks: &Blocks,
    choices: &Choices,
) -> Result<Agenda> {
    let lead = (0..blocks.count()).rev().max_by_key(|&block| blocks.subdomain(block).cells.wide_count()).unwrap_or(0);
    let block = if cluster.local.contains(&lead) { lead } else { cluster.local.start };
    let target = cluster.ranks().agree(narrowed(backend_of(cluster, block).target(), choices))?;
    let choose = |choices: &Choices| choose_stepping(&routines.definition, blocks.subdomain(block), &target, choices);

    let own = (block == lead).then(|| choose(choices));
    let mut decision =
        own.as_ref().map_or([0; 3], |it| [it.fused_steps as u64, it.carried.len() as u64, it.sleep.is_ok().into()]);
    cluster.ranks().combine(&mut decision, false);
    let decided = Choices {
        steps_per_pass: Some(decision[0] as u8),
        look_ahead: Some(decision[1] > 0),
        sleep: Some(decision[2] > 0),
        ..choices.clone()
    };
    let is_overruled = own.is_none() && decided.sleep == Some(false) && choices.sleep != Some(false);
    let mut stepping = own.unwrap_or_else(|| choose(&decided));
    if is_overruled {
        stepping.sleep = Err("those of the largest block do not".to_owned());
    }
    Agenda::new(routines.clone(), stepping)
}

pub(super) fn plan_block(
    agenda: &Agenda,
    cluster: &Cluster,
    blocks: &Blocks,
    block: usize,
    choices: &Choices,
) -> Result<Executable> {
    let backend = backend_of(cluster, block);
    let code = Code::generate(agenda, agenda.view(blocks.subdomain(block)), backend.target(), choices)?;
    Ok(Executable::new(code, backend.clone()))
}

fn backend_of(cluster: &Cluster, block: usize) -> &Arc<dyn Backend> {
    cluster.device_of(block).backend().expect("the interpreter is never planned for")
}
