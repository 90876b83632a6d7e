//! NumPy's arrays, in version 1 of its format.

use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::numbered::Numbered;
use super::raw::{self, ByteOrder};
use crate::WriteError;
use crate::series::{Element, Mark, Series, Snapshot, Variable};

const MAGIC: &[u8] = b"\x93NUMPY\x01\x00";
/// The values begin at a multiple of this, so that a memory map of them is aligned.
const ALIGNMENT: usize = 64;

/// `npy/NAME_STEP.npy` for one variable. NumPy indexes it as `[z, y, x]`.
pub struct Npy {
    variable: Variable,
    header: Vec<u8>,
    files: Numbered,
    folder: PathBuf,
}

impl Npy {
    /// The series of `variable`.
    pub fn new(variable: &Variable) -> Self {
        let files = Numbered::new(&variable.plain_name(), "npy");
        Self { variable: variable.clone(), header: header(variable), files, folder: PathBuf::new() }
    }

    fn path(&self, snapshot: &Snapshot) -> PathBuf {
        self.folder.join(self.files.name(snapshot.step))
    }
}

impl Series for Npy {
    fn files(&self) -> Vec<String> {
        vec![self.files.pattern()]
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn open(&mut self, folder: &Path, step: u64) -> Result<(), WriteError> {
        self.folder = folder.to_owned();
        self.files.open(folder, step)
    }

    fn join(&mut self, folder: &Path) -> Result<(), WriteError> {
        self.folder = folder.to_owned();
        Ok(())
    }

    fn mark(&self, number: u64) -> Option<Mark> {
        Some(self.files.mark(&self.folder, number))
    }

    fn write_share(&mut self, snapshot: &Snapshot) -> Result<(), WriteError> {
        let (path, offset) = (self.path(snapshot), self.header.len() as u64);
        raw::fill(&path, snapshot, |file| raw::write_share(file, offset, ByteOrder::Little, &self.variable, snapshot))
    }

    fn publish(&mut self, snapshot: &Snapshot) -> Result<(), WriteError> {
        raw::complete(&self.path(snapshot), snapshot, |file| file.write_all_at(&self.header, 0))
    }
}

fn header(variable: &Variable) -> Vec<u8> {
    let descr = match variable.element {
        Element::F64 => "<f8",
        Element::F32 => "<f4",
        Element::I64 => "<i8",
        Element::Bool => "|b1",
    };
    let shape: String = variable.axes.iter().rev().map(|axis| format!("{}, ", axis.length)).collect();
    let text = format!("{{'descr': '{descr}', 'fortran_order': False, 'shape': ({shape})}}");
    let before_text = MAGIC.len() + size_of::<u16>();
    let length = (before_text + text.len() + 1).next_multiple_of(ALIGNMENT) - before_text;
    [MAGIC, &(length as u16).to_le_bytes(), format!("{text:0$}\n", length - 1).as_bytes()].concat()
}
