use gridlark::prelude::*;

use crate::common::{compiled, complaint, everywhere, interpreted};
use crate::examples::{mod2::mod2, sandpile};

/// As OpenCAL lists them: a row, which counts southwards, a column and a layer.
fn neighbours_of(neighbourhood: &Neighbourhood, rank: usize, [row, column]: [usize; 2]) -> Vec<[i64; 3]> {
    let model = Model::new(Grid::new(&[8, 8, 5][..rank]).periodic());
    let layer = if rank == 3 { model.index(Axis::Z) } else { model.constant(2) };
    let address = (7 - model.index(Axis::Y)) * 100 + model.index(Axis::X) * 10 + layer;
    neighbourhood.of(address).into_iter().enumerate().for_each(|(n, it)| model.output(&n.to_string(), it));
    let (mut simulation, cell) = (interpreted(&model), [column..column + 1, 7 - row..8 - row, 2..3]);
    let offset = |n: usize| {
        let address: i64 = simulation.read_box(&n.to_string(), &cell[..rank]).unwrap()[0];
        [address / 100 - row as i64, address / 10 % 10 - column as i64, address % 10 - 2]
    };
    (0..neighbourhood.size()).map(offset).collect()
}

fn in_layer(offsets: &[[i64; 2]], layer: i64) -> Vec<[i64; 3]> {
    offsets.iter().map(|&[row, column]| [row, column, layer]).collect()
}

#[test]
fn square_neighbourhoods_have_opencals_order() {
    let moore = [[0, 0], [-1, 0], [0, -1], [0, 1], [1, 0], [-1, -1], [1, -1], [1, 1], [-1, 1]];
    let found = |neighbourhood, rank| neighbours_of(&neighbourhood, rank, [3, 3]);
    assert_eq!(found(Neighbourhood::von_neumann(2), 2), in_layer(&moore[..5], 0));
    assert_eq!(found(Neighbourhood::moore(2), 2), in_layer(&moore, 0));
    assert_eq!(
        found(Neighbourhood::von_neumann(3), 3),
        [in_layer(&moore[..5], 0), vec![[0, 0, -1], [0, 0, 1]]].concat()
    );
    assert_eq!(found(Neighbourhood::moore(3), 3), [0, -1, 1].map(|layer| in_layer(&moore, layer)).concat());
    assert_eq!(found(Neighbourhood::custom(3).with([2, 1, -2]), 3), [[0, 0, 0], [-1, 2, -2]]);
    assert_eq!(Neighbourhood::moore(1), Neighbourhood::custom(1).with([-1]).with([1]));
}

#[test]
fn hexagons_have_opencals_order() {
    let [flat, pointed] = [Neighbourhood::flat_top_hexagons(), Neighbourhood::pointed_top_hexagons()];
    for (hexagons, cell, expected) in [
        (&flat, [3, 4], [[-1, 1], [-1, 0], [-1, -1], [0, -1], [1, 0], [0, 1]]),
        (&flat, [4, 3], [[0, 1], [-1, 0], [0, -1], [1, -1], [1, 0], [1, 1]]),
        (&pointed, [4, 3], [[-1, 0], [-1, -1], [0, -1], [1, -1], [1, 0], [0, 1]]),
        (&pointed, [3, 4], [[-1, 1], [-1, 0], [0, -1], [1, 0], [1, 1], [0, 1]]),
    ] {
        assert_eq!(neighbours_of(hexagons, 2, cell)[1..], in_layer(&expected, 0));
    }
}

#[test]
fn what_is_sent_to_a_neighbour_is_gathered_there() {
    let lopsided = Neighbourhood::pointed_top_hexagons().with([2, 1]).with([-1, 2]);
    for neighbourhood in [Neighbourhood::flat_top_hexagons(), lopsided, Neighbourhood::moore(2).with([3, 0])] {
        let model = Model::new(Grid::new([8, 6]).periodic());
        let address = model.index(Axis::X) + 8 * model.index(Axis::Y);
        // Each cell sends every neighbour that neighbour's own address.
        let arrivals = neighbourhood.gather(&neighbourhood.of(address));
        model
            .output("are_right", arrivals.into_iter().fold(model.constant(true), |all, it| all & it.eq(address)).all());
        assert!(interpreted(&model).get::<bool>("are_right").unwrap(), "{neighbourhood:?}");
    }
}

#[test]
fn neighbourhoods_that_do_not_fit_are_refused() {
    let misuse = |cells: &[usize], write: fn(Int) -> Vec<Int>| {
        let model = Model::new(Grid::new(cells).periodic());
        write(model.index(Axis::X).on(Place::CELLS));
        complaint(&model)
    };
    assert!(misuse(&[7, 8], |it| Neighbourhood::flat_top_hexagons().of(it)).contains("an even number of cells"));
    assert!(misuse(&[8, 8], |it| Neighbourhood::moore(3).of(it)).contains("does not fit a 2-D grid"));
    assert!(misuse(&[8, 8], |it| Neighbourhood::moore(2).gather(&[it; 8])).contains("9 neighbours"));
}

#[test]
fn mod2_copies_its_seed() {
    let mut simulation = compiled(&mod2(40), Device::cpu().unwrap(), "");
    simulation.run(16).unwrap();
    let cells: Vec<i64> = simulation.read("cell").unwrap();
    let is_copy = |position: usize| [1, 40, 1600].iter().all(|before| [4, 20, 36].contains(&(position / before % 40)));
    assert!(cells.iter().enumerate().all(|(position, &cell)| cell == i64::from(is_copy(position))));
}

