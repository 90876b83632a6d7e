//! A group on a CPU. Each task is a strip or a tile, which calls the stages' row functions.

use super::cpu_rows::Rows;
use super::{role_of, tasks_of};
use crate::emit::reductions::ReductionNames;
use crate::emit::source::{plus, put};
use crate::emit::{Emitter, Geometry};
use crate::graph::{AXIS_NAMES, Offset};
use crate::plan::{Dialect, Group, Job, MemberId, MemberKind, Strips};

/// Each worker's scratch starts on a cache line.
const LINE_WORDS: usize = 16;
/// While halos travel, MPI is called this often. Many transports stand still between calls.
const POINTS_BETWEEN_PAUSES: i64 = 4096;

impl Emitter<'_> {
    /// Tiles come last. They are small, so the threads that take them finish together.
    pub(super) fn cpu_group(&mut self, number: usize, group: &Group, job: Job) {
        let (strips, strip_count, tiles) = tasks_of(group, job);
        let ring_words = strips.map_or(0, |strips| strips.ring_words() as usize);
        let rows_end = ring_words.max(if tiles > 0 { group.tiles.scratch_words() } else { 0 });
        let sinks = group.whole.body.numbered_sinks();
        let reductions: Vec<_> = sinks.filter_map(|(k, sink)| Some((k, self.reduction(sink.target)?))).collect();
        let gathered_words: usize = reductions.iter().map(|(_, (names, _))| names.words).sum();
        let scratch_words = self.padded_scratch(rows_end.saturating_add(gathered_words));
        self.open_kernel(
            number,
            role_of(job, false, 0),
            Geometry { groups: strip_count + tiles, group_size: 1, scratch_words },
        );

        self.start_partials(&group.whole.body);
        let mut start = rows_end.saturating_add(self.plan.lanes);
        for (k, (ReductionNames { words, .. }, _)) in &reductions {
            put!(self.out, "GLOBAL word *const gathered{k} = (GLOBAL word *)scratch + {start};");
            put!(self.out, "for (int k = 0; k < {words}; k++) gathered{k}[k] = 0;");
            start = start.saturating_add(*words);
        }
        if let Some(strips) = strips {
            put!(self.out, "if (group < {}) {{", self.list_word(0, strip_count));
            put!(self.out, "const idx strip = {};", self.listed("group", false));
            self.cpu_strip(&Rows::of_strips(number, group), strips);
            self.out.close(1);
        }
        if tiles > 0 {
            put!(self.out, "if (group >= {strip_count} && group < {strip_count} + {}) {{", self.list_word(1, tiles));
            put!(self.out, "const idx tile = {};", self.listed(&format!("group - {strip_count}"), true));
            self.cpu_tile(number, group);
            self.out.close(1);
        }
        // Digits add up like any total.
        for (k, (ReductionNames { kind, words, .. }, accumulator)) in reductions {
            let merge = if words > 1 { "total" } else { kind };
            put!(self.out, "FLUSH({kind}, partial{k}, gathered{k})");
            put!(self.out, "for (int k = 0; k < {words}; k++) deposit_{merge}({accumulator} + k, gathered{k}[k]);");
        }
        if group.streams {
            put!(self.out, "finish_streaming();");
        }
        self.out.close(1);
    }

    /// Leaves room for a vector that runs over the end.
    pub(super) fn padded_scratch(&self, words: usize) -> usize {
        words.saturating_add(self.plan.lanes + LINE_WORDS) / LINE_WORDS * LINE_WORDS
    }

    pub(super) fn cpu_strip(&mut self, rows: &Rows, strips: &Strips) {
        let (walk, across, frame) = (strips.walk, strips.across, strips.frame);
        let (w, a) = (AXIS_NAMES[walk], AXIS_NAMES[across]);
        let place = |emitter: &Self, member: MemberId, offset: Offset| {
            let member = rows.pipeline.body.without_rules(member);
            if let MemberKind::Load(field) = rows.pipeline.body[member].kind {
                return emitter.address(field, AXIS_NAMES, offset);
            }
            let (ring, points) = (strips.rings[member.0], strips.ring_pitch());
            let [column, row, line] = [0, walk, across].map(|axis| plus(offset[axis] - frame.low[axis]));
            let mut terms =
                vec![emitter.in_scratch(rows.pipeline.body[member].ty, &(ring.start as i64 * points / 8).to_string())];
            terms.extend((ring.rows() > 1).then(|| format!("(word)({w} - {w}0{row}) % {} * {points}", ring.rows())));
            terms.extend(
                rows.pipeline.body.axes.has(across).then(|| format!("({a} - {a}0{line}) * {}", strips.grown(frame, 0))),
            );
            format!("{} + (x - x0{column})", terms.join(" + "))
        };

        self.locate_strip(strips);
        self.open_walk(strips);
        if self.plan.groups().any(Group::overlaps) && self.setting.target.dialect == Dialect::C {
            let turns = (POINTS_BETWEEN_PAUSES / strips.row_points()).max(1);
            put!(self.out, "if (callback && turn % {turns} == 0) callback->run(callback);");
        }
        for (index, &margin) in strips.margins.iter().enumerate().filter(|(_, margin)| !margin.is_empty()) {
            let [low, high] = [margin.low, margin.high.map(|high| high - 1)].map(|ends| ends.map(plus));
            let lead = plus(rows.pipeline.stages.list[index].lead);
            put!(self.out, "for (idx {a} = {a}0{}; {a} < {a}1{}; {a}++) {{", low[across], high[across]);
            put!(self.out, "const idx {w} = walked{lead}, x = x0{}, n = x1{} - x;", low[0], high[0]);
            put!(self.out, "if ({w} < {w}0{} || {w} >= {w}1{}) break;", low[walk], high[walk]);
            self.bound_loops_in_strip(rows.pipeline, strips, index, None);
            self.run_row(rows, index, &place);
            self.out.close(1);
        }
        self.out.close(1);
    }

    pub(super) fn cpu_tile(&mut self, number: usize, group: &Group) {
        self.open_tile(group);
        let place =
            |emitter: &Self, member: MemberId, offset: Offset| emitter.tile_address(group, member, AXIS_NAMES, offset);
        for (index, stage) in group.whole.stages.list.iter().enumerate() {
            self.open_tile_stage(index);
            put!(
                self.out,
                "for (idx z = low_z; z < low_z + length_z; z++) for (idx y = low_y; y < low_y + length_y; y++) {{"
            );
            if let MemberKind::Edges { rules, extent, .. } = &group.whole.body[stage.members[0]].kind {
                let points = extent.high[0];
                let step = match rules.iter().any(|rule| rule.axis == 0) {
                    true => format!("x >= 0 && x < {points} ? least(LANES, {points} - x) : 1"),
                    false => "LANES".to_owned(),
                };
                put!(self.out, "for (idx x = low_x; x < low_x + length_x; x += {step}) {{");
                self.apply_rules(group, stage.members[0]);
                self.out.close(1);
            } else {
                put!(self.out, "const idx x = low_x, n = length_x;");
                self.bound_loops_in_tile(&group.whole, index);
                self.run_row(&Rows::of_tiles(number, group), index, &place);
            }
            self.out.close(2);
        }
        self.out.close(1);
    }
}
