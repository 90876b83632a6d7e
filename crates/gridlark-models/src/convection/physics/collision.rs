//! Moments, the fourth-order Hermite equilibrium, and relaxation towards it under gravity.

use gridlark::prelude::*;

use crate::convection::lattice::{COUNT, Populations, R2, REST_WEIGHT, SHELLS, number};

#[derive(Clone, Copy)]
pub struct Gas {
    pub density: Real,
    pub velocity: [Real; 2],
    pub temperature: Real,
}

impl Gas {
    /// The lattice moments. Opposite populations are added and subtracted first, which halves the work.
    pub fn of(f: &Populations) -> Self {
        let pair = |[a, b]: [i64; 2]| (f[number([a, b])], f[number([-a, -b])]);
        let shell_sums = SHELLS.map(|shell| total(shell.directions.iter().map(|&c| pair(c)).map(|(f, g)| f + g)));
        let density = f[0] + total(shell_sums);
        let energy = total(SHELLS.iter().zip(shell_sums).map(|(shell, sum)| scaled(shell.speed_squared(), sum)));

        let directions = SHELLS.iter().flat_map(|shell| shell.directions.iter().copied());
        let flow = |axis: usize, speed: i64| {
            let (forth, back): (Vec<_>, Vec<_>) =
                directions.clone().filter(|c| c[axis].abs() == speed).partition(|c| c[axis] > 0);
            let excess = |c| pair(c).0 - pair(c).1;
            back.into_iter().fold(total(forth.into_iter().map(excess)), |sum, c| sum - excess(c))
        };
        let volume = 1.0 / density;
        let [ux, uy] =
            [0, 1].map(|axis| ((flow(axis, 1) + 2.0 * flow(axis, 2) + 3.0 * flow(axis, 3)) * volume).unfused());
        Self { density, velocity: [ux, uy], temperature: (0.5 * (energy * volume - (ux * ux + uy * uy))).unfused() }
    }

    /// Adds `duration · gravity` to the velocity, and `heat · |gravity|²` to the temperature.
    pub fn shifted(self, gravity: [Real; 2], duration: Real, heat: Real) -> Self {
        let [gx, gy] = gravity;
        Self {
            density: self.density,
            velocity: [0, 1].map(|axis| self.velocity[axis] + (duration * gravity[axis]).unfused()),
            temperature: self.temperature + (heat * (gx * gx + gy * gy)).unfused(),
        }
    }

    pub fn equilibrium(self) -> Populations {
        self.add_equilibrium(self.density, |_, even| even)
    }

    /// Relaxes `f`, whose moments these are. That keeps density and temperature, and adds `gravity` to the velocity.
    pub fn collide(self, f: &Populations, tau: Real, gravity: [Real; 2]) -> Populations {
        let target = self.shifted(gravity, tau, 0.5 * tau * (1.0 - tau));
        let rate = 1.0 / tau;
        target.add_equilibrium(self.density * rate, |k, even| (1.0 - rate) * f[k] + even)
    }

    /// The equilibrium for the density `mass`, as a quartic in s = r² c·u with one set of coefficients for each shell.
    ///
    /// `with_rest` is given each population's number and the part that is even in s, and may add to that.
    fn add_equilibrium(self, mass: Real, with_rest: impl Fn(usize, Real) -> Real) -> Populations {
        let ([ux, uy], t) = (self.velocity, R2 * self.temperature - 1.0);
        let [x, y] = self.velocity.map(|u| (R2 * u).unfused());
        let a0 = 1.0 - 2.0 * t - 0.5 * (x * ux + y * uy);
        let k0 = 0.5 + t - t * t;

        let mut f = [with_rest(0, (REST_WEIGHT * mass * (0.5 * a0 * a0 + k0)).unfused()); COUNT];
        for shell in SHELLS {
            let (a, m) = (a0 + 0.5 * R2 * shell.speed_squared() * t, shell.weight * mass);
            let b1 = (m * a).unfused();
            let (b0, b2) = (0.5 * b1 * a + m * k0, (0.5 * (b1 - m * t)).unfused());
            let (b3, b4) = (m * (1.0 / 6.0), m * (1.0 / 24.0));
            for &[cx, cy] in shell.directions {
                let s = total([(cx, x), (cy, y)].into_iter().filter(|it| it.0 != 0).map(|(c, u)| scaled(c as f64, u)));
                let s2 = s * s;
                let (even, odd) = (s2 * (s2 * b4 + b2) + b0, s2 * b3 + b1);
                let (forth, back) = (number([cx, cy]), number([-cx, -cy]));
                (f[forth], f[back]) = (with_rest(forth, even) + s * odd, with_rest(back, even) - s * odd);
            }
        }
        f
    }
}

pub fn total(terms: impl IntoIterator<Item = Real>) -> Real {
    terms.into_iter().reduce(|sum, term| sum + term).expect("there is a term")
}

/// The compiler evaluates what is written, so it would not drop a factor of 1.
fn scaled(factor: f64, value: Real) -> Real {
    if factor == 1.0 { value } else { factor * value }
}
