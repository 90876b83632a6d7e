//! The fluxes of the 35 spectral points, added up.
//!
//! They go through the column in batches of five: first the bands of UV and PAR, and then each half of the ten
//! k-intervals of a near-infrared band. A batch shares its clouds and its sums, which saves most of their traffic.

use std::array::from_fn;

use gridlark::prelude::*;

use super::absorbers::Absorbers;
use super::adding::{Light, Slab, Trace, add_layer, empty_slab, light_skies, rise};
use super::clouds::Clouds;
use super::coefficients::POINTS;
use super::eddington::{Beam, Medium, Optics, optics};
use super::sky::{Sky, number, of_group};
use crate::solar::variables::{BANDS, Variable};

const BATCH: usize = 5;
const CLEAR: i64 = 0;
const CLOUDY: i64 = 1;

pub struct Spectrum<'a> {
    pub sky: Sky<'a>,
    pub absorbers: &'a Absorbers,
    pub clouds: &'a Clouds,
    pub points: Table,
}

pub struct Sums {
    /// The upward and the downward flux, in a clear sky and in the true one.
    pub levels: LocalArray<[[Real; 2]; 2]>,
    /// The direct, diffuse and upward fluxes of each band.
    pub surface: LocalArray<Light>,
}

/// Five points on their way. Each array's first index is a point's place among them.
struct SpectralBatch<'a> {
    sky: Sky<'a>,
    spectrum: &'a Spectrum<'a>,
    number: Int,
    sun: Beam,
    /// By state and group.
    slabs: LocalArray<Slab>,
    /// By state and layer. No diffuse light enters the high group, so its layers lack that part.
    traces: LocalArray<[[Real; 2]; 2]>,
    traces_of_diffuse: LocalArray<[Real; 2]>,
}

/// What the points of one band share in a layer.
#[derive(Clone, Copy)]
struct Haze {
    medium: Medium,
    /// Scattering times asymmetry.
    forward: Real,
    asymmetry: Real,
}

impl Spectrum<'_> {
    pub fn sum_fluxes(&self) -> Sums {
        let (sky, column, zero) = (self.sky, self.sky.column, self.sky.constant(0.0));
        let sums =
            Sums { levels: column.array([sky.layers + 1], [[zero; 2]; 2]), surface: column.array([BANDS], [zero; 3]) };
        let (sun, shape) = (Beam::new(sky.own(Variable::Mu0)), [BATCH, 2, sky.layers]);
        // Where the groups end is data, so this array is filled when it is made. The batches share that cost.
        let slabs = column.unset_array([BATCH, 2, 3], [zero; 6]);
        let at_surface = column.fold(0..POINTS / BATCH, [[zero; 2]; 2], |number, at_surface| {
            let (traces, traces_of_diffuse) =
                (column.unset_array(shape, [[zero; 2]; 2]), column.unset_array(shape, [zero; 2]));
            let batch = SpectralBatch { sky, spectrum: self, number, sun, slabs, traces, traces_of_diffuse };
            batch.descend();
            let (lights, at_surface) = batch.light(sums.surface, at_surface);
            batch.ascend(lights, sums.levels);
            at_surface
        });
        sums.levels.set(sky.own(Variable::Layers).to_int(), at_surface);
        sums
    }
}

