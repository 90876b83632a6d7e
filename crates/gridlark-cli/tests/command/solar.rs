//! `gridlark solar` against NASA's Fortran, and the files that it writes.

use std::fs;

use crate::needs::{python_packages, reference_folder};
use crate::sandbox::{Sandbox, assert_mentions, expect_status};

/// With `solar`, a link to NASA's tables and results.
fn with_reference() -> Option<Sandbox> {
    let (folder, sandbox) = (reference_folder()?, Sandbox::new());
    std::os::unix::fs::symlink(folder.join("solar"), sandbox.path("solar")).unwrap();
    Some(sandbox)
}

/// Runs a set of columns. The limits are for fluxes, for those of the case `resonance`, and for heating.
fn assert_matches(sandbox: &Sandbox, input: &str, set: &str, flags: &str, [flux, resonant, heating]: [f64; 3]) {
    sandbox.run(&format!("solar solar/{input} --device reference --out out --overwrite {flags}"), 0);
    let cells = |text: &str| -> Vec<Vec<String>> {
        text.lines().map(|it| it.split(',').map(str::to_owned).collect()).collect()
    };
    let levels = cells(&sandbox.read("out/levels.csv"));
    let pairs = levels[1..].windows(2).filter(|pair| pair[1][1] != "1");
    let thicknesses: Vec<f64> =
        pairs.map(|it| it[1][2].parse::<f64>().unwrap() - it[0][2].parse::<f64>().unwrap()).collect();
    for file in ["levels", "surface", "heating"] {
        let [found, expected] =
            [format!("out/{file}.csv"), format!("solar/{set}/expected_{file}.csv")].map(|it| cells(&sandbox.read(&it)));
        assert!(found[0] == expected[0] && found.len() == expected.len(), "{file}");
        for (row, (found, expected)) in found[1..].iter().zip(&expected[1..]).enumerate() {
            assert_eq!(found[0], expected[0]);
            let limit = match (file, found[0] == "resonance") {
                // Single precision cannot tell apart the fluxes on the two sides of a thin layer.
                ("heating", _) if flags.contains("f32") && thicknesses[row] < 1.0 => continue,
                ("heating", _) => heating,
                (_, is_resonant) => {
                    if is_resonant {
                        resonant
                    } else {
                        flux
                    }
                }
            };
            for (column, pair) in found.iter().zip(expected).enumerate().skip(1) {
                let [found, expected] = [pair.0, pair.1].map(|cell| cell.parse::<f64>().unwrap());
                // The pressures of the CSV files were rounded.
                let scale = if file == "levels" && column == 2 { expected.max(1.0) } else { 1.0 };
                assert!(
                    (found - expected).abs() <= limit * scale,
                    "{flags}: {found}, not {expected}, in row {row} of {set}/{file}"
                );
            }
        }
    }
}

#[test]
fn with_nasas_tables_all_columns_match_nasas_fortran() {
    let Some(sandbox) = with_reference() else { return };
    for set in ["cases", "rfmip"] {
        assert_matches(&sandbox, set, set, "--tables solar/coefficients", [1e-9, 1e-9, 1e-5]);
        assert_matches(&sandbox, set, set, "--tables solar/coefficients --precision f32", [1e-5, 5e-4, 0.02]);
    }
}

#[test]
fn the_summary_and_the_netcdf_file_name_the_tables() {
    let Some(sandbox) = with_reference() else { return };
    let printed = sandbox.run("solar --tables solar/coefficients --format netcdf --device reference", 0);
    let file = fs::read(sandbox.path("gridlark-out/solar.nc")).unwrap();
    for text in [&printed.stdout, &*String::from_utf8_lossy(&file)] {
        assert!(text.contains("read from solar/coefficients"));
    }
}

#[test]
fn the_built_in_fit_stays_near_them() {
    let Some(sandbox) = with_reference() else { return };
    ["cases", "rfmip"].iter().for_each(|set| assert_matches(&sandbox, set, set, "", [5e-4, 5e-4, 0.5]));
}

#[test]
fn rfmips_own_file_matches_the_rounded_copy_of_it() {
    let Some(sandbox) = with_reference() else { return };
    let file = "rfmip/multiple_input4MIPs_radiation_RFMIP_UColorado-RFMIP-1-2_none.nc";
    assert_matches(&sandbox, file, "rfmip", "--tables solar/coefficients", [1e-5, 1e-5, 0.02]);
    assert_mentions(
        &sandbox.run(&format!("solar solar/{file} --experiment 19"), 2).stderr,
        &["no experiment 19, only 18"],
    );
}

#[test]
fn the_benchmark_meets_its_checksum_with_and_without_the_data() {
    let sandbox = Sandbox::new();
    let bench = || sandbox.command("bench solar --device cpu --runs 1 --json");
    let with_data = reference_folder().map(|_| expect_status(&mut bench(), 0));
    let built_in = expect_status(bench().env_remove("GRIDLARK_REFERENCE_DATA"), 0);
    assert_mentions(&built_in.stdout, &["it uses standard atmospheres and the fitted tables"]);
    for row in with_data.into_iter().chain([built_in]).map(|printed| printed.json()["benchmarks"][0].take()) {
        assert!(row["verified"] == true && row["unit"] == "columns/s", "{row}");
    }
}

