use gridlark::prelude::*;

use crate::common::{compiled, complaint, cuda_if_present, everywhere, if_installed, interpreted};

/// The steps from `start` to 1, and the highest number on the way.
fn collatz(start: i64, limit: i64) -> [i64; 2] {
    let orbit = std::iter::successors(Some(start), |&n| (n != 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 }));
    let orbit: Vec<i64> = orbit.take(limit.max(0) as usize + 1).collect();
    [orbit.len() as i64 - 1, orbit.into_iter().max().unwrap()]
}

#[test]
fn each_point_loops_until_its_condition_or_the_limit() {
    let model = Model::new(Grid::new([75, 3]));
    let start = 1 + model.index(Axis::X) + 75 * model.index(Axis::Y);
    let first = (start, model.constant(0), start);
    let (_, steps, highest) = model.repeat_at_most(
        model.parameter("limit", 0),
        first,
        |(n, ..)| n.ne(1),
        |(n, steps, highest)| {
            let next = (n & 1).eq(1).branch(|| 3 * n + 1, n >> 1);
            (next, steps + 1, highest.max(next))
        },
    );
    model.output("both", 1000 * highest + steps);
    for mut simulation in everywhere(&model).chain([compiled(&model, Device::cpu().unwrap(), "refill=off")]) {
        for limit in [i64::MIN, 0, 1, 50, i64::MAX] {
            simulation.set("limit", limit).unwrap();
            let expected = (1..=225).map(|start| collatz(start, limit)).map(|[steps, highest]| 1000 * highest + steps);
            assert_eq!(simulation.read::<i64>("both").unwrap(), Vec::from_iter(expected), "within {limit}");
        }
    }
}

/// Padding holds zeros or rubbish, from which these loops would never end.
#[test]
fn a_loop_without_a_limit_runs_only_on_points_that_exist() {
    let model = Model::new(Grid::new([75, 21]));
    let n = model.state("n", 1 + model.index(Axis::X) + model.index(Axis::Y));
    let beside = |field: Int| field.edges(Edge::mirror()).at([1, 1]) + field.edges(Edge::mirror()).at([-1, 0]);
    let steps = |start: Int| {
        let next = |[n, steps]: [Int; 2]| [(n & 1).eq(1).select(3 * n + 1, n >> 1), steps + 1];
        model.repeat_while(i64::MAX, [start, model.constant(1)], |[n, _]| n.ne(1), next)[1]
    };
    model.update(n, beside(steps(beside(steps(n)))));
    let in_tiles = compiled(&model, Device::cpu().unwrap(), "refill=off,ghosts=off,strip_size=16x4,steps_per_pass=2");
    let digests = everywhere(&model).chain([in_tiles]).map(|mut simulation| {
        simulation.run(4).unwrap();
        simulation.digest().unwrap()
    });
    assert_eq!(std::collections::BTreeSet::from_iter(digests).len(), 1);
}

#[test]
fn loops_nest_and_carry_scalars() {
    let model = Model::new(Grid::new([9]));
    let (x, zero) = (model.index(Axis::X), model.constant(0));
    let sum_below = |end: Int| model.repeat_while(99, [zero; 2], |[k, _]| k.lt(end), |[k, sum]| [k + 1, sum + k])[1];
    let [_, total] = model.repeat_while(99, [zero; 2], |[k, _]| k.le(x), |[k, total]| [k + 1, total + sum_below(k)]);
    model.output("total", total);
    model.output("scalar", sum_below(model.step() + 5));
    for mut simulation in [interpreted(&model), compiled(&model, Device::cpu().unwrap(), "")] {
        assert_eq!(simulation.read::<i64>("total").unwrap(), [0, 0, 1, 4, 10, 20, 35, 56, 84]);
        assert_eq!(simulation.get::<i64>("scalar").unwrap(), 10);
    }
}

