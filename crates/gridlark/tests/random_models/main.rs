//! Random models under random choices: every back end must equal the interpreter, bit for bit.
//!
//! `GRIDLARK_SEEDS=100..5000` runs other seeds, and more of them.

#[path = "../common/mod.rs"]
mod common;
mod generator;
mod split;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::thread;

use fastrand::Rng;
use generator::{Any, RandomModel, generate, generate_columns, generate_implicit, generate_sparse};
use gridlark::prelude::*;
use gridlark::{Choices, Distribution, KPolicy, SweepLayout};

#[test]
fn the_cpu_equals_the_interpreter() {
    let widths = common::cpu_widths();
    for_each_seed(0..30, |random| {
        let (model, mut choices) = (generate(random), choose(random));
        choices.lanes = random.choice(&widths).copied();
        compare(&model, Device::cpu_with_threads(random.usize(1..5)).unwrap(), &choices);
    });
}

#[test]
fn opencl_equals_the_interpreter() {
    let Some(device) = common::if_installed(Device::open("opencl")) else { return };
    for_each_seed(48..55, |random| {
        let (model, mut choices) = (generate(random), choose(random));
        // On a CPU, one lane gives the schedule of a GPU.
        choices.lanes = random.choice([None, Some(2), Some(1), Some(1)]).unwrap();
        compare(&model, device.clone(), &choices);
    });
}

#[test]
fn cuda_equals_the_interpreter_or_at_least_compiles() {
    let device = common::cuda_if_present();
    for_each_seed(60..68, |random| {
        let (model, choices) = (generate(random), choose(random));
        match &device {
            Some(device) => _ = compare(&model, device.clone(), &choices),
            None => assert_ne!(common::if_installed(Program::check_cuda(&model.model, "sm_90", &choices)), Some(0)),
        }
    });
}

#[test]
fn sleeping_tiles_equal_the_interpreter() {
    let (opencl, gpu, widths) =
        (common::if_installed(Device::open("opencl")), common::cuda_if_present(), common::cpu_widths());
    let shares = Mutex::new(Vec::new());
    const SEEDS: Range<u64> = 200..216;
    for_each_seed(SEEDS, |random| {
        let (model, mut choices) = (generate_sparse(random), choose_sleep(random));
        let (device, lanes) = match (random.u8(..8), &opencl, &gpu) {
            (0 | 1, Some(opencl), _) => (opencl.clone(), random.choice([None, Some(1), Some(1)]).unwrap()),
            (2..6, _, Some(gpu)) => (gpu.clone(), None),
            _ => (Device::cpu_with_threads(random.usize(1..5)).unwrap(), random.choice(&widths).copied()),
        };
        if gpu.is_none() && random.u8(..5) == 0 {
            assert_ne!(common::if_installed(Program::check_cuda(&model.model, "sm_90", &choices)), Some(0));
        }
        choices.lanes = lanes;
        let share = compare(&model, device, &choices);
        shares.lock().unwrap().push(share);
    });
    let shares = shares.into_inner().unwrap();
    let sleepy = shares.iter().filter(|&&share| 0.0 < share && share < 0.8).count();
    if seeds_or(SEEDS) == SEEDS {
        assert!(3 * sleepy >= shares.len(), "too few models were partly asleep: {shares:?}");
    }
}

#[test]
fn sweeps_and_loops_equal_the_interpreter() {
    compare_anywhere(300..316, generate_implicit, choose_for_sweeps);
}

#[test]
fn columns_equal_the_interpreter() {
    compare_anywhere(400..412, generate_columns, choose_for_columns);
}

fn compare_anywhere(seeds: Range<u64>, generate: fn(&mut Rng) -> RandomModel, choose: fn(&mut Rng) -> Choices) {
    let (opencl, gpu, widths) =
        (common::if_installed(Device::open("opencl")), common::cuda_if_present(), common::cpu_widths());
    for_each_seed(seeds, |random| {
        let (model, mut choices) = (generate(random), choose(random));
        let (device, lanes) = match (random.u8(..8), &opencl, &gpu) {
            (0 | 1, Some(opencl), _) => (opencl.clone(), random.choice([None, Some(1), Some(1)]).unwrap()),
            (2..7, _, Some(gpu)) => (gpu.clone(), None),
            _ => (Device::cpu_with_threads(random.usize(1..5)).unwrap(), random.choice(&widths).copied()),
        };
        if gpu.is_none() && random.u8(..5) == 0 {
            assert_ne!(common::if_installed(Program::check_cuda(&model.model, "sm_90", &choices)), Some(0));
        }
        choices.lanes = lanes;
        compare(&model, device, &choices);
    });
}

