//! What happens after each pass: a debug build verifies the graph, and `explain` has it printed.

use crate::graph::{Definition, Level, Routine};

/// The default keeps nothing, and costs a release build nothing.
#[derive(Default)]
pub(crate) struct PassLog {
    is_recording: bool,
    /// The name of each pass, and the graph after it.
    pub entries: Vec<(&'static str, String)>,
}

impl PassLog {
    pub fn recording() -> Self {
        Self { is_recording: true, entries: Vec::new() }
    }

    pub fn definition(&mut self, pass: &'static str, definition: &Definition, level: Level) {
        self.after(pass, || definition.graph.verify(level), || definition.to_string());
    }

    /// `definition` gives the names of states and parameters.
    pub fn routine(&mut self, pass: &'static str, definition: &Definition, routine: &Routine, level: Level) {
        self.after(pass, || routine.verify(level), || definition.print(routine));
    }

    fn after(&mut self, pass: &'static str, verify: impl Fn() -> Result<(), String>, print: impl Fn() -> String) {
        if cfg!(debug_assertions)
            && let Err(fault) = verify()
        {
            panic!("the graph is invalid after the pass `{pass}`: {fault}");
        }
        if self.is_recording {
            self.entries.push((pass, print()));
        }
    }
}
