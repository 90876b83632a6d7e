//! A stage on a CPU: a function with one vector loop along x, which strips and tiles both call row by row.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::cpu_refill::refilling_loop;
use super::held_lines::HeldLines;
use super::sinks::{Destination, Sinks};
use super::stage::{StageAt, load_scalars};
use super::tasks::TaskBox;
use crate::graph::Offset;
use crate::kernel::ir::intrinsic::{PREFETCH, PREFETCH_FAR};
use crate::kernel::ir::{Builder, Data, Expr, Function, LoopKind, Pointer};
use crate::kernel::lower::context::{Context, Point, shifted};
use crate::kernel::lower::reductions::new_partial;
use crate::plan::{Group, GroupBody, MemberId, MemberKind, Pipeline, Prefetch, Sink, Stage, ValueId};

/// More rows than this would crowd the first cache, so they are fetched only as far as the second.
const MAX_NEAR_PREFETCHES: usize = 24;

/// The functions of a group's stages. Each is made when it is first called.
pub(super) struct RowFunctions<'a> {
    cx: Context<'a>,
    group: &'a Group,
    /// By whether only tiles run it, and by its stage.
    made: RefCell<BTreeMap<(bool, usize), Rc<Function>>>,
}

/// A call of a stage's function.
pub(super) struct Row<'a> {
    pub stage: usize,
    pub is_in_tile: bool,
    pub start: Point,
    /// A whole number of vectors.
    pub length: Expr,
    /// The sinks take only these points.
    pub owned: TaskBox,
    pub loop_range: Option<[Expr; 2]>,
    /// Gives the address of a member at an offset from `start`.
    pub address: &'a dyn Fn(MemberId, Offset) -> Expr,
}

/// What a stage's function takes: either its parameters, or the arguments of a call.
struct Signature {
    start: Point,
    length: Expr,
    loop_range: Option<[Expr; 2]>,
    prefetched: Vec<Expr>,
    /// The rows that it reads from outside itself, by member and offset.
    inputs: BTreeMap<(MemberId, Offset), Expr>,
    outputs: BTreeMap<MemberId, Expr>,
    /// The sinks take so many points, after skipping so many.
    skipped_and_owned: [Expr; 2],
    destinations: BTreeMap<ValueId, Destination>,
}

impl<'a> RowFunctions<'a> {
    pub fn new(cx: Context<'a>, group: &'a Group) -> Self {
        Self { cx, group, made: RefCell::default() }
    }

    /// Tiles share the strips' functions, unless strips leave out some selects. They then prefetch too, to no purpose
    /// and no harm.
    pub fn call(&self, b: &mut Builder, row: Row, sinks: &Sinks) {
        let (cx, group, is_boundary) = (self.cx, self.group, row.is_in_tile && self.group.resolves_ranges());
        let pipeline = if is_boundary { &group.whole } else { group.core() };
        let prefetches = group.strips.iter().filter(|_| !is_boundary).flat_map(|strips| &strips.prefetches);
        let prefetches: Vec<&Prefetch> = prefetches.collect();
        let own_prefetches = || prefetches.iter().copied().filter(|prefetch| prefetch.stage == row.stage);
        let (body, stage, [x, y, z]) = (&pipeline.body, &pipeline.stages.list[row.stage], row.start);

        let is_owned = row.owned.has(1, y) & row.owned.has(2, z);
        let prefetched = |it: &Prefetch| cx.input(it.field) + cx.at(it.field, shifted(row.start, it.offset));
        let destination = |sink: &Sink| (sink.target, sinks.at(sink, row.start, group.streams && !is_boundary));
        let mut arguments = Signature {
            start: row.start,
            length: row.length,
            loop_range: row.loop_range,
            prefetched: own_prefetches().map(prefetched).collect(),
            inputs: input_rows(body, stage).into_iter().map(|it| (it, (row.address)(it.0, it.1))).collect(),
            outputs: pipeline.stages.kept_by(stage).map(|member| (member, (row.address)(member, [0; 3]))).collect(),
            skipped_and_owned: [row.owned.low[0] - x, is_owned.select(row.owned.length(0), 0)],
            destinations: stage.sinks(body).map(destination).collect(),
        };
        let listed = arguments.list();
        let function = self
            .made
            .borrow_mut()
            .entry((is_boundary, row.stage))
            .or_insert_with(|| {
                let name = format!("{}{}", if is_boundary { "boundary" } else { "stage" }, row.stage);
                let mut parameters = arguments.into_parameters();
                let is_far = prefetches.len() > MAX_NEAR_PREFETCHES;
                let function = RowFunction { cx, pipeline, stage, prefetches: own_prefetches().collect(), is_far };
                Builder::function(name, parameters.list(), |b| function.build(b, parameters))
            })
            .clone();
        b.call(&function, listed);
    }
}

impl Signature {
    fn list(&mut self) -> Vec<Expr> {
        let mut list: Vec<Expr> = self.start.into_iter().chain([self.length]).collect();
        list.extend(self.loop_range.iter().flatten().chain(&self.prefetched));
        list.extend(self.inputs.values().chain(self.outputs.values()));
        list.extend(self.skipped_and_owned.iter().filter(|_| !self.destinations.is_empty()));
        list.extend(self.destinations.values_mut().flat_map(Destination::pointers).map(|(_, pointer)| *pointer));
        list
    }

