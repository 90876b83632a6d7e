//! Where kernels run.
//!
//! [`Device`] is the public handle, and `backend` says what lies behind it. `cpu`, `cuda` and `opencl` each implement
//! that, and find their compiler and driver at run time. All three keep what they compile in `cache`.

mod backend;
mod buffers;
pub(crate) mod cache;
pub(crate) mod cores;
mod cpu;
mod cuda;
mod deep_stack;
mod energy;
mod eviction;
mod handle;
mod host;
mod host_caches;
mod names;
mod opencl;
mod privacy;
mod ranking;
mod report;

#[cfg(test)]
mod conformance;
#[cfg(test)]
pub(crate) mod testing;

pub(crate) use backend::*;
pub(crate) use cuda::compile_cuda;
pub use handle::Device;
pub(crate) use host::free_host_bytes;
pub(crate) use names::{Allotment, open_devices};
pub(crate) use ranking::survey;
pub use report::DeviceReport;
