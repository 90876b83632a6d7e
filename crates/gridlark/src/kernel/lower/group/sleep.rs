//! A group whose tasks can sleep. It takes up to three kernels, and the host sees nothing of them.
//!
//! 1. One compares the block's halos with those that it saw last, and wakes the cells beside those that changed.
//! 2. One compacts the task list, to the strips and tiles that are awake.
//! 3. The workers share what is left. Each task wakes the cells around the points that it marks as dirty.
//!
//! A task has accumulators of its own in the workspace. Compaction deposits the greatest keys of those that sleep.
//! Totals stand from step to step, and a task that runs adds what it changes.

use std::collections::BTreeMap;

use super::activity::{Cells, empty_box};
use super::ghosts::workers_for;
use super::runner::add_kernel;
use super::sinks::{Destination, Sinks, reductions};
use super::tasks::{Task, TaskBox, Tasks};
use crate::graph::{Bounds, Reducer};
use crate::host::{Launch, LaunchRole};
use crate::kernel::ir::{Builder, Expr, LoopKind, Space};
use crate::kernel::lower::{Context, Lowering, Reduction, Span, Worker, Workers, scalar_word};
use crate::plan::{CPU_LINE_BYTES, Group, ScalarLayout, TaskList};

/// A CPU's threads can steal so many parts of each other's share of the list.
const PARTS_PER_THREAD: usize = 6;
/// About what a multiprocessor holds at once.
const MAX_RESIDENT_GROUPS: usize = 32;
const MAX_RESIDENT_ITEMS: usize = 1024;
/// The words of an accumulator that a work-item may hold at once.
const MAX_EARLY_LOADS: usize = 4;

/// What a group keeps in the workspace. Its tasks are numbered through the lists of all its launches.
pub(super) struct Sleep<'a> {
    cx: Context<'a>,
    group: &'a Group,
    cells: Cells<'a>,
    /// Has room for every task.
    list: Expr,
    /// For each reduction, its standing total. Each task's accumulator follows.
    totals: Vec<(Reduction, Expr)>,
}

impl<'a> Sleep<'a> {
    pub fn new(lowering: &mut Lowering<'a>, group: &'a Group) -> Self {
        let (cx, tasks) = (lowering.cx, group.all_tasks().count());
        let list = lowering.workspace("awake_list", tasks);
        let reductions = reductions(cx, &group.whole.body).into_iter().filter(|it| it.reducer != Reducer::Dirty);
        let totals = reductions.map(|it| (it, lowering.workspace("totals", it.words * (1 + tasks)))).collect();
        Self { cx, group, cells: Cells::new(cx), list, totals }
    }

    pub fn compare_halos(&self, lowering: &mut Lowering) -> Vec<Launch> {
        let (cx, halos) = (self.cx, self.group.changing_halos(self.cx.values, &self.cx.plan.purpose));
        let copies: Vec<Expr> = halos.iter().map(|(_, halo)| lowering.workspace("seen", halo.count())).collect();
        let largest = halos.iter().map(|(_, halo)| halo.count()).max().unwrap_or(1);
        lowering.add(LaunchRole::CompareHalos, workers_for(cx, largest), |b, worker| {
            for ((field, halo), seen) in halos.into_iter().zip(copies) {
                worker.share_points(b, Span::new(halo), |b, point, number| {
                    let bits = b.define("bits", cx.read(field, point).to_word());
                    b.when(!seen.at(number).equals(bits), |b| {
                        b.store(seen + number, bits);
                        self.cells.wake_around(b, [point; 2]);
                    });
                });
            }
        })
    }

