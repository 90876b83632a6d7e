//! Optimisations work together: each pair is seen to be in the plan, and gives the interpreter's bits.

use gridlark::prelude::*;
use gridlark::{ClusterLayout, Explanation, Ranks};

/// Compares all that a run leaves behind with the interpreter's, and returns its plan and its awake share.
fn check(model: &Model, cluster: impl Into<Cluster>, choices: &str) -> (Explanation, f64) {
    let (cluster, choices) = (cluster.into(), choices.parse().unwrap());
    let run = |cluster: &Cluster| {
        let mut simulation = Program::compile_with(model, cluster, &choices).unwrap().start().unwrap();
        simulation.run(13).unwrap();
        let totals: Vec<u64> = simulation.take_record("total").unwrap().into_iter().map(f64::to_bits).collect();
        ((simulation.digest().unwrap(), totals), simulation.awake_share().unwrap())
    };
    let (plan, (found, awake)) = (Program::explain(model, &cluster, &choices).unwrap(), run(&cluster));
    assert_eq!(found, run(&Cluster::alone(Device::reference())).0, "{plan}");
    (plan, awake)
}

fn blocks(counts: [usize; 2]) -> Cluster {
    let mut layout = ClusterLayout::default();
    layout.devices = vec![vec!["cpu"; counts[0] * counts[1]].join(",")];
    (layout.threads, layout.blocks) = (Some(1), Some(counts.into()));
    Cluster::open(&Ranks::alone(), &layout).unwrap()
}

fn has_early_work(plan: &Explanation) -> bool {
    plan.kernels.iter().any(|kernel| kernel.name.ends_with("_early") && kernel.operations > 0.0)
}

fn ripples(model: &Model, name: &str) -> Real {
    let (x, y) = (model.index(Axis::X), model.index(Axis::Y));
    model.state(name, ((x * 7 + y * y) % 97).to_real())
}

fn smoothed(field: Real) -> Real {
    let ruled = field.edges(Edge::mirror());
    0.25 * (ruled.at([1, 0]) + ruled.at([-1, 0]) + ruled.at([0, 1]) + ruled.at([0, -1]))
}

/// A small fire that spreads from near the middle of the grid, across the cuts between blocks.
fn fire(model: &Model, [x, y]: [i64; 2]) -> Int {
    let is_lit = model.index(Axis::X).eq(x / 2 - 4) & model.index(Axis::Y).eq(y / 2 - 5);
    let fire = model.state("fire", is_lit.select(1, 0));
    let ruled = fire.edges(Edge::value(0));
    let next = fire.max(ruled.at([1, 0])).max(ruled.at([-1, 0])).max(ruled.at([0, 1])).max(ruled.at([0, -1]));
    model.update(fire, next);
    next
}

fn smoothed_twice(cells: [usize; 2]) -> Model {
    let model = Model::new(Grid::new(cells));
    let u = ripples(&model, "u");
    model.update(u, smoothed(smoothed(u)));
    model.record("total", u.sum());
    model
}

#[test]
fn the_first_band_of_an_update_in_place_runs_while_halos_travel() {
    let model = smoothed_twice([200, 400]);
    for counts in [[2, 1], [1, 2]] {
        let (plan, _) = check(&model, blocks(counts), "in_place=on,overlap=on,steps_per_pass=1,strip_size=32x6");
        assert!(plan.choices.get("in_place").unwrap() == "on" && has_early_work(&plan), "{plan}");
    }
}

#[test]
fn an_update_in_place_overlaps_in_the_one_direction_that_can() {
    let model = smoothed_twice([200, 96]);
    // Each band is one strip thick, and only the first of the upper block lies beside a halo.
    let (cluster, choices) = (blocks([1, 2]), "in_place=on,overlap=on,steps_per_pass=1,strip_size=32x6");
    let host = Program::explain_passes(&model, &cluster, &choices.parse().unwrap()).unwrap().pop().unwrap().text;
    let overlaps = |way| host.lines().any(|line| line.contains("as early") && line.contains(way));
    assert_eq!(["if moving Down", "if moving Up"].map(overlaps), [false, true], "{host}");
    check(&model, &cluster, choices);

    let mut simulation = Program::compile_with(&model, &cluster, &choices.parse().unwrap()).unwrap().start().unwrap();
    simulation.start_profile();
    simulation.run(2).unwrap();
    assert!(simulation.profile().iter().any(|time| time.name.ends_with("_early") && time.bytes > 0.0));
}

