//! The CPU back end: generated C, built by the system's compiler and run by a pool of threads.

mod allocation;
mod compiler;
mod float_mode;
mod module;
mod pool;
mod queue;
mod seats;

use std::num::NonZero;
use std::sync::Arc;

pub(super) use self::allocation::Allocation;
use self::compiler::Compiler;
use self::pool::Pool;
use self::queue::CpuQueue;
use super::cache::Cache;
use super::host_caches::HostCaches;
use super::report::Class;
use super::{Backend, DeviceReport, Kernel, Memory, Queue, energy, host};
use crate::plan::{Dialect, Target};
use crate::{Error, Result};

/// More than any node has cores, so a larger count is a mistake.
const MAX_THREADS: usize = 4096;

pub(super) struct Cpu {
    compiler: &'static Compiler,
    cache: Cache,
    pool: Arc<Pool>,
    host_caches: HostCaches,
}

impl Cpu {
    pub fn open(threads: usize, cache: Cache) -> Result<Self> {
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(Error::Usage(format!("the number of threads must be from 1 to {MAX_THREADS}, not {threads}")));
        }
        let compiler = Compiler::system()?;
        let pool =
            Pool::new(threads).map_err(|error| Error::Device(format!("cannot start {threads} threads: {error}")))?;
        Ok(Self { compiler, cache, pool: Arc::new(pool), host_caches: HostCaches::find() })
    }

    pub fn description(&self) -> String {
        describe(self.compiler, self.pool.threads())
    }
}

impl Backend for Cpu {
    fn target(&self) -> Target {
        let lanes = self.compiler.vectors.lanes;
        Target {
            dialect: Dialect::C,
            lanes,
            workers: self.pool.threads(),
            max_group_size: 1,
            local_bytes: 0,
            max_arguments: usize::MAX,
            has_exact_singles: true,
            private_cache_bytes: self.host_caches.private_bytes,
            shared_cache_bytes: self.host_caches.shared_bytes,
        }
    }

    fn memory(&self) -> Result<Memory> {
        Ok(host::memory())
    }

    fn compile(&self, source: &str, kernel_names: &[String]) -> Result<Vec<Kernel>> {
        module::load(&self.compiler.compile(source, &self.cache)?, kernel_names, &self.cache)
    }

    fn queue(&self, huge_pages: bool) -> Result<Box<dyn Queue>> {
        Ok(Box::new(CpuQueue::new(self.pool.clone(), huge_pages)))
    }

    fn energy_joules(&self) -> Option<f64> {
        energy::of_processors()
    }
}

pub(super) fn default_threads() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS)
}

pub(super) fn report() -> DeviceReport {
    let (description, problem) = match Compiler::system() {
        Ok(compiler) => (describe(compiler, default_threads()), None),
        Err(error) => (host::processor_name(), Some(error.to_string())),
    };
    let memory_bytes = host::total_memory_bytes();
    DeviceReport { name: "cpu".to_owned(), description, memory_bytes, class: Class::Cpu, problem }
}

fn describe(compiler: &Compiler, threads: usize) -> String {
    let plural = if threads == 1 { "" } else { "s" };
    format!("{}, {threads} thread{plural}, {}", compiler.processor, compiler.vectors.name)
}
