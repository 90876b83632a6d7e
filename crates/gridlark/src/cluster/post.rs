//! Carries packed halos from one block's mailbox to another's.
//!
//! | From | To a block in this process | To another rank |
//! |---|---|---|
//! | the host's memory | one copy | MPI, in place |
//! | a CUDA GPU | one copy if that is CUDA's too, else by way of pinned memory | MPI in place if it can, else as left |
//! | an OpenCL device | by way of pinned memory | the same |

use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use super::Ranks;
use super::mpi::Way;
use crate::Result;
use crate::device::{Address, Backend, Buffer, CopyStream, Queue};

/// A buffer in which a block packs what it sends, and finds what it gets.
pub(crate) struct Mailbox {
    pub buffer: Buffer,
    address: Address,
    /// The buffer itself if that is the host's, and else a pinned twin.
    on_host: *mut u64,
}

// SAFETY: the memory belongs to a queue, which moves between threads together with its mailbox.
unsafe impl Send for Mailbox {}

impl Mailbox {
    pub fn new(queue: &mut dyn Queue, words: usize) -> Result<Self> {
        let buffer = queue.allocate(words.max(1))?;
        let address = queue.address(buffer)?;
        let on_host = if let Address::Host(start) = address { start } else { copy_stream(queue).pin(words)? };
        // A halo of zeros is no news, so the first message may not come.
        // SAFETY: it has that many words, and nothing uses them yet.
        unsafe { on_host.write_bytes(0, words) };
        Ok(Self { buffer, address, on_host })
    }
}

/// All that one block sends to another in an exchange.
#[derive(Clone, Debug)]
pub(crate) struct Message {
    /// For each end, the block's place among this rank's and the words in its mailbox; or else the rank that has it.
    pub ends: [Result<(usize, Range<usize>), usize>; 2],
    /// A word in the sender's mailbox that packing sets if the message differs from the last. If it does not, nothing
    /// travels, so both ends must keep their words for this message alone.
    pub news: Option<usize>,
}

pub(crate) struct Post {
    ranks: Ranks,
    pub mailboxes: Vec<Mailbox>,
    /// The device whose addresses MPI is given, if it takes them.
    direct: Option<Arc<dyn Backend>>,
}

impl Post {
    /// `backend` is that of the first mailbox.
    pub fn new(ranks: Ranks, mailboxes: Vec<Mailbox>, backend: &Arc<dyn Backend>) -> Self {
        // MPI finds a GPU by the thread's current context, so it can serve only one.
        let is_direct =
            matches!(mailboxes[..], [Mailbox { address: Address::Cuda(_), .. }]) && ranks.takes_cuda_addresses();
        Self { ranks, mailboxes, direct: is_direct.then(|| backend.clone()) }
    }

    /// Waits for each queue's mark, which must follow its packing, and sets the messages going. Returns the words that
    /// are sent.
    ///
    /// # Safety
    /// The queues must be the mailboxes' own, and the messages must lie apart inside them. No kernel may use a mailbox
    /// from the mark until `receive`, nor pack until `finish`. Both must follow.
    pub unsafe fn start(&mut self, queues: &mut [&mut dyn Queue], messages: &[Message]) -> Result<usize> {
        queues.iter_mut().try_for_each(|queue| queue.await_mark())?;
        // SAFETY: the caller vouches for the mailboxes.
        let is_news = unsafe { self.read_news(queues, messages) }?;
        let news = || messages.iter().zip(&is_news).filter(|(_, is_news)| **is_news).map(|(message, _)| message);
        for message in news() {
            if let (Ok((from, words)), true) = (&message.ends[0], self.is_staged(message, 0)) {
                let (buffer, twin) = (self.mailboxes[*from].buffer, self.place(message, 0));
                // SAFETY: the twin is as long as the mailbox, and the caller vouches for the rest.
                unsafe { copy_stream(queues[*from]).copy_out(buffer, words.start, twin, words.len()) }?;
            }
        }
        finish_copies(queues)?;

        for message in news() {
            let [Ok(_), Ok((to, words))] = &message.ends else { continue };
            let (mailbox, source) = (&self.mailboxes[*to], self.place(message, 0));
            // SAFETY: the source is the host's, or else both ends are CUDA's. The caller vouches for the ranges.
            unsafe {
                match queues[*to].copy_stream() {
                    Some(copy_stream) => copy_stream.copy_in(mailbox.buffer, words.start, source, words.len())?,
                    None => ptr::copy_nonoverlapping(source, mailbox.on_host.add(words.start), words.len()),
                }
            }
        }
        self.with_mpi(&mut || {
            // Receiving first spares MPI a copy of what comes early.
            let receipts = messages.iter().map(|message| (1, message, Way::Receive));
            let ways = is_news.iter().map(|&is_news| if is_news { Way::Send } else { Way::SendNothing });
            for (end, message, way) in receipts.chain(messages.iter().zip(ways).map(|(it, way)| (0, it, way))) {
                if let (Ok((_, words)), Err(peer)) = (&message.ends[end], &message.ends[1 - end]) {
                    // SAFETY: the mailboxes are left alone until `receive` and `finish` have waited.
                    unsafe { self.ranks.post(self.place(message, end), words.len(), *peer, way) };
                }
            }
        })?;
        Ok(news().filter_map(|message| message.ends[0].as_ref().ok()).map(|(_, words)| words.len()).sum())
    }

