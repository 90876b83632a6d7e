//! Every operation and reduction on awkward values: each prelude must agree with Rust's own arithmetic.

mod common;

use gridlark::prelude::*;

const REALS: [f64; 21] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.1,
    -2.5,
    3.0,
    1.0 + f64::EPSILON,
    5e-324,
    -3e-310,
    f64::MIN_POSITIVE,
    1e-170,
    1e170,
    f64::MAX,
    f64::MIN,
    9_223_372_036_854_775_808.0,
    -9_223_372_036_854_775_808.0,
    9e18,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];
const INTS: [i64; 21] = [
    0,
    1,
    -1,
    2,
    -2,
    3,
    7,
    -7,
    63,
    64,
    65,
    -64,
    1 << 31,
    -(1 << 31),
    1 << 32,
    (1 << 53) + 1,
    123_456_789_012,
    i64::MAX - 1,
    i64::MAX,
    i64::MIN + 1,
    i64::MIN,
];

fn bits(real: f64) -> i64 {
    if real.is_nan() { f64::NAN } else { real }.to_bits().cast_signed()
}

/// A model whose step sets one state for each case, on a grid of all pairs of values.
#[test]
fn pointwise_operations_match_rust() {
    let (count, model) = (REALS.len(), Model::new(Grid::new([REALS.len(); 2])));
    let [a, b] = ["a", "b"].map(|name| model.state(name, model.constant(0.0).on(Place::CELLS)));
    let [m, n] = ["m", "n"].map(|name| model.state(name, model.constant(0).on(Place::CELLS)));
    type RealCase = (Real, fn(f64, f64) -> f64);
    let real_cases: [RealCase; 17] = [
        (a + b, |a, b| a + b),
        (a - b, |a, b| a - b),
        (a * b, |a, b| a * b),
        (a / b, |a, b| a / b),
        (1.0 / a, |a, _| 1.0 / a),
        (-a, |a, _| -a),
        (a.abs(), |a, _| a.abs()),
        (a.sqrt(), |a, _| a.sqrt()),
        (a.floor(), |a, _| a.floor()),
        (a.min(b), |a, b| if b < a { b } else { a }),
        (a.max(b), |a, b| if b > a { b } else { a }),
        // Compilers take liberties when they can see an operand.
        (a.min(0.0), |a, _| if 0.0 < a { 0.0 } else { a }),
        (a.max(-0.0), |a, _| if -0.0 > a { -0.0 } else { a }),
        (model.constant(0.0).max(a), |a, _| if a > 0.0 { a } else { 0.0 }),
        ((0.0 - a) * 0.0 + 0.0, |a, _| (0.0 - a) * 0.0 + 0.0),
        (a.mul_add(a, -b), |a, b| a.mul_add(a, -b)),
        (a * a - b, |a, b| a * a - b),
    ];
    let flags =
        |truths: [Bool; 4]| truths.into_iter().fold(model.constant(0), |all, truth| 2 * all + truth.select(1, 0));
    fn packed(truths: [bool; 4]) -> i64 {
        truths.into_iter().fold(0, |all, truth| 2 * all + i64::from(truth))
    }
    let (p, q) = (m.lt(n), a.lt(b));
    type IntCase = (Int, fn(f64, f64, i64, i64) -> i64);
    let int_cases: [IntCase; 16] = [
        (m + n, |_, _, m, n| m.wrapping_add(n)),
        (m - n, |_, _, m, n| m.wrapping_sub(n)),
        (m * n, |_, _, m, n| m.wrapping_mul(n)),
        (m / n, |_, _, m, n| if n == 0 { 0 } else { m.wrapping_div(n) }),
        (m % n, |_, _, m, n| if n == 0 { m } else { m.wrapping_rem(n) }),
        (-m ^ !n, |_, _, m, n| m.wrapping_neg() ^ !n),
        (m.abs().min(n), |_, _, m, n| m.wrapping_abs().min(n)),
        (m.max(n), |_, _, m, n| m.max(n)),
        ((m & n) - (m | 5), |_, _, m, n| (m & n).wrapping_sub(m | 5)),
        (m << n, |_, _, m, n| m.wrapping_shl(n as u32)),
        (m >> n, |_, _, m, n| m.wrapping_shr(n as u32)),
        (a.to_int(), |a, _, _, _| a as i64),
        (m.to_real().to_int(), |_, _, m, _| m as f64 as i64),
        (flags([q, a.le(b), a.ne(b), a.is_finite()]), |a, b, _, _| packed([a < b, a <= b, a != b, a.is_finite()])),
        (flags([p, m.le(n), m.eq(n), m.ge(i64::MIN)]), |_, _, m, n| packed([m < n, m <= n, m == n, true])),
        (flags([p & q, p | q, p ^ !q, p.select(q, true)]), |a, b, m, n| {
            let (p, q) = (m < n, a < b);
            packed([p & q, p | q, p == q, !p | q])
        }),
    ];
    for (number, (case, _)) in real_cases.iter().enumerate() {
        model.update(model.state(&format!("real{number}"), a), *case);
    }
    for (number, (case, _)) in int_cases.iter().enumerate() {
        model.update(model.state(&format!("int{number}"), m), *case);
    }

    assert_ne!(common::if_installed(Program::check_cuda(&model, "sm_90", &<_>::default())), Some(0));
    let pairs: Vec<(usize, usize)> = (0..count * count).map(|point| (point % count, point / count)).collect();
    for (device, choices) in common::every_back_end().into_iter().chain([(Device::reference(), <_>::default())]) {
        let mut simulation = Program::compile_with(&model, device.clone(), &choices).unwrap().start().unwrap();
        simulation.write("a", &pairs.iter().map(|&(i, _)| REALS[i]).collect::<Vec<_>>()).unwrap();
        simulation.write("b", &pairs.iter().map(|&(_, j)| REALS[j]).collect::<Vec<_>>()).unwrap();
        simulation.write("m", &pairs.iter().map(|&(i, _)| INTS[i]).collect::<Vec<_>>()).unwrap();
        simulation.write("n", &pairs.iter().map(|&(_, j)| INTS[j]).collect::<Vec<_>>()).unwrap();
        simulation.run(1).unwrap();
        for (number, (_, expected)) in real_cases.iter().enumerate() {
            for (found, &(i, j)) in simulation.read::<f64>(&format!("real{number}")).unwrap().into_iter().zip(&pairs) {
                let (a, b) = (REALS[i], REALS[j]);
                assert_eq!(
                    bits(found),
                    bits(expected(a, b)),
                    "real case {number} of {a:e}, {b:e} on {device} {choices:?}"
                );
            }
        }
        for (number, (_, expected)) in int_cases.iter().enumerate() {
            for (found, &(i, j)) in simulation.read::<i64>(&format!("int{number}")).unwrap().into_iter().zip(&pairs) {
                assert_eq!(
                    found,
                    expected(REALS[i], REALS[j], INTS[i], INTS[j]),
                    "int case {number} at {i}, {j} on {device} {choices:?}"
                );
            }
        }
    }
}

