//! A group on a GPU, in CUDA or OpenCL: its tiles, and the sinks that they share with its strips.
//!
//! Barriers stand outside all conditions, as OpenCL demands.

use super::expression::{ReductionNames, load_scalars, print_stage, to_bits};
use super::source::put;
use super::{Emitter, Launch};
use crate::graph::{AXIS_NAMES, Bounds, Type};
use crate::plan::{Group, Role, Stage};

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

    fn gpu_tiles(&mut self, number: usize, group: &Group) {
        let (target, tiles) = (&self.setting.target, group.tiles.count());
        let (groups, group_size) =
            (tiles.min(TILE_GROUPS_PER_WORKER * target.workers), TILE_ITEMS.min(target.max_group_size));
        self.open_kernel(number, "tiles", Launch { groups, group_size, scratch_words: group.tiles.scratch_words() });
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
        for member in group.stages.kept_by(stage) {
            put!(out, "{} = {};", element(member, [0; 3]), to_bits(group.body[member].ty, &format!("v{}", member.0)));
        }
        self.out = out;
        self.feed_sinks(group, stage, None);
    }

    /// Hands a stage's values to their sinks, if this group owns the point. All such points lie in `known`, if given.
    pub(super) fn feed_sinks(&mut self, group: &Group, stage: &Stage, known: Option<Bounds>) {
        for (index, sink) in stage.sinks(&group.body) {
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
                Some((ReductionNames { term, kind, .. }, to)) => {
                    format!("fold_{kind}(&partial{index}, key_{term}({value}), {to})")
                }
            };
            put!(self.out, "if ({}) {action};", tests.join(" && "));
        }
    }

    /// Folds the work-items' partial results in a tree, so that each group makes one deposit.
    pub(super) fn combine_partials(&mut self, group: &Group, items: usize) {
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
