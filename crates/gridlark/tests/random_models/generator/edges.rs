//! Reads at offsets, and the edge rules and index ranges that keep those valid.

use std::array::from_fn;

use gridlark::Value;
use gridlark::prelude::*;

use super::{AXES, Any, Domain, FAR, Generator, Known, place};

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

    fn edges<V: Value>(&mut self, ruled: [[bool; 2]; 3], domain: Domain, fill: V, has_sign: bool) -> Edges<V> {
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
}
