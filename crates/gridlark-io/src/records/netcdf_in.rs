//! Parts of the variables in a NetCDF file, classic or NetCDF-4.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};

use netcdf_reader::{NcFile, NcSliceInfo, NcSliceInfoElem};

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
}

impl NetCdfReader {
    /// Reads the header.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, ReadError> {
        let path = path.as_ref();
        let start = first_bytes(path).reading(path)?;
        if !start.starts_with(b"CDF") && !start.starts_with(b"\x89HDF") {
            return Err(invalid_data("it is not a NetCDF file")).reading(path);
        }
        let ratio = if start.starts_with(b"CDF") { 1 } else { BEST_COMPRESSION };
        let most_values = path.metadata().reading(path)?.len().saturating_mul(ratio);
        Ok(Self { path: path.to_owned(), most_values, file: NcFile::open(path).map_err(damaged).reading(path)? })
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
        let slice = |it: &Range<usize>| NcSliceInfoElem::Slice { start: it.start as u64, end: it.end as u64, step: 1 };
        let selection = NcSliceInfo { selections: ranges.iter().map(slice).collect() };
        let values = self.file.read_variable_slice_unpacked_masked(variable, &selection);
        let values = Vec::from_iter(values.map_err(damaged).reading(&self.path)?);
        if values.len() != ranges.iter().map(Range::len).product::<usize>() {
            return Err(damaged(format!("`{variable}` has fewer values than its dimensions say"))).reading(&self.path);
        }
        Ok(values)
    }

    /// An error that names the file.
    pub fn fault(&self, what: impl Display) -> ReadError {
        ReadError { path: self.path.clone(), cause: invalid_data(what.to_string()) }
    }
}
