//! Bodies as the language holds them while they are open.

use super::{NodeId, Offset};

#[derive(Clone, Debug)]
pub(crate) struct Draft {
    /// The first node that was made for it.
    pub start: NodeId,
    /// A loop's limit. Its carried values are the arguments from `start` on.
    pub limit: Option<NodeId>,
    pub initial: Vec<NodeId>,
    pub condition: NodeId,
    pub next: Vec<NodeId>,
}

#[derive(Clone, Debug)]
pub(crate) struct SweepDraft {
    pub directions: Offset,
    pub stand_ins: Vec<NodeId>,
    pub outside: Vec<NodeId>,
    pub next: Vec<NodeId>,
}

#[derive(Clone, Debug)]
pub(crate) struct IterationDraft {
    pub stand_ins: Vec<NodeId>,
    pub initial: Vec<NodeId>,
    pub condition: NodeId,
    pub next: Vec<NodeId>,
}

impl Draft {
    pub const STRAY: &str = "a value that a loop carries exists only inside it, and only at its own point: it cannot be \
                             read at an offset, reduced, given edges, put in a `cycle` or be another loop's limit";
}

impl SweepDraft {
    pub const STRAY: &str = "the values that a sweep is given exist only inside it: they cannot be reduced, given \
                             edges, put in a `cycle`, swept again or iterated on";
}

impl IterationDraft {
    pub const STRAY: &str = "the values that `iterate` carries exist only inside it; use those that it returns";
}
