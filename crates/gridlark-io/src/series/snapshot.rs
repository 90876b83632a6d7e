//! The values of one step, and which bytes of a file a process writes them to.

use std::collections::HashMap;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::variable::{Plane, Values};
use crate::file::random_number;

/// What one process has of the variables at one step.
#[derive(Debug)]
pub struct Snapshot {
    pub(crate) step: u64,
    pub(crate) time: f64,
    /// Runs of values, each with the position of its first.
    pub(crate) shares: HashMap<String, Vec<(usize, Values)>>,
    pub(crate) planes: HashMap<String, Plane>,
    pub(crate) sharing: Sharing,
}

/// How a process shares files with others.
#[derive(Clone)]
pub struct Sharing {
    /// For temporary names. All the processes have the same, and no other run has it.
    pub number: u64,
    /// The parts that this process writes of an array that takes up the given bytes of a file. The first process writes
    /// whatever lies between the arrays.
    pub parts: Arc<dyn Fn(Range<u64>) -> [Range<u64>; 2] + Send + Sync>,
}

impl Snapshot {
    /// One with no values yet, of a process that writes the files alone.
    pub fn new(step: u64, time: f64) -> Self {
        let sharing = Sharing { number: random_number(), parts: Arc::new(|array| [array, 0..0]) };
        Self { step, time, shares: HashMap::new(), planes: HashMap::new(), sharing }
    }

    /// Makes it that of one process among several.
    #[must_use]
    pub fn with_sharing(self, sharing: Sharing) -> Self {
        Self { sharing, ..self }
    }

    /// Adds a run of a variable's values, from position `start` on. Each part that the process writes must lie within one
    /// run, and the first process must have every scalar.
    pub fn add_share(&mut self, name: &str, start: usize, values: Values) {
        self.shares.entry(name.to_owned()).or_default().push((start, values));
    }

    /// Adds what pictures show of a variable: `[columns, rows]` values, evenly spread over its first two axes, in the
    /// middle of any third. Only the first process needs it.
    pub fn add_plane(&mut self, name: &str, shape: [usize; 2], values: Vec<f64>) {
        self.planes.insert(name.to_owned(), Plane { shape, values });
    }
}

impl fmt::Debug for Sharing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Sharing").field("number", &self.number).finish_non_exhaustive()
    }
}