    /// On a CPU, one thread does it.
    pub fn compact(&self, lowering: &mut Lowering, tasks: &Tasks) -> Vec<Launch> {
        let (cx, awake) = (self.cx, awake_count(tasks));
        let groups = |list: &TaskList| if cx.is_cpu { 1 } else { workers_for(cx, list.count()).groups[0] };
        let workers = Workers { groups: tasks.lists().map(groups).collect(), ..workers_for(cx, 1) };
        let (sums, extremes): (Vec<_>, Vec<_>) = self.totals.iter().copied().partition(|(it, _)| it.is_total());
        lowering.add(LaunchRole::Compact, workers, |b, worker| {
            b.when(tasks.sum_before("first_task", TaskList::count).equals(0), |b| {
                for (sum, total) in sums {
                    worker.share(b, "k", sum.words.into(), |b, k| b.store(sum.shared(cx) + k, total.at(k)));
                }
            });
            let is_alert = b.define("is_alert", scalar_word(ScalarLayout::ALERT).load().is_nonzero());
            worker.share(b, "task", tasks.each("tasks", TaskList::count), |b, task| {
                let is_awake = b.variable("is_awake", is_alert);
                tasks.with_task(b, task, &|b, task| self.cells.look_up(b, task, is_awake));
                let append = |b: &mut Builder| {
                    let place =
                        b.define("place", if cx.is_cpu { awake.load() } else { Expr::add_atomically(awake, 1) });
                    b.when(cx.is_cpu, |b| b.store(awake, place + 1));
                    b.store(self.list + numbered(tasks, place.to_index()), task);
                };
                b.branch(is_awake, append, |b| {
                    for kept @ (extreme, _) in extremes {
                        extreme.deposit_word(b, extreme.shared(cx), accumulator_of(tasks, task, kept).load());
                    }
                });
            });
        })
    }

    pub fn run_awake(&self, lowering: &mut Lowering, tasks: &Tasks) -> Vec<Launch> {
        let (cx, items) = (self.cx, tasks.workers(TaskList::count).items);
        let workers = tasks.workers(|list| match (cx.is_cpu, cx.target.workers) {
            (true, 1) => 1,
            (true, threads) => PARTS_PER_THREAD * threads,
            (false, units) => list.count().min((MAX_RESIDENT_ITEMS / items).clamp(1, MAX_RESIDENT_GROUPS) * units),
        });
        add_kernel(lowering, tasks, LaunchRole::Group, workers, |b, worker, run| {
            let awake = b.define("awake", awake_count(tasks).load().to_index());
            let run_listed = |b: &mut Builder, place: Expr| {
                let listed = self.list.at(numbered(tasks, place)).to_index();
                let task = b.define("task", listed.bounded(tasks.each("tasks", TaskList::count)));
                self.run_task(b, worker, tasks, task, run);
            };
            if cx.is_cpu {
                let [first, end] = [worker.group, worker.group + 1].map(|part| awake * part / worker.groups);
                b.serial("place", first, end, run_listed);
            } else {
                b.for_each(LoopKind::WorkGroups, "place", 0, awake, run_listed);
            }
        })
    }

    fn run_task(
        &self,
        b: &mut Builder,
        worker: Worker,
        tasks: &Tasks,
        task: Expr,
        run: &dyn Fn(&mut Builder, Task, &Sinks),
    ) {
        let own = |&total| b.define("accumulator", accumulator_of(tasks, task, total));
        let accumulators: Vec<Expr> = self.totals.iter().map(own).collect();
        let has_barriers = !self.cx.is_cpu && !accumulators.is_empty();
        self.settle(b, worker, &accumulators, true);
        b.when(has_barriers, |b| b.barrier(Space::Global));

        let mut sinks = Sinks { cx: self.cx, gathered: BTreeMap::new(), is_sparse: true };
        for reduction in reductions(self.cx, tasks.body) {
            let destination = match self.totals.iter().position(|(other, _)| other.value == reduction.value) {
                Some(k) => {
                    Destination::Terms { reduction, partial: reduction.new_partial(b), accumulator: accumulators[k] }
                }
                None => Destination::Dirty(empty_box(b)),
            };
            sinks.gathered.insert(reduction.value, destination);
        }
        tasks.with_task(b, task, &|b, task| {
            if self.cx.is_cpu && self.group.fetches_strips && matches!(task, Task::Strip { .. }) {
                self.prefetch(b, task.owned());
            }
            run(b, task, &sinks);
        });
        for &destination in sinks.gathered.values() {
            if let Destination::Terms { reduction, partial, accumulator } = destination {
                reduction.flush(b, partial, accumulator);
            } else if let Destination::Dirty(dirty) = destination {
                self.cells.wake_around_box(b, dirty);
            }
        }
        b.when(has_barriers, |b| b.barrier(Space::Global));
        self.settle(b, worker, &accumulators, false);
    }

