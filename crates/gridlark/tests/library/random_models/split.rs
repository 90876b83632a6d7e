//! The same, with the grid cut into blocks at random.

use std::ops::Range;

use fastrand::Rng;
use gridlark::{Choices, Device, Program, Ranks};

use super::check::{Machine, check};
use super::choices::{choose, with_lanes};
use super::generator::{Family, RandomModel, generate_up_to};
use super::recipe::Recipe;
use super::seeds::{for_each_seed, seeds_or};
use super::shrink::Case;
use crate::common;
use crate::common::mpi::on_ranks;
use crate::common::unoptimised::{Compilers, has_run_unoptimised};

/// In the first, blocks are thinner than the reach. In the last, they have an interior and walls that they cannot see.
const SIZES: [[[usize; 3]; 3]; 3] = [
    [[24, 1, 1], [16, 12, 1], [10, 9, 8]],
    [[200, 1, 1], [90, 40, 1], [44, 17, 15]],
    [[2000, 1, 1], [330, 240, 1], [80, 50, 50]],
];

#[test]
fn blocks_in_one_process_equal_the_interpreter() {
    if has_run_unoptimised(Compilers::All) {
        return;
    }
    for_each_seed(100..112, |random| {
        let names = vec!["cpu"; random.choice([2, 2, 3, 4, 4, 6]).unwrap()];
        compare_split(random, &Ranks::alone(), &[names.join(",")], None);
    });
}

#[test]
fn unlike_devices_equal_the_interpreter() {
    const SEEDS: Range<u64> = 118..122;
    // PoCL copies a whole program for each of its kernels, so the default seeds draw until the plan is not a long one.
    let most_kernels = if seeds_or(SEEDS) == SEEDS { 20 } else { usize::MAX };
    if has_run_unoptimised(Compilers::Pocl) {
        return;
    }
    let Some(opencl) = common::if_installed(Device::open("opencl")) else { return };
    let mut lists = vec!["cpu,opencl", "opencl,cpu/numa", "opencl,opencl"];
    lists.extend(opencl.to_string().contains("Portable").then_some("opencl/2"));
    let next = std::sync::atomic::AtomicUsize::new(0);
    for_each_seed(SEEDS, |random| {
        let names = lists[next.fetch_add(1, std::sync::atomic::Ordering::Relaxed) % lists.len()];
        // On a CPU, one lane gives the schedule of a GPU.
        let lanes = (names == "opencl,opencl").then_some(1);
        let draw = |_| {
            let (recipe, machine, family) = split(random, &Ranks::alone(), &[names.to_owned()], None);
            (with_lanes(Case { recipe, choices: choose(random, family) }, lanes), machine)
        };
        let found = (0..100).map(draw).find(|(case, machine)| {
            // A model that is refused goes on to the check, which shrinks it.
            let plan = Program::explain(&case.recipe.build(), &machine.cluster, &case.choices);
            !plan.is_ok_and(|plan| plan.kernels.len() > most_kernels)
        });
        let (case, machine) = found.expect("some plan is short");
        check(&case, &machine);
    });
}

#[test]
fn blocks_on_a_gpu_equal_the_interpreter() {
    if common::cuda_if_present().is_some() {
        for_each_seed(122..134, |random| {
            let names = random.choice(["cuda,cuda", "cuda,cuda,cuda,cuda", "cuda,cpu", "cpu,cuda,opencl"]).unwrap();
            compare_split(random, &Ranks::alone(), &[names.to_owned()], None);
        });
    }
}

#[test]
fn ranks_equal_the_interpreter() {
    if has_run_unoptimised(Compilers::All) {
        return;
    }
    on_ranks(&[2, 3, 7], |ranks| {
        let first = 130 + 2 * ranks.count() as u64;
        let gpu = common::cuda_if_present().map(|_| "cuda");
        let opencl = common::if_installed(Device::open("opencl")).map(|_| "opencl");
        for seed in seeds_or(first..first + 2) {
            let mut lists = vec!["cpu".to_owned(); ranks.count()];
            if seed % 2 == 1 {
                lists.iter_mut().for_each(|names| *names = gpu.unwrap_or("cpu").to_owned());
                lists[ranks.count() / 2] = format!("{},cpu", opencl.unwrap_or("cpu"));
            }
            eprintln!("seed {seed}");
            compare_split(&mut Rng::with_seed(seed), &ranks, &lists, None);
        }
    });
}

#[test]
fn sweeps_and_loops_cross_blocks() {
    if has_run_unoptimised(Compilers::All) {
        return;
    }
    let opencl = common::if_installed(Device::open("opencl")).map_or("cpu", |_| "opencl");
    let gpu = common::cuda_if_present().map_or("cpu", |_| "cuda");
    for_each_seed(340..346, |random| {
        let count = random.choice([2, 2, 3, 4, 4, 6]).unwrap();
        let mut names = vec![gpu; count];
        names[random.usize(..count)] = random.choice([opencl, "cpu", gpu]).unwrap();
        compare_split(random, &Ranks::alone(), &[names.join(",")], Some(Family::Implicit));
    });
}

