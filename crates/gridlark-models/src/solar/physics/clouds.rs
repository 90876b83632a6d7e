//! The optics of clouds, and their overlap: as much as possible within a group of layers, and at random between groups.

use std::array::from_fn;

use gridlark::prelude::*;

use super::absorbers::Absorbers;
use super::coefficients::CLOUD_BANDS;
use super::sky::{Sky, number};
use crate::solar::variables::{GRAVITY, Variable};

/// A cloud counts only if it has more than this cover, and more than this optical thickness.
pub const LEAST_COVER: f64 = 0.01;
const LEAST_THICKNESS: f64 = 0.02;
/// Below a layer with more than this cover, O2 and CO2 have less light to absorb.
const SHADING_COVER: f64 = 0.02;
/// Larger snow counts as this large, in µm.
const LARGEST_SNOW: f64 = 112.0;

pub struct Clouds {
    /// By cloud band and layer: the optical thickness for direct and for diffuse light, and then the shares of that which
    /// are absorbed, and scattered forwards. It is set only for layers that have some cover.
    optics: LocalArray<[Real; 4]>,
    /// Whether a layer has a cloud in any band.
    pub is_cloudy: LocalArray<Bool>,
    /// For each group, its first cloudy layer, or one beyond all.
    tops: [Real; 3],
    /// For each group, the share of the sky in which it is cloudy.
    pub covers: [Real; 3],
    /// The first layer that shades those below, or one beyond all.
    pub highest: Real,
}

/// The condensate of one kind in a layer.
#[derive(Clone, Copy)]
struct Particles {
    /// Its row of coefficients.
    kind: i64,
    /// In g/m².
    path: Real,
    radius: Real,
    /// What the asymmetry in the near infrared takes for the radius.
    true_radius: Real,
}

impl Clouds {
    /// `scaling` has the tables for direct and for diffuse light.
    pub fn new(sky: Sky, absorbers: &Absorbers, coefficients: Table, scaling: [Table; 2]) -> Self {
        let (column, zero, never) = (sky.column, sky.constant(0.0), sky.constant(f64::INFINITY));
        let in_group = |k: Int| {
            let [high, middle, low] = sky.group_ends().map(|end| number(k).lt(end));
            [high, middle & !high, low & !middle]
        };
        let (covers, highest) = column.fold(0..sky.layers, ([zero; 3], never), |k, (covers, highest)| {
            let (cover, is_in) = (sky.at(Variable::CloudFraction, k), in_group(k));
            let highest = cover.gt(SHADING_COVER).select(highest.min(number(k)), highest);
            (from_fn(|group| is_in[group].select(covers[group].max(cover), covers[group])), highest)
        });

        let optics = column.unset_array([CLOUD_BANDS, sky.layers], [zero; 4]);
        let is_cloudy = column.array([sky.layers], sky.model.constant(false));
        let tops = column.fold(0..sky.layers, [never; 3], |k, tops| {
            let (cover, is_in) = (sky.at(Variable::CloudFraction, k), in_group(k));
            column.when(has_cover(sky, k, cover), || {
                let share = cover / is_in[0].select(covers[0], is_in[1].select(covers[1], covers[2]));
                let particles = particles(sky, k, absorbers.amounts.get(k)[0]);
                column.for_each(0..CLOUD_BANDS, |band| {
                    let [thickness, absorption, forward] = cloud_optics(sky, coefficients, band, particles);
                    optics.set((band, k), [zero; 4]);
                    column.when(thickness.gt(LEAST_THICKNESS), || {
                        let [direct, diffuse] = thinning(sky, scaling, thickness, share).map(|it| it * thickness);
                        optics.set((band, k), [direct, diffuse, absorption / thickness, forward / thickness]);
                        is_cloudy.set(k, sky.model.constant(true));
                    });
                });
            });
            let is_cloudy = is_cloudy.get(k);
            from_fn(|group| (is_cloudy & is_in[group]).select(tops[group].min(number(k)), tops[group]))
        });
        // A group with no cloud that counts is the same in both states, so it need not split the sky.
        let covers = from_fn(|group| tops[group].is_finite().select(covers[group], 0.0));
        Self { optics, is_cloudy, tops, covers, highest }
    }

    /// The first cloudy layer in the group that layer `k` is in, or one beyond all.
    pub fn top_in_group_of(&self, sky: Sky, k: Int) -> Real {
        let groups = sky.group_ends().into_iter().zip(self.tops).rev();
        groups.fold(sky.constant(f64::INFINITY), |below, (end, top)| number(k).lt(end).select(top, below))
    }

