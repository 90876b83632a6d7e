//! Which precision each value has, in results worked out with Rust's own `f32` and `f64`.

use gridlark::prelude::*;

const THIRD: f64 = 1.0 / 3.0;
const SINGLE_THIRD: f32 = THIRD as f32;

/// The precision is set last, as a command-line flag sets it.
fn start(model: &Model, precision: Precision) -> Simulation {
    model.set_precision(precision);
    Program::compile(model, Device::reference()).unwrap().start().unwrap()
}

/// The first point of what `write` makes of a state of three thirds, with an f32 default.
fn in_single(write: impl FnOnce(&Model, Real) -> Real) -> f64 {
    let model = Model::new(Grid::new([3]));
    model.output("value", write(&model, model.state("u", model.constant(THIRD).on(Place::CELLS))));
    start(&model, Precision::F32).read("value").unwrap()[0]
}

#[test]
fn one_model_runs_in_either_precision() {
    let model = Model::new(Grid::new([1]));
    let (u, wide) = (model.state("u", THIRD), model.state("wide", model.constant(THIRD).to_f64()));
    let narrow = model.state("narrow", model.constant(THIRD).to_f32());
    [u, wide, narrow].into_iter().for_each(|state| model.update(state, state * 0.7));
    assert_eq!(model.precision(), Precision::F64);
    let (double, single) = (THIRD * 0.7, f64::from(SINGLE_THIRD * 0.7));
    for (precision, default) in [(Precision::F32, single), (Precision::F64, double)] {
        let mut simulation = start(&model, precision);
        simulation.run(1).unwrap();
        assert_eq!(["u", "wide", "narrow"].map(|name| simulation.get::<f64>(name).unwrap()), [default, double, single]);
    }
}

#[test]
fn unpinned_values_are_computed_in_f64_and_rounded_once() {
    let tiny = |model: &Model| (model.parameter("one", 1.0) + 1e-10) - 1.0;
    let expected = (1.0 + 1e-10) - 1.0;
    assert_eq!(in_single(|model, _| tiny(model)), expected);
    assert_eq!(in_single(|model, u| tiny(model) * u), f64::from(expected as f32 * SINGLE_THIRD));
    assert_eq!(in_single(|model, _| model.position::<1>()[0] * 0.1), 0.05);
    assert_eq!(in_single(|_, u| u.eq(THIRD).select(0.1, 0.0)), 0.1);

    let tenth = f64::from(0.1_f32);
    assert_eq!(in_single(|_, u| u.lt(0.0).select(u, 0.1)), tenth);
    assert_eq!(in_single(|_, u| u.gt(0.0).select(0.1, 0.2).edges(Edge::negated_mirror()).at([-1]).min(u)), -tenth);
    assert_eq!(in_single(|_, u| u.edges(Edge::value(0.1)).at([-1])), tenth);
    assert_eq!(in_single(|model, u| model.cycle([model.constant(0.1), u])), tenth);
}

#[test]
fn casts_round_and_widen() {
    let third = f64::from(SINGLE_THIRD);
    assert_eq!(in_single(|_, u| u.to_f64() * 0.1), third * 0.1);
    assert_eq!(in_single(|_, u| (u.to_f64() * 0.1).to_default_precision()), f64::from((third * 0.1) as f32));
    assert_eq!(in_single(|_, u| u.to_f64().to_f32()), third);
    assert_eq!(in_single(|model, _| model.constant(THIRD).to_f32().to_f64()), third);
}

#[test]
fn a_sum_of_singles_has_the_digits_of_a_double() {
    assert_eq!(in_single(|_, u| u.sum()), 3.0 * f64::from(SINGLE_THIRD));
    assert_eq!(in_single(|_, u| u.sum() - u), f64::from(1.0 - SINGLE_THIRD));
    assert_eq!(in_single(|_, u| u.maximum() * 3.0), 1.0);
}

#[test]
fn contraction_rounds_the_factors_and_stops_at_a_cast() {
    let contracted = |write: fn(&Model, Real) -> Real| {
        in_single(|model, u| {
            model.contract_multiply_add(true);
            write(model, u)
        })
    };
    assert_eq!(contracted(|_, u| u * 3.0 - 1.0), f64::from(SINGLE_THIRD.mul_add(3.0, -1.0)));
    assert_eq!(contracted(|_, u| (u * 3.0).to_default_precision() - 1.0), 0.0);
    let fused = 0.1_f32.mul_add(3.3, -SINGLE_THIRD);
    assert_eq!(contracted(|model, u| model.constant(0.1) * 3.3 - u), f64::from(fused));
}

#[test]
fn the_clock_stays_in_f64_and_updates_are_rounded() {
    let model = Model::new(Grid::new([1]));
    let later = model.advance_time(model.state("dt", THIRD));
    model.update(model.state("copy", 0.0), later);
    let mut simulation = start(&model, Precision::F32);
    simulation.run(3).unwrap();
    assert_eq!(simulation.get::<f64>("time").unwrap(), 3.0 * f64::from(SINGLE_THIRD));
    assert_eq!(simulation.get::<f64>("copy").unwrap(), 1.0);
}

#[test]
fn precisions_are_parsed_from_their_names() {
    for (name, precision) in [("f32", Precision::F32), ("f64", Precision::F64)] {
        assert_eq!((name.parse::<Precision>().unwrap(), precision.to_string().as_str()), (precision, name));
    }
    assert!("half".parse::<Precision>().unwrap_err().to_string().contains("choose `f64` or `f32`"));
}

#[test]
fn a_long_chain_of_selects_is_rounded_without_filling_the_stack() {
    let model = Model::new(Grid::new([2]));
    model.set_precision(Precision::F32);
    let table = (0..20_000).fold(model.constant(0.0), |rest, k| model.step().eq(k).select(0.1 + k as f64, rest));
    model.update(model.state("value", 0.0), table);
    let mut simulation = Program::compile(&model, Device::reference()).unwrap().start().unwrap();
    simulation.run(2).unwrap();
    assert_eq!(simulation.get::<f64>("value").unwrap(), f64::from(1.1_f32));
}
