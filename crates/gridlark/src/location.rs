//! A place in the source of a model, in any language.

use std::collections::BTreeSet;
use std::fmt;
use std::panic::Location;
use std::sync::{Mutex, PoisonError};

/// A place in the source of a model, which an [`Error`](crate::Error) or a warning points to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceLocation {
    file: &'static str,
    line: u32,
    column: u32,
}

impl SourceLocation {
    /// A place in a program that is not Rust, such as a Python frame. A `column` of 0 is unknown, and is not shown.
    ///
    /// Each distinct file name is kept until the process ends, so that a location can be copied freely.
    pub fn new(file: &str, line: u32, column: u32) -> Self {
        static FILES: Mutex<BTreeSet<&'static str>> = Mutex::new(BTreeSet::new());
        let mut files = FILES.lock().unwrap_or_else(PoisonError::into_inner);
        let file = files.get(file).copied().unwrap_or_else(|| String::from(file).leak());
        files.insert(file);
        Self { file, line, column }
    }

    /// The caller's place in a Rust program, as [`Location::caller`] finds it.
    #[track_caller]
    pub fn caller() -> Self {
        let caller = Location::caller();
        Self { file: caller.file(), line: caller.line(), column: caller.column() }
    }

    /// The name of the source file.
    pub fn file(&self) -> &'static str {
        self.file
    }

    /// The line, counted from 1.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The column, counted from 1, or 0 if it is unknown.
    pub fn column(&self) -> u32 {
        self.column
    }
}

/// `file:line:column`.
impl fmt::Display for SourceLocation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, line, column } = self;
        if *column == 0 { write!(out, "{file}:{line}") } else { write!(out, "{file}:{line}:{column}") }
    }
}
