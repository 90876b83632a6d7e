//! The passes from graph to graph. None of them changes a bit of any result.
//!
//! Every float has its precision before they start, since lowering needs that to fold constants and to cut out bodies.

mod expand_math;
mod log;

pub(crate) use log::PassLog;

use crate::Result;
use crate::graph::{Definition, Level};

/// The passes on a whole model, in order. Routines are cut from what it returns.
pub(crate) fn prepare(lowered: &Definition, log: &mut PassLog) -> Result<Definition> {
    log.definition("lower", lowered, Level::Lowered);

    // A pass that needs to know what a function is, such as one that takes derivatives, belongs here.
    let expanded = expand_math::expand_math(lowered)?;
    log.definition("expand_math", &expanded, Level::Expanded);
    Ok(expanded)
}

#[cfg(test)]
mod tests;
