//! Runs that are stopped or killed, and then resumed. None has an end that a signal could miss.

use std::hash::{BuildHasher, RandomState};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::checkpoints::substance;
use crate::needs::lacks;
use crate::sandbox::{Sandbox, assert_mentions};

const ENDLESS: &str = "--steps 1000000000";

/// A run in the background, which does not outlive a test that fails.
struct Job {
    child: Child,
    is_launched: bool,
}

impl Job {
    /// `None` if it needs MPI, and there is none.
    fn start(sandbox: &Sandbox, ranks: usize, arguments: &str) -> Option<Self> {
        let mut command = if ranks > 1 { sandbox.on_ranks(ranks, arguments)? } else { sandbox.command(arguments) };
        let child = command.stdout(Stdio::null()).stderr(fs::File::create(sandbox.path("stderr")).unwrap()).spawn();
        Some(Self { child: child.unwrap(), is_launched: ranks > 1 })
    }

    fn wait_until(&mut self, sandbox: &Sandbox, has_happened: impl Fn() -> bool) {
        let began = Instant::now();
        while !has_happened() {
            let is_alive = self.child.try_wait().unwrap().is_none();
            assert!(is_alive && began.elapsed() < Duration::from_secs(900), "{}", sandbox.read("stderr"));
            thread::sleep(Duration::from_millis(5));
        }
    }

    fn ranks(&self) -> Vec<u32> {
        let children = fs::read_to_string(format!("/proc/{0}/task/{0}/children", self.child.id())).unwrap_or_default();
        children.split_whitespace().filter(|_| self.is_launched).map(|id| id.parse().unwrap()).collect()
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if self.child.try_wait().unwrap().is_none() {
            // A launcher is left to see its ranks go, so that none is alive when the next job starts.
            let ranks = self.ranks();
            send("KILL", &if ranks.is_empty() { vec![self.child.id()] } else { ranks });
            self.child.wait().unwrap();
        }
    }
}

fn send(signal: &str, processes: &[u32]) {
    let ids: String = processes.iter().map(|id| format!(" {id}")).collect();
    Command::new("sh").arg("-c").arg(format!("kill -{signal}{ids}")).status().unwrap();
}

fn newest_step(sandbox: &Sandbox) -> u64 {
    let entries = fs::read_dir(sandbox.path("gridlark-out/checkpoints")).into_iter().flatten().flatten();
    let step =
        |entry: fs::DirEntry| entry.file_name().to_str()?.strip_prefix("step-")?.strip_suffix(".ckpt")?.parse().ok();
    entries.filter_map(step).max().unwrap_or(0)
}

#[track_caller]
fn assert_resumes_as_if_unbroken(sandbox: &Sandbox, model: &str) {
    let run = format!("{model} --device cpu --threads 1 --json --steps {}", newest_step(sandbox) + 3);
    let [resumed, unbroken] = ["--resume", "--out unbroken"].map(|flags| sandbox.run(&format!("{run} {flags}"), 0));
    assert!(!resumed.stderr.contains("warning"), "{resumed:?}");
    assert_eq!(resumed.json()["digest"], unbroken.json()["digest"]);
    if model == "hydro" {
        let [resumed, unbroken] = ["gridlark-out", "unbroken"].map(|out| sandbox.read(&format!("{out}/clover.out")));
        assert!(substance(&resumed) == substance(&unbroken), "{resumed}");
    }
}

/// Signals the last of the `ranks`, and no other.
fn assert_stops(ranks: usize, device: &str, signal: &str, status: i32) {
    let sandbox = Sandbox::with_deck("end_time=1e30");
    let Some(mut job) = Job::start(&sandbox, ranks, &format!("hydro --device {device} {ENDLESS}")) else { return };
    let log = sandbox.path("gridlark-out/clover.out");
    job.wait_until(&sandbox, || fs::read_to_string(&log).is_ok_and(|log| log.contains(" Step ")));
    send(signal, &[job.ranks().pop().unwrap_or(job.child.id())]);
    let (ending, stderr) = (job.child.wait().unwrap(), sandbox.read("stderr"));
    assert_eq!(ending.code(), Some(status), "{stderr}");
    assert_mentions(&stderr, &[&format!("SIG{signal} stopped the run after step {}", newest_step(&sandbox))]);
    assert_eq!(stderr.matches("add `--resume`").count(), 1, "{stderr}");
    assert_resumes_as_if_unbroken(&sandbox, "hydro");
}

#[test]
fn a_signal_saves_a_checkpoint_and_stops() {
    assert_stops(1, "cpu", "INT", 130);
}

#[test]
fn a_hangup_does_so_too() {
    assert_stops(1, "cpu", "HUP", 129);
}

#[test]
fn under_nohup_a_hangup_is_ignored() {
    let (sandbox, mut nohup) = (Sandbox::with_deck("end_time=1e30"), Command::new("nohup"));
    nohup.arg(env!("CARGO_BIN_EXE_gridlark")).args(format!("hydro --device reference {ENDLESS}").split(' '));
    let child = nohup.current_dir(sandbox.path("")).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let (mut job, log) = (Job { child, is_launched: false }, sandbox.path("gridlark-out/clover.out"));
    job.wait_until(&sandbox, || fs::read_to_string(&log).is_ok_and(|log| log.contains(" Step ")));
    // The first signal that counts gives the status.
    ["HUP", "TERM"].iter().for_each(|signal| send(signal, &[job.child.id()]));
    assert_eq!(job.child.wait().unwrap().code(), Some(143));
}

#[test]
fn a_signal_to_one_rank_stops_them_all() {
    assert_stops(2, "cpu --blocks 1x2", "TERM", 143);
}

#[test]
fn an_opencl_drivers_own_handlers_do_not_get_in_the_way() {
    if !lacks("OpenCL", gridlark::Device::open("opencl").is_ok()) {
        assert_stops(1, "opencl", "TERM", 143);
    }
}

/// With a checkpoint every third step, such small runs spend most of their time in writing one.
fn assert_survives_being_killed(sandbox: &Sandbox, model: &str) {
    let hosts = [(1, "cpu"), (2, "cpu --blocks 1x2"), (1, "reference"), (1, "cpu,cpu --blocks 1x2")];
    for (ranks, device) in hosts.into_iter().chain([(1, "cpu"); 4]) {
        let before = newest_step(sandbox);
        let resume = if before > 0 { "--resume" } else { "" };
        let arguments = format!("{model} --device {device} {ENDLESS} --checkpoint-every 3 {resume}");
        let Some(mut job) = Job::start(sandbox, ranks, &arguments) else { continue };
        job.wait_until(sandbox, || newest_step(sandbox) > before);
        thread::sleep(Duration::from_micros(RandomState::new().hash_one(before) % 30_000));
        drop(job);
        assert!(!sandbox.read("stderr").contains("warning: "), "{}", sandbox.read("stderr"));
    }
    assert_resumes_as_if_unbroken(sandbox, model);
}

#[test]
fn hydro_survives_being_killed_at_random() {
    assert_survives_being_killed(&Sandbox::with_deck("end_time=1e30"), "hydro");
}

#[test]
fn convection_survives_being_killed_at_random() {
    let sandbox = Sandbox::unoptimised();
    fs::write(sandbox.path("case.toml"), "kind = 'rayleigh_taylor'\nnx = 24\nny = 48\nsteps = 1").unwrap();
    assert_survives_being_killed(&sandbox, "convection case.toml");
}
