//! Strips on a GPU. Each work-item owns a column. It keeps the rows that only it reads in registers (`rN_age` for member
//! N), and shares the others through rings in local memory.

use super::expression::{load_scalars, print_stage, to_bits};
use super::source::{plus, put};
use super::{Emitter, Launch};
use crate::graph::{AXIS_NAMES, Bounds, Offset};
use crate::plan::{Group, MemberId, Role, Stage, Strips};

impl Emitter<'_> {
    pub(super) fn gpu_strips(&mut self, number: usize, group: &Group, strips: &Strips) {
        let (across, reach, frame) = (strips.across, strips.reach, strips.frame);
        let (a, columns) = (AXIS_NAMES[across], strips.grown(reach, 0));
        let group_size = (columns * strips.grown(reach, across)) as usize;
        self.open_kernel(number, "strips", Launch { groups: strips.count(), group_size, scratch_words: 0 });
        self.locate_strip(strips);
        put!(
            self.out,
            "const idx x = x0 + item % {columns}{}, {a} = {a}0 + item / {columns}{};",
            plus(reach.low[0]),
            plus(reach.low[across])
        );
        put!(
            self.out,
            "const idx own = x - x0{} + ({a} - {a}0{}) * {};",
            plus(-frame.low[0]),
            plus(-frame.low[across]),
            strips.grown(frame, 0)
        );
        load_scalars(&mut self.out, self.plan, &group.body, group.body.ids());
        self.start_partials(group);
        for (member, ring) in strips.rings.iter().enumerate() {
            (0..ring.straight).for_each(|age| put!(self.out, "real r{member}_{age} = 0;"));
            if ring.sideways > 0 {
                put!(self.out, "SHARED real ring{member}[{}][{}];", ring.sideways, strips.row_words());
            }
        }
        for window in &strips.windows {
            (0..window.rows).for_each(|age| put!(self.out, "real r{}_{age} = 0;", window.member.0));
            put!(self.out, "real ahead{} = 0;", window.member.0);
        }

        self.open_walk(group, strips);
        self.advance_windows(strips);
        put!(self.out, "const unsigned turn = walked - first;");
        // The members whose newest row other work-items may not see yet.
        let mut fresh: Vec<MemberId> = Vec::new();
        for (stage, margin) in strips.running(&group.stages) {
            let reads_fresh_row = |(read, offset): (MemberId, Offset)| {
                let read = group.body.without_rules(read);
                fresh.contains(&read)
                    && strips.is_sideways(offset)
                    && strips.age(&group.stages, read, stage, offset) == 0
            };
            if stage.reads(&group.body).any(reads_fresh_row) {
                put!(self.out, "SHARED_BARRIER;");
                fresh.clear();
            }
            self.strip_stage(group, strips, stage, margin);
            fresh.extend(&stage.members);
        }
        // The next turn overwrites the oldest rows, which a slower work-item may still be reading.
        if strips.rings.iter().any(|ring| ring.sideways > 0) {
            put!(self.out, "SHARED_BARRIER;");
        }
        self.out.close(1);
        self.combine_partials(group, group_size);
        self.out.close(1);
    }

    fn strip_stage(&mut self, group: &Group, strips: &Strips, stage: &Stage, margin: Bounds) {
        let shared = |member: MemberId, age: usize, offset: Offset| {
            let (rows, beside) =
                (strips.rings[member.0].sideways, offset[0] + offset[strips.across] * strips.grown(strips.frame, 0));
            format!("ring{}[(turn + {}) % {rows}][own{}]", member.0, rows - age, plus(beside))
        };
        stage.members.iter().for_each(|&member| self.age_registers(member, strips.rings[member.0].straight));

        put!(self.out, "{{");
        put!(self.out, "const idx {} = walked{};", AXIS_NAMES[strips.walk], plus(stage.lead));
        put!(self.out, "if ({}) {{", inside(strips, margin));
        let mut out = std::mem::take(&mut self.out);
        print_stage(&mut out, &self.plan.values, &group.body, stage, &|member, offset| {
            let member = group.body.without_rules(member);
            if let Role::Load(field) = group.body[member].role {
                let window =
                    strips.windows.iter().find(|window| window.member == member && !strips.is_sideways(offset));
                return match window.map(|window| (window.lead - stage.lead - offset[strips.walk], window.rows as i64)) {
                    Some((age, rows)) if age < rows => format!("r{}_{age}", member.0),
                    _ => format!("*({})", self.address(field, AXIS_NAMES, offset)),
                };
            }
            let age = strips.age(&group.stages, member, stage, offset);
            if strips.is_sideways(offset) { shared(member, age, offset) } else { format!("r{}_{age}", member.0) }
        });
        self.out = out;
        for &member in &stage.members {
            let (ring, bits) = (strips.rings[member.0], to_bits(group.body[member].ty, &format!("v{}", member.0)));
            if ring.straight > 0 {
                put!(self.out, "r{}_0 = {bits};", member.0);
            }
            if ring.sideways > 0 {
                put!(self.out, "{} = {bits};", shared(member, 0, [0; 3]));
            }
        }
        self.feed_sinks(group, stage, Some(strips.area));
        self.out.close(2);
    }

    fn advance_windows(&mut self, strips: &Strips) {
        for window in &strips.windows {
            let (member, address) = (window.member.0, self.address(window.field, AXIS_NAMES, [0; 3]));
            self.age_registers(window.member, window.rows);
            put!(self.out, "r{member}_0 = ahead{member};");
            put!(self.out, "{{");
            put!(self.out, "const idx {} = walked{};", AXIS_NAMES[strips.walk], plus(window.lead + 1));
            put!(self.out, "if ({}) ahead{member} = *({address});", inside(strips, window.margin));
            self.out.close(1);
        }
    }

    fn age_registers(&mut self, member: MemberId, rows: usize) {
        (1..rows).rev().for_each(|age| put!(self.out, "r{0}_{age} = r{0}_{1};", member.0, age - 1));
    }
}

/// The test of whether `x, y, z` lies in the strip as grown by `margin`.
fn inside(strips: &Strips, margin: Bounds) -> String {
    let along = |axis: usize| {
        let name = AXIS_NAMES[axis];
        format!("{name} >= {name}0{} && {name} < {name}1{}", plus(margin.low[axis]), plus(margin.high[axis] - 1))
    };
    (0..=strips.walk).map(along).collect::<Vec<_>>().join(" && ")
}
