//! How a kernel's work is shared among the workers of a launch.

use super::{Context, Point, Span};
use crate::kernel::ir::{Arguments, Builder, Data, Expr, Kernel, LoopKind, Operation, Pointer, Space};
use crate::plan::{Dialect, Target};

/// More work-groups than this for each multiprocessor gain nothing.
const MAX_GROUPS_PER_WORKER: usize = 16;

/// The workers that a kernel asks for.
#[derive(Clone)]
pub(super) struct Workers {
    /// For each launch.
    pub groups: Vec<usize>,
    pub items: usize,
    /// As in [`Kernel::resident`].
    pub resident: Option<usize>,
    pub scratch_words: usize,
    /// Only the first so many groups of a GPU use their scratch.
    pub max_scratch_groups: usize,
}

/// What a kernel knows of the worker that runs it.
#[derive(Clone, Copy)]
pub(super) struct Worker {
    pub group: Expr,
    pub groups: Expr,
    pub item: Expr,
    pub items: usize,
    /// Words that the group has to itself.
    pub scratch: Expr,
    /// Whether it is a thread with vectors.
    pub is_thread: bool,
}

impl Workers {
    pub fn one() -> Self {
        Self::new(1, 1)
    }

    pub fn new(groups: usize, items: usize) -> Self {
        Self { groups: vec![groups], items, resident: None, scratch_words: 0, max_scratch_groups: usize::MAX }
    }

    /// Enough groups for `count` independent pieces of work, at `per_group` each, but no more than are worth having.
    pub fn spread(target: &Target, count: usize, per_group: usize) -> Self {
        let most = if target.has_vectors() { target.workers } else { MAX_GROUPS_PER_WORKER * target.workers };
        Self::new(count.div_ceil(per_group).min(most), group_size(target, per_group))
    }

    /// The same, if a thread is worth waking for `per_thread` pieces, and a GPU's group should have so many `items`.
    pub fn for_points(target: &Target, count: usize, per_thread: usize, items: usize) -> Self {
        Self::spread(target, count, if target.has_vectors() { per_thread } else { items })
    }

    /// Builds the kernel that they run.
    pub fn kernel(&self, name: String, cx: Context, build: impl FnOnce(&mut Builder, Worker)) -> Kernel {
        let Self { mut groups, items, resident, scratch_words, .. } = self.clone();
        let count = Expr::per_launch("all_groups", groups.clone());
        let run = |b: &mut Builder, group: Expr| {
            let item = if items == 1 { 0.into() } else { b.define("item", Expr::item()) };
            let scratch = Expr::input("scratch", Operation::Scratch, Pointer::global(Data::Word));
            let scratch = if scratch_words > 0 { b.define("scratch", scratch) } else { scratch };
            build(b, Worker { group, groups: count, item, items, scratch, is_thread: cx.is_cpu });
        };
        let body = Builder::body(|b| {
            if cx.target.dialect == Dialect::C || !cx.is_cpu {
                return run(b, Expr::group());
            }
            // With OpenCL on a CPU, each core gets one real group, with scratch of its own, and stands in for the
            // others in turn. That is a function apart, because drivers compile a kernel's own body several times over.
            groups.iter_mut().for_each(|groups| *groups = cx.target.workers.min(*groups));
            b.for_each(LoopKind::WorkGroups, "task", 0, count, |b, task| {
                let mut arguments = Arguments::default();
                let task = arguments.pass("task", task);
                b.call_function("task", arguments, false, |b| run(b, task));
            });
        });
        Kernel { name, parameters: Vec::new(), groups, items, resident, lanes: cx.lanes, scratch_words, body }
    }
}

impl Worker {
    /// Takes this worker's share of `0..count`. Neighbours belong to one thread of a CPU, but to neighbouring
    /// work-items of a GPU.
    pub fn share(self, b: &mut Builder, name: &str, count: Expr, body: impl FnOnce(&mut Builder, Expr)) {
        if self.is_thread {
            let share = b.define("share", (count + self.groups - 1) / self.groups);
            b.serial(name, self.group * share, ((self.group + 1) * share).min(count), body);
        } else {
            let (first, step) = (self.group * self.items + self.item, self.groups * self.items);
            b.stepped(name, first, count, step, body);
        }
    }

    /// The first work-item evaluates `value` for the whole group.
    pub fn broadcast(self, b: &mut Builder, name: &str, value: Expr) -> Expr {
        let drawn = b.array("drawn", Space::Shared, value.data(), 1);
        b.when(self.item.equals(0), |b| b.store(drawn, value));
        b.barrier(Space::Shared);
        b.define(name, drawn.load())
    }

    /// Ends a kernel in which work-items go different ways after a barrier. Without one more, PoCL 3.1 sends them all the
    /// way of the first.
    pub fn end_together(self, b: &mut Builder, cx: Context) {
        b.when(self.items > 1 && cx.target.dialect == Dialect::OpenCl, |b| b.barrier(Space::Shared));
    }

    /// Takes this worker's share of the points of a box. The body also gets each point's number.
    pub fn share_points(self, b: &mut Builder, span: Span, body: impl FnOnce(&mut Builder, Point, Expr)) {
        self.share(b, "number", span.count(), |b, number| {
            let point = span.locate(b, number);
            body(b, point, number);
        });
    }
}

/// The size of a work-group that should have about `wanted` items.
pub(super) fn group_size(target: &Target, wanted: usize) -> usize {
    if target.has_vectors() { 1 } else { wanted.min(target.max_group_size) }
}
