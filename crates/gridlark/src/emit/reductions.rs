//! Where the terms of a reduction gather, and by which of the prelude's functions.

use super::spelling::suffix;
use super::{Accumulator, Emitter};
use crate::graph::{Reducer, Type};
use crate::host::Combine;
use crate::plan::{ValueId, ValueKind, Values};

/// The names under which the prelude does one kind of reduction.
pub(super) struct ReductionNames {
    /// Follows `key_` and `take_`.
    pub term: String,
    /// Follows `fold_` and `deposit_`.
    pub kind: &'static str,
    /// The size of the accumulator.
    pub words: usize,
}

impl ReductionNames {
    pub fn new(values: &Values, id: ValueId) -> Self {
        let ValueKind::Reduce { source, reducer, words, .. } = values[id].kind else {
            unreachable!("only reductions accumulate")
        };
        let ty = values[source].ty;
        let (name, kind) = match (reducer, ty) {
            (Reducer::Min, _) => ("min", "greatest"),
            (Reducer::Max | Reducer::Dirty, _) => ("max", "greatest"),
            (Reducer::Sum, Type::F64 | Type::F32) => ("sum", "exact"),
            // Each term of a tree has a word to itself, which other blocks leave zero.
            (Reducer::Sum | Reducer::Tree(_), _) => ("sum", "total"),
        };
        Self { term: format!("{name}_{}", suffix(ty)), kind, words }
    }

    /// Whether accumulators add up. If not, the greatest holds.
    pub fn is_total(&self) -> bool {
        self.kind != "greatest"
    }
}

impl Emitter<'_> {
    pub(super) fn accumulator(&self, value: ValueId) -> Accumulator {
        let names = ReductionNames::new(&self.plan.values, value);
        let combine = if names.is_total() { Combine::Sum } else { Combine::Max };
        Accumulator { node: self.plan.values[value].node, words: names.words, combine }
    }

    /// If `value` is reduced to a scalar: how, and the address of its accumulator.
    pub(super) fn reduction(&self, value: ValueId) -> Option<(ReductionNames, String)> {
        self.plan.values.reducer(value)?;
        let accumulator = self.plan.storage.scalars.get(&value)? + 1;
        Some((ReductionNames::new(&self.plan.values, value), format!("s + {accumulator}")))
    }
}
