//! A stage on a CPU: one vector loop along x, which strips and tiles both call row by row.

use std::collections::BTreeSet;

use super::cpu_sinks::Sinks;
use super::stage::print_stage;
use crate::emit::Emitter;
use crate::emit::source::{Source, plus, put};
use crate::emit::spelling::{element, family, to_bits};
use crate::graph::{AXIS_NAMES, Offset};
use crate::plan::{Group, GroupBody, MemberId, MemberKind, Pipeline, Prefetch, Stage};

/// More rows than this would crowd the first cache, so they are fetched only as far as the second.
const MAX_NEAR_PREFETCHES: usize = 24;

/// Gives the address of a member at `[x, y, z] + offset`.
pub(super) type Place<'a, 'plan> = &'a dyn Fn(&Emitter<'plan>, MemberId, Offset) -> String;

/// The row functions of one pipeline.
pub(super) struct Rows<'a> {
    pub pipeline: &'a Pipeline,
    /// Their names start with this.
    prefix: String,
    prefetches: &'a [Prefetch],
    pub streams: bool,
}

impl<'a> Rows<'a> {
    pub fn of_strips(number: usize, group: &'a Group) -> Self {
        let prefetches = group.strips.as_ref().map_or(&[][..], |strips| &strips.prefetches);
        Self { pipeline: group.core(), prefix: format!("k{number}_stage"), prefetches, streams: group.streams }
    }

    /// Tiles that share the strips' functions prefetch too, to no purpose and no harm: a prefetch cannot fault.
    pub fn of_tiles(number: usize, group: &'a Group) -> Self {
        if !group.resolves_ranges() {
            return Self::of_strips(number, group);
        }
        let prefix = format!("k{number}_rim");
        Self { pipeline: &group.whole, prefix, prefetches: &[], streams: false }
    }

    fn prefetches(&self, stage: usize) -> impl Iterator<Item = &Prefetch> {
        self.prefetches.iter().filter(move |prefetch| prefetch.stage == stage)
    }
}

impl<'plan> Emitter<'plan> {
    pub(super) fn row_functions(&mut self, number: usize, group: &Group) {
        let of_strips = (group.strips.is_some() || !group.resolves_ranges()).then(|| Rows::of_strips(number, group));
        let of_tiles = (group.tiles.count() > 0 && group.resolves_ranges()).then(|| Rows::of_tiles(number, group));
        for rows in of_strips.into_iter().chain(of_tiles) {
            for (index, stage) in rows.pipeline.stages.list.iter().enumerate() {
                if rows.pipeline.body[stage.members[0]].kind.formula().is_some() {
                    self.row_function(&rows, index);
                }
            }
        }
    }

    /// Runs a stage on `n` points from `x, y, z`. Its sinks get those that the worker owns.
    pub(super) fn run_row(&mut self, rows: &Rows, index: usize, place: Place<'_, 'plan>) {
        let stage = &rows.pipeline.stages.list[index];
        put!(self.out, "{}{index}(s, x, n, y, z", rows.prefix);
        if stage.has_long_loop(&rows.pipeline.body) {
            put!(self.out, "    , from, to");
        }
        for &Prefetch { field, offset, .. } in rows.prefetches(index) {
            put!(self.out, "    , {}", self.address(field, AXIS_NAMES, offset));
        }
        let outputs = rows.pipeline.stages.kept_by(stage).map(|id| (id, [0; 3]));
        for (member, offset) in input_rows(&rows.pipeline.body, stage).into_iter().chain(outputs) {
            put!(self.out, "    , {}", place(self, member, offset));
        }
        if stage.sinks(&rows.pipeline.body).next().is_some() {
            put!(self.out, "    , x0 - x, y >= y0 && y < y1 && z >= z0 && z < z1 ? x1 - x0 : 0");
        }
        for (sink_index, sink) in stage.sinks(&rows.pipeline.body) {
            match self.reduction(sink.target) {
                Some(_) if self.stirs(sink) => put!(self.out, "    , &partial{sink_index}"),
                Some(_) => put!(self.out, "    , gathered{sink_index}, &partial{sink_index}"),
                None => put!(self.out, "    , {}", self.address(sink.target, AXIS_NAMES, [0; 3])),
            }
        }
        put!(self.out, ");");
    }

