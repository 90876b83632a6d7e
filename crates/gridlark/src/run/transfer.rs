//! Boxes of a field, between the host and a device's padded rows.
//!
//! A large box travels in pieces. Several threads convert those, and take turns with the queue to copy them.

use std::array::from_fn;
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, TryLockError};
use std::{iter, ptr, slice, thread};

use bytemuck::{cast_slice, cast_slice_mut};

use super::parallel::try_with_each;
use crate::Result;
use crate::device::{Address, Buffer, HaloBuffer, Queue, Rows};
use crate::graph::{Bounds, IeeeMode, Offset, Word};
use crate::plan::{Format, Layout};

/// Fields travel in pieces of about this many points.
pub(super) const STAGING_POINTS: usize = 1 << 18;
/// A piece that a thread converts leaves room for its padding.
pub(super) const PIECE_POINTS: usize = STAGING_POINTS * 3 / 4;
/// A plane of so many points is worth a copy of its own, which can then step over the padding between planes.
const PLANE_POINTS: usize = 1 << 14;
/// Pinning the memory for one thread takes as long as it saves on about this many pieces.
const PIECES_TO_PIN: usize = 8;
const WORD_BYTES: usize = size_of::<Word>();

/// The most points in a piece of `bounds` that [`FieldBox::write`] is good at.
pub(super) fn points_to_write(bounds: Bounds) -> usize {
    let plane = (bounds.length(0) * bounds.length(1)) as usize;
    // The packed rows and their padded image share a thread's memory.
    if plane < PLANE_POINTS { STAGING_POINTS / 2 } else { plane.min(STAGING_POINTS / 2) }
}

/// Cuts some `positions` among the points of `bounds` into boxes whose points follow each other. So a box grows along an
/// axis only if it spans all the faster ones.
pub(super) fn contiguous_boxes(bounds: Bounds, mut positions: Range<usize>, max_points: usize) -> Vec<Bounds> {
    let next = || {
        let low = bounds.point(positions.clone().next()?);
        let mut room = positions.len().min(max_points) as i64;
        let high = from_fn(|axis| {
            let length = room.min(bounds.high[axis] - low[axis]);
            room = if length == bounds.length(axis) { room / length } else { 1 };
            low[axis] + length
        });
        positions.start += Bounds { low, high }.count();
        Some(Bounds { low, high })
    };
    iter::from_fn(next).collect()
}

/// For each thread, some of the host's memory that a queue's device copies at full speed.
#[derive(Default)]
pub(super) struct Staging {
    pinned: Vec<HaloBuffer>,
    /// Those of all large transfers so far.
    pieces: usize,
}

impl Staging {
    /// Does `work` on each piece, on up to so many `threads`.
    ///
    /// # Safety
    /// `queue` must be the same in all calls.
    pub unsafe fn for_each<Piece: Sync>(
        &mut self,
        queue: &mut dyn Queue,
        threads: usize,
        pieces: &[Piece],
        work: impl Fn(&mut Channel, &Piece) -> Result<()> + Sync,
    ) -> Result<()> {
        let threads = threads.min(pieces.len());
        self.pieces += pieces.len().saturating_sub(2);
        if self.pieces > PIECES_TO_PIN * threads {
            // Ordinary memory serves too, if there is no more of this.
            self.pinned.extend((self.pinned.len()..threads).map_while(|_| queue.allocate_halos(STAGING_POINTS).ok()));
        }
        // SAFETY: the queue is alive, so its memory is. Nothing else uses that, and any bits are a word.
        let mut fast =
            self.pinned.iter_mut().map(|it| unsafe { slice::from_raw_parts_mut(it.on_host, STAGING_POINTS) });
        let (is_host, queue) = (queue.is_host(), &Mutex::new(queue as &mut dyn Queue));
        let channel =
            |_| Channel { queue, is_host, fast: fast.next().unwrap_or_default(), spare: Vec::new(), row: Vec::new() };
        try_with_each((0..threads).map(channel).collect(), pieces, |channel, piece| {
            let _mode = IeeeMode::enter();
            work(channel, piece)
        })
    }
}

