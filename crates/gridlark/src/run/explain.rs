//! What the planner made of a model, for people to read.

use std::collections::BTreeMap;
use std::fmt;

use super::code::Unit;
use super::division::Division;
use crate::Choices;

use crate::graph::{AXIS_NAMES, Axes, Definition, Op, Reducer};
use crate::host::{Frequency, Instruction, Launch, LaunchRole, Module};
use crate::plan::{Arrangement, Group, GroupLaunch, Job, Kernel, Plan, Shift, ValueId};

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
    /// How often in a pass the blocks put reductions or samples together, or relay a sweep.
    pub meetings: usize,
    /// Why no tile sleeps, if that is so. If tiles do, bytes and operations are those of a step in which all are awake.
    pub why_awake: Option<String>,
    /// The choices in force. Those that can differ between kernels are the dearest kernel's.
    pub choices: Choices,
    /// The generated code of the kernels below, after its prelude.
    pub source: String,
    /// What the host does to run those kernels: its launches, exchanges, reductions and loops.
    pub host_program: String,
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

/// The `division` has one block, which stands for all.
pub(super) fn explain(division: &Division) -> Explanation {
    let Division { agenda, blocks, executables, halos, .. } = division;
    let code = &executables[0].code;
    let (mut round, cells) = (agenda.round(), agenda.routines.cells());
    let steps = round.iter().map(|&id| agenda.steps_in(id)).sum::<usize>() as f64;
    let scale = cells as f64 / code.view.subdomain.cells.wide_count() as f64;
    let per_step = |amount: fn(&KernelReport) -> f64| {
        scale
            * round
                .iter()
                .flat_map(|&id| agenda.with_loops(id))
                .flat_map(|id| reports(&code.units[id.0]))
                .map(amount)
                .sum::<f64>()
            / steps
    };
    let (bytes_per_step, operations_per_step) = (per_step(|it| it.bytes), per_step(|it| it.operations));
    let (steps_per_pass, parts) = (agenda.steps_in(round[0]), agenda.with_loops(round[0]));
    let exchanges =
        parts.iter().flat_map(|part| &halos.exchanges[part.0]).filter(|it| it.frequency != Frequency::IfWritten);
    let received = exchanges.flat_map(|it| &it.messages).filter(|message| message.to.local().is_some());
    let messages = received.map(|message| 8 * message.words as u64).collect();
    let instructions = parts.iter().flat_map(|part| &code.units[part.0].module.instructions);
    let iterates = round.iter().any(|id| !agenda.loops[id.0].is_empty());
    round.sort();
    round.dedup();
    let round: Vec<_> = round.into_iter().flat_map(|id| agenda.with_loops(id)).collect();
    let units = || round.iter().map(|id| &code.units[id.0]);
    let mut graphs = round.iter().map(|id| &agenda.list[id.0].graph);

    let (mut source, mut last_prelude) = (String::new(), "");
    for unit in units() {
        let (prelude, kernels) = unit.module.source.split_at(unit.module.kernels_start);
        if std::mem::replace(&mut last_prelude, prelude) != prelude {
            source += prelude;
        }
        let names: String = merged_reports(unit).iter().map(|report| format!("\n * {}", report.name)).collect();
        source += &format!("\n/* Compiled together with the prelude above:{names}\n */\n{kernels}");
    }
    Explanation {
        cells: cells as u64,
        blocks: blocks.counts().map(|count| count as u64),
        block_cells: std::array::from_fn(|axis| code.view.subdomain.cells.length(axis).cast_unsigned()),
        memory_bytes: division.memory_bytes(),
        steps_per_pass,
        bytes_per_step,
        operations_per_step,
        has_branches: graphs.any(|graph| graph.holds(|op| matches!(op, Op::Region(..) | Op::Columns(..)))),
        messages,
        iterates,
        meetings: instructions.filter(|it| matches!(it, Instruction::AllReduce(_) | Instruction::Pipeline(_))).count(),
        why_awake: code.sleep.clone().err(),
        choices: code.choices.clone(),
        source,
        host_program: round.iter().map(|&id| code.listing(&agenda.routines.definition).routine(id)).collect(),
        kernels: units().flat_map(merged_reports).collect(),
    }
}

/// One for each launch.
fn reports(unit: &Unit) -> impl Iterator<Item = &KernelReport> {
    unit.module.launches().map(|launch| &unit.reports[&(launch.kernel, launch.role)])
}

/// All launches of a sweep count as one.
fn merged_reports(unit: &Unit) -> Vec<KernelReport> {
    let mut merged: Vec<KernelReport> = Vec::new();
    for (launch, report) in unit.module.launches().zip(reports(unit)) {
        match merged.last_mut() {
            Some(first) if launch.role == LaunchRole::Sweep && first.name == report.name => {
                (first.bytes, first.operations) = (first.bytes + report.bytes, first.operations + report.operations)
            }
            _ => merged.push(report.clone()),
        }
    }
    merged
}

