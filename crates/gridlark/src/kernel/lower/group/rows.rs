//! A stage on a CPU: a function with one vector loop along x, which strips and tiles both call row by row.

use std::array::from_fn;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::cpu_refill::refilling_loop;
use super::fixed_points::nearness;
use super::held_lines::HeldLines;
use super::packed::{PackedFormulas, in_each_byte};
use super::sinks::Destination;
use super::stage::{Site, TaskContext, TaskStage, load_scalars};
use crate::graph::Offset;
use crate::kernel::ir::{Arguments, Builder, Expr, LoopKind, Pointer};
use crate::kernel::lower::{Context, Point, shifted};
use crate::plan::{Bytes, GroupBody, MemberId, MemberKind, Prefetch, ValueId};

/// More rows than this would crowd the first cache, so they are fetched only as far as the second.
const MAX_NEAR_PREFETCHES: usize = 24;

/// The parameters of a stage's function.
#[derive(Default)]
struct Row<'a> {
    start: Point,
    length: Expr,
    loop_range: Option<[Expr; 2]>,
    prefetched: Vec<(&'a Prefetch, Expr)>,
    prefetches_far: bool,
    /// The rows that it reads from outside itself, by member and offset.
    inputs: BTreeMap<(MemberId, Offset), Expr>,
    outputs: BTreeMap<MemberId, Expr>,
    /// If it has sinks, they take so many points, after skipping so many.
    skipped_and_owned: [Expr; 2],
    destinations: BTreeMap<ValueId, Destination>,
}

/// Runs a stage on a whole number of vectors. `address` gives that of a member at a point.
///
/// Tiles share the strips' functions, unless strips leave out some selects. They then prefetch too, to no purpose and no
/// harm.
pub(super) fn run_row(
    b: &mut Builder,
    stage: TaskStage,
    (start, length): (Point, Expr),
    loop_range: Option<[Expr; 2]>,
    address: &dyn Fn(MemberId, Point) -> Expr,
) {
    let TaskStage { task: TaskContext { cx, group, sinks, owned, .. }, pipeline, number, body, .. } = stage;
    let is_core = std::ptr::eq(pipeline, group.core());
    let prefetches = group.strips.as_ref().filter(|_| is_core).map_or(&[][..], |strips| &strips.prefetches);
    let mut arguments = Arguments::default();
    let mut row = Row {
        start: from_fn(|axis| arguments.pass(["start", "y", "z"][axis], start[axis])),
        length: arguments.pass("length", length),
        loop_range: loop_range.map(|[from, to]| [arguments.pass("from", from), arguments.pass("to", to)]),
        prefetches_far: prefetches.len() > MAX_NEAR_PREFETCHES,
        ..Row::default()
    };
    let pointer = |address: Expr| Pointer::global(address.data());
    for prefetch in prefetches.iter().filter(|prefetch| prefetch.stage == number) {
        let soon = cx.input_at(prefetch.field, shifted(start, prefetch.offset));
        row.prefetched.push((prefetch, arguments.pass_as("soon", soon, pointer(soon).read_only())));
    }
    let outside = stage.reads(body).filter(|(read, _)| !stage.has(*read));
    for (member, offset) in BTreeSet::from_iter(outside.map(|(read, offset)| row_of(body, read, offset))) {
        let (name, input) = (format!("in{}", member.0), address(member, shifted(start, offset)));
        row.inputs.insert((member, offset), arguments.pass_as(name, input, pointer(input).restricted().read_only()));
    }
    for member in pipeline.stages.kept_by(&stage) {
        let (name, output) = (format!("out{}", member.0), address(member, start));
        row.outputs.insert(member, arguments.pass_as(name, output, pointer(output).restricted()));
    }
    if stage.sinks(body).next().is_some() {
        let (skipped, count) = (owned.low[0] - start[0], owned.has(start, [1, 2]).select(owned.length(0), 0));
        row.skipped_and_owned = [arguments.pass("skipped", skipped), arguments.pass("owned", count)];
    }
    for sink in stage.sinks(body) {
        match row.destinations.entry(sink.target).or_insert(sinks.destination(sink, start, group.streams && is_core)) {
            Destination::Field { address: to, .. } => *to = arguments.pass_as("to", *to, pointer(*to).restricted()),
            Destination::Terms { partial, accumulator, .. } => {
                *partial = arguments.pass("so_far", *partial);
                *accumulator = arguments.pass("accumulator", *accumulator);
            }
            Destination::Samples => {}
            Destination::Truth { .. } => unreachable!("only a GPU keeps truths so"),
            Destination::Dirty(dirty) => *dirty = arguments.pass("dirty", *dirty),
        }
    }
    let name = format!("{}{number}", if is_core { "stage" } else { "boundary" });
    // A call would take longer than a short row does.
    b.call_function(name, arguments, group.has_short_rows(), |b| {
        let scalars = &load_scalars(b, cx, body, &stage.members);
        let near = &nearness(b, cx, row.start, &[1, 2]);
        let stage = TaskStage { task: TaskContext { scalars, near, ..stage.task }, ..stage };
        if stage.refills(body) { row.refill(b, stage) } else { row.take_vectors(b, stage) }
    });
}