/// One thread's way to a device.
pub(super) struct Channel<'a, 'queue> {
    queue: &'a Mutex<&'queue mut dyn Queue>,
    /// Whether the device's memory is the host's.
    is_host: bool,
    fast: &'a mut [Word],
    spare: Vec<Word>,
    row: Vec<Word>,
}

impl Channel<'_, '_> {
    /// Has `produce` queue the work that fills the first `words` of `buffer`, and returns those.
    pub fn fetch(
        &mut self,
        buffer: Buffer,
        words: usize,
        produce: impl FnOnce(&mut dyn Queue) -> Result<()>,
    ) -> Result<&[Word]> {
        let (staged, mut queue) = (room(self.fast, &mut self.spare, words), lock(self.queue));
        produce(&mut **queue)?;
        queue.read(buffer, 0, staged).map(|()| &*staged)
    }
}

/// A copy is often over before a thread that sleeps could be woken, so one that waits for its turn stays awake.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    loop {
        match mutex.try_lock() {
            Ok(guard) => return guard,
            Err(TryLockError::Poisoned(poisoned)) => return poisoned.into_inner(),
            Err(TryLockError::WouldBlock) => thread::yield_now(),
        }
    }
}

/// So many words, of the `fast` ones if those are enough.
fn room<'a>(fast: &'a mut [Word], spare: &'a mut Vec<Word>, words: usize) -> &'a mut [Word] {
    fast.get_mut(..words).unwrap_or_else(|| {
        spare.resize(words, 0);
        spare
    })
}

/// Some points of a field, in its block's indices, and how the field is stored.
#[derive(Clone, Copy)]
pub(super) struct FieldBox {
    pub layout: Layout,
    pub format: Format,
    pub bounds: Bounds,
}

impl FieldBox {
    /// Hands the elements of each row to `take`, in order.
    pub fn read(self, channel: &mut Channel, buffer: Buffer, mut take: impl FnMut(&[u8])) -> Result<()> {
        if let Some(rows) = self.rows_on_host(channel, buffer)? {
            // SAFETY: nothing writes to a field while it is being read.
            rows.for_each(|row| take(unsafe { &*row }));
            return Ok(());
        }
        let Channel { queue, fast, spare, .. } = channel;
        for rows in self.batches() {
            let words = words_holding(&rows);
            let staged = room(fast, spare, words.len());
            lock(queue).read(buffer, words.start, staged)?;
            rows.iter().for_each(|row| take(&cast_slice(staged)[row.start - WORD_BYTES * words.start..][..row.len()]));
        }
        Ok(())
    }

    /// The memory of each row, if it is the host's. The queue has then finished its work.
    fn rows_on_host(
        self,
        channel: &Channel,
        buffer: Buffer,
    ) -> Result<Option<impl Iterator<Item = *mut [u8]> + use<>>> {
        let address = if channel.is_host { lock(channel.queue).address(buffer)? } else { None };
        let Some(Address::Host(start)) = address else { return Ok(None) };
        Ok(Some(self.rows().map(move |row| ptr::slice_from_raw_parts_mut((start + row.start) as *mut u8, row.len()))))
    }

    /// Whether each row starts a word, so that no two rows, or pieces of one, have a word in common.
    pub fn has_aligned_rows(self) -> bool {
        let is_whole = |elements: i64| elements * self.format.element_bytes() as i64 % WORD_BYTES as i64 == 0;
        is_whole(self.layout.position(self.bounds.low)) && self.layout.strides[1..].iter().all(|&it| is_whole(it))
    }

