//! Statements, functions and kernels.

use std::rc::Rc;

use super::{Expr, Space};

pub(in crate::kernel) enum Statement {
    /// Defines a variable for the rest of the block.
    Let { variable: Expr, value: Expr },
    /// The same for an [array](super::Operation::Array).
    Allocate(Expr),
    /// Sets a mutable variable, or one lane of one.
    Assign { place: Expr, value: Expr },
    /// Writes one element, or a vector of them. A streaming store passes the caches by.
    Store { address: Expr, value: Expr, is_streaming: bool },
    /// Calls an intrinsic for its effect.
    Evaluate(Expr),
    /// The function also gets the buffers and the uniforms that it uses.
    Call { function: Rc<Function>, arguments: Vec<Expr> },
    /// All the lanes of a vector take the same arm.
    If { condition: Expr, then: Vec<Self>, otherwise: Vec<Self> },
    /// Counts through `start..end`.
    For { counter: Expr, start: Expr, end: Expr, kind: LoopKind, body: Vec<Self> },
    /// Repeats its body until that breaks.
    Loop(Vec<Self>),
    /// Defines `case` as the index in `0..count` that is nearest to `value`. The bounds of the body's accesses are
    /// found for each case apart, so they are exact if the case picks a row of a table.
    Cases { case: Expr, value: Expr, count: Expr, body: Vec<Self> },
    /// Leaves the innermost loop.
    Break,
    /// Leaves the kernel or the function.
    Return,
    /// Waits for all the work-items of the group, which then see each other's stores to this memory.
    Barrier(Space),
}

/// How the iterations of a loop are run.
#[derive(Clone, Copy)]
pub(in crate::kernel) enum LoopKind {
    /// In order, with this step.
    Serial(Expr),
    /// In order, so many at a time, or else all at once. With 1, the compiler is told not to unroll.
    Unrolled(Option<usize>),
    /// Each takes as many points as a vector has lanes.
    Vector,
    /// The work-items of the group take them in turn.
    WorkItems,
    /// The work-groups of the launch take them in turn.
    WorkGroups,
}

/// Code that a kernel calls from several places.
pub(in crate::kernel) struct Function {
    pub name: String,
    pub parameters: Vec<Expr>,
    /// If not, it never is, which keeps a C compiler's time short.
    pub is_inlined: bool,
    pub body: Vec<Statement>,
}

/// What a device launches. Each work-item of each work-group runs the body. A CPU's work-group is one thread's task.
#[derive(Default)]
pub(in crate::kernel) struct Kernel {
    pub name: String,
    /// Buffers that it takes in this order. The buffers and the uniforms that the body names follow them.
    pub parameters: Vec<Expr>,
    /// The work-groups of each launch.
    pub groups: Vec<usize>,
    /// The work-items in a group. A CPU has one.
    pub items: usize,
    /// The groups that a multiprocessor must hold at once, if the plan counts on that. It limits their registers.
    pub resident: Option<usize>,
    /// The lanes of a vector.
    pub lanes: usize,
    /// What a group has of the [scratch](super::Operation::Scratch).
    pub scratch_words: usize,
    pub body: Vec<Statement>,
}
