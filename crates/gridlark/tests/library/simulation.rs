//! Running, reading and writing, on the interpreter and on a compiled device.

use gridlark::prelude::*;
use gridlark::{Choices, Error};

fn devices() -> [Device; 2] {
    [Device::reference(), Device::cpu_with_threads(2).unwrap()]
}

/// `level` starts at `base + x + 10 y` and rises by one a step. It must stay below `limit`.
fn tank() -> Model {
    let model = Model::new(Grid::new([5, 3]));
    let [x, y] = [Axis::X, Axis::Y].map(|axis| model.index(axis).to_real());
    let level = model.state("level", model.parameter("base", 0.0) + x + 10.0 * y);
    model.update(level, level + 1.0);
    model.require(level.lt(model.parameter("limit", 1e9)), "`level` overflows");
    model.stop_when(model.advance_time(0.5).eq(model.parameter("end", -1.0)));
    model.record("lowest", level.minimum());
    model.output("double", 2.0 * level);
    model.output("total", level.sum());
    model
}

fn start(device: Device) -> Simulation {
    Program::compile(&tank(), device).unwrap().start().unwrap()
}

#[test]
fn a_run_stops_on_its_condition_and_can_go_on() {
    for mut simulation in devices().map(start) {
        simulation.set("end", 150.5).unwrap();
        assert_eq!(simulation.run(1000).unwrap(), Stop::Condition);
        assert_eq!((simulation.step(), simulation.time()), (301, 150.5));
        assert_eq!(simulation.read::<f64>("level").unwrap()[0], 301.0);
        assert_eq!(simulation.run(2).unwrap(), Stop::Steps);
        assert_eq!(simulation.take_record::<f64>("lowest").unwrap(), (0..303).map(f64::from).collect::<Vec<_>>());
        assert!(simulation.take_record::<f64>("lowest").unwrap().is_empty());
    }
}

#[test]
fn a_failed_step_names_its_point_and_loses_nothing() {
    for mut simulation in devices().map(start) {
        simulation.set("limit", 26.5).unwrap();
        assert_eq!(simulation.run(10).unwrap_err().to_string(), "step 4: `level` overflows at (4, 2)");
        assert_eq!((simulation.step(), simulation.get::<f64>("total").unwrap()), (3, 180.0 + 45.0));
        simulation.set("limit", 100.0).unwrap();
        simulation.run(1).unwrap();
        assert_eq!(simulation.take_record::<f64>("lowest").unwrap(), [0.0, 1.0, 2.0, 3.0]);
    }
}

#[test]
fn boxes_are_read_and_written_and_outputs_follow() {
    for mut simulation in devices().map(start) {
        assert_eq!(simulation.shape("double").unwrap(), [5, 3]);
        assert_eq!(simulation.read_box::<f64>("double", &[3..5, 1..3]).unwrap(), [26.0, 28.0, 46.0, 48.0]);
        simulation.write_box("level", &[4..5, 0..3], &[-1.0, -2.0, -3.0]).unwrap();
        assert_eq!(simulation.read_box::<f64>("double", &[3..5, 1..3]).unwrap(), [26.0, -4.0, 46.0, -6.0]);
        assert!(simulation.read_box::<f64>("level", &[2..2, 0..3]).unwrap().is_empty());
    }
}

#[test]
fn one_program_starts_independent_simulations() {
    for device in devices() {
        let mut program = Program::compile(&tank(), device).unwrap();
        let (mut first, mut twin) = (program.start().unwrap(), program.start().unwrap());
        program.set("base", 2.0).unwrap();
        let mut raised = program.start().unwrap();
        assert_eq!(first.digest().unwrap(), twin.digest().unwrap());
        first.run(2).unwrap();
        assert_eq!(first.read::<f64>("level").unwrap(), raised.read::<f64>("level").unwrap());
        assert_eq!(twin.get::<f64>("total").unwrap(), 180.0);

        assert_ne!(first.digest().unwrap(), raised.digest().unwrap());
        raised.set("step", 2).unwrap();
        raised.set("time", 1.0).unwrap();
        assert_eq!(first.digest().unwrap(), raised.digest().unwrap());
    }
}

