//! Carries out all-reduces: a rank merges the parts of its own blocks, and then the ranks merge theirs.

use std::collections::BTreeMap;
use std::time::Instant;

use itertools::Itertools;

use super::{Block, Decomposition, Partition};
use crate::cluster::{Piece, line_pieces};
use crate::graph::{Bounds, Graph, NodeId, Routine, Word};
use crate::host::{Accumulator, AllReduce, Combine, RoutineId};
use crate::{Ranks, Result};

#[derive(Default)]
pub(super) struct AllReducer(BTreeMap<(RoutineId, NodeId), Lines>);

/// How the parts of one reduction along an axis travel.
struct Lines {
    /// There is one trade for each distance between ranks, so that a rank holds one other's part at a time.
    trades: BTreeMap<usize, Vec<Piece>>,
    /// For each of this rank's blocks, in global indices.
    owned: Vec<Bounds>,
    held: Vec<Bounds>,
}

impl AllReducer {
    /// Returns the seconds spent on other ranks.
    pub fn run(&mut self, it: &AllReduce, id: RoutineId, partition: &Partition, blocks: &mut [Block]) -> Result<f64> {
        let (decomposition, routine) = (&partition.decomposition, &partition.routines.list[id.0]);
        match *it {
            AllReduce::Scalars(ref all) => scalars(all, &routine.graph, decomposition.ranks(), blocks),
            AllReduce::Samples(count) => samples(count, decomposition.ranks(), blocks),
            AllReduce::Lines(accumulator @ Accumulator { node, .. }) => {
                let lines = self.0.entry((id, node)).or_insert_with(|| Lines::new(decomposition, routine, node));
                lines.merge(accumulator, decomposition, blocks)
            }
        }
    }
}

fn scalars(all: &[(Accumulator, usize)], graph: &Graph, ranks: &Ranks, blocks: &mut [Block]) -> Result<f64> {
    let first = all.iter().map(|&(_, start)| start).min().unwrap_or(0);
    let end = all.iter().map(|(it, start)| start + it.words).max().unwrap_or(0);
    // One transfer takes them all, and whatever lies between goes back as it came.
    let mut spans: Vec<_> = blocks.iter_mut().map(|block| block.read_scalars(first..end)).try_collect()?;
    let mut waited = 0.0;
    for combine in [Combine::Sum, Combine::Max] {
        let own = || all.iter().filter(|(it, _)| it.combine == combine);
        let mut merged = Vec::new();
        for &(Accumulator { node, words, .. }, start) in own() {
            let (operand, at) = (graph[graph[node].op.operands()[0]].domain, merged.len());
            merged.resize(at + words, 0);
            for (subdomain, span) in blocks.iter().map(|block| block.code.view.subdomain).zip(&spans) {
                if subdomain.is_first_owner(operand) && subdomain.has_terms(graph, node) {
                    combine.merge(&mut merged[at..], &span[start - first..][..words]);
                }
            }
        }
        waited += timed(|| ranks.all_reduce(&mut merged, combine));
        for span in &mut spans {
            let places = own().flat_map(|(it, start)| start - first..start - first + it.words);
            places.zip(&merged).for_each(|(place, &word)| span[place] = word);
        }
    }
    blocks.iter_mut().zip(&spans).try_for_each(|(block, span)| block.queue.write(block.scalars, first, span))?;
    Ok(waited)
}

fn samples(count: usize, ranks: &Ranks, blocks: &mut [Block]) -> Result<f64> {
    let mut merged = vec![0; count];
    for block in blocks.iter_mut() {
        Combine::Max.merge(&mut merged, &block.download(block.parts, 0..count)?);
    }
    let waited = timed(|| ranks.all_reduce(&mut merged, Combine::Max));
    blocks.iter_mut().try_for_each(|block| block.queue.write(block.parts, 0, &merged))?;
    Ok(waited)
}

impl Lines {
    fn new(decomposition: &Decomposition, routine: &Routine, node: NodeId) -> Self {
        let (blocks, ranks, mut trades) = (&decomposition.blocks, decomposition.ranks().count(), BTreeMap::new());
        for piece in line_pieces(blocks, decomposition.local(), routine, node) {
            let distance = (blocks.rank_of(piece.to) + ranks - blocks.rank_of(piece.from)) % ranks;
            trades.entry(distance).or_insert_with(Vec::new).push(piece);
        }
        let subdomains = decomposition.local().map(|block| blocks.subdomain(block));
        let (owned, held) =
            subdomains.map(|it| (it.owned(routine.graph[node].domain), it.held(routine)[node.0])).unzip();
        Self { trades, owned, held }
    }

    fn merge(&self, accumulator: Accumulator, decomposition: &Decomposition, blocks: &mut [Block]) -> Result<f64> {
        let (Accumulator { words, combine, .. }, rank_of) = (accumulator, |block| decomposition.blocks.rank_of(block));
        let download = |(block, owned): (&mut Block, &Bounds)| block.download(block.parts, 0..owned.count() * words);
        let parts: Vec<_> = blocks.iter_mut().zip(&self.owned).map(download).try_collect()?;
        let rows = |bounds: Bounds, within: Bounds| {
            let starts = bounds.rows().map(move |row| within.position(row) * words);
            starts.map(move |start| start..start + bounds.length(0) as usize * words)
        };
        let cut = |piece: &Piece, from: usize| -> Vec<Word> {
            rows(piece.sent, self.owned[from]).flat_map(|row| &parts[from][row]).copied().collect()
        };
        let mut merged = self.held.iter().map(|held| vec![0; held.count() * words]).collect_vec();
        let mut add = |piece: &Piece, to: usize, arrived: &[Word]| {
            let pairs = rows(piece.received, self.held[to]).zip(arrived.chunks(piece.sent.length(0) as usize * words));
            pairs.for_each(|(row, words)| combine.merge(&mut merged[to][row], words));
        };

        let mut waited = 0.0;
        for pieces in self.trades.values() {
            let (mut outgoing, mut incoming, mut awaited) = (Vec::new(), Vec::new(), Vec::new());
            for piece in pieces {
                match (decomposition.own(piece.from), decomposition.own(piece.to)) {
                    (Some(from), Some(to)) => add(piece, to, &cut(piece, from)),
                    (Some(from), None) => outgoing.push((rank_of(piece.to), cut(piece, from))),
                    (None, to) => {
                        incoming.push((rank_of(piece.from), vec![0; piece.sent.count() * words]));
                        awaited.push((piece, to.expect("a piece has an end on this rank")));
                    }
                }
            }
            waited += timed(|| decomposition.ranks().trade(&outgoing, &mut incoming));
            awaited.into_iter().zip(incoming).for_each(|((piece, to), (_, words))| add(piece, to, &words));
        }
        blocks.iter_mut().zip(&merged).try_for_each(|(block, words)| block.queue.write(block.parts, 0, words))?;
        Ok(waited)
    }
}

fn timed(work: impl FnOnce()) -> f64 {
    let began = Instant::now();
    work();
    began.elapsed().as_secs_f64()
}
