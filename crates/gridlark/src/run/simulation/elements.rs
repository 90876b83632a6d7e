//! Values as arrays of their own type, for a front end that has such arrays: copies either way, and the memory itself.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::Simulation;
use crate::graph::{Bounds, Domain, IeeeMode, Offset, Type, count_non_finite};
use crate::run::engine::words_of;
use crate::run::parallel::{SharedSlice, core_count, try_on_threads};
use crate::run::quantities::describe;
use crate::run::{Array, Counts, FieldMemory, Item, STAGING_POINTS};
use crate::{Error, Quantity, Result};

#[doc(hidden)]
impl Simulation {
    /// Like [`Self::read_box`], into an element of the [stored](Quantity::stored) type for each point.
    pub fn read_elements(&mut self, name: &str, ranges: &[Range<usize>], elements: &mut [u8]) -> Result<()> {
        let (_mode, selected) = (IeeeMode::enter(), self.select_any(name, ranges));
        let (array, bounds) = if ranges.is_empty() { selected } else { self.ranks().agree(selected) }?;
        assert_eq!(elements.len(), bounds.count() * array.ty.bytes(), "there is an element for each point");
        self.compute(array)?;
        let (elements, are_finite) = (SharedSlice::new(elements), AtomicBool::new(true));
        let copy = |from: &[u8], to: &mut [u8]| {
            if !array.ty.copy_elements(from, to) {
                are_finite.store(false, Relaxed);
            }
        };
        self.arrays.read_elements(array, bounds, &|start, run| {
            elements.fill(bounds.position(start) * array.ty.bytes(), run, copy);
        })?;
        self.check_after_reading(array, || are_finite.into_inner())
    }

    /// Like [`Self::write_box`], from elements of the [stored](Quantity::stored) type. `row` gives those that follow
    /// each other along the value's first index, from its other indices within the box.
    pub fn write_elements<'a>(
        &mut self,
        name: &str,
        ranges: &[Range<usize>],
        row: impl Fn([usize; 2]) -> &'a [u8] + Sync,
    ) -> Result<()> {
        let (_mode, (array, bounds)) = (IeeeMode::enter(), self.ranks().agree(self.select_any(name, ranges))?);
        let run_from = |start: Offset| {
            let mut indices = [0; 3];
            for (index, axis) in indices.iter_mut().zip(array.domain.axes().iter()) {
                *index = (start[axis] - bounds.low[axis]) as usize;
            }
            &row([indices[1], indices[2]])[indices[0] * array.ty.bytes()..]
        };
        let fill = |start: Offset, elements: &mut [u8]| match (array.ty, &run_from(start)[..elements.len()]) {
            (Type::Bool, run) => _ = Type::Bool.copy_elements(run, elements),
            (_, run) => elements.copy_from_slice(run),
        };
        let own = self.arrays.own_box(array);
        let needs_no_traffic = self.ranks().count() == 1 || self.ranks().all(bounds.holds(own));
        let (Item::State(state), true) = (array.item, needs_no_traffic && array.domain != Domain::SCALAR) else {
            return self.write_words(name, Ok((array, bounds)), &words_of(array.ty, bounds, &fill));
        };
        self.ranks().require_same(&format!("what they write to `{name}`"), name)?;
        let bounds = bounds.overlap(own);
        self.check_before_writing(state, || count_in(array.ty, bounds, run_from))?;
        self.history.note_write(self.taken, array, bounds, || words_of(array.ty, bounds, &fill));
        self.answered = None;
        self.arrays.write_own_elements(array, bounds, &fill)
    }

    /// Where this rank's [part](Self::part) of a field lies, until the next step. Collective.
    ///
    /// Whoever may have written there must call [`Self::accept_foreign_writes`] before any other method.
    pub fn memory_of(&mut self, state: &str) -> Result<FieldMemory> {
        let array = self.find(state)?;
        let refuse = |reason: &str| Error::Usage(format!("`{state}` has no view, since {reason}; read a copy instead"));
        if !matches!(array.item, Item::State(_)) || array.domain == Domain::SCALAR || array.domain.axes().is_points() {
            return Err(refuse("it is not a state on the grid"));
        }
        // A check that failed later would move the state.
        self.check_finite()?;
        let memory = self.arrays.engine.memory_of(array);
        let elsewhere = || refuse("that needs one `cpu` or `cuda` device in each process");
        self.ranks().agree(memory.and_then(|memory| memory.ok_or_else(elsewhere)))
    }

    /// Waits for other users of the devices, and takes the states as they have left them. Collective.
    pub fn accept_foreign_writes(&mut self) -> Result<()> {
        (self.answered, self.history.writes, self.watch.is_stale) = (None, None, true);
        self.arrays.engine.outdate();
        self.arrays.engine.await_all_users()
    }

    /// What each record keeps from one step. Their roles mean nothing.
    pub fn records(&self) -> Vec<Quantity> {
        let definition = &self.routines.definition;
        let array = |node| Array::of_node(Item::State(0), &definition.graph, node);
        definition.own_records().iter().map(|record| describe(definition, &record.name, array(record.node))).collect()
    }
}

fn count_in<'a>(ty: Type, bounds: Bounds, run_from: impl Fn(Offset) -> &'a [u8] + Sync) -> Counts {
    let totals = [(); 2].map(|()| AtomicU64::new(0));
    let count = |slab: &Bounds| {
        let length = slab.length(0) as usize;
        for run in slab.rows().map(|start| &run_from(start)[..length * ty.bytes()]).filter(|run| !ty.are_finite(run)) {
            let mut words = vec![0; length];
            ty.decode(run, &mut words);
            totals.iter().zip(count_non_finite(&words)).for_each(|(total, more)| _ = total.fetch_add(more, Relaxed));
        }
        Ok(())
    };
    let slabs = Vec::from_iter(bounds.slabs(STAGING_POINTS));
    let threads = if slabs.len() > 1 { core_count() } else { 1 };
    try_on_threads(&slabs, threads, count).expect("counting cannot fail");
    totals.map(AtomicU64::into_inner)
}
