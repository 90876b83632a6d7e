//! What a run has to say at its end, in words or as JSON.

mod ending;
mod outline;

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use gridlark::Precision;
use gridlark_io::six_digits;
use serde_json::{Map, Value, json};

pub(crate) use self::ending::Ending;
pub(crate) use self::outline::Outline;
use self::outline::with_unit;
use crate::layout::{pairs, plural, three_digits};
use crate::profile::Profile;
use crate::{Console, Result, profile};

#[derive(Debug)]
pub(crate) struct Measurements {
    pub model: String,
    pub device: String,
    pub ranks: usize,
    pub blocks: usize,
    pub precision: Precision,
    pub outline: Outline,
    pub ending: Ending,
    /// That of `--steps`.
    pub asked_step: Option<u64>,
    pub last_step: u64,
    pub steps_taken: u64,
    pub launched: Instant,
    pub setup: Duration,
    pub stepping: Duration,
    pub digest: u64,
    pub profile: Option<Profile>,
}

/// The outcome of a [`Run`](crate::Run). Add the model's results, in the order they are to appear, and print it.
#[derive(Debug)]
#[must_use = "a report does nothing until it is printed"]
pub struct Report {
    pub(crate) measurements: Measurements,
    console: Console,
    cells: Option<u64>,
    results: Map<String, Value>,
    /// By key, the words that the summary has in its place.
    labels: BTreeMap<String, String>,
    json_only: BTreeSet<String>,
    own_summary: Option<String>,
    closing_lines: Vec<String>,
    /// The summary's last line, which says what was saved.
    pub(crate) footer: Option<String>,
}

impl Report {
    pub(crate) fn new(measurements: Measurements, console: Console) -> Self {
        Self {
            measurements,
            console,
            cells: None,
            results: Map::new(),
            labels: BTreeMap::new(),
            json_only: BTreeSet::new(),
            own_summary: None,
            closing_lines: Vec::new(),
            footer: None,
        }
    }

    /// The time that the step loop took.
    pub fn stepping_time(&self) -> Duration {
        self.measurements.stepping
    }

    /// The table of time and bandwidth per kernel, if the run was profiled.
    pub fn profile_table(&self) -> Option<String> {
        self.measurements.profile.as_ref().map(Profile::to_table)
    }

    /// Gives the number of cells that a step updates, so that the summary can state the speed.
    pub fn cells(&mut self, cells: u64) -> &mut Self {
        self.cells = Some(cells);
        self
    }

    /// Adds a result. The summary rounds it to six digits, and gives the unit of any state or output that is named `key`.
    /// The JSON object has all its digits, but no NaN or infinity, so those become `null`.
    pub fn real(&mut self, key: &str, value: f64) -> &mut Self {
        self.result(key, value.into())
    }

    /// Adds a result that is a list of reals.
    pub fn reals(&mut self, key: &str, values: &[f64]) -> &mut Self {
        self.result(key, values.into())
    }

    /// Adds a result that is a word.
    pub fn text(&mut self, key: &str, value: impl ToString) -> &mut Self {
        self.result(key, value.to_string().into())
    }

    /// Adds a result that is a whole number.
    pub fn integer(&mut self, key: &str, value: i64) -> &mut Self {
        self.result(key, value.into())
    }

    /// Adds a result that is a list of whole numbers.
    pub fn integers(&mut self, key: &str, values: &[i64]) -> &mut Self {
        self.result(key, values.into())
    }

    /// Adds a result that is true or false.
    pub fn boolean(&mut self, key: &str, value: bool) -> &mut Self {
        self.result(key, value.into())
    }

    /// Has the summary call a result by these words in place of its key, and give it any `unit`.
    pub fn label(&mut self, key: &str, words: &str, unit: Option<&str>) -> &mut Self {
        self.labels.insert(key.to_owned(), words.to_owned());
        self.measurements.outline.units.extend(unit.map(|unit| (key.to_owned(), unit.to_owned())));
        self
    }

    /// Leaves these results out of the summary, as suits checksums and other values that are meant for programs.
    pub fn json_only(&mut self, keys: &[&str]) -> &mut Self {
        self.json_only.extend(keys.iter().map(|&key| key.to_owned()));
        self
    }

    /// Has the summary give this in place of the grid, speed and results, for a model whose report has a fixed form.
    pub fn own_summary(&mut self, text: impl ToString) -> &mut Self {
        self.own_summary = Some(text.to_string());
        self
    }

    /// Adds a line to the end of the summary. The JSON object leaves it out.
    pub fn line(&mut self, text: impl Into<String>) -> &mut Self {
        self.closing_lines.push(text.into());
        self
    }

    /// Prints the JSON object under `--json`, else nothing under `--quiet`, else the summary.
    pub fn print(&self) -> Result<()> {
        self.console.results(self.to_json(), self.summary())
    }

    fn result(&mut self, key: &str, value: Value) -> &mut Self {
        self.results.insert(key.to_owned(), value);
        self
    }

