//! A cubin, loaded onto a GPU.

use std::ffi::CString;
use std::sync::Arc;

use cudarc::driver::{result, sys};

use super::driver::Context;
use crate::Result;
use crate::device::Kernel;

pub(super) struct CudaKernel {
    pub function: sys::CUfunction,
    pub module: Arc<Module>,
}

// SAFETY: a function belongs to a context, not to a thread, and launching it does not change it.
unsafe impl Send for CudaKernel {}
// SAFETY: launching a function does not change it.
unsafe impl Sync for CudaKernel {}

/// A queue holds each module that it has launched from until its own stream has drained. Waiting for the whole context
/// would hold up a host program that shares it, and break any graph that the host is capturing.
pub(super) struct Module {
    handle: sys::CUmodule,
    context: Arc<Context>,
}

// SAFETY: a module belongs to a context, which every use makes current.
unsafe impl Send for Module {}
// SAFETY: it is only a handle for the driver API, which is thread-safe.
unsafe impl Sync for Module {}

pub(super) fn load(context: &Arc<Context>, cubin: &[u8], kernel_names: &[String]) -> Result<Vec<Kernel>> {
    // SAFETY: the cubin is whole, coming from NVRTC or past the cache's checksum. The driver keeps a copy of it.
    let handle = context.enter("load kernels", || unsafe { result::module::load_data(cubin.as_ptr().cast()) })?;
    let module = Arc::new(Module { handle, context: context.clone() });

    let find = |name: &String| -> Result<Kernel> {
        let symbol = CString::new(name.as_str()).unwrap_or_default();
        // SAFETY: the module is loaded, and stays so while the kernel holds it.
        let lookup = || unsafe { result::module::get_function(handle, symbol) };
        let function = context.enter(&format!("find the kernel `{name}`"), lookup)?;
        Ok(Arc::new(CudaKernel { function, module: module.clone() }))
    };
    kernel_names.iter().map(find).collect()
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: no queue holds the module, so none of its kernels is running, and none is left to launch.
        let _ = self.context.enter("unload kernels", || unsafe { result::module::unload(self.handle) });
    }
}
