//! The D2Q37 lattice of Philippi, Hegele, dos Santos and Surmas (2006), in lattice units.

use gridlark::prelude::*;

pub const COUNT: usize = 37;

/// One value for each velocity.
pub type Populations = [Real; COUNT];

/// The temperature about which the equilibrium is expanded. Case files give temperatures as multiples of it.
pub const T0: f64 = 0.697_953_322_019_683_1;
/// r², which is 1 / T0.
pub const R2: f64 = 1.432_760_570_730_257;

pub const REST_WEIGHT: f64 = 0.233_150_669_132_352_5;

/// The moving velocities of one speed.
pub struct Shell {
    pub weight: f64,
    /// One of each pair of opposites.
    pub directions: &'static [[i64; 2]],
}

pub const SHELLS: [Shell; 7] = [
    Shell { weight: 0.107_306_091_542_219, directions: &[[1, 0], [0, 1]] },
    Shell { weight: 0.057_667_859_888_794_88, directions: &[[1, 1], [1, -1]] },
    Shell { weight: 0.014_208_216_158_450_75, directions: &[[2, 0], [0, 2]] },
    Shell { weight: 0.005_353_049_000_513_775, directions: &[[2, 1], [2, -1], [1, 2], [1, -2]] },
    Shell { weight: 0.001_011_937_592_673_575_4, directions: &[[2, 2], [2, -2]] },
    Shell { weight: 0.000_245_301_027_757_717_36, directions: &[[3, 0], [0, 3]] },
    Shell { weight: 0.000_283_414_252_994_198_24, directions: &[[3, 1], [3, -1], [1, 3], [1, -3]] },
];

impl Shell {
    pub fn speed_squared(&self) -> f64 {
        let [a, b] = self.directions[0];
        (a * a + b * b) as f64
    }
}

/// The first is at rest, and each direction is followed by its opposite.
pub fn velocities() -> impl Iterator<Item = [i64; 2]> {
    let moving = SHELLS.iter().flat_map(|shell| shell.directions).flat_map(|&[a, b]| [[a, b], [-a, -b]]);
    [[0, 0]].into_iter().chain(moving)
}

/// The number of the population that has this velocity.
pub fn number(velocity: [i64; 2]) -> usize {
    velocities().position(|known| known == velocity).expect("the lattice is symmetric")
}

pub fn weight([a, b]: [i64; 2]) -> f64 {
    SHELLS.iter().find(|shell| shell.speed_squared() == (a * a + b * b) as f64).map_or(REST_WEIGHT, |it| it.weight)
}

pub fn each_velocity(mut population: impl FnMut([i64; 2]) -> Real) -> Populations {
    let mut velocities = velocities();
    std::array::from_fn(|_| population(velocities.next().expect("there are as many velocities")))
}
