//! A seismic shot: sound from a buried source crosses two layers of rock, and a line of receivers records it.
//!
//! The scheme is of second order in time and eighth order in space. Units are metres and seconds.

use std::f64::consts::PI;
use std::fs;
use std::path::Path;
use std::process::ExitCode;

use gridlark::prelude::*;
use gridlark_app::clap::{self, Parser};
use gridlark_app::{App, Case, Error, Options, Result, Run, agree};

const SIDE: f64 = 1000.0;
const SPEEDS: [f64; 2] = [1500.0, 2500.0];
const INTERFACE_HEIGHT: f64 = 350.0;
const SOURCE: [f64; 3] = [300.0, 500.0, 650.0];
const PEAK_FREQUENCY: f64 = 15.0;
/// When the source is loudest. Before time 0 it is all but silent.
const DELAY: f64 = 1.2 / PEAK_FREQUENCY;
const DURATION: f64 = 0.7;
/// The width of the layer along the walls that soaks up the sound.
const SPONGE: f64 = 150.0;
/// The second derivative: the weight of the centre, then of the points 1 to 4 cells away.
const WEIGHTS: [f64; 5] = [-205.0 / 72.0, 8.0 / 5.0, -1.0 / 5.0, 8.0 / 315.0, -1.0 / 560.0];
const RECEIVERS: usize = 350;
/// Little-endian doubles: each receiver in the first step, then in the second, and so on.
const TRACES: &str = "traces.f64";
const PICTURE: &str = "traces.png";

/// Record a seismic shot, and draw its traces
#[derive(Parser)]
struct Arguments {
    /// Cells along each side of the cube
    #[arg(long, default_value_t = 160)]
    cells: usize,

    #[command(flatten)]
    app: App,
}

fn time_step(cells: usize) -> f64 {
    0.4 * SIDE / cells as f64 / SPEEDS[1]
}

fn shot(cells: usize, receivers: &[[f64; 3]]) -> Model {
    let (spacing, dt) = (SIDE / cells as f64, time_step(cells));
    let model = Model::new(Grid::new([cells; 3]).spanning([0.0..SIDE, 0.0..SIDE, 0.0..SIDE]));
    model.set_precision(Precision::F32);
    model.contract_multiply_add(true);
    let [now, before] = ["pressure", "before"].map(|name| model.state(name, model.constant(0.0).on(Place::CELLS)));

    let position: [Real; 3] = model.position();
    let speed = position[2].gt(INTERFACE_HEIGHT).select(SPEEDS[0], SPEEDS[1]).on(Place::CELLS);
    let courant = speed * (dt / spacing);
    let courant_squared = model.state("courant_squared", courant * courant);
    let [x, y, z] = position.map(|along| {
        let depth = ((along - 0.5 * SIDE).abs() - (0.5 * SIDE - SPONGE)).max(0.0) / SPONGE;
        (-60.0 * dt * depth * depth).exp().to_default_precision()
    });
    let kept = x * y * z;

    let walled = now.edges(Edge::value(0.0));
    let mut laplacian = 3.0 * WEIGHTS[0] * now;
    for (distance, weight) in (1..).zip(&WEIGHTS[1..]) {
        let [x, y, z] =
            [Axis::X, Axis::Y, Axis::Z].map(|axis| walled.along(axis, -distance) + walled.along(axis, distance));
        laplacian += *weight * (x + y + z);
    }
    let next = kept * (2.0 * now - kept * before + courant_squared * laplacian);

    // A Ricker wavelet, so scaled that its peak would have the height 1 / r in open rock.
    let phase = PI * PEAK_FREQUENCY * (model.time() - DELAY);
    let wavelet = (1.0 - 2.0 * phase * phase) * (-phase * phase).exp();
    let source = model.points("source", &[SOURCE]);
    model.update(now, source.inject(next, 4.0 * PI / spacing * source.sample(courant_squared) * wavelet));
    model.update(before, now);
    model.record("traces", model.points("receivers", receivers).sample(now));
    let _ = model.advance_time(dt);
    for (name, unit) in [("x", "m"), ("y", "m"), ("z", "m"), ("time", "s")] {
        model.set_unit(name, unit);
    }
    model
}

