//! The hydro model against the runs of CloverLeaf that `expected.json` records.

mod decks;
mod digest;
mod results;

use std::path::Path;

use gridlark_models::hydro::problems;
use serde_json::{Map, Value};

/// By the file name of the deck.
fn recorded_runs() -> Map<String, Value> {
    let expected: Value = serde_json::from_str(include_str!("expected.json")).unwrap();
    expected["decks"].as_object().unwrap().clone()
}

fn deck_text(name: &str, run: &Value) -> Vec<u8> {
    match run["test_problem"].as_u64() {
        Some(number) => problems::deck_text(number as u16).unwrap().into_bytes(),
        None => std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/models/hydro").join(name)).unwrap(),
    }
}
