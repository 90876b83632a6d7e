//! Where blocks put their parts of reductions and samples together.
//!
//! Accumulators hold integers that add up, or keys of which the greatest wins. Neither depends on order or grouping, so
//! the result has the bits that one block would find.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::block::Block;
use super::division::Division;
use super::routines::RoutineId;
use crate::Result;
use crate::cluster::{Piece, line_pieces};
use crate::emit::{Accumulator, Meeting};
use crate::graph::{Bounds, NodeId, Word};
use crate::plan::Field;

#[derive(Default)]
pub(super) struct Meetings {
    lines: BTreeMap<(RoutineId, NodeId), Lines>,
}

/// How the parts of one reduction along an axis travel.
struct Lines {
    pieces: Vec<Piece>,
    /// For each of this rank's blocks, in global indices.
    owned: Vec<Bounds>,
    held: Vec<Bounds>,
}

impl Meetings {
    /// Every block must have been given all calls before `meeting`. Returns the time spent on other ranks.
    pub fn hold(
        &mut self,
        meeting: &Meeting,
        routine: RoutineId,
        division: &Division,
        blocks: &mut [Block],
    ) -> Result<Duration> {
        match *meeting {
            Meeting::Scalars(ref accumulators) => scalars(accumulators, routine, division, blocks),
            Meeting::Sweep(_) => unreachable!("a sweep is relayed"),
            Meeting::Samples(count) => samples(count, division, blocks),
            Meeting::Lines(accumulator) => {
                let lines = self.lines.entry((routine, accumulator.node));
                lines.or_insert_with(|| Lines::new(division, routine, accumulator.node)).merge(
                    accumulator,
                    division,
                    blocks,
                )
            }
        }
    }
}

fn scalars(
    accumulators: &[(Accumulator, usize)],
    routine: RoutineId,
    division: &Division,
    blocks: &mut [Block],
) -> Result<Duration> {
    let graph = &division.agenda.list[routine.0].graph;
    let first = accumulators.iter().map(|&(_, start)| start).min().unwrap_or(0);
    let end = accumulators.iter().map(|(it, start)| start + it.words).max().unwrap_or(0);
    // One transfer takes them all, and whatever lies between goes back as it came.
    let mut spans = vec![vec![0; end - first]; blocks.len()];
    let mut waited = Duration::ZERO;
    blocks.iter_mut().zip(&mut spans).try_for_each(|(block, span)| block.queue.read(block.scalars, first, span))?;
    for is_total in [true, false] {
        let own = || accumulators.iter().filter(|(it, _)| it.is_total == is_total);
        let mut merged = Vec::new();
        for &(Accumulator { node, words, .. }, start) in own() {
            let (operand, at) = (graph[graph[node].op.operands()[0]].domain, merged.len());
            merged.resize(at + words, 0);
            for (block, span) in blocks.iter().zip(&spans) {
                let subdomain = block.code().view.subdomain;
                if subdomain.is_first_owner(operand) && subdomain.has_terms(graph, node) {
                    merge(&mut merged[at..], &span[start - first..][..words], is_total);
                }
            }
        }
        waited += timed(|| division.ranks.combine(&mut merged, is_total));
        for span in &mut spans {
            let places = own().flat_map(|(it, start)| start - first..start - first + it.words);
            places.zip(&merged).for_each(|(place, &word)| span[place] = word);
        }
    }
    blocks.iter_mut().zip(&spans).try_for_each(|(block, span)| block.queue.write(block.scalars, first, span))?;
    Ok(waited)
}

fn samples(count: usize, division: &Division, blocks: &mut [Block]) -> Result<Duration> {
    let mut merged = vec![0; count];
    for block in blocks.iter_mut() {
        merge(&mut merged, &read_parts(block, count)?, false);
    }
    let waited = timed(|| division.ranks.combine(&mut merged, false));
    blocks.iter_mut().try_for_each(|block| block.queue.write(block.fields[&Field::Parts], 0, &merged))?;
    Ok(waited)
}

