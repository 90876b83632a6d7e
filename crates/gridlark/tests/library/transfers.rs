//! Fields on their way between the host and a device: whole, in pieces, thinned, or only as a digest.

use std::ops::Range;
use std::sync::Mutex;

use gridlark::prelude::*;
use gridlark::{ClusterLayout, Ranks};

use crate::common::mpi::on_ranks;
use crate::common::{compiled, every_back_end, everywhere, interpreted};

fn label([x, y, z]: [usize; 3]) -> i64 {
    (x + 2_000 * y + 1_000_000 * z) as i64
}

/// The multiples of the `strides` in a box, x fastest.
fn points(ranges: &[Range<usize>; 3], strides: [usize; 3]) -> Vec<[usize; 3]> {
    let along = |axis: usize| ranges[axis].clone().filter(move |index| index % strides[axis] == 0);
    along(2).flat_map(|z| along(1).flat_map(move |y| along(0).map(move |x| [x, y, z]))).collect()
}

/// It has a state of each type, NaNs of several kinds, a state that lacks x, and a row that is longer than a run.
fn every_type(precision: Precision) -> Model {
    let model = Model::new(Grid::new([1031, 5, 3]));
    model.set_precision(precision);
    let real = |cell| match label(cell) % 7 {
        0 => f64::from_bits(!(label(cell) as u64)),
        1 => f64::NEG_INFINITY,
        2 => -1e-41 * label(cell) as f64,
        _ => 0.1 * label(cell) as f64,
    };
    let _ = model.state_from_fn("real", real);
    let _ = model.state_from_fn("i64", |cell| -label(cell));
    let _ = model.state_from_fn("i32", |cell| -label(cell) as i32);
    let _ = model.state_from_fn("u16", |cell| !label(cell) as u16);
    let _ = model.state_from_fn("u8", |cell| label(cell) as u8);
    let _ = model.state_from_fn("bool", |cell| label(cell) % 3 == 0);
    let _ = model.state("profile", model.index(Axis::Y) + 10 * model.index(Axis::Z));
    model
}

fn assert_thinning_and_digest(mut simulation: Simulation, expected_digest: u64) {
    assert_eq!(simulation.digest().unwrap(), expected_digest);
    for (ranges, strides) in [([0..1031, 0..5, 0..3], [1, 2, 2]), ([3..1031, 1..5, 1..2], [7, 2, 1])] {
        let expected = Vec::from_iter(points(&ranges, strides).into_iter().map(|cell| -label(cell)));
        for name in ["i32", "i64"] {
            assert_eq!(simulation.read_thinned::<i64>(name, &ranges, &strides).unwrap(), expected);
        }
    }
    assert_eq!(simulation.read_thinned::<i64>("profile", &[1..5, 0..3], &[2, 2]).unwrap(), [2, 4, 22, 24]);
    assert_eq!(simulation.read_thinned::<i64>("u8", &[1..4, 0..5, 0..3], &[4]).unwrap(), [0; 0]);
    let whole = simulation.read_box::<f64>("real", &[0..1031, 0..1, 0..1]).unwrap();
    let thinned = simulation.read_thinned::<f64>("real", &[0..1031, 0..1, 0..1], &[3]).unwrap();
    assert!(thinned.iter().map(|it| it.to_bits()).eq(whole.iter().step_by(3).map(|it| it.to_bits())));
}

#[test]
fn devices_hash_and_thin_every_type_as_the_interpreter_does() {
    for model in [Precision::F64, Precision::F32].map(every_type) {
        let expected = interpreted(&model).digest().unwrap();
        everywhere(&model).for_each(|simulation| assert_thinning_and_digest(simulation, expected));
    }
}

#[test]
fn ranks_hash_and_thin_their_own_blocks() {
    on_ranks(&[2], |ranks: Ranks| {
        let (model, mut layout) = (every_type(Precision::F64), ClusterLayout::default());
        (layout.devices, layout.blocks) = (vec!["cpu,cpu".to_owned()], Some(vec![2, 2, 1]));
        let simulation = compiled(&model, Cluster::open(&ranks, &layout).unwrap(), "");
        let mut alone = compiled(&model, Cluster::alone(Device::reference()), "");
        assert_thinning_and_digest(simulation, alone.digest().unwrap());
    });
}

#[test]
fn large_fields_travel_in_pieces_on_several_threads() {
    let (size, whole) = ([1031, 131, 2], [0..1031, 0..131, 0..2]);
    let model = Model::new(Grid::new(size));
    let _ = (model.state_from_fn("words", label), model.state_from_fn("bytes", |cell| label(cell) as u8));
    let labels = Vec::from_iter(points(&whole, [1; 3]).into_iter().map(label));
    let bytes = Vec::from_iter(labels.iter().map(|label| label % 256));
    let others = every_back_end().into_iter().map(|(device, _)| device).filter(|device| device.name() != "cpu");
    for device in others.chain([Device::cpu_with_threads(3).unwrap()]) {
        let mut simulation = compiled(&model, device, "");
        assert!(
            simulation.read::<i64>("words").unwrap() == labels && simulation.read::<i64>("bytes").unwrap() == bytes
        );
        let thinned = simulation.read_thinned::<i64>("words", &whole, &[2]).unwrap();
        assert!(thinned.into_iter().eq(labels.chunks(size[0]).flat_map(|row| row.iter().step_by(2).copied())));

        let reversed = Vec::from_iter(bytes.iter().copied().rev());
        simulation.write("bytes", &reversed).unwrap();
        assert!(simulation.read::<i64>("bytes").unwrap() == reversed);

        simulation.write("words", &bytes).unwrap();
        let visited = Mutex::new(vec![-1; bytes.len()]);
        let note = |[x, y, z]: [usize; 3], run: &[i64]| {
            visited.lock().unwrap()[x + size[0] * (y + size[1] * z)..][..run.len()].copy_from_slice(run);
        };
        simulation.visit_box("words", &whole, note).unwrap();
        assert!(visited.into_inner().unwrap() == bytes);
    }
}
