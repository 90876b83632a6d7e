//! OpenCL text to kernels, by way of the cache.

use std::sync::{Arc, Mutex};

use opencl3::error_codes::{CL_BUILD_PROGRAM_FAILURE, ClError};
use opencl3::program::Program;

use super::connection::Connection;
use super::devices::REQUIRED_EXTENSIONS;
use crate::Result;
use crate::device::Kernel;
use crate::device::cache::Key;
use crate::device::toolchain::on_deep_stack;

/// Compiling this much twice costs little, and a binary spares each later run the preprocessor.
const SHORT_SOURCE_BYTES: usize = 32 << 10;

/// Arguments are set on the kernel object itself, so queues take turns with it. It keeps its program alive.
pub(super) type ClKernel = Mutex<BoundKernel>;

pub(super) struct BoundKernel {
    pub handle: opencl3::kernel::Kernel,
    /// What each argument is known to hold: a buffer's serial number, or a uniform's value.
    arguments: Vec<Option<u64>>,
}

impl BoundKernel {
    /// Calls the driver only if the argument changes, which `identity` tells.
    ///
    /// # Safety
    /// `value` must have the type of the kernel's parameter.
    pub unsafe fn bind<T>(&mut self, position: usize, identity: u64, value: &T) -> Result<(), ClError> {
        if self.arguments.len() <= position {
            self.arguments.resize(position + 1, None);
        }
        if self.arguments[position].take() != Some(identity) {
            // SAFETY: the caller vouches for the type.
            unsafe { self.handle.set_arg(position as u32, value) }?;
        }
        self.arguments[position] = Some(identity);
        Ok(())
    }
}

pub(super) fn compile(connection: &Connection, source: &str, kernel_names: &[String]) -> Result<Vec<Kernel>> {
    let Connection { device, cache, .. } = connection;
    // Oclgrind crashes if two threads build at once.
    static BUILDING: Mutex<()> = Mutex::new(());
    let _guard = device.is_simulator.then(|| BUILDING.lock());
    let keeps_binary = !device.caches_programs || source.len() < SHORT_SOURCE_BYTES;
    // OpenCL has no build option against contraction, only this pragma.
    let extensions = REQUIRED_EXTENSIONS.map(|name| format!("#pragma OPENCL EXTENSION {name} : enable\n")).concat();
    let source = format!("#pragma OPENCL FP_CONTRACT OFF\n{extensions}{source}");
    // Warnings are off because some drivers print them.
    let division = if device.target.has_exact_single_division { " -cl-fp32-correctly-rounded-divide-sqrt" } else { "" };
    let options = format!("-cl-std=CL1.2 -w{division}");

    let key = Key::new(&[&device.identity, &options, &source]);
    // A driver may refuse a binary that it once made; the source then serves.
    let program = match cache.get(&key).and_then(|binary| from_binary(connection, &binary, &options).ok()) {
        Some(program) => program,
        None => {
            let program = on_deep_stack(&source, || from_source(connection, &source, &options))?;
            let binaries = if keeps_binary { program.get_binaries().unwrap_or_default() } else { Vec::new() };
            binaries.first().filter(|binary| !binary.is_empty()).inspect(|binary| cache.put(&key, binary));
            program
        }
    };

    let find = |name: &String| -> Result<Kernel> {
        let kernel = opencl3::kernel::Kernel::create(&program, name);
        let handle = kernel.map_err(connection.failed_to(&format!("find the kernel `{name}`")))?;
        Ok(Arc::new(ClKernel::new(BoundKernel { handle, arguments: Vec::new() })))
    };
    kernel_names.iter().map(find).collect()
}

fn from_binary(connection: &Connection, binary: &[u8], options: &str) -> Result<Program, ClError> {
    let devices = connection.context.devices();
    // SAFETY: the device is the context's own, and the cache's key and checksum show that it made this binary.
    let mut program = unsafe { Program::create_from_binary(&connection.context, devices, &[binary]) }?;
    program.build(devices, options)?;
    Ok(program)
}

fn from_source(connection: &Connection, source: &str, options: &str) -> Result<Program> {
    let failed = connection.failed_to("build kernels");
    let mut program = Program::create_from_source(&connection.context, source).map_err(&failed)?;
    match program.build(connection.context.devices(), options) {
        Ok(()) => Ok(program),
        Err(ClError(CL_BUILD_PROGRAM_FAILURE)) => {
            let log = program.get_build_log(connection.device.handle.id()).unwrap_or_default();
            let log = format!("{log}\n{}\n", connection.device.identity);
            Err(connection.cache.rejection(&connection.device.report.name, "kernels.cl", source, &log))
        }
        Err(error) => Err(failed(error)),
    }
}
