//! The exchanges of halos with which a routine starts and a sweep ends: what each block packs, where, and when it is due.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::agenda::Agenda;
use super::block::Block;
use super::division::Division;
use super::executable::Helper;
use super::routines::RoutineId;
use crate::Result;
use crate::cluster::{Blocks, Mailbox, Message, Piece, Post, halo_pieces};
use crate::device::{Buffer, Dispatch, Launch, Queue};
use crate::emit::{Call, HALO_FIELDS, Patch, halo_launch};
use crate::graph::{NodeId, Op, Routine};
use crate::plan::{Field, Format};

pub(super) struct Halos {
    exchanges: Vec<Exchange>,
    post: Post,
}

/// What an exchange is for. A routine has one of each, in this order.
#[derive(Clone, Copy, PartialEq)]
enum Subject {
    ConstantStates,
    OtherStates,
    /// The results of the sweep whose first this is.
    Sweep(NodeId),
}

struct Exchange {
    routine: RoutineId,
    subject: Subject,
    is_due: bool,
    messages: Vec<Message>,
    /// For each block, the words that hold its messages' [news](Message::news).
    news: Vec<Range<usize>>,
    /// For each block, how it packs and how it unpacks.
    chores: Vec<[Vec<Chore>; 2]>,
}

/// One launch of the halo kernel.
struct Chore {
    fields: Vec<Field>,
    table: Buffer,
    launch: Launch,
    bytes: f64,
}

/// A piece, the first of its words in the mailbox, and the word for its news.
type Placed = (Piece, usize, Option<usize>);

impl Halos {
    /// The blocks must be halted, since each chore is tried once.
    pub fn new(division: &Division, blocks: &mut [Block]) -> Result<Self> {
        let (agenda, local) = (&division.agenda, division.local.clone());
        let (mut exchanges, mut ends) = (Vec::new(), vec![0; blocks.len()]);
        for (index, routine) in agenda.list.iter().enumerate().filter(|_| division.blocks.count() > 1) {
            let pieces = halo_pieces(&division.blocks, local.clone(), routine);
            let sweeps = routine.graph.sweeps();
            let swept = sweeps.iter().map(|results| Subject::Sweep(results[0]));
            for subject in [Subject::ConstantStates, Subject::OtherStates].into_iter().chain(swept) {
                let own = pieces.iter().filter(|piece| subject_of(agenda, routine, &sweeps, piece) == subject);
                let own: Vec<Piece> = own.copied().collect();
                // Where tiles sleep, most halos stay the same. To notice that, each exchange keeps words of its own.
                let mut used = if agenda.sleep.is_ok() { ends.clone() } else { vec![0; blocks.len()] };
                let has_news = routine.dirty_flags().next().is_some() && subject == Subject::OtherStates;
                let reserve = |(block, used): (usize, &mut usize)| {
                    let sent = own.chunk_by(share_a_message).filter(|pieces| has_news && pieces[0].from == block);
                    std::mem::replace(used, *used + sent.count())..*used
                };
                let news: Vec<Range<usize>> = local.clone().zip(&mut used).map(reserve).collect();
                let (messages, placed) =
                    address(&division.blocks, local.clone(), routine, &own, news.clone(), &mut used);
                ends.iter_mut().zip(used).for_each(|(end, used)| *end = used.max(*end));
                let chores = blocks.iter_mut().zip(&placed).map(|(block, [sent, received])| {
                    let routine = (RoutineId(index), routine);
                    Ok([chores(block, routine, sent, true)?, chores(block, routine, received, false)?])
                });
                let chores = chores.collect::<Result<_>>()?;
                exchanges.push(Exchange { routine: RoutineId(index), subject, is_due: true, messages, news, chores });
            }
        }
        exchanges.retain(|exchange| !exchange.messages.is_empty());
        debug_assert!(ends.iter().zip(&division.mailbox_words).all(|(&used, &counted)| used as u128 <= counted));
        let mailboxes = blocks.iter_mut().zip(ends).map(|(block, words)| Mailbox::new(&mut *block.queue, words));
        let post = Post::new(division.ranks.clone(), mailboxes.collect::<Result<_>>()?, &blocks[0].executable.backend);
        let halos = Self { exchanges, post };
        (0..halos.exchanges.len()).try_for_each(|exchange| halos.unpack(exchange, blocks))?;
        Ok(halos)
    }

