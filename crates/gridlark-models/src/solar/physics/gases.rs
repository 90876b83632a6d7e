//! The absorption by O2 and CO2, which is taken off the net flux at the end.

use gridlark::prelude::*;

use super::absorbers::Absorbers;
use super::sky::{Sky, number};
use super::spectrum::Sums;
use crate::solar::variables::{Flux, Variable};

pub struct Gases<'a> {
    pub sky: Sky<'a>,
    pub absorbers: &'a Absorbers,
    /// The absorption in the weak and the strong bands of CO2.
    pub weak: Table,
    pub strong: Table,
}

impl Gases<'_> {
    /// The results of the scheme, in the order of [`Flux::ALL`]. Below `cloud_top` less light is left to absorb.
    pub fn reduce(&self, sums: &Sums, cloud_top: Real) -> [Real; Flux::COUNT] {
        let (sky, column, zero) = (self.sky, self.sky.column, self.sky.constant(0.0));
        let (at_cloud_top, surface_factor) = (column.array([], [zero; 2]), column.array([], zero));
        let [net_all, net_clear, up_all, up_clear] = column.profile(Place::nodes_along(Axis::Y), |[level]| {
            let [[up_clear, down_clear], [up, down]] = sums.levels.get(level);
            let (net, unshaded) = (down - up, self.absorbed_above(level));
            let is_shaded = number(level).gt(cloud_top);
            column.when(!is_shaded, || at_cloud_top.set((), [unshaded, net]));
            let [absorbed_there, net_there] = at_cloud_top.get(());
            let shaded = absorbed_there + net / net_there * (unshaded - absorbed_there);
            let absorbed = is_shaded.select(shaded, unshaded).min(net - 1e-8);

            let surface = sky.own(Variable::Layers);
            column.when(number(level).eq(surface), || {
                let epsilon = sky.by_precision(sky.constant(f64::EPSILON), sky.constant(f32::EPSILON.into()));
                surface_factor.set((), net.abs().gt(epsilon).select((1.0 - absorbed / net).max(0.0).min(1.0), 0.0));
            });
            let fluxes = [net - absorbed, (down_clear - up_clear) - absorbed, up, up_clear];
            fluxes.map(|flux| number(level).le(surface).select(flux, 0.0))
        });
        let [net, direct, diffuse] = column.profile(Place::cells_along(Axis::Z), |[band]| {
            let ([direct, diffuse, up], factor) = (sums.surface.get(band), surface_factor.get(()));
            let fluxes = [direct + diffuse - up, direct, diffuse];
            fluxes.map(|flux| flux.gt(100.0 * sky.faintest()).select(factor * flux, 0.0))
        });
        [net_all, net_clear, up_all, up_clear, net, direct, diffuse]
    }

    /// What O2 and CO2 take from a clear sky.
    fn absorbed_above(&self, level: Int) -> Real {
        let (sky, [air, water]) = (self.sky, self.absorbers.paths.get(level));
        let (mu0, co2, pressure) = (sky.own(Variable::Mu0), sky.own(Variable::Co2), sky.at(Variable::Pressure, level));
        let oxygen = -0.0633 * (-0.000155 * (165.22 * air / mu0).sqrt()).exp_m1();
        let weak = self.on_plane(
            self.weak,
            [node((water / mu0).log10(), -4.0, 0.15, 37.0), node((789.0 * co2 * air / mu0).log10(), -3.0, 0.15, 43.0)],
        );
        let strong = self.on_plane(
            self.strong,
            [node(pressure.log10(), -2.0, 0.05, 101.0), node(co2 / mu0, 0.00025, 0.00005, 62.0)],
        );
        oxygen + 1.5 * weak + 1.5 * pressure.gt(0.0).select(strong, 0.0)
    }

    /// The plane through a node of a table and its two neighbours, as NASA's code has it.
    fn on_plane(&self, table: Table, [(i, along_i), (j, along_j)]: [(Int, Real); 2]) -> Real {
        let [corner, next_i, next_j] = [(i, j), (i + 1, j), (i, j + 1)].map(|it| self.sky.column.look_up(table, it));
        (corner + along_j * (next_j - corner) + along_i * (next_i - corner)).max(0.0)
    }
}

/// The node before the nearest one on an axis of a table, and the steps from there to `value`.
fn node(value: Real, origin: f64, step: f64, nodes: f64) -> (Int, Real) {
    let position = ((value - origin) / step).min(nodes);
    let node = ((position + 0.5).floor() - 1.0).max(0.0).min(nodes - 2.0);
    (node.to_int(), position - node)
}
