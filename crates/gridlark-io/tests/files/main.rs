//! Rasters, polygons, images and maps, through the public interface.

mod bad_rasters;
mod foreign;
#[path = "../../../../tests/support/fuzz.rs"]
mod fuzz;
mod ground;
mod images;
mod limits;
mod maps;
mod mutants;
#[path = "../../../../tests/support/needs.rs"]
mod needs;
mod peers;
mod polygons;
mod rasters;
mod reference;
mod side_files;
mod xyz;

use std::fs;
use std::path::PathBuf;

use gridlark_io::{Georeference, Raster};

/// A temporary one.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn put(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    fn raster(&self, name: &str, contents: impl AsRef<[u8]>) -> Raster {
        Raster::read(self.put(name, contents)).unwrap()
    }

    /// A message without the folder's own path.
    fn shortened(&self, message: impl ToString) -> String {
        message.to_string().replace(self.path("").to_str().unwrap(), "")
    }
}

/// Cells of 10 m from (500000, 4000000), each with the value for its column and its row from the south.
fn raster_of(shape @ [columns, rows]: [usize; 2], value: impl Fn(usize, usize) -> f64) -> Raster {
    let place = Georeference::new(shape, [5e5, 4e6], [10.0; 2]).unwrap();
    let values = (0..columns * rows).map(|index| value(index % columns, index / columns)).collect();
    Raster::new(place, values, Some(-9999.0)).unwrap()
}

fn utf16(text: &str) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut encoder, text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_says(message: &str, part: &str) {
    assert!(message.contains(part), "expected `{part}` in: {message}");
}
