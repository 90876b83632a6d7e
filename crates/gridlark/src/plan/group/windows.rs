//! Hides a GPU's memory latency. Each work-item loads its own column of a field one iteration before any stage needs
//! it, and keeps the latest rows in registers. Reads beside or behind those find the row in the cache.
//!
//! A read beyond the work-group's columns finds nothing there, and at the next barrier the whole group waits for it. So
//! the group may instead be as wide as its loads, and *share* one row of each window through a ring.

use super::body::MemberId;
use super::strips::{Read, Strips, Window};
use crate::plan::cost::Estimator;
use crate::plan::values::ValueId;

/// With many fields a work-item has loads enough in flight, and no registers to spare.
const MAX_WINDOWS: usize = 16;
const MAX_LOADS: usize = 24;
/// Windows may always be this deep, and deeper if together they stay within `ALL_ROWS`.
const MAX_ROWS: usize = 3;
const ALL_ROWS: usize = 27;
/// Sharing is meant to leave no load for a stage to wait for.
const MAX_SHARED_ROWS: usize = 6;

pub(super) fn open_windows(
    &Estimator { planner, body, stages, .. }: &Estimator,
    strips: &Strips,
    shares: bool,
) -> Vec<Window> {
    // Fields with fewer axes stay in the cache.
    let loads: Vec<_> = body.loads().filter(|&(_, field)| planner.values[field].axes == body.axes).collect();
    let usual = if shares { MAX_SHARED_ROWS } else { MAX_ROWS }.max(ALL_ROWS / loads.len().max(1));
    let (most_rows, all_reads) = (planner.choices.window_rows.map_or(usual, usize::from), strips.reads(body, stages));
    let window = |(member, field): (MemberId, ValueId)| {
        let mut reads = all_reads[member.0].clone();
        let is_sideways = |read: &Read| strips.is_sideways(read.offset);
        let shared = reads.iter().filter(|read| shares && is_sideways(read)).map(|read| read.lead).max();
        reads.retain(|read| !is_sideways(read) || Some(read.lead) == shared);
        let lead = reads.iter().map(|read| read.lead).max()?;
        reads.retain(|read| lead - read.lead < most_rows as i64);
        let rows = reads.iter().map(|read| (lead - read.lead) as usize + 1).max()?;
        let shared = shared.filter(|shared| lead - shared < rows as i64);
        Some(Window { member, field, lead, rows, margin: Read::hull(&reads), shared })
    };
    let windows: Vec<Window> = loads.iter().copied().filter_map(window).collect();
    if windows.len() > MAX_WINDOWS || loads.len() > MAX_LOADS { Vec::new() } else { windows }
}
