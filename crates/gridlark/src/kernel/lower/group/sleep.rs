//! A group whose tasks can sleep. It takes up to three kernels, and the host sees nothing of them.
//!
//! 1. One compares the block's halos with those that it saw last, and wakes the cells beside those that changed.
//! 2. One compacts the task list, to the strips and tiles that are awake.
//! 3. The workers share what is left. Each task wakes the cells around the points that it marks as dirty.
//!
//! A task has accumulators of its own in the workspace. Compaction deposits the greatest keys of those that sleep.
//! Totals stand from step to step, and a task that runs adds what it changes.

use super::activity::Cells;
use super::runner::Runner;
use super::sinks::{Destination, Sinks};
use super::tasks::{Strip, TaskBox, Tasks};
use crate::graph::{Bounds, Reducer};
use crate::host::LaunchRole;
use crate::kernel::ir::intrinsic::{ATOMIC_ADD, HAS_TERMS, LOAD_VOLATILE, PREFETCH_FAR};
use crate::kernel::ir::{Builder, Data, Expr, LoopKind, Space};
use crate::kernel::lower::Lowering;
use crate::kernel::lower::context::{Context, Span, scalar_word};
use crate::kernel::lower::reductions::Reduction;
use crate::kernel::lower::workers::{Worker, Workers};
use crate::plan::{Group, GroupLaunch, Job, ScalarLayout};

const ITEMS: usize = 256;
/// Fewer points of a halo are not worth waking a thread for.
const POINTS_PER_THREAD: usize = 4096;
const LINE_BYTES: usize = 64;
/// A CPU's threads can steal so many parts of each other's share of the list.
const PARTS_PER_THREAD: usize = 6;
/// About what a multiprocessor holds at once.
const MAX_RESIDENT_GROUPS: usize = 32;
const MAX_RESIDENT_ITEMS: usize = 1024;

/// What a group keeps in the workspace. Its tasks are numbered through the lists of all its launches.
pub(super) struct Sleep<'a> {
    cx: Context<'a>,
    group: &'a Group,
    /// Has room for every task.
    list: Expr,
    /// For each reduction, its standing total. Each task's accumulator follows.
    totals: Vec<(Reduction, Expr)>,
}

/// One launch's part of that.
struct List {
    /// The number of its first task.
    first: Expr,
    tasks: Expr,
    /// The word that counts those which are awake.
    awake: Expr,
}

impl<'a> Sleep<'a> {
    pub fn new(lowering: &mut Lowering<'a>, group: &'a Group) -> Self {
        let (cx, tasks) = (lowering.cx, group.all_tasks().count());
        let list = lowering.reserve("awake_list", tasks).0;
        let reductions = group.whole.body.sinks.iter().filter_map(|sink| Reduction::of(cx, sink.target));
        let reductions = reductions.filter(|reduction| reduction.reducer != Reducer::Dirty);
        let totals = reductions.map(|it| (it, lowering.reserve("totals", it.words * (1 + tasks)).0)).collect();
        Self { cx, group, list, totals }
    }

