//! Loops that their limits cut off.

use gridlark::prelude::*;

use super::complaint_of;
use crate::common::{compiled, everywhere, interpreted};

const CUT_OFF: &str = "`repeat_while` reaches its limit of 4 rounds while its condition still holds";

/// Counts down from `start` to 0, which takes more rounds than it may have from 5 on. Also gives its line.
fn count_down(model: &Model, start: Real) -> (Real, u32) {
    (model.repeat_while(4, start, |left| left.gt(0.0), |left| left - 1.0), line!())
}

fn ramp() -> (Model, Real) {
    let model = Model::new(Grid::new([7]));
    let ramp = model.state("ramp", model.index(Axis::X).to_real());
    (model, ramp)
}

#[test]
fn a_solver_that_has_not_converged_fails_the_step() {
    let model = Model::new(Grid::new([8]).periodic());
    let u = model.state("u", model.position::<1>()[0]);
    let (limit, smooth) = (model.parameter("limit", 3), |u: Real| 0.25 * (u.at([-1]) + 2.0 * u + u.at([1])));
    let (level, line) = (model.iterate(limit, u, |u| (u.maximum() - u.minimum()).gt(1e-6), smooth), line!());
    model.update(u, level);
    for mut simulation in everywhere(&model) {
        let message = "`iterate` reaches its limit while its condition still holds".to_owned();
        assert_eq!(complaint_of(simulation.run(2)), (1, message, vec![], Some(line)));
        assert_eq!(simulation.read::<f64>("u").unwrap()[7], 7.5);
        simulation.set("limit", 1000).unwrap();
        simulation.run(2).unwrap();
        assert!((simulation.read::<f64>("u").unwrap()[7] - 4.0).abs() < 1e-6);
    }
}

#[test]
fn a_nan_does_not_pass_for_converged() {
    type Solve = fn(&Model, Real) -> Real;
    let solvers: [(&str, Solve); 9] = [
        ("iterate", |model, u| model.iterate(99, u, |u| u.gt(0.1).count().gt(0), |u| (u - 9.0).sqrt())),
        ("repeat_while", |model, u| {
            model.repeat_while(99, [u, u], |[a, b]| a.max(b).gt(0.1), |[a, b]| [0.0 * a, (b - 9.0).sqrt()])[0]
        }),
        ("repeat_while", |model, u| model.repeat_while(99, u + 2.0, |u| u.gt(1e-9 * u), |u| u * u)),
        ("iterate", |model, u| model.iterate(99, u, |u| u.abs().maximum().gt(0.1), |u| (u - 9.0).sqrt())),
        ("iterate", |model, u| model.iterate(99, u, |u| u.abs().gt(0.1).any(), |u| (u - 9.0).sqrt())),
        ("iterate", |model, u| {
            let next = |(u, _): (Real, Bool)| ((u - 9.0).sqrt(), (u - 9.0).sqrt().sum().gt(0.1));
            model.iterate(99, (u, model.constant(true)), |(_, goes_on)| goes_on, next).0
        }),
        ("repeat_while", |model, u| model.repeat_while(99, u, |u| u.gt(0.1) & u.lt(1e9), |u| (u - 9.0).sqrt())),
        ("repeat_while", |model, u| {
            model.columns([], |_| model.repeat_while(99, u, |u| u.gt(0.1), |u| (u - 9.0).sqrt()))
        }),
        ("repeat_while", |model, u| {
            let next = |(u, _): (Real, Bool)| (u, (u - 9.0).sqrt().gt(0.1));
            model.columns([], |_| model.repeat_while(99, (u, model.constant(true)), |(_, goes_on)| goes_on, next).0)
        }),
    ];
    for (name, solve) in solvers {
        let (model, u) = ramp();
        model.output("solved", solve(&model, u).gt(0.0));
        let message = format!("`{name}` has not converged, since its condition meets a NaN or an infinity");
        assert_eq!(complaint_of(interpreted(&model).read::<bool>("solved")).1, message);
    }
}