#[test]
fn tiles_that_are_awake_run_while_halos_travel() {
    let model = Model::new(Grid::new([200, 120]));
    let next = fire(&model, [200, 120]);
    model.record("total", next.to_real().sum() + next.maximum().to_real());
    let (plan, awake) = check(&model, blocks([2, 2]), "overlap=on,strip_size=8x4");
    assert!(plan.why_awake.is_none() && has_early_work(&plan) && awake < 0.5, "{awake}\n{plan}");
}

/// Running sums along each row.
fn swept(model: &Model, field: Real) -> Real {
    model.sweep([Direction::Forwards(Axis::X)], model.constant(0.0), |new| 0.5 * field + 0.4 * new.at([-1, 0]))
}

fn iterated(model: &Model, field: Real) -> Real {
    model.iterate_at_most(3, field, |it| it.maximum().gt(1.0), |it| 0.9 * smoothed(it))
}

fn in_columns(model: &Model, field: Real) -> Real {
    let sum = |column: Column| column.fold(0..4, model.constant(0.0), |k, sum| sum + column.read(field, k));
    0.5 * field + 0.01 * model.columns([Axis::Y], sum)
}

/// Each of these is nonlocal, so the field `v` that it updates neither sleeps nor gains from fused steps.
const NONLOCAL: [fn(&Model, Real) -> Real; 3] = [swept, iterated, in_columns];

/// A model with such a field, and whatever else is `added`.
fn beside(nonlocal: fn(&Model, Real) -> Real, cells: [usize; 2], added: impl Fn(&Model) -> Real) -> Model {
    let model = Model::new(Grid::new(cells));
    let v = ripples(&model, "v");
    model.update(v, nonlocal(&model, v));
    model.record("total", added(&model).sum());
    model
}

fn one_core() -> Device {
    Device::cpu_with_threads(1).unwrap()
}

#[test]
fn tiles_sleep_beside_a_sweep_a_loop_or_columns() {
    for nonlocal in NONLOCAL {
        let model = beside(nonlocal, [200, 120], |model| fire(model, [200, 120]).to_real());
        let (plan, awake) = check(&model, one_core(), "");
        assert!(plan.why_awake.is_none() && awake < 0.5, "{awake}\n{plan}");
    }
}

#[test]
fn steps_are_fused_beside_a_sweep_a_loop_or_columns() {
    let diffusing = |model: &Model| {
        let fields = ["a", "b", "c"].map(|name| ripples(model, name));
        fields.iter().for_each(|&field| model.update(field, smoothed(field)));
        fields[0]
    };
    for nonlocal in NONLOCAL {
        let large = Program::explain(&beside(nonlocal, [4096, 4096], diffusing), one_core(), &Default::default());
        assert!(large.as_ref().unwrap().steps_per_pass > 1, "{}", large.unwrap());
        assert_eq!(check(&beside(nonlocal, [40, 30], diffusing), one_core(), "steps_per_pass=2").0.steps_per_pass, 2);
    }
}

#[test]
fn a_reduction_is_taken_ahead_beside_a_sweep_a_loop_or_columns() {
    for nonlocal in NONLOCAL {
        let scaled = |model: &Model| {
            let u = ripples(model, "u");
            model.update(u, smoothed(u) + nonlocal(model, u / u.maximum()));
            u
        };
        let (plan, _) = check(&beside(nonlocal, [40, 30], scaled), one_core(), "look_ahead=on");
        assert_eq!(plan.choices.get("look_ahead").unwrap(), "on", "{plan}");
    }
}

#[test]
fn a_step_that_iterates_can_end_in_place() {
    let model = Model::new(Grid::new([40, 200]));
    let u = ripples(&model, "u");
    model.update(u, smoothed(u) + iterated(&model, u));
    model.record("total", u.sum());
    let (plan, _) = check(&model, one_core(), "in_place=on");
    assert_eq!(plan.choices.get("in_place").unwrap(), "on", "{plan}");
}
