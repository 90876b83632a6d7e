//! GDAL and Pillow write files, we convert them, and they compare the results with their own reading.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gridlark_io::{Channel, GreyImage, Polygons, Raster};
use serde_json::json;

use crate::needs::python_packages;
use crate::{Folder, assert_says};

/// A folder in which `SCRIPT make` has filled `in`, and `SCRIPT check` will look at `out`.
struct Exchange {
    folder: Folder,
    script: &'static str,
    packages: PathBuf,
}

impl Exchange {
    /// `scripts/test` installs the packages.
    fn begin(script: &'static str) -> Option<Self> {
        let exchange = Self { folder: Folder::new(), script, packages: python_packages()? };
        ["in", "out", "bad"].iter().for_each(|name| fs::create_dir(exchange.folder.path(name)).unwrap());
        exchange.run("make");
        Some(exchange)
    }

    #[track_caller]
    fn run(&self, action: &str) {
        let mut python = Command::new("python3");
        python.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/files").join(self.script)).arg(action);
        let output = python.env("PYTHONPATH", &self.packages).current_dir(self.folder.path("")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    /// All but side files.
    fn inputs(&self) -> impl Iterator<Item = PathBuf> {
        let is_side = |path: &PathBuf| {
            ["prj", "tfw", "tifw", "wld", "xml", "msk"].iter().any(|side| path.extension().unwrap() == *side)
        };
        fs::read_dir(self.folder.path("in")).unwrap().map(|it| it.unwrap().path()).filter(move |it| !is_side(it))
    }

    fn output(&self, input: &Path, ending: &str) -> PathBuf {
        self.folder.path(&format!("out/{}.{ending}", input.file_name().unwrap().display()))
    }
}

#[test]
fn gdal_finds_the_same_raster_after_we_have_read_and_written_it() {
    let Some(exchange) = Exchange::begin("peer_rasters.py") else { return };
    for input in exchange.inputs() {
        let raster = Raster::read(&input).unwrap();
        for ending in ["tif", "asc"] {
            if let Some(warning) = raster.write(exchange.output(&input, ending)).unwrap().warnings.first() {
                fs::write(exchange.output(&input, &format!("{ending}.warning")), warning).unwrap();
            }
        }
        if input.ends_with("int16.tif") {
            raster.write_integers(exchange.output(&input, "int.tif")).unwrap();
        }
    }
    exchange.run("check");

    let read = |name: &str| Raster::read(exchange.folder.path(name));
    for (name, metres) in [("utm", Some(1.0)), ("feet", Some(0.3048006)), ("custom", Some(1.0)), ("degrees", None)] {
        for raster in ["tif", "asc"].map(|ending| read(&format!("in/{name}.{ending}")).unwrap()) {
            let system = raster.georeference().system().unwrap();
            assert_eq!(system.metres_per_unit().map(|it| (it * 1e7).round() / 1e7), metres, "{name}");
            assert_eq!(system.is_in_degrees(), metres.is_none(), "{name}");
        }
    }
    for (name, message) in [
        ("rotated", "its grid is rotated"),
        ("bands", "it has 2 bands"),
        ("control_points", "it has control points"),
        ("complex", "its samples are complex"),
        ("lzma", "compressed by LZMA, which is not read\nhelp: convert it with: gdal_translate"),
        ("lerc", "compressed by LERC"),
        ("auxiliary_points", "it has control points"),
        ("cut", "damaged or cut short"),
    ] {
        assert_says(&read(&format!("bad/{name}.tif")).unwrap_err().to_string(), message);
    }
}

#[test]
fn proj_finds_the_same_cells_on_the_ground() {
    let Some(exchange) = Exchange::begin("peer_ground.py") else { return };
    for input in exchange.inputs() {
        let raster = Raster::read(&input).unwrap();
        let refusal = raster.check_square_cells().err().map(|error| error.to_string());
        let found = json!({ "size": raster.georeference().cell_size_in_metres(), "refusal": refusal });
        fs::write(exchange.output(&input, "json"), found.to_string()).unwrap();
    }
    exchange.run("check");
}

#[test]
fn gdal_fills_the_same_cells() {
    let Some(exchange) = Exchange::begin("peer_polygons.py") else { return };
    let map = Raster::read(exchange.folder.path("map.tif")).unwrap();
    for input in exchange.inputs() {
        let found = Polygons::read(&input, Some("thickness")).unwrap().rasterise(&map, None).unwrap();
        found.raster.write(exchange.output(&input, "tif")).unwrap();
    }
    exchange.run("check");
}

#[test]
fn pillow_finds_the_same_pixels() {
    let Some(exchange) = Exchange::begin("peer_images.py") else { return };
    for input in exchange.inputs() {
        for (channel, ending) in [(Channel::Luma, "L.png"), (Channel::Red, "R.tif"), (Channel::Blue, "B.pgm")] {
            GreyImage::read(&input, channel).unwrap().write(exchange.output(&input, ending)).unwrap();
        }
    }
    exchange.run("check");
    for (name, message) in [("cut.jpg", "cut short"), ("cmyk.tif", "such as CMYK"), ("real.tif", "not unsigned whole")]
    {
        let error = GreyImage::read(exchange.folder.path("bad").join(name), Channel::Luma).unwrap_err();
        assert_says(&error.to_string(), message);
    }
}
