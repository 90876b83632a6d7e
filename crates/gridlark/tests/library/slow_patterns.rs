//! `explain` names what a model does that plans are slow for, with the line, and nothing else.

use gridlark::Choices;
use gridlark::prelude::*;

/// `next` makes a step of a field, and must stand on the line of this call.
#[track_caller]
fn patterns<const RANK: usize>(cells: [usize; RANK], next: impl FnOnce(&Model, Real) -> Real) -> Vec<String> {
    let model = Model::new(Grid::new(cells));
    let u = model.state("u", model.constant(1.0).on(Place::CELLS));
    model.update(u, next(&model, u));
    let plan = Program::explain(&model, Device::cpu().unwrap(), &Choices::default()).unwrap();
    assert!(plan.slow_patterns.iter().all(|pattern| plan.to_string().contains(pattern)));
    plan.slow_patterns
}

#[track_caller]
fn assert_names(patterns: Vec<String>, words: &str) {
    let place = format!("{}:{}:", file!(), std::panic::Location::caller().line());
    assert!(patterns.iter().any(|it| it.contains(words) && it.contains(&place)), "{patterns:?}");
}

fn moving(model: &Model, count: usize) -> Points<1> {
    let points = model.points("points", &vec![[1.0]; count]);
    model.update(points.position()[0], points.position()[0] + 0.001);
    points
}

#[test]
fn each_is_named_with_its_line() {
    let clamp = Edge::clamp();
    assert_names(patterns([64], |_, u| u / u.maximum()), "not fused");
    assert_names(patterns([8; 3], |_, u| (u * u).edges(clamp).at([1, 0, 0])), "edge rule");
    assert_names(patterns([99], |m, u| m.index(Axis::X).lt(50).select(u.sin(), u.cos())), "both arms");
    assert_names(patterns([64], |_, u| u.powf(3.0)), "product");
    assert_names(patterns([64; 2], |_, u| u.edges(clamp).at([60, 60])), "long offsets");
    assert_names(patterns([64; 2], |_, u| u + u.slice(Axis::Y, 3)), "slice");
    assert_names(patterns([64], |m, u| u + moving(m, 2).sample(u).sum()), "sampling");
    assert_names(patterns([64], |m, u| moving(m, 20_000).inject(u, 1.0)), "one by one");
    let (mixed, back) = (|u: Real| u.to_f32().to_f64(), Real::to_default_precision);
    assert_names(patterns([64], |m, u| back(m.repeat_times(50, mixed(u), |it| it * it))), "f32");
    let along_x = [Direction::Forwards(Axis::X)];
    assert_names(patterns([64], |m, u| m.sweep(along_x, m.constant(0.0), |it| it.at([-1]) + u)), "serial");
    let level = |u: Real| u.slice(Axis::Y, 0).to_int();
    assert_names(patterns([4; 2], |m, u| u + m.columns([Axis::Y], |it| it.read(u, level(u)))), "checked at run time");
}

#[test]
fn their_harmless_relatives_are_not() {
    let none: [&str; 0] = [];
    assert_eq!(patterns([8; 3], |_, u| u.edges(Edge::clamp()).at([1, 0, 0])), none);
    assert_eq!(patterns([99], |m, u| m.index(Axis::X).lt(2).select(u.sin(), u.cos())), none);
    assert_eq!(patterns([64], |m, u| u.powf(1.4) + m.position::<1>()[0].powf(2.0)), none);
    assert_eq!(patterns([64], |m, u| m.points("source", &[[1.0]]).inject(u, 1.0)), none);
    let with_total = |model: &Model, u: Real| {
        model.record("total", u.sum());
        u * u
    };
    assert_eq!(patterns([64], with_total), none);
}
