//! A stage on a CPU: a function with one vector loop along x, which strips and tiles both call row by row.
//!
//! Strips may give it several rows at once. Those share their loads, which are most of a light stencil's time.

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
struct Call<'a> {
    /// Whether it takes several rows, as only strips do. It then meets no edge rule and no fixed point.
    is_jammed: bool,
    start: Point,
    length: Expr,
    loop_range: Option<[Expr; 2]>,
    prefetched: Vec<(&'a Prefetch, Expr)>,
    prefetches_far: bool,
    /// The rows that it reads from outside itself, by member and by offset from the first row.
    inputs: BTreeMap<(MemberId, Offset), Expr>,
    /// Unless the sinks take whole rows, they skip so many points, and then take so many.
    skipped_and_owned: Option<[Expr; 2]>,
    /// Where the rows' reductions go.
    gathered: BTreeMap<ValueId, Destination>,
    rows: Vec<Row>,
}

/// The parameters that each row has of its own.
struct Row {
    /// From the first.
    offset: Offset,
    outputs: BTreeMap<MemberId, Expr>,
    fields: BTreeMap<ValueId, Destination>,
}

/// Runs a stage on a whole number of vectors, in so many `rows` along the walk. `address` gives that of a member at a point.
/// Several rows must all be owned if the stage has sinks, and must meet no fixed point.
///
/// Tiles share the strips' functions, unless strips leave out some selects. They then prefetch too, to no purpose and no
/// harm.
pub(super) fn run_rows(
    b: &mut Builder,
    stage: TaskStage,
    (start, length, rows): (Point, Expr, usize),
    loop_range: Option<[Expr; 2]>,
    address: &dyn Fn(MemberId, Point) -> Expr,
) {
    let TaskStage { task: TaskContext { cx, group, sinks, owned, .. }, pipeline, number, body, .. } = stage;
    let is_core = std::ptr::eq(pipeline, group.core());
    let strips = group.strips.as_ref().filter(|_| is_core);
    let prefetches = strips.map_or(&[][..], |strips| &strips.prefetches);
    let (mut arguments, has_sinks) = (Arguments::default(), stage.sinks(body).next().is_some());
    let takes_whole_rows = rows > 1 && strips.is_some_and(|strips| strips.margins[number].length(0) == 1);
    let mut call = Call {
        is_jammed: rows > 1,
        start: from_fn(|axis| arguments.pass(["start", "y", "z"][axis], start[axis])),
        length: arguments.pass("length", length),
        loop_range: loop_range.map(|[from, to]| [arguments.pass("from", from), arguments.pass("to", to)]),
        prefetched: Vec::new(),
        prefetches_far: prefetches.len() * rows > MAX_NEAR_PREFETCHES,
        inputs: BTreeMap::new(),
        skipped_and_owned: (has_sinks && !takes_whole_rows).then(|| {
            let (skipped, count) = (owned.low[0] - start[0], owned.has(start, [1, 2]).select(owned.length(0), 0));
            [arguments.pass("skipped", skipped), arguments.pass("owned", count)]
        }),
        gathered: BTreeMap::new(),
        rows: Vec::new(),
    };
    let pointer = |address: Expr| Pointer::global(address.data());
    for k in 0..rows as i64 {
        let offset = from_fn(|axis| if axis == pipeline.stages.walk { k } else { 0 });
        let first = shifted(start, offset);
        for prefetch in prefetches.iter().filter(|prefetch| prefetch.stage == number) {
            let soon = cx.input_at(prefetch.field, shifted(first, prefetch.offset));
            call.prefetched.push((prefetch, arguments.pass_as("soon", soon, pointer(soon).read_only())));
        }
        for (read, by) in outside_reads(stage) {
            let (member, offset) = call.row_of(body, read, shifted(offset, by));
            let (name, input) = (format!("in{}", member.0), address(member, shifted(start, offset)));
            let pass = || arguments.pass_as(name, input, pointer(input).restricted().read_only());
            call.inputs.entry((member, offset)).or_insert_with(pass);
        }
        let mut row = Row { offset, outputs: BTreeMap::new(), fields: BTreeMap::new() };
        for member in pipeline.stages.kept_by(&stage) {
            let (name, output) = (format!("out{}", member.0), address(member, first));
            row.outputs.insert(member, arguments.pass_as(name, output, pointer(output).restricted()));
        }
        for sink in stage.sinks(body) {
            let mut destination = sinks.destination(sink, first, group.streams && is_core);
            match &mut destination {
                _ if call.gathered.contains_key(&sink.target) => continue,
                Destination::Field { address: to, .. } => *to = arguments.pass_as("to", *to, pointer(*to).restricted()),
                Destination::Terms { partial, accumulator, .. } => {
                    *partial = arguments.pass("so_far", *partial);
                    *accumulator = arguments.pass("accumulator", *accumulator);
                }
                Destination::Samples => {}
                Destination::Truth { .. } => unreachable!("only a GPU keeps truths so"),
                Destination::Dirty(dirty) => *dirty = arguments.pass("dirty", *dirty),
            }
            let is_field = matches!(destination, Destination::Field { .. });
            if is_field { &mut row.fields } else { &mut call.gathered }.insert(sink.target, destination);
        }
        call.rows.push(row);
    }
    let name = match (rows, is_core) {
        (2.., _) => format!("rows{number}"),
        (_, true) => format!("stage{number}"),
        (_, false) => format!("boundary{number}"),
    };
    // A call would take longer than a short row does.
    b.call_function(name, arguments, group.has_short_rows(), |b| {
        let scalars = &load_scalars(b, cx, body, &stage.members);
        let stage = TaskStage { task: TaskContext { scalars, ..stage.task }, ..stage };
        if stage.refills(body) { call.refill(b, stage) } else { call.take_vectors(b, stage) }
    });
}