impl SpectralBatch<'_> {
    /// Adds the layers of each group into slabs.
    fn descend(&self) {
        let (sky, column, Spectrum { absorbers, clouds, .. }) = (self.sky, self.sky.column, self.spectrum);
        let empty = empty_slab(sky, sky.constant(1.0));
        let (slabs, [clear, cloudy]) = (self.slabs, [(); 2].map(|()| column.array([BATCH], empty)));
        // The air above the first level scatters, and absorbs nothing.
        column.for_each(0..BATCH, |place| {
            let path = self.gas_absorption(place, absorbers.above) / sky.own(Variable::Mu0);
            clear.set(place, empty_slab(sky, sky.attenuation(path)));
        });

        column.for_each(0..sky.layers + 1, |k| {
            self.at_ends_of_groups(k, 0..3, |group| {
                column.for_each(0..BATCH, |place| {
                    slabs.set((place, CLEAR, group), clear.get(place));
                    slabs.set((place, CLOUDY, group), cloudy.get(place));
                    clear.set(place, empty);
                });
            });
            column.when(k.lt(sky.layers as i64), || {
                let (cloud_top, is_below_high) = (clouds.top_in_group_of(sky, k), number(k).ge(sky.group_ends()[0]));
                let add = |slabs: LocalArray<Slab>, place: Int, state: i64, layer: Optics| {
                    let (slab, trace) = add_layer(sky, slabs.get(place), layer);
                    slabs.set(place, slab);
                    self.traces.set((place, state, k), [trace.of_beam, trace.of_upward]);
                    column.when(is_below_high, || self.traces_of_diffuse.set((place, state, k), trace.of_diffuse));
                };
                // Above its first cloud, a group is the same in both states.
                column.when(number(k).eq(cloud_top), || column.for_each(0..BATCH, |it| cloudy.set(it, clear.get(it))));
                self.for_each_point(k, number(k).ge(cloud_top), |place, clear_layer, cloudy_layer| {
                    add(clear, place, CLEAR, clear_layer);
                    column.when(number(k).ge(cloud_top), || add(cloudy, place, CLOUDY, cloudy_layer()));
                });
            });
        });
    }

    /// Gives `work` each point's place, its optics in the clear layer `k`, and a way to find those in the cloudy one.
    fn for_each_point(&self, k: Int, may_be_cloudy: Bool, work: impl FnOnce(Int, Optics, &dyn Fn() -> Optics)) {
        let (sky, column, Spectrum { absorbers, clouds, .. }) = (self.sky, self.sky.column, self.spectrum);
        let (amounts, zero) = (absorbers.amounts.get(k), sky.constant(0.0));
        let is_cloudy = may_be_cloudy.branch(|| clouds.is_cloudy.get(k), sky.model.constant(false));
        let [direct, diffuse, absorbs, forward] =
            is_cloudy.branch(|| clouds.optics(sky, (self.number + 1) / 2, k), [zero; 4]);

        let shared = column.array([], [zero; 4]);
        column.for_each(0..BATCH, |place| {
            // The k-intervals of the near infrared differ only in their water vapour.
            column.when(self.number.min(place).eq(0), || shared.set((), self.haze(place, k, amounts[0]).into()));
            let haze = Haze::from(shared.get(()));
            let absorption = haze.medium.absorption + self.gas_absorption(place, amounts);
            let layer = Medium { absorption, ..haze.medium }.guarded().delta_scaled(haze.asymmetry);
            let clear = optics(sky, self.sun, [layer; 2]);

            let with_cloud = |thickness: Real| {
                let scattering = haze.medium.scattering + thickness * (1.0 - absorbs);
                let medium = Medium { absorption: absorption + thickness * absorbs, scattering }.guarded();
                medium.delta_scaled((haze.forward + thickness * forward) / medium.scattering)
            };
            work(place, clear, &|| {
                is_cloudy.branch(|| optics(sky, self.sun, [direct, diffuse].map(with_cloud)), clear)
            });
        });
    }

    /// Rayleigh scattering and aerosol, in a layer that is `thickness` hPa thick.
    fn haze(&self, place: Int, k: Int, thickness: Real) -> Haze {
        let aerosol = [Variable::AerTau, Variable::AerSsa, Variable::AerG];
        let [extinction, albedo, asymmetry] = aerosol.map(|variable| self.sky.at(variable, (k, self.band(place))));
        // The last band has no Rayleigh scattering to keep the asymmetry finite.
        let guard = self.number.eq(0).select(0.0, 1e-8);
        let scattering = self.coefficient(3, place) * thickness + (albedo * extinction + guard);
        let (absorption, forward) = ((1.0 - albedo) * extinction + (1e-7 - guard), asymmetry * albedo * extinction);
        Haze { medium: Medium { absorption, scattering }, forward, asymmetry: forward / scattering }
    }

    fn gas_absorption(&self, place: Int, [_, water, ozone]: [Real; 3]) -> Real {
        self.coefficient(1, place) * ozone + self.coefficient(2, place) * water
    }

    /// Solves the skies, and adds to the sums at the surface. The lights are indexed by place and group.
    fn light(
        &self,
        by_band: LocalArray<Light>,
        at_surface: [[Real; 2]; 2],
    ) -> (LocalArray<[Light; 3]>, [[Real; 2]; 2]) {
        let (sky, column) = (self.sky, self.sky.column);
        let lights = column.unset_array([BATCH, 3], [[sky.constant(0.0); 3]; 3]);
        let albedos = [
            (Variable::AlbedoUvDirect, Variable::AlbedoNirDirect),
            (Variable::AlbedoUvDiffuse, Variable::AlbedoNirDiffuse),
        ];
        let albedos = albedos.map(|(uv, nir)| self.number.eq(0).select(sky.own(uv), sky.own(nir)));
        let at_surface = column.fold(0..BATCH, at_surface, |place, sums| {
            let slabs = from_fn(|group| [CLEAR, CLOUDY].map(|state| self.slabs.get((place, state, group as i64))));
            let lighting = light_skies(sky, self.coefficient(0, place), slabs, self.spectrum.clouds.covers, albedos);
            (0..3).for_each(|group| lights.set((place, group as i64), lighting.groups[group]));
            by_band.set(self.band(place), added(by_band.get(self.band(place)), lighting.surface[1]));
            from_fn(|which| {
                let [direct, diffuse, up] = lighting.surface[which];
                added(sums[which], [up, direct + diffuse])
            })
        });
        (lights, at_surface)
    }

    /// Adds the fluxes at the top of each layer to `levels`.
    fn ascend(&self, lights: LocalArray<[Light; 3]>, levels: LocalArray<[[Real; 2]; 2]>) {
        let (sky, column, zero) = (self.sky, self.sky.column, self.sky.constant(0.0));
        let [of_clear_sky, in_clear, in_cloudy] = [(); 3].map(|()| column.array([BATCH], [zero; 3]));
        column.for_each((0..sky.layers).rev(), |k| {
            self.at_ends_of_groups(k + 1, (0..3).rev(), |group| {
                column.for_each(0..BATCH, |place| {
                    let entering = lights.get((place, group));
                    [of_clear_sky, in_clear, in_cloudy]
                        .into_iter()
                        .zip(entering)
                        .for_each(|(it, light)| it.set(place, light));
                });
            });
            let (cloud_top, is_below_high) =
                (self.spectrum.clouds.top_in_group_of(sky, k), number(k).ge(sky.group_ends()[0]));
            let trace = |place: Int, state: i64| {
                let of_diffuse = is_below_high.branch(|| self.traces_of_diffuse.get((place, state, k)), [zero; 2]);
                let [of_beam, of_upward] = self.traces.get((place, state, k));
                Trace { of_beam, of_diffuse, of_upward }
            };
            let rise_and_add = |lights: LocalArray<Light>, place: Int, trace: Trace, sums: [Real; 2]| {
                let (light, fluxes) = rise(sky, lights.get(place), trace);
                lights.set(place, light);
                added(sums, fluxes)
            };

            let [clear_sky, all] = column.fold(0..BATCH, levels.get(k), |place, [clear_sky, all]| {
                let trace = trace(place, CLEAR);
                [rise_and_add(of_clear_sky, place, trace, clear_sky), rise_and_add(in_clear, place, trace, all)]
            });
            let in_clouds =
                || column.fold(0..BATCH, all, |place, all| rise_and_add(in_cloudy, place, trace(place, CLOUDY), all));
            levels.set(k, [clear_sky, number(k).ge(cloud_top).branch(in_clouds, all)]);
            column.when(number(k).eq(cloud_top), || {
                column.for_each(0..BATCH, |it| in_clear.set(it, added(in_clear.get(it), in_cloudy.get(it))));
            });
        });
    }

    /// Several groups may end at one level, if some are empty.
    fn at_ends_of_groups(&self, level: Int, groups: impl gridlark::Span, work: impl FnOnce(Int)) {
        let (column, ends) = (self.sky.column, self.sky.group_ends());
        let [high, middle, low] = ends.map(|end| end.eq(number(level)));
        column.when(high | middle | low, || {
            column.for_each(groups, |group| column.when(of_group(group, ends).eq(number(level)), || work(group)));
        });
    }

    fn coefficient(&self, which: i64, place: Int) -> Real {
        self.sky.column.look_up(self.spectrum.points, (which, self.point(place)))
    }

    fn point(&self, place: Int) -> Int {
        self.number * BATCH as i64 + place
    }

    fn band(&self, place: Int) -> Int {
        let point = self.point(place);
        point.min(5) + (point - 5).max(0) / 10
    }
}

impl From<[Real; 4]> for Haze {
    fn from([absorption, scattering, forward, asymmetry]: [Real; 4]) -> Self {
        Self { medium: Medium { absorption, scattering }, forward, asymmetry }
    }
}

impl From<Haze> for [Real; 4] {
    fn from(Haze { medium, forward, asymmetry }: Haze) -> Self {
        [medium.absorption, medium.scattering, forward, asymmetry]
    }
}

fn added<const COUNT: usize>(sums: [Real; COUNT], terms: [Real; COUNT]) -> [Real; COUNT] {
    from_fn(|index| sums[index] + terms[index])
}
