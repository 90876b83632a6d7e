//! The decisions that change a program's speed and never its results.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

pub(crate) const MAX_FUSED_STEPS: usize = 32;
/// What the planner takes for these two choices if they are left open.
pub(super) const INLINE_COST: u32 = 5;
pub(super) const RECOMPUTE_COST: u32 = 40;

/// The value of a choice, as text.
trait Spelling: Sized {
    const FORM: &str;
    fn parse(text: &str) -> Option<Self>;
    fn spell(&self) -> String;
}

impl Spelling for bool {
    const FORM: &str = "on|off";

    fn parse(text: &str) -> Option<Self> {
        [("on", true), ("true", true), ("off", false), ("false", false)]
            .into_iter()
            .find_map(|(word, value)| (word == text).then_some(value))
    }

    fn spell(&self) -> String {
        if *self { "on" } else { "off" }.to_owned()
    }
}

impl Spelling for [u16; 3] {
    const FORM: &str = "XxY[xZ]";

    fn parse(text: &str) -> Option<Self> {
        let (mut sides, mut given) = ([1; 3], text.split('x'));
        for (side, text) in sides.iter_mut().zip(&mut given) {
            *side = text.parse().ok().filter(|&points| points > 0)?;
        }
        given.next().is_none().then_some(sides)
    }

    fn spell(&self) -> String {
        let [x, y, z] = self;
        if *z == 1 { format!("{x}x{y}") } else { format!("{x}x{y}x{z}") }
    }
}

macro_rules! counts {
    ($($count:ty),+) => {$(
        impl Spelling for $count {
            const FORM: &str = "N";

            fn parse(text: &str) -> Option<Self> {
                text.parse().ok()
            }

            fn spell(&self) -> String {
                self.to_string()
            }
        }
    )+};
}
counts!(u8, u32, usize);

