//! Looks at a few patches of the initial state, before there is a simulation.

use std::array::from_fn;

use super::demand::demand_in;
use super::interpret::{Globals, compute, read_tables};
use super::{Bounds, Definition, Given, NodeId, Offset, Op, Subdomain, Word};

const PATCHES: u32 = 32;
const PATCH_SIZE: Offset = [8, 2, 2];
/// The multiples of these irrational numbers cover a box evenly, and fall in step with no pattern.
const STRIDES: [f64; 3] = [0.819_172_513_4, 0.671_043_606_7, 0.549_700_477_9];

impl Definition {
    /// The share of a block in which each of these fields starts out uniform. It is unknown if their initial values need
    /// more than what lies near, or a function of the host's, which must not be called before a simulation starts.
    pub fn uniform_share(&self, states: &[usize], subdomain: Subdomain) -> Option<f64> {
        let routine = self.query_at_start(&Vec::from_iter(states.iter().map(|&it| self.states[it].initial))).ok()?;
        let (graph, results, cells) = (&routine.graph, &routine.results, subdomain.cells);
        let calls_host =
            |op: &Op| matches!(op, Op::State(it) if matches!(self.states[*it].given, Some(Given::Function(_))));
        if graph.holds(|op| op.is_nonlocal() || calls_host(op)) {
            return None;
        }
        let mut read_state = |state: usize, bounds: Bounds| {
            let (state, mut words) = (&self.states[state], vec![0; bounds.count()]);
            state.given.iter().for_each(|given| given.fill(bounds, self.graph[state.node].ty, &mut words));
            Ok(words)
        };
        let parameters: &[Word] = &Vec::from_iter(self.parameters.iter().map(|parameter| parameter.value));
        let (tables, mut uniform) = (&read_tables(graph, &mut read_state).ok()?, 0);
        for number in 1..=PATCHES {
            let along = |axis: usize| ((f64::from(number) * STRIDES[axis]).fract() * cells.length(axis) as f64) as i64;
            let patch =
                Bounds { high: PATCH_SIZE, ..Bounds::POINT }.shifted(from_fn(along)).shifted(cells.low).overlap(cells);
            let wanted = demand_in(graph, results, patch);
            let arrays = compute(graph, &wanted, results, Globals { parameters, tables }, &mut read_state).ok()?;
            let is_uniform = |id: &NodeId| patch.points().all(|it| arrays[id.0].at(it) == arrays[id.0].at(patch.low));
            uniform += u32::from(results.iter().all(is_uniform));
        }
        Some(f64::from(uniform) / f64::from(PATCHES))
    }
}
