//! Snapshots for VisIt and ParaView: a VTK file per rank and output step, and the index `clover.visit` that joins them.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::ops::Range;
use std::path::PathBuf;

use super::vtk::VtkLayout;
use gridlark::Ranks;
use gridlark_app::Error;
use gridlark_io::write_file;

use super::deck::Deck;

pub(super) const INDEX_FILE: &str = "clover.visit";
const CELL_ARRAYS: [&str; 4] = ["density", "energy", "pressure", "viscosity"];
const POINT_ARRAYS: [&str; 2] = ["x_vel", "y_vel"];

/// In these arrays, values no larger than `NOISE` are written as zero, so that gas at rest looks at rest.
const NOISY_ARRAYS: [&str; 3] = ["viscosity", "x_vel", "y_vel"];
const NOISE: f64 = 1e-8;

/// The snapshots of one run.
#[derive(Debug)]
pub struct Visit {
    folder: PathBuf,
    ranks: Ranks,
    cells: [Range<usize>; 2],
    nodes: [Vec<f64>; 2],
    index: String,
    latest_step: Option<u64>,
    /// Whether the file holds just that text, so that a snapshot need only add its lines.
    is_index_written: bool,
}

impl Visit {
    /// Prepares to write this rank's `cells` into `folder`, which must exist. This allocates their node coordinates, so
    /// a grid that is too large should be refused first.
    pub fn new(folder: impl Into<PathBuf>, deck: &Deck, ranks: &Ranks, cells: [Range<usize>; 2]) -> Self {
        let spacing = deck.spacing();
        let nodes =
            [0, 1].map(|axis| nodes_of(&cells[axis]).map(|i| deck.lower[axis] + spacing[axis] * i as f64).collect());
        let index = format!("!NBLOCKS {:5}\n", ranks.count());
        Self {
            folder: folder.into(),
            ranks: ranks.clone(),
            cells,
            nodes,
            index,
            latest_step: None,
            is_index_written: false,
        }
    }

    /// Takes up the index of an earlier run, as far as `step`. Collective.
    ///
    /// An index has one number of blocks. If that run had another, its index is kept under the name of its last step.
    pub(super) fn resume(&mut self, step: u64) -> Result<(), Error> {
        let path = self.folder.join(INDEX_FILE);
        let earlier = match fs::read_to_string(&path) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => String::new(),
            read => read.map_err(|cause| Error::input(format!("cannot read {}: {cause}", path.display())))?,
        };
        // No rank may still be reading when the first replaces it.
        self.ranks.require_same(&format!("what they find in {}", path.display()), &earlier)?;
        // A loss of power can cut the last line short.
        let is_kept = |line: &&str| line.ends_with('\n') && step_of(line).is_none_or(|listed| listed <= step);
        let kept: String = earlier.split_inclusive('\n').filter(is_kept).collect();
        self.latest_step = kept.lines().filter_map(step_of).max();
        let Some(latest) = self.latest_step else { return Ok(()) };

        let has_same_blocks = kept.starts_with(&self.index);
        if self.ranks.is_first() {
            if !has_same_blocks {
                write_file(self.folder.join(format!("clover.{latest:05}.visit")), kept.as_bytes())?;
            }
            write_file(&path, kept.as_bytes())?;
        }
        if has_same_blocks {
            self.index = kept;
        }
        Ok(())
    }

    /// Writes the state after `step` steps and adds it to the index, unless that step has just been written. Collective.
    ///
    /// It returns when the files would survive a power cut.
    /// `fetch` is asked for a box of one array at a time, with x fastest: `density`, `energy`, `pressure` and
    /// `viscosity` on the cells, then `x_vel` and `y_vel` on the nodes.
    pub fn write<E>(
        &mut self,
        step: u64,
        mut fetch: impl FnMut(&str, &[Range<usize>]) -> Result<Vec<f64>, E>,
    ) -> Result<(), E>
    where
        E: From<gridlark_io::WriteError>,
    {
        if self.latest_step == Some(step) {
            return Ok(());
        }
        let nodes = self.nodes.each_ref().map(Vec::as_slice);
        let layout = VtkLayout { nodes, cell_arrays: &CELL_ARRAYS, point_arrays: &POINT_ARRAYS };
        layout.write(&self.folder.join(file_name(self.ranks.rank(), step)), |name| {
            let ranges =
                if CELL_ARRAYS.contains(&name) { self.cells.clone() } else { self.cells.each_ref().map(nodes_of) };
            fetch(name, &ranges).map(|values| without_noise(name, values))
        })?;

        // The index names no file until every rank has finished its own.
        if self.ranks.all(true) && self.ranks.is_first() {
            let lines: String = (0..self.ranks.count()).map(|rank| file_name(rank, step) + "\n").collect();
            // Whatever keeps the lines from being added, writing the whole index either mends it or reports it.
            if !self.is_index_written || self.append_to_index(&lines).is_err() {
                write_file(self.folder.join(INDEX_FILE), [&*self.index, &lines].concat().as_bytes())?;
            }
            self.index += &lines;
            self.is_index_written = true;
        }
        self.latest_step = Some(step);
        Ok(())
    }

    fn append_to_index(&self, lines: &str) -> io::Result<()> {
        let mut file = File::options().append(true).open(self.folder.join(INDEX_FILE))?;
        // A disk that fills may have taken some of them.
        file.write_all(lines.as_bytes()).inspect_err(|_| drop(file.set_len(self.index.len() as u64)))?;
        file.sync_data()
    }
}

