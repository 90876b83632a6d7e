//! Finds what a block can do while its halos travel.
//!
//! All halos of a routine are exchanged at its start, and the kernels before the first that reads one run meanwhile.
//! If that one is a group, its strips that read no halo get an early launch of their own.

use super::cost::{Estimator, OverlapWindow};
use super::group::{GroupBody, Strips, cut_strips, reach};
use super::values::{ValueId, ValueKind, Values};
use super::{Group, Kernel, Planner, cost};
use crate::graph::{AXES, Bounds, Purpose};

/// Returns the number of the first kernel that waits for the halos, and how long it should have to.
pub(super) fn overlap(planner: &Planner, kernels: &mut [Kernel]) -> (usize, f64) {
    let Planner { values, purpose, .. } = *planner;
    let halos = values.ids().filter(|&id| has_halo(values, id));
    let bytes: f64 = halos.map(|id| values.bytes_in(id, values[id].held) - values.bytes(id)).sum();
    let seconds = if bytes > 0.0 { cost::exchange_seconds(planner, bytes) } else { 0.0 };
    if planner.choices.overlap == Some(false) {
        return (0, seconds);
    }
    // No collective may run while halos are under way, since each block waits at a kernel of its own choosing.
    let waits = |kernel: &Kernel| {
        kernel.loads(values).into_iter().any(|id| has_halo(values, id))
            || !kernel.shared(values).is_empty()
            || matches!(kernel, Kernel::Sweep(_))
    };
    let first = kernels.iter().position(waits).unwrap_or(0);
    if let (Kernel::Group(group), Purpose::Steps { .. }, true) = (&mut kernels[first], purpose, bytes > 0.0) {
        let window = OverlapWindow { halo_free: halo_free(values, &group.core().body), seconds };
        return (first, fill(planner, group, window));
    }
    (first, seconds)
}

/// Has some strips run during `window`, if that pays. Returns the time that the exchange adds.
fn fill(planner: &Planner, group: &mut Group, window: OverlapWindow) -> f64 {
    let Some(plain) = &group.strips else { return window.seconds };
    let estimator = Estimator { window: Some(window), ..group.estimator(planner) };
    // Bands and sleeping tasks have their sizes for reasons of their own. Other strips are cut anew to suit the window.
    let parted = match !group.bands.is_empty() || group.sleeps {
        true => Some(Strips { early: plain.within(window.halo_free), ..plain.clone() }),
        false => cut_strips(&estimator, plain.area),
    };
    let Some(parted) = parted else { return window.seconds };
    // A band overwrites rows that the one before it reads, so only the first can start before the halos have arrived.
    let ready = 1.0 / group.bands.len().max(1) as f64;
    let [before, after] = [plain, &parted].map(|strips| estimator.strip_seconds(strips, &estimator.streams_of(strips)));
    let added = after - before + estimator.ghost_seconds(&group.ghosts) + window.loss(planner, &parted, ready, after);
    // Sleeping strips hide nothing, and only the data can say how many are awake. So they overlap only on request.
    if !planner.choices.overlap.unwrap_or(added < window.seconds && !group.sleeps) {
        return window.seconds;
    }
    group.strips = Some(parted);
    added
}

fn has_halo(values: &Values, id: ValueId) -> bool {
    matches!(values[id].kind, ValueKind::State(_)) && values[id].held != values[id].owned
}

fn halo_free(values: &Values, body: &GroupBody) -> Bounds {
    let (mut halo_free, reach) = (body.cover, reach(body));
    for (member, field) in body.loads() {
        if !has_halo(values, field) {
            continue;
        }
        let (reach, owned, held) = (reach[member.0], values[field].owned, values[field].held);
        for axis in (0..AXES).filter(|&axis| held.length(axis) > owned.length(axis)) {
            // In a block this thin, the ghosts at one side may mirror the halo at the other.
            if owned.length(axis) <= (-reach.low[axis]).max(reach.high[axis]) {
                return Bounds::EMPTY;
            }
            if held.low[axis] < owned.low[axis] {
                halo_free.low[axis] = halo_free.low[axis].max(owned.low[axis] - reach.low[axis]);
            }
            if held.high[axis] > owned.high[axis] {
                halo_free.high[axis] = halo_free.high[axis].min(owned.high[axis] - reach.high[axis] + 1);
            }
        }
    }
    halo_free
}
