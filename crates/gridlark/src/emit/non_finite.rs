//! The kernel that counts the NaNs and the infinities in a field. A table drives it, so one text serves every model.

use super::Geometry;
use super::prelude::{PLAIN_C, spellings};
use crate::graph::{Bounds, Word};
use crate::plan::{Format, Layout, Target};

/// Its arguments are the table, the counts and the field.
pub(crate) const COUNT_KERNEL: &str = "count_non_finite";

const ITEMS: usize = 256;
/// GPU: the work-items that read a run of points together.
const TEAM: usize = 32;
/// The most points in a run.
const RUN: usize = 1024;
/// Enough to fill a multiprocessor, or to even out the threads of a CPU.
const GROUPS_PER_WORKER: usize = 8;
/// CPU: fewer points are not worth another thread.
const GROUP_POINTS: usize = 1 << 15;

/// The table and the launch that count a box of a field, into the word `slot` of the counts and the one after it.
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
    let launch =
        Geometry { groups: runs.div_ceil(runs_per_team * (items / team)), group_size: items, scratch_words: 0 };
    (table.map(|entry| entry as Word).to_vec(), launch)
}

pub(crate) fn count_source(target: &Target) -> String {
    let (prelude, kernel) = match spellings(target.dialect) {
        None => (
            PLAIN_C,
            format!(
                "void {COUNT_KERNEL}(void *const *buffers, const i64 *uniforms, i64 group, void *scratch, const void *callback) {{
    count_share(buffers[0], buffers[1], buffers[2], group, 0);\n}}\n"
            ),
        ),
        Some(spellings) => (
            spellings,
            format!(
                "KERNEL(ITEMS) {COUNT_KERNEL}(GLOBAL const i64 *table, GLOBAL word *counts, GLOBAL const word *field) {{
    count_share(table, counts, field, GROUP, ITEM);\n}}\n"
            ),
        ),
    };
    let ([items, team], body) = (items_and_team(target), include_str!("prelude/non_finite.h"));
    format!(
        "#define ITEMS {items}\n#define TEAM {team}\n#define RUN {RUN}\n{prelude}typedef int idx;\n{body}\n{kernel}"
    )
}

fn items_and_team(target: &Target) -> [usize; 2] {
    let items = if target.has_vectors() { 1 } else { ITEMS.min(target.max_group_size) };
    let team = TEAM.min(items);
    [items / team * team, team]
}
