//! Replaces each call of an elementary function by its formula, in bodies too.
//!
//! ```text
//! y = exp x        becomes        k = nearest_whole(x / ln 2);  r = x - k ln 2;  y = scale(polynomial(r), k)
//! ```
//!
//! It comes late because a formula has the function's values but not its slope. For one, `k` is rounded by adding and
//! subtracting a large constant, which looks like the identity.

use crate::Result;
use crate::graph::{Definition, Graph, IeeeMode, Node, Op, Pointwise, check_operations};

pub(super) fn expand_math(lowered: &Definition) -> Result<Definition> {
    // Constants are folded on the way.
    let (_mode, mut operations) = (IeeeMode::enter(), 0);
    let mut expand = |graph: &mut Graph, node: Node, line| {
        let before = graph.len();
        let id = match &node.op {
            Op::Pointwise(Pointwise::Call(function), operands) => function.expand(graph, operands, node.domain, line),
            _ => graph.add(node, line),
        };
        operations += graph.len() - before;
        check_operations(operations, line).map(|()| id)
    };
    lowered.clone().with_graph(|graph, roots| graph.rewritten(roots, &mut expand))
}
