//! Strips on a GPU. Each work-item owns a column. It keeps the rows that only it reads in registers (`rN_age` for member
//! N), and shares the others through rings in local memory.

use super::stage::print_stage;
use crate::emit::Emitter;
use crate::emit::source::{plus, put};
use crate::emit::spelling::{element, to_bits};
use crate::graph::{AXIS_NAMES, Bounds, Offset};
use crate::plan::{MemberId, MemberKind, Pipeline, Stage, Strips};

impl Emitter<'_> {
    pub(super) fn declare_rings(&mut self, core: &Pipeline, strips: &Strips) {
        for (member, ring) in core.body.ids().zip(&strips.rings).filter(|(_, ring)| ring.sideways > 0) {
            let element = element(core.body[member].ty);
            put!(self.out, "SHARED {element} ring{}[{}][{}];", member.0, ring.sideways, strips.row_points());
        }
    }

    /// Runs strip number `strip`.
    pub(super) fn gpu_strip(&mut self, core: &Pipeline, strips: &Strips) {
        let (across, reach, frame) = (strips.across, strips.reach, strips.frame);
        let (a, columns) = (AXIS_NAMES[across], strips.grown(reach, 0));
        self.locate_strip(strips);
        let (column, line) = match strips.items() == columns {
            true => ("item".to_owned(), "0".to_owned()),
            false => (format!("item % {columns}"), format!("item / {columns}")),
        };
        put!(
            self.out,
            "const idx column = x0 + {column}{}, {a} = {a}0 + {line}{};",
            plus(reach.low[0]),
            plus(reach.low[across])
        );
        put!(self.out, "const bool owns = column >= x0 && column < x1 && {a} >= {a}0 && {a} < {a}1;");
        // The last strip may be narrow. Its spare work-items repeat a column, and so stay in bounds.
        put!(self.out, "const idx x = least(column, x1{});", plus(reach.high[0] - 2));
        let (left, below) = (plus(-frame.low[0]), plus(-frame.low[across]));
        put!(self.out, "const idx own = column - x0{left} + ({a} - {a}0{below}) * {};", strips.grown(frame, 0));
        for (member, ring) in core.body.ids().zip(&strips.rings) {
            let element = element(core.body[member].ty);
            let window = strips.windows.iter().find(|window| window.member == member);
            let rows = window.map_or(ring.straight, |window| window.rows);
            (0..rows).for_each(|age| put!(self.out, "{element} r{}_{age} = 0;", member.0));
            window.inspect(|_| put!(self.out, "{element} ahead{} = 0;", member.0));
        }

        let resumed = strips.resumed.map(|stage| &core.stages.list[stage]);
        resumed.inspect(|stage| self.declare_resumption(&core.body, stage));
        self.open_walk(strips);
        resumed.inspect(|_| put!(self.out, "if (!resumes) {{"));
        self.advance_windows(strips);
        // The members whose newest row other work-items may not see yet.
        let mut fresh: Vec<MemberId> = Vec::new();
        for (stage, margin) in strips.running(&core.stages) {
            let reads_fresh_row = |(read, offset): (MemberId, Offset)| {
                let read = core.body.without_rules(read);
                fresh.contains(&read)
                    && strips.is_sideways(offset)
                    && strips.age(&core.stages, read, stage, offset) == 0
            };
            if stage.reads(&core.body).any(reads_fresh_row) {
                put!(self.out, "SHARED_BARRIER;");
                fresh.clear();
            }
            stage.members.iter().for_each(|&member| self.age_registers(member, strips.rings[member.0].straight));
            let resumes = resumed.is_some_and(|resumed| resumed.members == stage.members);
            self.out.close(resumes.into());
            self.strip_stage(core, strips, (stage, margin), resumes);
            if resumes {
                put!(self.out, "if (!resumes) {{");
            }
            fresh.extend(&stage.members);
        }
        self.out.close(resumed.iter().count());
        // The next turn overwrites the oldest rows, which a slower work-item may still be reading.
        if strips.rings.iter().any(|ring| ring.sideways > 0) {
            put!(self.out, "SHARED_BARRIER;");
        }
        self.out.close(1);
    }

    fn strip_stage(&mut self, core: &Pipeline, strips: &Strips, (stage, margin): (&Stage, Bounds), resumes: bool) {
        let shared = |member: MemberId, age: usize, offset: Offset| {
            let (rows, beside) =
                (strips.rings[member.0].sideways, offset[0] + offset[strips.across] * strips.grown(strips.frame, 0));
            format!("ring{}[(unsigned)(turn + {}) % {rows}][own{}]", member.0, rows - age, plus(beside))
        };
        put!(self.out, "/* A stage with a lead of {} rows. */", stage.lead);
        put!(self.out, "{{");
        put!(self.out, "const idx {} = walked{};", AXIS_NAMES[strips.walk], plus(stage.lead));
        put!(self.out, "if ({}) {{", inside(strips, margin, stage.lead));
        let index = core.stages.of[stage.members[0].0].expect("a formula has a stage");
        self.bound_loops_in_strip(core, strips, index, Some("column == x"));
        let mut out = std::mem::take(&mut self.out);
        let read = |member, offset| {
            let member = core.body.without_rules(member);
            if let MemberKind::Load(field) = core.body[member].kind {
                let window =
                    strips.windows.iter().find(|window| window.member == member && !strips.is_sideways(offset));
                return match window.map(|window| (window.lead - stage.lead - offset[strips.walk], window.rows as i64)) {
                    Some((age, rows)) if age < rows => format!("r{}_{age}", member.0),
                    _ => format!("*({})", self.address(field, AXIS_NAMES, offset)),
                };
            }
            let age = strips.age(&core.stages, member, stage, offset);
            if strips.is_sideways(offset) { shared(member, age, offset) } else { format!("r{}_{age}", member.0) }
        };
        match resumes {
            true => self.some_rounds(&mut out, &core.body, stage, &read),
            false => print_stage(&mut out, self.plan, &core.body, stage, &read, &|_, _| {}),
        }
        self.out = out;
        for &member in &stage.members {
            let (ring, bits) = (strips.rings[member.0], to_bits(core.body[member].ty, &format!("v{}", member.0)));
            if ring.straight > 0 {
                put!(self.out, "r{}_0 = {bits};", member.0);
            }
            if ring.sideways > 0 {
                put!(self.out, "{} = {bits};", shared(member, 0, [0; 3]));
            }
        }
        let w = AXIS_NAMES[strips.walk];
        self.feed_sinks(&core.body, stage, &format!("owns && {w} >= {w}0 && {w} < {w}1"), strips.area);
        self.out.close(2);
    }

    fn advance_windows(&mut self, strips: &Strips) {
        for window in &strips.windows {
            let (member, address) = (window.member.0, self.address(window.field, AXIS_NAMES, [0; 3]));
            self.age_registers(window.member, window.rows);
            put!(self.out, "r{member}_0 = ahead{member};");
            put!(self.out, "{{");
            put!(self.out, "const idx {} = walked{};", AXIS_NAMES[strips.walk], plus(window.lead + 1));
            put!(self.out, "if ({}) ahead{member} = *({address});", inside(strips, window.margin, window.lead + 1));
            self.out.close(1);
        }
    }

    fn age_registers(&mut self, member: MemberId, rows: usize) {
        (1..rows).rev().for_each(|age| put!(self.out, "r{0}_{age} = r{0}_{1};", member.0, age - 1));
    }
}

/// The test of whether the row that is `lead` ahead lies in the strip as grown by `margin`. Every column does.
fn inside(strips: &Strips, margin: Bounds, lead: i64) -> String {
    let low = |axis: usize| format!("{0} >= {0}0{1}", AXIS_NAMES[axis], plus(margin.low[axis]));
    let high = |axis: usize| format!("{0} < {0}1{1}", AXIS_NAMES[axis], plus(margin.high[axis] - 1));
    let (walk, across) = (strips.walk, strips.across);
    let lines_are_spare = strips.area.length(across) % strips.size[across] != 0;
    let tests = [
        (margin.low[walk] > strips.first_iteration + lead).then(|| low(walk)),
        (margin.high[walk] <= lead).then(|| high(walk)),
        (margin.low[across] > strips.reach.low[across]).then(|| low(across)),
        (margin.high[across] < strips.reach.high[across] || lines_are_spare).then(|| high(across)),
    ];
    let tests: Vec<String> = tests.into_iter().flatten().collect();
    if tests.is_empty() { "true".to_owned() } else { tests.join(" && ") }
}
