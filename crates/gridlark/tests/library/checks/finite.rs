//! States that turn NaN or infinite.

use gridlark::prelude::*;
use gridlark::{ClusterLayout, Ranks};

use super::{Complaint, complaint_of};
use crate::common::mpi::on_ranks;
use crate::common::{compiled, everywhere, interpreted};

/// The level at (37, 5) falls by `rate` in each step. Its root is NaN once it is negative, and spreads from there.
fn draining(precision: Precision) -> (Model, u32) {
    let model = Model::new(Grid::new([45, 12]).periodic_along(Axis::X));
    model.set_precision(precision);
    let is_drain = model.index(Axis::X).eq(37) & model.index(Axis::Y).eq(5);
    let (level, flow) =
        (model.state("level", is_drain.select(300.5, 1e6)), model.state("flow", is_drain.select(0.0, 1.0)));
    let (root, line) = (level.sqrt(), line!());
    let around = flow.edges(Edge::mirror());
    model.update(flow, 0.25 * (around.at([1, 0]) + around.at([0, -1])) + root);
    model.update(level, level - model.parameter("rate", 1.0));
    model.record("first", flow.slice(Axis::X, 0).slice(Axis::Y, 0).to_int());
    (model, line)
}

fn drained(step: u64, line: u32) -> Complaint {
    (step, "`flow` turns NaN".to_owned(), vec![37, 5], Some(line))
}

#[test]
fn the_error_names_the_step_the_state_the_point_and_the_line() {
    let (model, line) = draining(Precision::F64);
    let mut sound = interpreted(&model);
    sound.run(301).unwrap();
    for mut simulation in everywhere(&model).chain([compiled(&model, Device::cpu().unwrap(), "steps_per_pass=4")]) {
        assert_eq!(complaint_of(simulation.run(100_000)), drained(302, line));
        // As after any broken requirement, the state is that from before the step.
        assert_eq!((simulation.step(), simulation.digest().unwrap()), (301, sound.digest().unwrap()));
        assert_eq!(simulation.take_record::<i64>("first").unwrap().len(), 301);
        assert_eq!(complaint_of(simulation.run(1)), drained(302, line));
    }
    let (single, line) = draining(Precision::F32);
    assert_eq!(complaint_of(compiled(&single, Device::cpu().unwrap(), "").run(400)), drained(302, line));
}

#[test]
fn the_replay_repeats_what_the_host_has_written() {
    let (model, line) = draining(Precision::F64);
    let mut simulation = compiled(&model, Device::cpu().unwrap(), "");
    simulation.run(10).unwrap();
    simulation.write_box("level", &[37..38, 5..6], &[50.5]).unwrap();
    simulation.run(10).unwrap();
    simulation.set("rate", 2.0).unwrap();
    assert_eq!(complaint_of(simulation.run(1000)), drained(42, line));
}

#[test]
fn ranks_and_blocks_give_the_same_error() {
    on_ranks(&[3], |ranks: Ranks| {
        let ((model, line), mut layout) = (draining(Precision::F64), ClusterLayout::default());
        layout.devices = vec!["cpu,cpu".to_owned()];
        let mut simulation = compiled(&model, Cluster::open(&ranks, &layout).unwrap(), "");
        assert_eq!(complaint_of(simulation.run(1000)), drained(302, line));
    });
}

#[test]
fn a_clock_that_is_not_finite_ends_a_run_that_would_never_stop() {
    let model = Model::new(Grid::new([16]).periodic());
    let speed = model.state("speed", model.constant(3.0).on(Place::CELLS));
    let (dt, line) = (0.5 / speed.maximum(), line!());
    model.update(speed, (speed - 1.0).max(0.0));
    model.stop_when(model.advance_time(dt - dt).ge(1.0));
    for mut simulation in [interpreted(&model), compiled(&model, Device::cpu().unwrap(), "")] {
        assert_eq!(complaint_of(simulation.run(u64::MAX)), (4, "`time` turns NaN".to_owned(), vec![], Some(line)));
    }
}

#[test]
fn points_that_start_so_may_stay_so_and_the_others_are_still_checked() {
    let model = Model::new(Grid::new([2000, 3]));
    let x = model.index(Axis::X).on(Place::CELLS);
    let first = x.lt(3).select(f64::NAN, x.lt(6).select(f64::INFINITY, x.eq(1500).select(1e300, 0.0)));
    let u = model.state("u", first);
    let (next, line) = (10.0 * u, line!());
    model.update(u, next);
    for mut simulation in everywhere(&model) {
        simulation.run(4).unwrap();
        simulation.write_box("u", &[7..8, 1..2], &[f64::NAN]).unwrap();
        simulation.run(2).unwrap();
        assert_eq!(complaint_of(simulation.run(50)), (9, "`u` turns infinite".to_owned(), vec![1500, 0], Some(line)));
    }
}

#[test]
fn a_state_may_be_declared_to_hold_such_values() {
    let undeclared = || {
        let model = Model::new(Grid::new([4]));
        let ratio = model.state("ratio", model.position::<1>()[0]);
        model.update(ratio, 1.0 / (ratio - 0.5));
        (model, ratio)
    };
    let (model, ratio) = undeclared();
    model.allow_non_finite(ratio);
    let (declared, mut allowed) = (interpreted(&model), interpreted(&undeclared().0));
    allowed.allow_non_finite("ratio").unwrap();
    for mut simulation in [declared, allowed] {
        simulation.run(1).unwrap();
        assert_eq!(simulation.read::<f64>("ratio").unwrap(), [f64::INFINITY, 1.0, 0.5, 1.0 / 3.0]);
    }
    assert_eq!(complaint_of(interpreted(&undeclared().0).run(1)).0, 1);
}