#[test]
fn reductions_are_exact_and_keep_nan() {
    const POINTS: usize = 67 * 45;
    let model = Model::new(Grid::new([67, 45]));
    let terms = model.state("terms", model.constant(0.0).on(Place::CELLS));
    let by_rows = terms.sum_along(Axis::X).maximum();
    for (name, value) in [("sum", terms.sum()), ("min", terms.minimum()), ("max", terms.maximum()), ("rows", by_rows)] {
        model.output(name, value);
    }

    let mut random = fastrand::Rng::with_seed(7);
    let scattered = |random: &mut fastrand::Rng, rest: f64, few: &[f64]| {
        let mut all: Vec<f64> = few.iter().copied().chain(std::iter::repeat(rest)).take(POINTS).collect();
        random.shuffle(&mut all);
        all
    };
    let (half_ulp, inf, nan) = (f64::EPSILON / 2.0, f64::INFINITY, f64::NAN);
    let known: [(f64, &[f64], [f64; 3]); 11] = [
        (0.0, &[1e300, 1e-300, -1e300], [1e-300, -1e300, 1e300]),
        (0.0, &[1.0, half_ulp], [1.0, 0.0, 1.0]),
        (0.0, &[-1.0, -half_ulp, -5e-324], [-1.0 - f64::EPSILON, -1.0, 0.0]),
        (0.0, &[f64::MAX, f64::MAX, f64::MIN], [f64::MAX, f64::MIN, f64::MAX]),
        (1e305, &[], [inf, 1e305, 1e305]),
        (5e-324, &[], [5e-324 * POINTS as f64, 5e-324, 5e-324]),
        (0.0, &[-0.0], [0.0, -0.0, 0.0]),
        (-0.0, &[], [0.0, -0.0, -0.0]),
        (1.0, &[-inf], [-inf, -inf, 1.0]),
        (1.0, &[inf, -inf], [nan, -inf, inf]),
        (1.0, &[-nan], [nan; 3]),
    ];
    let mut cases: Vec<(Vec<f64>, Option<[f64; 3]>)> =
        known.map(|(rest, few, expected)| (scattered(&mut random, rest, few), Some(expected))).into();
    for _ in 0..60 {
        let lowest = random.u64(..2040);
        let exponents = lowest..=(lowest + random.choice([0, 30, 200, 2000]).unwrap()).min(2046);
        let mut term =
            || f64::from_bits(random.u64(..2) << 63 | random.u64(exponents.clone()) << 52 | random.u64(..) >> 12);
        let halves: Vec<f64> = (0..POINTS / 2 - 2).map(|_| term()).collect();
        // Nearly everything cancels, so any lost bit would dominate.
        let few: Vec<f64> = halves.iter().flat_map(|&half| [half, -half]).chain([term(), term(), term()]).collect();
        cases.push((scattered(&mut random, 0.0, &few), None));
    }

    let results = |device: Device, choices| {
        let mut simulation = Program::compile_with(&model, device, &choices).unwrap().start().unwrap();
        let reduce = |(terms, _): &(Vec<f64>, _)| {
            simulation.write("terms", terms).unwrap();
            ["sum", "min", "max", "rows"].map(|name| bits(simulation.get(name).unwrap()))
        };
        cases.iter().map(reduce).collect::<Vec<_>>()
    };
    let reference = results(Device::reference(), <_>::default());
    for (found, expected) in reference.iter().zip(cases.iter().filter_map(|case| case.1)) {
        assert_eq!(found[..3], expected.map(bits), "{expected:?}");
    }
    for (device, choices) in common::every_back_end() {
        assert_eq!(results(device.clone(), choices.clone()), reference, "{device} {choices:?}");
    }
}
