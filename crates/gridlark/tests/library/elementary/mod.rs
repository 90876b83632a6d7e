//! The elementary functions: their errors and special cases on the interpreter, and the same bits on every back end.
//!
//! `GRIDLARK_ELEMENTARY_SAMPLES` sets the number of random arguments, and `--nocapture` shows the errors found.

mod bodies;
mod inputs;
mod wide;

use gridlark::prelude::*;
use inputs::{Inputs, Pair};

use crate::common;

const PRECISIONS: [Precision; 2] = [Precision::F64, Precision::F32];

struct Function {
    name: &'static str,
    write: fn(Real, Real) -> Real,
    /// The C library, which says where the result is zero, infinite or NaN.
    standard: fn(f64, f64) -> f64,
    exact: fn(f64, f64) -> wide::Exact,
    draw: fn(&mut Inputs) -> Pair,
    /// In units of the last place, as the manual states it.
    bound: f64,
}

macro_rules! function {
    ($name:ident, $draw:ident, $bound:literal) => {
        Function {
            name: stringify!($name),
            write: |x, _| x.$name(),
            standard: |x, _| x.$name(),
            exact: |x, _| wide::$name(x),
            draw: Inputs::$draw,
            bound: $bound,
        }
    };
}

const FUNCTIONS: [Function; 9] = [
    function!(exp, exponential, 1.0),
    function!(exp_m1, exponential, 1.5),
    function!(ln, logarithmic, 1.0),
    function!(log10, logarithmic, 1.0),
    Function {
        name: "powf",
        write: Real::powf,
        standard: f64::powf,
        exact: wide::pow,
        draw: Inputs::power,
        bound: 1.0,
    },
    function!(sin, angle, 2.0),
    function!(cos, angle, 2.0),
    function!(tanh, exponential, 2.5),
    Function {
        name: "atan2",
        write: Real::atan2,
        standard: f64::atan2,
        exact: wide::atan2,
        draw: Inputs::point,
        bound: 2.0,
    },
];

/// A model with the states `x` and `y`.
fn arguments(precision: Precision, count: usize) -> (Model, [Real; 2]) {
    let model = Model::new(Grid::new([count]));
    model.set_precision(precision);
    let states = ["x", "y"].map(|name| model.state(name, model.constant(0.0).on(Place::CELLS)));
    (model, states)
}

fn start(program: gridlark::Result<Program>, pairs: &[Pair]) -> Simulation {
    let mut simulation = program.unwrap().start().unwrap();
    for (position, name) in ["x", "y"].into_iter().enumerate() {
        simulation.write(name, &pairs.iter().map(|pair| pair[position]).collect::<Vec<_>>()).unwrap();
    }
    simulation
}

fn evaluate(precision: Precision, pairs: &[Pair], write: impl FnOnce(&Model, Real, Real) -> Real) -> Vec<f64> {
    let (model, [x, y]) = arguments(precision, pairs.len());
    model.output("value", write(&model, x, y));
    start(Program::compile(&model, Device::reference()), pairs).read("value").unwrap()
}

fn bits(values: &[f64]) -> Vec<u64> {
    values.iter().map(|&value| if value.is_nan() { f64::NAN } else { value }.to_bits()).collect()
}

/// In units of the last place. A wrong special case or a wrong sign is infinitely wrong.
fn error(function: &Function, precision: Precision, [x, y]: Pair, found: f64) -> f64 {
    let standard = (function.standard)(x, y);
    let (rounded, digits, least_exponent, largest_angle) = match precision {
        Precision::F32 => (f64::from(standard as f32), f32::MANTISSA_DIGITS, f32::MIN_EXP, 1e6),
        _ => (standard, f64::MANTISSA_DIGITS, f64::MIN_EXP, 1e15),
    };
    let expected = if ["sin", "cos"].contains(&function.name) && x.abs() > largest_angle { f64::NAN } else { rounded };
    let is_special = |value: f64| value == 0.0 || !value.is_finite();
    let is_decided_by_rule = match function.name {
        "powf" => is_special(y) || x.abs() == 1.0,
        "atan2" => is_special(y),
        _ => false,
    };
    let error = if is_special(x) || is_special(expected) || is_decided_by_rule {
        if bits(&[found]) == bits(&[expected]) { 0.0 } else { f64::INFINITY }
    } else {
        (function.exact)(x, y).error(found, digits, least_exponent)
    };
    let has_wrong_sign = !expected.is_nan() && found.is_sign_negative() != expected.is_sign_negative();
    if error.is_nan() || has_wrong_sign { f64::INFINITY } else { error }
}

