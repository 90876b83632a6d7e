//! Reductions along one axis, and slices.
//!
//! The first kernel folds each line in registers. It keeps a bound on the error of each sum of reals, which nearly always
//! proves how that rounds. Where it does not, it leaves NaN and sets a flag, and a second kernel adds that line exactly.
//! If blocks share the lines, both kernels fill accumulators instead, and a third takes those after the all-reduce.

use std::array::from_fn;
use std::collections::BTreeMap;

use super::group::ghosts;
use super::{
    Context, Folded, Formulas, Lowering, Mask, Packed, Point, Reduction, Scalars, Span, Team, Worker, Workers,
};
use super::{group_size, scalar_word, shifted, unflatten, with_axis};
use crate::graph::{AXES, AXIS_NAMES, Offset, Type};
use crate::host::{AllReduce, Instruction, LaunchRole};
use crate::kernel::ir::{Builder, Data, Expr, LoopKind, Space};
use crate::plan::{Collapse, ValueId, ValueKind};

/// How many of its own terms ahead a worker asks for memory.
const PREFETCH_TERMS: usize = 4;
/// The shared memory in which a team merges.
const MERGING_BYTES: usize = 12 << 10;
/// The work-items that add a line exactly, and the groups of them for each multiprocessor.
const REDO_ITEMS: usize = 32;
const REDO_GROUPS: usize = 16;
const POINTS_PER_GROUP: usize = 64;

struct Lines<'a> {
    cx: Context<'a>,
    collapse: &'a Collapse,
    reductions: Vec<Reduction>,
    area: Span,
    /// The first point of each line.
    starts: Span,
    /// A flag for each work-group of the second kernel, and their number.
    doubts: Expr,
    redo_groups: Expr,
    /// If blocks share the lines, the accumulator of each.
    parts: Option<Expr>,
}

pub(super) fn lower<'a>(lowering: &mut Lowering<'a>, collapse: &'a Collapse) {
    let (cx, count) = (lowering.cx, collapse.starts().count());
    let reductions = Vec::from_iter(collapse.reductions.iter().filter_map(|&id| Reduction::of(cx, id)));
    let (first, sum) = (reductions[0], reductions.iter().copied().find(|it| it.is_real_sum()));
    let value = &cx.values[first.value];
    let redo_groups = count.clamp(1, cx.target.workers * if cx.is_cpu { 1 } else { REDO_GROUPS });
    let lines = Lines {
        cx,
        collapse,
        reductions,
        area: Span::new(collapse.area),
        starts: Span::new(collapse.starts()),
        doubts: lowering.workspace("doubts", redo_groups),
        redo_groups: Expr::size("redo_groups", redo_groups),
        parts: value.is_shared.then(|| lowering.parts(value.held.wide_count() * first.words as u128)),
    };

    if cx.is_cpu && !collapse.ghosts.is_empty() {
        let launches = ghosts::lower(lowering, &collapse.ghosts, 1, 1);
        lowering.instructions().extend(launches.into_iter().map(Instruction::Launch));
    }
    if cx.is_cpu {
        let cover = collapse.cover(cx.lanes);
        let counts: Offset = from_fn(|axis| (cover.length(axis) + collapse.task[axis] - 1) / collapse.task[axis]);
        let workers = Workers::new(counts.into_iter().fold(1, i64::saturating_mul) as usize, 1);
        lowering.launch(LaunchRole::Collapse, workers, |b, worker| lines.on_thread(b, worker, counts));
    } else {
        let workers = Workers::new(count.div_ceil(collapse.lines), collapse.lines * collapse.team);
        lowering.launch(LaunchRole::Collapse, workers, |b, worker| lines.in_teams(b, worker));
    }
    if let Some(sum) = sum {
        let workers =
            Workers { scratch_words: sum.words, ..Workers::new(redo_groups, group_size(cx.target, REDO_ITEMS)) };
        lowering.launch(LaunchRole::Redo, workers, |b, worker| lines.redo(b, worker, sum));
    }
    if let Some(parts) = lines.parts {
        lowering.all_reduce(AllReduce::Lines(first.accumulator(cx)));
        let workers = Workers::spread(cx.target, value.held.count(), POINTS_PER_GROUP);
        lowering.launch(LaunchRole::Finish, workers, |b, worker| {
            worker.share_points(b, Span::new(value.held), |b, point, number| {
                lines.write(b, first, point, first.take(parts + number * first.words));
            });
        });
    }
}

