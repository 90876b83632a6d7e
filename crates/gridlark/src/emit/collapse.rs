//! Reductions along one axis, and slices: a worker runs down the line behind each point of the result.

use super::reductions::ReductionNames;
use super::source::put;
use super::spelling::{element_of, family, from_bits, operation, to_bits};
use super::{AllReduce, Emitter, Geometry, LaunchRole};
use crate::graph::{AXIS_NAMES, Binary, Pointwise, Reducer, Type};
use crate::plan::{ScalarLayout, ValueId, ValueKind};

const POINTS_PER_GROUP: usize = 64;

impl Emitter<'_> {
    pub(super) fn collapse(&mut self, number: usize, id: ValueId) {
        let value = &self.plan.values[id];
        let ValueKind::Reduce { source, reducer, over, .. } = value.kind else {
            unreachable!("only reductions collapse")
        };
        let ty = self.plan.values[source].ty;
        let ReductionNames { term, kind, words } = ReductionNames::new(&self.plan.values, id);
        let points = if value.is_shared { value.owned } else { value.held };
        // Each work-item has an accumulator, which for a tree is as long as a line.
        let launch = self.spread(points.count(), points.count().clamp(1, POINTS_PER_GROUP));
        let launch = Geometry { scratch_words: launch.group_size * words, ..launch };
        self.open_kernel(number, LaunchRole::Collapse, launch);

        put!(self.out, "GLOBAL word *const gathered = (GLOBAL word *)scratch + item * {words};");
        put!(self.out, "for (int k = 0; k < {words}; k++) take(gathered + k);");
        self.open_box_loop(id, points, launch);
        let along = self.plan.values[source].axes.without(value.axes).iter().next().expect("one axis is removed");
        let name = AXIS_NAMES[along];
        let element = from_bits(ty, &format!("splat{}(*({}))", family(ty), self.address(source, AXIS_NAMES, [0; 3])));
        put!(self.out, "partial own = no_terms();");
        put!(self.out, "for (idx {name} = {}; {name} < {}; {name}++) {{", over.low[along], over.high[along]);
        if let Reducer::Tree(_) = reducer {
            let is_on_grid = !self.plan.values[source].axes.is_points();
            let origin =
                if is_on_grid { format!(" + (idx)s[{}]", ScalarLayout::ORIGIN + along) } else { String::new() };
            put!(self.out, "gathered[{name}{origin}] = word_of(LANE(key_{term}({element}), 0));");
        } else {
            put!(self.out, "fold_{kind}(&own, within(0, 0, 1, key_{term}({element})), gathered);");
        }
        self.out.close(1);
        put!(self.out, "FLUSH({kind}, own, gathered)");
        let mut gathered = "gathered".to_owned();
        if value.is_shared {
            put!(self.out, "for (int k = 0; k < {words}; k++) parts[point * {words} + k] = take(gathered + k);");
            self.out.close(2);
            let launch = self.spread(value.held.count(), POINTS_PER_GROUP);
            self.open_kernel(number, LaunchRole::Finish, launch);
            self.all_reduce_first(AllReduce::Lines(self.accumulator(id)));
            self.module.parts_words = self.module.parts_words.max(value.held.wide_count() * words as u128);
            self.open_box_loop(id, value.held, launch);
            gathered = format!("parts + point * {words}");
        }
        let mut word = format!("take_{term}({gathered})");
        if let Reducer::Tree(op) = reducer {
            self.climb_tree(&gathered, words, op, value.ty);
            word = "take(terms)".to_owned();
        }
        match self.plan.storage.scalars.get(&id) {
            Some(scalar) => put!(self.out, "s[{scalar}] = {word};"),
            None => put!(self.out, "*({}) = {};", self.address(id, AXIS_NAMES, [0; 3]), element_of(value.ty, &word)),
        }
        self.out.close(2);
    }

    /// Leaves the result in the first of `terms`, and the others zero.
    fn climb_tree(&mut self, gathered: &str, count: usize, op: Binary, ty: Type) {
        let [left, right] =
            ["terms[k]", "take(terms + k + span)"].map(|word| from_bits(ty, &format!("splat(double_of({word}))")));
        let combined = to_bits(ty, &operation(Pointwise::Binary(op), ty, &[&left, &right]));
        put!(self.out, "GLOBAL word *const terms = {gathered};");
        put!(
            self.out,
            "for (i64 span = 1; span < {count}; span *= 2) for (i64 k = 0; k + span < {count}; k += 2 * span) {{"
        );
        put!(self.out, "terms[k] = word_of(LANE(({combined}), 0));");
        self.out.close(1);
    }
}
