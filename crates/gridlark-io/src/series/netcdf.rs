//! One NetCDF file with a record for each snapshot. Raising the count in its header publishes a record.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::netcdf_header::{Attributes, COUNT_OFFSET, Declaration, header};
use super::raw::{self, ByteOrder};
use crate::error::{Context, another_series, cut_short};
use crate::input::open_regular;
use crate::series::{Axis, Clock, Element, Mark, Series, Snapshot, Variable};
use crate::{WriteError, write_file};

/// Each record ends with its time and its step.
const STAMP_BYTES: u64 = 16;

/// `STEM.nc`, with coordinates and units. Its variables are indexed as `[time, z, y, x]`.
///
/// A dimension on nodes is named like `x_node`, and that of a set of 7 points `point_7`.
pub struct NetCdf {
    name: String,
    variables: Vec<Variable>,
    /// The header and the coordinates.
    preamble: Vec<u8>,
    /// That of each record that this process has written to, or found.
    steps: Vec<u64>,
    path: PathBuf,
}

impl NetCdf {
    /// The series of `variables`, none of which may have a name that [`Self::reserves`].
    pub fn new(stem: &str, title: &str, variables: &[Variable], clock: &Clock) -> Self {
        let (name, preamble) = (format!("{stem}.nc"), preamble(title, variables, clock));
        Self { name, variables: variables.to_vec(), preamble, steps: Vec::new(), path: PathBuf::new() }
    }

    /// Whether a file of `variables` needs `name` for a coordinate.
    #[doc(hidden)]
    pub fn reserves(name: &str, variables: &[Variable]) -> bool {
        ["time", "step"].contains(&name) || variables.iter().flat_map(|it| &it.axes).any(|it| name_of(it) == name)
    }

    /// Where the record with this index begins.
    fn offset(&self, record: usize) -> u64 {
        self.preamble.len() as u64 + record as u64 * (self.variables.iter().map(padded).sum::<u64>() + STAMP_BYTES)
    }

    fn change(&self, change: impl FnOnce(&File) -> io::Result<()>) -> Result<(), WriteError> {
        let file = File::options().write(true).open(&self.path);
        file.and_then(|file| change(&file).and_then(|()| file.sync_data())).at(&self.path)
    }

    /// The step of each record.
    fn read_steps(&self, path: &Path) -> io::Result<Vec<u64>> {
        let (file, mut found) = (open_regular(path)?, vec![0; self.preamble.len()]);
        let number_at = |offset: u64| {
            let mut bytes = [0; 8];
            file.read_exact_at(&mut bytes, offset).map(|()| u64::from_be_bytes(bytes)).map_err(cut_short)
        };
        let is_whole = file.read_exact_at(&mut found, 0).is_ok();
        found[COUNT_OFFSET..][..8].fill(0);
        if !is_whole || found != self.preamble {
            return Err(another_series());
        }
        let steps = (1..=number_at(COUNT_OFFSET as u64)?).map(|next| number_at(self.offset(next as usize) - 8));
        Some(steps.collect::<io::Result<Vec<u64>>>()?)
            .filter(|it| it.is_sorted_by(|a, b| a < b))
            .ok_or_else(another_series)
    }

    fn set_count(&self, count: usize) -> Result<(), WriteError> {
        self.change(|file| file.write_all_at(&(count as u64).to_be_bytes(), COUNT_OFFSET as u64))
    }
}