    /// Takes a task's accumulators out of the reductions and empties them, or else puts them in.
    fn settle(&self, b: &mut Builder, worker: Worker, accumulators: &[Expr], withdraws: bool) {
        let settle_word = |b: &mut Builder, number: usize, k: Expr, key: Expr| {
            let (reduction, total) = self.totals[number];
            let shared = reduction.shared(self.cx);
            b.when(key.is_nonzero(), |b| {
                if reduction.is_total() {
                    let change = if withdraws { 0 - key } else { key };
                    [shared, total].into_iter().for_each(|sum| b.evaluate(Expr::add_atomically(sum + k, change)));
                } else if !withdraws {
                    reduction.deposit_word(b, shared, key);
                }
                b.when(withdraws, |b| b.store(accumulators[number] + k, 0));
            });
        };
        let mut loaded = Vec::new();
        for (number, (reduction, _)) in self.totals.iter().enumerate() {
            let load = |b: &mut Builder, k: Expr| b.define("key", Expr::load_volatile(accumulators[number] + k));
            if self.cx.is_cpu || reduction.words > MAX_EARLY_LOADS * worker.items {
                b.for_each(LoopKind::WorkItems, "k", 0, reduction.words, |b, k| {
                    let key = load(b, k);
                    settle_word(b, number, k, key);
                });
                continue;
            }
            // A task waits for memory at each load, so its work-items start all of theirs before they use any.
            for own in (0..reduction.words).step_by(worker.items).map(|first| worker.item + first) {
                let k = b.define("k", own.min(reduction.words - 1));
                loaded.push((number, k, own.lt(reduction.words).select(load(b, k), 0)));
            }
        }
        loaded.into_iter().for_each(|(number, k, key)| settle_word(b, number, k, key));
    }

    /// The rows of a small strip are too short for the hardware to foresee, so a CPU asks for all of them at the start.
    fn prefetch(&self, b: &mut Builder, owned: TaskBox) {
        let (cx, body, halo) = (self.cx, &self.group.core().body, self.group.halo().map(u64::cast_signed));
        let read = owned.grown(Bounds { low: halo.map(|width| -width), high: halo.map(|width| width + 1) });
        let rows = Span { low: read.low, lengths: std::array::from_fn(|axis| read.length(axis)) };
        rows.for_each_row(b, |b, [first, y, z]| {
            let fields = body.loads().map(|(_, it)| (it, true)).chain(body.sinks.iter().map(|it| (it.target, false)));
            for (field, is_input) in fields.filter(|&(field, _)| cx.values.shape.is_filled_by(cx.values[field].axes)) {
                let line = (CPU_LINE_BYTES / cx.values.format(field).element_bytes()) as i64;
                let address = |x| if is_input { cx.input_at(field, [x, y, z]) } else { cx.output_at(field, [x, y, z]) };
                b.stepped("x", first & -line, read.high[0], line, |b, x| b.prefetch_far(address(x)));
            }
        });
    }
}

/// The word that counts the tasks of the launch's list which are awake.
fn awake_count(tasks: &Tasks) -> Expr {
    let is_early = Expr::per_launch("is_early", tasks.launches.iter().map(|launch| launch.is_early));
    scalar_word(is_early + ScalarLayout::AWAKE)
}

/// Turns a number in the launch's list into that in the group.
fn numbered(tasks: &Tasks, task: Expr) -> Expr {
    let all = Expr::size("all_tasks", tasks.group.all_tasks().count());
    (tasks.sum_before("first_task", TaskList::count) + task).bounded(all)
}

fn accumulator_of(tasks: &Tasks, task: Expr, (reduction, total): (Reduction, Expr)) -> Expr {
    total + (numbered(tasks, task) + 1) * reduction.words
}
