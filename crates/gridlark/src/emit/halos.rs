//! The kernel that packs and unpacks halos. A table drives it, so one text serves every model and block.

use super::Geometry;
use super::prelude::{PLAIN_C, spellings};
use crate::graph::{Bounds, Word};
use crate::plan::{Format, Layout, ScalarLayout, Target};

/// Its arguments are the scalars, the table, the mailbox, and this many fields.
pub(crate) const HALO_FIELDS: usize = 16;
pub(crate) const HALO_KERNEL: &str = "move_halos";

const ITEMS: usize = 256;
/// A worker moves at most this many points.
const POINTS: i64 = 4096;
/// As `halos.h` reads them.
const COLUMNS: usize = 11;

/// A box of one field, and its place in a mailbox, where its points lie side by side.
pub(crate) struct Patch {
    pub argument: usize,
    pub format: Format,
    pub layout: Layout,
    pub bounds: Bounds,
    pub first_word: usize,
    /// The word of the mailbox to set if packing changes any point.
    pub news: Option<usize>,
}

impl Patch {
    /// Appends its rows of the table, one for each worker.
    pub fn tabulate(&self, is_outgoing: bool, table: &mut Vec<Word>) {
        let Self { argument, format, layout, bounds, first_word, news } = *self;
        // Whole rows, or else whole planes, so that each share is one run in the mailbox.
        let lengths = [0, 1, 2].map(|axis| bounds.length(axis));
        let width = lengths[0].min(POINTS);
        let height = if width == lengths[0] { lengths[1].min(POINTS / width) } else { 1 };
        let depth = if width * height == lengths[0] * lengths[1] { POINTS / (width * height) } else { 1 };
        let starts = |axis: usize, size: i64| (bounds.low[axis]..bounds.high[axis]).step_by(size as usize);
        for z in starts(2, depth) {
            for low in starts(1, height).flat_map(|y| starts(0, width).map(move |x| [x, y, z])) {
                let share = bounds.overlap(Bounds { low: [0; 3], high: [width, height, depth] }.shifted(low));
                let row: [i64; COLUMNS] = [
                    argument as i64,
                    format.element_bytes() as i64,
                    is_outgoing.into(),
                    (first_word * 8 / format.element_bytes() + bounds.position(low)) as i64,
                    layout.position(low),
                    layout.strides[1],
                    layout.strides[2],
                    share.length(0),
                    share.length(1),
                    share.length(2),
                    news.map_or(-1, |word| word as i64),
                ];
                table.extend(row.map(i64::cast_unsigned));
            }
        }
    }
}

pub(crate) fn halo_launch(target: &Target, table: &[Word]) -> Geometry {
    Geometry { groups: table.len() / COLUMNS, group_size: items(target), scratch_words: 0 }
}

pub(crate) fn halo_source(target: &Target) -> String {
    let list = |item: fn(usize) -> String| (0..HALO_FIELDS).map(item).collect::<Vec<_>>().join(", ");
    let (prelude, kernel) = match spellings(target.dialect) {
        None => (
            PLAIN_C,
            format!(
                "void {HALO_KERNEL}(void *const *buffers, const i64 *uniforms, i64 group, void *scratch, const void *callback) {{
    move_share(buffers[0], buffers[1], buffers[2], (word *const *)buffers + 3, group, 0);\n}}\n"
            ),
        ),
        Some(spellings) => (
            spellings,
            format!(
                "KERNEL(ITEMS) {HALO_KERNEL}(GLOBAL const word *s, GLOBAL const i64 *table, GLOBAL word *mail, {}) {{
    GLOBAL word *const fields[] = {{{}}};
    move_share(s, table, mail, fields, GROUP, ITEM);\n}}\n",
                list(|k| format!("GLOBAL word *f{k}")),
                list(|k| format!("f{k}")),
            ),
        ),
    };
    let (items, halt, body) = (items(target), ScalarLayout::HALT, include_str!("prelude/halos.h"));
    format!("#define ITEMS {items}\n#define HALT {halt}\n#define COLUMNS {COLUMNS}\n{prelude}{body}\n{kernel}")
}

fn items(target: &Target) -> usize {
    if target.has_vectors() { 1 } else { ITEMS.min(target.max_group_size) }
}
