//! `gridlark sobel` and `gridlark julia`.

use gridlark_io::{Channel, GreyImage, Pixels, Raster};
use serde_json::json;

use crate::expected::{assert_results, reference_data};
use crate::sandbox::{Sandbox, assert_mentions};

const EDGES: [&str; 4] = ["replicate", "periodic", "zero", "opencal"];

fn picture(sandbox: &Sandbox, name: &str) -> Pixels {
    GreyImage::read(sandbox.path("gridlark-out").join(name), Channel::Luma).unwrap().into_pixels()
}

fn weighted_sum(values: &[i64]) -> i64 {
    values.iter().zip(1..).map(|(value, place)| value * place).sum()
}

fn plain_sobel(pixels: &[i64], columns: i64, edge: &str) -> Vec<i64> {
    let rows = pixels.len() as i64 / columns;
    let p = |i: i64, j: i64| match edge {
        "zero" if i < 0 || j < 0 || i == rows || j == columns => 0,
        "replicate" => pixels[(i.clamp(0, rows - 1) * columns + j.clamp(0, columns - 1)) as usize],
        _ => pixels[(i.rem_euclid(rows) * columns + j.rem_euclid(columns)) as usize],
    };
    let gradient = |(i, j): (i64, i64)| {
        let weights = [(-1, 1), (0, 2), (1, 1)];
        let x: i64 = weights.iter().map(|(k, weight)| weight * (p(i + k, j + 1) - p(i + k, j - 1))).sum();
        let y: i64 = weights.iter().map(|(k, weight)| weight * (p(i - 1, j + k) - p(i + 1, j + k))).sum();
        if edge == "opencal" && (j == 0 || j == columns - 1) { 0 } else { (x * x + y * y).isqrt() }
    };
    (0..rows * columns).map(|pixel| gradient((pixel / columns, pixel % columns))).collect()
}

#[test]
fn the_photograph_has_the_expected_edges() {
    let Some((sandbox, expected)) = reference_data("images") else { return };
    for (edge, file) in EDGES.into_iter().zip(["camera.png", "camera.pgm"].into_iter().cycle()) {
        let report = sandbox.run(&format!("sobel {file} --edge {edge} --device cpu --json"), 0).json();
        assert_results(&report, &expected["sobel"][edge], &[]);
        let sum: u64 = picture(&sandbox, "sobel.png").into_u16().into_iter().map(u64::from).sum();
        assert_eq!(sum, expected["sobel"][edge]["sum_clamped_to_255"]);
    }
}

#[test]
fn deep_and_coloured_images_are_filtered_as_a_plain_loop_does() {
    let sandbox = Sandbox::new();
    let samples = |count: i64, white: i64| (0..count).map(|k| k * k * k * 7919 % (white + 1)).collect::<Vec<_>>();
    let check = |header: &str, samples: &[i64], flags: &str, gradient: Vec<i64>, white: i64| {
        sandbox.write("image.pnm", samples.iter().fold(format!("{header} {white}"), |text, it| format!("{text} {it}")));
        let report = sandbox.run(&format!("sobel image.pnm {flags} --json"), 0).json();
        assert_results(&report, &json!({ "weighted_sum": weighted_sum(&gradient), "max": gradient.iter().max() }), &[]);
        let drawn = picture(&sandbox, "sobel.png");
        assert_eq!(matches!(drawn, Pixels::U16(_)), white > 255);
        assert_eq!(drawn.into_u16(), gradient.iter().map(|&it| it.min(white) as u16).collect::<Vec<_>>(), "{flags}");
    };

    let deep = samples(37 * 11, 65535);
    for edge in EDGES {
        let flags = format!("--edge {edge} --device reference");
        check("P2 37 11", &deep, &flags, plain_sobel(&deep, 37, edge), 65535);
        check("P2 1 1", &[9], &flags, plain_sobel(&[9], 1, edge), 255);
    }
    check("P2 37 11", &deep, "--device cpu", plain_sobel(&deep, 37, "replicate"), 65535);

    let colours = samples(3 * 6 * 5, 255);
    let luma: Vec<i64> = colours.chunks(3).map(|c| (19595 * c[0] + 38470 * c[1] + 7471 * c[2] + 32768) >> 16).collect();
    check("P3 6 5", &colours, "--device reference", plain_sobel(&luma, 6, "replicate"), 255);
    let red: Vec<i64> = colours.iter().step_by(3).copied().collect();
    check("P3 6 5", &colours, "--device reference --channel red", plain_sobel(&red, 6, "replicate"), 255);
}

