//! Carries packed halos from one block's halo buffer to another's.
//!
//! | From | To a block in this process | To another rank |
//! |---|---|---|
//! | the host's memory | one copy | MPI, in place |
//! | a CUDA GPU | one copy if that is CUDA's too, else by way of pinned memory | MPI in place if it can, else as left |
//! | an OpenCL device | by way of pinned memory | the same |

use std::ptr;
use std::sync::Arc;

use super::messages::{End, ExchangePlan, Message};
use super::mpi::Way;
use super::ranks::Ranks;
use crate::Result;
use crate::device::{Address, Backend, Buffer, CopyStream, Queue};

/// A buffer in which a block packs what it sends, and finds what it gets.
pub(crate) struct HaloBuffer {
    pub buffer: Buffer,
    address: Address,
    /// The buffer itself if that is the host's, and else a copy in pinned memory.
    on_host: *mut u64,
}

// SAFETY: the memory belongs to a queue, which moves between threads together with its halo buffer.
unsafe impl Send for HaloBuffer {}

impl HaloBuffer {
    pub fn new(queue: &mut dyn Queue, words: usize) -> Result<Self> {
        let buffer = queue.allocate(words.max(1))?;
        let address = queue.address(buffer)?;
        let on_host = if let Address::Host(start) = address { start } else { copy_stream(queue).pin(words)? };
        // A halo of zeros counts as unchanged, so the first message may not come.
        // SAFETY: it has that many words, and nothing uses them yet.
        unsafe { on_host.write_bytes(0, words) };
        Ok(Self { buffer, address, on_host })
    }
}

pub(crate) struct Transport {
    ranks: Ranks,
    /// One for each of this rank's blocks.
    pub buffers: Vec<HaloBuffer>,
    /// The device whose addresses MPI is given, if it takes them.
    direct: Option<Arc<dyn Backend>>,
}

impl Transport {
    /// `backend` is that of the first buffer.
    pub fn new(ranks: Ranks, buffers: Vec<HaloBuffer>, backend: &Arc<dyn Backend>) -> Self {
        // MPI finds a GPU by the thread's current context, so it can serve only one.
        let is_direct =
            matches!(buffers[..], [HaloBuffer { address: Address::Cuda(_), .. }]) && ranks.takes_cuda_addresses();
        Self { ranks, buffers, direct: is_direct.then(|| backend.clone()) }
    }

    /// Waits for each queue's mark, which must follow its packing, and sets the messages going. Returns the words that
    /// are sent.
    ///
    /// # Safety
    /// The queues must be the buffers' own, and the messages must lie apart inside those. No kernel may use a halo buffer
    /// from the mark until `receive`, nor pack until `finish_sending`. Both must follow.
    pub unsafe fn send(&mut self, queues: &mut [&mut dyn Queue], plan: &ExchangePlan) -> Result<usize> {
        for (block, (queue, HaloBuffer { buffer, on_host, .. })) in queues.iter_mut().zip(&self.buffers).enumerate() {
            queue.await_mark()?;
            if let (Some(flags), Some(stream)) = (plan.changed_flags(block), queue.copy_stream()) {
                // SAFETY: the pinned copy is as long as the buffer, and packing has finished.
                unsafe { stream.copy_out(*buffer, flags.start, on_host.add(flags.start), flags.len()) }?;
                stream.finish_copies()?;
            }
        }
        let travels = |message: &&Message| match (message.from, message.changed_flag) {
            // SAFETY: the word lies in the buffer, and nothing is writing to it.
            (End::Local { block, .. }, Some(flag)) => unsafe { *self.buffers[block].on_host.add(flag) != 0 },
            (from, _) => from.local().is_some(),
        };
        let sent = || plan.messages.iter().filter(travels);
        for &Message { from, to, words, .. } in sent() {
            if let Some((block, start)) = from.local().filter(|_| self.is_staged(from, to)) {
                let (stream, buffer) = (copy_stream(queues[block]), self.buffers[block].buffer);
                // SAFETY: the pinned copy is as long as the buffer, and the caller vouches for the rest.
                unsafe { stream.copy_out(buffer, start, self.place(from, to), words) }?;
            }
        }
        finish_copies(queues)?;

        for &Message { from, to, words, .. } in sent() {
            let End::Local { block, start } = to else { continue };
            let (HaloBuffer { buffer, on_host, .. }, source) = (&self.buffers[block], self.place(from, to));
            // SAFETY: the source is the host's, or else both ends are CUDA's. The caller vouches for the ranges.
            unsafe {
                match queues[block].copy_stream() {
                    Some(stream) => stream.copy_in(*buffer, start, source, words)?,
                    None => ptr::copy_nonoverlapping(source, on_host.add(start), words),
                }
            }
        }
        self.with_mpi(&mut || {
            // Receiving first spares MPI a copy of what comes early.
            let receipts = plan.messages.iter().map(|it| (it.to, it.from, it.words, Way::Receive));
            let way = |message| if travels(&message) { Way::Send } else { Way::SendNothing };
            for (own, other, words, way) in
                receipts.chain(plan.messages.iter().map(|it| (it.from, it.to, it.words, way(it))))
            {
                if let End::Remote { rank } = other {
                    // SAFETY: the buffers are left alone until `receive` and `finish_sending` have waited.
                    unsafe { self.ranks.post(self.place(own, other), words, rank, way) };
                }
            }
        })?;
        Ok(sent().map(|message| message.words).sum())
    }

