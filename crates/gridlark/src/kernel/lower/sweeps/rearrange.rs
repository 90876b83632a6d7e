//! Copies fields into the arrangement that a sweep wants, and back.

use crate::graph::AXES;
use crate::host::LaunchRole;
use crate::kernel::ir::{Data, Expr, LoopKind, Space};
use crate::kernel::lower::{Lowering, Point, Span, Workers, group_size, with_axis};
use crate::plan::{Arrangement, Rearranging, SKEW_PERIOD};

const ITEMS: usize = 128;
/// The loads that a work-item has under way.
const BATCH: usize = 8;

pub(in crate::kernel::lower) fn rearrange(lowering: &mut Lowering, rearranging: &Rearranging) {
    if let Arrangement::Skewed { rises } = rearranging.arrangement {
        return skew(lowering, rearranging, rises);
    }
    let (cx, area) = (lowering.cx, rearranging.area);
    lowering.launch(LaunchRole::Rearrange, Workers::spread(cx.target, area.count(), ITEMS), |b, worker| {
        worker.share_points(b, Span::new(area), |b, point, _| {
            let loaded =
                Vec::from_iter(rearranging.copies().map(|(from, to)| (to, b.define("v", cx.read(from, point)))));
            loaded.into_iter().for_each(|(to, value)| cx.write(b, to, point, value));
        });
    });
}

/// Each work-item turns one line round. All load and store the same level, and each delays its values in a ring of its
/// own. A line is read ahead of where it is written, so the target may be the source.
fn skew(lowering: &mut Lowering, rearranging: &Rearranging, rises: bool) {
    let (cx, &Rearranging { area, is_undoing, .. }) = (lowering.cx, rearranging);
    let (walk, items, like) = (cx.values.walk(), group_size(cx.target, ITEMS), rearranging.pairs[0].0);
    let (across, element) = (AXES - walk, Data::Element(cx.values[like].ty));
    let width = (area.length(0) as usize).next_multiple_of(SKEW_PERIOD as usize);
    let per_field = (width * area.length(across) as usize).div_ceil(items);

    lowering.launch(LaunchRole::Rearrange, Workers::new(per_field * rearranging.pairs.len(), items), |b, worker| {
        let (span, [field, group]) = (Span::new(area), worker.group.div_rem(Expr::size("groups_per_field", per_field)));
        let line = b.define("line", group * items + worker.item);
        let [other, column] = line.div_rem(Expr::size("padded_width", width)).map(|index| b.define("place", index));
        b.return_if(column.ge(span.lengths[0]) | other.ge(span.lengths[across]));

        let (first_level, step) = if is_undoing { (span.high(walk) - 1, -1) } else { (span.low[walk], 1) };
        let start = with_axis([span.low[0] + column, first_level, first_level], across, span.low[across] + other);
        let from = field.pick(rearranging.copies().map(|(from, _)| cx.input(from).pointing_to(element)));
        let to = field.pick(rearranging.copies().map(|(_, to)| cx.output(to).pointing_to(element)));
        let (from, to) = (b.define("from", from + cx.at(like, start)), b.define("to", to + cx.at(like, start)));
        let offset = |level: Expr| cx.at(like, with_axis(Point::default(), walk, level * step));

        let (levels, delay) = (span.lengths[walk], b.define("delay", rotation_of_line(rises, line)));
        let ring = b.array("ring", Space::Shared, element, SKEW_PERIOD as usize * items);
        let slot = |level: Expr| ring + ((level & (SKEW_PERIOD - 1)) * items + worker.item);
        // The ring starts with the levels at the end of the line, which wrap round.
        let last = b.variable("last", 0);
        b.for_each(LoopKind::Unrolled(None), "k", 1, SKEW_PERIOD, |b, k| {
            b.assign(last, last.equals(0).select(levels, last) - 1);
            b.store(slot(SKEW_PERIOD - k), from.at(offset(last.clamped(levels))));
        });
        b.stepped("level", 0, levels, BATCH, |b, level| {
            let batch = b.array("batch", Space::Private, element, BATCH);
            b.unrolled("k", BATCH, |b, k| b.store(batch + k, from.at(offset((level + k).min(levels - 1)))));
            b.unrolled("k", BATCH, |b, k| {
                b.store(slot(level + k), batch.at(k));
                b.when((level + k).lt(levels), |b| b.store(to + offset(level + k), slot(level + k - delay).load()));
            });
        });
    });
}

/// The levels by which a skewed line is turned round, if it is so many `columns` into the area.
pub(super) fn rotation_of_line(rises: bool, columns: Expr) -> Expr {
    (if rises { columns } else { !columns }) & (SKEW_PERIOD - 1)
}