impl Lines<'_> {
    /// A CPU's task is a box of whole lines. There are `counts` of them along each axis.
    fn on_thread(&self, b: &mut Builder, worker: Worker, counts: Offset) {
        let (&Self { cx, collapse, area, .. }, along) = (self, self.collapse.along);
        let (scalars, cover) = (&self.load_scalars(b), Span::new(collapse.cover(cx.lanes)));
        let place = unflatten(worker.group, from_fn(|axis| cx.size_along(axis, "tasks", counts[axis])));
        let size = |axis: usize| cx.size_along(axis, "task", collapse.task[axis]);
        let low = b.define_point("low", |axis| cover.low[axis] + place[axis] * size(axis));
        let high = b.define_point("high", |axis| (low[axis] + size(axis)).min(cover.high(axis)));
        let along_axis = |b: &mut Builder, axis: usize, body: &dyn Fn(&mut Builder, Expr)| match axis {
            0 => b.for_each(LoopKind::Vector, "x", low[0], high[0] - (cx.lanes - 1), body),
            _ => b.serial(AXIS_NAMES[axis], low[axis], high[axis], body),
        };
        if along == 0 {
            let line = |b: &mut Builder, y: Expr, z: Expr| {
                let partials = self.new_partials(b);
                along_axis(b, 0, &|b, x| self.fold(b, scalars, [x, y, z], &partials));
                for &(_, partial, _) in partials.iter().filter(|(it, ..)| it.is_real_sum() && collapse.is_rough) {
                    b.end_rough(partial);
                }
                let team = Team { size: cx.lanes, stride: 1 };
                for Packed { partial, ranks } in team.merge_lanes(b, Expr::lanes_from(0), &partials) {
                    let results = self.results(b, ranks[0].0, partial);
                    for (reduction, lane) in ranks {
                        self.finish(b, reduction, [area.low[0], y, z], results.map(|it| it.lane(lane)));
                    }
                }
            };
            along_axis(b, 2, &|b, z| along_axis(b, 1, &|b, y| line(b, y, z)));
        } else {
            let all = b.array("terms", Space::Private, Data::Partial, Collapse::VECTORS * self.reductions.len());
            let each_vector = |b: &mut Builder, index: Expr, body: &dyn Fn(&mut Builder, Point, &[Folded])| {
                let vectors = b.variable("vectors", 0);
                along_axis(b, 3 - along, &|b, across| {
                    along_axis(b, 0, &|b, x| {
                        let first = b.define("own", all + vectors.bounded(Collapse::VECTORS) * self.reductions.len());
                        let partials = self
                            .reductions
                            .iter()
                            .enumerate()
                            .map(|(k, it)| (it.bounded(), first + k, no_accumulator()));
                        body(b, with_axis([x, across, across], along, index), &Vec::from_iter(partials));
                        b.assign(vectors, vectors + 1);
                    });
                });
            };
            each_vector(b, low[along], &|b, _, partials| {
                partials.iter().for_each(|it| b.store(it.1, Expr::no_terms()))
            });
            along_axis(b, along, &|b, index| {
                each_vector(b, index, &|b, point, partials| {
                    self.prefetch(b, point, PREFETCH_TERMS / 2);
                    self.fold(b, scalars, point, partials);
                });
            });
            each_vector(b, low[along], &|b, point, partials| {
                let (from, to) = (point[0].max(area.low[0]), (point[0] + cx.lanes).min(area.high(0)));
                for &(reduction, partial, _) in partials {
                    let results = self.results(b, reduction, partial);
                    b.serial("x", from, to, |b, x| {
                        self.finish(b, reduction, with_axis(point, 0, x), results.map(|it| it.lane(x - point[0])));
                    });
                }
            });
        }
        b.when(collapse.streams, Builder::finish_streaming);
    }

    /// On a GPU, neighbouring work-items take neighbours along x. Those of a team take the terms of their line in turn.
    fn in_teams(&self, b: &mut Builder, worker: Worker) {
        let (&Self { cx, area, starts, .. }, &Collapse { along, team, lines, .. }) = (self, self.collapse);
        let (scalars, partials) = (self.load_scalars(b), self.new_partials(b));
        let [slow, fast] = worker.item.div_rem(if along == 0 { team } else { lines });
        let (line, rank, stride) = if along == 0 { (slow, fast, 1) } else { (fast, slow, lines) };
        let (number, first) =
            (b.define("number", worker.group * lines + line), b.define("first", area.low[along] + rank));
        let (start, is_live) = (starts.locate(b, number), number.lt(starts.count()));
        b.when(is_live, |b| {
            (1..PREFETCH_TERMS).for_each(|terms| self.prefetch(b, with_axis(start, along, first), terms * team));
            let rounds = b.define("rounds", (area.high(along) - first + (team - 1)).div_rem(team)[0]);
            b.for_each(LoopKind::Unrolled(Some(1)), "round", 0, rounds, |b, round| {
                let point =
                    with_axis(start, along, b.define("along", (first + round * team).min(area.high(along) - 1)));
                self.prefetch(b, point, PREFETCH_TERMS * team);
                self.fold(b, &scalars, point, &partials);
            });
        });
        let team = Team { size: team, stride }.merge_warps(b, cx, worker, &partials, MERGING_BYTES / 8 / worker.items);
        for Packed { partial, ranks } in team.merge_lanes(b, rank.splat(), &partials) {
            let results = self.results(b, ranks[0].0, partial).map(|it| it.lane(0));
            for (reduction, holder) in ranks {
                b.when(is_live & rank.equals(holder), |b| self.finish(b, reduction, start, results));
            }
        }
        worker.end_together(b, cx);
    }

    /// A work-group whose flag is set looks through its lines, and adds exactly those that are NaN.
    fn redo(&self, b: &mut Builder, worker: Worker, sum: Reduction) {
        let (&Self { cx, area, starts, .. }, along) = (self, self.collapse.along);
        let sums = Vec::from_iter(self.reductions.iter().copied().filter(|it| it.is_real_sum()));
        let (flag, barrier) =
            (self.doubts + worker.group, |b: &mut Builder| b.when(!cx.is_cpu, |b| b.barrier(Space::Global)));
        b.return_if(flag.load().equals(0));
        barrier(b);
        b.when(worker.item.equals(0), |b| b.store(flag, 0));
        barrier(b);
        let scalars = &self.load_scalars(b);
        // What the first kernel has stored is cheaper to read than to compute again.
        let formulas =
            Vec::from_iter(self.collapse.formulas.iter().copied().filter(|id| !self.collapse.stores.contains(id)));
        let add_exactly = |b: &mut Builder, start: Point, which: Expr, accumulator: Expr| {
            b.for_each(LoopKind::WorkItems, "k", 0, sum.words, |b, k| b.store(accumulator + k, 0));
            barrier(b);
            let (partial, lanes) = (sum.new_partial(b), if along == 0 { cx.lanes } else { 1 });
            b.stepped("along", area.low[along] + worker.item, area.high(along), worker.items * lanes, |b, index| {
                let (point, end) = (with_axis(start, along, index), (area.high(along) - index).min(lanes));
                let keys = which.pick(self.keys(b, scalars, point, &formulas, &sums).0);
                sum.fold(b, partial, Expr::zero_outside(0, 0, end, keys), accumulator);
            });
            sum.flush(b, partial, accumulator);
            barrier(b);
        };
        b.stepped("number", worker.group, starts.count(), self.redo_groups, |b, number| {
            let start = starts.locate(b, number);
            let accumulator = b.define("accumulator", self.accumulator(sum, number).unwrap_or(worker.scratch));
            b.for_each(LoopKind::Unrolled(Some(1)), "which", 0, sums.len(), |b, which| {
                let results = sums.iter().map(|it| cx.output_at(it.value, start).load().cast(Data::F64));
                let result = b.define("result", which.pick(results));
                b.when(!result.equals(result), |b| {
                    add_exactly(b, start, which, accumulator);
                    b.when(worker.item.equals(0) & self.parts.is_none(), |b| {
                        let result = b.define("sum", sum.take(accumulator));
                        for (k, &sum) in sums.iter().enumerate() {
                            b.when(which.equals(k), |b| self.write(b, sum, start, result));
                        }
                    });
                    barrier(b);
                });
            });
        });
    }

    fn load_scalars(&self, b: &mut Builder) -> Scalars {
        self.cx.load_scalars(b, self.collapse.reads(self.cx.values).into_iter().map(|(read, _)| read))
    }

    fn new_partials(&self, b: &mut Builder) -> Vec<Folded> {
        self.reductions.iter().map(|it| (it.bounded(), it.bounded().new_partial(b), no_accumulator())).collect()
    }

    /// Asks for what will be read so many points further along the line. Of a stencil, only the furthest point is new.
    fn prefetch(&self, b: &mut Builder, point: Point, distance: usize) {
        let (cx, along, mut furthest) = (self.cx, self.collapse.along, BTreeMap::new());
        let fields = self
            .collapse
            .reads(cx.values)
            .into_iter()
            .filter(|&(read, _)| cx.values.shape.is_filled_by(cx.values[read].axes));
        for (field, [x, y, z]) in fields {
            furthest.entry(field).and_modify(|most| *most = [z, y, x].max(*most)).or_insert([z, y, x]);
        }
        let ahead = with_axis(point, along, point[along] + distance);
        b.when(ahead[along].lt(self.area.high(along)) | cx.is_cpu, |b| {
            furthest
                .into_iter()
                .for_each(|(field, [z, y, x])| b.prefetch_far(cx.input_at(field, shifted(ahead, [x, y, z]))));
        });
    }

    /// Computes some formulas at a point. Returns the key of each reduction there, and the vector of each formula.
    fn keys(
        &self,
        b: &mut Builder,
        scalars: &Scalars,
        point: Point,
        formulas: &[ValueId],
        reductions: &[Reduction],
    ) -> (Vec<Expr>, BTreeMap<ValueId, Expr>) {
        let cx = self.cx;
        // A GPU applies the rules as it reads, which is cheaper than writing ghosts at the ends of each row.
        let mut ruled = BTreeMap::new();
        for (field, offset) in self.collapse.reads(cx.values).into_iter().filter(|_| !cx.is_cpu) {
            if let Some(ghosts) = self.collapse.ghosts.iter().find(|ghosts| ghosts.fields.contains(&field)) {
                let at = (shifted(point, offset), self.collapse.area.shifted(offset));
                ruled.insert((field, offset), ghosts::ruled(b, cx, ghosts, at, |image| cx.read(field, image)).splat());
            }
        }
        let (mut lowered, mut computed) = (Formulas::new(cx.values, point), BTreeMap::new());
        let read = |computed: &BTreeMap<ValueId, Expr>, id: ValueId, offset: Offset| {
            let id = cx.values.without_rules(id);
            computed.get(&id).or(ruled.get(&(id, offset))).copied().unwrap_or_else(|| {
                let address = cx.input_at(id, shifted(point, offset));
                if cx.values[id].axes.has(0) { address.load_vector() } else { address.load().splat() }
            })
        };
        for &id in formulas {
            let ValueKind::Formula(expr) = cx.values[id].kind else { unreachable!("it is a formula") };
            let value = lowered.lower(b, expr, scalars, &|id, offset| read(&computed, id, offset), Mask::all(cx.lanes));
            computed.insert(id, b.define(format!("v{}", id.0), value));
        }
        let keys = reductions.iter().map(|it| it.key(read(&computed, cx.values[it.value].reads[0].0, [0; AXES])));
        (keys.collect(), computed)
    }

    /// Does all that there is to do at a point.
    fn fold(&self, b: &mut Builder, scalars: &Scalars, point: Point, partials: &[Folded]) {
        let &Self { cx, collapse, area, .. } = self;
        let (keys, computed) = self.keys(b, scalars, point, &collapse.formulas, &self.reductions);
        for &id in &collapse.stores {
            match (cx.output_at(id, point), computed[&id]) {
                (address, value) if !cx.values[id].axes.has(0) => b.store(address, value.lane(0)),
                (address, value) if collapse.streams => b.stream(address, value),
                (address, value) => b.store(address, value),
            }
        }
        let (keys, [x, low, high]) =
            (Vec::from_iter(keys.into_iter().map(|key| b.variable("key", key))), [point[0], area.low[0], area.high(0)]);
        b.when((x.lt(low) | (x + cx.lanes).gt(high)) & (cx.is_cpu && collapse.along == 0), |b| {
            let inside = b.define("inside", Expr::lanes_within(x, low, high));
            keys.iter().for_each(|&key| b.assign(key, inside.select(key, Expr::zero(Data::Vector(Type::F64)))));
        });
        for (&(reduction, partial, accumulator), key) in partials.iter().zip(keys) {
            match reduction.is_real_sum() && collapse.is_rough {
                true => b.fold("rough", partial, key, accumulator),
                false => reduction.fold(b, partial, key, accumulator),
            }
        }
    }

    /// The key or the proven sum of each lane. If blocks share the lines, a sum has two parts.
    fn results(&self, b: &mut Builder, reduction: Reduction, partial: Expr) -> [Expr; 2] {
        let results = match (reduction.is_real_sum(), self.parts) {
            (true, None) => Expr::proven_sum(partial.load()),
            (true, Some(_)) => Expr::proven_high(partial.load()),
            (false, _) => Expr::part_of(partial.load(), 0),
        };
        [b.define("results", results), Expr::part_of(partial.load(), 1)]
    }

    /// Hands on the result of the line that starts at a point.
    fn finish(&self, b: &mut Builder, reduction: Reduction, start: Point, [result, low]: [Expr; 2]) {
        let (starts, is_sum, result) = (self.starts, reduction.is_real_sum(), b.define("result", result));
        let place = |axis: usize| if axis == self.collapse.along { 0.into() } else { start[axis] - starts.low[axis] };
        let number = place(0) + (place(1) + place(2) * starts.lengths[1]) * starts.lengths[0];
        if let Some(accumulator) = self.accumulator(reduction, number) {
            let accumulator = b.define("accumulator", accumulator);
            b.fill(accumulator, reduction.words, if is_sum { 0.into() } else { result.to_word() });
            b.when(is_sum, |b| {
                [result, low].into_iter().for_each(|part| b.deposit("exact", accumulator, part.to_word()))
            });
        }
        self.write(b, reduction, start, if is_sum { result.to_word() } else { reduction.result(result.to_word()) });
        let flag = self.doubts + number.div_rem(self.redo_groups)[1];
        b.when(!result.equals(result) & is_sum, |b| b.store_volatile(flag, 1));
    }

    /// That of the line with this number, if blocks share the lines.
    fn accumulator(&self, reduction: Reduction, number: Expr) -> Option<Expr> {
        self.parts.map(|parts| parts + number.bounded(self.starts.count()) * reduction.words)
    }

    fn write(&self, b: &mut Builder, reduction: Reduction, point: Point, result: Expr) {
        self.cx.write(b, reduction.value, point, result.to_element(self.cx.values[reduction.value].ty));
    }
}

/// Stands in for the accumulator of a reduction that makes no deposits as it folds.
fn no_accumulator() -> Expr {
    scalar_word(0)
}
