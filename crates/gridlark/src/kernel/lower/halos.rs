//! The kernel that packs and unpacks halos. A table drives it, so one text serves every model and block.

use super::{Point, Span, group_size};
use crate::graph::{Bounds, Type, Word};
use crate::host::Geometry;
use crate::kernel::ir::{Builder, Data, Expr, Kernel, LoopKind, Pointer};
use crate::plan::{CPU_LINE_BYTES, Format, Layout, ScalarLayout, Target};

/// Its arguments are the scalars, the table, the buffer of messages, and this many fields.
pub(crate) const HALO_FIELDS: usize = 16;

const ITEMS: usize = 256;
/// A worker moves at most this many points.
const POINTS: i64 = 4096;
/// The table has a row for each worker, which [`Patch::tabulate`] fills.
const COLUMNS: usize = 11;
/// A CPU does not see rows of up to so many bytes coming, if they lie far apart.
const SHORT_ROW_BYTES: i64 = 1024;

/// A box of one field, and its place among the messages, where its points lie side by side.
pub(crate) struct Patch {
    pub argument: usize,
    pub format: Format,
    pub layout: Layout,
    pub bounds: Bounds,
    pub first_word: usize,
    /// The word among the messages to set if packing changes any point.
    pub changed_flag: Option<usize>,
}

impl Patch {
    /// Appends its rows of the table.
    pub fn tabulate(&self, is_outgoing: bool, table: &mut Vec<Word>) {
        let Self { argument, format, layout, bounds, first_word, changed_flag } = *self;
        // Whole rows, or else whole planes, so that each share is one run of a message.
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
                    changed_flag.map_or(-1, |word| word as i64),
                ];
                table.extend(row.map(i64::cast_unsigned));
            }
        }
    }
}

pub(crate) fn halo_launch(target: &Target, table: &[Word]) -> Geometry {
    Geometry::new(table.len() / COLUMNS, group_size(target, ITEMS))
}

pub(in crate::kernel) fn kernel(target: &Target) -> Kernel {
    let words = Pointer::global(Data::Word);
    let (scalars, messages) = (Expr::parameter("s", words.read_only()), Expr::parameter("messages", words));
    let table = Expr::parameter("table", Pointer::global(Data::I64).read_only());
    let fields = [(); HALO_FIELDS].map(|()| Expr::parameter("field", words));
    let parameters = [scalars, table, messages].into_iter().chain(fields).collect();

    let body = Builder::body(|b| {
        b.return_if(scalars.at(ScalarLayout::HALT).is_nonzero());
        let row = b.define("row", table + Expr::group() * COLUMNS);
        let [argument, bytes, is_outgoing, first_packed, start, pitch, plane, width, height, depth, changed_flag] =
            std::array::from_fn(|column| b.define("entry", row.at(column)));
        let (chosen, lengths) = (b.define("chosen", argument.pick(fields)), [width, height, depth].map(Expr::to_index));
        let pack = |b: &mut Builder, in_field: Expr, packed: Expr| b.store(packed, in_field.load());
        let unpack = |b: &mut Builder, in_field: Expr, packed: Expr| b.store(in_field, packed.load());
        let pack_changes = |b: &mut Builder, in_field: Expr, packed: Expr| {
            b.when(!packed.load().equals(in_field.load()), |b| {
                pack(b, in_field, packed);
                b.store(messages + changed_flag, 1);
            });
        };
        for ty in [Type::U8, Type::U16, Type::I32, Type::Int] {
            b.when(bytes.equals(ty.bytes()), |b| {
                let field = b.define("start", chosen.pointing_to(Data::Element(ty)) + start);
                let packed = b.define("packed", messages.pointing_to(Data::Element(ty)) + first_packed);
                let share = Share { is_cpu: target.has_vectors(), ty, field, packed, lengths, pitch, plane };
                b.branch(
                    is_outgoing.is_nonzero(),
                    |b| b.branch(changed_flag.lt(0), |b| share.for_each(b, pack), |b| share.for_each(b, pack_changes)),
                    |b| share.for_each(b, unpack),
                );
            });
        }
    });
    let (name, items) = ("move_halos".to_owned(), group_size(target, ITEMS));
    Kernel { name, parameters, items, lanes: target.lanes, body, ..Kernel::default() }
}

/// The box that one worker moves.
struct Share {
    is_cpu: bool,
    ty: Type,
    field: Expr,
    packed: Expr,
    lengths: [Expr; 3],
    pitch: Expr,
    plane: Expr,
}

impl Share {
    /// Visits the address of each point in the field, and in the message.
    fn for_each(&self, b: &mut Builder, visit: impl FnOnce(&mut Builder, Expr, Expr)) {
        let Self { is_cpu, ty, field, packed, lengths: [width, height, depth], pitch, plane } = *self;
        if !is_cpu {
            return b.for_each(LoopKind::WorkItems, "number", 0, width * height * depth, |b, number| {
                let [row, x] = number.div_rem(width);
                let [z, y] = row.div_rem(height);
                visit(b, field + (x + y * pitch + z * plane), packed + number);
            });
        }
        // Rows are fetched about as far ahead as it takes to copy 256 points.
        let planes_ahead = Expr::from(256) / (height * (width + 8)) + 1;
        let ahead = b.define("ahead", depth.equals(1).select(pitch * 16, plane * planes_ahead));
        let [short_row, line] = [SHORT_ROW_BYTES, CPU_LINE_BYTES as i64].map(|bytes| bytes / ty.bytes() as i64);
        Span { low: Point::default(), lengths: self.lengths }.for_each_row(b, |b, [_, y, z]| {
            let row = b.define("row", field + (y * pitch + z * plane));
            let packed = b.define("packed", packed + (z * height + y) * width);
            b.when(width.le(short_row), |b| b.stepped("x", 0, width, line, |b, x| b.prefetch_far(row + (ahead + x))));
            b.serial("x", 0, width, |b, x| visit(b, row + x, packed + x));
        });
    }
}
