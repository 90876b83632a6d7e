//! The model gives CloverLeaf's numbers.

use gridlark::prelude::*;
use gridlark_models::hydro::{self, Deck};
use serde_json::Value;

use super::{deck_text, recorded_runs};

/// Each key of a recorded summary, and the model's name for it.
const TOTALS: [(&str, &str); 7] = [
    ("time", "time"),
    ("dt", "timestep"),
    ("volume", "volume"),
    ("mass", "mass"),
    ("pressure", "mean_pressure"),
    ("internal_energy", "internal_energy"),
    ("kinetic_energy", "kinetic_energy"),
];
const FIELDS: [(&str, &str); 4] = [("density", "density"), ("energy", "energy"), ("xvel", "x_vel"), ("yvel", "y_vel")];
/// As a share of a field's largest magnitude.
const FIELD_TOLERANCE: f64 = 1e-9;
/// On large grids `rel_tol` allows for the rounding of CloverLeaf's sums, which this total hardly suffers from.
const KINETIC_ENERGY_TOLERANCE: f64 = 1e-11;

macro_rules! on_cpu_and_reference {
    ($($deck:ident),*) => {$(
        mod $deck {
            #[test]
            fn cpu() {
                super::check(concat!(stringify!($deck), ".in"), "cpu");
            }

            #[test]
            fn reference() {
                super::check(concat!(stringify!($deck), ".in"), "reference");
            }
        }
    )*};
}

on_cpu_and_reference!(two_steps, head_on, corner_blast, circle_offset, point_source, moving_slab, clover_10x2);

#[test]
fn test_problem_2_on_cpu() {
    check("clover_bm_short.in", "cpu");
}

fn check(name: &str, device: &str) {
    let run = &recorded_runs()[name];
    let (deck, _) = Deck::parse(name, &deck_text(name, run)).unwrap();
    let program = Program::compile(&hydro::model(&deck), Device::open(device).unwrap()).unwrap();
    let mut simulation = program.start().unwrap();

    let mut stop = Stop::Steps;
    for summary in run["summaries"].as_array().unwrap() {
        let step = summary["step"].as_u64().unwrap();
        assert_eq!(stop, Stop::Steps, "the run ended before step {step}");
        stop = simulation.run(step - simulation.step()).unwrap();
        assert_eq!(simulation.step(), step);
        check_totals(&mut simulation, summary, run["rel_tol"].as_f64().unwrap());
    }
    assert_eq!(run["steps"], simulation.step());
    assert!(stop == Stop::Condition || simulation.step() == deck.end_step, "the run would go on");

    if let Some(published) = run["published_kinetic_energy"].as_f64() {
        let found = simulation.get("kinetic_energy").unwrap();
        assert_within(found, published, KINETIC_ENERGY_TOLERANCE * published, "the final kinetic energy");
    }
    check_fields(&mut simulation, run);
}

fn check_totals(simulation: &mut Simulation, summary: &Value, relative_tolerance: f64) {
    let step = simulation.step();
    for (key, name) in TOTALS.into_iter().filter(|&(key, _)| key != "dt" || step > 0) {
        let expected = summary[key].as_f64().unwrap();
        let share = if key == "kinetic_energy" { KINETIC_ENERGY_TOLERANCE } else { relative_tolerance };
        let tolerance = share.min(relative_tolerance) * expected.abs();
        assert_within(simulation.get(name).unwrap(), expected, tolerance, &format!("{key} after step {step}"));
    }
}

fn check_fields(simulation: &mut Simulation, run: &Value) {
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    for (key, name) in FIELDS {
        let (field, width) = (simulation.read::<f64>(name).unwrap(), simulation.shape(name).unwrap()[0]);
        let whole: Vec<Value> = list(&run["final_fields"][key]).iter().flat_map(list).collect();
        assert!(whole.is_empty() || whole.len() == field.len(), "{key} has {} points", field.len());
        let probe = |probe: &Value| {
            let [i, j] = ["i", "j"].map(|index| probe[index].as_u64().unwrap() as usize);
            (j * width + i, probe[key].clone())
        };
        let mut points: Vec<(usize, Value)> = whole.into_iter().enumerate().collect();
        points.extend(list(&run["final_probes"]).iter().map(probe));
        assert!(!points.is_empty(), "nothing is recorded of {key}");

        let tolerance = FIELD_TOLERANCE * field.iter().fold(0.0, |largest, value| value.abs().max(largest));
        for (index, expected) in points {
            let what = format!("{key} at ({}, {})", index % width, index / width);
            assert_within(field[index], expected.as_f64().unwrap(), tolerance, &what);
        }
    }
}

fn assert_within(found: f64, expected: f64, tolerance: f64, what: &str) {
    assert!((found - expected).abs() <= tolerance, "{what} is {found:e}, not {expected:e} ± {tolerance:e}");
}
