//! A model, compiled for a device.

use std::fmt;
use std::sync::Arc;

use super::Simulation;
use super::code::{Code, Unit};
use super::compiled::Compiled;
use super::engine::Engine;
use super::executable::Executable;
use super::explain::{Explanation, explain};
use super::interpreted::Interpreted;
use super::routines::Routines;
use super::tune::recall;
use crate::device::compile_cuda;
use crate::graph::{Type, Word, peak_words};
use crate::plan::Target;
use crate::{Choices, Device, Element, Error, Model, Result};

/// Larger grids are refused without planning, so that the planner's arithmetic cannot overflow.
const MAX_CELLS: u128 = 1 << 50;

/// A model that is ready to run on one device. It starts any number of independent simulations.
#[derive(Clone)]
pub struct Program {
    device: Device,
    routines: Arc<Routines>,
    /// The interpreter has none.
    executable: Option<Arc<Executable>>,
    parameters: Vec<Word>,
}

impl Program {
    /// Checks, plans and compiles `model`, with the choices that [`Program::tune`] has remembered for it, if any. A
    /// grid that does not fit the device is refused first.
    #[track_caller]
    pub fn compile(model: &Model, device: Device) -> Result<Self> {
        let routines = Routines::new(model.definition()?)?;
        let choices = recall(&routines, &device).unwrap_or_default();
        Self::plan(Arc::new(routines), device, &choices)?.built()
    }

    /// Like [`Program::compile`], with these choices in place of any tuned ones. The results are the same.
    #[track_caller]
    pub fn compile_with(model: &Model, device: Device, choices: &Choices) -> Result<Self> {
        Self::plan(Arc::new(Routines::new(model.definition()?)?), device, choices)?.built()
    }

    /// Says how [`Program::compile_with`] would run the steps. It compiles and allocates nothing.
    #[track_caller]
    pub fn explain(model: &Model, device: &Device, choices: &Choices) -> Result<Explanation> {
        let program = Self::plan(Arc::new(Routines::new(model.definition()?)?), device.clone(), choices)?;
        let no_plan = || Error::Usage("the interpreter has no plan to explain; name another device".to_owned());
        Ok(explain(&program.routines, program.code().ok_or_else(no_plan)?, program.memory_bytes()))
    }

    /// Compiles every CUDA kernel of `model` for an architecture such as `sm_90`, and returns how many there are.
    ///
    /// It needs NVRTC but no GPU, so a test can call it on any machine.
    #[track_caller]
    pub fn check_cuda(model: &Model, architecture: &str, choices: &Choices) -> Result<usize> {
        let routines = Routines::new(model.definition()?)?;
        if routines.cells() > MAX_CELLS {
            return Err(Error::Usage(format!("a grid of {} cells is too large for any GPU", routines.cells())));
        }
        let code = Code::generate(&routines, Target::TYPICAL_CUDA, choices)?;
        let modules = code.units.iter().map(|unit| &unit.module).filter(|module| !module.calls.is_empty());
        modules.map(|module| compile_cuda(&module.source, architecture).map(|_| module.calls.len())).sum()
    }

    /// The device that simulations run on.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The device memory that each simulation takes.
    pub fn memory_bytes(&self) -> u64 {
        u64::try_from(8 * self.buffer_words().iter().sum::<u128>()).unwrap_or(u64::MAX)
    }

    /// Changes the value that a parameter has when later simulations start, which their initial state may depend on.
    pub fn set<E: Element>(&mut self, parameter: &str, value: E) -> Result<()> {
        let declared = &self.routines.definition.parameters;
        let index = declared.iter().position(|declared| declared.name == parameter);
        let index = index.ok_or_else(|| unknown("parameter", parameter, declared.iter().map(|known| &known.name)))?;
        check_type::<E>(parameter, declared[index].ty)?;
        self.parameters[index] = value.to_word();
        Ok(())
    }

