//! Reductions along one axis, and slices: a worker runs down the line behind each point of the result.

use super::expression::{ReductionNames, element_of, family, from_bits};
use super::source::{plus, put};
use super::{Emitter, Launch, Meeting, Part};
use crate::graph::{AXIS_NAMES, Bounds};
use crate::plan::{Kind, ValueId};

const POINTS_PER_GROUP: usize = 64;

impl Emitter<'_> {
    pub(super) fn collapse(&mut self, number: usize, id: ValueId) {
        let value = &self.plan.values[id];
        let Kind::Reduce { source, reducer, over } = value.kind else { unreachable!("only reductions collapse") };
        let ty = self.plan.values[source].ty;
        let ReductionNames { term, kind, words } = ReductionNames::new(reducer, ty);
        let points = if value.is_shared { value.owned } else { value.held };
        let launch = self.spread(points.count(), POINTS_PER_GROUP);
        let launch = Launch { scratch_words: launch.group_size * words, ..launch };
        self.open_kernel(number, Part::Collapse, launch);

        put!(self.out, "GLOBAL word *const gathered = (GLOBAL word *)scratch + item * {words};");
        put!(self.out, "for (int k = 0; k < {words}; k++) take(gathered + k);");
        self.open_box_loop(id, points, launch);
        let along = self.plan.values[source].axes.without(value.axes).iter().next().expect("one axis is removed");
        let name = AXIS_NAMES[along];
        let element = from_bits(ty, &format!("splat{}(*({}))", family(ty), self.address(source, AXIS_NAMES, [0; 3])));
        put!(self.out, "partial own = no_terms();");
        put!(self.out, "for (idx {name} = {}; {name} < {}; {name}++) {{", over.low[along], over.high[along]);
        put!(self.out, "fold_{kind}(&own, within(0, 0, 1, key_{term}({element})), gathered);");
        self.out.close(1);
        put!(self.out, "FLUSH({kind}, own, gathered)");
        let mut gathered = "gathered".to_owned();
        if value.is_shared {
            put!(self.out, "for (int k = 0; k < {words}; k++) parts[point * {words} + k] = take(gathered + k);");
            self.out.close(2);
            let launch = self.spread(value.held.count(), POINTS_PER_GROUP);
            self.open_kernel(number, Part::Finish, launch);
            self.meet(Meeting::Lines(self.accumulator(id)));
            self.parts_words = self.parts_words.max(value.held.wide_count() * words as u128);
            self.open_box_loop(id, value.held, launch);
            gathered = format!("parts + point * {words}");
        }
        let result = element_of(value.ty, &format!("take_{term}({gathered})"));
        put!(self.out, "*({}) = {result};", self.address(id, AXIS_NAMES, [0; 3]));
        self.out.close(2);
    }

    /// Opens a loop of `point` through `bounds`, and defines its index along each axis of `value`.
    fn open_box_loop(&mut self, value: ValueId, bounds: Bounds, launch: Launch) {
        self.open_shared_loop("point", bounds.count(), launch);
        let mut before = 1;
        for axis in self.plan.values[value].axes.iter() {
            let (name, length, low) = (AXIS_NAMES[axis], bounds.length(axis), plus(bounds.low[axis]));
            put!(self.out, "const idx {name} = point / {before} % {length}{low};");
            before *= length;
        }
    }
}
