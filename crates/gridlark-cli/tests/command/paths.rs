//! Folders and files may have any name that the system allows.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use serde_json::Value;

use crate::sandbox::{Sandbox, expect_status};

/// The last byte is not UTF-8.
const ODD: &[u8] = b"a \"b\", <&>*#\n\xc3\xa9\xe9";

#[test]
fn every_model_reads_from_and_writes_to_an_odd_folder() {
    let (hillside, columns, deck) = (Sandbox::with_hillside(), Sandbox::with_columns(), Sandbox::with_deck(""));
    deck.write("box.toml", "kind = 'periodic_box'\nnx = 4\nny = 4");
    deck.write("a.pgm", "P2 2 2 9 1 2 3 4");
    for (sandbox, arguments, inputs, result) in [
        (&deck, "hydro --steps 1 --format vtk --save density", &[("", "clover.in")][..], "fields.pvd"),
        (&deck, "convection --steps 1", &[("", "box.toml")], "temperature.png"),
        (&deck, "sobel", &[("", "a.pgm")], "sobel.png"),
        (&columns, "solar --batch 3", &[("", "columns.csv")], "levels.csv"),
        (&hillside, "landslide --steps 1", &[("--dem", "hillside.asc"), ("--source", "scar.geojson")], "run.json"),
    ] {
        let parent = tempfile::tempdir().unwrap();
        let folder = parent.path().join(OsStr::from_bytes(ODD));
        std::os::unix::fs::symlink(sandbox.path(""), &folder).unwrap();
        let out = folder.join(OsStr::from_bytes(ODD));
        let mut command = sandbox.command(&format!("{arguments} --device reference --json --overwrite"));
        command.arg("--out").arg(&out);
        for (flag, name) in inputs {
            command.args(flag.split_whitespace()).arg(folder.join(name));
        }
        // The second run must know the first one's files for its own.
        let [first, second] = [(); 2].map(|()| expect_status(&mut command, 0).json()["digest"].take());
        assert!(first.is_string() && first == second && out.join(result).is_file(), "{arguments}");
        let record: Value = serde_json::from_slice(&fs::read(out.join("run.json")).unwrap()).unwrap();
        let words = record["legs"][0]["command"].as_array().unwrap();
        assert!(words.contains(&out.to_string_lossy().into()), "{record}");
    }
}

#[test]
fn a_run_resumes_in_an_odd_folder() {
    let sandbox = Sandbox::with_deck("visit_frequency=1");
    let digest = |flags: &str, out: &[u8]| {
        let mut command = sandbox.command(&format!("hydro --device reference --json {flags} --out"));
        expect_status(command.arg(OsStr::from_bytes(out)), 0).json()["digest"].take()
    };
    digest("--steps 1 --checkpoint-every 1", ODD);
    assert_eq!(digest("--steps 2 --resume", ODD), digest("--steps 2", b"plain"));
}
