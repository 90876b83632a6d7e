//! Register tiles: a GPU's work-group keeps a whole tile in registers, and takes it through all the stages.
//!
//! Each work-item holds a small box of points. It reads most neighbours from its own registers, and the others through
//! shared memory, as the `sharing` says. Nothing is walked, so many fused steps pass quickly even over a small grid.
//!
//! ```text
//! +---------------------+    The frame is the tile with its margins, which go stale from the outside in.
//! |  +---------------+  |    A frame that spans a periodic axis joins up with itself, and has no margin there.
//! |  | a a b b c c   |  |    One that spans both walls of an axis needs only the depth of their rules.
//! |  | a a b b c c   |  |
//! ```
//!
//! `rounds` finds the stages that repeat, `shapes` chooses the sizes, and `choice` says whether they pay.

mod choice;
mod rounds;
mod shapes;
mod sharing;

use std::array::from_fn;

pub(crate) use self::rounds::Rounds;
pub(crate) use self::sharing::Sharing;
use crate::graph::{Bounds, Offset};
use crate::plan::rounding::pieces;

/// The widest access that a work-item can make to memory.
pub(crate) const CHUNK_BYTES: i64 = 16;

#[derive(Clone, Debug)]
pub(crate) struct RegisterTiles {
    /// What the tiles own together. It holds the cover, in whole boxes.
    pub area: Bounds,
    /// The points that each tile owns. The last along an axis may reach beyond the area.
    pub size: Offset,
    /// The points of the frame before those.
    pub margin: Offset,
    /// The work-items along each axis.
    pub items: Offset,
    /// Whether the frame is one whole period of each axis.
    pub is_ring: [bool; 3],
    pub sharing: Sharing,
    pub rounds: Option<Rounds>,
    /// Each work-group prefetches the tile that lies so many further along the last axis, if there is one.
    pub prefetch_distance: Option<i64>,
}

impl RegisterTiles {
    pub fn counts(&self) -> Offset {
        from_fn(|axis| pieces(self.area.length(axis), self.size[axis]))
    }

    pub fn count(&self) -> i64 {
        self.counts().iter().product()
    }

    pub fn item_count(&self) -> i64 {
        self.items.iter().product()
    }

    pub fn frame(&self) -> Offset {
        from_fn(|axis| self.items[axis] * self.sharing.item_size[axis])
    }

    /// The points of all the frames.
    pub fn framed(&self) -> Bounds {
        let low: Offset = from_fn(|axis| self.area.low[axis] - self.margin[axis]);
        Bounds {
            low,
            high: from_fn(|axis| low[axis] + (self.counts()[axis] - 1) * self.size[axis] + self.frame()[axis]),
        }
    }
}
