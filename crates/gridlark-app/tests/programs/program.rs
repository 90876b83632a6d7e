//! A program with a value of every kind, each a plain function of place and time that `readers.py` knows too.

use std::fs;

use clap::Parser;
use gridlark::prelude::*;
use gridlark_app::{Case, Options, Result, Run};

#[derive(Parser)]
pub struct Arguments {
    #[arg(long, default_value_t = 2)]
    axes: usize,
    /// The cells along x.
    #[arg(long, default_value_t = 7)]
    width: usize,
    /// What each state gains in a step. It is a parameter.
    #[arg(long, default_value_t = 0.25)]
    gain: f64,
    /// What `u` is multiplied by in a step. It is part of the equations.
    #[arg(long, default_value_t = 1.0)]
    factor: f64,
    /// A cell along x that an output tests for.
    #[arg(long, default_value_t = 0)]
    marked: i64,
    #[arg(long)]
    no_clock: bool,
    /// The step that breaks a requirement.
    #[arg(long, default_value_t = i64::MAX)]
    fail_at: i64,
    /// The case's own interval.
    #[arg(long)]
    usually_every: Option<f64>,
    /// Stands for an input file.
    #[arg(long, default_value = "plain")]
    input: String,
    /// Runs the program of `names.rs` in its place, with so many fields.
    #[arg(long)]
    odd_names: Option<usize>,
    #[command(flatten)]
    options: Options,
}

fn model<const AXES: usize>(arguments: &Arguments) -> Model {
    let spans = [-1.0..2.5, 4.0..6.5, 0.0..1.0].into_iter().take(AXES);
    let model = Model::new(Grid::new(&[arguments.width, 5, 4][..AXES]).spanning(spans));
    let level = |at: [Real; AXES]| (1..AXES).fold(at[0], |sum, axis| sum + [1.0, 10.0, 100.0][axis] * at[axis]);
    let (centres, nodes) = (model.position::<AXES>(), model.node_position::<AXES>());
    let faces = std::array::from_fn(|axis| if axis == 0 { nodes[0] } else { centres[axis] });
    let gain = model.parameter("gain", arguments.gain);
    let rising = |name, initial| {
        let state = model.state(name, initial);
        model.update(state, if name == "u" { arguments.factor } else { 1.0 } * state + gain);
        state
    };
    let u = rising("u", level(centres));
    for (name, initial) in [("corner", level(nodes)), ("flux", level(faces)), ("profile", centres[AXES - 1])] {
        let _ = rising(name, initial);
    }
    let _ = rising("single", level(centres).to_f32());
    let posts = model.points::<AXES>("posts", &[std::array::from_fn(|axis| [0.5, 5.0, 0.5][axis]); 3]);
    let _ = rising("gauge", model.point_values("heights", posts, &[3.0, 1.0, 2.0]));
    let _ = model.state("count", (8.0 * level(centres)).to_int() + (1_i64 << 60));
    let _ = model.state("odd", (model.index(Axis::X).on(Place::CELLS) & 1).eq(1));
    model.output("swing", (centres[0] - 0.75).on(Place::CELLS) * (model.time() + 1.0));
    model.output("third", u.maximum() / 3.0);
    model.output("late", model.step().gt(4) & model.index(Axis::X).eq(arguments.marked).any());
    model.require((model.step() + 1).lt(arguments.fail_at), "it was told to fail");
    if !arguments.no_clock {
        let _ = model.advance_time(0.25);
    }
    for (name, unit) in [("u", "K"), ("x", "m"), ("y", "km"), ("time", "s")] {
        model.set_unit(name, unit);
    }
    model
}

pub fn run(arguments: Arguments) -> Result<()> {
    if let Some(count) = arguments.odd_names {
        return crate::names::run(count, &arguments.options);
    }
    let (model, options) = ([model::<1>, model::<2>, model::<3>][arguments.axes - 1](&arguments), &arguments.options);
    let case = Case::new("zoo").fields(&["u"]).diagnostics(&["third"]).own_files(&["log-#.txt"]);
    let case = case.setting("axes", arguments.axes).input_file("cases/zoo.toml", arguments.input.as_str());
    let case = arguments.usually_every.into_iter().fold(case, Case::every_time);
    let mut run = Run::start(case.steps(7), &model, options)?;
    if run.simulation().ranks().is_first() {
        fs::write(options.create_out_folder()?.join("log-1.txt"), &arguments.input).unwrap();
    }
    run.begin_steps();
    run.advance_to(run.last_step())?;
    run.finish()?.print()
}
