//! The suite at its small sizes.

use std::f64::consts::TAU;

use gridlark::prelude::*;
use gridlark_app::Benchmark;

use super::benchmark::*;
use super::shot::{DT, take_traces};

const SUITE: [Workload; 8] = [EULER3D, ELASTIC3D, CAHN_HILLIARD, ENSEMBLE, SHOT, CHANNEL_STATS, LIFE, HEAT_SMALL];

fn start(workload: &Workload) -> Simulation {
    // Interpreting is quicker than compiling, except for the many members of the ensemble.
    let device = if workload.name == ENSEMBLE.name { Device::cpu().unwrap() } else { Device::reference() };
    Program::compile(&workload.model(), device).unwrap().start().unwrap()
}

#[test]
fn every_model_agrees_with_jax_after_its_last_step_and_not_before() {
    let small = SUITE.into_iter().map(|workload| Workload { size: "small", ..workload });
    for workload in small.chain([Workload { size: "early", ..ENSEMBLE }]) {
        let mut simulation = start(&workload);
        assert!(workload.verify(&mut simulation).is_err(), "{}", workload.name);
        simulation.run(workload.steps()).unwrap();
        workload.verify(&mut simulation).unwrap_or_else(|error| panic!("{}: {error}", workload.name));
    }
}

/// The same models in Python are held to the same file.
#[test]
fn every_model_has_its_recorded_digest() {
    let line = |workload: Workload| {
        let workload = Workload { size: "small", ..workload };
        let mut simulation = Program::compile(&workload.model(), Device::reference()).unwrap().start().unwrap();
        simulation.run(2).unwrap();
        format!("{} {:016x}\n", workload.name, simulation.digest().unwrap())
    };
    assert_eq!(String::from_iter(SUITE.map(line)), include_str!("digests.txt"));
}

#[test]
fn a_gpu_gets_at_least_the_work_of_a_cpu() {
    for workload in SUITE {
        let on_gpu = workload.on_gpu().unwrap();
        assert!(on_gpu.steps() >= workload.steps() && on_gpu.name() == workload.name);
        assert_eq!(on_gpu.model().precision(), workload.model().precision());
    }
}

/// The misfit is half the sum of the squared differences between the traces, as JAX finds it.
#[test]
fn an_anomaly_changes_the_traces_of_the_shot_by_the_known_misfit() -> gridlark::Result<()> {
    let shot = Workload { size: "small", ..SHOT };
    let [mut plain, mut altered] = [start(&shot), start(&shot)];
    let side = plain.shape("u")?[0];
    let courant_squared = (0..side * side).map(|cell| {
        let [x, y] = [cell / side, cell % side].map(|index| (index as f64 + 0.5) / side as f64);
        let anomaly = 0.05 * (-1024.0 * ((x - 3.0 / 16.0).powi(2) + (y - 0.51).powi(2))).exp();
        (DT * (1.0 + 0.25 * x + 0.02 * (3.0 * TAU * y).sin() + anomaly)).powi(2)
    });
    altered.write("courant_squared", &Vec::from_iter(courant_squared))?;

    let traces = |simulation: &mut Simulation| {
        simulation.run(shot.steps())?;
        take_traces(simulation)
    };
    let misfit: f64 = traces(&mut plain)?.iter().zip(traces(&mut altered)?).map(|(a, b)| 0.5 * (a - b).powi(2)).sum();
    assert!((misfit / 0.06370944821654503 - 1.0).abs() < 1e-10, "{misfit}");
    Ok(())
}
