//! A strip on a GPU. Each work-item owns a column. It keeps the rows that only it reads in registers, and shares the
//! others through rings in shared memory. No barrier stands under a condition that differs within a work-group.

use std::collections::BTreeMap;

use super::fixed_points::{Nearness, Offer, nearness, next_rows, sample};
use super::gpu_refill::Resumption;
use super::stage::{Site, TaskContext, TaskStage};
use crate::graph::{AXES, AXIS_NAMES, Bounds, Offset};
use crate::kernel::ir::{Builder, Data, Expr, LoopKind, Space};
use crate::kernel::lower::{Point, shifted, with_axis};
use crate::plan::{MemberId, MemberKind, Strips, ValueKind};

/// One work-item's walk down a strip.
struct Walk<'a> {
    task: TaskContext<'a>,
    strips: &'a Strips,
    /// Its column, with any index along the walk. The last strip may be narrow, and its spare work-items then repeat a
    /// column, and so stay in bounds.
    column: Point,
    is_spare: Expr,
    owns_column: Expr,
    /// None unless it owns its column.
    owned_rows: Expr,
    /// Its place in a row of a ring.
    place: Expr,
    /// The latest rows of each member, from the newest to the oldest.
    registers: Vec<Vec<Expr>>,
    /// For each window, the row that is on its way from memory.
    ahead: Vec<Expr>,
    rings: BTreeMap<MemberId, Expr>,
}

pub(super) fn run(b: &mut Builder, task: TaskContext, strips: &Strips) {
    let (walk, core) = (Walk::new(b, task, strips), task.group.core());
    let first = b.define("first", task.owned.low[strips.walk] + strips.first_iteration);
    let end = task.owned.high[strips.walk] - first;
    let near = &nearness(b, task.cx, walk.column, &[0, strips.across]);
    let iterate = |b: &mut Builder, kind, [from, to]: [Expr; 2], near: Nearness, resumed: Option<&Resumption>| {
        b.for_each(kind, "iteration", from, to, |b, iteration| walk.iterate(b, [first, iteration], near, resumed))
    };
    let unrolled = LoopKind::Unrolled(Some(strips.unroll));
    if let Some(stage) = task.stages(core).find(|stage| Some(stage.number) == strips.resumed) {
        let resumed = Resumption::new(b, stage);
        return iterate(b, LoopKind::Serial(resumed.is_idle().to_index()), [0.into(), end], near, Some(&resumed));
    } else if !core.body.meets_points(task.cx.values) {
        return iterate(b, unrolled, [0.into(), end], near, None);
    }

    // Even a branch that is never taken keeps stages from overlapping, so the rows without points have a loop of their own.
    let leads = || strips.running(&core.stages).map(|(stage, _)| stage.lead);
    let [least_lead, most_lead] = [leads().min(), leads().max()].map(Option::unwrap_or_default);
    let (step, far) = (b.variable("step", 0), &vec![false.into(); near.len()]);
    b.stepped("from", 0, end, step, |b, from| {
        let due = next_rows(task.cx, with_axis(walk.column, strips.walk, first + from + least_lead), strips.walk);
        let quiet = due.fold(end, |least, row| least.min(row - most_lead - first)) - from;
        // Whole unrolled rounds keep the places in the rings constant.
        let quiet = b.define("quiet", quiet.max(0).div_rem(strips.unroll)[0] * strips.unroll);
        let [middle, to] = [0, strips.unroll].map(|more| b.define("to", (from + quiet + more).min(end).max(0)));
        iterate(b, unrolled, [from, middle], far, None);
        iterate(b, LoopKind::Unrolled(Some(1)), [middle, to], near, None);
        b.assign(step, quiet + strips.unroll);
    });
}

impl<'a> Walk<'a> {
    /// Takes each stage one row further.
    fn iterate(&self, b: &mut Builder, [first, iteration]: [Expr; 2], near: Nearness, resumed: Option<&Resumption>) {
        let walked = b.define("walked", first + iteration);
        b.when(resumed.map_or(true.into(), Resumption::is_idle), |b| {
            self.advance_windows(b, walked);
            self.prefetch(b, walked);
        });
        self.share_windows(b, iteration);
        match self.strips.speculates {
            true => self.speculate(b, [iteration, walked]),
            false => self.run_stages(b, [iteration, walked], near, resumed),
        }
        // The next iteration overwrites the oldest rows, which a slower work-item may still be reading.
        b.when(!self.rings.is_empty(), |b| b.barrier(Space::Shared));
    }

