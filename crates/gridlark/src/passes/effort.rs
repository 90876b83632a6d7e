//! What operations, loops and branches cost, in units in which a read costs 1 and an addition 2.

use crate::graph::{Binary, Body, Op, Pointwise, Region, Type, Unary, Word};

/// What a limit that is no constant is taken to be.
const UNKNOWN_LIMIT: i64 = 1000;
/// Added to a loop's cost, so that no second kernel computes it again.
const LOOP_COST: u32 = 64;
/// Plans are made for branches that are seldom taken. That is why a model has one, and if it is taken after all, its
/// arithmetic outweighs what the plan decides.
const BRANCH_SHARE: f64 = 0.125;

pub(crate) fn cost_of(op: Pointwise, ty: Type) -> u32 {
    match op {
        Pointwise::Unary(Unary::Negate | Unary::Abs) => 1,
        // No vector unit divides integers.
        Pointwise::Binary(Binary::Divide | Binary::Remainder) if ty == Type::Int => 64,
        Pointwise::Unary(Unary::Sqrt) | Pointwise::Binary(Binary::Divide) => 16,
        // Its lanes are loaded one by one.
        Pointwise::LookUp(_) => 16,
        _ => 2,
    }
}

/// One result's share of the length of its code, in the units of [`cost_of`].
pub(crate) fn size_of_result(region: &Region) -> u32 {
    let inner = inner_regions(&region.body).map(|(inner, _, results)| results * size_of_result(inner));
    let size = own_costs(&region.body).chain(inner).sum::<u32>();
    size / region.body.results.len() as u32 + if region.is_loop { LOOP_COST } else { 0 }
}

/// One result's share of the operations at a point, and of their cost. It guesses that half of the rounds are taken.
pub(crate) fn effort_of_result(region: &Region, limit: Option<Word>) -> [f64; 2] {
    let rounds = if region.is_loop { most_rounds(limit).max(0) as f64 } else { 1.0 };
    let [operations, cost] =
        effort_of_round(&region.body).map(|amount| amount * rounds / region.body.results.len() as f64);
    [operations / 2.0, cost * if region.is_loop { 0.5 } else { BRANCH_SHARE }]
}

/// The operations that a body takes at a point, and their cost.
pub(crate) fn effort_of_round(body: &Body) -> [f64; 2] {
    let own = own_costs(body).map(|cost| [1.0, f64::from(cost)]);
    let inner = inner_regions(body)
        .map(|(inner, limit, results)| effort_of_result(inner, limit).map(|amount| amount * f64::from(results)));
    own.chain(inner).fold([0.0; 2], |sum, it| [sum[0] + it[0], sum[1] + it[1]])
}

/// The cost of each pointwise operation of a body.
fn own_costs(body: &Body) -> impl Iterator<Item = u32> {
    body.graph.ids().filter_map(|id| match body[id].op {
        Op::Pointwise(op, _) => Some(cost_of(op, body[id].ty)),
        _ => None,
    })
}

/// The regions that a body holds directly, each with its limit if that is a constant, and how many results are used.
fn inner_regions(body: &Body) -> impl Iterator<Item = (&Region, Option<Word>, u32)> {
    body.runs().iter().filter_map(|run| {
        let Op::Region(inner, _, operands) = &body[run[0]].op else { return None };
        Some((&**inner, inner.limit(operands).and_then(|limit| body[limit].op.constant()), run.len() as u32))
    })
}

pub(crate) fn most_rounds(limit: Option<Word>) -> i64 {
    limit.map_or(UNKNOWN_LIMIT, Word::cast_signed)
}
