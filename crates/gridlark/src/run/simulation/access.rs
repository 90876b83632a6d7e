//! Values by name: their shapes, and copies to and from the host.

use std::borrow::Cow;
use std::ops::Range;

use super::Simulation;
use crate::graph::{Bounds, Domain, IeeeMode, Offset, STEP_STATE, Type, Word, count_non_finite};
use crate::run::arrays::thinned;
use crate::run::quantities::{check_type, look_up};
use crate::run::{Array, DENSE, Item};
use crate::{Element, Error, Result};

impl Simulation {
    /// The number of points along each axis of a value.
    pub fn shape(&self, name: &str) -> Result<Vec<usize>> {
        self.find(name).map(|array| array.domain.indices(array.extent.high))
    }

    /// The box of a value that this rank holds, and so reads and writes without any traffic.
    ///
    /// The ranks' parts make up the whole. They overlap only if the value lacks an axis along which the grid is cut.
    pub fn part(&self, name: &str) -> Result<Vec<Range<usize>>> {
        self.find(name).map(|array| ranges_of(array, self.arrays.own_box(array)))
    }

    /// The value of a scalar. Collective for an output.
    pub fn get<E: Element>(&mut self, name: &str) -> Result<E> {
        Ok(self.read_box(name, &[])?[0])
    }

    /// Changes a parameter or a scalar state. Collective, with the same value on every rank.
    pub fn set<E: Element>(&mut self, name: &str, value: E) -> Result<()> {
        self.write_box(name, &[], &[value])
    }

    /// Every point of a value. Collective; each rank gets them all, so with many ranks read each one's [`Self::part`].
    pub fn read<E: Element>(&mut self, name: &str) -> Result<Vec<E>> {
        self.read_box(name, &self.whole(name)?)
    }

    /// Replaces every point of a state. Collective.
    pub fn write<E: Element>(&mut self, name: &str, values: &[E]) -> Result<()> {
        self.write_box(name, &self.whole(name)?, values)
    }

    /// The points of a value whose indices lie in `ranges`. Collective, but each rank may ask for another box, or for an
    /// empty one.
    pub fn read_box<E: Element>(&mut self, name: &str, ranges: &[Range<usize>]) -> Result<Vec<E>> {
        self.read_thinned(name, ranges, &[])
    }

    /// Like [`Self::read_box`], but only the points whose indices are multiples of the `strides` leave the device. All
    /// ranks must give the same strides. Any that are left out are 1.
    #[doc(hidden)]
    pub fn read_thinned<E: Element>(
        &mut self,
        name: &str,
        ranges: &[Range<usize>],
        strides: &[usize],
    ) -> Result<Vec<E>> {
        let _mode = IeeeMode::enter();
        let selected = self.select::<E>(name, ranges).and_then(|(array, bounds)| {
            let strides = strides_of(array, strides);
            let count = thinned(bounds, strides).count();
            let refusal = || format!("{count} points of `{name}` do not fit the host's memory; read a box at a time");
            Vec::<E>::new().try_reserve_exact(count).map_err(|_| Error::Usage(refusal()))?;
            // Zeros take no memory until they are overwritten, which several threads then do.
            Ok((array, bounds, strides, vec![E::from_word(0); count]))
        });
        let (array, bounds, strides, mut values) =
            if ranges.is_empty() { selected } else { self.ranks().agree(selected) }?;
        self.compute(array)?;
        self.arrays.read_thinned(array, bounds, strides, &mut values, element)?;
        self.check_after_reading(array, || values.iter().all(|value| E::TYPE.is_finite(value.to_word())))?;
        Ok(values)
    }

    pub(super) fn check_after_reading(&mut self, array: Array, are_finite: impl FnOnce() -> bool) -> Result<()> {
        match array.item {
            Item::Parameter(_) => Ok(()),
            Item::State(_) if array.domain == Domain::SCALAR => self.check_before_giving_scalars(),
            _ => self.check_before_giving(are_finite),
        }
    }

    /// Like [`Self::read_box`], but it hands the points over as they arrive, so the host never holds all that are its
    /// own. `visit` gets runs of values along x, each with the indices of its first, in any order and on several threads.
    #[doc(hidden)]
    pub fn visit_box<E: Element>(
        &mut self,
        name: &str,
        ranges: &[Range<usize>],
        visit: impl Fn([usize; 3], &[E]) + Sync,
    ) -> Result<()> {
        let (_mode, (array, bounds)) = (IeeeMode::enter(), self.ranks().agree(self.select::<E>(name, ranges))?);
        self.check_last_steps()?;
        self.compute(array)?;
        self.arrays.visit(array, bounds, DENSE, &|start, run| {
            visit(start.map(|index| index as usize), &Vec::from_iter(run.iter().copied().map(element)));
        })
    }

