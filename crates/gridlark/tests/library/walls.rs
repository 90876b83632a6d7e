//! Selects on index ranges, and updates in place.

use gridlark::prelude::*;
use gridlark::{ClusterLayout, Error, Ranks};

use crate::common;

fn digest(model: &Model, cluster: impl Into<Cluster>, choices: &str) -> u64 {
    let program = Program::compile_with(model, cluster, &choices.parse().unwrap()).unwrap();
    let mut simulation = program.start().unwrap();
    for steps in [1, 7, 12] {
        simulation.run(steps).unwrap();
    }
    simulation.digest().unwrap()
}

/// Shifts `0, 1, 2, 3, 4, 5` up by two, and puts -1 where `is_wall`.
fn shifted(is_wall: fn(Int) -> Bool) -> gridlark::Result<Vec<i64>> {
    let model = Model::new(Grid::new([6]));
    let index = model.index(Axis::X);
    let u = model.state("u", index);
    model.update(u, is_wall(index).select(-1, u.at([-2])));
    let mut simulation = Program::compile(&model, Device::reference())?.start()?;
    simulation.run(1)?;
    simulation.read("u")
}

#[test]
fn an_arm_is_read_only_where_it_is_taken() {
    let spellings: [fn(Int) -> Bool; 6] = [
        |x| x.lt(2),
        |x| x.le(1),
        |x| !(x - 1).gt(0),
        |x| x.at([-2]).lt(0),
        |x| x.eq(1) | x.eq(0),
        |x| !(x.ne(1) & (2 + x).ge(3)),
    ];
    spellings.into_iter().for_each(|is_wall| assert_eq!(shifted(is_wall).unwrap(), [-1, -1, 0, 1, 2, 3]));
}

#[test]
fn a_select_that_may_leave_a_read_beyond_the_wall_is_refused() {
    let spellings: [fn(Int) -> Bool; 4] = [|x| x.lt(1), |x| x.eq(1), |x| x.lt(2) & x.gt(0), |x| (x * x).lt(4)];
    spellings.into_iter().for_each(|is_wall| assert!(matches!(shifted(is_wall), Err(Error::Model { .. }))));
}

/// Two fields that read each other far along the last axis, beside a wall, through a mirror and across a period.
fn coupled(cells: &[usize], is_periodic: bool, finish: impl Fn(&Model, Real)) -> Model {
    let last = [Axis::X, Axis::Y, Axis::Z][cells.len() - 1];
    let model = Model::new(if is_periodic { Grid::new(cells).periodic() } else { Grid::new(cells) });
    let (x, row) = (model.index(Axis::X), model.index(last));
    let [u, v] =
        [("u", 7), ("v", 11)].map(|(name, k)| model.state(name, ((x * k + row * row) % 97).to_real().on(Place::CELLS)));
    let (mixed, seen) = ((0.5 * u + v).edges(Edge::mirror()), v.edges(Edge::clamp()));
    model.update(u, 0.3 * (mixed.along(last, 5) + mixed.along(last, -4)) + 0.1 * seen.along(Axis::X, 1));
    model.update(v, row.lt(3).select(u.along(last, 2).abs().sqrt(), 0.9 * v.along(last, -3)));
    finish(&model, u);
    model
}

#[test]
fn a_step_in_place_gives_the_same_bits() {
    let mut layout = ClusterLayout::default();
    layout.devices = vec!["cpu,cpu".to_owned()];
    layout.threads = Some(2);
    let cpu = Cluster::alone(Device::cpu_with_threads(3).unwrap());
    let stop = |model: &Model, _| model.stop_when(model.step().eq(12));
    let mut cases = vec![
        (coupled(&[48, 600], false, stop), cpu.clone(), "resolve_ranges=on,tile_size=16x9"),
        (coupled(&[48, 600], true, |_, _| {}), cpu.clone(), "steps_per_pass=3,ghosts=on"),
        (coupled(&[24, 5, 400], false, |model, _| model.set_precision(Precision::F32)), cpu, "steps_per_pass=1"),
        (coupled(&[24, 1200], true, stop), Cluster::open(&Ranks::alone(), &layout).unwrap(), "overlap=on"),
    ];
    for gpu in common::cuda_if_present().map(Cluster::alone).iter() {
        cases.push((coupled(&[300, 3000], false, stop), gpu.clone(), "resolve_ranges=on"));
        cases.push((coupled(&[300, 3000], true, |_, _| {}), gpu.clone(), "steps_per_pass=2,ghosts=on"));
    }
    for (model, cluster, choices) in cases {
        let in_place = format!("{choices},in_place=on");
        let plan = Program::explain(&model, &cluster, &in_place.parse().unwrap()).unwrap();
        assert_eq!(plan.choices.get("in_place").unwrap(), "on", "{plan}");
        assert_eq!(digest(&model, &cluster, &in_place), digest(&model, Device::reference(), ""), "{plan}");
    }
}

