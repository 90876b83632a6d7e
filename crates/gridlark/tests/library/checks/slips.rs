//! Models that say something which cannot take effect.

use gridlark::Error;
use gridlark::prelude::*;

use super::complaint_of;
use crate::common::{compiled, interpreted};

fn mean(t: Real) -> Real {
    0.25 * (t.at([1, 0]) + t.at([-1, 0]) + t.at([0, 1]) + t.at([0, -1]))
}

fn hot(axis: Axis) -> Edges<Real> {
    Edges::from(Edge::mirror()).low(axis, Edge::value(1.0))
}

fn compile(grid: Grid, next: impl FnOnce(&Model, Real) -> Real) -> gridlark::Result<Program> {
    let model = Model::new(grid);
    let u = model.state("u", model.constant(0.0).on(Place::CELLS));
    model.update(u, next(&model, u));
    Program::compile(&model, Device::reference())
}

fn plate() -> Grid {
    Grid::new([4, 3])
}

#[track_caller]
fn assert_refused(outcome: gridlark::Result<Program>, words: &str) {
    let Err(Error::Model { message, location, .. }) = outcome else { panic!("{outcome:?}") };
    assert!(message.contains(words) && location.file() == file!(), "{message} at {location}");
}

#[test]
fn an_edge_rule_that_cannot_act_is_refused() {
    assert_refused(compile(plate().periodic(), |_, u| mean(u.edges(hot(Axis::X)))), "x is periodic");
    assert_refused(compile(plate(), |_, u| mean(u.edges(hot(Axis::Z)))), "a 2-D grid has no z axis");
    assert_refused(compile(plate(), |_, u| mean(u.sum_along(Axis::X).edges(hot(Axis::X)))), "no x axis for the rule");
    let hidden: [fn(Real) -> Real; 7] = [
        |u| mean(u.edges(hot(Axis::X).along(Axis::X, Edge::clamp()))),
        |u| mean((2.0 * u.edges(Edge::negated_mirror())).edges(Edge::clamp())),
        |u| mean((2.0 * u.edges(hot(Axis::X))).edges(Edges::new().along(Axis::X, Edge::clamp()))),
        |u| mean(u.edges(hot(Axis::X)).edges(Edge::mirror())),
        |u| mean(u.edges(hot(Axis::X)).edges(Edges::new().low(Axis::X, Edge::clamp()))),
        |u| mean(u.edges(Edge::negated_mirror()).edges(Edge::mirror())),
        |u| mean((2.0 * u.edges(hot(Axis::X))).edges(Edge::mirror())),
    ];
    for next in hidden {
        assert_refused(compile(plate(), |_, u| next(u)), "the low x edge never acts");
    }
}

#[test]
fn rules_that_act_somewhere_or_change_nothing_are_accepted() {
    let sound: [fn(Real) -> Real; 6] = [
        |u| mean((0.5 * u.edges(Edge::value(0.0))).edges(Edge::value(0.0))),
        |u| mean(u.edges(Edge::mirror()).edges(Edges::new().low(Axis::X, Edge::value(1.0)))),
        |u| mean(u.edges(Edge::mirror()).edges(Edge::mirror())),
        |u| mean(u.edges(hot(Axis::X))) + mean(u.edges(hot(Axis::X)).edges(Edge::mirror())),
        |u| (u.edges(hot(Axis::X)) - u.edges(hot(Axis::X)).at([-1, 0])).edges(Edge::clamp()).at([1, 0]),
        |u| mean(u.sum_along(Axis::X).edges(Edges::from(Edge::clamp()).along(Axis::X, Edge::mirror()))),
    ];
    for next in sound {
        assert_eq!(compile(plate(), |_, u| next(u)).unwrap().warnings(), [""; 0]);
    }
    compile(plate().periodic_along(Axis::X), |_, u| mean(u.edges(hot(Axis::Y)))).unwrap();
}

#[test]
fn a_test_of_indices_that_no_point_passes_draws_a_warning() {
    let warnings = |test: fn(Int) -> Bool| {
        compile(plate(), |model, u| test(model.index(Axis::Y)).select(1.0, u)).unwrap().warnings()
    };
    let (found, line) = (warnings(|y| y.eq(3)), line!());
    let expected = format!(
        "this test of an index holds at no point: the indices along y run from 0 to 2\n  --> {}:{line}:",
        file!()
    );
    assert!(found.len() == 1 && found[0].starts_with(&expected), "{found:?}");
    assert!(warnings(|y| y.gt(1) & y.lt(1))[0].contains("hold together at no point"));
    assert_eq!([warnings(|y| y.eq(2)), warnings(|y| y.eq(3).at([0, 1])), warnings(|y| y.lt(9))], [[""; 0]; 3]);
    let beyond = |model: &Model, u: Real| mean(u.edges(Edge::value(model.index(Axis::Y).lt(0).select(1.0, 0.0))));
    assert_eq!(compile(plate(), beyond).unwrap().warnings(), [""; 0]);
}

#[test]
fn a_position_has_no_difference_across_the_seam_of_a_periodic_axis() {
    let ring = || Grid::new([8]).periodic();
    let jumps: [fn(Real, Real) -> Real; 3] = [
        |x, _| x.difference(Axis::X),
        |x, _| (x + 0.1 * x.sin()).midpoint(Axis::X),
        |x, u| (2.0 * x + u.on(Place::NODES)).difference(Axis::X),
    ];
    for write in jumps {
        assert_refused(compile(ring(), |model, u| write(model.node_position::<1>()[0], u)), "use `grid.spacing(axis)`");
    }
    compile(ring(), |model, _| (std::f64::consts::FRAC_PI_4 * model.node_position::<1>()[0]).sin().difference(Axis::X))
        .unwrap();
    compile(Grid::new([8]), |model, _| model.node_position::<1>()[0].difference(Axis::X)).unwrap();
}

#[test]
fn a_narrow_state_refuses_an_initial_value_that_does_not_fit() {
    let starting = |first: fn(&Model) -> Int| {
        let model = Model::new(Grid::new([9]));
        let _ = model.state_as::<u8>("age", first(&model));
        model
    };
    let constant = starting(|model| model.constant(300).on(Place::CELLS));
    assert_refused(Program::compile(&constant, Device::reference()), "`age` holds integers from 0 to 255, not 300");
    let computed = starting(|model| 50 * model.index(Axis::X));
    for device in [Device::reference(), Device::cpu().unwrap()] {
        let (_, message, point, _) = complaint_of(Program::compile(&computed, device).unwrap().start());
        assert_eq!((&message[..], point), ("`age` holds integers from 0 to 255, but starts with another", vec![6]));
    }
    assert_eq!(interpreted(&starting(|model| 30 * model.index(Axis::X))).read::<i64>("age").unwrap()[8], 240);
}

#[test]
fn the_profile_counts_only_the_bytes_of_tiles_that_are_awake() {
    let model = Model::new(Grid::new([1024, 1024]).periodic());
    let lamp = model.state("lamp", (model.index(Axis::X).eq(9) & model.index(Axis::Y).eq(9)).select(1, 0));
    model.update(lamp, -lamp);
    let bytes = ["sleep=off,steps_per_pass=1", "sleep=on"].map(|choices| {
        let mut simulation = compiled(&model, Device::cpu().unwrap(), choices);
        simulation.run(4).unwrap();
        simulation.start_profile();
        simulation.run(10).unwrap();
        simulation.profile().iter().map(|kernel| kernel.bytes).sum::<f64>()
    });
    assert!(0.0 < bytes[1] && bytes[1] < 0.05 * bytes[0], "{bytes:?}");
}
