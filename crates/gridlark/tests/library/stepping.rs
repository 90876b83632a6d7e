//! Passes of several steps and reductions taken ahead cannot be told from plain steps, and reports tell the truth.

use gridlark::prelude::*;
use gridlark::{Choices, Error};

/// Each step doubles a field and records its total.
fn doubling() -> (Model, Real) {
    let model = Model::new(Grid::new([32, 8]).periodic());
    let field = model.state("field", model.constant(1.0).on(Place::CELLS));
    model.update(field, field.at([1, 0]) + field.at([0, -1]));
    model.record("total", field.sum());
    (model, field)
}

fn start(model: &Model, choices: &str) -> Simulation {
    Program::compile_with(model, Device::cpu().unwrap(), &choices.parse().unwrap()).unwrap().start().unwrap()
}

fn assert_reached(simulation: &mut Simulation, step: i32) {
    assert_eq!(simulation.step(), step as u64);
    assert_eq!(simulation.read::<f64>("field").unwrap(), [2_f64.powi(step); 256]);
    assert_eq!(simulation.take_record::<f64>("total").unwrap(), Vec::from_iter((0..step).map(|k| 2_f64.powi(k + 8))));
}

#[test]
fn a_stop_or_a_failure_inside_a_pass_ends_on_its_own_step() {
    let (model, field) = doubling();
    model.stop_when((model.step() + 1).eq(model.parameter("last", -1_i64)));
    model.require(field.lt(model.parameter("limit", f64::INFINITY)), "too large");
    let program = Program::compile_with(&model, Device::cpu().unwrap(), &"steps_per_pass=3".parse().unwrap()).unwrap();
    for step in [1, 2, 3, 4, 255, 256, 257, 299] {
        let mut simulation = program.start().unwrap();
        simulation.set("last", i64::from(step)).unwrap();
        assert_eq!(simulation.run(300).unwrap(), Stop::Condition);
        assert_reached(&mut simulation, step);

        let mut simulation = program.start().unwrap();
        simulation.set("limit", 2_f64.powi(step)).unwrap();
        assert!(
            matches!(simulation.run(300), Err(Error::Requirement { step: failed, .. }) if failed == step as u64 + 1)
        );
        assert_reached(&mut simulation, step);
    }
}

#[test]
fn what_was_taken_ahead_follows_the_hosts_writes_and_stays_out_of_the_digest() {
    let model = Model::new(Grid::new([16]));
    let field = model.state("field", model.position::<1>()[0]);
    model.update(field, field + model.parameter("rate", 1.0) / field.maximum());
    let digests = ["look_ahead=off", "look_ahead=on"].map(|choices| {
        let mut simulation = start(&model, choices);
        simulation.run(2).unwrap();
        simulation.write("field", &[4.0; 16]).unwrap();
        simulation.run(1).unwrap();
        simulation.set("rate", 17.0).unwrap();
        simulation.run(1).unwrap();
        assert_eq!(simulation.read::<f64>("field").unwrap(), [8.25; 16]);
        simulation.digest().unwrap()
    });
    assert_eq!(digests[0], digests[1]);
}

#[test]
fn the_profile_counts_the_launches_and_bytes_that_were_explained() {
    let ((model, _), choices) = (doubling(), "steps_per_pass=4,group_cost=1000");
    let plan = Program::explain(&model, Device::cpu().unwrap(), &choices.parse().unwrap()).unwrap();
    let group = plan.kernels.iter().find(|kernel| kernel.stages > 0).unwrap();
    assert_eq!((plan.steps_per_pass, group.halo, group.bytes), (4, [4, 4, 0], 16.0 * 256.0));
    assert_eq!((plan.operations_per_step, group.role.as_str()), (256.0, "updates field; reduces 4"));

    let mut simulation = start(&model, choices);
    simulation.start_profile();
    simulation.run(9).unwrap();
    let launches =
        |name: &str| simulation.profile().iter().find(|time| time.name == name).map(|it| (it.launches, it.bytes));
    assert_eq!(launches(&group.name), Some((2, 2.0 * group.bytes)));
    assert_eq!(launches(&group.name.replace("4-steps", "step")), Some((1, group.bytes)));
    assert_reached(&mut simulation, 9);
}

