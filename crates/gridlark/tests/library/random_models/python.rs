//! Random models that are built through Python equal those that Rust builds and interprets.

use std::io::Write;
use std::process::{Command, Stdio};

use fastrand::Rng;
use gridlark::prelude::*;
use gridlark::{Error, Kind};
use serde_json::{Value, json};

use super::generator::{Family, generate};
use super::recipe;
use super::seeds::seeds_or;
use crate::needs::python_packages;

const FAMILIES: [Family; 6] =
    [Family::Plain, Family::Implicit, Family::Columns, Family::Bytes, Family::Sparse, Family::Columns];
/// Most are interpreted, since it is the graph that is in doubt. One in so many runs on the best device.
const COMPILED: u64 = 17;

/// What `observe` in `recipes.py` must see.
fn observe(model: &recipe::Model) -> gridlark::Result<Value> {
    let mut simulation = Program::compile(model, Device::reference())?.start()?;
    let or_step = |seen: gridlark::Result<Value>| match seen {
        Err(Error::Requirement { step, .. }) => Ok(json!(format!("fails in step {step}"))),
        other => other,
    };
    let mut seen = vec![or_step(simulation.run(5).map(|_| json!(simulation.step())))?];
    for quantity in simulation.quantities() {
        let bits = match quantity.kind {
            Kind::Real(_) => simulation.read(&quantity.name).map(|all| all.into_iter().map(f64::to_bits).collect()),
            Kind::Int => simulation.read(&quantity.name).map(|all| all.into_iter().map(i64::cast_unsigned).collect()),
            _ => simulation.read::<bool>(&quantity.name).map(|all| all.into_iter().map(u64::from).collect()),
        };
        seen.push(or_step(bits.map(checksum))?);
    }
    for name in model.records() {
        seen.push(checksum(simulation.take_record(name)?.into_iter().map(f64::to_bits).collect()));
    }
    seen.push(simulation.digest()?.into());
    Ok(seen.into())
}

fn checksum(bits: Vec<u64>) -> Value {
    let terms =
        bits.into_iter().zip(0..).map(|(bits, place): (u64, u64)| (bits ^ bits >> 32).wrapping_mul(2 * place + 1));
    terms.fold(0, u64::wrapping_add).into()
}

#[test]
fn models_built_through_python_equal_the_interpreter() {
    let Some(packages) = python_packages() else { return };
    let case = |seed: u64| {
        let recipe = generate(&mut Rng::with_seed(seed), FAMILIES[seed as usize % FAMILIES.len()]).recipe;
        let (model, device) = (recipe.build(), if seed.is_multiple_of(COMPILED) { "auto" } else { "reference" });
        let (source, expected) = (recipe.to_python(), observe(&model).unwrap());
        json!({ "seed": seed, "source": source, "device": device, "records": model.records(), "expected": expected })
    };
    let cases = Value::from_iter(seeds_or(800..872).map(case));
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../../python");
    let mut python = Command::new("python3");
    python.arg(format!("{root}/tests/recipes.py")).env("PYTHONPATH", format!("{root}:{}", packages.display()));
    let mut python = python.stdin(Stdio::piped()).spawn().unwrap();
    python.stdin.take().unwrap().write_all(cases.to_string().as_bytes()).unwrap();
    assert!(python.wait().unwrap().success());
}
