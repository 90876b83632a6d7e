//! A checkpoint gives back every bit, whatever wrote it and whatever reads it, or else it is refused.

mod equations;
mod refusals;

use std::fs;
use std::path::{Path, PathBuf};

use gridlark::prelude::*;
use gridlark::{Checkpoint, ClusterLayout, Error, Label, Ranks, Result};
use tempfile::tempdir;

use crate::common::mpi::on_ranks;
use crate::common::unoptimised::{Compilers, has_run_unoptimised};
use crate::common::{self, if_installed};

/// Written by the first release, after 3 steps of [`menagerie`] at a `rate` of 0.375. It must never be replaced.
const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/library/checkpoint/format-1.ckpt");

fn grid() -> Grid {
    Grid::new([7, 6]).spanning([-1.0..2.5, 0.0..0.6]).periodic_along(Axis::X)
}

/// A state of every type and in every place, a cycle of two steps, and a reduction that feeds a field.
fn menagerie(grid: Grid) -> Model {
    let model = Model::new(grid);
    let ([x, y], [node_x, node_y]) = (model.position(), model.node_position());
    let (heat, wind) = (model.state("heat", x + 3.0 * y), model.state("wind", (node_x * node_y).to_f32()));
    let count = model.state("count", model.index(Axis::X) - 5 * model.index(Axis::Y));
    let (is_lit, profile) = (model.state("is_lit", x.lt(y)), model.state("profile", y));
    let _ = model.state("holes", x.lt(0.0).select(f64::NAN, y.lt(0.1).select(f64::NEG_INFINITY, -0.0)));
    let probes = model.points("probes", &[[0.3, 0.2], [2.0, 0.45]]);
    let (dose, peak) = (model.point_values("dose", probes, &[1.0, 2.0]), model.state("peak", 0.0));

    let (rate, walled) = (model.parameter("rate", 0.25), heat.edges(Edge::mirror()));
    let drift = model.cycle([walled.at([1, 0]), walled.at([0, -1])]);
    model.update(heat, heat + rate * (drift - heat) / heat.maximum() + is_lit.select(0.01 * profile, 0.0));
    model.update(wind, 0.7 * wind + 0.1);
    model.update(count, 3 * count.at([-1, 0]) + model.parameter("bonus", 1_i64));
    model.update(is_lit, is_lit.at([1, 0]));
    model.update(profile, 0.9 * profile);
    model.update(dose, dose + probes.sample(heat));
    model.update(peak, heat.maximum());
    let _ = model.advance_time(0.1);
    model
}

fn label() -> Label {
    Label::new("menagerie").setting("walls", "mirror").note("author", "a \"test\"\n")
}

fn interpreted(model: &Model) -> Program {
    Program::compile(model, Cluster::alone(Device::reference())).unwrap()
}

fn after(program: &Program, steps: u64) -> Simulation {
    let mut simulation = program.start().unwrap();
    simulation.set("rate", 0.375).unwrap();
    simulation.run(steps).unwrap();
    simulation
}

fn restored(program: &Program, path: impl AsRef<Path>) -> Result<Simulation> {
    program.start()?.restore(&Checkpoint::open(path, program.cluster().ranks())?, &label())
}

fn cluster(ranks: &Ranks, devices: &str, blocks: &[usize]) -> Cluster {
    let mut layout = ClusterLayout::default();
    (layout.devices, layout.blocks, layout.threads) = (vec![devices.to_owned()], Some(blocks.to_vec()), Some(1));
    Cluster::open(ranks, &layout).unwrap()
}

/// `program` must write the interpreter's bytes to `shared`, and go on from them to the interpreter's digest.
fn assert_round_trip(model: &Model, program: &Program, shared: &Path) {
    let (own, mut unbroken) = (tempdir().unwrap(), after(&interpreted(model), 3));
    let expected = unbroken.save(own.path().join("expected"), &label()).unwrap();
    after(program, 3).save(shared, &label()).unwrap();
    assert!(fs::read(shared).unwrap() == fs::read(expected.path()).unwrap(), "{program:?}");

    // It has stepped before, so its halos and what it carries from step to step are stale.
    let checkpoint = Checkpoint::open(shared, program.cluster().ranks()).unwrap();
    let mut resumed = program.start().unwrap();
    resumed.run(2).unwrap();
    let mut resumed = resumed.restore(&checkpoint, &label()).unwrap();
    assert_eq!((resumed.step(), resumed.time()), (3, unbroken.time()));
    resumed.run(4).and(unbroken.run(4)).unwrap();
    assert_eq!(resumed.digest().unwrap(), unbroken.digest().unwrap(), "{program:?}");
}