    /// Like [`Self::write`], but it zeroes all that lies between the rows, as in a new buffer. That takes one plain copy.
    /// The rows must be [aligned](Self::has_aligned_rows). `fill` is given each, and its distance from the first.
    pub fn overwrite(self, channel: &mut Channel, buffer: Buffer, fill: impl Fn(Offset, &mut [Word])) -> Result<()> {
        let Channel { queue, fast, spare, row, .. } = channel;
        row.resize(self.bounds.length(0) as usize, 0);
        let mut starts = self.bounds.shifted(self.bounds.low.map(|index| -index)).rows();
        for rows in self.batches() {
            let (words, mut done) = (words_holding(&rows), 0);
            let staged = room(fast, spare, words.len());
            let image: &mut [u8] = cast_slice_mut(staged);
            for (bytes, start) in rows.iter().zip(&mut starts) {
                let first = bytes.start - WORD_BYTES * words.start;
                fill(start, row);
                image[done..first].fill(0);
                self.format.element.encode(row, &mut image[first..]);
                done = first + bytes.len();
            }
            image[done..].fill(0);
            lock(queue).write(buffer, words.start, staged)?;
        }
        Ok(())
    }

    /// `fill` is given the elements of each row, in order.
    pub fn write(self, channel: &mut Channel, buffer: Buffer, mut fill: impl FnMut(&mut [u8])) -> Result<()> {
        if let Some(rows) = self.rows_on_host(channel, buffer)? {
            // SAFETY: the pieces of a transfer have no byte in common, and nothing else uses the field meanwhile.
            rows.for_each(|row| fill(unsafe { &mut *row }));
            return Ok(());
        }
        let Channel { queue, fast, spare, row: other_spare, .. } = channel;
        for rows in self.batches() {
            let (length, own_bytes) = (rows[0].len(), rows.len() * rows[0].len());
            let (first, second) = fast.split_at_mut(own_bytes.div_ceil(WORD_BYTES).min(fast.len()));
            let packed = room(first, other_spare, own_bytes.div_ceil(WORD_BYTES));
            cast_slice_mut(packed)[..own_bytes].chunks_mut(length).for_each(&mut fill);
            if let Some(rows) = evenly_spaced(&rows) {
                lock(queue).write_rows(buffer, rows, packed)?;
                continue;
            }
            let words = words_holding(&rows);
            // What lies between the rows must survive. Another piece may have a part of the first or the last word, so
            // the queue is held until they are back.
            let (staged, mut queue) = (room(second, spare, words.len()), lock(queue));
            if WORD_BYTES * words.len() > own_bytes {
                queue.read(buffer, words.start, staged)?;
            }
            for (bytes, row) in rows.iter().zip(cast_slice::<_, u8>(packed).chunks(length)) {
                cast_slice_mut(staged)[bytes.start - WORD_BYTES * words.start..][..length].copy_from_slice(row);
            }
            queue.write(buffer, words.start, staged)?;
        }
        Ok(())
    }

    /// The bytes of the buffer that hold each row.
    fn rows(self) -> impl Iterator<Item = Range<usize>> {
        let (width, length) = (self.format.element_bytes(), self.bounds.length(0) as usize);
        let starts = self.bounds.rows().map(move |row| self.layout.position(row) as usize);
        starts.map(move |start| start * width..(start + length) * width)
    }

    /// The same, in batches that are each worth one transfer.
    fn batches(self) -> impl Iterator<Item = Vec<Range<usize>>> {
        let (reach, mut rows) = (STAGING_POINTS * self.format.element_bytes(), self.rows().peekable());
        iter::from_fn(move || {
            let first = rows.peek()?.start;
            Some(iter::from_fn(|| rows.next_if(|row| row.start - first < reach)).collect())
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

#[test]
fn contiguous_boxes_hold_their_positions_in_order() {
    let whole = Bounds { low: [1, 0, 2], high: [6, 3, 6] };
    for (run, max_points) in (0..60).flat_map(|start| (1..70).map(move |most| (start..60 - start / 3, most))) {
        let boxes = contiguous_boxes(whole, run.clone(), max_points);
        assert!(boxes.iter().all(|bounds| bounds.count() <= max_points));
        assert!(boxes.into_iter().flat_map(Bounds::points).map(|it| whole.position(it)).eq(run), "by {max_points}");
    }
    assert_eq!(contiguous_boxes(whole, 0..60, 30).len(), 2);
}
