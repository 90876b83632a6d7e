//! A checkpoint knows the equations that made it, and nothing else about their model.

use gridlark::prelude::*;
use gridlark::{Checkpoint, Error, Label, Ranks};
use tempfile::tempdir;

use super::interpreted;

/// What a model declares before its equations, which are the same whatever this is.
type Prelude = fn(&Model);

/// Each state's update has another kind of body, with one of `constants` in it.
fn model(prelude: Prelude, constants: [f64; 6]) -> Model {
    let model = Model::new(Grid::new([4, 3]));
    prelude(&model);
    let names = ["plain", "looped", "swept", "iterated", "columns", "probed"];
    let [plain, looped, swept, iterated, columns, probed] =
        names.map(|name| model.state(name, model.constant(2.0).on(Place::CELLS)));
    let rate = model.parameter("rate", 0.5);
    let [x, y] = model.position();
    let [a, b, c, d, e, f] = constants;
    model.update(plain, rate * plain + a);
    let shrunk = model.repeat_while(50, looped, |it| it.gt(1.0), |it| b * it + rate / (3.0 + x * y));
    model.update(looped, looped.gt(0.0).branch(|| shrunk + x * y, looped));
    let along_x = [Direction::Forwards(Axis::X)];
    model.update(swept, model.sweep(along_x, model.constant(0.0), |sum| c * sum.at([-1, 0]) + 3.0 * swept + x * y));
    model.update(iterated, model.iterate(50, iterated, |it| it.maximum().gt(1.0), |it| d * it * rate));
    let sums = model.columns([Axis::Y], |column| {
        column.fold(0..3, model.constant(0.0), |k, sum| e * sum + 3.0 * column.read(columns, k) + 3.0 * x)
    });
    model.update(columns, columns + sums);
    model.update(probed, probed + f * model.points("probes", &[[1.0, 1.0]]).sample(probed).sum());
    model
}

const USUAL: [f64; 6] = [0.11, 0.12, 0.13, 0.14, 0.15, 0.16];

fn saved(model: &Model) -> (Checkpoint, tempfile::TempDir) {
    let folder = tempdir().unwrap();
    (interpreted(model).start().unwrap().save(folder.path().join("file"), &Label::new("bodies")).unwrap(), folder)
}

#[test]
fn a_changed_update_is_refused_unless_the_label_allows_it() {
    let (checkpoint, _folder) = saved(&model(|_| {}, USUAL));
    for (index, name) in ["plain", "looped", "swept", "iterated", "columns", "probed"].into_iter().enumerate() {
        let mut constants = USUAL;
        constants[index] = 0.2;
        let program = interpreted(&model(|_| {}, constants));
        assert_eq!(checkpoint.changed_equations(&program.start().unwrap()), [name]);
        let refusal = program.start().unwrap().restore(&checkpoint, &Label::new("bodies")).unwrap_err();
        let reason = format!("other equations for `{name}`");
        assert!(matches!(&refusal, Error::ForeignCheckpoint(why) if why.ends_with(&reason)), "{refusal}");
        program.start().unwrap().restore(&checkpoint, &Label::new("bodies").allow_changed_equations()).unwrap();
    }
}

#[test]
fn nothing_but_the_updates_counts() {
    let (checkpoint, _folder) = saved(&model(|_| {}, USUAL));
    let preludes: [Prelude; 4] = [
        // The bodies' constants and expressions then exist beforehand, and in another order.
        |model| {
            let [x, y] = model.position();
            let sum = USUAL
                .into_iter()
                .rev()
                .chain([3.0, 1.0, 0.0])
                .fold(x * y + 3.0 * x, |sum, constant| sum + constant * y);
            model.output("early", sum);
        },
        |model| _ = model.parameter("first", 1.0),
        |model| _ = model.state("extra", 0.15),
        |model| {
            model.require(model.step().lt(9), "too late");
            model.stop_when(model.step().gt(7));
        },
    ];
    for (number, prelude) in preludes.into_iter().enumerate() {
        let mut program = interpreted(&model(prelude, USUAL));
        program.set("rate", 0.75).unwrap();
        assert_eq!(checkpoint.changed_equations(&program.start().unwrap()), [""; 0], "{number}");
    }
}

/// If this fails, checkpoints of unchanged models would be refused. Raise the scheme, and then change the numbers here.
#[test]
fn fingerprints_change_only_with_their_scheme() {
    let (checkpoint, _folder) = saved(&model(|_| {}, USUAL));
    let bytes = std::fs::read(checkpoint.path()).unwrap();
    let header: serde_json::Value = serde_json::from_slice(bytes.split(|&byte| byte == b'\n').nth(1).unwrap()).unwrap();
    let all = header["arrays"].as_array().unwrap().iter().filter_map(|array| array["equation"].as_str());
    let sum = all.fold(0_u64, |sum, text| sum.wrapping_add(u64::from_str_radix(text, 16).unwrap()));
    assert_eq!((header["equation_scheme"].as_u64(), format!("{sum:016x}").as_str()), (Some(2), "30bff6ee50a01553"));
}

#[test]
fn a_file_that_cannot_tell_is_accepted() {
    let (checkpoint, _folder) = saved(&model(|_| {}, USUAL));
    let (bytes, other) = (std::fs::read(checkpoint.path()).unwrap(), interpreted(&model(|_| {}, [0.2; 6])));
    let (lines, data) = bytes.split_at(super::refusals::header_length(&bytes));
    let text = std::str::from_utf8(&lines[..lines.len() - 17]).unwrap();
    for (from, to) in
        [(r#"_scheme":2"#, r#"_scheme":9"#), ("equation", "anything"), (r#"numerics":1"#, r#"numerics":9"#)]
    {
        std::fs::write(checkpoint.path(), super::refusals::sealed(text.replace(from, to).as_bytes(), data)).unwrap();
        let checkpoint = Checkpoint::open(checkpoint.path(), &Ranks::alone()).unwrap();
        other.start().unwrap().restore(&checkpoint, &Label::new("bodies")).unwrap();
    }
}

#[test]
fn a_state_that_release_1_saved_all_nan_opens_but_does_not_pass_for_a_result() {
    let (model, label) = (Model::new(Grid::new([3])), Label::new("blown"));
    let u = model.state("u", model.constant(1.0).on(Place::CELLS));
    model.update(u, 2.0 * u);
    let (program, folder) = (interpreted(&model), tempfile::tempdir().unwrap());
    let (mut simulation, path) = (program.start().unwrap(), folder.path().join("blown"));
    simulation.write("u", &[f64::NAN; 3]).unwrap();
    let written_so = simulation.save(&path, &label).unwrap();
    program.start().unwrap().restore(&written_so, &label).unwrap().run(1).unwrap();

    let bytes = std::fs::read(&path).unwrap();
    let (lines, data) = bytes.split_at(super::refusals::header_length(&bytes));
    let text = std::str::from_utf8(&lines[..lines.len() - 17]).unwrap().replace("equation", "anything");
    std::fs::write(&path, super::refusals::sealed(text.as_bytes(), data)).unwrap();
    let mut resumed =
        program.start().unwrap().restore(&Checkpoint::open(&path, &Ranks::alone()).unwrap(), &label).unwrap();
    assert!(resumed.read::<f64>("u").unwrap().iter().all(|u| u.is_nan()));
    for error in [resumed.run(1).unwrap_err(), resumed.digest().unwrap_err()] {
        assert!(error.to_string().starts_with("step 0: `u` is NaN at (0)"), "{error}");
    }
}
