//! Boxes of a field, between the host's words and a device's padded rows.

use crate::Result;
use crate::device::{Buffer, Queue};
use crate::graph::{Bounds, Word};
use crate::plan::{Format, Layout};

/// Fields travel in pieces of about this many points.
const STAGING_POINTS: usize = 1 << 18;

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
    let mut rows = words.chunks(length.max(1));
    for starts in batches_of_rows(layout, bounds) {
        stage.cover(&starts, length);
        // What lies between the rows must survive.
        if stage.points.len() > starts.len() * length {
            stage.fetch(queue, buffer)?;
        }
        for (start, row) in starts.iter().zip(&mut rows) {
            stage.points[start - stage.first..][..length].copy_from_slice(row);
        }
        stage.send(queue, buffer)?;
    }
    Ok(())
}

/// A run of a buffer's elements, with a word for each. A device's word holds two singles.
struct Stage {
    per_word: usize,
    first: usize,
    points: Vec<Word>,
}

impl Stage {
    fn new(format: Format) -> Self {
        Self { per_word: size_of::<Word>() / format.element_bytes, first: 0, points: Vec::new() }
    }

    fn cover(&mut self, starts: &[usize], length: usize) {
        self.first = starts[0] / self.per_word * self.per_word;
        self.points.resize((starts[starts.len() - 1] + length - self.first).next_multiple_of(self.per_word), 0);
    }

    fn fetch(&mut self, queue: &mut dyn Queue, buffer: Buffer) -> Result<()> {
        let words = self.points.len() / self.per_word;
        queue.read(buffer, self.first / self.per_word, &mut self.points[..words])?;
        if self.per_word > 1 {
            for point in (0..self.points.len()).rev() {
                let pair = self.points[point / 2].to_ne_bytes();
                self.points[point] = f64::from(f32::from_ne_bytes(pair.as_chunks().0[point % 2])).to_bits();
            }
        }
        Ok(())
    }

    fn send(&mut self, queue: &mut dyn Queue, buffer: Buffer) -> Result<()> {
        let words = self.points.len() / self.per_word;
        if self.per_word > 1 {
            for word in 0..words {
                let pair = [0, 1].map(|half| (f64::from_bits(self.points[2 * word + half]) as f32).to_ne_bytes());
                self.points[word] = Word::from_ne_bytes(std::array::from_fn(|byte| pair[byte / 4][byte % 4]));
            }
        }
        queue.write(buffer, self.first / self.per_word, &self.points[..words])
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
