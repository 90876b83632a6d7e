//! The adding method, over the eight skies in which each group of layers is clear or cloudy.
//!
//! Inside a group, the fluxes are linear in the light that enters it. So a group is swept only twice, clear and cloudy,
//! whatever lies above and below. Its layers are added into a [`Slab`] on the way down. The skies are then solved with
//! three slabs each, which gives the mean [`Light`] that enters each slab. That finds the fluxes on the way back up.

use std::array::from_fn;

use gridlark::prelude::*;

use super::eddington::Optics;
use super::sky::Sky;

/// Some layers with nothing above or below. Of a beam from above, the shares that are untouched, scattered onwards and
/// reflected. Of diffuse light, those that are transmitted, reflected at the top, and reflected at the bottom.
pub type Slab = [Real; 6];

/// What the way up needs of a layer: the upward and the downward flux at its top for a unit beam into the slab, and for
/// unit diffuse light, if nothing comes from below. Last come the share of upward light that passes the layer, and that
/// which the layers above send back.
#[derive(Clone, Copy)]
pub struct Trace {
    pub of_beam: [Real; 2],
    pub of_diffuse: [Real; 2],
    pub of_upward: [Real; 2],
}

/// The beam and the diffuse light that enter a slab from above, and the upward flux at some level of it.
pub type Light = [Real; 3];

/// The light at the bottom of each group.
pub struct Lighting {
    /// For each group: in a clear sky, then summed over the skies in which it is clear, and in which it is cloudy.
    pub groups: [[Light; 3]; 3],
    /// The direct, diffuse and upward fluxes, in a clear sky and summed over all.
    pub surface: [Light; 2],
}

/// One that only scatters some of the beam, if anything.
pub fn empty_slab(sky: Sky, untouched: Real) -> Slab {
    let [zero, one] = [0.0, 1.0].map(|value| sky.constant(value));
    [untouched, 1.0 - untouched, zero, one, zero, zero]
}

pub fn add_layer(sky: Sky, slab: Slab, layer: Optics) -> (Slab, Trace) {
    let [beam, scattered, beam_back, through, top_back, bottom_back] = slab;
    let [reflects, scatters, passes, reflects_diffuse, transmits] = layer;
    let bounces = 1.0 / (1.0 - bottom_back * reflects_diffuse);
    let (passed, beam_up) = (transmits * bounces, (beam * reflects).unfused());
    let of_beam = (scattered * reflects_diffuse + beam_up) * bounces;
    let of_diffuse = through * reflects_diffuse * bounces;
    let floor = sky.faintest();
    let longer = [
        beam * passes + floor,
        (beam_up * bottom_back + scattered) * passed + (beam * scatters + floor),
        through * of_beam + beam_back,
        through * passed + floor,
        through * of_diffuse + top_back,
        transmits * bottom_back * passed + reflects_diffuse,
    ];
    let trace = Trace {
        of_beam: [of_beam, beam + scattered],
        of_diffuse: [of_diffuse, through],
        of_upward: [passed, bottom_back],
    };
    (longer, trace)
}

/// Takes the light up through a layer. Also returns the upward and the downward flux there.
pub fn rise(sky: Sky, [beam, diffuse, below]: Light, trace: Trace) -> (Light, [Real; 2]) {
    let Trace { of_beam, of_diffuse, of_upward: [passed, returned] } = trace;
    let up = beam * of_beam[0] + (diffuse * of_diffuse[0] + (passed * below + sky.faintest()));
    ([beam, diffuse, up], [up, beam * of_beam[1] + (diffuse * of_diffuse[1] + returned * up)])
}

/// Solves the eight skies for a spectral point that has `share` of the sunlight. Each group has a clear and a cloudy
/// slab. `albedos` are for direct and for diffuse light.
pub fn light_skies(sky: Sky, share: Real, slabs: [[Slab; 2]; 3], covers: [Real; 3], albedos: [Real; 2]) -> Lighting {
    let nothing = [sky.constant(0.0); 3];
    let mut lighting = Lighting { groups: [[nothing; 3]; 3], surface: [nothing; 2] };
    for configuration in 0..8 {
        let states: [usize; 3] = from_fn(|group| configuration >> group & 1);
        let area = |group: usize| if states[group] == 1 { covers[group] } else { 1.0 - covers[group] };
        let (groups, surface) = light_sky(sky, from_fn(|group| slabs[group][states[group]]), albedos);
        let add = |sum: &mut Light, weight: Real, light: Light| *sum = from_fn(|flux| weight * light[flux] + sum[flux]);

        let weight = share * area(0) * area(1) * area(2);
        (0..3).for_each(|group| add(&mut lighting.groups[group][1 + states[group]], weight, groups[group]));
        add(&mut lighting.surface[1], weight, surface);
        if configuration == 0 {
            (0..3).for_each(|group| add(&mut lighting.groups[group][0], share, groups[group]));
            add(&mut lighting.surface[0], share, surface);
        }
    }
    lighting
}

/// The light at the bottom of each slab, and the fluxes at the surface.
fn light_sky(sky: Sky, slabs: [Slab; 3], albedos: [Real; 2]) -> ([Light; 3], Light) {
    let (mut beneath, mut bounces) = ([albedos; 3], [albedos[0]; 3]);
    for group in (0..3).rev() {
        let ([beam, scattered, beam_back, through, top_back, bottom_back], [direct, diffuse]) =
            (slabs[group], beneath[group]);
        bounces[group] = 1.0 / (1.0 - bottom_back * diffuse);
        let passed = through * bounces[group];
        if group > 0 {
            beneath[group - 1] =
                [(beam * direct + scattered * diffuse) * passed + beam_back, through * diffuse * passed + top_back];
        }
    }

    let mut fluxes = [1.0, 0.0, 0.0].map(|value| sky.constant(value));
    let groups = from_fn(|group| {
        let ([beam, scattered, _, through, _, bottom_back], [direct, diffuse]) = (slabs[group], beneath[group]);
        let [beam_in, diffuse_in, _] = fluxes;
        let beam_out = beam_in * beam + sky.faintest();
        let reflected = (direct * beam_out).unfused();
        let once = bottom_back * reflected + (diffuse_in * through + (beam_in * scattered + sky.faintest()));
        let diffuse_out = once * bounces[group];
        fluxes = [beam_out, diffuse_out, diffuse * diffuse_out + reflected];
        [beam_in, diffuse_in, fluxes[2]]
    });
    (groups, fluxes)
}