    fn run_stages(
        &self,
        b: &mut Builder,
        [iteration, walked]: [Expr; 2],
        near: Nearness,
        resumed: Option<&Resumption>,
    ) {
        let (task, strips, core) = (TaskContext { near, ..self.task }, self.strips, self.task.group.core());
        let is_idle = resumed.map_or(true.into(), Resumption::is_idle);
        // The members whose newest row other work-items may not see yet.
        let (mut fresh, mut offers) = (Vec::<MemberId>::new(), Vec::new());
        for stage in task.stages(core).filter(|stage| !strips.margins[stage.number].is_empty()) {
            if strips.fresh_reads(&core.body, &core.stages, &stage).any(|read| fresh.contains(&read)) {
                b.barrier(Space::Shared);
                fresh.clear();
            }
            let resumption = resumed.filter(|_| Some(stage.number) == strips.resumed);
            // Samples wait for the last stage if they can, since one loop then takes them all.
            let waiting = if resumed.is_none() { self.offers(b, stage, walked) } else { Vec::new() };
            b.when(is_idle, |b| {
                stage.members.iter().for_each(|member| age(b, &self.registers[member.0]));
                b.when(resumption.is_none(), |b| self.stage(b, stage, [iteration, walked], None, &waiting));
            });
            b.when(resumption.is_some(), |b| self.stage(b, stage, [iteration, walked], resumption, &[]));
            fresh.extend(&stage.members);
            offers.extend(waiting);
        }
        sample(b, task.cx, near, &offers);
        task.sinks.settle(b);
    }

    /// Runs all the stages without their branches, so that they can overlap, and again with them if one was missed.
    fn speculate(&self, b: &mut Builder, at: [Expr; 2]) {
        let (core, missed) = (self.task.group.core(), b.variable("missed", false));
        let stages = |missed| {
            let task = TaskContext { missed, ..self.task };
            task.stages(core).filter(|stage| !self.strips.margins[stage.number].is_empty())
        };
        stages(None).flat_map(|stage| &stage.planned.members).for_each(|member| age(b, &self.registers[member.0]));
        stages(Some(missed)).for_each(|stage| self.stage(b, stage, at, None, &[]));
        b.when(missed, |b| stages(None).for_each(|stage| self.stage(b, stage, at, None, &[])));
    }

    fn new(b: &mut Builder, task: TaskContext<'a>, strips: &'a Strips) -> Self {
        let (body, item, owned) = (&task.group.core().body, task.worker.item, task.owned);
        let (&Strips { across, reach, frame, .. }, columns) = (strips, strips.grown(strips.reach, 0));
        let [line, along_x] = if strips.items() == columns { [0.into(), item] } else { item.div_rem(columns) };
        let [line, along_x] = [b.define("line", line), b.define("along", along_x)];
        let unclamped = b.define("column", owned.low[0] + along_x + reach.low[0]);
        let x = b.define("x", unclamped.min(owned.high[0] + (reach.high[0] - 2)));
        let column =
            with_axis([x; 3], across, b.define(AXIS_NAMES[across], owned.low[across] + line + reach.low[across]));
        let place = along_x + (reach.low[0] - frame.low[0]);
        let place = place + (line + (reach.low[across] - frame.low[across])) * strips.grown(frame, 0);

        let mut register = |id: MemberId, row: &str| b.zeroed(format!("v{}_{row}", id.0), Data::vector(body[id].ty));
        let registers_of = |member: MemberId| {
            let window = strips.windows.iter().find(|window| window.member == member);
            let rows = window.map_or(strips.rings[member.0].straight, |window| window.rows);
            (0..rows).map(|age| register(member, &format!("age{age}"))).collect()
        };
        let registers = body.ids().map(registers_of).collect();
        let ahead = strips.windows.iter().map(|window| register(window.member, "ahead")).collect();
        let shared = body.ids().zip(&strips.rings).filter(|(_, ring)| ring.sideways > 0).map(|(member, ring)| {
            let points = ring.sideways * strips.row_points() as usize;
            (member, b.array(format!("ring{}", member.0), Space::Shared, Data::Element(body[member].ty), points))
        });
        let (rings, is_spare) = (shared.collect(), !unclamped.equals(x));
        let owns_column = b.define("owns", owned.has(with_axis(column, 0, unclamped), [0, across]));
        let reduces = body.sinks.iter().any(|sink| task.cx.values.reducer(sink.target).is_some());
        let owned_rows = b.define("rows", (owns_column & reduces).select(owned.length(strips.walk), 0));
        Self {
            task,
            strips,
            column,
            is_spare,
            owns_column,
            owned_rows,
            place: b.define("place", place),
            registers,
            ahead,
            rings,
        }
    }

