//! Every operation and reduction on awkward values: each prelude must agree with Rust's own arithmetic.

use gridlark::prelude::*;

use crate::common;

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
const SINGLES: [f32; 21] = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.1,
    -2.5,
    3.0,
    1.0 + f32::EPSILON,
    f32::EPSILON / 2.0,
    1e-45,
    -3e-40,
    f32::MIN_POSITIVE,
    1e-22,
    1e22,
    f32::MAX,
    f32::MIN,
    9.223372e18,
    -9.223372e18,
    f32::INFINITY,
    f32::NEG_INFINITY,
    f32::NAN,
];
const HALF_ULP: f64 = f32::EPSILON as f64 / 2.0;
const LEAST_SINGLE: f64 = f32::from_bits(1) as f64;
const OVERFLOW_TIE: f64 = f32::MAX as f64 + (1_u128 << 103) as f64;
/// Doubles that are hard to round to f32: ties, their neighbours, and both ends of the range.
const BETWEEN_SINGLES: [f64; 21] = [
    0.0,
    -0.0,
    0.1,
    1.0 + HALF_ULP,
    1.0 + 3.0 * HALF_ULP,
    (1.0 + HALF_ULP).next_up(),
    -1.0 + HALF_ULP / 2.0,
    0.5 * LEAST_SINGLE,
    (0.5 * LEAST_SINGLE).next_up(),
    -1.5 * LEAST_SINGLE,
    2.5 * LEAST_SINGLE,
    f32::MIN_POSITIVE as f64 - 0.5 * LEAST_SINGLE,
    3e-40,
    -5e-324,
    OVERFLOW_TIE,
    OVERFLOW_TIE.next_down(),
    -OVERFLOW_TIE,
    f64::MAX,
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
    // Rounding to f64 first makes this a tie in f32.
    (1 << 60) + (1 << 36) + 1,
    i64::MAX - 1,
    i64::MAX,
    i64::MIN + 1,
    i64::MIN,
];

fn bits(real: f64) -> i64 {
    if real.is_nan() { f64::NAN } else { real }.to_bits().cast_signed()
}

/// An expression, and what it must give in f64 and in f32.
macro_rules! case {
    ($written:expr, $expected:expr) => {
        ($written, $expected, $expected)
    };
}

#[test]
fn pointwise_operations_match_rust_in_f64() {
    check_pointwise_operations(Precision::F64, REALS);
}

#[test]
fn pointwise_operations_match_rust_in_f32() {
    check_pointwise_operations(Precision::F32, SINGLES.map(f64::from));
}

