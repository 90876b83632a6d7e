use gridlark::prelude::*;
use gridlark::{ClusterLayout, Ranks};

use crate::common::mpi::on_ranks;
use crate::common::{self, compiled, interpreted};
use crate::examples::life::life;

/// One flies south-east and the other north-west, out of its corner. A blinker and a block stay behind.
const GLIDERS: [&str; 9] =
    ["###", "#", " #          ###       ##", "                      ##", "", "", "      #", "       #", "     ###"];
const SIDE: usize = 132;

pub fn blocks(devices: &str, counts: Option<Vec<usize>>) -> Cluster {
    among(&Ranks::alone(), devices, counts)
}

fn among(ranks: &Ranks, devices: &str, counts: Option<Vec<usize>>) -> Cluster {
    let mut layout = ClusterLayout::default();
    (layout.devices, layout.threads, layout.blocks) = (vec![devices.to_owned()], Some(1), counts);
    Cluster::open(ranks, &layout).unwrap()
}

fn digests(mut simulation: Simulation, asleep: bool) -> Vec<u64> {
    let digest = |_| {
        simulation.run(60).unwrap();
        assert_eq!(simulation.awake_share().unwrap() < 0.6, asleep);
        simulation.digest().unwrap()
    };
    (0..8).map(digest).collect()
}

fn gliders_on(cluster: impl Into<Cluster>, choices: &str) -> Vec<u64> {
    digests(compiled(&life(SIDE, &GLIDERS), cluster, &format!("sleep=on,{choices}")), !choices.contains("sleep=off"))
}

fn awake_gliders() -> Vec<u64> {
    gliders_on(Cluster::alone(Device::cpu_with_threads(1).unwrap()), "sleep=off,steps_per_pass=1")
}

fn gliders_in_turns(cluster: Cluster) -> Vec<u64> {
    let mut simulation = compiled(&life(SIDE, &GLIDERS), cluster, "sleep_turns=23,steps_per_pass=3");
    (0..8).map(|_| simulation.run(60).and_then(|_| simulation.digest()).unwrap()).collect()
}

#[test]
fn a_glider_comes_home() {
    let mut simulation = compiled(&life(SIDE, &["###", "#", " #"]), Device::cpu().unwrap(), "");
    let first: Vec<i64> = simulation.read("alive").unwrap();
    simulation.run(2 * SIDE as u64).unwrap();
    assert_ne!(simulation.read::<i64>("alive").unwrap(), first);
    simulation.run(2 * SIDE as u64).unwrap();
    assert_eq!(simulation.read::<i64>("alive").unwrap(), first);
}

#[test]
fn gliders_cross_tiles_and_blocks_with_one_digest() {
    let expected = awake_gliders();
    assert_eq!(digests(interpreted(&life(SIDE, &GLIDERS)), false), expected);
    for (device, choices) in common::every_back_end() {
        assert_eq!(gliders_on(&device, &choices.to_string()), expected, "{device} {choices}");
    }
    assert_eq!(gliders_on(blocks("cpu,cpu,cpu,cpu", Some(vec![2, 2])), "strip_size=16x4"), expected);
    assert_eq!(gliders_in_turns(blocks("cpu,cpu", None)), expected);
    if common::if_installed(Device::open("opencl")).is_some() {
        assert_eq!(gliders_on(blocks("opencl,opencl", None), "lanes=1"), expected);
    }
    if common::cuda_if_present().is_some() {
        assert_eq!(gliders_on(blocks("cuda,cuda,cpu,opencl", None), "strip_size=32x4"), expected);
    }
}

#[test]
fn gliders_cross_ranks_with_one_digest() {
    on_ranks(&[2, 4], |ranks| {
        let device = common::cuda_if_present().map_or("cpu", |_| "cuda");
        assert_eq!(gliders_on(among(&ranks, device, None), "strip_size=32x4"), awake_gliders());
        if ranks.count() == 2 && common::if_installed(Device::open("opencl")).is_some() {
            assert_eq!(gliders_on(among(&ranks, "opencl", None), ""), awake_gliders());
        }
        assert_eq!(gliders_in_turns(among(&ranks, device, None)), awake_gliders());
        halos_travel_only_when_they_change(&ranks);
        blocks_follow_the_awake_tiles(&ranks);
    });
}

#[test]
fn blocks_in_one_process_skip_halos_and_are_balanced() {
    halos_travel_only_when_they_change(&Ranks::alone());
    blocks_follow_the_awake_tiles(&Ranks::alone());
}

