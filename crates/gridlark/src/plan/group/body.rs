//! What one fused kernel does: the values that it loads or computes, and where its results go.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use crate::graph::{AXES, Axes, Bounds, EdgeKind, EdgeRule, Offset, Side, Type};
use crate::plan::assignment::{Assignment, KernelKey};
use crate::plan::rounding::{round_down, round_up};
use crate::plan::values::{Expr, ExprId, Injection, ResultGroup, ValueId, ValueKind, Values};
use crate::plan::{Planner, Target};

/// A member reads only older ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct MemberId(pub usize);

/// A value as one kernel sees it. Whatever is computed is computed along all of the kernel's axes.
#[derive(Debug)]
pub(crate) struct Member {
    pub kind: MemberKind,
    pub ty: Type,
    /// Scalars are not members, and are not listed.
    pub reads: Vec<(MemberId, Offset)>,
    /// What it loads, computes or applies rules to.
    pub value: ValueId,
    /// If it computes a result of a region.
    pub result_group: Option<ResultGroup>,
    /// If it computes a formula that has one. The amounts are not members either.
    pub injection: Option<Injection>,
}

#[derive(Debug)]
pub(crate) enum MemberKind {
    Load(ValueId),
    Formula(ExprId),
    Edges { source: MemberId, rules: Vec<EdgeRule<MemberId>>, extent: Bounds },
}

/// Reduces a formula's points inside `bounds` to the scalar `target`, or else stores them as that field. A store covers
/// the whole of the body's cover, so it leaves don't-care values in the padding.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sink {
    pub member: MemberId,
    pub target: ValueId,
    pub bounds: Bounds,
}

/// A sink, before there is a body: the value that it takes, its target and its bounds.
pub(in crate::plan) type GroupOutput = (ValueId, ValueId, Bounds);

#[derive(Debug)]
pub(crate) struct GroupBody {
    pub axes: Axes,
    pub sinks: Vec<Sink>,
    /// Holds the bounds of every sink, in whole vectors.
    pub cover: Bounds,
    /// Whether loads wrap their own indices round a periodic x axis. In 3-D, the ghosts at the ends of the rows would be
    /// very many short accesses to a GPU's memory.
    pub wraps_rows: bool,
    /// The rules that the padding of some loaded fields must hold, outermost first.
    pub(super) ghost_rules: BTreeMap<ValueId, Vec<EdgeRule<ExprId>>>,
    pub(super) members: Vec<Member>,
    pub(super) member_of: BTreeMap<ValueId, MemberId>,
}

/// What each kernel has to store or reduce.
pub(in crate::plan) fn group_outputs(
    values: &Values,
    assignment: &Assignment,
) -> BTreeMap<KernelKey, Vec<GroupOutput>> {
    let mut outputs: BTreeMap<KernelKey, Vec<GroupOutput>> = BTreeMap::new();
    for id in values.ids() {
        let (source, bounds) = match (&values[id].kind, values[id].axes == Axes::NONE) {
            (ValueKind::Reduce { source, over, .. }, true) if !values.collapses(id) => (*source, *over),
            (ValueKind::Sample { source, .. }, _) => (*source, values[*source].owned),
            // An edge value that no point ever takes still needs memory to be read from.
            (ValueKind::Formula(_), false) if assignment.is_stored[id.0] && values[id].demand.is_empty() => {
                (id, Bounds::POINT.shifted(values[id].owned.low))
            }
            (ValueKind::Formula(_), false) if assignment.is_stored[id.0] => (id, values[id].demand),
            _ => continue,
        };
        outputs.entry(assignment.kernel_of[source.0]).or_default().push((source, id, bounds));
    }
    outputs
}

impl Member {
    pub fn refills(&self) -> bool {
        self.result_group.is_some_and(|result_group| result_group.refills)
    }

    pub fn is_region(&self) -> bool {
        self.result_group.is_some()
    }

    pub fn is_long(&self) -> bool {
        self.result_group.is_some_and(|result_group| result_group.is_long)
    }
}