    /// Computes `n` points from `start`, a whole number of vectors. The sinks take `owned` of them, after `skipped`.
    fn row_function(&mut self, rows: &Rows, index: usize) {
        let (body, stage) = (&rows.pipeline.body, &rows.pipeline.stages.list[index]);
        let (inputs, outputs) =
            (input_rows(&rows.pipeline.body, stage), Vec::from_iter(rows.pipeline.stages.kept_by(stage)));
        let pointer = |member: MemberId| format!("{} *restrict", element(body[member].ty));
        let mut arguments = vec!["GLOBAL const word *s, idx start, idx n, idx y, idx z".to_owned()];
        arguments.extend(stage.has_long_loop(body).then(|| "idx from, idx to".to_owned()));
        let soon =
            |(k, it): (usize, &Prefetch)| format!("GLOBAL const {} *soon{k}", element(self.plan.values[it.field].ty));
        arguments.extend(rows.prefetches(index).enumerate().map(soon));
        arguments.extend(inputs.iter().enumerate().map(|(k, &(id, _))| format!("GLOBAL const {} in{k}", pointer(id))));
        arguments.extend(outputs.iter().map(|&id| format!("GLOBAL {} out{}", pointer(id), id.0)));
        arguments.extend(stage.sinks(body).next().map(|_| "idx skipped, idx owned".to_owned()));
        let mut reductions = Vec::new();
        for (k, sink) in stage.sinks(body) {
            reductions
                .extend(self.reduction(sink.target).map(|_| (k, if self.stirs(sink) { "area" } else { "partial" })));
            arguments.push(match self.reduction(sink.target) {
                Some(_) if self.stirs(sink) => format!("area *so_far{k}"),
                Some(_) => format!("GLOBAL word *gathered{k}, partial *so_far{k}"),
                None => format!("GLOBAL {} to{k}", pointer(sink.member)),
            });
        }

        self.out.line("");
        put!(self.out, "/* A stage with a lead of {} rows. */", stage.lead);
        put!(self.out, "ROW void {}{index}({}) {{", rows.prefix, arguments.join(", "));
        self.load_scalars_of(body, stage.members.iter().copied());
        if stage.refills(body) {
            let mut out = std::mem::take(&mut self.out);
            self.refilling_loop(&mut out, body, stage, &|member, offset| {
                self.read_row(body, &inputs, member, offset, false)
            });
            self.out = out;
            return self.out.close(1);
        }
        reductions.iter().for_each(|(k, ty)| put!(self.out, "{ty} partial{k} = *so_far{k};"));
        let (mut out, sinks) = (std::mem::take(&mut self.out), Sinks::new(self, rows, stage));
        sinks.declare(&mut out);
        put!(out, "for (idx i = 0, x = start; i < n; i += LANES, x += LANES) {{");
        if stage.sinks(body).next().is_some() {
            put!(out, "const int owns = (word)(i - skipped) < (word)owned;");
        }
        let verb = if rows.prefetches.len() > MAX_NEAR_PREFETCHES { "PREFETCH_FAR" } else { "PREFETCH" };
        for (k, &Prefetch { part, parts, .. }) in rows.prefetches(index).enumerate() {
            let column = if parts > 1 { format!("(word)({part} * n + i) / {parts}") } else { "i".to_owned() };
            put!(out, "{verb}(soon{k} + {column});");
        }
        let hand_on = |out: &mut Source, member: MemberId| {
            if rows.pipeline.stages.is_kept[member.0] {
                let (ty, id) = (body[member].ty, member.0);
                put!(out, "store{}(out{id} + i, {});", family(ty), to_bits(ty, &format!("v{id}")));
            }
            sinks.feed(out, member);
        };
        let read = |member, offset| self.read_row(body, &inputs, member, offset, true);
        print_stage(&mut out, self.plan, body, stage, &read, &hand_on);
        sinks.release(&mut out);
        self.out = out;
        self.out.close(1);
        reductions.iter().for_each(|(k, _)| put!(self.out, "*so_far{k} = partial{k};"));
        self.out.close(1);
    }

    /// The vector that starts at point `i`, or else that point in every lane.
    fn read_row(
        &self,
        body: &GroupBody,
        inputs: &[(MemberId, Offset)],
        member: MemberId,
        offset: Offset,
        is_vector: bool,
    ) -> String {
        let input = inputs.binary_search(&row_of(body, member, offset)).expect("every row that is read is an input");
        let distance = match body[member].kind {
            MemberKind::Load(field) => {
                let layout = &self.setting.layouts[&self.plan.values.format(field)];
                plus(layout.position(offset) - layout.origin)
            }
            _ => plus(offset[0]),
        };
        match (self.has_lanes(body, member), family(body[member].ty)) {
            (true, family) if is_vector => format!("load{family}(in{input} + i{distance})"),
            (true, family) => format!("splat{family}(*(in{input} + i{distance}))"),
            (false, family) => format!("splat{family}(*(in{input}{distance}))"),
        }
    }
}

/// The rows that a stage reads from outside itself, in order.
fn input_rows(body: &GroupBody, stage: &Stage) -> Vec<(MemberId, Offset)> {
    let outside = stage.reads(body).filter(|(read, _)| !stage.has(*read));
    outside.map(|(read, offset)| row_of(body, read, offset)).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The rows of a field lie at fixed distances, so one pointer serves for all of them.
fn row_of(body: &GroupBody, member: MemberId, [_, dy, dz]: Offset) -> (MemberId, Offset) {
    (member, if matches!(body[member].kind, MemberKind::Load(_)) { [0; 3] } else { [0, dy, dz] })
}