/// All that a rank has is CloverLeaf's tile 1.
fn file_name(rank: usize, step: u64) -> String {
    format!("clover.{rank:05}.00001.{step:05}.vtk")
}

fn step_of(file_name: &str) -> Option<u64> {
    file_name.split('.').nth(3)?.parse().ok()
}

fn nodes_of(cells: &Range<usize>) -> Range<usize> {
    cells.start..cells.end + 1
}

fn without_noise(name: &str, mut values: Vec<f64>) -> Vec<f64> {
    if NOISY_ARRAYS.contains(&name) {
        values.iter_mut().filter(|value| value.abs() <= NOISE).for_each(|value| *value = 0.0);
    }
    values
}

#[cfg(test)]
mod tests {
    use std::error::Error;

    use super::*;

    fn visit(folder: &tempfile::TempDir) -> Visit {
        let (deck, _) =
            Deck::parse("", b"*clover\nstate 1 density=1\nx_cells=2 y_cells=2 xmin=1 xmax=2 ymax=3").unwrap();
        Visit::new(folder.path(), &deck, &Ranks::alone(), [0..2, 0..2])
    }

    fn faint(name: &str, _: &[Range<usize>]) -> Result<Vec<f64>, gridlark_io::WriteError> {
        let mut values = vec![-1e-8; if name.ends_with("_vel") { 9 } else { 4 }];
        values[0] = 2e-8;
        Ok(values)
    }

    #[test]
    fn a_snapshot_holds_six_arrays_and_three_lose_their_noise() {
        let folder = tempfile::tempdir().unwrap();
        visit(&folder).write(7, faint).unwrap();
        let text = fs::read_to_string(folder.path().join("clover.00000.00001.00007.vtk")).unwrap();

        let array = |name, length: usize, rest: &str| {
            format!("{name} 1 {length} double 0.2000E-07 {}", rest.repeat(length - 1))
        };
        let expected = [
            "# vtk DataFile Version 3.0 vtk output ASCII DATASET RECTILINEAR_GRID DIMENSIONS 3 3 1 ",
            "X_COORDINATES 3 double 0.1000E+01 0.1500E+01 0.2000E+01 ",
            "Y_COORDINATES 3 double 0.0000E+00 0.1500E+01 0.3000E+01 ",
            "Z_COORDINATES 1 double 0 CELL_DATA 4 FIELD FieldData 4 ",
            &["density", "energy", "pressure"].map(|name| array(name, 4, "-0.1000E-07 ")).concat(),
            &array("viscosity", 4, "0.0000E+00 "),
            "POINT_DATA 9 FIELD FieldData 2 ",
            &["x_vel", "y_vel"].map(|name| array(name, 9, "0.0000E+00 ")).concat(),
        ];
        assert_eq!(text.split_whitespace().collect::<Vec<_>>().join(" "), expected.concat().trim_end());
    }

    #[test]
    fn a_line_that_was_cut_short_is_dropped_on_resuming() {
        let (folder, start) = (tempfile::tempdir().unwrap(), "!NBLOCKS     1\nclover.00000.00001.00005.vtk\n");
        fs::write(folder.path().join(INDEX_FILE), format!("{start}clover.00000.00001.00")).unwrap();
        let mut visit = visit(&folder);
        visit.resume(5).and_then(|()| visit.write(10, |name, ranges| Ok(faint(name, ranges)?))).unwrap();
        let index = fs::read_to_string(folder.path().join(INDEX_FILE)).unwrap();
        assert_eq!(index, format!("{start}clover.00000.00001.00010.vtk\n"));
    }

    #[test]
    fn the_index_lists_each_finished_file_once() {
        let folder = tempfile::tempdir().unwrap();
        let mut visit = visit(&folder);
        for step in [0, 123_456, 123_456] {
            visit.write(step, faint).unwrap();
        }
        let failure = visit.write(123_457, |_, _| Err(Box::<dyn Error>::from("device lost")));
        assert_eq!(failure.unwrap_err().to_string(), "device lost");

        let index = fs::read_to_string(folder.path().join("clover.visit")).unwrap();
        assert_eq!(index, "!NBLOCKS     1\nclover.00000.00001.00000.vtk\nclover.00000.00001.123456.vtk\n");
        assert_eq!(folder.path().read_dir().unwrap().count(), 3);
    }
}
