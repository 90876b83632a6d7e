//! Models that are as deep, wide and far-reaching as they may be, and those that are more so.

use std::process::Command;
use std::{env, thread};

use gridlark::Choices;
use gridlark::prelude::*;

use crate::common::{compiled, complaint, everywhere, if_installed, interpreted};

/// Has the calling test run `body` in a process with 2 GB of data and a minute of processor time, on a small stack.
fn capped(body: fn()) {
    const MARK: &str = "GRIDLARK_TEST_IS_CAPPED";
    if env::var_os(MARK).is_some() {
        return thread::Builder::new().stack_size(512 << 10).spawn(body).unwrap().join().unwrap();
    }
    let mut command = Command::new("sh");
    command.args(["-c", "ulimit -d 2000000 && ulimit -t 60 && exec \"$@\"", "sh"]).arg(env::current_exe().unwrap());
    let output = command.args([thread::current().name().unwrap(), "--exact"]).env(MARK, "1").output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success() && stdout.contains("1 passed"), "{}\n{stdout}{stderr}", output.status);
}

/// Its state `u` starts as the index along x.
fn updating(next: impl FnOnce(&Model, Real) -> Real) -> Model {
    let model = Model::new(Grid::new([4, 2]).periodic_along(Axis::X));
    let u = model.state("u", model.index(Axis::X).to_real().on(Place::CELLS));
    model.update(u, next(&model, u));
    model
}

fn first_row(mut simulation: Simulation) -> Vec<f64> {
    simulation.run(1).unwrap();
    simulation.read_box("u", &[0..4, 0..1]).unwrap()
}

fn chain(start: Real, length: u32) -> Real {
    (0..length).fold(start, |sum, _| sum + 1.0)
}

fn branches(_: &Model, u: Real, inner: &dyn Fn(Real) -> Real) -> Real {
    u.ge(0.0).branch(|| inner(u + 1.0), u)
}

fn loops(model: &Model, u: Real, inner: &dyn Fn(Real) -> Real) -> Real {
    model.repeat_at_most(1, u, |u| u.ge(0.0), |u| inner(u + 1.0))
}

fn iterations(model: &Model, u: Real, inner: &dyn Fn(Real) -> Real) -> Real {
    model.iterate_at_most(1, u, |u| u.ge(0.0).all(), |u| inner(u + 1.0))
}

type Level = fn(&Model, Real, &dyn Fn(Real) -> Real) -> Real;

fn nested(model: &Model, u: Real, level: Level, depth: usize) -> Real {
    if depth == 0 { u } else { level(model, u, &|u| nested(model, u, level, depth - 1)) }
}

#[test]
fn deep_and_wide_expressions_need_little_stack() {
    capped(|| {
        const LENGTH: u32 = 10_000;
        let forms: [fn(&Model, Real) -> Real; 6] = [
            |_, u| chain(u, LENGTH),
            |_, u| (0..LENGTH / 2).fold(u, |sum, _| (sum + 2.0).at([1, 0])),
            |model, u| u + chain(model.parameter("zero", 0.0), LENGTH),
            |_, u| u.ge(0.0).branch(|| chain(u, LENGTH), u),
            |model, u| model.columns([], |_| chain(u, LENGTH)),
            |_, u| {
                let mut terms: Vec<Real> = (1..=LENGTH).map(|k| u.lt(f64::from(3 + k)).select(1.0, 0.0)).collect();
                while terms.len() > 1 {
                    terms = terms.chunks(2).map(|pair| pair.iter().copied().reduce(|a, b| a + b).unwrap()).collect();
                }
                u + terms[0]
            },
        ];
        for model in forms.map(updating) {
            assert_eq!(first_row(interpreted(&model)), [10_000.0, 10_001.0, 10_002.0, 10_003.0]);
            assert!(!Program::explain(&model, Device::cpu().unwrap(), &Choices::default()).unwrap().source.is_empty());
        }
    });
}

#[test]
fn loops_that_must_converge_nest_as_deep_as_any() {
    capped(|| {
        let levels: [Level; 2] = [
            |model, u, inner| model.repeat_while(9, u, |u| u.lt(10.0), |u| inner(u + 1.0)),
            |model, u, inner| model.iterate(9, u, |u| u.lt(10.0).any(), |u| inner(u + 1.0)),
        ];
        for level in levels {
            let model = updating(|model, u| nested(model, u, level, 32));
            // Each level adds 1 on the way in, and the first that is entered with 10 ends them all.
            assert_eq!(first_row(interpreted(&model))[0], 10.0);
            assert!(Program::explain(&model, Device::cpu().unwrap(), &Choices::default()).is_ok());
        }
    });
}

#[test]
fn drivers_do_not_compile_on_the_callers_stack() {
    capped(|| {
        let model = Model::new(Grid::new([4, 2]));
        let u = model.state("u", model.constant(0.0).on(Place::CELLS));
        model.update(
            u,
            model.sweep([Direction::Forwards(Axis::X)], model.constant(0.0), |earlier| {
                chain(earlier.at([-1, 0]) + u, 600)
            }),
        );
        assert_ne!(if_installed(Program::check_cuda(&model, "sm_90", &Choices::default())), Some(0));
    });
}

#[test]
fn a_kernel_with_more_fields_than_a_gpu_takes_is_refused() {
    let model = updating(|model, u| {
        let inputs: Vec<Real> = (0..510).map(|number| model.state(&format!("input{number}"), u)).collect();
        model.columns([], |_| inputs.into_iter().sum())
    });
    let refusal = Program::check_cuda(&model, "sm_90", &Choices::default()).unwrap_err().to_string();
    assert!(refusal.contains("uses 511 fields, and a kernel on this device takes 507"), "{refusal}");
}

