//! Heat conduction, with and without small additions that should cost little.

use std::f64::consts::TAU;

use gridlark::prelude::*;

/// Two models, each of which is built from the side of the plate. Each has an output `checksum`.
pub struct Addition {
    pub name: &'static str,
    pub with: fn(usize) -> Model,
    pub without: fn(usize) -> Model,
    /// Choices that are forced on the model without the addition.
    pub base_choices: &'static str,
    /// Whether both models must come to the same checksum.
    pub is_same_field: bool,
    /// The most that the ratio of their times should be.
    pub target: f64,
}

const fn addition(name: &'static str, with: fn(usize) -> Model, without: fn(usize) -> Model, target: f64) -> Addition {
    Addition { name, with, without, base_choices: "", is_same_field: true, target }
}

pub const ADDITIONS: &[Addition] = &[
    addition("gauge", with_gauge, plain, 1.15),
    addition("require", with_requirement, plain, 1.2),
    addition("total", |side| with_total(side, even), plain, 2.5),
    Addition {
        is_same_field: false,
        ..addition("pulse", |side| with_total(side, pulse), |side| with_total(side, even), 1.3)
    },
    addition("wall-table", |side| with_wall(side, from_table), |side| with_wall(side, from_formula), 1.15),
    addition("branch", with_branch, plain, 1.15),
    Addition { base_choices: "steps_per_pass=1", ..addition("members", |_| with_moments(), |_| members().0, 4.0) },
    Addition {
        is_same_field: false,
        ..addition("short-x", |_| plate([4, 262_144], even).0, |_| plate([1024; 2], even).0, 2.0)
    },
];

const MEMBERS: usize = 1000;
/// The steps after which the wall's temperature repeats.
const WALL_PERIOD: usize = 128;

pub fn side_for(is_gpu: bool) -> usize {
    if is_gpu { 4096 } else { 2048 }
}

fn even([x, y]: [Real; 2]) -> Real {
    1.0 + 0.5 * (TAU * x).sin() * (TAU * y).cos()
}

/// Its values span 217 orders of magnitude, and none is subnormal.
fn pulse([x, y]: [Real; 2]) -> Real {
    (-1000.0 * ((x - 0.5) * (x - 0.5) + (y - 0.5) * (y - 0.5))).exp()
}

/// A model with a temperature that has no update yet.
fn unfinished_plate(cells: [usize; 2], initial: fn([Real; 2]) -> Real) -> (Model, Real) {
    let model = Model::new(Grid::new(cells).spanning([0.0..1.0, 0.0..1.0]));
    let u = model.state("u", initial(model.position()));
    model.output("checksum", (u * u).sum());
    (model, u)
}

fn diffused(u: Real, walls: impl Into<Edges<Real>>) -> Real {
    let walled = u.edges(walls);
    let around: Real = [Axis::X, Axis::Y].into_iter().map(|axis| walled.along(axis, -1) + walled.along(axis, 1)).sum();
    u + 0.2 * (around - 4.0 * u)
}

fn plate(cells: [usize; 2], initial: fn([Real; 2]) -> Real) -> (Model, Real) {
    let (model, u) = unfinished_plate(cells, initial);
    model.update(u, diffused(u, Edge::clamp()));
    (model, u)
}

fn plain(side: usize) -> Model {
    plate([side; 2], even).0
}

fn with_gauge(side: usize) -> Model {
    let (model, u) = plate([side; 2], even);
    model.record("record", model.points("gauge", &[[0.3, 0.6]]).sample(u));
    model
}

fn with_requirement(side: usize) -> Model {
    let (model, u) = plate([side; 2], even);
    model.require(u.gt(0.0), "the temperature is not positive");
    model
}

fn with_total(side: usize, initial: fn([Real; 2]) -> Real) -> Model {
    let (model, u) = plate([side; 2], initial);
    model.record("record", u.sum());
    model
}

fn with_branch(side: usize) -> Model {
    let (model, u) = unfinished_plate([side; 2], even);
    let next = diffused(u, Edge::clamp());
    model.update(u, u.gt(10.0).branch(|| next + 0.01 * (-20.0 / u).exp(), next));
    model
}

fn with_wall(side: usize, temperature: fn(&Model, Int) -> Real) -> Model {
    let (model, u) = unfinished_plate([side; 2], even);
    let wall = Edge::value(temperature(&model, model.step() % WALL_PERIOD as i64));
    let walls = Edges::new().along(Axis::X, Edge::clamp()).low(Axis::Y, wall).high(Axis::Y, Edge::clamp());
    model.update(u, diffused(u, walls));
    model
}

fn from_formula(_: &Model, phase: Int) -> Real {
    1.0 + phase.to_real() / WALL_PERIOD as f64
}

fn from_table(model: &Model, phase: Int) -> Real {
    let values = Vec::from_iter((0..WALL_PERIOD).map(|phase| 1.0 + phase as f64 / WALL_PERIOD as f64));
    model.table("wall", [WALL_PERIOD], &values).at(phase)
}

/// Small plates, one for each index along z.
fn members() -> (Model, Real) {
    let model = Model::new(Grid::new([64, 64, MEMBERS]).spanning([0.0..1.0, 0.0..1.0, 1.0..2.0]));
    let [x, y, scale] = model.position();
    let u = model.state("u", scale * even([x, y]));
    model.update(u, diffused(u, Edge::clamp()));
    model.output("checksum", (u * u).sum());
    (model, u)
}

fn with_moments() -> Model {
    let (model, u) = members();
    let across_members = |value: Real| value.sum_along(Axis::Z) / MEMBERS as f64;
    let mean = across_members(u);
    let [x, y, _] = model.position();
    for (name, moment) in [("mean", mean), ("variance", across_members((u - mean) * (u - mean)))] {
        let over_time = model.state(name, 0.0 * (x + y));
        model.update(over_time, over_time + moment);
    }
    model
}

#[test]
fn an_addition_leaves_the_field_as_it_was() -> gridlark::Result<()> {
    let checksum = |model: Model| {
        let mut simulation = Program::compile(&model, Device::reference())?.start()?;
        simulation.run(3)?;
        simulation.get::<f64>("checksum")
    };
    // The members are too many for the interpreter.
    for addition in ADDITIONS.iter().filter(|addition| addition.is_same_field && addition.name != "members") {
        assert_eq!(checksum((addition.with)(8))?, checksum((addition.without)(8))?, "{}", addition.name);
    }
    Ok(())
}