#[test]
fn every_choice_is_varied() {
    let draw =
        |seed| [choose_for_sweeps, choose_for_columns].map(|choose| format!(",{}", choose(&mut Rng::with_seed(seed))));
    let chosen: String = (0..30).flat_map(draw).collect();
    let help = Choices::help();
    let names = help.lines().filter_map(|line| Some(line.split_once('=')?.0));
    let missing: Vec<&str> = names.filter(|name| !chosen.contains(&format!(",{name}="))).collect();
    assert_eq!(missing, ["lanes"], "each back end's test chooses its own lanes");
}

/// Few models allow it, so each seed draws until it finds one.
#[test]
fn steps_in_place_equal_the_interpreter() {
    let gpu = common::cuda_if_present();
    for_each_seed(72..80, |random| {
        let device = gpu.clone().filter(|_| random.bool()).unwrap_or_else(|| Device::cpu_with_threads(3).unwrap());
        let mut drawn = (0..2000).map(|_| (generate(random), choose(random)));
        let found = drawn.find(|(model, choices)| {
            choices.in_place == Some(true)
                && Program::explain(&model.model, device.clone(), choices).unwrap().choices.in_place == Some(true)
        });
        let (model, choices) = found.expect("some model is updated in place");
        compare(&model, device, &choices);
    });
}

