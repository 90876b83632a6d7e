//! What names a node, and where it comes from.

/// The line of a model that made a node.
pub(crate) type Line = crate::SourceLocation;

/// Operands are always older than their users, so ascending order is a topological order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, derive_more::Into)]
pub struct NodeId(pub(crate) usize);
