//! Running until a time ends on the same step everywhere, and changes nothing else.

use gridlark::prelude::*;
use gridlark::{ClusterLayout, Ranks};

use crate::common;

/// Each step takes twice as long as the last, so the time after `n` of them is 2ⁿ − 1.
fn slowing(end_time: Option<f64>) -> Model {
    let model = Model::new(Grid::new([32, 8]).periodic());
    let field = model.state("field", model.constant(1.0).on(Place::CELLS));
    model.update(field, field.at([1, 0]) + field.at([0, -1]));
    let later = model.advance_time(field.maximum());
    end_time.inspect(|&end_time| model.stop_when(later.ge(end_time)));
    model
}

fn assert_pauses(program: &Program) {
    let (mut paused, mut unbroken) = (program.start().unwrap(), program.start().unwrap());
    for (time, steps, stop, step) in [
        (0.0, 9, Stop::Time, 0),
        (7.0, 9, Stop::Time, 3),
        (7.5, 9, Stop::Time, 4),
        (1000.0, 2, Stop::Steps, 6),
        (1000.0, 9, Stop::Time, 10),
    ] {
        assert_eq!((paused.run_until(time, steps).unwrap(), paused.step()), (stop, step), "until {time}");
    }
    assert_eq!(paused.run(2).unwrap(), Stop::Steps);
    assert_eq!((paused.run_until(5000.0, 9).unwrap(), paused.step()), (Stop::Condition, 13));
    assert_eq!(unbroken.run(99).unwrap(), Stop::Condition);
    assert_eq!(paused.digest().unwrap(), unbroken.digest().unwrap());
}

#[test]
fn the_first_step_to_reach_the_time_is_the_last() {
    let (model, cpu) = (slowing(Some(8000.0)), || Device::cpu().unwrap());
    let others = common::if_installed(Device::open("opencl")).into_iter().chain(common::cuda_if_present());
    for device in [Device::reference(), cpu()].into_iter().chain(others) {
        assert_pauses(&Program::compile(&model, device).unwrap());
    }
    assert_pauses(&Program::compile_with(&model, cpu(), &"steps_per_pass=3".parse().unwrap()).unwrap());
    let mut layout = ClusterLayout::default();
    layout.devices = vec!["cpu,cpu".to_owned()];
    assert_pauses(&Program::compile(&model, Cluster::open(&Ranks::alone(), &layout).unwrap()).unwrap());
}

#[test]
fn the_limit_is_hidden_and_needs_a_clock() {
    let start = |model: &Model| Program::compile(model, Device::reference()).unwrap().start().unwrap();
    for end_time in [None, Some(9.0)] {
        let mut simulation = start(&slowing(end_time));
        assert_eq!(simulation.run_until(2.0, 9).unwrap(), Stop::Time);
        assert_eq!(Vec::from_iter(simulation.quantities().into_iter().map(|it| it.name)), ["step", "time", "field"]);
        assert!(simulation.get::<f64>("time_limit").is_err() && simulation.take_record::<bool>("stop").is_err());
        assert!(simulation.run_until(f64::NAN, 1).is_err());
    }
    let error = start(&Model::new(Grid::new([4]))).run_until(1.0, 1).unwrap_err();
    assert!(error.to_string().contains("never calls `advance_time`"), "{error}");
}
