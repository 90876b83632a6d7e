//! Makes a whole host program of the launches, all-reduces and pipelines that lowering gives.
//!
//! Loops come first. If there are other blocks, the halos of states are exchanged next, and those of a sweep's results
//! as soon as it has run. Steps end with the swap that makes their new fields the states.

use std::collections::BTreeMap;
use std::iter;

use super::instruction::{Exchange, Frequency, Instruction, RoutineId};
use super::launch::Launch;
use crate::graph::{Axes, NodeId, Op, Routine};
use crate::passes::Loop;
use crate::plan::{Field, Kernel, Plan, ValueId};

pub(crate) fn complete(
    body: &mut Vec<Instruction>,
    loops: &[Loop<RoutineId>],
    (constant_states, routine): (&[usize], &Routine),
    plan: &Plan,
) {
    if !plan.values.view.subdomain.is_whole() {
        exchange_after_sweeps(body, plan);
        let early = leading_launches(body, |launch| launch.kernel < plan.awaits_halos || launch.is_early);
        let [constant, updated] = exchanges_of_states(constant_states, routine);
        // Each goes to the front, so the constant states are exchanged first.
        for (exchange, overlapping) in [(updated, early), (constant, 0)] {
            if !exchange.fields.is_empty() {
                body.insert(overlapping, Instruction::FinishExchange);
                body.insert(0, Instruction::StartExchange(exchange));
            }
        }
    }
    body.splice(0..0, loops.iter().copied().map(Instruction::Loop));
    body.extend(plan.purpose.is_steps().then(|| Instruction::Swap(swap(plan))));
}

/// How many instructions at the start are launches that pass the `test`.
fn leading_launches(instructions: &[Instruction], test: impl Fn(&Launch) -> bool) -> usize {
    instructions.iter().take_while(|it| !it.is_collective() && it.launches().iter().all(&test)).count()
}

/// That of the states which only the host changes, and that of the others.
fn exchanges_of_states(constant_states: &[usize], routine: &Routine) -> [Exchange; 2] {
    let (graph, sleeps) = (&routine.graph, routine.sleeps());
    let frequencies = [Frequency::IfWritten, if sleeps { Frequency::IfChanged } else { Frequency::Always }];
    let [mut constant, mut updated] = frequencies.map(|frequency| Exchange { fields: Vec::new(), frequency });
    // Every block has the whole of a scalar or of a set of points.
    let is_on_grid = |&id: &NodeId| graph[id].domain.axes() != Axes::NONE && !graph[id].domain.axes().is_points();
    for id in graph.ids().filter(is_on_grid) {
        if let Op::State(state) = graph[id].op {
            let exchange = if constant_states.contains(&state) { &mut constant } else { &mut updated };
            exchange.fields.push((id, Field::State(state)));
        }
    }
    [constant, updated]
}

/// A sweep's results are exchanged once they are back in the usual layout. One that only sweeps read never is.
fn exchange_after_sweeps(body: &mut Vec<Instruction>, plan: &Plan) {
    let is_undoing = |it: &Launch| matches!(&plan.kernels[it.kernel], Kernel::Rearrange(copy) if copy.is_undoing);
    let stored = |result: &ValueId| Some((plan.values[*result].node, *plan.storage.fields.get(result)?));
    for position in (0..body.len()).rev() {
        if let Instruction::Pipeline(pipeline) = &body[position]
            && let Kernel::Sweep(wavefront) = &plan.kernels[pipeline.launches[0].kernel]
        {
            let fields = wavefront.results.iter().filter_map(stored).collect();
            let start = Instruction::StartExchange(Exchange { fields, frequency: Frequency::Always });
            let place = position + 1 + leading_launches(&body[position + 1..], is_undoing);
            body.splice(place..place, [start, Instruction::FinishExchange]);
        }
    }
}

/// Each updated state takes the memory that its new value is in, which may be another state's. A temporary that gives
/// its memory away gets that which is left over at the end of the chain.
fn swap(plan: &Plan) -> Vec<(Field, Field)> {
    let taker = |(state, new): (usize, ValueId)| Some((*plan.storage.fields.get(&new)?, Field::State(state)));
    let takers: BTreeMap<Field, Field> = plan.purpose.stored(&plan.values.results).filter_map(taker).collect();
    let temporaries = takers.keys().filter(|giver| !matches!(giver, Field::State(_)));
    let refills = temporaries.map(|&temporary| {
        let chain = iter::successors(Some(temporary), |giver| takers.get(giver).copied());
        (temporary, chain.last().unwrap_or(temporary))
    });
    takers.iter().map(|(&giver, &taker)| (taker, giver)).chain(refills).collect()
}
