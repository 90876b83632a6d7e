//! Gives strips the size that the cost model likes best, among those that fit the device.

use std::array::from_fn;
use std::iter::successors;
use std::ops::Range;

use super::strips::Strips;
use crate::graph::Offset;
use crate::plan::Planner;
use crate::plan::cost::Estimator;
use crate::plan::rounding::{pieces, round_up};

/// Beyond these, a few far offsets would make rings dearer than tiles.
const MAX_CPU_RING_WORDS: i64 = 1 << 24;
const MAX_REGISTER_WORDS: usize = 512;

const MAX_ROWS: i64 = 1024;
/// Strips of long loops differ much in their time, so a launch must not end with large ones.
const MAX_RESUMED_ROWS: i64 = 128;
/// Over a longer walk, neighbouring work-groups drift apart, and no longer find each other's planes in the cache.
const MAX_PLANES: i64 = 48;
/// Those that share their windows do not wait for such planes, and take many iterations to start.
const MAX_SHARED_PLANES: i64 = 96;

/// The most work-groups for each multiprocessor that sizes are fitted to.
const MAX_AT_ONCE: i64 = 8;

/// Small work-groups that start in the order of memory keep it busiest.
const FLAT_WIDTHS: Range<i64> = 64..256;
/// A few lines share their halos in the first cache.
const FLAT_WORK_GROUP: [i64; 2] = [64, 4];
const WORK_GROUPS: [[i64; 2]; 4] = [[128, 1], [256, 1], [64, 1], [512, 1]];
const WORK_GROUPS_IN_3D: [[i64; 2]; 8] = [[32, 8], [64, 4], [64, 8], [32, 16], [32, 24], [32, 32], [32, 4], [16, 8]];

/// Returns the time that they should take, unless no size fits. With overlap, some strips must run early.
pub(super) fn choose_size(estimator: &Estimator, strips: &mut Strips) -> Option<f64> {
    let (planner, streams) = (estimator.planner, estimator.streams_of(strips));
    let is_flat = !planner.target.has_vectors() && estimator.gains_nothing_by_walking(strips, &streams);
    let others =
        if is_flat || strips.is_flat { vec![flat_strip(planner, strips)] } else { candidates(planner, strips) };
    let mut estimate = |sides: Offset| {
        strips.size = size_within(planner, strips, sides);
        let seconds = fits(estimator, strips).then(|| estimator.strip_seconds(strips, &streams))?;
        let Some(window) = estimator.window else { return Some((strips.size, strips.early, seconds)) };
        strips.early = strips.within(window.halo_free);
        (!strips.early.is_empty())
            .then(|| (strips.size, strips.early, seconds + window.loss(planner, strips, 1.0, seconds)))
    };
    let forced = planner.choices.strip_size.and_then(|sides| estimate(sides.map(|points| points.max(1).into())));
    let (size, early, seconds) =
        forced.or_else(|| others.into_iter().filter_map(estimate).min_by(|a, b| a.2.total_cmp(&b.2)))?;
    (strips.size, strips.early) = (size, early);
    Some(seconds)
}

/// A row takes at least four work-groups if it can, so that its last wastes little.
fn flat_strip(planner: &Planner, strips: &Strips) -> Offset {
    if strips.is_flat {
        return from_fn(|axis| {
            if axis == 0 {
                FLAT_WORK_GROUP[0]
            } else if axis == strips.across {
                FLAT_WORK_GROUP[1]
            } else {
                1
            }
        });
    }
    let width: i64 = 1 << (strips.area.length(0) / 4).clamp(FLAT_WIDTHS.start, FLAT_WIDTHS.end).ilog2();
    [width.min(planner.target.max_group_size as i64), 1, 1]
}

/// As [`Choices::strip_size`](crate::Choices::strip_size) gives them.
fn candidates(planner: &Planner, strips: &Strips) -> Vec<Offset> {
    let shares = |axis: usize, least: i64, most: i64| {
        let length = strips.area.length(axis);
        let counts = successors(Some(pieces(length, most)), |count| Some(count + count / 8 + 1));
        let sizes = counts.map(move |count| pieces(length, count));
        sizes.take_while(move |&size| size >= least.min(length) && size > 1).chain([least])
    };
    let sections: Vec<[i64; 2]> = match (planner.target.has_vectors(), planner.values.shape.rank) {
        (true, _) => shares(0, 64, 8192).flat_map(|x| shares(strips.across, 4, 128).map(move |y| [x, y])).collect(),
        (false, 1 | 2) => WORK_GROUPS.into(),
        (false, _) => WORK_GROUPS_IN_3D.into(),
    };
    let longest = match planner.values.shape.rank == 3 && !planner.target.has_vectors() {
        true if strips.shares_windows() => MAX_SHARED_PLANES,
        true => MAX_PLANES,
        false if strips.resumed.is_some() => MAX_RESUMED_ROWS,
        false => MAX_ROWS,
    };
    // A small grid fills a GPU only with the shortest walks.
    let shortest = if planner.target.has_vectors() { 4 } else { 1 };
    let arranged =
        |[x, across]: [i64; 2], rows: i64| if strips.walk == 1 { [x, rows, across] } else { [x, across, rows] };
    // Work-groups that all run at once should fill every multiprocessor alike.
    let filling = |[x, _]: [i64; 2]| {
        let abreast = pieces(strips.area.length(0), (x + 1 - strips.reach.length(0)).max(1));
        let counts = (1..=MAX_AT_ONCE).map(move |each| each * planner.target.workers as i64 / abreast);
        let rows = counts.map(|count| pieces(strips.area.length(strips.walk), count.max(1)));
        let runs_at_once = !planner.target.has_vectors() && strips.unroll > 1;
        rows.filter(move |&rows| runs_at_once && planner.values.shape.rank == 2 && rows <= longest)
    };
    let lengths = |section| shares(strips.walk, shortest, longest).chain(filling(section));
    sections.into_iter().flat_map(|section| lengths(section).map(move |rows| arranged(section, rows))).collect()
}

/// The points that a strip owns. Strips along an axis get equal shares, except that a work-group is filled along x.
fn size_within(planner: &Planner, strips: &Strips, sides: Offset) -> Offset {
    let is_gpu = !planner.target.has_vectors();
    from_fn(|axis| {
        let length = strips.area.length(axis);
        let share = pieces(length, pieces(length, sides[axis]));
        match axis {
            _ if axis == strips.walk => share,
            0 if is_gpu => sides[0] - (strips.reach.length(0) - 1),
            0 => round_up(share, planner.lanes),
            _ if is_gpu => length.min(sides[axis] - (strips.reach.length(axis) - 1)),
            _ => share,
        }
    })
}

fn fits(&Estimator { planner, body, .. }: &Estimator, strips: &Strips) -> bool {
    let target = planner.target;
    if target.has_vectors() {
        return strips.ring_words() <= MAX_CPU_RING_WORDS;
    }
    // Reductions take two words for each work-item.
    let reduces = body.sinks.iter().any(|sink| planner.values.reducer(sink.target).is_some());
    let offered = if reduces { 16 * strips.items() } else { 0 };
    strips.size.iter().all(|&points| points > 0)
        && strips.items() <= target.max_group_size as i64
        && strips.local_bytes().saturating_add(offered) <= target.local_bytes as i64
        && strips.register_words() <= MAX_REGISTER_WORDS
}
