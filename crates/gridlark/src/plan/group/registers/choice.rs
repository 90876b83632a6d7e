//! Decides between register tiles and the strips that they would replace.

use super::RegisterTiles;
use super::shapes::cut_register_tiles;
use crate::graph::AXES;
use crate::plan::Planner;
use crate::plan::group::ghosts::plan_ghosts;
use crate::plan::group::{Group, GroupBody, Pipeline, Tiles};

/// In 3-D, tiles that overlap fetch short pieces of many rows, and take longer than the cost model says. So they must
/// promise this share of the strips' time.
const OVERLAPPING_SHARE: f64 = 0.8;

impl Group {
    /// Register tiles have no task lists, so they cannot sleep or make bands.
    pub(in crate::plan::group) fn or_in_registers(self, planner: &Planner, body: impl Fn(bool) -> GroupBody) -> Self {
        let Planner { values, target, choices, .. } = *planner;
        let is_possible = !target.has_vectors() && !planner.sleeps && !planner.in_place;
        let is_likely = planner.purpose.is_steps() && self.core().stages.list.len() > 1 && !choices.names_strips();
        if !is_possible || !values.shape.is_filled_by(self.whole.body.axes) || !choices.registers.unwrap_or(is_likely) {
            return self;
        }
        // Ghosts cost a launch, but spare the tiles the rules of the fields that they load.
        let ghosted = (choices.ghosts != Some(false)).then(|| body(true));
        let ghosted = ghosted.and_then(|it| plan_ghosts(planner, &it).filter(|it| !it.is_empty()).zip(Some(it)));
        let plain = (choices.ghosts != Some(true) || ghosted.is_none()).then(|| (Vec::new(), body(false)));
        let options = plain.into_iter().chain(ghosted).filter_map(|(ghosts, body)| {
            let (whole, estimator) = (Pipeline::new(planner, body, values.walk()), self.estimator(planner));
            let (tiles, seconds) = cut_register_tiles(&estimator, &whole)?;
            Some((seconds + estimator.ghost_seconds(&ghosts), whole, ghosts, tiles))
        });
        let best = options.min_by(|a, b| a.0.total_cmp(&b.0));
        let pays = |seconds: f64, tiles: &RegisterTiles| {
            let is_doubtful = self.is_out_of_cache && values.shape.rank == AXES && tiles.size != tiles.frame();
            seconds < if is_doubtful { OVERLAPPING_SHARE } else { 1.0 } * self.seconds
        };
        match best.filter(|(seconds, .., tiles)| choices.registers.is_some() || pays(*seconds, tiles)) {
            Some((seconds, whole, ghosts, tiles)) => Self {
                whole,
                core: None,
                ghosts,
                strips: None,
                tiles: Tiles { classes: Vec::new(), slots: Vec::new() },
                register_tiles: Some(tiles),
                seconds,
                wants_strips: false,
                ..self
            },
            None => self,
        }
    }
}