#[test]
fn the_built_in_case_has_a_clear_sky_and_a_cloudy_one() {
    let sandbox = Sandbox::new();
    let printed = sandbox.run("solar --device reference --json", 0);
    let report = printed.json();
    assert!(!printed.stderr.contains("warning") && report["results"]["tables"] == "built-in fit", "{printed:?}");
    assert_eq!(sandbox.list("gridlark-out"), ["heating.csv", "levels.csv", "profiles.svg", "run.json", "surface.csv"]);
    assert_mentions(&sandbox.read("gridlark-out/profiles.svg"), &["clear: flux", "stratus: heating", "K/day"]);
    let results = &report["results"];
    assert!(
        results["columns"] == 2 && results["mean_net_surface"].as_f64() < results["mean_clear_net_surface"].as_f64()
    );
}

#[test]
fn a_tall_column_among_many_short_ones_gets_its_own_model_and_the_same_results() {
    let sandbox = Sandbox::new();
    // Most of the short columns are at night, which is quick.
    let solve = |short: usize, is_padded: bool| {
        let mut columns = "name,mu0,solar_irradiance,co2,albedo_uv_direct,albedo_uv_diffuse,albedo_nir_direct,\
            albedo_nir_diffuse\n"
            .to_owned();
        let mut layers = "name,p_top,p_bottom,temperature,humidity,ozone,q_liquid\n".to_owned();
        for (column, count) in [2, 100].into_iter().chain([2].repeat(short)).enumerate() {
            columns += &format!("c{column},{},1361,4e-4,0.1,0.1,0.2,0.2\n", if column < 3 { 0.5 } else { 0.0 });
            let level = |level: usize| 20 + 900 * level / count;
            layers
                .extend((0..count).map(|it| format!("c{column},{},{},250,1e-3,1e-7,1e-6\n", level(it), level(it + 1))));
        }
        sandbox.write("columns.csv", columns);
        sandbox.write("layers.csv", layers);
        let report = sandbox.run("solar . --device reference --batch 4 --overwrite --json", 0).json();
        assert_eq!(report["results"]["layers"], 100);
        let program = sandbox.run("explain solar . --device cpu --ir", 0).stdout;
        assert_eq!(program.contains("for 0..101 {"), is_padded);
        sandbox.read("gridlark-out/levels.csv")
    };
    let [padded, apart] = [solve(1, true), solve(11_000, false)];
    assert!(padded.lines().count() == 108 && apart.starts_with(&padded));

    let (line, cache) = ("solar . --device cpu --batch 4", sandbox.path("cache"));
    expect_status(sandbox.command(&format!("precompile {line}")).env("GRIDLARK_CACHE", &cache), 0);
    expect_status(&mut sandbox.without_compiler(&format!("{line} --overwrite")), 0);
    assert_eq!(sandbox.read("gridlark-out/levels.csv"), apart);
}

#[test]
fn netcdf_goes_in_and_comes_out() {
    let (Some(packages), sandbox) = (python_packages(), Sandbox::with_columns()) else { return };
    let python = |action: &str| sandbox.python(&packages, "solar_netcdf.py", action);
    sandbox.run("solar . --device reference --format netcdf,csv", 0);
    python("check");

    python("make");
    let digest = |file: &str| {
        sandbox.run(&format!("solar {file} --device reference --json --out other --overwrite"), 0).json()["digest"]
            .take()
    };
    assert_eq!(digest("classic.nc"), digest("upside_down.nc --experiment 2"));
    assert_ne!(digest("classic.nc"), digest("upside_down.nc"));
    sandbox.write("cut.nc", &fs::read(sandbox.path("classic.nc")).unwrap()[..900]);
    for (file, phrase) in [
        ("gap.nc", "`water_vapor` at site 2, index 3 of 3: as `humidity`, NaN should be"),
        ("gridlark-out/solar.nc", "it has no variable `solar_zenith_angle`"),
        ("gridlark-out/profiles.svg", "it is not a NetCDF file"),
        ("cut.nc", "cannot read cut.nc"),
    ] {
        assert_mentions(&sandbox.run(&format!("solar {file} --device reference --out refused"), 2).stderr, &[phrase]);
    }
}

#[test]
fn the_units_in_a_netcdf_file_are_obeyed_or_refused() {
    let (Some(packages), sandbox) = (python_packages(), Sandbox::new()) else { return };
    sandbox.python(&packages, "solar_netcdf.py", "units");
    let run = |file: &str, status: i32| sandbox.run(&format!("solar {file}.nc --device reference --overwrite"), status);
    let heating = |file: &str| -> Vec<f64> {
        assert!(!run(file, 0).stderr.contains("warning"), "{file}");
        sandbox.read("gridlark-out/heating.csv").split([',', '\n']).filter_map(|cell| cell.parse().ok()).collect()
    };
    let expected = heating("plain");
    for (file, limit) in [("others", 1e-10), ("by_mass", 1e-10), ("named", 1e-10), ("packed", 1e-3)] {
        let found = heating(file);
        let is_close = found.iter().zip(&expected).all(|(found, expected)| (found / expected - 1.0).abs() < limit);
        assert!(found.len() == 18 && is_close, "{file}: {found:?}, not {expected:?}");
    }
    assert_mentions(
        &run("round_off", 0).stderr,
        &["`ozone` were clipped", "2 values of `surface_albedo` were clipped"],
    );
    assert!(!run("night", 0).stderr.contains("warning"));
    for (file, phrase) in [
        ("joules", "`total_solar_irradiance`: `J m**-2` is not a unit that it can have; convert it to one of W m-2"),
        ("relative", "`water_vapor`: it is a relative humidity"),
        ("faint", "1.361 should be 0, or from 10 to 10000 W/m²"),
        ("unsaid", "if it is in ppmv, multiply by 1.657e-6 (it has no `units`)"),
        ("text_scale", "the `scale_factor` of `surface_albedo` is not a number"),
    ] {
        assert_mentions(&run(file, 2).stderr, &[phrase]);
    }
}