    /// Defines the kernel for some launches that have one job.
    pub fn lower(&self, lowering: &mut Lowering<'a>, launches: &[&'a GroupLaunch]) -> usize {
        if launches[0].job == Job::CompareHalos {
            return self.compare_halos(lowering);
        }
        let (tasks, mut listed) = (Tasks::new(lowering, self.group, launches), 0);
        let first = tasks.per_launch("first_task", |launch| {
            listed += launch.tasks.count() as i64;
            listed - launch.tasks.count() as i64
        });
        let list = List {
            first,
            tasks: tasks.per_launch("tasks", |launch| launch.tasks.count() as i64),
            awake: scalar_word(tasks.per_launch("is_early", |launch| launch.is_early.into()) + ScalarLayout::AWAKE),
        };
        let counts = launches.iter().map(|launch| launch.tasks.count());
        if launches[0].job == Job::Compact {
            self.compact(lowering, &tasks, &list, counts)
        } else {
            self.run(lowering, &tasks, &list, counts)
        }
    }

    fn compare_halos(&self, lowering: &mut Lowering) -> usize {
        let (cx, halos) = (self.cx, self.group.changing_halos(self.cx.values, &self.cx.plan.purpose).into_iter());
        let halos: Vec<(_, Bounds, Expr)> =
            halos.map(|(it, halo)| (it, halo, lowering.reserve("seen", halo.count()).0)).collect();

        let largest = halos.iter().map(|(_, halo, _)| halo.count()).max().unwrap_or(1);
        let workers =
            Workers::spread(cx.target, largest, if cx.target.has_vectors() { POINTS_PER_THREAD } else { ITEMS });
        lowering.define(LaunchRole::CompareHalos, workers, |b, worker| {
            for (field, halo, seen) in halos {
                worker.share_points(b, Span::new(halo), |b, point, number| {
                    let bits = b.define("bits", cx.read(field, point).to_word());
                    b.when(!(seen + number).load().equals(bits), |b| {
                        b.store(seen + number, bits);
                        Cells::new(cx).wake_around(b, [point; 2]);
                    });
                });
            }
        })
    }

    /// On a CPU, one thread does it.
    fn compact(
        &self,
        lowering: &mut Lowering,
        tasks: &Tasks,
        list: &List,
        counts: impl Iterator<Item = usize>,
    ) -> usize {
        let (cx, cells) = (self.cx, Cells::new(self.cx));
        let spread =
            |count: usize| Workers::spread(cx.target, count, if cx.target.has_vectors() { count } else { ITEMS });
        let workers = Workers { groups: counts.flat_map(|count| spread(count).groups).collect(), ..spread(1) };
        lowering.define(LaunchRole::Compact, workers, |b, worker| {
            b.when(list.first.equals(0), |b| {
                for &(reduction, total) in self.totals.iter().filter(|(reduction, _)| reduction.is_total()) {
                    let shared = scalar_word(reduction.first_word(cx));
                    worker.share(b, "k", reduction.words.into(), |b, k| b.store(shared + k, (total + k).load()));
                }
            });
            let is_alert = b.define("is_alert", scalar_word(ScalarLayout::ALERT).load().is_nonzero());
            worker.share(b, "task", list.tasks, |b, task| {
                let is_awake = b.variable("is_awake", is_alert);
                let look_up =
                    |b: &mut Builder, TaskBox { low, high }| cells.look_up(b, [low, high.map(|end| end - 1)], is_awake);
                let for_strip = |b: &mut Builder, strip: Strip| match cells.are_strips(strip.strips) {
                    true => b.assign(is_awake, is_awake | cells.is_awake(strip.numbers)),
                    false => look_up(b, strip.owned),
                };
                tasks.with_task(b, task, for_strip, |b, tile| look_up(b, tile.owned));
                b.branch(
                    is_awake,
                    |b| self.append(b, worker, list, task),
                    |b| {
                        for &(reduction, total) in self.totals.iter().filter(|(reduction, _)| !reduction.is_total()) {
                            let own = accumulator_of(self.numbered(list, task), reduction, total).load();
                            reduction.deposit_word(b, scalar_word(reduction.first_word(cx)), own);
                        }
                    },
                );
            });
        })
    }

    fn append(&self, b: &mut Builder, worker: Worker, list: &List, task: Expr) {
        let place = b.define(
            "place",
            if worker.is_thread { list.awake.load() } else { ATOMIC_ADD.call([list.awake, 1.into()]) },
        );
        if worker.is_thread {
            b.store(list.awake, place + 1);
        }
        b.store(self.list + self.numbered(list, place.cast(Data::Index)), task);
    }

    fn numbered(&self, list: &List, task: Expr) -> Expr {
        (list.first + task).clamped(Expr::size("all_tasks", self.group.all_tasks().count()))
    }

    fn run(&self, lowering: &mut Lowering, tasks: &Tasks, list: &List, counts: impl Iterator<Item = usize>) -> usize {
        let (cx, workers) = (self.cx, Runner::workers(self.cx, tasks, Vec::new(), 0));
        let groups = |count: usize| match (cx.target.has_vectors(), cx.target.workers) {
            (true, 1) => 1,
            (true, threads) => PARTS_PER_THREAD * threads,
            (false, units) => count.min((MAX_RESIDENT_ITEMS / workers.items).clamp(1, MAX_RESIDENT_GROUPS) * units),
        };
        let workers = Workers { groups: counts.map(groups).collect(), ..workers };
        lowering.define(LaunchRole::Group, workers, |b, worker| {
            let runner = Runner::new(b, cx, tasks, worker);
            let awake = b.define("awake", list.awake.load().cast(Data::Index));
            let run_task = |b: &mut Builder, place: Expr| {
                let task = (self.list + self.numbered(list, place)).load().cast(Data::Index).clamped(list.tasks);
                let task = b.define("task", task);
                self.run_task(b, (&runner, tasks), task, self.numbered(list, task));
            };
            match worker.is_thread {
                true => b.serial(
                    "place",
                    awake * worker.group / worker.groups,
                    awake * (worker.group + 1) / worker.groups,
                    run_task,
                ),
                false => b.for_each(LoopKind::WorkGroups, "place", 0, awake, run_task),
            }
            runner.finish(b);
        })
    }

    /// `task` is its number in the launch's list, and `number` that in the group.
    fn run_task(&self, b: &mut Builder, (runner, tasks): (&Runner, &Tasks), task: Expr, number: Expr) {
        let own =
            |&(reduction, total): &(Reduction, Expr)| b.define("accumulator", accumulator_of(number, reduction, total));
        let accumulators: Vec<Expr> = self.totals.iter().map(own).collect();
        self.settle(b, runner.worker, &accumulators, true);
        let of = |it: Reduction| self.totals.iter().position(|(own, _)| own.value == it.value).expect("each has one");
        let sinks = Sinks::with_accumulators(b, self.cx, runner.body, true, |_, it| accumulators[of(it)]);
        let for_strip = |b: &mut Builder, strip: Strip| {
            self.prefetch(b, strip.owned);
            runner.strip(b, strip, &sinks);
        };
        tasks.with_task(b, task, for_strip, |b, tile| runner.tile(b, tile, &sinks));
        for destination in sinks.gathered() {
            match destination {
                Destination::Dirty(dirty) => Cells::new(self.cx).wake_around_box(b, dirty),
                Destination::Terms { reduction, partial, accumulator, .. } => {
                    b.when(HAS_TERMS.call([partial.load()]), |b| {
                        b.evaluate(reduction.combiner.flush.call([partial.load(), accumulator]));
                    })
                }
                Destination::Field { .. } => {}
            }
        }
        self.settle(b, runner.worker, &accumulators, false);
    }

    /// Takes a task's accumulators out of the reductions and empties them, or else puts them in.
    fn settle(&self, b: &mut Builder, worker: Worker, accumulators: &[Expr], withdraws: bool) {
        let has_barrier = !worker.is_thread && !accumulators.is_empty();
        if has_barrier && !withdraws {
            b.barrier(Space::Global);
        }
        for (&(reduction, total), &own) in self.totals.iter().zip(accumulators) {
            b.for_each(LoopKind::WorkItems, "k", 0, reduction.words, |b, k| {
                let (key, shared) =
                    (b.define("key", LOAD_VOLATILE.call([own + k])), scalar_word(reduction.first_word(self.cx)));
                b.when(key.is_nonzero(), |b| {
                    if reduction.is_total() {
                        let change = if withdraws { Expr::from(0) - key } else { key };
                        [shared, total].into_iter().for_each(|sum| b.evaluate(ATOMIC_ADD.call([sum + k, change])));
                    } else if !withdraws {
                        reduction.deposit_word(b, shared, key);
                    }
                    b.when(withdraws, |b| b.store(own + k, 0));
                });
            });
        }
        if has_barrier && withdraws {
            b.barrier(Space::Global);
        }
    }

    /// The rows of a small strip are too short for the hardware to foresee, so a CPU asks for all of them at the start.
    fn prefetch(&self, b: &mut Builder, owned: TaskBox) {
        let (cx, body, halo) = (self.cx, &self.group.core().body, self.group.halo().map(u64::cast_signed));
        if !cx.target.has_vectors() || !self.group.fetches_strips {
            return;
        }
        let read = owned.grown(Bounds { low: halo.map(|width| -width), high: halo.map(|width| width + 1) });
        let rows = Span { low: read.low, lengths: std::array::from_fn(|axis| read.length(axis)) };
        rows.for_each_row(b, |b, [first, y, z]| {
            let loaded = body.loads().map(|(_, field)| (field, true));
            let fields = loaded.chain(body.sinks.iter().map(|sink| (sink.target, false)));
            for (field, is_input) in fields.filter(|&(field, _)| cx.values.shape.is_filled_by(cx.values[field].axes)) {
                let line = (LINE_BYTES / cx.values.format(field).element_bytes()) as i64;
                let start = if is_input { cx.input(field) } else { cx.output(field) };
                b.for_each(LoopKind::Serial(line.into()), "x", first & -line, read.high[0], |b, x| {
                    b.evaluate(PREFETCH_FAR.call([start + cx.at(field, [x, y, z])]));
                });
            }
        });
    }
}

fn accumulator_of(task: Expr, reduction: Reduction, total: Expr) -> Expr {
    total + (task + 1) * reduction.words
}
