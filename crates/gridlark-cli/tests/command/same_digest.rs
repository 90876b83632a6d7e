//! The landslide, the image models and the solar scheme give one digest, one report and the same files wherever they run.

use std::fs;

use crate::needs::lacks;
use crate::sandbox::{Sandbox, expect_status};

fn assert_same_everywhere(sandbox: &Sandbox, arguments: &str, files: &[&str]) {
    let line = |device: &str| format!("{arguments} --device {device} --json --overwrite");
    let outcome = |mut command| {
        let mut report = expect_status(&mut command, 0).json();
        let read = |file: &&str| fs::read(sandbox.path("gridlark-out").join(file)).unwrap();
        (["steps", "digest", "results"].map(|key| report[key].take()), files.iter().map(read).collect::<Vec<_>>())
    };
    let (expected, expected_files) = outcome(sandbox.command(&line("reference")));
    let has_opencl = !lacks("OpenCL", sandbox.run("devices", 0).stdout.contains("opencl:0"));
    let devices = ["cpu", "cpu,cpu --threads 1"].into_iter().chain(has_opencl.then_some("opencl"));
    for command in devices.map(|it| sandbox.command(&line(it))).chain(sandbox.on_ranks(2, &line("cpu --threads 1"))) {
        let name = format!("{command:?}");
        let (found, found_files) = outcome(command);
        assert_eq!(found, expected, "{name}");
        assert!(found_files == expected_files, "the files differ: {name}");
    }
}

#[test]
fn of_the_landslide() {
    let arguments = "landslide --dem hillside.asc --source scar.geojson --r 1 --steps 300 --animate 200";
    let files = ["thickness.asc", "peak.asc", "arrival.asc", "landslide.png", "landslide.gif"];
    assert_same_everywhere(&Sandbox::with_hillside(), arguments, &files);
}

#[test]
fn of_the_sobel_filter() {
    let sandbox = Sandbox::new();
    let pixels = (0..70 * 33_u32).map(|pixel| ((pixel * pixel) >> 7) as u8);
    sandbox.write("image.pgm", b"P5 70 33 255\n".iter().copied().chain(pixels).collect::<Vec<_>>());
    assert_same_everywhere(&sandbox, "sobel image.pgm --edge opencal", &["sobel.png"]);
}

#[test]
fn of_a_julia_set() {
    assert_same_everywhere(&Sandbox::new(), "julia --width 97 --height 64 --max-iterations 300", &["julia.png"]);
}

#[test]
fn of_the_solar_scheme() {
    assert_same_everywhere(&Sandbox::with_columns(), "solar .", &["levels.csv", "surface.csv", "heating.csv"]);
}
