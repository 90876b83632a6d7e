//! Boxes of a field, between the host's words and a device's padded rows.

use crate::Result;
use crate::device::{Buffer, Queue, Rows};
use crate::graph::{Bounds, Type, Word};
use crate::plan::{Format, Layout};

/// Fields travel in pieces of about this many points.
pub(super) const STAGING_POINTS: usize = 1 << 18;

/// Hands each row of `bounds` to `take`, in order.
pub(super) fn read_rows(
    queue: &mut dyn Queue,
    buffer: Buffer,
    (layout, format): (Layout, Format),
    bounds: Bounds,
    take: &mut dyn FnMut(&[Word]),
) -> Result<()> {
    let (length, mut stage) = (bounds.length(0) as usize, Stage::new(format));
    for starts in batches_of_rows(layout, bounds) {
        stage.cover(&starts, length);
        stage.fetch(queue, buffer)?;
        starts.iter().for_each(|&start| take(&stage.points[start - stage.first..][..length]));
    }
    Ok(())
}

pub(super) fn write_rows(
    queue: &mut dyn Queue,
    buffer: Buffer,
    (layout, format): (Layout, Format),
    bounds: Bounds,
    words: &[Word],
) -> Result<()> {
    let (length, mut stage) = (bounds.length(0) as usize, Stage::new(format));
    let mut left = words;
    for starts in batches_of_rows(layout, bounds) {
        let words = left.split_off(..starts.len() * length).expect("there is a word for each point");
        match evenly_spaced(&starts, length, stage.per_word) {
            Some(rows) if stage.per_word == 1 => queue.write_rows(buffer, rows, words)?,
            Some(rows) => {
                words.clone_into(&mut stage.points);
                queue.write_rows(buffer, rows, stage.packed())?;
            }
            None => {
                stage.cover(&starts, length);
                // What lies between the rows must survive.
                if stage.points.len() > words.len() {
                    stage.fetch(queue, buffer)?;
                }
                for (start, row) in starts.iter().zip(words.chunks(length)) {
                    stage.points[start - stage.first..][..length].copy_from_slice(row);
                }
                queue.write(buffer, stage.first / stage.per_word, stage.packed())?;
            }
        }
    }
    Ok(())
}

/// The rows in a device's words, if there are several and they fill whole ones.
fn evenly_spaced(starts: &[usize], length: usize, per_word: usize) -> Option<Rows> {
    let sizes = [starts[0], length, starts.get(1)? - starts[0]];
    let is_even = starts.windows(2).all(|pair| pair[1] - pair[0] == sizes[2]);
    let [offset, length, stride] = sizes.map(|size| size / per_word);
    (is_even && sizes.iter().all(|size| size % per_word == 0)).then_some(Rows {
        offset,
        length,
        stride,
        count: starts.len(),
    })
}

/// A run of a buffer's elements, with a word for each. A device's word may hold several.
struct Stage {
    format: Format,
    per_word: usize,
    first: usize,
    points: Vec<Word>,
}

impl Stage {
    fn new(format: Format) -> Self {
        Self { format, per_word: size_of::<Word>() / format.element_bytes(), first: 0, points: Vec::new() }
    }

    fn cover(&mut self, starts: &[usize], length: usize) {
        self.first = starts[0] / self.per_word * self.per_word;
        self.points.resize((starts[starts.len() - 1] + length - self.first).next_multiple_of(self.per_word), 0);
    }

    fn fetch(&mut self, queue: &mut dyn Queue, buffer: Buffer) -> Result<()> {
        let (words, points) = (self.points.len() / self.per_word, &mut self.points);
        queue.read(buffer, self.first / self.per_word, &mut points[..words])?;
        match self.format.element {
            Type::F32 => unpack(points, |bytes| f64::from(f32::from_ne_bytes(bytes)).to_bits()),
            Type::I32 => unpack(points, |bytes| i64::from(i32::from_ne_bytes(bytes)).cast_unsigned()),
            Type::U16 => unpack(points, |bytes| u16::from_ne_bytes(bytes).into()),
            Type::U8 => unpack(points, |[byte]| byte.into()),
            Type::F64 | Type::Int | Type::Bool => {}
        }
        Ok(())
    }

    fn packed(&mut self) -> &[Word] {
        let (words, points) = (self.points.len() / self.per_word, &mut self.points);
        match self.format.element {
            Type::F32 => pack(points, |word| (f64::from_bits(word) as f32).to_ne_bytes()),
            Type::I32 => pack(points, |word| (word as i32).to_ne_bytes()),
            Type::U16 => pack(points, |word| (word as u16).to_ne_bytes()),
            Type::U8 => pack(points, |word| [word as u8]),
            Type::F64 | Type::Int | Type::Bool => {}
        }
        &points[..words]
    }
}

/// Spreads the elements in the first words over all of them.
fn unpack<const BYTES: usize>(points: &mut [Word], decode: impl Fn([u8; BYTES]) -> Word) {
    let per_word = size_of::<Word>() / BYTES;
    for word in (0..points.len() / per_word).rev() {
        let bytes = points[word].to_ne_bytes();
        points[word * per_word..].iter_mut().zip(bytes.as_chunks().0).for_each(|(point, &it)| *point = decode(it));
    }
}

fn pack<const BYTES: usize>(points: &mut [Word], encode: impl Fn(Word) -> [u8; BYTES]) {
    let per_word = size_of::<Word>() / BYTES;
    for word in 0..points.len() / per_word {
        let mut bytes = [0; size_of::<Word>()];
        bytes.as_chunks_mut().0.iter_mut().zip(&points[word * per_word..]).for_each(|(it, &point)| *it = encode(point));
        points[word] = Word::from_ne_bytes(bytes);
    }
}

/// Where each row of `bounds` starts, in batches that are each worth one transfer.
fn batches_of_rows(layout: Layout, bounds: Bounds) -> impl Iterator<Item = Vec<usize>> {
    let mut starts = bounds.rows().map(move |row| layout.position(row) as usize).peekable();
    std::iter::from_fn(move || {
        let first = *starts.peek()?;
        Some(std::iter::from_fn(|| starts.next_if(|start| start - first < STAGING_POINTS)).collect())
    })
}
