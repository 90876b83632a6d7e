//! The model against plain loops, and the benchmarks' checks. Tessina is tested through the command.

mod plain;

use std::path::Path;

use gridlark::prelude::*;
use gridlark_io::{Georeference, Raster};

use self::plain::Outcome;
use super::benchmark::{LARGE, SMALL};
use super::sample::Sample;
use super::*;
use crate::fingerprint::fingerprint;
use crate::reference_data::DATA_VARIABLE;

const MARKER: f64 = -5.0;

fn terrain(columns: usize, dem: Vec<f64>, source: Vec<f64>) -> Terrain {
    let place = Georeference::new([columns, dem.len() / columns], [0.0; 2], [1.0; 2]).unwrap();
    Terrain::new(Raster::new(place, dem, Some(MARKER)).unwrap(), source)
}

fn start(terrain: &Terrain, rules: Rules, device: Device) -> Simulation {
    Program::compile(&model(&terrain.slide(rules)), device).unwrap().start().unwrap()
}

fn outcome(simulation: &mut Simulation) -> Outcome {
    let [thickness, peak] = ["thickness", "peak"].map(|name| simulation.read(name).unwrap());
    Outcome { thickness, peak, arrival: simulation.read("arrival").unwrap() }
}

#[test]
fn an_example_that_is_exact_in_binary() {
    let mut source = vec![0.0; 9];
    source[4] = 3.0;
    let hollow = terrain(3, vec![20.0, 13.0, 20.0, 4.0, 8.0, 7.0, 20.0, 10.0, 20.0], source);
    let rules = Rules { epsilon: 0.5, edge: EdgeRule::Closed, rest: 0.0, ..Rules::STANDARD };
    let mut simulation = start(&hollow, rules, Device::reference());
    for middle_row in [[1.0, 2.0, 0.0], [1.5, 1.5, 0.0]] {
        assert_eq!(simulation.run(1).unwrap(), Stop::Steps);
        assert_eq!(outcome(&mut simulation).thickness, [[0.0; 3], middle_row, [0.0; 3]].concat());
    }
    assert_eq!(simulation.run(1000).unwrap(), Stop::Condition);
    let level = outcome(&mut simulation).thickness;
    assert!((level[3] - 2.0).abs() < 1e-14 && (level[4] - 1.0).abs() < 1e-14, "{level:?}");
}

#[test]
fn every_rule_for_edges_and_nodata_gives_the_bits_of_the_plain_loops() {
    let cells = || (0..9 * 7).map(|cell: usize| (cell, (cell * cell * 37 + cell * 11) % 23));
    let is_hole = |cell| [3, 27, 31, 32, 62].contains(&cell);
    let dem = cells().map(|(cell, noise)| if is_hole(cell) { MARKER } else { 10.0 + 0.13 * noise as f64 });
    let source = cells().map(|(cell, noise)| if is_hole(cell) || noise % 3 > 0 { 0.0 } else { 0.3 * noise as f64 });
    let rough = terrain(9, dem.collect(), source.collect());
    let (initial, mut seen) = (rough.source().iter().sum::<f64>(), Vec::new());

    for edge in [EdgeRule::Open, EdgeRule::Closed, EdgeRule::Periodic] {
        for nodata in [NodataRule::Open, NodataRule::Closed, NodataRule::Value] {
            for (epsilon, r) in [(0.001, 0.5), (0.001, 1.0), (0.0, 0.3)] {
                let rules = Rules { epsilon, r, edge, nodata, rest: 0.0 };
                let mut simulation = start(&rough, rules, Device::reference());
                simulation.run(30).unwrap();
                let (found, lost) = (outcome(&mut simulation), simulation.get::<f64>("lost").unwrap());
                let (expected, expected_lost) = plain::run(&rough, rules, 30);
                assert_eq!(found, expected, "{rules:?}");
                let remaining: f64 = found.thickness.iter().sum();
                assert!((lost - expected_lost).abs() <= 1e-12 * initial, "{rules:?}");
                assert!((remaining + lost - initial).abs() <= 1e-12 * initial, "{rules:?}");
                assert_eq!(lost > 0.0, edge == EdgeRule::Open || nodata == NodataRule::Open, "{rules:?}");
                assert!(!seen.contains(&found), "the terrain does not tell {rules:?} from the others");
                seen.push(found);
            }
        }
    }
}

#[test]
fn the_valley_runs_as_the_plain_loops_do_and_only_that_passes_the_benchmark() {
    let valley = Sample::valley();
    let mut simulation = start(&valley.terrain, Rules::STANDARD, Device::cpu().unwrap());
    assert_eq!(simulation.run(3999).unwrap(), Stop::Steps);
    assert!(SMALL.verify_against(&valley, &mut simulation).unwrap_err().to_string().contains("not the recorded"));
    simulation.run(1).unwrap();
    assert!(outcome(&mut simulation) == plain::run(&valley.terrain, Rules::STANDARD, 4000).0);
    SMALL.verify_against(&valley, &mut simulation).unwrap();
}

#[test]
fn one_wrong_copy_fails_the_stress_case() {
    let valley = Sample::valley();
    let Slide { cells: [columns, rows], source, .. } = LARGE.slide(&valley, Rules::STANDARD);
    let mut values: Vec<f64> = (0..rows).flat_map(|y| (0..columns).map(move |x| [x, y])).map(&*source).collect();
    assert!(LARGE.fold(&valley, "source", &values, 0.0).unwrap() == valley.terrain.source());
    values[5_000_000] += 1e-12;
    assert!(LARGE.fold(&valley, "source", &values, 0.0).unwrap_err().to_string().contains("differs among the copies"));
}

#[test]
fn the_stress_case_repeats_the_right_window_of_tessina() {
    let Some(folder) = std::env::var_os(DATA_VARIABLE) else {
        return eprintln!("skipped, for want of {DATA_VARIABLE}");
    };
    let tessina = Sample::tessina(&Path::new(&folder).join("landslide")).unwrap();
    let slide = LARGE.slide(&tessina, Rules { nodata: NodataRule::Value, ..Rules::STANDARD });
    let from_north = || (0..slide.cells[1]).rev().flat_map(|y| (0..slide.cells[0]).map(move |x| [x, y]));
    let found = [&slide.ground, &slide.source].map(|map| fingerprint(from_north().map(&**map)));
    assert_eq!(found, ["fa4ac4b7f01cb67f", "98c991727506486f"]);
}