    /// Allocates a simulation and gives it its initial state.
    pub fn start(&self) -> Result<Simulation> {
        self.require_memory(&self.buffer_words())?;
        let engine: Box<dyn Engine> = match &self.executable {
            Some(executable) => Box::new(Compiled::start(self.routines.clone(), executable.clone(), &self.parameters)?),
            None => Box::new(Interpreted::start(self.routines.clone(), self.parameters.clone())),
        };
        Ok(Simulation::new(self.routines.clone(), engine))
    }

    pub(super) fn plan(routines: Arc<Routines>, device: Device, choices: &Choices) -> Result<Self> {
        let parameters = routines.definition.parameters.iter().map(|parameter| parameter.value).collect();
        let mut program = Self { device, routines, executable: None, parameters };
        let cells = program.routines.cells();
        if cells > MAX_CELLS {
            program.require_memory(&[cells.max(program.routines.state_words())])?;
        }
        if let Some(backend) = program.device.backend() {
            let mut code = Code::generate(&program.routines, backend.target(), choices)?;
            // Speed gives way to fitting at all.
            if (code.pass.is_some() || code.refresh.is_some()) && program.require_memory(&code.buffer_words()).is_err()
            {
                let frugal = Choices { steps_per_pass: Some(1), look_ahead: Some(false), ..Choices::default() };
                code = Code::generate(&program.routines, backend.target(), &choices.clone().or(&frugal))?;
            }
            program.executable = Some(Arc::new(Executable::new(code, backend.clone())));
        }
        Ok(program)
    }

    /// Compiles the routines that nearly every run needs.
    pub(super) fn built(self) -> Result<Self> {
        self.require_memory(&self.buffer_words())?;
        self.executable.iter().try_for_each(|it| it.compile_together(&it.code.usual(&self.routines)))?;
        Ok(self)
    }

    pub(super) fn code(&self) -> Option<&Code> {
        Some(&self.executable.as_ref()?.code)
    }

    /// The routines that a long run repeats.
    pub(super) fn round(&self) -> impl Iterator<Item = &Unit> {
        self.code().into_iter().flat_map(|code| code.round(&self.routines).into_iter().map(|id| &code.units[id.0]))
    }

    fn buffer_words(&self) -> Vec<u128> {
        match &self.executable {
            Some(executable) => executable.code.buffer_words(),
            None => {
                let working = self.routines.list.iter().map(peak_words).max();
                vec![self.routines.state_words(), working.unwrap_or(0)]
            }
        }
    }

    fn require_memory(&self, buffer_words: &[u128]) -> Result<()> {
        let memory = self.device.memory()?;
        let (all, largest) = (buffer_words.iter().sum::<u128>(), buffer_words.iter().copied().max().unwrap_or(0));
        let (device, needed, free) = if 8 * all > memory.free_bytes.into() {
            (self.device.name().to_owned(), 8 * all, memory.free_bytes)
        } else if 8 * largest > memory.largest_buffer_bytes.into() {
            (format!("a single buffer of {}", self.device.name()), 8 * largest, memory.largest_buffer_bytes)
        } else {
            return Ok(());
        };
        Err(Error::OutOfMemory { device, needed, free })
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Program").field("device", &self.device).finish_non_exhaustive()
    }
}

pub(super) fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a String>) -> Error {
    let known: Vec<String> = known.map(|name| format!("`{name}`")).collect();
    let known = if known.is_empty() { "none".to_owned() } else { known.join(", ") };
    Error::Usage(format!("the model has no {kind} named `{name}`; it has {known}"))
}

pub(super) fn check_type<E: Element>(name: &str, ty: Type) -> Result<()> {
    let host_type = |ty: Type| match ty {
        Type::Real | Type::Single => "f64",
        Type::Int => "i64",
        Type::Bool => "bool",
    };
    if host_type(E::TYPE) == host_type(ty) {
        Ok(())
    } else {
        Err(Error::Usage(format!("`{name}` holds {}, not {}", host_type(ty), host_type(E::TYPE))))
    }
}
