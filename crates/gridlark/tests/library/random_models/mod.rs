//! Random models under random choices: every back end must equal the interpreter, bit for bit.
//!
//! `GRIDLARK_SEEDS=100..5000` runs other seeds, and more of them. The first failure is shrunk for a minute, or for
//! `GRIDLARK_SHRINK_SECONDS`, and printed as Rust that can be pasted into `regressions.rs`.

mod check;
mod choices;
mod compare;
mod generator;
mod python;
mod recipe;
mod regressions;
mod seeds;
mod shrink;
mod split;
mod statistics;

use std::ops::Range;
use std::sync::Mutex;

use fastrand::Rng;
use gridlark::Choices;
use gridlark::prelude::*;

use self::check::{Machine, check, check_compiles_for_cuda};
use self::choices::{choose, with_lanes};
use self::generator::{Family, generate};
use self::seeds::{for_each_seed, seeds_or};
use self::shrink::Case;
use crate::common;
use crate::common::unoptimised::{Compilers, has_run_unoptimised};

#[test]
fn the_cpu_equals_the_interpreter() {
    let widths = common::cpu_widths();
    for_each_seed(0..30, |random| {
        let case = with_lanes(draw(random, Family::Plain), random.choice(&widths).copied());
        check(&case, &Machine::cpu(random.usize(1..5)));
    });
}

#[test]
fn opencl_equals_the_interpreter() {
    let Some(opencl) = Machine::opencl() else { return };
    for_each_seed(48..55, |random| {
        let case = draw(random, Family::Plain);
        // On a CPU, one lane gives the schedule of a GPU.
        let lanes = random.choice([None, Some(2), Some(1), Some(1)]).unwrap();
        check(&with_lanes(case, lanes), &opencl);
    });
}

#[test]
fn cuda_equals_the_interpreter_or_at_least_compiles() {
    let gpu = Machine::cuda();
    for_each_seed(60..68, |random| {
        let case = draw(random, Family::Plain);
        match &gpu {
            Some(gpu) => _ = check(&case, gpu),
            None => check_compiles_for_cuda(&case),
        }
    });
}

#[test]
fn sleeping_tiles_equal_the_interpreter() {
    if has_run_unoptimised(Compilers::Pocl) {
        return;
    }
    const SEEDS: Range<u64> = 200..216;
    let can_sleep = |Case { recipe, choices }: &Case| {
        let plan = Program::explain(&recipe.build(), Device::cpu_with_threads(1).unwrap(), choices);
        plan.ok().is_none_or(|plan| plan.why_awake.is_none())
    };
    let shares = compare_drawn(SEEDS, |random| {
        (0..200).map(|_| draw(random, Family::Sparse)).find(can_sleep).expect("some model can sleep")
    });
    let sleepy = shares.iter().filter(|&&share| 0.0 < share && share < 0.8).count();
    if seeds_or(SEEDS) == SEEDS {
        assert!(3 * sleepy >= shares.len(), "too few models were partly asleep: {shares:?}");
    }
}

#[test]
fn sweeps_and_loops_equal_the_interpreter() {
    if has_run_unoptimised(Compilers::Pocl) {
        return;
    }
    compare_anywhere(300..316, Family::Implicit);
}

#[test]
fn columns_equal_the_interpreter() {
    if has_run_unoptimised(Compilers::Pocl) {
        return;
    }
    compare_anywhere(400..412, Family::Columns);
}

/// Each seed draws until it finds a model that is packed.
#[test]
fn packed_bytes_equal_the_interpreter() {
    let (widths, gpu) = (common::cpu_widths(), Machine::cuda());
    for_each_seed(700..706, |random| {
        let machine = gpu.clone().filter(|_| random.bool()).unwrap_or_else(|| Machine::cpu(2));
        let lanes = random.choice(&widths).copied();
        let found =
            (0..200).map(|_| with_lanes(draw(random, Family::Bytes), lanes)).find(|Case { recipe, choices }| {
                let listings = Program::explain_passes(&recipe.build(), &machine.cluster, choices).unwrap();
                listings.iter().any(|listing| listing.text.contains("bytes_"))
            });
        check(&found.expect("some model is packed"), &machine);
    });
}