/// A front that moves north by a row in each step, and notes when it passed.
fn front(ranks: &Ranks) -> (Model, Program) {
    let model = Model::new(Grid::new([32, 400]));
    let (row, never) = (model.index(Axis::Y), model.constant(-1));
    let reached = model.state("reached", (row.lt(100) & (row % 8).eq(0)).select(0, never).on(Place::CELLS));
    let is_next = reached.lt(0) & reached.edges(Edge::value(never)).at([0, -1]).ge(0);
    let is_ember = row.lt(100) & reached.ge(0);
    model.update(reached, is_next.select(model.step() + 1, reached));
    let embers = model.state("embers", model.constant(0).on(Place::CELLS));
    model.update(embers, is_ember.select(embers + model.parameter("rate", 1), 0));
    model.record("embers", embers.sum());
    let devices = if ranks.count() == 1 { "cpu,cpu" } else { "cpu" };
    let cluster = among(ranks, devices, Some(vec![1, ranks.count().max(2)]));
    let program = Program::compile_with(&model, cluster, &"sleep=on".parse().unwrap()).unwrap();
    (model, program)
}

fn halos_travel_only_when_they_change(ranks: &Ranks) {
    let mut simulation = front(ranks).1.start().unwrap();
    simulation.run(20).unwrap();
    simulation.start_profile();
    let mut sent_after = |steps| {
        simulation.run(steps).unwrap();
        let own = simulation.profile().into_iter().find(|time| time.name == "halos/wait").unwrap().bytes;
        ranks.gather(own).iter().sum::<f64>()
    };
    // The front crosses row 200 once.
    assert_eq!([sent_after(70), sent_after(30), sent_after(50)], [0.0, 32.0 * 8.0, 32.0 * 8.0]);
}

fn blocks_follow_the_awake_tiles(ranks: &Ranks) {
    let (model, mut program) = front(ranks);
    let (mut simulation, mut expected) =
        (program.start().unwrap(), compiled(&model, Cluster::alone(Device::reference()), ""));
    assert!(!program.rebalance(&mut simulation).unwrap(), "at the start, all tiles are awake");
    simulation.start_profile();
    for simulation in [&mut simulation, &mut expected] {
        simulation.set("rate", 3).unwrap();
        simulation.run(5).unwrap();
    }
    let launches = |simulation: &Simulation| simulation.profile().iter().map(|time| time.launches).sum::<u64>();
    let before = launches(&simulation);
    assert!(program.rebalance(&mut simulation).unwrap());
    assert!(launches(&simulation) >= before, "the profile goes on");
    let last = program.blocks().pop().unwrap();
    assert!((40..100).contains(&last[1].start), "{last:?}");
    let ends = [simulation, expected].map(|mut simulation| {
        simulation.run(120).unwrap();
        (simulation.digest().unwrap(), simulation.take_record::<i64>("embers").unwrap())
    });
    assert_eq!(ends[0], ends[1]);
}

#[test]
fn writes_parameters_and_failures_wake_tiles() {
    let model = Model::new(Grid::new([200, 100]));
    let level = model.state("level", model.constant(0).on(Place::CELLS));
    let around = Neighbourhood::von_neumann(2).of(level.edges(Edge::clamp()));
    let next = around.into_iter().fold(model.parameter("floor", 0), |most, it| most.max(it - 1)).max(level);
    model.update(level, next);
    model.require(model.parameter("may_fail", false).select(next.eq(level), true), "it moved");
    model.record("total", (0.1 * level.to_real()).sum());
    model.record("highest", level.maximum());

    let history = |mut simulation: Simulation, quiet: f64| {
        let mut digests = Vec::new();
        let mut settle = |simulation: &mut Simulation| {
            simulation.run(50).unwrap();
            assert_eq!(simulation.awake_share().unwrap(), quiet);
            digests.push(simulation.digest().unwrap());
        };
        settle(&mut simulation);
        simulation.write_box("level", &[150..151, 60..61], &[40]).unwrap();
        simulation.run(9).unwrap();
        simulation.set("may_fail", true).unwrap();
        assert!(simulation.run(9).is_err() && simulation.run(9).is_err());
        simulation.set("may_fail", false).unwrap();
        simulation.set("step", 3).unwrap();
        settle(&mut simulation);
        simulation.set("floor", 2).unwrap();
        settle(&mut simulation);
        (digests, simulation.take_record::<f64>("total").unwrap(), simulation.take_record::<i64>("highest").unwrap())
    };
    let expected = history(interpreted(&model), 1.0);
    for device in [Device::cpu().ok(), common::cuda_if_present()].into_iter().flatten() {
        assert_eq!(history(compiled(&model, device, "sleep=on"), 0.0), expected);
    }
}

