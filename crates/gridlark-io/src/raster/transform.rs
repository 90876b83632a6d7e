//! The affine transform from columns and rows to coordinates, and the world files that hold one.

use std::io;
use std::path::Path;

use super::{Georeference, advice, side_files};
use crate::ReadError;
use crate::error::invalid_data;
use crate::input::extension;
use crate::numbers;

/// A rotation that moves no cell by more than this share of its size is rounding.
const NO_ROTATION: f64 = 1e-3;

/// For x and for y: the step for a column, the step for a row, and the value at the outer corner of the first cell.
#[derive(Clone, Copy)]
pub struct Transform(pub [[f64; 3]; 2]);

impl Transform {
    /// Reads the world file of the TIFF at `path`, under any of the names that GDAL looks for.
    pub fn from_world_file(path: &Path) -> Result<Option<Self>, ReadError> {
        let parse = |text: &str| {
            let number = |word: &str| numbers::parse(&word.replace(',', "."));
            match text.split_whitespace().map(number).collect::<Option<Vec<f64>>>().as_deref() {
                Some(&[dx, y_skew, x_skew, dy, x, y]) => Ok(Self([[dx, x_skew, x], [y_skew, dy, y]]).moved_to_corner()),
                _ => Err(invalid_data("a world file must hold six numbers")),
            }
        };
        let sides = ["tfw", &format!("{}w", extension(path)), "wld"];
        sides.into_iter().find_map(|side| side_files::read(path, side, parse).transpose()).transpose()
    }

    /// For a transform that was given for the centre of the first cell.
    pub fn moved_to_corner(self) -> Self {
        Self(self.0.map(|[per_column, per_row, centre]| [per_column, per_row, centre - 0.5 * (per_column + per_row)]))
    }

    pub fn is_north_first(self) -> bool {
        self.0[1][1] < 0.0
    }

    pub fn place(self, shape: [usize; 2], path: &Path) -> io::Result<Georeference> {
        let [[dx, x_skew, x], [y_skew, dy, y]] = self.0;
        let is_skewed = |skew: f64, cells: usize, side: f64| skew.abs() * cells as f64 > NO_ROTATION * side.abs();
        if is_skewed(x_skew, shape[1], dx) || is_skewed(y_skew, shape[0], dy) {
            let cure = advice::warp("", path);
            return Err(invalid_data(format!("its grid is rotated\nhelp: turn it north up with: {cure}")));
        }
        let from_corner = if self.is_north_first() { Georeference::from_north_west } else { Georeference::new };
        from_corner(shape, [x, y], [dx, dy.abs()]).map_err(|error| invalid_data(error.0))
    }
}

/// The refusal of a raster that is placed by a few points, and not by a transform.
pub fn control_points(path: &Path) -> io::Error {
    let cure = advice::warp("", path);
    invalid_data(format!("it has control points in place of a cell size\nhelp: put it on a grid with: {cure}"))
}
