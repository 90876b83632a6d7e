//! The two standard streams. `println!` is avoided because it panics when the reader has gone.

use std::fmt::Display;
use std::io::{self, Write};

use crate::{Error, Result};

/// Writes a line to standard output. A reader that has stopped listening, such as `head`, is no failure.
pub fn print(text: impl Display) -> Result<()> {
    let mut out = io::stdout().lock();
    match writeln!(out, "{text}").and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::failure(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error.
pub fn remark(text: impl Display) {
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}
