//! The numbers in the formulas.
//!
//! Each polynomial minimises the relative error of the whole function: least squares at 120 Chebyshev nodes in 90-digit
//! arithmetic, reweighted eight times towards the least maximum (Lawson's method). Coefficients were then rounded one
//! at a time from the lowest, refitting the rest after each.

use std::f64::consts;

/// A number as the sum of three doubles, the largest first.
pub(super) type WideConstant = [f64; 3];

pub(super) const LN_2: WideConstant = [consts::LN_2, 2.3190468138462996e-17, 5.707708438416212e-34];
pub(super) const LOG10_2: WideConstant = [consts::LOG10_2, -2.8037281277851704e-18, 5.471948402314639e-35];
pub(super) const LOG10_E: WideConstant = [consts::LOG10_E, 1.098319650216765e-17, 3.717181233110959e-34];
pub(super) const HALF_PI: WideConstant = [consts::FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33];
pub(super) const THIRD: WideConstant = [1.0 / 3.0, 1.850371707708594e-17, 1.0271626370065257e-33];

/// A polynomial for each precision, the constant term first.
pub(super) struct Coefficients {
    pub double: &'static [f64],
    pub single: &'static [f64],
}

/// `(exp(r) - 1 - r) / r²` for |r| ≤ 0.347.
pub(super) const EXP: Coefficients = Coefficients {
    double: &[
        0.5000000000000011,
        0.16666666666666424,
        0.041666666666526554,
        0.00833333333348683,
        0.001388888894452802,
        0.000198412695235502,
        2.4801492194712198e-05,
        2.755757070896849e-06,
        2.7630566283149164e-07,
        2.5005201428045035e-08,
    ],
    single: &[0.49999994, 0.1666652, 0.04166824, 0.008368827, 0.0013823239],
};

/// The same as [`EXP`], fitted for the error relative to `exp(r) - 1`.
pub(super) const EXP_M1: Coefficients = Coefficients {
    double: &[
        0.5,
        0.16666666666666677,
        0.04166666666666661,
        0.008333333333321436,
        0.0013888888888923842,
        0.00019841269886601204,
        2.4801587237437234e-05,
        2.7557243734630025e-06,
        2.755735295645854e-07,
        2.5109203670203482e-08,
        2.0889491662665287e-09,
    ],
    single: &[0.5, 0.16666666, 0.041666478, 0.008333566, 0.0013933713, 0.00019744317],
};

/// `(ln(1 + f) - f) / f²` for `1 + f` from √½ to √2.
pub(super) const LN_1P: Coefficients = Coefficients {
    double: &[
        -0.5000000000000003,
        0.33333333333333,
        -0.2499999999997647,
        0.20000000000093973,
        -0.16666666671182148,
        0.14285714278630127,
        -0.12499999613602178,
        0.11111111155335575,
        -0.10000017694017153,
        0.09090925635817163,
        -0.08332867170181651,
        0.07691467061786215,
        -0.07149934340916306,
        0.06685571001097465,
        -0.06193994701318933,
        0.05660936412956782,
        -0.0568204624790338,
        0.0652656111045398,
        -0.059930632766738656,
        0.026083401827824024,
    ],
    single: &[
        -0.49999988,
        0.33333325,
        -0.250016,
        0.20001997,
        -0.1660876,
        0.14181304,
        -0.13244815,
        0.12907909,
        -0.076217495,
    ],
};

/// `(atanh(s) - s - s³/3) / s⁵` in powers of s², for |s| ≤ 3 - 2√2.
pub(super) const ATANH: Coefficients = Coefficients {
    double: &[
        0.20000000000001128,
        0.14285714285049866,
        0.11111111259938151,
        0.0909089218626473,
        0.07693378515131946,
        0.06628412899471318,
        0.06598122736502109,
    ],
    single: &[0.20000076, 0.1427355, 0.11709639],
};

/// `(sin(r) - r) / r³` in powers of r², for |r| ≤ 0.85.
pub(super) const SIN: Coefficients = Coefficients {
    double: &[
        -0.16666666666666574,
        0.008333333333308645,
        -0.00019841269819305691,
        2.7557310228113744e-06,
        -2.5050243117220424e-08,
        1.5868463653397768e-10,
    ],
    single: &[-0.16666648, 0.008331745, -0.00019461509],
};

/// `(cos(r) - 1) / r²` in powers of r², for |r| ≤ 0.85.
pub(super) const COS: Coefficients = Coefficients {
    double: &[
        -0.5,
        0.04166666666666646,
        -0.0013888888888852334,
        2.4801587276847485e-05,
        -2.755731094931212e-07,
        2.0875290672613158e-09,
        -1.1338647290115939e-11,
    ],
    single: &[-0.5, 0.04166663, -0.0013886653, 2.436365e-05],
};

/// `(atan(t) - t) / t³` in powers of t², for t from 0 to 1.
pub(super) const ATAN: Coefficients = Coefficients {
    double: &[
        -0.33333333333333065,
        0.19999999999951062,
        -0.14285714282555342,
        0.1111111100650463,
        -0.09090906994506957,
        0.0769227974663835,
        -0.06666403340561175,
        0.05880523736083413,
        -0.05253501063190857,
        0.047222646888590986,
        -0.04219032195041851,
        0.0366389902553273,
        -0.029899321107303114,
        0.02197937619224065,
        -0.013895479871135794,
        0.00719295424253612,
        -0.0028831130829003954,
        0.0008306909324439472,
        -0.00015202548367815481,
        1.3211631444689987e-05,
    ],
    single: &[-0.33333153, 0.19993767, -0.14211003, 0.10665785, -0.0755172, 0.043205786, -0.016364073, 0.0029197042],
};
