//! What is worth computing once, and where. All later passes work on these values, and not on the graph.
//!
//! `lowering` cuts the graph into values, each with an `expr` for one point. `ranges` then finds what is left of each
//! away from the walls, and `demand` the box on which each is needed. Sources and gauges at fixed `points` become parts
//! of values.

mod demand;
mod expr;
mod indices;
mod lowering;
mod points;
mod ranges;
mod regions;
mod value;

pub(crate) use self::expr::{Expr, ExprId, Exprs, ValueId};
pub(crate) use self::points::{Injection, PointIndex};
pub(super) use self::ranges::MAX_THICKNESS;
pub(super) use self::regions::ResultGroup;
use self::value::Value;
pub(crate) use self::value::{Resolved, ValueKind, Values};
use super::{Choices, View};
use crate::graph::{Level, Routine};
use crate::passes::Sleepers;

pub(super) fn cut_into_values(
    routine: &Routine,
    own_states: usize,
    view: View,
    choices: &Choices,
    sleepers: Option<&Sleepers>,
) -> Values {
    debug_assert_eq!(routine.verify(Level::Flat), Ok(()));
    let mut values = lowering::lower(routine, own_states, view, choices);
    values.resolved = ranges::resolve_ranges(&values.list, &mut values.exprs, view.cells());
    demand::find_demand(&mut values);
    if let Some(sleepers) = sleepers.filter(|_| routine.sleeps()) {
        let (nodes, fields) = (sleepers.reductions(routine), values.new_fields(&routine.purpose));
        let is_fused = |id: ValueId| values.reducer(id).is_some() && !values.collapses(id);
        let reductions = values.ids().filter(|&id| is_fused(id) && nodes.contains(&values[id].node));
        values.sleeping =
            fields.filter(|(state, _)| sleepers.states.contains(state)).map(|it| it.1).chain(reductions).collect();
    }
    values
}
