//! A fused kernel: its launches, and what CPUs and GPUs share.
//!
//! A task is one of the `strips` or `tiles`, and runs each `stage`. The `cpu` and `gpu` files write the loops between.

mod cpu;
mod cpu_refill;
mod cpu_rows;
mod cpu_sinks;
mod ghosts;
mod gpu;
mod gpu_refill;
mod gpu_strips;
mod sleep;
mod stage;
mod strips;
mod tiles;

use std::collections::BTreeSet;

use super::source::put;
use super::spelling::element;
use super::{Emitter, Instruction, Launch, LaunchRole, numbered};
use crate::graph::{AXIS_NAMES, Bounds, Type};
use crate::plan::{Group, GroupBody, Sink, Strips};

impl Emitter<'_> {
    pub(super) fn group(&mut self, number: usize, group: &Group) {
        let first = self.module.instructions.len();
        self.ghosts(number, group);
        if self.is_sleeper {
            return self.sleeping_group(number, group);
        }
        let parts: &[LaunchRole] = match (group.strips.is_some(), group.tiles.count() > 0) {
            (true, true) if group.is_one_launch => &[LaunchRole::Group],
            (true, true) => &[LaunchRole::Strips, LaunchRole::Tiles],
            (true, false) => &[LaunchRole::Strips],
            (false, _) => &[LaunchRole::Tiles],
        };
        if self.setting.target.has_vectors() {
            self.row_functions(number, group);
        }
        for &part in parts {
            match self.setting.target.has_vectors() {
                true => self.cpu_group(number, group, part),
                false => self.gpu_group(number, group, part),
            }
        }
        if let Some(bands) = &group.bands {
            let once = self.take_launches(self.module.instructions.len() - parts.len());
            let with_tiles: BTreeSet<usize> =
                group.tiles.first_rows(self.plan.values.walk()).map(|row| bands.of_row(row)).collect();
            let mut launches = Vec::new();
            for band in 0..bands.count {
                let busy = once.iter().filter(|it| it.role != LaunchRole::Tiles || with_tiles.contains(&band));
                launches.extend(busy.map(|launch| numbered(launch, band)));
            }
            let up = launches.iter().rev().cloned().collect();
            self.module.instructions.push(Instruction::InPlace { down: launches, up });
        }
        if group.strips.as_ref().is_some_and(|strips| !strips.early.is_empty()) {
            let early = |launch: &Launch| {
                let role =
                    if launch.role == LaunchRole::Ghosts { LaunchRole::EarlyGhosts } else { LaunchRole::EarlyStrips };
                Instruction::Launch(Launch { role, ..numbered(launch, 1) })
            };
            let launches = self.module.instructions[first..].iter().flat_map(Instruction::launches);
            let early: Vec<Instruction> = launches.filter(|it| it.role != LaunchRole::Tiles).map(early).collect();
            self.module.instructions.splice(first..first, early);
        }
    }

    fn start_partials(&mut self, body: &GroupBody) {
        for (index, sink) in body.numbered_sinks() {
            if self.stirs(sink) {
                put!(self.out, "area partial{index} = nowhere();");
            } else if self.reduction(sink.target).is_some() {
                put!(self.out, "partial partial{index} = no_terms();");
            }
        }
    }

    /// The test that keeps a reduction to its bounds along `axis`, if any point of `area` could fail it.
    fn clip(&self, sink: &Sink, area: Bounds, axis: usize) -> Option<String> {
        let (name, low, high) = (AXIS_NAMES[axis], sink.bounds.low[axis], sink.bounds.high[axis]);
        let can_fail = self.reduction(sink.target).is_some() && (area.low[axis] < low || area.high[axis] > high);
        can_fail.then(|| format!("{name} >= {low} && {name} < {high}"))
    }

    /// A pointer to elements of `ty`, so many `words` into the scratch.
    fn in_scratch(&self, ty: Type, words: &str) -> String {
        match element(ty) {
            "double" => format!("scratch + {words}"),
            element => format!("(GLOBAL {element} *)(scratch + {words})"),
        }
    }
}

/// The strips and the number of tiles that one part of a group runs.
fn tasks_of(group: &Group, part: LaunchRole) -> (Option<&Strips>, usize) {
    (
        group.strips.as_ref().filter(|_| part != LaunchRole::Tiles),
        if part == LaunchRole::Strips { 0 } else { group.tiles.count() },
    )
}
