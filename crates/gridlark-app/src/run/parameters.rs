//! Which value a parameter has after a resume.
//!
//! A checkpoint holds the value that the run had reached, which the program may have changed on the way. It also notes
//! the value that the run was given. If the resumed run is given another, such as a later end time, that one wins.

use std::fmt;

use gridlark::{Checkpoint, Kind, Label, Role, Simulation};

use crate::{Console, Result};

/// The parameters of a simulation that has just started.
#[derive(Debug)]
pub struct GivenParameters(Vec<(String, Value)>);

#[derive(Clone, Copy, Debug)]
enum Value {
    Real(f64),
    Int(i64),
    Bool(bool),
}

impl GivenParameters {
    pub fn of(simulation: &mut Simulation) -> Result<Self> {
        let parameters = simulation.quantities().into_iter().filter(|quantity| quantity.role == Role::Parameter);
        let values = parameters.map(|parameter| {
            let value = match parameter.kind {
                Kind::Int => Value::Int(simulation.get(&parameter.name)?),
                Kind::Bool => Value::Bool(simulation.get(&parameter.name)?),
                _ => Value::Real(simulation.get(&parameter.name)?),
            };
            Ok((parameter.name, value))
        });
        values.collect::<Result<_>>().map(Self)
    }

    pub fn note_in(&self, label: Label) -> Label {
        self.0.iter().fold(label, |label, (name, value)| label.note(&key(name), value))
    }

    /// Sets those that `checkpoint`'s run was given otherwise, and says whether there were any. Collective.
    pub fn apply_changes(
        &self,
        checkpoint: &Checkpoint,
        simulation: &mut Simulation,
        console: Console,
    ) -> Result<bool> {
        let mut has_changed = false;
        for (name, value) in &self.0 {
            let Some(before) = checkpoint.note(&key(name)).filter(|&before| before != value.to_string()) else {
                continue;
            };
            console.warn(format_args!("`{name}` was {before}, and is {value} from here on"));
            has_changed = true;
            match *value {
                Value::Real(value) => simulation.set(name, value),
                Value::Int(value) => simulation.set(name, value),
                Value::Bool(value) => simulation.set(name, value),
            }?;
        }
        Ok(has_changed)
    }
}

fn key(parameter: &str) -> String {
    format!("given.{parameter}")
}

impl fmt::Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Real(value) => write!(out, "{value:?}"),
            Self::Int(value) => value.fmt(out),
            Self::Bool(value) => value.fmt(out),
        }
    }
}
