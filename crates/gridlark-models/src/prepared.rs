//! A shipped model for a host that has its input in arrays, wants its results in arrays, and takes the steps itself.

use gridlark::{Model, Program, Stop};
use gridlark_app::{Case, Console, Error, Report, Result, Run};

/// Makes the report of a run that has ended.
type Conclude = dyn Fn(&mut Run, Stop) -> Result<Report> + Send + Sync;

/// A model with its input, which has been checked.
#[allow(missing_debug_implementations, reason = "it is mostly a closure")]
pub struct Prepared {
    /// For the host to compile.
    pub model: Model,
    /// The fields that are its results.
    pub fields: &'static [&'static str],
    pub(crate) case: Case,
    /// The states that do not start as the model says.
    pub(crate) start: Vec<Field>,
    pub(crate) conclude: Box<Conclude>,
}

impl Prepared {
    /// A run that saves nothing. Collective.
    pub fn start(&self, program: &Program, console: Console) -> Result<Run> {
        let mut run = Run::of_program(&self.case, program, self.model.precision(), console)?;
        self.start.iter().try_for_each(|field| run.simulation().write(&field.name, &field.values))?;
        run.begin_steps();
        Ok(run)
    }

    /// Finishes a run, with the results that the command gives. Collective.
    pub fn conclude(&self, run: &mut Run, stop: Stop) -> Result<Report> {
        (self.conclude)(run, stop)
    }
}

/// One of the host's arrays.
#[derive(Clone, Debug)]
pub struct Field {
    /// What the host calls it.
    pub name: String,
    /// Its points along x and y.
    pub points: [usize; 2],
    /// With x running fastest.
    pub values: Vec<f64>,
}

impl Field {
    /// Messages have NumPy's order of indices.
    pub(crate) fn check_shape(&self, [columns, rows]: [usize; 2]) -> Result<()> {
        let Self { name, points: [width, height], .. } = self;
        let refusal = || format!("`{name}` must have the shape ({rows}, {columns}), not ({height}, {width})");
        if self.points == [columns, rows] { Ok(()) } else { Err(Error::input(refusal())) }
    }

    /// Refuses another shape, and any value that is not finite and `is_valid`.
    pub(crate) fn check(&self, points: [usize; 2], is_valid: impl Fn(f64) -> bool, rule: &str) -> Result<()> {
        self.check_shape(points)?;
        let Self { name, points: [width, _], values } = self;
        let Some(bad) = values.iter().position(|&value| !(value.is_finite() && is_valid(value))) else { return Ok(()) };
        Err(Error::input(format!("`{name}[{}, {}]` is {}, but must be {rule}", bad / width, bad % width, values[bad])))
    }
}
