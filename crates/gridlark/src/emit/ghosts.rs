//! The kernel that writes edge values into the padding of fields.

use super::expression::element_of;
use super::source::put;
use super::tiles::{applies, image};
use super::{Emitter, Part};
use crate::graph::{AXIS_NAMES, Bounds, EdgeRule, Type};
use crate::plan::{Expr, ExprId, Ghosts, Group, ValueId};

const ITEMS: usize = 256;
/// Fewer points are not worth waking a thread for.
const POINTS_PER_THREAD: usize = 4096;

impl Emitter<'_> {
    pub(super) fn ghosts(&mut self, number: usize, group: &Group) {
        let slabs = || group.ghosts.iter().flat_map(|ghosts| ghosts.slabs().into_iter().map(move |it| (ghosts, it)));
        let Some(largest) = slabs().map(|(_, slab)| slab.count()).max() else { return };
        let has_vectors = self.setting.target.has_vectors();
        let launch = self.spread(largest, if has_vectors { POINTS_PER_THREAD } else { ITEMS });
        self.open_kernel(number, Part::Ghosts, launch);
        for (ghosts, slab) in slabs() {
            let ([low_x, low_y, low_z], [width, height]) = (slab.low, [0, 1].map(|axis| slab.length(axis)));
            if has_vectors {
                self.open_shared_loop("line", slab.count() / width as usize, launch);
                put!(self.out, "for (idx x = {low_x}; x < {}; x++) {{", slab.high[0]);
            } else {
                self.open_shared_loop("point", slab.count(), launch);
                put!(self.out, "const idx line = point / {width}, x = {low_x} + point % {width};");
            }
            put!(self.out, "const idx y = {low_y} + line % {height}, z = {low_z} + line / {height};");
            self.ghost_point(ghosts, slab);
            self.out.close(if has_vectors { 2 } else { 1 });
        }
        self.out.close(1);
    }

    /// Sets the point `x, y, z` of `slab` in each field.
    fn ghost_point(&mut self, ghosts: &Ghosts, slab: Bounds) {
        // Each rule that applies to some of the slab, with its test unless it applies to all.
        let mut rules: Vec<(&EdgeRule<ExprId>, Option<String>)> = Vec::new();
        for rule in &ghosts.rules {
            let (axis, points) = (rule.axis, ghosts.extent.high[rule.axis]);
            match [slab.low[axis], slab.high[axis] - 1].map(|end| rule.applies(end, points)) {
                [false, false] => {}
                [true, true] => rules.push((rule, None)),
                _ => rules.push((rule, Some(applies(rule, AXIS_NAMES[axis], points)))),
            }
        }
        let either = |test: &Option<String>, ruled: String, plain: String| match test {
            Some(test) => format!("({test} ? {ruled} : {plain})"),
            None => ruled,
        };
        for (axis, name) in AXIS_NAMES.into_iter().enumerate() {
            let index =
                rules.iter().filter(|(rule, _)| rule.axis == axis).fold(name.to_owned(), |plain, (rule, test)| {
                    either(test, image(rule, name, ghosts.extent.high[axis]), plain)
                });
            put!(self.out, "const idx i{name} = {index};");
        }
        for &field in &ghosts.fields {
            let inside = format!("*({})", self.address(field, ["ix", "iy", "iz"], [0; 3]));
            let value = rules.iter().rev().fold(inside, |value, (rule, test)| match rule.fill() {
                Some(fill) => either(test, self.uniform(field, fill), value),
                None if !rule.negates() => value,
                None if self.plan.values[field].ty == Type::Int => {
                    either(test, format!("double_of(0 - word_of({value}))"), value)
                }
                None => either(test, format!("-({value})"), value),
            });
            put!(self.out, "*({}) = {value};", self.address(field, AXIS_NAMES, [0; 3]));
        }
    }

    fn uniform(&self, field: ValueId, fill: ExprId) -> String {
        let word = match self.plan.values.exprs[fill] {
            Expr::Constant(word) => format!("{word:#x}UL"),
            Expr::Read { value, .. } => format!("s[{}]", self.plan.storage.scalars[&value]),
            _ => unreachable!("a ghost's fill is a constant or a scalar"),
        };
        element_of(self.plan.values[field].ty, &word)
    }
}
