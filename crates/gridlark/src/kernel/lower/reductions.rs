//! Reductions whose result does not depend on the order of their terms. `prelude/reductions.h` says how.

use super::{Context, scalar_word};
use crate::graph::{Reducer, Type};
use crate::host::{Accumulator, Combine};
use crate::kernel::ir::{Builder, Data, Expr, Space};
use crate::plan::{ValueId, ValueKind};

#[derive(Clone, Copy)]
pub(super) struct Reduction {
    pub value: ValueId,
    pub reducer: Reducer,
    /// That of its terms.
    pub ty: Type,
    /// The prelude's names for how its terms become keys, and for how those are combined.
    keys: &'static str,
    pub combiner: &'static str,
    /// Whether a worker keeps a batch of terms in place of a partial result.
    pub has_batch: bool,
    /// The size of its accumulator.
    pub words: usize,
}

impl Reduction {
    pub fn of(cx: Context, value: ValueId) -> Option<Self> {
        let ValueKind::Reduce { source, reducer, words, .. } = cx.values[value].kind else { return None };
        let ty = cx.values[source].ty;
        let extreme = if ty == Type::Bool { "either" } else { "greatest" };
        let (keys, combiner) = match reducer {
            Reducer::Min => ("min", extreme),
            Reducer::Max | Reducer::Dirty => ("max", extreme),
            Reducer::Sum if ty.is_float() => ("sum", "exact"),
            // Each term of a tree has a word to itself, which other blocks leave zero.
            Reducer::Sum | Reducer::Tree(_) => ("sum", "total"),
        };
        Some(Self { value, reducer, ty, keys, combiner, has_batch: cx.is_cpu && combiner == "exact", words })
    }

    /// The same, but an exact sum only bounds its error, and so needs no accumulator.
    pub fn bounded(self) -> Self {
        if self.is_real_sum() { Self { combiner: "bounded", has_batch: false, ..self } } else { self }
    }

    pub fn is_real_sum(self) -> bool {
        self.reducer == Reducer::Sum && self.ty.is_float()
    }

    /// The vectors of a partial result that are in use.
    pub fn parts(self) -> usize {
        match self.combiner {
            "bounded" => 3,
            "exact" => 2,
            _ => 1,
        }
    }

    /// The address of a partial result with no terms yet.
    pub fn new_partial(self, b: &mut Builder) -> Expr {
        let partial = b.array("terms", Space::Private, if self.has_batch { Data::Batch } else { Data::Partial }, 1);
        if self.has_batch {
            b.clear_batch(partial)
        } else {
            b.store(partial, Expr::no_terms())
        }
        partial
    }

    /// Whether accumulators add up, word by word. If not, the greatest holds.
    pub fn is_total(self) -> bool {
        matches!(self.reducer, Reducer::Sum | Reducer::Tree(_))
    }

    pub fn key(self, term: Expr) -> Expr {
        Expr::key(self.keys, self.ty, term)
    }

    /// Adds a vector of keys to the partial result at an address.
    pub fn fold(self, b: &mut Builder, partial: Expr, keys: Expr, accumulator: Expr) {
        if self.has_batch {
            b.fold_batch(partial, keys, accumulator)
        } else {
            b.fold(self.combiner, partial, keys, accumulator)
        }
    }

    /// Adds another partial result, which is given part by part, to the one at an address.
    pub fn merge(self, b: &mut Builder, partial: Expr, other: &[Expr], accumulator: Expr) {
        let part = |part: usize| other.get(part).copied().unwrap_or(Expr::zero(Data::Vector(Type::F64)));
        b.merge(self.combiner, partial, Expr::partial_of(part(0), part(1), part(2)), accumulator);
    }

    /// Adds the partial result at an address to the accumulator.
    pub fn flush(self, b: &mut Builder, partial: Expr, accumulator: Expr) {
        if self.has_batch {
            return b.flush_batch(partial, accumulator);
        }
        b.when(Expr::has_terms(partial.load()), |b| b.flush(self.combiner, partial.load(), accumulator));
    }

    /// Adds one word of an accumulator to that of another.
    pub fn deposit_word(self, b: &mut Builder, to: Expr, word: Expr) {
        b.deposit(if self.is_total() { "total" } else { "greatest" }, to, word);
    }

    /// Reads the result from an accumulator, and leaves that zero.
    pub fn take(self, accumulator: Expr) -> Expr {
        if self.is_real_sum() { Expr::take_sum(accumulator) } else { self.result(Expr::take_word(accumulator)) }
    }

    /// The result that a key stands for, unless this is a sum of reals.
    pub fn result(self, key: Expr) -> Expr {
        Expr::result(self.keys, self.ty, key)
    }

    /// If it gives a scalar, the word among the scalars at which the accumulator that all workers share starts.
    pub fn first_word(self, cx: Context) -> usize {
        cx.plan.storage.scalars[&self.value] + 1
    }

    /// The address of that accumulator.
    pub fn shared(self, cx: Context) -> Expr {
        scalar_word(self.first_word(cx))
    }

    /// What the host needs to put the accumulators of several blocks together.
    pub fn accumulator(self, cx: Context) -> Accumulator {
        let combine = if self.is_total() { Combine::Sum } else { Combine::Max };
        Accumulator { node: cx.values[self.value].node, words: self.words, combine }
    }
}