/// A folder that all ranks know by the same name, and that goes when the first drops it.
fn shared_folder(ranks: &Ranks) -> (PathBuf, Option<tempfile::TempDir>) {
    let [number] = ranks.greatest([fastrand::u64(..)]);
    let name = format!("gridlark-{number:x}");
    let guard = ranks.is_first().then(|| tempfile::Builder::new().prefix(&name).rand_bytes(0).tempdir().unwrap());
    ranks.all(true);
    (std::env::temp_dir().join(name), guard)
}

#[test]
fn every_device_writes_the_same_bytes_and_resumes_mid_cycle() {
    if has_run_unoptimised(Compilers::All) {
        return;
    }
    let (folder, model) = (tempdir().unwrap(), menagerie(grid()));
    let others = if_installed(Device::open("opencl")).into_iter().chain(common::cuda_if_present());
    let blocks = cluster(&Ranks::alone(), "cpu,cpu", &[2, 1]);
    for cluster in
        [Device::reference(), Device::cpu().unwrap()].into_iter().chain(others).map(Cluster::from).chain([blocks])
    {
        assert_round_trip(&model, &Program::compile(&model, cluster).unwrap(), &folder.path().join("new/folder/file"));
    }
    model.set_precision(Precision::F32);
    assert_round_trip(&model, &Program::compile(&model, Device::cpu().unwrap()).unwrap(), &folder.path().join("f32"));
}

#[test]
fn ranks_share_one_file_and_every_error() {
    if has_run_unoptimised(Compilers::All) {
        return;
    }
    on_ranks(&[4], |ranks| {
        let ((folder, _guard), model) = (shared_folder(&ranks), menagerie(grid()));
        let (program, path) = (Program::compile(&model, cluster(&ranks, "cpu", &[2, 2])).unwrap(), folder.join("file"));
        assert_round_trip(&model, &program, &path);

        let private = tempdir().unwrap();
        let unshared = after(&program, 0).save(private.path().join("file"), &label()).unwrap_err();
        assert!(unshared.to_string().contains("a folder that all ranks share"), "{unshared}");
        assert_eq!(private.path().read_dir().unwrap().count(), 0);

        if ranks.all(true) && ranks.is_first() {
            // The last value of `heat`, which only the last rank reads.
            let mut bytes = fs::read(&path).unwrap();
            let position = refusals::header_length(&bytes) + 16 + 8 * 41;
            bytes[position] ^= 1;
            fs::write(&path, bytes).unwrap();
        }
        ranks.all(true);
        let refusal = restored(&program, &path).unwrap_err();
        assert!(matches!(&refusal, Error::DamagedCheckpoint(why) if why.contains("`heat`")), "{refusal}");
        ranks.all(true);
    });
}

#[test]
fn a_field_of_many_pieces_keeps_its_order() {
    let (folder, model) = (tempdir().unwrap(), Model::new(Grid::new([300, 1000, 2])));
    let [x, y, z] = [Axis::X, Axis::Y, Axis::Z].map(|axis| model.index(axis));
    let position = model.state("position", x + 300 * (y + 1000 * z));
    model.update(position, position + 1);
    let program = interpreted(&model);
    let mut simulation = program.start().unwrap();
    simulation.run(1).unwrap();
    let checkpoint = simulation.save(folder.path().join("file"), &label()).unwrap();

    let bytes = fs::read(checkpoint.path()).unwrap();
    assert!(bytes[bytes.len() - 8 * 600_000..].as_chunks().0.iter().map(|&it| i64::from_le_bytes(it)).eq(1..=600_000));
    assert_eq!(restored(&program, checkpoint.path()).unwrap().digest().unwrap(), simulation.digest().unwrap());
}

#[test]
fn the_first_format_still_opens() {
    let checkpoint = Checkpoint::open(FORMAT_1, &Ranks::alone()).unwrap();
    assert_eq!((checkpoint.step(), checkpoint.note("author")), (3, Some("a \"test\"\n")));
    let program = interpreted(&menagerie(grid()));
    let mut simulation = restored(&program, FORMAT_1).unwrap();
    assert_eq!((simulation.digest().unwrap(), simulation.get::<f64>("rate").unwrap()), (0x2eda_daed_02b2_e11e, 0.375));
    // If this fails, some operation has changed its bits, and the version of the numerics must be raised.
    assert_eq!(after(&program, 3).digest().unwrap() == simulation.digest().unwrap(), checkpoint.has_same_numerics());
}
