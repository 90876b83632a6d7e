//! What ended a run: its last step, or the model before that.

use gridlark::Simulation;
use gridlark_io::six_digits;

/// A clock in f32 can stop this share short of an end time that was given in f64.
const CLOCK_ROUNDING: f64 = 1e-6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    LastStep,
    /// The model stopped itself at the case's [expected end](crate::Case::expected_end).
    EndTime(f64),
    /// The model or its program stopped for a reason of its own.
    Condition,
}

impl Ending {
    /// Of a run that was to go on until `last_step`.
    pub fn of(simulation: &Simulation, last_step: u64, end_time: Option<f64>) -> Self {
        match end_time {
            _ if simulation.step() >= last_step => Self::LastStep,
            Some(end) if simulation.time() >= end - CLOCK_ROUNDING * end.abs() => Self::EndTime(end),
            _ => Self::Condition,
        }
    }

    /// The value of `ended_by` in the JSON object.
    pub fn name(self) -> &'static str {
        match self {
            Self::LastStep => "steps",
            Self::EndTime(_) => "end_time",
            Self::Condition => "condition",
        }
    }

    /// The summary's line for a run that ended after `step`, given what `--steps` had `asked` for.
    pub fn sentence(self, step: u64, asked: Option<u64>) -> Option<String> {
        let cause = match self {
            Self::EndTime(time) => format!("The run reached its end_time of {}", six_digits(time)),
            Self::Condition if asked.is_some() => "The model met its own condition to stop".to_owned(),
            Self::Condition | Self::LastStep => return None,
        };
        let shortfall = asked.map(|asked| format!(", and so did not go on to `--steps {asked}`"));
        Some(format!("{cause} in step {step}{}", shortfall.unwrap_or_default()))
    }
}
