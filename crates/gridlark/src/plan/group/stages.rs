//! Sorts a kernel's members into stages: loops whose members pass values to each other in registers.
//!
//! A read at an offset, or through an edge rule, puts the reader on a higher level. Members of one level that read each
//! other form a cluster. A cluster runs `lead` rows ahead of the results, and clusters with equal leads share a stage.

use std::collections::{BTreeMap, BTreeSet};

use super::body::{GroupBody, MemberId, MemberKind, Sink};
use crate::graph::Offset;

#[derive(Debug)]
pub(crate) struct Stage {
    /// Formulas in ascending order, or else one ruled value.
    pub members: Vec<MemberId>,
    /// A stage reads only stages of lower levels.
    pub level: usize,
    pub lead: i64,
}

#[derive(Debug)]
pub(crate) struct Stages {
    /// By ascending level.
    pub list: Vec<Stage>,
    /// Each member's stage. Loads have none.
    pub of: Vec<Option<usize>>,
    /// Whether a member is read by a later stage.
    pub is_kept: Vec<bool>,
    /// The axis that the leads count along.
    pub walk: usize,
}

impl Stage {
    pub fn has(&self, member: MemberId) -> bool {
        self.members.binary_search(&member).is_ok()
    }

    pub fn reads(&self, body: &GroupBody) -> impl Iterator<Item = (MemberId, Offset)> {
        self.members.iter().flat_map(|&member| &body[member].reads).copied()
    }

    /// Whether it is one long loop, whose points can be taken in any order.
    pub fn refills(&self, body: &GroupBody) -> bool {
        body[self.members[0]].refills() && self.sinks(body).next().is_none()
    }

    pub fn has_long_loop(&self, body: &GroupBody) -> bool {
        self.members.iter().any(|&member| body[member].is_long())
    }

    /// The sinks that it feeds.
    pub fn sinks<'a>(&self, body: &'a GroupBody) -> impl Iterator<Item = &'a Sink> {
        body.sinks.iter().filter(|sink| self.has(sink.member))
    }
}

impl Stages {
    pub fn kept_by(&self, stage: &Stage) -> impl Iterator<Item = MemberId> {
        stage.members.iter().copied().filter(|member| self.is_kept[member.0])
    }
}

/// Computing a value late saves keeping it, unless that means keeping all that it is made of.
pub(super) fn form_stages(body: &GroupBody, walk: usize) -> Stages {
    let [late, early] = [true, false].map(|defers| sort_into_stages(body, &levels(body, defers), walk));
    std::cmp::min_by_key(late, early, |stages| stages.is_kept.iter().filter(|&&is_kept| is_kept).count())
}