    fn into_parameters(self) -> Self {
        let index = |name: &str| Expr::parameter(name, Data::Index);
        let row = |like: Expr| Pointer::global(like.data()).restricted();
        let input = |(key, like): ((MemberId, Offset), Expr)| {
            (key, Expr::parameter(format!("in{}", key.0.0), row(like).read_only()))
        };
        let output =
            |(member, like): (MemberId, Expr)| (member, Expr::parameter(format!("out{}", member.0), row(like)));
        let prefetched = |like: &Expr| Expr::parameter("soon", Pointer::global(like.data()).read_only());
        Self {
            start: ["start", "y", "z"].map(index),
            length: index("length"),
            loop_range: self.loop_range.map(|_| ["from", "to"].map(index)),
            prefetched: self.prefetched.iter().map(prefetched).collect(),
            inputs: self.inputs.into_iter().map(input).collect(),
            outputs: self.outputs.into_iter().map(output).collect(),
            skipped_and_owned: ["skipped", "owned"].map(index),
            destinations: self.destinations.into_iter().map(|(target, it)| (target, it.as_parameters())).collect(),
        }
    }
}

struct RowFunction<'a> {
    cx: Context<'a>,
    pipeline: &'a Pipeline,
    stage: &'a Stage,
    prefetches: Vec<&'a Prefetch>,
    is_far: bool,
}

impl RowFunction<'_> {
    fn build(&self, b: &mut Builder, mut row: Signature) {
        let (&Self { cx, stage, .. }, body, [start, y, z]) = (self, &self.pipeline.body, row.start);
        let scalars = load_scalars(b, cx, body, stage.members.iter().copied());
        if stage.refills(body) {
            let at_point = |b: &mut Builder, i: Expr| {
                let read = &|member, offset| self.address(&row.inputs, member, offset, i).load().splat();
                let point = [start + i, y, z];
                StageAt { cx, body, stage, point, scalars: &scalars, read, loop_range: None }.region(b).1
            };
            let range = row.loop_range.expect("a stage that refills has a long loop").map(|end| end - start);
            return refilling_loop(b, cx, (body, stage), (range, row.length), &at_point, &row.outputs);
        }

        // Partial results are copied in and out, so that they can stay in registers.
        let mut copies = Vec::new();
        for destination in row.destinations.values_mut() {
            if let Destination::Terms { partial, .. } = destination {
                let given = std::mem::replace(partial, new_partial(b));
                b.store(*partial, given.load());
                copies.push((given, *partial));
            }
        }
        let held = HeldLines::new(b, cx, &row.destinations);
        b.for_each(LoopKind::Vector, "i", 0, row.length - (cx.plan.lanes - 1), |b, i| {
            let (point, [skipped, owned]) = ([b.define("x", start + i), y, z], row.skipped_and_owned);
            let owns = (i - skipped).is_below(owned);
            let owns = if row.destinations.is_empty() { false.into() } else { b.define("owns", owns) };
            self.prefetch(b, &row, i);
            let read = &|member, offset| {
                let address = self.address(&row.inputs, member, offset, i);
                if has_lanes(cx, body, member) { address.load_vector() } else { address.load().splat() }
            };
            let at_point = StageAt { cx, body, stage, point, scalars: &scalars, read, loop_range: row.loop_range };
            at_point.compute(b, &|b, member, value| {
                row.outputs.get(&member).into_iter().for_each(|&output| b.store(output + i, value));
                for sink in stage.sinks(body).filter(|sink| sink.member == member) {
                    let mut destination = row.destinations[&sink.target];
                    if let (Destination::Field { address, .. }, true) = (&mut destination, body.axes.has(0)) {
                        *address = *address + i;
                    }
                    if !held.hold(b, sink.target, point[0], value) {
                        b.when(owns, |b| destination.feed(b, cx, sink, value, point, body.cover));
                    }
                }
            });
            held.release(b, [point[0], i], owns, [skipped, row.length.min(skipped + owned)]);
        });
        copies.into_iter().for_each(|(given, partial)| b.store(given, partial.load()));
    }

    fn prefetch(&self, b: &mut Builder, row: &Signature, i: Expr) {
        for (&&Prefetch { part, parts, .. }, &address) in self.prefetches.iter().zip(&row.prefetched) {
            let [column, _] = if parts > 1 { (row.length * part as i64 + i).div_rem(parts as i64) } else { [i; 2] };
            b.evaluate(if self.is_far { &PREFETCH_FAR } else { &PREFETCH }.call([address + column]));
        }
    }

    /// Where a member lies, at an offset from the point `i` of the row.
    fn address(&self, inputs: &BTreeMap<(MemberId, Offset), Expr>, member: MemberId, offset: Offset, i: Expr) -> Expr {
        let body = &self.pipeline.body;
        let row = inputs[&row_of(body, member, offset)] + if has_lanes(self.cx, body, member) { i } else { 0.into() };
        match body[member].kind {
            MemberKind::Load(field) => row + self.cx.at(field, offset.map(Expr::from)),
            _ => row + offset[0],
        }
    }
}

/// False if a member's row is one element, which a CPU must repeat across a vector. A ruled value follows its source, so
/// that strips and tiles can share their functions.
pub(super) fn has_lanes(cx: Context, body: &GroupBody, member: MemberId) -> bool {
    match body[body.without_rules(member)].kind {
        MemberKind::Load(field) => cx.values[field].axes.has(0) || cx.plan.lanes == 1,
        _ => true,
    }
}

fn input_rows(body: &GroupBody, stage: &Stage) -> BTreeSet<(MemberId, Offset)> {
    let outside = stage.reads(body).filter(|(read, _)| !stage.has(*read));
    outside.map(|(read, offset)| row_of(body, read, offset)).collect()
}

/// The rows of a field lie at fixed distances, so one pointer serves for all of them.
fn row_of(body: &GroupBody, member: MemberId, [_, dy, dz]: Offset) -> (MemberId, Offset) {
    (member, if matches!(body[member].kind, MemberKind::Load(_)) { [0; 3] } else { [0, dy, dz] })
}