#[test]
fn errors_are_within_their_bounds_and_special_cases_are_those_of_c() {
    let samples = std::env::var("GRIDLARK_ELEMENTARY_SAMPLES").map_or(20_000, |count| count.parse().unwrap());
    let mut failures = Vec::new();
    for (function, precision) in FUNCTIONS.iter().flat_map(|function| PRECISIONS.map(|each| (function, each))) {
        let pairs = Inputs::generate(precision, samples, function.draw);
        let found = evaluate(precision, &pairs, |_, x, y| (function.write)(x, y));
        let errors = pairs.iter().zip(found).map(|(&pair, found)| (error(function, precision, pair, found), pair));
        let (worst, pair) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
        let report = format!("{} in {precision}: {worst:.3} ulp at {pair:?}", function.name);
        println!("{report}");
        failures.extend((worst > function.bound).then_some(report));
    }
    assert!(failures.is_empty(), "{failures:#?}");
}

#[test]
fn whole_powers_and_their_logarithms_are_exact() {
    for (precision, limit) in [(Precision::F64, 1_u64 << 53), (Precision::F32, 1 << 24)] {
        let powers = |base: u64| (0..).map_while(move |n| Some((base, n, base.checked_pow(n).filter(|&p| p < limit)?)));
        let (pairs, expected): (Vec<Pair>, Vec<f64>) =
            (2..1000).flat_map(powers).map(|(base, n, power)| ([base as f64, n.into()], power as f64)).unzip();
        assert_eq!(evaluate(precision, &pairs, |_, x, y| x.powf(y)), expected);

        let (pairs, expected): (Vec<Pair>, Vec<f64>) =
            powers(10).map(|(_, n, power)| ([power as f64, 0.0], f64::from(n))).unzip();
        assert_eq!(evaluate(precision, &pairs, |_, x, _| x.log10()), expected);
    }
}

#[test]
fn constant_operands_and_contraction_change_no_bits() {
    for precision in PRECISIONS {
        let mut pairs = Inputs::generate(precision, 0, Inputs::power);
        pairs.dedup_by_key(|pair| pair[0].to_bits());
        for constant in [0.0, 1.0, -1.0, 2.0, -3.0, 0.7, f64::INFINITY, f64::NAN] {
            let with = |operand: fn(&Model, f64) -> Real, contract: bool| {
                let cases: [fn(Real, Real) -> Real; 3] = [|x, c| x.powf(c), |x, c| c.powf(x), |x, c| x * c.exp().sin()];
                cases.map(|case| {
                    bits(&evaluate(precision, &pairs, |model, x, _| {
                        model.contract_multiply_add(contract);
                        case(x, operand(model, constant))
                    }))
                })
            };
            let folded = with(|model, value| model.constant(value), false);
            assert_eq!(folded, with(|model, value| model.parameter("c", value), true), "{constant} in {precision}");
        }
    }
}

#[test]
fn every_back_end_gives_the_bits_of_the_interpreter() {
    for precision in PRECISIONS {
        let draws = [Inputs::exponential, Inputs::power, Inputs::angle];
        let pairs: Vec<Pair> = draws.into_iter().flat_map(|draw| Inputs::generate(precision, 3000, draw)).collect();
        let (model, [x, y]) = arguments(precision, pairs.len());
        for function in FUNCTIONS {
            let state = model.state(function.name, x);
            model.update(state, (function.write)(x, y));
            model.allow_non_finite(state);
        }
        let results = |device, choices| {
            let mut simulation = start(Program::compile_with(&model, device, &choices), &pairs);
            simulation.run(1).unwrap();
            FUNCTIONS.map(|function| bits(&simulation.read(function.name).unwrap()))
        };

        assert_ne!(common::if_installed(Program::check_cuda(&model, "sm_90", &<_>::default())), Some(0));
        let reference = results(Device::reference(), <_>::default());
        for (device, choices) in common::every_back_end() {
            let found = results(device.clone(), choices.clone());
            for (function, (found, expected)) in FUNCTIONS.iter().zip(found.iter().zip(&reference)) {
                let differing = (0..pairs.len()).find(|&point| found[point] != expected[point]).map(|at| pairs[at]);
                assert_eq!(differing, None, "{} in {precision} on {device} {choices:?}", function.name);
            }
        }
    }
}
