//! The work-items that carry a GPU's messages across the sides of a tile.
//!
//! Between blocks a message lies in the face. Between tiles it lies in a *dock*, whose rows are turns rather than levels,
//! so that a tile's porters touch neighbouring words. Within a launch it also bears a flag.

use super::Books;
use super::gpu::Slots;
use crate::emit::Emitter;
use crate::emit::source::{plus, put};
use crate::graph::AXIS_NAMES;
use crate::plan::{Distribution, Wavefront};

const ON_FACE: &str = "on_face[c * face_pitch]";
const IN_DOCK: &str = "in_dock[c * dock_pitch]";

/// What the porters of a sweep have in common.
pub(super) struct Crew {
    /// The most channels along one axis.
    channels: i64,
    is_flagged: bool,
}

impl Emitter<'_> {
    /// Defines what a porter needs. The two axes share one path through the code, and differ in these values.
    pub(super) fn start_porters(
        &mut self,
        Wavefront { schedule, recurrence, .. }: &Wavefront,
        books: &Books,
        slots: &[Slots],
    ) -> Option<Crew> {
        let (first, last) = (slots.first()?, slots.last()?);
        let is_flagged = schedule.distribution == Distribution::Coarse;
        let mut values = |slots: &Slots| {
            let (axis, face, count) = (slots.axis, books.faces[slots.axis], recurrence.count_along(slots.axis));
            let (tile, other) = if axis == 0 { ("i", schedule.across) } else { ("j", 0) };
            let (tiles, name, low) = (schedule.count(axis), AXIS_NAMES[other], schedule.area.low[other]);
            let words = if is_flagged { 2 } else { 1 };
            let dock_pitch = words * schedule.count(other) * schedule.size[other];
            let turns = if tiles > 1 { schedule.levels() + schedule.skew() } else { 0 };
            let dock = self.reserve_in_ledger(turns * count * dock_pitch) as i64;
            [
                ("truth", "has_line", format!("{name} == {name}_own")),
                ("truth", "is_first", format!("{tile} == 0")),
                ("truth", "is_last", format!("{tile} == {}", tiles - 1)),
                ("truth", "has_upstream", u8::from(schedule.has_upstream[axis]).to_string()),
                ("truth", "has_downstream", u8::from(schedule.has_downstream[axis]).to_string()),
                ("idx", "channels", count.to_string()),
                ("idx", "entry", slots.read_by_line(schedule, 0)),
                ("idx", "slot_pitch", slots.pitch.to_string()),
                ("idx", "crossing", schedule.size[axis].to_string()),
                ("idx", "to_exit", (schedule.size[axis] * slots.hop).to_string()),
                ("idx", "face", format!("{name}{}", plus(face.start as i64 - low))),
                ("idx", "face_pitch", face.pitch.to_string()),
                ("idx", "level_words", face.level_words.to_string()),
                ("idx", "dock", format!("{name} * {words}{}", plus(dock - words * low))),
                ("idx", "dock_pitch", dock_pitch.to_string()),
                ("unsigned", "flag", if is_flagged { format!("epoch * {tiles} + {tile}") } else { "0".to_owned() }),
            ]
        };
        let along_x = values(first);
        let across = if slots.len() > 1 { values(last) } else { along_x.clone() };
        for ((ty, name, along_x), (_, _, across)) in along_x.into_iter().zip(across) {
            match along_x == across {
                true => put!(self.out, "const {ty} {name} = {along_x};"),
                false => put!(self.out, "const {ty} {name} = is_x_porter ? {along_x} : {across};"),
            }
        }
        let crew = Crew { channels: slots.iter().map(|slots| recurrence.count_along(slots.axis)).max()?, is_flagged };
        put!(self.out, "const truth is_porter = porter >= 0 && has_line;");
        put!(self.out, "parcel parcels[{}];", crew.channels);
        self.open_level("is_porter", "start - lag");
        self.ask(&crew);
        self.out.close(1);
        Some(crew)
    }

    /// A porter's turn: it sends what left the tile in the last, hands in what the next needs, and asks for the one after.
    pub(super) fn carry(&mut self, crew: &Crew) {
        put!(self.out, "else if (is_porter) {{");
        self.open_level("turn > start && (!is_last || has_downstream)", "level - crossing");
        put!(self.out, "real leaving[{}];", crew.channels);
        self.for_each_channel(crew, "leaving[c] = mail[inbox + entry + to_exit + c * slot_pitch];");
        let docking = match crew.is_flagged {
            true => format!("post(&{IN_DOCK}, leaving[c], flag + 1);"),
            false => format!("{IN_DOCK} = word_of(leaving[c]);"),
        };
        self.either(crew, "is_last", &format!("{ON_FACE} = word_of(leaving[c]);"), &docking);
        self.out.close(1);

        self.open_level("turn + 1 < end", "level + 1");
        if crew.is_flagged {
            put!(self.out, "while (!is_first) {{");
            put!(self.out, "truth has_come = true;");
            self.for_each_channel(crew, "has_come &= bears(parcels[c], flag);");
            put!(self.out, "if (has_come) break;");
            self.for_each_channel(crew, &format!("parcels[c] = collect(&{IN_DOCK});"));
            self.out.close(1);
        }
        self.for_each_channel(crew, "mail[outbox + entry + c * slot_pitch] = contents(parcels[c]);");
        self.out.close(1);

        self.open_level("turn + 2 < end", "level + 2");
        self.ask(crew);
        self.out.close(2);
    }

    /// Opens a block that runs if `test` holds and the task takes `level`, and points at that level's messages.
    fn open_level(&mut self, test: &str, level: &str) {
        put!(self.out, "if ({test} && {level} >= first && {level} < last) {{");
        put!(self.out, "GLOBAL word *const on_face = ledger + face + (i64)({level}) * level_words;");
        put!(self.out, "GLOBAL word *const in_dock = ledger + dock + (i64)({level} + lag) * channels * dock_pitch;");
    }

    /// Starts to load the messages.
    fn ask(&mut self, crew: &Crew) {
        let docked = if crew.is_flagged { format!("collect(&{IN_DOCK})") } else { format!("wrapped({IN_DOCK})") };
        let on_face = format!("parcels[c] = wrapped(has_upstream ? {ON_FACE} : 0);");
        self.either(crew, "is_first", &on_face, &format!("parcels[c] = {docked};"));
    }

    fn either(&mut self, crew: &Crew, is_on_face: &str, on_face: &str, in_dock: &str) {
        put!(self.out, "if ({is_on_face}) {{");
        self.for_each_channel(crew, on_face);
        put!(self.out, "}} else {{");
        self.for_each_channel(crew, in_dock);
        self.out.close(1);
    }

    fn for_each_channel(&mut self, crew: &Crew, statement: &str) {
        put!(self.out, "#pragma unroll");
        put!(self.out, "for (idx c = 0; c < {}; c++) if (c < channels) {statement}", crew.channels);
    }
}
