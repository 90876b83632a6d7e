//! Files in which every value has a fixed place, so that each process can write its own.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::WriteError;
use crate::error::{Context, invalid_input};
use crate::file::{rename_durably, temporary_name};
use crate::input::open_regular;
use crate::series::{Element, Snapshot, Values, Variable};

/// Values are encoded and written this many at a time.
const BATCH: usize = 1 << 17;

#[derive(Clone, Copy, PartialEq)]
pub enum ByteOrder {
    Little,
    Big,
}

/// Writes a snapshot's parts of `variable`, whose whole array begins at byte `offset`.
pub fn write_share(file: &File, offset: u64, order: ByteOrder, variable: &Variable, of: &Snapshot) -> io::Result<()> {
    let width = variable.element.bytes();
    for part in (of.sharing.parts)(offset..offset + variable.bytes()).into_iter().filter(|part| !part.is_empty()) {
        let bytes = (part.start - offset) as usize..(part.end - offset) as usize;
        let holds = |(start, values): &&(usize, Values)| {
            start * width <= bytes.start && bytes.end <= (start + values.count()) * width
        };
        let Some((start, values)) = of.shares.get(&variable.name).into_iter().flatten().find(holds) else {
            return Err(invalid_input(format!("the snapshot lacks some values of `{}`", variable.name)));
        };
        let skipped = start * width;
        let run =
            Run { file, offset: offset + skipped as u64, order, bytes: bytes.start - skipped..bytes.end - skipped };
        match (values, variable.element) {
            (Values::Real(values), Element::F64) => run.write(values, f64::to_le_bytes),
            (Values::Real(values), Element::F32) => run.write(values, |value| (value as f32).to_le_bytes()),
            (Values::Int(values), Element::I64) => run.write(values, i64::to_le_bytes),
            (Values::Bool(values), Element::Bool) => run.write(values, |value| [u8::from(value)]),
            _ => Err(invalid_input(format!("the values of `{}` are of another type", variable.name))),
        }?;
    }
    Ok(())
}

/// A run of values that begins at byte `offset` of a file.
struct Run<'a> {
    file: &'a File,
    offset: u64,
    order: ByteOrder,
    /// Those of its bytes that are to be written. They may begin and end inside a value.
    bytes: Range<usize>,
}

impl Run<'_> {
    fn write<T: Copy, const N: usize>(&self, values: &[T], encode: impl Fn(T) -> [u8; N]) -> io::Result<()> {
        for low in self.bytes.clone().step_by(BATCH * N) {
            let high = self.bytes.end.min(low + BATCH * N);
            let mut bytes: Vec<[u8; N]> =
                values[low / N..high.div_ceil(N)].iter().map(|&value| encode(value)).collect();
            if self.order == ByteOrder::Big {
                bytes.iter_mut().for_each(|value| value.reverse());
            }
            self.file.write_all_at(&bytes.as_flattened()[low % N..][..high - low], self.offset + low as u64)?;
        }
        Ok(())
    }
}

/// Opens a file to change, and creates it if need be. If it could also be read, NFS might let a mount keep a stale copy.
pub fn open_in_place(path: &Path) -> io::Result<File> {
    File::options().write(true).create(true).truncate(false).open(path)
}

/// Has `write` fill its part of the file of a snapshot that will become `path`, and waits for the disk.
pub fn fill(path: &Path, of: &Snapshot, write: impl FnOnce(&File) -> io::Result<()>) -> Result<(), WriteError> {
    open_in_place(&temporary(path, of)).and_then(|file| write(&file).and_then(|()| file.sync_data())).at(path)
}

/// Fills in the last part, and gives the file its name.
pub fn complete(path: &Path, of: &Snapshot, write: impl FnOnce(&File) -> io::Result<()>) -> Result<(), WriteError> {
    fill(path, of, write)?;
    rename_durably(&temporary(path, of), path).at(path)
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

fn temporary(path: &Path, of: &Snapshot) -> PathBuf {
    temporary_name(path, [of.sharing.number, 0])
}
