//! What a model declares: its states and their updates, and what is watched.

use super::{Any, FAR, Generator, Known};
use crate::random_models::recipe::language::prelude::*;

impl Generator<'_> {
    pub(super) fn declare_states(&mut self) -> Vec<(String, Known)> {
        let model = self.model;
        let rate = Any::Real(model.parameter("rate", 0.3));
        let scalars = if self.is_sparse { [rate; 3] } else { [rate, Any::Real(model.time()), Any::Int(model.step())] };
        self.pool.extend(scalars.map(|value| Known { value, domain: [None; 3], valid: [(-FAR, FAR); 3] }));
        let mut states: Vec<(String, Known)> = Vec::new();
        for number in 0..self.random.usize(2..6) {
            let like_another =
                self.random.choice(&states).filter(|_| self.random.u8(..3) == 0).map(|(_, it)| it.domain);
            let (name, domain) =
                (format!("state{number}"), like_another.unwrap_or_else(|| self.some_domain(number == 0)));
            let pattern = self.pattern(domain);
            let value = match self.random.u8(..if number == 0 { 1 } else { 8 }) {
                6 | 7 if domain != [None; 3] => Any::Int(match self.random.u8(..4) {
                    0 => model.state_as::<i32>(&name, pattern.int() << 44 >> 32),
                    1 => model.state_as::<u16>(&name, pattern.int() & 0xffff),
                    _ => model.state_as::<u8>(&name, pattern.int() & 0xff),
                }),
                4 => Any::Int(model.state(&name, pattern.int())),
                5 => Any::Bool(model.state(&name, pattern.truth())),
                _ => Any::Real(model.state(&name, pattern.real())),
            };
            states.push((name, self.stored(value, domain)));
        }
        self.pool.extend(states.iter().map(|(_, state)| *state));
        states
    }

    /// Every derived value reaches some result, so that a fault anywhere shows.
    pub(super) fn update(&mut self, states: &[(String, Known)]) {
        let model = self.model;
        let derived = self.pool[3 + states.len()..].to_vec();
        let mut next: Vec<Real> = states.iter().map(|(_, state)| 0.5 * state.value.real()).collect();
        for known in derived.into_iter().rev().step_by(self.random.usize(1..4)) {
            let holds = |state: &usize| {
                (0..3).all(|axis| known.domain[axis].is_none() || states[*state].1.domain[axis].is_some())
            };
            let state = self.random.choice((0..states.len()).filter(holds).collect::<Vec<_>>()).unwrap();
            let term = self.relabel(known, states[state].1.domain).value.real();
            next[state] += term / (1.0 + term.abs());
        }
        for (number, ((_, state), next)) in states.iter().zip(next).enumerate() {
            let is_twin =
                |other: &&(String, Known)| other.1.domain == state.domain && matches!(other.1.value, Any::Real(_));
            let twin = self.random.choice(states.iter().filter(is_twin).collect::<Vec<_>>());
            match state.value {
                _ if number > 0 && self.random.u8(..8) == 0 => {}
                Any::Real(state) if number > 0 && self.random.u8(..3) == 0 => {
                    model.update(state, twin.unwrap().1.value.real());
                }
                Any::Real(state) => model.update(state, next),
                Any::Int(state) => model.update(state, Any::Real(next).int()),
                Any::Bool(state) => model.update(state, Any::Real(next).truth()),
            }
        }
    }

    /// Declares what is watched.
    pub(super) fn finish(&mut self) {
        let (model, watched) = (self.model, self.pick());
        let watched = self.reduce_all(watched).value;
        model.record("watched", watched.real());
        let _ = model.advance_time(0.125);
        let checked = self.pick().value.truth();
        match self.random.u8(..8) {
            0 | 1 => model.stop_when(model.step().eq(self.random.i64(1..8))),
            2 | 3 => model.require(checked | model.step().lt(self.random.i64(2..10)), "it must hold"),
            _ => {}
        }
        let (field, total) = (self.pick(), self.pick());
        let outputs = [("field", field.value), ("total", self.reduce_all(total).value)];
        for (name, value) in outputs {
            let _ = map!(value, value => { model.output(name, value); value });
        }
    }
}
