//! What the host must know to carry a sweep from block to block.

use std::ops::Range;

use super::LINE_WORDS;
use crate::emit::source::plus;
use crate::emit::{Emitter, Meeting};
use crate::graph::{AXES, NodeId};
use crate::plan::{Field, SweepSchedule, Wavefront};

#[derive(Clone, Debug)]
pub(crate) struct Relay {
    /// The sweep's first result.
    pub node: NodeId,
    pub legs: Vec<Leg>,
    /// Those that messages cross.
    pub faces: Vec<Face>,
    /// Where each result lies after the last leg, unless only sweeps read it.
    pub results: Vec<(NodeId, Field)>,
}

/// Calls between which no message comes or goes.
#[derive(Clone, Debug)]
pub(crate) struct Leg {
    pub calls: Range<usize>,
    /// The levels of each face that must have come before it.
    pub needs: i64,
    /// Those that can be sent on after it.
    pub completes: i64,
}

/// The part of the ledger that holds a message for each line along `axis`. A block finds those from upstream there, and
/// leaves its own in their place. It is alike on every device.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Face {
    pub axis: usize,
    pub direction: i64,
    pub start: usize,
    pub level_words: usize,
    /// The words of one channel in a level.
    pub(super) pitch: i64,
    /// The index of the first line.
    low: i64,
}

impl Face {
    /// The address of a message, for a line that lies at `index` along the other axis of the tiles.
    pub(super) fn address(&self, level: &str, place: usize, index: &str) -> String {
        let fixed = self.start as i64 + place as i64 * self.pitch - self.low;
        format!("(GLOBAL double *)ledger + (({level}) * {} + {index}{})", self.level_words, plus(fixed))
    }
}

impl Relay {
    /// The first call that it leaves to others.
    pub fn end(&self) -> usize {
        self.legs[self.legs.len() - 1].calls.end
    }
}

impl Emitter<'_> {
    /// That along the walk has one level.
    pub(super) fn face(&mut self, wavefront: &Wavefront, axis: usize) -> Face {
        let SweepSchedule { area, directions, walk, across, .. } = wavefront.schedule;
        let other = if axis == 0 { across } else { 0 };
        // Lanes then lie along x, and are stored as whole vectors.
        let multiple = if directions[0] == 0 { LINE_WORDS } else { 1 };
        let pitch = (area.length(other) as usize).next_multiple_of(multiple) as i64;
        let level_words = wavefront.recurrence.count_along(axis) * pitch;
        let start = self.reserve_in_ledger(level_words * if axis == walk { 1 } else { area.length(walk) });
        Face {
            axis,
            direction: directions[axis],
            start,
            level_words: level_words as usize,
            pitch,
            low: area.low[other],
        }
    }

    /// If there are other blocks, hands the sweep's calls over to the host's relay.
    pub(super) fn meet_for_relay(&mut self, wavefront: &Wavefront, first_call: usize, faces: [Face; AXES]) {
        let (values, schedule) = (&self.plan.values, &wavefront.schedule);
        if values.view.subdomain.is_whole() {
            return;
        }
        let mut legs: Vec<Leg> = Vec::new();
        for (call, lap) in (first_call..).zip(schedule.launches()) {
            let [sends, awaits] = [schedule.has_downstream, schedule.has_upstream].map(|it| it.contains(&true));
            let sent_before = legs.iter().nth_back(1).map_or(0, |leg| leg.completes);
            match legs.last_mut() {
                Some(leg) if !(sends && leg.completes > sent_before || awaits && lap.needs > leg.needs) => {
                    *leg = Leg { calls: leg.calls.start..call + 1, needs: lap.needs, completes: lap.completes };
                }
                _ => legs.push(Leg { calls: call..call + 1, needs: lap.needs, completes: lap.completes }),
            }
        }
        let stored = |result| Some((values[result].node, *self.plan.storage.fields.get(&result)?));
        let relay = Relay {
            node: wavefront.node(values),
            legs,
            faces: faces.into_iter().filter(|face| face.axis != schedule.walk && face.direction != 0).collect(),
            results: wavefront.results.iter().copied().filter_map(stored).collect(),
        };
        self.calls[first_call].meeting = Some(Meeting::Sweep(relay));
    }

    /// Makes the last call a part of the last relay, whose halos are exchanged after it.
    pub(super) fn join_relay(&mut self) {
        let end = self.calls.len();
        if let Some(Meeting::Sweep(relay)) = self.calls.iter_mut().rev().find_map(|call| call.meeting.as_mut()) {
            relay.legs.last_mut().expect("a sweep has a launch").calls.end = end;
        }
    }
}
