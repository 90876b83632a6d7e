//! The kernel that counts the NaNs and the infinities in a field. A table drives it, so one text serves every model.
//!
//! A row is cut into runs, and each team of work-items takes some runs that follow each other. Nearly every run is
//! finite, so it gets a quick look at its words, and is counted only if that finds something.

use super::group_size;
use crate::graph::{Bounds, Type, Word};
use crate::host::Geometry;
use crate::kernel::ir::{Builder, Data, Expr, Kernel, Pointer};
use crate::plan::{Format, Layout, Target};

const ITEMS: usize = 256;
/// The work-items of a GPU that read a run together, and the loads that each has under way.
const TEAM: usize = 32;
const BATCH: usize = 4;
/// The most points in a run.
const RUN: usize = 1024;
/// Enough to fill a multiprocessor, or to even out the threads of a CPU.
const GROUPS_PER_WORKER: usize = 8;
/// Fewer points are not worth another thread of a CPU.
const GROUP_POINTS: usize = 1 << 15;

/// The table and the launch that count a box of a field, into the word `slot` of the counts and the one after it. The
/// kernel's arguments are the table, the counts and the field.
pub(crate) fn count_launch(
    target: &Target,
    (format, layout): (Format, Layout),
    bounds: Bounds,
    slot: usize,
) -> (Vec<Word>, Geometry) {
    // The first axis that a field has is dense, even if it is not x.
    let mut axes = format.axes.iter().map(|axis| (bounds.length(axis) as usize, layout.strides[axis] as usize));
    let [(width, _), (height, pitch), (depth, plane)] = [(); 3].map(|()| axes.next().unwrap_or((1, 0)));
    let ([items, team], runs) = (items_and_team(target), width.div_ceil(RUN) * height * depth);
    let worthwhile = if items == 1 { bounds.count().div_ceil(GROUP_POINTS) } else { usize::MAX };
    let runs_per_team = runs.div_ceil(worthwhile.min(GROUPS_PER_WORKER * target.workers) * (items / team));
    let origin = layout.position(bounds.low) as usize;
    let table = [format.element_bytes(), slot, origin, pitch, plane, width, height, runs, runs_per_team];
    let groups = runs.div_ceil(runs_per_team * (items / team));
    (table.map(|entry| entry as Word).to_vec(), Geometry { groups, group_size: items, scratch_words: 0 })
}

fn items_and_team(target: &Target) -> [usize; 2] {
    let (items, team) = (group_size(target, ITEMS), group_size(target, TEAM));
    [items / team * team, team]
}

pub(in crate::kernel) fn kernel(target: &Target) -> Kernel {
    let [table, field] = ["table", "field"].map(|name| Expr::parameter(name, Pointer::global(Data::I64).read_only()));
    let (counts, [items, team]) = (Expr::parameter("counts", Pointer::global(Data::Word)), items_and_team(target));

    let body = Builder::body(|b| {
        let [bytes, slot, origin, pitch, plane, width, height, runs, runs_per_team] =
            std::array::from_fn(|column| b.define("entry", table.at(column)));
        let [own_team, member] = Expr::item().div_rem(team);
        let first = b.define("first", (Expr::group() * (items / team) + own_team) * runs_per_team);
        let runs_per_row = b.define("runs_per_row", (width + (RUN - 1)) / RUN);
        let (column, row) = (b.variable("column", first % runs_per_row * RUN), b.define("row", first / runs_per_row));
        let (y, z) = (b.variable("y", row % height), b.variable("z", row / height));
        let found = ["nans", "infinities"].map(|name| b.zeroed(name, Data::Word));

        let end = first + runs_per_team;
        b.serial("run", first, end.lt(runs).select(end, runs), |b, _| {
            let start = b.define("start", origin + column + y * pitch + z * plane);
            let length = b.define("length", (width - column).lt(RUN).select(width - column, RUN).to_index());
            let run = Run { field, start, length, member, team, lanes: target.lanes, found };
            b.branch(bytes.equals(4), |b| run.count(b, Type::F32), |b| run.count(b, Type::F64));
            b.assign(column, column + RUN);
            b.when(column.ge(width), |b| b.assign_all(&[column, y], [0.into(), y + 1]));
            b.when(y.equals(height), |b| b.assign_all(&[y, z], [0.into(), z + 1]));
        });
        for (kind, count) in found.into_iter().enumerate() {
            b.when(count.is_nonzero(), |b| b.evaluate(Expr::add_atomically(counts + (slot + kind), count)));
        }
    });
    let (name, parameters) = ("count_non_finite".to_owned(), vec![table, counts, field]);
    Kernel { name, parameters, items, lanes: target.lanes, body, ..Kernel::default() }
}

/// Some elements of a row, as one member of a team sees them.
struct Run {
    field: Expr,
    start: Expr,
    length: Expr,
    member: Expr,
    team: usize,
    lanes: usize,
    /// The counts of NaNs and of infinities.
    found: [Expr; 2],
}

impl Run {
    fn count(&self, b: &mut Builder, ty: Type) {
        let Self { field, start, length, member, team, lanes, found: [nans, infinities] } = *self;
        // The bits of an infinity as an integer, and those of the exponents of a word's elements.
        let (integer, infinity, exponents, per_word): (_, i64, i64, i64) = match ty {
            Type::F32 => (Type::I32, 0x7f80_0000, 0x7f80_0000_7f80_0000, 2),
            _ => (Type::Int, 0x7ff << 52, 0x7ff << 52, 1),
        };
        let words = b.define("words", field + start / per_word);
        let before = b.define("before", (start % per_word).to_index());
        let count = b.define("count", (before + length + (per_word - 1)) / per_word);

        // Adding one to the exponent of a NaN or an infinity carries into the sign, and no other number's does.
        let lowest_bits = exponents & !(exponents << 1);
        let (carries, next) = (b.variable("carries", Expr::from(0).splat()), b.variable("next", member));
        let look_at = |b: &mut Builder, bits: Expr| b.assign(carries, carries | ((bits & exponents) + lowest_bits));
        let stride = team * lanes;
        b.repeat(|b| {
            b.break_if((next + ((BATCH - 1) * stride + lanes)).gt(count));
            (0..BATCH).for_each(|k| look_at(b, (words + next + k * stride).load_vector()));
            b.assign(next, next + BATCH * stride);
        });
        b.stepped("k", next, count, team, |b, k| look_at(b, words.at(k).splat()));

        let signs = (exponents << 1) & !exponents;
        b.when((carries & signs).is_nonzero().any(), |b| {
            b.stepped("k", member, count, team, |b, word| {
                for place in (0..per_word).map(|part| word * per_word + part) {
                    let bits = words.pointing_to(Data::Element(integer)).at(place);
                    b.when(place.is_in(before, before + length), |b| {
                        let magnitude = b.define("magnitude", bits & (infinity | (infinity - 1)));
                        b.assign(nans, nans + magnitude.gt(infinity).cast(Data::Word));
                        b.assign(infinities, infinities + magnitude.equals(infinity).cast(Data::Word));
                    });
                }
            });
        });
    }
}
