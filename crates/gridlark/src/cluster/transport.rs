//! Carries packed halos from one block's halo buffer to another's.
//!
//! | From | To a block in this process | To another rank |
//! |---|---|---|
//! | the host's memory | one copy | MPI, in place |
//! | a CUDA GPU | one copy if that is CUDA's too, else by way of pinned memory | MPI in place if it can, else as left |
//! | an OpenCL device | by way of pinned memory | the same |

use std::sync::Arc;

use super::messages::{End, ExchangePlan, Message};
use super::mpi::Way;
use super::ranks::Ranks;
use crate::Result;
use crate::device::{Backend, HaloBuffer, Queue, Transfer};

pub(crate) struct Transport {
    ranks: Ranks,
    /// One for each of this rank's blocks.
    pub buffers: Vec<HaloBuffer>,
    /// The device whose addresses MPI is given, if it takes them.
    direct: Option<Arc<dyn Backend>>,
}

impl Transport {
    /// Gives each queue a halo buffer of so many `words`. `backend` is that of the first.
    pub fn new(
        ranks: Ranks,
        queues: &mut [&mut dyn Queue],
        words: &[usize],
        backend: &Arc<dyn Backend>,
    ) -> Result<Self> {
        let mut buffers = Vec::new();
        for (queue, &words) in queues.iter_mut().zip(words) {
            let halos = queue.allocate_halos(words.max(1))?;
            // A halo of zeros counts as unchanged, so the first message may not come.
            // SAFETY: it has that many words, and nothing uses them yet.
            unsafe { halos.on_host.write_bytes(0, words) };
            buffers.push(halos);
        }
        // MPI finds a GPU by the thread's current context, so it can serve only one.
        let is_direct = matches!(buffers[..], [HaloBuffer { on_cuda: Some(_), .. }]) && ranks.takes_cuda_addresses();
        Ok(Self { ranks, buffers, direct: is_direct.then(|| backend.clone()) })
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
            if let Some(flags) = plan.changed_flags(block) {
                // SAFETY: the copy on the host is as long as the buffer, and packing has finished.
                unsafe { queue.start_copy(*buffer, flags.start, flags.len(), Transfer::To(on_host.add(flags.start))) }?;
                queue.finish_copies()?;
            }
        }
        let travels = |message: &&Message| match (message.from, message.changed_flag) {
            // SAFETY: the word lies in the buffer, and nothing is writing to it.
            (End::Local { block, .. }, Some(flag)) => unsafe { *self.buffers[block].on_host.add(flag) != 0 },
            (from, _) => from.local().is_some(),
        };
        let sent = || plan.messages.iter().filter(travels);
        for &Message { from, to, words, .. } in sent().filter(|it| self.direct_place(it.from, it.to).is_none()) {
            // SAFETY: the copy on the host is as long as the buffer, and the caller vouches for the rest.
            unsafe { self.start_copy(queues, from, words, Transfer::To(self.place(from, to))) }?;
        }
        queues.iter_mut().try_for_each(|queue| queue.finish_copies())?;
        for &Message { from, to, words, .. } in sent() {
            // SAFETY: the source is the host's, or else both ends are CUDA's. The caller vouches for the ranges.
            unsafe { self.start_copy(queues, to, words, Transfer::From(self.place(from, to))) }?;
        }
        self.with_mpi(&mut || {
            // Receiving first spares MPI a copy of what comes early.
            let receipts = plan.messages.iter().map(|it| (it.to, it.from, it.words, Way::Receive));
            let way = |message| if travels(&message) { Way::Send } else { Way::SendNothing };
            let sendings = plan.messages.iter().map(|it| (it.from, it.to, it.words, way(it)));
            for (own, other, words, way) in receipts.chain(sendings) {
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
            if from.local().is_none() && self.direct.is_none() {
                // SAFETY: as for the copy out.
                unsafe { self.start_copy(queues, to, words, Transfer::From(self.place(to, from))) }?;
            }
        }
        queues.iter_mut().try_for_each(|queue| queue.finish_copies())
    }

    /// Waits until other ranks have taken what was sent.
    pub fn finish_sending(&self) -> Result<()> {
        self.with_mpi(&mut || self.ranks.finish_sending())
    }

    /// Does nothing at another rank's end.
    ///
    /// # Safety
    /// As for [`Queue::start_copy`].
    unsafe fn start_copy(&self, queues: &mut [&mut dyn Queue], end: End, words: usize, way: Transfer) -> Result<()> {
        let End::Local { block, start } = end else { return Ok(()) };
        // SAFETY: the caller vouches for the ranges.
        unsafe { queues[block].start_copy(self.buffers[block].buffer, start, words, way) }
    }

    /// Where a message lies at its `own` end, if that is on a GPU which the `other` end can reach.
    fn direct_place(&self, own: End, other: End) -> Option<*mut u64> {
        let on_cuda = |(block, start): (usize, usize)| Some(self.buffers[block].on_cuda?.wrapping_add(start));
        on_cuda(own.local()?).filter(|_| other.local().map_or(self.direct.is_some(), |end| on_cuda(end).is_some()))
    }

    /// Where the `other` end finds or leaves the words of a message.
    fn place(&self, own: End, other: End) -> *mut u64 {
        let (block, start) = own.local().expect("a message has an end on this rank");
        self.direct_place(own, other).unwrap_or(self.buffers[block].on_host.wrapping_add(start))
    }

    fn with_mpi(&self, calls: &mut dyn FnMut()) -> Result<()> {
        match &self.direct {
            Some(backend) => backend.while_current(calls)?,
            None => calls(),
        }
        Ok(())
    }
}
