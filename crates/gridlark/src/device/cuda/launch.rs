//! Kernels on a GPU, and their launches: one at a time, or a whole sequence as a graph that the driver takes in one call.

use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{self, CUgraph, CUgraphExec, CUgraphNode, CUresult, CUstream};
use cudarc::driver::{DriverError, result};

use super::context::{Context, Owned};
use super::driver;
use crate::Result;
use crate::device::Kernel;

/// A queue holds each module that it has launched from until its own stream has drained. Waiting for the whole context
/// would hold up a host program that shares it, and break any graph that the host is capturing.
pub(super) type CudaModule = Arc<Owned<sys::CUmodule>>;

pub(super) struct CudaKernel {
    /// The address of its `CUfunction`, which any thread may launch.
    pub function: usize,
    pub module: CudaModule,
}

impl CudaKernel {
    pub fn load(context: &Arc<Context>, cubin: &[u8], names: &[String]) -> Result<Vec<Kernel>> {
        // SAFETY: the cubin is whole, coming from NVRTC or past the cache's checksum. The driver keeps a copy of it.
        let handle = context.enter("load kernels", || unsafe { result::module::load_data(cubin.as_ptr().cast()) })?;
        // SAFETY: once no queue holds the module, none of its kernels is running, and none is left to launch.
        let module = Arc::new(unsafe { context.own(handle, result::module::unload) });
        let find = |name: &String| -> Result<Kernel> {
            let symbol = CString::new(name.as_str()).unwrap_or_default();
            // SAFETY: the module is loaded, and stays so while the kernel holds it.
            let lookup = || unsafe { result::module::get_function(handle, symbol) };
            let function = context.enter(&format!("find the kernel `{name}`"), lookup)? as usize;
            Ok(Arc::new(Self { function, module: module.clone() }))
        };
        names.iter().map(find).collect()
    }
}

/// `cuGraphAddKernelNode` as it was before CUDA 12, which later drivers still export.
type AddKernelNode = unsafe extern "C" fn(
    node: *mut CUgraphNode,
    graph: CUgraph,
    dependencies: *const CUgraphNode,
    count: usize,
    launch: &KernelNode,
) -> CUresult;
type KernelNode = sys::CUDA_KERNEL_NODE_PARAMS_st;

/// Equal launches do the same thing, for as long as their modules are loaded and their buffers allocated.
#[derive(PartialEq)]
pub(super) struct CudaLaunch {
    pub function: usize,
    pub groups: u32,
    pub group_size: u32,
    /// The addresses of the buffers, and then the uniforms.
    pub arguments: Vec<u64>,
}

impl CudaLaunch {
    /// # Safety
    /// The context must be current, and the kernel must be loaded, take these arguments and be safe to run on them.
    pub unsafe fn enqueue(&self, stream: CUstream) -> Result<(), DriverError> {
        let (grid, block) = ((self.groups, 1, 1), (self.group_size, 1, 1));
        // SAFETY: the caller vouches for the kernel. The driver copies the arguments before it returns.
        unsafe { result::launch_kernel(self.function as _, grid, block, 0, stream, &mut self.argument_pointers()) }
    }

    /// The driver takes a pointer to each argument, and only reads through it.
    fn argument_pointers(&self) -> Vec<*mut c_void> {
        self.arguments.iter().map(|argument| ptr::from_ref(argument).cast_mut().cast()).collect()
    }
}

/// Builds a graph that runs `launches` in order, and sends it to the GPU by way of `stream`.
///
/// It is built node by node. Capturing a stream would fail whenever another thread synchronised the context.
///
/// # Safety
/// `stream` must belong to `context`. Each kernel must take its arguments, and stay loaded while the graph lives.
pub(super) unsafe fn build_graph(
    context: &Arc<Context>,
    stream: CUstream,
    launches: &[CudaLaunch],
) -> Result<Owned<CUgraphExec>> {
    let (mut template, mut executable) = (ptr::null_mut(), ptr::null_mut());
    // SAFETY: the caller vouches for the arguments. An executable graph does not need its template, uploading it runs
    // nothing, and the driver lets a launch in flight end before it frees the graph.
    unsafe {
        context.enter("build a launch graph", || {
            sys::cuGraphCreate(&mut template, 0).result()?;
            let outcome = add_chain(template, launches)
                .and_then(|()| sys::cuGraphInstantiateWithFlags(&mut executable, template, 0).result());
            let _ = sys::cuGraphDestroy(template);
            outcome
        })?;
        let graph = context.own(executable, |graph| sys::cuGraphExecDestroy(graph).result());
        context.enter("receive a launch graph", || sys::cuGraphUpload(executable, stream).result())?;
        Ok(graph)
    }
}

/// Adds a node for each launch, which depends on the one before.
///
/// # Safety
/// The context must be current, and each kernel must take its arguments.
unsafe fn add_chain(template: CUgraph, launches: &[CudaLaunch]) -> Result<(), DriverError> {
    // SAFETY: there is a context, so the driver is loaded, and the type is the one in its header.
    let add_node = unsafe { driver::original::<AddKernelNode>("cuGraphAddKernelNode") }?;
    let mut previous = None;
    for launch in launches {
        let mut arguments = launch.argument_pointers();
        let parameters = KernelNode {
            func: launch.function as _,
            gridDimX: launch.groups,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: launch.group_size,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: 0,
            kernelParams: arguments.as_mut_ptr(),
            extra: ptr::null_mut(),
        };
        let (dependencies, count) = previous.as_ref().map_or((ptr::null(), 0), |node| (ptr::from_ref(node), 1));
        let mut added = ptr::null_mut();
        // SAFETY: every pointer outlives the call, which copies the arguments' values.
        unsafe { add_node(&mut added, template, dependencies, count, &parameters) }.result()?;
        previous = Some(added);
    }
    Ok(())
}
