//! Compiles for machines that are not at hand.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use itertools::Itertools;

use super::code::narrowed;
use super::decomposition::{MAX_CELLS, refuse_interpreter};
use super::parallel::{core_count, try_on_threads};
use super::{Code, Decomposition, DeviceRoutines, Routines};
use super::{Program, shares};
use crate::cluster::precompile_shim;
use crate::device::compile_cuda;
use crate::graph::Subdomain;
use crate::host::RoutineId;
use crate::plan::{StepChooser, Target};
use crate::{Choices, Cluster, Error, Model, Ranks, Result, kernel};

impl Program {
    /// Puts all that a run of `model` on `cluster` would compile into the kernel cache, for machines that share that
    /// cache and have no compiler. Returns the number of modules. The cluster is usually [imagined](Cluster::imagine).
    #[track_caller]
    pub fn precompile(model: &Model, cluster: impl Into<Cluster>, choices: &Choices) -> Result<usize> {
        let (routines, cluster) = (Routines::new(model, &Ranks::alone())?, cluster.into());
        refuse_interpreter(&cluster.devices()[0], "compiles nothing")?;
        let unknown = || Error::Usage("shares cannot be measured without running the job, so give them".to_owned());
        let shares = shares::known(&routines, &cluster).ok_or_else(unknown)?;
        let job = Decomposition::new(routines.into(), cluster, &shares, choices)?;
        let routines = job.agree_on_routines(job.free_bytes_per_cell()?)?;
        if job.cluster.rank_count() > 1 {
            precompile_shim()?;
        }

        let (all, kinds) = ((0..routines.list.len()).map(RoutineId).collect_vec(), &job.cluster.kinds);
        let likeness =
            |&block: &usize| (kinds[block], routines.view(job.blocks.subdomain(block)).likeness(&routines.list));
        let (mut seen, mut modules) = (HashSet::new(), Vec::new());
        for block in job.local().unique_by(likeness) {
            for module in job.code_of(block, &routines)?.executables(&all).map(|it| &it.module) {
                for part in module.parts().into_iter().filter(|part| seen.insert((kinds[block], part.source.clone()))) {
                    modules.push((job.backend(block), part.source, module.functions[part.functions].to_vec()));
                }
            }
        }
        modules.sort_by_key(|(_, source, _)| Reverse(source.len()));
        try_on_threads(&modules, core_count(), |(backend, source, functions)| backend.precompile(source, functions))?;
        Ok(modules.len())
    }

    /// Compiles every CUDA kernel of `model` for an architecture such as `sm_90`, and returns how many there are.
    ///
    /// It needs NVRTC but no GPU, so a test can call it on any machine.
    #[track_caller]
    pub fn check_cuda(model: &Model, architecture: &str, choices: &Choices) -> Result<usize> {
        let routines = Arc::new(Routines::new(model, &Ranks::alone())?);
        if routines.cells() > MAX_CELLS {
            return Err(Error::Usage(format!("a grid of {} cells is too large for any GPU", routines.cells())));
        }
        let (definition, target) = (&routines.definition, narrowed(Target::TYPICAL_CUDA, choices)?);
        let subdomain = Subdomain::whole(definition.graph.shape);
        let stepping =
            StepChooser { definition, subdomain, target: &target, choices, free_bytes: f64::INFINITY }.choose();
        let move_halos = kernel::halo_module(&target);
        let code = Code::new(&DeviceRoutines::new(routines.clone(), stepping)?, subdomain, target, choices)?;
        let helpers = code.executables(&[]).map(|it| &it.module).chain([&move_halos]);
        let modules = helpers.chain(code.modules()).collect_vec();
        let parts = modules.iter().flat_map(|module| module.parts()).collect_vec();
        try_on_threads(&parts, core_count(), |part| compile_cuda(&part.source, architecture).map(drop))?;
        Ok(modules.iter().map(|module| module.launches().count()).sum())
    }
}