    /// Whether each message has to travel, as far as this rank knows.
    ///
    /// # Safety
    /// As for `start`, once packing has finished.
    unsafe fn read_news(&self, queues: &mut [&mut dyn Queue], messages: &[Message]) -> Result<Vec<bool>> {
        let flag = |message: &Message| Some((message.ends[0].as_ref().ok()?.0, message.news?));
        for (block, word) in messages.iter().filter_map(flag) {
            let (Mailbox { buffer, on_host, .. }, Some(copy_stream)) =
                (&self.mailboxes[block], queues[block].copy_stream())
            else {
                continue;
            };
            // SAFETY: the twin is as long as the mailbox.
            unsafe { copy_stream.copy_out(*buffer, word, on_host.add(word), 1) }?;
        }
        if messages.iter().any(|message| flag(message).is_some()) {
            finish_copies(queues)?;
        }
        // SAFETY: the word lies in the mailbox, and nothing is writing to it.
        let is_set = |(block, word): (usize, usize)| unsafe { *self.mailboxes[block].on_host.add(word) != 0 };
        Ok(messages.iter().map(|message| flag(message).is_none_or(is_set)).collect())
    }

    /// Waits until every message is in its mailbox.
    ///
    /// # Safety
    /// It must follow `start`, with the same arguments.
    pub unsafe fn receive(&mut self, queues: &mut [&mut dyn Queue], messages: &[Message]) -> Result<()> {
        // Any later call may move a message on, and the GPU would not be current for it.
        self.with_mpi(&mut || self.ranks.wait(self.direct.is_some()))?;
        for message in messages {
            if let ([Err(_), Ok((to, words))], true) = (&message.ends, self.is_staged(message, 1)) {
                let (buffer, twin) = (self.mailboxes[*to].buffer, self.place(message, 1));
                // SAFETY: as for the copy out.
                unsafe { copy_stream(queues[*to]).copy_in(buffer, words.start, twin, words.len()) }?;
            }
        }
        finish_copies(queues)
    }

    /// Waits until other ranks have taken what was sent.
    pub fn finish(&self) -> Result<()> {
        self.with_mpi(&mut || self.ranks.wait(true))
    }

    /// Whether the message goes through the twin of the mailbox at one `end`.
    fn is_staged(&self, message: &Message, end: usize) -> bool {
        let address = |end: usize| message.ends[end].as_ref().ok().map(|&(block, _)| self.mailboxes[block].address);
        match (address(end), address(1 - end)) {
            (None | Some(Address::Host(_)), _) | (Some(Address::Cuda(_)), Some(Address::Cuda(_))) => false,
            (Some(Address::Cuda(_)), None) => self.direct.is_none(),
            _ => true,
        }
    }

    /// Where the message's words are for the other end. This `end` must be ours.
    fn place(&self, message: &Message, end: usize) -> *mut u64 {
        let (block, words) = message.ends[end].as_ref().expect("the block is this rank's");
        match self.mailboxes[*block].address {
            Address::Cuda(start) if !self.is_staged(message, end) => start.wrapping_add(words.start),
            _ => self.mailboxes[*block].on_host.wrapping_add(words.start),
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