impl Row<'_> {
    fn refill(&self, b: &mut Builder, stage: TaskStage) {
        let [start, y, z] = self.start;
        let operands_at = |b: &mut Builder, i: Expr| {
            let read = &|member, offset| self.address(stage, member, offset, i).load().splat();
            stage.operands(b, Site { point: [start + i, y, z], read, loop_range: None })
        };
        let [from, to] = self.loop_range.expect("a stage that refills has a long loop").map(|end| end - start);
        refilling_loop(b, stage, [from, to, self.length], &operands_at, &self.outputs);
    }

    fn take_vectors(mut self, b: &mut Builder, stage: TaskStage) {
        let (TaskContext { cx, .. }, body, [start, y, z]) = (stage.task, stage.body, self.start);
        let [skipped, owned] = self.skipped_and_owned;
        // Partial results are copied in and out, so that they can stay in registers.
        let mut copies = Vec::new();
        for destination in self.destinations.values_mut() {
            if let Destination::Terms { reduction, partial, .. } = destination
                && !reduction.has_batch
            {
                let given = std::mem::replace(partial, reduction.new_partial(b));
                b.store(*partial, given.load());
                copies.push((given, *partial));
            }
        }
        let held = HeldLines::new(b, cx, &self.destinations);
        let done = stage.pipeline.byte_limits[stage.number].map_or(0.into(), |limit| self.take_bytes(b, stage, limit));
        b.for_each(LoopKind::Vector, "i", done, self.length - (cx.lanes - 1), |b, i| {
            let (point, has_sinks) = ([b.define("x", start + i), y, z], !self.destinations.is_empty());
            let owns = b.define("owns", (i - skipped).is_below(owned) & has_sinks);
            self.prefetch(b, i);
            let read = &|member, offset| load_member(cx, body, member, self.address(stage, member, offset, i));
            stage.compute(b, Site { point, read, loop_range: self.loop_range }, &|b, member, value| {
                self.outputs.get(&member).inspect(|&&output| b.store(output + i, value));
                for sink in stage.sinks(body).filter(|sink| sink.member == member) {
                    let mut destination = self.destinations[&sink.target];
                    if let (Destination::Field { address, .. }, true) = (&mut destination, body.axes.has(0)) {
                        *address = *address + i;
                    }
                    if !held.hold(b, sink.target, point[0], value) {
                        b.when(owns, |b| stage.hand_over(b, (sink, destination), value, point, body.cover));
                    }
                }
            });
            held.release(b, [point[0], i], owns, [skipped, self.length.min(skipped + owned)]);
        });
        copies.into_iter().for_each(|(given, partial)| b.store(given, partial.load()));
    }

    /// Takes four vectors at a time, until the row ends or a field has a byte above the `limit`. Returns the points done.
    fn take_bytes(&self, b: &mut Builder, stage: TaskStage, limit: u8) -> Expr {
        let (TaskContext { cx, .. }, body) = (stage.task, stage.body);
        let ([skipped, owned], width) = (self.skipped_and_owned, Bytes::WIDTH * cx.lanes as i64);
        let owns_all =
            if self.destinations.is_empty() { true.into() } else { skipped.le(0) & self.length.le(skipped + owned) };
        let done = b.variable("done", 0);
        let take = |b: &mut Builder, i: Expr| {
            self.prefetch(b, i);
            let outside = BTreeSet::from_iter(stage.reads(body).filter(|(read, _)| !stage.has(*read)));
            let load = |(member, offset)| {
                ((member, offset), b.define("bytes", Expr::bytes_load(width, self.address(stage, member, offset, i))))
            };
            let mut words = BTreeMap::from_iter(outside.into_iter().map(load));
            let assumed = words.iter().filter(|((member, _), _)| body.is_loaded_byte(*member) && limit < u8::MAX);
            if let Some(all) = assumed.map(|(_, &word)| word).reduce(|all, word| all | word) {
                b.break_if(Expr::bytes_any(all & in_each_byte((!limit).into())));
            }
            for &member in &stage.members {
                let read = &|value, offset| words[&(body.member_of(value), offset)];
                let mut formulas = PackedFormulas {
                    exprs: &cx.values.exprs,
                    read,
                    otherwise: &mut |_, _| None,
                    lowered: HashMap::new(),
                };
                let word = formulas.word(b, body[member].kind.formula().expect("only formulas are packed"));
                words.insert((member, [0; 3]), word);
                let sinks = stage.sinks(body).filter(|sink| sink.member == member);
                let fields = sinks.map(|sink| match self.destinations[&sink.target] {
                    Destination::Field { address, .. } => address,
                    _ => unreachable!("a packed stage only stores"),
                });
                fields.chain(self.outputs.get(&member).copied()).for_each(|to| b.bytes_store(width, to + i, word));
            }
            b.assign(done, i + width);
        };
        b.when(owns_all, |b| b.stepped("i", 0, self.length - (width - 1), width, take));
        done.max(0)
    }

    fn prefetch(&self, b: &mut Builder, i: Expr) {
        for &(&Prefetch { part, parts, .. }, address) in &self.prefetched {
            let column = if parts > 1 { (self.length * part as i64 + i).div_rem(parts as i64)[0] } else { i };
            if self.prefetches_far { b.prefetch_far(address + column) } else { b.prefetch(address + column) }
        }
    }

    /// Where a member lies, at an offset from the point `i` of the row.
    fn address(&self, stage: TaskStage, member: MemberId, offset: Offset, i: Expr) -> Expr {
        let (cx, body) = (stage.task.cx, stage.body);
        let row = self.inputs[&row_of(body, member, offset)] + if has_lanes(cx, body, member) { i } else { 0.into() };
        match body[member].kind {
            MemberKind::Load(field) => row + cx.at(field, offset.map(Expr::from)),
            _ => row + offset[0],
        }
    }
}

/// False if a member's row is one element, which a CPU must repeat across a vector. A ruled value follows its source, so
/// that strips and tiles can share their functions.
pub(super) fn has_lanes(cx: Context, body: &GroupBody, member: MemberId) -> bool {
    let source = &body[body.without_rules(member)];
    !cx.is_cpu || !matches!(source.kind, MemberKind::Load(_)) || cx.values[source.value].axes.has(0)
}

pub(super) fn load_member(cx: Context, body: &GroupBody, member: MemberId, address: Expr) -> Expr {
    if has_lanes(cx, body, member) { address.load_vector() } else { address.load().splat() }
}

/// The rows of a field lie at fixed distances, so one pointer serves for all of them.
fn row_of(body: &GroupBody, member: MemberId, [_, dy, dz]: Offset) -> (MemberId, Offset) {
    (member, if matches!(body[member].kind, MemberKind::Load(_)) { [0; 3] } else { [0, dy, dz] })
}
