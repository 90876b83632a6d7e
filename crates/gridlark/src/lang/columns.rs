//! Work that goes up and down each column by itself: loops, arrays and tables.

use std::iter::Rev;
use std::ops::Range;

use super::bundle::{flatten, require_same_lengths};
use super::{Bool, Bundle, Handle, Input, Int, Model, ModelId, Operand, Real, Value};
use crate::build::{Axis, Builder, Place};

/// The column that [`Model::columns`] is working on.
#[derive(Clone, Copy, Debug)]
pub struct Column(ModelId);

/// An array that one column has to itself, to the end of the loop or branch that made it. Each element is a [`Bundle`].
///
/// An index out of range fails the run, unless a `select` discards what was read.
#[derive(Clone, Copy, Debug)]
pub struct LocalArray<B> {
    model: ModelId,
    /// Handles that name an array for each value of the bundle.
    parts: B,
}

/// Numbers to look up, from [`Model::table`].
#[derive(Clone, Copy, Debug)]
pub struct Table(Real);

impl Model {
    /// Runs `work` in every column, as column physics needs. A column is the cells that differ only along the `local`
    /// axes, which are never divided between devices. They may be y, z, both or none; vectors run along x.
    ///
    /// `work` runs once, now. It may use any value that has no local axis, and [`read`](Column::read) the others. What
    /// it returns become fields: a value for each column, or a [`profile`](Column::profile).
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
        self.id.call(&[], |builder, _| builder.begin_columns(local.as_ref(), None));
        Column(self.id).give(&work(Column(self.id)))
    }

    /// Like [`Self::columns`], only where `mask` holds, which has no local axis. Those columns are gathered into full
    /// vectors, and the results of the others are zero.
    #[track_caller]
    pub fn columns_where<B: Bundle>(&self, mask: Bool, local: impl AsRef<[Axis]>, work: impl FnOnce(Column) -> B) -> B {
        self.id.call(&[mask.input()], |builder, nodes| builder.begin_columns(local.as_ref(), Some(nodes[0])));
        Column(self.id).give(&work(Column(self.id)))
    }

    /// Declares a table with up to three indices, the first of which runs fastest in `values`. It is a state in the
    /// default precision, so a simulation can write other values without recompiling.
    #[track_caller]
    pub fn table(&self, name: &str, shape: impl AsRef<[usize]>, values: &[f64]) -> Table {
        Table(self.id.value(&[], |builder, _| builder.table(name, shape.as_ref(), values)))
    }
}

impl Table {
    /// The entry at these indices, each of which is clamped to its range. They may be scalars or fields, and may be
    /// computed in a loop, a branch, a sweep or a column.
    #[track_caller]
    pub fn at(self, indices: impl Indices) -> Real {
        let inputs = [vec![self.0.input()], indices.inputs()].concat();
        ModelId::of(&inputs).value(&inputs, |builder, nodes| builder.entry(nodes[0], &nodes[1..]))
    }
}

impl Column {
    /// A field in this column, with an index for each local axis that it has.
    /// An index out of range fails the run, unless a `select` discards what was read.
    #[track_caller]
    pub fn read<V: Value>(self, field: V, indices: impl Indices) -> V {
        let inputs = [vec![field.input()], indices.inputs()].concat();
        self.0.value(&inputs, |builder, nodes| builder.read(nodes[0], &nodes[1..]))
    }

    /// An entry of a table. Each index is clamped to its range.
    #[track_caller]
    pub fn look_up(self, table: Table, indices: impl Indices) -> Real {
        let inputs = [vec![table.0.input()], indices.inputs()].concat();
        self.0.value(&inputs, |builder, nodes| builder.look_up(nodes[0], &nodes[1..]))
    }

    /// A loop over `0..n` or `(0..n).rev()`. Its code is as long for any `n`.
    #[track_caller]
    pub fn for_each(self, span: impl Span, work: impl FnOnce(Int)) {
        self.fold(span, NOTHING, |counter, nothing| {
            work(counter);
            nothing
        });
    }

    /// Like [`Self::for_each`], but each round hands values on to the next. Those of the last are returned.
    #[track_caller]
    pub fn fold<B: Bundle>(self, span: impl Span, initial: B, next: impl FnOnce(Int, B) -> B) -> B {
        let ((range, is_backwards), form) = (span.ends(), (Int(Handle::NOTHING), initial));
        let begin = |builder: &mut Builder, initial: &_| builder.begin_fold(range, is_backwards, initial);
        let (counter, carried) = self.0.bundle(&form, &flatten(&[], &form.1), begin);
        self.0.end(&form.1, &next(counter, carried))
    }