impl Series for NetCdf {
    fn files(&self) -> Vec<String> {
        vec![self.name.clone()]
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn check(&self, folder: &Path, _: u64) -> Result<(), WriteError> {
        let path = folder.join(&self.name);
        if path.exists() { self.read_steps(&path).map(drop).at(&path) } else { Ok(()) }
    }

    fn steps(&self, folder: &Path) -> Option<Vec<u64>> {
        Some(self.read_steps(&folder.join(&self.name)).unwrap_or_default())
    }

    fn open(&mut self, folder: &Path, step: u64) -> Result<(), WriteError> {
        let path = folder.join(&self.name);
        if !path.exists() {
            write_file(&path, &self.preamble)?;
        }
        self.join(folder)?;
        if self.steps.last().is_some_and(|&last| last > step) {
            self.steps.retain(|&found| found <= step);
            self.set_count(self.steps.len())?;
        }
        self.change(|file| raw::shorten(file, self.offset(self.steps.len())))
    }

    fn join(&mut self, folder: &Path) -> Result<(), WriteError> {
        self.path = folder.join(&self.name);
        self.read_steps(&self.path).map(|steps| self.steps = steps).at(&self.path)
    }

    fn mark(&self, number: u64) -> Option<Mark> {
        Some(Mark { path: self.path.clone(), offset: self.offset(self.steps.len()), number })
    }

    fn write_share(&mut self, snapshot: &Snapshot) -> Result<(), WriteError> {
        if self.steps.last().is_some_and(|&last| last >= snapshot.step) {
            return Ok(());
        }
        let mut offset = self.offset(self.steps.len());
        self.steps.push(snapshot.step);
        self.change(|file| {
            self.variables.iter().try_for_each(|variable| {
                raw::write_share(file, offset, ByteOrder::Big, variable, snapshot).map(|()| offset += padded(variable))
            })
        })
    }

    fn publish(&mut self, &Snapshot { step, time, .. }: &Snapshot) -> Result<(), WriteError> {
        if self.steps.last() != Some(&step) {
            return Ok(());
        }
        let stamp = [time.to_be_bytes(), step.to_be_bytes()].concat();
        self.change(|file| file.write_all_at(&stamp, self.offset(self.steps.len()) - STAMP_BYTES))?;
        self.set_count(self.steps.len())
    }
}

fn padded(variable: &Variable) -> u64 {
    variable.bytes().next_multiple_of(4)
}

fn name_of(axis: &Axis) -> String {
    match axis.direction {
        None => format!("{}_{}", axis.name(), axis.length),
        Some(_) if axis.is_on_cells => axis.name().to_owned(),
        Some(_) => format!("{}_node", axis.name()),
    }
}

fn preamble(title: &str, variables: &[Variable], clock: &Clock) -> Vec<u8> {
    let mut axes: Vec<&Axis> = variables.iter().flat_map(|variable| &variable.axes).collect();
    axes.sort_by_key(|axis| name_of(axis));
    axes.dedup_by_key(|axis| name_of(axis));
    let lengths = axes.iter().map(|axis| (name_of(axis), axis.length));
    let dimensions: Vec<_> = [("time".to_owned(), 0)].into_iter().chain(lengths).collect();

    let declare = |variable: &Variable, has_records: bool, more: Option<(&'static str, String)>| {
        let position = |axis| dimensions.iter().position(|(name, _)| *name == name_of(axis));
        let own = variable.axes.iter().rev().filter_map(position);
        let unit = variable.unit.clone().map(|unit| ("units", unit));
        // With this, xarray turns the bytes back into booleans.
        let dtype = (variable.element == Element::Bool).then(|| ("dtype", "bool".to_owned()));
        Declaration {
            name: variable.plain_name(),
            dimensions: has_records.then_some(0).into_iter().chain(own).collect(),
            attributes: [unit, dtype, more].into_iter().flatten().collect(),
            element: Some(variable.element),
            bytes: padded(variable),
        }
    };
    let coordinate = |&axis: &&Axis| {
        let variable = Variable::new(&name_of(axis), Element::F64, vec![axis.clone()]).with_unit(axis.unit.as_deref());
        declare(&variable, false, axis.direction.map(|_| ("axis", axis.name().to_uppercase())))
    };
    let mut declarations: Vec<Declaration> = axes.iter().map(coordinate).collect();
    declarations.extend(variables.iter().map(|it| declare(it, true, Some(("coordinates", "step".to_owned())))));
    let time = Variable::new("time", Element::F64, Vec::new()).with_unit(clock.unit());
    declarations.push(declare(&time, true, Some(("axis", "T".to_owned()))));
    declarations.push(declare(&Variable::new("step", Element::I64, Vec::new()), true, None));

    let attributes: Attributes = vec![("title", title.to_owned()), ("source", "Gridlark".to_owned())];
    let mut bytes = header(&dimensions, &attributes, &declarations);
    bytes.extend(axes.iter().flat_map(|axis| (0..axis.length).flat_map(|index| axis.coordinate(index).to_be_bytes())));
    bytes
}
