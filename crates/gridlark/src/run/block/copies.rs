//! Copies values between the host and a block.

use std::sync::Mutex;

use itertools::Itertools;

use super::Block;
use crate::Result;
use crate::device::Buffer;
use crate::graph::{Bounds, Domain, Op, Word, interpret};
use crate::host::{BufferName, RoutineId};
use crate::plan::Field;
use crate::run::transfer::{PIECE_POINTS, contiguous_boxes, points_to_write};
use crate::run::{Array, FieldBox, FieldMemory, FillElements, Location, Routines, TakeElements, TakeRun};

/// A box of a field that one thread copies. Its `bounds` have global indices.
struct Piece<Source> {
    bounds: Bounds,
    stored: FieldBox,
    buffer: Buffer,
    source: Source,
}

impl Block {
    /// Writes what the initial state is computed from.
    pub fn write_given(&mut self, routines: &Routines, parameters: &[Word]) -> Result<()> {
        self.queue.write(self.scalars, self.code.setting.scalars.parameter(0), parameters)?;
        self.indexed.clear();
        let cut = |(state, given, Array { ty, domain, .. })| {
            let (field, owned) = (Field::State(state), self.code.view.subdomain.owned(domain));
            let is_aligned = self.code.box_of(field, owned).has_aligned_rows();
            let points = if is_aligned { PIECE_POINTS } else { points_to_write(owned) };
            self.cut(field, owned, points, (given, ty, is_aligned))
        };
        self.copy(&routines.given_states().flat_map(cut).collect_vec(), |channel, piece| {
            let &Piece { bounds, stored, buffer, source: (given, ty, is_aligned) } = piece;
            let first_row = Bounds { high: [bounds.high[0], bounds.low[1] + 1, bounds.low[2] + 1], ..bounds };
            match is_aligned {
                true => {
                    stored.overwrite(channel, buffer, |distance, row| given.fill(first_row.shifted(distance), ty, row))
                }
                false => {
                    let mut words = vec![0; bounds.count()];
                    given.fill(bounds, ty, &mut words);
                    let mut rows = words.chunks(bounds.length(0) as usize);
                    stored.write(channel, buffer, |row| ty.encode(rows.next().unwrap_or_default(), row))
                }
            }
        })
    }

    pub fn write(&mut self, array: Array, bounds: Bounds, words: &[Word]) -> Result<()> {
        match self.code.locate(array.item) {
            Location::Scalar(word) => self.queue.write(self.scalars, word, words),
            Location::Field(field) => {
                self.write_field(field, bounds, &|start, row| array.ty.encode(&words[bounds.position(start)..], row))
            }
        }
    }

    /// `bounds` has global indices, here and in the reads below.
    pub fn write_field(&mut self, field: Field, bounds: Bounds, fill: FillElements) -> Result<()> {
        if self.code.fields[&field].axes.is_points() {
            self.indexed.clear();
        }
        self.copy(&self.cut(field, bounds, points_to_write(bounds), ()), |channel, piece| {
            let mut starts = piece.bounds.rows();
            piece.stored.write(channel, piece.buffer, |row| fill(starts.next().unwrap_or_default(), row))
        })
    }

    /// Where the points that it owns of a field lie, once the queue has finished its work.
    pub fn memory_of(&mut self, field: Field, domain: Domain) -> Result<Option<FieldMemory>> {
        let FieldBox { layout, format, bounds } = self.code.box_of(field, self.code.view.subdomain.owned(domain));
        let offset = layout.position(bounds.low) as usize * format.element_bytes();
        let (shape, strides) = domain.axes().iter().map(|axis| (bounds.length(axis), layout.strides[axis])).unzip();
        Ok(self.queue.address(self.fields[&field])?.map(|buffer| FieldMemory {
            start: buffer.plus(offset),
            shape,
            strides,
        }))
    }

    /// Builds a routine's indices of points, unless they are still good.
    pub fn index_points(&mut self, routine: RoutineId) -> Result<()> {
        let (code, is_stale) = (self.code.clone(), self.indexed.insert(routine));
        for index in code.units[routine.0].plan.values.point_indices.iter().filter(|_| is_stale) {
            let (graph, mut states) = (&index.positions.graph, Vec::new());
            for id in graph.ids() {
                let Op::State(state) = graph[id].op else { continue };
                let words = Mutex::new(vec![0; graph.extent(id).count()]);
                self.read_field(Field::State(state), graph.extent(id), &|start, run| {
                    words.lock().expect("no copy panics")[start[0] as usize..][..run.len()].copy_from_slice(run);
                })?;
                states.resize(states.len().max(state + 1), Vec::new());
                states[state] = words.into_inner().expect("no copy panics");
            }
            let words = index.build(&interpret(&index.positions, &states, &[])?, code.view);
            self.queue.write(self.buffer(routine, BufferName::Workspace), index.start, &words)?;
        }
        Ok(())
    }

    pub fn read_field(&mut self, field: Field, bounds: Bounds, take: TakeRun) -> Result<()> {
        self.copy(&self.cut(field, bounds, PIECE_POINTS, ()), |channel, piece| {
            let (ty, mut starts, mut words) = (piece.stored.format.element, piece.bounds.rows(), Vec::new());
            piece.stored.read(channel, piece.buffer, |row| {
                let start = starts.next().unwrap_or_default();
                if ty.bytes() == size_of::<Word>() {
                    return take(start, bytemuck::cast_slice(row));
                }
                words.resize(row.len() / ty.bytes(), 0);
                ty.decode(row, &mut words);
                take(start, &words);
            })
        })
    }

    pub fn read_elements(&mut self, field: Field, bounds: Bounds, take: TakeElements) -> Result<()> {
        self.copy(&self.cut(field, bounds, PIECE_POINTS, ()), |channel, piece| {
            let mut starts = piece.bounds.rows();
            piece.stored.read(channel, piece.buffer, |row| take(starts.next().unwrap_or_default(), row))
        })
    }

    fn cut<Source: Copy>(&self, field: Field, bounds: Bounds, points: usize, source: Source) -> Vec<Piece<Source>> {
        let piece =
            |bounds| Piece { bounds, stored: self.code.box_of(field, bounds), buffer: self.fields[&field], source };
        contiguous_boxes(bounds, 0..bounds.count(), points).into_iter().map(piece).collect()
    }
}
