//! A block's code, compiled for its device.

use std::sync::{Arc, OnceLock};

use super::code::{Code, ModuleName};
use crate::Result;
use crate::device::{Backend, Kernel};

pub(super) struct Executable {
    pub code: Code,
    pub backend: Arc<dyn Backend>,
    /// Those of the two helpers, and then of each routine.
    kernels: Vec<OnceLock<Vec<Kernel>>>,
}

impl Executable {
    pub fn new(code: Code, backend: Arc<dyn Backend>) -> Self {
        Self { kernels: vec![OnceLock::new(); 2 + code.units.len()], code, backend }
    }

    /// One for each of the module's functions. They are compiled on first use, or taken from the kernel cache.
    pub fn kernels(&self, name: ModuleName) -> Result<&[Kernel]> {
        let known = match name {
            ModuleName::MoveHalos => &self.kernels[0],
            ModuleName::CountNonFinite => &self.kernels[1],
            ModuleName::Routine(routine) => &self.kernels[2 + routine.0],
        };
        if let Some(kernels) = known.get() {
            return Ok(kernels);
        }
        let module = self.code.module(name);
        let kernels = if module.functions.is_empty() {
            Vec::new()
        } else {
            self.backend.compile(&module.source, &module.functions)?
        };
        Ok(known.get_or_init(|| kernels))
    }
}