/// The traces up to the step that a run resumes from.
fn earlier_traces(run: &mut Run, path: &Path) -> Result<Vec<f64>> {
    let count = RECEIVERS * run.simulation().step() as usize;
    let bytes = if run.continues_output() { fs::read(path).unwrap_or_default() } else { Vec::new() };
    let traces: Vec<f64> = bytes.as_chunks().0.iter().take(count).map(|&word| f64::from_le_bytes(word)).collect();
    let lack = || Error::input(format!("cannot resume, since {} lacks the traces so far", path.display()));
    agree(run.simulation().ranks(), if traces.len() == count { Ok(traces) } else { Err(lack()) })
}

fn record(model: &Model, cells: usize, options: &Options) -> Result<()> {
    let steps = (DURATION / time_step(cells)) as u64;
    let case = Case::new("wave").steps(steps).fields(&["pressure"]).own_files(&[TRACES, PICTURE]);
    let mut run = Run::start(case, model, options)?;
    let folder = options.create_out_folder()?;
    let (path, picture) = (folder.join(TRACES), folder.join(PICTURE));

    // A checkpoint holds no records, so they go to a file before each.
    let mut traces = earlier_traces(&mut run, &path)?;
    let mut flush = |simulation: &mut Simulation| {
        traces.extend(simulation.take_record::<f64>("traces")?);
        let bytes: Vec<u8> = traces.iter().flat_map(|value| value.to_le_bytes()).collect();
        let written = if simulation.ranks().is_first() { gridlark_io::write_file(&path, &bytes) } else { Ok(()) };
        agree(simulation.ranks(), written.map_err(Error::from))
    };
    run.begin_steps();
    run.advance_to_flushing(run.last_step(), &mut flush)?;
    flush(run.simulation())?;
    let mut report = run.finish()?;

    report.real("loudest", traces.iter().fold(0.0, |loudest, value| value.abs().max(loudest)));
    if !traces.is_empty() && run.simulation().ranks().is_first() {
        // Time runs down the picture.
        let rows: Vec<f64> = traces.chunks(RECEIVERS).rev().flatten().copied().collect();
        gridlark_io::write_png(&picture, [RECEIVERS, rows.len() / RECEIVERS], &rows)?;
        report.line(format!("The traces are in {}", picture.display()));
    }
    report.cells((cells as u64).pow(3)).print()
}

fn main() -> ExitCode {
    let Arguments { cells, app } = gridlark_app::parse();
    let receivers: Vec<[f64; 3]> = (0..RECEIVERS).map(|number| [SPONGE + 2.0 * number as f64, 500.0, 800.0]).collect();
    let model = shot(cells, &receivers);
    gridlark_app::conclude(app.run_with("wave", &model, |options| record(&model, cells, options)))
}

#[test]
fn the_direct_wave_arrives_on_time_and_fades_with_distance() -> gridlark::Result<()> {
    let (cells, distances) = (100, [150.0, 300.0]);
    let receivers = distances.map(|distance| [SOURCE[0] + distance, SOURCE[1], SOURCE[2]]);
    let mut simulation = Program::compile(&shot(cells, &receivers), Device::cpu()?)?.start()?;
    simulation.run(200)?;
    let traces: Vec<f64> = simulation.take_record("traces")?;
    for (number, distance) in distances.into_iter().enumerate() {
        let trace = traces.iter().skip(number).step_by(receivers.len());
        let (step, peak) = trace.enumerate().max_by(|a, b| a.1.total_cmp(b.1)).unwrap();
        let lateness = step as f64 - (DELAY + distance / SPEEDS[0]) / time_step(cells);
        assert!(lateness.abs() <= 1.0, "{lateness} steps late at {distance} m");
        // Source and receivers lie midway between cells, where interpolation lowers the peak a little.
        assert!((0.8..1.0).contains(&(peak * distance)), "{peak} at {distance} m");
    }
    Ok(())
}

#[test]
fn a_resumed_shot_has_all_its_traces() -> Result<()> {
    let (folder, model) = (tempfile::tempdir().unwrap(), shot(12, &[SOURCE; RECEIVERS]));
    let traces_after = |out: &str, flags: &str| {
        let out = folder.path().join(out);
        let words = ["wave", "-q", "--device", "reference", "--out", out.to_str().unwrap()];
        let app = Arguments::parse_from(words.into_iter().chain(flags.split(' '))).app;
        app.run_with("wave", &model, |options| record(&model, 12, options))
            .map(|()| fs::read(out.join(TRACES)).unwrap())
    };
    traces_after("broken", "--steps 4 --checkpoint-every 4")?;
    let resumed = traces_after("broken", "--steps 9 --resume")?;
    assert_eq!((resumed.len(), resumed), (9 * 8 * RECEIVERS, traces_after("whole", "--steps 9")?));
    Ok(())
}
