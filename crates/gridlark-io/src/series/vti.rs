//! VTK's XML images with raw appended data, and the `.pvd` index that gives ParaView their times.

use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::escaped;
use super::index::Index;
use super::numbered::Numbered;
use super::raw::{self, ByteOrder};
use crate::WriteError;
use crate::series::{Element, Mark, Series, Snapshot, Variable};

const FOOTER: &str = "\n  </AppendedData>\n</VTKFile>\n";
/// Each array begins with its size.
const SIZE_BYTES: u64 = size_of::<u64>() as u64;

/// `vti/STEM_STEP.vti` and the index `STEM.pvd`, for variables that share a lattice.
///
/// A variable that lies in cells along all its axes is cell data. Any other is point data, at its own coordinates.
pub struct Vti {
    lattice: Lattice,
    variables: Vec<Variable>,
    files: Numbered,
    index_name: String,
    index: Index,
    folder: PathBuf,
}

/// The points of an image.
#[derive(Clone, Copy, PartialEq)]
struct Lattice {
    points: [usize; 3],
    origin: [f64; 3],
    spacing: [f64; 3],
}

impl Lattice {
    fn of(variable: &Variable) -> Option<Self> {
        let mut lattice = Self { points: [1; 3], origin: [0.0; 3], spacing: [1.0; 3] };
        let has_corners = is_cell_data(variable);
        for axis in &variable.axes {
            let direction = axis.direction?;
            lattice.points[direction] = axis.length + usize::from(has_corners);
            lattice.origin[direction] = if has_corners { axis.origin } else { axis.coordinate(0) };
            lattice.spacing[direction] = axis.spacing;
        }
        Some(lattice).filter(|_| !variable.axes.is_empty())
    }
}

fn is_cell_data(variable: &Variable) -> bool {
    variable.axes.iter().all(|axis| axis.is_on_cells)
}

impl Vti {
    /// Whether an image can hold `variable`, as it cannot a scalar or values on a set of points.
    pub fn holds(variable: &Variable) -> bool {
        Lattice::of(variable).is_some()
    }

    /// A series for each lattice that the variables lie on. `stem` names each, given those that it holds.
    pub fn group(variables: &[Variable], mut stem: impl FnMut(&[Variable]) -> String) -> Vec<Self> {
        let mut groups: Vec<(Lattice, Vec<Variable>)> = Vec::new();
        for (lattice, variable) in variables.iter().filter_map(|it| Some((Lattice::of(it)?, it.clone()))) {
            match groups.iter_mut().find(|(known, _)| *known == lattice) {
                Some((_, members)) => members.push(variable),
                None => groups.push((lattice, vec![variable])),
            }
        }
        let series = |(lattice, variables): (Lattice, Vec<Variable>)| {
            let stem = stem(&variables);
            let (files, index_name) = (Numbered::new(&stem, "vti"), format!("{stem}.pvd"));
            Self { lattice, variables, files, index_name, index: Index::default(), folder: PathBuf::new() }
        };
        groups.into_iter().map(series).collect()
    }

    /// Each variable, with where its size lies among the appended bytes.
    fn arrays(&self) -> impl Iterator<Item = (&Variable, u64)> {
        let place = |end: &mut u64, variable: &Variable| std::mem::replace(end, *end + SIZE_BYTES + variable.bytes());
        self.variables.iter().scan(0, move |end, variable| Some((variable, place(end, variable))))
    }