    /// Those of a stage in one iteration. Their values are variables, which the stage sets.
    fn offers(&self, b: &mut Builder, stage: TaskStage, walked: Expr) -> Vec<Offer> {
        let (walk, values) = (self.strips.walk, self.task.cx.values);
        let point = with_axis(self.column, walk, walked + stage.lead);
        let is_owned = self.owns_column & self.task.owned.has(point, [walk]);
        let sinks =
            stage.sinks(stage.body).filter(|it| matches!(values[it.target].kind, ValueKind::Sample { corner: 0, .. }));
        sinks
            .map(|&sink| Offer {
                sink,
                point,
                value: b.zeroed("offered", Data::vector(stage.body[sink.member].ty)),
                is_owned,
            })
            .collect()
    }

    fn advance_windows(&self, b: &mut Builder, walked: Expr) {
        for (window, &ahead) in self.strips.windows.iter().zip(&self.ahead) {
            let registers = &self.registers[window.member.0];
            age(b, registers);
            b.assign(registers[0], ahead);
            let point = with_axis(self.column, self.strips.walk, walked + (window.lead + 1));
            let load = |b: &mut Builder| b.assign(ahead, self.task.field_at(window.field, point).load().splat());
            b.when(self.is_needed(point, window.margin, window.lead + 1), load);
        }
    }

    /// Rows beyond the strip are another's, which may have long finished with them.
    fn prefetch(&self, b: &mut Builder, walked: Expr) {
        let (&Strips { walk, prefetch_distance, ref prefetches, .. }, task) = (self.strips, self.task);
        b.when((walked + prefetch_distance).lt(task.owned.high[walk]) & !prefetches.is_empty(), |b| {
            for prefetch in prefetches {
                let point = with_axis(self.column, walk, walked + task.group.core().stages.list[prefetch.stage].lead);
                b.prefetch_far(task.field_at(prefetch.field, shifted(point, prefetch.offset)));
            }
        });
    }

    /// The barrier that ended the last iteration has let all work-items finish with the rings.
    fn share_windows(&self, b: &mut Builder, iteration: Expr) {
        let shared =
            Vec::from_iter(self.strips.windows.iter().filter_map(|it| Some((it.member, it.lead - it.shared?))));
        for &(member, age) in &shared {
            let address = self.in_ring(iteration, member, 0, [0; 3]).expect("a window that is shared has a ring");
            b.store(address, self.registers[member.0][age as usize]);
        }
        b.when(!shared.is_empty(), |b| b.barrier(Space::Shared));
    }

