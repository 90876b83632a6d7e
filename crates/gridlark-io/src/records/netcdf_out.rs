//! A NetCDF file whose records are named things, not moments.

use std::io::{Seek, SeekFrom, Write};
use std::path::Path;

use crate::WriteError;
use crate::error::invalid_input;
use crate::file::PendingFile;
use crate::series::Element;
use crate::series::netcdf_header::{Attributes, COUNT_OFFSET, Declaration, header};

/// What each record of a [`NetCdfWriter`] holds: a name, and some doubles or arrays of them.
#[derive(Clone, Debug)]
pub struct RecordLayout {
    name_bytes: usize,
    values: usize,
    dimensions: Vec<(String, usize)>,
    declarations: Vec<Declaration>,
    attributes: Attributes,
}

impl RecordLayout {
    /// `dimension` is what counts the records. No record's name may be longer than `name_bytes`.
    pub fn new(dimension: &str, name_bytes: usize) -> Self {
        let name_bytes = name_bytes.max(1).next_multiple_of(4);
        let name = Declaration {
            name: "name".to_owned(),
            dimensions: vec![0, 1],
            attributes: vec![("_Encoding", "utf-8".to_owned())],
            element: None,
            bytes: name_bytes as u64,
        };
        let dimensions = vec![(dimension.to_owned(), 0), ("name_length".to_owned(), name_bytes)];
        let attributes = vec![("source", "Gridlark".to_owned())];
        Self { name_bytes, values: 0, dimensions, declarations: vec![name], attributes }
    }

    /// Adds an attribute of the whole file.
    #[must_use]
    pub fn attribute(mut self, name: &'static str, text: &str) -> Self {
        self.attributes.push((name, text.to_owned()));
        self
    }

    /// Adds a variable, with the name and the length of each of its dimensions, the slowest first. A scalar has none.
    #[must_use]
    pub fn variable(mut self, name: &str, unit: &str, description: &str, dimensions: &[(&str, usize)]) -> Self {
        let position_of = |&(name, length): &(&str, usize)| {
            let dimension = (name.to_owned(), length);
            self.dimensions.iter().position(|known| *known == dimension).unwrap_or_else(|| {
                self.dimensions.push(dimension);
                self.dimensions.len() - 1
            })
        };
        let positions = [0].into_iter().chain(dimensions.iter().map(position_of)).collect();
        let length: usize = dimensions.iter().map(|&(_, length)| length).product();
        let attributes = [("units", unit), ("long_name", description), ("coordinates", "name")];
        self.values += length;
        self.declarations.push(Declaration {
            name: name.to_owned(),
            dimensions: positions,
            attributes: attributes.map(|(key, text)| (key, text.to_owned())).into(),
            element: Some(Element::F64),
            bytes: 8 * length as u64,
        });
        self
    }
}

/// A file of records, which appears whole or not at all.
#[derive(Debug)]
pub struct NetCdfWriter {
    file: PendingFile,
    name_bytes: usize,
    values: usize,
    count: u64,
}

impl NetCdfWriter {
    /// Fails if the layout gives one dimension two lengths.
    pub fn create(path: impl AsRef<Path>, layout: &RecordLayout) -> Result<Self, WriteError> {
        let path = path.as_ref();
        let RecordLayout { name_bytes, values, dimensions, declarations, attributes } = layout;
        let mut file = PendingFile::create(path)?;
        file.append(|out| {
            if let Some((name, _)) = dimensions.iter().find(|a| dimensions.iter().any(|b| a.0 == b.0 && a.1 != b.1)) {
                return Err(invalid_input(format!("the dimension `{name}` has two lengths")));
            }
            out.write_all(&header(dimensions, attributes, declarations))
        })?;
        Ok(Self { file, name_bytes: *name_bytes, values: *values, count: 0 })
    }

    /// Adds a record, with the values of all its variables in their order.
    pub fn add(&mut self, name: &str, values: &[f64]) -> Result<(), WriteError> {
        self.count += 1;
        self.file.append(|out| {
            if name.len() > self.name_bytes || values.len() != self.values {
                return Err(invalid_input(format!("the record `{name}` does not fit its variables")));
            }
            out.write_all(&[name.as_bytes(), &vec![0; self.name_bytes - name.len()]].concat())?;
            out.write_all(Vec::from_iter(values.iter().map(|value| value.to_be_bytes())).as_flattened())
        })
    }

    /// Puts the file in its place.
    pub fn finish(mut self) -> Result<(), WriteError> {
        let count = self.count.to_be_bytes();
        self.file.append(|out| out.seek(SeekFrom::Start(COUNT_OFFSET as u64)).and_then(|_| out.write_all(&count)))?;
        self.file.commit()
    }
}
