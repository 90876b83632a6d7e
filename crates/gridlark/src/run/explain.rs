//! What the planner made of a model, for people to read.

use std::fmt;
use std::time::Duration;

use super::code::Code;
use super::routines::Routines;
use crate::Choices;
use crate::emit::{Call, Module, Part};
use crate::graph::{Axes, Definition, Purpose};
use crate::plan::{Group, Kernel, Plan, ValueId};

/// How a model's steps would run on a device. It displays as a table. See [`Program::explain`](crate::Program::explain).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The cells of the grid.
    pub cells: u64,
    /// The device memory that each simulation takes.
    pub memory_bytes: u64,
    /// The steps that are fused into one pass over memory.
    pub steps_per_pass: usize,
    /// The bytes that a step loads and stores, if each kernel touches each point of its fields once.
    pub bytes_per_step: f64,
    /// The operations of a step, without those that strips and tiles repeat. A multiply-add is one.
    pub operations_per_step: f64,
    /// The choices in force. Those that can differ between kernels are the dearest kernel's.
    pub choices: Choices,
    /// The generated code of the kernels below, after its prelude.
    pub source: String,
    /// The kernels that a long run repeats, in order.
    pub kernels: Vec<KernelReport>,
}

/// One kernel of an [`Explanation`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelReport {
    /// Its routine, and its name in the source.
    pub name: String,
    /// What it does, in words.
    pub role: String,
    /// As in [`Explanation::bytes_per_step`], for one launch.
    pub bytes: f64,
    /// As in [`Explanation::operations_per_step`], for one launch.
    pub operations: f64,
    /// How far beyond a point it reads, along each axis.
    pub halo: [u64; 3],
    /// The points that each strip owns, if it has strips.
    pub strip: Option<[u64; 3]>,
    /// Its loops, which pass rows to each other.
    pub stages: usize,
    /// The tiles that cover what strips do not.
    pub tiles: usize,
}

/// What a kernel has cost so far. See [`Simulation::profile`](crate::Simulation::profile).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelTime {
    /// As in [`KernelReport`].
    pub name: String,
    /// As in [`KernelReport`].
    pub role: String,
    /// How often it ran.
    pub launches: u64,
    /// The device's time, for all launches.
    pub seconds: f64,
    /// As in [`KernelReport`], for all launches.
    pub bytes: f64,
}

impl KernelTime {
    pub(super) fn of(report: &KernelReport) -> Self {
        Self { name: report.name.clone(), role: report.role.clone(), launches: 0, seconds: 0.0, bytes: 0.0 }
    }

    pub(super) fn add_launch(&mut self, report: &KernelReport, duration: Duration) {
        self.launches += 1;
        self.seconds += duration.as_secs_f64();
        self.bytes += report.bytes;
    }
}

pub(super) fn explain(routines: &Routines, code: &Code, memory_bytes: u64) -> Explanation {
    let mut round = code.round(routines);
    let per_step = |amount: fn(&KernelReport) -> f64| {
        let units = round.iter().map(|id| &code.units[id.0]);
        units.clone().flat_map(|unit| &unit.reports).map(amount).sum::<f64>()
            / units.map(|unit| unit.steps).sum::<usize>() as f64
    };
    let (bytes_per_step, operations_per_step) = (per_step(|it| it.bytes), per_step(|it| it.operations));
    round.sort_by_key(|id| id.0);
    round.dedup();
    let units = || round.iter().map(|id| &code.units[id.0]);

    let first = &code.units[round[0].0];
    let mut source = first.module.source[..first.module.kernels_start].to_owned();
    for unit in units() {
        let names: String = unit.reports.iter().map(|report| format!("\n * {}", report.name)).collect();
        source += &format!("\n/* Compiled together with the prelude above:{names}\n */\n");
        source += &unit.module.source[unit.module.kernels_start..];
    }
    Explanation {
        cells: routines.cells() as u64,
        memory_bytes,
        steps_per_pass: first.steps,
        bytes_per_step,
        operations_per_step,
        choices: code.choices.clone(),
        source,
        kernels: units().flat_map(|unit| unit.reports.clone()).collect(),
    }
}