    /// Runs the query of an output, which may fail. Collective.
    pub(super) fn compute(&mut self, array: Array) -> Result<()> {
        if let Some(failure) = array.failure {
            self.check_last_steps()?;
            self.refuse_failure(failure, self.step())?;
        }
        self.answer(array.item)
    }

    /// Replaces the points of a state whose indices lie in `ranges`. A state in f32 takes the nearest value.
    ///
    /// Collective, but each rank may give another box, or an empty one. Where boxes overlap, their values must be equal.
    pub fn write_box<E: Element>(&mut self, name: &str, ranges: &[Range<usize>], values: &[E]) -> Result<()> {
        let (_mode, selected) = (IeeeMode::enter(), self.select::<E>(name, ranges));
        let ty = selected.as_ref().map_or(E::TYPE, |(array, _)| array.ty);
        let words: Cow<[Word]> = match size_of::<E>() == size_of::<Word>() && ty != Type::F32 {
            true => bytemuck::cast_slice(values).into(),
            false => values.iter().map(|value| ty.nearest(value.to_word())).collect(),
        };
        self.write_words(name, selected, &words)
    }

    /// Fails on every rank if any has `selected` no box, or has words that do not suit it. Collective.
    pub(in crate::run) fn write_words(
        &mut self,
        name: &str,
        selected: Result<(Array, Bounds)>,
        words: &[Word],
    ) -> Result<()> {
        let checked = selected.and_then(|(array, bounds)| match mistake_in(array, bounds, words) {
            Some(mistake) => Err(Error::Usage(format!("`{name}` {mistake}"))),
            None => Ok((array, bounds)),
        });
        let (array, bounds) = self.ranks().agree(checked)?;
        let scalar = (array.domain == Domain::SCALAR).then(|| array.ty.observable(words[0]));
        self.ranks().require_same(&format!("what they write to `{name}`"), (name, scalar))?;
        if let Item::State(state) = array.item {
            self.check_before_writing(state, || count_non_finite(words))?;
        }
        self.history.note_write(self.taken, array, bounds, || words.to_vec());
        self.answered = None;
        self.arrays.write(array, bounds, words)?;
        self.read_clock()
    }

    pub(super) fn find(&self, name: &str) -> Result<Array> {
        Ok(look_up("state, output or parameter", name, self.routines.named(self.step))?.1)
    }

    fn whole(&self, name: &str) -> Result<Vec<Range<usize>>> {
        self.find(name).map(|array| ranges_of(array, array.extent))
    }

    fn select<E: Element>(&self, name: &str, ranges: &[Range<usize>]) -> Result<(Array, Bounds)> {
        check_type::<E>(name, self.find(name)?.ty).and_then(|()| self.select_any(name, ranges))
    }

    pub(super) fn select_any(&self, name: &str, ranges: &[Range<usize>]) -> Result<(Array, Bounds)> {
        let (array, shape) = (self.find(name)?, self.shape(name)?);
        let fits = |(range, &points): (&Range<usize>, &usize)| range.start <= range.end && range.end <= points;
        if ranges.len() != shape.len() || !ranges.iter().zip(&shape).all(fits) {
            let wanted = if ranges.is_empty() { "is no scalar".to_owned() } else { format!("has no box {ranges:?}") };
            return Err(Error::Usage(format!("`{name}` has the shape {shape:?}, so it {wanted}")));
        }
        let along = array.domain.axes().iter().zip(ranges);
        Ok((
            array,
            along.fold(array.extent, |bounds, (axis, it)| bounds.with_axis(axis, it.start as i64, it.end as i64)),
        ))
    }
}

fn element<E: Element>(word: Word) -> E {
    E::from_word(E::TYPE.observable(word))
}

/// From a stride for each of an array's own axes to one for each of the grid's.
fn strides_of(array: Array, own: &[usize]) -> Offset {
    let mut strides = DENSE;
    for (axis, &stride) in array.domain.axes().iter().zip(own) {
        strides[axis] = stride.min(array.extent.length(axis) as usize).max(1) as i64;
    }
    strides
}

fn ranges_of(array: Array, bounds: Bounds) -> Vec<Range<usize>> {
    array.domain.axes().iter().map(|axis| bounds.low[axis] as usize..bounds.high[axis] as usize).collect()
}

/// Why the `words` cannot be written to a box, in words that follow the array's name.
fn mistake_in(array: Array, bounds: Bounds, words: &[Word]) -> Option<String> {
    match array.item {
        Item::Result(..) => Some("is an output; only states and parameters can be written".to_owned()),
        _ if words.len() != bounds.count() => {
            Some(format!("takes {} values here, not {}", bounds.count(), words.len()))
        }
        Item::State(STEP_STATE) if words[0].cast_signed() < 0 => Some("cannot be negative".to_owned()),
        _ => {
            let range = array.ty.narrow_range()?;
            let stray = words.iter().map(|word| word.cast_signed()).find(|value| !range.contains(value))?;
            Some(format!("holds integers from {} to {}, not {stray}", range.start(), range.end()))
        }
    }
}