    fn stage(
        &self,
        b: &mut Builder,
        stage: TaskStage,
        [iteration, walked]: [Expr; 2],
        resumption: Option<&Resumption>,
        waiting: &[Offer],
    ) {
        let (strips, owned, loops) = (self.strips, self.task.owned, self.strips.loops[stage.number]);
        let point = with_axis(self.column, strips.walk, b.define(AXIS_NAMES[strips.walk], walked + stage.lead));
        b.when(self.is_needed(point, strips.margins[stage.number], stage.lead), |b| {
            let loop_range = stage.loop_range(b, point, owned.grown(loops), !self.is_spare & !loops.is_empty());
            let for_regions = (!loops.is_empty())
                .then(|| owned.grown(loops))
                .map(|needed| [needed.low[0], needed.has(point, 1..AXES).select(needed.high[0], needed.low[0])]);
            let loop_range = loop_range.or(for_regions);
            let read = &|member, offset| self.read(stage, iteration, point, stage.body.without_rules(member), offset);
            let computed = match resumption {
                Some(resumption) => resumption.compute(b, stage, Site { point, read, loop_range }),
                None => stage.compute(b, Site { point, read, loop_range }, &|_, _, _| {}),
            };
            for (&member, &value) in &computed {
                self.registers[member.0].first().inspect(|&&newest| b.assign(newest, value));
                self.in_ring(iteration, member, 0, [0; 3]).inspect(|&address| b.store(address, value));
            }
            // One comparison is cheaper than three, but does not bound the addresses of stores.
            let only_reduces = stage.sinks(stage.body).all(|sink| stage.task.cx.values.reducer(sink.target).is_some());
            let owns = match only_reduces {
                true => (iteration + (strips.first_iteration + stage.lead)).is_below(self.owned_rows),
                false => self.owns_column & owned.has(point, [strips.walk]),
            };
            let offers = stage.feed(b, owns, &computed, (point, strips.area), true);
            waiting.iter().for_each(|offer| b.assign(offer.value, computed[&offer.sink.member]));
            b.when(waiting.is_empty(), |b| sample(b, stage.task.cx, stage.task.near, &offers));
        });
    }

    fn read(&self, reader: TaskStage, iteration: Expr, point: Point, member: MemberId, offset: Offset) -> Expr {
        let (strips, registers, lead) = (self.strips, &self.registers[member.0], reader.lead);
        if let MemberKind::Load(field) = reader.body[member].kind {
            let (window, lead) = (strips.windows.iter().find(|it| it.member == member), lead + offset[strips.walk]);
            let kept = window.and_then(|window| match strips.is_sideways(offset) {
                true if window.shared == Some(lead) => {
                    self.in_ring(iteration, member, 0, offset).map(Expr::load_vector)
                }
                true => None,
                false => registers.get((window.lead - lead) as usize).copied(),
            });
            return kept.unwrap_or_else(|| self.task.field_at(field, shifted(point, offset)).load().splat());
        }
        let age = strips.age(&reader.pipeline.stages, member, &reader, offset);
        let shared = self.in_ring(iteration, member, age, offset).filter(|_| strips.is_sideways(offset));
        shared.map_or_else(|| registers[age], Expr::load_vector)
    }

    /// The address in a member's ring, if it has one, of a row that was computed `age` iterations ago.
    fn in_ring(&self, iteration: Expr, member: MemberId, age: usize, offset: Offset) -> Option<Expr> {
        let (strips, ring, rows) = (self.strips, *self.rings.get(&member)?, self.strips.rings[member.0].sideways);
        let [_, row] = (iteration + (rows - age % rows)).div_rem(rows);
        let beside = offset[0] + offset[strips.across] * strips.grown(strips.frame, 0);
        Some(ring + (row * strips.row_points() + self.place) + beside)
    }

    /// Whether a point that is `lead` rows ahead lies in the strip as grown by `margin`. Every column does, and a test
    /// that cannot fail is left out.
    fn is_needed(&self, point: Point, margin: Bounds, lead: i64) -> Expr {
        let (&Strips { area, size, walk, across, reach, .. }, needed) = (self.strips, self.task.owned.grown(margin));
        let has_spare_lines = area.length(across) % size[across] != 0;
        let tests = [
            (margin.low[walk] > self.strips.first_iteration + lead, point[walk].ge(needed.low[walk])),
            (margin.high[walk] <= lead, point[walk].lt(needed.high[walk])),
            (margin.low[across] > reach.low[across], point[across].ge(needed.low[across])),
            (margin.high[across] < reach.high[across] || has_spare_lines, point[across].lt(needed.high[across])),
        ];
        Expr::all(tests.into_iter().filter_map(|(may_fail, test)| may_fail.then_some(test)))
    }
}

/// Makes each row one iteration older.
fn age(b: &mut Builder, registers: &[Expr]) {
    registers.windows(2).rev().for_each(|pair| b.assign(pair[1], pair[0]));
}
