//! Tiles that span the grid from edge to edge, for a CPU. They suit a short x axis, where strips would find no interior,
//! and the members of an ensemble, which never read each other.
//!
//! Such a tile has no halo along the axes that it spans. Each stage runs on the extent alone, and the edge values are then
//! written around it in its own slot. Along a periodic axis, that takes a wrap rule on each formula that is read beside a point.

use std::collections::BTreeMap;

use super::Group;
use super::body::{GroupBody, Member, MemberId, MemberKind, wraps};
use super::footprint::{halo, interior};
use super::pipeline::Pipeline;
use super::tiles::{Tiles, cut_tiles, slots};
use crate::graph::{AXES, Axes, Bounds, EdgeRule};
use crate::plan::cost::Estimator;
use crate::plan::size_class::MIN_SIDE;
use crate::plan::values::Values;
use crate::plan::{Choices, Planner};

/// A few slots of this many points stay in the first cache.
const TILE_POINTS: i64 = 1024;
/// Along an axis that it does not span, a tile is at least this many times as long as its halos.
const HALOS_IN_TILE: i64 = 8;

/// Calling a function for each row of at most so many points takes several per cent of the time.
const SHORT_ROW: i64 = 128;

impl Group {
    pub fn has_short_rows(&self) -> bool {
        self.spans.is_some() && self.whole.body.has_short_rows()
    }

    pub(super) fn or_spanning(
        self,
        planner: &Planner,
        body: impl FnOnce() -> GroupBody,
        nominal: Option<&Self>,
    ) -> Self {
        let spans = nominal.map_or_else(|| spanned_axes(planner, &self.whole.body), |it| it.spans);
        let Some(axes) = spans else { return self };
        let whole = Pipeline::new(planner, body().with_wrapped_formulas(planner.values, axes), planner.values.walk());
        let tiles = cut_spanning_tiles(planner, &whole, axes);
        let estimator = Estimator::new(planner, &whole, self.is_out_of_cache, self.streams);
        let seconds = estimator.spanning_seconds(&tiles, self.bytes);
        let is_settled = nominal.is_some() || planner.choices.spanning_tiles.is_some() || self.strips.is_none();
        if !is_settled && seconds >= self.seconds {
            return self;
        }
        Self { whole, core: None, ghosts: Vec::new(), strips: None, tiles, spans, seconds, wants_strips: false, ..self }
    }
}

/// The axes that tiles would span, unless they are not worth a try.
fn spanned_axes(planner: &Planner, body: &GroupBody) -> Option<Axes> {
    let Planner { values, target, choices, .. } = *planner;
    let last = values.shape.rank - 1;
    let is_possible = target.has_vectors() && !planner.sleeps && !planner.in_place;
    if !is_possible || last == 0 || !values.shape.is_filled_by(body.axes) {
        return None;
    }
    let (halo, cover) = (halo(body), body.cover);
    let has_members = halo.length(last) == 1 && halo != Bounds::POINT;
    let is_likely = match has_members {
        true => 8 * cover.with_axis(last, 0, 1).wide_count() <= target.private_cache_bytes as u128 / 4,
        false => cover.length(0) < MIN_SIDE && cover.length(last) >= MIN_SIDE && halo.length(0) > 1,
    };
    let axes = Axes::first(if has_members { last } else { 1 });
    choices.spanning_tiles.unwrap_or(is_likely && !choices.names_strips()).then_some(axes)
}

impl GroupBody {
    pub(in crate::plan) fn has_short_rows(&self) -> bool {
        self.cover.length(0) <= SHORT_ROW
    }

    /// Formulas are periodic already. The rules spare a tile from computing them beyond one period of the `axes`.
    fn with_wrapped_formulas(mut self, values: &Values, axes: Axes) -> Self {
        let old = std::mem::take(&mut self.members);
        let mut is_read_aside = vec![false; old.len()];
        for member in &old {
            let has_rules = matches!(member.kind, MemberKind::Edges { .. });
            for (read, offset) in &member.reads {
                is_read_aside[read.0] |= has_rules || axes.iter().any(|axis| offset[axis] != 0);
            }
        }
        // Each member's copy, and what its readers take.
        let (mut copies, mut seen) = (Vec::new(), Vec::<MemberId>::new());
        for (Member { mut kind, reads, value, .. }, is_read_aside) in old.into_iter().zip(is_read_aside) {
            if let MemberKind::Edges { source, rules, .. } = &mut kind {
                *source = seen[source.0];
                rules.iter_mut().for_each(|rule| *rule = rule.map_fill(|fill| seen[fill.0]));
            }
            let periodic = Vec::from_iter(axes.iter().filter(|&axis| values.shape.repeats(values[value].axes, axis)));
            let is_wrapped = is_read_aside && kind.formula().is_some() && !periodic.is_empty();
            let reads = reads.into_iter().map(|(read, offset)| (seen[read.0], offset)).collect();
            let source = self.push(values, value, kind, reads);
            let wrapped = MemberKind::Edges { source, rules: wraps(&periodic).collect(), extent: values[value].extent };
            copies.push(source);
            seen.push(if is_wrapped { self.push(values, value, wrapped, vec![(source, [0; AXES])]) } else { source });
        }
        self.member_of.values_mut().for_each(|member| *member = seen[member.0]);
        self.sinks.iter_mut().for_each(|sink| sink.member = copies[sink.member.0]);
        self
    }
}

fn cut_spanning_tiles(planner: &Planner, Pipeline { body, stages, .. }: &Pipeline, axes: Axes) -> Tiles {
    let (cover, halo) = (body.cover, halo(body));
    let section: i64 = axes.iter().map(|axis| cover.length(axis) + halo.length(axis) - 1).product();
    let others = (planner.values.shape.rank - axes.iter().count()) as f64;
    let side = ((TILE_POINTS / section) as f64).powf(1.0 / others) as i64;
    let size: [u16; AXES] =
        std::array::from_fn(|axis| side.max(HALOS_IN_TILE * (halo.length(axis) - 1)).clamp(1, u16::MAX.into()) as u16);
    let choices = &Choices { tile_size: planner.choices.tile_size.or(Some(size)), ..planner.choices.clone() };
    // An axis with no interior is one boundary from end to end.
    let without = |all: Bounds, axis: usize| all.with_axis(axis, cover.low[axis], cover.low[axis]);
    let interior = axes.iter().fold(interior(body, cover, planner.lanes), without);
    let mut tiles = cut_tiles(&Planner { choices, ..*planner }, body, stages, interior, false);
    tiles.slots = slots(body, stages, &ruled_in_place(planner.values, body));
    tiles
}

/// The ruled values that may take the slot of their formula, because nothing needs that where their rules apply.
fn ruled_in_place(values: &Values, body: &GroupBody) -> BTreeMap<MemberId, MemberId> {
    let mut by_source = BTreeMap::new();
    for id in body.ids() {
        let MemberKind::Edges { source, rules, extent } = &body[id].kind else { continue };
        let Bounds { low, high } = values[body[*source].value].useful;
        let spares = |rule: &EdgeRule<MemberId>| {
            [low[rule.axis], high[rule.axis] - 1].iter().all(|&end| !rule.applies(end, extent.high[rule.axis]))
        };
        let only_wraps = body[id].value == body[*source].value;
        if body[*source].kind.formula().is_some() && (only_wraps || rules.iter().all(spares)) {
            by_source.entry(*source).or_insert(id);
        }
    }
    by_source.into_iter().map(|(source, ruled)| (ruled, source)).collect()
}
