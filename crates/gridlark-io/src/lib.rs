//! Arrays to and from files, for Gridlark programs.
//!
//! Arrays have x running fastest and y pointing up. A viewer that watches the folder never opens half of a file.
//!
//! A [`Raster`] is a map from or for a GIS, on which [`Polygons`] can be laid and over which a [`ReliefMap`] draws a
//! flow. A [`GreyImage`] is a photograph, and is alone in having its top row first.
//!
//! A [`SheetReader`] is CSV from a spreadsheet. It and a [`NetCdfReader`] are read in parts, and a [`SheetWriter`] and
//! [`NetCdfWriter`] are written so.

mod chart;
mod debug;
mod deflate;
mod error;
mod figure;
mod file;
mod grey;
mod image;
mod input;
mod numbers;
mod parallel;
mod png_file;
mod polygons;
mod raster;
mod records;
mod relief_map;
// Programs reach these formats through the flags of `gridlark-app`.
#[doc(hidden)]
pub mod series;
mod text;
mod tiff_file;

pub use chart::{Panel, write_chart};
pub use error::{Mismatch, ReadError, WriteError};
#[doc(hidden)]
pub use figure::six_digits;
pub use figure::{Colours, Style};
#[doc(hidden)]
pub use file::PendingFile;
pub use file::write_file;
pub use grey::{Channel, GreyImage, Pixels};
pub use image::write_png;
#[doc(hidden)]
pub use image::{finite_range, shade_of, write_png_in_bands, write_shades};
#[doc(hidden)]
pub use input::read_file_up_to;
#[doc(hidden)]
pub use parallel::map_in_order;
pub use polygons::{Polygons, Rasterised};
pub use raster::{CoordinateSystem, Georeference, Raster, Written};
pub use records::{NetCdfReader, NetCdfWriter, RecordLayout, SheetReader, SheetWriter};
pub use relief_map::{ReliefGif, ReliefMap};
#[doc(hidden)]
pub use text::decode_text;
