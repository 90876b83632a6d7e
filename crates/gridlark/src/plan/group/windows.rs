//! Hides a GPU's memory latency. Each work-item loads its own column of a field one turn before any stage needs it, and
//! keeps the latest rows in registers. Reads beside or behind those find the row in the cache.

use super::body::{Body, MemberId};
use super::stages::Stages;
use super::strips::{Read, Strips};
use crate::graph::Bounds;
use crate::plan::values::ValueId;

/// With many fields a work-item has loads enough in flight, and no registers to spare.
const MAX_WINDOWS: usize = 12;
/// Windows may always be this deep, and deeper if together they stay within `ALL_ROWS`.
const MAX_ROWS: usize = 3;
const ALL_ROWS: usize = 27;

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

pub(super) fn open_windows(body: &Body, stages: &Stages, strips: &Strips, most_rows: Option<u8>) -> Vec<Window> {
    let most_rows = most_rows.map_or(MAX_ROWS.max(ALL_ROWS / body.loads().count().max(1)), usize::from);
    let all_reads = strips.reads(body, stages);
    let window = |(member, field): (MemberId, ValueId)| {
        let mut reads = all_reads[member.0].clone();
        reads.retain(|read| !strips.is_sideways(read.offset));
        let lead = reads.iter().map(|read| read.lead).max()?;
        reads.retain(|read| lead - read.lead < most_rows as i64);
        let rows = reads.iter().map(|read| (lead - read.lead) as usize + 1).max()?;
        Some(Window { member, field, lead, rows, margin: Read::hull(&reads) })
    };
    let windows: Vec<Window> = body.loads().filter_map(window).collect();
    if windows.len() > MAX_WINDOWS || body.loads().count() > 2 * MAX_WINDOWS { Vec::new() } else { windows }
}