#[test]
fn fields_without_an_x_axis_and_values_on_points_are_checked() {
    let model = Model::new(Grid::new([3, 5, 4]));
    let [_, y, z] = model.position();
    let profile = model.state("profile", y + 10.0 * z);
    model.update(profile, profile + 0.0 / (profile - model.parameter("pole", 28.5)));
    let tracers = model.points("tracers", &[[1.0; 3]; 3]);
    let mass = model.point_values("mass", tracers, &[9.0, 8.0, 2.0]);
    model.update(mass, mass - 1.0 + 0.0 * mass.ln());
    for mut simulation in everywhere(&model) {
        let (step, message, point, _) = complaint_of(simulation.run(9));
        assert_eq!((step, &message[..], &point[..]), (1, "`profile` turns NaN", &[3, 2][..]));
        simulation.set("pole", 0.0).unwrap();
        let (step, message, point, _) = complaint_of(simulation.run(9));
        assert_eq!((step, &message[..], &point[..]), (3, "`mass` turns NaN", &[2][..]));
    }
}

/// Each call is too short to pay for a check, so one is put off. It must still come before any answer.
#[test]
fn no_value_that_a_nan_has_reached_goes_to_the_caller() {
    let model = Model::new(Grid::new([8]));
    let u = model.state("u", model.constant(3000.5).on(Place::CELLS));
    model.update(u, u - 1.0 + 0.0 * u.sqrt());
    model.output("positive", u.gt(0.0).count());
    model.record("positive", u.gt(0.0).count());
    model.update(model.state("last_count", 0), u.gt(0.0).count());
    let reads: [fn(&mut Simulation) -> gridlark::Result<()>; 6] = [
        |simulation| simulation.get::<i64>("last_count").map(drop),
        |simulation| simulation.take_record::<i64>("positive").map(drop),
        |simulation| simulation.get::<i64>("positive").map(drop),
        |simulation| simulation.read::<f64>("u").map(drop),
        |simulation| simulation.digest().map(drop),
        |simulation| {
            simulation.save(tempfile::tempdir().unwrap().path().join("a"), &gridlark::Label::new("a")).map(drop)
        },
    ];
    for read in reads {
        let mut simulation = compiled(&model, Device::cpu().unwrap(), "");
        let outcome = (0..3003).try_for_each(|_| simulation.run(1).map(drop)).and_then(|()| read(&mut simulation));
        assert_eq!(complaint_of(outcome).0, 3002);
    }
}

#[test]
fn without_a_history_the_error_gives_the_steps_since_the_last_check() {
    const CELLS: usize = 9 << 20;
    let model = Model::new(Grid::new([CELLS]));
    let u = model.state("u", model.constant(0.0).on(Place::CELLS));
    model.update(u, 1e100 * u);
    let (mut simulation, mut values) = (compiled(&model, Device::cpu().unwrap(), ""), vec![0.0; CELLS]);
    values[CELLS - 2] = 1.0;
    simulation.write("u", &values).unwrap();
    let message = "`u` has turned infinite within the last 6 steps, and is so".to_owned();
    assert_eq!(complaint_of(simulation.run(6)), (6, message, vec![CELLS - 2], None));
}

#[test]
fn a_state_that_is_computed_to_be_all_nan_from_the_start_is_no_mask() {
    let starting = |first: fn(&Model) -> Real| {
        let model = Model::new(Grid::new([4]));
        let u = model.state("u", first(&model));
        model.update(u, 2.0 * u);
        interpreted(&model)
    };
    let mut computed = starting(|model| (model.parameter("depth", -1.0) * model.position::<1>()[0]).sqrt());
    assert_eq!(complaint_of(computed.run(1)), (0, "`u` is NaN".to_owned(), vec![0], None));
    computed.write("u", &[1.0, f64::NAN, 1.0, 1.0]).unwrap();
    computed.run(1).unwrap();
    starting(|model| model.constant(f64::NAN).on(Place::CELLS)).run(1).unwrap();
}

#[test]
fn a_write_to_part_of_such_a_state_makes_no_mask_of_the_rest() {
    let model = Model::new(Grid::new([4]));
    let u = model.state("u", (model.parameter("depth", -1.0) * model.position::<1>()[0]).sqrt());
    model.update(u, 2.0 * u);
    let mut simulation = interpreted(&model);
    simulation.write_box("u", std::slice::from_ref(&(0..2)), &[1.0, 1.0]).unwrap();
    assert_eq!(complaint_of(simulation.run(1)), (0, "`u` is NaN".to_owned(), vec![2], None));
    simulation.write_box("u", std::slice::from_ref(&(2..4)), &[f64::NAN, 1.0]).unwrap();
    simulation.run(1).unwrap();
    // Without its mask, the state is checked like any other.
    simulation.write("u", &[1.0, 1.0, f64::MAX, 1.0]).unwrap();
    let (step, message, point, _) = complaint_of(simulation.run(1));
    assert_eq!((step, &message[..], &point[..]), (2, "`u` turns infinite", &[2][..]));
}
