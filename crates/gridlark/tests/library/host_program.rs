//! What the host is told to do.

use gridlark::ClusterLayout;
use gridlark::prelude::*;

#[test]
fn a_block_loops_exchanges_reduces_sweeps_and_swaps() {
    let model = Model::new(Grid::new([256, 256]));
    let [x, y] = model.position();
    let (u, weight) = (model.state("u", x + y), model.state("weight", x * y));
    let across = |field: Real| field.edges(Edge::clamp()).at([1, 0]);
    let smooth = model.iterate(9, u, |it| it.sum().gt(1.0), |it| 0.5 * across(it));
    let directions = [Axis::X, Axis::Y].map(Direction::Forwards);
    let source = across(smooth) * across(weight);
    model.update(u, across(model.sweep(directions, model.constant(0.0), |new| source + 0.2 * new.at([-1, -1]))));

    let mut layout = ClusterLayout::default();
    layout.devices = vec!["cpu".to_owned()];
    let choices = "overlap=off,sleep=off,steps_per_pass=1,look_ahead=off".parse().unwrap();
    let listing =
        Program::explain_passes(&model, Cluster::imagine(3, &layout).unwrap(), &choices).unwrap().pop().unwrap().text;
    // Launches differ from one processor to the next, and the rest must not.
    let collectives = listing.lines().filter(|line| !line.trim_start().starts_with("launch"));
    insta::assert_snapshot!(Vec::from_iter(collectives.map(|line| line.split(" in ").next().unwrap())).join("\n"));
}
