//! No device, plan or number of ranks changes a bit, and the plans are the fast ones.

use gridlark::prelude::*;
use gridlark::{Choices, ClusterLayout, Ranks};
use gridlark_models::convection;

use super::problem;
use crate::common;
use crate::common::unoptimised::{Compilers, has_run_unoptimised};

fn closed_box() -> Model {
    convection::model(&problem("rayleigh_benard", "nx = 40; ny = 24; tau = 0.55; side_walls = true"))
}

fn outcome(model: &Model, cluster: impl Into<Cluster>, choices: &str) -> (u64, u64) {
    let mut simulation = Program::compile_with(model, cluster, &choices.parse().unwrap()).unwrap().start().unwrap();
    simulation.run(7).unwrap();
    (simulation.digest().unwrap(), simulation.get::<f64>("nusselt_volume").unwrap().to_bits())
}

#[test]
fn every_device_and_plan_gives_the_interpreters_digest() {
    let (model, cpu) = (closed_box(), Device::cpu_with_threads(2).unwrap());
    let expected = outcome(&model, Device::reference(), "");
    for choices in ["", "steps_per_pass=2,resolve_ranges=on,streaming=on", "in_place=on,resolve_ranges=on"] {
        assert_eq!(outcome(&model, cpu.clone(), choices), expected, "{choices}");
    }
    for device in common::if_installed(Device::open("opencl")).into_iter().chain(common::cuda_if_present()) {
        assert_eq!(outcome(&model, device.clone(), "resolve_ranges=on,in_place=on"), expected, "{device:?}");
    }
    let choices = "resolve_ranges=on,in_place=on".parse().unwrap();
    assert_ne!(common::if_installed(Program::check_cuda(&model, "sm_90", &choices)), Some(0));
}

#[test]
fn so_does_any_number_of_ranks() {
    if has_run_unoptimised(Compilers::All) {
        return;
    }
    common::mpi::on_ranks(&[4], |ranks: Ranks| {
        let mut layout = ClusterLayout::default();
        layout.devices = vec!["cpu".to_owned()];
        let (model, cluster) = (closed_box(), Cluster::open(&ranks, &layout).unwrap());
        let expected = || outcome(&model, Cluster::alone(Device::reference()), "");
        common::mpi::assert_all_found(&ranks, outcome(&model, cluster, ""), expected);
    });
}

fn explain(kind: &str, keys: &str, ranks: usize, choices: &str) -> gridlark::Explanation {
    let mut layout = ClusterLayout::default();
    layout.devices = vec!["cpu".to_owned()];
    let (cluster, choices): (_, Choices) = (Cluster::imagine(ranks, &layout).unwrap(), choices.parse().unwrap());
    Program::explain(&convection::model(&problem(kind, keys)), cluster, &choices).unwrap()
}

#[test]
fn walls_add_no_arithmetic_to_the_interior() {
    let [open, closed] = [("periodic_box", ""), ("rayleigh_taylor", "side_walls = true")].map(|(kind, walls)| {
        explain(kind, &format!("nx = 1920; ny = 2048; {walls}"), 1, "steps_per_pass=1").operations_per_step
    });
    assert_eq!(open, closed);
}

#[test]
fn a_halo_carries_26_of_its_111_values() {
    for kind in ["periodic_box", "rayleigh_taylor"] {
        let plan = explain(kind, "nx = 64; ny = 3000", 3, "steps_per_pass=1");
        assert_eq!((plan.blocks, plan.messages), ([1, 3, 1], vec![26 * 64 * 8; 2]), "{kind}");
    }
}

#[test]
fn a_site_takes_two_states_of_memory_or_little_more_than_one() {
    let bytes = |choices| explain("rayleigh_taylor", "nx = 1920; ny = 2048", 1, choices).memory_bytes / (1920 * 2048);
    assert!((592..=620).contains(&bytes("")), "{}", bytes(""));
    assert!((296..=355).contains(&bytes("in_place=on")), "{}", bytes("in_place=on"));
}
