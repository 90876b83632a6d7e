//! Names, units and titles stay text in every file, whatever characters they have.

use gridlark::prelude::*;
use gridlark_app::{Case, Options, Result, Run};
use serde_json::json;

use crate::sandbox::{Sandbox, assert_says};

const TITLE: &str = "a \"lake\", <&>\né";
const UNIT: &str = "°C, \"<m>\" &\n]]>";
const SCALARS: [&str; 2] = ["=sum(a,\"b\")\r\n", "bell\u{7}<"];

/// One is too long for the name of a file. `a b` and `a,b` would be the same there.
fn fields() -> [String; 6] {
    ["a b", "\"θ\",\t<&>'\n../é", "*#", "<AppendedData", &"ρ".repeat(300), "a,b"].map(str::to_owned)
}

/// The program, which saves so many of the fields. Each value is its number.
pub fn run(count: usize, options: &Options) -> Result<()> {
    let (model, fields) = (Model::new(Grid::new([3, 2])), fields());
    let fields = Vec::from_iter(fields[..count].iter().map(String::as_str));
    for (number, name) in (0..).zip(&fields) {
        let _ = model.state(name, model.constant(f64::from(number)).on(Place::CELLS));
    }
    for (number, name) in (0..).zip(SCALARS) {
        let _ = model.state(name, f64::from(number));
    }
    fields.iter().chain(&SCALARS).chain(&["x"]).for_each(|name| model.set_unit(name, UNIT));
    let case = Case::new(TITLE).fields(&fields).diagnostics(&SCALARS).setting(UNIT, TITLE);
    let inputs = ["north/case #1.txt", "south/case #1.txt", "*"];
    let case = inputs.into_iter().fold(case, |case, path| case.input_file(path, path));
    let mut run = Run::start(case.steps(1), &model, options)?;
    run.begin_steps();
    run.advance_to(run.last_step())?;
    run.finish()?.print()
}

#[test]
fn python_finds_every_name_after_a_resumed_run() {
    let sandbox = Sandbox::new();
    sandbox.run("--odd-names 5 --out out --format vtk,netcdf,npy --every 1 --checkpoint-every 1", 0);
    sandbox.run("--odd-names 5 --out out --resume --steps 2", 0);
    assert_eq!(sandbox.read("out/diagnostics.csv").lines().next(), Some("step,time,_sum_a__b____,bell__"));
    let given = json!({"title": TITLE, "unit": UNIT, "fields": fields()[..5], "scalars": SCALARS});
    sandbox.write("given.json", &given.to_string());
    sandbox.read_in_python(&[["names", "out"]]);
}

#[test]
fn inputs_of_one_name_are_kept_apart_and_moved_aside_with_the_pictures() {
    let sandbox = Sandbox::new();
    sandbox.write("out/inputs/mine.txt", "");
    sandbox.run("--odd-names 2 --out out", 0);
    assert_eq!(sandbox.read("out/inputs/case _1.txt"), "north/case #1.txt");
    assert_eq!(sandbox.read("out/inputs/2-case _1.txt"), "south/case #1.txt");
    let mut written = sandbox.names("out");
    assert!(written.iter().any(|name| name == "_θ________.._é.png"), "{written:?}");
    written.retain(|name| name != "inputs/mine.txt");
    sandbox.run("--odd-names 1 --out out", 0);
    assert_eq!(sandbox.names("out/earlier-1"), written);
}

#[test]
fn two_names_that_would_be_the_same_in_files_are_refused() {
    let sandbox = Sandbox::new();
    assert_says(&sandbox.run("--odd-names 6", 2), "would both be named `a_b`");
    assert!(sandbox.names("").is_empty());
}