    /// Waits until every message is in its halo buffer.
    ///
    /// # Safety
    /// It must follow `send`, with the same arguments.
    pub unsafe fn receive(&mut self, queues: &mut [&mut dyn Queue], plan: &ExchangePlan) -> Result<()> {
        // Any later call may move a message on, and the GPU would not be current for it.
        self.with_mpi(&mut || self.ranks.wait(self.direct.is_some()))?;
        for &Message { from, to, words, .. } in &plan.messages {
            if let (End::Remote { .. }, End::Local { block, start }, true) = (from, to, self.is_staged(to, from)) {
                let (stream, buffer) = (copy_stream(queues[block]), self.buffers[block].buffer);
                // SAFETY: as for the copy out.
                unsafe { stream.copy_in(buffer, start, self.place(to, from), words) }?;
            }
        }
        finish_copies(queues)
    }

    /// Waits until other ranks have taken what was sent.
    pub fn finish_sending(&self) -> Result<()> {
        self.with_mpi(&mut || self.ranks.finish_sending())
    }

    /// Whether a message goes through pinned memory at its `own` end.
    fn is_staged(&self, own: End, other: End) -> bool {
        match [own, other].map(|end| end.local().map(|(block, _)| self.buffers[block].address)) {
            [None | Some(Address::Host(_)), _] | [Some(Address::Cuda(_)), Some(Address::Cuda(_))] => false,
            [Some(Address::Cuda(_)), None] => self.direct.is_none(),
            _ => true,
        }
    }

    /// Where the `other` end finds or leaves the words of a message.
    fn place(&self, own: End, other: End) -> *mut u64 {
        let (block, start) = own.local().expect("a message has an end on this rank");
        match self.buffers[block].address {
            Address::Cuda(buffer) if !self.is_staged(own, other) => buffer.wrapping_add(start),
            _ => self.buffers[block].on_host.wrapping_add(start),
        }
    }

    fn with_mpi(&self, calls: &mut dyn FnMut()) -> Result<()> {
        match &self.direct {
            Some(backend) => backend.while_current(calls)?,
            None => calls(),
        }
        Ok(())
    }
}

fn copy_stream(queue: &mut dyn Queue) -> &mut dyn CopyStream {
    queue.copy_stream().expect("a device with memory of its own has a copy stream")
}

fn finish_copies(queues: &mut [&mut dyn Queue]) -> Result<()> {
    queues.iter_mut().filter_map(|queue| queue.copy_stream()).try_for_each(CopyStream::finish_copies)
}
