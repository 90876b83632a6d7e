//! A sweep on a GPU. A work-group takes a tile, and a work-item one line along the walk, a turn behind its upstream
//! neighbours. Messages go through local memory, and *porters* carry them across the sides of the tile.

use std::collections::BTreeSet;

use super::rearrange::turn_of_line;
use super::{Books, index_after};
use crate::emit::Emitter;
use crate::emit::source::{plus, put};
use crate::emit::spelling::loaded_type;
use crate::graph::AXIS_NAMES;
use crate::plan::{Arrangement, Distribution, KPolicy, SweepSchedule, ValueId, Wavefront};

/// Where the messages along one axis lie in local memory.
pub(super) struct Slots {
    pub axis: usize,
    /// Those of its first channel, in the first of the two turns that are kept.
    start: i64,
    /// From one channel to the next.
    pub pitch: i64,
    /// From the slot that a line reads to the one that it writes.
    pub hop: i64,
}

impl Emitter<'_> {
    pub(super) fn gpu_sweep(&mut self, wavefront: &Wavefront, books: &Books) {
        let Wavefront { schedule, recurrence, .. } = wavefront;
        let (shared_words, laps) = (schedule.shared_words(recurrence), schedule.launches().len() as i64);
        put!(self.out, "SHARED double mail[{}];", (2 * shared_words).max(1));
        if schedule.distribution == Distribution::Coarse {
            put!(self.out, "SHARED word ticket;");
            put!(self.out, "if (item == 0) ticket = add_atomically(ledger + {}, 1);", books.tickets);
            put!(self.out, "SHARED_BARRIER;");
            put!(self.out, "const unsigned epoch = ticket / {};", laps * schedule.tiles());
        }
        self.locate_tile(schedule, "group");
        self.bound_turns(schedule);
        self.load_sweeps_scalars(wavefront);
        self.locate_line(wavefront);

        let slots = slots_of(wavefront);
        let saved = (laps > 1)
            .then(|| self.reserve_in_ledger(schedule.tiles() * schedule.lines() * recurrence.channels.len() as i64));
        recurrence.along(schedule.walk).for_each(|(number, _)| put!(self.out, "real kept{number} = 0.0;"));
        if let Some(saved) = saved {
            self.between_launches(wavefront, &slots, saved, "start");
        }
        let crew = self.start_porters(wavefront, books, &slots);

        let fields = self.input_fields(wavefront);
        for field in &fields {
            put!(self.out, "{} early{};", loaded_type(self.plan.values[*field].ty), field.0);
        }

        // Porters begin a turn early, and end a turn late.
        put!(self.out, "for (idx turn = start - 1; turn <= end; turn++) {{");
        put!(
            self.out,
            "const idx level = turn - lag, inbox = (turn & 1) * {shared_words}, outbox = {shared_words} - inbox;"
        );
        put!(self.out, "if (item < {}) {{", schedule.lines());
        for field in &fields {
            put!(self.out, "const {} in{1} = early{1};", loaded_type(self.plan.values[*field].ty), field.0);
        }
        self.load_early(wavefront, &fields);
        self.take_turn(wavefront, &slots);
        self.out.close(1);
        if let Some(crew) = crew {
            self.carry(&crew);
            put!(self.out, "SHARED_BARRIER;");
        }
        self.out.close(1);
        if let Some(saved) = saved {
            self.between_launches(wavefront, &slots, saved, "end");
        }
        self.out.close(1);
    }

    /// Defines the levels `first..last` that the task may take, and its turns `start..end`.
    fn bound_turns(&mut self, schedule: &SweepSchedule) {
        let (depth, levels) = (schedule.size[schedule.walk], schedule.levels());
        put!(self.out, "const idx lap = tables[0];");
        if schedule.policy == KPolicy::Slabs {
            let launches_per_slab = schedule.launches_per_slab();
            put!(self.out, "if (diagonal % {launches_per_slab} != lap % {launches_per_slab}) return;");
            put!(
                self.out,
                "const idx first = lap / {launches_per_slab} * {depth}, last = least(first + {depth}, {levels});"
            );
            put!(self.out, "const idx start = first, end = last + {};", schedule.skew());
        } else {
            let [along_x, across] = [0, schedule.across].map(|axis| schedule.delay(axis));
            put!(self.out, "const idx first = 0, last = {levels}, due = lap * {depth} - i * {along_x} - j * {across};");
            put!(self.out, "const idx start = most(due, 0), end = least(due + {depth}, {});", levels + schedule.skew());
            put!(self.out, "if (start >= end) return;");
        }
    }

    /// Defines the work-item's place in the tile, its indices, and the turns by which it lags. A porter stands for the
    /// line that it serves.
    fn locate_line(&mut self, Wavefront { schedule, arrangement, .. }: &Wavefront) {
        let SweepSchedule { area, directions, size, across, .. } = *schedule;
        let (width, lines, x_porters) = (size[0], schedule.lines(), schedule.boundary_threads(0));
        put!(
            self.out,
            "const idx porter = item - {}, is_x_porter = porter < {x_porters};",
            schedule.first_boundary_thread()
        );
        let entry = |axis: usize| if directions[axis] < 0 { size[axis] - 1 } else { 0 };
        put!(
            self.out,
            "const idx column = item < {lines} ? item % {width} : is_x_porter ? {} : porter - {x_porters};",
            entry(0)
        );
        put!(
            self.out,
            "const idx row = item < {lines} ? item / {width} : is_x_porter ? most(porter, 0) : {};",
            entry(across)
        );
        for (axis, tile, place) in [(0, "i", "column"), (across, "j", "row")] {
            let (name, side) = (AXIS_NAMES[axis], size[axis]);
            let (tile, behind) = match directions[axis] {
                -1 => (format!("({} - {tile})", schedule.count(axis) - 1), format!("{} - {place}", side - 1)),
                direction => (tile.to_owned(), format!("{direction} * {place}")),
            };
            put!(
                self.out,
                "const idx {name}_behind = {behind}, {name}_own = {tile} * {side} + {place}{};",
                plus(area.low[axis])
            );
            put!(self.out, "const idx {name} = least({name}_own, {});", area.high[axis] - 1);
        }
        let other = AXIS_NAMES[across];
        put!(self.out, "const idx lag = x_behind + {other}_behind;");
        put!(self.out, "const truth is_inside = x == x_own && {other} == {other}_own;");
        if let Some(Arrangement::Skewed { rises }) = *arrangement {
            put!(
                self.out,
                "const idx twist = {} % {};",
                turn_of_line(rises, &format!("x{}", plus(-area.low[0]))),
                schedule.levels()
            );
        }
    }

    /// Defines the index along the walk, and `turned` for skewed fields.
    fn locate_level(&mut self, Wavefront { schedule, arrangement, .. }: &Wavefront, level: &str) {
        let (name, high) = (AXIS_NAMES[schedule.walk], schedule.area.high[schedule.walk]);
        put!(self.out, "const idx {name} = {};", index_after(schedule, schedule.walk, level));
        if let Some(Arrangement::Skewed { .. }) = arrangement {
            put!(
                self.out,
                "const idx turned = {name} + twist - ({name} + twist < {high} ? 0 : {});",
                schedule.levels()
            );
        }
    }

    /// Starts to load what the next turn needs.
    fn load_early(&mut self, wavefront: &Wavefront, fields: &BTreeSet<ValueId>) {
        put!(self.out, "if (is_inside && level + 1 >= first && level + 1 < last && turn + 1 < end) {{");
        self.locate_level(wavefront, "level + 1");
        for &field in fields {
            put!(self.out, "early{} = *({});", field.0, self.arranged_address(field, AXIS_NAMES, "turned"));
        }
        self.out.close(1);
    }

    /// A line outside the area hands on what it gets.
    fn take_turn(&mut self, wavefront: &Wavefront, slots: &[Slots]) {
        let Wavefront { schedule, recurrence, outputs, .. } = wavefront;
        put!(self.out, "if (turn >= start && turn < end && level >= first && level < last) {{");
        let slot = |number: usize, is_sent: bool| match slots
            .iter()
            .find(|it| it.axis == recurrence.channels[number].axis)
        {
            Some(slots) if is_sent => format!(
                "mail[outbox + {} + {}]",
                slots.read_by_line(schedule, recurrence.channels[number].place),
                slots.hop
            ),
            Some(slots) => format!("mail[inbox + {}]", slots.read_by_line(schedule, recurrence.channels[number].place)),
            None => format!("kept{number}"),
        };
        let numbers = 0..recurrence.channels.len();
        numbers.clone().for_each(|number| put!(self.out, "const real got{number} = {};", slot(number, false)));
        put!(self.out, "if (is_inside) {{");
        self.locate_level(wavefront, "level");
        let indices = AXIS_NAMES.map(|name| format!("(i64){name}"));
        let (stored, sent) = self.solve_point(wavefront, &|field| format!("in{}", field.0), indices, "splat_b(1)");
        numbers.clone().for_each(|number| put!(self.out, "{} = {};", slot(number, true), sent[number]));
        for (&output, bits) in outputs.iter().zip(stored) {
            put!(self.out, "*({}) = {bits};", self.arranged_address(output, AXIS_NAMES, "turned"));
        }
        put!(self.out, "}} else {{");
        numbers.for_each(|number| put!(self.out, "{} = got{number};", slot(number, true)));
        self.out.close(2);
    }

    /// Restores at the `start`, or saves at the `end`, what each line has sent and its neighbour has yet to take.
    fn between_launches(
        &mut self,
        Wavefront { schedule, recurrence, .. }: &Wavefront,
        slots: &[Slots],
        saved: usize,
        turn: &str,
    ) {
        let (lines, count) = (schedule.lines(), recurrence.channels.len());
        put!(self.out, "if (item < {lines} && {turn} > 0) {{");
        put!(
            self.out,
            "GLOBAL double *const saved = (GLOBAL double *)ledger + {saved} + (i64)tile * {} + item;",
            lines * count as i64
        );
        for (number, channel) in recurrence.channels.iter().enumerate() {
            let own = match slots.iter().find(|slots| slots.axis == channel.axis) {
                Some(_) if schedule.policy == KPolicy::Slabs => continue,
                Some(slots) => {
                    let (words, slot) =
                        (schedule.shared_words(recurrence), slots.read_by_line(schedule, channel.place));
                    format!("mail[({turn} & 1) * {words} + {slot} + {}]", slots.hop)
                }
                None => format!("kept{number}"),
            };
            let saved = format!("saved[{}]", number as i64 * lines);
            if turn == "start" { put!(self.out, "{own} = {saved};") } else { put!(self.out, "{saved} = {own};") }
        }
        self.out.close(1);
    }
}

fn slots_of(Wavefront { schedule, recurrence, .. }: &Wavefront) -> Vec<Slots> {
    let mut start = 0;
    let slots = |axis: usize| {
        let (pitch, hop) =
            (schedule.lines() + schedule.boundary_threads(axis), if axis == 0 { 1 } else { schedule.size[0] });
        start += pitch * recurrence.count_along(axis);
        Slots { axis, start: start - pitch * recurrence.count_along(axis), pitch, hop }
    };
    [0, schedule.across].into_iter().filter(|&axis| schedule.directions[axis] != 0).map(slots).collect()
}

impl Slots {
    /// The slot in which the work-item's line finds a message.
    pub fn read_by_line(&self, schedule: &SweepSchedule, place: usize) -> String {
        let (width, start) = (schedule.size[0], self.start + place as i64 * self.pitch);
        match self.axis {
            0 => format!("row * {} + x_behind + {start}", width + 1),
            axis => format!("{}_behind * {width} + column + {start}", AXIS_NAMES[axis]),
        }
    }
}
