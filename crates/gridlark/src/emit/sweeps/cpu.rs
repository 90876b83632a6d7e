//! A sweep on a CPU. A task takes one slab of one tile.
//!
//! If messages go along x, the lanes of a vector are rows, each a point behind the one before. Blocks of points are
//! turned into that order as they are loaded, and back as they are stored. If not, lanes lie along x as usual.

use super::{Books, FaceLayout, index_after, step_along};
use crate::emit::Emitter;
use crate::emit::source::put;
use crate::emit::spelling::{element, family, loaded_type};
use crate::graph::{AXES, AXIS_NAMES};
use crate::plan::{Distribution, KPolicy, SweepLayout, SweepSchedule, ValueId, ValueKind, Wavefront};

const BLOCKS_FETCHED_AHEAD: i64 = 2;

impl Emitter<'_> {
    pub(super) fn cpu_sweep(&mut self, wavefront: &Wavefront, books: &Books) {
        let schedule = &wavefront.schedule;
        let done = self.draw_task(schedule, books);
        self.load_sweeps_scalars(wavefront);
        for (axis, piece) in [(0, "i"), (schedule.across, "j"), (schedule.walk, "slab")] {
            let (name, size, length) = (AXIS_NAMES[axis], schedule.size[axis], schedule.area.length(axis));
            put!(self.out, "const idx {name}0 = {piece} * {size}, {name}1 = least({name}0 + {size}, {length});");
        }
        let rows = if schedule.directions[0] == 0 { "1" } else { "LANES" };
        put!(self.out, "for (idx z_taken = z0; z_taken < z1; z_taken++) {{");
        put!(self.out, "for (idx y_taken = y0; y_taken < y1; y_taken += {rows}) {{");
        put!(self.out, "const idx width = x1 - x0, rows = least({rows}, y1 - y_taken);");
        let [x, y, z] = [(0, "x0"), (1, "y_taken"), (2, "z_taken")].map(|(axis, it)| index_after(schedule, axis, it));
        put!(self.out, "const idx x_first = {x}, y_first = {y}, z = {z};");
        self.open_row_messages(wavefront, &books.faces[1]);
        match schedule.directions[0] {
            0 => self.sweep_row(wavefront, &books.faces[1]),
            _ => self.sweep_rows_in_lanes(wavefront, books),
        }
        self.out.close(2);
        if let Some(done) = done {
            put!(self.out, "publish({done}, epoch);");
        }
        self.out.close(1);
    }

    /// Defines `i`, `j` and `slab`, and waits for the tasks upstream. Returns the task's own flag, if it has one.
    fn draw_task(&mut self, schedule: &SweepSchedule, books: &Books) -> Option<String> {
        let (tiles, slabs, diagonals) = (schedule.tiles(), schedule.count(schedule.walk), schedule.diagonals());
        let is_coarse = schedule.distribution == Distribution::Coarse;
        if is_coarse {
            let tickets: usize = schedule.launches().iter().map(|lap| lap.groups).sum();
            put!(self.out, "const word ticket = draw(ledger + {}), epoch = ticket / {tickets} + 1;", books.tickets);
            put!(self.out, "const idx round = ticket % {tickets} / {tiles};");
        } else {
            put!(self.out, "const idx round = tables[0];");
        }
        self.locate_tile(schedule, "group");
        let slab = match schedule.policy {
            KPolicy::Continuous => "round - diagonal".to_owned(),
            KPolicy::Slabs if is_coarse => "round".to_owned(),
            KPolicy::Slabs => format!("round % {diagonals} == diagonal ? round / {diagonals} : -1"),
        };
        put!(self.out, "const idx slab = {slab};");
        put!(self.out, "if (slab < 0 || slab >= {slabs}) return;");
        if !is_coarse {
            return None;
        }
        let done = format!("ledger + {} + tile * {slabs} + slab", self.reserve_in_ledger(tiles * slabs));
        let upstream = [(0, "i", slabs), (schedule.across, "j", slabs * schedule.count(0)), (schedule.walk, "slab", 1)];
        for (_, piece, distance) in upstream.into_iter().filter(|&(axis, ..)| schedule.directions[axis] != 0) {
            put!(self.out, "if ({piece} > 0) await({done} - {distance}, epoch);");
        }
        Some(done)
    }

    /// Defines `from_y` and `from_z`, where those messages lie, and clears them at a wall. Along z they lie in the order
    /// of the turns.
    fn open_row_messages(&mut self, Wavefront { schedule, recurrence, .. }: &Wavefront, face: &FaceLayout) {
        let (lanes, step) = (self.plan.lanes as i64, step_along(schedule, 0));
        let [along_y, along_z] = [1, 2].map(|axis| recurrence.count_along(axis));
        if along_y > 0 {
            let level = if schedule.walk == 2 { "z_taken" } else { "0" };
            put!(self.out, "GLOBAL double *const from_y = {};", face.address(level, 0, "x_first"));
            if !schedule.has_upstream[1] {
                put!(self.out, "if (y_taken == 0) for (idx c = 0; c < {along_y}; c++) {{");
                put!(self.out, "for (idx k = 0; k < width; k++) from_y[c * {} + {step} * k] = 0.0;", face.pitch);
                self.out.close(1);
            }
        }
        if along_z > 0 {
            let row_words = along_z * (schedule.size[0] + if schedule.directions[0] == 0 { 0 } else { lanes });
            let rows = schedule.count(1) * schedule.size[1];
            let start = self.reserve_in_ledger(schedule.count(0) * rows * row_words);
            put!(
                self.out,
                "GLOBAL double *const from_z = (GLOBAL double *)ledger + {start} + (i * {rows} + y_taken) * {row_words};"
            );
            let words = if schedule.directions[0] == 0 { row_words } else { lanes * row_words };
            put!(self.out, "if (z_taken == 0) for (idx k = 0; k < {words}; k += LANES) store(from_z + k, splat(0.0));");
        }
    }

    fn sweep_row(&mut self, wavefront: &Wavefront, face: &FaceLayout) {
        let (Wavefront { recurrence, outputs, .. }, values) = (wavefront, &self.plan.values);
        put!(self.out, "for (idx taken = 0; taken < width; taken += LANES) {{");
        put!(self.out, "const idx x = x_first + taken, y = y_first;");
        put!(self.out, "const truth active = lanes_within(taken, 0, width);");
        let is_plain = |field: ValueId| !matches!(values[field].kind, ValueKind::Arranged { .. });
        let lane = ["least(x + k, x_first + width - 1)", "y", "z"];
        for field in self.input_fields(wavefront) {
            let (ty, address) = (values[field].ty, self.address(field, AXIS_NAMES, [0; AXES]));
            match values[field].axes.has(0) {
                _ if !is_plain(field) => self.gather_lanes(field, lane),
                true => put!(self.out, "const {} in{} = load{}({address});", loaded_type(ty), field.0, family(ty)),
                false => put!(self.out, "const {} in{} = splat{}(*({address}));", loaded_type(ty), field.0, family(ty)),
            }
        }
        let slot = |number: usize| match recurrence.channels[number] {
            channel if channel.axis == 1 => format!("from_y + taken + {}", channel.place as i64 * face.pitch),
            channel => format!("from_z + taken * {} + {} * LANES", recurrence.count_along(2), channel.place),
        };
        (0..recurrence.channels.len())
            .for_each(|number| put!(self.out, "const real got{number} = load({});", slot(number)));
        let indices = ["lanes_from(x)", "splat_i(y)", "splat_i(z)"].map(str::to_owned);
        let (stored, sent) = self.solve_point(wavefront, &|field| format!("in{}", field.0), indices, "active");
        for (number, sent) in sent.iter().enumerate() {
            put!(self.out, "store({}, select_r(active, {sent}, got{number}));", slot(number));
        }
        for (&output, bits) in outputs.iter().zip(stored) {
            if is_plain(output) && values[output].axes.has(0) {
                let address = self.address(output, AXIS_NAMES, [0; AXES]);
                put!(self.out, "store{}({address}, {bits});", family(values[output].ty));
            } else {
                self.scatter_lanes(output, &bits, lane, "taken + k < width");
            }
        }
        self.out.close(1);
    }

    fn sweep_rows_in_lanes(&mut self, wavefront: &Wavefront, books: &Books) {
        let (Wavefront { schedule, recurrence, outputs, .. }, values) = (wavefront, &self.plan.values);
        let ([x_step, y_step], skew) = ([0, 1].map(|axis| step_along(schedule, axis)), schedule.directions[1].abs());
        let is_transposed = |field: &ValueId| {
            wavefront.layout == SweepLayout::Skewed
                && self.plan.lanes == self.setting.target.lanes
                && values[*field].axes.has(0)
                && element(values[*field].ty) == "double"
        };
        let (inputs, gathered): (Vec<ValueId>, Vec<ValueId>) =
            self.input_fields(wavefront).into_iter().partition(is_transposed);
        let transposed_outputs: Vec<ValueId> = outputs.iter().copied().filter(is_transposed).collect();

        let x_slot = |place: usize| match schedule.walk {
            2 => books.faces[0].address("z_taken", place, &format!("y_first + {y_step} * k")),
            _ => books.faces[0].address("y_taken + k", place, "z"),
        };
        recurrence
            .channels
            .iter()
            .enumerate()
            .for_each(|(number, _)| put!(self.out, "real kept{number} = splat(0.0);"));
        put!(self.out, "if (x0 > 0 || {}) for (idx k = 0; k < rows; k++) {{", u8::from(schedule.has_upstream[0]));
        recurrence.along(0).for_each(|(number, it)| put!(self.out, "LANE(kept{number}, k) = *({});", x_slot(it.place)));
        self.out.close(1);
        put!(self.out, "const truth has_row = lanes_within(0, 0, rows);");
        put!(self.out, "const idx turns = width + {skew} * (LANES - 1);");

        put!(self.out, "for (idx block = 0; block < turns; block += LANES) {{");
        put!(
            self.out,
            "const idx x = x_first + {}, y = y_first;",
            if x_step > 0 { "block" } else { "1 - block - LANES" }
        );
        let row_step = |emitter: &Self, field: ValueId| {
            y_step * emitter.setting.layouts[&values.format(field)].strides[1] - x_step * skew
        };
        inputs.iter().chain(&transposed_outputs).for_each(|field| put!(self.out, "real block{}[LANES];", field.0));
        for &field in &inputs {
            let (address, step) = (self.address(field, AXIS_NAMES, [0; AXES]), row_step(self, field));
            put!(self.out, "load_block(block{}, {address}, {step}, rows);", field.0);
        }

        put!(self.out, "for (idx turn = block; turn < least(block + LANES, turns); turn++) {{");
        put!(self.out, "const idx column = {};", if x_step > 0 { "turn - block" } else { "block + LANES - 1 - turn" });
        self.fetch_ahead(wavefront, &inputs);
        put!(self.out, "const integer taken = splat_i(turn){};", if skew > 0 { " - lanes_from(0)" } else { "" });
        put!(self.out, "const truth active = has_row & le_i(splat_i(0), taken) & lt_i(taken, splat_i(width));");
        let lane = [
            &format!("(x_first + {x_step} * most(0, least(turn - {skew} * k, width - 1)))"),
            &format!("(y_first + {y_step} * least(k, rows - 1))"),
            "z",
        ];
        inputs.iter().for_each(|field| put!(self.out, "const real in{0} = block{0}[column];", field.0));
        gathered.into_iter().for_each(|field| self.gather_lanes(field, lane));

        let y_slot =
            |place: usize, taken: &str| format!("from_y[{} + {x_step} * {taken}]", place as i64 * books.faces[1].pitch);
        let z_slot = |place: usize| format!("from_z + (turn * {} + {place}) * LANES", recurrence.count_along(2));
        for (number, channel) in recurrence.channels.iter().enumerate() {
            let got = match channel.axis {
                0 => format!("kept{number}"),
                1 => format!("with_first_lane(kept{number}, {})", y_slot(channel.place, "least(turn, width - 1)")),
                _ => format!("load({})", z_slot(channel.place)),
            };
            put!(self.out, "const real got{number} = {got};");
        }
        let [along_x, along_y] = [x_step, y_step].map(|step| if step > 0 { '+' } else { '-' });
        let indices = [
            format!("splat_i(x_first) {along_x} taken"),
            format!("splat_i(y_first) {along_y} lanes_from(0)"),
            "splat_i(z)".to_owned(),
        ];
        let (stored, sent) = self.solve_point(wavefront, &|field| format!("in{}", field.0), indices, "active");
        // A lane that has no point hands on what it gets.
        for (number, (channel, sent)) in recurrence.channels.iter().zip(sent).enumerate() {
            let sent = format!("select_r(active, {sent}, got{number})");
            match channel.axis {
                0 => put!(self.out, "kept{number} = {sent};"),
                1 => put!(self.out, "kept{number} = rotated({sent});"),
                _ => put!(self.out, "store({}, {sent});", z_slot(channel.place)),
            }
        }
        for (number, channel) in recurrence.along(1) {
            put!(
                self.out,
                "if (turn >= LANES - 1) {} = LANE(kept{number}, 0);",
                y_slot(channel.place, "(turn - LANES + 1)")
            );
        }
        for (&output, bits) in outputs.iter().zip(stored) {
            match transposed_outputs.contains(&output) {
                true => put!(self.out, "block{}[column] = {bits};", output.0),
                false => self.scatter_lanes(
                    output,
                    &bits,
                    lane,
                    &format!("k < rows && turn >= {skew} * k && turn - {skew} * k < width"),
                ),
            }
        }
        self.out.close(1);

        let first_column = if x_step > 0 { "-block" } else { "block + LANES - width" };
        for &field in &transposed_outputs {
            let (address, step) = (self.address(field, AXIS_NAMES, [0; AXES]), row_step(self, field));
            put!(
                self.out,
                "store_block(block{}, {address}, {step}, rows, {first_column}, {}, width);",
                field.0,
                x_step * skew
            );
        }
        self.out.close(1);
        put!(
            self.out,
            "if (x1 < {} || {}) for (idx k = 0; k < rows; k++) {{",
            schedule.area.length(0),
            u8::from(schedule.has_downstream[0])
        );
        recurrence.along(0).for_each(|(number, it)| put!(self.out, "*({}) = LANE(kept{number}, k);", x_slot(it.place)));
        self.out.close(1);
    }

    /// The lanes read more rows than the processor's own prefetcher follows, so each turn asks ahead in one of them.
    fn fetch_ahead(&mut self, Wavefront { schedule, .. }: &Wavefront, fields: &[ValueId]) {
        let [x_step, y_step] = [0, 1].map(|axis| step_along(schedule, axis));
        let row = format!("(y + {y_step} * (turn - block))");
        let ahead = [BLOCKS_FETCHED_AHEAD * self.plan.lanes as i64 * x_step, 0, 0];
        for &field in fields {
            put!(self.out, "PREFETCH_FAR({});", self.address(field, ["x", &row, "z"], ahead));
        }
    }

    /// Defines `inN` from the `point` of each lane `k`.
    fn gather_lanes(&mut self, field: ValueId, point: [&str; AXES]) {
        put!(self.out, "{} in{};", loaded_type(self.plan.values[field].ty), field.0);
        put!(self.out, "EVERY_LANE LANE(in{}, k) = *({});", field.0, self.arranged_address(field, point, ""));
    }

    fn scatter_lanes(&mut self, field: ValueId, bits: &str, point: [&str; AXES], test: &str) {
        put!(self.out, "const {} out{} = {bits};", loaded_type(self.plan.values[field].ty), field.0);
        put!(
            self.out,
            "EVERY_LANE if ({test}) *({}) = LANE(out{}, k);",
            self.arranged_address(field, point, ""),
            field.0
        );
    }
}
