//! Replaces each call of an elementary function by its formula, in bodies too.
//!
//! ```text
//! y = exp x        becomes        k = nearest_whole(x / ln 2);  r = x - k ln 2;  y = scale(polynomial(r), k)
//! ```
//!
//! It comes late because a formula has the function's values but not its slope. For one, `k` is rounded by adding and
//! subtracting a large constant, which looks like the identity.

use crate::Result;
use crate::graph::{Definition, Graph, Node, Op, Pointwise, check_operations};

pub(super) fn expand_math(written: &Definition) -> Result<Definition> {
    let mut operations = 0;
    let mut expand = |graph: &mut Graph, node: Node, line| {
        let before = graph.len();
        let id = match &node.op {
            Op::Pointwise(Pointwise::Call(function), operands) => function.expand(graph, operands, node.domain, line),
            _ => graph.add(node, line),
        };
        operations += graph.len() - before;
        check_operations(operations, line).map(|()| id)
    };
    written.clone().with_graph(|graph, roots| graph.rewritten(roots, &mut expand))
}
