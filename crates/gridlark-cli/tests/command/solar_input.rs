//! Columns as people and spreadsheets save them, and their mistakes.

use crate::sandbox::{Printed, Sandbox, assert_mentions, expect_status};

const FILES: [&str; 2] = ["columns.csv", "layers.csv"];

fn run_after(edit: impl Fn(&str) -> String, flags: &str, status: i32) -> (Sandbox, Printed) {
    let sandbox = Sandbox::with_columns();
    FILES.iter().for_each(|file| sandbox.write(file, edit(&sandbox.read(file))));
    let printed = sandbox.run(&format!("solar . --device reference --json {flags}"), status);
    (sandbox, printed)
}

fn each_row(text: &str, edit: impl Fn(Vec<&str>) -> Vec<String>) -> String {
    text.lines().map(|line| edit(line.split(',').collect()).join(",") + "\n").collect()
}

#[test]
fn another_spelling_gives_the_same_results() {
    let edits: [fn(&str) -> String; 8] = [
        |text| text.replace(',', ";").replace('.', ","),
        |text| text.replace(',', "\t"),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")),
        |text| each_row(text, |cells| cells.iter().map(|cell| format!("\"{cell}\"")).collect()),
        |text| each_row(text, |cells| cells.iter().rev().map(|cell| format!(" {cell}")).collect()),
        |text| text.split_once('\n').map(|(header, rest)| format!("{}\n{rest}", header.to_uppercase())).unwrap(),
        |text| format!("Soundings, June\n\n{}", text.replace("\ndesert", "\n,,,\n\ndesert")),
        |text| {
            let mut lines = Vec::from_iter(text.lines());
            lines.get_mut(1..7).iter_mut().for_each(|ocean| ocean.reverse());
            lines.join("\n")
        },
    ];
    let results = |(sandbox, _): (Sandbox, Printed)| sandbox.read("gridlark-out/levels.csv");
    let expected = results(run_after(str::to_owned, "", 0));
    assert_eq!(results(run_after(str::to_owned, "--batch 1", 0)), expected);
    for (number, edit) in edits.into_iter().enumerate() {
        assert_eq!(results(run_after(edit, "", 0)), expected, "edit {number}");
    }
    assert_mentions(&expected, &["\nmidnight,3,1000.0,0.0,0.0,0.0,0.0\n", "\ndesert,5,960.0,0."]);
}

#[test]
fn a_short_column_does_not_feel_the_longer_ones() {
    let desert = |(sandbox, _): (Sandbox, Printed)| -> Vec<String> {
        let all = ["levels", "surface"].map(|file| sandbox.read(&format!("gridlark-out/{file}.csv"))).concat();
        all.lines().filter(|line| line.starts_with("desert")).map(str::to_owned).collect()
    };
    let without_ocean = |text: &str| text.split_inclusive('\n').filter(|line| !line.starts_with("ocean")).collect();
    assert_eq!(desert(run_after(without_ocean, "", 0)), desert(run_after(str::to_owned, "", 0)));
}