#[test]
fn a_branch_is_computed_once_and_behind_its_test() {
    let model = Model::new(Grid::new([256, 64]).periodic());
    let u = model.state("u", model.random(0) - 0.9);
    let [root, inverse] = u.gt(0.0).branch(|| [u.sqrt(), 1.0 / u.sqrt()], [u; 2]);
    model.update(u, root.at([0, 1]) + inverse.at([0, -1]));
    let choices = "steps_per_pass=1,sleep=off".parse().unwrap();
    let source = Program::explain(&model, Device::cpu().unwrap(), &choices).unwrap().source;
    let (_, kernels) = source.split_once("void k0_").unwrap();
    let (before, after) = kernels.split_once("if (any_lane(").unwrap();
    assert_eq!([before, after].map(|text| text.matches("sqrt_f64").count()), [0, 1]);
}

#[test]
fn carried_values_stay_at_their_point_and_in_their_loop() {
    let misuse = |write: fn(&Model, Real) -> Real| {
        let model = Model::new(Grid::new([8]).periodic());
        let u = model.state("u", model.position::<1>()[0]);
        model.update(u, write(&model, u));
        complaint(&model)
    };
    let strays: [fn(&Model, Real) -> Real; 7] = [
        |model, u| model.repeat_while(3, model.constant(0.0), |_| u.gt(0.0), |guess| guess.at([1]) + u),
        |model, u| model.repeat_while(3, model.constant(0.0), |_| u.gt(0.0), |guess| guess.exp().at([1]) + u),
        |model, u| model.repeat_while(3, u, |u| u.gt(0.0), |u| model.cycle([u, -u])),
        |model, u| model.repeat_while(3, u, |u| u.gt(0.0), |u| u.at([1])),
        |model, u| model.repeat_while(3, u, |u| u.sum().gt(0.0), |u| u - 1.0),
        |model, u| {
            let mut leaked = u;
            model.repeat_while(3, u, |u| u.gt(0.0), |u| std::mem::replace(&mut leaked, u)) + leaked
        },
        |model, u| {
            let inner =
                |u: Real, limit| u.gt(1.0).branch(|| model.repeat_while(limit, u, |u| u.gt(0.0), |u| u - 1.0), u);
            model
                .repeat_while(3, (u, model.constant(1)), |it| it.0.gt(0.0), |(u, count)| (inner(u, count), count + 1))
                .0
        },
    ];
    for complaint in strays.map(misuse) {
        assert!(complaint.contains("only at its own point") && complaint.contains("regions.rs"), "{complaint}");
    }
    let complaint = misuse(|model, u| model.repeat_while(u.to_int(), u, |u| u.gt(0.0), |u| u - 1.0));
    assert!(complaint.contains("the limit of a loop is on [x: cells], but must be a scalar"), "{complaint}");
    let complaint = misuse(|model, u| model.repeat_while(3, u, |u| u.gt(0.0), |u| u.to_f32()));
    assert!(complaint.contains("is in f32, but must be in the default precision"), "{complaint}");
}

/// A GPU's strip first takes each row without the branch, which only the hot spots need.
#[test]
fn fused_steps_go_back_for_a_branch_that_they_missed() {
    let Some(device) = cuda_if_present().or_else(|| if_installed(Device::open("opencl"))) else {
        return;
    };
    let model = Model::new(Grid::new([90, 50]));
    let [x, y] = model.position();
    let u = model.state("u", (0.2 * x).sin() * (0.3 * y).cos());
    let walled = u.edges(Edge::clamp());
    let next = 0.25 * (walled.at([1, 0]) + walled.at([-1, 0]) + walled.at([0, 1]) + walled.at([0, -1]));
    model.update(u, u.gt(0.7).branch(|| next + 0.1 / (1.0 + u), next));
    let choices = "lanes=1,sleep=off,steps_per_pass=3,guards=off,strip_size=32x16";
    assert!(Program::explain(&model, device.clone(), &choices.parse().unwrap()).unwrap().source.contains("missed"));
    let digest = |mut simulation: Simulation| simulation.run(7).and_then(|_| simulation.digest()).unwrap();
    assert_eq!(digest(compiled(&model, device, choices)), digest(interpreted(&model)));
}
