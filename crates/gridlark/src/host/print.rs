//! A host program as text, for people to read.

use super::instruction::{Accumulator, AllReduce, Exchange, Frequency, Instruction, RoutineId};
use super::launch::{BufferName, Geometry, Launch};
use super::module::Module;
use crate::graph::AXIS_NAMES;
use crate::passes::Loop;
use crate::plan::Field;

/// Prints the routines of one block.
pub(crate) struct Listing<'a> {
    /// Each with its name.
    pub routines: Vec<(&'a str, &'a Module)>,
    /// The names of the model's own states. Hidden ones go by their numbers.
    pub states: Vec<&'a str>,
}

impl Listing<'_> {
    pub fn routine(&self, routine: RoutineId) -> String {
        let (name, module) = self.routines[routine.0];
        let are_both_launches =
            |a: &Instruction, b: &Instruction| matches!((a, b), (Instruction::Launch(_), Instruction::Launch(_)));
        let lines = module.instructions.chunk_by(are_both_launches).flat_map(|run| {
            let (heading, launches) = (self.heading(&run[0]), run.iter().flat_map(Instruction::launches));
            let indent = if heading.is_some() { "    " } else { "" };
            heading.into_iter().chain(self.launches(module, launches.collect(), indent))
        });
        lines.fold(format!("{name}:\n"), |text, line| text + "    " + &line + "\n")
    }

    /// The line of an instruction, without its launches.
    fn heading(&self, instruction: &Instruction) -> Option<String> {
        let accumulator =
            |it: &Accumulator| format!("{:?} of {}", it.combine, counted(it.words, "word")).to_lowercase();
        Some(match instruction {
            Instruction::Launch(_) => return None,
            Instruction::StartExchange(Exchange { fields, frequency }) => {
                let condition = match frequency {
                    Frequency::Always => "",
                    Frequency::IfChanged => " where changed",
                    Frequency::IfWritten => " if written",
                };
                format!("start exchange of {}{condition}", list(fields, |&(_, field)| self.field(field)))
            }
            Instruction::FinishExchange => "finish exchange".to_owned(),
            Instruction::AllReduce(AllReduce::Scalars(all)) => {
                format!("all-reduce scalars: {}", list(all, |(it, _)| accumulator(it)))
            }
            Instruction::AllReduce(AllReduce::Lines(it)) => format!("all-reduce lines: {} each", accumulator(it)),
            Instruction::AllReduce(AllReduce::Samples(count)) => format!("all-reduce {}", counted(*count, "sample")),
            Instruction::Pipeline(pipeline) => {
                let sign = |direction: i64| if direction > 0 { '+' } else { '-' };
                let directions =
                    list(&pipeline.faces, |face| format!("{}{}", sign(face.direction), AXIS_NAMES[face.axis]));
                format!("pipeline [{directions}] in {}:", counted(pipeline.segments.len(), "segment"))
            }
            Instruction::Swap(pairs) if pairs.is_empty() => "swap nothing".to_owned(),
            Instruction::Swap(pairs) => {
                format!("swap {}", list(pairs, |&(to, from)| format!("{} <- {}", self.field(to), self.field(from))))
            }
            Instruction::Loop(Loop { enter, goes_on, round }) => {
                let ([enter, round], condition) =
                    ([enter, round].map(|it| self.routines[it.0].0), self.state(*goes_on));
                format!("loop: run {enter}, and if {condition}, run {round} until it stops")
            }
        })
    }

    /// A sweep may launch one function thousands of times in a row, so only the first is shown.
    fn launches(&self, module: &Module, launches: Vec<&Launch>, indent: &str) -> Vec<String> {
        let line = |run: &[&Launch]| {
            let Launch { function, role, geometry: Geometry { groups, group_size, .. }, buffers, uniforms, .. } =
                run[0];
            let (function, groups) = (&module.functions[*function], counted(*groups, "group"));
            let arguments =
                buffers.iter().map(|&buffer| self.buffer(buffer)).chain(uniforms.iter().map(i64::to_string));
            let arguments = Vec::from_iter(arguments).join(", ");
            let repeats = if run.len() > 1 { format!(", the first of {}", run.len()) } else { String::new() };
            let early = if run[0].is_early { "early " } else { "" };
            let moving = run[0].direction.map_or(String::new(), |direction| format!(" if moving {direction:?}"));
            format!(
                "{indent}launch {function}({arguments}) as {early}{role:?} on {groups} of {group_size}{moving}{repeats}"
            )
        };
        launches.chunk_by(|a, b| (a.function, a.direction) == (b.function, b.direction)).map(line).collect()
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

fn list<T>(items: &[T], show: impl Fn(&T) -> String) -> String {
    Vec::from_iter(items.iter().map(show)).join(", ")
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
