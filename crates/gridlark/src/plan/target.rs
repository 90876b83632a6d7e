//! All that planning and lowering know about a device.

/// The language that a device's kernels are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    C,
    OpenCl,
    Cuda,
}

impl Dialect {
    /// Whether a kernel's buffers may share memory. OpenCL leaves that undefined.
    pub fn lets_buffers_overlap(self) -> bool {
        match self {
            Self::C | Self::Cuda => true,
            Self::OpenCl => false,
        }
    }

    /// Whether a worker that has started is sure to go on while another waits for it.
    pub fn lets_workers_wait(self) -> bool {
        match self {
            Self::C | Self::Cuda => true,
            Self::OpenCl => false,
        }
    }
}

/// What the cost model knows of one worker: a core, or a multiprocessor. Only the ratios matter.
///
/// A back end gives what its hardware reports, and the usual figures for the rest. Nothing is timed, so a model has one
/// plan on a device, and finds its kernels in the cache.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rates {
    pub cycles_per_second: f64,
    /// Its share of the memory's bandwidth.
    pub bytes_per_second: f64,
    /// How much faster the last cache is than memory.
    pub cache_speed_up: f64,
    pub launch_seconds: f64,
    /// What a launch costs if one worker takes all of it.
    pub lone_launch_seconds: f64,
    /// How much more a point costs in a tile than in a strip.
    pub tile_penalty: f64,
    /// The latency of an exchange of halos.
    pub exchange_seconds: f64,
    /// Its share of the network's bandwidth.
    pub halo_bytes_per_second: f64,
    /// The 32-bit registers that a multiprocessor's work-items share.
    pub registers: f64,
    /// The most work-items that a multiprocessor holds at once.
    pub resident_items: f64,
}

impl Rates {
    /// A core of a current x86 server.
    pub const CORE: Self = Self {
        cycles_per_second: 3e9,
        bytes_per_second: 12e9,
        lone_launch_seconds: 0.2e-6,
        tile_penalty: 2.0,
        exchange_seconds: 10e-6,
        halo_bytes_per_second: 2e9,
        ..Self::MULTIPROCESSOR
    };

    /// A multiprocessor of an H100.
    pub const MULTIPROCESSOR: Self = Self {
        cycles_per_second: 1.98e9,
        bytes_per_second: 21e9,
        cache_speed_up: 3.0,
        launch_seconds: 3e-6,
        lone_launch_seconds: 3e-6,
        tile_penalty: 3.0,
        exchange_seconds: 40e-6,
        halo_bytes_per_second: 0.08e9,
        registers: 65536.0,
        resident_items: 2048.0,
    };
}

#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub dialect: Dialect,
    pub rates: Rates,
    /// Doubles in the widest vector: 8 with AVX-512, 4 with AVX2 and FMA, else 2. A GPU has 1.
    pub lanes: usize,
    /// Threads of a CPU, or compute units of an OpenCL or CUDA device.
    pub workers: usize,
    /// The most work-items in a work-group.
    pub max_group_size: usize,
    /// Local memory that a kernel may declare.
    pub local_bytes: usize,
    /// The most buffers and uniforms that a kernel may take.
    pub max_arguments: usize,
    /// One worker's share of the largest cache that it does not share with all the others.
    pub private_cache_bytes: usize,
    /// The last cache before memory.
    pub shared_cache_bytes: usize,
    pub has_subnormal_singles: bool,
    /// Whether quotients and square roots are correctly rounded in f32. If not, they are computed in f64.
    pub has_exact_single_division: bool,
    /// PoCL 3.1 loses stores in an unrolled loop with barriers, as it turns a work-group into loops for a CPU.
    pub may_unroll_barriers: bool,
}

impl Target {
    /// The most fields that a kernel can take.
    pub fn max_fields(&self) -> usize {
        // The scalars, the wake times, a workspace, and the tables of tiles and of uniforms. A group of several stages
        // may also take scratch, and so one field less.
        const OTHER_ARGUMENTS: usize = 5;
        self.max_arguments - OTHER_ARGUMENTS
    }

    /// The bandwidth of its memory.
    pub fn bytes_per_second(&self) -> f64 {
        self.rates.bytes_per_second * self.workers as f64
    }

    /// How many work-groups a multiprocessor has room for, if each has so many `items` and so much local memory.
    pub fn room(&self, items: f64, registers_per_item: f64, local_bytes: f64) -> f64 {
        (self.rates.registers / (registers_per_item * items))
            .min(self.rates.resident_items / items)
            .min(4.0 * self.local_bytes as f64 / local_bytes.max(1.0))
    }

    /// Whether a worker is a thread with vectors, as on a CPU, rather than a group of work-items.
    pub fn has_vectors(&self) -> bool {
        self.lanes > 1
    }

    /// For compiling without a GPU to ask. Every CUDA device has these limits; only the number of workers varies.
    pub const TYPICAL_CUDA: Self = Self {
        dialect: Dialect::Cuda,
        rates: Rates::MULTIPROCESSOR,
        lanes: 1,
        workers: 128,
        max_group_size: 1024,
        local_bytes: 48 << 10,
        max_arguments: 512,
        has_subnormal_singles: true,
        has_exact_single_division: true,
        may_unroll_barriers: true,
        private_cache_bytes: 128 << 10,
        shared_cache_bytes: 32 << 20,
    };
}