#[test]
fn a_loop_that_is_cut_off_fails_whatever_uses_it_at_its_own_point() {
    type Use = fn(&Model, Real, &dyn Fn(Real) -> Real) -> Real;
    let uses: [Use; 10] = [
        |model, u, count| {
            model.columns([], |_| u.gt(9.0).select(count(u), u))
                + (count(u).gt(0.0) & count(u).lt(9.0)).select(1.0, 0.0)
        },
        |_, u, count| count(u),
        |_, u, count| count(u).edges(Edge::mirror()).at([2]),
        |_, u, count| u + count(u).sum(),
        |_, u, count| u.gt(2.0).branch(|| count(u), u),
        |model, u, count| model.repeat_times(2, u, |it| it + count(it)),
        |model, u, count| model.iterate_times(2, u, |it| it + count(it)),
        |model, u, count| model.sweep([Direction::Forwards(Axis::X)], model.constant(0.0), |it| count(u + it.at([-1]))),
        |model, u, count| model.columns([], |_| count(u)),
        |model, u, count| {
            let outside = count(u);
            model.columns([], |column| column.read(outside, ()))
        },
    ];
    for (number, using) in uses.into_iter().enumerate() {
        let ((model, u), line) = (ramp(), std::cell::Cell::new(0));
        model.update(
            u,
            using(&model, u, &|start| Some(count_down(&model, start)).inspect(|it| line.set(it.1)).unwrap().0),
        );
        for mut simulation in [interpreted(&model), compiled(&model, Device::cpu().unwrap(), "")] {
            assert_eq!(complaint_of(simulation.run(1)), (1, CUT_OFF.to_owned(), vec![5], Some(line.get())), "{number}");
        }
    }
}

#[test]
fn initial_values_outputs_and_records_are_checked_too() {
    let (model, u) = ramp();
    model.output("left", count_down(&model, u).0.sum());
    model.output("total", u.sum());
    let mut simulation = compiled(&model, Device::cpu().unwrap(), "");
    assert_eq!(
        (complaint_of(simulation.get::<f64>("left")).1, simulation.get::<f64>("total").unwrap()),
        (CUT_OFF.into(), 21.0)
    );
    model.record("left", count_down(&model, u).0.sum());
    assert_eq!(complaint_of(interpreted(&model).run(1)).1, CUT_OFF);
    let _ = model.state("left_at_first", count_down(&model, u).0);
    assert_eq!(complaint_of(Program::compile(&model, Device::cpu().unwrap()).unwrap().start()).2, [5]);
}

#[test]
fn a_loop_may_be_cut_off_where_its_result_is_discarded() {
    let (model, u) = ramp();
    let (left, x) = (count_down(&model, u).0, model.index(Axis::X));
    let beside = count_down(&model, u.at([1])).0;
    let in_column = model.columns([], |_| u.lt(5.0).select(count_down(&model, u).0, 1.0));
    let masked = [
        u.lt(5.0).select(left, 1.0),
        u.lt(5.0).branch(|| left, model.constant(1.0)),
        x.lt(4).select(beside, 1.0),
        in_column,
    ];
    model.update(
        u,
        masked.into_iter().sum::<Real>()
            + (u.lt(5.0) & left.gt(0.0) & left.lt(9.0)).select(9.0, 0.0)
            + left.slice(Axis::X, 4),
    );
    for mut simulation in everywhere(&model) {
        simulation.run(1).unwrap();
        assert_eq!(simulation.read::<f64>("ramp").unwrap(), [0.0, 0.0, 0.0, 0.0, 1.0, 4.0, 4.0]);
    }
}

#[test]
fn a_limit_may_be_accepted_and_rounds_may_be_fixed() {
    let (model, u) = ramp();
    let less = |it: Real| it - 1.0;
    let loops = [
        ("at_most", model.repeat_at_most(4, u, |it| it.gt(0.0), less), 2.0),
        ("times", model.repeat_times(8, u, less), -2.0),
        ("in_column", model.columns([], |_| model.repeat_at_most(4, u, |it| it.gt(0.0), less)), 2.0),
        ("grid_at_most", model.iterate_at_most(4, u, |it| it.gt(0.0).any(), less), 2.0),
        ("grid_times", model.iterate_times(8, u, less), -2.0),
        // These need every round that they have, and no more.
        ("just_enough", model.repeat_while(6, u, |it| it.gt(0.0), less), 0.0),
        ("grid_just_enough", model.iterate(6, u, |it| it.gt(0.0).any(), less), 0.0),
        ("column_just_enough", model.columns([], |_| model.repeat_while(6, u, |it| it.gt(0.0), less)), 0.0),
    ];
    loops.iter().for_each(|&(name, value, _)| model.output(name, value.slice(Axis::X, 6)));
    for mut simulation in [interpreted(&model), compiled(&model, Device::cpu().unwrap(), "")] {
        assert_eq!(loops.map(|it| (it.0, simulation.get::<f64>(it.0).unwrap())), loops.map(|it| (it.0, it.2)));
    }
}

#[test]
fn a_loop_in_a_column_fails_through_the_arrays_that_it_stores_to() {
    let (model, u) = ramp();
    let left = model.columns([], |column| {
        let (left, nothing) = (column.array([], u), model.constant(0));
        let _ = model.repeat_while(4, nothing, |_| left.get(()).gt(0.0), |it| (left.set((), left.get(()) - 1.0), it).1);
        left.get(())
    });
    model.output("left", left);
    let (_, message, point, _) = complaint_of(interpreted(&model).read::<f64>("left"));
    assert_eq!((&message[..], point), (CUT_OFF, vec![5]));
}