fn sort_into_stages(body: &GroupBody, levels: &[usize], walk: usize) -> Stages {
    let cluster = clusters(body, levels);
    let mut computed: Vec<MemberId> = body.ids().filter(|&id| !matches!(body[id].kind, MemberKind::Load(_))).collect();
    computed.sort_by_key(|id| levels[id.0]);

    let mut lead = vec![i64::MIN; body.len()];
    let mut serves_interior = vec![false; body.len()];
    for sink in &body.sinks {
        (lead[cluster[sink.member.0]], serves_interior[cluster[sink.member.0]]) = (0, true);
    }
    for &id in computed.iter().rev() {
        let own = cluster[id.0];
        for &(read, offset) in &body[id].reads {
            let is_fill = matches!(body[id].kind, MemberKind::Edges { source, .. } if source != read);
            lead[cluster[read.0]] = lead[cluster[read.0]].max(lead[own] + offset[walk]);
            serves_interior[cluster[read.0]] |= serves_interior[own] && !is_fill;
        }
    }

    // What only reduces fields in memory joins the first stage of formulas, which most often loads them anyway.
    let reads = body.ids().flat_map(|id| body[id].reads.iter().map(move |&(read, _)| [id, read]));
    let reads = reads.map(|pair| pair.map(|id| cluster[id.0])).filter(|[reader, read]| reader != read);
    let stored = body.sinks.iter().filter(|sink| sink.target == body[sink.member].value).map(|sink| sink.member);
    let regions = body.ids().filter(|&id| body[id].result_group.is_some());
    let fixed: BTreeSet<usize> =
        reads.map(|[_, read]| read).chain(stored.chain(regions).map(|id| cluster[id.0])).collect();
    let is_formula =
        |id: &MemberId| serves_interior[cluster[id.0]] && body[*id].kind.formula().is_some() && !body[*id].refills();
    let (free, others): (Vec<MemberId>, Vec<_>) = computed
        .iter()
        .copied()
        .filter(is_formula)
        .partition(|id| levels[id.0] == 1 && !fixed.contains(&cluster[id.0]));
    let mut levels = levels.to_vec();
    if let Some(&first) = others.first() {
        for id in free {
            (levels[id.0], lead[cluster[id.0]]) = (levels[first.0], lead[cluster[first.0]]);
        }
        computed.sort_unstable_by_key(|&id| (levels[id.0], id));
    }

    let mut stages: BTreeMap<_, Vec<MemberId>> = BTreeMap::new();
    for &id in &computed {
        let own = cluster[id.0];
        let alone = if body[id].refills() {
            Some(own)
        } else {
            matches!(body[id].kind, MemberKind::Edges { .. }).then_some(id.0)
        };
        stages.entry((levels[id.0], lead[own], serves_interior[own], alone)).or_default().push(id);
    }
    let list: Vec<Stage> =
        stages.into_iter().map(|((level, lead, ..), members)| Stage { members, level, lead }).collect();

    let (mut of, mut is_kept) = (vec![None; body.len()], vec![false; body.len()]);
    for (index, stage) in list.iter().enumerate() {
        stage.members.iter().for_each(|member| of[member.0] = Some(index));
    }
    for &id in &computed {
        for &(read, _) in &body[id].reads {
            is_kept[read.0] |= of[read.0].is_some() && of[read.0] != of[id.0];
        }
    }
    Stages { list, of, is_kept, walk }
}

/// Whether `reader` can take `read` from a register.
fn is_local(body: &GroupBody, reader: MemberId, read: MemberId, offset: Offset) -> bool {
    offset == [0; 3]
        && [reader, read].iter().all(|&id| matches!(body[id].kind, MemberKind::Formula(_)) && !body[id].refills())
}

/// As low as possible. If it `defers`, a member that is only read in place joins its first reader.
fn levels(body: &GroupBody, defers: bool) -> Vec<usize> {
    let mut levels: Vec<usize> = Vec::with_capacity(body.len());
    let mut is_read_in_place: Vec<bool> = body.ids().map(|id| defers && body[id].result_group.is_none()).collect();
    for id in body.ids() {
        let mut level = usize::from(!matches!(body[id].kind, MemberKind::Load(_)));
        for &(read, offset) in &body[id].reads {
            let is_local = is_local(body, id, read, offset);
            is_read_in_place[read.0] &= is_local;
            level = level.max(levels[read.0] + usize::from(!is_local));
        }
        levels.push(level);
    }
    let mut first_reader: Vec<Option<usize>> = vec![None; body.len()];
    for id in body.ids().rev() {
        if let (true, Some(level)) = (is_read_in_place[id.0], first_reader[id.0]) {
            levels[id.0] = level;
        }
        for &(read, _) in &body[id].reads {
            first_reader[read.0] = Some(first_reader[read.0].map_or(levels[id.0], |first| first.min(levels[id.0])));
        }
    }
    levels
}

/// Names each member's cluster by one of its members.
fn clusters(body: &GroupBody, levels: &[usize]) -> Vec<usize> {
    fn root(parents: &mut [usize], mut member: usize) -> usize {
        while parents[member] != member {
            parents[member] = parents[parents[member]];
            member = parents[member];
        }
        member
    }
    let (mut parents, mut first_results) = (Vec::from_iter(0..body.len()), BTreeMap::new());
    for id in body.ids() {
        let sibling = body[id].result_group.map(|result_group| *first_results.entry(result_group).or_insert(id));
        let others = body[id].reads.iter().map(|&(read, _)| read).chain(sibling);
        for other in others.filter(|other| levels[other.0] == levels[id.0]) {
            let theirs = root(&mut parents, other.0);
            parents[theirs] = root(&mut parents, id.0);
        }
    }
    (0..body.len()).map(|member| root(&mut parents, member)).collect()
}
