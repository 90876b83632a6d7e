//! Draws the reports of `gridlark bench --json` beside the fastest peers, as SVG on standard output.
//!
//! ```sh
//! cargo run --example chart -- peers.json H100=h100.json laptop=laptop.json > chart.svg
//! ```
//!
//! Each entry of the peers' file gives a pair of bars. Its rate is in the unit of that benchmark:
//!
//! ```json
//! [{ "machine": "laptop", "benchmark": "heat", "peer": "Devito", "rate": 1000 }]
//! ```
//!
//! An entry that also has a `gridlark_rate` and a `unit` needs no report. That suits two programs that were timed in turns.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use gridlark_app::{Error, Result};
use serde_json::Value;

// A page may be light or dark whatever the system's theme, so these are mid-tones that stand out on both.
const OUR_COLOUR: &str = "#2f7de1";
const PEER_COLOUR: &str = "#9098a1";
const TEXT_COLOUR: &str = "#747c86";

const WIDTH: f64 = 800.0;
const BARS_LEFT: f64 = 130.0;
/// What is left of the width holds the label.
const LONGEST_BAR: f64 = 400.0;
const BAR_HEIGHT: f64 = 16.0;
const LINE_HEIGHT: f64 = 19.0;
const PAIR_HEIGHT: f64 = 52.0;
const HEADING_HEIGHT: f64 = 44.0;

/// Draw benchmark reports beside the fastest peers, as SVG on standard output
#[derive(Parser)]
struct Arguments {
    /// A JSON array of objects with `machine`, `benchmark`, `peer` and `rate`
    peers: PathBuf,
    /// What `gridlark bench --json` printed on each machine; a machine may have several files
    #[arg(value_name = "MACHINE=FILE")]
    reports: Vec<String>,
}

struct Pair<'a> {
    machine: &'a str,
    benchmark: &'a str,
    peer: &'a str,
    unit: &'a str,
    rate: f64,
    peer_rate: f64,
}

fn main() -> ExitCode {
    gridlark_app::conclude(chart(&Arguments::parse()).map(|svg| print!("{svg}")))
}

fn chart(arguments: &Arguments) -> Result<String> {
    let reports = arguments.reports.iter().map(|report| {
        let split = report.split_once('=').ok_or_else(|| Error::input(format!("`{report}` is not MACHINE=FILE")));
        split.and_then(|(machine, path)| Ok((machine, read_json(Path::new(path))?)))
    });
    let (reports, peers) = (reports.collect::<Result<Vec<_>>>()?, read_json(&arguments.peers)?);
    let entries = peers.as_array().ok_or_else(|| Error::input("the peers' file must hold an array"))?;
    Ok(draw(&entries.iter().map(|entry| pair(entry, &reports)).collect::<Result<Vec<_>>>()?))
}

fn read_json(path: &Path) -> Result<Value> {
    let parsed = fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    parsed.map_err(|cause| Error::input(format!("cannot read {}: {cause}", path.display())))
}

fn pair<'a>(entry: &'a Value, reports: &'a [(&str, Value)]) -> Result<Pair<'a>> {
    let lacks = |object: &Value, key: &str| Error::input(format!("{object} lacks a valid `{key}`"));
    let text = |object: &'a Value, key| object[key].as_str().ok_or_else(|| lacks(object, key));
    let rate = |object: &Value, key| object[key].as_f64().filter(|&rate| rate > 0.0).ok_or_else(|| lacks(object, key));

    let (machine, benchmark, peer) = (text(entry, "machine")?, text(entry, "benchmark")?, text(entry, "peer")?);
    let peer_rate = rate(entry, "rate")?;
    if entry.get("gridlark_rate").is_some() {
        let (unit, rate) = (text(entry, "unit")?, rate(entry, "gridlark_rate")?);
        return Ok(Pair { machine, benchmark, peer, unit, rate, peer_rate });
    }
    let from_machine = reports.iter().filter(|(name, _)| *name == machine);
    let mut rows = from_machine.filter_map(|(_, report)| report["benchmarks"].as_array()).flatten();
    let row = rows.find(|row| row["name"] == benchmark && row["verified"] == true);
    let row = row.ok_or_else(|| Error::input(format!("no report from `{machine}` has a verified `{benchmark}`")))?;
    Ok(Pair { machine, benchmark, peer, unit: text(row, "unit")?, rate: rate(row, "rate")?, peer_rate })
}

