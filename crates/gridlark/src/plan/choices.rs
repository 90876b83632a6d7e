//! The decisions that change a program's speed and never its results.

/// Overrides for the planner. Whatever is left at `None` is chosen to suit the device.
///
/// Costs are in the planner's own units: 1 for a read, 2 for an addition, 16 for a division.
///
/// ```
/// let mut unfused = gridlark::Choices::default();
/// unfused.group_cost = Some(0);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Choices {
    /// Doubles in a CPU vector: 2, 4 or 8, up to what the processor has. Other devices ignore it.
    pub lanes: Option<usize>,
    /// An expression up to this cost is computed again at each use. A dearer one is computed once and kept.
    pub inline_cost: Option<u32>,
    /// A value up to this cost is computed again by each kernel that needs it. A dearer one goes through memory.
    pub recompute_cost: Option<u32>,
    /// About how much to fuse into one kernel. Zero turns fusion off.
    pub group_cost: Option<u32>,
    /// Whether the interior runs as strips. Without them, tiles cover the whole grid.
    pub strips: Option<bool>,
    /// The most points in a strip along each axis. On a GPU the sides of its work-group, overlap included.
    pub strip_size: Option<[u16; 3]>,
    /// Whether a CPU's strips ask for each row one turn early.
    pub prefetch: Option<bool>,
    /// The most rows of a field that a GPU loads early and keeps in registers. Zero turns that off.
    pub window_rows: Option<u8>,
    /// The most points in a tile along each axis.
    pub tile_size: Option<[u16; 3]>,
}
