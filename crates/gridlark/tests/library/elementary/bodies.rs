//! A function gives the same bits inside every kind of body as it does outside.

use gridlark::prelude::*;

use crate::common::{compiled, interpreted};

/// It has a constant and a varying exponent, and two functions that share their range reduction.
fn mixture(x: Real) -> Real {
    x.powf(1.5) + x.sin() * x.cos() + (-x).exp().powf(x)
}

#[test]
fn functions_are_expanded_inside_every_kind_of_body() {
    let model = Model::new(Grid::new([5, 2]));
    let u = model.state("u", (model.index(Axis::X).to_real() + 0.25).on(Place::CELLS));
    let (zero, is_large) = (model.constant(0.0), u.gt(1.0));
    let in_columns = model.columns([], |_| {
        // The second block needs the constants that the first has defined for itself.
        let large = is_large.branch(|| mixture(u + zero), zero);
        large + (!is_large).branch(|| mixture(u - zero), zero)
    });
    let forms = [
        ("branch", u.gt(0.0).branch(|| mixture(1.0 * u), zero)),
        ("loop", model.repeat_times(1, u, mixture)),
        ("nested", model.repeat_times(1, u, |u| model.repeat_times(1, u, mixture))),
        ("sweep", model.sweep([Direction::Forwards(Axis::Y)], zero, |it| mixture(u + 0.0 * it.at([0, -1])))),
        ("iterate", model.iterate_times(1, u, mixture)),
        ("columns", in_columns),
    ];
    forms.iter().for_each(|&(name, value)| model.update(model.state(name, zero.on(Place::CELLS)), value));
    model.output("outside", mixture(u));

    let expected: Vec<f64> = interpreted(&model).read("outside").unwrap();
    for mut simulation in [interpreted(&model), compiled(&model, Device::cpu().unwrap(), "")] {
        simulation.run(1).unwrap();
        forms.iter().for_each(|(name, _)| assert_eq!(simulation.read::<f64>(name).unwrap(), expected, "{name}"));
    }
}
