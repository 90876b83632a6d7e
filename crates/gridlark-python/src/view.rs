//! A state's own memory, lent to other libraries by DLPack.
//!
//! The simulation has finished its work when it lends, so a consumer may use any stream at once. It waits for the whole
//! device before it touches the memory again.

use std::sync::Arc;

use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice, DLManagedTensor, DLManagedTensorVersioned};
use dlpark::metadata::Dynamic;
use dlpark::python::{DlpackExporter, ExportRequest, export_dlpack};
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use gridlark::build::Type;
use gridlark::{Address, FieldMemory};
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;

use crate::session::Loan;

#[pyclass(frozen, module = "_gridlark.core")]
pub struct View {
    loan: Arc<Loan>,
    ty: Type,
    device: DLDevice,
    #[pyo3(get)]
    address: usize,
    /// The slowest axis comes first.
    #[pyo3(get)]
    shape: Vec<i64>,
    /// In elements.
    #[pyo3(get)]
    strides: Vec<i64>,
}

impl View {
    pub fn new(FieldMemory { start, mut shape, mut strides }: FieldMemory, ty: Type, loan: Loan) -> Self {
        let (device, address) = match start {
            Address::Host(address) => (DLDevice::CPU, address),
            Address::Cuda { ordinal, address } => (DLDevice::cuda(ordinal), address),
        };
        shape.reverse();
        strides.reverse();
        Self { loan: Arc::new(loan), ty, device, address, shape, strides }
    }

    fn export<Header: ManagedTensorBase>(&self) -> PyResult<Managed<Header>> {
        let code = match self.ty {
            Type::F64 | Type::F32 => DLDataTypeCode::FLOAT,
            Type::Int | Type::I32 => DLDataTypeCode::INT,
            Type::U8 | Type::U16 => DLDataTypeCode::UINT,
            Type::Bool => DLDataTypeCode::BOOL,
        };
        let tensor = Dynamic::new(&self.shape[..], &self.strides[..]).initialize_as::<Header>(self.loan.clone());
        let mut tensor = tensor.map_err(|error| PyBufferError::new_err(error.to_string()))?;
        tensor
            .set_data(self.address as *mut _)
            .set_device(self.device)
            .set_dtype(DLDataType::scalar(code, 8 * self.ty.bytes() as u8));
        // SAFETY: the simulation gave this layout, and the loan in the tensor keeps its memory alive and in its place.
        Ok(unsafe { tensor.finish() })
    }
}

impl DlpackExporter for View {
    fn device(&self) -> DLDevice {
        self.device
    }

    fn flags(&self) -> DlpackFlags {
        DlpackFlags::empty()
    }

    fn prepare_export(&self, _: Python<'_>, _: &ExportRequest<'_>) -> PyResult<()> {
        Ok(())
    }

    fn export_legacy(&self, _: Python<'_>) -> PyResult<Managed<DLManagedTensor>> {
        self.export()
    }

    fn export_versioned(&self, _: Python<'_>) -> PyResult<Managed<DLManagedTensorVersioned>> {
        self.export()
    }
}

#[pymethods]
impl View {
    fn dlpack(
        &self,
        py: Python<'_>,
        max_version: Option<(u32, u32)>,
        device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        export_dlpack(self, py, ExportRequest::parse(None, max_version, device, copy)?)
    }

    fn dlpack_device(&self) -> (u32, i32) {
        self.device.into()
    }

    fn flat(&self) -> Self {
        let last: i64 = self.shape.iter().zip(&self.strides).map(|(length, stride)| (length - 1) * stride).sum();
        Self { loan: self.loan.clone(), shape: vec![last + 1], strides: vec![1], ..*self }
    }
}
