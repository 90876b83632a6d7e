//! A NetCDF file whose records are named things, not moments.

use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use crate::error::invalid_input;
use crate::file::PendingFile;
use crate::series::netcdf_header::{COUNT_OFFSET, Declaration, header};
use crate::{Element, Error};

/// Records that each have a name and some arrays of doubles. The file appears whole or not at all.
pub struct NetCdfRecords {
    file: PendingFile,
    name_bytes: usize,
    values: usize,
    count: u64,
}

impl NetCdfRecords {
    /// `record` names the dimension that counts the records. Each variable has a name, a unit, a description, and perhaps
    /// one of the other `dimensions`. No record's name may be longer than `name_bytes`.
    pub fn create(
        path: &Path,
        record: &str,
        name_bytes: usize,
        dimensions: &[(&str, usize)],
        variables: &[([&str; 3], Option<&str>)],
    ) -> Result<Self, Error> {
        let name_bytes = name_bytes.max(1).next_multiple_of(4);
        let dimensions = [&[(record, 0), ("name_length", name_bytes)], dimensions].concat();
        let mut declarations = vec![Declaration {
            name: "name".to_owned(),
            dimensions: vec![0, 1],
            attributes: vec![("_Encoding", "utf-8".to_owned())],
            element: None,
            bytes: name_bytes as u64,
        }];
        let mut values = 0;
        for &([name, unit, description], dimension) in variables {
            let position = dimensions.iter().position(|&(known, _)| Some(known) == dimension);
            let length = position.map_or(1, |position| dimensions[position].1);
            values += length;
            declarations.push(Declaration {
                name: name.to_owned(),
                dimensions: [0].into_iter().chain(position).collect(),
                attributes: [("units", unit), ("long_name", description), ("coordinates", "name")]
                    .map(|(key, text)| (key, text.to_owned()))
                    .into(),
                element: Some(Element::F64),
                bytes: 8 * length as u64,
            });
        }
        let dimensions: Vec<_> = dimensions.into_iter().map(|(name, length)| (name.to_owned(), length)).collect();
        let mut file = PendingFile::create(path)?;
        file.append(|out| {
            out.write_all(&header(&dimensions, &vec![("source", "Gridlark".to_owned())], &declarations))
        })?;
        Ok(Self { file, name_bytes, values, count: 0 })
    }

    /// Adds a record, with the values of all its variables in their order.
    pub fn add(&mut self, name: &str, values: &[f64]) -> Result<(), Error> {
        self.count += 1;
        self.file.append(|out| {
            if name.len() > self.name_bytes || values.len() != self.values {
                return Err(invalid_input(format!("the record `{name}` does not fit its variables")));
            }
            out.write_all(&[name.as_bytes(), &vec![0; self.name_bytes - name.len()]].concat())?;
            values.iter().try_for_each(|value| out.write_all(&value.to_be_bytes()))
        })
    }

    /// Puts the file in its place.
    pub fn finish(mut self) -> Result<(), Error> {
        let count = self.count.to_be_bytes();
        self.file.append(|out| out.seek(SeekFrom::Start(COUNT_OFFSET as u64)).and_then(|_| out.write_all(&count)))?;
        self.file.commit()
    }
}
