//! Where kernels run.
//!
//! [`Device`] is the public handle, and `open` makes one from a name. `backend` says what lies behind the handle.
//! `cpu`, `cuda` and `opencl` each implement that, and find their compiler and driver at run time. All three keep what
//! they compile in `cache`, and must pass the tests in `conformance`.

mod allotment;
mod backend;
mod buffers;
pub(crate) mod cache;
pub(crate) mod cores;
mod cpu;
mod cuda;
mod energy;
mod handle;
mod host;
mod open;
mod opencl;
mod privacy;
mod process;
mod python_path;
mod report;
pub(crate) mod toolchain;

#[cfg(test)]
mod conformance;
#[cfg(test)]
pub(crate) mod testing;

pub(crate) use allotment::Allotment;
pub use backend::Address;
pub(crate) use backend::*;
pub(crate) use cuda::compile_cuda;
pub use handle::Device;
pub(crate) use host::free_host_bytes;
pub(crate) use open::{open_devices, survey};
pub use process::Process;
pub use python_path::set_python_path;
pub use report::DeviceReport;
