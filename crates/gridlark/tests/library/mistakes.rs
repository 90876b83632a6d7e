//! A mistake in a model is reported in the user's terms, at the user's line.

use gridlark::Error;
use gridlark::prelude::*;

/// `write` returns the line at fault.
#[track_caller]
fn expect(words: &str, write: impl FnOnce(&Model, Real) -> u32) {
    let model = Model::new(Grid::new([4, 4]));
    let line = write(&model, model.state("heat", model.constant(1.0).on(Place::CELLS)));
    let Err(Error::Model { message, location, .. }) = Program::compile(&model, Device::reference()) else {
        panic!("no mistake was found");
    };
    assert!(message.contains(words), "{message}");
    assert_eq!((location.file(), location.line()), (file!(), line), "{message}");
}

/// Runs a statement, and gives its line.
macro_rules! here {
    ($statement:expr) => {{
        let _ = $statement;
        line!()
    }};
}

#[test]
fn reading_beyond_an_edge_names_the_field_and_the_side() {
    expect("`heat` is read 2 points beyond its low y edge", |model, heat| {
        let (far, line) = ((heat * 2.0).at([0, -2]), line!());
        model.update(heat, heat + far);
        line
    });
    expect("`heat` is read 1 point beyond its high x edge", |model, heat| {
        let partly_ruled = heat.edges(Edges::new().low(Axis::X, Edge::clamp()));
        here!(model.output("next", partly_ruled.at([1, 0])))
    });
    expect("`heat` is read 5 points beyond its high x edge", |model, heat| here!(model.state("copy", heat.at([5, 0]))));
    expect("`lid` is read 1 point beyond its low x edge", |model, heat| {
        let lid = Edge::value(model.state("lid", heat.slice(Axis::Y, 0)));
        let ruled = heat.edges(Edges::from(Edge::clamp()).along(Axis::Y, lid));
        here!(model.update(heat, ruled.at([-1, -1])))
    });
    expect("beyond its high x edge", |model, heat| here!(model.output("nodes", heat.on(Place::NODES))));
}

#[test]
fn a_sum_needs_a_term_and_a_difference_an_axis() {
    expect("of no terms", |model, heat| here!(model.update(heat, 2.0 * (0..0).map(|_| heat).sum::<Real>())));
    expect("has no y axis", |_, heat| here!(heat.slice(Axis::Y, 0).difference(Axis::Y)));
    expect("1 point beyond its low x edge", |model, heat| here!(model.output("slope", heat.difference(Axis::X))));
}

#[test]
fn domains_must_agree() {
    expect("relabel one with `.on(place)`", |_, heat| here!(heat + heat.on(Place::NODES)));
    expect("the update of `total` is on", |model, heat| here!(model.update(model.state("total", 0.0), heat)));
    expect("the stop condition", |model, heat| here!(model.stop_when(heat.gt(1.0))));
    expect("the record `all`", |model, heat| here!(model.record("all", heat)));
    expect("a scalar has no points to reduce", |_, heat| here!(heat.sum().sum()));
    expect("has no x axis to remove", |_, heat| here!(heat.sum_along(Axis::X).slice(Axis::X, 0)));
}

#[test]
fn precisions_meet_only_through_a_cast() {
    let advice = "a value in the default precision meets one in f32; convert one with `.to_default_precision()` or";
    expect(advice, |_, heat| here!(heat + heat.to_f32()));
    expect("in f64 meets one in the default precision", |_, heat| here!(heat.to_f64().lt(heat)));
    expect("in f32 meets one in f64", |_, heat| here!(heat.gt(0.0).select(heat.to_f32(), heat.to_f64())));
    expect("meets one in f64", |_, heat| here!(heat / heat.to_f64().sum()));
    expect("meets one in f32", |_, heat| here!(heat / heat.to_f32().maximum()));
    expect("meets one in f32", |model, heat| here!(model.cycle([heat, heat.to_f32()])));
    expect("meets one in f32", |_, heat| here!(heat.edges(Edge::value(heat.to_f32()))));
    expect("meets one in f32", |model, heat| {
        model.contract_multiply_add(true);
        let product = heat * heat;
        here!(product + heat.to_f32())
    });
    let advice = "`heat` is in f64, but must be in the default precision; convert it with `.to_default_precision()`";
    expect(advice, |model, heat| here!(model.update(heat, heat.to_f64())));
    expect("`time` is in the default precision", |model, heat| here!(model.update(model.time(), heat.maximum())));
}

#[test]
fn axes_and_indices_must_exist() {
    expect("a 2-D grid has no z axis", |_, heat| here!(heat.along(Axis::Z, 1)));
    expect("does not fit a 2-D grid", |_, heat| here!(heat.at([1])));
    expect("index 4 is outside 0..4", |_, heat| here!(heat.slice(Axis::Y, 4)));
    expect("at most 65536 points", |_, heat| here!(heat.at([i64::MIN, 0])));
    expect("does not have 3 coordinates", |model, _| here!(model.position::<3>()));
}

#[test]
fn declarations_are_checked() {
    expect("`heat` is already taken", |model, _| here!(model.parameter("heat", 1.0)));
    expect("only a value returned by `Model::state`", |model, heat| here!(model.update(heat + 1.0, heat)));
    expect("already has an update", |model, heat| here!([0, 1].map(|_| model.update(heat, heat))));
    expect("a cycle needs a value", |model, _| here!(model.cycle(Vec::<Real>::new())));
    expect("has no sign", |_, heat| here!(heat.gt(0.0).edges(Edge::negated_mirror())));
    expect("another model", |_, heat| here!(heat + Model::new(Grid::new([4, 4])).constant(1.0)));
}

