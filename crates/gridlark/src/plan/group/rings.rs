//! How many rows of each value a strip keeps, and where a CPU keeps them.

use super::body::{GroupBody, MemberId};
use super::stages::Stages;
use super::strips::{Ring, Strips};
use crate::plan::slots::SlotAllocator;

/// Returns each member's ring, and where another would start.
///
/// Most rings hold only the rows of one iteration, which are dead a few stages on. They share their places, to stay in the first cache.
pub(super) fn size_rings(body: &GroupBody, stages: &Stages, strips: &Strips) -> (Vec<Ring>, usize) {
    let ring = |id: MemberId| Ring { element_bytes: body[id].ty.bytes().max(4), ..Ring::default() };
    let mut rings: Vec<Ring> = body.ids().map(ring).collect();
    let mut last_reader = vec![0; body.len()];
    for (index, (stage, _)) in strips.running(stages).enumerate() {
        for (read, offset) in stage.reads(body) {
            let read = body.without_rules(read);
            if stages.of[read.0].is_none() || stage.has(read) {
                continue;
            }
            let ring = &mut rings[read.0];
            let rows = if strips.is_sideways(offset) { &mut ring.sideways } else { &mut ring.straight };
            *rows = (*rows).max(strips.age(stages, read, stage, offset) + strips.unroll);
            last_reader[read.0] = index;
        }
    }

    let mut end = 0;
    let mut extend = |bytes: usize| {
        end += bytes;
        end - bytes
    };
    // For singles and for the rest: the shared rows, and where each starts.
    let mut shared: [(SlotAllocator, Vec<usize>); 2] = Default::default();
    for (index, (stage, _)) in strips.running(stages).enumerate() {
        for member in stages.kept_by(stage) {
            let ring = &mut rings[member.0];
            if strips.unroll > 1 {
                // All the rows of a call are written, even if only tiles read the member.
                ring.straight = ring.straight.max(strips.unroll);
            }
            if ring.rows() > strips.unroll {
                ring.start = extend(ring.rows() * ring.element_bytes);
                continue;
            }
            let (slots, starts) = &mut shared[ring.element_bytes / 8];
            let slot = slots.claim(index, last_reader[member.0].max(index));
            if slot == starts.len() {
                starts.push(extend(strips.unroll * ring.element_bytes));
            }
            ring.start = starts[slot];
        }
    }
    (rings, end)
}
