//! What must hold whatever the tables are: the balance of energy, and limiting cases.

use gridlark::{Device, Precision};
use gridlark_models::solar::{Flux::*, Tables, Variable::*, model};

use super::{FLUXES, LAYERS, clear, cloudy, difference, interpreted, solver, uniform};
use crate::common;

#[test]
fn all_light_is_reflected_or_absorbed() {
    let atmosphere = cloudy(&Vec::from_iter(0..40));
    let fluxes = interpreted(&atmosphere);
    for column in 0..40 {
        let [net, net_clear, up, up_clear, net_band, direct, diffuse] =
            FLUXES.map(|flux| fluxes.get(flux).iter().skip(column).step_by(40).copied().collect::<Vec<_>>());
        // The thin air above the first level takes the rest.
        assert!(
            [net[0] + up[0], net_clear[0] + up_clear[0]].iter().all(|sum| (0.99999..=1.0).contains(sum)),
            "{net:?} {up:?}"
        );
        assert!(net.windows(2).all(|pair| pair[0] > pair[1] && pair[1] > 0.0), "every layer is warmed: {net:?}");
        assert!((net_band.iter().sum::<f64>() - net[LAYERS]).abs() < 1e-14);
        for band in 0..8 {
            let albedos =
                if band < 5 { [AlbedoUvDirect, AlbedoUvDiffuse] } else { [AlbedoNirDirect, AlbedoNirDiffuse] };
            let [of_direct, of_diffuse] = albedos.map(|it| 1.0 - atmosphere.get(it).unwrap()[column]);
            assert!((of_direct * direct[band] + of_diffuse * diffuse[band] - net_band[band]).abs() < 1e-14);
        }
    }
}

#[test]
fn with_next_to_no_air_the_surface_gets_the_whole_beam() {
    // A solver refuses such a column, so it goes straight into the model.
    let mut simulation = common::interpreted(&model(1, LAYERS, &Tables::fitted()));
    for albedo in [AlbedoUvDirect, AlbedoUvDiffuse, AlbedoNirDirect, AlbedoNirDiffuse] {
        simulation.write(albedo.name(), &[0.3]).unwrap();
    }
    simulation.write("mu0", &[1.0]).unwrap();
    simulation.write("co2", &[4e-4]).unwrap();
    simulation.write("pressure", &Vec::from_iter((0..=LAYERS).map(|it| 1e-6 * it as f64))).unwrap();
    simulation.run(1).unwrap();
    assert!((simulation.read::<f64>("direct_band").unwrap().iter().sum::<f64>() - 1.0).abs() < 1e-5);
    assert!(simulation.read::<f64>("up_all").unwrap().iter().all(|up| (up - 0.3).abs() < 1e-5));
}

#[test]
fn without_cover_or_without_condensate_there_is_no_cloud() {
    let columns = Vec::from_iter(0..5);
    let none = interpreted(&clear(&columns));
    assert!(none.get(NetAll) == none.get(NetClear) && none.get(UpAll) == none.get(UpClear));
    assert_eq!(
        difference(&none, &interpreted(&uniform(clear(&columns), &[(CloudFraction, 0.0), (QLiquid, 1e-3)]))),
        0.0
    );
    assert_eq!(interpreted(&uniform(clear(&columns), &[(CloudFraction, 0.7)])).get(UpAll), none.get(UpAll));
}

#[test]
fn groups_overlap_at_random() {
    let with_covers = |high: f64, low: f64| {
        let sky = uniform(clear(&[3]), &[(QLiquid, 2e-5)]);
        interpreted(&sky.with(CloudFraction, vec![0.0, high, 0.0, 0.0, low, 0.0])).get(UpAll).to_vec()
    };
    let skies = [(0.0, 0.0, 0.7 * 0.4), (1.0, 0.0, 0.3 * 0.4), (0.0, 1.0, 0.7 * 0.6), (1.0, 1.0, 0.3 * 0.6)];
    let skies = skies.map(|(high, low, area)| (with_covers(high, low), area));
    for (level, up) in with_covers(0.3, 0.6).into_iter().enumerate() {
        assert!((skies.iter().map(|(own, area)| area * own[level]).sum::<f64>() - up).abs() < 1e-14);
    }
}

#[test]
fn a_thicker_cloud_reflects_more_until_nothing_passes() {
    let cloud = |water: f64| uniform(clear(&[3]), &[(QLiquid, water), (RLiquid, 0.25)]);
    let [thin, thick, opaque] = [2.5e-8, 2.5e-6, 0.02].map(|water| interpreted(&cloud(water)));
    assert!(thin.get(UpClear)[0] < thin.get(UpAll)[0] && thin.get(UpAll)[0] < thick.get(UpAll)[0]);
    assert!(opaque.get(NetAll)[LAYERS].abs() < 1e-7 && opaque.get(DirectBand) == [0.0; 8]);
}

#[test]
fn the_ends_of_the_valid_ranges_give_finite_fluxes() {
    let mirror = [AlbedoUvDirect, AlbedoUvDiffuse, AlbedoNirDirect, AlbedoNirDiffuse].map(|it| (it, 1.0));
    let extremes: [&[_]; 10] = [
        &[(Mu0, 5e-324)],
        &[(Mu0, 1e-30)],
        &[(Mu0, 1.0), (Co2, 0.03), (Humidity, 0.15), (Ozone, 1e-4), (Temperature, 400.0)],
        &[(Co2, 1e-20), (Humidity, 0.0), (Ozone, 0.0), (Temperature, 70.0)],
        &[(AerTau, 50.0), (AerSsa, 1.0), (AerG, 1.0_f64.next_down())],
        &[(AerTau, 50.0), (AerSsa, 0.0), (AerG, 0.0)],
        &[
            (CloudFraction, 1.0),
            (QIce, 0.02),
            (QLiquid, 0.02),
            (QRain, 0.04),
            (QSnow, 0.04),
            (RLiquid, 0.25),
            (RIce, 159.0),
        ],
        &[(QLiquid, 9e-7), (RLiquid, 1e-3)],
        &[(CloudFraction, 0.01), (QLiquid, 1.0), (RLiquid, 1e6)],
        &mirror,
    ];
    for precision in [Precision::F64, Precision::F32] {
        let mut solver = solver(Device::reference(), 3, precision);
        for values in extremes {
            let fluxes = solver.run(&uniform(cloudy(&[0, 1, 2]), values)).unwrap();
            let is_sane = |flux: &f64| (-0.1..10.0).contains(flux);
            assert!(
                FLUXES.iter().all(|&it| fluxes.get(it).iter().all(is_sane)),
                "{precision:?} {values:?}: {fluxes:?}"
            );
        }
    }
}

#[test]
fn a_layer_may_be_too_thin_for_single_precision() {
    let atmosphere = cloudy(&[0]).with(Pressure, vec![0.0, 150.0, 500.0, 500.000001, 710.0, 850.0, 1000.0]);
    let mut single = solver(Device::reference(), 1, Precision::F32);
    assert!(difference(single.run(&atmosphere).unwrap(), &interpreted(&atmosphere)) < 1e-5);
}

#[test]
fn the_model_starts_with_work_to_tune_on() {
    let mut simulation = common::interpreted(&model(2, LAYERS, &Tables::fitted()));
    simulation.run(1).unwrap();
    assert!(simulation.read::<f64>("net_all").unwrap().iter().all(|net| (0.5..1.0).contains(net)));
}
