//! Arrays to and from files, for Gridlark programs.
//!
//! Arrays have x running fastest and y pointing up. A viewer that watches the folder never opens half of a file.
//!
//! A [`Raster`] is a map from or for a GIS, on which [`Polygons`] can be laid and over which a [`ReliefMap`] draws a
//! flow. A [`GreyImage`] is a photograph, and is alone in having its top row first.
//!
//! A [`Sheet`] is CSV from a spreadsheet. It and a [`NetCdfReader`] are read in parts, and a [`SheetWriter`] and
//! [`NetCdfRecords`] are written so.
//!
//! A [`Series`] takes a [`Snapshot`] at a time: [`Vti`], [`NetCdf`], [`Npy`], [`Png`], [`Gif`] and [`Csv`] are series.
//!
//! ```
//! use gridlark_io::{Axis, Clock, Element, NetCdf, Series, Snapshot, Values, Variable};
//!
//! let depth = Variable::new("depth", Element::F32, vec![Axis::cells(0, 3, 0.0, 10.0)]).with_unit(Some("m"));
//! let mut series = NetCdf::new("lake", "A lake", &[depth], &Clock::Steps);
//! let folder = tempfile::tempdir()?;
//! series.open(folder.path(), 0)?;
//!
//! let mut snapshot = Snapshot::new(0, 0.0);
//! snapshot.add_share("depth", 0, Values::Real(vec![1.0, 4.5, 2.0]));
//! series.write_share(&snapshot)?;
//! series.publish(&snapshot)?;
//! assert!(folder.path().join("lake.nc").is_file());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod chart;
mod error;
mod figure;
mod file;
mod fortran;
mod grey;
mod image;
mod input;
mod polygons;
mod raster;
mod records;
mod relief_map;
mod series;
mod text;
mod tiff_file;
mod variable;
mod vtk;

pub use chart::{Panel, write_chart};
pub use error::{Error, Mismatch, ReadError};
pub use figure::{Colours, Style};
pub use file::write_file;
pub use fortran::FortranE;
pub use grey::{Channel, GreyImage, Pixels};
pub use image::{finite_range, write_png, write_png_in_bands};
pub use input::read_file_up_to;
pub use polygons::{Polygons, Rasterised};
pub use raster::{CoordinateSystem, Georeference, Raster, Written};
pub use records::{NetCdfReader, NetCdfRecords, Sheet, SheetWriter};
pub use relief_map::{ReliefGif, ReliefMap};
pub use series::{Csv, Gif, NetCdf, Npy, Png, Series, Vti};
pub use text::decode_text;
pub use variable::{Axis, Clock, Element, Snapshot, Values, Variable};
pub use vtk::VtkLayout;
