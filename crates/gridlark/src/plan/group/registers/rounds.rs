//! Finds stages that repeat, as those of fused steps do, so that a loop can take their place. That saves the compiler's
//! time, and keeps the kernel in the cache of instructions.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::Sharing;
use crate::graph::Axes;
use crate::plan::group::{MemberId, MemberKind, Pipeline};
use crate::plan::values::{Expr, ExprId, Values};

/// Steps use two sets of shared arrays in turn, and the first may differ from the rest.
const MAX_PERIODS_BEFORE: usize = 3;

#[derive(Clone, Debug)]
pub(crate) struct Rounds {
    /// The stages of the first round. Those of the others follow them, and are left out.
    pub stages: Range<usize>,
    pub count: usize,
    /// Each member that the first round reads from before it, and what the second reads in its place.
    pub carried: BTreeMap<MemberId, MemberId>,
    /// For each of those, what it has become after the last round.
    pub ends: BTreeMap<MemberId, MemberId>,
}

impl Rounds {
    /// Those that leave out the most.
    pub(super) fn find(values: &Values, pipeline: &Pipeline, sharing: &Sharing) -> Option<Self> {
        let (count, mut best) = (pipeline.stages.list.len(), None::<Self>);
        for period in 1..=count / 2 {
            for first in 0..=(MAX_PERIODS_BEFORE * (period + 1)).min(count - 2 * period) {
                if best.as_ref().is_none_or(|best| best.left_out().len() < count - first - period) {
                    let found =
                        Matcher { values, pipeline, sharing, next: BTreeMap::new() }.rounds(first..first + period);
                    best = found.into_iter().chain(best).max_by_key(|it| it.left_out().len());
                }
            }
        }
        best
    }

    pub fn left_out(&self) -> Range<usize> {
        self.stages.end..self.stages.start + self.count * self.stages.len()
    }
}

struct Matcher<'a> {
    values: &'a Values,
    pipeline: &'a Pipeline,
    sharing: &'a Sharing,
    /// What stands for each member one round later.
    next: BTreeMap<MemberId, MemberId>,
}

impl Matcher<'_> {
    fn rounds(mut self, round: Range<usize>) -> Option<Rounds> {
        let (Pipeline { body, stages, .. }, period) = (self.pipeline, round.len());
        let matched = (round.start..stages.list.len() - period).take_while(|&it| self.stages_match(it, it + period));
        let count = Some(1 + matched.count() / period).filter(|&count| count > 1)?;

        let is_before = |member: MemberId, stage: usize| stages.of[member.0].is_none_or(|own| own < stage);
        let reads = stages.list[round.clone()].iter().flat_map(|stage| stage.reads(body));
        let inputs = reads.filter(|&(read, _)| is_before(read, round.start));
        let all: BTreeMap<_, _> =
            inputs.map(|(read, _)| Some((read, *self.next.get(&read)?))).collect::<Option<_>>()?;
        let is_at_hand =
            |&next: &MemberId| all.contains_key(&next) || stages.of[next.0].is_some_and(|it| round.contains(&it));
        all.values().all(is_at_hand).then_some(())?;

        let carried = BTreeMap::from_iter(all.into_iter().filter(|(input, next)| input != next));
        let end =
            |&input: &MemberId| Some((input, (0..count).try_fold(input, |member, _| self.next.get(&member).copied())?));
        let rounds = Rounds { ends: carried.keys().map(end).collect::<Option<_>>()?, stages: round, count, carried };
        let outlives =
            |member: MemberId| is_before(member, rounds.stages.start) || rounds.ends.values().any(|&end| end == member);
        let mut later = stages.list[rounds.left_out().end..].iter().flat_map(|stage| stage.reads(body));
        later.all(|(read, _)| outlives(read) || !is_before(read, rounds.left_out().end)).then_some(rounds)
    }

    fn stages_match(&mut self, earlier: usize, later: usize) -> bool {
        let (Pipeline { body, stages, .. }, sharing) = (self.pipeline, self.sharing);
        let [a, b] = [earlier, later].map(|number| &stages.list[number]);
        let is_plain =
            a.sinks(body).chain(b.sinks(body)).next().is_none() && sharing.waits[earlier] == sharing.waits[later];
        let mut pairs = a.members.iter().zip(&b.members);
        is_plain && a.members.len() == b.members.len() && pairs.all(|(&a, &b)| self.members_match(a, b))
    }

    fn members_match(&mut self, a: MemberId, b: MemberId) -> bool {
        let body = &self.pipeline.body;
        let is_same_work = match (&body[a].kind, &body[b].kind) {
            _ if body[a].injection.is_some() || body[b].injection.is_some() || body.wrapped_source(a).is_some() => {
                false
            }
            (MemberKind::Formula(a), MemberKind::Formula(b)) => self.exprs_match(*a, *b, &mut HashSet::new()),
            (
                MemberKind::Edges { source, rules, extent },
                MemberKind::Edges { source: its, rules: others, extent: same },
            ) => {
                let mut rules_match = rules.iter().zip(others).map(|(a, b)| {
                    a.map_fill(drop) == b.map_fill(drop) && a.fill().zip(b.fill()).is_none_or(|(a, b)| self.pair(a, b))
                });
                extent == same && rules.len() == others.len() && rules_match.all(|it| it) && self.pair(*source, *its)
            }
            _ => false,
        };
        is_same_work && self.pair(a, b)
    }

    fn exprs_match(&mut self, a: ExprId, b: ExprId, seen: &mut HashSet<(ExprId, ExprId)>) -> bool {
        let (exprs, body, bytes) = (&self.values.exprs, &self.pipeline.body, &self.sharing.bytes);
        if !seen.insert((a, b)) {
            return true;
        }
        let is_same_operation = match (&exprs[a], &exprs[b]) {
            (&Expr::Read { value, axes, offset }, &Expr::Read { value: other, axes: its, offset: same })
                if axes != Axes::NONE =>
            {
                (axes, offset) == (its, same) && self.pair(body.member_of(value), body.member_of(other))
            }
            (Expr::Apply(op, _), Expr::Apply(other, _)) => op == other,
            (Expr::Region(region, result, _), Expr::Region(other, its, _)) => (region, result) == (other, its),
            _ => a == b,
        };
        let mut operands = exprs[a].operands().iter().zip(exprs[b].operands());
        is_same_operation
            && exprs.ty(a) == exprs.ty(b)
            && bytes.computes(exprs, a) == bytes.computes(exprs, b)
            && operands.all(|(&a, &b)| self.exprs_match(a, b, seen))
    }

    /// Lets `b` stand for `a`, if both lie in the same places and nothing else does.
    fn pair(&mut self, a: MemberId, b: MemberId) -> bool {
        let (body, sharing) = (&self.pipeline.body, self.sharing);
        let places = |it: MemberId| (body[it].ty, sharing.width(it), sharing.rims.get(&it), sharing.imaged.get(&it));
        // A round hands on a work-item's own units, and not those that it has fetched.
        let can_move = a == b || [a, b].iter().all(|it| !sharing.fetched.contains_key(it));
        can_move && places(a) == places(b) && *self.next.entry(a).or_insert(b) == b
    }
}