#[test]
fn a_mistake_is_named_with_its_place_and_leaves_no_trace() {
    for (old, new, phrase) in [
        ("400,700,270", "150,700,270", "layers.csv: row 5, column `p_top`: 150.0 should be more than the pressure"),
        (
            "850,1013",
            "850,101300",
            "row 7, column `p_bottom`: 101300.0 should be from 0 to 2000 hPa; if the pressures are in Pa",
        ),
        ("400,700,270", "400,650,270", "row 5, column `p_bottom`: 650.0 should be the `p_top` of the layer below"),
        ("0.009", "-0.009", "layers.csv: row 6, column `humidity`: -0.009 should be from 0 to 0.15"),
        ("0.61", "61", "layers.csv: row 7, column `cloud_fraction`: 61.0 should be a fraction"),
        ("303", "NaN", "layers.csv: row 11, column `temperature`: `NaN` is not a finite number"),
        ("303", "", "layers.csv: row 11, column `temperature`: it is blank"),
        ("303", "30", "row 11, column `temperature`: 30.0 should be from 70 to 400 K"),
        ("desert,100,500", "desert,100,\"500", "row 9, column `p_bottom`: a quote opens here"),
        ("desert,0.1,", ",hPa,hPa\ndesert,0.1,", "layers.csv: row 8, column `name`: it is blank"),
        ("0.61", "\"0,61\"", "row 7, column `cloud_fraction`: `0,61` has a comma"),
        ("8.5", "85", "layers.csv: row 7, column `r_liquid`: 85.0 should be from 0 to 36 µm"),
        ("8.5", "8.5e-6", "row 7, column `r_liquid`: 8.5e-6 should be"),
        ("0.62,1361,0.00042", "0.62,1361,420", "columns.csv: row 3, column `co2`: 420.0 should be"),
        ("0.62,1361", "0.62,1.361", "row 3, column `solar_irradiance`: 1.361 should be 0, or from 10 to 10000 W/m²"),
        ("0.62,1361", "0.62,1361000", "if in mW/m² divide"),
        ("0.0001,12", "0.2,12", "row 6, column `q_liquid`: 0.2 should be from 0 to 0.02 kg/kg; if it is in g/kg"),
        ("q_liquid", "q_liquid (g/m3)", "row 1, column `q_liquid (g/m3)`: `g/m3` is not a unit that it can have"),
        ("humidity", "humidity [%]", "`%` is not a unit that it can have; convert it to one of mol/mol"),
        ("0.87", "30", "columns.csv: row 2, column `mu0`: 30.0 should be a cosine"),
        ("desert,0.62", "dessert,0.62", "the layers of `dessert` are due, but layers.csv has `desert` in row 8"),
        ("ozone", "o3", "layers.csv: its header, in row 1, has no column `ozone`"),
    ] {
        for ending in ["\n", "\r\n"] {
            let (sandbox, printed) = run_after(|text| text.replace(old, new).replace('\n', ending), "", 2);
            assert_mentions(&printed.stderr, &[phrase]);
            assert_eq!(sandbox.list("."), FILES);
        }
    }
    for ending in ["\n", "\r\n", "\r"] {
        let spaced = |text: &str| text.replace("desert,800,960,303", "\n\ndesert,800,960,0").replace('\n', ending);
        assert_mentions(&run_after(spaced, "", 2).1.stderr, &["row 13, column `temperature`"]);
    }
}

#[test]
fn what_would_be_ignored_is_refused() {
    let sandbox = Sandbox::with_columns();
    sandbox.write("winter.csv", sandbox.read("columns.csv"));
    for (arguments, phrase) in [
        ("winter.csv", "name a folder that has columns.csv and layers.csv"),
        ("columns.csv --experiment 2", "is for a NetCDF file"),
        (". --save mu0", "takes no `--save`"),
        (". --format png", "only `csv` and `netcdf`"),
        (". --tables .", "cloud_scaling_direct.csv"),
    ] {
        assert_mentions(&sandbox.run(&format!("solar {arguments} --device reference"), 2).stderr, &[phrase]);
    }
    assert_eq!(sandbox.list("."), ["columns.csv", "layers.csv", "winter.csv"]);
}

#[test]
fn pressures_in_kilopascals_are_refused() {
    let sandbox = Sandbox::with_columns();
    let layers = ["ocean", "desert", "midnight"].map(|name| format!("{name},0,101.3,250,0,0\n")).concat();
    sandbox.write("layers.csv", format!("name,p_top,p_bottom,temperature,humidity,ozone\n{layers}"));
    assert_mentions(&sandbox.run("solar . --device reference", 2).stderr, &["`p_bottom`: 101.3 should be", "kPa"]);
}

#[test]
fn units_in_the_headings_are_obeyed() {
    // Each heading, its unit, and the factor and the offset that take the example's values to that.
    let units = [
        ("solar_irradiance", " (kW/m²)", 1e-3, 0.0),
        ("co2", " [ppmv]", 1e6, 0.0),
        ("albedo_uv_direct", "(%)", 100.0, 0.0),
        ("p_top", " (Pa)", 100.0, 0.0),
        ("p_bottom", " (kPa)", 0.1, 0.0),
        ("temperature", " (°C)", 1.0, -273.15),
        ("humidity", " (g/kg)", 1e3, 0.0),
        ("ozone", " (mg kg-1)", 1e6, 0.0),
        ("cloud_fraction", " (%)", 100.0, 0.0),
        ("q_ice", " (g kg**-1)", 1e3, 0.0),
        ("r_liquid", " (m)", 1e-6, 0.0),
        ("aer_tau_5", " (-)", 1.0, 0.0),
    ];
    let in_units = |text: &str| {
        let headings: Vec<&str> = text.lines().next().unwrap().split(',').collect();
        let convert = |(cell, heading): (&str, &&str)| match (units.iter().find(|it| it.0 == *heading), cell.parse()) {
            (Some((_, unit, ..)), _) if cell == *heading => format!("{cell}{unit}"),
            (Some((.., factor, offset)), Ok::<f64, _>(value)) => (value * factor + offset).to_string(),
            _ => cell.to_owned(),
        };
        each_row(text, |cells| cells.into_iter().zip(&headings).map(convert).collect())
    };
    let [plain, converted] =
        [run_after(str::to_owned, "-q", 0), run_after(in_units, "-q", 0)].map(|(sandbox, printed)| {
            assert_eq!(printed.stderr, "");
            let heating = sandbox.read("gridlark-out/heating.csv");
            heating.split([',', '\n']).filter_map(|cell| cell.parse().ok()).collect::<Vec<f64>>()
        });
    assert!(plain.len() == 36 && plain.iter().zip(&converted).all(|(a, b)| (a - b).abs() < 1e-9), "{converted:?}");
}

