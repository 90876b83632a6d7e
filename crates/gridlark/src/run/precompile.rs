//! Fills the kernel cache for a job that will run elsewhere.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;
use std::thread;

use super::code::ModuleName;
use super::parallel::try_on_threads;
use super::partition::{agree_on_routines, plan_block};
use super::program::divide;
use super::routines::Routines;
use super::{Program, shares};
use crate::cluster::precompile_shim;
use crate::{Choices, Cluster, Error, Model, Result};

impl Program {
    /// Puts all that a run of `model` on `cluster` would compile into the kernel cache, for machines that share that
    /// cache and have no compiler. Returns the number of modules. The cluster is usually [imagined](Cluster::imagine).
    #[track_caller]
    pub fn precompile(model: &Model, cluster: impl Into<Cluster>, choices: &Choices) -> Result<usize> {
        let (routines, cluster) = (Arc::new(Routines::new(model.definition()?)?), cluster.into());
        if cluster.devices()[0].backend().is_none() {
            return Err(Error::Usage("the interpreter compiles nothing; name another device".to_owned()));
        }
        let unknown = || Error::Usage("shares cannot be measured without running the job, so give them".to_owned());
        let blocks = divide(&routines, &cluster, &shares::known(&routines, &cluster).ok_or_else(unknown)?)?;
        let on_device = agree_on_routines(&routines, &cluster, &blocks, choices)?;
        if cluster.rank_count() > 1 {
            precompile_shim()?;
        }

        let (mut blocks_seen, mut sources_seen, mut modules) = (HashSet::new(), HashSet::new(), Vec::new());
        for block in cluster.local.clone() {
            let (view, kind) = (on_device.view(blocks.subdomain(block)), cluster.kinds[block]);
            if !blocks_seen.insert((kind, view.likeness(&on_device.list))) {
                continue;
            }
            let executable = plan_block(&on_device, &cluster, &blocks, block, choices)?;
            let helpers =
                ModuleName::helpers(&routines.definition, blocks.count()).map(|it| executable.code.module(it));
            for module in executable.code.units.iter().map(|unit| &unit.module).chain(helpers) {
                if !module.functions.is_empty() && sources_seen.insert((kind, module.source.clone())) {
                    modules.push((executable.backend.clone(), module.source.clone(), module.functions.clone()));
                }
            }
        }
        modules.sort_by_key(|(_, source, _)| Reverse(source.len()));
        let cores = thread::available_parallelism().map_or(1, usize::from);
        try_on_threads(&modules, cores, |(backend, source, functions)| backend.precompile(source, functions))?;
        Ok(modules.len())
    }
}