#[test]
fn explain_says_why_tiles_stay_awake() {
    let reason = |choices: &str, write: fn(&Model, Real) -> Real| {
        let model = Model::new(Grid::new([64, 64]).periodic());
        let u = model.state("u", model.constant(0.0).on(Place::CELLS));
        model.update(u, write(&model, u));
        Program::explain(&model, Device::cpu().unwrap(), &choices.parse().unwrap())
            .unwrap()
            .why_awake
            .unwrap_or_default()
    };
    assert_eq!(reason("", |model, u| u.gt(0.0).branch(|| u + model.random(0), u)), "");
    assert_eq!(reason("sleep=on", |_, u| u.at([1, 0])), "");
    assert!(reason("", |_, u| u.at([1, 0])).contains("seldom come to rest"));
    assert_eq!(reason("sleep=on", |model, u| u + model.random(0)), "`u` depends at every point on `step`");
    assert_eq!(reason("", |_, u| u.gt(0.0).select(u.at([1, 0]), u)), "");
    assert_eq!(reason("sleep=on", |_, u| u / u.maximum()), "");
    assert_eq!(reason("sleep=on", |_, u| u - u.maximum()), "`u` depends at every point on a reduction or a slice");
    assert_eq!(reason("sleep=on", |model, _| model.position::<2>()[0]), "no step builds on the fields of the last");
    assert!(reason("sleep=on,group_cost=0", |_, u| u.exp().at([0, 1]) / u + u.exp()).contains("kernel"));
}

#[test]
fn the_initial_state_says_whether_tiles_start_asleep() {
    let plan = |one_in: i64| {
        let model = Model::new(Grid::new([512, 512]).periodic());
        let [x, y] = [Axis::X, Axis::Y].map(|axis| model.index(axis));
        let alive = model.state("alive", ((x * x + 7 * y) % one_in).eq(1));
        model.update(alive, alive.at([1, 0]) ^ alive.at([0, 1]));
        Program::explain(&model, Device::cpu().unwrap(), &"steps_per_pass=2".parse().unwrap()).unwrap()
    };
    let (dense, sparse) = (plan(5), plan(100_003));
    assert!(dense.why_awake.unwrap().contains("not at the start") && dense.steps_per_pass == 2);
    assert!(sparse.why_awake.is_none() && sparse.steps_per_pass == 1);
}

#[test]
fn the_hosts_function_is_not_called_before_a_simulation_starts() {
    let model = Model::new(Grid::new([64]).periodic());
    let alive = model.state_from_fn("alive", |[_]: [usize; 1]| -> bool { panic!("it is not ready") });
    model.update(alive, alive.at([1]) ^ alive);
    assert_eq!(Program::explain(&model, Device::cpu().unwrap(), &Default::default()).unwrap().why_awake, None);
}

/// Water runs along a dry channel. Its time step comes from the greatest depth.
#[test]
fn dry_ground_sleeps_whatever_the_time_step_is() {
    let model = Model::new(Grid::new([4000]));
    let depth = model.state("depth", model.index(Axis::X).lt(30).select(1.0, 0.0));
    let walled = depth.edges(Edge::clamp());
    let flux = walled.gt(1e-3).select(walled * walled.sqrt(), 0.0);
    let time_step = model.parameter("courant", 0.4) / depth.maximum().sqrt();
    model.update(depth, depth + -time_step * (flux - flux.at([-1])));
    // This zero changes its sign with the factor, at a step in which its tiles would be asleep.
    let zero = model.state("zero", model.constant(0.0).on(Place::CELLS));
    model.update(zero, (1.0 - model.step().to_real() / 100.0) * zero.abs());
    let _ = model.advance_time(time_step);

    let history = |mut simulation: Simulation| {
        let mut after =
            |steps| simulation.run(steps).and_then(|_| Ok((simulation.digest()?, simulation.awake_share()?))).unwrap();
        [after(90), after(20)]
    };
    let [(early, awake), (late, _)] = history(compiled(&model, Device::cpu().unwrap(), "sleep=on"));
    assert!(awake < 0.2, "{awake}");
    assert_eq!([early, late], history(interpreted(&model)).map(|(digest, _)| digest));
}
