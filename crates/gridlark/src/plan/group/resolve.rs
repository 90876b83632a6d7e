//! The body that strips run, in which the selects on index ranges have been resolved.

use std::collections::BTreeMap;

use super::body::{GroupBody, MemberId, MemberKind, Sink};
use super::footprint::reach_from;
use crate::graph::{Bounds, Reducer};
use crate::plan::values::{Expr, ValueKind, Values};

impl GroupBody {
    /// What is left once the selects on index ranges are resolved, unless that changes nothing or leaves nothing.
    ///
    /// Also returns the points at which it gives the same results.
    pub(super) fn resolved(&self, values: &Values) -> Option<(Self, Bounds)> {
        let resolved = |id: MemberId| self[id].kind.formula().map(|_| values.resolved(self[id].value));
        if self.ids().all(|id| resolved(id).map(|it| it.expr) == self[id].kind.formula()) {
            return None;
        }
        let member_read = |(read, offset)| Some((*self.member_of.get(&read)?, offset));
        let reads_of = |id: MemberId| match resolved(id) {
            Some(it) => values.exprs.reads(it.expr).into_iter().filter_map(member_read).collect(),
            None => self[id].reads.clone(),
        };
        let adds_nothing = |sink: &&Sink| {
            matches!(values[sink.target].kind, ValueKind::Reduce { reducer: Reducer::Sum, .. })
                && resolved(sink.member).is_some_and(|it| values.exprs[it.expr] == Expr::Constant(0))
        };
        let (idle, busy): (Vec<&Sink>, Vec<&Sink>) = self.sinks.iter().partition(adds_nothing);
        let reach = reach_from(self, &self.sinks, reads_of);
        let mut within = self.ids().fold(self.cover, |within, id| match resolved(id) {
            Some(it) if !reach[id.0].is_empty() => within.overlap(it.within.shrunk(reach[id.0])),
            _ => within,
        });
        // The last vector may reach beyond the sinks, but those lanes hold don't-care values, and need no tile.
        if self.sinks.iter().all(|sink| sink.bounds.high[0] <= within.high[0]) {
            within.high[0] = self.cover.high[0];
        }

        let (sinks, members, member_of, ghost_rules) = Default::default();
        let mut core = Self {
            axes: self.axes,
            sinks,
            cover: self.cover,
            wraps_rows: self.wraps_rows,
            ghost_rules,
            members,
            member_of,
        };
        let (mut copies, reach) =
            (BTreeMap::new(), if idle.is_empty() { reach } else { reach_from(self, busy.clone(), reads_of) });
        for id in self.ids().filter(|id| !reach[id.0].is_empty()) {
            let kind = match &self[id].kind {
                MemberKind::Load(field) => MemberKind::Load(*field),
                MemberKind::Formula(_) => MemberKind::Formula(values.resolved(self[id].value).expr),
                MemberKind::Edges { source, rules, extent } => {
                    let rules = rules.iter().map(|rule| rule.map_fill(|fill| copies[&fill])).collect();
                    MemberKind::Edges { source: copies[source], rules, extent: *extent }
                }
            };
            let reads = reads_of(id).into_iter().map(|(read, offset)| (copies[&read], offset)).collect();
            copies.insert(id, core.push(values, self[id].value, kind, reads));
        }
        core.member_of = self.member_of.iter().filter_map(|(&value, old)| Some((value, *copies.get(old)?))).collect();
        core.sinks = busy.into_iter().map(|sink| Sink { member: copies[&sink.member], ..*sink }).collect();
        (!core.sinks.is_empty()).then_some((core, within))
    }
}
