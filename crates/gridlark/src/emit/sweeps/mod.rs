//! A sweep's kernel: what CPUs and GPUs share. See `plan/sweeps/README.md`.

mod cpu;
mod faces;
mod gpu;
mod porters;
mod rearrange;

use std::collections::BTreeSet;

use self::faces::FaceLayout;
use super::expression::load_scalars;
use super::regions::Round;
use super::source::{plus, put};
use super::spelling::{from_bits, to_bits};
use super::{Emitter, Geometry, Instruction, LaunchRole, numbered};
use crate::graph::{AXES, Axes, Type};
use crate::host::{Face, Pipeline};
use crate::plan::{Arrangement, Channel, Distribution, ScalarLayout, SweepSchedule, ValueId, ValueKind, Wavefront};

/// Each part of the ledger starts on a line of memory.
const LINE_WORDS: usize = 16;

/// Where a sweep keeps what outlives a task.
struct Books {
    /// Along x and `across`.
    faces: [FaceLayout; AXES],
    /// The number of tasks that have ever been drawn.
    tickets: usize,
}

impl Emitter<'_> {
    pub(super) fn sweep(&mut self, number: usize, wavefront: &Wavefront) {
        let (schedule, laps) = (&wavefront.schedule, wavefront.schedule.launches());
        let faces = std::array::from_fn(|axis| self.face(wavefront, axis));
        let books = Books { faces, tickets: self.reserve_in_ledger(1) };
        let group_size = if self.setting.target.has_vectors() { 1 } else { schedule.items() };
        self.open_kernel(number, LaunchRole::Sweep, Geometry { groups: laps[0].groups, group_size, scratch_words: 0 });
        match self.setting.target.has_vectors() {
            true => self.cpu_sweep(wavefront, &books),
            false => self.gpu_sweep(wavefront, &books),
        }

        let once = self.take_launches(self.module.instructions.len() - 1);
        let launches = (0..laps.len()).map(|lap| numbered(&once[0], lap));
        if self.plan.values.view.subdomain.is_whole() {
            return self.module.instructions.extend(launches.map(Instruction::Launch));
        }
        let faces = books.faces.map(|FaceLayout { axis, direction, start, level_words, .. }| Face {
            axis,
            direction,
            start,
            level_words,
        });
        self.module.instructions.push(Instruction::Pipeline(Pipeline::new(schedule, launches.collect(), faces)));
    }

    fn reserve_in_ledger(&mut self, words: i64) -> usize {
        let start = self.module.workspace_words.next_multiple_of(LINE_WORDS);
        self.module.workspace_words = start + words as usize;
        start
    }

    fn input_fields(&self, wavefront: &Wavefront) -> BTreeSet<ValueId> {
        wavefront.inputs.iter().copied().filter(|&input| self.plan.values[input].axes != Axes::NONE).collect()
    }

    /// Defines the scalars that the sweep reads, and `originN` for each axis.
    fn load_sweeps_scalars(&mut self, wavefront: &Wavefront) {
        load_scalars(&mut self.out, self.plan, wavefront.inputs.iter().copied());
        for axis in 0..AXES {
            put!(self.out, "const i64 origin{axis} = s[{}];", ScalarLayout::ORIGIN + axis);
        }
    }

    /// Defines `tile`, and its place from upstream: `i` along x and `j` across. If tasks wait for each other, they are
    /// taken in the order of the `ticket`.
    fn locate_tile(&mut self, schedule: &SweepSchedule, unordered: &str) {
        match schedule.distribution {
            Distribution::Coarse => {
                put!(self.out, "const idx tile = tables[{} + ticket % {}];", self.tables.len(), schedule.tiles());
                self.tables.extend(schedule.tile_order().into_iter().map(i64::cast_unsigned));
            }
            Distribution::Fine => put!(self.out, "const idx tile = {unordered};"),
        }
        let [along_x, across] = [0, schedule.across].map(|axis| schedule.directions[axis].abs());
        put!(self.out, "const idx i = tile % {0}, j = tile / {0};", schedule.count(0));
        put!(self.out, "const idx diagonal = {along_x} * i + {across} * j;");
    }

    /// The address of a field at `point`. A skewed one takes its index along the walk from `turned`.
    fn arranged_address(&self, field: ValueId, mut point: [&str; 3], turned: &'static str) -> String {
        let values = &self.plan.values;
        match values[field].kind {
            ValueKind::Arranged { arrangement: Arrangement::Structures, place, width, .. } => {
                format!("f{} + (i64)({}) * {width} + {place}", field.0, self.position(field, point, [0; AXES]))
            }
            ValueKind::Arranged { .. } => {
                point[values.walk()] = turned;
                self.address(field, point, [0; AXES])
            }
            _ => self.address(field, point, [0; AXES]),
        }
    }

    /// Computes one point in the lanes of `mask`, from the bits that `loaded` gives for each input, the local `indices`,
    /// and `gotN` for each channel. Returns the bits of each output, and what each channel sends.
    fn solve_point(
        &mut self,
        wavefront: &Wavefront,
        loaded: &dyn Fn(ValueId) -> String,
        indices: [String; AXES],
        mask: &str,
    ) -> (Vec<String>, Vec<String>) {
        let (values, channels) = (&self.plan.values, &wavefront.recurrence.channels);
        let input = |&input: &ValueId| match values[input].axes {
            Axes::NONE => format!("s{}", input.0),
            _ => from_bits(values[input].ty, &loaded(input)),
        };
        let global = (0..AXES).map(|axis| format!("add_i({}, splat_i(origin{axis}))", indices[axis]));
        let got = channels.iter().enumerate().map(|(number, channel)| match channel.ty {
            Type::F32 => format!("to_single_r(got{number})"),
            ty => from_bits(ty, &format!("got{number}")),
        });
        let arguments: Vec<String> = wavefront.inputs.iter().map(input).chain(global).chain(got).collect();

        let mut stored = Round::new(&wavefront.recurrence.round, "w", &arguments, mask).advance(&mut self.out);
        let sent = stored.split_off(wavefront.outputs.len());
        let as_word = |(value, channel): (&String, &Channel)| match channel.ty {
            Type::F32 => format!("to_real_f({value})"),
            ty => to_bits(ty, value),
        };
        let stored = stored.iter().zip(&wavefront.outputs).map(|(value, &output)| to_bits(values[output].ty, value));
        (stored.collect(), sent.iter().zip(channels).map(as_word).collect())
    }
}

/// The index of the point that has so many before it along `axis`.
fn index_after(schedule: &SweepSchedule, axis: usize, taken: &str) -> String {
    match schedule.directions[axis] {
        -1 => format!("({} - ({taken}))", schedule.area.high[axis] - 1),
        _ => format!("({taken}{})", plus(schedule.area.low[axis])),
    }
}

/// Whether a sweep takes `axis` upwards or downwards.
fn step_along(schedule: &SweepSchedule, axis: usize) -> i64 {
    if schedule.directions[axis] < 0 { -1 } else { 1 }
}
