//! A group on a CPU: one vector loop along x for each stage, which strips and tiles both call row by row.

use std::collections::BTreeSet;

use super::expression::{ReductionNames, from_bits, load_scalars, print_stage, to_bits};
use super::source::{plus, put};
use super::{Emitter, Launch};
use crate::graph::{AXIS_NAMES, Offset};
use crate::plan::{Group, MemberId, Role, Stage, Strips, ValueId};

/// Gives the address of a member at `[x, y, z] + offset`.
type Place<'a, 'plan> = &'a dyn Fn(&Emitter<'plan>, MemberId, Offset) -> String;

impl<'plan> Emitter<'plan> {
    pub(super) fn cpu_group(&mut self, number: usize, group: &Group) {
        for (index, stage) in group.stages.list.iter().enumerate() {
            if matches!(group.body[stage.members[0]].role, Role::Formula(_)) {
                self.stage_function(number, group, index);
            }
        }
        (0..group.body.sinks.len()).for_each(|sink| self.fold_function(number, group, sink));
        if let Some(strips) = &group.strips {
            self.cpu_strips(number, group, strips);
        }
        if group.tiles.count() > 0 {
            self.cpu_tiles(number, group);
        }
    }

    /// Computes `n` points from `start`, a whole number of vectors.
    fn stage_function(&mut self, number: usize, group: &Group, index: usize) {
        let (body, stage) = (&group.body, &group.stages.list[index]);
        let (inputs, outputs) = (input_rows(group, stage), Vec::from_iter(group.stages.kept_by(stage)));
        let input_names = (0..inputs.len()).map(|input| format!(", const double *restrict in{input}"));
        let rows: String =
            input_names.chain(outputs.iter().map(|id| format!(", double *restrict out{}", id.0))).collect();
        let has_lanes: Vec<bool> = inputs.iter().map(|&(member, _)| self.has_lanes(group, member)).collect();
        let read = |member: MemberId, [dx, dy, dz]: Offset| {
            let input = inputs.binary_search(&(member, [0, dy, dz])).expect("every row that is read is an input");
            if has_lanes[input] { format!("load(in{input} + i{})", plus(dx)) } else { format!("splat(*in{input})") }
        };

        let soon: String =
            prefetches(group, index).map(|(field, _)| format!(", const double *soon{}", field.0)).collect();

        self.out.line("");
        put!(self.out, "ROW void k{number}_stage{index}(const word *s, idx start, idx n, idx y, idx z{soon}{rows}) {{");
        load_scalars(&mut self.out, self.plan, body, stage.members.iter().copied());
        put!(self.out, "for (idx i = 0, x = start; i < n; i += LANES, x += LANES) {{");
        prefetches(group, index).for_each(|(field, _)| put!(self.out, "__builtin_prefetch(soon{} + i);", field.0));
        print_stage(&mut self.out, &self.plan.values, body, stage, &read);
        for id in outputs {
            put!(self.out, "store(out{} + i, {});", id.0, to_bits(body[id].ty, &format!("v{}", id.0)));
        }
        self.out.close(2);
    }

    /// Folds `n` points into a reduction's partial result.
    fn fold_function(&mut self, number: usize, group: &Group, index: usize) {
        let sink = &group.body.sinks[index];
        let Some((ReductionNames { term, kind, .. }, _)) = self.reduction(sink.target) else { return };
        let key = format!("key_{term}({})", from_bits(group.body[sink.member].ty, "load(from + i)"));
        self.out.line("");
        put!(self.out, "ROW void k{number}_fold{index}(word *gathered, partial *so_far, const double *from, idx n) {{");
        put!(self.out, "partial own = *so_far;");
        put!(self.out, "idx i = 0;");
        put!(self.out, "for (; i + LANES <= n; i += LANES) fold_{kind}(&own, {key}, gathered);");
        put!(self.out, "if (i < n) fold_{kind}(&own, first_lanes(n - i, {key}), gathered);");
        put!(self.out, "*so_far = own;");
        self.out.close(1);
    }

    fn cpu_strips(&mut self, number: usize, group: &Group, strips: &Strips) {
        let (walk, across, frame) = (strips.walk, strips.across, strips.frame);
        let (w, a) = (AXIS_NAMES[walk], AXIS_NAMES[across]);
        let mut ring_starts = vec![0];
        for (ring, &is_kept) in strips.rings.iter().zip(&group.stages.is_kept) {
            let words = if is_kept { ring.rows() as i64 * strips.row_words() } else { 0 };
            ring_starts.push(ring_starts[ring_starts.len() - 1] + words);
        }
        let place = |emitter: &Self, member: MemberId, offset: Offset| {
            let member = group.body.without_rules(member);
            if let Role::Load(field) = group.body[member].role {
                return emitter.address(field, AXIS_NAMES, offset);
            }
            let [column, row, line] = [0, walk, across].map(|axis| plus(offset[axis] - frame.low[axis]));
            let row = format!("(word)({w} - {w}0{row}) % {} * {}", strips.rings[member.0].rows(), strips.row_words());
            let line = format!("({a} - {a}0{line}) * {}", strips.grown(frame, 0));
            format!("scratch + {} + {row} + {line} + (x - x0{column})", ring_starts[member.0])
        };

        let scratch_words = ring_starts[group.body.len()] as usize + self.setting.target.lanes;
        self.open_kernel(number, "strips", Launch { groups: strips.count(), group_size: 1, scratch_words });
        self.locate_strip(strips);
        self.start_gathering(group);
        self.open_walk(group, strips);
        for (index, &margin) in strips.margins.iter().enumerate().filter(|(_, margin)| !margin.is_empty()) {
            let [low, high] = [margin.low, margin.high.map(|high| high - 1)].map(|ends| ends.map(plus));
            put!(self.out, "for (idx {a} = {a}0{}; {a} < {a}1{}; {a}++) {{", low[across], high[across]);
            put!(
                self.out,
                "const idx {w} = walked{}, x = x0{}, n = x1{} - x;",
                plus(group.stages.list[index].lead),
                low[0],
                high[0]
            );
            put!(self.out, "if ({w} < {w}0{} || {w} >= {w}1{}) break;", low[walk], high[walk]);
            self.run_row(number, group, index, &place);
            self.out.close(1);
        }
        self.out.close(1);
        self.flush_partials(group);
        self.out.close(1);
    }

