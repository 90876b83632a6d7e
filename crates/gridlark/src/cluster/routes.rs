//! Which points each block gets from which other.
//!
//! What a block needs follows from the graph alone. So each rank works out its neighbours' needs as they do, whatever
//! devices and plans they have, and nothing is negotiated.

use std::array::from_fn;
use std::collections::BTreeSet;
use std::ops::Range;

use super::Blocks;
use super::blocks::Holding;
use crate::graph::{AXES, Bounds, Domain, NodeId, Offset, Op, Reach, Routine, Stagger};

/// Points of one node that travel from one block to another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Piece {
    pub from: usize,
    pub to: usize,
    pub node: NodeId,
    /// In the global indices of the block that sends them, and of the one that gets them.
    pub sent: Bounds,
    pub received: Bounds,
}

/// The halos of a routine's states and sweeps that the `local` blocks send or get.
pub(crate) fn halo_pieces(blocks: &Blocks, local: Range<usize>, routine: &Routine) -> Vec<Piece> {
    let (graph, reach) = (&routine.graph, Reach::of(routine));
    // In a block of one cell, a mirror can throw a read into the next block with no offset at all.
    let may_skip_corners = blocks.thinnest() > 1;
    let needs = |to: usize| {
        let (held, mut pieces) = (blocks.subdomain(to).held(routine), Vec::new());
        for id in graph.ids().filter(|&id| matches!(graph[id].op, Op::State(_) | Op::Sweep(..))) {
            let owned = blocks.subdomain(to).owned(graph[id].domain);
            let is_read = |it: &Holding| {
                let outside = from_fn(|axis| !(owned.low[axis]..owned.high[axis]).contains(&it.bounds.low[axis]));
                outside.contains(&true) && (!may_skip_corners || reach[id.0].leaves_along(outside))
            };
            let holdings = blocks.owners(to, graph[id].domain, held[id.0]).into_iter();
            pieces.extend(holdings.filter(is_read).map(|holding| Piece::new(holding, to, id)));
        }
        pieces
    };
    touching(blocks, local, Reach::furthest([routine]), needs)
}

/// The parts of a reduction or a slice along a split axis that the `local` blocks send or get, their own included.
pub(crate) fn line_pieces(blocks: &Blocks, local: Range<usize>, routine: &Routine, node: NodeId) -> Vec<Piece> {
    let graph = &routine.graph;
    let (operand, kept) = (graph[graph[node].op.operands()[0]].domain, graph[node].domain.axes());
    let needs = |to: usize| {
        let held = blocks.subdomain(to).held(routine)[node.0];
        let lines = kept
            .iter()
            .fold(graph.collapsed_bounds(node), |all, axis| all.with_axis(axis, held.low[axis], held.high[axis]));
        let part = |holding: Holding| {
            let shift = from_fn(|axis| if kept.has(axis) { holding.shift[axis] } else { 0 });
            Piece::new(Holding { bounds: holding.bounds.projected(kept), shift, ..holding }, to, node)
        };
        blocks.owners(to, operand, lines).into_iter().map(part).collect()
    };
    let (removed, reach) = (operand.axes().without(kept), Reach::furthest([routine]));
    let reach = from_fn(|axis| if removed.has(axis) { blocks.shape.cells[axis] } else { reach[axis] });
    touching(blocks, local, reach, needs)
}

/// The pieces that start or end in a `local` block, ordered by sender and then by receiver. None goes beyond `reach`.
fn touching(blocks: &Blocks, local: Range<usize>, reach: Offset, needs: impl Fn(usize) -> Vec<Piece>) -> Vec<Piece> {
    let cells = Domain([Some(Stagger::Cells); AXES]);
    let reach: Offset = from_fn(|axis| reach[axis].min(blocks.shape.cells[axis]));
    let margin = Bounds { low: reach.map(|points| -points), high: reach.map(|points| points + 1) };
    let near = local.clone().flat_map(|block| blocks.owners(block, cells, blocks.subdomain(block).cells.grown(margin)));
    let near: BTreeSet<usize> = near.map(|holding| holding.block).collect();
    let is_ours = |piece: &Piece| local.contains(&piece.from) || local.contains(&piece.to);
    let mut pieces: Vec<Piece> = near.into_iter().flat_map(needs).filter(is_ours).collect();
    pieces.sort_by_key(|piece| piece.from);
    pieces
}

impl Piece {
    fn new(Holding { block, bounds, shift }: Holding, to: usize, node: NodeId) -> Self {
        Self { from: block, to, node, sent: bounds.shifted(shift), received: bounds }
    }
}
