//! What sampling and injecting mean. That every back end agrees is the business of the random models.

use gridlark::Error;
use gridlark::prelude::*;

use crate::common;

fn start(model: &Model) -> Simulation {
    Program::compile(model, Device::cpu().unwrap()).unwrap().start().unwrap()
}

fn complaint(model: &Model) -> String {
    Program::compile(model, Device::reference()).unwrap_err().to_string()
}

fn zeros(model: &Model) -> Real {
    model.state("field", model.constant(0.0).on(Place::CELLS))
}

#[test]
fn a_linear_field_is_sampled_exactly_on_cells_and_nodes() {
    let model = Model::new(Grid::new([8, 4, 4]).spanning([-2.0..2.0, 0.0..8.0, 1.0..2.0]));
    let points = model.points("probes", &[[0.125, 3.5, 1.25], [-1.75, 7.0, 1.8125], [2.0, 0.0, 1.0]]);
    let ramp = |[x, y, z]: [Real; 3]| x + 16.0 * y + 256.0 * z;
    model.output("on_cells", points.sample(ramp(model.position())));
    model.output("on_nodes", points.sample(ramp(model.node_position())));
    model.output("exact", ramp(points.position()));
    model.output("along_y", points.sample(model.position::<3>()[1]));

    let mut simulation = start(&model);
    let exact: Vec<f64> = simulation.read("exact").unwrap();
    assert_eq!(simulation.read::<f64>("on_nodes").unwrap(), exact);
    // The corner of the box lies beyond the outermost cell centre, and takes that cell's value.
    assert_eq!(simulation.read::<f64>("on_cells").unwrap(), [exact[0], exact[1], 1.75 + 16.0 + 288.0]);
    assert_eq!(simulation.read::<f64>("along_y").unwrap(), [3.5, 7.0, 1.0]);
}

#[test]
fn injection_shares_out_each_amount_and_wraps() {
    let model = Model::new(Grid::new([4]).periodic());
    let (field, points) = (zeros(&model), model.points("sources", &[[0.25], [-1.5], [9.0]]));
    model.update(field, points.inject(field, model.point_values("amounts", points, &[4.0, 10.0, 200.0])));
    let mut simulation = start(&model);
    simulation.run(1).unwrap();
    assert_eq!(simulation.read::<f64>("field").unwrap(), [103.0, 100.0, 10.0, 1.0]);
}

#[test]
fn points_add_in_order() {
    let total = |amounts: [f64; 3]| {
        let model = Model::new(Grid::new([2]));
        let points = model.points("sources", &[[0.5]; 3]);
        model.output("sum", points.inject(zeros(&model), model.point_values("amounts", points, &amounts)));
        start(&model).read::<f64>("sum").unwrap()[0]
    };
    assert_eq!([total([1e20, -1e20, 1.0]), total([1.0, 1e20, -1e20])], [1.0, 0.0]);
}

#[test]
fn points_move_without_recompiling_but_must_stay_inside() {
    let model = Model::new(Grid::new([10]));
    let gauges = model.points("gauges", &[[1.0], [2.0]]);
    model.record("seen", gauges.sample(model.state("ramp", model.position::<1>()[0])));
    model.record("step", model.step());
    let mut simulation = start(&model);
    simulation.run(300).unwrap();
    simulation.write("gauges.x", &[7.25, 3.0]).unwrap();
    simulation.run(1).unwrap();
    assert_eq!(simulation.take_record::<f64>("seen").unwrap(), [[1.0, 2.0].repeat(300), vec![7.25, 3.0]].concat());
    assert_eq!(simulation.take_record::<i64>("step").unwrap(), Vec::from_iter(0..301));

    for stray in [10.5, f64::NAN] {
        simulation.write("gauges.x", &[1.0, stray]).unwrap();
        let error = simulation.run(1).unwrap_err();
        assert!(matches!(error, Error::Requirement { .. }));
        assert_eq!(error.to_string(), "step 302: a point of `gauges` lies outside the grid at (1)");
    }
}