    fn cpu_tiles(&mut self, number: usize, group: &Group) {
        let scratch_words = group.tiles.scratch_words().saturating_add(self.setting.target.lanes);
        self.open_kernel(number, "tiles", Launch { groups: group.tiles.count(), group_size: 1, scratch_words });
        put!(self.out, "const idx tile = group;");
        self.locate_tile(group);
        self.start_gathering(group);
        let place =
            |emitter: &Self, member: MemberId, offset: Offset| emitter.tile_address(group, member, AXIS_NAMES, offset);
        for (index, stage) in group.stages.list.iter().enumerate() {
            self.open_tile_stage(index);
            put!(
                self.out,
                "for (idx z = low_z; z < low_z + length_z; z++) for (idx y = low_y; y < low_y + length_y; y++) {{"
            );
            if let Role::Edges { rules, extent, .. } = &group.body[stage.members[0]].role {
                let points = extent.high[0];
                let step = match rules.iter().any(|rule| rule.axis == 0) {
                    true => format!("x >= 0 && x < {points} ? least(LANES, {points} - x) : 1"),
                    false => "LANES".to_owned(),
                };
                put!(self.out, "for (idx x = low_x; x < low_x + length_x; x += {step}) {{");
                self.apply_rules(group, stage.members[0]);
                self.out.close(1);
            } else {
                put!(self.out, "const idx x = low_x, n = length_x;");
                self.run_row(number, group, index, &place);
            }
            self.out.close(2);
        }
        self.flush_partials(group);
        self.out.close(1);
    }

    /// Runs a stage on `n` points from `x, y, z`, and hands those that this worker owns to the sinks.
    fn run_row(&mut self, number: usize, group: &Group, index: usize, place: Place<'_, 'plan>) {
        let stage = &group.stages.list[index];
        put!(self.out, "k{number}_stage{index}(s, x, n, y, z");
        for (field, offset) in prefetches(group, index) {
            put!(self.out, "    , {}", self.address(field, AXIS_NAMES, offset));
        }
        let outputs = group.stages.kept_by(stage).map(|id| (id, [0; 3]));
        for (member, offset) in input_rows(group, stage).into_iter().chain(outputs) {
            put!(self.out, "    , {}", place(self, member, offset));
        }
        put!(self.out, ");");

        for (sink_index, sink) in stage.sinks(&group.body) {
            let ([low_x, low_y, low_z], [high_x, high_y, high_z]) = (sink.bounds.low, sink.bounds.high);
            put!(
                self.out,
                "if (y >= most(y0, {low_y}) && y < least(y1, {high_y}) && z >= most(z0, {low_z}) && z < least(z1, {high_z})) {{"
            );
            put!(self.out, "const idx x = most(x0, {low_x}), n = least(x1, {high_x}) - x;");
            let from = place(self, sink.member, [0; 3]);
            match self.reduction(sink.target) {
                Some(_) => {
                    put!(self.out, "k{number}_fold{sink_index}(gathered{sink_index}, &partial{sink_index}, {from}, n);")
                }
                None => put!(self.out, "copy_row({}, {from}, n);", self.address(sink.target, AXIS_NAMES, [0; 3])),
            }
            self.out.close(1);
        }
    }

    fn start_gathering(&mut self, group: &Group) {
        self.start_partials(group);
        for (index, sink) in group.body.sinks.iter().enumerate() {
            if let Some((names, _)) = self.reduction(sink.target) {
                put!(self.out, "word gathered{index}[{}] = {{0}};", names.words);
            }
        }
    }

    /// Merges what this worker has gathered into the shared accumulators. Digits add up like any total.
    fn flush_partials(&mut self, group: &Group) {
        for (index, sink) in group.body.sinks.iter().enumerate() {
            if let Some((ReductionNames { kind, words, .. }, accumulator)) = self.reduction(sink.target) {
                let merge = if words > 1 { "total" } else { kind };
                put!(self.out, "FLUSH({kind}, partial{index}, gathered{index})");
                put!(
                    self.out,
                    "for (int k = 0; k < {words}; k++) deposit_{merge}({accumulator} + k, gathered{index}[k]);"
                );
            }
        }
    }
}

/// The rows that a stage reads from outside itself, in order.
fn input_rows(group: &Group, stage: &Stage) -> Vec<(MemberId, Offset)> {
    let outside = stage.reads(&group.body).filter(|(read, _)| stage.members.binary_search(read).is_err());
    outside.map(|(read, [_, dy, dz])| (read, [0, dy, dz])).collect::<BTreeSet<_>>().into_iter().collect()
}

/// The rows that a stage asks for. Tiles ask too, to no purpose and no harm: a prefetch cannot fault.
fn prefetches(group: &Group, stage: usize) -> impl Iterator<Item = (ValueId, Offset)> {
    group.strips.iter().flat_map(move |strips| {
        let own = strips.prefetches.iter().filter(move |prefetch| prefetch.stage == stage);
        own.map(|prefetch| {
            (prefetch.field, std::array::from_fn(|axis| if axis == strips.walk { prefetch.distance } else { 0 }))
        })
    })
}
