//! Carries out all-reduces: a rank merges the parts of its own blocks, and then the ranks merge theirs.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use super::block::BlockState;
use super::partition::PartitionedProgram;
use crate::Result;
use crate::cluster::{Piece, line_pieces};
use crate::device::Buffer;
use crate::graph::{Bounds, Graph, NodeId, Word};
use crate::host::{Accumulator, AllReduce, Combine, RoutineId};

#[derive(Default)]
pub(super) struct AllReducer {
    lines: BTreeMap<(RoutineId, NodeId), Lines>,
}

/// How the parts of one reduction along an axis travel.
struct Lines {
    pieces: Vec<Piece>,
    /// For each of this rank's blocks, in global indices.
    owned: Vec<Bounds>,
    held: Vec<Bounds>,
}

impl AllReducer {
    /// Returns the time spent on other ranks.
    pub fn run(
        &mut self,
        all_reduce: &AllReduce,
        routine: RoutineId,
        partition: &PartitionedProgram,
        blocks: &mut [BlockState],
    ) -> Result<Duration> {
        match all_reduce {
            AllReduce::Scalars(all) => scalars(all, &partition.routines.list[routine.0].graph, partition, blocks),
            AllReduce::Samples(count) => samples(*count, partition, blocks),
            AllReduce::Lines(accumulator) => {
                let lines = self.lines.entry((routine, accumulator.node));
                let lines = lines.or_insert_with(|| Lines::new(partition, routine, accumulator.node));
                lines.merge(*accumulator, partition, blocks)
            }
        }
    }
}

fn scalars(
    all: &[(Accumulator, usize)],
    graph: &Graph,
    partition: &PartitionedProgram,
    blocks: &mut [BlockState],
) -> Result<Duration> {
    let first = all.iter().map(|&(_, start)| start).min().unwrap_or(0);
    let end = all.iter().map(|(it, start)| start + it.words).max().unwrap_or(0);
    // One transfer takes them all, and whatever lies between goes back as it came.
    let spans = blocks.iter_mut().map(|block| read(block, block.scalars, first..end));
    let (mut spans, mut waited) = (spans.collect::<Result<Vec<_>>>()?, Duration::ZERO);
    for combine in [Combine::Sum, Combine::Max] {
        let own = || all.iter().filter(|(it, _)| it.combine == combine);
        let mut merged = Vec::new();
        for &(Accumulator { node, words, .. }, start) in own() {
            let (operand, at) = (graph[graph[node].op.operands()[0]].domain, merged.len());
            merged.resize(at + words, 0);
            for (block, span) in blocks.iter().zip(&spans) {
                let subdomain = block.code().view.subdomain;
                if subdomain.is_first_owner(operand) && subdomain.has_terms(graph, node) {
                    combine.merge(&mut merged[at..], &span[start - first..][..words]);
                }
            }
        }
        waited += timed(|| partition.ranks.all_reduce(&mut merged, combine));
        for span in &mut spans {
            let places = own().flat_map(|(it, start)| start - first..start - first + it.words);
            places.zip(&merged).for_each(|(place, &word)| span[place] = word);
        }
    }
    blocks.iter_mut().zip(&spans).try_for_each(|(block, span)| block.queue.write(block.scalars, first, span))?;
    Ok(waited)
}

fn samples(count: usize, partition: &PartitionedProgram, blocks: &mut [BlockState]) -> Result<Duration> {
    let mut merged = vec![0; count];
    for block in blocks.iter_mut() {
        Combine::Max.merge(&mut merged, &read(block, block.parts, 0..count)?);
    }
    let waited = timed(|| partition.ranks.all_reduce(&mut merged, Combine::Max));
    blocks.iter_mut().try_for_each(|block| block.queue.write(block.parts, 0, &merged))?;
    Ok(waited)
}

impl Lines {
    fn new(partition: &PartitionedProgram, routine: RoutineId, node: NodeId) -> Self {
        let routine = &partition.routines.list[routine.0];
        let subdomains = || partition.local.clone().map(|block| partition.blocks.subdomain(block));
        let mut pieces = line_pieces(&partition.blocks, partition.local.clone(), routine, node);
        pieces.sort_by_key(|piece| distance(partition, piece));
        Self {
            pieces,
            owned: subdomains().map(|subdomain| subdomain.owned(routine.graph[node].domain)).collect(),
            held: subdomains().map(|subdomain| subdomain.held(routine)[node.0]).collect(),
        }
    }

    fn merge(
        &self,
        accumulator: Accumulator,
        partition: &PartitionedProgram,
        blocks: &mut [BlockState],
    ) -> Result<Duration> {
        let (Accumulator { words, combine, .. }, rank_of) = (accumulator, |block| partition.blocks.rank_of(block));
        let own = |block: usize| partition.local.contains(&block).then(|| block - partition.local.start);
        let parts = blocks.iter_mut().zip(&self.owned).map(|(it, owned)| read(it, it.parts, 0..owned.count() * words));
        let parts = parts.collect::<Result<Vec<_>>>()?;
        let rows = |bounds: Bounds, within: Bounds| {
            let starts = bounds.rows().map(move |row| within.position(row) * words);
            starts.map(move |start| start..start + bounds.length(0) as usize * words)
        };
        let cut = |piece: &Piece, from: usize| -> Vec<Word> {
            rows(piece.sent, self.owned[from]).flat_map(|row| &parts[from][row]).copied().collect()
        };

        let mut merged: Vec<Vec<Word>> = self.held.iter().map(|held| vec![0; held.count() * words]).collect();
        let mut waited = Duration::ZERO;
        // One trade for each distance between ranks, so that a rank holds one other's part at a time.
        for pieces in self.pieces.chunk_by(|a, b| distance(partition, a) == distance(partition, b)) {
            let (mut outgoing, mut incoming) = (Vec::new(), Vec::new());
            for piece in pieces {
                match (own(piece.from), own(piece.to)) {
                    (Some(from), None) => outgoing.push((rank_of(piece.to), cut(piece, from))),
                    (None, _) => incoming.push((rank_of(piece.from), vec![0; piece.sent.count() * words])),
                    (Some(_), Some(_)) => {}
                }
            }
            waited += timed(|| partition.ranks.trade(&outgoing, &mut incoming));

            let mut incoming = incoming.into_iter().map(|(_, words)| words);
            for (piece, to) in pieces.iter().filter_map(|piece| Some((piece, own(piece.to)?))) {
                let arrived =
                    own(piece.from).map_or_else(|| incoming.next().unwrap_or_default(), |from| cut(piece, from));
                let arrived = arrived.chunks(piece.sent.length(0) as usize * words);
                let targets = rows(piece.received, self.held[to]);
                targets.zip(arrived).for_each(|(row, words)| combine.merge(&mut merged[to][row], words));
            }
        }
        blocks.iter_mut().zip(&merged).try_for_each(|(block, words)| block.queue.write(block.parts, 0, words))?;
        Ok(waited)
    }
}

/// How many ranks further on a piece goes, counting round from the last to the first.
fn distance(partition: &PartitionedProgram, piece: &Piece) -> usize {
    let [from, to] = [piece.from, piece.to].map(|block| partition.blocks.rank_of(block));
    (to + partition.ranks.count() - from) % partition.ranks.count()
}

fn read(block: &mut BlockState, buffer: Buffer, range: Range<usize>) -> Result<Vec<Word>> {
    let mut words = vec![0; range.len()];
    block.idle_queue()?.read(buffer, range.start, &mut words).map(|()| words)
}

fn timed(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}
