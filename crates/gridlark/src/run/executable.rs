//! A block's code, compiled for its device.

use std::sync::{Arc, OnceLock};

use super::code::Code;
use super::parallel::in_parallel;
use super::routines::RoutineId;
use crate::Result;
use crate::device::{Backend, Kernel};
use crate::emit::{COUNT_KERNEL, HALO_KERNEL, count_source, halo_source};
use crate::graph::Definition;
use crate::plan::Target;

pub(super) struct Executable {
    pub code: Code,
    pub backend: Arc<dyn Backend>,
    kernels: Vec<OnceLock<Vec<Kernel>>>,
    helpers: [OnceLock<Kernel>; 2],
}

/// A kernel that a table drives, and that is the same for every model.
#[derive(Clone, Copy)]
pub(super) enum Helper {
    MoveHalos,
    CountNonFinite,
}

impl Helper {
    /// Those that a model needs on so many blocks.
    pub fn needed(definition: &Definition, blocks: usize) -> Vec<Self> {
        let all = [(Self::MoveHalos, blocks > 1), (Self::CountNonFinite, definition.watches_fields())];
        all.into_iter().filter_map(|(helper, is_needed)| is_needed.then_some(helper)).collect()
    }

    /// Also the names of its kernels.
    pub fn source(self, target: &Target) -> (String, Vec<String>) {
        match self {
            Self::MoveHalos => (halo_source(target), vec![HALO_KERNEL.to_owned()]),
            Self::CountNonFinite => (count_source(target), vec![COUNT_KERNEL.to_owned()]),
        }
    }
}

impl Executable {
    pub fn new(code: Code, backend: Arc<dyn Backend>) -> Self {
        Self {
            kernels: code.units.iter().map(|_| OnceLock::new()).collect(),
            helpers: Default::default(),
            code,
            backend,
        }
    }

    /// One for each of the routine's calls. They are compiled on first use.
    pub fn kernels(&self, routine: RoutineId) -> Result<&[Kernel]> {
        let (module, known) = (&self.code.units[routine.0].module, &self.kernels[routine.0]);
        if let Some(kernels) = known.get() {
            return Ok(kernels);
        }
        let names = module.names();
        let kernels = if names.is_empty() { Vec::new() } else { self.backend.compile(&module.source, &names)? };
        Ok(known.get_or_init(|| kernels))
    }

    /// It is compiled on first use.
    pub fn helper(&self, helper: Helper) -> Result<&Kernel> {
        let known = &self.helpers[helper as usize];
        if let Some(kernel) = known.get() {
            return Ok(kernel);
        }
        let (source, names) = helper.source(&self.code.setting.target);
        let mut kernels = self.backend.compile(&source, &names)?;
        Ok(known.get_or_init(|| kernels.remove(0)))
    }

    /// The longest go first.
    pub fn compile_together(&self, mut routines: Vec<RoutineId>, helpers: &[Helper], at_once: usize) -> Result<()> {
        routines.sort_by_key(|id| std::cmp::Reverse(self.code.units[id.0].module.source.len()));
        let compile = |&job: &usize| match routines.get(job) {
            Some(&routine) => self.kernels(routine).map(drop),
            None => self.helper(helpers[job - routines.len()]).map(drop),
        };
        Vec::from_iter(0..routines.len() + helpers.len())
            .chunks(at_once)
            .flat_map(|some| in_parallel(some, compile))
            .collect()
    }
}