/// What one launch does, for each kernel and role.
pub(super) fn report_kernels(
    label: &str,
    definition: &Definition,
    plan: &Plan,
    module: &Module,
) -> BTreeMap<(usize, LaunchRole), KernelReport> {
    let mut alike = BTreeMap::<_, (&Launch, usize)>::new();
    module.launches().for_each(|launch| alike.entry((launch.kernel, launch.role)).or_insert((launch, 0)).1 += 1);
    let report = |(call, laps): (&Launch, usize)| {
        let (kernel, values) = (&plan.kernels[call.kernel], &plan.values);
        let name =
            format!("{label}/{}{}", module.functions[call.function], if call.role.is_early() { "_early" } else { "" });
        let plain = |role: &str, bytes: f64| {
            let (name, role) = (name.clone(), role.to_owned());
            KernelReport { name, role, bytes, operations: 0.0, halo: [0; 3], strip: None, stages: 0, tiles: 0 }
        };
        match kernel {
            _ if call.role == LaunchRole::Finish => plain("takes what the blocks put together", 0.0),
            _ if call.role == LaunchRole::Watch => plain("looks for halos that changed", 0.0),
            Kernel::Group(_) if matches!(call.role, LaunchRole::Compact | LaunchRole::EarlyCompact) => {
                plain("lists the tiles that are awake", 0.0)
            }
            _ if call.role == LaunchRole::Reset => plain("resets the count of tasks", 0.0),
            _ if call.role == LaunchRole::Compact => plain("lists the live columns", 0.0),
            Kernel::Columns(work) => {
                let bytes = 8 * work.placements.scratch_words / work.width();
                let role = format!("runs columns, each with {bytes} bytes of scratch");
                KernelReport { operations: work.operations(), stages: 1, ..plain(&role, work.bytes(values)) }
            }
            Kernel::Scalars(_) => plain("scalars", 0.0),
            Kernel::Collapse(id) => plain("removes an axis", values.collapsed_bytes(*id)),
            Kernel::Gather(_) => plain("samples at points", 0.0),
            Kernel::Scatter(_) => plain("injects at points", 0.0),
            Kernel::Record(..) => plain("records points", 0.0),
            Kernel::Rearrange(rearranging) => {
                let verb = match (rearranging.arrangement, rearranging.is_undoing) {
                    (Arrangement::Structures, false) => "interleaves",
                    (Arrangement::Structures, true) => "separates",
                    (Arrangement::Skewed { .. }, false) => "skews",
                    (Arrangement::Skewed { .. }, true) => "unskews",
                };
                let (fields, area) = (&rearranging.pairs, rearranging.area);
                plain(
                    &format!("{verb} {}", fields.len()),
                    2.0 * fields.len() as f64 * values.bytes_in(fields[0].0, area),
                )
            }
            Kernel::Sweep(wavefront) => {
                let directions =
                    wavefront.schedule.directions.into_iter().zip(AXIS_NAMES).filter(|(sign, _)| *sign != 0);
                let directions: String =
                    directions.map(|(sign, name)| format!(" {}{name}", if sign > 0 { '+' } else { '-' })).collect();
                let launches = if laps > 1 { format!(" in {laps} launches") } else { String::new() };
                KernelReport {
                    operations: wavefront.operations() / laps as f64,
                    strip: Some(wavefront.schedule.size.map(i64::cast_unsigned)),
                    stages: 1,
                    ..plain(&format!("sweeps{directions}{launches}"), wavefront.bytes(values) / laps as f64)
                }
            }
            Kernel::Group(group) if matches!(call.role, LaunchRole::Ghosts | LaunchRole::EarlyGhosts) => {
                let fields = group.ghosts.iter().flat_map(|it| it.fields.iter().map(move |&field| (it, field)));
                let bytes = fields.map(|(ghosts, field)| ghosts.count() * values.format(field).element_bytes() as f64);
                plain("writes edge values", bytes.sum())
            }
            Kernel::Group(group) => {
                let strips = group.strips.as_ref();
                let is_alike = |it: &&GroupLaunch| {
                    it.is_early == call.role.is_early()
                        && it.direction != Some(Shift::Up)
                        && it.job != Job::Compact
                        && (it.job == Job::Tiles) == (call.role == LaunchRole::Tiles)
                };
                let share: f64 = group.launches.iter().filter(is_alike).map(|it| group.share_of(&it.tasks)).sum();
                let share = share / laps as f64;
                KernelReport {
                    operations: share * group.operations,
                    halo: group.halo(),
                    strip: strips.filter(|_| call.role != LaunchRole::Tiles).map(|it| it.size.map(i64::cast_unsigned)),
                    stages: group.core().stages.list.len(),
                    tiles: if call.role == LaunchRole::Strips || call.role.is_early() {
                        0
                    } else {
                        group.tiles.count()
                    },
                    ..plain(&role_of(group, definition, plan), share * group.bytes)
                }
            }
        }
    };
    alike.into_iter().map(|(key, launches)| (key, report(launches))).collect()
}

/// Such as "updates u, v; stores 2; reduces 1".
fn role_of(group: &Group, definition: &Definition, plan: &Plan) -> String {
    const MOST_NAMES: usize = 4;
    let name = |field: &ValueId| {
        let (state, _) = plan.purpose.stored(&plan.values.results).find(|it| plan.values.holder(it.1) == *field)?;
        Some(definition.states.get(state)?.name.as_str())
    };
    let targets = group.whole.body.sinks.iter().map(|sink| sink.target);
    let targets = targets.filter(|&target| plan.values.reducer(target) != Some(Reducer::Dirty));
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
