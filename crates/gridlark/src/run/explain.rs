//! What the planner made of a model, for people to read.

use std::fmt;

use super::code::Unit;
use super::listing::source_of;
use super::partition::PartitionedProgram;
use super::report::{KernelReport, kind_of};
use crate::Choices;
use crate::graph::Op;
use crate::host::{Frequency, Instruction, Launch, LaunchRole};
use crate::plan::Shift;

/// How a model's steps would run on a device. It displays as a table. See [`Program::explain`](crate::Program::explain).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Explanation {
    /// The cells of the grid.
    pub cells: u64,
    /// The number of blocks along each axis.
    pub blocks: [u64; 3],
    /// The size of the block whose memory, messages, choices and kernels these are.
    pub block_cells: [u64; 3],
    /// The device memory that the block takes in each simulation.
    pub memory_bytes: u64,
    /// The steps that are fused into one pass over memory.
    pub steps_per_pass: usize,
    /// The bytes that a step loads and stores, if each kernel touches each point of its fields once.
    pub bytes_per_step: f64,
    /// The operations of a step, without those that strips and tiles repeat. A multiply-add is one.
    pub operations_per_step: f64,
    /// Whether the step has loops or branches. Its operations are then a guess, that half of the rounds are taken.
    pub has_branches: bool,
    /// Whether the step [iterates](crate::Model::iterate). All figures then count one round of each loop.
    pub iterates: bool,
    /// The bytes in each message that the block gets in a pass, once the fields that never change have arrived.
    pub messages: Vec<u64>,
    /// How often in a pass the blocks put reductions or samples together, or pipeline a sweep.
    pub meetings: usize,
    /// Why no tile sleeps, if that is so. If tiles do, bytes and operations are those of a step in which all are awake.
    pub why_awake: Option<String>,
    /// The choices in force. Those that can differ between kernels are the dearest kernel's.
    pub choices: Choices,
    /// The generated code of the kernels below. It is one text that compiles, and if those belong to several routines, the
    /// macro `ROUTINE` picks one.
    pub source: String,
    /// The kernels that a long run repeats, in order.
    pub kernels: Vec<KernelReport>,
}

/// The `partition` has one block, which stands for all.
pub(super) fn explain(partition: &PartitionedProgram) -> Explanation {
    let PartitionedProgram { routines, blocks, executables, halos, .. } = partition;
    let code = &executables[0].code;
    let (period, cells) = (routines.period(), routines.model.cells());
    let steps = period.iter().map(|&id| routines.steps_in(id)).sum::<usize>() as f64;
    let scale = cells as f64 / code.view.subdomain.cells.wide_count() as f64;
    let per_step = |amount: fn(&KernelReport) -> f64| {
        scale
            * period
                .iter()
                .flat_map(|&id| routines.with_loops(id))
                .flat_map(|id| reports(&code.units[id.0]))
                .map(amount)
                .sum::<f64>()
            / steps
    };
    let (bytes_per_step, operations_per_step) = (per_step(|it| it.bytes), per_step(|it| it.operations));
    let (steps_per_pass, parts) = (routines.steps_in(period[0]), routines.with_loops(period[0]));
    let exchanges =
        parts.iter().flat_map(|part| &halos.exchanges[part.0]).filter(|it| it.frequency != Frequency::IfWritten);
    let received = exchanges.flat_map(|it| &it.messages).filter(|message| message.to.local().is_some());
    let messages = received.map(|message| 8 * message.words as u64).collect();
    let instructions = parts.iter().flat_map(|part| &code.units[part.0].module.instructions);
    let iterates = period.iter().any(|id| !routines.loops[id.0].is_empty());
    let period = routines.repeated();
    let units = || period.iter().map(|id| &code.units[id.0]);
    let mut graphs = period.iter().map(|id| &routines.list[id.0].graph);

    Explanation {
        cells: cells as u64,
        blocks: blocks.counts().map(|count| count as u64),
        block_cells: std::array::from_fn(|axis| code.view.subdomain.cells.length(axis).cast_unsigned()),
        memory_bytes: partition.memory_bytes(),
        steps_per_pass,
        bytes_per_step,
        operations_per_step,
        has_branches: graphs.any(|graph| graph.holds(|op| matches!(op, Op::Region(..) | Op::Columns(..)))),
        messages,
        iterates,
        meetings: instructions.filter(|it| matches!(it, Instruction::AllReduce(_) | Instruction::Pipeline(_))).count(),
        why_awake: code.sleep.clone().err(),
        choices: code.choices.clone(),
        source: source_of(partition),
        kernels: units().flat_map(merged_reports).collect(),
    }
}

/// One for each launch.
fn reports(unit: &Unit) -> impl Iterator<Item = &KernelReport> {
    shown(unit).map(|launch| &unit.reports[&kind_of(launch)])
}

fn shown(unit: &Unit) -> impl Iterator<Item = &Launch> {
    unit.module.launches().filter(|launch| launch.runs_when_moving(Shift::Down))
}

/// All launches of a sweep count as one.
fn merged_reports(unit: &Unit) -> Vec<KernelReport> {
    let mut merged: Vec<KernelReport> = Vec::new();
    for (launch, report) in shown(unit).zip(reports(unit)) {
        match merged.last_mut() {
            Some(first) if launch.role == LaunchRole::Sweep && first.name == report.name => {
                (first.bytes, first.operations) = (first.bytes + report.bytes, first.operations + report.operations)
            }
            _ => merged.push(report.clone()),
        }
    }
    merged
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let per_cell = |amount: f64| amount / self.block_cells.iter().product::<u64>() as f64;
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
        let (bytes, operations) =
            (self.bytes_per_step / self.cells as f64, self.operations_per_step / self.cells as f64);
        let (memory, mebibytes) = (per_cell(self.memory_bytes as f64), self.memory_bytes as f64 / f64::from(1 << 20));
        writeln!(out, "\nsteps per pass   {}", self.steps_per_pass)?;
        let guess = if self.has_branches { ", if loops and branches take half of their rounds" } else { "" };
        writeln!(out, "per cell-step    {bytes:.1} bytes, {operations:.1} operations{guess}")?;
        if self.iterates {
            writeln!(out, "loops            all figures count one round of each `iterate`")?;
        }
        writeln!(out, "memory           {mebibytes:.1} MiB, {memory:.1} bytes a cell")?;
        match &self.why_awake {
            Some(reason) => writeln!(out, "sleeping tiles   no: {reason}")?,
            None => writeln!(out, "sleeping tiles   yes; the figures above are for a step with all awake")?,
        }
        if self.blocks != [1; 3] {
            let ([x, y, z], [width, height, depth]) = (self.blocks, self.block_cells);
            let (all, most) = (self.messages.iter().sum::<u64>(), self.messages.iter().max().unwrap_or(&0));
            writeln!(out, "blocks           {x}x{y}x{z}; the one shown has {width}x{height}x{depth} cells")?;
            writeln!(out, "halos per pass   {all} bytes in {} messages, the longest of {most}", self.messages.len())?;
            writeln!(out, "meetings         {} per pass, for reductions, samples and sweeps", self.meetings)?;
        }
        write!(out, "choices          {}", self.choices)
    }
}