    /// Does `work` only if `condition` holds. A vector in which it holds nowhere skips it.
    #[track_caller]
    pub fn when(self, condition: Bool, work: impl FnOnce()) {
        self.0.call(&[condition.input()], |builder, nodes| builder.begin_when(nodes[0], &[]));
        work();
        self.give(&NOTHING);
    }

    /// Fields that vary along the local axes of `place`, for the column's work to return. `value` is given an index for
    /// each of those axes. It must not be called in a loop or a branch.
    #[track_caller]
    pub fn profile<B: Bundle, const RANK: usize>(self, place: Place, value: impl FnOnce([Int; RANK]) -> B) -> B {
        let indices =
            self.0.bundle(&[Int(Handle::NOTHING); RANK], &[], |builder, _| match builder.begin_profile(place)? {
                indices if indices.len() == RANK => Ok(indices),
                indices => builder.refuse(format!("this profile has {} local axes, not {RANK}", indices.len())),
            });
        self.give(&value(indices))
    }

    /// An array with up to three indices, each of whose elements starts as `initial`. With none it is a variable. Like
    /// a state, it has the precision of its initial value, or else the default.
    #[track_caller]
    pub fn array<B: Bundle>(self, shape: impl AsRef<[usize]>, initial: B) -> LocalArray<B> {
        self.declare(shape.as_ref(), &initial, true)
    }

    /// An array for values of the types and precisions of `like`. An element that has not been set is NaN, 0 or false.
    /// It costs nothing to make if the counters of loops show that each element is set before it is read.
    #[track_caller]
    pub fn unset_array<B: Bundle>(self, shape: impl AsRef<[usize]>, like: B) -> LocalArray<B> {
        self.declare(shape.as_ref(), &like, false)
    }

    #[track_caller]
    fn declare<B: Bundle>(self, shape: &[usize], like: &B, is_set: bool) -> LocalArray<B> {
        let parts = self.0.bundle(like, &flatten(&[], like), |builder, like| builder.arrays(shape, like, is_set));
        LocalArray { model: self.0, parts }
    }

    /// Ends a body that carries nothing, and gives `values`.
    #[track_caller]
    fn give<B: Bundle>(self, values: &B) -> B {
        self.0.end(values, values)
    }
}

const NOTHING: [Int; 0] = [];

impl<B: Bundle> LocalArray<B> {
    /// What was last stored in an element.
    #[track_caller]
    pub fn get(&self, indices: impl Indices) -> B {
        let indices = indices.inputs();
        self.model.bundle(&self.parts, &flatten(&indices, &self.parts), |builder, nodes| {
            builder.get(&nodes[indices.len()..], &nodes[..indices.len()])
        })
    }

    /// Stores an element.
    #[track_caller]
    pub fn set(&self, indices: impl Indices, value: B) {
        let indices = indices.inputs();
        let inputs: Vec<Input> = flatten(&flatten(&indices, &self.parts), &value);
        // The value's model takes the call if the array's has been dropped, so that it is refused.
        ModelId::of(&inputs).call(&inputs, |builder, nodes| {
            require_same_lengths(builder, &self.parts, &value)?;
            let (indices, rest) = nodes.split_at(indices.len());
            let (arrays, values) = rest.split_at(rest.len() / 2);
            builder.set(arrays, indices, values)
        });
    }
}

/// An [`Int`] or an `i64`, a tuple of two or three, or `()` for none.
pub trait Indices {
    #[doc(hidden)]
    fn inputs(self) -> Vec<Input>;
}

impl<I: Operand<Value = Int>> Indices for I {
    fn inputs(self) -> Vec<Input> {
        vec![self.input()]
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))+) => {$(
        impl<$($part: Operand<Value = Int>),*> Indices for ($($part,)*) {
            fn inputs(self) -> Vec<Input> {
                vec![$(self.$index.input()),*]
            }
        }
    )+};
}
tuples!(() (I 0, J 1) (I 0, J 1, K 2));

/// `a..b`, or `(a..b).rev()`.
pub trait Span {
    /// Also whether it runs backwards.
    #[doc(hidden)]
    fn ends(self) -> (Range<usize>, bool);
}

impl Span for Range<usize> {
    fn ends(self) -> (Self, bool) {
        (self, false)
    }
}

impl Span for Rev<Range<usize>> {
    fn ends(mut self) -> (Range<usize>, bool) {
        let (count, end) = (self.len(), self.next().map_or(0, |last| last + 1));
        (end - count..end, true)
    }
}
