//! The part of a grid that one block computes, and what a routine needs for it.
//!
//! Indices are global. Along a periodic axis that is split they run on past the ends, where they stand for copies.

use super::{Axes, Bounds, Domain, Graph, NodeId, Op, Pointwise, Routine, Shape, ask_through_edges, propagate};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Subdomain {
    pub shape: Shape,
    pub cells: Bounds,
}

impl Subdomain {
    pub fn whole(shape: Shape) -> Self {
        Self { shape, cells: Bounds { low: [0; 3], high: shape.cells } }
    }

    pub fn is_whole(&self) -> bool {
        *self == Self::whole(self.shape)
    }

    pub fn is_split(&self, axis: usize) -> bool {
        self.cells.length(axis) < self.shape.cells[axis]
    }

    /// Those of `axes` along which blocks differ. Every block has the whole of a set of points.
    pub fn split_among(&self, axes: Axes) -> impl Iterator<Item = usize> + use<> {
        let subdomain = *self;
        axes.iter().filter(move |&axis| !axes.is_points() && subdomain.is_split(axis))
    }

    /// The grid as the block sees it. Its halos stand in for the period of a split axis.
    pub fn open_shape(&self) -> Shape {
        let periodic = std::array::from_fn(|axis| self.shape.periodic[axis] && !self.is_split(axis));
        Shape { periodic, ..self.shape }
    }

    /// A node goes with the cell above it, and the last node with the last cell.
    pub fn owned(&self, domain: Domain) -> Bounds {
        self.split_among(domain.axes()).fold(self.shape.extent(domain), |owned, axis| {
            let is_last = self.cells.high[axis] == self.shape.cells[axis];
            owned.with_axis(axis, self.cells.low[axis], if is_last { owned.high[axis] } else { self.cells.high[axis] })
        })
    }

    /// Blocks side by side along an axis that a value lacks own the same points of it. Only the first counts.
    pub fn is_first_owner(&self, domain: Domain) -> bool {
        let axes = if domain.axes().is_points() { Axes::NONE } else { domain.axes() };
        (0..3).all(|axis| axes.has(axis) || self.cells.low[axis] == 0)
    }

    /// The box of each node that the block needs. For a state it is what the block owns, with its halo.
    pub fn held(&self, Routine { graph, results, .. }: &Routine) -> Vec<Bounds> {
        let roots = results.iter().map(|&result| (result, self.owned(graph[result].domain)));
        propagate(graph.ids(), roots, |id, held, ask| {
            if graph[id].op.is_stored() {
                *held = self.in_memory(graph[id].domain, *held);
            }
            self.ask_operands(graph, id, *held, ask);
        })
    }

    /// Asks for the box of each operand that the block reads for the `wanted` points of a node.
    pub(super) fn ask_operands(&self, graph: &Graph, id: NodeId, wanted: Bounds, ask: &mut dyn FnMut(NodeId, Bounds)) {
        if wanted.is_empty() {
            return;
        }
        let mut ask = |it: NodeId, bounds| ask(it, self.open_shape().fitted(bounds, graph[it].domain.axes()));
        match &graph[id].op {
            Op::Shift(operand, offset) => ask(*operand, wanted.shifted(*offset)),
            Op::Edges(source, rules) => ask_through_edges(*source, rules, graph.extent(id), wanted, &mut ask),
            Op::Pointwise(Pointwise::Select, operands) => {
                ask(operands[0], wanted);
                for (arm, truth) in [(operands[1], true), (operands[2], false)] {
                    graph.where_it_may_be(operands[0], truth, wanted).into_iter().for_each(|taken| ask(arm, taken));
                }
            }
            op => {
                let box_of = |operand: NodeId| match *op {
                    Op::Reduce(..) | Op::Slice(..) => self.terms(graph, id, wanted),
                    Op::Columns(..) => self.in_columns(graph.extent(operand), graph[operand].domain.axes(), wanted),
                    Op::Scatter(field, _) if operand == field => self.in_memory(graph[id].domain, wanted),
                    _ if op.is_nonlocal() => self.owned(graph[operand].domain),
                    _ => wanted,
                };
                op.operands().into_iter().for_each(|operand| ask(operand, box_of(operand)));
            }
        }
    }

    /// What a column program needs of an operand with this extent, for a result of which the block holds `held`. The
    /// block computes the columns of its halo itself, and no local axis is split.
    pub fn in_columns(&self, extent: Bounds, axes: Axes, held: Bounds) -> Bounds {
        self.split_among(axes).fold(extent, |all, axis| all.with_axis(axis, held.low[axis], held.high[axis]))
    }

    /// Whether several blocks have a say in each point of a reduction, a slice or a look-up.
    pub fn is_shared(&self, graph: &Graph, id: NodeId) -> bool {
        let (Op::Reduce(operand, _) | Op::Slice(operand, _) | Op::Gather(operand, _)) = graph[id].op else {
            return false;
        };
        let kept = graph[id].domain.axes();
        self.split_among(graph[operand].domain.axes()).any(|axis| kept.is_points() || !kept.has(axis))
    }

    /// The points of its operand that the block takes for a reduction or a slice, of which it holds `held`.
    ///
    /// A block that a slice misses takes its nearest points instead, and [its result is ignored](Self::has_terms).
    pub fn terms(&self, graph: &Graph, id: NodeId, held: Bounds) -> Bounds {
        let operand = graph[graph[id].op.operands()[0]].domain;
        let (owned, is_shared) = (self.owned(operand), self.is_shared(graph, id));
        self.split_among(operand.axes()).fold(graph.collapsed_bounds(id), |terms, axis| {
            let (low, high) = (owned.low[axis], owned.high[axis]);
            let nearest = (terms.low[axis].clamp(low, high - 1), terms.high[axis].clamp(low + 1, high));
            let (low, high) = if is_shared { nearest } else { (held.low[axis], held.high[axis]) };
            terms.with_axis(axis, low, high)
        })
    }

    /// Whether the block owns any of the points that a reduction or a slice reads.
    pub fn has_terms(&self, graph: &Graph, id: NodeId) -> bool {
        !self.owned(graph[graph[id].op.operands()[0]].domain).overlap(graph.collapsed_bounds(id)).is_empty()
    }

    /// What the block owns of a stored field, and as much of `wanted` as exists.
    fn in_memory(&self, domain: Domain, wanted: Bounds) -> Bounds {
        let (extent, all) = (self.shape.extent(domain), self.owned(domain).hull(wanted));
        let copied = self.split_among(domain.axes()).filter(|&axis| self.shape.periodic[axis]);
        copied.fold(all.overlap(extent), |held, axis| held.with_axis(axis, all.low[axis], all.high[axis]))
    }
}
