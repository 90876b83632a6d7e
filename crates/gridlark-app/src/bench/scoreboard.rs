//! The report of all the benchmarks, as a table or as JSON.

use std::time::Duration;

use serde_json::{Value, json};

use super::roofs::Roofs;
use super::row::{Outcome, Row, Timing};
use crate::layout::{plural, table, three_digits};
use crate::{Error, Result};

const TITLES: [&str; 12] = [
    "BENCHMARK",
    "RATE",
    "SECONDS",
    "RANGE",
    "RUNS",
    "GB/s",
    "OF ROOF",
    "MiB",
    "B/CELL",
    "START-UP",
    "JOULES",
    "DIGEST",
];

pub struct Scoreboard {
    pub device: String,
    pub budget: Option<Duration>,
    /// As asked for; the budget may have allowed fewer.
    pub runs: usize,
    pub rows: Vec<Row>,
    pub roofs: Vec<Roofs>,
}

impl Scoreboard {
    /// A failed benchmark is an error, and so is a skipped one that was asked for by name.
    pub fn verdict(&self, were_named: bool) -> Result<()> {
        let errors = self.rows.iter().filter_map(|Row { name, outcome, .. }| match outcome {
            Outcome::Failed(reason) => Some(Error::failure(format!("{name} is NOT VERIFIED: {reason}"))),
            Outcome::Skipped(reason) if were_named => Some(Error::input(format!("{name} did not run: {reason}"))),
            _ => None,
        });
        errors.min_by_key(Error::exit_status).map_or(Ok(()), Err)
    }

    pub fn summary(&self) -> String {
        let mut lines = vec![self.device.clone(), String::new()];
        lines.extend([table(&TITLES, 1, self.rows.iter().map(table_cells)), String::new()]);
        lines.extend(self.rows.iter().filter_map(|row| Some(format!("{}: {}", row.name, self.note(row)?))));
        lines.extend(self.roofs.iter().map(|roofs| {
            let [bytes, operations] = [roofs.bytes_per_second, roofs.operations_per_second].map(in_billions);
            format!("Roofs in {}: memory {bytes} GB/s, arithmetic {operations} billion operations/s", roofs.precision)
        }));
        lines.join("\n").trim_end().to_owned()
    }

    pub fn to_json(&self) -> Value {
        let roofs = self.roofs.iter().map(|roofs| {
            json!({
                "precision": roofs.precision.to_string(),
                "bytes_per_second": roofs.bytes_per_second,
                "operations_per_second": roofs.operations_per_second,
            })
        });
        json!({
            "benchmarks": self.rows.iter().map(|row| self.row_to_json(row)).collect::<Value>(),
            "roofs": roofs.collect::<Value>(),
            "budget_seconds": self.budget.map(|budget| budget.as_secs_f64()),
        })
    }

    fn row_to_json(&self, row: &Row) -> Value {
        let timing = if let Outcome::Verified(timing) = &row.outcome { Some(&**timing) } else { None };
        let limit = timing.and_then(Timing::limit);
        json!({
            "name": row.name,
            "device": self.device,
            "seconds": timing.map(Timing::seconds),
            "rate": timing.map(|timing| timing.rate(row.work)),
            "unit": row.unit(),
            "verified": timing.is_some(),
            "skipped": matches!(row.outcome, Outcome::Skipped(_)),
            "note": self.note(row),
            "runs": timing.map(|timing| timing.durations.len()),
            "seconds_range": timing.map(Timing::seconds_range),
            "cells": timing.map(|timing| timing.plan.cells),
            "steps": timing.map(|timing| timing.steps),
            "precision": timing.map(|timing| timing.precision.to_string()),
            "choices": timing.map(|timing| timing.plan.choices.to_string()),
            "bytes_per_second": timing.and_then(Timing::bytes_per_second),
            "operations_per_second": timing.and_then(Timing::operations_per_second),
            "roof": limit.map(|(roof, _)| roof),
            "roof_share": limit.map(|(_, share)| share),
            "memory_bytes": timing.map(|timing| timing.plan.memory_bytes),
            "memory_bytes_per_cell": timing.map(Timing::memory_bytes_per_cell),
            "startup_seconds": timing.map(|timing| timing.startup.as_secs_f64()),
            "joules": timing.and_then(Timing::joules),
            "digest": timing.map(|timing| format!("{:016x}", timing.digest)),
        })
    }

    fn note(&self, row: &Row) -> Option<String> {
        let amiss = match &row.outcome {
            Outcome::Verified(timing) => (timing.durations.len() < self.runs).then(|| {
                format!("the time budget allowed {} of {}", timing.durations.len(), plural(self.runs as u64, "run"))
            }),
            Outcome::Failed(reason) | Outcome::Skipped(reason) => Some(reason.clone()),
        };
        amiss.into_iter().chain(row.remark.clone()).reduce(|amiss, remark| format!("{amiss}; {remark}"))
    }
}

fn table_cells(row @ Row { name, outcome, .. }: &Row) -> Vec<String> {
    let timing = match outcome {
        Outcome::Verified(timing) => timing,
        Outcome::Failed(_) => return vec![name.clone(), "NOT VERIFIED".to_owned()],
        Outcome::Skipped(_) => return vec![name.clone(), "skipped".to_owned()],
    };
    let or_dash = |cell: Option<String>| cell.unwrap_or_else(|| "-".to_owned());
    vec![
        name.clone(),
        format!("{} {}", three_digits(timing.rate(row.work)), row.unit()),
        three_digits(timing.seconds()),
        timing.seconds_range().map(three_digits).join("-"),
        timing.durations.len().to_string(),
        or_dash(timing.bytes_per_second().map(in_billions)),
        or_dash(timing.limit().map(|(roof, share)| format!("{:.0}% {roof}", 100.0 * share))),
        three_digits(timing.plan.memory_bytes as f64 / f64::from(1 << 20)),
        three_digits(timing.memory_bytes_per_cell()),
        format!("{:.2} s", timing.startup.as_secs_f64()),
        or_dash(timing.joules().map(three_digits)),
        format!("{:016x}", timing.digest),
    ]
}

fn in_billions(value: f64) -> String {
    three_digits(1e-9 * value)
}