    /// All that comes before the appended bytes.
    fn header(&self, time: f64) -> String {
        let Lattice { points, origin, spacing } = self.lattice;
        let extent = points.map(|points| format!("0 {}", points - 1)).join(" ");
        let [origin, spacing] = [origin, spacing].map(|vector| vector.map(|value| format!("{value:?}")).join(" "));
        let [points, cells] = [("PointData", false), ("CellData", true)].map(|(tag, is_in_cells)| {
            let arrays: Vec<_> = self.arrays().filter(|(it, _)| is_cell_data(it) == is_in_cells).collect();
            let Some((first, _)) = arrays.first() else { return String::new() };
            let lines: String = arrays.iter().map(|&(variable, offset)| describe(variable, offset)).collect();
            format!("      <{tag} Scalars=\"{}\">\n{lines}      </{tag}>\n", escaped(&first.name))
        });
        format!(
            r#"<?xml version="1.0"?>
<VTKFile type="ImageData" version="1.0" byte_order="LittleEndian" header_type="UInt64">
  <ImageData WholeExtent="{extent}" Origin="{origin}" Spacing="{spacing}">
    <FieldData>
      <DataArray type="Float64" Name="TimeValue" NumberOfTuples="1" format="ascii">{time:?}</DataArray>
    </FieldData>
    <Piece Extent="{extent}">
{points}{cells}    </Piece>
  </ImageData>
  <AppendedData encoding="raw">
   _"#
        )
    }

    /// The step and the time in a line of the index, if it names one of this series' files.
    fn entry(&self, line: &str) -> Option<(u64, f64)> {
        let mut values = line.split('"').skip(1).step_by(2);
        let (time, file) = (values.next()?.parse().ok()?, values.next()?);
        let step = Numbered::number_in(file)?;
        (escaped(&self.files.name(step)) == file).then_some((step, time))
    }

    fn element(&self, step: u64, time: f64) -> String {
        format!("<DataSet timestep=\"{time:?}\" file=\"{}\"/>", escaped(&self.files.name(step)))
    }
}

fn describe(variable: &Variable, offset: u64) -> String {
    let element = match variable.element {
        Element::F64 => "Float64",
        Element::F32 => "Float32",
        Element::I64 => "Int64",
        Element::Bool => "UInt8",
    };
    let key = |unit| format!(r#"<InformationKey name="UNITS_LABEL" location="vtkDataArray">{unit}</InformationKey>"#);
    let (name, unit) = (escaped(&variable.name), variable.unit.as_deref().map(escaped).map(key).unwrap_or_default());
    let attributes = format!(r#"type="{element}" Name="{name}" format="appended" offset="{offset}""#);
    format!("        <DataArray {attributes}>{unit}</DataArray>\n")
}

impl Series for Vti {
    fn files(&self) -> Vec<String> {
        vec![self.index_name.clone(), self.files.pattern()]
    }

    fn is_shared(&self) -> bool {
        true
    }

    fn open(&mut self, folder: &Path, step: u64) -> Result<(), WriteError> {
        self.folder = folder.to_owned();
        let path = folder.join(&self.index_name);
        let text = raw::read_text(&path)?;
        let kept = text.lines().filter_map(|line| self.entry(line)).filter(|&(found, _)| found <= step);
        self.index = Index::new(path, kept.map(|(step, time)| (step, self.element(step, time))));
        // The index forgets files before they go, so that it never names one that is missing.
        self.index.compact()?;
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
        let start = self.header(snapshot.time).len() as u64 + SIZE_BYTES;
        raw::fill(&self.folder.join(self.files.name(snapshot.step)), snapshot, |file| {
            self.arrays().try_for_each(|(it, at)| raw::write_share(file, start + at, ByteOrder::Little, it, snapshot))
        })
    }

    fn publish(&mut self, snapshot @ &Snapshot { step, time, .. }: &Snapshot) -> Result<(), WriteError> {
        let (header, name) = (self.header(time), self.files.name(step));
        raw::complete(&self.folder.join(&name), snapshot, |file| {
            file.write_all_at(header.as_bytes(), 0)?;
            let mut end = header.len() as u64;
            for variable in &self.variables {
                file.write_all_at(&variable.bytes().to_le_bytes(), end)?;
                end += SIZE_BYTES + variable.bytes();
            }
            file.write_all_at(FOOTER.as_bytes(), end)
        })?;
        self.index.add(step, &self.element(step, time))
    }

    fn flush(&mut self) -> Result<(), WriteError> {
        self.index.sync()
    }

    fn finish(&mut self) -> Result<(), WriteError> {
        self.index.compact()
    }
}
