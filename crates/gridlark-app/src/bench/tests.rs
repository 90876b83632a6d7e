//! The harness, on benchmarks that take no time.

use std::cell::Cell;

use clap::Parser;
use gridlark::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::Run;

/// Counts the steps in every cell.
struct Counting {
    name: &'static str,
    side: usize,
    steps: u64,
    /// The run, counted from 1, whose result is spoilt.
    spoilt_run: Option<u32>,
    runs: Cell<u32>,
}

fn counting(name: &'static str) -> Counting {
    Counting { name, side: 10, steps: 5, spoilt_run: None, runs: Cell::new(0) }
}

impl Benchmark for Counting {
    fn name(&self) -> &str {
        self.name
    }

    fn model(&self) -> Model {
        let model = Model::new(Grid::new([self.side; 2]));
        let count = model.state("count", model.constant(0.0).on(Place::CELLS));
        model.update(count, count + model.parameter("increment", 1.0));
        model
    }

    fn prepare(&self) -> Result<Option<String>> {
        match self.name {
            "unready" => Err(Error::input("its data is missing")),
            name => Ok((name == "vast").then(|| "it counts".to_owned())),
        }
    }

    fn miniature(&self) -> Option<Model> {
        (self.name == "vast").then(|| counting("miniature").model())
    }

    fn steps(&self) -> u64 {
        self.steps
    }

    fn advance(&self, run: &mut Run) -> Result<()> {
        self.runs.set(self.runs.get() + 1);
        if self.spoilt_run == Some(self.runs.get()) {
            run.simulation().set("increment", 2.0)?;
        }
        run.begin_steps();
        run.advance_to(self.steps).map(drop)
    }

    fn verify(&self, simulation: &mut Simulation) -> Result<()> {
        match simulation.read::<f64>("count")?[0] {
            count if count == self.steps as f64 => Ok(()),
            count => Err(Error::failure(format!("the count is {count}"))),
        }
    }
}

fn measure(arguments: &str, benchmarks: &[&dyn Benchmark]) -> Scoreboard {
    #[derive(Parser)]
    struct Arguments {
        #[command(flatten)]
        bench: Bench,
    }
    let line = format!("bench --quiet --device cpu --threads 1 {arguments}");
    Arguments::parse_from(line.split_whitespace()).bench.measure(benchmarks).unwrap()
}

#[test]
fn only_a_benchmark_whose_every_run_is_right_gets_a_speed() {
    let (right, wrong) = (counting("right"), Counting { spoilt_run: Some(2), ..counting("wrong") });
    let scoreboard = measure("wrong right --runs 4", &[&right, &counting("unnamed"), &wrong]);
    assert_eq!([right.runs.get(), wrong.runs.get()], [4, 2]);
    let error = scoreboard.verdict(true).unwrap_err();
    assert_eq!((error.exit_status(), error.to_string().as_str()), (1, "wrong is NOT VERIFIED: the count is 10"));

    let report = scoreboard.to_json();
    let [wrong, right] = report["benchmarks"].as_array().unwrap().as_slice() else { panic!("{report}") };
    let headline = |row: &Value| json!([row["name"], row["verified"], row["skipped"], row["runs"], row["unit"]]);
    assert_eq!(headline(wrong), json!(["wrong", false, false, null, "MLUPS"]));
    assert!(wrong["rate"].is_null() && wrong["seconds"].is_null() && wrong["bytes_per_second"].is_null());
    assert_eq!(headline(right), json!(["right", true, false, 4, "MLUPS"]));

    let figure = |object: &Value, key: &str| object[key].as_f64().unwrap();
    assert!((figure(right, "rate") * figure(right, "seconds") / 500e-6 - 1.0).abs() < 1e-12, "{right}");
    let shares =
        ["bytes_per_second", "operations_per_second"].map(|key| figure(right, key) / figure(&report["roofs"][0], key));
    assert_eq!(figure(right, "roof_share"), shares[0].max(shares[1]));
    assert_eq!(right["roof"], if shares[0] >= shares[1] { "memory" } else { "arithmetic" });

    let summary = scoreboard.summary();
    let line = summary.lines().find(|line| line.starts_with("wrong ")).unwrap();
    assert!(line.contains("NOT VERIFIED") && !line.contains(char::is_numeric), "{summary}");
    assert!(summary.contains(right["digest"].as_str().unwrap()) && summary.contains("Roofs in f64"), "{summary}");
}

#[test]
fn a_bare_run_is_verified_and_has_no_roofs() {
    let (right, wrong) = (counting("right"), Counting { spoilt_run: Some(1), ..counting("wrong") });
    let report = measure("right wrong --bare --runs 2", &[&right, &wrong]).to_json();
    let rows = &report["benchmarks"];
    assert_eq!(
        json!([rows[0]["runs"], rows[0]["roof"], rows[1]["verified"], report["roofs"]]),
        json!([2, null, false, []])
    );
}

#[test]
fn what_fits_neither_memory_nor_time_is_skipped_with_the_reason() {
    let (huge, endless) =
        (Counting { side: 3_000_000, ..counting("huge") }, Counting { steps: 1 << 50, ..counting("endless") });
    let scoreboard = measure("--budget 1000", &[&huge, &endless]);
    let report = scoreboard.to_json();
    for (position, reason) in ["too large for cpu", "too long for the time budget"].into_iter().enumerate() {
        let row = &report["benchmarks"][position];
        assert!(row["skipped"] == true && row["verified"] == false && row["rate"].is_null(), "{row}");
        assert!(row["note"].as_str().unwrap().contains(reason) && scoreboard.summary().contains(reason), "{row}");
    }
    assert!(scoreboard.verdict(false).is_ok());
    assert_eq!(scoreboard.verdict(true).unwrap_err().exit_status(), 2);
}

#[test]
fn a_miniature_is_timed_in_place_of_a_model_that_could_not_even_start() {
    let vast = Counting { side: 3_000_000, ..counting("vast") };
    let scoreboard = measure("--budget 1000", &[&vast, &counting("unready")]);
    let rows = scoreboard.to_json()["benchmarks"].take();
    assert!(rows[0]["note"].as_str().unwrap().ends_with("too long for the time budget; it counts"), "{rows}");
    assert_eq!(scoreboard.verdict(false).unwrap_err().to_string(), "unready is NOT VERIFIED: its data is missing");
}
