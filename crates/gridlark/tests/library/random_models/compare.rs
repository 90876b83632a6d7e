//! Runs a model on the interpreter and on a cluster, and compares all that can be seen.

use std::ops::Range;

use gridlark::prelude::*;
use gridlark::{Choices, Error, Kind, Quantity};

/// Returns the least share of the grid that was awake, or else what went wrong.
pub fn compare(model: &Model, records: &[&str], cluster: &Cluster, choices: &Choices) -> Result<f64, String> {
    let found = observe(model, records, cluster, choices).map_err(|error| error.to_string());
    // If all the ranks have seen the same, one is enough to ask the interpreter.
    let ranks = cluster.ranks();
    let is_unanimous = ranks.require_same("what they saw", found.as_ref().map(|it| &it.seen)).is_ok();
    if is_unanimous && !ranks.is_first() {
        return Ok(found?.least_awake);
    }
    let interpreter = Cluster::alone(Device::reference());
    let expected =
        observe(model, records, &interpreter, choices).map_err(|it| format!("the interpreter fails: {it}"))?;
    let found = found?;
    for ((what, expected), (_, found)) in expected.seen.iter().zip(&found.seen) {
        if expected != found {
            let first = expected.iter().zip(found).position(|(expected, found)| expected != found);
            return Err(format!("the results differ: `{what}` at {first:?}"));
        }
    }
    Ok(found.least_awake)
}

/// For a model that is written out.
#[track_caller]
pub fn assert_equals_the_interpreter(model: &Model, records: &[&str], cluster: impl Into<Cluster>, choices: &str) {
    if let Err(fault) = compare(model, records, &cluster.into(), &choices.parse().unwrap()) {
        panic!("{fault}");
    }
}

struct Observations {
    /// What was looked at, and its bits.
    seen: Vec<(String, Vec<u64>)>,
    least_awake: f64,
}

/// All that can be seen of a short run. The host changes the parameter `rate` and some points of `state1`, if the model
/// has them. A model with a `spark` is a sparse one.
fn observe(model: &Model, records: &[&str], cluster: &Cluster, choices: &Choices) -> gridlark::Result<Observations> {
    let mut program = Program::compile_with(model, cluster, choices)?;
    let mut simulation = program.start()?;
    let quantities = simulation.quantities();
    let kind_of = |name: &str| quantities.iter().find(|it| it.name == name).map(|it| it.kind);
    let (mut seen, mut least_awake) = (Vec::new(), 1.0_f64);
    for steps in [0, 1, 5, 4] {
        let outcome = or_complaint(simulation.run(steps).map(|stop| bits_of_text(&format!("{stop:?}"))))?;
        least_awake = least_awake.min(simulation.awake_share()?);
        if kind_of("spark").is_some() && steps == 5 {
            // Reading must not disturb what sleeps, and no write follows to wake it.
            simulation.digest()?;
            let _ = (simulation.get::<f64>("total"), simulation.run(2));
            program.rebalance(&mut simulation)?;
        }
        let step = simulation.step();
        let mut note = |what: &str, bits| seen.push((format!("{what} after step {step}"), bits));
        for quantity in &quantities {
            // A loop in an output may fail to converge.
            note(&quantity.name, or_complaint(bits_of(&mut simulation, quantity))?);
        }
        note("the outcome", outcome);
        for name in records {
            note(name, simulation.take_record(name)?.into_iter().map(f64::to_bits).collect());
        }
        note("the digest", vec![simulation.digest()?]);

        if kind_of("rate").is_some() {
            simulation.set("rate", -0.7)?;
        }
        if let (5, Some(Kind::Real(_))) = (steps, kind_of("state1")) {
            overwrite_middle(&mut simulation, "state1")?;
        }
    }
    Ok(Observations { seen, least_awake })
}

fn bits_of(simulation: &mut Simulation, Quantity { name, kind, .. }: &Quantity) -> gridlark::Result<Vec<u64>> {
    Ok(match kind {
        Kind::Real(_) => simulation.read(name)?.into_iter().map(f64::to_bits).collect(),
        Kind::Int => simulation.read(name)?.into_iter().map(i64::cast_unsigned).collect(),
        _ => simulation.read::<bool>(name)?.into_iter().map(u64::from).collect(),
    })
}

fn bits_of_text(text: &str) -> Vec<u64> {
    text.bytes().map(u64::from).collect()
}

/// A broken requirement is a result, which must be the same everywhere.
fn or_complaint(bits: gridlark::Result<Vec<u64>>) -> gridlark::Result<Vec<u64>> {
    match bits {
        Err(broken @ Error::Requirement { .. }) => Ok(bits_of_text(&format!("{broken:?}"))),
        other => other,
    }
}

/// Only the last rank has the values.
fn overwrite_middle(simulation: &mut Simulation, name: &str) -> gridlark::Result<()> {
    let is_last = simulation.ranks().rank() + 1 == simulation.ranks().count();
    let middle = |points: usize| if is_last { points / 4..points - points / 4 } else { 0..0 };
    let ranges: Vec<_> = simulation.shape(name)?.into_iter().map(middle).collect();
    let values: Vec<f64> = (0..ranges.iter().map(Range::len).product()).map(|k: usize| (k as f64).sin()).collect();
    simulation.write_box(name, &ranges, &values)
}
