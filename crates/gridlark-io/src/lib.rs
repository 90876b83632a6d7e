//! Arrays to and from files, for Gridlark programs.
//!
//! Arrays are slices of `f64` with x running fastest. Each file is written under a temporary name and then renamed,
//! so a viewer that watches the folder never opens half of one.

mod error;
mod file;
mod fortran;
mod image;
mod vtk;

pub use error::Error;
pub use file::write_file;
pub use fortran::FortranE;
pub use image::{finite_range, write_png, write_png_in_bands};
pub use vtk::VtkLayout;
