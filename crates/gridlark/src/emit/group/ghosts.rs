//! The kernel that writes edge values into the padding of fields.

use super::tiles::{applies, image};
use crate::emit::source::put;
use crate::emit::spelling::element_of;
use crate::emit::{Emitter, Geometry, LaunchRole};
use crate::graph::{AXIS_NAMES, Bounds, EdgeKind, EdgeRule, Side, Type};
use crate::plan::{Expr, ExprId, Ghosts, Group, ValueId};

const ITEMS: usize = 256;
/// Fewer points are not worth waking a thread for.
const POINTS_PER_THREAD: usize = 4096;

impl Emitter<'_> {
    pub(super) fn ghosts(&mut self, number: usize, group: &Group) {
        let slabs = group.ghosts.iter().flat_map(|ghosts| ghosts.slabs().into_iter().map(move |it| (ghosts, it)));
        match (slabs.collect::<Vec<_>>(), self.setting.target.has_vectors()) {
            (slabs, _) if slabs.is_empty() => {}
            (slabs, true) => self.ghosts_on_cores(number, &slabs),
            (slabs, false) => self.ghosts_on_gpu(number, &slabs),
        }
    }

    /// Each thread takes its share of every slab.
    fn ghosts_on_cores(&mut self, number: usize, slabs: &[(&Ghosts, Bounds)]) {
        let largest = slabs.iter().map(|(ghosts, slab)| slab.count() * ghosts.fields.len()).max().unwrap_or(1);
        let launch = self.spread(largest, POINTS_PER_THREAD);
        self.open_kernel(number, LaunchRole::Ghosts, launch);
        for &(ghosts, slab) in slabs {
            self.open_shared_loop("line", slab.count() / slab.length(0) as usize, launch);
            self.locate_ghost_line(slab);
            for &field in &ghosts.fields {
                put!(self.out, "for (idx x = {}; x < {}; x++) {{", slab.low[0], slab.high[0]);
                self.ghost_point(ghosts, field, slab);
                self.out.close(1);
            }
            self.out.close(1);
        }
        self.out.close(1);
    }

    /// Each slab has work-groups of its own.
    fn ghosts_on_gpu(&mut self, number: usize, slabs: &[(&Ghosts, Bounds)]) {
        let launches: Vec<Geometry> = slabs.iter().map(|(_, slab)| self.spread(slab.count(), ITEMS)).collect();
        self.open_kernel(
            number,
            LaunchRole::Ghosts,
            Geometry { groups: launches.iter().map(|it| it.groups).sum(), ..launches[0] },
        );
        let mut first = 0;
        for (&(ghosts, slab), launch) in slabs.iter().zip(launches) {
            put!(self.out, "if (group < {}) {{", first + launch.groups);
            put!(self.out, "const idx group = GROUP - {first};");
            self.open_shared_loop("point", slab.count(), launch);
            put!(self.out, "const idx line = point / {0}, x = {1} + point % {0};", slab.length(0), slab.low[0]);
            self.locate_ghost_line(slab);
            self.ghost_point(ghosts, ghosts.fields[0], slab);
            self.out.close(1);
            put!(self.out, "return;");
            self.out.close(1);
            first += launch.groups;
        }
        self.out.close(1);
    }

    fn locate_ghost_line(&mut self, slab: Bounds) {
        let ([_, low_y, low_z], height) = (slab.low, slab.length(1));
        put!(self.out, "const idx y = {low_y} + line % {height}, z = {low_z} + line / {height};");
    }

    /// Sets the point `x, y, z` of `slab`.
    fn ghost_point(&mut self, ghosts: &Ghosts, field: ValueId, slab: Bounds) {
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
                    let points = ghosts.extent.high[axis];
                    let is_near = -slab.low[axis] <= points && slab.high[axis] <= 2 * points;
                    let image = match (rule.kind, rule.side) {
                        (EdgeKind::Wrap, Side::Low) if is_near => format!("{name} + {points}"),
                        (EdgeKind::Wrap, Side::High) if is_near => format!("{name} - {points}"),
                        _ => image(rule, name, points),
                    };
                    either(test, image, plain)
                });
            put!(self.out, "const idx i{name} = {index};");
        }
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

    fn uniform(&self, field: ValueId, fill: ExprId) -> String {
        let word = match self.plan.values.exprs[fill] {
            Expr::Constant(word) => format!("{word:#x}UL"),
            Expr::Read { value, .. } => format!("s[{}]", self.plan.storage.scalars[&value]),
            _ => unreachable!("a ghost's fill is a constant or a scalar"),
        };
        element_of(self.plan.values[field].ty, &word)
    }
}