/// A model whose step sets one state for each case, on a grid of all pairs of values.
fn check_pointwise_operations(precision: Precision, reals: [f64; 21]) {
    let (count, model) = (reals.len(), Model::new(Grid::new([reals.len(); 2])));
    model.set_precision(precision);
    let wide = model.state("wide", model.constant(0.0).on(Place::CELLS).to_f64());
    let [a, b] = ["a", "b"].map(|name| model.state(name, model.constant(0.0).on(Place::CELLS)));
    let [m, n] = ["m", "n"].map(|name| model.state(name, model.constant(0).on(Place::CELLS)));
    type RealCase = (Real, fn(f64, f64) -> f64, fn(f32, f32) -> f32);
    let real_cases: [RealCase; 21] = [
        case!(a + b, |a, b| a + b),
        case!(a - b, |a, b| a - b),
        case!(a * b, |a, b| a * b),
        case!(a / b, |a, b| a / b),
        case!(1.0 / a, |a, _| 1.0 / a),
        case!(-a, |a, _| -a),
        case!(a.abs(), |a, _| a.abs()),
        case!(a.sqrt(), |a, _| a.sqrt()),
        case!(a.floor(), |a, _| a.floor()),
        case!(a.min(b), |a, b| if b < a { b } else { a }),
        case!(a.max(b), |a, b| if b > a { b } else { a }),
        // Compilers take liberties when they can see an operand.
        case!(a.min(0.0), |a, _| if 0.0 < a { 0.0 } else { a }),
        case!(a.max(-0.0), |a, _| if -0.0 > a { -0.0 } else { a }),
        case!(model.constant(0.0).max(a), |a, _| if a > 0.0 { a } else { 0.0 }),
        case!((0.0 - a) * 0.0 + 0.0, |a, _| (0.0 - a) * 0.0 + 0.0),
        case!(a.mul_add(a, -b), |a, b| a.mul_add(a, -b)),
        case!(a * a - b, |a, b| a * a - b),
        case!(a * 0.1 + 1e-40, |a, _| a * 0.1 + 1e-40),
        case!(a.lt(b).select(a, 0.1), |a, b| if a < b { a } else { 0.1 }),
        case!(a / b.abs().sqrt(), |a, b| a / b.abs().sqrt()),
        case!(a.mul_add(b, 1.0), |a, b| a.mul_add(b, 1.0)),
    ];
    type Conversion = (Real, fn(f64, f64, i64) -> f64);
    let conversions: [Conversion; 4] = [
        (wide.to_f32(), |_, wide, _| f64::from(wide as f32)),
        (m.to_real().to_f32(), |_, _, m| f64::from(m as f64 as f32)),
        (a.to_f64() * wide, |a, wide, _| a * wide),
        (wide.to_f32().to_f64() - wide, |_, wide, _| f64::from(wide as f32) - wide),
    ];
    let flags =
        |truths: [Bool; 4]| truths.into_iter().fold(model.constant(0), |all, truth| 2 * all + truth.select(1, 0));
    fn packed(truths: [bool; 4]) -> i64 {
        truths.into_iter().fold(0, |all, truth| 2 * all + i64::from(truth))
    }
    let (p, q) = (m.lt(n), a.lt(b));
    type IntCase = (Int, fn(f64, f64, i64, i64) -> i64);
    let int_cases: [IntCase; 22] = [
        (m + n, |_, _, m, n| m.wrapping_add(n)),
        (m - n, |_, _, m, n| m.wrapping_sub(n)),
        (m * n, |_, _, m, n| m.wrapping_mul(n)),
        (m / n, |_, _, m, n| if n == 0 { 0 } else { m.wrapping_div(n) }),
        (m % n, |_, _, m, n| if n == 0 { m } else { m.wrapping_rem(n) }),
        ((m / 2) ^ (m / (1 << 62)), |_, _, m, _| (m / 2) ^ (m / (1 << 62))),
        (m % 64 + m % (1 << 62), |_, _, m, _| m % 64 + m % (1 << 62)),
        ((m / 7) ^ (m % -3) ^ (m / i64::MIN), |_, _, m, _| (m / 7) ^ (m % -3) ^ (m / i64::MIN)),
        // Whole vectors of these operands are small enough to be divided as doubles.
        ((m >> 12) / ((n >> 12) | 1), |_, _, m, n| (m >> 12) / ((n >> 12) | 1)),
        ((m >> 11) % ((n % 9) | 1), |_, _, m, n| (m >> 11) % ((n % 9) | 1)),
        (((m >> 11) & (i64::MAX >> 10)) ^ ((n >> 11) & (i64::MAX >> 9)), |_, _, m, n| {
            (m.cast_unsigned() >> 11).cast_signed() ^ ((n >> 11) & (i64::MAX >> 9))
        }),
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
    for (number, (case, ..)) in real_cases.iter().enumerate() {
        let state = model.state(&format!("real{number}"), a);
        model.update(state, *case);
        model.allow_non_finite(state);
    }
    for (number, (case, _)) in conversions.iter().enumerate() {
        let state = model.state(&format!("conversion{number}"), *case);
        model.update(state, *case);
        model.allow_non_finite(state);
    }
    for (number, (case, _)) in int_cases.iter().enumerate() {
        model.update(model.state(&format!("int{number}"), m), *case);
    }

    assert_ne!(common::if_installed(Program::check_cuda(&model, "sm_90", &<_>::default())), Some(0));
    let pairs: Vec<(usize, usize)> = (0..count * count).map(|point| (point % count, point / count)).collect();
    for (device, choices) in common::every_back_end().into_iter().chain([(Device::reference(), <_>::default())]) {
        let mut simulation = Program::compile_with(&model, device.clone(), &choices).unwrap().start().unwrap();
        simulation.write("a", &pairs.iter().map(|&(i, _)| reals[i]).collect::<Vec<_>>()).unwrap();
        simulation.write("b", &pairs.iter().map(|&(_, j)| reals[j]).collect::<Vec<_>>()).unwrap();
        simulation.write("wide", &pairs.iter().map(|&(_, j)| BETWEEN_SINGLES[j]).collect::<Vec<_>>()).unwrap();
        simulation.write("m", &pairs.iter().map(|&(i, _)| INTS[i]).collect::<Vec<_>>()).unwrap();
        simulation.write("n", &pairs.iter().map(|&(_, j)| INTS[j]).collect::<Vec<_>>()).unwrap();
        simulation.run(1).unwrap();
        for (number, (_, double, single)) in real_cases.iter().enumerate() {
            for (found, &(i, j)) in simulation.read::<f64>(&format!("real{number}")).unwrap().into_iter().zip(&pairs) {
                let (a, b) = (reals[i], reals[j]);
                let expected =
                    if precision == Precision::F32 { single(a as f32, b as f32).into() } else { double(a, b) };
                assert_eq!(bits(found), bits(expected), "real case {number} of {a:e}, {b:e} on {device} {choices:?}");
            }
        }
        for (number, (_, expected)) in conversions.iter().enumerate() {
            let found = simulation.read::<f64>(&format!("conversion{number}")).unwrap();
            for (found, &(i, j)) in found.into_iter().zip(&pairs) {
                let expected = expected(reals[i], BETWEEN_SINGLES[j], INTS[i]);
                assert_eq!(bits(found), bits(expected), "conversion {number} at {i}, {j} on {device} {choices:?}");
            }
        }
        for (number, (_, expected)) in int_cases.iter().enumerate() {
            for (found, &(i, j)) in simulation.read::<i64>(&format!("int{number}")).unwrap().into_iter().zip(&pairs) {
                assert_eq!(
                    found,
                    expected(reals[i], reals[j], INTS[i], INTS[j]),
                    "int case {number} at {i}, {j} on {device} {choices:?}"
                );
            }
        }
    }
}

/// Kernels multiply by the reciprocal of a power of two, so those lie at both ends of the range in which that is exact.
#[test]
fn division_by_a_constant_is_exact() {
    for (precision, reals, most) in [(Precision::F64, REALS, 1022), (Precision::F32, SINGLES.map(f64::from), 126)] {
        let least_normal = 2.0_f64.powi(-most);
        let divisors = [
            least_normal / 4.0,
            least_normal,
            1.0 / least_normal,
            2.0 / least_normal,
            -8.0,
            2.0,
            3.0,
            -0.0,
            f64::INFINITY,
        ];
        let model = Model::new(Grid::new([reals.len()]));
        model.set_precision(precision);
        let dividend = model.state_from_fn("dividend", move |[x]| reals[x]);
        model.allow_non_finite(dividend);
        for (number, divisor) in divisors.into_iter().enumerate() {
            model.allow_non_finite(model.state(&number.to_string(), dividend / divisor));
        }
        let quotients = common::everywhere(&model).map(|mut simulation| {
            let of = |number: usize| simulation.read::<f64>(&number.to_string()).unwrap();
            (0..divisors.len()).flat_map(of).map(bits).collect::<Vec<_>>()
        });
        let quotients: Vec<Vec<i64>> = quotients.collect();
        quotients.iter().for_each(|found| assert_eq!(*found, quotients[0], "{precision:?}"));
    }
}

#[test]
fn reductions_are_exact_and_keep_nan() {
    const POINTS: usize = 67 * 45;
    let model = Model::new(Grid::new([67, 45]));
    let terms = model.state("terms", model.constant(0.0).on(Place::CELLS));
    let by_rows = terms.sum_along(Axis::X).maximum();
    let singles = terms.to_f32();
    let outputs = [
        ("sum", terms.sum()),
        ("min", terms.minimum()),
        ("max", terms.maximum()),
        ("rows", by_rows),
        ("f32 sum", singles.sum()),
        ("f32 min", singles.minimum()),
        ("f32 max", singles.maximum()),
        ("f32 rows", singles.maximum_along(Axis::X).sum()),
    ];
    outputs.into_iter().for_each(|(name, value)| model.output(name, value));

    let mut random = fastrand::Rng::with_seed(7);
    let scattered = |random: &mut fastrand::Rng, rest: f64, few: &[f64]| {
        let mut all: Vec<f64> = few.iter().copied().chain(std::iter::repeat(rest)).take(POINTS).collect();
        random.shuffle(&mut all);
        all
    };
    let (half_ulp, inf, nan) = (f64::EPSILON / 2.0, f64::INFINITY, f64::NAN);
    // Each worker's own sum overflows again and again.
    let extremes = [f64::MAX, f64::MIN, 1e308, -1e308].repeat(POINTS / 4);
    let known: [(f64, &[f64], [f64; 3]); 12] = [
        (0.25, &extremes, [0.75, f64::MIN, f64::MAX]),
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
    cases.push((scattered(&mut random, LEAST_SINGLE, &[1e38, -1e38]), None));
    for case in 0..80 {
        // The last few begin in the range of f32.
        let lowest = random.u64(if case < 60 { 0..2040 } else { 860..1120 });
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
            outputs.map(|(name, _)| bits(simulation.get(name).unwrap()))
        };
        cases.iter().map(reduce).collect::<Vec<_>>()
    };
    let reference = results(Device::reference(), <_>::default());
    for (found, expected) in reference.iter().zip(cases.iter().filter_map(|case| case.1)) {
        assert_eq!(found[..3], expected.map(bits), "{expected:?}");
    }
    let huge = f64::from(1e38_f32);
    assert_eq!(reference[known.len()][4..7], [LEAST_SINGLE * (POINTS - 2) as f64, -huge, huge].map(bits));
    for (device, choices) in common::every_back_end() {
        assert_eq!(results(device.clone(), choices.clone()), reference, "{device} {choices:?}");
    }
}
