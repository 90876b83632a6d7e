//! A long loop on a CPU. Several vectors are in flight, and a lane that has finished takes the next point of its row.
//!
//! Every lane is then always busy, so the rounds themselves need no masks. Each lane knows its point, and its deadline:
//! the round in which it reaches the loop's limit.

use std::collections::BTreeMap;

use super::stage::region_of;
use crate::graph::{Axes, Type};
use crate::kernel::ir::intrinsic::{FIRST_LANE, LANES_FROM};
use crate::kernel::ir::{Builder, Data, Expr};
use crate::kernel::lower::arithmetic::Round;
use crate::kernel::lower::context::Context;
use crate::kernel::lower::masks::{Mask, any};
use crate::plan::{self, GroupBody, MemberId, Stage};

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

/// Runs a stage that [refills](Stage::refills) on the points `from..to` of a row that has `length`. `operands_at` gives
/// the region's operands at one point, in every lane.
pub(super) fn refilling_loop(
    b: &mut Builder,
    cx: Context,
    (body, stage): (&GroupBody, &Stage),
    ([from, to], length): ([Expr; 2], Expr),
    operands_at: &dyn Fn(&mut Builder, Expr) -> Vec<Expr>,
    outputs: &BTreeMap<MemberId, Expr>,
) {
    let (region, _, operands) = region_of(cx, body, stage.members[0]);
    let carried = region.body.results.len();
    let is_field =
        |k: usize| matches!(cx.values.exprs[operands[k]], plan::Expr::Read { axes, .. } if axes != Axes::NONE);
    let varying: Vec<usize> = (0..operands.len()).filter(|&k| k < carried || is_field(k)).collect();
    let shared = operands_at(b, 0.into());
    let vectors: Vec<Lanes> =
        (0..(CARRIED_REGISTERS / carried).clamp(1, MAX_VECTORS)).map(|_| Lanes::new(b, &shared, &varying)).collect();
    let any_of = |mask: fn(&Lanes) -> Expr| any(vectors.iter().map(mask).reduce(|a, b| a | b).expect("there is one"));

    let limit = b.define("limit", shared[carried].lane(0).cast(Data::Index).min(NEVER / 2).max(0));
    let [now, soonest, next] =
        [("now", 0.into()), ("soonest", 0.into()), ("next", from)].map(|(name, it)| b.variable(name, it));
    b.repeat(|b| {
        b.break_if(!any_of(|lanes| lanes.busy));
        b.repeat(|b| {
            let mut rounds: Vec<Round> =
                vectors.iter().map(|lanes| Round::new(&region.body, &lanes.arguments)).collect();
            for (lanes, round) in vectors.iter().zip(&mut rounds) {
                let condition = round.condition(b, Mask::new(cx.plan.lanes, lanes.busy));
                b.assign(lanes.done, lanes.busy & !condition);
            }
            b.break_if(now.equals(soonest) | any_of(|lanes| lanes.done));
            for (lanes, round) in vectors.iter().zip(&mut rounds) {
                let results = round.results(b, Mask::new(cx.plan.lanes, lanes.busy));
                lanes.arguments.iter().zip(results).for_each(|(&argument, result)| b.assign(argument, result));
            }
            b.assign(now, now + 1);
        });

        let is_due = b.define("is_due", now.equals(soonest));
        b.when(is_due, |b| b.assign(soonest, NEVER));
        for lanes in &vectors {
            b.when(is_due, |b| b.assign(lanes.done, lanes.done | lanes.deadlines.equals(now)));
            b.repeat(|b| {
                b.break_if(!any(lanes.done));
                let lane = b.define("lane", FIRST_LANE.call([lanes.done]));
                let own = b.define("own", LANES_FROM.call([0.into()]).equals(lane));
                let set =
                    |b: &mut Builder, variable: Expr, value: Expr| b.assign(variable, own.select(value, variable));
                let place = b.define("place", lanes.places.lane(lane).cast(Data::Index));
                b.when(place.is_in(0, length), |b| {
                    for (&member, &output) in outputs {
                        b.store(output + place, lanes.arguments[region_of(cx, body, member).1].lane(lane));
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
            b.when(is_due, |b| {
                b.serial("k", 0, cx.plan.lanes, |b, k| {
                    b.assign(soonest, soonest.min(lanes.deadlines.lane(k).cast(Data::Index)))
                });
            });
        }
    });
}

impl Lanes {
    fn new(b: &mut Builder, operands: &[Expr], varying: &[usize]) -> Self {
        let mut arguments = operands.to_vec();
        varying.iter().for_each(|&k| arguments[k] = b.variable("carried", Expr::constant(operands[k].data(), 0)));
        let integers = |value: i64| Expr::constant(Data::Vector(Type::Int), value.cast_unsigned());
        Self {
            arguments,
            busy: b.variable("busy", Expr::all_lanes()),
            done: b.variable("done", Expr::all_lanes()),
            places: b.variable("places", integers(-1)),
            deadlines: b.variable("deadlines", integers(0)),
        }
    }
}
