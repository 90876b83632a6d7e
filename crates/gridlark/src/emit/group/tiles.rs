//! What CPU and GPU tiles share: the table of classes, addresses in scratch, and the edge rules.

use crate::emit::Emitter;
use crate::emit::source::{plus, put};
use crate::emit::spelling::{family, from_bits, loaded_type, operation, to_bits};
use crate::graph::{AXES, AXIS_NAMES, EdgeKind, EdgeRule, Offset, Pointwise, Side, Unary};
use crate::plan::{Group, GroupBody, MemberId, MemberKind, Pipeline};

/// A class's row in the table: its tiles, pitch, plane and slot size; a count, start, size and frame for each axis;
/// each stage's start and length along each axis; and the same for its long loops. All but the class's own start are
/// relative to the tile.
const PER_AXIS: usize = 4;
const STAGE_COLUMNS: usize = 4 + AXES * PER_AXIS;

impl Emitter<'_> {
    /// For tile number `tile`, defines its box (`x0 <= x < x1` and so on) and the layout of its scratch. Opens a block.
    pub(super) fn open_tile(&mut self, group: &Group) {
        let first_row = self.tables.len();
        for class in &group.tiles.classes {
            let (first, frame) = (class.first, class.frame);
            let mut row = vec![
                class.counts.iter().product(),
                frame.length(0),
                frame.length(0) * frame.length(1),
                class.slot_words() as i64,
            ];
            for axis in 0..AXES {
                row.extend([
                    class.counts[axis],
                    first.low[axis],
                    first.length(axis),
                    frame.low[axis] - first.low[axis],
                ]);
            }
            for bounds in class.boxes.iter().chain(&class.loops) {
                row.extend((0..AXES).flat_map(|axis| [bounds.low[axis] - first.low[axis], bounds.length(axis)]));
            }
            self.tables.extend(row.into_iter().map(i64::cast_unsigned));
        }

        put!(self.out, "GLOBAL const i64 *row = tables + {first_row};");
        put!(self.out, "idx rest = tile;");
        put!(
            self.out,
            "for (; rest >= row[0]; row += {}) rest -= row[0];",
            STAGE_COLUMNS + 4 * AXES * group.whole.stages.list.len()
        );
        put!(self.out, "const idx pitch = row[1], plane = row[2], slot = row[3];");
        for (axis, name) in AXIS_NAMES.iter().enumerate() {
            let [count, start, size, frame] =
                [0, 1, 2, 3].map(|column| format!("(idx)row[{}]", 4 + axis * PER_AXIS + column));
            put!(self.out, "const idx {name}0 = {start} + rest % {count} * {size}, {name}1 = {name}0 + {size};");
            put!(self.out, "const idx frame_{name} = {name}0 + {frame};");
            put!(self.out, "rest /= {count};");
        }
        put!(self.out, "{{");
    }

    /// Opens a block in which the stage's box starts at `low_x` and has `length_x` points, and so on.
    pub(super) fn open_tile_stage(&mut self, stage: usize) {
        put!(self.out, "{{");
        for (axis, name) in AXIS_NAMES.iter().enumerate() {
            let column = STAGE_COLUMNS + 2 * (AXES * stage + axis);
            put!(self.out, "const idx low_{name} = {name}0 + (idx)row[{column}], length_{name} = row[{}];", column + 1);
        }
    }

    /// See [`Self::bound_loops`].
    pub(super) fn bound_loops_in_tile(&mut self, whole: &Pipeline, stage: usize) {
        self.bound_loops(whole, stage, None, |axis| {
            let column = STAGE_COLUMNS + 2 * (AXES * (whole.stages.list.len() + stage) + axis);
            let low = format!("{}0 + (idx)row[{column}]", AXIS_NAMES[axis]);
            [low.clone(), format!("{low} + (idx)row[{}]", column + 1)]
        });
    }

    /// The address of a member at `point + offset`, in a tile.
    pub(super) fn tile_address(&self, group: &Group, member: MemberId, point: [&str; 3], offset: Offset) -> String {
        if let MemberKind::Load(field) = group.whole.body[member].kind {
            return self.address(field, point, offset);
        }
        let slot = group.tiles.slots[member.0].expect("what another stage reads is kept");
        let relative = |axis: usize| format!("{} - frame_{}{}", point[axis], AXIS_NAMES[axis], plus(offset[axis]));
        let mut terms = vec![self.in_scratch(group.whole.body[member].ty, &format!("{slot} * slot"))];
        terms.extend(self.has_lanes(&group.whole.body, member).then(|| format!("({})", relative(0))));
        terms.extend(group.whole.body.axes.has(1).then(|| format!("({}) * pitch", relative(1))));
        terms.extend(group.whole.body.axes.has(2).then(|| format!("({}) * plane", relative(2))));
        terms.join(" + ")
    }

    /// False if a member's row is one word, which a CPU must repeat across a vector. A ruled value follows its source,
    /// so that strips and tiles can share their row functions.
    pub(super) fn has_lanes(&self, body: &GroupBody, member: MemberId) -> bool {
        match body[body.without_rules(member)].kind {
            MemberKind::Load(field) => self.plan.values[field].axes.has(0) || self.plan.lanes == 1,
            _ => true,
        }
    }

    /// Writes a vector of a ruled member at `x, y, z`. Lanes after the first are right only until a rule changes.
    pub(super) fn apply_rules(&mut self, group: &Group, member: MemberId) {
        let MemberKind::Edges { source, rules, extent } = &group.whole.body[member].kind else {
            unreachable!("it has no rules")
        };
        let ty = group.whole.body[member].ty;
        let family = family(ty);
        let fetch = |emitter: &Self, from: MemberId| {
            let address = emitter.tile_address(group, from, ["ix", "iy", "iz"], [0; 3]);
            if emitter.has_lanes(&group.whole.body, from) {
                format!("load{family}({address})")
            } else {
                format!("splat{family}(*({address}))")
            }
        };
        put!(self.out, "idx ix = x, iy = y, iz = z, flip = 0;");
        put!(self.out, "{} bits;", loaded_type(ty));
        for rule in rules {
            let (index, points) = (format!("i{}", AXIS_NAMES[rule.axis]), extent.high[rule.axis]);
            let applies = applies(rule, &index, points);
            if let Some(fill) = rule.fill() {
                put!(self.out, "if ({applies}) bits = {}; else {{", fetch(self, fill));
            } else {
                let flip = if rule.negates() { ", flip ^= 1" } else { "" };
                put!(self.out, "if ({applies}) {index} = {}{flip};", image(rule, &index, points));
            }
        }
        put!(self.out, "bits = {};", fetch(self, *source));
        self.out.close(rules.iter().filter_map(EdgeRule::fill).count());
        if rules.iter().any(EdgeRule::negates) {
            let negated = operation(Pointwise::Unary(Unary::Negate), ty, &[&from_bits(ty, "bits")]);
            put!(self.out, "if (flip) bits = {};", to_bits(ty, &negated));
        }
        put!(self.out, "store{family}({}, bits);", self.tile_address(group, member, AXIS_NAMES, [0; 3]));
    }
}

/// [`EdgeRule::applies`] as text.
pub(super) fn applies<Fill>(rule: &EdgeRule<Fill>, index: &str, points: i64) -> String {
    if rule.side == Side::Low { format!("{index} < 0") } else { format!("{index} >= {points}") }
}

/// [`EdgeRule::image`] as text.
pub(super) fn image<Fill: Copy>(rule: &EdgeRule<Fill>, index: &str, points: i64) -> String {
    match rule.kind {
        EdgeKind::Mirror { on_point, .. } => {
            format!("most(0, least({} - {index}, {}))", rule.mirror_sum(on_point, points), points - 1)
        }
        EdgeKind::Wrap => format!("({index} % {points} + {points}) % {points}"),
        EdgeKind::Clamp | EdgeKind::Fill(_) => (if rule.side == Side::Low { 0 } else { points - 1 }).to_string(),
    }
}
