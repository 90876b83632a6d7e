//! The CPU back end: generated C, built by the system's compiler and run by a pool of threads.

mod affinity;
mod allocation;
mod compiler;
mod detached;
mod module;
mod pool;
mod precompiled;
mod queue;

use std::num::NonZero;
use std::sync::{Arc, LazyLock};

pub(super) use self::affinity::Affinity;
pub(super) use self::allocation::Allocation;
use self::compiler::Compiler;
use self::detached::Detached;
use self::pool::Pool;
use self::queue::CpuQueue;
use super::cache::Cache;
use super::host_caches::HostCaches;
use super::report::Class;
use super::{Backend, DeviceReport, Kernel, Memory, Queue, energy, host};
use crate::plan::{Dialect, Rates, Target};
use crate::{Error, Result};

/// More than any node has cores, so a larger count is a mistake.
const MAX_THREADS: usize = 4096;

pub(super) struct Cpu {
    compiler: &'static Compiler,
    cache: Cache,
    pool: Arc<Pool>,
    host_caches: HostCaches,
    affinity: Affinity,
}

impl Cpu {
    pub fn open(affinity: Affinity, cache: Cache) -> Result<Self> {
        let threads = affinity.threads;
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(Error::Usage(format!("the number of threads must be from 1 to {MAX_THREADS}, not {threads}")));
        }
        let compiler = system_compiler()?;
        let pool = Pool::new(threads, &affinity.cores)
            .map_err(|error| Error::Device(format!("cannot start {threads} threads: {error}")))?;
        let recalled = compiler.absence.as_ref().and_then(|_| precompiled::recall_caches(&affinity, &cache));
        let host_caches = recalled.unwrap_or_else(|| affinity.caches());
        Ok(Self { compiler, cache, pool: Arc::new(pool), host_caches, affinity })
    }
}

impl Backend for Cpu {
    fn name(&self) -> String {
        self.affinity.node.map_or_else(|| "cpu".to_owned(), |node| format!("cpu/node{node}"))
    }

    fn description(&self) -> String {
        describe(self.compiler, self.pool.threads())
    }

    fn target(&self) -> Target {
        let lanes = self.compiler.vectors.lanes;
        Target {
            dialect: Dialect::C,
            rates: Rates::CORE,
            lanes,
            workers: self.pool.threads(),
            max_group_size: 1,
            local_bytes: 0,
            max_arguments: usize::MAX,
            has_subnormal_singles: true,
            has_exact_single_division: true,
            may_unroll_barriers: false,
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

    fn queue(&self) -> Result<Box<dyn Queue>> {
        let queue = CpuQueue::new(self.pool.clone());
        match self.affinity.cores.first().filter(|_| self.affinity.node.is_some()) {
            Some(&core) => Ok(Box::new(Detached::new(queue, core)?)),
            None => Ok(Box::new(queue)),
        }
    }

    fn precompile(&self, source: &str, _: &[String]) -> Result<()> {
        precompiled::remember(self.compiler, &self.affinity, self.host_caches, &self.cache)?;
        self.compiler.compile(source, &self.cache.keeping()).map(drop)
    }

    fn energy_joules(&self) -> Option<f64> {
        energy::of_processors()
    }
}

/// The installed compiler, or else the one that precompiled kernels. It is asked about itself once in a process.
fn system_compiler() -> Result<&'static Compiler> {
    static SYSTEM: LazyLock<Result<Compiler>> = LazyLock::new(|| {
        Compiler::installed().or_else(|absence| precompiled::recall_compiler(absence, &Cache::for_user()))
    });
    SYSTEM.as_ref().map_err(Error::clone)
}

pub(super) fn default_threads() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS)
}

pub(super) fn report() -> DeviceReport {
    let (description, problem) = match system_compiler() {
        Ok(compiler) => {
            let limit = if compiler.absence.is_some() { ", precompiled kernels only" } else { "" };
            (describe(compiler, default_threads()) + limit, None)
        }
        Err(error) => (host::processor_name(), Some(error.to_string())),
    };
    let memory_bytes = host::total_memory_bytes();
    DeviceReport {
        name: "cpu".to_owned(),
        description,
        memory_bytes,
        class: Class::Cpu,
        problem,
        slow_doubles: None,
        has_watchdog: false,
    }
}

/// A rough rate for arithmetic in f64: a vector in each cycle of each thread. Without a compiler it is zero.
pub(super) fn operations_per_second(threads: usize) -> f64 {
    const CYCLES_PER_SECOND: f64 = 3e9;
    system_compiler().map_or(0.0, |compiler| (threads * compiler.vectors.lanes) as f64 * CYCLES_PER_SECOND)
}

fn describe(compiler: &Compiler, threads: usize) -> String {
    let plural = if threads == 1 { "" } else { "s" };
    format!("{}, {threads} thread{plural}, {}", compiler.processor, compiler.vectors.name)
}
