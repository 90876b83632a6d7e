//! However the grid is cut, and whatever runs the blocks, the models give the interpreter's digest.

use gridlark::prelude::*;
use gridlark::{ClusterLayout, Ranks, Shares};
use gridlark_models::hydro::{self, Deck};
use gridlark_models::stencils::{heat, wave};

use crate::common;
use crate::common::mpi::{assert_all_found, on_ranks};
use crate::common::unoptimised::{Compilers, has_run_unoptimised};
use crate::needs::lacks;

fn assert_same_digests(ranks: &Ranks, devices: &[&str], shares: &[f64]) {
    let mut layout = ClusterLayout::default();
    layout.devices = devices.iter().map(|&names| names.to_owned()).collect();
    layout.shares = if shares.is_empty() { Shares::Automatic } else { Shares::Given(shares.to_vec()) };
    let cluster = Cluster::open(ranks, &layout).unwrap();

    let (deck, _) = Deck::parse("corner_blast.in", include_bytes!("hydro/corner_blast.in")).unwrap();
    let models = [("hydro", hydro::model(&deck), 12), ("heat", heat(210), 21), ("wave", wave(28), 7)];
    let digests = |cluster: &Cluster| {
        models.each_ref().map(|(name, model, steps)| {
            let mut simulation = Program::compile(model, cluster).unwrap().start().unwrap();
            simulation.run(*steps).unwrap();
            let total: f64 = simulation.get(if *name == "hydro" { "kinetic_energy" } else { "checksum" }).unwrap();
            (*name, simulation.digest().unwrap(), total.to_bits())
        })
    };
    assert_all_found(ranks, digests(&cluster), || digests(&Cluster::alone(Device::reference())));
}

#[test]
fn on_one_rank_or_two() {
    on_ranks(&[1, 2], |ranks| assert_same_digests(&ranks, &["cpu"], &[]));
}

#[test]
fn on_more_ranks() {
    if has_run_unoptimised(Compilers::All) {
        return;
    }
    on_ranks(&[3, 4, 7], |ranks| assert_same_digests(&ranks, &["cpu"], &[]));
}

#[test]
fn with_unequal_shares_of_cpu_and_opencl() {
    if has_run_unoptimised(Compilers::All) {
        return;
    }
    if common::if_installed(Device::open("opencl")).is_some() {
        on_ranks(&[3], |ranks| assert_same_digests(&ranks, &["cpu", "opencl", "cpu"], &[5.0, 3.0, 1.0]));
    }
}

#[test]
fn on_sub_devices() {
    if has_run_unoptimised(Compilers::All) {
        return;
    }
    let pocl = Device::survey().find(|report| report.description().contains("Portable Computing"));
    match pocl.filter(|_| std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1)) {
        Some(pocl) => assert_same_digests(&Ranks::alone(), &[&format!("{}/2", pocl.name())], &[]),
        None => _ = lacks("PoCL and two cores", false),
    }
}

#[test]
fn on_a_gpu_that_ranks_share_and_beside_the_cpu() {
    if common::cuda_if_present().is_some() {
        on_ranks(&[3], |ranks| assert_same_digests(&ranks, &["cuda", "cuda", "cuda,cpu"], &[]));
    }
}
