//! Turns a signal into a request to stop, for as long as a run can act on one.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{fmt, mem, ptr, thread};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::{emulate_default_handler, signal_name};

use crate::{Error, Result};

/// One request can arrive twice: `timeout`, for one, signals its child and then the child's whole group.
const ECHO: Duration = Duration::from_millis(250);

static INBOX: Mutex<Inbox> = Mutex::new(Inbox { is_served: false, listeners: 0, first: None });

struct Inbox {
    /// Handlers cannot be taken back, so one thread serves them for the rest of the process.
    is_served: bool,
    listeners: usize,
    first: Option<(Signal, Instant)>,
}

#[derive(Clone, Copy, Debug)]
pub struct Signal(pub u8);

/// While one exists, the first signal is only noted. A second does what it would have done anyway, unless it is SIGHUP.
#[derive(Debug)]
pub struct Listener(());

/// Installs the handlers, which change nothing until there is a [`Listener`].
///
/// This must come before any device is opened. An OpenCL driver with LLVM in it installs its own, which puts back the
/// one that it found and raises the signal again. If that is the default, the process dies.
pub fn install() -> Result<()> {
    let mut inbox = inbox();
    if !inbox.is_served {
        let serve = |mut signals: Signals| thread::Builder::new().spawn(move || signals.forever().for_each(receive));
        // `nohup` has a process ignore SIGHUP, so that it outlives its terminal.
        let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
        let served = Signals::new([SIGINT, SIGTERM].into_iter().chain(hangup)).and_then(serve);
        served.map_err(|cause| Error::failure(format!("cannot handle signals: {cause}")))?;
        inbox.is_served = true;
    }
    Ok(())
}

fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills in the present one.
    unsafe {
        let mut present: libc::sigaction = mem::zeroed();
        libc::sigaction(signal, ptr::null(), &mut present) == 0 && present.sa_sigaction == libc::SIG_IGN
    }
}

impl Listener {
    pub fn start() -> Self {
        let mut inbox = inbox();
        if inbox.listeners == 0 {
            inbox.first = None;
        }
        inbox.listeners += 1;
        Self(())
    }

    /// The signal that has reached this process, if any has.
    pub fn received(&self) -> Option<Signal> {
        inbox().first.map(|(signal, _)| signal)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        inbox().listeners -= 1;
    }
}

fn inbox() -> MutexGuard<'static, Inbox> {
    INBOX.lock().unwrap_or_else(PoisonError::into_inner)
}

fn receive(number: i32) {
    let mut inbox = inbox();
    match inbox.first {
        None if inbox.listeners > 0 => inbox.first = Some((Signal(number as u8), Instant::now())),
        Some((_, arrival)) if arrival.elapsed() < ECHO => {}
        // Nobody is asking for haste: the shell and the system each send one when a terminal closes.
        Some(_) if number == SIGHUP && inbox.listeners > 0 => {}
        // This ends the process. It can fail only for a signal that it does not know.
        _ => drop(emulate_default_handler(number)),
    }
}

impl Signal {
    /// What a shell reports for a process that this signal has ended.
    pub fn exit_status(self) -> u8 {
        128 + self.0
    }
}

impl fmt::Display for Signal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(signal_name(self.0.into()).unwrap_or("a signal"))
    }
}

#[cfg(test)]
mod tests {
    use std::env;
    use std::os::unix::process::ExitStatusExt;
    use std::process::Command;

    use signal_hook::low_level::raise;

    use super::*;

    #[test]
    fn the_first_signal_is_noted_and_a_later_one_is_fatal() {
        const MARK: &str = "GRIDLARK_TEST_IS_THE_VICTIM";
        if env::var_os(MARK).is_some() {
            let listener = install().map(|()| Listener::start()).unwrap();
            raise(SIGINT).unwrap();
            while listener.received().is_none() {
                thread::sleep(ECHO / 10);
            }
            eprint!("noted {}", listener.received().unwrap());
            thread::sleep(ECHO);
            raise(SIGTERM).unwrap();
            return thread::sleep(Duration::from_secs(60));
        }
        let test = thread::current().name().unwrap().to_owned();
        let mut victim = Command::new(env::current_exe().unwrap());
        let output = victim.args([&test, "--exact", "--nocapture"]).env(MARK, "1").output().unwrap();
        assert_eq!((output.status.signal(), &output.stderr[..]), (Some(SIGTERM), &b"noted SIGINT"[..]));
    }
}
