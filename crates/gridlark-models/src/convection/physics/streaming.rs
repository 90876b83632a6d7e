//! Each population moves by its velocity. One that would come from behind a wall is bounced back instead.
//!
//! Plain bounce-back is first-order accurate on this lattice. Exchanging tangential momentum with the mirror image of
//! the source makes it exact for linear shear, and moves no mass or energy.

use gridlark::prelude::*;

use super::collision::Gas;
use crate::convection::lattice::{Populations, R2, each_velocity, number, weight};

const AXES: [Axis; 2] = [Axis::X, Axis::Y];
/// The fastest populations cross this many sites in a step.
const REACH: i64 = 3;

/// A wall that is held at a temperature.
#[derive(Clone, Copy)]
pub struct Heater {
    temperature: Real,
    /// The energy that enters a column in a step, as a site beside the wall has it.
    pub inflow: Real,
}

impl Heater {
    /// Fourier's law across half a cell.
    pub fn new(temperature: Real, gas: Gas, tau: Real) -> Self {
        let inflow = 4.0 * (tau - 0.5) * (gas.density * gas.temperature) * (temperature - gas.temperature);
        Self { temperature, inflow }
    }
}

/// How heat is shared among the populations so that it brings no mass: the derivative of the equilibrium with respect
/// to temperature, at constant pressure.
pub fn heat_shape(temperature: Real, [a, b]: [i64; 2]) -> Real {
    let (z, t) = (R2 * (a * a + b * b) as f64, R2 * temperature - 1.0);
    let (l1, l2) = ((z - 2.0) / 2.0, (z * z - 8.0 * z + 8.0) / 8.0);
    let shape = (1.0 + t) * (l1 + 2.0 * l2 * t) - (1.0 + l1 * t + l2 * t * t);
    weight([a, b]) * shape / (temperature * temperature)
}

pub struct Walls {
    index: [Int; 2],
    sites: [i64; 2],
    is_walled: [bool; 2],
    /// At the bottom and at the top.
    pub heaters: [Option<Heater>; 2],
}

impl Walls {
    pub fn new(model: &Model, sites: [usize; 2], is_walled: [bool; 2], heaters: [Option<Heater>; 2]) -> Self {
        Self { index: AXES.map(|axis| model.index(axis)), sites: sites.map(|it| it as i64), is_walled, heaters }
    }

    /// What arrives at each site.
    pub fn stream(&self, f: &Populations) -> Populations {
        // Where both apply, the bottom or the top has the last word.
        each_velocity(|c| (0..2).fold(f[number(c)].at(c.map(|it| -it)), |free, axis| self.meet(f, c, axis, free)))
    }

    /// The sum over x of the heat that enters through the bottom (0) or the top (1) in this step.
    pub fn heat_in(&self, wall: usize) -> Option<Real> {
        let row = if wall == 0 { 0 } else { self.sites[1] - 1 };
        self.heaters[wall].map(|heater| self.index[1].eq(row).select(heater.inflow, 0.0).sum())
    }

    /// Replaces `free` in the layers where velocity `c` comes out of a wall across `axis`.
    fn meet(&self, f: &Populations, c: [i64; 2], axis: usize, free: Real) -> Real {
        let (inwards, layers) = (c[axis].signum(), if self.is_walled[axis] { c[axis].abs() } else { 0 });
        let first = if inwards > 0 { 0 } else { self.sites[axis] - 1 };
        let heater = self.heaters[usize::from(inwards < 0)].filter(|_| axis == 1);
        (0..layers).rev().fold(free, |otherwise, depth| {
            let mut value = self.bounce(f, c, axis, inwards * (layers - 1 - 2 * depth));
            if let Some(Heater { temperature, inflow }) = heater {
                value += layers as f64 * heat_shape(temperature, c) * inflow.along(Axis::Y, -inwards * depth);
            }
            self.index[axis].eq(first + inwards * depth).select(value, otherwise)
        })
    }

    /// The mirror image of the source lies `to_image` sites along `axis`.
    fn bounce(&self, f: &Populations, c: [i64; 2], axis: usize, to_image: i64) -> Real {
        let (reversed, along) = (f[number(c.map(|it| -it))], 1 - axis);
        if c[along] == 0 || to_image == 0 {
            return reversed;
        }
        let mut mirrored = c;
        mirrored[axis] = -c[axis];
        let slip = reversed - f[number(mirrored)];
        let exchanged = reversed + 0.5 * (slip.along(AXES[axis], to_image) - slip);
        if !self.is_walled[along] {
            return exchanged;
        }
        let is_in_corner = self.index[along].lt(REACH) | self.index[along].ge(self.sites[along] - REACH);
        is_in_corner.select(reversed, exchanged)
    }
}
