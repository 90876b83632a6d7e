//! Arithmetic at a point.

use std::array::from_fn;

use super::{AXES, Any, Domain, Generator, Known, place};
use crate::random_models::recipe::language::prelude::*;

impl Generator<'_> {
    /// A scrambled function of the indices and the time, which can be read anywhere.
    pub(super) fn pattern(&mut self, domain: Domain) -> Any {
        self.scrambled(if self.is_sparse { self.model.constant(0) } else { self.model.step() }, domain)
    }

    /// A costly function of the indices and of a parameter.
    pub(super) fn invariant(&mut self, domain: Domain) -> Any {
        Any::Real((self.scrambled(self.model.constant(0), domain).real() + self.pool[0].value.real()).tanh())
    }

    /// Gives an entry of a table for any number. Some of its indices are out of range.
    pub(super) fn table(&mut self) -> impl Fn(Real) -> Real + Copy + use<> {
        let entries = Vec::from_iter((0..15).map(|k| f64::from(k * k % 17) / 20.0 - 0.3));
        let table = *self.table.get_or_insert_with(|| self.model.table("table", [5, 3], &entries));
        move |number: Real| table.at(((9.0 * number).to_int(), Any::Real(number).int() % 4))
    }

    fn scrambled(&mut self, seed: Int, domain: Domain) -> Any {
        let mut hash = seed + self.random.i64(..);
        for axis in (0..3).filter(|&axis| domain[axis].is_some()) {
            hash = (hash + self.model.index(AXES[axis]).on(place(domain, axis))) * (self.random.i64(..) | 1);
        }
        Any::Real((hash >> 20).to_real() * 2_f64.powi(-42))
    }

    pub(super) fn unary(&mut self, value: Any) -> Any {
        match (value, self.random.u8(..8)) {
            (Any::Real(a), 6) => Any::Real((a.to_f32() * 0.3 + 0.1).to_default_precision()),
            (Any::Real(a), 7) if self.random.bool() => Any::Real((a.to_f64() / 0.7).to_default_precision()),
            (Any::Real(a), 7) => Any::Real(a.tanh()),
            (Any::Real(a), 0) => Any::Real(-a),
            (Any::Real(a), 1) => Any::Real(a.abs().sqrt()),
            (Any::Real(a), 2) => Any::Real((a * 64.0).floor() / 64.0),
            (Any::Real(_), 3) => Any::Int(value.int()),
            (Any::Real(a), 4) => Any::Real(1.0 / (0.5 + a * a)),
            (Any::Real(a), 5) if self.pool.len().is_multiple_of(2) => Any::Real(a + self.table()(a)),
            (Any::Int(a), 0) => Any::Int(!a),
            (Any::Int(a), 1) => Any::Int(a.abs() >> 1),
            (Any::Bool(a), 0..3) => Any::Bool(!a),
            _ => Any::Bool(value.truth()),
        }
    }

    pub(super) fn combine(&mut self, left: Known, right: Known) -> Known {
        let domain = from_fn(|axis| left.domain[axis].or(right.domain[axis]));
        let right = self.relabel(right, from_fn(|axis| right.domain[axis].and(domain[axis])));
        let (a, b) = (left.value.real(), right.value.real());
        let value = match (left.value, self.random.u8(..12)) {
            (_, 11) if self.has_cycle => Any::Real(self.model.cycle([a, b])),
            (Any::Int(a), 0..3) => Any::Int(a * 3 - right.value.int()),
            (Any::Int(a), 3) => Any::Int(a / right.value.int() + a.min(right.value.int())),
            (Any::Bool(a), 0..3) => Any::Bool(a ^ right.value.truth()),
            (Any::Bool(when), 3..6) => Any::Real(when.select(b, 1.0 - b)),
            (_, 0 | 1) => Any::Real(a + 0.5 * b),
            (_, 2 | 3) => Any::Real(a - b),
            (_, 4) => Any::Real(a * b - 0.25),
            (_, 5) if self.pool.len().is_multiple_of(4) => Any::Real(0.3 * a.atan2(b)),
            (_, 5) => Any::Real(a / (1.0 + b * b)),
            (_, 6) => Any::Real(a.min(b) + 0.1 * a.max(b)),
            (_, 7) => Any::Bool(a.lt(b)),
            (_, 8) => Any::Real(a.le(b).select(a.mul_add(0.5, b), a * 0.3)),
            _ => Any::Real(0.7 * a - b * 0.6),
        };
        let valid =
            from_fn(|axis| (left.valid[axis].0.max(right.valid[axis].0), left.valid[axis].1.min(right.valid[axis].1)));
        Known { value, domain, valid }
    }
}
