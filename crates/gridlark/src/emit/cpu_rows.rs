//! A stage on a CPU: one vector loop along x, which strips and tiles both call row by row.

use std::collections::BTreeSet;

use super::Emitter;
use super::expression::{ReductionNames, element, family, load_scalars, print_stage, to_bits};
use super::source::{plus, put};
use crate::graph::{AXIS_NAMES, Offset};
use crate::plan::{Body, Group, MemberId, Pipeline, Prefetch, Role, Stage};

/// Gives the address of a member at `[x, y, z] + offset`.
pub(super) type Place<'a, 'plan> = &'a dyn Fn(&Emitter<'plan>, MemberId, Offset) -> String;

/// The row functions of one pipeline.
pub(super) struct Rows<'a> {
    pub pipeline: &'a Pipeline,
    /// Their names start with this.
    prefix: String,
    prefetches: &'a [Prefetch],
    streams: bool,
}

impl<'a> Rows<'a> {
    pub fn of_strips(number: usize, group: &'a Group) -> Self {
        let prefetches = group.strips.as_ref().map_or(&[][..], |strips| &strips.prefetches);
        Self { pipeline: group.core(), prefix: format!("k{number}_stage"), prefetches, streams: group.streams }
    }

    /// Tiles that share the strips' functions prefetch too, to no purpose and no harm: a prefetch cannot fault.
    pub fn of_tiles(number: usize, group: &'a Group) -> Self {
        match group.resolves_ranges() {
            true => Self { pipeline: &group.whole, prefix: format!("k{number}_rim"), prefetches: &[], streams: false },
            false => Self::of_strips(number, group),
        }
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
                if rows.pipeline.body[stage.members[0]].role.formula().is_some() {
                    self.row_function(&rows, index);
                }
            }
        }
    }

    /// Runs a stage on `n` points from `x, y, z`. Its sinks get those that the worker owns.
    pub(super) fn run_row(&mut self, rows: &Rows, index: usize, place: Place<'_, 'plan>) {
        let stage = &rows.pipeline.stages.list[index];
        put!(self.out, "{}{index}(s, x, n, y, z", rows.prefix);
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
        let soon =
            |(k, it): (usize, &Prefetch)| format!("GLOBAL const {} *soon{k}", element(self.plan.values[it.field].ty));
        arguments.extend(rows.prefetches(index).enumerate().map(soon));
        arguments.extend(inputs.iter().enumerate().map(|(k, &(id, _))| format!("GLOBAL const {} in{k}", pointer(id))));
        arguments.extend(outputs.iter().map(|&id| format!("GLOBAL {} out{}", pointer(id), id.0)));
        arguments.extend(stage.sinks(body).next().map(|_| "idx skipped, idx owned".to_owned()));
        let mut reductions = Vec::new();
        for (k, sink) in stage.sinks(body) {
            reductions.extend(self.reduction(sink.target).map(|_| k));
            arguments.push(match self.reduction(sink.target) {
                Some(_) => format!("GLOBAL word *gathered{k}, partial *so_far{k}"),
                None => format!("GLOBAL {} to{k}", pointer(sink.member)),
            });
        }

        self.out.line("");
        put!(self.out, "/* A stage with a lead of {} rows. */", stage.lead);
        put!(self.out, "ROW void {}{index}({}) {{", rows.prefix, arguments.join(", "));
        load_scalars(&mut self.out, self.plan, body, stage.members.iter().copied());
        reductions.iter().for_each(|k| put!(self.out, "partial partial{k} = *so_far{k};"));
        put!(self.out, "for (idx i = 0, x = start; i < n; i += LANES, x += LANES) {{");
        for (k, &Prefetch { part, parts, .. }) in rows.prefetches(index).enumerate() {
            let column = if parts > 1 { format!("(word)({part} * n + i) / {parts}") } else { "i".to_owned() };
            put!(self.out, "PREFETCH(soon{k} + {column});");
        }
        let mut out = std::mem::take(&mut self.out);
        print_stage(&mut out, &self.plan.values, body, stage, &|member, offset| {
            let input =
                inputs.binary_search(&row_of(body, member, offset)).expect("every row that is read is an input");
            let distance = match body[member].role {
                Role::Load(field) => {
                    let layout = &self.setting.layouts[&self.plan.values.format(field)];
                    plus(layout.position(offset) - layout.origin)
                }
                _ => plus(offset[0]),
            };
            match (self.has_lanes(body, member), family(body[member].ty)) {
                (true, family) => format!("load{family}(in{input} + i{distance})"),
                (false, family) => format!("splat{family}(*(in{input}{distance}))"),
            }
        });
        self.out = out;
        for id in outputs {
            let ty = body[id].ty;
            put!(self.out, "store{}(out{} + i, {});", family(ty), id.0, to_bits(ty, &format!("v{}", id.0)));
        }
        self.feed_row_sinks(rows, stage);
        self.out.close(1);
        reductions.iter().for_each(|k| put!(self.out, "*so_far{k} = partial{k};"));
        self.out.close(1);
    }

    fn feed_row_sinks(&mut self, rows: &Rows, stage: &Stage) {
        let body = &rows.pipeline.body;
        if stage.sinks(body).next().is_none() {
            return;
        }
        put!(self.out, "if ((word)(i - skipped) < (word)owned) {{");
        for (k, sink) in stage.sinks(body) {
            let (ty, value) = (body[sink.member].ty, format!("v{}", sink.member.0));
            let Some((ReductionNames { term, kind, .. }, _)) = self.reduction(sink.target) else {
                let (verb, bits) = (if rows.streams { "stream" } else { "store" }, to_bits(ty, &value));
                match body.axes.has(0) {
                    true => put!(self.out, "{verb}{}(to{k} + i, {bits});", family(ty)),
                    false => put!(self.out, "*to{k} = LANE({bits}, 0);"),
                }
                continue;
            };
            let mut key = format!("key_{term}({value})");
            if !body.axes.has(0) || self.clip(sink, body.cover, 0).is_some() {
                key = format!("within(x, {}, {}, {key})", sink.bounds.low[0], sink.bounds.high[0]);
            }
            let tests: String =
                (1..3).filter_map(|axis| Some(format!("if ({}) ", self.clip(sink, body.cover, axis)?))).collect();
            put!(self.out, "{tests}fold_{kind}(&partial{k}, {key}, gathered{k});");
        }
        self.out.close(1);
    }
}

/// The rows that a stage reads from outside itself, in order.
fn input_rows(body: &Body, stage: &Stage) -> Vec<(MemberId, Offset)> {
    let outside = stage.reads(body).filter(|(read, _)| stage.members.binary_search(read).is_err());
    outside.map(|(read, offset)| row_of(body, read, offset)).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The rows of a field lie at fixed distances, so one pointer serves for all of them.
fn row_of(body: &Body, member: MemberId, [_, dy, dz]: Offset) -> (MemberId, Offset) {
    (member, if matches!(body[member].role, Role::Load(_)) { [0; 3] } else { [0, dy, dz] })
}
