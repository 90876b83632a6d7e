//! Sweeps, and loops over the whole grid.

use std::array::from_fn;

use super::{AXES, Any, Domain, Generator, Known, place, repeat};
use crate::random_models::recipe::language::prelude::*;

impl Generator<'_> {
    /// Values of every type that read each other at earlier points, some of them diagonally or far back.
    pub(super) fn swept(&mut self, known: Known) -> Known {
        let (model, rank, other) = (self.model, self.cells.len(), self.pick());
        let mut signs: [i64; 3] = from_fn(|axis| {
            if axis < rank && !self.periodic[axis] { self.random.choice([1, 1, -1, -1, 0]).unwrap() } else { 0 }
        });
        if self.random.bool() {
            signs = self.last_signs.map(|sign| -sign);
        }
        if signs == [0; 3] {
            return known;
        }
        self.last_signs = signs;
        let joined = self.combine(known, other).domain;
        let is_full = self.random.u8(..4) > 0;
        let domain: Domain =
            from_fn(|axis| joined[axis].or((signs[axis] != 0 || is_full && axis < rank).then_some(false)));
        let source = self.relabel(known, domain).value.real();
        let weight = self.relabel(other, domain).value.real();
        let weight = 0.3 * weight / (1.0 + weight.abs());

        let swept = (0..rank).filter(|&axis| signs[axis] != 0);
        let directions = swept
            .clone()
            .map(|axis| if signs[axis] > 0 { Direction::Forwards } else { Direction::Backwards }(AXES[axis]));
        let beyond = match self.random.u8(..3) {
            0 => self.pattern(domain).real(),
            kind => model.constant(0.5 * f64::from(kind - 1)),
        };
        let beyond = swept
            .clone()
            .filter(|&axis| domain[axis] == Some(true))
            .fold(beyond, |it, axis| it.on(place(domain, axis)));
        let [far, for_count, for_flag] = from_fn(|_| self.earlier(signs));
        let (kind, first_count) = (self.random.u8(..6), self.random.i64(0..2));

        let (how, entry) = ((model, self.strictly(1)), self.table());
        let outside = (beyond, model.constant(0.0), model.constant(first_count), model.constant(kind == 0));
        let (value, flux, count, flag) = model.sweep(directions, outside, |(value, flux, count, flag)| {
            let near = swept.map(|axis| flux.along(AXES[axis], -signs[axis])).reduce(|a, b| a + b).unwrap();
            let (count, flag) = (count.at(&for_count[..rank]), flag.at(&for_flag[..rank]));
            let next = match kind {
                0 => flag.select(source - near, source + near),
                1 => near.lt(source).branch(|| source / (1.0 + near * near), near + 0.1),
                2 => repeat(how, model.constant(300), near + source, |it| it.abs().gt(0.25), |it| -0.5 * it) + source,
                3 => source + (0.5 * value - flux).at(&far[..rank]).to_f32().to_default_precision(),
                4 => source + entry(near) + 0.01 * value.at(&far[..rank]),
                _ => source + near + 0.01 * value.at(&far[..rank]),
            };
            (next, weight * next, 3 * count + Any::Real(next).int(), flag ^ next.lt(source))
        });
        let results =
            [Any::Real(value), Any::Real(source + 0.5 * value), Any::Real(flux), Any::Int(count), Any::Bool(flag)];
        let [first, second] = [3, 5].map(|count| results[self.random.usize(..count)]).map(|it| self.stored(it, domain));
        let offset = from_fn(|_| self.random.i64(-2..=2));
        match self.random.u8(..4) {
            0 => self.combine(first, second),
            1 => {
                let second = self.shift(second, offset);
                self.combine(first, second)
            }
            _ => first,
        }
    }

    fn earlier(&mut self, signs: [i64; 3]) -> [i64; 3] {
        let mut draw = || signs.map(|sign| -sign * self.random.choice([0, 0, 1, 1, 2, 3]).unwrap());
        std::iter::repeat_with(&mut draw).find(|offset| *offset != [0; 3]).unwrap()
    }

    /// A field and a scalar, carried through a few values of any kind. The data decides how often.
    pub(super) fn iterated(&mut self, known: Known) -> Known {
        let (model, outer) = (self.model, self.pool.len());
        let has_cycle = std::mem::take(&mut self.has_cycle);
        let limit = if self.random.bool() { model.step() % 4 } else { model.constant(self.random.i64(2..8)) };
        let largest = |field: Real| if known.domain == [None; 3] { field.abs() } else { field.abs().maximum() };
        let (domain, tests_field) = (known.domain, self.random.bool());
        let goes_on = |(field, score): (Real, Real)| if tests_field { largest(field).gt(0.8) } else { score.lt(2.5) };

        self.loop_depth += 1;
        let (initial, must_converge) = ((known.value.real(), model.constant(0.0)), self.strictly(2));
        let next = |(field, score): (Real, Real)| {
            self.pool.extend([self.stored(Any::Real(score), [None; 3]), self.stored(Any::Real(field), domain)]);
            let mut next = 0.6 * field;
            for _ in 0..self.random.usize(2..7) {
                let derived = self.derive();
                self.pool.push(derived);
                if (0..3).all(|axis| derived.domain[axis].is_none() || domain[axis].is_some()) {
                    let term = self.relabel(derived, domain).value.real();
                    next += 0.1 * term / (1.0 + term.abs());
                }
            }
            (next, score + 0.3 + largest(next).min(0.5))
        };
        let (field, score) = match must_converge {
            true => model.iterate(limit + 4, initial, goes_on, next),
            false => model.iterate_at_most(limit, initial, goes_on, next),
        };
        self.pool.truncate(outer);
        (self.has_cycle, self.loop_depth) = (has_cycle, self.loop_depth - 1);
        self.stored(Any::Real(field + 0.1 * score), domain)
    }
}
