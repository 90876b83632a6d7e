//! No device, layout, depth or number of ranks changes a bit, and the plan is the lean one.

use gridlark::prelude::*;
use gridlark::{Choices, ClusterLayout};
use gridlark_models::lu::{self, Class};

use super::{from_file, start};
use crate::common;
use crate::common::unoptimised::{Compilers, has_run_unoptimised};

const FILE: &str = "inputlu-23x16x9.data";

fn digest(cluster: impl Into<Cluster>, choices: &str) -> u64 {
    let mut simulation = start(&from_file(FILE), cluster, choices);
    simulation.run(3).unwrap();
    simulation.digest().unwrap()
}

fn cpus() -> ClusterLayout {
    let mut layout = ClusterLayout::default();
    layout.devices = vec!["cpu".to_owned()];
    layout
}

#[test]
fn every_device_and_plan_gives_the_interpreters_digest() {
    let expected = digest(Device::reference(), "");
    for device in common::cuda_if_present().into_iter().chain(Device::cpu_with_threads(3)) {
        for choices in [
            "layout=skewed,k_block=2,sweep_tile=8x4",
            "layout=soa,k_block=1,distribution=fine",
            "layout=aos,k_block=5,k_policy=slabs",
        ] {
            assert_eq!(digest(device.clone(), choices), expected, "{choices} on {device}");
        }
    }
    if let Some(device) = common::if_installed(Device::open("opencl")) {
        // On a CPU, one lane gives the schedule of a GPU.
        assert_eq!(digest(device, "lanes=1"), expected);
    }
    let compiled = Program::check_cuda(&lu::model(&from_file(FILE)), "sm_90", &Choices::default());
    assert_ne!(common::if_installed(compiled), Some(0));
}

#[test]
fn so_does_any_number_of_ranks() {
    if has_run_unoptimised(Compilers::All) {
        return;
    }
    common::mpi::on_ranks(&[1, 2, 3, 4, 6], |ranks| {
        let choices = if ranks.count() % 3 == 0 { "k_policy=continuous,k_block=2" } else { "k_policy=slabs" };
        let found = digest(Cluster::open(&ranks, &cpus()).unwrap(), choices);
        common::mpi::assert_all_found(&ranks, found, || digest(Cluster::alone(Device::reference()), ""));
    });
}

fn class_c_on(ranks: usize) -> gridlark::Explanation {
    let model = lu::model(&Class::named('C').unwrap().problem());
    Program::explain(&model, Cluster::imagine(ranks, &cpus()).unwrap(), &Choices::default()).unwrap()
}

#[test]
fn ranks_form_a_grid_of_whole_columns() {
    assert_eq!(class_c_on(16).blocks, [4, 4, 1]);
}

#[test]
fn no_matrix_is_stored() {
    let bytes = class_c_on(1).memory_bytes / 162_u64.pow(3);
    assert!((120..=250).contains(&bytes), "{bytes}");
}
