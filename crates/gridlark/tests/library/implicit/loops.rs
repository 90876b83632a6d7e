//! `iterate` means a `while` loop.

use gridlark::ClusterLayout;
use gridlark::prelude::*;

use crate::common::{compiled, interpreted};

/// Each step halves `u` until it is below 1, in at most `limit` rounds, and then multiplies it by 100.
fn halving() -> Model {
    let model = Model::new(Grid::new([5]));
    let u = model.state("u", (model.index(Axis::X) + 1).to_real());
    let (small, rounds) = model.iterate_at_most(
        model.parameter("limit", 1000),
        (u, model.constant(0)),
        |(u, _)| u.maximum().ge(1.0),
        |(u, rounds)| (0.5 * u, rounds + 1),
    );
    model.update(u, 100.0 * small);
    model.record("rounds", rounds);
    model
}

#[test]
fn it_ends_by_its_condition_or_its_limit() {
    let model = halving();
    for mut simulation in [interpreted(&model), compiled(&model, Device::cpu().unwrap(), "")] {
        for limit in [1000, 1000, 2, 0, -1, 1000] {
            simulation.set("limit", limit).unwrap();
            simulation.run(1).unwrap();
        }
        assert_eq!(simulation.take_record::<i64>("rounds").unwrap(), [3, 6, 2, 0, 0, 25]);

        simulation.write("u", &[0.5; 5]).unwrap();
        simulation.run(1).unwrap();
        assert_eq!(simulation.read::<f64>("u").unwrap(), [50.0; 5], "the test comes before the first round");

        simulation.write("u", &[2.0_f64.powi(700); 5]).unwrap();
        simulation.run(1).unwrap();
        assert_eq!(simulation.take_record::<i64>("rounds").unwrap(), [0, 701], "that is longer than a batch");
    }
}

#[test]
fn loops_nest() {
    let model = Model::new(Grid::new([4]));
    let (zero, index) = (model.constant(0), model.index(Axis::X));
    let (_, total) = model.iterate(
        100,
        (zero, zero.on(Place::CELLS)),
        |(outer, _)| outer.lt(5),
        |(outer, total)| (outer + 1, model.iterate_times(outer, total, |total| total + index)),
    );
    model.output("total", total);
    for mut simulation in [interpreted(&model), compiled(&model, Device::cpu().unwrap(), "")] {
        assert_eq!(simulation.read::<i64>("total").unwrap(), [0, 10, 20, 30]);
    }
}

#[test]
fn an_explanation_counts_one_round_and_says_so() {
    let mut layout = ClusterLayout::default();
    layout.devices = vec!["cpu".to_owned()];
    let plan = Program::explain(&halving(), Cluster::imagine(2, &layout).unwrap(), &<_>::default()).unwrap();
    assert!(plan.iterates && plan.to_string().contains("one round of each `iterate`"));
    assert_eq!(plan.meetings, 2, "the condition is tested before the loop, and after a round");
}

#[test]
fn a_round_reads_a_cycle_at_the_turn_of_its_step() {
    let model = Model::new(Grid::new([2]));
    let u = model.state("u", (model.index(Axis::X) + 1).to_real());
    let factor = model.cycle([u.maximum(), u.sum()]);
    model.update(u, model.iterate_times(2, u, |it| it * factor));
    for mut simulation in [interpreted(&model), compiled(&model, Device::cpu().unwrap(), "")] {
        simulation.run(2).unwrap();
        assert_eq!(simulation.read::<f64>("u").unwrap(), [4.0 * 144.0, 8.0 * 144.0]);
    }
}
