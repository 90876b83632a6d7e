//! Checks a random case. If it fails, it is shrunk and printed as the body of a test.

use std::env;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use gridlark::prelude::*;
use gridlark::{Choices, ClusterLayout, Ranks, Shares};

use super::compare::compare;
use super::recipe;
use super::shrink::{Case, shrink};
use crate::common::{cuda_if_present, if_installed};

/// Where a case runs, and the Rust that opens it.
#[derive(Clone)]
pub struct Machine {
    pub cluster: Cluster,
    code: String,
}

impl Machine {
    pub fn cpu(threads: usize) -> Self {
        let code = format!("Device::cpu_with_threads({threads}).unwrap()");
        Self { cluster: Device::cpu_with_threads(threads).unwrap().into(), code }
    }

    pub fn opencl() -> Option<Self> {
        Some(Self { cluster: if_installed(Device::open("opencl"))?.into(), code: opening("opencl") })
    }

    pub fn cuda() -> Option<Self> {
        Some(Self { cluster: cuda_if_present()?.into(), code: opening("cuda") })
    }

    /// `lists` has each rank's devices, and `shares` a share for each block. No `counts` leave the cuts to the library.
    pub fn split(ranks: &Ranks, lists: &[&str], threads: usize, shares: &[f64], counts: &[usize]) -> Self {
        let mut layout = ClusterLayout::default();
        layout.devices = lists.iter().map(|&names| names.to_owned()).collect();
        layout.threads = Some(threads);
        layout.shares = if shares.is_empty() { Shares::Automatic } else { Shares::Given(shares.to_vec()) };
        layout.blocks = (!counts.is_empty()).then(|| counts.to_vec());
        let ranks_code = if ranks.count() == 1 { "Ranks::alone()" } else { "ranks" };
        let code = format!("Machine::split(&{ranks_code}, &{lists:?}, {threads}, &{shares:?}, &{counts:?}).cluster");
        Self { cluster: Cluster::open(ranks, &layout).unwrap(), code }
    }
}

fn opening(device: &str) -> String {
    format!("Device::open({device:?}).unwrap()")
}

/// Returns the least share of the grid that was awake.
pub fn check(case: &Case, machine: &Machine) -> f64 {
    let run = |model: &recipe::Model, choices: &Choices| compare(model, &model.records(), &machine.cluster, choices);
    pass_or_shrink(case, machine.cluster.ranks(), run, |records, choices| {
        format!("assert_equals_the_interpreter(&model, &{records:?}, {}, \"{choices}\");", machine.code)
    })
}

pub fn check_compiles_for_cuda(case: &Case) {
    let compile = |model: &recipe::Model, choices: &Choices| {
        assert_ne!(if_installed(Program::check_cuda(model, "sm_90", choices)), Some(0));
        Ok(())
    };
    pass_or_shrink(case, &Ranks::alone(), compile, |_, choices| {
        format!("Program::check_cuda(&model, \"sm_90\", &\"{choices}\".parse().unwrap()).unwrap();")
    });
}

/// All the ranks shrink together, and agree on each verdict. `last_line` writes the Rust that does what `test` does.
fn pass_or_shrink<T>(
    case: &Case,
    ranks: &Ranks,
    test: impl Fn(&recipe::Model, &Choices) -> Result<T, String>,
    last_line: impl Fn(&[&str], &Choices) -> String,
) -> T {
    let verdict = |case: &Case| {
        let run = || test(&case.recipe.build(), &case.choices);
        // A rank that panics has left the others waiting, so it must end the job.
        if ranks.count() > 1 { run() } else { without_panic(run) }
    };
    let outcome = verdict(case);
    if ranks.all(outcome.is_ok()) {
        return outcome.unwrap();
    }
    let mut fault = outcome.err().unwrap_or_default();
    let Some(time) = time_to_shrink() else { panic!("{fault}\nunder {}", case.choices) };
    eprintln!("{fault}");

    let deadline = Instant::now() + time;
    let shrunk = shrink(case.clone(), |smaller| {
        ranks.all(Instant::now() < deadline).then_some(())?;
        let same = verdict(smaller).err().filter(|other| kind_of(other) == kind_of(&fault));
        let fails = !ranks.all(same.is_none());
        fault = same.unwrap_or(fault.clone());
        Some(fails)
    });
    let last_line = last_line(&shrunk.recipe.build().records(), &shrunk.choices);
    let advice =
        if Instant::now() < deadline { "" } else { "\nWith more GRIDLARK_SHRINK_SECONDS it may shrink further." };
    panic!("{fault}\n\n{}{last_line}\n{advice}", shrunk.recipe.to_rust())
}

/// Only the first failure in a process is given any time, since the others most often have the same cause.
fn time_to_shrink() -> Option<Duration> {
    static IS_TAKEN: AtomicBool = AtomicBool::new(false);
    let seconds =
        env::var("GRIDLARK_SHRINK_SECONDS").map_or(60, |text| text.parse().expect("it is a whole number of seconds"));
    (seconds > 0 && !IS_TAKEN.swap(true, Ordering::Relaxed)).then(|| Duration::from_secs(seconds))
}

fn without_panic<T>(run: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied());
        Err(format!("a panic: {}", message.unwrap_or_default()))
    })
}

/// A smaller model has other names and numbers, so those do not count.
fn kind_of(fault: &str) -> &str {
    fault.split(|it: char| it.is_ascii_digit() || "`/\n".contains(it)).next().unwrap()
}
