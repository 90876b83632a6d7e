//! The official classes, with the verification values of the NAS Parallel Benchmarks 3.4.

use super::Problem;
use super::results::{Results, TOLERANCE};

/// One of the official problems.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Class {
    /// Its letter.
    pub name: char,
    side: usize,
    itmax: u64,
    dt: f64,
    /// What a run must come to.
    pub expected: Results,
}

static CLASSES: [Class; 7] = [
    Class {
        name: 'S',
        side: 12,
        itmax: 50,
        dt: 0.5,
        expected: Results {
            residual: [
                0.016196343210976703,
                0.002197674516482132,
                0.0015179927653399185,
                0.0015029584435994323,
                0.03426407315589646,
            ],
            error: [
                0.0006422331995796092,
                8.414434204734792e-05,
                5.8588269616485187e-05,
                5.847422259515735e-05,
                0.0013103347914111294,
            ],
            surface_integral: 7.841892886593708,
        },
    },
    Class {
        name: 'W',
        side: 33,
        itmax: 300,
        dt: 0.0015,
        expected: Results {
            residual: [12.36511638192, 1.317228477799, 2.550120713095, 2.326187750252, 28.26799444189],
            error: [0.4867877144216, 0.05064652880982, 0.0928181810196, 0.08570126542733, 1.084277417792],
            surface_integral: 11.61399311023,
        },
    },
    Class {
        name: 'A',
        side: 64,
        itmax: 250,
        dt: 2.0,
        expected: Results {
            residual: [779.0210760668937, 63.40276525969287, 194.9924972729248, 178.45301160418538, 1838.4760349464248],
            error: [29.964085685471943, 2.819457636500335, 7.347341269877474, 6.713922568777705, 70.71531568839258],
            surface_integral: 26.030925604886278,
        },
    },
    Class {
        name: 'B',
        side: 102,
        itmax: 250,
        dt: 2.0,
        expected: Results {
            residual: [3553.2672969982737, 262.1475079531069, 883.3372185095219, 778.1277473942527, 7308.796959254531],
            error: [114.01176380212709, 8.109896365542157, 28.480597317698308, 25.90539456783294, 260.54907504857414],
            surface_integral: 47.88716270330823,
        },
    },
    Class {
        name: 'C',
        side: 162,
        itmax: 250,
        dt: 2.0,
        expected: Results {
            residual: [
                10376.698032353785,
                892.2124588010086,
                2562.3881458266087,
                2191.9434385783143,
                17807.80572610612,
            ],
            error: [215.98639971694928, 15.57895592398636, 54.13188630772078, 48.22626431540454, 455.90291004325036],
            surface_integral: 66.64045535721813,
        },
    },
    Class {
        name: 'D',
        side: 408,
        itmax: 300,
        dt: 1.0,
        expected: Results {
            residual: [48684.17937025, 4696.371050071, 12181.14549776, 10338.01493461, 71423.98413817],
            error: [375.2393004482, 30.84128893659, 94.34276905469, 82.30686681928, 700.262063621],
            surface_integral: 83.34101392503,
        },
    },
    Class {
        name: 'E',
        side: 1020,
        itmax: 300,
        dt: 0.5,
        expected: Results {
            residual: [209964.1687874, 21304.03143165, 53192.28789371, 45097.61639833, 293236.000659],
            error: [480.0572578333, 42.21993400184, 121.0851906824, 104.788898677, 836.3028257389],
            surface_integral: 95.12163272273,
        },
    },
];

impl Class {
    /// The class with this letter, in either case.
    pub fn named(name: char) -> Option<&'static Self> {
        CLASSES.iter().find(|class| class.name.eq_ignore_ascii_case(&name))
    }

    /// The class that a problem is judged as. The official rule does not look at ω.
    pub fn of(problem: &Problem) -> Option<&'static Self> {
        let is_like = |class: &&Self| (problem.size, problem.itmax) == ([class.side; 3], class.itmax);
        CLASSES.iter().filter(is_like).find(|class| (problem.dt - class.dt).abs() <= TOLERANCE)
    }

    /// Its parameters.
    pub fn problem(&self) -> Problem {
        let Self { side, itmax, dt, .. } = *self;
        Problem { size: [side; 3], itmax, inorm: itmax, dt, omega: 1.2, tolerances: [1e-8; 5] }
    }
}