#[test]
fn tracers_follow_the_flow_in_double_precision() {
    let model = Model::new(Grid::new([16]).periodic());
    model.set_precision(Precision::F32);
    let velocity = model.state("velocity", model.constant(0.5).on(Place::NODES));
    let tracers = model.points("tracers", &[[0.1]]);
    let [x] = tracers.position();
    model.update(x, x + tracers.sample(velocity).to_f64());
    let mut simulation = start(&model);
    simulation.run(100).unwrap();
    assert!((simulation.read::<f64>("tracers.x").unwrap()[0] - 50.1).abs() < 1e-12);
}

#[test]
fn mistakes_are_explained() {
    type Case = (fn(&Model, Real), &'static str);
    fn pair(model: &Model) -> gridlark::Points<2> {
        model.points("pair", &[[1.0, 1.0], [2.0, 2.0]])
    }
    let cases: [Case; 10] = [
        (|model, _| _ = model.points("far", &[[1.0, 1.0], [1.0, 4.5]]), "point 1 of `far`, [1.0, 4.5], lies outside"),
        (|model, _| _ = model.points::<2>("none", &[]), "`none` needs from 1"),
        (|model, field| _ = model.points("flat", &[[1.0]]).sample(field), "does not have 1 coordinates"),
        (|model, _| _ = model.point_values("few", pair(model), &[1.0]), "1 values for a set of 2 points"),
        (|model, field| _ = pair(model).sample(field) + field, "`sample` or `inject`"),
        (|model, _| _ = pair(model).position()[1] + model.position::<2>()[1], "`sample` or `inject`"),
        (|model, field| _ = pair(model).sample(field).at([0, 1]), "has no axes or edges"),
        (|model, field| _ = pair(model).sample(field).on(Place::CELLS), "has no axes or edges"),
        (|model, _| _ = pair(model).sample(model.time()), "this is a scalar"),
        (
            |model, field| model.update(field, pair(model).inject(field, 1.0).at([1, 0])),
            "`inject` is read 1 point beyond",
        ),
    ];
    for (write, expected) in cases {
        let model = Model::new(Grid::new([4, 4]));
        write(&model, zeros(&model));
        assert!(complaint(&model).contains(expected), "{}", complaint(&model));
    }
}

/// What the random models leave out: states on points, points that move, and states of both precisions.
#[test]
fn every_back_end_agrees_on_moving_points_with_states_of_their_own() {
    let model = Model::new(Grid::new([21, 9]).periodic_along(Axis::X));
    model.set_precision(Precision::F32);
    let sources = model.points("sources", &[[1.0, 2.0], [20.9, 8.0], [3.3, 0.0]]);
    let floats = model.points("floats", &Vec::from_iter((0..37).map(|k| [0.7 * f64::from(k), 0.2 * f64::from(k)])));
    let strength = model.point_values("strength", sources, &[0.1, 2.0, 3.0]);
    let field = model.state("field", sources.inject(model.position::<2>()[0].sin().on(Place::CELLS), strength));
    let [exact, seen] = [model.state("exact", field.to_f64()), model.state("seen", floats.sample(field))];

    let dt = 0.3 / seen.abs().maximum();
    let smoothed = 0.5 * (field.edges(Edge::mirror()).at([1, 1]) + exact.to_default_precision());
    let next = floats.inject(sources.inject(smoothed, strength * dt), 0.01 * seen);
    let [x, y] = floats.position();
    model.update(field, next);
    model.update(exact, 0.3 * exact + field.to_f64());
    model.update(seen, floats.sample(next));
    model.update(x, x + (dt * seen).to_f64());
    model.update(y, y + 0.25);
    model.record("x", x);

    let observe = |device: Device, choices: &gridlark::Choices| {
        let mut simulation = Program::compile_with(&model, device, choices).unwrap().start().unwrap();
        let ending = simulation.run(20).unwrap_err().to_string();
        (ending, simulation.digest().unwrap(), simulation.take_record::<f64>("x").unwrap())
    };
    let expected = observe(Device::reference(), &Default::default());
    assert!(expected.0.starts_with("step 9: a point of `floats`"), "{}", expected.0);
    for (device, choices) in common::every_back_end() {
        assert_eq!(observe(device.clone(), &choices), expected, "{device} {choices}");
    }
}

/// Sources that share cells, on a wall and across a period, and gauges that the host moves between runs.
#[test]
fn fixed_points_ride_in_fused_steps() {
    let model = Model::new(Grid::new([45, 23]).periodic_along(Axis::X));
    let sources = model.points("sources", &[[0.1, 0.0], [44.8, 0.3], [20.3, 11.6], [20.4, 11.7]]);
    let gauges = model.points("gauges", &Vec::from_iter((0..20).map(|k| [2.3 * f64::from(k), 11.2])));
    let field = model.state("field", model.position::<2>()[0].sin().on(Place::CELLS));
    let walled = field.edges(Edge::mirror());
    let smoothed = 0.25 * (walled.at([1, 0]) + walled.at([-1, 0]) + walled.at([0, 1]) + walled.at([0, -1]));
    model.update(field, sources.inject(smoothed, (model.step() + sources.index()).to_real()));
    // A ruled value is sampled through a copy, and a shift by nothing is the field itself.
    let others = gauges.sample(walled) * gauges.sample(smoothed.at([0, 0]));
    model.record("seen", gauges.sample(smoothed) + others);

    let observe = |device: Device, choices: &gridlark::Choices| {
        let choices = format!("{choices},steps_per_pass=3").parse().unwrap();
        let mut simulation = Program::compile_with(&model, device, &choices).unwrap().start().unwrap();
        simulation.run(7).unwrap();
        simulation.write("gauges.y", &Vec::from_iter((0..20).map(f64::from))).unwrap();
        simulation.write("sources.x", &[7.0, 7.5, 8.0, -1.0]).unwrap();
        simulation.run(7).unwrap();
        (simulation.digest().unwrap(), simulation.take_record::<f64>("seen").unwrap())
    };
    let expected = observe(Device::reference(), &Default::default());
    for (device, choices) in common::every_back_end() {
        assert_eq!(observe(device.clone(), &choices), expected, "{device} {choices}");
    }
    let plan = Program::explain(&model, Device::cpu().unwrap(), &"steps_per_pass=3".parse().unwrap()).unwrap();
    let roles = Vec::from_iter(plan.kernels.iter().map(|kernel| kernel.role.as_str()));
    assert_eq!(
        roles.iter().filter(|role| role.contains("field") || role.contains("at points")).count(),
        1,
        "{roles:?}"
    );
}

/// With the sizes compiled in, a lone point's share is its corner, which NVIDIA's assembler can get wrong.
#[test]
fn a_lone_source_and_a_lone_gauge_use_each_corner() {
    let model = Model::new(Grid::new([40, 12]));
    let field = model.state("field", model.position::<2>()[0].sin().on(Place::CELLS));
    let next = model.points("source", &[[20.7, 5.9]]).inject(0.5 * field, 1.0);
    model.update(field, next);
    model.record("seen", model.points("gauge", &[[20.6, 6.2]]).sample(next));
    let observe = |mut simulation: Simulation| {
        simulation.run(3).unwrap();
        (simulation.digest().unwrap(), simulation.take_record::<f64>("seen").unwrap())
    };
    let expected = observe(common::interpreted(&model));
    for (device, choices) in common::every_back_end() {
        let choices = format!("{choices},fold_sizes=on,steps_per_pass=2");
        assert_eq!(observe(common::compiled(&model, device.clone(), &choices)), expected, "{device}");
    }
}