    pub(crate) fn to_json(&self) -> Value {
        let Measurements { model, device, ranks, blocks, precision, last_step, setup, stepping, digest, .. } =
            &self.measurements;
        let cells = self.cells.or(self.measurements.outline.cells);
        let mut object = json!({
            "model": model,
            "device": device,
            "precision": precision.to_string(),
            "ranks": ranks,
            "blocks": blocks,
            "steps": last_step,
            "ended_by": self.measurements.ending.name(),
            "setup_seconds": setup.as_secs_f64(),
            "seconds": stepping.as_secs_f64(),
            "wall_seconds": self.measurements.launched.elapsed().as_secs_f64(),
            "cells": cells,
            "rate": cells.and_then(|cells| self.rate(cells)),
            "digest": format!("{digest:016x}"),
            "results": self.results,
        });
        if let Some(Profile { kernels, busy_seconds }) = &self.measurements.profile {
            object["profile"] = profile::to_json(kernels);
            object["kernel_seconds_by_rank"] = busy_seconds.clone().into();
        }
        object
    }

    pub(crate) fn summary(&self) -> String {
        let Measurements { model, outline, ending, asked_step, last_step, steps_taken, digest, .. } =
            &self.measurements;
        let [stepping, setup] =
            [self.measurements.stepping, self.measurements.setup].map(|time| three_digits(time.as_secs_f64()));
        let steps = plural(*steps_taken, "step");
        let mut lines = vec![format!("{model}: {steps} in {stepping} s, after {setup} s of set-up")];

        let mut rows: Vec<(&str, String)> = outline.grid.iter().map(|grid| ("grid", grid.clone())).collect();
        rows.extend(self.speed().map(|speed| ("speed", speed)));
        rows.extend(self.results.iter().filter(|(key, _)| !self.json_only.contains(*key)).map(|(key, value)| {
            let unit = outline.units.get(key).filter(|_| !value.is_null()).map(String::as_str);
            (self.labels.get(key).unwrap_or(key).as_str(), with_unit(in_words(value), unit))
        }));
        if let Some(own) = &self.own_summary {
            lines.insert(0, own.clone());
            rows.clear();
        }
        rows.push(("digest", format!("{digest:016x}")));
        lines.push(pairs(&rows));
        lines.extend(self.profile_table().map(|table| format!("\n{table}\n")));
        lines.extend(ending.sentence(*last_step, *asked_step));
        lines.extend(self.closing_lines.iter().chain(&self.footer).cloned());
        lines.join("\n")
    }

    /// In millions of cell updates a second. There is none if no step was taken.
    fn rate(&self, cells: u64) -> Option<f64> {
        let updates = cells as f64 * self.measurements.steps_taken as f64;
        Some(updates / 1e6 / self.measurements.stepping.as_secs_f64()).filter(|rate| rate.is_normal())
    }

    fn speed(&self) -> Option<String> {
        let [rate, cost] = self.rate(self.cells?).map(|rate| [rate, 1e3 / rate].map(three_digits))?;
        Some(format!("{rate} million cell updates a second (MLUPS), {cost} ns each"))
    }
}

fn in_words(value: &Value) -> String {
    match value {
        Value::Null => "not finite".to_owned(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(in_words).collect::<Vec<_>>().join(", "),
        _ => value.as_f64().filter(|_| value.is_f64()).map_or_else(|| value.to_string(), six_digits),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn report(steps: u64) -> Report {
        let measurements = Measurements {
            model: "heat".to_owned(),
            device: "cpu".to_owned(),
            ranks: 1,
            blocks: 1,
            precision: Precision::F64,
            outline: Outline { grid: Some("1000 × 1000 cells".to_owned()), ..Outline::default() },
            ending: Ending::LastStep,
            asked_step: None,
            last_step: steps,
            steps_taken: steps,
            launched: Instant::now() - Duration::from_secs(3),
            setup: Duration::from_millis(250),
            stepping: Duration::from_secs(2),
            digest: 0xbeef,
            profile: None,
        };
        let mut report = Report::new(measurements, Console { json: false, quiet: false });
        report.cells(1_000_000).real("total", 0.1 + 0.2).real("ratio", f64::NAN).line("Done.");
        report
    }

    #[test]
    fn the_summary_states_the_speed_if_a_step_ran() {
        let expected = "\
heat: 500 steps in 2.00 s, after 0.250 s of set-up
  grid    1000 × 1000 cells
  speed   250 million cell updates a second (MLUPS), 4.00 ns each
  total   0.3
  ratio   not finite
  digest  000000000000beef
Done.";
        assert_eq!(report(500).summary(), expected);
        assert!(!report(0).summary().contains("speed"));
    }

    #[test]
    fn labels_and_omissions_change_only_the_summary() {
        let mut report = report(0);
        report.reals("size", &[-2.0 / 3.0, 1e-9 / 3.0]).integer("count", 123_456_789_012);
        let results = report.to_json()["results"].take();
        report.label("size", "cell size", Some("m")).json_only(&["total", "ratio"]);
        let rows = "cells\n  cell size  -0.666667, 3.33333e-10 m\n  count      123456789012\n";
        assert!(report.summary().contains(rows), "{}", report.summary());
        assert_eq!(report.to_json()["results"], results);
    }

    #[test]
    fn json_keeps_every_digit() {
        let expected = concat!(
            r#"{"model":"heat","device":"cpu","precision":"f64","ranks":1,"blocks":1,"steps":500,"#,
            r#""ended_by":"steps","setup_seconds":0.25,"seconds":2.0,"wall_seconds":null,"#,
            r#""cells":1000000,"rate":250.0,"digest":"000000000000beef","#,
            r#""results":{"total":0.30000000000000004,"ratio":null}}"#
        );
        let mut json = report(500).to_json();
        assert!(json["wall_seconds"].take().as_f64().unwrap() >= 3.0);
        assert_eq!(json.to_string(), expected);
        assert!(report(0).to_json()["rate"].is_null());
    }
}
