//! Copies fields into the arrangement that a sweep wants, and back.

use crate::graph::AXES;
use crate::host::LaunchRole;
use crate::kernel::ir::{Data, Expr, LoopKind, Space};
use crate::kernel::lower::Lowering;
use crate::kernel::lower::context::{Span, with_axis};
use crate::kernel::lower::workers::{Workers, group_size};
use crate::plan::{Arrangement, Rearranging, SKEW_PERIOD, ValueId};

const ITEMS: usize = 128;
/// The loads that a work-item has under way.
const BATCH: usize = 8;

pub(in crate::kernel::lower) fn rearrange(lowering: &mut Lowering, rearranging: &Rearranging) {
    match rearranging.arrangement {
        Arrangement::Structures => interleave(lowering, rearranging),
        Arrangement::Skewed { rises } => skew(lowering, rearranging, rises),
    }
}

fn interleave(lowering: &mut Lowering, rearranging: &Rearranging) {
    let (cx, area) = (lowering.cx, rearranging.area);
    lowering.launch(LaunchRole::Rearrange, Workers::spread(cx.target, area.count(), ITEMS), |b, worker| {
        worker.share_points(b, Span::new(area), |b, point, _| {
            let loaded: Vec<_> =
                rearranging.copies().map(|(from, to)| (to, b.define("v", cx.read(from, point)))).collect();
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

        let first_level = if is_undoing { span.high(walk) - 1 } else { span.low[walk] };
        let start =
            with_axis(with_axis([span.low[0] + column; AXES], across, span.low[across] + other), walk, first_level);
        let mut chosen = |name: &str, address: &dyn Fn((ValueId, ValueId)) -> Expr| {
            let mut addresses = rearranging.copies().map(address).enumerate();
            let first = addresses.next().expect("it copies a field").1;
            let chosen = addresses
                .fold(first, |others, (k, address)| field.equals(k).select(address.pointing_to(element), others));
            b.define(name, chosen + cx.at(like, start))
        };
        let (from, to) = (chosen("from", &|copy| cx.input(copy.0)), chosen("to", &|copy| cx.output(copy.1)));
        let at =
            |level: Expr| cx.at(like, with_axis([Expr::from(0); AXES], walk, level * if is_undoing { -1 } else { 1 }));

        let (levels, delay) = (span.lengths[walk], b.define("delay", rotation_of_line(rises, line)));
        let ring = b.array("ring", Space::Shared, element, SKEW_PERIOD as usize * items);
        let slot = |level: Expr| ring + ((level & (SKEW_PERIOD - 1)) * items + worker.item);
        // The ring starts with the levels at the end of the line, which wrap round.
        let last = b.variable("last", 0);
        b.for_each(LoopKind::Unrolled(None), "k", 1, SKEW_PERIOD, |b, k| {
            b.assign(last, last.equals(0).select(levels, last) - 1);
            b.store(slot(Expr::from(SKEW_PERIOD) - k), (from + at(last.clamped(levels))).load());
        });
        b.for_each(LoopKind::Serial(BATCH.into()), "level", 0, levels, |b, level| {
            let batch = b.array("batch", Space::Private, element, BATCH);
            b.unrolled("k", BATCH, |b, k| b.store(batch + k, (from + at((level + k).min(levels - 1))).load()));
            b.unrolled("k", BATCH, |b, k| {
                b.store(slot(level + k), (batch + k).load());
                b.when((level + k).lt(levels), |b| b.store(to + at(level + k), slot(level + k - delay).load()));
            });
        });
    });
}

/// The levels by which a skewed line is turned round, if it is so many `columns` into the area.
pub(super) fn rotation_of_line(rises: bool, columns: Expr) -> Expr {
    (if rises { columns } else { !columns }) & (SKEW_PERIOD - 1)
}
