//! A group on a GPU, in CUDA or OpenCL: its tiles, and the sinks that they share with its strips.
//!
//! No barrier stands under a condition that differs within a work-group.

use super::stage::print_stage;
use super::{role_of, tasks_of};
use crate::emit::reductions::ReductionNames;
use crate::emit::source::put;
use crate::emit::spelling::to_bits;
use crate::emit::{Emitter, Geometry};
use crate::graph::{AXIS_NAMES, Bounds, Type};
use crate::plan::{Group, GroupBody, Job, MemberKind, Stage};

const TILE_ITEMS: usize = 256;
/// Each group of tiles has scratch of its own, so there are no more groups than can run at once.
const TILE_GROUPS_PER_WORKER: usize = 8;

impl Emitter<'_> {
    /// The first work-groups take the tiles, whose many barriers then pass while strips keep the device busy.
    pub(super) fn gpu_group(&mut self, number: usize, group: &Group, job: Job) {
        let (strips, strip_count, tiles) = tasks_of(group, job);
        let tile_groups = tiles.min(TILE_GROUPS_PER_WORKER * self.setting.target.workers);
        let group_size = strips.map_or(self.items(TILE_ITEMS), |strips| strips.items() as usize);
        let scratch_words = if tiles > 0 { group.tiles.scratch_words() } else { 0 };
        let groups = tile_groups + strip_count;
        // Only the groups that take tiles have scratch.
        let needed = self.module.scratch_words.max(tile_groups as u128 * scratch_words as u128);
        self.open_kernel(number, role_of(job, false, 0), Geometry { groups, group_size, scratch_words });
        self.module.scratch_words = needed;

        strips.inspect(|strips| self.declare_rings(group.core(), strips));
        let body = if tiles > 0 { &group.whole.body } else { &group.core().body };
        self.load_scalars_of(body, body.ids());
        self.start_partials(body);
        if tiles > 0 {
            put!(
                self.out,
                "if (group < {tile_groups}) for (idx place = group; place < {}; place += {tile_groups}) {{",
                self.list_word(1, tiles)
            );
            put!(self.out, "const idx tile = {};", self.listed("place", true));
            self.gpu_tile(group, group_size);
            self.out.close(1);
        }
        if let Some(strips) = strips {
            put!(
                self.out,
                "if (group >= {tile_groups} && group < {tile_groups} + {}) {{",
                self.list_word(0, strip_count)
            );
            put!(self.out, "const idx strip = {};", self.listed(&format!("group - {tile_groups}"), false));
            self.gpu_strip(group.core(), strips);
            self.out.close(1);
        }
        self.combine_partials(body, group_size);
        self.out.close(1);
    }

    pub(super) fn gpu_tile(&mut self, group: &Group, group_size: usize) {
        self.open_tile(group);
        for (index, stage) in group.whole.stages.list.iter().enumerate() {
            self.open_tile_stage(index);
            put!(self.out, "for (idx point = item; point < length_x * length_y * length_z; point += {group_size}) {{");
            put!(self.out, "const idx line = point / length_x, x = low_x + point - line * length_x;");
            match group.whole.body.axes.has(2) {
                true => put!(self.out, "const idx y = low_y + line % length_y, z = low_z + line / length_y;"),
                false => put!(self.out, "const idx y = low_y + line, z = 0;"),
            }
            self.bound_loops_in_tile(&group.whole, index);
            self.tile_stage(group, stage);
            self.out.close(2);
            if group.whole.stages.list.get(index + 1).is_none_or(|next| next.level != stage.level) {
                put!(self.out, "GLOBAL_BARRIER;");
            }
        }
        self.out.close(1);
    }

    fn tile_stage(&mut self, group: &Group, stage: &Stage) {
        if matches!(group.whole.body[stage.members[0]].kind, MemberKind::Edges { .. }) {
            return self.apply_rules(group, stage.members[0]);
        }
        let mut out = std::mem::take(&mut self.out);
        let element = |member, offset| format!("*({})", self.tile_address(group, member, AXIS_NAMES, offset));
        // Slots may overlap as far as the compiler knows, so a store would hold up every later load.
        print_stage(&mut out, self.plan, &group.whole.body, stage, &element, &|_, _| {});
        for member in group.whole.stages.kept_by(stage) {
            let bits = to_bits(group.whole.body[member].ty, &format!("v{}", member.0));
            put!(out, "{} = {bits};", element(member, [0; 3]));
        }
        self.out = out;
        let owned = AXIS_NAMES.map(|name| format!("{name} >= {name}0 && {name} < {name}1"));
        self.feed_sinks(&group.whole.body, stage, &owned.join(" && "), group.whole.body.cover);
    }

    /// Hands a stage's values to their sinks, if the point is `owned`. All such points lie in `area`.
    pub(super) fn feed_sinks(&mut self, body: &GroupBody, stage: &Stage, owned: &str, area: Bounds) {
        for (index, sink) in stage.sinks(body) {
            let mut tests = vec![owned.to_owned()];
            tests.extend((0..AXIS_NAMES.len()).filter_map(|axis| self.clip(sink, area, axis)));
            let (ty, value) = (body[sink.member].ty, format!("v{}", sink.member.0));
            let own = |(names, shared)| (names, if self.is_sleeper { format!("gathered{index}") } else { shared });
            let action = match self.reduction(sink.target).map(own) {
                Some(_) if self.stirs(sink) => format!("stir(&partial{index}, {value}, x, y, z)"),
                None => format!("*({}) = {}", self.address(sink.target, AXIS_NAMES, [0; 3]), to_bits(ty, &value)),
                // The first deposit settles a truth, so later ones only look.
                Some((names, to)) if ty == Type::Bool && !self.is_sleeper => {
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
    fn combine_partials(&mut self, body: &GroupBody, items: usize) {
        let sinks = body.numbered_sinks().filter(|(_, sink)| body[sink.member].ty != Type::Bool);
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