pub(super) fn report_kernels(label: &str, definition: &Definition, plan: &Plan, module: &Module) -> Vec<KernelReport> {
    let report = |call: &Call| {
        let (kernel, values) = (&plan.kernels[call.kernel], &plan.values);
        let name = format!("{label}/{}", call.name);
        let plain = |role: &str, bytes: f64| {
            let (name, role) = (name.clone(), role.to_owned());
            KernelReport { name, role, bytes, operations: 0.0, halo: [0; 3], strip: None, stages: 0, tiles: 0 }
        };
        match kernel {
            Kernel::Scalars(_) => plain("scalars", 0.0),
            Kernel::Collapse(id) => plain("removes an axis", values.collapsed_bytes(*id)),
            Kernel::Gather(_) => plain("samples at points", 0.0),
            Kernel::Scatter(_) => plain("injects at points", 0.0),
            Kernel::Record(..) => plain("records points", 0.0),
            Kernel::Group(group) if call.part == Part::Ghosts => {
                let fields = group.ghosts.iter().flat_map(|it| it.fields.iter().map(move |&field| (it, field)));
                let bytes = fields.map(|(ghosts, field)| ghosts.count() * values.format(field).element_bytes as f64);
                plain("writes edge values", bytes.sum())
            }
            Kernel::Group(group) => {
                let strips = group.strips.as_ref();
                let interior =
                    strips.map_or(0.0, |it| it.area.wide_count() as f64 / group.body.cover.wide_count() as f64);
                let share = match call.part {
                    Part::Strips => interior,
                    Part::Tiles => 1.0 - interior,
                    _ => 1.0,
                };
                KernelReport {
                    operations: share * group.operations,
                    halo: group.halo(),
                    strip: strips.filter(|_| call.part != Part::Tiles).map(|it| it.size.map(i64::cast_unsigned)),
                    stages: group.stages.list.len(),
                    tiles: if call.part == Part::Strips { 0 } else { group.tiles.count() },
                    ..plain(&role_of(group, definition, plan), share * group.bytes)
                }
            }
        }
    };
    module.calls.iter().map(report).collect()
}

/// Such as "updates u, v; stores 2; reduces 1".
fn role_of(group: &Group, definition: &Definition, plan: &Plan) -> String {
    const MOST_NAMES: usize = 4;
    let (states, results) = match &plan.purpose {
        Purpose::Steps { updated, .. } => (&updated[..], &plan.values.results[2..]),
        Purpose::Fill(states) => (&states[..], &plan.values.results[..]),
        Purpose::Query => (&[][..], &[][..]),
    };
    let name = |field: &ValueId| {
        let state = states.get(results.iter().position(|&result| plan.values.holder(result) == *field)?)?;
        Some(definition.states.get(*state)?.name.as_str())
    };
    let targets = group.body.sinks.iter().map(|sink| sink.target);
    let (reduced, stored): (Vec<_>, Vec<_>) = targets.partition(|&id| plan.values[id].axes == Axes::NONE);
    let names: Vec<&str> = stored.iter().filter_map(name).collect();
    let listed = if names.len() > MOST_NAMES { format!("{} states", names.len()) } else { names.join(", ") };
    let counted = |verb: &str, count: usize| (count > 0).then(|| format!("{verb} {count}"));
    let duties = [
        (!names.is_empty()).then(|| format!("updates {listed}")),
        counted("stores", stored.len() - names.len()),
        counted("reduces", reduced.len()),
    ];
    duties.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let per_cell = |amount: f64| amount / self.cells as f64;
        let width = self.kernels.iter().map(|kernel| kernel.name.len()).max().unwrap_or(0);
        let mut row = |[name, stages, halo, strip, tiles, bytes, operations, role]: [&str; 8]| {
            writeln!(
                out,
                "{name:width$}  {stages:>6}  {halo:>8}  {strip:>11}  {tiles:>6}  {bytes:>10}  {operations:>8}  {role}"
            )
        };
        row(["KERNEL", "STAGES", "HALO", "STRIP", "TILES", "BYTES/CELL", "OPS/CELL", "ROLE"])?;
        for kernel in &self.kernels {
            let is_group = kernel.stages > 0;
            let shown = |is_shown: bool, text: String| if is_shown { text } else { "-".to_owned() };
            let sides = |[x, y, z]: [u64; 3], between: char| format!("{x}{between}{y}{between}{z}");
            row([
                &kernel.name,
                &shown(is_group, kernel.stages.to_string()),
                &shown(is_group, sides(kernel.halo, ',')),
                &shown(kernel.strip.is_some(), sides(kernel.strip.unwrap_or_default(), 'x')),
                &shown(is_group, kernel.tiles.to_string()),
                &shown(kernel.bytes > 0.0, format!("{:.1}", per_cell(kernel.bytes))),
                &shown(is_group, format!("{:.1}", per_cell(kernel.operations))),
                &kernel.role,
            ])?;
        }
        let (bytes, operations) = (per_cell(self.bytes_per_step), per_cell(self.operations_per_step));
        let (memory, mebibytes) = (per_cell(self.memory_bytes as f64), self.memory_bytes as f64 / f64::from(1 << 20));
        writeln!(out, "\nsteps per pass   {}", self.steps_per_pass)?;
        writeln!(out, "per cell-step    {bytes:.1} bytes, {operations:.1} operations")?;
        writeln!(out, "memory           {mebibytes:.1} MiB, {memory:.1} bytes a cell")?;
        write!(out, "choices          {}", self.choices)
    }
}
