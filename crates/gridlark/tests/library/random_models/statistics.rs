//! Random statistics of a field whose values are hard to add up. Each result is kept whole, so that any wrong bit shows.

use fastrand::Rng;
use gridlark::prelude::*;
use gridlark::{Choices, ClusterLayout, Ranks, Shares};

use super::check::Machine;
use super::choices::choose;
use super::compare::compare;
use super::generator::Family;
use super::seeds::for_each_seed;
use crate::common;
use crate::common::unoptimised::{Compilers, has_run_unoptimised};

const AXES: [Axis; 3] = [Axis::X, Axis::Y, Axis::Z];

#[test]
fn hard_sums_equal_the_interpreter() {
    if has_run_unoptimised(Compilers::Pocl) {
        return;
    }
    let (opencl, gpu, widths) = (Machine::opencl(), Machine::cuda(), common::cpu_widths());
    for_each_seed(0..8, |random| {
        let model = match random.bool() {
            true => statistics([random.usize(20..230), random.usize(2..14)], random),
            false => statistics([random.usize(2..40), random.usize(2..14), random.usize(2..7)], random),
        };
        let (cluster, lanes) = match (random.u8(..8), &opencl, &gpu) {
            (0, ..) => (blocks(if gpu.is_some() { "cuda,cpu" } else { "cpu,cpu" }), None),
            // On a CPU, one lane gives the schedule of a GPU.
            (1 | 2, Some(opencl), _) => (opencl.cluster.clone(), random.choice([None, Some(1), Some(1)]).unwrap()),
            (1..7, _, Some(gpu)) => (gpu.cluster.clone(), None),
            _ => (Machine::cpu(random.usize(1..5)).cluster, random.choice(&widths).copied()),
        };
        // Most choices keep a collapse from taking over its group.
        let choices = if random.bool() { "ghosts=on".to_owned() } else { choose(random, Family::Plain).to_string() };
        let choices = format!("{choices},steps_per_pass={}", random.choice([1, 1, 2]).unwrap());
        let choices: Choices = lanes.iter().fold(choices, |all, lanes| format!("{all},lanes={lanes}")).parse().unwrap();
        if let Err(fault) = compare(&model, &["total", "products"], &cluster, &choices) {
            panic!("{fault}\nunder {choices}");
        }
    });
}

fn blocks(devices: &str) -> Cluster {
    let mut layout = ClusterLayout::default();
    (layout.devices, layout.threads, layout.shares) = (vec![devices.to_owned()], Some(2), Shares::Given(vec![1.0; 2]));
    Cluster::open(&Ranks::alone(), &layout).unwrap()
}

fn statistics<const RANK: usize>(cells: [usize; RANK], random: &mut Rng) -> Model {
    let axes = &AXES[..RANK];
    let model = Model::new(if random.bool() { Grid::new(cells).periodic() } else { Grid::new(cells) });
    let field = |name: &str, random: &mut Rng| {
        let values = hard_terms(cells, random);
        let place =
            move |point: [usize; RANK]| (0..RANK).rev().fold(0, |place, axis| place * cells[axis] + point[axis]);
        let state = model.state_from_fn(name, move |point| values[place(point)]);
        model.allow_non_finite(state);
        state
    };
    let (u, v) = (field("u", random), field("v", random));
    // Moving the values keeps them hard, and mixing them makes new ones.
    let beside = |random: &mut Rng, a: Real| {
        let axis = *random.choice(axes).unwrap();
        a.edges(Edge::mirror()).along(axis, random.choice([-1, 1]).unwrap())
    };
    let (next_u, next_v) = (-beside(random, u), 0.5 * v + 0.25 * (beside(random, v) + beside(random, v)));
    model.update(u, next_u);
    model.update(v, next_v);

    let terms = [u, v, next_u, next_u, next_v, next_u * next_v, next_v * next_v, next_v - beside(random, u)];
    let (usual, mut kept) = (*random.choice(axes).unwrap(), 0);
    let mut keep = |result: Real, left: &[Axis]| {
        let zero = 0.0 * left.iter().map(|&axis| model.index(axis).to_real()).sum::<Real>();
        kept += 1;
        let state = model.state(&format!("result{kept}"), zero);
        model.allow_non_finite(state);
        model.update(state, result);
    };
    for _ in 0..random.usize(2..7) {
        let term = random.choice(terms).unwrap();
        let axis = if random.u8(..4) == 0 { *random.choice(axes).unwrap() } else { usual };
        let result = match random.u8(..12) {
            0 => term.maximum_along(axis),
            1 => term.to_f32().sum_along(axis).to_default_precision(),
            2 => term.to_int().sum_along(axis).to_real(),
            3 => term.gt(0.0).any_along(axis).select(1.0, 0.0),
            4 => term.slice(axis, 1),
            5 => (term - term.sum_along(axis) / 7.0).sum_along(axis),
            _ => term.sum_along(axis),
        };
        match Vec::from_iter(axes.iter().copied().filter(|&other| other != axis))[..] {
            [first, second] if random.u8(..3) == 0 => keep(result.sum_along(second), &[first]),
            ref left => keep(result, left),
        }
    }
    model.record("total", random.choice([u, next_u]).unwrap().sum());
    model.record("products", random.choice(terms).unwrap().sum());
    model
}

/// With x counting fastest.
fn hard_terms<const RANK: usize>(cells: [usize; RANK], random: &mut Rng) -> Vec<f64> {
    const HALF_ULP: f64 = f64::EPSILON / 2.0;
    let (count, kind) = (cells.iter().product(), random.u8(..7));
    let (lowest, range) = (random.u64(..2046), random.choice([0, 3, 60, 130, 2046]).unwrap());
    let term = |place: usize| {
        let x = (place % cells[0]) as f64 / cells[0] as f64 - 0.5;
        match kind {
            // Ties, and what breaks them.
            0 if random.u8(..8) > 0 => 0.0,
            0 => random.choice([1.0, 1.0, HALF_ULP, HALF_ULP, -HALF_ULP, 5e-324, -1e-40, -0.0]).unwrap(),
            1 => 0.1 * (1 + place / cells[0]) as f64,
            // A pulse that ends in subnormals.
            2 => (-3000.0 * x * x).exp(),
            3 if random.u8(..40) == 0 => random.choice([f64::MAX, f64::MIN, 1e308, -1e308, 1e300]).unwrap(),
            _ => {
                let exponent = if kind == 3 { 1023 } else { (lowest + random.u64(..=range)) % 2047 };
                f64::from_bits(random.u64(..2) << 63 | exponent << 52 | random.u64(..) >> 12)
            }
        }
    };
    let mut terms: Vec<f64> = (0..count).map(term).collect();
    if random.u8(..3) == 0 {
        // All but a few cancel, along one axis.
        let axis = random.usize(..RANK);
        let stride: usize = cells[..axis].iter().product();
        for place in (0..count).filter(|_| random.u8(..100) > 0) {
            let index = place / stride % cells[axis];
            if 2 * index >= cells[axis] {
                terms[place] = -terms[place - (2 * index + 1 - cells[axis]) * stride];
            }
        }
    }
    for _ in 0..random.choice([0, 0, 0, 3]).unwrap() {
        terms[random.usize(..count)] = random.choice([f64::INFINITY, f64::NEG_INFINITY, f64::NAN]).unwrap();
    }
    terms
}
