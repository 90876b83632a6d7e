//! Copies values between the host and a block.

use std::sync::Mutex;

use itertools::Itertools;

use super::Block;
use crate::Result;
use crate::device::Buffer;
use crate::graph::{Bounds, Word};
use crate::graph::{Op, interpret};
use crate::host::{BufferName, RoutineId};
use crate::plan::Field;
use crate::run::transfer::{PIECE_POINTS, contiguous_boxes, points_to_write};
use crate::run::{Array, FieldBox, Item, Location, Routines, TakeRun};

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
                false => stored.write(channel, buffer, |words| given.fill(bounds, ty, words)),
            }
        })
    }

    pub fn write(&mut self, item: Item, bounds: Bounds, words: &[Word]) -> Result<()> {
        let location = self.code.locate(item);
        if matches!(location, Location::Field(field) if self.code.fields[&field].axes.is_points()) {
            self.indexed.clear();
        }
        match location {
            Location::Scalar(word) => self.queue.write(self.scalars, word, words),
            Location::Field(field) => {
                self.copy(&self.cut(field, bounds, points_to_write(bounds), ()), |channel, piece| {
                    let own = &words[bounds.position(piece.bounds.low)..][..piece.bounds.count()];
                    piece.stored.write(channel, piece.buffer, |words| words.copy_from_slice(own))
                })
            }
        }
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

    /// `bounds` has global indices.
    pub fn read_field(&mut self, field: Field, bounds: Bounds, take: TakeRun) -> Result<()> {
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
