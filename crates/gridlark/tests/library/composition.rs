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
    (layout.threads, layout.blocks) = (Some(2), Some(counts.into()));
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

#[test]
fn the_first_band_of_an_update_in_place_runs_while_halos_travel() {
    let model = Model::new(Grid::new([200, 400]));
    let u = ripples(&model, "u");
    model.update(u, smoothed(smoothed(u)));
    model.record("total", u.sum());
    for counts in [[2, 1], [1, 2]] {
        let (plan, _) = check(&model, blocks(counts), "in_place=on,overlap=on,steps_per_pass=1,strip_size=32x6");
        assert!(plan.choices.get("in_place").unwrap() == "on" && has_early_work(&plan), "{plan}");
    }
}

#[test]
fn tiles_that_are_awake_run_while_halos_travel() {
    let model = Model::new(Grid::new([200, 120]));
    let next = fire(&model, [200, 120]);
    model.record("total", next.to_real().sum() + next.maximum().to_real());
    let (plan, awake) = check(&model, blocks([2, 2]), "overlap=on,strip_size=8x4");
    assert!(plan.why_awake.is_none() && has_early_work(&plan) && awake < 0.5, "{awake}\n{plan}");
}