#[test]
fn a_kernel_with_as_many_fields_as_opencl_takes_still_gets_its_sizes() {
    let model = updating(|model, u| {
        let inputs: Vec<Real> = (0..122).map(|number| model.state(&format!("input{number}"), u)).collect();
        model.columns([], |_| inputs.into_iter().sum())
    });
    for simulation in everywhere(&model) {
        assert_eq!(first_row(simulation), [0.0, 122.0, 244.0, 366.0]);
    }
}

#[test]
fn loops_and_branches_nest_32_deep() {
    capped(|| {
        for (level, is_in_column) in [(branches as Level, false), (loops, false), (iterations, false), (loops, true)] {
            let model = |depth| match is_in_column {
                true => updating(|model, u| model.columns([], |_| nested(model, u, level, depth))),
                false => updating(|model, u| nested(model, u, level, depth)),
            };
            assert_eq!(first_row(interpreted(&model(32))), [32.0, 33.0, 34.0, 35.0]);
            assert!(Program::explain(&model(32), Device::cpu().unwrap(), &Choices::default()).is_ok());
            assert!(complaint(&model(33)).contains("nested at most 32 deep"));
        }
    });
}

#[test]
fn a_runaway_model_is_refused_before_it_fills_the_memory() {
    capped(|| {
        assert!(complaint(&updating(|_, u| chain(u, 30_000_000))).contains("at most 250000 operations"));
        let expanded = updating(|_, u| (0..100_000).fold(u, |power, _| power.powf(u)));
        assert!(complaint(&expanded).contains("at most 250000 operations"));
        let named = updating(|model, u| (0..100_000).fold(u, |sum, k| sum + model.parameter(&format!("p{k}"), 1.0)));
        assert!(complaint(&named).contains("at most 4096 states"));
    });
}

#[test]
fn the_furthest_reads_are_right_or_refused() {
    capped(|| {
        let cpu = Device::cpu_with_threads(1).unwrap();
        let model = updating(|_, u| u.at([65535, 0]) + u.edges(Edge::mirror()).at([0, -65536]));
        assert_eq!(first_row(interpreted(&model)), [3.0, 1.0, 3.0, 5.0]);
        let model = updating(|_, u| u.at([65535, 0]));
        assert_eq!(first_row(compiled(&model, &cpu, "")), [3.0, 0.0, 1.0, 2.0]);
        assert!(complaint(&updating(|_, u| u.at([65537, 0]))).contains("at most 65536 points"));

        // The padding for these would not fit any machine, nor its size 64 bits.
        let model = Model::new(Grid::new([4, 4, 4]).periodic());
        let u = model.state("u", model.constant(1.0).on(Place::CELLS));
        model.update(u, (0..300).fold(u, |u, _| (u.at([65535; 3]) + u.at([-65535; 3])).sqrt()));
        assert!(matches!(Program::compile(&model, cpu), Err(gridlark::Error::OutOfMemory { .. })));
    });
}

#[test]
#[ignore = "it needs a device with 40 GB"]
fn a_field_may_have_more_cells_than_32_bits_count() {
    const STEPS: usize = 3;
    let name = env::var("GRIDLARK_TEST_DEVICE").unwrap_or_else(|_| "auto".to_owned());
    for shape in [&[(1 << 31) + 1001][..], &[50_001, 46_003], &[250, 8_600_001], &[1321, 1319, 1323]] {
        let (model, count) = (Model::new(Grid::new(shape)), shape.iter().product::<usize>() as i64);
        // Each cell starts with its own number, and then takes that of the next cell along the diagonal.
        let number = |moved: usize| {
            let index = |axis: usize| (model.index(Axis::ALL[axis]) + moved as i64).min(shape[axis] as i64 - 1);
            (0..shape.len()).rev().fold(model.constant(0), |number, axis| number * shape[axis] as i64 + index(axis))
        };
        let u = model.state("u", number(0));
        model.update(u, u.edges(Edge::clamp()).at(vec![1; shape.len()]));
        model.output("total", u.sum());
        model.output("right", u.eq(number(STEPS)).count());

        let mut simulation = compiled(&model, Device::open(&name).unwrap(), "");
        assert_eq!(simulation.get::<i64>("total").unwrap(), count * (count - 1) / 2, "{shape:?}");
        simulation.run(STEPS as u64).unwrap();
        assert_eq!(simulation.get::<i64>("right").unwrap(), count, "{shape:?}");
        let near_the_end: Vec<_> = shape.iter().map(|cells| cells - STEPS - 1..cells - STEPS).collect();
        assert_eq!(simulation.read_box::<i64>("u", &near_the_end).unwrap(), [count - 1], "{shape:?}");
    }
}

#[test]
fn names_never_reach_generated_code() {
    let model = updating(|model, u| {
        let other = model.state("*/ #error \"naïve\" \\\n", u + model.parameter("naïve; int", 1.0));
        model.require(u.is_finite(), "naïve %s */");
        model.output("naïve sum", other.sum());
        other
    });
    let source = Program::explain(&model, Device::cpu().unwrap(), &Choices::default()).unwrap().source;
    assert!(!source.contains("naïve"));
    assert_eq!(first_row(compiled(&model, Device::cpu().unwrap(), "")), [1.0, 2.0, 3.0, 4.0]);
}
