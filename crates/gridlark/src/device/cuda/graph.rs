//! A sequence of launches that the driver takes in one call.
//!
//! It is built node by node. Capturing a stream would fail whenever another thread synchronised the context.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use cudarc::driver::DriverError;
use cudarc::driver::sys::{self, CUdeviceptr, CUgraph, CUgraphNode, CUresult};

use super::call::Call;
use super::driver::{self, Context};
use crate::Result;
use crate::device::{Buffer, Dispatch, Kernel};

/// `cuGraphAddKernelNode` as it was before CUDA 12, which later drivers still export.
type AddKernelNode = unsafe extern "C" fn(
    node: *mut CUgraphNode,
    graph: CUgraph,
    dependencies: *const CUgraphNode,
    dependency_count: usize,
    parameters: *const sys::CUDA_KERNEL_NODE_PARAMS_st,
) -> CUresult;

pub(super) struct Graph {
    executable: sys::CUgraphExec,
    nodes: Vec<Node>,
    context: Arc<Context>,
}

struct Node {
    call: Call,
    buffers: Vec<Buffer>,
    uniforms: Vec<i64>,
    addresses: Vec<CUdeviceptr>,
    /// Keeps the module loaded, so that no other function can take this one's handle.
    _kernel: Kernel,
}

impl Graph {
    /// Builds the graph, and sends it to the GPU by way of `stream`.
    ///
    /// # Safety
    /// `stream` must belong to `context`, and each kernel must be given as many buffers as it takes.
    pub unsafe fn build(
        context: &Arc<Context>,
        stream: sys::CUstream,
        sequence: &[Dispatch],
        mut address_of: impl FnMut(Buffer) -> Result<CUdeviceptr>,
    ) -> Result<Self> {
        let node = |work: &Dispatch| {
            Ok(Node {
                call: Call::new(work.kernel, work.launch)?,
                buffers: work.buffers.clone(),
                uniforms: work.uniforms.to_vec(),
                addresses: work.buffers.iter().map(|&buffer| address_of(buffer)).collect::<Result<_>>()?,
                _kernel: work.kernel.clone(),
            })
        };
        let nodes = sequence.iter().map(node).collect::<Result<Vec<_>>>()?;
        let (mut template, mut executable) = (ptr::null_mut(), ptr::null_mut());
        // SAFETY: the caller vouches for the arguments. An executable graph does not need its template.
        context.enter("build a launch graph", || unsafe {
            sys::cuGraphCreate(&mut template, 0).result()?;
            let outcome = add_chain(template, &nodes)
                .and_then(|()| sys::cuGraphInstantiateWithFlags(&mut executable, template, 0).result());
            let _ = sys::cuGraphDestroy(template);
            outcome
        })?;
        let graph = Self { executable, nodes, context: context.clone() };
        // SAFETY: both handles are alive, and uploading runs nothing.
        context.enter("receive a launch graph", || unsafe { sys::cuGraphUpload(executable, stream) }.result())?;
        Ok(graph)
    }

    /// A queue never frees a buffer, so within one queue equal buffers have equal addresses.
    pub fn matches(&self, sequence: &[Dispatch]) -> bool {
        let is_same = |(node, work): (&Node, &Dispatch)| {
            node.buffers == work.buffers
                && node.uniforms == work.uniforms
                && Call::new(work.kernel, work.launch).is_ok_and(|call| call == node.call)
        };
        self.nodes.len() == sequence.len() && self.nodes.iter().zip(sequence).all(is_same)
    }

    /// # Safety
    /// `stream` must belong to the context, and the kernels must be safe to run on their buffers.
    pub unsafe fn launch(&self, stream: sys::CUstream) -> Result<()> {
        // SAFETY: the caller vouches for the kernels, which the nodes keep loaded.
        self.context.enter("launch a graph", || unsafe { sys::cuGraphLaunch(self.executable, stream) }.result())
    }
}

/// Adds the nodes, each depending on the one before.
///
/// # Safety
/// The context must be current, and each node must have an address for each of its kernel's parameters.
unsafe fn add_chain(template: CUgraph, nodes: &[Node]) -> Result<(), DriverError> {
    // SAFETY: there is a context, so the driver is loaded, and the type is the one in its header.
    let add_node = unsafe { driver::original::<AddKernelNode>("cuGraphAddKernelNode") }?;
    let mut previous = None;
    for node in nodes {
        let mut arguments: Vec<*mut c_void> =
            node.addresses.iter().map(|address| ptr::from_ref(address).cast_mut().cast()).collect();
        arguments.extend(node.uniforms.iter().map(|uniform| ptr::from_ref(uniform).cast_mut().cast()));
        let (dependencies, count) = previous.as_ref().map_or((ptr::null(), 0), |node| (ptr::from_ref(node), 1));
        let mut added = ptr::null_mut();
        // SAFETY: every pointer outlives the call, which copies the arguments' values.
        unsafe { add_node(&mut added, template, dependencies, count, &node.call.as_node(&mut arguments)) }.result()?;
        previous = Some(added);
    }
    Ok(())
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the graph is not used again, and the driver lets a launch in flight end. The modules go afterwards.
        let _ = self.context.enter("free a graph", || unsafe { sys::cuGraphExecDestroy(self.executable) }.result());
    }
}
