//! A group on a GPU, in CUDA or OpenCL.
//!
//! In a strip each work-item owns a column. It keeps the rows that only it reads in registers, and shares the others
//! through rings in local memory. Barriers stand outside all conditions, as OpenCL demands.

use super::expression::{ReductionNames, load_scalars, print_stage, to_bits};
use super::source::{plus, put};
use super::{Emitter, Shape};
use crate::graph::{AXIS_NAMES, Bounds, Offset, Type};
use crate::plan::{Group, MemberId, Role, Stage, Strips};

const TILE_ITEMS: usize = 256;
/// Each group of tiles has scratch of its own, so there are no more groups than can run at once.
const TILE_GROUPS_PER_WORKER: usize = 4;

impl Emitter<'_> {
    pub(super) fn gpu_group(&mut self, number: usize, group: &Group) {
        if let Some(strips) = &group.strips {
            self.gpu_strips(number, group, strips);
        }
        if group.tiles.count() > 0 {
            self.gpu_tiles(number, group);
        }
    }

    fn gpu_strips(&mut self, number: usize, group: &Group, strips: &Strips) {
        let (across, reach, frame) = (strips.across, strips.reach, strips.frame);
        let (a, columns) = (AXIS_NAMES[across], strips.grown(reach, 0));
        let group_size = (columns * strips.grown(reach, across)) as usize;
        let groups = strips.counts().iter().product::<i64>() as usize;
        self.open_kernel(number, "strips", Shape { groups, group_size, scratch_words: 0 });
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

        self.open_walk(group, strips);
        put!(self.out, "const unsigned turn = walked - first;");
        // The members whose newest row other work-items may not see yet.
        let mut fresh: Vec<MemberId> = Vec::new();
        for (stage, &margin) in group.stages.list.iter().zip(&strips.margins).filter(|(_, margin)| !margin.is_empty()) {
            let reads_fresh_row = |&(read, offset): &(MemberId, Offset)| {
                let read = group.body.without_rules(read);
                fresh.contains(&read)
                    && strips.is_sideways(offset)
                    && strips.age(&group.stages, read, stage, offset) == 0
            };
            if stage.members.iter().flat_map(|&member| &group.body[member].reads).any(reads_fresh_row) {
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
        for member in &stage.members {
            for age in (1..strips.rings[member.0].straight).rev() {
                put!(self.out, "r{0}_{age} = r{0}_{1};", member.0, age - 1);
            }
        }

        put!(self.out, "{{");
        put!(self.out, "const idx {} = walked{};", AXIS_NAMES[strips.walk], plus(stage.lead));
        let inside = |axis: usize| {
            let name = AXIS_NAMES[axis];
            format!("{name} >= {name}0{} && {name} < {name}1{}", plus(margin.low[axis]), plus(margin.high[axis] - 1))
        };
        put!(self.out, "if ({}) {{", [0, 1, 2].map(inside).join(" && "));
        let mut out = std::mem::take(&mut self.out);
        print_stage(&mut out, &self.plan.values, &group.body, stage, &|member, offset| {
            let member = group.body.without_rules(member);
            if let Role::Load(field) = group.body[member].role {
                return format!("*({})", self.address(field, AXIS_NAMES, offset));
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

    fn gpu_tiles(&mut self, number: usize, group: &Group) {
        let (target, tiles) = (&self.setting.target, group.tiles.count());
        let (groups, group_size) =
            (tiles.min(TILE_GROUPS_PER_WORKER * target.workers), TILE_ITEMS.min(target.max_group_size));
        self.open_kernel(number, "tiles", Shape { groups, group_size, scratch_words: group.tiles.scratch_words() });
        load_scalars(&mut self.out, self.plan, &group.body, group.body.ids());
        self.start_partials(group);
        put!(self.out, "for (idx tile = group; tile < {tiles}; tile += {groups}) {{");
        self.locate_tile(group);
        for (index, stage) in group.stages.list.iter().enumerate() {
            self.open_tile_stage(index);
            put!(self.out, "for (idx point = item; point < length_x * length_y * length_z; point += {group_size}) {{");
            put!(self.out, "const idx line = point / length_x, x = low_x + point - line * length_x;");
            match group.body.axes.has(2) {
                true => put!(self.out, "const idx y = low_y + line % length_y, z = low_z + line / length_y;"),
                false => put!(self.out, "const idx y = low_y + line, z = 0;"),
            }
            self.tile_stage(group, stage);
            self.out.close(2);
            if group.stages.list.get(index + 1).is_none_or(|next| next.level != stage.level) {
                put!(self.out, "GLOBAL_BARRIER;");
            }
        }
        self.out.close(1);
        self.combine_partials(group, group_size);
        self.out.close(1);
    }

    fn tile_stage(&mut self, group: &Group, stage: &Stage) {
        if matches!(group.body[stage.members[0]].role, Role::Edges { .. }) {
            return self.apply_rules(group, stage.members[0]);
        }
        let mut out = std::mem::take(&mut self.out);
        let element = |member, offset| format!("*({})", self.tile_address(group, member, AXIS_NAMES, offset));
        print_stage(&mut out, &self.plan.values, &group.body, stage, &element);
        for &member in stage.members.iter().filter(|member| group.stages.is_kept[member.0]) {
            put!(out, "{} = {};", element(member, [0; 3]), to_bits(group.body[member].ty, &format!("v{}", member.0)));
        }
        self.out = out;
        self.feed_sinks(group, stage, None);
    }

    /// Hands a stage's values to their sinks, if this group owns the point. All such points lie in `known`, if given.
    fn feed_sinks(&mut self, group: &Group, stage: &Stage, known: Option<Bounds>) {
        for (index, sink) in
            group.body.sinks.iter().enumerate().filter(|(_, sink)| stage.members.contains(&sink.member))
        {
            let mut tests = Vec::new();
            for (axis, name) in AXIS_NAMES.iter().enumerate() {
                let (low, high) = (sink.bounds.low[axis], sink.bounds.high[axis]);
                tests.push(format!("{name} >= {name}0 && {name} < {name}1"));
                if known.is_none_or(|known| known.low[axis] < low || known.high[axis] > high) {
                    tests.push(format!("{name} >= {low} && {name} < {high}"));
                }
            }
            let (ty, value) = (group.body[sink.member].ty, format!("v{}", sink.member.0));
            let action = match self.reduction(sink.target) {
                None => format!("*({}) = {}", self.address(sink.target, AXIS_NAMES, [0; 3]), to_bits(ty, &value)),
                // The first deposit settles a truth, so later ones only look.
                Some((names, to)) if ty == Type::Bool => {
                    format!("deposit_greatest({to}, word_of(key_{}({value})))", names.term)
                }
                Some((ReductionNames { term, kind }, to)) => {
                    format!("fold_{kind}(&partial{index}, key_{term}({value}), {to})")
                }
            };
            put!(self.out, "if ({}) {action};", tests.join(" && "));
        }
    }

    /// Folds the work-items' partial results in a tree, so that each group makes one deposit.
    fn combine_partials(&mut self, group: &Group, items: usize) {
        let sinks = group.body.sinks.iter().enumerate().filter(|(_, sink)| group.body[sink.member].ty != Type::Bool);
        let reductions: Vec<_> =
            sinks.filter_map(|(index, sink)| Some((index, self.reduction(sink.target)?))).collect();
        if !reductions.is_empty() {
            put!(self.out, "SHARED partial offered[{items}];");
        }
        for (index, (ReductionNames { kind, .. }, to)) in reductions {
            put!(self.out, "for (idx span = {}; span > 0; span /= 2) {{", items.next_power_of_two() / 2);
            put!(self.out, "if (item >= span && item < 2 * span) offered[item] = partial{index};");
            put!(self.out, "SHARED_BARRIER;");
            put!(self.out, "if (item < span && item + span < {items}) {{");
            put!(self.out, "fold_{kind}(&partial{index}, offered[item + span].high, {to});");
            put!(self.out, "fold_{kind}(&partial{index}, offered[item + span].low, {to});");
            self.out.close(2);
            put!(self.out, "if (item == 0) FLUSH({kind}, partial{index}, {to})");
            put!(self.out, "SHARED_BARRIER;");
        }
    }
}
