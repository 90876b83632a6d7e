//! A column gets the same fluxes whatever is beside it, and whatever runs it.

use gridlark::{Choices, Cluster, ClusterLayout, Device, Precision, Program};
use gridlark_models::solar::{Atmosphere, Error, Flux::*, Solver, Variable::*, Workload, heating_rate};

use super::{FLUXES, LAYERS, clear, cloudy, difference, interpreted, solver, with_tops};
use crate::common::mpi::on_ranks;
use crate::common::unoptimised::{Compilers, has_run_unoptimised};
use crate::common::{cuda_if_present, if_installed};

/// Every third column is dark, and full of rubbish.
fn partly_dark(columns: &[usize]) -> Atmosphere<'static> {
    let lit = cloudy(columns);
    let darkened = |variable, dark: f64| -> Vec<f64> {
        let values = lit.get(variable).unwrap().iter().zip(columns.iter().cycle());
        values.map(|(&value, column)| if column % 3 == 1 { dark } else { value }).collect()
    };
    lit.clone().with(Mu0, darkened(Mu0, 0.0)).with(Humidity, darkened(Humidity, f64::NAN))
}

#[test]
fn batches_nights_and_earlier_calls_change_nothing() {
    let columns = Vec::from_iter(0..31);
    let (lit, mut solver) = (interpreted(&cloudy(&columns)), solver(Device::reference(), 7, Precision::F64));
    let found = solver.run(&partly_dark(&columns)).unwrap();
    for flux in FLUXES {
        let expected = lit.get(flux).iter().enumerate().map(|(at, &value)| if at % 31 % 3 == 1 { 0.0 } else { value });
        assert_eq!(found.get(flux), expected.collect::<Vec<_>>());
    }
    assert_eq!(difference(solver.run(&clear(&[4, 5])).unwrap(), &interpreted(&clear(&[4, 5]))), 0.0);
    assert!(solver.run(&Atmosphere::new(0, LAYERS)).unwrap().get(NetAll).is_empty());
}

#[test]
fn every_back_end_gives_the_same_bits() {
    let atmosphere = partly_dark(&Vec::from_iter(0..150));
    let others = if_installed(Device::open("opencl")).into_iter().chain(cuda_if_present());
    for (device, precision) in
        others.chain([Device::cpu().unwrap()]).flat_map(|it| [(it.clone(), Precision::F64), (it, Precision::F32)])
    {
        let [mut reference, mut compiled] = [Device::reference(), device].map(|it| solver(it, 70, precision));
        assert_eq!(difference(reference.run(&atmosphere).unwrap(), compiled.run(&atmosphere).unwrap()), 0.0);
    }
    let model = Workload::built_in().model(4096);
    assert_ne!(if_installed(Program::check_cuda(&model, "sm_90", &Choices::default())), Some(0));
}

#[test]
fn ranks_share_columns_and_mistakes() {
    if has_run_unoptimised(Compilers::All) {
        return;
    }
    on_ranks(&[3], |ranks| {
        let mut layout = ClusterLayout::default();
        (layout.devices, layout.threads) = (vec!["cpu".to_owned()], Some(1));
        let mut solver = solver(Cluster::open(&ranks, &layout).unwrap(), 24, Precision::F64);
        let columns = Vec::from_iter([0..50, 0..0, 50..57][ranks.rank()].clone());
        let own = partly_dark(&columns);
        let spoilt = if ranks.rank() == 2 { own.clone().with(Co2, vec![-1.0; 7]) } else { own.clone() };
        let error = solver.run(&spoilt).unwrap_err().to_string();
        assert!(error.starts_with(if ranks.rank() == 2 { "`co2` in column 1" } else { "another rank" }), "{error}");
        assert_eq!(difference(solver.run(&own).unwrap(), &interpreted(&own)), 0.0);
        // Only the last rank has low tops, but all must make room for the air above.
        let own = with_tops(own, &columns, |column| if column >= 52 { 50.0 } else { 0.0 });
        assert_eq!(difference(solver.run(&own).unwrap(), &interpreted(&own)), 0.0);
    });
}

#[test]
fn a_bad_value_is_placed_among_the_callers_columns() {
    let mut haze = vec![0.1; 5 * LAYERS * 8];
    haze[3 + 5 * (2 + LAYERS * 6)] = -0.5;
    let mut solver = solver(Device::reference(), 2, Precision::F64);
    let error = solver.run(&partly_dark(&[0, 1, 2, 3, 4]).with(AerTau, haze)).unwrap_err();
    assert!(error.to_string().starts_with("`aer_tau` in column 4, layer 3, band 7: -0.5 should be"), "{error}");
    for wrong in [clear(&[0]).with(Ozone, vec![0.0]), Atmosphere::new(1, LAYERS), Atmosphere::new(0, 3)] {
        assert!(matches!(solver.run(&wrong), Err(Error::Arrays(_))));
    }
}

#[test]
fn single_precision_keeps_its_tolerances_on_the_workload() {
    const COLUMNS: usize = 1024;
    let workload = Workload::find().unwrap();
    let atmosphere = workload.atmosphere(COLUMNS).unwrap();
    let [double, single] = [Precision::F64, Precision::F32].map(|precision| {
        let mut solver = Solver::new(Device::cpu().unwrap(), COLUMNS, 72, precision, workload.tables()).unwrap();
        solver.run(&atmosphere).unwrap().clone()
    });
    assert!(difference(&double, &single) < 1e-5, "{}", difference(&double, &single));
    let [pressure, mu0] = [Pressure, Mu0].map(|it| atmosphere.get(it).unwrap());
    for (at, flux) in (0..72 * COLUMNS).flat_map(|at| [(at, NetAll), (at, NetClear)]) {
        let [exact, rounded] = [&double, &single].map(|it| it.get(flux)[at] - it.get(flux)[at + COLUMNS]);
        let thickness = pressure[at + COLUMNS] - pressure[at];
        assert!(
            thickness < 1.0 || heating_rate(1361.0 * mu0[at % COLUMNS] * (exact - rounded), thickness).abs() < 0.02
        );
    }
}