#[test]
fn round_off_is_clipped_with_a_warning() {
    let with = |ice: &'static str, sun: &'static str| {
        run_after(move |text| text.replace("0.42,,", &format!("0.42,{ice},")).replace("0.62", sun), "", 0).1
    };
    let (exact, rounded) = (with("0", "1"), with("-1e-12", "1.0000001"));
    assert!(exact.json()["digest"] == rounded.json()["digest"] && !exact.stderr.contains("warning"));
    assert_eq!(rounded.json()["results"]["clipped_values"], 2);
    let phrases = ["`q_ice` was clipped as round-off: -1e-12 in `ocean`", "`mu0` was clipped as round-off: 1.0000001"];
    assert_mentions(&rounded.stderr, &phrases);
}

#[test]
fn a_column_that_ends_at_500_hpa_is_a_warning() {
    let without = |starts: [&'static str; 2]| {
        let is_kept = move |line: &&str| !starts.iter().any(|start| line.starts_with(start));
        run_after(|text| text.split_inclusive('\n').filter(is_kept).collect(), "", 0).1.stderr
    };
    assert_mentions(&without(["desert,500", "desert,800"]), &["warning: `desert` ends at 500 hPa"]);
    assert_mentions(&without(["desert,0.1", "desert,100"]), &["warning: `desert` has its top at 500 hPa"]);
}

#[test]
fn a_low_top_gets_the_air_above_it_and_keeps_its_own_levels() {
    let cut = |text: &str| text.replace("ocean,0.1,30,235,3e-06,1e-05,,,,,\n", "");
    let [whole, added, bare] =
        [run_after(str::to_owned, "", 0), run_after(cut, "", 0), run_after(cut, "--no-air-above", 0)];
    let rows = |(sandbox, _): &(Sandbox, Printed), file: &str, start: &str| -> Vec<String> {
        let text = sandbox.read(&format!("gridlark-out/{file}.csv"));
        text.lines().filter_map(|line| line.strip_prefix(start)).map(str::to_owned).collect()
    };
    let heating = |run, start| rows(run, "heating", start)[0].split(',').next().unwrap().parse::<f64>().unwrap();
    let [with_air, without] = [&added, &bare].map(|run| heating(run, "ocean,1,") / heating(&whole, "ocean,2,"));
    assert!((with_air - 1.0).abs() < 0.01 && without > 1.5, "{with_air} {without}");

    let levels = rows(&added, "levels", "ocean,");
    assert!(levels.len() == 6 && levels[0].starts_with("1,30.0,"), "{levels:?}");
    assert_eq!(rows(&added, "levels", "desert"), rows(&whole, "levels", "desert"));
    assert_eq!([whole, added, bare].map(|(_, it)| it.json()["results"]["columns_with_air_above"].take()), [0, 1, 0]);
}

#[test]
fn an_unknown_heading_is_a_warning_and_a_formula_stays_text() {
    let (sandbox, printed) = run_after(|text| text.replace("q_ice", "qice").replace("desert", "=1+1"), "", 0);
    assert_mentions(&printed.stderr, &["are ignored: `qice` in layers.csv"]);
    assert_mentions(&sandbox.read("gridlark-out/surface.csv"), &["\n'=1+1,"]);
}

#[test]
fn a_batch_too_small_for_the_ranks_names_its_flag() {
    let sandbox = Sandbox::with_columns();
    let Some(mut command) = sandbox.on_ranks(2, "solar . --batch 1 --device cpu") else { return };
    assert_mentions(
        &expect_status(&mut command, 2).stderr,
        &["`--batch` is 1, but each of the 2 ranks needs a column"],
    );
}