/// A field of NaN, or of one value, would agree with anything.
#[test]
fn the_models_stay_lively() {
    let is_lively = |seed: &u64| {
        let mut simulation = Program::compile(&generate(&mut Rng::with_seed(*seed)).model, Device::reference())
            .unwrap()
            .start()
            .unwrap();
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

fn choose(random: &mut Rng) -> Choices {
    let mut choices = Choices::default();
    choices.inline_cost = random.choice([None, None, Some(0), Some(12), Some(40)]).unwrap();
    choices.recompute_cost = random.choice([None, Some(0), Some(60), Some(u32::MAX)]).unwrap();
    choices.group_cost = random.choice([None, None, None, Some(0), Some(25), Some(80)]).unwrap();
    choices.strips = random.choice([None, None, None, None, Some(false)]).unwrap();
    choices.steps_per_pass = random.choice([None, Some(1), Some(2), Some(2), Some(3), Some(5)]).unwrap();
    choices.row_padding = random.choice([None, Some(1)]).unwrap();
    choices.unroll = random.choice([None, None, Some(2), Some(3)]).unwrap();
    for switch in [
        &mut choices.look_ahead,
        &mut choices.ghosts,
        &mut choices.rim_beside,
        &mut choices.prefetch,
        &mut choices.streaming,
        &mut choices.share_rows,
        &mut choices.huge_pages,
        &mut choices.guards,
        &mut choices.launch_graph,
        &mut choices.resolve_ranges,
        &mut choices.refill,
    ] {
        *switch = random.choice([None, Some(true), Some(false)]).unwrap();
    }
    choices.window_rows = random.choice([None, Some(0), Some(1), Some(9)]).unwrap();
    choices.strip_size = (random.u8(..4) > 0).then(|| [random.u16(1..50), random.u16(1..14), random.u16(1..8)]);
    choices.tile_size = (random.u8(..4) > 0).then(|| [random.u16(1..30), random.u16(1..12), random.u16(1..8)]);
    choices.overlap = random.choice([None, Some(true), Some(true), Some(false)]).unwrap();
    choices.in_place = random.choice([None, Some(true), Some(true)]).unwrap();
    choices.whole_lines = random.choice([None, Some(true), Some(true)]).unwrap();
    choices.sleep = random.choice([None, None, Some(true), Some(false)]).unwrap();
    choices
}

fn choose_sleep(random: &mut Rng) -> Choices {
    let mut choices = choose(random);
    (choices.sleep, choices.group_cost) = (Some(true), None);
    choices
}

fn choose_for_sweeps(random: &mut Rng) -> Choices {
    let mut choices = choose(random);
    choices.layout = random.choice([None, None, None, Some(SweepLayout::Soa), Some(SweepLayout::Aos)]).unwrap();
    choices.distribution = random.choice([None, Some(Distribution::Coarse), Some(Distribution::Fine)]).unwrap();
    choices.k_policy = random.choice([None, Some(KPolicy::Slabs), Some(KPolicy::Continuous)]).unwrap();
    choices.k_block = random.choice([None, Some(1), Some(2), Some(5), Some(1000)]).unwrap();
    choices.sweep_tile = (random.u8(..3) > 0).then(|| [random.u16(1..36), random.u16(1..20), 1]);
    choices
}

fn choose_for_columns(random: &mut Rng) -> Choices {
    let mut choices = choose(random);
    choices.column_items = random.choice([None, Some(1), Some(7), Some(64)]).unwrap();
    choices.column_shared = random.choice([None, Some(0), Some(40), Some(u32::MAX)]).unwrap();
    choices.column_unroll = random.choice([None, Some(0), Some(2000)]).unwrap();
    choices
}

/// Returns the least share of the grid that was awake.
fn compare(model: &RandomModel, cluster: impl Into<Cluster>, choices: &Choices) -> f64 {
    let cluster = cluster.into();
    let ((expected, _), (found, awake)) =
        (observe(model, &Cluster::alone(Device::reference()), choices), observe(model, &cluster, choices));
    assert_eq!(expected.len(), found.len());
    for ((what, expected), (_, found)) in expected.iter().zip(&found) {
        let first = expected.iter().zip(found).position(|(expected, found)| expected != found);
        assert!(expected == found, "{what} differs at {first:?} on {cluster:?}\n{choices:?}\n{:?}", model.model);
    }
    awake
}

/// All that can be seen of a short run, in which the host changes a parameter and some points of a state. Also the least
/// share that was awake.
fn observe(model: &RandomModel, cluster: &Cluster, choices: &Choices) -> (Vec<(String, Vec<u64>)>, f64) {
    let mut program = Program::compile_with(&model.model, cluster, choices).unwrap_or_else(|error| panic!("{error}"));
    let mut simulation = program.start().unwrap();
    let (mut seen, mut awake) = (Vec::new(), 1.0_f64);
    for steps in [0, 1, 5, 4] {
        let outcome = format!("{:?}", simulation.run(steps));
        awake = awake.min(simulation.awake_share().unwrap());
        if model.is_sparse && steps == 5 {
            // Reading must not disturb what sleeps, and no write follows to wake it.
            simulation.digest().unwrap();
            let _ = (simulation.get::<f64>("total"), simulation.run(2));
            program.rebalance(&mut simulation).unwrap();
        }
        let step = simulation.step();
        for (name, value) in model.states.iter().chain(&model.outputs) {
            let bits = match value {
                Any::Real(_) => simulation.read(name).unwrap().into_iter().map(f64::to_bits).collect(),
                Any::Int(_) => simulation.read(name).unwrap().into_iter().map(i64::cast_unsigned).collect(),
                Any::Bool(_) => simulation.read::<bool>(name).unwrap().into_iter().map(u64::from).collect(),
            };
            seen.push((format!("`{name}` after step {step}"), bits));
        }
        seen.push((format!("the outcome {outcome}"), outcome.bytes().map(u64::from).collect()));
        for name in &model.records {
            let bits = simulation.take_record(name).unwrap().into_iter().map(f64::to_bits).collect();
            seen.push((format!("the record `{name}`"), bits));
        }
        seen.push(("the digest".to_owned(), vec![simulation.digest().unwrap()]));
        simulation.set("rate", -0.7).unwrap();
        if let (5, (name, Any::Real(_))) = (steps, &model.states[1]) {
            overwrite_middle(&mut simulation, name);
        }
    }
    (seen, awake)
}

/// Only the last rank has the values.
fn overwrite_middle(simulation: &mut Simulation, name: &str) {
    let is_last = simulation.ranks().rank() + 1 == simulation.ranks().count();
    let middle = |points: usize| if is_last { points / 4..points - points / 4 } else { 0..0 };
    let ranges: Vec<_> = simulation.shape(name).unwrap().into_iter().map(middle).collect();
    let values: Vec<f64> = (0..ranges.iter().map(Range::len).product()).map(|k: usize| (k as f64).sin()).collect();
    simulation.write_box(name, &ranges, &values).unwrap();
}