/// Rates differ a thousandfold between benchmarks, so each pair is scaled to its peer.
fn draw(pairs: &[Pair]) -> String {
    let peer_length = LONGEST_BAR / pairs.iter().map(|pair| pair.rate / pair.peer_rate).fold(1.0, f64::max);
    let mut shapes = vec![label(12.0, 10.0, true, "Speed relative to the fastest peer on the same machine")];
    for (position, &Pair { machine, benchmark, peer, unit, rate, peer_rate }) in pairs.iter().enumerate() {
        let (top, ratio) = (HEADING_HEIGHT + PAIR_HEIGHT * position as f64, rate / peer_rate);
        let [rate, peer_rate] = [rate, peer_rate].map(|rate| format!("{rate:.0$} {unit}", usize::from(rate < 100.0)));
        // One decimal is too coarse for a small ratio, and would round a near miss up to a draw.
        let times = format!("{ratio:.0$}×", 1 + usize::from(ratio < 2.0));
        shapes.extend([
            label(12.0, top, true, benchmark),
            label(12.0, top + LINE_HEIGHT, false, machine),
            bar(top, ratio * peer_length, OUR_COLOUR),
            label(BARS_LEFT + ratio * peer_length + 8.0, top, true, &format!("{times} Gridlark, {rate}")),
            bar(top + LINE_HEIGHT, peer_length, PEER_COLOUR),
            label(BARS_LEFT + peer_length + 8.0, top + LINE_HEIGHT, false, &format!("{peer}, {peer_rate}")),
        ]);
    }
    let height = HEADING_HEIGHT + PAIR_HEIGHT * pairs.len() as f64;
    let size = format!(r#"width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}""#);
    let style = format!(r#"font-family="Helvetica, Arial, sans-serif" font-size="14" fill="{TEXT_COLOUR}""#);
    format!("<svg xmlns=\"http://www.w3.org/2000/svg\" {size} {style}>\n{}\n</svg>\n", shapes.join("\n"))
}

fn bar(top: f64, length: f64, colour: &str) -> String {
    format!(r#"<rect x="{BARS_LEFT}" y="{top}" width="{length:.1}" height="{BAR_HEIGHT}" rx="2" fill="{colour}"/>"#)
}

fn label(left: f64, top: f64, is_bold: bool, text: &str) -> String {
    let (baseline, weight) = (top + BAR_HEIGHT - 3.0, if is_bold { "bold" } else { "normal" });
    let escaped = text.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{left:.1}" y="{baseline}" font-weight="{weight}">{escaped}</text>"#)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_peer_is_drawn_against_the_verified_rate_from_its_machine() {
        let row = |rate, verified| json!({ "name": "heat", "unit": "MLUPS", "rate": rate, "verified": verified });
        let report = |rate, verified| json!({ "benchmarks": [row(rate, verified)] });
        let reports = [("wrong", report(900, false)), ("right", report(200, true)), ("slow", report(48, true))];
        let entry = |machine| json!({ "machine": machine, "benchmark": "heat", "peer": "C & MPI", "rate": 50 });

        let svg = draw(&[pair(&entry("right"), &reports).unwrap()]);
        for part in ["4.0× Gridlark, 200 MLUPS", "C &amp; MPI, 50.0 MLUPS", r#"width="400.0""#, r#"width="100.0""#] {
            assert!(svg.contains(part), "{part} is missing from {svg}");
        }
        assert!(draw(&[pair(&entry("slow"), &reports).unwrap()]).contains("0.96× Gridlark"));
        assert!(pair(&entry("wrong"), &reports).is_err());
    }

    #[test]
    fn the_manual_has_the_chart_of_its_own_figures() {
        let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
        let drawn = chart(&Arguments { peers: docs.join("measurements/peers.json"), reports: Vec::new() }).unwrap();
        let is_current = drawn == fs::read_to_string(docs.join("speed.svg")).unwrap();
        assert!(is_current, "run `cargo run --example chart -- docs/measurements/peers.json > docs/speed.svg`");
    }
}
