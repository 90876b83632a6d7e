//! A strip on a GPU. Each work-item owns a column. It keeps the rows that only it reads in registers, and shares the
//! others through rings in shared memory. No barrier stands under a condition that differs within a work-group.

use std::collections::BTreeMap;

use super::gpu_refill::Resumption;
use super::sinks::Sinks;
use super::stage::{StageAt, loop_range};
use super::tasks::{Strip, TaskBox, TaskContext};
use crate::graph::{AXIS_NAMES, Bounds, Offset};
use crate::kernel::ir::{Builder, Data, Expr, LoopKind, Space};
use crate::kernel::lower::context::{Point, shifted, with_axis};
use crate::plan::{MemberId, MemberKind, Pipeline, Stage, Strips};

/// One work-item's walk down a strip.
struct Walk<'a> {
    task: &'a TaskContext<'a>,
    core: &'a Pipeline,
    strips: &'a Strips,
    sinks: &'a Sinks<'a>,
    owned: TaskBox,
    /// Its column, with any index along the walk. The last strip may be narrow, and its spare work-items then repeat a
    /// column, and so stay in bounds.
    column: Point,
    is_spare: Expr,
    owns_column: Expr,
    /// Its place in a row of a ring.
    place: Expr,
    /// The latest rows of each member, from the newest to the oldest.
    registers: Vec<Vec<Expr>>,
    /// For each window, the row that is on its way from memory.
    ahead: Vec<Expr>,
    rings: BTreeMap<MemberId, Expr>,
}

pub(super) fn run(b: &mut Builder, task: &TaskContext, strip: Strip, sinks: &Sinks) {
    let (walk, strips, core) = (Walk::new(b, task, strip, sinks), strip.strips, task.group.core());
    let resumed =
        strips.resumed.map(|stage| (stage, Resumption::new(b, task.cx, &core.body, &core.stages.list[stage])));
    let is_idle = resumed.as_ref().map_or(true.into(), |(_, resumption)| resumption.is_idle());
    let kind = if resumed.is_some() {
        LoopKind::Serial(is_idle.cast(Data::Index))
    } else {
        LoopKind::Unrolled(Some(strips.unroll))
    };

    let first = b.define("first", strip.owned.low[strips.walk] + strips.first_iteration);
    b.for_each(kind, "iteration", 0, strip.owned.high[strips.walk] - first, |b, iteration| {
        let walked = b.define("walked", first + iteration);
        b.when(is_idle, |b| walk.advance_windows(b, walked));
        // The members whose newest row other work-items may not see yet.
        let mut fresh: Vec<MemberId> = Vec::new();
        for (number, stage) in core.stages.list.iter().enumerate().filter(|it| !strips.margins[it.0].is_empty()) {
            if stage.reads(&core.body).any(|(read, offset)| walk.is_fresh(&fresh, stage, read, offset)) {
                b.barrier(Space::Shared);
                fresh.clear();
            }
            let resumption = resumed.as_ref().filter(|(resumed, _)| *resumed == number).map(|it| &it.1);
            b.when(is_idle, |b| {
                stage.members.iter().for_each(|member| age(b, &walk.registers[member.0]));
                if resumption.is_none() {
                    walk.stage(b, number, [iteration, walked], None);
                }
            });
            resumption.inspect(|_| walk.stage(b, number, [iteration, walked], resumption));
            fresh.extend(&stage.members);
        }
        // The next iteration overwrites the oldest rows, which a slower work-item may still be reading.
        if !walk.rings.is_empty() {
            b.barrier(Space::Shared);
        }
    });
}

impl<'a> Walk<'a> {
    fn new(b: &mut Builder, task: &'a TaskContext, Strip { strips, owned, .. }: Strip<'a>, sinks: &'a Sinks) -> Self {
        let (core, item, &Strips { across, reach, frame, .. }) = (task.group.core(), task.worker.item, strips);
        let columns = strips.grown(reach, 0);
        let [line, along_x] = if strips.items() == columns { [0.into(), item] } else { item.div_rem(columns) };
        let [line, along_x] = [b.define("line", line), b.define("along", along_x)];
        let unclamped = b.define("column", owned.low[0] + along_x + reach.low[0]);
        let x = b.define("x", unclamped.min(owned.high[0] + (reach.high[0] - 2)));
        let other = b.define(AXIS_NAMES[across], owned.low[across] + line + reach.low[across]);
        let place = along_x + (reach.low[0] - frame.low[0]);
        let place = place + (line + (reach.low[across] - frame.low[across])) * strips.grown(frame, 0);

        let ty = |member: MemberId| core.body[member].ty;
        let register =
            |b: &mut Builder, name: String, member| b.variable(name, Expr::constant(Data::vector(ty(member)), 0));
        let mut registers_of = |member: MemberId| {
            let window = strips.windows.iter().find(|window| window.member == member);
            let rows = window.map_or(strips.rings[member.0].straight, |window| window.rows);
            (0..rows).map(|age| register(b, format!("v{}_age{age}", member.0), member)).collect()
        };
        let registers = core.body.ids().map(&mut registers_of).collect();
        let ahead = strips.windows.iter().map(|it| register(b, format!("v{}_ahead", it.member.0), it.member)).collect();
        let shared = core.body.ids().zip(&strips.rings).filter(|(_, ring)| ring.sideways > 0).map(|(member, ring)| {
            let points = ring.sideways * strips.row_points() as usize;
            (member, b.array(format!("ring{}", member.0), Space::Shared, Data::Element(ty(member)), points))
        });
        Self {
            rings: shared.collect(),
            column: with_axis([x; 3], across, other),
            is_spare: !unclamped.equals(x),
            owns_column: b.define("owns", owned.has(0, unclamped) & owned.has(across, other)),
            place: b.define("place", place),
            task,
            core,
            strips,
            sinks,
            owned,
            registers,
            ahead,
        }
    }