macro_rules! options {
    ($(#[doc = $meaning:literal] $name:ident as $form:literal { $(#[doc = $doc:literal] $option:ident = $word:literal,)+ })+) => {$(
        #[doc = $meaning]
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $name {
            $(#[doc = $doc] $option,)+
        }

        impl Spelling for $name {
            const FORM: &str = $form;

            fn parse(text: &str) -> Option<Self> {
                [$(Self::$option),+].into_iter().find(|option| option.spell() == text)
            }

            fn spell(&self) -> String {
                match self { $(Self::$option => $word),+ }.to_owned()
            }
        }
    )+};
}

options! {
    /// How a sweep finds its fields.
    SweepLayout as "skewed|soa|aos" {
        /// The points of a wavefront lie side by side.
        Skewed = "skewed",
        /// A structure of arrays, as other kernels have it.
        Soa = "soa",
        /// An array of structures: the values at one point lie side by side.
        Aos = "aos",
    }

    /// How a sweep's tiles are given to a device's workers.
    Distribution as "coarse|fine" {
        /// In one launch, each core or multiprocessor takes tile after tile, and waits for those upstream.
        Coarse = "coarse",
        /// Each diagonal of tiles is a launch, with a worker for each tile.
        Fine = "fine",
    }

    /// How a sweep goes from one slab to the next.
    KPolicy as "slabs|continuous" {
        /// Each slab is a small sweep of its own.
        Slabs = "slabs",
        /// One sequence of planes runs through all slabs.
        Continuous = "continuous",
    }
}

macro_rules! choices {
    ($(#[doc = $meaning:literal] $name:ident: $value:ty,)+) => {
        /// Overrides for the planner, which change speed and never results. Its cost model decides all that is left out, and a
        /// device ignores the choices that mean nothing to it.
        ///
        /// They are written as `name=value,name=value`, and [`Choices::help`] lists them. Costs are in the planner's own
        /// units: 1 for a read, 2 for an addition, 16 for a division.
        ///
        /// ```
        /// let choices: gridlark::Choices = "group_cost=0,strip_size=256x32".parse()?;
        /// assert_eq!((choices.get("group_cost").as_deref(), choices.get("strips")), (Some("0"), None));
        /// # Ok::<(), gridlark::Error>(())
        /// ```
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct Choices {
            $(pub(crate) $name: Option<$value>,)+
        }

        impl Choices {
            /// The name, the form of the value, and the meaning.
            const ALL: &[[&str; 3]] = &[$([stringify!($name), <$value>::FORM, $meaning]),+];

            /// These choices, and those of `fallback` where these leave one open.
            #[must_use]
            #[doc(hidden)]
            pub fn or(self, fallback: &Self) -> Self {
                Self { $($name: self.$name.or(fallback.$name)),+ }
            }

            /// The value of one, as it is written, if it is set.
            pub fn get(&self, name: &str) -> Option<String> {
                match name {
                    $(stringify!($name) => self.$name.map(|value| value.spell()),)+
                    _ => None,
                }
            }

            fn assign(&mut self, name: &str, text: &str) -> Option<()> {
                match name {
                    $(stringify!($name) => self.$name = Some(Spelling::parse(text)?),)+
                    _ => return None,
                }
                Some(())
            }
        }
    };
}

choices! {
    /// How many steps are fused into one kernel, from 1 to 32. It is rounded down to whole cycles.
    steps_per_pass: u8,
    /// Whether a step also takes the reductions that the next one starts with.
    look_ahead: bool,
    /// Whether costly values that no step changes are computed once, and kept.
    invariants: bool,
    /// Whether steps skip the parts of the grid near which nothing has changed. By default they do while that pays.
    sleep: bool,
    /// If tiles can sleep: steps that do and steps that do not take turns of this length, whatever the data.
    sleep_turns: u32,
    /// About how much to fuse into one kernel. Zero turns fusion off.
    group_cost: u32,
    /// An expression up to this cost is computed again at each use.
    inline_cost: u32,
    /// A value up to this cost is computed again by each kernel that needs it.
    recompute_cost: u32,
    /// Whether the edge values of stored fields are written beside them, which saves boundary tiles.
    ghosts: bool,
    /// Whether selects on index ranges are left out of the interior, which needs boundary tiles.
    resolve_ranges: bool,
    /// Whether the interior runs as strips. Without them, tiles cover the whole grid.
    strips: bool,
    /// The most points in a strip, if that fits. On a GPU, the sides of its work-group, overlap included.
    strip_size: [u16; 3],
    /// Whether a CPU's tiles reach from edge to edge along x, or across each member of an ensemble, in place of strips.
    spanning_tiles: bool,
    /// The most points in a tile.
    tile_size: [u16; 3],
    /// With several blocks: whether the interior is computed while halos travel.
    overlap: bool,
    /// Whether a step that cannot fail writes over the old state, which nearly halves the memory. Not in OpenCL.
    in_place: bool,
    /// Whether a lane or a work-item that has finished a loop goes on with another point.
    refill: bool,
    /// How a sweep finds its fields.
    layout: SweepLayout,
    /// Whether a sweep's tiles wait for each other in one launch, or each diagonal has its own. OpenCL's is fine.
    distribution: Distribution,
    /// The levels along the last axis that a sweep takes between messages.
    k_block: u32,
    /// Whether a sweep ends each slab before it starts the next.
    k_policy: KPolicy,
    /// The lines along the last axis that one worker of a sweep takes, if that fits.
    sweep_tile: [u16; 3],
    /// Lines of 128 bytes added to each row of a field.
    row_padding: u8,
    /// Whether the size of the grid is compiled into the kernels, which then serve no other size.
    fold_sizes: bool,
    /// CPU: doubles in a vector, 2, 4 or 8. With 1, OpenCL on a CPU runs the GPU schedule.
    lanes: usize,
    /// Whether strips, register tiles and columns ask early for what they will load.
    prefetch: bool,
    /// Whether results go to memory past the caches. Not in OpenCL.
    streaming: bool,
    /// GPU: whether each work-group keeps a tile in registers through all the stages, instead of walking a strip.
    registers: bool,
    /// GPU: the points that each work-item of such a tile holds, if that fits.
    item_size: [u16; 3],
    /// GPU: the work-items along each axis of such a tile, overlap included, if that fits.
    tile_items: [u16; 3],
    /// GPU: the most rows of a field that are loaded early and kept in registers.
    window_rows: u8,
    /// GPU: whether work-items pass those rows to their neighbours, which otherwise load them again.
    shared_windows: bool,
    /// How many rows of a strip are taken in each round of its loop. On a CPU, only in 2-D and at most 8.
    unroll: u8,
    /// GPU: the columns in a work-group of a column program.
    column_items: u32,
    /// GPU: the most statements that a short loop in a column is unrolled to.
    column_unroll: u32,
    /// GPU: the bytes of shared memory that each column may keep its busiest arrays in.
    column_shared: u32,
    /// GPU: whether each stage waits for the first row that is needed of it.
    guards: bool,
}

impl Choices {
    /// Whoever chooses those does not expect another schedule in their place.
    pub(crate) fn names_strips(&self) -> bool {
        self.strips.is_some() || self.strip_size.is_some()
    }

    /// A line about each choice, for a program's help text.
    pub fn help() -> String {
        let line = |[name, form, meaning]: &[&str; 3]| format!("{:26}{meaning}", format!("{name}={form}"));
        Self::ALL.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

/// Reads `name=value,name=value`.
impl FromStr for Choices {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut choices = Self::default();
        for assignment in text.split(',').map(str::trim).filter(|assignment| !assignment.is_empty()) {
            let (name, value) = assignment.split_once('=').unwrap_or((assignment, ""));
            let name = name.trim().replace('-', "_");
            if choices.assign(&name, value.trim()).is_some() {
                continue;
            }
            return Err(Error::Usage(match Self::ALL.iter().find(|[known, ..]| *known == name) {
                Some([_, form, meaning]) => format!("cannot read `{assignment}`: expected {name}={form}.{meaning}"),
                None => {
                    let names: Vec<&str> = Self::ALL.iter().map(|[name, ..]| *name).collect();
                    format!("there is no choice named `{name}`; there are {}", names.join(", "))
                }
            }));
        }
        Ok(choices)
    }
}

/// Writes those that are set, as `from_str` reads them.
impl fmt::Display for Choices {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let assignments = Self::ALL.iter().filter_map(|[name, ..]| Some(format!("{name}={}", self.get(name)?)));
        out.pad(&assignments.collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn choices_read_back_as_they_are_written() {
        let choices: Choices = " strip-size = 64x8 ,prefetch=false,,tile_size=4x5x6,unroll=2".parse().unwrap();
        assert_eq!(choices.to_string(), "strip_size=64x8,tile_size=4x5x6,prefetch=off,unroll=2");
        assert_eq!(choices.to_string().parse::<Choices>().unwrap(), choices);
        assert_eq!("".parse::<Choices>().unwrap(), Choices::default());
    }

    #[test]
    fn mistakes_say_what_is_expected() {
        let complaint = |text: &str| text.parse::<Choices>().unwrap_err().to_string();
        assert!(complaint("speed=9").contains("steps_per_pass, look_ahead"));
        assert!(complaint("prefetch").contains("prefetch=on|off"));
        for text in ["strip_size=0x4", "strip_size=1x2x3x4", "strip_size=", "strip_size=70000"] {
            assert!(complaint(text).contains("XxY[xZ]"), "{text}");
        }
        assert!(complaint("unroll=-1").contains("unroll=N"));
    }
}
