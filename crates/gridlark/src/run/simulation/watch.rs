//! How many NaNs and infinities each state may hold, and when they are next to be counted.
//!
//! A test in every step would slow the light kernels down, so the states are counted between batches instead. A state
//! has *turned* if it holds more NaNs, or more infinities, than at the last check.
//!
//! A check reads the states once, which can take as long as a few steps. So it is put off while the steps since the
//! last have been too few to pay for it.

use std::time::Duration;

use crate::graph::{Definition, Domain, NodeId, Op, TIME_STATE};
use crate::run::Counts;

/// A check is due when the steps since the last have taken this many times as long as it does.
const STEPPING_PER_CHECK: u32 = 256;
/// The first calls of `run` each end with a check, until this many bytes have been read or this many checks made.
const PROMPT_BYTES: u128 = 128 << 20;
const PROMPT_CHECKS: u128 = 64;

pub(super) struct Watch {
    /// The states that must not turn.
    pub states: Vec<Watched>,
    /// Whether the host has written values that change their counts.
    pub is_stale: bool,
    /// Whether the last check failed, and the simulation still holds what it found.
    pub has_turned: bool,
    /// The steps that had been taken at the last check that passed.
    pub passed_at: u64,
    /// The time of the steps since the last check, if there have been any.
    pub unchecked: Option<Duration>,
    /// That of the fastest check so far. The first also pays for loading its kernel.
    pub cost: Duration,
    pub prompt_checks: usize,
    pub may_hide_nan: bool,
    /// Whether a record or a scalar state may hide one, and the program has not promised a later check.
    pub guards_scalars: bool,
}

pub(super) struct Watched {
    pub state: usize,
    pub is_scalar: bool,
    /// Its counts at the last check, unless it is distrusted.
    pub allowed: Counts,
    /// Whether it may hold no more than the host goes on to write. The clock may hold none, since it would never reach
    /// its end.
    pub is_distrusted: bool,
}

impl Watch {
    pub fn new(definition: &Definition) -> Self {
        let (graph, node) = (&definition.graph, |state: usize| definition.states[state].node);
        let watched = |state| {
            let is_scalar = graph[node(state)].domain == Domain::SCALAR;
            Watched { state, is_scalar, allowed: [0; 2], is_distrusted: state == TIME_STATE }
        };
        let points: u128 = definition.watched_states().map(|state| graph.extent(node(state)).wide_count()).sum();
        let is_scalar = |(state, next): (usize, NodeId)| state > TIME_STATE && graph[next].domain == Domain::SCALAR;
        let has_scalars = !definition.own_records().is_empty() || definition.updates().any(is_scalar);
        let may_hide_nan = definition.may_hide_nan();
        Self {
            states: definition.watched_states().map(watched).collect(),
            is_stale: true,
            has_turned: false,
            passed_at: 0,
            unchecked: None,
            cost: Duration::MAX,
            prompt_checks: (PROMPT_BYTES / (8 * points + 1)).clamp(1, PROMPT_CHECKS) as usize,
            may_hide_nan,
            guards_scalars: may_hide_nan && has_scalars,
        }
    }

    /// Follows the first count. A state that arithmetic has made all NaN is no mask, and fails unless the host writes it.
    pub fn distrust_initial_nans(&mut self, definition: &Definition) {
        let graph = &definition.graph;
        for watched in self.states.iter_mut().filter(|it| definition.states[it.state].given.is_none()) {
            let initial = definition.states[watched.state].initial;
            let moved = |&id: &NodeId| if let Op::Shift(operand, _) = graph[id].op { Some(operand) } else { None };
            let source = std::iter::successors(Some(initial), moved).last().unwrap_or(initial);
            let is_all_nan = u128::from(watched.allowed[0]) == graph.extent(initial).wide_count();
            if is_all_nan && !matches!(graph[source].op, Op::Constant(_)) {
                (watched.allowed, watched.is_distrusted, self.is_stale) = ([0; 2], true, true);
            }
        }
    }

    pub fn is_paid_for(&self) -> bool {
        self.unchecked >= Some(self.cost.saturating_mul(STEPPING_PER_CHECK))
    }

    /// Fields come before the clock, since a time step that is not finite usually follows from one.
    pub fn first_turned(&self, counts: &[Counts]) -> Option<usize> {
        let has_turned = |it: &&Watched| counts[it.state][0] > it.allowed[0] || counts[it.state][1] > it.allowed[1];
        self.states.iter().filter(has_turned).min_by_key(|it| it.is_scalar).map(|it| it.state)
    }

    /// Takes the `counts` after so many steps for what later checks compare with.
    pub fn accept(&mut self, counts: &[Counts], taken: u64) {
        self.states.iter_mut().filter(|it| !it.is_distrusted).for_each(|it| it.allowed = counts[it.state]);
        (self.passed_at, self.has_turned) = (taken, false);
    }
}