#[test]
fn a_grid_that_fits_only_once_is_updated_in_place() {
    let (cpu, rows_of) = (Device::cpu_with_threads(2).unwrap(), |rows| coupled(&[1024, rows], false, |_, _| {}));
    let Err(Error::OutOfMemory { free, .. }) = Program::compile(&rows_of(1 << 36), &cpu) else { panic!("it fits") };
    for (state_bytes, is_in_place) in [(free / 4, false), (free / 3 * 2, true)] {
        let plan =
            Program::explain(&rows_of(state_bytes as usize / (2 * 8 * 1024)), &cpu, &Default::default()).unwrap();
        assert_eq!(
            (plan.choices.get("in_place").is_some_and(|it| it == "on"), plan.memory_bytes < free),
            (is_in_place, true),
            "{plan}"
        );
    }
}

#[test]
fn a_step_that_may_fail_is_not_taken_in_place() {
    let model = coupled(&[48, 600], false, |model, u| model.require(u.is_finite(), "it must be finite"));
    let plan = Program::explain(&model, Device::cpu_with_threads(1).unwrap(), &"in_place=on".parse().unwrap());
    assert_eq!(plan.unwrap().choices.get("in_place").unwrap(), "off");
}

#[test]
fn a_stage_that_is_needed_for_part_of_a_line_streams_that_part() {
    let model = Model::new(Grid::new([128, 12]));
    let (x, y) = (model.index(Axis::X), model.index(Axis::Y));
    let u = model.state("u", ((x * 7 + y * y) % 97).to_real());
    // With this many fields to store, a stage holds its vectors back until they fill a line.
    let dear: [Real; 8] = std::array::from_fn(|k| (u * u + (1.5 + k as f64)).sqrt());
    let around = dear.map(|it| it.edges(Edge::clamp())).map(|ruled| ruled.at([0, 1]) + ruled.at([0, -1]));
    let total = x.lt(35).select(around.into_iter().sum::<Real>(), u).sum();
    model.update(u, x.lt(35).select(dear.map(|it| it / total).into_iter().sum::<Real>(), u));
    let choices = "lanes=2,streaming=on,strips=off,resolve_ranges=off,recompute_cost=0,look_ahead=off";
    assert_eq!(digest(&model, Device::cpu_with_threads(1).unwrap(), choices), digest(&model, Device::reference(), ""));
}

/// A GPU wraps the rows, shares its windows or walks along y, and a CPU writes its ghosts by vectors.
#[test]
fn coupled_fields_in_three_dimensions_meet_their_walls_in_every_schedule() {
    for (width, reach_along_y) in [(37, 1), (5, 3)] {
        let model = Model::new(Grid::new([width, 13, 9]).periodic_along(Axis::X).periodic_along(Axis::Y));
        let [x, y, z] = model.position();
        let [u, v] = [("u", x * y - z), ("v", x + y * z)].map(|(name, initial)| model.state(name, 0.01 * initial));
        let walled =
            |field: Real| field.edges(Edges::new().low(Axis::Z, Edge::mirror()).high(Axis::Z, Edge::value(0.5)));
        let next = walled(u)
            + 0.1 * (walled(v).at([2, 0, 0]) - walled(v).at([0, -reach_along_y, 0]) + walled(v).at([0, 0, 1]));
        model.update(u, next);
        model.update(v, v + 0.2 * (next.at([-1, 0, 0]) + next.at([0, 1, 0]) - next.at([0, 0, -1])));
        let digest = |device: Device, choices: &str| {
            let mut simulation = crate::common::compiled(&model, device, &format!("steps_per_pass=1,{choices}"));
            simulation.run(3).and_then(|_| simulation.digest()).unwrap()
        };
        let expected = digest(Device::reference(), "");
        assert_eq!(digest(Device::cpu().unwrap(), ""), expected);
        let gpus = [crate::common::if_installed(Device::open("opencl")), crate::common::cuda_if_present()];
        for gpu in gpus.into_iter().flatten() {
            assert_eq!(digest(gpu, "lanes=1,shared_windows=on,streaming=on,strip_size=16x8x8"), expected);
        }
    }
}