    /// It repeats the test under which they were set, so the compiler can see that the array needs no filling.
    pub fn optics(&self, sky: Sky, band: Int, k: Int) -> [Real; 4] {
        let is_set = has_cover(sky, k, sky.at(Variable::CloudFraction, k));
        is_set.branch(|| self.optics.get((band, k)), [sky.constant(0.0); 4])
    }
}

fn has_cover(sky: Sky, k: Int, cover: Real) -> Bool {
    cover.gt(LEAST_COVER) & number(k).lt(sky.own(Variable::Layers))
}

/// Ice, liquid, rain and snow. `thickness` is the layer's, in hPa.
fn particles(sky: Sky, k: Int, thickness: Real) -> [Particles; 4] {
    let air = thickness * (1e5 / GRAVITY);
    let sized = |kind: i64, mixing_ratio: Variable, radius: Variable, largest: f64| {
        let radius = sky.at(radius, k);
        let path = radius.gt(0.0).select(sky.at(mixing_ratio, k) * air, 0.0);
        Particles { kind, path, radius: radius.gt(0.0).select(radius.min(largest), 1.0), true_radius: radius }
    };
    let any = sky.constant(1.0);
    [
        sized(0, Variable::QIce, Variable::RIce, f64::INFINITY),
        sized(1, Variable::QLiquid, Variable::RLiquid, f64::INFINITY),
        Particles { kind: 2, path: sky.at(Variable::QRain, k) * air, radius: any, true_radius: any },
        sized(0, Variable::QSnow, Variable::RSnow, LARGEST_SNOW),
    ]
}

/// The optical thickness of a cloud, and the parts of that which are absorbed, and scattered forwards.
fn cloud_optics(sky: Sky, coefficients: Table, band: Int, particles: [Particles; 4]) -> [Real; 3] {
    let of = |Particles { kind, path, radius, true_radius }: Particles| {
        let [a0, a1, b0, b1, b2, c0, c1, c2] = from_fn(|it| sky.column.look_up(coefficients, (it as i64, kind, band)));
        let thickness = path * (a0 + a1 / radius);
        let absorption = thickness * (b0 + radius * (b1 + radius * b2));
        let radius = band.eq(0).select(radius, true_radius);
        [thickness, absorption, (thickness - absorption) * (c0 + radius * (c1 + radius * c2))]
    };
    let [first, others @ ..] = particles.map(of);
    others.into_iter().fold(first, |sum, it| from_fn(|part| sum[part] + it[part]))
}

/// A cloud is spread out over the cover of its group, of which it has `share`, and thinned by these factors so that it
/// reflects about as much direct and diffuse light as before.
fn thinning(sky: Sky, [direct, diffuse]: [Table; 2], thickness: Real, share: Real) -> [Real; 2] {
    let nearest = |position: Real, nodes: f64| {
        let node = ((position + 1.5).floor() - 1.0).max(1.0).min(nodes - 2.0);
        (node.to_int(), position - node)
    };
    let (cover, along_cover) = nearest(share / 0.1, 11.0);
    #[expect(clippy::approx_constant, reason = "the rounded value is part of the scheme")]
    let (depth, along_depth) = nearest((thickness.min(32.0).log10() + 0.9031) / 0.30103, 9.0);
    let (sun, along_sun) = nearest(sky.own(Variable::Mu0) / 0.1, 11.0);

    // A parabola along each axis, with no cross terms.
    let interpolate = |entry: &dyn Fn([i64; 3]) -> Real, offsets: &[Real]| {
        let middle = entry([0; 3]);
        let bent = offsets.iter().enumerate().fold(middle, |sum, (axis, &offset)| {
            let [before, after] = [-1, 1].map(|step| entry(from_fn(|it| if it == axis { step } else { 0 })));
            sum + 0.5 * offset * ((after - before) + offset * (after - 2.0 * middle + before))
        });
        bent.max(0.0).min(1.0)
    };
    let (column, offsets) = (sky.column, [along_cover, along_depth, along_sun]);
    [
        interpolate(&|[i, j, k]| column.look_up(direct, (cover + i, depth + j, sun + k)), &offsets),
        interpolate(&|[i, j, _]| column.look_up(diffuse, (cover + i, depth + j)), &offsets[..2]),
    ]
}