impl MemberKind {
    pub fn formula(&self) -> Option<ExprId> {
        if let Self::Formula(expr) = self { Some(*expr) } else { None }
    }
}

impl GroupBody {
    pub(in crate::plan) fn new(
        planner: &Planner,
        assignment: &Assignment,
        key: KernelKey,
        outputs: &[GroupOutput],
        with_ghosts: bool,
    ) -> Self {
        let values = planner.values;
        let is_loaded = |id: ValueId| {
            assignment.is_stored[id.0]
                && (assignment.kernel_of[id.0] != key || !matches!(values[id].kind, ValueKind::Formula(_)))
        };
        let (mut ghost_rules, mut ghosted) = (BTreeMap::new(), BTreeMap::new());
        let (mut needed, mut pending) = (BTreeSet::new(), outputs.iter().map(|output| output.0).collect::<Vec<_>>());
        while let Some(id) = pending.pop() {
            let is_amount = values[id].axes.is_points() && !key.axes.is_points();
            if values[id].axes == Axes::NONE || is_amount || !needed.insert(id) || is_loaded(id) {
                continue;
            }
            // A field's padding holds one set of rules at a time.
            if let ValueKind::Edges { source, .. } = values[id].kind
                && with_ghosts
                && is_loaded(source)
                && !ghost_rules.contains_key(&source)
                && let Some(rules) = writable_rules(values, id)
            {
                ghost_rules.insert(source, rules);
                ghosted.insert(id, source);
                pending.push(source);
            } else {
                pending.extend(values[id].reads.iter().map(|&(read, _)| read));
            }
        }

        let mut cover = outputs.iter().fold(Bounds::EMPTY, |cover, output| cover.hull(output.2));
        if key.axes.has(0) {
            cover = cover.with_axis(0, round_down(cover.low[0], planner.lanes), round_up(cover.high[0], planner.lanes));
        }
        let (sinks, members, member_of) = Default::default();
        let wraps_rows = with_ghosts && !planner.target.has_vectors() && values.shape.rank == AXES;
        let mut body = Self { axes: key.axes, sinks, cover, wraps_rows, ghost_rules, members, member_of };
        for id in needed {
            let member = match ghosted.get(&id) {
                Some(&source) => body.member_of(source),
                None if is_loaded(id) => body.load(values, id, with_ghosts),
                None => body.compute(values, id),
            };
            body.member_of.insert(id, member);
        }
        let sink = |&(source, target, bounds)| Sink { member: body.member_of(source), target, bounds };
        body.sinks = outputs.iter().map(sink).collect();
        body
    }

