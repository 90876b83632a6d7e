//! A cubin, loaded onto a GPU.

use std::ffi::CString;
use std::sync::Arc;

use cudarc::driver::{result, sys};

use super::context::{Context, Owned};
use crate::Result;
use crate::device::Kernel;

/// A queue holds each module that it has launched from until its own stream has drained. Waiting for the whole context
/// would hold up a host program that shares it, and break any graph that the host is capturing.
pub(super) type CudaModule = Arc<Owned<sys::CUmodule>>;

pub(super) struct CudaKernel {
    pub function: Function,
    pub module: CudaModule,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Function(pub sys::CUfunction);

// SAFETY: a function belongs to a context, not to a thread.
unsafe impl Send for Function {}
// SAFETY: launching a function does not change it.
unsafe impl Sync for Function {}

pub(super) fn load(context: &Arc<Context>, cubin: &[u8], kernel_names: &[String]) -> Result<Vec<Kernel>> {
    // SAFETY: the cubin is whole, coming from NVRTC or past the cache's checksum. The driver keeps a copy of it.
    let handle = context.enter("load kernels", || unsafe { result::module::load_data(cubin.as_ptr().cast()) })?;
    // SAFETY: once no queue holds the module, none of its kernels is running, and none is left to launch.
    let module = Arc::new(unsafe { context.own(handle, result::module::unload) });

    let find = |name: &String| -> Result<Kernel> {
        let symbol = CString::new(name.as_str()).unwrap_or_default();
        // SAFETY: the module is loaded, and stays so while the kernel holds it.
        let lookup = || unsafe { result::module::get_function(handle, symbol) };
        let function = Function(context.enter(&format!("find the kernel `{name}`"), lookup)?);
        Ok(Arc::new(CudaKernel { function, module: module.clone() }))
    };
    kernel_names.iter().map(find).collect()
}
