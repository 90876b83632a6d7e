//! The list of this machine's devices.

use gridlark::{Device, DeviceReport};
use serde_json::{Value, json};

use crate::{Console, Result};

/// Prints the devices in the order that `--device auto` tries them, and what each unusable one needs.
#[doc(hidden)]
pub fn list_devices(as_json: bool) -> Result<()> {
    let mut reports: Vec<DeviceReport> = Device::survey().collect();
    reports.sort_by_key(|report| report.problem().is_some());
    let object = json!({ "devices": reports.iter().map(to_json).collect::<Value>() });
    Console { json: as_json, quiet: false }.results(object, table(&reports))
}

fn to_json(report: &DeviceReport) -> Value {
    json!({
        "name": report.name(),
        "description": report.description(),
        "memory_bytes": report.memory_bytes(),
        "usable": report.problem().is_none(),
        "problem": report.problem(),
    })
}

fn table(reports: &[DeviceReport]) -> String {
    let row = |name: &str, status: &str, memory: &str, hardware: &str| {
        format!("{name:10}  {status:8}  {memory:>10}  {hardware}")
    };
    let mut lines = vec![row("DEVICE", "STATUS", "MEMORY", "HARDWARE")];
    for (position, report) in reports.iter().enumerate() {
        let status = match report.problem() {
            None if position == 0 => "default",
            None => "ready",
            Some(_) if report.is_present_but_unusable() => "unusable",
            Some(_) => "absent",
        };
        let memory = match report.memory_bytes() {
            0 => "-".to_owned(),
            bytes => format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
        };
        lines.push(row(report.name(), status, &memory, report.description()));
    }
    lines.push(row(Device::reference().name(), "ready", "-", "the interpreter: slow, and never chosen by `auto`"));
    let remark = |it: &DeviceReport| Some(format!("\n{}: {}", it.name(), it.problem().or(it.drawback())?));
    lines.extend(reports.iter().filter_map(remark));
    lines.join("\n")
}
