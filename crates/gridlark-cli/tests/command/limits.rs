//! Input that is endless, deeply nested, or claims a huge size is refused within little memory and time.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use gridlark_io::{NetCdfWriter, RecordLayout};

use crate::sandbox::{Sandbox, assert_mentions, expect_status};

/// KiB of address space, and seconds of processor time. Each claim below would take far more.
const CAPS: &str = "ulimit -v 800000 && ulimit -t 20";
const DEM: &str = "landslide --source scar.geojson --dem";
const SOURCE: &str = "landslide --dem hillside.asc --source";

#[track_caller]
fn assert_refused(sandbox: &Sandbox, arguments: &str, phrase: &str) {
    let device = if arguments.contains("--cluster") { "" } else { "--device reference" };
    let mut command = Command::new("sh");
    command.args(["-c", &format!(r#"{CAPS} && exec "$0" {arguments} {device}"#), env!("CARGO_BIN_EXE_gridlark")]);
    // Each arena takes 64 MiB of address space, and their number follows the machine's cores.
    command.env("MALLOC_ARENA_MAX", "1").current_dir(sandbox.path(""));
    let stderr = expect_status(&mut command, 2).stderr;
    assert!(stderr.len() < 2000, "{stderr:.2000}");
    assert_mentions(&stderr, &[phrase]);
}

#[test]
fn a_device_that_never_ends() {
    let sandbox = Sandbox::with_hillside();
    for name in ["zero.geojson", "columns.csv"] {
        symlink("/dev/zero", sandbox.path(name)).unwrap();
    }
    for (arguments, phrase) in [
        ("hydro /dev/zero", "it is larger than 1 MiB"),
        ("lu /dev/zero", "it is larger than 1 MiB"),
        ("convection /dev/zero", "it is larger than 1 MiB"),
        ("julia --cluster /dev/zero", "it is larger than 4 MiB"),
        (&format!("{SOURCE} zero.geojson"), "it is larger than 64 MiB"),
        (&format!("{DEM} /dev/zero"), "it is a pipe or a device"),
        ("sobel /dev/zero", "it is a pipe or a device"),
        ("solar /dev/zero", "it is a pipe or a device"),
        ("solar .", "it is a pipe or a device"),
        ("hydro --resume-from /dev/zero", "it does not begin as a Gridlark checkpoint does"),
    ] {
        assert_refused(&sandbox, arguments, phrase);
    }
}

#[test]
fn a_line_that_goes_on_for_gigabytes() {
    for (name, start, arguments, phrase) in [
        ("a.asc", "ncols ", &*format!("{DEM} a.asc"), "neither a GeoTIFF nor a grid of text"),
        ("hillside.prj", "PROJCS[", &format!("{DEM} hillside.asc"), "it is larger than 1 MiB"),
        ("a.pgm", "P2 1 1 9 ", "sobel a.pgm", "it is larger than"),
        ("a.pgm", "P5 1 1 9 ", "sobel a.pgm", "it is larger than"),
        ("a.ckpt", "gridlark-checkpoint 1\n", "hydro --resume-from a.ckpt", "its header has no end"),
        ("gridlark-out/run.json", "{", "hydro", "run.json is in the way"),
        ("columns.csv", &Sandbox::with_columns().read("columns.csv"), "solar .", "does not end within 1 MiB"),
    ] {
        let sandbox = if name == "columns.csv" { Sandbox::with_columns() } else { Sandbox::with_hillside() };
        fs::create_dir(sandbox.path("gridlark-out")).unwrap();
        sandbox.write(name, start);
        // The zeros take no room on disk.
        fs::File::options().write(true).open(sandbox.path(name)).unwrap().set_len(20 << 30).unwrap();
        assert_refused(&sandbox, arguments, phrase);
    }
}

#[test]
fn text_that_nests_or_repeats_beyond_reason() {
    let keys = String::from_iter((0..90_000).map(|number| format!("k{number}=1\n")));
    let many = format!("[[ranks]]\ncount = 1000000\ndevices = ['cuda/2']\nshares = [{}]", "1,".repeat(10_000));
    for (name, text, arguments, phrase) in [
        ("a.json", "[".repeat(1_000_000), &*format!("{SOURCE} a.json"), "recursion limit"),
        ("hillside.prj", "COMPD_CS[".repeat(50_000) + &"]".repeat(50_000), &format!("{DEM} hillside.asc"), "nested"),
        ("a.toml", format!("a = {}", "[".repeat(500_000)), "convection a.toml", "recurs"),
        ("a.toml", "a.".repeat(200_000) + "a = 1", "convection a.toml", "recurs"),
        ("a.toml", format!("a = {}", "{a = ".repeat(200_000)), "julia --cluster a.toml", "recurs"),
        ("a.toml", keys, "convection a.toml", "has no key `k0`"),
        ("a.toml", many, "julia --cluster a.toml", "a job has at most"),
        ("a.in", format!("*clover\n{}", "z ".repeat(500_000)), "hydro a.in", "as are 1000 words before it"),
    ] {
        let sandbox = Sandbox::with_hillside();
        sandbox.write(name, text);
        assert_refused(&sandbox, arguments, phrase);
    }
}

/// One strip of 32768 × 32768 bytes, unless `others` give other values to its tags.
fn tiff(others: &[(u16, u32)]) -> Vec<u8> {
    let tags = [(256, 32768), (257, 32768), (258, 8), (259, 1), (262, 1), (273, 8), (277, 1), (278, 32768), (279, 1)];
    let mut bytes = b"II*\0\x08\0\0\0\x09\0".to_vec();
    for usual in tags {
        let (tag, value) = others.iter().copied().find(|other| other.0 == usual.0).unwrap_or(usual);
        bytes.extend([&tag.to_le_bytes()[..], &[4, 0, 1, 0, 0, 0], &value.to_le_bytes()].concat());
    }
    [bytes, vec![0; 4]].concat()
}

#[test]
fn a_small_image_or_raster_that_claims_a_huge_size() {
    let (sandbox, phrase) = (Sandbox::with_hillside(), "bytes can hold");
    let (deflated, sparse) = (tiff(&[(259, 8)]), tiff(&[(273, 0), (279, 0)]));
    let deep = tiff(&[(256, 256), (257, 256), (273, 0), (277, 65535), (279, 0)]);
    for bytes in [tiff(&[]), deflated, sparse, deep] {
        sandbox.write("a.tif", bytes);
        assert_refused(&sandbox, &format!("{DEM} a.tif"), phrase);
        assert_refused(&sandbox, "sobel a.tif", phrase);
    }
    let png = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR\0\0\x80\0\0\0\x80\0\x08\0\0\0\0\xe1\x17\xfc\xa3";
    let jpeg = b"\xff\xd8\xff\xc0\0\x0b\x08\x80\0\x80\0\x01\x01\x11\0\xff\xda\0\x08\x01\x01\0\0\x3f\0";
    for bytes in [&png[..], jpeg, b"P5 32768 32768 255\n1", b"P2 32768 32768 255\n1"] {
        sandbox.write("image", bytes);
        assert_refused(&sandbox, "sobel image", phrase);
    }
    sandbox.write("a.asc", "ncols 32768\nnrows 32768\nxllcorner 0\nyllcorner 0\ncellsize 1\n5");
    assert_refused(&sandbox, &format!("{DEM} a.asc"), "it ends before row 0, column 1");
}

#[test]
fn a_small_problem_that_claims_a_huge_size() {
    let sandbox = Sandbox::with_deck("x_cells=200000000000 y_cells=200000000000");
    sandbox.write("a.toml", "kind = 'rayleigh_taylor'\nnx = 16777216\nny = 16777216");
    sandbox.write("inputlu.data", "\n\n1 1\n\n\n1\n\n\n1\n\n\n1\n\n\n5*0\n\n\n3*200000000000");
    for arguments in ["hydro", "convection a.toml", "lu"] {
        assert_refused(&sandbox, arguments, "the grid is too large");
    }

    let layout = RecordLayout::new("site", 1).variable("solar_zenith_angle", "", "", &[]);
    NetCdfWriter::create(sandbox.path("a.nc"), &layout).unwrap().finish().unwrap();
    let mut bytes = fs::read(sandbox.path("a.nc")).unwrap();
    bytes[4..12].copy_from_slice(&(1_u64 << 40).to_be_bytes());
    sandbox.write("a.nc", bytes);
    assert_refused(&sandbox, "solar a.nc", "declares 1099511627776 records");

    let header = r#"{"writer":"","numerics":1,"model":"","settings":{},"notes":{},"step":0,"data_bytes":1000000000000,"arrays":[]}"#;
    sandbox.write("a.ckpt", format!("gridlark-checkpoint 1\n{header}\na5c0c5de52d48162\n"));
    sandbox.write("a.in", "*clover\nstate 1 density=1");
    assert_refused(&sandbox, "hydro a.in --resume-from a.ckpt", "is cut short");
}
