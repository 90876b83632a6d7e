//! The generated kernels: their text, and what they share between sizes.

use std::io::Write;
use std::process::{Command, Stdio};

use gridlark::prelude::*;
use gridlark::{Choices, ClusterLayout};

use crate::common::if_installed;

/// It has constants that come from the size, edges, a source term that depends on the position, and a total.
fn diffusion([width, height]: [usize; 2]) -> Model {
    let model = Model::new(Grid::new([width, height]));
    let ([x, _], spacing) = (model.position(), 1.0 / width as f64);
    let u = model.state("u", x.lt(width as f64 / 3.0).select(1.0, 0.0).on(Place::CELLS));
    let t = u.edges(Edge::mirror());
    let laplacian = (t.at([1, 0]) + t.at([-1, 0]) + t.at([0, 1]) + t.at([0, -1]) - 4.0 * u) / (spacing * spacing);
    model.update(u, u + 0.2 * spacing * spacing * laplacian + (x * spacing).sin());
    model.record("total", u.sum());
    model
}

fn life([width, height]: [usize; 2]) -> Model {
    let model = Model::new(Grid::new([width, height]).periodic());
    let alive = model.state("alive", model.random(0).lt(0.3));
    let around = [[1, 0], [-1, 0], [0, 1], [0, -1]].map(|offset| alive.at(offset).select(1, 0));
    model.update(alive, around.into_iter().sum::<Int>().eq(2));
    model
}

fn gauss_seidel([width, height]: [usize; 2]) -> Model {
    let model = Model::new(Grid::new([width, height]));
    let u = model.state("u", model.random(0));
    let directions = [Axis::X, Axis::Y].map(Direction::Forwards);
    model.update(u, model.sweep(directions, model.constant(0.0), |new| u + 0.3 * (new.at([-1, 0]) + new.at([0, -1]))));
    model
}

fn mandelbrot([width, height]: [usize; 2]) -> Model {
    let model = Model::new(Grid::new([width, height]));
    let c = model.state("c", model.random(0));
    model.update(c, model.repeat_while(1000, c, |z| z.lt(2.0), |z| z * z + c + 0.3));
    model
}

type ModelOfSize = fn([usize; 2]) -> Model;
const MODELS: [(&str, ModelOfSize); 4] =
    [("diffusion", diffusion), ("life", life), ("Gauss-Seidel", gauss_seidel), ("Mandelbrot", mandelbrot)];

fn source(model: &Model, cluster: impl Into<Cluster>, choices: &str) -> String {
    Program::explain(model, cluster, &choices.parse().unwrap()).unwrap().source
}

fn after(pass: &str, model: &Model, device: Device, choices: &str) -> String {
    let passes = Program::explain_passes(model, device, &choices.parse().unwrap()).unwrap();
    passes.into_iter().find(|it| it.pass == pass).unwrap().text
}

/// Each list of sizes lies on one side of any machine's last cache.
#[test]
fn grids_of_one_class_have_one_text_on_a_cpu() {
    let in_cache = [[64, 64], [100, 200], [128, 128], [231, 177], [256, 256], [300, 120]];
    let beyond_cache = [[40_000, 40_000], [32_768, 65_536], [50_001, 33_333]];
    for (name, model) in MODELS {
        for sizes in [&in_cache[..], &beyond_cache] {
            let text = |size| source(&model(size), Device::cpu_with_threads(2).unwrap(), "in_place=off");
            let expected = text(sizes[0]);
            sizes.iter().for_each(|&size| assert!(text(size) == expected, "{name} at {size:?}"));
        }
    }
}

/// Nothing reads beyond the high edges, except for the last lanes of a row that is no whole number of vectors.
#[test]
fn tiles_test_the_same_edges_at_every_size() {
    let [whole, ragged] = [[640, 480], [431, 277]].map(|size| {
        let model = Model::new(Grid::new(size).periodic());
        let u = model.state("u", model.random(0));
        model.update(u, u.at([-1, 0]) - u.at([0, -1]));
        source(&model, Device::cpu().unwrap(), "ghosts=off,steps_per_pass=1,streaming=off,prefetch=off")
    });
    assert!(whole.contains("is_above") && whole == ragged);
}

