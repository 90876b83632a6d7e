//! Regions, and integers of few bits.

use std::array::from_fn;

use super::{Any, Generator, Known, place, repeat};
use crate::random_models::recipe::language::prelude::*;

impl Generator<'_> {
    /// A whole model of small bytes. The first state may start with a few large ones, which must not be taken for small.
    pub(super) fn write_automaton(mut self) {
        let (model, rank) = (self.model, self.cells.len());
        let domain = from_fn(|axis| (axis < rank).then_some(false));
        let [noise, other] = [0; 2].map(|_| self.pattern(domain));
        let outlier = self.random.choice([0, 17, 200]).unwrap();
        let level = model.state_as::<u8>("state0", (noise.int() % 61).eq(0).select(outlier, noise.int() & 7));
        let flag = model.state("state1", other.truth());
        let ruled = from_fn(|axis| [axis < rank; 2]);
        let walled = level.edges(self.edges(ruled, domain, model.constant(3), false));
        let flags = flag.edges(self.edges(ruled, domain, model.constant(true), false));
        let (mut next, mut truth) = (level, flag);
        for _ in 0..self.random.usize(3..12) {
            let offset = Vec::from_iter((0..rank).map(|_| self.random.i64(-2..=2)));
            let near = walled.at(&offset[..]);
            match self.random.u8(..12) {
                0 | 1 => next = near + next,
                2 => next = next.min(near) + 3 * near,
                3 => next = next.max(near) ^ level,
                4 => next = (next | near) + (7 - (near & 7)),
                5 | 6 => next = truth.select(next, near),
                7 => truth = truth ^ next.lt(near),
                8 => truth = !truth & next.le(near + 4),
                9 => truth = truth | near.eq(2),
                _ => truth = truth ^ flags.at(&offset[..]),
            }
        }
        model.update(level, next & self.random.choice([1, 7, 7, 255]).unwrap());
        model.update(flag, truth ^ (next & 1).eq(0));
        model.record("watched", model.step().to_real());
        model.output("field", next);
        model.output("total", level.sum());
    }

    /// A loop or a branch, or one inside the other. The rounds differ from point to point.
    pub(super) fn in_region(&mut self, known: Known) -> Known {
        let other = self.pick();
        let (joined, model) = (self.combine(known, other), self.model);
        let (a, b) = (self.relabel(known, joined.domain).value.real(), joined.value.real());
        let limit = match self.random.u8(..4) {
            0 if !self.is_sparse => model.step() % 5 - 1,
            _ => model.constant(self.random.choice([1, 4, 9, 300]).unwrap()),
        };
        let (nests, takes_all) = (self.random.bool(), self.random.bool());
        let (how, entry) = ((model, self.strictly(1)), self.table());
        let repeated = |start: Real| {
            let carried = (start, model.constant(0.25), model.constant(0), model.constant(true));
            let goes_on = |(u, _, count, _): (Real, Real, Int, Bool)| count.lt(b.abs().to_int() % 7 + 2) & u.lt(0.9);
            let (u, older, count, flag) = repeat(how, limit, carried, goes_on, |(u, older, count, flag)| {
                let next = 0.7 * u * older + 0.3 * if takes_all { b } else { entry(u) };
                (if nests { flag.branch(|| next / (1.5 + u * u), next) } else { next }, u, count + 1, flag ^ u.lt(b))
            });
            if takes_all { [u + 0.1 * count.to_real(), flag.select(older, u)] } else { [older, start] }
        };
        let [first, second] = match self.random.bool() {
            true => {
                a.lt(b).branch(|| if nests { repeated(a - b) } else { [a.tanh() * b, b] }, [a, model.constant(0.5)])
            }
            false => repeated(a),
        };
        let [first, second] = [first, second].map(|it| {
            let axes = (0..3).filter(|&axis| joined.domain[axis].is_some());
            Known { value: Any::Real(axes.fold(it, |it, axis| it.on(place(joined.domain, axis)))), ..joined }
        });
        let offset = from_fn(|_| self.random.i64(-1..=1));
        let second = self.shift(second, offset);
        self.combine(first, second)
    }

    /// Integers that the planner can bound, some just within 32 bits and some just beyond.
    pub(super) fn in_few_bits(&mut self, known: Known) -> Known {
        let states = self.pool[3..].iter().take(5).filter(|it| matches!(it.value, Any::Int(_)));
        let known = self.random.choice(states.copied().collect::<Vec<_>>()).unwrap_or(known);
        let bits = self.random.choice([3, 8, 15, 16]).unwrap();
        let a = if self.random.bool() { known.value.int() } else { known.value.int() & ((1 << bits) - 1) };
        let offset = from_fn(|_| self.random.i64(-1..=1));
        let shifted = self.shift(Known { value: Any::Int(a), ..known }, offset);
        let b = shifted.value.int();
        let value = match self.random.u8(..6) {
            0 => ((a - b) * (a - b) + b * b).to_real().to_f32().sqrt().to_int().min(200),
            1 => a.le(b).select(a * b, -(a << 15)) >> 3,
            2 => (a - 3 * b).abs().max(a ^ b),
            3 => a.eq(b | 1).select(7, a - b).to_real().abs().floor().to_int(),
            4 => (a + b) << bits,
            _ => (!a + b) % 5,
        };
        let valid = from_fn(|axis| {
            (known.valid[axis].0.max(shifted.valid[axis].0), known.valid[axis].1.min(shifted.valid[axis].1))
        });
        Known { value: Any::Int(value), valid, ..known }
    }
}
