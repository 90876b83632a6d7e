//! What a block's device finds out about its fields for the host: counts of NaN, the digest, and thinned copies.

use std::array::from_fn;

use super::{Block, RESULT_WORDS};
use crate::Result;
use crate::device::{Buffer, Dispatch, Geometry, Queue};
use crate::graph::{Bounds, Offset, Type, Word};
use crate::kernel::{DIGEST_WORDS, Inspection, Positions, Walk};
use crate::plan::Field;
use crate::run::digest::{checksum, key_of};
use crate::run::transfer::contiguous_boxes;
use crate::run::{Array, Code, DENSE, FieldBox, Location, Routines, TakeRun};

impl Block {
    pub(super) fn prepare_counting(&mut self, model: &Routines) -> Result<()> {
        for state in model.definition.watched_states() {
            let (field, Array { ty, domain, .. }, subdomain) =
                (Field::State(state), model.state(state), self.code.view.subdomain);
            if self.fields.contains_key(&field) && subdomain.is_first_owner(domain) {
                let slot = Positions { first: 2 * state as Word, strides: [0; 3] };
                let (table, geometry) = self.walk((field, ty), subdomain.owned(domain), DENSE, slot);
                let table = self.upload(&table)?;
                self.count_launches.insert(state, (table, geometry));
            }
        }
        Ok(())
    }

    /// Starts to count the NaNs and the infinities of each of these fields.
    pub fn start_counting(&mut self, states: &[usize]) -> Result<()> {
        let kernel = self.code.inspection.kernel(Inspection::CountNonFinite as usize);
        for (&state, &(table, geometry)) in self.count_launches.iter().filter(|it| states.contains(it.0)) {
            let buffers = vec![table, self.counts, self.fields[&Field::State(state)]];
            // SAFETY: the layout holds the points that the block owns, and the counts are only added to, atomically.
            unsafe { self.queue.launch(&Dispatch { kernel, geometry, buffers, uniforms: &[] }) }?;
        }
        Ok(())
    }

    /// Waits for the counts, and moves them to the `totals`, which has two for each state.
    pub fn add_counts(&mut self, totals: &mut [u64]) -> Result<()> {
        let counts = self.download(self.counts, 0..totals.len())?;
        totals.iter_mut().zip(&counts).for_each(|(total, count)| *total += count);
        // They are nearly always zero already, and clearing them takes a launch.
        if counts.iter().any(|&count| count > 0) { self.queue.clear(self.counts, 0, counts.len()) } else { Ok(()) }
    }

    /// What the points that this block is the first to own add to the digest. `scalars` is the start of their buffer.
    pub fn digest(&mut self, model: &Routines, scalars: &[Word]) -> Result<u64> {
        let (subdomain, results, mut sums) = (self.code.view.subdomain, self.results, Vec::new());
        self.queue.clear(results, 0, DIGEST_WORDS)?;
        for (name, array) in model.states().filter(|(_, array)| subdomain.is_first_owner(array.domain)) {
            let owned = subdomain.owned(array.domain);
            match self.code.locate(array.item) {
                Location::Scalar(word) => {
                    sums.push(checksum(name, 0, [array.ty.observable(scalars[word])].into_iter()))
                }
                Location::Field(_) if owned.is_empty() => {}
                Location::Field(field) => {
                    let keys = Positions::among(array.extent, key_of(name, array.extent.position(owned.low)));
                    let (buffers, walk) = (self.arguments(field), self.walk((field, array.ty), owned, DENSE, keys));
                    // SAFETY: this kernel adds to the first words of the results, whatever the positions.
                    unsafe { inspect(&mut *self.queue, &self.code, Inspection::Digest, buffers, walk) }?;
                }
            }
        }
        sums.extend(self.download(results, 0..DIGEST_WORDS)?);
        Ok(sums.into_iter().fold(0, u64::wrapping_add))
    }

    /// Hands over the points whose global indices are those of `bounds` times the `strides`.
    pub fn read_thinned(
        &mut self,
        (field, ty): (Field, Type),
        bounds: Bounds,
        strides: Offset,
        take: TakeRun,
    ) -> Result<()> {
        let with_walk = |piece: Bounds| {
            let low = from_fn(|axis| piece.low[axis] * strides[axis]);
            let high = from_fn(|axis| (piece.high[axis] - 1) * strides[axis] + 1);
            (piece, self.walk((field, ty), Bounds { low, high }, strides, Positions::among(piece, 0)))
        };
        let pieces =
            Vec::from_iter(contiguous_boxes(bounds, 0..bounds.count(), RESULT_WORDS).into_iter().map(with_walk));
        let (code, buffers, results) = (self.code.clone(), self.arguments(field), self.results);
        self.copy(&pieces, |channel, &(piece, walk)| {
            // SAFETY: each point of the piece has a position of its own, and the results have room for all.
            let collect = |queue: &mut dyn Queue| unsafe { inspect(queue, &code, Inspection::Collect, buffers, walk) };
            let words = channel.fetch(results, piece.count(), collect)?;
            piece.rows().zip(words.chunks(piece.length(0) as usize)).for_each(|(start, row)| take(start, row));
            Ok(())
        })
    }

    /// `bounds` has global indices. It panics unless the field's layout holds them.
    fn walk(&self, (field, ty): (Field, Type), bounds: Bounds, strides: Offset, positions: Positions) -> WalkLaunch {
        let FieldBox { layout, format, bounds } = self.code.box_of(field, bounds);
        Walk { ty, format, layout, bounds, strides, positions }.launch(&self.code.setting.target)
    }

    fn arguments(&self, field: Field) -> [Buffer; 3] {
        [self.walk_table, self.results, self.fields[&field]]
    }
}

type WalkLaunch = ([Word; Walk::TABLE_WORDS], Geometry);

/// # Safety
/// The walk must be through the field among the `buffers`, and its positions must keep the kernel inside the results.
unsafe fn inspect(
    queue: &mut dyn Queue,
    code: &Code,
    inspection: Inspection,
    buffers: [Buffer; 3],
    (table, geometry): WalkLaunch,
) -> Result<()> {
    queue.write(buffers[0], 0, &table)?;
    let kernel = code.inspection.kernel(inspection as usize);
    // SAFETY: the caller vouches for the walk.
    unsafe { queue.launch(&Dispatch { kernel, geometry, buffers: buffers.into(), uniforms: &[] }) }
}
