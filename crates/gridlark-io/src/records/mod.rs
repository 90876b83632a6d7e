//! Files that hold one record after another, such as the columns of an atmosphere. None is ever held whole in memory.

mod netcdf_in;
mod netcdf_out;
mod sheet_in;
mod sheet_out;
mod tiles;

pub use netcdf_in::NetCdfReader;
pub use netcdf_out::{NetCdfWriter, RecordLayout};
pub use sheet_in::SheetReader;
pub use sheet_out::SheetWriter;
