//! A host program as text, for people to read.

use std::fmt;

use itertools::Itertools;

use super::instruction::{Accumulator, AllReduce, Exchange, Frequency, Instruction, Module};
use super::launch::{BufferName, Geometry, Launch};
use crate::graph::AXIS_NAMES;
use crate::passes::Loop;
use crate::plan::Field;

/// Displays the instructions of a module.
pub(crate) struct Listing<'a> {
    pub module: &'a Module,
    /// The name of each routine.
    pub routines: &'a [String],
    /// The names of the model's own states. Hidden ones go by their numbers.
    pub states: &'a [&'a str],
}

impl fmt::Display for Listing<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        for run in self.module.instructions.chunk_by(|a, b| !a.is_collective() && !b.is_collective()) {
            let indent = if run[0].is_collective() { "        " } else { "    " };
            self.heading(&run[0]).map_or(Ok(()), |heading| writeln!(out, "    {heading}"))?;
            // A sweep may launch one function thousands of times in a row, so only the first is shown.
            let launches = run.iter().flat_map(Instruction::launches);
            for (count, first) in
                launches.dedup_by_with_count(|a, b| (a.function, a.direction) == (b.function, b.direction))
            {
                let repeats = if count > 1 { format!(", the first of {count}") } else { String::new() };
                writeln!(out, "{indent}{}{repeats}", self.launch(first))?;
            }
        }
        Ok(())
    }
}

impl Listing<'_> {
    /// The line of an instruction, without its launches.
    fn heading(&self, instruction: &Instruction) -> Option<String> {
        let sum = |it: &Accumulator| format!("{:?} of {}", it.combine, counted(it.words, "word")).to_lowercase();
        Some(match instruction {
            Instruction::Launch(_) => return None,
            Instruction::StartExchange(Exchange { fields, frequency }) => {
                let condition = match frequency {
                    Frequency::Always => "",
                    Frequency::IfChanged => " where changed",
                    Frequency::IfWritten => " if written",
                };
                format!("start exchange of {}{condition}", fields.iter().map(|&(_, it)| self.field(it)).join(", "))
            }
            Instruction::FinishExchange => "finish exchange".to_owned(),
            Instruction::AllReduce(AllReduce::Scalars(all)) => {
                format!("all-reduce scalars: {}", all.iter().map(|(it, _)| sum(it)).join(", "))
            }
            Instruction::AllReduce(AllReduce::Lines(it)) => format!("all-reduce lines: {} each", sum(it)),
            Instruction::AllReduce(AllReduce::Samples(count)) => format!("all-reduce {}", counted(*count, "sample")),
            Instruction::Pipeline(pipeline) => {
                let sign = |direction: i64| if direction > 0 { '+' } else { '-' };
                let mut faces =
                    pipeline.faces.iter().map(|it| format!("{}{}", sign(it.direction), AXIS_NAMES[it.axis]));
                format!("pipeline [{}] in {}:", faces.join(", "), counted(pipeline.segments.len(), "segment"))
            }
            Instruction::Swap(pairs) if pairs.is_empty() => "swap nothing".to_owned(),
            Instruction::Swap(pairs) => {
                let mut moves = pairs.iter().map(|&(to, from)| format!("{} <- {}", self.field(to), self.field(from)));
                format!("swap {}", moves.join(", "))
            }
            Instruction::Loop(Loop { enter, goes_on, round }) => {
                let (enter, round) = (&self.routines[enter.0], &self.routines[round.0]);
                format!("loop: run {enter}, and if {}, run {round} until it stops", self.state(*goes_on))
            }
        })
    }

    fn launch(&self, launch: &Launch) -> String {
        let Launch { role, geometry: Geometry { groups, group_size, .. }, buffers, uniforms, .. } = launch;
        let (function, groups) = (&self.module.functions[launch.function], counted(*groups, "group"));
        let arguments = buffers.iter().map(|&it| self.buffer(it)).chain(uniforms.iter().map(i64::to_string)).join(", ");
        let early = if launch.is_early { "early " } else { "" };
        let moving = launch.direction.map_or(String::new(), |direction| format!(" if moving {direction:?}"));
        format!("launch {function}({arguments}) as {early}{role:?} on {groups} of {group_size}{moving}")
    }

    fn buffer(&self, buffer: BufferName) -> String {
        match buffer {
            BufferName::Field(field) => self.field(field),
            BufferName::Table(number) => format!("table{number}"),
            BufferName::WakeTimes => "wake_times".to_owned(),
            other => format!("{other:?}").to_lowercase(),
        }
    }

    fn field(&self, field: Field) -> String {
        match field {
            Field::State(state) => self.state(state),
            Field::Alias(state) | Field::BackBuffer(state) => format!("{}.next", self.state(state)),
            Field::Temporary(format, number) => {
                let axes: String = format.axes.iter().map(|axis| AXIS_NAMES[axis]).collect();
                let axes = if format.axes.is_points() { "points" } else { &axes };
                format!("t{number}.{axes}.{:?}", format.element).to_lowercase()
            }
        }
    }

    fn state(&self, state: usize) -> String {
        self.states.get(state).map_or_else(|| format!("hidden{}", state - self.states.len()), |&name| name.to_owned())
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