#[test]
fn a_steered_sandpile_keeps_its_grains_and_stops_at_rest() {
    let mut simulation = compiled(&sandpile::sandpile(65), Device::cpu().unwrap(), "");
    sandpile::pour(&mut simulation, 6).unwrap();
    assert_eq!((simulation.step(), simulation.get::<i64>("covered").unwrap()), (1, 6));
    sandpile::pour(&mut simulation, 1994).unwrap();
    let grains: Vec<i64> = simulation.read("grains").unwrap();
    assert_eq!((grains.iter().sum::<i64>(), grains.iter().max()), (2000, Some(&5)));
    assert!(grains.chunks(65).eq(grains.chunks(65).rev()), "the pile is symmetric");
}

#[test]
fn products_and_bitwise_reductions_have_their_values() {
    let model = Model::new(Grid::new([5, 3]));
    let ints = |[x, y]: [usize; 2]| 0x4100_0000_0000_0001 | (3 * x as i64 + 7 * y as i64) << 4;
    let reals = |[x, y]: [usize; 2]| 0.1 + (x + 5 * y) as f64 / 7.0;
    let (int, real) = (model.state_from_fn("int", ints), model.state_from_fn("real", reals));
    let results = [int.product(), int.bitwise_and(), int.bitwise_or(), int.bitwise_xor(), real.lt(1.0).count()];
    results.into_iter().enumerate().for_each(|(k, result)| model.output(&k.to_string(), result));
    model.output("product", real.product());
    model.output("parity", real.lt(1.0).parity());

    let all = || (0..15).map(|k| ints([k % 5, k / 5]));
    let folds: [fn(i64, i64) -> i64; 4] = [i64::wrapping_mul, |a, b| a & b, |a, b| a | b, |a, b| a ^ b];
    let expected: Vec<i64> = folds.into_iter().filter_map(|fold| all().reduce(fold)).chain([7]).collect();
    let [low, middle, high] = [0, 1, 2].map(|y| {
        let [a, b, c, d, e] = [0, 1, 2, 3, 4].map(|x| reals([x, y]));
        ((a * b) * (c * d)) * e
    });
    for mut simulation in everywhere(&model) {
        assert_eq!(Vec::from_iter((0..5).map(|k| simulation.get::<i64>(&k.to_string()).unwrap())), expected);
        assert_eq!(simulation.get::<f64>("product").unwrap(), (low * middle) * high);
        assert!(simulation.get::<bool>("parity").unwrap());
    }
}

#[test]
fn random_numbers_are_uniform_and_unrelated() {
    let model = Model::new(Grid::new([250, 160]).periodic());
    let (number, seed) = (model.random(model.parameter("seed", 0)), model.random(1));
    let earlier = model.state("earlier", number);
    model.update(earlier, number);
    model.output("number", number);
    let others = [seed, earlier, number.at([1, 0]), number.at([0, 1]), seed.at([-1, 0])];
    others.iter().enumerate().for_each(|(k, &it)| model.output(&k.to_string(), ((number - 0.5) * (it - 0.5)).sum()));

    let mut simulation = interpreted(&model);
    simulation.run(1).unwrap();
    let mut bins = [0.0_f64; 100];
    simulation.read::<f64>("number").unwrap().into_iter().for_each(|number| bins[(100.0 * number) as usize] += 1.0);
    let chi_square: f64 = bins.iter().map(|count| (count - 400.0).powi(2) / 400.0).sum();
    assert!((55.0..150.0).contains(&chi_square), "{chi_square}");
    for k in 0..others.len() {
        let deviations = simulation.get::<f64>(&k.to_string()).unwrap() * 12.0 / 200.0;
        assert!(deviations.abs() < 4.0, "number {k} is correlated by {deviations} deviations");
    }
}

#[test]
fn a_random_number_does_not_round_up_to_one() {
    const HIGH_STREAM: i64 = 46_490_344;
    let model = Model::new(Grid::new([1]));
    model.set_precision(Precision::F32);
    model.output("bits", model.random_bits(HIGH_STREAM) >> 38);
    model.output("number", model.random(HIGH_STREAM));
    let mut simulation = interpreted(&model);
    assert_eq!(simulation.read::<i64>("bits").unwrap(), [-1]);
    assert_eq!(simulation.read::<f64>("number").unwrap(), [f64::from(1.0_f32.next_down())]);
}

/// Checkpoints rely on these never changing.
#[test]
fn random_bits_are_splitmix64_on_any_blocks() {
    let next = |state: u64, count: u64| {
        let bits = state.wrapping_add(0x9e37_79b9_7f4a_7c15_u64.wrapping_mul(count + 1));
        let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^ bits >> 31
    };
    assert_eq!(next(0, 0), 0xe220_a839_7b1d_cdaf);
    let model = Model::new(Grid::new([21, 5, 4]).periodic_along(Axis::X));
    model.output("bits", model.random_bits(7));
    let mut simulation = compiled(&model, super::sleep::blocks("cpu,cpu,cpu", Some(vec![3, 1, 1])), "");
    simulation.run(2).unwrap();
    let expected = (0..420).map(|cell| next(next(next(0, 7), 2), cell).cast_signed());
    assert!(simulation.read::<i64>("bits").unwrap().into_iter().eq(expected));
}
