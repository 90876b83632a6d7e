//! The two standard streams, on which only the first rank prints. `println!` is avoided because it panics when the reader has gone.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::{self, Write};
use std::sync::LazyLock;

use gridlark::Ranks;
use serde_json::Value;

use crate::{Error, Result};

/// The launcher is asked, since there may be something to say before MPI has started.
static IS_FIRST_RANK: LazyLock<bool> = LazyLock::new(|| Ranks::launched_rank().is_none_or(|rank| rank == 0));

type Listener = Box<dyn Fn(Message)>;

thread_local! {
    static LISTENER: RefCell<Option<Listener>> = const { RefCell::new(None) };
}

/// What a [`Console`] has to say.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Message {
    Note(String),
    Warning(String),
    /// As JSON, and in words.
    Results(Value, String),
    /// The work is about to change files. It is never printed.
    Writing,
}

/// Does `work`, in which all that this thread would print goes to `listener`. It is for a host that has streams of its own.
pub fn redirected<T>(listener: impl Fn(Message) + 'static, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Listener>);
    impl Drop for Restore {
        fn drop(&mut self) {
            LISTENER.set(self.0.take());
        }
    }
    let _restore = Restore(LISTENER.replace(Some(Box::new(listener))));
    work()
}

/// Gives the message back if there is no listener.
fn offer(message: Message) -> Option<Message> {
    LISTENER.with_borrow(|listener| match listener {
        Some(listener) => {
            listener(message);
            None
        }
        None => Some(message),
    })
}

/// The flags `--json` and `--quiet`, and the printing that obeys them.
#[derive(Clone, Copy, Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[group(skip)]
pub struct Console {
    /// Print the results as one JSON object, in place of the summary
    #[arg(long)]
    pub(crate) json: bool,

    /// Print only warnings, errors and what --json asks for
    #[arg(long, short)]
    pub(crate) quiet: bool,
}

impl Console {
    /// Gives a listener its last chance to drop the work without a trace.
    pub(crate) fn announce_writing(self) {
        offer(Message::Writing);
    }

    /// Tells the user what is going on, on standard error, unless `--quiet` was given.
    pub fn note(self, message: impl Display) {
        if *IS_FIRST_RANK
            && let Some(Message::Note(text)) = offer(Message::Note(message.to_string()))
            && !self.quiet
        {
            remark(text);
        }
    }

    /// Warns the user, on standard error, even under `--quiet`.
    pub fn warn(self, message: impl Display) {
        if *IS_FIRST_RANK && let Some(Message::Warning(text)) = offer(Message::Warning(message.to_string())) {
            remark(format_args!("warning: {text}"));
        }
    }

    /// Prints `object` under `--json`, else nothing under `--quiet`, else `summary`.
    pub(crate) fn results(self, object: Value, summary: impl Display) -> Result<()> {
        match offer(Message::Results(object, summary.to_string())) {
            Some(Message::Results(object, _)) if self.json => print(object),
            Some(Message::Results(_, summary)) if !self.quiet => print(summary),
            _ => Ok(()),
        }
    }
}

/// Writes a line to standard output. A reader that has stopped listening, such as `head`, is no failure.
pub fn print(text: impl Display) -> Result<()> {
    if !*IS_FIRST_RANK {
        return Ok(());
    }
    let mut out = io::stdout().lock();
    match writeln!(out, "{text}").and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::failure(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

/// Writes a line to standard error, on any rank.
pub fn remark(text: impl Display) {
    // There is nowhere left to report a failure.
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}
