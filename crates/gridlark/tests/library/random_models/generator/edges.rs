//! Reads at offsets, and the edge rules and index ranges that keep those valid.

use std::array::from_fn;

use super::{AXES, Any, Domain, FAR, Generator, Known, place};
use crate::random_models::recipe::language::prelude::*;

impl Generator<'_> {
    /// Adds the edge rules that it takes to be readable on `domain`'s extent, moved by `offset`.
    fn readable(&mut self, known: Known, domain: Domain, offset: [i64; 3]) -> Known {
        let lacks = from_fn(|axis| {
            [offset[axis] < known.valid[axis].0, self.points(domain, axis) + offset[axis] > known.valid[axis].1]
        });
        if lacks == [[false; 2]; 3] { known } else { self.with_edges(known, lacks) }
    }

    pub(super) fn shift(&mut self, known: Known, offset: [i64; 3]) -> Known {
        let offset: [i64; 3] = from_fn(|axis| if axis < self.cells.len() { offset[axis] } else { 0 });
        let known = self.readable(known, known.domain, offset);
        let valid = from_fn(|axis| (known.valid[axis].0 - offset[axis], known.valid[axis].1 - offset[axis]));
        Known { value: map!(known.value, value => value.at(&offset[..self.cells.len()])), valid, ..known }
    }

    pub(super) fn relabel(&mut self, known: Known, domain: Domain) -> Known {
        let known = self.readable(known, domain, [0; 3]);
        let changed = (0..3).filter(|&axis| domain[axis] != known.domain[axis]);
        let value = changed.fold(known.value, |value, axis| map!(value, value => value.on(place(domain, axis))));
        Known { value, domain, ..known }
    }

    pub(super) fn with_edges(&mut self, known: Known, required: [[bool; 2]; 3]) -> Known {
        let ruled = required.map(|sides| sides.map(|is_required| is_required || self.random.u8(..4) > 0));
        let valid = from_fn(|axis| {
            (
                if ruled[axis][0] { -FAR } else { known.valid[axis].0 },
                if ruled[axis][1] { FAR } else { known.valid[axis].1 },
            )
        });
        let suits = |fill: &&Known| {
            (0..3).all(|axis| fill.domain[axis].is_none_or(|own| Some(own) == known.domain[axis]))
                && fill.valid.iter().all(|&(low, high)| low < -FAR / 2 && high > FAR / 2)
        };
        let mut fills: Vec<Any> = self.pool.iter().filter(suits).map(|fill| fill.value).collect();
        fills.extend([Any::Real(self.model.constant(0.5)), self.pattern(known.domain)]);
        let fill = self.random.choice(fills).unwrap().like(known.value);
        let value = match known.value {
            Any::Real(value) => Any::Real(value.edges(self.edges(ruled, known.domain, fill.real(), true))),
            Any::Int(value) => Any::Int(value.edges(self.edges(ruled, known.domain, fill.int(), true))),
            Any::Bool(value) => Any::Bool(value.edges(self.edges(ruled, known.domain, fill.truth(), false))),
        };
        // A rule that nothing reads past may not be put under another, and rules on rules are worth testing.
        for offset in [[-1; 3], [1; 3]] {
            let _ = map!(value, value => value.at(&offset[..self.cells.len()]));
        }
        Known { value, valid, ..known }
    }

    pub(super) fn edges<V: Value + 'static>(
        &mut self,
        ruled: [[bool; 2]; 3],
        domain: Domain,
        fill: Var<V>,
        has_sign: bool,
    ) -> Edges<V> {
        let all = [
            Edge::value(fill),
            Edge::clamp(),
            Edge::mirror(),
            Edge::mirror_on_point(),
            Edge::negated_mirror(),
            Edge::negated_mirror_on_point(),
        ];
        let mut some = || all[self.random.usize(..if has_sign { 6 } else { 4 })];
        let rules = ruled.map(|sides| sides.map(|is_ruled| is_ruled.then(&mut some)));
        (0..3).filter(|&axis| domain[axis].is_some() && !self.periodic[axis]).fold(Edges::new(), |edges, axis| {
            let edges = rules[axis][0].map_or(edges, |rule| edges.low(AXES[axis], rule));
            rules[axis][1].map_or(edges, |rule| edges.high(AXES[axis], rule))
        })
    }

    /// Reads at an offset with no edge rule, and has a select keep that read off the wall.
    pub(super) fn by_index_range(&mut self, known: Known) -> Known {
        let is_walled = |axis: &usize| known.domain[*axis].is_some() && !self.periodic[*axis];
        let walled: Vec<usize> = (0..3).filter(is_walled).collect();
        let Some(axis) = self.random.choice(walled) else { return known };
        let other = self.pick();
        let wall = self.combine(known, other);
        let known = self.readable(known, known.domain, [0; 3]);
        let (index, points) =
            (self.model.index(AXES[axis]).on(place(known.domain, axis)), self.points(known.domain, axis));
        let (depth, is_low) = (self.random.choice([1, 1, 2, 3, points / 2 + 1]).unwrap(), self.random.bool());
        let is_near = match (is_low, self.random.u8(..3)) {
            (true, 0) => index.lt(depth),
            (true, 1) => (index - depth).lt(0) | index.eq(self.random.i64(0..points)),
            (true, _) => !index.ge(1).along(AXES[axis], 1 - depth),
            (false, 0) => index.gt(points - 1 - depth),
            (false, 1) => index.along(AXES[axis], depth).ge(points),
            (false, _) => !((depth + index).le(points - 1) & (index.ne(0) | wall.value.truth())),
        };
        let usual = known.value.real().along(AXES[axis], if is_low { -depth } else { depth });
        let wall_value = if self.random.u8(..5) == 0 { self.model.constant(0.0) } else { wall.value.real() };
        let value = match self.random.bool() {
            true => is_near.select(wall_value, usual),
            false => (!is_near).select(usual, wall_value),
        };
        let value =
            (0..3).filter(|&axis| wall.domain[axis].is_some()).fold(value, |it, axis| it.on(place(wall.domain, axis)));
        self.stored(Any::Real(value), wall.domain)
    }
}
