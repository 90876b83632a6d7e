//! Bounds on sums of unknown integers.
//!
//! Each unknown has lower and upper bounds, which are sums of older unknowns. To bound a sum, its newest unknown is
//! replaced by each of its bounds in turn, until a constant is left. So from `x < x0 + 64` it follows that
//! `x - x0 <= 63` however widely `x0` ranges, which intervals alone would miss.

use std::sync::Arc;

use foldhash::HashMap;
use itertools::Itertools;

/// Products of two sizes cannot overflow it.
pub(super) type Number = i128;

/// The coefficient of each unknown, from the oldest to the newest. None is zero. An empty `Arc` allocates nothing.
type Terms = Arc<[(usize, Number)]>;

#[derive(Clone, Default)]
pub(super) struct Linear {
    constant: Number,
    terms: Terms,
}

/// Both ends are included. `None` is no bound.
pub(super) type Interval = [Option<Number>; 2];

#[derive(Default)]
pub(super) struct Unknowns {
    /// The lower and the upper bounds of each.
    bounds: Vec<[Vec<Linear>; 2]>,
    /// The unknown and the side of each bound that was assumed, in order.
    assumed: Vec<(usize, usize)>,
    /// The least or the greatest value of some terms, for as long as the assumptions stand.
    known: HashMap<(Terms, bool), Option<Number>>,
}

impl Unknowns {
    pub fn bounded_by(&mut self, lower_and_upper: [Vec<Linear>; 2]) -> Linear {
        self.bounds.push(lower_and_upper);
        Linear { constant: 0, terms: [(self.bounds.len() - 1, 1)].into() }
    }

    pub fn within(&mut self, interval: Interval) -> Linear {
        match interval {
            [Some(low), Some(high)] if low == high => low.into(),
            _ => self.bounded_by(interval.map(|end| Vec::from_iter(end.map(Linear::from)))),
        }
    }

    pub fn interval(&mut self, sum: &Linear) -> Interval {
        [-1, 1].map(|sign| self.extreme(sum, sign))
    }

    /// The greatest value of a sum, or with a `sign` of -1 the least.
    fn extreme(&mut self, sum: &Linear, sign: Number) -> Option<Number> {
        let Some((&(newest, coefficient), older)) = sum.terms.split_last() else { return Some(sum.constant) };
        let key = (sum.terms.clone(), sign > 0);
        let of_terms = self.known.get(&key).copied().unwrap_or_else(|| {
            let rest = Linear { constant: 0, terms: older.into() };
            let bounds = &self.bounds[newest][usize::from(coefficient * sign > 0)];
            let substituted: Vec<Linear> = bounds.iter().map(|bound| rest.plus_times(bound, coefficient)).collect();
            let tightest = substituted.iter().filter_map(|it| self.extreme(it, sign)).min_by_key(|end| end * sign);
            self.known.insert(key, tightest);
            tightest
        });
        of_terms.map(|end| end.saturating_add(sum.constant))
    }

    /// Takes it that no fact is negative. Returns false if one must be.
    pub fn assume_all(&mut self, facts: &[Linear]) -> bool {
        facts.iter().all(|fact| {
            let may_hold = self.extreme(fact, 1).is_none_or(|greatest| greatest >= 0);
            self.assume(fact);
            may_hold
        })
    }

    /// A fact becomes a bound on its newest unknown. Leaving one out is always safe.
    fn assume(&mut self, fact: &Linear) {
        if let Some((&(newest, sign @ (1 | -1)), older)) = fact.terms.split_last() {
            let (rest, side) = (Linear { constant: fact.constant, terms: older.into() }, usize::from(sign < 0));
            self.bounds[newest][side].push(rest.times(-sign));
            self.assumed.push((newest, side));
            self.known.clear();
            // From `j <= n - i` and `0 <= j` it follows that `i <= n`.
            if let Some(opposite) = self.bounds[newest][1 - side].iter().find_map(Linear::as_constant) {
                self.assume(&rest.plus(sign * opposite));
            }
        }
    }

    pub fn assumptions(&self) -> usize {
        self.assumed.len()
    }

    /// Keeps only the first so many assumptions.
    pub fn retract_to(&mut self, assumptions: usize) {
        for (unknown, side) in self.assumed.drain(assumptions..) {
            self.bounds[unknown][side].pop();
            self.known.clear();
        }
    }
}

impl Linear {
    pub fn as_constant(&self) -> Option<Number> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn plus(&self, constant: Number) -> Self {
        Self { constant: self.constant.saturating_add(constant), terms: self.terms.clone() }
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus_times(other, -1)
    }

    pub fn times(&self, factor: Number) -> Self {
        Self::default().plus_times(self, factor)
    }

    /// `self + other * factor`.
    pub fn plus_times(&self, other: &Self, factor: Number) -> Self {
        let sum = self.plus(other.constant.saturating_mul(factor));
        if other.terms.is_empty() {
            return sum;
        }
        let scaled = other.terms.iter().map(|&(unknown, coefficient)| (unknown, coefficient.saturating_mul(factor)));
        let sorted = self.terms.iter().copied().merge(scaled);
        let added = sorted.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
        Self { terms: added.filter(|term| term.1 != 0).collect(), ..sum }
    }
}

impl From<Number> for Linear {
    fn from(constant: Number) -> Self {
        Self { constant, terms: Terms::default() }
    }
}

pub(super) fn hull([low, high]: Interval, [other_low, other_high]: Interval) -> Interval {
    [low.min(other_low), high.zip(other_high).map(|(a, b)| a.max(b))]
}