    /// The exchanges that `routine` needs first. They are then taken to be done.
    pub fn take_due(&mut self, routine: RoutineId) -> Vec<usize> {
        let own = self
            .exchanges
            .iter_mut()
            .enumerate()
            .filter(|(_, it)| it.routine == routine && !matches!(it.subject, Subject::Sweep(_)));
        own.filter_map(|(number, it)| std::mem::take(&mut it.is_due).then_some(number)).collect()
    }

    /// The exchange that follows a sweep, if it needs one.
    pub fn after_sweep(&self, routine: RoutineId, node: NodeId) -> Option<usize> {
        self.exchanges.iter().position(|it| (it.routine, it.subject) == (routine, Subject::Sweep(node)))
    }

    /// Notes that states have changed: those that steps update, or else any.
    pub fn outdate(&mut self, constants_too: bool) {
        self.exchanges.iter_mut().for_each(|it| it.is_due |= constants_too || it.subject != Subject::ConstantStates);
    }

    pub fn crosses_ranks(&self, exchange: usize) -> bool {
        self.exchanges[exchange].messages.iter().any(|message| message.ends.iter().any(Result::is_err))
    }

    pub fn pack(&self, exchange: usize, blocks: &mut [Block]) -> Result<()> {
        for ((block, news), mailbox) in blocks.iter_mut().zip(&self.exchanges[exchange].news).zip(&self.post.mailboxes)
        {
            if !news.is_empty() {
                block.read_stopwatch()?;
                block.queue.clear(mailbox.buffer, news.start, news.len())?;
            }
        }
        self.do_chores(exchange, blocks, 0, ["halos/pack", "packs halos"])?;
        blocks.iter_mut().try_for_each(|block| block.read_stopwatch().and_then(|()| block.queue.mark()))
    }

    /// Follows `pack`. Returns the words that are sent.
    pub fn send(&mut self, exchange: usize, blocks: &mut [Block]) -> Result<usize> {
        // SAFETY: `address` has laid the messages apart, and only packing and unpacking use a mailbox.
        unsafe { self.post.start(&mut queues(blocks), &self.exchanges[exchange].messages) }
    }

    /// Follows `send`.
    pub fn receive(&mut self, exchange: usize, blocks: &mut [Block]) -> Result<()> {
        // SAFETY: as in `send`.
        unsafe { self.post.receive(&mut queues(blocks), &self.exchanges[exchange].messages) }
    }

    /// Must follow `send`, before the next `pack` and before the blocks are dropped.
    pub fn finish(&self) -> Result<()> {
        self.post.finish()
    }

    pub fn unpack(&self, exchange: usize, blocks: &mut [Block]) -> Result<()> {
        self.do_chores(exchange, blocks, 1, ["halos/unpack", "unpacks halos"])
    }

    fn do_chores(&self, exchange: usize, blocks: &mut [Block], kind: usize, [name, role]: [&str; 2]) -> Result<()> {
        for ((block, chores), mailbox) in
            blocks.iter_mut().zip(&self.exchanges[exchange].chores).zip(&self.post.mailboxes)
        {
            let executable = block.executable.clone();
            for chore in &chores[kind] {
                let fields = chore.fields.iter().cycle().take(HALO_FIELDS).map(|field| block.fields[field]);
                let buffers = [block.scalars, chore.table, mailbox.buffer].into_iter().chain(fields).collect();
                let work = Dispatch {
                    kernel: executable.helper(Helper::MoveHalos)?,
                    launch: chore.launch,
                    buffers,
                    uniforms: &[],
                };
                // SAFETY: a state's layout holds its halo, the mailbox holds every message, and pieces that are written
                // do not overlap.
                unsafe { block.launch_one(&work, name, role, chore.bytes) }?;
            }
        }
        Ok(())
    }
}

/// The size of each message that `block` gets whenever `routine` runs.
pub(super) fn message_bytes(agenda: &Agenda, blocks: &Blocks, block: usize, routine: RoutineId) -> Vec<u64> {
    let (routine, mut bytes) = (&agenda.list[routine.0], BTreeMap::new());
    let sweeps = routine.graph.sweeps();
    for piece in halo_pieces(blocks, block..block + 1, routine) {
        if piece.to == block && subject_of(agenda, routine, &sweeps, &piece) != Subject::ConstantStates {
            *bytes.entry(piece.from).or_default() += 8 * words_of(routine, &piece) as u64;
        }
    }
    bytes.into_values().collect()
}

