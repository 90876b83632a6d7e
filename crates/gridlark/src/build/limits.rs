//! How large a model may be. Beyond these, a runaway loop or recursion in its source is likelier than a need.

use crate::graph::Line;
use crate::{Error, Result};

/// Further than any stencil, and near enough that sums of offsets cannot overflow.
pub(super) const MAX_OFFSET: u64 = 1 << 16;
/// The longest cycle of different steps. Each is compiled separately.
pub(super) const MAX_CYCLE: usize = 64;
/// The most elements of an array or a table, and the end of a loop's range. Indices then fit 32 bits.
pub(super) const MAX_COUNT: usize = 1 << 24;

const MAX_DECLARATIONS: usize = 4096;
/// A failure has room for more, so no check's number is that of none.
const MAX_CHECKS: usize = 1 << 16;
/// A loop in the condition of another is computed both in its rounds and at its end, so such nests grow fast.
const MAX_BODY: usize = 1 << 20;
/// Passes recurse into the bodies of loops and branches, though never along an expression.
const MAX_NESTING: usize = 32;

pub(super) fn declarations(count: usize, line: Line) -> Result<()> {
    let kinds = "states, parameters, outputs, records, requirements and stop conditions";
    require(count <= MAX_DECLARATIONS, line, || format!("a model may have at most {MAX_DECLARATIONS} {kinds} in all"))
}

pub(super) fn body(size: usize, line: Line) -> Result<()> {
    require(size <= MAX_BODY, line, || {
        let how = "one inside the condition of another counts twice if that must converge";
        format!("a loop or a branch may hold at most {MAX_BODY} operations, where {how}")
    })
}

pub(super) fn checks(count: usize, line: Line) -> Result<()> {
    require(count <= MAX_CHECKS, line, || {
        format!("a model may have at most {MAX_CHECKS} requirements, loops and checked indices")
    })
}

pub(super) fn nesting(depth: usize, line: Line) -> Result<()> {
    require(depth <= MAX_NESTING, line, || format!("loops and branches may be nested at most {MAX_NESTING} deep"))
}

fn require(holds: bool, line: Line, message: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::model(message(), line)) }
}