#[test]
fn sweeps_and_loops_cross_ranks() {
    on_ranks(&[4], |ranks| {
        let gpu = common::cuda_if_present().map_or("cpu", |_| "cuda");
        for seed in seeds_or(360..362) {
            let mut lists = vec![gpu.to_owned(); ranks.count()];
            lists[1] = if seed % 2 == 1 { "cpu,cpu" } else { "cpu" }.to_owned();
            eprintln!("seed {seed}");
            compare_split(&mut Rng::with_seed(seed), &ranks, &lists, Some(Family::Implicit));
        }
    });
}

#[test]
fn tiles_sleep_beside_sweeps_loops_and_columns_in_blocks() {
    if has_run_unoptimised(Compilers::All) {
        return;
    }
    for_each_seed(540..544, |random| {
        let family = random.choice([Family::SparseImplicit, Family::SparseColumns]);
        let names = vec!["cpu"; random.usize(2..5)].join(",");
        compare_split(random, &Ranks::alone(), &[names], family);
    });
}

/// Few models allow it, so each seed draws until it finds one.
#[test]
fn steps_in_place_overlap_with_their_exchange() {
    for_each_seed(560..562, |random| {
        let forced: Choices = "in_place=on,overlap=on,steps_per_pass=1,strips=on,sleep=off".parse().unwrap();
        let draw = |_| {
            let (recipe, machine, family) =
                split(random, &Ranks::alone(), &["cpu,cpu".to_owned()], Some(Family::Plain));
            (Case { recipe, choices: forced.clone().or(&choose(random, family)) }, machine)
        };
        let found = (0..2000).map(draw).find(|(case, machine)| {
            let made = Program::explain(&case.recipe.build(), &machine.cluster, &case.choices).unwrap();
            made.choices.get("in_place").is_some_and(|it| it == "on")
                && made.kernels.iter().any(|it| it.name.ends_with("_early"))
        });
        let (case, machine) = found.expect("some model overlaps in place");
        check(&case, &machine);
    });
}

#[test]
fn columns_run_in_blocks() {
    if has_run_unoptimised(Compilers::All) {
        return;
    }
    let gpu = common::cuda_if_present().map_or("cpu", |_| "cuda");
    for_each_seed(440..444, |random| {
        let names = ["cpu", gpu, gpu, "cpu"][..random.usize(2..5)].join(",");
        compare_split(random, &Ranks::alone(), &[names], Some(Family::Columns));
    });
}

fn compare_split(random: &mut Rng, ranks: &Ranks, lists: &[String], family: Option<Family>) {
    let (recipe, machine, family) = split(random, ranks, lists, family);
    check(&Case { recipe, choices: choose(random, family) }, &machine);
}

/// `lists` has each rank's devices. With no `family`, the model is plain or sparse.
fn split(random: &mut Rng, ranks: &Ranks, lists: &[String], family: Option<Family>) -> (Recipe, Machine, Family) {
    let (lists, threads) = (Vec::from_iter(lists.iter().map(String::as_str)), random.usize(1..4));
    let count = Machine::split(ranks, &lists, threads, &[], &[]).cluster.block_count();
    let has_room = |model: &RandomModel| model.cuttable.iter().any(|&axis| model.recipe.cells()[axis] >= count);
    let (size, is_sparse) = (random.choice([0, 1, 2, 2]).unwrap(), random.u8(..3) == 0);
    let (longest, family) = match (family, is_sparse) {
        (Some(family), _) => (SIZES[size.min(1)], family),
        (None, true) => (SIZES[size], Family::Sparse),
        (None, false) => (SIZES[size], Family::Plain),
    };
    let model = std::iter::repeat_with(|| generate_up_to(random, longest, family)).find(has_room).unwrap();

    let is_unequal = random.bool();
    let mut share = || if is_unequal { random.choice([0.01, 1.0, 2.0, 5.0]).unwrap() } else { 1.0 };
    let shares: Vec<f64> = (0..count).map(|_| share()).collect();
    // Left alone, the cuts would avoid the axes that are hardest to get right.
    let mut counts = vec![1; model.recipe.cells().len()];
    let may_fold = !is_unequal && (lists.len() == 1 || lists.len() == count) && count.is_multiple_of(2);
    for factor in if may_fold { vec![2, count / 2] } else { vec![count] } {
        let axis = model.cuttable[random.usize(..model.cuttable.len())];
        counts[axis] *= factor;
    }
    let fits = counts.iter().zip(model.recipe.cells()).all(|(count, cells)| count <= cells);
    (model.recipe, Machine::split(ranks, &lists, threads, &shares, if fits { &counts } else { &[] }), family)
}