impl Lines {
    fn new(division: &Division, routine: RoutineId, node: NodeId) -> Self {
        let routine = &division.agenda.list[routine.0];
        let subdomains = || division.local.clone().map(|block| division.blocks.subdomain(block));
        let mut pieces = line_pieces(&division.blocks, division.local.clone(), routine, node);
        pieces.sort_by_key(|piece| distance(division, piece));
        Self {
            pieces,
            owned: subdomains().map(|subdomain| subdomain.owned(routine.graph[node].domain)).collect(),
            held: subdomains().map(|subdomain| subdomain.held(routine)[node.0]).collect(),
        }
    }

    fn merge(
        &self,
        Accumulator { words, is_total, .. }: Accumulator,
        division: &Division,
        blocks: &mut [Block],
    ) -> Result<Duration> {
        let own = |block: usize| division.local.contains(&block).then(|| block - division.local.start);
        let parts = blocks.iter_mut().zip(&self.owned).map(|(block, owned)| read_parts(block, owned.count() * words));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let rows = |bounds: Bounds, within: Bounds| {
            bounds.rows().map(move |row| {
                within.position(row) * words..(within.position(row) + bounds.length(0) as usize) * words
            })
        };
        let cut = |piece: &Piece, from: usize| -> Vec<Word> {
            rows(piece.sent, self.owned[from]).flat_map(|row| &parts[from][row]).copied().collect()
        };

        let mut merged: Vec<Vec<Word>> = self.held.iter().map(|held| vec![0; held.count() * words]).collect();
        let (rank_of, mut waited) = (|block| division.blocks.rank_of(block), Duration::ZERO);
        // A round for each distance between ranks, so that a rank holds one other's part at a time.
        for round in self.pieces.chunk_by(|a, b| distance(division, a) == distance(division, b)) {
            let (mut outgoing, mut incoming) = (Vec::new(), Vec::new());
            for piece in round {
                match (own(piece.from), own(piece.to)) {
                    (Some(from), None) => outgoing.push((rank_of(piece.to), cut(piece, from))),
                    (None, _) => incoming.push((rank_of(piece.from), vec![0; piece.sent.count() * words])),
                    (Some(_), Some(_)) => {}
                }
            }
            waited += timed(|| division.ranks.trade(&outgoing, &mut incoming));

            let mut incoming = incoming.into_iter().map(|(_, words)| words);
            for (piece, to) in round.iter().filter_map(|piece| Some((piece, own(piece.to)?))) {
                let arrived =
                    own(piece.from).map_or_else(|| incoming.next().unwrap_or_default(), |from| cut(piece, from));
                let arrived = arrived.chunks(piece.sent.length(0) as usize * words);
                rows(piece.received, self.held[to])
                    .zip(arrived)
                    .for_each(|(row, it)| merge(&mut merged[to][row], it, is_total));
            }
        }
        blocks
            .iter_mut()
            .zip(&merged)
            .try_for_each(|(block, words)| block.queue.write(block.fields[&Field::Parts], 0, words))?;
        Ok(waited)
    }
}

/// How many ranks further on a piece goes, counting round from the last to the first.
fn distance(division: &Division, piece: &Piece) -> usize {
    let [from, to] = [piece.from, piece.to].map(|block| division.blocks.rank_of(block));
    (to + division.ranks.count() - from) % division.ranks.count()
}

fn read_parts(block: &mut Block, count: usize) -> Result<Vec<Word>> {
    let mut words = vec![0; count];
    block.queue.read(block.fields[&Field::Parts], 0, &mut words).map(|()| words)
}

fn merge(into: &mut [Word], words: &[Word], is_total: bool) {
    into.iter_mut()
        .zip(words)
        .for_each(|(old, &new)| *old = if is_total { old.wrapping_add(new) } else { new.max(*old) });
}

fn timed(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}
