//! What a run has to say at its end, in words or as JSON.

use std::time::Duration;

use gridlark::Precision;
use serde_json::{Map, Value, json};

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
    pub last_step: u64,
    pub steps_taken: u64,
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

    /// Adds a result, which is printed with all its digits. JSON has no NaN or infinity, so those become `null`.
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

    /// Has the summary give this in place of the speed and the results, for a model whose report has a fixed form.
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
        let mut object = json!({
            "model": model,
            "device": device,
            "precision": precision.to_string(),
            "ranks": ranks,
            "blocks": blocks,
            "steps": last_step,
            "setup_seconds": setup.as_secs_f64(),
            "seconds": stepping.as_secs_f64(),
            "digest": format!("{digest:016x}"),
            "results": self.results,
        });
        if let Some(Profile { kernels, busy_seconds }) = &self.measurements.profile {
            object["profile"] = profile::to_json(kernels);
            object["kernel_seconds_by_rank"] = busy_seconds.clone().into();
        }
        object
    }

    fn summary(&self) -> String {
        let Measurements { model, steps_taken, setup, stepping, digest, .. } = &self.measurements;
        let steps = plural(*steps_taken, "step");
        let mut lines = vec![format!("{model}: {steps} in {stepping:.2?}, after {setup:.2?} of set-up")];

        let mut rows: Vec<(&str, String)> = self.speed().map(|speed| ("speed", speed)).into_iter().collect();
        let in_words = |value: &Value| if value.is_null() { "not finite".to_owned() } else { value.to_string() };
        rows.extend(self.results.iter().map(|(key, value)| (key.as_str(), in_words(value))));
        if let Some(own) = &self.own_summary {
            lines.insert(0, own.clone());
            rows.clear();
        }
        rows.push(("digest", format!("{digest:016x}")));
        lines.push(pairs(&rows));
        lines.extend(self.profile_table().map(|table| format!("\n{table}\n")));
        lines.extend(self.closing_lines.iter().chain(&self.footer).cloned());
        lines.join("\n")
    }

    fn speed(&self) -> Option<String> {
        let updates = self.cells? as f64 * self.measurements.steps_taken as f64;
        let nanoseconds = 1e9 * self.measurements.stepping.as_secs_f64() / updates;
        let [rate, cost] = [1e3 / nanoseconds, nanoseconds].map(three_digits);
        nanoseconds.is_normal().then(|| format!("{rate} MLUPS, {cost} ns per cell-step"))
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
            last_step: steps,
            steps_taken: steps,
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
heat: 500 steps in 2.00s, after 250.00ms of set-up
  speed   250 MLUPS, 4.00 ns per cell-step
  total   0.30000000000000004
  ratio   not finite
  digest  000000000000beef
Done.";
        assert_eq!(report(500).summary(), expected);
        assert!(!report(0).summary().contains("speed"));
    }

    #[test]
    fn json_keeps_every_digit() {
        let expected = concat!(
            r#"{"model":"heat","device":"cpu","precision":"f64","ranks":1,"blocks":1,"steps":500,"#,
            r#""setup_seconds":0.25,"seconds":2.0,"digest":"000000000000beef","#,
            r#""results":{"total":0.30000000000000004,"ratio":null}}"#
        );
        assert_eq!(report(500).to_json().to_string(), expected);
    }
}
