//! Random models under random choices: every back end must equal the interpreter, bit for bit.
//!
//! `GRIDLARK_SEEDS=100..5000` runs other seeds, and more of them.

mod choices;
mod compare;
mod generator;
mod split;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::thread;

use fastrand::Rng;
use gridlark::Choices;
use gridlark::prelude::*;

use self::choices::{choose, with_lanes};
use self::compare::compare;
use self::generator::{Family, RandomModel, generate};
use crate::common;

#[test]
fn the_cpu_equals_the_interpreter() {
    let widths = common::cpu_widths();
    for_each_seed(0..30, |random| {
        let (model, choices) = draw(random, Family::Plain);
        let choices = with_lanes(choices, random.choice(&widths).copied());
        compare(&model, Device::cpu_with_threads(random.usize(1..5)).unwrap(), &choices);
    });
}

#[test]
fn opencl_equals_the_interpreter() {
    let Some(device) = common::if_installed(Device::open("opencl")) else { return };
    for_each_seed(48..55, |random| {
        let (model, choices) = draw(random, Family::Plain);
        // On a CPU, one lane gives the schedule of a GPU.
        let lanes = random.choice([None, Some(2), Some(1), Some(1)]).unwrap();
        compare(&model, device.clone(), &with_lanes(choices, lanes));
    });
}

/// PoCL 3.1 gets this one wrong if its loop is unrolled.
#[test]
fn pocl_keeps_the_stores_between_barriers() {
    let Some(device) = common::if_installed(Device::open("opencl")) else { return };
    let (model, choices) = draw(&mut Rng::with_seed(21025), Family::Columns);
    assert_eq!(
        (&model.cells[..], choices.get("unroll")),
        (&[40, 5, 6][..], Some("2".into())),
        "the generator has changed"
    );
    compare(&model, device, &with_lanes(choices, Some(1)));
}

#[test]
fn cuda_equals_the_interpreter_or_at_least_compiles() {
    let device = common::cuda_if_present();
    for_each_seed(60..68, |random| {
        let (model, choices) = draw(random, Family::Plain);
        match &device {
            Some(device) => _ = compare(&model, device.clone(), &choices),
            None => compile_for_cuda(&model, &choices),
        }
    });
}

#[test]
fn sleeping_tiles_equal_the_interpreter() {
    const SEEDS: Range<u64> = 200..216;
    let shares = compare_anywhere(SEEDS, Family::Sparse);
    let sleepy = shares.iter().filter(|&&share| 0.0 < share && share < 0.8).count();
    if seeds_or(SEEDS) == SEEDS {
        assert!(3 * sleepy >= shares.len(), "too few models were partly asleep: {shares:?}");
    }
}

#[test]
fn sweeps_and_loops_equal_the_interpreter() {
    compare_anywhere(300..316, Family::Implicit);
}

#[test]
fn columns_equal_the_interpreter() {
    compare_anywhere(400..412, Family::Columns);
}

/// Returns the least share of each grid that was awake.
fn compare_anywhere(seeds: Range<u64>, family: Family) -> Vec<f64> {
    let (opencl, gpu) = (common::if_installed(Device::open("opencl")), common::cuda_if_present());
    let (widths, shares) = (common::cpu_widths(), Mutex::new(Vec::new()));
    for_each_seed(seeds, |random| {
        let (model, choices) = draw(random, family);
        let (device, lanes) = match (random.u8(..8), &opencl, &gpu) {
            (0 | 1, Some(opencl), _) => (opencl.clone(), random.choice([None, Some(1), Some(1)]).unwrap()),
            (2..7, _, Some(gpu)) => (gpu.clone(), None),
            _ => (Device::cpu_with_threads(random.usize(1..5)).unwrap(), random.choice(&widths).copied()),
        };
        if gpu.is_none() && random.u8(..5) == 0 {
            compile_for_cuda(&model, &choices);
        }
        let share = compare(&model, device, &with_lanes(choices, lanes));
        shares.lock().unwrap().push(share);
    });
    shares.into_inner().unwrap()
}

/// Few models allow it, so each seed draws until it finds one.
#[test]
fn steps_in_place_equal_the_interpreter() {
    let gpu = common::cuda_if_present();
    for_each_seed(72..80, |random| {
        let device = gpu.clone().filter(|_| random.bool()).unwrap_or_else(|| Device::cpu_with_threads(3).unwrap());
        let is_in_place = |choices: &Choices| choices.to_string().contains("in_place=on");
        let found = (0..2000).map(|_| draw(random, Family::Plain)).find(|(model, choices)| {
            is_in_place(choices)
                && is_in_place(&Program::explain(&model.model, device.clone(), choices).unwrap().choices)
        });
        let (model, choices) = found.expect("some model is updated in place");
        compare(&model, device, &choices);
    });
}

/// A field of NaN, or of one value, would agree with anything.
#[test]
fn the_models_stay_lively() {
    let is_lively = |seed: &u64| {
        let mut simulation = common::interpreted(&generate(&mut Rng::with_seed(*seed), Family::Plain).model);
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

fn draw(random: &mut Rng, family: Family) -> (RandomModel, Choices) {
    (generate(random, family), choose(random, family))
}

fn compile_for_cuda(model: &RandomModel, choices: &Choices) {
    assert_ne!(common::if_installed(Program::check_cuda(&model.model, "sm_90", choices)), Some(0));
}

fn seeds_or(default: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("GRIDLARK_SEEDS") else { return default };
    let (first, end) = text.split_once("..").expect("GRIDLARK_SEEDS is a range, such as 0..1000");
    first.parse().unwrap()..end.parse().unwrap()
}

fn for_each_seed(default: Range<u64>, check: impl Fn(&mut Rng) + Sync) {
    let (seeds, failures) = (Mutex::new(seeds_or(default)), Mutex::new(Vec::new()));
    let next_seed = || seeds.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(seed) = next_seed() {
                    if catch_unwind(AssertUnwindSafe(|| check(&mut Rng::with_seed(seed)))).is_err() {
                        failures.lock().unwrap().push(seed);
                    }
                }
            });
        }
    });
    assert_eq!(failures.into_inner().unwrap(), [0_u64; 0], "these seeds failed");
}
