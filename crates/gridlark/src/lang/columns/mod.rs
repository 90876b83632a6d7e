//! Work that goes up and down each column by itself: loops, arrays and tables.
//!
//! These calls act in the order that they are written, so `script` records them as statements. The arithmetic between
//! them is ordinary nodes. At the end, `safety` adds the checks that `proof` cannot do without.

mod arrays;
mod indices;
mod proof;
mod safety;
mod script;

pub use arrays::{LocalArray, Table};
pub use indices::{Indices, Span};
pub(super) use script::Script;

use super::builder::{Builder, Fault};
use super::convergence::{Limit, Loop, LoopKind};
use super::handle::Handle;
use super::value::Term;
use super::{Axis, Bool, Bundle, Int, Model, Place, Value};
use crate::graph::{Head, Memory, NodeId, Statement, Type};

/// The column that [`Model::columns`] is working on.
#[derive(Clone, Copy, Debug)]
pub struct Column(Handle);

impl Model {
    /// Runs `work` in every column, as column physics needs. A column is the cells that differ only along the `local`
    /// axes, which are never divided between devices. They may be y, z, both or none; vectors run along x.
    ///
    /// `work` runs once, now. It may use any value that has no local axis, and [`read`](Column::read) the others. What it
    /// returns become fields: a value for each column, or a [`profile`](Column::profile).
    ///
    /// ```
    /// # use gridlark::prelude::*;
    /// let model = Model::new(Grid::new([2, 3]));
    /// let mass = (model.index(Axis::X) + model.index(Axis::Y)).to_real();
    /// let above = model.columns([Axis::Y], |column| {
    ///     let sums = column.array([4], model.constant(0.0));
    ///     column.for_each(0..3, |k| sums.set(k + 1, sums.get(k) + column.read(mass, k)));
    ///     column.profile(Place::NODES, |[level]| sums.get(level))
    /// });
    /// model.output("above", above);
    ///
    /// let mut simulation = Program::compile(&model, Device::reference())?.start()?;
    /// assert_eq!(simulation.read::<f64>("above")?, [0.0, 0.0, 0.0, 1.0, 1.0, 3.0, 3.0, 6.0]);
    /// # Ok::<(), gridlark::Error>(())
    /// ```
    #[track_caller]
    pub fn columns<B: Bundle>(&self, local: impl AsRef<[Axis]>, work: impl FnOnce(Column) -> B) -> B {
        self.in_columns(None, local.as_ref(), work)
    }

    /// Like [`Self::columns`], only where `mask` holds, which has no local axis. Those columns are gathered into full
    /// vectors, and the results of the others are zero.
    #[track_caller]
    pub fn columns_where<B: Bundle>(&self, mask: Bool, local: impl AsRef<[Axis]>, work: impl FnOnce(Column) -> B) -> B {
        self.in_columns(Some(mask), local.as_ref(), work)
    }

    #[track_caller]
    fn in_columns<B: Bundle>(&self, mask: Option<Bool>, local: &[Axis], work: impl FnOnce(Column) -> B) -> B {
        let anchor: Bool = self.build(|builder, _| {
            let mask = mask.map(|mask| builder.node(Term::Handle(mask.0))).transpose()?;
            builder.open_script(local, mask)?;
            Ok(builder.constant(Type::Bool, 1))
        });
        let returned = work(Column(anchor.0));
        anchor.0.derive_all(returned, |builder| builder.close_script(returned))
    }
}

impl Column {
    /// A field in this column, with an index for each local axis that it has.
    /// An index out of range fails the run, unless a `select` discards what was read.
    #[track_caller]
    pub fn read<V: Value>(self, field: V, indices: impl Indices) -> V {
        self.0.derive_one(|builder| {
            let field = builder.node(field.term())?;
            let shape = builder.local_shape(builder.graph[field].domain, "a field that a column reads")?;
            let access = builder.access(Memory::Operand(field.0), &shape, &indices.terms())?;
            builder.load(access, field)
        })
    }

    /// A loop over `0..n` or `(0..n).rev()`. Its code is as long for any `n`.
    #[track_caller]
    pub fn for_each(self, span: impl Span, work: impl FnOnce(Int)) {
        let counter = self.0.derive(|builder, _| builder.open_loop(span.ends()));
        work(Int(counter));
        counter.perform(Builder::close_block);
    }

    /// Like [`Self::for_each`], but each round hands values on to the next. Those of the last are returned.
    #[track_caller]
    pub fn fold<B: Bundle>(self, span: impl Span, initial: B, next: impl FnOnce(Int, B) -> B) -> B {
        let carried = self.array([], initial);
        let counter = self.0.derive(|builder, _| builder.open_loop(span.ends()));
        carried.set((), next(Int(counter), carried.get(())));
        counter.perform(Builder::close_block);
        carried.get(())
    }

    /// Does `work` only if `condition` holds. A vector in which it holds nowhere skips it.
    #[track_caller]
    pub fn when(self, condition: Bool, work: impl FnOnce()) {
        let anchor = self.0.perform(|builder| {
            let condition = builder.node(Term::Handle(condition.0))?;
            builder.open_block(|_| Head::If(condition))
        });
        work();
        anchor.perform(Builder::close_block);
    }

