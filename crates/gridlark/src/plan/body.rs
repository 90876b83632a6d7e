//! What one fused kernel does: the values that it loads or computes, and where its results go.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

use super::expr::ExprId;
use super::homes::{Home, Homes};
use super::values::{Kind, ValueId, Values};
use crate::graph::{Axes, Bounds, EdgeKind, EdgeRule, Offset, Side, Type};

/// A member reads only older ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct MemberId(pub usize);

/// A value as one kernel sees it. Whatever is computed is computed along all of the kernel's axes.
#[derive(Debug)]
pub(crate) struct Member {
    pub role: Role,
    pub ty: Type,
    /// Scalars are not members, and are not listed.
    pub reads: Vec<(MemberId, Offset)>,
}

#[derive(Debug)]
pub(crate) enum Role {
    Load(ValueId),
    Formula(ExprId),
    Edges { source: MemberId, rules: Vec<EdgeRule<MemberId>>, extent: Bounds },
}

/// Takes a formula's points inside `bounds`, and stores them as `target` or, if that is a scalar, reduces them to it.
#[derive(Debug)]
pub(crate) struct Sink {
    pub member: MemberId,
    pub target: ValueId,
    pub bounds: Bounds,
}

#[derive(Debug)]
pub(crate) struct Body {
    pub axes: Axes,
    pub sinks: Vec<Sink>,
    /// Holds the bounds of every sink.
    pub cover: Bounds,
    members: Vec<Member>,
    member_of: BTreeMap<ValueId, MemberId>,
}

/// One body for each home that has something to store or reduce.
pub(super) fn gather_bodies(values: &Values, homes: &Homes) -> BTreeMap<Home, Body> {
    let demand = values.demand();
    let mut sinks: BTreeMap<Home, Vec<(ValueId, ValueId, Bounds)>> = BTreeMap::new();
    for id in values.ids() {
        let (source, bounds) = match (&values[id].kind, values[id].axes == Axes::NONE) {
            (Kind::Reduce { source, over, .. }, true) => (*source, *over),
            // An edge value that no point ever takes still needs memory to be read from.
            (Kind::Formula(_), false) if homes.is_stored[id.0] && demand[id.0].is_empty() => (id, Bounds::POINT),
            (Kind::Formula(_), false) if homes.is_stored[id.0] => (id, demand[id.0]),
            _ => continue,
        };
        sinks.entry(homes.of[source.0]).or_default().push((source, id, bounds));
    }
    sinks.into_iter().map(|(home, sinks)| (home, Body::new(values, homes, home, &sinks))).collect()
}

impl Body {
    fn new(values: &Values, homes: &Homes, home: Home, sinks: &[(ValueId, ValueId, Bounds)]) -> Self {
        let is_loaded = |id: ValueId| {
            homes.is_stored[id.0] && (homes.of[id.0] != home || !matches!(values[id].kind, Kind::Formula(_)))
        };
        let (mut needed, mut pending) = (BTreeSet::new(), sinks.iter().map(|sink| sink.0).collect::<Vec<_>>());
        while let Some(id) = pending.pop() {
            if values[id].axes != Axes::NONE && needed.insert(id) && !is_loaded(id) {
                pending.extend(values[id].reads.iter().map(|&(read, _)| read));
            }
        }

        let cover = sinks.iter().fold(Bounds::EMPTY, |cover, sink| cover.hull(sink.2));
        let mut body =
            Self { axes: home.axes, sinks: Vec::new(), cover, members: Vec::new(), member_of: BTreeMap::new() };
        for id in needed {
            let member = if is_loaded(id) { body.load(values, id) } else { body.compute(values, id) };
            body.member_of.insert(id, member);
        }
        let sink = |&(source, target, bounds)| Sink { member: body.member_of(source), target, bounds };
        body.sinks = sinks.iter().map(sink).collect();
        body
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
        while let Role::Edges { source, .. } = self[member].role {
            member = source;
        }
        member
    }

    pub fn loads(&self) -> impl Iterator<Item = (MemberId, ValueId)> {
        self.ids().filter_map(|id| if let Role::Load(value) = self[id].role { Some((id, value)) } else { None })
    }

    /// Memory holds one period. Formulas of wrapped loads are periodic without a rule of their own.
    fn load(&mut self, values: &Values, id: ValueId) -> MemberId {
        let value = &values[id];
        let source = self.push(Role::Load(id), value.ty, Vec::new());
        let periodic = value.axes.iter().rev().filter(|&axis| values.shape.periodic[axis]);
        let wrap = |axis| [Side::Low, Side::High].map(|side| EdgeRule { axis, side, kind: EdgeKind::Wrap });
        let rules: Vec<_> = periodic.flat_map(wrap).collect();
        if rules.is_empty() {
            return source;
        }
        self.push(Role::Edges { source, rules, extent: value.extent }, value.ty, vec![(source, [0; 3])])
    }

    fn compute(&mut self, values: &Values, id: ValueId) -> MemberId {
        let role = match &values[id].kind {
            Kind::Formula(expr) => Role::Formula(*expr),
            Kind::Edges { source, rules } => Role::Edges {
                source: self.member_of(*source),
                rules: rules.iter().map(|rule| rule.map_fill(|fill| self.member_of(fill))).collect(),
                extent: values[id].extent,
            },
            _ => unreachable!("inputs and reductions are always in memory"),
        };
        let reads = values[id].reads.iter().filter_map(|(read, offset)| Some((*self.member_of.get(read)?, *offset)));
        self.push(role, values[id].ty, reads.collect())
    }

    fn push(&mut self, role: Role, ty: Type, reads: Vec<(MemberId, Offset)>) -> MemberId {
        self.members.push(Member { role, ty, reads });
        MemberId(self.members.len() - 1)
    }
}

impl Index<MemberId> for Body {
    type Output = Member;

    fn index(&self, id: MemberId) -> &Member {
        &self.members[id.0]
    }
}
