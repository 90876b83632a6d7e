//! Boxes of a field, between the host's words and a device's padded rows. The host gives every value a whole word.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};

use crate::Result;
use crate::device::{Buffer, Queue, Rows};
use crate::graph::{Bounds, Type, Word};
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

/// Fills `bytes` with an element of type `ty` for each word, in the machine's byte order.
pub(super) fn encode(ty: Type, words: &[Word], bytes: &mut [u8]) {
    fn each<const WIDTH: usize>(words: &[Word], bytes: &mut [u8], encode: impl Fn(Word) -> [u8; WIDTH]) {
        bytes.as_chunks_mut().0.iter_mut().zip(words).for_each(|(element, &word)| *element = encode(word));
    }
    match ty {
        Type::F64 | Type::Int => each(words, bytes, Word::to_ne_bytes),
        Type::F32 => each(words, bytes, |word| (f64::from_bits(word) as f32).to_ne_bytes()),
        Type::I32 => each(words, bytes, |word| (word as i32).to_ne_bytes()),
        Type::U16 => each(words, bytes, |word| (word as u16).to_ne_bytes()),
        Type::U8 | Type::Bool => each(words, bytes, |word| [word as u8]),
    }
}

/// Replaces `words` with one for each element.
pub(super) fn decode(ty: Type, bytes: &[u8], words: &mut Vec<Word>) {
    fn each<const WIDTH: usize>(bytes: &[u8], words: &mut Vec<Word>, decode: impl Fn([u8; WIDTH]) -> Word) {
        words.clear();
        words.extend(bytes.as_chunks().0.iter().map(|&element| decode(element)));
    }
    match ty {
        Type::F64 | Type::Int => each(bytes, words, Word::from_ne_bytes),
        Type::F32 => each(bytes, words, |element| f64::from(f32::from_ne_bytes(element)).to_bits()),
        Type::I32 => each(bytes, words, |element| i64::from(i32::from_ne_bytes(element)).cast_unsigned()),
        Type::U16 => each(bytes, words, |element| u16::from_ne_bytes(element).into()),
        Type::U8 | Type::Bool => each(bytes, words, |[element]| element.into()),
    }
}