#[test]
fn grids_with_one_plan_have_one_text_on_a_gpu() {
    let Some(device) = if_installed(Device::open("opencl")) else { return };
    let choices = "lanes=1,strip_size=64x8,sweep_tile=64x1,fold_sizes=off,steps_per_pass=2";
    for (name, model) in MODELS {
        let text = |size| source(&model(size), device.clone(), choices);
        let expected = text([300, 200]);
        [[431, 277], [640, 480], [512, 512]]
            .into_iter()
            .for_each(|size| assert!(text(size) == expected, "{name} at {size:?}"));
    }
}

#[test]
fn blocks_of_unlike_sizes_have_one_text() {
    let [equal, unequal] = [vec![1.0; 4], vec![1.0, 2.3, 0.7, 1.4]].map(|shares| {
        let mut layout = ClusterLayout::default();
        (layout.devices, layout.blocks) = (vec!["cpu".to_owned()], Some(vec![1, 4]));
        layout.shares = gridlark::Shares::Given(shares);
        Program::explain(
            &diffusion([300, 1000]),
            Cluster::imagine(4, &layout).unwrap(),
            &"steps_per_pass=1,overlap=off".parse().unwrap(),
        )
    });
    let [equal, unequal] = [equal, unequal].map(Result::unwrap);
    assert!(equal.block_cells != unequal.block_cells && equal.source == unequal.source);
}

#[test]
fn sizes_can_be_folded_into_the_text() {
    let [one, other] =
        [[300, 200], [431, 277]].map(|size| source(&diffusion(size), Device::cpu().unwrap(), "fold_sizes=on"));
    assert!(one != other && !one.contains("uniforms["), "{one}");
}

#[test]
fn only_a_large_grid_with_planes_has_its_size_folded_on_a_cpu() {
    let folds = |cells: &[usize]| {
        let model = Model::new(Grid::new(cells).periodic());
        let u = model.state("u", model.random(0));
        model.update(u, u.along(Axis::Y, 1) - u);
        let plan = Program::explain(&model, Device::cpu().unwrap(), &Choices::default()).unwrap();
        plan.choices.to_string().contains("fold_sizes=on")
    };
    assert_eq!([folds(&[32, 32, 32]), folds(&[16384, 16384]), folds(&[640, 640, 640])], [false, false, true]);
}

#[test]
fn a_bool_takes_a_byte() {
    let plan =
        Program::explain(&life([2048, 2048]), Device::cpu_with_threads(1).unwrap(), &Choices::default()).unwrap();
    let per_cell = plan.memory_bytes as f64 / plan.cells as f64;
    assert!((2.0..2.5).contains(&per_cell), "a state and its new value take {per_cell} bytes");
}

#[test]
fn the_code_of_every_routine_compiles_from_one_text() {
    let model = Model::new(Grid::new([64, 64]).periodic());
    let u = model.state("u", model.random(0));
    model.update(u, model.iterate(9, u, |it| it.sum().gt(1.0), |it| 0.5 * it.at([1, 0])));
    let text = source(&model, Device::cpu().unwrap(), "");
    let routines = text.matches("#if ROUTINE ==").count();
    assert_eq!(routines, 3);
    for routine in 0..routines {
        let mut command = Command::new("cc");
        command.args(["-march=native", "-fsyntax-only", &format!("-DROUTINE={routine}"), "-xc", "-"]);
        let mut compiler = command.stdin(Stdio::piped()).spawn().unwrap();
        compiler.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
        assert!(compiler.wait().unwrap().success());
    }
}

/// Two stages, so that one keeps rows for the other.
fn smoothed_twice() -> Model {
    let model = Model::new(Grid::new([256, 256]).periodic());
    let u = model.state("u", model.random(0));
    let across = (u.at([-1, 0]) + u.at([1, 0])).sqrt();
    model.update(u, 0.3 * (across.at([0, -1]) + across.at([0, 1])));
    model
}

#[test]
fn a_stencil_on_a_cpu() {
    let choices = "lanes=2,steps_per_pass=1,ghosts=on,streaming=off,prefetch=off";
    insta::assert_snapshot!(after("kernels", &smoothed_twice(), Device::cpu_with_threads(1).unwrap(), choices));
}

#[test]
fn a_stencil_on_a_gpu() {
    let Some(device) = if_installed(Device::open("opencl")) else { return };
    let choices = "lanes=1,steps_per_pass=1,ghosts=on,strip_size=64x16,guards=on,unroll=1,window_rows=0";
    let kernels = after("kernels", &smoothed_twice(), device, choices);
    insta::assert_snapshot!(kernels.split("\n\n").find(|kernel| kernel.contains("k0_strips")).unwrap());
}