/// Each seed draws until it finds a model whose plan has both.
#[test]
fn tiles_that_sleep_beside_sweeps_loops_and_columns_equal_the_interpreter() {
    if has_run_unoptimised(Compilers::Pocl) {
        return;
    }
    let has_both = |Case { recipe, choices }: &Case| {
        // A model that is refused goes on to the check, which shrinks it.
        let Ok(plan) = Program::explain(&recipe.build(), Device::cpu_with_threads(1).unwrap(), choices) else {
            return true;
        };
        let is_nonlocal = |role: &str| role.starts_with("sweeps") || role.starts_with("runs columns");
        plan.why_awake.is_none() && (plan.iterates || plan.kernels.iter().any(|kernel| is_nonlocal(&kernel.role)))
    };
    const SEEDS: Range<u64> = 524..532;
    let shares = compare_drawn(SEEDS, |random| {
        let family = random.choice([Family::SparseImplicit, Family::SparseColumns]).unwrap();
        (0..200).map(|_| draw(random, family)).find(has_both).expect("some model has both")
    });
    assert!(seeds_or(SEEDS) != SEEDS || shares.iter().any(|&share| share < 1.0), "no tile slept: {shares:?}");
}

fn compare_anywhere(seeds: Range<u64>, family: Family) -> Vec<f64> {
    compare_drawn(seeds, |random| draw(random, family))
}

/// Returns the least share of each grid that was awake.
fn compare_drawn(seeds: Range<u64>, draw: impl Fn(&mut Rng) -> Case + Sync) -> Vec<f64> {
    let (opencl, gpu) = (Machine::opencl(), Machine::cuda());
    let (widths, shares) = (common::cpu_widths(), Mutex::new(Vec::new()));
    for_each_seed(seeds, |random| {
        let case = draw(random);
        let (machine, lanes) = match (random.u8(..8), &opencl, &gpu) {
            (0 | 1, Some(opencl), _) => (opencl.clone(), random.choice([None, Some(1), Some(1)]).unwrap()),
            (2..7, _, Some(gpu)) => (gpu.clone(), None),
            _ => (Machine::cpu(random.usize(1..5)), random.choice(&widths).copied()),
        };
        if gpu.is_none() && random.u8(..5) == 0 {
            check_compiles_for_cuda(&case);
        }
        let share = check(&with_lanes(case, lanes), &machine);
        shares.lock().unwrap().push(share);
    });
    shares.into_inner().unwrap()
}

/// Few models allow it, so each seed draws until it finds one.
#[test]
fn steps_in_place_equal_the_interpreter() {
    let gpu = Machine::cuda();
    for_each_seed(72..80, |random| {
        let machine = gpu.clone().filter(|_| random.bool()).unwrap_or_else(|| Machine::cpu(3));
        let is_in_place = |choices: &Choices| choices.to_string().contains("in_place=on");
        let found = (0..2000).map(|_| draw(random, Family::Plain)).find(|Case { recipe, choices }| {
            is_in_place(choices)
                && is_in_place(&Program::explain(&recipe.build(), &machine.cluster, choices).unwrap().choices)
        });
        check(&found.expect("some model is updated in place"), &machine);
    });
}

/// Each seed draws until it finds a model whose fused steps fit.
#[test]
fn register_tiles_equal_the_interpreter() {
    if has_run_unoptimised(Compilers::Pocl) {
        return;
    }
    let Some(machine) = Machine::cuda().or_else(Machine::opencl) else { return };
    for_each_seed(600..606, |random| {
        let in_registers =
            |case: Case| Case { choices: format!("{},registers=on,lanes=1", case.choices).parse().unwrap(), ..case };
        let found = (0..200).map(|_| in_registers(draw(random, Family::Plain))).find(|Case { recipe, choices }| {
            let made = Program::explain(&recipe.build(), &machine.cluster, choices).map(|plan| plan.choices);
            made.ok().is_none_or(|made| {
                made.get("steps_per_pass").as_deref() != Some("1") && made.get("registers").as_deref() == Some("on")
            })
        });
        check(&found.expect("some model fits"), &machine);
    });
}

/// A field of NaN, or of one value, would agree with anything.
#[test]
fn the_models_stay_lively() {
    let is_lively = |seed: &u64| {
        let mut simulation = common::interpreted(&generate(&mut Rng::with_seed(*seed), Family::Plain).recipe.build());
        let _ = simulation.run(4);
        let mut values: Vec<f64> = simulation.read("state0").unwrap();
        let count = values.len();
        values.retain(|value| value.is_finite());
        values.sort_by(f64::total_cmp);
        values.dedup();
        values.len() * 10 >= count * 9
    };
    assert!((0..72).filter(is_lively).count() >= 68);
}

fn draw(random: &mut Rng, family: Family) -> Case {
    Case { recipe: generate(random, family).recipe, choices: choose(random, family) }
}
