//! Long runs of fused steps in a GPU's registers, which the short runs of the random models do not reach.

use gridlark::prelude::*;

use crate::common::{self, cuda_if_present, if_installed};

/// `marks` must all be in the plan.
#[track_caller]
fn assert_equals_the_interpreter(model: &Model, choices: &str, marks: &[&str]) {
    let Some(device) = cuda_if_present().or_else(|| if_installed(Device::open("opencl"))) else { return };
    let choices = format!("registers=on,lanes=1,sleep=off,{choices}").parse().unwrap();
    let listings = Program::explain_passes(model, device.clone(), &choices).unwrap();
    for mark in marks.iter().chain(&["register tiles"]) {
        assert!(listings.iter().any(|listing| listing.text.contains(mark)), "no `{mark}`");
    }
    let digest = |mut simulation: Simulation| simulation.run(19).and_then(|_| simulation.digest()).unwrap();
    let simulation = Program::compile_with(model, device, &choices).unwrap().start().unwrap();
    assert_eq!(digest(simulation), digest(common::interpreted(model)));
}

fn around(value: Real) -> Real {
    value.at([1, 0]) + value.at([-1, 0]) + value.at([0, 1]) + value.at([0, -1])
}

#[test]
fn rounds_carry_two_time_levels_between_a_ring_and_mirrors() {
    let model = Model::new(Grid::new([12, 37]).periodic_along(Axis::X));
    let [x, y] = model.position();
    let [now, before] = [("now", 1.0), ("before", 0.9)].map(|(name, scale)| model.state(name, scale * (x * y).sin()));
    let speed = model.state("speed", 0.1 + 0.001 * (x + y));
    model.update(now, 2.0 * now - before + speed * (around(now.edges(Edge::mirror())) - 4.0 * now));
    model.update(before, now);
    assert_equals_the_interpreter(&model, "steps_per_pass=9,item_size=2x3,tile_items=6x9", &["rounds from"]);
}

/// The first step meets bytes of any size, and only later ones can add four at a time.
#[test]
fn packed_bytes_take_every_operation() {
    let model = Model::new(Grid::new([70, 9]).periodic_along(Axis::Y));
    let number = model.index(Axis::X) * model.index(Axis::X) * 7 + model.index(Axis::Y) * 29;
    let (level, is_wall) = (model.state_as::<u8>("level", number % 256), model.state("is_wall", (number % 11).eq(0)));
    let walled = level.edges(Edge::clamp());
    let (west, east) = (walled.at([-1, 1]), walled.at([2, -1]));
    let mixed = 3 * west.min(east) + west.max(level) + (east ^ level) + (7 - (west & 7));
    let next = (!mixed.le(20) | east.eq(2)).select(mixed, west.lt(east).select::<Int>(5, level));
    model.update(level, is_wall.select(level | 1, next) & 7);
    assert_equals_the_interpreter(
        &model,
        "steps_per_pass=3,item_size=16x1,tile_items=4x8",
        &["bytes_less", "load_chunk"],
    );
}

#[test]
fn a_rule_with_only_fills_leaves_the_arrays_of_earlier_images_alone() {
    let model = Model::new(Grid::new([23, 19]));
    let [x, y] = model.position();
    let u = model.state("u", (x * y).sin());
    let smoothed = (0.25 * around(u.edges(Edge::clamp()))).edges(Edge::clamp());
    model.update(u, 0.25 * around(u.edges(Edge::value(smoothed))));
    assert_equals_the_interpreter(&model, "steps_per_pass=1,ghosts=off,item_size=2x2", &[]);
}

#[test]
fn fields_that_swap_keep_their_own_neighbours() {
    let model = Model::new(Grid::new([23, 19]));
    let [x, y] = model.position();
    let [u, a, b] = [("u", 1.0), ("a", 2.0), ("b", 3.0)].map(|(name, scale)| model.state(name, (scale * x * y).sin()));
    let [east_a, east_b] = [a, b].map(|it| it.edges(Edge::clamp()).at([1, 0]));
    model.update(u, 0.2 * around(u.edges(Edge::clamp())) + 0.1 * u * east_a - east_b);
    model.update(a, b);
    model.update(b, a);
    assert_equals_the_interpreter(&model, "steps_per_pass=8,ghosts=on,item_size=2x2", &[]);
}