    fn is_fresh(&self, fresh: &[MemberId], reader: &Stage, read: MemberId, offset: Offset) -> bool {
        let read = self.core.body.without_rules(read);
        fresh.contains(&read)
            && self.strips.is_sideways(offset)
            && self.strips.age(&self.core.stages, read, reader, offset) == 0
    }

    fn advance_windows(&self, b: &mut Builder, walked: Expr) {
        for (window, &ahead) in self.strips.windows.iter().zip(&self.ahead) {
            let registers = &self.registers[window.member.0];
            age(b, registers);
            b.assign(registers[0], ahead);
            let point = with_axis(self.column, self.strips.walk, walked + (window.lead + 1));
            let load = |b: &mut Builder| b.assign(ahead, self.task.cx.read(window.field, point).splat());
            b.when(self.is_needed(point, window.margin, window.lead + 1), load);
        }
    }

    fn stage(&self, b: &mut Builder, number: usize, [iteration, walked]: [Expr; 2], resumption: Option<&Resumption>) {
        let Self { task: TaskContext { cx, scalars, .. }, core, strips, owned, .. } = *self;
        let (body, stage, loops) = (&core.body, &core.stages.list[number], strips.loops[number]);
        let point = with_axis(self.column, strips.walk, b.define(AXIS_NAMES[strips.walk], walked + stage.lead));
        b.when(self.is_needed(point, strips.margins[number], stage.lead), |b| {
            let loop_range =
                loop_range(b, (core, number), point, owned.grown(loops), !self.is_spare & !loops.is_empty());
            let read = &|member, offset| self.read(stage, iteration, point, body.without_rules(member), offset);
            let at_point = StageAt { cx: *cx, body, stage, point, scalars, read, loop_range };
            let computed = match resumption {
                Some(resumption) => resumption.compute(b, at_point),
                None => at_point.compute(b, &|_, _, _| {}),
            };
            for (&member, &value) in &computed {
                self.registers[member.0].first().inspect(|&&newest| b.assign(newest, value));
                self.in_ring(iteration, member, 0, [0; 3]).inspect(|&address| b.store(address, value));
            }
            b.when(self.owns_column & owned.has(strips.walk, point[strips.walk]), |b| {
                for sink in stage.sinks(body) {
                    self.sinks.at(sink, point, false).feed(b, *cx, sink, computed[&sink.member], point, strips.area);
                }
            });
        });
    }

    fn read(&self, reader: &Stage, iteration: Expr, point: Point, member: MemberId, offset: Offset) -> Expr {
        let (strips, registers) = (self.strips, &self.registers[member.0]);
        if let MemberKind::Load(field) = self.core.body[member].kind {
            let window = strips.windows.iter().find(|window| window.member == member && !strips.is_sideways(offset));
            let kept =
                window.and_then(|window| registers.get((window.lead - reader.lead - offset[strips.walk]) as usize));
            return kept.copied().unwrap_or_else(|| self.task.cx.read(field, shifted(point, offset)).splat());
        }
        let age = strips.age(&self.core.stages, member, reader, offset);
        match self.in_ring(iteration, member, age, offset).filter(|_| strips.is_sideways(offset)) {
            Some(address) => address.load_vector(),
            None => registers[age],
        }
    }

    /// The address in a member's ring, if it has one, of a row that was computed `age` iterations ago.
    fn in_ring(&self, iteration: Expr, member: MemberId, age: usize, offset: Offset) -> Option<Expr> {
        let (strips, ring) = (self.strips, *self.rings.get(&member)?);
        let rows = strips.rings[member.0].sideways;
        let [_, row] = (iteration + (rows - age % rows)).div_rem(rows);
        let beside = offset[0] + offset[strips.across] * strips.grown(strips.frame, 0);
        Some(ring + (row * strips.row_points() + self.place) + beside)
    }

    /// Whether a point that is `lead` rows ahead lies in the strip as grown by `margin`. Every column does, and a test
    /// that cannot fail is left out.
    fn is_needed(&self, point: Point, margin: Bounds, lead: i64) -> Expr {
        let (strips, needed) = (self.strips, self.owned.grown(margin));
        let (walk, across) = (strips.walk, strips.across);
        let has_spare_lines = strips.area.length(across) % strips.size[across] != 0;
        let tests = [
            (margin.low[walk] > strips.first_iteration + lead).then(|| point[walk].ge(needed.low[walk])),
            (margin.high[walk] <= lead).then(|| point[walk].lt(needed.high[walk])),
            (margin.low[across] > strips.reach.low[across]).then(|| point[across].ge(needed.low[across])),
            (margin.high[across] < strips.reach.high[across] || has_spare_lines)
                .then(|| point[across].lt(needed.high[across])),
        ];
        Expr::all(tests.into_iter().flatten())
    }
}

/// Makes each row one iteration older.
fn age(b: &mut Builder, registers: &[Expr]) {
    registers.windows(2).rev().for_each(|pair| b.assign(pair[1], pair[0]));
}
