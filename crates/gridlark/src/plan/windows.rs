//! Hides a GPU's memory latency. Each work-item loads its own column of a field one turn before any stage needs it, and
//! keeps the latest rows in registers. Reads beside or behind those find the row in the cache.

use super::body::{Body, MemberId};
use super::stages::Stages;
use super::strips::Strips;
use super::values::ValueId;
use crate::graph::Bounds;

/// With many fields a work-item has loads enough in flight, and no registers to spare.
const MAX_WINDOWS: usize = 12;

#[derive(Debug)]
pub(crate) struct Window {
    pub member: MemberId,
    pub field: ValueId,
    /// That of the newest row which a stage reads.
    pub lead: i64,
    pub rows: usize,
    /// Where the field is read.
    pub margin: Bounds,
}

pub(super) fn open_windows(body: &Body, stages: &Stages, strips: &Strips, most_rows: usize) -> Vec<Window> {
    let window = |(member, field): (MemberId, ValueId)| {
        let straight = strips.reads_of(member, body, stages).filter(|&(offset, ..)| !strips.is_sideways(offset));
        let (leads, margins): (Vec<i64>, Vec<Bounds>) = straight.map(|(_, lead, margin)| (lead, margin)).unzip();
        let margin = margins.into_iter().fold(Bounds::EMPTY, Bounds::hull);
        let lead = *leads.iter().max()?;
        let rows = leads.iter().map(|older| (lead - older) as usize + 1).filter(|&rows| rows <= most_rows).max()?;
        Some(Window { member, field, lead, rows, margin })
    };
    let windows: Vec<Window> = body.loads().filter_map(window).collect();
    if windows.len() > MAX_WINDOWS { Vec::new() } else { windows }
}
