//! A model's grid, cut into a block for each device of a cluster.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;

use super::code::narrowed;
use super::memory::{free_bytes_per_cell, require_memory};
use super::parallel::core_count;
use super::{Code, DeviceRoutines, Routines};
use crate::cluster::Blocks;
use crate::device::Backend;
use crate::host::Combine;
use crate::passes::Stepping;
use crate::plan::{Dialect, StepChooser};
use crate::{Choices, Cluster, Device, Error, Ranks, Result};

/// Larger grids are refused without planning, so that the planner's arithmetic cannot overflow.
pub(super) const MAX_CELLS: u128 = 1 << 50;
/// The plan of a sweep grows with its block, so beyond this many cells the states must be seen to fit first.
const MAX_SWEPT_CELLS: u128 = 1 << 32;

pub(super) struct Decomposition {
    pub routines: Arc<Routines>,
    pub cluster: Cluster,
    pub blocks: Blocks,
    /// As they were given.
    pub choices: Choices,
}

impl Decomposition {
    /// Collective.
    pub fn new(routines: Arc<Routines>, cluster: Cluster, shares: &[f64], choices: &Choices) -> Result<Self> {
        let is_huge = routines.definition.is_implicit() && routines.cells() / shares.len() as u128 > MAX_SWEPT_CELLS;
        if routines.cells() > MAX_CELLS || is_huge {
            let share = if is_huge { shares[cluster.local.start] / shares.iter().sum::<f64>() } else { 1.0 };
            let words = routines.cells().max(routines.state_words()) / (1.0 / share).ceil() as u128;
            require_memory(&cluster, &[vec![words]])?;
        }
        let blocks = cluster.divide(routines.definition.graph.shape, &routines.list, shares)?;
        Ok(Self { routines, cluster, blocks, choices: choices.clone() })
    }

    pub fn ranks(&self) -> &Ranks {
        self.cluster.ranks()
    }

    /// The numbers of this rank's blocks.
    pub fn local(&self) -> Range<usize> {
        self.cluster.local.clone()
    }

    /// A block's place among this rank's, if it is one of them.
    pub fn own(&self, block: usize) -> Option<usize> {
        self.local().contains(&block).then(|| block - self.local().start)
    }

    pub fn cells_in(&self, block: usize) -> u128 {
        self.blocks.subdomain(block).cells.wide_count()
    }

    pub fn backend(&self, block: usize) -> &Arc<dyn Backend> {
        self.cluster.device_of(block).backend().expect("the interpreter is never planned for")
    }

    /// The threads that may convert a block's values on their way to and from its device.
    pub fn host_threads(&self, block: usize) -> usize {
        let target = self.backend(block).target();
        let limit = if target.dialect == Dialect::C { target.workers } else { usize::MAX };
        self.ranks().share_of_cores().unwrap_or_else(core_count).min(limit)
    }

    /// Where the job has least. An imagined cluster has no limit. Collective.
    pub fn free_bytes_per_cell(&self) -> Result<f64> {
        let cells = self.local().map(|block| self.cells_in(block)).collect_vec();
        self.cluster.require_real().map_or(Ok(f64::INFINITY), |()| free_bytes_per_cell(&self.cluster, &cells))
    }

    /// The largest block, which has most to lose, decides for all how steps are cut into routines. Collective.
    pub fn agree_on_routines(&self, free_bytes_per_cell: f64) -> Result<DeviceRoutines> {
        let lead = (0..self.blocks.count()).rev().max_by_key(|&block| self.cells_in(block)).unwrap_or(0);
        let block = if self.local().contains(&lead) { lead } else { self.local().start };
        let target = self.ranks().agree(narrowed(self.backend(block).target(), &self.choices))?;
        let free_bytes = free_bytes_per_cell * self.cells_in(block) as f64;
        let (definition, subdomain) = (&self.routines.definition, self.blocks.subdomain(block));
        let chooser = StepChooser { definition, subdomain, target: &target, choices: &self.choices, free_bytes };

        let own = (block == lead).then(|| chooser.choose());
        let mut decisions = own.as_ref().map(Stepping::decisions).unwrap_or_default();
        self.ranks().all_reduce(&mut decisions, Combine::Max);
        DeviceRoutines::new(self.routines.clone(), own.unwrap_or_else(|| chooser.follow(decisions)))
    }

    pub fn code_of(&self, block: usize, routines: &DeviceRoutines) -> Result<Code> {
        Code::new(routines, self.blocks.subdomain(block), self.backend(block).target(), &self.choices)
    }
}

/// `lack` says what the interpreter cannot do.
pub(super) fn refuse_interpreter(device: &Device, lack: &str) -> Result<()> {
    device.backend().map(drop).ok_or_else(|| Error::Usage(format!("the interpreter {lack}; name another device")))
}
