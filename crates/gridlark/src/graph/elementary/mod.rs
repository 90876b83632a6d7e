//! The elementary functions, as formulas in the graph's own operations.
//!
//! Each reduces its argument, evaluates a polynomial, and selects its special cases. With no integers, tables or
//! branches they vectorise, and every device gives the same bits. An f32 function uses only f32.

mod constants;
mod exponential;
mod logarithm;
mod term;
mod trigonometric;

use std::cell::RefCell;

use super::{AXES, Domain, Elementary, Graph, Line, Node, NodeId, Op};
use term::Term;

impl Elementary {
    /// Adds this function of `operands`, which have one type, to `graph`.
    pub(crate) fn expand(self, graph: &mut Graph, operands: &[NodeId], domain: Domain, line: Line) -> NodeId {
        let ty = graph[operands[0]].ty;
        // Owning the graph for a while spares every term a second lifetime.
        let owned = RefCell::new(std::mem::replace(graph, Graph::new(graph.shape)));
        let x = Term { graph: &owned, float: ty, line, id: operands[0] };
        let Term { id, .. } = match self {
            Self::Exp => exponential::exp(x),
            Self::ExpM1 => exponential::exp_m1(x),
            Self::Ln => logarithm::ln(x),
            Self::Log10 => logarithm::log10(x),
            Self::Pow => logarithm::pow(x, Term { id: operands[1], ..x }),
            Self::Sin => trigonometric::sin(x),
            Self::Cos => trigonometric::cos(x),
            Self::Atan2 => trigonometric::atan2(x, Term { id: operands[1], ..x }),
            Self::Tanh => exponential::tanh(x),
        };
        *graph = owned.into_inner();
        // A constant operand can decide the result, as in `pow(x, 0)`, which must still vary along the axes of `x`.
        if graph[id].domain == domain { id } else { graph.add(Node { op: Op::Shift(id, [0; AXES]), ty, domain }, line) }
    }
}
