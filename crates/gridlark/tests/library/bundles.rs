//! Bodies that carry a `Vec`, whose length is known only when the model is written.

use gridlark::Error;
use gridlark::prelude::*;

use crate::common::{compiled, interpreted};

/// A model with `count` fields on a 5 by 4 grid. Field `k` starts as `k + x + 2y`.
fn with_fields(count: usize) -> (Model, Vec<Real>) {
    let model = Model::new(Grid::new([5, 4]));
    let ramp = (model.index(Axis::X) + 2 * model.index(Axis::Y)).to_real();
    let fields = (0..count).map(|k| model.state(&format!("u{k}"), ramp + k as f64)).collect();
    (model, fields)
}

/// Each value becomes the next one plus 1, and the last the first plus 1.
fn rotated(mut values: Vec<Real>) -> Vec<Real> {
    let by = values.len().min(1);
    values.rotate_left(by);
    values.into_iter().map(|value| value + 1.0).collect()
}

type Body = fn(&Model, Vec<Real>, &dyn Fn(Vec<Real>) -> Vec<Real>) -> Vec<Real>;

/// Each applies its function three times.
const THRICE: [(&str, Body); 7] = [
    ("repeat_while", |model, all, next| {
        model.repeat_while(9, (all, model.constant(0)), |(_, n)| n.lt(3), |(all, n)| (next(all), n + 1)).0
    }),
    ("iterate", |model, all, next| {
        model.iterate(9, (all, model.constant(0)), |(_, n)| n.lt(3), |(all, n)| (next(all), n + 1)).0
    }),
    ("branch", |model, all, next| model.index(Axis::X).ge(0).branch(|| next(next(next(all.clone()))), all.clone())),
    ("fold", |model, all, next| model.columns([], |column| column.fold(0..3, all, |_, all| next(all)))),
    ("loop in a column", |model, all, next| model.columns([], |_| model.repeat_times(3, all, next))),
    ("array", |model, all, next| {
        model.columns([], |column| {
            let stages = column.array([4], all);
            column.for_each(0..3, |k| stages.set(k + 1, next(stages.get(k))));
            stages.get(3)
        })
    }),
    ("nested", |model, all, next| model.iterate_times(1, all, |all| model.repeat_times(3, all, next))),
];

#[test]
fn loops_branches_and_columns_carry_a_vec() {
    for count in [0, 1, 8] {
        let (model, fields) = with_fields(count);
        for (name, thrice) in THRICE {
            let results = thrice(&model, fields.clone(), &rotated);
            assert_eq!(results.len(), count);
            let weighted = results.iter().fold(model.constant(0.0), |sum, &result| 100.0 * sum + result);
            model.update(model.state(name, model.constant(0.0).on(Place::CELLS)), weighted);
        }
        let at = |cell: usize| {
            let result = |k: usize| ((k + 3) % count + cell % 5 + 2 * (cell / 5) + 3) as f64;
            (0..count).fold(0.0, |sum, k| 100.0 * sum + result(k))
        };
        for mut simulation in [interpreted(&model), compiled(&model, Device::cpu().unwrap(), "")] {
            simulation.run(1).unwrap();
            for (name, _) in THRICE {
                assert_eq!(simulation.read::<f64>(name).unwrap(), Vec::from_iter((0..20).map(at)), "{name}, {count}");
            }
        }
    }
}

#[test]
fn a_sweep_carries_a_vec() {
    let (model, fields) = with_fields(3);
    let sums = model.sweep([Direction::Forwards(Axis::X)], vec![model.constant(0.0); 3], |sums| {
        sums.iter().zip(&fields).map(|(sum, &field)| sum.at([-1, 0]) + field).collect()
    });
    fields.iter().zip(sums).for_each(|(&field, sum)| model.update(field, sum));
    for mut simulation in [interpreted(&model), compiled(&model, Device::cpu().unwrap(), "")] {
        simulation.run(1).unwrap();
        assert_eq!(simulation.read::<f64>("u0").unwrap()[..5], [0.0, 1.0, 3.0, 6.0, 10.0]);
        assert_eq!(simulation.read::<f64>("u2").unwrap()[5..10], [4.0, 9.0, 15.0, 22.0, 30.0]);
    }
}

fn mistake(model: &Model) -> (String, u32) {
    match Program::compile(model, Device::reference()) {
        Err(Error::Model { message, location, .. }) if location.file() == file!() => (message, location.line()),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_body_that_returns_another_length_is_refused_at_its_line() {
    let message = "a `Vec` of length 2 is given in place of one of length 3; it must keep its length";
    for (name, thrice) in THRICE {
        let (model, fields) = with_fields(3);
        // The results keep their length, so that the rest of the program can index them.
        assert_eq!(thrice(&model, fields, &|all| all[..2].to_vec()).len(), 3);
        assert_eq!(mistake(&model).0, message, "{name}");
    }
    let (model, fields) = with_fields(3);
    let (_, line) = (model.sweep([Direction::Forwards(Axis::X)], fields, |all| all[..2].to_vec()), line!());
    assert_eq!(mistake(&model), (message.to_owned(), line));

    // The number of values in all is the same here.
    let (model, u) = with_fields(3);
    let (_, line) = (model.repeat_times(2, (u.clone(), u[..2].to_vec()), |(a, b)| (b, a)), line!());
    assert_eq!(mistake(&model), (message.to_owned(), line));
}
