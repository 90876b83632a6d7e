//! Legacy ASCII VTK files of 2-D rectilinear grids.

use std::io::{self, Write};
use std::path::Path;

use gridlark_io::{PendingFile, WriteError, map_in_order};

use crate::fortran_format::FortranE;

const DIGITS: usize = 4;
/// Enough to tell any two doubles apart.
const ALL_DIGITS: usize = 17;
/// A thread prints so many values at a time.
const JOB_VALUES: usize = 1 << 15;

/// What a legacy ASCII VTK file holds: a rectilinear grid, and the names of the arrays on it.
///
/// Values are printed to four digits. Coordinates get more where four would merge neighbouring nodes.
#[derive(Clone, Copy, Debug)]
pub struct VtkLayout<'a> {
    /// The coordinates of the nodes along x and along y, at least two of each.
    pub nodes: [&'a [f64]; 2],
    /// The arrays with one value per cell. A name is one word.
    pub cell_arrays: &'a [&'a str],
    /// The arrays with one value per node.
    pub point_arrays: &'a [&'a str],
}

impl VtkLayout<'_> {
    /// Writes the file, asking `fetch` for each array by name and dropping it before asking for the next.
    ///
    /// An error from `fetch` is passed on, and no file is left behind.
    pub fn write<A, E>(&self, path: &Path, mut fetch: impl FnMut(&str) -> Result<A, E>) -> Result<(), E>
    where
        A: AsRef<[f64]>,
        E: From<WriteError>,
    {
        let mut file = PendingFile::create(path)?;
        file.append(|out| write_grid(out, self.nodes))?;

        let [nx, ny] = self.nodes.map(<[f64]>::len);
        let blocks = [("CELL_DATA", self.cell_arrays, (nx - 1) * (ny - 1)), ("POINT_DATA", self.point_arrays, nx * ny)];
        for (block, names, length) in blocks {
            if !names.is_empty() {
                file.append(|out| writeln!(out, "{block} {length:20}\nFIELD FieldData {}", names.len()))?;
            }
            for name in names {
                let values = fetch(name)?;
                file.append(|out| write_array(out, name, length, values.as_ref()))?;
            }
        }
        Ok(file.commit()?)
    }
}

fn invalid_input(message: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message)
}

fn write_grid(out: &mut impl Write, [x, y]: [&[f64]; 2]) -> io::Result<()> {
    if x.len() < 2 || y.len() < 2 {
        return Err(invalid_input(format!("a grid of {} × {} nodes has no cells", x.len(), y.len())));
    }
    writeln!(out, "# vtk DataFile Version 3.0\nvtk output\nASCII\nDATASET RECTILINEAR_GRID")?;
    writeln!(out, "DIMENSIONS {:11} {:11} 1", x.len(), y.len())?;
    for (axis, nodes) in [('X', x), ('Y', y)] {
        writeln!(out, "{axis}_COORDINATES {:5} double", nodes.len())?;
        write_column(out, nodes, digits_to_separate(nodes))?;
    }
    writeln!(out, "Z_COORDINATES 1 double\n0")
}

fn digits_to_separate(nodes: &[f64]) -> usize {
    let separates = |&digits: &usize| {
        let printed = |node| format!("{:.digits$}", FortranE(node));
        nodes.windows(2).all(|pair| printed(pair[0]) != printed(pair[1]))
    };
    (DIGITS..ALL_DIGITS).find(separates).unwrap_or(ALL_DIGITS)
}

fn write_array(out: &mut impl Write, name: &str, length: usize, values: &[f64]) -> io::Result<()> {
    if name.is_empty() || name.contains(char::is_whitespace) {
        return Err(invalid_input(format!("the array name `{name}` is not one word")));
    }
    if values.len() != length {
        return Err(invalid_input(format!("`{name}` has {} values, and the grid needs {length}", values.len())));
    }
    writeln!(out, "{name} 1 {length:20} double")?;
    write_column(out, values, DIGITS)
}

fn write_column(out: &mut impl Write, values: &[f64], digits: usize) -> io::Result<()> {
    let width = digits + 8;
    let print = |values: &[f64]| {
        let mut text = Vec::with_capacity(values.len() * (width + 1));
        for &value in values {
            FortranE(value).append(width, digits, &mut text);
            text.push(b'\n');
        }
        text
    };
    map_in_order(values.chunks(JOB_VALUES), print, |text| out.write_all(&text))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ONE_CELL: VtkLayout =
        VtkLayout { nodes: [&[0.0, 2.0], &[-1.0, 0.5]], cell_arrays: &["a"], point_arrays: &[] };

    fn written(layout: VtkLayout, values: &[f64]) -> Result<String, String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("grid.vtk");
        let result = layout.write(&path, |_| Ok::<_, WriteError>(values));
        assert_eq!(folder.path().read_dir().unwrap().count(), usize::from(result.is_ok()));
        result.map(|()| std::fs::read_to_string(path).unwrap()).map_err(|error| error.cause.to_string())
    }

    #[test]
    fn a_block_without_arrays_is_left_out() {
        let expected = "\
# vtk DataFile Version 3.0
vtk output
ASCII
DATASET RECTILINEAR_GRID
DIMENSIONS           2           2 1
X_COORDINATES     2 double
  0.0000E+00
  0.2000E+01
Y_COORDINATES     2 double
 -0.1000E+01
  0.5000E+00
Z_COORDINATES 1 double
0
CELL_DATA                    1
FIELD FieldData 1
a 1                    1 double
  0.7250E+01
";
        assert_eq!(written(ONE_CELL, &[7.25]).unwrap(), expected);
    }

    #[test]
    fn close_nodes_stay_apart() {
        assert_eq!(digits_to_separate(&[0.0, 0.1, 0.2]), 4);
        assert_eq!(digits_to_separate(&[1000.0, 1000.01, 1000.02]), 6);
    }

    #[test]
    fn data_that_does_not_fit_leaves_no_file() {
        let refusal = |layout| written(layout, &[1.0]).unwrap_err();
        assert_eq!(refusal(VtkLayout { point_arrays: &["u"], ..ONE_CELL }), "`u` has 1 values, and the grid needs 4");
        assert_eq!(refusal(VtkLayout { cell_arrays: &["a b"], ..ONE_CELL }), "the array name `a b` is not one word");
        assert_eq!(refusal(VtkLayout { nodes: [&[], &[0.0]], ..ONE_CELL }), "a grid of 0 × 1 nodes has no cells");
    }
}
