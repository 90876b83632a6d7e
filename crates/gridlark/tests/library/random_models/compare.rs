//! Runs a model on the interpreter and on a cluster, and compares all that can be seen.

use std::ops::Range;

use gridlark::prelude::*;
use gridlark::{Choices, Error};

use super::generator::{Any, RandomModel};

/// Returns the least share of the grid that was awake.
pub fn compare(model: &RandomModel, cluster: impl Into<Cluster>, choices: &Choices) -> f64 {
    let cluster = cluster.into();
    let ((expected, _), (found, awake)) =
        (observe(model, &Cluster::alone(Device::reference()), choices), observe(model, &cluster, choices));
    assert_eq!(expected.len(), found.len());
    for ((what, expected), (_, found)) in expected.iter().zip(&found) {
        let first = expected.iter().zip(found).position(|(expected, found)| expected != found);
        assert!(expected == found, "{what} differs at {first:?} on {cluster:?}\n{choices}\n{:?}", model.model);
    }
    awake
}

/// All that can be seen of a short run, in which the host changes a parameter and some points of a state. Also the least
/// share that was awake.
fn observe(model: &RandomModel, cluster: &Cluster, choices: &Choices) -> (Vec<(String, Vec<u64>)>, f64) {
    let mut program = Program::compile_with(&model.model, cluster, choices).unwrap_or_else(|error| panic!("{error}"));
    let mut simulation = program.start().unwrap();
    let (mut seen, mut awake) = (Vec::new(), 1.0_f64);
    for steps in [0, 1, 5, 4] {
        let outcome = format!("{:?}", simulation.run(steps));
        awake = awake.min(simulation.awake_share().unwrap());
        if model.is_sparse && steps == 5 {
            // Reading must not disturb what sleeps, and no write follows to wake it.
            simulation.digest().unwrap();
            let _ = (simulation.get::<f64>("total"), simulation.run(2));
            program.rebalance(&mut simulation).unwrap();
        }
        let step = simulation.step();
        for (name, value) in model.states.iter().chain(&model.outputs) {
            let bits = match value {
                Any::Real(_) => simulation.read(name).map(|values| values.into_iter().map(f64::to_bits).collect()),
                Any::Int(_) => simulation.read(name).map(|values| values.into_iter().map(i64::cast_unsigned).collect()),
                Any::Bool(_) => simulation.read::<bool>(name).map(|values| values.into_iter().map(u64::from).collect()),
            };
            // A loop in an output may fail to converge.
            let bits = bits.unwrap_or_else(|error| match error {
                Error::Requirement { .. } => error.to_string().bytes().map(u64::from).collect(),
                error => panic!("{error}"),
            });
            seen.push((format!("`{name}` after step {step}"), bits));
        }
        assert!(!outcome.starts_with("Err") || outcome.starts_with("Err(Requirement"), "{outcome}");
        seen.push((format!("the outcome {outcome}"), outcome.bytes().map(u64::from).collect()));
        for name in &model.records {
            let bits = simulation.take_record(name).unwrap().into_iter().map(f64::to_bits).collect();
            seen.push((format!("the record `{name}`"), bits));
        }
        seen.push(("the digest".to_owned(), vec![simulation.digest().unwrap()]));
        simulation.set("rate", -0.7).unwrap();
        if let (5, (name, Any::Real(_))) = (steps, &model.states[1]) {
            overwrite_middle(&mut simulation, name);
        }
    }
    (seen, awake)
}

/// Only the last rank has the values.
fn overwrite_middle(simulation: &mut Simulation, name: &str) {
    let is_last = simulation.ranks().rank() + 1 == simulation.ranks().count();
    let middle = |points: usize| if is_last { points / 4..points - points / 4 } else { 0..0 };
    let ranges: Vec<_> = simulation.shape(name).unwrap().into_iter().map(middle).collect();
    let values: Vec<f64> = (0..ranges.iter().map(Range::len).product()).map(|k: usize| (k as f64).sin()).collect();
    simulation.write_box(name, &ranges, &values).unwrap();
}
