//! What a deck describes.

/// A problem to run: the mesh, the gas on it, when to stop and what to write. Pairs are `[x, y]`.
///
/// ```
/// # use gridlark_models::hydro::Deck;
/// let text = b"*clover
///     state 1 density=0.2 energy=1.0
///     state 2 density=1.0 energy=2.5 geometry=circle xmin=50 ymin=50 radius=20
///     x_cells=200 y_cels=200  ! misspelt
///     *endclover";
/// let (deck, warnings) = Deck::parse("clover.in", text).unwrap();
/// assert_eq!(deck.cells, [200, 10]);
/// assert_eq!(warnings[0].to_string(), "clover.in:4: unknown word `y_cels` is ignored; did you mean `y_cells`?");
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Deck {
    /// The number of cells along each axis, at least two.
    pub cells: [usize; 2],
    /// The box's lower left corner.
    pub lower: [f64; 2],
    /// The box's upper right corner.
    pub upper: [f64; 2],
    /// The time step taken to precede the first, which may therefore be `timestep_rise` times as long.
    pub initial_timestep: f64,
    /// The longest time step.
    pub max_timestep: f64,
    /// The largest ratio of a time step to the one before.
    pub timestep_rise: f64,
    /// The run stops after the step that reaches this time. That step is not shortened.
    pub end_time: f64,
    /// The run stops after this step. One step runs even if it is 0.
    pub end_step: u64,
    /// Steps between summaries; 0 for the first and last only.
    pub summary_frequency: u64,
    /// Steps between VTK files; 0 for none at all.
    pub visit_frequency: u64,
    /// The standard problem whose published result the run is compared with.
    pub test_problem: Option<u16>,
    /// Whether the time per kernel is to be reported.
    pub profiler_on: bool,
    /// State 1, which fills the box.
    pub(in crate::hydro) background: Gas,
    /// The other states in painting order, later over earlier.
    pub(in crate::hydro) regions: Vec<Region>,
}

impl Deck {
    /// The size of a cell.
    pub fn spacing(&self) -> [f64; 2] {
        [0, 1].map(|axis| (self.upper[axis] - self.lower[axis]) / self.cells[axis] as f64)
    }
}

/// A uniform state of the gas.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gas {
    /// Mass per volume; positive.
    pub density: f64,
    /// Internal energy per mass; not negative.
    pub energy: f64,
    /// Given to all four nodes of each cell that takes this state.
    pub velocity: [f64; 2],
}

/// A state painted over the background.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Region {
    /// Its number in the deck, 2 or more.
    pub number: u64,
    /// What it paints.
    pub gas: Gas,
    /// Where it paints, as written. Cells are tested against [`Shape::nudged`].
    pub shape: Shape,
}

/// The extent of a [`Region`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    /// Selects the cells that it overlaps.
    Rectangle {
        /// `xmin` and `ymin`.
        lower: [f64; 2],
        /// `xmax` and `ymax`.
        upper: [f64; 2],
    },
    /// Selects the cells whose centres it holds.
    Circle {
        /// `xmin` and `ymin`.
        centre: [f64; 2],
        /// Positive.
        radius: f64,
    },
    /// Selects the cell whose lower left node it equals exactly.
    Point {
        /// `xmin` and `ymin`.
        at: [f64; 2],
    },
}

impl Shape {
    /// The shape with `xmin` and `ymin` raised, and `xmax` and `ymax` lowered, by a hundredth of a cell.
    ///
    /// This keeps a rectangle whose edge lies on a grid line out of the cells beyond it. CloverLeaf moves circles and
    /// points too, and its results depend on that.
    #[must_use]
    pub fn nudged(&self, spacing: [f64; 2]) -> Shape {
        let raised = |corner: [f64; 2]| [0, 1].map(|axis| corner[axis] + spacing[axis] / 100.0);
        let lowered = |corner: [f64; 2]| [0, 1].map(|axis| corner[axis] - spacing[axis] / 100.0);
        match *self {
            Shape::Rectangle { lower, upper } => Shape::Rectangle { lower: raised(lower), upper: lowered(upper) },
            Shape::Circle { centre, radius } => Shape::Circle { centre: raised(centre), radius },
            Shape::Point { at } => Shape::Point { at: raised(at) },
        }
    }
}
