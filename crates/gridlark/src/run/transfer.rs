//! Boxes of a field, between the host's words and a device's padded rows.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use super::elements::{decode, encode};
use crate::Result;
use crate::device::{Buffer, Queue, Rows};
use crate::graph::{Bounds, Word};
use crate::plan::{Format, Layout};

/// Fields travel in pieces of about this many points.
pub(super) const STAGING_POINTS: usize = 1 << 18;
const WORD_BYTES: usize = size_of::<Word>();

/// Some points of a field, in its block's indices, and how the field is stored.
#[derive(Clone, Copy)]
pub(super) struct FieldBox {
    pub layout: Layout,
    pub format: Format,
    pub bounds: Bounds,
}

impl FieldBox {
    /// Hands each row to `take`, in order.
    pub fn read(self, queue: &mut dyn Queue, buffer: Buffer, take: &mut dyn FnMut(&[Word])) -> Result<()> {
        let (mut staged, mut row) = (Vec::new(), Vec::new());
        for rows in self.batches() {
            let words = words_holding(&rows);
            staged.resize(words.len(), 0);
            queue.read(buffer, words.start, &mut staged)?;
            for bytes in rows {
                let bytes: &[u8] = &cast_slice(&staged)[bytes.start - WORD_BYTES * words.start..][..bytes.len()];
                if self.format.element_bytes() == WORD_BYTES {
                    take(cast_slice(bytes));
                } else {
                    decode(self.format.element, bytes, &mut row);
                    take(&row);
                }
            }
        }
        Ok(())
    }

    pub fn write(self, queue: &mut dyn Queue, buffer: Buffer, mut values: &[Word]) -> Result<()> {
        let (length, ty, mut staged) = (self.bounds.length(0) as usize, self.format.element, Vec::new());
        for rows in self.batches() {
            let values = values.split_off(..rows.len() * length).expect("there is a value for each point");
            let own_bytes = values.len() * self.format.element_bytes();
            match evenly_spaced(&rows) {
                Some(rows) if own_bytes == size_of_val(values) => queue.write_rows(buffer, rows, values)?,
                Some(rows) => {
                    staged.resize(own_bytes / WORD_BYTES, 0);
                    encode(ty, values, cast_slice_mut(&mut staged));
                    queue.write_rows(buffer, rows, &staged)?;
                }
                None => {
                    let words = words_holding(&rows);
                    staged.resize(words.len(), 0);
                    // What lies between the rows must survive.
                    if WORD_BYTES * words.len() > own_bytes {
                        queue.read(buffer, words.start, &mut staged)?;
                    }
                    for (bytes, row) in rows.iter().zip(values.chunks(length)) {
                        encode(ty, row, &mut cast_slice_mut(&mut staged)[bytes.start - WORD_BYTES * words.start..]);
                    }
                    queue.write(buffer, words.start, &staged)?;
                }
            }
        }
        Ok(())
    }

    /// The bytes of the buffer that hold each row, in batches that are each worth one transfer.
    fn batches(self) -> impl Iterator<Item = Vec<Range<usize>>> {
        let (width, length) = (self.format.element_bytes(), self.bounds.length(0) as usize);
        let mut starts = self.bounds.rows().map(move |row| self.layout.position(row) as usize).peekable();
        std::iter::from_fn(move || {
            let first = *starts.peek()?;
            let near = std::iter::from_fn(|| starts.next_if(|start| start - first < STAGING_POINTS));
            Some(near.map(|start| start * width..(start + length) * width).collect())
        })
    }
}

fn words_holding(rows: &[Range<usize>]) -> Range<usize> {
    rows[0].start / WORD_BYTES..rows[rows.len() - 1].end.div_ceil(WORD_BYTES)
}

/// The rows in words, if there are several, they fill whole words, and each is as far from the last.
fn evenly_spaced(rows: &[Range<usize>]) -> Option<Rows> {
    let sizes = [rows[0].start, rows[0].len(), rows.get(1)?.start - rows[0].start];
    let is_even = rows.windows(2).all(|pair| pair[1].start - pair[0].start == sizes[2]);
    let [offset, length, stride] = sizes.map(|bytes| bytes / WORD_BYTES);
    let fills_words = sizes.iter().all(|bytes| bytes % WORD_BYTES == 0);
    (is_even && fills_words).then_some(Rows { offset, length, stride, count: rows.len() })
}
