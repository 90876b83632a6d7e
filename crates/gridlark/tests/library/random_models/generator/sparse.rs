//! Models that are at rest nearly everywhere. States change only where a wandering spark is, and *followers* hold what
//! is derived from them. So a follower changes just within its own reach of a spark.

use std::array::from_fn;

use super::{Any, Domain, FAR, Generator, Known};
use crate::random_models::recipe::language::prelude::*;

impl Generator<'_> {
    pub(super) fn declare_spark(&mut self) {
        let domain = self.some_domain(true);
        let count: usize = self.cells.iter().product();
        let first = (self.pattern(domain).int() % (count as i64 / 3 + 1)).eq(0);
        let spark = self.stored(Any::Bool(self.model.state("spark", first)), domain);
        let [near, far] = [1, 4].map(|reach| {
            let offset = from_fn(|_| self.random.i64(-reach..=reach));
            let dying = Known {
                value: Any::Bool(spark.value.truth().edges(Edge::value(false))),
                valid: [(-FAR, FAR); 3],
                domain,
            };
            self.shift(dying, offset).value.truth()
        });
        self.model.update(spark.value.truth(), if self.has_cycle { self.model.cycle([near, far]) } else { near });
        self.spark = Some(spark);
    }

    /// Uses the clock, but only where a spark is.
    pub(super) fn by_spark(&mut self, known: Known, domain: Domain) -> Known {
        let (known, spark) = (self.relabel(known, domain), self.relabel(self.spark.unwrap(), domain));
        let (usual, spark, time) = (known.value.real(), spark.value.truth(), self.model.time());
        let value = match self.random.u8(..5) {
            // The factor is sometimes negative, and sometimes zero, which a step that sleeps assumes it is not.
            4 => usual * 0.0 + ((self.model.step() + 2) % 9 - 1).to_real() * spark.select(0.1, -0.0),
            0 => spark.select(usual + time, usual),
            1 => spark.branch(|| 0.5 * usual - time, usual),
            2 => (spark & self.model.step().lt(7)).select(0.3, usual),
            _ => (!spark | (self.model.step() & 1).eq(0)).select(usual, 0.7 - usual),
        };
        self.stored(Any::Real(value), domain)
    }

    pub(super) fn follow(&mut self, states: &[(String, Known)]) {
        let derived = self.pool[3 + states.len()..].to_vec();
        for &(_, state) in states {
            if state.domain[..self.cells.len()].iter().all(Option::is_some) {
                let next = self.by_spark(state, state.domain).value;
                match state.value {
                    Any::Real(state) => self.model.update(state, next.real()),
                    Any::Int(state) => self.model.update(state, next.int()),
                    Any::Bool(state) => self.model.update(state, next.truth()),
                }
            }
        }
        for (number, some) in derived.chunks(derived.len().div_ceil(2)).enumerate() {
            let (name, domain) = (format!("follower{number}"), self.some_domain(true));
            let follower = self.model.state(&name, self.pattern(domain).real());
            let terms = some.iter().map(|&known| self.relabel(known, domain).value.real());
            let next = terms.fold(0.0 * follower.abs(), |sum, term| sum + term / (1.0 + term.abs()));
            self.model.update(follower, next);
        }
        for number in 0..3 {
            let (name, known) = (format!("reduced{number}"), self.pick());
            self.model.record(&name, self.reduce_all(known).value.real());
        }
    }
}