impl Call<'_> {
    fn refill(&self, b: &mut Builder, stage: TaskStage) {
        let ([start, y, z], [row]) = (self.start, self.rows.as_slice()) else {
            unreachable!("long loops take one row")
        };
        let operands_at = |b: &mut Builder, i: Expr| {
            let read = &|member, offset| self.address(stage, member, offset, i).load().splat();
            stage.operands(b, Site { point: [start + i, y, z], read, loop_range: None })
        };
        let [from, to] = self.loop_range.expect("a stage that refills has a long loop").map(|end| end - start);
        refilling_loop(b, stage, [from, to, self.length], &operands_at, &row.outputs);
    }

    fn take_vectors(mut self, b: &mut Builder, stage: TaskStage) {
        let cx = stage.task.cx;
        // Partial results are copied in and out, so that they can stay in registers.
        let mut copies = Vec::new();
        for destination in self.gathered.values_mut() {
            if let Destination::Terms { reduction, partial, .. } = destination
                && !reduction.has_batch
            {
                let given = std::mem::replace(partial, reduction.new_partial(b));
                b.store(*partial, given.load());
                copies.push((given, *partial));
            }
        }
        let far = vec![false.into(); cx.values.point_indices.len()];
        let near = &if self.is_jammed { far } else { nearness(b, cx, self.start, &[1, 2]) };
        let stage = TaskStage { task: TaskContext { near, ..stage.task }, ..stage };
        let held = Vec::from_iter(self.rows.iter().map(|row| HeldLines::new(b, cx, &row.fields, self.rows.len())));
        let done = stage.pipeline.byte_limits[stage.number].map_or(0.into(), |limit| self.take_bytes(b, stage, limit));
        b.for_each(LoopKind::Vector, "i", done, self.length - (cx.lanes - 1), |b, i| {
            self.prefetch(b, i);
            self.rows.iter().zip(&held).for_each(|(row, held)| self.take_vector(b, stage, row, held, i));
        });
        copies.into_iter().for_each(|(given, partial)| b.store(given, partial.load()));
    }

    fn take_vector(&self, b: &mut Builder, stage: TaskStage, row: &Row, held: &HeldLines, i: Expr) {
        let (cx, body, [start, y, z]) = (stage.task.cx, stage.body, shifted(self.start, row.offset));
        let point = [b.define("x", start + i), y, z];
        let owns = b.define(
            "owns",
            self.skipped_and_owned.map_or(true.into(), |[skipped, owned]| (i - skipped).is_below(owned)),
        );
        let read = &|member, by| load_member(cx, body, member, self.address(stage, member, shifted(row.offset, by), i));
        stage.compute(b, Site { point, read, loop_range: self.loop_range }, &|b, member, value| {
            row.outputs.get(&member).inspect(|&&output| b.store(output + i, value));
            for sink in stage.sinks(body).filter(|sink| sink.member == member) {
                let mut destination = *row.fields.get(&sink.target).unwrap_or_else(|| &self.gathered[&sink.target]);
                if let (Destination::Field { address, .. }, true) = (&mut destination, body.axes.has(0)) {
                    *address = *address + i;
                }
                if !held.hold(b, sink.target, point[0], value) {
                    b.when(owns, |b| stage.hand_over(b, (sink, destination), value, point, body.cover));
                }
            }
        });
        let [skipped, owned] = self.skipped_and_owned.unwrap_or([0.into(), self.length]);
        held.release(b, [point[0], i], owns, [skipped, self.length.min(skipped + owned)]);
    }

    /// Takes four vectors at a time, until the rows end or a field has a byte above the `limit`. Returns the points done.
    fn take_bytes(&self, b: &mut Builder, stage: TaskStage, limit: u8) -> Expr {
        let (TaskContext { cx, .. }, body) = (stage.task, stage.body);
        let width = Bytes::WIDTH * cx.lanes as i64;
        let owns_all = self
            .skipped_and_owned
            .map_or(true.into(), |[skipped, owned]| skipped.le(0) & self.length.le(skipped + owned));
        let done = b.variable("done", 0);
        let take = |b: &mut Builder, i: Expr| {
            self.prefetch(b, i);
            let of_row =
                |row: &Row| Vec::from_iter(outside_reads(stage).iter().map(|it| (it.0, shifted(row.offset, it.1))));
            let load = |(member, offset)| {
                ((member, offset), b.define("bytes", Expr::bytes_load(width, self.address(stage, member, offset, i))))
            };
            let mut words =
                BTreeMap::from_iter(BTreeSet::from_iter(self.rows.iter().flat_map(of_row)).into_iter().map(load));
            let assumed = words.iter().filter(|((member, _), _)| body.is_loaded_byte(*member) && limit < u8::MAX);
            if let Some(all) = assumed.map(|(_, &word)| word).reduce(|all, word| all | word) {
                b.break_if(Expr::bytes_any(all & in_each_byte((!limit).into())));
            }
            for (row, &member) in self.rows.iter().flat_map(|row| stage.members.iter().map(move |it| (row, it))) {
                let read = &|value, offset| words[&(body.member_of(value), shifted(row.offset, offset))];
                let mut formulas = PackedFormulas {
                    exprs: &cx.values.exprs,
                    read,
                    otherwise: &mut |_, _| None,
                    lowered: HashMap::new(),
                };
                let word = formulas.word(b, body[member].kind.formula().expect("only formulas are packed"));
                words.insert((member, row.offset), word);
                let sinks = stage.sinks(body).filter(|sink| sink.member == member);
                let fields = sinks.map(|sink| match row.fields.get(&sink.target) {
                    Some(&Destination::Field { address, .. }) => address,
                    _ => unreachable!("a packed stage only stores"),
                });
                fields.chain(row.outputs.get(&member).copied()).for_each(|to| b.bytes_store(width, to + i, word));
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

    /// Where a member lies, at an offset from the point `i` of the first row.
    fn address(&self, stage: TaskStage, member: MemberId, offset: Offset, i: Expr) -> Expr {
        let (cx, body) = (stage.task.cx, stage.body);
        let (member, row) = self.row_of(body, member, offset);
        let row = self.inputs[&(member, row)] + if has_lanes(cx, body, member) { i } else { 0.into() };
        match body[member].kind {
            MemberKind::Load(field) => row + cx.at(field, offset.map(Expr::from)),
            _ => row + offset[0],
        }
    }

    /// The rows of a field lie at fixed distances, so one pointer serves for all of them.
    fn row_of(&self, body: &GroupBody, member: MemberId, [_, dy, dz]: Offset) -> (MemberId, Offset) {
        let member = if self.is_jammed { body.without_rules(member) } else { member };
        (member, if matches!(body[member].kind, MemberKind::Load(_)) { [0; 3] } else { [0, dy, dz] })
    }
}

fn outside_reads(stage: TaskStage) -> BTreeSet<(MemberId, Offset)> {
    stage.reads(stage.body).filter(|(read, _)| !stage.has(*read)).collect()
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