    /// Fields that vary along the local axes of `place`, for the column's work to return. `value` is given an index for
    /// each of those axes. It must not be called in a loop or a branch.
    #[track_caller]
    pub fn profile<B: Bundle, const RANK: usize>(self, place: Place, value: impl FnOnce([Int; RANK]) -> B) -> B {
        let (mut counters, mut domain) = (Vec::<NodeId>::new(), None);
        let anchor = self.0.perform(|builder| {
            let placed = *domain.insert(builder.profile_domain(place)?);
            let shape = builder.local_shape(placed, "a profile")?;
            if shape.len() != RANK {
                return Err(Fault::new(format!("this profile has {} local axes, not {RANK}", shape.len())));
            }
            for &(_, length) in shape.iter().rev() {
                counters.insert(0, builder.open_loop((0..length as usize, false))?);
            }
            Ok(())
        });
        let values = value(anchor.in_place_of([Int(anchor); RANK], &counters));
        anchor.derive_all(values, |builder| {
            let (values, domain) = (builder.nodes(values)?, domain.expect("the anchor has a node"));
            let results = values.into_iter().map(|value| builder.store_result(value, domain, &counters));
            let results = results.collect::<Result<_, _>>()?;
            counters.iter().try_for_each(|_| builder.close_block()).map(|()| results)
        })
    }

    /// The column that is being written in the model of `handle`, if there is one.
    #[track_caller]
    pub(super) fn around(handle: Handle) -> Option<Self> {
        let mut is_open = false;
        let anchor = handle.perform(|builder| {
            is_open = builder.script.is_some();
            Ok(())
        });
        is_open.then_some(Self(anchor))
    }

    /// [`Bool::branch`], with its loads and stores in order.
    #[track_caller]
    pub(super) fn branch<B: Bundle>(self, condition: Bool, taken: impl FnOnce() -> B, otherwise: B) -> B {
        let results = self.array([], otherwise);
        let anchor = condition.0.derive(|builder, it| builder.open_block(|_| Head::If(it)).map(|()| it));
        results.set((), taken());
        anchor.perform(Builder::close_block);
        results.get(())
    }

    /// [`Model::repeat_while`], likewise.
    #[track_caller]
    pub(super) fn repeat<B: Bundle>(
        self,
        meaning: Limit,
        limit: Int,
        initial: B,
        condition: impl FnOnce(B) -> Bool,
        next: impl FnOnce(B) -> B,
    ) -> B {
        let mut outer_arrays = 0;
        let none: Int = self.0.derive_one(|builder| {
            outer_arrays = builder.script()?.draft.arrays.len();
            Ok(builder.or_none(None))
        });
        let (carried, rounds_left, failure) = (self.array([], initial), self.array([], limit), self.array([], none));
        // The condition is tested once more after the last round, to tell whether the limit has cut the loop off.
        let tests = if meaning == Limit::IsFailure { limit.max(0).min(i64::MAX - 1) + 1 } else { limit };
        let anchor = tests.0.derive(|builder, it| builder.open_block(|_| Head::While(it)).map(|()| it));
        let (current, left, so_far) = (carried.get(()), rounds_left.get(()), failure.get(()));
        let holds = condition(current);
        let (goes_on, mut parts) = (holds & left.gt(0), None);
        let at_exit: Int = anchor.derive_one(|builder| {
            let (limit, condition) = (builder.node(Term::Handle(limit.0))?, builder.node(Term::Handle(holds.0))?);
            let (stand_ins, initial) = (builder.nodes(current)?, builder.with_precisions(initial)?);
            let whole = Loop { kind: LoopKind::AtPoint, meaning, limit, stand_ins, initial, condition };
            let domain = builder.script()?.draft.domain;
            let failure = builder.failure_to_converge(parts.insert(whole), domain, |_, value| value)?;
            Ok(builder.or_none(failure))
        });
        let so_far = goes_on.select(so_far, so_far.min(at_exit));
        failure.set((), so_far);
        anchor.perform(|builder| {
            builder.node(Term::Handle(goes_on.0)).and_then(|it| builder.write(Statement::Continue(it)))
        });
        let next = next(current);
        let in_round: Int = at_exit.0.derive_one(|builder| {
            let next = builder.nodes(next)?;
            let failures = builder.failures_of_carried_tests(&parts.expect("the anchor has a node"), &next)?;
            builder.earliest(failures.into_iter().map(Some)).map(|failure| builder.or_none(failure))
        });
        failure.set((), so_far.min(in_round));
        rounds_left.set((), left - 1);
        carried.set((), next);
        let mut has_effects = false;
        anchor.perform(|builder| {
            has_effects = builder.script()?.stores_to_first(outer_arrays);
            builder.close_block()
        });

        let (results, failure) = (carried.get(()), failure.get(()));
        failure.0.perform(|builder| {
            let (results, failure) = (builder.nodes((results, failure))?, builder.node(Term::Handle(failure.0))?);
            builder.mark(&results, (meaning == Limit::IsFailure).then_some(failure));
            Ok(())
        });
        if has_effects {
            // What the loop has stored is used whatever becomes of its results, and storing this counts as a use.
            let _ = self.array([], failure);
        }
        results
    }
}
