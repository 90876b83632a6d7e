//! A model's code, compiled for one device.

use std::sync::{Arc, OnceLock};

use super::code::Code;
use super::parallel::in_parallel;
use super::routines::RoutineId;
use crate::Result;
use crate::device::{Backend, Kernel};

pub(super) struct Executable {
    pub code: Code,
    pub backend: Arc<dyn Backend>,
    kernels: Vec<OnceLock<Vec<Kernel>>>,
}

impl Executable {
    pub fn new(code: Code, backend: Arc<dyn Backend>) -> Self {
        Self { kernels: code.units.iter().map(|_| OnceLock::new()).collect(), code, backend }
    }

    /// One for each of the routine's calls. They are compiled on first use.
    pub fn kernels(&self, routine: RoutineId) -> Result<&[Kernel]> {
        let (module, known) = (&self.code.units[routine.0].module, &self.kernels[routine.0]);
        if let Some(kernels) = known.get() {
            return Ok(kernels);
        }
        let names: Vec<String> = module.calls.iter().map(|call| call.name.clone()).collect();
        let kernels = if names.is_empty() { Vec::new() } else { self.backend.compile(&module.source, &names)? };
        Ok(known.get_or_init(|| kernels))
    }

    pub fn compile_together(&self, routines: &[RoutineId]) -> Result<()> {
        const AT_ONCE: usize = 8;
        routines
            .chunks(AT_ONCE)
            .flat_map(|some| in_parallel(some, |&routine| self.kernels(routine).map(drop)))
            .collect()
    }
}
