//! What the language means, in values worked out by hand. The random models then carry that to every back end.

use gridlark::Value;
use gridlark::prelude::*;

fn start(model: &Model) -> Simulation {
    Program::compile(model, Device::reference()).unwrap().start().unwrap()
}

fn evaluate<E: gridlark::Element>(model: &Model, value: impl Value) -> Vec<E> {
    model.output("value", value);
    start(model).read("value").unwrap()
}

/// Points -2 to 4 of the values 1, 2, 3 under one rule.
fn extended(place: Place, edge: impl Fn(&Model) -> Edge<Int>) -> Vec<i64> {
    let model = Model::new(Grid::new([if place == Place::NODES { 2 } else { 3 }]));
    let ruled = model.state("f", model.index(Axis::X).on(place) + 1).edges(edge(&model));
    (0..7).for_each(|point| model.output(&point.to_string(), ruled.at([point - 2]).slice(Axis::X, 0)));
    let mut simulation = start(&model);
    (0..7).map(|point| simulation.get(&point.to_string()).unwrap()).collect()
}

#[test]
fn each_edge_rule_extends_a_row() {
    assert_eq!(extended(Place::CELLS, |_| Edge::value(9)), [9, 9, 1, 2, 3, 9, 9]);
    assert_eq!(extended(Place::CELLS, |model| Edge::value(10 * model.index(Axis::X))), [-20, -10, 1, 2, 3, 30, 40]);
    assert_eq!(extended(Place::CELLS, |_| Edge::clamp()), [1, 1, 1, 2, 3, 3, 3]);
    assert_eq!(extended(Place::CELLS, |_| Edge::mirror()), [2, 1, 1, 2, 3, 3, 2]);
    assert_eq!(extended(Place::CELLS, |_| Edge::negated_mirror()), [-2, -1, 1, 2, 3, -3, -2]);
    assert_eq!(extended(Place::CELLS, |_| Edge::mirror_on_point()), [3, 2, 1, 2, 3, 2, 1]);
    assert_eq!(extended(Place::NODES, |_| Edge::negated_mirror()), [-3, -2, 1, 2, 3, -2, -1]);
}

#[test]
fn corners_take_x_first_and_then_y() {
    let corner = |along_y: Edge<Int>| {
        let model = Model::new(Grid::new([2, 2]));
        let edges = Edges::new().along(Axis::X, Edge::value(5)).along(Axis::Y, along_y);
        evaluate::<i64>(&model, model.constant(1).on(Place::CELLS).edges(edges).at([-1, -1]))
    };
    assert_eq!(corner(Edge::value(7)), [7, 7, 5, 1]);
    assert_eq!(corner(Edge::negated_mirror()), [-5, -1, 5, 1]);
}

#[test]
fn rules_are_not_inherited() {
    let model = Model::new(Grid::new([3]));
    let ruled = model.state("f", model.index(Axis::X) + 2).edges(Edge::negated_mirror());
    assert_eq!(evaluate::<i64>(&model, (ruled * ruled).at([-1])), [4, 4, 9]);
}

#[test]
fn a_periodic_axis_wraps_fields_and_indices() {
    let model = Model::new(Grid::new([4]).periodic());
    let field = model.state("f", 10 * model.index(Axis::X).on(Place::NODES));
    assert_eq!(
        evaluate::<i64>(&model, field.at([-5]) + model.index(Axis::X).on(Place::NODES).at([2])),
        [32, 3, 10, 21]
    );
}

#[test]
fn values_broadcast_and_reductions_remove_axes() {
    let model = Model::new(Grid::new([3, 2]).spanning([0.0..6.0, 1.0..2.0]));
    let [x, y] = model.position();
    let field = x * y;
    let value = field - field.sum_along(Axis::Y) + field.slice(Axis::X, 1) + field.maximum();
    assert_eq!(evaluate::<f64>(&model, value), [10.75, 7.25, 3.75, 12.75, 10.25, 7.75]);
}

#[test]
fn contraction_is_local_and_takes_the_left_product() {
    let third = 1.0_f64 / 3.0;
    let residue = third.mul_add(third, -(third * third));
    assert_ne!(residue, 0.0);
    let result = |contract: bool, is_parameter: bool, write: fn(Real) -> Real| {
        let model = Model::new(Grid::new([1]));
        model.contract_multiply_add(contract);
        let a = if is_parameter { model.parameter("a", third) } else { model.constant(third) };
        evaluate::<f64>(&model, write(a))[0]
    };
    for is_parameter in [false, true] {
        assert_eq!(result(false, is_parameter, |a| a * a - a * a), 0.0);
        assert_eq!(result(true, is_parameter, |a| a * a - a * a), residue);
        assert_eq!(result(true, is_parameter, |a| (a * a).unfused() - a * a), -residue);
        assert_eq!(result(true, is_parameter, |a| (a * a).at([0]) - (a * a).edges(Edge::clamp())), 0.0);
    }
}

#[test]
fn a_step_reads_only_the_old_state() {
    let model = Model::new(Grid::new([1]));
    let (a, b) = (model.state("a", 0), model.state("b", 1));
    model.update(a, b);
    model.update(b, a + b);
    let mut simulation = start(&model);
    simulation.run(10).unwrap();
    assert_eq!(simulation.get::<i64>("a").unwrap(), 55);
}

#[test]
fn cycles_of_different_lengths_each_keep_their_turn() {
    let model = Model::new(Grid::new([1]));
    let turns = |values: &[i64]| model.cycle(values.iter().map(|&value| model.constant(value)));
    model.record("turn", turns(&[10, 20]) + turns(&[1, 2, 3]));
    let mut simulation = start(&model);
    simulation.run(7).unwrap();
    assert_eq!(simulation.take_record::<i64>("turn").unwrap(), [11, 22, 13, 21, 12, 23, 11]);
}
