//! A block's code, compiled for its device.

use std::sync::{Arc, OnceLock};

use super::code::Code;
use super::parallel::in_parallel;
use super::routines::RoutineId;
use crate::Result;
use crate::device::{Backend, Kernel};
use crate::emit::{HALO_KERNEL, halo_source};

pub(super) struct Executable {
    pub code: Code,
    pub backend: Arc<dyn Backend>,
    kernels: Vec<OnceLock<Vec<Kernel>>>,
    halo_kernel: OnceLock<Kernel>,
}

impl Executable {
    pub fn new(code: Code, backend: Arc<dyn Backend>) -> Self {
        Self {
            kernels: code.units.iter().map(|_| OnceLock::new()).collect(),
            halo_kernel: OnceLock::new(),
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

    pub fn halo_kernel(&self) -> Result<&Kernel> {
        if let Some(kernel) = self.halo_kernel.get() {
            return Ok(kernel);
        }
        let mut kernels = self.backend.compile(&halo_source(&self.code.setting.target), &[HALO_KERNEL.to_owned()])?;
        Ok(self.halo_kernel.get_or_init(|| kernels.remove(0)))
    }

    /// The longest go first.
    pub fn compile_together(&self, mut routines: Vec<RoutineId>, at_once: usize) -> Result<()> {
        routines.sort_by_key(|id| std::cmp::Reverse(self.code.units[id.0].module.source.len()));
        routines
            .chunks(at_once)
            .flat_map(|some| in_parallel(some, |&routine| self.kernels(routine).map(drop)))
            .collect()
    }
}
