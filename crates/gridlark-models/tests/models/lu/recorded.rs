//! The values in `expected.toml`.

use gridlark::prelude::*;
use gridlark_models::lu::{COMPONENTS, Class, Problem, Results};
use toml::{Table, Value};

use super::{from_file, start};

fn expected() -> Table {
    include_str!("expected.toml").parse().unwrap()
}

fn reals(list: &Value) -> [f64; 5] {
    std::array::from_fn(|q| list[q].as_float().unwrap())
}

fn triple(list: &Value) -> [usize; 3] {
    std::array::from_fn(|axis| list[axis].as_integer().unwrap() as usize)
}

fn results(case: &Value) -> Results {
    let surface_integral = case["surface_integral"].as_float().unwrap();
    Results { residual: reals(&case["residual"]), error: reals(&case["error"]), surface_integral }
}

fn assert_is(problem: &Problem, case: &Value) {
    assert_eq!((problem.size, problem.itmax as i64), (triple(&case["size"]), case["itmax"].as_integer().unwrap()));
    assert_eq!([problem.dt, problem.omega], ["dt", "omega"].map(|key| case[key].as_float().unwrap()));
}

fn assert_solved(problem: &Problem, device: Device, case: &Value) {
    let mut simulation = start(problem, device, "");
    simulation.run(problem.itmax).unwrap();
    let found = Results::read(&mut simulation).unwrap();
    assert_eq!(found.failures(&results(case)), 0, "{found:?}");
}

#[test]
fn the_classes_are_the_official_ones() {
    for name in "SWABCDE".chars() {
        let (class, case) = (Class::named(name).unwrap(), &expected()["class"][name.to_string()]);
        assert_is(&class.problem(), case);
        assert_eq!(class.expected, results(case), "{name}");
    }
}

#[test]
fn classes_s_and_w_pass_the_official_verification() {
    for name in ['S', 'W'] {
        let problem = Class::named(name).unwrap().problem();
        assert_solved(&problem, Device::cpu().unwrap(), &expected()["class"][name.to_string()]);
    }
}

#[test]
fn grids_that_are_no_cubes_match() {
    for name in ["grid_10x14x18", "grid_23x16x9"] {
        let case = &expected()["custom"][name];
        let problem = from_file(case["input"].as_str().unwrap());
        assert_is(&problem, case);
        assert_solved(&problem, Device::reference(), case);
    }
}

#[test]
fn a_result_just_beyond_the_tolerance_fails() {
    let right = Class::named('S').unwrap().expected;
    let failures =
        |factor: f64| Results { surface_integral: factor * right.surface_integral, ..right }.failures(&right);
    assert_eq!([1.0 + 0.9e-8, 1.0 + 1.1e-8, 1.0 - 1.1e-8, f64::NAN].map(failures), [0, 1, 1, 1]);
}

#[test]
fn each_stage_of_the_first_step_matches() {
    let expected = expected();
    for (file, case) in
        [("inputlu.data", &expected["class"]["S"]), ("inputlu-10x14x18.data", &expected["custom"]["grid_10x14x18"])]
    {
        let (problem, stages) = (from_file(file), &case["checkpoints"]);
        let mut simulation = start(&problem, Device::reference(), "");
        let integral = simulation.get("surface_integral").unwrap();
        assert_close("the integral", integral, stages["initial_surface_integral"].as_float().unwrap());
        for (stage, prefix) in [
            ("initial_state", ""),
            ("initial_error", "error_"),
            ("forcing", "forcing_"),
            ("initial_residual", "residual_"),
            ("lower", "lower_"),
            ("upper", "upper_"),
        ] {
            assert_stage(&mut simulation, stages, stage, prefix);
        }
        simulation.run(1).unwrap();
        assert_stage(&mut simulation, stages, "residual_after_step_1", "residual_");
    }
}

fn assert_stage(simulation: &mut Simulation, stages: &Value, stage: &str, prefix: &str) {
    let [norms, probes] = [stage.to_owned(), format!("{stage}_at_probe")].map(|key| stages.get(key).map(reals));
    assert!(norms.or(probes).is_some(), "{stage} is not recorded");
    for (q, name) in COMPONENTS.map(|component| format!("{prefix}{component}")).into_iter().enumerate() {
        if let Some(norms) = norms {
            let interior = Vec::from_iter(simulation.shape(&name).unwrap().into_iter().map(|points| 1..points - 1));
            let values: Vec<f64> = simulation.read_box(&name, &interior).unwrap();
            let mean_square = values.iter().map(|value| value * value).sum::<f64>() / values.len() as f64;
            assert_close(&name, mean_square.sqrt(), norms[q]);
        }
        if let Some(probes) = probes {
            let point = triple(&stages["probe"]).map(|index| index..index + 1);
            assert_close(&name, simulation.read_box(&name, &point).unwrap()[0], probes[q]);
        }
    }
}

#[track_caller]
fn assert_close(what: &str, found: f64, expected: f64) {
    assert!((found / expected - 1.0).abs() <= 1e-8, "{what} is {found:e}, not {expected:e}");
}
