//! Programs in C and Fortran, built against the shared library as a user would build them.

#[path = "../../../tests/support/needs.rs"]
mod needs;

use std::env;
use std::path::Path;
use std::process::Command;

use gridlark::{Device, Precision};
use gridlark_models::solar::{Atmosphere, Flux::*, Solver, Tables, Variable::*};

/// What the program prints, or `None` if the compiler is missing and may be.
fn build_and_run(compiler: &str, flags: &[&str], sources: &[&str]) -> Option<String> {
    let (home, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    let libraries = env::current_exe().unwrap().parent().unwrap().display().to_string();
    let mut build = Command::new(compiler);
    build.current_dir(&folder).args(flags).args(["-Wall", "-Werror", "-I"]).arg(home.join("include"));
    build.args(sources.iter().map(|source| home.join(source)));
    let Ok(built) = build.args(["-L", &libraries, "-lgridlark_solar", &format!("-Wl,-rpath,{libraries}")]).output()
    else {
        needs::lacks(compiler, false);
        return None;
    };
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    // A host model is started by MPI.
    let mut program = Command::new(folder.path().join("a.out"));
    let ran = program
        .env("OMPI_COMM_WORLD_SIZE", "4")
        .env("OMPI_COMM_WORLD_RANK", "1")
        .current_dir(&folder)
        .output()
        .unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    Some(String::from_utf8(ran.stdout).unwrap())
}

fn numbers(line: &str) -> Vec<f64> {
    line.split_whitespace().filter_map(|word| word.parse().ok()).collect()
}

#[test]
fn the_fortran_example_accounts_for_a_day_of_sunlight_while_it_traps_exceptions() {
    let flags = ["-std=f2018", "-ffpe-trap=invalid,zero,overflow"];
    let Some(printed) = build_and_run("gfortran", &flags, &["include/gridlark_solar.f90", "examples/day.f90"]) else {
        return;
    };
    let [clear, stratus] = [1, 2].map(|line| numbers(printed.lines().nth(line).unwrap()));
    for shares in [&clear, &stratus] {
        // The mean of the hours is not quite that of the day.
        assert!((shares.iter().sum::<f64>() * std::f64::consts::PI / 1361.0 - 1.0).abs() < 0.01, "{printed}");
    }
    assert!(stratus[0] > 3.0 * clear[0] && stratus[2] < 0.7 * clear[2], "{printed}");
}

#[test]
fn c_gets_the_fluxes_that_rust_gets_and_a_code_for_each_mistake() {
    let Some(printed) = build_and_run("cc", &["-std=c99", "-pedantic"], &["tests/caller.c"]) else { return };
    let expected = [
        "no place: 2 `solver` is NULL",
        "bits: 2 `bits` should be 64 or 32, not 16",
        "layers: 2 `layers` cannot be -4",
        "device: 2 ",
        "absent: 3 ",
        "tables: 2 ",
        "no solver: 2 `solver` is NULL",
        "shortened: 16 `sol",
        "create: 0",
        "no ozone: 2 the array `ozone` is missing",
        "humidity: 2 `humidity` in column 1, layer 3: -1.0 should be from 0 to 0.15",
        "round-off: 0",
        "warnings: a value of `q_rain` was clipped as round-off: -1e-12 in column 1, which is still -1e-12",
        "nothing to set: 2 `solver` is NULL",
        "bare: 0",
        "no warnings: 0",
        "run: 0",
    ];
    for start in expected {
        assert!(printed.lines().any(|line| line.starts_with(start)), "no `{start}` in {printed}");
    }

    let variables =
        [Mu0, Co2, AlbedoUvDirect, AlbedoUvDiffuse, AlbedoNirDirect, AlbedoNirDiffuse, Temperature, Humidity];
    let more = [Ozone, CloudFraction, QIce, QLiquid, QRain, QSnow, RIce, RLiquid, RSnow, AerTau, AerSsa, AerG];
    let values = numbers("0.6 4e-4 0.1 0.2 0.3 0.4 250 1e-3 1e-7 0.5 1e-6 2e-6 3e-6 4e-6 40 12 90 0.01 0.8 0.6 3 2 4");
    let all = variables.into_iter().chain(more).chain([Layers, FirstMiddleLayer, FirstLowLayer]).zip(values);
    let levels = Atmosphere::new(1, 4).with(Pressure, &[50.0, 300.0, 600.0, 900.0, 1000.0]);
    let atmosphere = all.fold(levels, |so_far, (it, value)| so_far.with(it, vec![value; it.extent().count(4)]));
    let mut solver = Solver::new(Device::reference(), 1, 4, Precision::F64, &Tables::fitted()).unwrap();
    let fluxes = solver.run(&atmosphere).unwrap();
    let fluxes = [NetAll, NetClear, UpAll, UpClear, NetBand, DirectBand, DiffuseBand].map(|flux| fluxes.get(flux));
    assert_eq!(numbers(printed.lines().last().unwrap()), fluxes.concat());

    let with_air = fluxes[0][0];
    solver.set_air_above(false);
    let bare = solver.run(&atmosphere).unwrap().get(NetAll)[0];
    assert_eq!(numbers(printed.lines().find(|line| line.starts_with("net at the bare top")).unwrap()), [bare]);
    assert!(bare > with_air + 0.01, "{bare} {with_air}");
}
