use super::{PassLog, Stepping, prepare, print_passes};
use crate::graph::{Domain, Level, Node, NodeId, Op, Routine, Type};
use crate::prelude::*;

/// A step that updates `u` to what `write` makes of `u` and `v`.
fn step(precision: Precision, write: fn(Real, Real) -> Real) -> Routine {
    let model = Model::new(Grid::new([8]).periodic());
    model.set_precision(precision);
    let [u, v] = ["u", "v"].map(|name| model.state(name, model.constant(1.0).on(Place::CELLS)));
    model.update(u, write(u, v));
    prepare(&model.definition().unwrap(), &mut PassLog::default()).unwrap().step(0, &[]).unwrap()
}

fn computed_fields(Routine { graph, .. }: Routine) -> Vec<Node> {
    let nodes = graph.ids().map(|id| graph[id].clone());
    nodes.filter(|node| node.domain != Domain::SCALAR && !matches!(node.op, Op::State(_))).collect()
}

fn listing(model: &Model) -> String {
    model.definition().unwrap().to_string()
}

#[test]
fn a_single_precision_step_holds_no_field_of_doubles() {
    let fields = computed_fields(step(Precision::F32, |u, v| {
        let weight = u.gt(v).select(1.0, v.gt(0.0).select(0.1, 0.0)).at([1]);
        weight * u.powf(v).sin().tanh() / v.sum()
    }));
    assert!(fields.iter().all(|node| node.ty != Type::F64), "{fields:?}");
}

#[test]
fn elementary_functions_take_the_operations_that_the_manual_says() {
    type Case = (fn(Real, Real) -> Real, [usize; 2]);
    let cases: [Case; 10] = [
        (|u, _| u.exp(), [19, 13]),
        (|u, _| u.exp_m1(), [28, 23]),
        (|u, _| u.ln(), [41, 30]),
        (|u, _| u.log10(), [43, 32]),
        (|u, v| u.powf(v), [111, 102]),
        (|u, _| u.powf(1.4), [92, 83]),
        (|u, _| u.sin(), [34, 28]),
        (|u, _| u.cos(), [33, 27]),
        (|u, _| u.sin() + u.cos(), [39, 33]),
        (|u, _| u.tanh(), [29, 24]),
    ];
    let count = |write| [Precision::F64, Precision::F32].map(|each| computed_fields(step(each, write)).len());
    assert_eq!(cases.map(|(write, _)| count(write)), cases.map(|case| case.1));
}

#[test]
fn a_stencil_prints() {
    let model = Model::new(Grid::new([8, 4]).periodic_along(Axis::X));
    let u = model.state("\"naïve\"\nu", model.constant(1.0).on(Place::CELLS));
    let ruled = u.edges(Edge::clamp());
    model.update(u, u + model.parameter("rate", 0.1).exp() * (ruled.at([1, 0]) - ruled.at([0, -1])));
    model.output("total", u.sum());
    insta::assert_snapshot!(listing(&model));
}

#[test]
fn every_kind_of_body_prints() {
    let model = Model::new(Grid::new([8, 4]));
    let u = model.state("u", model.constant(1.0).on(Place::CELLS));
    let halved = |u: Real| model.repeat_at_most(9, u, |u| u.gt(1.0), |u| 0.5 * u);
    let swept = model.sweep([Direction::Forwards(Axis::X)], model.constant(0.0), |sum| sum.at([-1, 0]) + u);
    let sums = model.columns([Axis::Y], |it| it.fold(0..4, model.constant(0.0), |k, sum| sum + it.read(u, k).ln()));
    model.update(u, model.iterate_times(3, swept + sums, halved));
    insta::assert_snapshot!(listing(&model));
}

#[test]
fn a_call_is_printed_until_it_is_expanded() {
    let model = Model::new(Grid::new([8]));
    let u = model.state("u", model.constant(1.0).on(Place::CELLS));
    model.update(u, u.exp());
    let listing = print_passes(&model.definition().unwrap(), &Stepping::plain()).unwrap();
    let (calling, rest): (Vec<_>, Vec<_>) = listing.iter().partition(|(_, graph)| graph.contains(" = exp %"));
    assert_eq!(Vec::from_iter(calling.iter().map(|(pass, _)| *pass)), ["lower"]);
    assert!(rest.len() > 1 && rest.iter().all(|(_, it)| it.contains(" = scale %") && it.contains("update \"u\" = %")));
}

#[test]
fn the_verifier_names_the_node_that_is_wrong() {
    let valid = step(Precision::F64, |u, v| u + v);
    let (sum, past) = (*valid.results.last().unwrap(), NodeId(valid.graph.len()));
    let Node { op, ty, domain } = valid.graph[sum].clone();
    let faults = [
        (Node { op: op.clone(), ty: Type::F32, domain }, "its types do not fit"),
        (Node { op, ty, domain: Domain::SCALAR }, "an operand has other axes"),
        (Node { op: Op::Cycle(vec![sum]), ty, domain }, "not legal"),
        (Node { op: Op::Argument(0), ty, domain }, "not legal"),
        (Node { op: Op::Shift(past, [0; 3]), ty, domain }, "not older"),
    ];
    assert_eq!(valid.verify(Level::Flat), Ok(()));
    for (node, reason) in faults {
        let mut invalid = valid.clone();
        invalid.graph.push(node, valid.graph.line(sum));
        let fault = invalid.verify(Level::Flat).unwrap_err();
        assert!(fault.starts_with(&format!("%{}: ", past.0)) && fault.contains(reason), "{fault}");
    }
}
