//! Damaged and unusual files of columns.

use std::fs;
use std::path::Path;

use gridlark_io::{NetCdfWriter, RecordLayout};

use super::{Profile, Variable, open, side_by_side};
use crate::fuzz::{Answer, fuzz};

const SHEETS: [(&str, &str); 2] = [
    ("columns.csv", include_str!("../../../../../examples/solar/columns.csv")),
    ("layers.csv", include_str!("../../../../../examples/solar/layers.csv")),
];

/// What is accepted must be fit for the solver.
fn use_columns(path: &Path) -> Answer {
    let profiles: Vec<Profile> = open(Some(path), 1)?.0.collect::<Result<_, _>>()?;
    let batch = side_by_side(
        &Vec::from_iter(&profiles),
        profiles.iter().map(Profile::layers).max().ok_or("it has no columns")?,
    );
    batch.check_arrays().unwrap();
    let sunlit: Vec<usize> = (0..profiles.len()).filter(|&it| batch.is_sunlit(it)).collect();
    batch.select(&sunlit).admit(&mut Vec::new()).unwrap();
    Ok(())
}

#[test]
fn damaged_sheets_are_refused_or_fit_to_solve() {
    for [(name, text), (other, its_text)] in [SHEETS, [SHEETS[1], SHEETS[0]]] {
        fuzz(name, 400, &[text], |_, path| {
            if !path.with_file_name(other).exists() {
                fs::write(path.with_file_name(other), its_text)?;
            }
            use_columns(path)
        });
    }
}

#[test]
fn a_night_column_needs_only_its_levels() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in SHEETS {
        let text = text.replace("-0.4,1361,0.00042,0.1,", "-0.4,-999,0.00042,-999,").replace("1000,270,", "1000,-999,");
        assert!(text.contains("-999"));
        fs::write(folder.path().join(name), text).unwrap();
    }
    let night = open(Some(folder.path()), 1).unwrap().0.last().unwrap().unwrap();
    assert!(night.incoming().to_bits() == 0 && night.warnings.is_empty());
}

#[test]
fn a_name_has_a_limit() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in SHEETS {
        fs::write(folder.path().join(name), text.replace("ocean", &"o".repeat(1001))).unwrap();
    }
    assert!(use_columns(folder.path()).unwrap_err().to_string().ends_with("it is longer than 1000 bytes"));
}

/// Two sites of two layers, whose variables have the dimensions `of_layers`.
fn write_rfmip(path: &Path, of_layers: &[(&str, usize)]) -> Vec<u8> {
    let by_site = ["solar_zenith_angle", "total_solar_irradiance", "surface_albedo", "carbon_dioxide_GM"];
    let by_layer = ["temp_layer", "water_vapor", "ozone"];
    let mut layout = by_site.iter().fold(RecordLayout::new("site", 1), |it, name| it.variable(name, "", "", &[]));
    layout = layout.variable("pres_level", "hPa", "", &[("level", 3)]);
    layout = by_layer.iter().fold(layout, |it, name| it.variable(name, "", "", of_layers));
    let mut file = NetCdfWriter::create(path, &layout).unwrap();
    for temperature in [280.0, 290.0] {
        file.add("", &[30.0, 1361.0, 0.1, 4e-4, 0.0, 500.0, 1000.0, 220.0, temperature, 0.0, 0.01, 1e-6, 0.0]).unwrap();
    }
    file.finish().unwrap();
    fs::read(path).unwrap()
}

#[test]
fn a_damaged_netcdf_file_is_refused_or_fit_to_solve() {
    let folder = tempfile::tempdir().unwrap();
    fuzz("rfmip.nc", 800, &[write_rfmip(&folder.path().join("a.nc"), &[("layer", 2)])], |_, path| use_columns(path));
}

#[test]
fn a_dimension_of_length_one_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.nc");
    write_rfmip(&path, &[("time", 1), ("layer", 2)]);
    let temperatures = |profile: Result<Profile, _>| profile.unwrap().air.get(Variable::Temperature).unwrap().to_vec();
    assert_eq!(Vec::from_iter(open(Some(&path), 1).unwrap().0.map(temperatures)), [[220.0, 280.0], [220.0, 290.0]]);
}
