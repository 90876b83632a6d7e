use toml::{Table, Value};

use super::streaming::heat_shape;
use super::*;
use crate::convection::lattice::{self, R2, each_velocity, velocities, weight};

fn expected(table: &str) -> Value {
    include_str!("../../../tests/models/convection/expected.toml").parse::<Table>().unwrap().remove(table).unwrap()
}

fn numbers(array: &Value) -> Vec<f64> {
    let number = |it: &Value| it.as_float().unwrap_or_else(|| it.as_integer().unwrap() as f64);
    array.as_array().unwrap().iter().map(number).collect()
}

/// `values` is given a function that makes a constant of a key of `table`.
fn assert_gives(table: &Value, key: &str, values: impl Fn(&Model, &dyn Fn(&str) -> Real) -> Vec<Real>) {
    let model = Model::new(Grid::new([1]));
    model.contract_multiply_add(true);
    let values = values(&model, &|key| model.constant(table[key].as_float().unwrap()));
    values.iter().enumerate().for_each(|(k, &value)| model.output(&k.to_string(), value));
    let mut simulation = Program::compile(&model, Device::reference()).unwrap().start().unwrap();
    assert_eq!(values.len(), numbers(&table[key]).len());
    for (k, expected) in numbers(&table[key]).into_iter().enumerate() {
        let found: f64 = simulation.get(&k.to_string()).unwrap();
        assert!((found - expected).abs() <= 1e-14, "{key}[{k}] is {found}, not {expected}");
    }
}

fn one_of_each_speed() -> Vec<[i64; 2]> {
    let mut all: Vec<_> = velocities().collect();
    all.dedup_by_key(|[a, b]| *a * *a + *b * *b);
    all
}

#[test]
fn the_lattice_is_the_published_one() {
    let lattice = expected("lattice");
    let published: Vec<Vec<f64>> = lattice["velocities"].as_array().unwrap().iter().map(numbers).collect();
    assert_eq!(velocities().map(|c| c.map(|it| it as f64).to_vec()).collect::<Vec<_>>(), published);
    assert_eq!(one_of_each_speed().into_iter().map(weight).collect::<Vec<_>>(), numbers(&lattice["shell_weight"]));
    assert_eq!([T0, R2].map(Some), ["t0", "r_squared"].map(|key| lattice[key].as_float()));
}

#[test]
fn the_factored_equilibrium_equals_the_hermite_series() {
    assert_gives(&expected("equilibrium"), "f", |_, given| {
        let gas =
            Gas { density: given("density"), velocity: ["ux", "uy"].map(given), temperature: given("temperature") };
        gas.equilibrium().into()
    });
}

#[test]
fn a_collision_under_gravity_is_as_recorded() {
    let collision = expected("collision");
    assert_gives(&collision, "f_out", |model, given| {
        let f = each_velocity(|c| model.constant(numbers(&collision["f_in"])[lattice::number(c)]));
        Gas::of(&f).collide(&f, given("tau"), ["gx", "gy"].map(given)).into()
    });
}

#[test]
fn heat_is_shared_among_the_shells_as_recorded() {
    assert_gives(&expected("heat_shape"), "by_shell", |_, given| {
        one_of_each_speed().into_iter().map(|c| heat_shape(given("wall_temperature"), c)).collect()
    });
}