    /// Whether a kernel can take all of its fields, and scratch too.
    pub(in crate::plan) fn fits(&self, target: &Target) -> bool {
        self.loads().count() + self.amounts().count() + self.sinks.len() < target.max_fields()
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = MemberId> + use<> {
        (0..self.len()).map(MemberId)
    }

    pub fn member_of(&self, value: ValueId) -> MemberId {
        self.member_of[&value]
    }

    /// What `member` is wherever no edge rule applies.
    pub fn without_rules(&self, mut member: MemberId) -> MemberId {
        while let MemberKind::Edges { source, .. } = self[member].kind {
            member = source;
        }
        member
    }

    /// The field that `member` repeats along the periodic axes, if that is what it does.
    pub fn wrapped_source(&self, member: MemberId) -> Option<MemberId> {
        let MemberKind::Edges { source, rules, .. } = &self[member].kind else { return None };
        rules.first().is_some_and(|rule| rule.kind == EdgeKind::Wrap).then_some(*source)
    }

    pub fn loads(&self) -> impl Iterator<Item = (MemberId, ValueId)> {
        self.ids().filter_map(|id| if let MemberKind::Load(value) = self[id].kind { Some((id, value)) } else { None })
    }

    /// Whether it injects or samples at fixed points.
    pub fn meets_points(&self, values: &Values) -> bool {
        let samples = |sink: &Sink| matches!(values[sink.target].kind, ValueKind::Sample { .. });
        self.members.iter().any(|member| member.injection.is_some()) || self.sinks.iter().any(samples)
    }

    /// The fields on points that it injects.
    pub fn amounts(&self) -> impl Iterator<Item = ValueId> {
        self.members.iter().flat_map(|member| &member.injection).flat_map(|it| &it.amounts).copied()
    }

    /// Memory holds one period. Formulas of wrapped loads are periodic without a rule of their own.
    fn load(&mut self, values: &Values, id: ValueId, with_ghosts: bool) -> MemberId {
        let (value, shape) = (&values[id], values.shape);
        let source = self.push(values, id, MemberKind::Load(id), Vec::new());
        let periodic: Vec<usize> = value.axes.iter().rev().filter(|&axis| shape.repeats(value.axes, axis)).collect();
        if periodic.is_empty() {
            return source;
        }
        if with_ghosts && ends_at_extent(values, id) {
            let in_ghosts = wraps(&periodic).filter(|rule| rule.axis > 0 || !self.wraps_rows);
            self.ghost_rules.entry(id).or_default().extend(in_ghosts);
            return source;
        }
        let kind = MemberKind::Edges { source, rules: wraps(&periodic).collect(), extent: value.extent };
        self.push(values, id, kind, vec![(source, [0; 3])])
    }

    fn compute(&mut self, values: &Values, id: ValueId) -> MemberId {
        let kind = match &values[id].kind {
            ValueKind::Formula(expr) => MemberKind::Formula(*expr),
            ValueKind::Edges { source, rules } => MemberKind::Edges {
                source: self.member_of(*source),
                rules: rules.iter().map(|rule| rule.map_fill(|fill| self.member_of(fill))).collect(),
                extent: values[id].extent,
            },
            _ => unreachable!("inputs and reductions are always in memory"),
        };
        let reads = values[id].reads.iter().filter_map(|(read, offset)| Some((*self.member_of.get(read)?, *offset)));
        self.push(values, id, kind, reads.collect())
    }

    pub(super) fn push(
        &mut self,
        values: &Values,
        value: ValueId,
        kind: MemberKind,
        reads: Vec<(MemberId, Offset)>,
    ) -> MemberId {
        let result_group = kind.formula().and(values[value].result_group);
        let injection = kind.formula().and(values[value].injection.clone());
        self.members.push(Member { kind, ty: values[value].ty, reads, value, result_group, injection });
        MemberId(self.members.len() - 1)
    }
}

/// Whether the padding of a stored value is free. A formula may have points of its own out there.
fn ends_at_extent(values: &Values, id: ValueId) -> bool {
    !matches!(values[id].kind, ValueKind::Formula(_)) || values[id].extent.holds(values[id].demand)
}

/// The rules of the ruled value `id`, if they can be written beside its source.
fn writable_rules(values: &Values, id: ValueId) -> Option<Vec<EdgeRule<ExprId>>> {
    let ValueKind::Edges { source, rules } = &values[id].kind else { return None };
    let has_room = values[*source].extent == values[id].extent && ends_at_extent(values, *source);
    let uniform = |fill: ValueId| {
        let ValueKind::Formula(expr) = values[fill].kind else { return None };
        matches!(values.exprs[expr], Expr::Constant(_) | Expr::Read { axes: Axes::NONE, .. }).then_some(expr)
    };
    let can_fill = rules.iter().filter_map(EdgeRule::fill).all(|fill| uniform(fill).is_some());
    let plain = |rule: &EdgeRule<ValueId>| rule.map_fill(|fill| uniform(fill).expect("it was checked"));
    (has_room && can_fill).then(|| rules.iter().map(plain).collect())
}

pub(super) fn wraps<Fill>(axes: &[usize]) -> impl Iterator<Item = EdgeRule<Fill>> {
    axes.iter().flat_map(|&axis| [Side::Low, Side::High].map(|side| EdgeRule { axis, side, kind: EdgeKind::Wrap }))
}

impl Index<MemberId> for GroupBody {
    type Output = Member;

    fn index(&self, id: MemberId) -> &Member {
        &self.members[id.0]
    }
}
