//! What the compiler made of a model, for people to read. It shows the routines that a long run repeats.

use std::fmt;

use itertools::Itertools;

use super::decomposition::refuse_interpreter;
use super::report::KernelReport;
use super::{Decomposition, Partition, Routines};
use super::{Program, shares};
use crate::graph::Op;
use crate::host::{Frequency, Instruction, LaunchRole, Listing, RoutineId};
use crate::passes::print_passes;
use crate::plan::{Shift, slow_patterns};
use crate::{Choices, Cluster, Model, Result, kernel};

/// How a model's steps would run on a device. It displays as a table. See [`Program::explain`].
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
    /// What the model does that plans are slow for, each with its line.
    pub slow_patterns: Vec<String>,
    /// The choices in force. Those that can differ between kernels are the dearest kernel's.
    pub choices: Choices,
    /// The generated code of the kernels below. It is one text that compiles, and if those belong to several routines, the
    /// macro `ROUTINE` picks one.
    pub source: String,
    /// The kernels that a long run repeats, in order.
    pub kernels: Vec<KernelReport>,
}

/// A model after one of the compiler's passes. See [`Program::explain_passes`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PassListing {
    /// The name of the pass.
    pub pass: &'static str,
    /// What it made. The form of this text may change from one release to the next.
    pub text: String,
}

impl Program {
    /// Says how [`Program::compile_with`] would run the steps, in a block of this rank with as many neighbours as any.
    /// It compiles and allocates nothing, so shares that have yet to be measured are taken to be equal.
    #[track_caller]
    pub fn explain(model: &Model, cluster: impl Into<Cluster>, choices: &Choices) -> Result<Explanation> {
        let program = Self::plan_one_block(model, cluster.into(), choices)?;
        let partition @ Partition { decomposition, routines, codes, halos } = program.partition();
        let (code, period, repeated) = (&codes[0], routines.period(), routines.repeated());
        let (cells, block) = (routines.model.cells(), code.view.subdomain.cells);
        let in_period = period.iter().flat_map(|&it| routines.with_loops(it)).flat_map(|it| reports(partition, it));
        let (bytes, operations) = in_period.fold((0.0, 0.0), |sum, it| (sum.0 + it.bytes, sum.1 + it.operations));
        let per_step = |sum: f64| cells as f64 / block.wide_count() as f64 * sum / routines.steps_in_period() as f64;

        let pass = routines.with_loops(period[0]);
        let exchanges = pass.iter().flat_map(|part| &halos.exchanges[part.0]);
        let messages = exchanges.filter(|it| it.frequency != Frequency::IfWritten).flat_map(|it| &it.messages);
        let instructions = pass.iter().flat_map(|&part| &code.module(part).instructions);
        let is_meeting = |it: &&Instruction| matches!(it, Instruction::AllReduce(_) | Instruction::Pipeline(_));
        let is_branch = |op: &Op| matches!(op, Op::Region(..) | Op::Columns(..));
        Ok(Explanation {
            cells: cells as u64,
            blocks: decomposition.blocks.counts().map(|count| count as u64),
            block_cells: std::array::from_fn(|axis| block.length(axis).cast_unsigned()),
            memory_bytes: program.memory_bytes(),
            steps_per_pass: routines.steps_in(period[0]),
            bytes_per_step: per_step(bytes),
            operations_per_step: per_step(operations),
            has_branches: repeated.iter().any(|it| routines.list[it.0].graph.holds(is_branch)),
            iterates: period.iter().any(|it| !routines.loops[it.0].is_empty()),
            messages: messages.filter(|it| it.to.local().is_some()).map(|it| 8 * it.words as u64).collect(),
            meetings: instructions.filter(is_meeting).count(),
            why_awake: code.why_awake.clone(),
            slow_patterns: slow_patterns(&routines.model.lowered, &code.setting.target),
            choices: code.choices.clone(),
            source: source_of(partition),
            kernels: repeated.iter().flat_map(|&routine| reports(partition, routine)).collect(),
        })
    }

    /// The same block's steps after each of the compiler's passes, from the graph to the host program.
    #[track_caller]
    pub fn explain_passes(model: &Model, cluster: impl Into<Cluster>, choices: &Choices) -> Result<Vec<PassListing>> {
        let program = Self::plan_one_block(model, cluster.into(), choices)?;
        let (routines, code) = (&program.partition().routines, &program.partition().codes[0]);
        let names = (0..routines.list.len()).map(|index| routines.name(RoutineId(index))).collect_vec();
        let states = routines.model.states().map(|(name, _)| name.as_str()).collect_vec();
        let each = |text: &dyn Fn(&str, RoutineId) -> String| {
            routines.repeated().into_iter().map(|routine| text(&names[routine.0], routine)).join("\n")
        };
        let plan = |routine: RoutineId| &code.units[routine.0].plan;
        let host = |routine| Listing { module: code.module(routine), routines: &names, states: &states };
        let mut passes = print_passes(&routines.model.lowered, &routines.stepping)?;
        passes.extend([
            ("plan", each(&|name, it| format!("routine {name}\n{}", plan(it)))),
            ("kernels", each(&|name, it| format!("routine {name}{}", kernel::listing(plan(it), &code.setting)))),
            ("host", each(&|name, it| format!("{name}:\n{}", host(it)))),
        ]);
        Ok(passes.into_iter().map(|(pass, text)| PassListing { pass, text }).collect())
    }

    /// That block stands for all.
    #[track_caller]
    fn plan_one_block(model: &Model, cluster: Cluster, choices: &Choices) -> Result<Self> {
        let routines = Routines::new(model, cluster.ranks())?;
        refuse_interpreter(&cluster.devices()[0], "has no plan to explain")?;
        let shares = shares::known(&routines, &cluster).unwrap_or_else(|| vec![1.0; cluster.block_count()]);
        let decomposition = Decomposition::new(routines.into(), cluster, &shares, choices)?;
        let block = decomposition.blocks.middle().clamp(decomposition.local().start, decomposition.local().end - 1);
        Self::plan_blocks(decomposition, block..block + 1, shares)
    }
}

/// One for each launch of a step that moves its states down, but all launches of a sweep count as one.
fn reports(partition: &Partition, routine: RoutineId) -> Vec<KernelReport> {
    let (code, mut merged) = (&partition.codes[0], Vec::<KernelReport>::new());
    for launch in code.module(routine).launches().filter(|launch| launch.runs_when_moving(Shift::Down)) {
        let report = code.units[routine.0].reports.of(launch);
        match merged.last_mut() {
            Some(first) if launch.role == LaunchRole::Sweep && first.name == report.name => {
                (first.bytes, first.operations) = (first.bytes + report.bytes, first.operations + report.operations)
            }
            _ => merged.push(report.clone()),
        }
    }
    merged
}

/// Each routine is compiled by itself, with a prelude of its own, so the preprocessor must keep them apart.
fn source_of(Partition { routines, codes, .. }: &Partition) -> String {
    let source = |routine| &codes[0].module(routine).source;
    if let [only] = routines.repeated()[..] {
        return source(only).clone();
    }
    let guarded =
        |(number, it)| format!("\n#if ROUTINE == {number} /* {} */\n{}#endif\n", routines.name(it), source(it));
    let texts: String = routines.repeated().into_iter().enumerate().map(guarded).collect();
    format!("#ifndef ROUTINE\n#define ROUTINE 0\n#endif\n{texts}")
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
        write!(out, "choices          {}", self.choices)?;
        self.slow_patterns.iter().try_for_each(|pattern| write!(out, "\n\nslow: {pattern}"))
    }
}
