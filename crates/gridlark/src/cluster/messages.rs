//! The messages of each exchange of halos, and where they lie in the blocks' halo buffers.

use std::ops::Range;

use super::blocks::Blocks;
use super::routes::{Piece, halo_pieces};
use crate::graph::Routine;
use crate::host::{Exchange, Frequency, Module};
use crate::plan::Format;

/// All exchanges of a rank's blocks.
pub(crate) struct HaloPlan {
    /// For each routine, its exchanges in order.
    pub exchanges: Vec<Vec<ExchangePlan>>,
    /// The size of each block's halo buffer.
    pub buffer_words: Vec<usize>,
}

pub(crate) struct ExchangePlan {
    pub frequency: Frequency,
    /// Ordered by sender and then by receiver, as they are on every rank.
    pub messages: Vec<Message>,
}

/// All that one block sends to another in an exchange.
pub(crate) struct Message {
    pub from: End,
    pub to: End,
    /// Each with its first word in the message.
    pub pieces: Vec<(Piece, usize)>,
    pub words: usize,
    /// A word of the sender's halo buffer that packing sets if the message differs from the last. Otherwise nothing
    /// travels, so both ends must keep their words for this message alone.
    pub changed_flag: Option<usize>,
}

/// A local end has the block's place among those of this rank, and where the message starts in its halo buffer.
#[derive(Clone, Copy)]
pub(crate) enum End {
    Local { block: usize, start: usize },
    Remote { rank: usize },
}

impl HaloPlan {
    /// `modules` has those of each `local` block, one for each routine.
    pub fn new(blocks: &Blocks, local: Range<usize>, routines: &[Routine], modules: &[Vec<&Module>]) -> Self {
        let mut all = modules[0].iter().flat_map(|module| module.exchanges());
        // Exchanges take turns with the same words, unless some need theirs to stay as they are.
        let keep_apart = all.any(|exchange| exchange.frequency == Frequency::IfChanged);
        let (mut buffer_words, mut used) = (vec![0; local.len()], vec![0; local.len()]);
        let mut planned = Vec::from_iter(routines.iter().map(|_| Vec::new()));
        for (index, routine) in routines.iter().enumerate() {
            let exchanges: Vec<Vec<&Exchange>> = modules.iter().map(|it| it[index].exchanges().collect()).collect();
            let pieces = if exchanges[0].is_empty() { Vec::new() } else { halo_pieces(blocks, local.clone(), routine) };
            for (number, exchange) in exchanges[0].iter().enumerate() {
                let is_listed = |piece: &&Piece| exchanges.iter().any(|own| own[number].field_of(piece.node).is_some());
                let pieces: Vec<Piece> = pieces.iter().filter(is_listed).copied().collect();
                if !keep_apart {
                    used.fill(0);
                }
                let reserve = |block: usize, words: usize| {
                    if !local.contains(&block) {
                        return End::Remote { rank: blocks.rank_of(block) };
                    }
                    let block = block - local.start;
                    used[block] += words;
                    buffer_words[block] = used[block].max(buffer_words[block]);
                    End::Local { block, start: used[block] - words }
                };
                planned[index].push(ExchangePlan::new(routine, &pieces, exchange.frequency, reserve));
            }
        }
        Self { exchanges: planned, buffer_words }
    }
}

impl ExchangePlan {
    /// Makes messages of the pieces. `reserve` finds room for some words in a block's halo buffer.
    fn new(of: &Routine, pieces: &[Piece], frequency: Frequency, mut reserve: impl FnMut(usize, usize) -> End) -> Self {
        let routes = || pieces.chunk_by(|a, b| (a.from, a.to) == (b.from, b.to));
        // A block's flags lie side by side, so that they are cleared and read at once.
        let flag = |route: &[Piece]| (frequency == Frequency::IfChanged).then(|| reserve(route[0].from, 1).local())?;
        let flags: Vec<Option<(usize, usize)>> = routes().map(flag).collect();
        let message = |(route, flag): (&[Piece], Option<(usize, usize)>)| {
            let (mut pieces, mut words) = (Vec::new(), 0);
            for &piece in route {
                let node = &of.graph[piece.node];
                pieces.push((piece, words));
                words += (piece.sent.count() * Format::new(node.domain.axes(), node.ty).element_bytes()).div_ceil(8);
            }
            let (from, to) = (reserve(route[0].from, words), reserve(route[0].to, words));
            Message { from, to, pieces, words, changed_flag: flag.map(|(_, word)| word) }
        };
        Self { frequency, messages: routes().zip(flags).map(message).collect() }
    }

    pub fn crosses_ranks(&self) -> bool {
        self.messages.iter().any(|message| message.from.local().is_none() || message.to.local().is_none())
    }

    /// The words that hold the flags of the messages from one of this rank's blocks, if they have any.
    pub fn changed_flags(&self, block: usize) -> Option<Range<usize>> {
        let sent = self.messages.iter().filter(|message| message.from.start_in(block).is_some());
        let mut flags = sent.filter_map(|message| message.changed_flag);
        flags.next().map(|first| first..first + 1 + flags.count())
    }
}

impl End {
    /// The block and the start, unless the end is another rank's.
    pub fn local(self) -> Option<(usize, usize)> {
        if let Self::Local { block, start } = self { Some((block, start)) } else { None }
    }

    pub fn start_in(self, block: usize) -> Option<usize> {
        self.local().filter(|&(own, _)| own == block).map(|(_, start)| start)
    }
}
