//! Plans a sweep as a wavefront.
//!
//! `recurrence` finds its messages, `schedule` cuts it into tasks, and `arrangement` lays out its fields.
//! `README.md` says why that keeps the bits, and why nobody waits for ever.

mod arrangement;
mod recurrence;
mod schedule;

pub(super) use arrangement::arrange;
pub(crate) use recurrence::{Channel, Recurrence};
pub(crate) use schedule::SweepSchedule;

use super::values::{ValueId, ValueKind, Values};
use super::{Arrangement, Choices, Planner, SweepLayout};
use crate::graph::Axes;
use crate::passes::effort::effort_of_round;

#[derive(Debug)]
pub(crate) struct Wavefront {
    pub recurrence: Recurrence,
    pub schedule: SweepSchedule,
    /// One for each operand. Some may be scalars.
    pub inputs: Vec<ValueId>,
    pub outputs: Vec<ValueId>,
    /// The outputs, before any arrangement.
    pub results: Vec<ValueId>,
    pub layout: SweepLayout,
    /// How the fields that have all of its axes lie in memory, unless as usual. A CPU skews its rows as it goes.
    pub arrangement: Option<Arrangement>,
}

impl Wavefront {
    /// `results` are all of one sweep's.
    pub(super) fn new(planner: &Planner, results: Vec<ValueId>) -> Self {
        let values = planner.values;
        let parts = |id: ValueId| match &values[id].kind {
            ValueKind::Swept { sweep, result, inputs } => (sweep, *result, inputs),
            _ => unreachable!("it is a result of a sweep"),
        };
        let ((sweep, _, inputs), stored) = (parts(results[0]), Vec::from_iter(results.iter().map(|&id| parts(id).1)));
        let recurrence = Recurrence::new(sweep, inputs.len(), &stored);
        let schedule = SweepSchedule::new(planner, &recurrence, values[results[0]].owned, sweep.directions);

        let (layout, SweepSchedule { directions, walk, .. }) =
            (planner.choices.layout.unwrap_or(SweepLayout::Skewed), &schedule);
        let is_scattered = directions[0] != 0 && schedule.levels() > 1 && !planner.target.has_vectors();
        let arrangement = match layout {
            SweepLayout::Aos => Some(Arrangement::Structures),
            SweepLayout::Skewed if is_scattered => {
                Some(Arrangement::Skewed { rises: (directions[0] < 0) == (directions[*walk] < 0) })
            }
            _ => None,
        };
        Self { recurrence, schedule, inputs: inputs.clone(), outputs: results.clone(), results, layout, arrangement }
    }

    pub fn fields(&self, values: &Values) -> impl Iterator<Item = ValueId> {
        self.inputs.iter().chain(&self.outputs).copied().filter(|&id| values[id].axes != Axes::NONE)
    }

    pub fn bytes(&self, values: &Values) -> f64 {
        self.fields(values).map(|id| values.bytes_in(id, self.schedule.area.projected(values[id].axes))).sum()
    }

    pub fn operations(&self) -> f64 {
        effort_of_round(&self.recurrence.round)[0] * self.schedule.area.wide_count() as f64
    }

    pub(super) fn choices_made(&self) -> Choices {
        let SweepSchedule { size, walk, across, distribution, policy, .. } = self.schedule;
        Choices {
            layout: Some(self.layout),
            distribution: Some(distribution),
            k_block: u32::try_from(size[walk]).ok(),
            k_policy: Some(policy),
            sweep_tile: Some([size[0], size[across], 1].map(|side| u16::try_from(side).unwrap_or(u16::MAX))),
            ..Choices::default()
        }
    }
}
