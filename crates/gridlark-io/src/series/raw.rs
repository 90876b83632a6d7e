//! Files in which every value has a fixed place, so that each process can write its own.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::WriteError;
use crate::error::{Context, invalid_input};
use crate::file::rename_durably;
use crate::input::open_regular;
use crate::series::{Element, Snapshot, Values, Variable};

/// Values are encoded and written this many at a time.
const BATCH: usize = 1 << 17;

#[derive(Clone, Copy, PartialEq)]
pub enum ByteOrder {
    Little,
    Big,
}

/// Writes a snapshot's share of `variable`, whose whole array begins at byte `offset`.
pub fn write_share(file: &File, offset: u64, order: ByteOrder, variable: &Variable, of: &Snapshot) -> io::Result<()> {
    let Some((start, values)) = of.shares.get(&variable.name) else { return Ok(()) };
    let array = Array { file, offset, order, variable };
    match (values, variable.element) {
        (Values::Real(values), Element::F64) => array.write(*start, values, f64::to_le_bytes),
        (Values::Real(values), Element::F32) => array.write(*start, values, |value| (value as f32).to_le_bytes()),
        (Values::Int(values), Element::I64) => array.write(*start, values, i64::to_le_bytes),
        (Values::Bool(values), Element::Bool) => array.write(*start, values, |value| [u8::from(value)]),
        _ => Err(invalid_input(format!("the values of `{}` are of another type", variable.name))),
    }
}

struct Array<'a> {
    file: &'a File,
    offset: u64,
    order: ByteOrder,
    variable: &'a Variable,
}

impl Array<'_> {
    fn write<T: Copy, const N: usize>(&self, start: usize, run: &[T], encode: impl Fn(T) -> [u8; N]) -> io::Result<()> {
        if ((start + run.len()) * N) as u64 > self.variable.bytes() {
            return Err(invalid_input(format!("`{}` has fewer values than were given", self.variable.name)));
        }
        for (position, batch) in (start..).step_by(BATCH).zip(run.chunks(BATCH)) {
            let mut bytes: Vec<[u8; N]> = batch.iter().map(|&value| encode(value)).collect();
            if self.order == ByteOrder::Big {
                bytes.iter_mut().for_each(|value| value.reverse());
            }
            self.file.write_all_at(bytes.as_flattened(), self.offset + (position * N) as u64)?;
        }
        Ok(())
    }
}

/// Opens a file to read and change, and creates it if need be.
pub fn open_in_place(path: &Path) -> io::Result<File> {
    File::options().read(true).write(true).create(true).truncate(false).open(path)
}

/// Has `write` fill its part of a file that will become `path`, and waits for the disk.
pub fn fill(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> Result<(), WriteError> {
    open_in_place(&temporary(path)).and_then(|file| write(&file).and_then(|()| file.sync_data())).at(path)
}

/// Fills in the last part, and gives the file its name.
pub fn complete(path: &Path, write: impl FnOnce(&File) -> io::Result<()>) -> Result<(), WriteError> {
    fill(path, write)?;
    rename_durably(&temporary(path), path).at(path)
}

/// Cuts a file down to `length`, if it is longer.
pub fn shorten(file: &File, length: u64) -> io::Result<()> {
    if file.metadata()?.len() > length { file.set_len(length) } else { Ok(()) }
}

/// A file's text as it stands, or none if there is no file.
pub fn read_text(path: &Path) -> Result<String, WriteError> {
    let mut bytes = Vec::new();
    match open_regular(path).and_then(|mut file| file.read_to_end(&mut bytes)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        read => read.map(|_| String::from_utf8_lossy(&bytes).into_owned()).at(path),
    }
}

fn temporary(path: &Path) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(".tmp");
    name.into()
}
