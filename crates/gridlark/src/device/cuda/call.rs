//! A launch in the driver's terms.

use std::ffi::c_void;

use cudarc::driver::{DriverError, result, sys};

use super::module::CudaKernel;
use crate::device::{Kernel, Launch};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Call {
    function: sys::CUfunction,
    groups: u32,
    group_size: u32,
}

impl Call {
    pub fn new(kernel: &Kernel, launch: Launch) -> Result<Self> {
        match (kernel.downcast_ref::<CudaKernel>(), u32::try_from(launch.groups), u32::try_from(launch.group_size)) {
            (Some(kernel), Ok(groups), Ok(group_size)) => Ok(Self { function: kernel.function, groups, group_size }),
            _ => Err(Error::Device(format!("CUDA cannot run this kernel as {launch:?}; this is a bug in Gridlark"))),
        }
    }

    /// # Safety
    /// The context must be current, `arguments` must point to one address for each of the kernel's parameters, and the
    /// kernel must be loaded and safe to run on them.
    pub unsafe fn launch(self, stream: sys::CUstream, arguments: &mut [*mut c_void]) -> Result<(), DriverError> {
        let (grid, block) = ((self.groups, 1, 1), (self.group_size, 1, 1));
        // SAFETY: the caller vouches for the kernel. The driver copies the arguments before it returns.
        unsafe { result::launch_kernel(self.function, grid, block, 0, stream, arguments) }
    }

    /// The result points into `arguments`.
    pub fn as_node(self, arguments: &mut [*mut c_void]) -> sys::CUDA_KERNEL_NODE_PARAMS_st {
        sys::CUDA_KERNEL_NODE_PARAMS_st {
            func: self.function,
            gridDimX: self.groups,
            gridDimY: 1,
            gridDimZ: 1,
            blockDimX: self.group_size,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: 0,
            kernelParams: arguments.as_mut_ptr(),
            extra: std::ptr::null_mut(),
        }
    }
}