#[test]
fn both_julia_sets_have_the_expected_sums() {
    let small = "--width 97 --height 64 --max-iterations 200 --zoom 1 --threshold 2 --c -0.391,-0.587";
    for (flags, [sum, weighted_sum, min, max, members]) in [
        (small, [375_308_i64, 1_182_897_869, 1, 200, 1748]),
        ("--width 256", [203_649_170, 6_664_889_757_918, 9, 10000, 4184]),
    ] {
        let report = Sandbox::new().run(&format!("julia {flags} --device cpu --json"), 0).json();
        let expected =
            json!({ "sum": sum, "weighted_sum": weighted_sum, "min": min, "max": max, "cells_at_max": members });
        assert_results(&report, &expected, &[]);
    }
}

#[test]
fn every_pixel_of_both_julia_sets_is_the_expected_one() {
    let Some((sandbox, expected)) = reference_data("images") else { return };
    for case in [&expected["julia"]["small"], &expected["julia"]["paper_256"]] {
        let flags =
            ["width", "height", "max_iterations", "zoom", "threshold", "c"].map(|key| format!("--{key} {}", case[key]));
        sandbox
            .run(&format!("julia {} --device cpu --save iterations --format npy --colours grey", flags.join(" ")), 0);
        let exact = Raster::read(sandbox.path(case["raster"].as_str().unwrap())).unwrap();
        let saved = std::fs::read(sandbox.path("gridlark-out/npy/iterations_00000001.npy")).unwrap();
        assert!(saved.ends_with(&exact.values().iter().flat_map(|&it| (it as i64).to_le_bytes()).collect::<Vec<_>>()));

        let counts = exact.values().chunks(exact.georeference().shape()[0]).rev().flatten().map(|&it| it as i64);
        let mut shades: Vec<(i64, u16)> = counts.zip(picture(&sandbox, "julia.png").into_u16()).collect();
        shades.sort();
        let (escaped, members) = shades.split_at(shades.partition_point(|&(count, _)| count != case["max_iterations"]));
        assert!(escaped.is_sorted_by_key(|&(_, shade)| shade) && escaped[0].1 == 0 && escaped.last().unwrap().1 == 255);
        assert!(!members.is_empty() && members.iter().all(|&(_, shade)| shade == 0));
    }
}

#[test]
fn the_built_in_julia_set_is_whole_and_in_colour_and_its_flags_draw_it_again() {
    let sandbox = Sandbox::new();
    let printed = sandbox.run("julia --device cpu --json", 0);
    let path = sandbox.path("gridlark-out/julia.png");
    let [red, blue] = [Channel::Red, Channel::Blue].map(|channel| GreyImage::read(&path, channel).unwrap());
    assert!(red != blue);
    let ([width, _], red) = (red.shape(), red.into_pixels().into_u16());
    let mut rim = red[..width].iter().chain(red.iter().step_by(width));
    assert!(rim.all(|&level| level < 64) && red.iter().any(|&level| level > 240));

    let flags = printed.stderr.split('`').nth(1).unwrap();
    assert_eq!(
        sandbox.run(&format!("julia --device cpu --json {flags}"), 0).json()["digest"],
        printed.json()["digest"]
    );
}

#[test]
fn with_no_image_the_built_in_scene_is_filtered() {
    let sandbox = Sandbox::new();
    sandbox.run("sobel --edge zero --device reference", 0);
    let [scene, edges] = ["scene.png", "sobel.png"].map(|name| picture(&sandbox, name).into_u16());
    let gradient = plain_sobel(&scene.into_iter().map(i64::from).collect::<Vec<_>>(), 1200, "zero");
    assert!(gradient.iter().map(|&it| it.min(255) as u16).eq(edges));
    assert!(gradient.iter().filter(|&&it| it > 128).count() > gradient.len() / 50);
}

#[test]
fn bad_arguments_are_named_and_leave_no_trace() {
    let sandbox = Sandbox::new();
    sandbox.write("words.png", "not a picture");
    sandbox.write("short.pgm", "P5 30000 30000 255 abc");
    for (arguments, phrase) in [
        ("sobel --channel red", "<IMAGE>"),
        ("explain sobel --edge zero", "<IMAGE>"),
        ("sobel missing.png", "cannot read missing.png"),
        ("sobel words.png", "words.png: it is not a PNG"),
        ("sobel short.pgm", "short.pgm: its header promises"),
        ("sobel short.pgm --edge mirror", "replicate"),
        ("sobel short.pgm --steps 2", "`--steps` does not apply"),
        ("julia --resume", "`--resume` does not apply"),
        ("julia --checkpoint-every 1", "`--checkpoint-every` does not apply"),
        ("julia --width 0", "--width"),
        ("julia --max-iterations -1", "--max-iterations"),
        ("julia --zoom 0", "--zoom"),
        ("julia --threshold nan", "--threshold"),
        ("julia --c 0.3", "a comma between them"),
        ("julia --c 0,3,0,5", "a comma between them"),
    ] {
        assert_mentions(&sandbox.run(arguments, 2).stderr, &[phrase]);
    }
    assert_eq!(sandbox.list(""), ["short.pgm", "words.png"]);
    assert!(!sandbox.run("julia --help", 0).stdout.contains("--steps"));
}
