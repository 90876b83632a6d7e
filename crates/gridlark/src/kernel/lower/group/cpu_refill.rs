//! A long loop on a CPU. Several vectors are in flight, and a lane that has finished takes the next point of its row.
//!
//! Every lane is then always busy, so the rounds themselves need no masks. Each lane knows its point, and its deadline:
//! the round in which it reaches the loop's limit.

use std::collections::BTreeMap;

use super::stage::TaskStage;
use crate::graph::{Axes, Type};
use crate::kernel::ir::{Builder, Data, Expr};
use crate::kernel::lower::{Mask, Round};
use crate::plan::{self, MemberId};

/// More vectors than this hide no more latency.
const MAX_VECTORS: usize = 4;
/// The registers that carried values may take.
const CARRIED_REGISTERS: usize = 12;
const NEVER: i64 = 1 << 62;

/// One vector in flight.
struct Lanes {
    /// The region's arguments. Those that differ between points are variables.
    arguments: Vec<Expr>,
    busy: Expr,
    done: Expr,
    /// Each lane's place in the row, or -1 before its first.
    places: Expr,
    deadlines: Expr,
}

/// Runs a stage that refills on the points `from..to` of a row that has `length`. `operands_at` gives the region's
/// operands at one point, in every lane.
pub(super) fn refilling_loop(
    b: &mut Builder,
    stage: TaskStage,
    [from, to, length]: [Expr; 3],
    operands_at: &dyn Fn(&mut Builder, Expr) -> Vec<Expr>,
    outputs: &BTreeMap<MemberId, Expr>,
) {
    let (cx, (region, _, operands)) = (stage.task.cx, stage.region_of(stage.members[0]));
    let (carried, shared) = (region.body.results.len(), operands_at(b, 0.into()));
    let is_field = |operand| matches!(cx.values.exprs[operand], plan::Expr::Read { axes, .. } if axes != Axes::NONE);
    let varying: Vec<usize> = (0..operands.len()).filter(|&k| k < carried || is_field(operands[k])).collect();
    let count = (CARRIED_REGISTERS / carried).clamp(1, MAX_VECTORS);
    let vectors: Vec<Lanes> = (0..count).map(|_| Lanes::new(b, &shared, &varying)).collect();
    let any_of = |mask: fn(&Lanes) -> Expr| vectors.iter().map(mask).reduce(|a, b| a | b).expect("there is one").any();

    let limit = b.define("limit", shared[carried].lane(0).to_index().min(NEVER / 2).max(0));
    let (now, soonest, next) = (b.variable("now", 0), b.variable("soonest", 0), b.variable("next", from));
    b.repeat(|b| {
        b.break_if(!any_of(|lanes| lanes.busy));
        b.repeat(|b| {
            let mut rounds = Vec::from_iter(vectors.iter().map(|it| (it, Round::new(&region.body, &it.arguments))));
            for (lanes, round) in &mut rounds {
                let condition = round.condition(b, Mask::new(cx.lanes, lanes.busy));
                b.assign(lanes.done, lanes.busy & !condition);
            }
            b.break_if(now.equals(soonest) | any_of(|lanes| lanes.done));
            for (lanes, round) in &mut rounds {
                let results = round.results(b, Mask::new(cx.lanes, lanes.busy));
                b.assign_all(&lanes.arguments, results);
            }
            b.assign(now, now + 1);
        });

        let is_due = b.define("is_due", now.equals(soonest));
        b.when(is_due, |b| b.assign(soonest, NEVER));
        for lanes in &vectors {
            b.when(is_due, |b| b.assign(lanes.done, lanes.done | lanes.deadlines.equals(now)));
            b.repeat(|b| {
                b.break_if(!lanes.done.any());
                let lane = b.define("lane", Expr::first_lane(lanes.done));
                let own = b.define("own", Expr::lanes_from(0).equals(lane));
                let set = |b: &mut Builder, variable: Expr, value| b.assign(variable, own.select(value, variable));
                let place = b.define("place", lanes.places.lane(lane).to_index());
                b.when(place.is_in(0, length), |b| {
                    for (&member, &output) in outputs {
                        b.store(output + place, lanes.arguments[stage.region_of(member).1].lane(lane));
                    }
                });
                b.assign(lanes.done, lanes.done & !own);
                set(b, lanes.deadlines, next.lt(to).select(now + limit, NEVER));
                let take_next = |b: &mut Builder| {
                    let place = b.define("place", next.clamped(length));
                    let operands = operands_at(b, place);
                    varying.iter().for_each(|&k| set(b, lanes.arguments[k], operands[k]));
                    set(b, lanes.places, place);
                    b.assign(next, next + 1);
                    b.assign(soonest, soonest.min(now + limit));
                };
                b.branch(next.lt(to), take_next, |b| b.assign(lanes.busy, lanes.busy & !own));
            });
            let lower_soonest = |b: &mut Builder, k| b.assign(soonest, soonest.min(lanes.deadlines.lane(k).to_index()));
            b.when(is_due, |b| b.serial("k", 0, cx.lanes, lower_soonest));
        }
    });
}

impl Lanes {
    fn new(b: &mut Builder, operands: &[Expr], varying: &[usize]) -> Self {
        let mut arguments = operands.to_vec();
        varying.iter().for_each(|&k| arguments[k] = b.zeroed("carried", operands[k].data()));
        let [busy, done] = ["busy", "done"].map(|name| b.variable(name, Expr::all_lanes()));
        let places = b.variable("places", Expr::from(-1).splat());
        Self { arguments, busy, done, places, deadlines: b.zeroed("deadlines", Data::Vector(Type::Int)) }
    }
}