#[test]
fn the_digest_sees_where_each_value_is() {
    let mut simulation = start(Device::reference());
    let before = simulation.digest().unwrap();
    simulation.write_box("level", &[0..2, 0..1], &[1.0, 0.0]).unwrap();
    assert_ne!(simulation.digest().unwrap(), before);
}

#[test]
fn misuse_says_what_is_wrong() {
    let mut simulation = start(Device::reference());
    let wide: Choices = "lanes=16".parse().unwrap();
    let mistakes = [
        (simulation.read::<f64>("levle").map(drop), "it has `step`, `time`, `level`"),
        (simulation.read::<i64>("level").map(drop), "`level` holds f64, not i64"),
        (simulation.get::<f64>("level").map(drop), "is no scalar"),
        (simulation.read_box::<f64>("level", &[0..6, 0..1]).map(drop), "has the shape [5, 3]"),
        (simulation.write("level", &[1.0]), "takes 15 values here, not 1"),
        (simulation.set("total", 1.0), "is an output"),
        (simulation.set("step", -1), "cannot be negative"),
        (simulation.take_record::<f64>("highest").map(drop), "it has `lowest`"),
        (Program::compile_with(&tank(), Device::cpu().unwrap(), &wide).map(drop), "lanes, not 16"),
    ];
    for (outcome, words) in mistakes {
        assert!(matches!(&outcome, Err(Error::Usage(message)) if message.contains(words)), "{outcome:?}");
    }
}

#[test]
fn a_grid_too_large_is_refused_with_its_size() {
    for (device, side) in devices().into_iter().flat_map(|device| [(device.clone(), 1 << 15), (device, 1 << 38)]) {
        let model = Model::new(Grid::new([side; 3]));
        let field = model.state("field", model.constant(0.0).on(Place::CELLS));
        model.update(field, field.edges(Edge::clamp()).at([1, 1, 1]));
        let Err(Error::OutOfMemory { needed, free, .. }) = Program::compile(&model, device) else { panic!("it fits") };
        assert!(needed >= 8 * (side as u128).pow(3) && free > 0);
    }
}

#[test]
fn a_model_with_no_fields_still_keeps_time() {
    for device in devices() {
        let mut simulation = Program::compile(&Model::new(Grid::new([1])), device).unwrap().start().unwrap();
        simulation.run(3).unwrap();
        assert_eq!(simulation.step(), 3);
    }
}

/// The box around a five-point stencil has corners, which would lie beyond the lid's ends; the stencil has none.
#[test]
fn an_edge_value_need_not_reach_corners_that_nothing_reads() {
    let model = Model::new(Grid::new([3, 2]));
    let lid = model.state("lid", model.index(Axis::X) + 1);
    let field = model.state("field", lid.on(Place::CELLS) * 10);
    let edges =
        Edges::from(Edge::value(0)).high(Axis::Y, Edge::value(lid)).low(Axis::Y, Edge::value(field.sum_along(Axis::Y)));
    let ruled = field.edges(edges);
    model.update(field, ruled.at([1, 0]) + ruled.at([-1, 0]) + ruled.at([0, 1]) + ruled.at([0, -1]));
    for device in devices() {
        let mut simulation = Program::compile(&model, device).unwrap().start().unwrap();
        simulation.run(1).unwrap();
        assert_eq!(simulation.read::<i64>("field").unwrap(), [50, 100, 110, 31, 62, 53]);
    }
}

#[test]
fn a_box_larger_than_one_transfer_arrives_whole_and_spares_the_rest() {
    let model = Model::new(Grid::new([900, 700]));
    let _ = model.state("field", model.constant(-1).on(Place::CELLS));
    let mut simulation = Program::compile(&model, Device::cpu().unwrap()).unwrap().start().unwrap();
    let place = |point: i64| (point % 900, point / 900);
    let is_inside = |point: &i64| matches!(place(*point), (5..890, 1..699));
    let values: Vec<i64> = (0..900 * 700).filter(is_inside).collect();
    simulation.write_box("field", &[5..890, 1..699], &values).unwrap();
    let expected = (0..900 * 700).map(|point| if is_inside(&point) { point } else { -1 });
    assert!(simulation.read::<i64>("field").unwrap().into_iter().eq(expected));
}
