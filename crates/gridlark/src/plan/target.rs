//! All that the planner and the emitters know about a device.

/// The language that a device's kernels are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    C,
    OpenCl,
    Cuda,
}

#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub dialect: Dialect,
    /// Doubles in the widest vector: 8 with AVX-512, 4 with AVX2 and FMA, else 2. Work-items have 1.
    pub lanes: usize,
    /// Threads of a CPU, or compute units of an OpenCL or CUDA device.
    pub workers: usize,
    /// The most work-items in a work-group.
    pub max_group_size: usize,
    /// Local memory that a kernel may declare.
    pub local_bytes: usize,
    /// The most buffers that a kernel may take.
    pub max_arguments: usize,
    /// One worker's share of the largest cache that it does not share with all the others.
    pub private_cache_bytes: usize,
    /// The last cache before memory.
    pub shared_cache_bytes: usize,
}

impl Target {
    /// For compiling without a GPU to ask. Every CUDA device has these limits; only the number of workers varies.
    pub const TYPICAL_CUDA: Self = Self {
        dialect: Dialect::Cuda,
        lanes: 1,
        workers: 128,
        max_group_size: 1024,
        local_bytes: 48 << 10,
        max_arguments: 512,
        private_cache_bytes: 128 << 10,
        shared_cache_bytes: 32 << 20,
    };
}
