//! Parts of the variables in a NetCDF file, classic or NetCDF-4.

use std::collections::HashMap;
use std::fmt::Display;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use hdf5_reader::{DEFAULT_MAX_CHUNK_BYTES, Hdf5File};
use netcdf_reader::{NcFile, NcOpenOptions, NcSliceInfo, NcSliceInfoElem};

use super::tiles::Tiles;
use crate::ReadError;
use crate::error::{Context, damaged, invalid_data};
use crate::input::first_bytes;

/// More values than deflate can pack into a byte of a NetCDF-4 file.
const BEST_COMPRESSION: u64 = 1 << 11;

/// A NetCDF file that is open for reading.
pub struct NetCdfReader {
    path: PathBuf,
    file: NcFile,
    /// That its length allows a variable to have.
    most_values: u64,
    /// The same file if it is NetCDF-4, since only this view of it gives the shapes of the chunks.
    container: Option<Hdf5File>,
    /// For each variable that has been read, unless it has no chunks.
    tiles: Mutex<HashMap<String, Option<Tiles>>>,
}

impl NetCdfReader {
    /// Reads the header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        let path = path.as_ref();
        let start = first_bytes(path).reading(path)?;
        if !start.starts_with(b"CDF") && !start.starts_with(b"\x89HDF") {
            return Err(invalid_data("it is not a NetCDF file")).reading(path);
        }
        let is_classic = start.starts_with(b"CDF");
        let ratio = if is_classic { 1 } else { BEST_COMPRESSION };
        let most_values = path.metadata().reading(path)?.len().saturating_mul(ratio);
        // The tiles take the place of the library's cache.
        let options = NcOpenOptions { chunk_cache_bytes: 0, ..NcOpenOptions::default() };
        let file = NcFile::open_with_options(path, options).map_err(damaged).reading(path)?;
        let container = (!is_classic).then(|| Hdf5File::open(path)).transpose().map_err(damaged).reading(path)?;
        Ok(Self { path: path.to_owned(), file, most_values, container, tiles: Mutex::default() })
    }

    /// The name and the length of each dimension of a variable, the slowest first. Fails if the file is too short for it.
    pub fn dimensions(&self, variable: &str) -> Result<Vec<(String, usize)>, ReadError> {
        let found = self.file.variable(variable).map_err(|_| self.fault(format!("it has no variable `{variable}`")))?;
        let values = found.dimensions.iter().map(|it| it.size).fold(1, u64::saturating_mul);
        if values > self.most_values {
            return Err(
                self.fault(format!("its header promises {values} values of `{variable}`, more than it can hold"))
            );
        }
        Ok(found
            .dimensions
            .iter()
            .map(|it| (it.name.clone(), usize::try_from(it.size).unwrap_or(usize::MAX)))
            .collect())
    }

    /// The attribute `units` of a variable, or else `unit`.
    pub fn unit(&self, variable: &str) -> Option<String> {
        self.attribute(variable, "units").or_else(|| self.attribute(variable, "unit"))
    }

    /// An attribute of a variable as text, even if it is stored as a number. Its name matches in any letter case.
    pub fn attribute(&self, variable: &str, name: &str) -> Option<String> {
        let attributes = &self.file.variable(variable).ok()?.attributes;
        let value = &attributes.iter().find(|it| it.name.eq_ignore_ascii_case(name))?.value;
        let text = value.as_string().or_else(|| value.as_f64().map(|number| format!("{number:?}")))?;
        Some(text.trim_end_matches('\0').to_owned())
    }

    /// A box of a variable, with a range for each dimension. Packed values are unpacked, and missing ones are NaN.
    ///
    /// If the boxes follow one another through a compressed variable, each chunk is inflated once. Large chunks wait in a
    /// temporary file meanwhile.
    pub fn read(&self, variable: &str, ranges: &[Range<usize>]) -> Result<Vec<f64>, ReadError> {
        let lengths = self.dimensions(variable)?;
        if ranges.len() != lengths.len() || ranges.iter().zip(&lengths).any(|(range, (_, length))| range.end > *length)
        {
            return Err(self.fault(format!("`{variable}` is smaller than the part of it that is needed")));
        }
        // The library would pass over these in silence, and return the packed values.
        let is_text = |name: &&str| {
            self.file
                .variable(variable)
                .ok()
                .and_then(|it| it.attribute(name))
                .is_some_and(|it| it.value.as_f64().is_none())
        };
        if let Some(name) = ["scale_factor", "add_offset"].into_iter().find(is_text) {
            return Err(self.fault(format!("the `{name}` of `{variable}` is not a number; store it as one")));
        }
        let mut tiles = self.tiles.lock().unwrap_or_else(PoisonError::into_inner);
        let own = tiles.entry(variable.to_owned()).or_insert_with(|| {
            let chunk = self.chunk_shape(variable).filter(|chunk| chunk.len() == lengths.len())?;
            Some(Tiles::new(lengths.iter().map(|&(_, length)| length).collect(), chunk, ranges))
        });
        match own.as_mut().filter(|_| !ranges.iter().any(Range::is_empty)) {
            Some(tiles) => tiles.read(ranges, |tile| self.load(variable, tile)),
            None => {
                drop(tiles);
                self.load(variable, ranges)
            }
        }
        .reading(&self.path)
    }

    /// `None` also for a shape that the library will refuse.
    fn chunk_shape(&self, variable: &str) -> Option<Vec<usize>> {
        let shape = self.container.as_ref()?.dataset(variable).ok()?.chunks()?;
        let shape = Vec::from_iter(shape.into_iter().map(|length| length as usize));
        (1..=DEFAULT_MAX_CHUNK_BYTES).contains(&shape.iter().copied().fold(1, usize::saturating_mul)).then_some(shape)
    }

    fn load(&self, variable: &str, ranges: &[Range<usize>]) -> io::Result<Vec<f64>> {
        let slice = |it: &Range<usize>| NcSliceInfoElem::Slice { start: it.start as u64, end: it.end as u64, step: 1 };
        let selection = NcSliceInfo { selections: ranges.iter().map(slice).collect() };
        let array = self.file.read_variable_slice_unpacked_masked(variable, &selection).map_err(damaged)?;
        let values = if array.is_standard_layout() { array.into_raw_vec_and_offset().0 } else { Vec::from_iter(array) };
        if values.len() != ranges.iter().map(Range::len).product::<usize>() {
            return Err(damaged(format!("`{variable}` has fewer values than its dimensions say")));
        }
        Ok(values)
    }

    /// An error that names the file.
    pub fn fault(&self, what: impl Display) -> ReadError {
        ReadError { path: self.path.clone(), cause: invalid_data(what.to_string()) }
    }
}
