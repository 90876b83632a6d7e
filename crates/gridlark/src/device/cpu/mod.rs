//! The CPU back end: generated C, built by the system's compiler and run by a pool of threads.
//!
//! A machine without a compiler can use the kernels that another has precompiled into a shared cache. It poses as that
//! other machine: its compiler's identity gives the names of the entries, and its cache sizes give the same plans.

mod allocation;
mod compiler;
mod kernel;
mod leader;
mod pinning;
mod pool;
mod queue;

use std::sync::Arc;

pub(super) use self::allocation::Allocation;
use self::compiler::Compiler;
use self::kernel::CpuKernel;
use self::leader::Leader;
use self::pool::Pool;
use self::queue::CpuQueue;
use super::cache::{Cache, Key};
use super::cores::{self, HostCaches, MAX_THREADS};
use super::report::Class;
use super::{Allotment, Backend, Device, DeviceReport, Kernel, Memory, Queue, energy, host};
use crate::plan::{Dialect, Rates, Target};
use crate::{Error, Result};

struct Cpu {
    compiler: &'static Compiler,
    cache: Cache,
    pool: Arc<Pool>,
    host_caches: HostCaches,
    allotment: Allotment,
}

pub(super) fn open(allotment: Allotment, cache: Cache) -> Result<Device> {
    let threads = allotment.thread_count();
    if !(1..=MAX_THREADS).contains(&threads) {
        return Err(Error::Usage(format!("the number of threads must be from 1 to {MAX_THREADS}, not {threads}")));
    }
    let compiler = Compiler::of_system()?;
    let pool = Pool::new(threads, &allotment.cores)
        .map_err(|error| Error::Device(format!("cannot start {threads} threads: {error}")))?;
    let recalled = compiler.absence.as_ref().and_then(|_| cache.recall(&caches_key(&allotment)));
    let host_caches = recalled.unwrap_or_else(|| allotment.caches());
    let name = allotment.node.map_or_else(|| "cpu".to_owned(), |node| format!("cpu/node{node}"));
    let cpu = Cpu { compiler, cache: cache.clone(), pool: Arc::new(pool), host_caches, allotment };
    Ok(Device::new(name, describe(compiler, threads), cpu, cache))
}

fn caches_key(allotment: &Allotment) -> Key {
    let (threads, has_crowd) = (allotment.thread_count().to_string(), allotment.crowd.is_some().to_string());
    Key::new(&["the caches that were planned for, in JSON", &threads, &has_crowd])
}

impl Backend for Cpu {
    fn target(&self) -> Target {
        Target {
            dialect: Dialect::C,
            rates: Rates::CORE,
            lanes: self.compiler.lanes,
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
        CpuKernel::load(&self.compiler.compile(source, &self.cache)?, kernel_names, &self.cache)
    }

    fn queue(&self) -> Result<Box<dyn Queue>> {
        let own_core = self.allotment.node.and(self.allotment.cores.first().copied());
        Ok(Box::new(CpuQueue::new(self.pool.clone(), Leader::new(own_core)?)))
    }

    fn precompile(&self, source: &str, _: &[String]) -> Result<()> {
        self.compiler.remember(&self.cache)?;
        self.cache.remember(&caches_key(&self.allotment), &self.host_caches)?;
        self.compiler.compile(source, &self.cache.keeping()).map(drop)
    }

    fn energy_joules(&self) -> Option<f64> {
        energy::of_processors()
    }
}

pub(super) fn report() -> DeviceReport {
    let (description, problem) = match Compiler::of_system() {
        Ok(compiler) => {
            let limit = if compiler.absence.is_some() { ", precompiled kernels only" } else { "" };
            (describe(compiler, cores::usable()) + limit, None)
        }
        Err(error) => (host::processor_name(), Some(error.to_string())),
    };
    DeviceReport { problem, ..DeviceReport::new(Class::Cpu, "cpu".to_owned(), description, host::total_memory_bytes()) }
}

/// A rough rate for arithmetic in f64: a vector in each cycle of each thread. Without a compiler it is zero.
pub(super) fn operations_per_second(threads: usize) -> f64 {
    const CYCLES_PER_SECOND: f64 = 3e9;
    Compiler::of_system().map_or(0.0, |compiler| (threads * compiler.lanes) as f64 * CYCLES_PER_SECOND)
}

fn describe(compiler: &Compiler, threads: usize) -> String {
    let plural = if threads == 1 { "" } else { "s" };
    format!("{}, {threads} thread{plural}, {}", compiler.processor, compiler.vectors)
}