#[test]
fn a_pass_has_a_limit() {
    for steps in [0, 33] {
        let choices: Choices = format!("steps_per_pass={steps}").parse().unwrap();
        let refusal = Program::compile_with(&doubling().0, Device::cpu().unwrap(), &choices).unwrap_err();
        assert_eq!(refusal.to_string(), format!("a pass takes from 1 to 32 steps, not {steps}"));
    }
}

#[test]
fn a_field_that_the_state_cannot_fill_is_not_carried() {
    let model = Model::new(Grid::new([64]));
    let field = model.state("field", 0.01 * model.position::<1>()[0]);
    let weight = model.state("weight", model.constant(1.5).on(Place::NODES));
    // It has one more point than `field`, which nothing reads.
    let dear = field.on(Place::NODES).exp();
    let dt = 1.0 / dear.on(Place::CELLS).maximum();
    model.update(field, (field - dt * (dear * weight).on(Place::CELLS)).edges(Edge::clamp()));
    let digests = ["look_ahead=off", "look_ahead=on"].map(|choices| {
        let mut simulation = start(&model, choices);
        simulation.run(3).unwrap();
        simulation.digest().unwrap()
    });
    assert_eq!(digests[0], digests[1]);
}

#[test]
fn a_pass_is_not_bought_with_much_memory() {
    let model = Model::new(Grid::new([4096, 4096]).periodic());
    let field = model.state("field", model.constant(1.0).on(Place::CELLS));
    model.update(field, field.at([1, 0]) + field.at([0, -1]));
    // This needs each step's field in memory.
    model.record("row", field.slice(Axis::Y, 7).maximum());
    let plan = Program::explain(&model, Device::cpu().unwrap(), &Choices::default()).unwrap();
    assert!(plan.memory_bytes < 25 * plan.cells, "{plan}");
}

#[test]
fn what_never_changes_is_computed_once_and_again_after_a_write() {
    let model = Model::new(Grid::new([96, 64]).periodic());
    let [x, y] = model.position();
    let [field, ground] = ["field", "ground"].map(|name| model.state(name, 0.01 * x + 0.02 * y));
    let rate = (model.parameter("scale", 1.5) * ground).sin().exp() / ground.maximum();
    model.update(field, field + 0.01 * (rate + rate.at([1, 0])) * (field.at([1, 0]) - field));

    let operations = |choices: &str| {
        Program::explain(&model, Device::cpu().unwrap(), &choices.parse().unwrap()).unwrap().operations_per_step
    };
    assert!(4.0 * operations("steps_per_pass=1") < operations("steps_per_pass=1,invariants=off"));
    let history = |cluster: Cluster| {
        let mut simulation =
            Program::compile_with(&model, cluster, &"invariants=on".parse().unwrap()).unwrap().start().unwrap();
        simulation.run(5).unwrap();
        simulation.set("scale", 0.5).unwrap();
        simulation.run(5).unwrap();
        simulation.write_box("ground", &[0..1, 31..33], &[9.0, -2.0]).unwrap();
        simulation.run(5).and_then(|_| simulation.digest()).unwrap()
    };
    assert_eq!(history(crate::automata::sleep::blocks("cpu,cpu", None)), history(Device::reference().into()));
}

/// The blocks end within a vector, so computing the invariant again writes into its halos.
#[test]
fn invariants_keep_their_halos_when_steps_go_back_to_sleep() {
    let model = Model::new(Grid::new([98, 16]).periodic());
    let [x, y] = model.position();
    let [field, ground] = ["field", "ground"].map(|name| model.state(name, 0.01 * x + 0.02 * y));
    let rate = (1.5 * ground).sin().exp();
    model.update(field, field + 0.01 * (rate + rate.at([1, 0])) * (field.at([1, 0]) - field));
    let digest = |mut simulation: Simulation| simulation.run(12).and_then(|_| simulation.digest()).unwrap();
    let choices = "sleep=on,sleep_turns=2,invariants=on";
    let blocks = crate::common::compiled(&model, crate::automata::sleep::blocks("cpu,cpu", None), choices);
    assert_eq!(digest(blocks), digest(crate::common::interpreted(&model)));
}