#[test]
fn a_sweep_may_read_itself_only_where_it_has_been() {
    for (offset, words) in [
        ([1, 0], "at +1 along x, but it runs forwards along x"),
        ([-1, -1], "at -1 along y, but it runs backwards along y"),
        ([-17, 0], "at most 16 points"),
    ] {
        expect(words, |model, heat| {
            let mut line = 0;
            let directions = [Direction::Forwards(Axis::X), Direction::Backwards(Axis::Y)];
            let swept = model.sweep(directions, model.constant(0.0), |new| {
                let (fine, twice) = (new.at([-1, 1]), 2.0 * new);
                let (wrong, here) = (twice.at(offset), line!());
                line = here;
                heat + fine + wrong
            });
            model.update(heat, swept);
            line
        });
    }
    let (along_x, zero) = ([Direction::Forwards(Axis::X)], |model: &Model| model.constant(0.0));
    expect("does not run along y", |model, u| {
        here!(model.update(u, model.sweep(along_x, zero(model), |v| v.at([0, 1]) + u)))
    });
    expect("that it is computing", |model, u| here!(model.update(u, model.sweep(along_x, zero(model), |v| v + u))));
    expect("only inside it", |model, u| here!(model.update(u, model.sweep(along_x, zero(model), |v| v.sum() + u))));
    expect("names x twice", |model, u| here!(model.sweep([along_x[0]; 2], u, |v| v)));
    expect("needs an axis", |model, u| here!(model.sweep([], u, |v| v)));
    expect("no z axis", |model, u| here!(model.sweep([Direction::Forwards(Axis::Z)], u, |v| v)));
}

#[test]
fn a_loop_over_the_grid_has_one_condition_and_keeps_its_values() {
    expect("the condition of `iterate`", |model, u| here!(model.iterate(9, u, |u| u.gt(0.0), |u| u)));
    expect("the limit of `iterate`", |model, u| here!(model.iterate(u.to_int(), u, |u| u.gt(0.0).any(), |u| u)));
    expect("the next value in `iterate`", |model, u| here!(model.iterate(9, u.sum(), |it| it.gt(0.0), |_| u)));
    expect("beyond its high x edge", |model, u| {
        here!(model.update(u, model.iterate(9, u, |u| u.gt(0.0).any(), |u| u.at([1, 0]))))
    });
}

#[test]
fn a_value_of_a_body_is_refused_where_it_is_used_after_the_end() {
    type Leak = fn(&Model, Real, &mut dyn FnMut(Real) -> Real) -> Real;
    let leaks: [(&str, Leak); 5] = [
        ("a loop carries", |model, u, keep| model.repeat_times(2, u, keep)),
        ("`iterate` carries", |model, u, keep| model.iterate_times(2, u, keep)),
        ("a sweep is given", |model, u, keep| model.sweep([Direction::Forwards(Axis::X)], u, |v| keep(v.at([-1, 0])))),
        ("a column reads", |model, u, keep| model.columns([], |column| keep(column.read(u, ())))),
        ("a profile", |model, u, keep| model.columns([], |column| keep(column.profile(Place::CELLS, |[]| u)))),
    ];
    for (words, leak) in leaks {
        expect(words, |model, heat| {
            let mut kept = heat;
            let _ = leak(model, heat, &mut |value| {
                kept = value;
                value
            });
            here!(heat + kept)
        });
    }
    expect("put in a `cycle`", |model, u| here!(model.iterate_times(2, u, |u| model.cycle([u, -u]))));
    expect("`iterate` carries", |model, u| here!(model.iterate_times(2, u, |u| (model.output("inside", u), u).1)));
    expect("iterated on", |model, u| here!(model.repeat_times(2, u, |v| model.iterate_times(2, u, |w| v + w))));
}

#[test]
fn a_value_that_has_outlived_its_model_is_refused_wherever_it_stands() {
    let dropped = || Model::new(Grid::new([4, 4])).constant(1.0);
    let words = "a model that has been dropped";
    expect(words, |_, heat| here!(heat + dropped()));
    expect(words, |_, heat| here!(dropped() + heat));
    expect(words, |model, heat| here!(model.update(heat, dropped().sqrt() + 1.0)));
    expect(words, |_, heat| here!(dropped().gt(0.0).branch(|| heat, heat)));
}

#[test]
fn a_method_that_is_passed_as_a_function_is_blamed_on_its_operand() {
    expect("no points to reduce", |_, heat| {
        let (total, line) = (heat.sum(), line!());
        let _ = [total].map(Real::sum);
        line
    });
    expect("relabel one", |_, heat| {
        let (twice, line) = (2.0 * heat, line!());
        let _ = [twice, heat.on(Place::NODES)].into_iter().sum::<Real>();
        line
    });
}

#[test]
fn the_first_mistake_is_the_one_reported() {
    expect("no z axis", |model, heat| {
        let (broken, line) = (heat.along(Axis::Z, 1), line!());
        model.update(heat, (broken + heat).at([1]));
        line
    });
}

#[test]
fn impossible_grids_are_refused() {
    let backwards = Grid::new([4, 4]).spanning([1.0..0.0, 0.0..1.0]);
    let flat = Grid::new([4]).periodic_along(Axis::Y);
    for grid in [Grid::new([]), Grid::new([2; 4]), Grid::new([4, 0]), Grid::new([usize::MAX]), backwards, flat] {
        assert!(matches!(Program::compile(&Model::new(grid), Device::reference()), Err(Error::Model { .. })));
    }
}