/// No fewer than the mailbox of `block` has.
pub(super) fn mailbox_words(agenda: &Agenda, blocks: &Blocks, block: usize) -> u128 {
    let needs = agenda.list.iter().filter(|_| blocks.count() > 1).map(|routine| {
        // One more for its news.
        let words = |piece: &Piece| words_of(routine, piece) as u128 + 1;
        let ends = |piece: &Piece| u128::from(piece.from == block) + u128::from(piece.to == block);
        halo_pieces(blocks, block..block + 1, routine).iter().map(|piece| ends(piece) * words(piece)).sum::<u128>()
    });
    if agenda.sleep.is_ok() { needs.sum() } else { needs.max().unwrap_or(0) }
}

fn share_a_message(a: &Piece, b: &Piece) -> bool {
    (a.from, a.to) == (b.from, b.to)
}

/// Gives each piece its place in the mailboxes, after the words that are `used`. Returns the messages and, for each
/// local block, what it sends and gets.
fn address(
    blocks: &Blocks,
    local: Range<usize>,
    routine: &Routine,
    pieces: &[Piece],
    mut news: Vec<Range<usize>>,
    used: &mut [usize],
) -> (Vec<Message>, Vec<[Vec<Placed>; 2]>) {
    let mut placed = vec![[Vec::new(), Vec::new()]; local.len()];
    let mut message = |pieces: &[Piece]| {
        let news = news.get_mut(pieces[0].from.wrapping_sub(local.start)).and_then(Range::next);
        let ends = [(0, pieces[0].from), (1, pieces[0].to)].map(|(end, block)| {
            if !local.contains(&block) {
                return Err(blocks.rank_of(block));
            }
            let (own, start) = (block - local.start, used[block - local.start]);
            for piece in pieces {
                placed[own][end].push((*piece, used[own], news));
                used[own] += words_of(routine, piece);
            }
            Ok((own, start..used[own]))
        });
        Message { ends, news }
    };
    let messages = pieces.chunk_by(share_a_message).map(&mut message).collect();
    (messages, placed)
}

fn chores(
    block: &mut Block,
    (id, routine): (RoutineId, &Routine),
    pieces: &[Placed],
    is_outgoing: bool,
) -> Result<Vec<Chore>> {
    let nodes = Vec::from_iter(BTreeSet::from_iter(pieces.iter().map(|(piece, ..)| piece.node)));
    let chore = |nodes: &[NodeId]| {
        let (code, mut table, mut bytes) = (block.code(), Vec::new(), 0.0);
        for &(piece, first_word, news) in pieces {
            let Ok(argument) = nodes.binary_search(&piece.node) else { continue };
            let format = format_of(routine, &piece);
            let bounds = code.view.local(if is_outgoing { piece.sent } else { piece.received }, format.axes);
            Patch { argument, format, layout: code.setting.layouts[&format], bounds, first_word, news }
                .tabulate(is_outgoing, &mut table);
            bytes += 16.0 * words_of(routine, &piece) as f64;
        }
        let (launch, buffer) = (halo_launch(&code.setting.target, &table), block.queue.allocate(table.len())?);
        block.queue.write(buffer, 0, &table)?;
        let fields = nodes.iter().map(|&node| field_of(block.calls(id), routine, node)).collect();
        Ok(Chore { fields, table: buffer, launch, bytes })
    };
    nodes.chunks(HALO_FIELDS).map(chore).collect()
}

fn queues(blocks: &mut [Block]) -> Vec<&mut dyn Queue> {
    blocks.iter_mut().map(|block| &mut *block.queue as &mut dyn Queue).collect()
}

fn subject_of(agenda: &Agenda, routine: &Routine, sweeps: &[Vec<NodeId>], piece: &Piece) -> Subject {
    match routine.graph[piece.node].op {
        Op::State(state) if agenda.is_constant(state) => Subject::ConstantStates,
        Op::State(_) => Subject::OtherStates,
        _ => Subject::Sweep(sweeps.iter().find(|results| results.contains(&piece.node)).expect("it is swept")[0]),
    }
}

fn field_of(calls: &[Call], routine: &Routine, node: NodeId) -> Field {
    if let Op::State(state) = routine.graph[node].op {
        return Field::State(state);
    }
    let mut results = calls.iter().filter_map(|call| call.meeting.as_ref()?.relay()).flat_map(|relay| &relay.results);
    results.find(|(result, _)| *result == node).expect("a result that is read at an offset is stored").1
}

fn format_of(routine: &Routine, piece: &Piece) -> Format {
    Format::new(routine.graph[piece.node].domain.axes(), routine.graph[piece.node].ty)
}

fn words_of(routine: &Routine, piece: &Piece) -> usize {
    (piece.sent.count() * format_of(routine, piece).element_bytes()).div_ceil(8)
}
