//! A sweep means plain nested loops.

use gridlark::prelude::*;
use gridlark::{ClusterLayout, Ranks};

use crate::common::mpi::on_ranks;
use crate::common::{compiled, everywhere, interpreted};

#[test]
fn it_equals_nested_loops_in_mixed_directions() {
    let (size, [nx, ny, nz]) = ([11, 5, 4], [11_i64, 5, 4]);
    let model = Model::new(Grid::new(size));
    let [x, y, z] = model.position();
    let directions = [Direction::Backwards(Axis::X), Direction::Forwards(Axis::Y), Direction::Backwards(Axis::Z)];
    let (a, n) = model.sweep(directions, (model.constant(0.25), model.constant(3)), |(a, n)| {
        let a = 0.3 * a.at([1, 0, 0]) - 0.2 * (a * z).at([2, -1, 0]) + n.at([0, 0, 1]).to_real() / (x + y);
        (a, n.at([0, -2, 1]) + a.to_int())
    });
    model.output("a", a);
    model.output("n", n);

    let mut found = std::collections::HashMap::new();
    for z in (0..nz).rev() {
        for y in 0..ny {
            for x in (0..nx).rev() {
                let at = |dx, dy, dz| found.get(&[z + dz, y + dy, x + dx]).copied().unwrap_or((0.25, 3_i64));
                let a = 0.3 * at(1, 0, 0).0 - 0.2 * (at(2, -1, 0).0 * (z as f64 + 0.5))
                    + at(0, 0, 1).1 as f64 / (x + y + 1) as f64;
                found.insert([z, y, x], (a, at(0, -2, 1).1 + a as i64));
            }
        }
    }
    let expected: (Vec<f64>, Vec<i64>) = std::collections::BTreeMap::from_iter(found).into_values().unzip();
    for mut simulation in everywhere(&model) {
        assert_eq!((simulation.read("a").unwrap(), simulation.read("n").unwrap()), expected);
    }
}

#[test]
fn it_counts_the_paths_through_a_lattice() {
    let model = Model::new(Grid::new([20, 20]));
    let is_start = model.index(Axis::X).eq(0) & model.index(Axis::Y).eq(0);
    let paths = model.sweep([Axis::X, Axis::Y].map(Direction::Forwards), model.constant(0), |paths| {
        is_start.select(1, paths.at([-1, 0]) + paths.at([0, -1]))
    });
    model.output("most", paths.maximum());
    assert_eq!(interpreted(&model).get::<i64>("most").unwrap(), 35_345_263_800, "38 choose 19");
}

#[test]
fn the_outside_is_taken_where_it_is_read() {
    let model = Model::new(Grid::new([3, 2]));
    let [x, y] = model.position();
    model.output("carried", model.sweep([Direction::Backwards(Axis::X)], 10.0 * x + y, |it| it.at([1, 0]) + 1.0));
    assert_eq!(interpreted(&model).read::<f64>("carried").unwrap(), [38.5, 37.5, 36.5, 39.5, 38.5, 37.5]);
}

#[test]
fn blocks_may_not_cut_the_last_axis_of_a_sweep() {
    let refusal = Program::compile(&crate::examples::sor::poisson(8), on_cpus(&[1, 2]));
    assert!(refusal.unwrap_err().to_string().contains("sweeps along y"));
}

fn on_cpus(blocks: &[usize]) -> Cluster {
    let mut layout = ClusterLayout::default();
    (layout.devices, layout.blocks) = (vec![["cpu"].repeat(blocks.iter().product()).join(",")], Some(blocks.to_vec()));
    Cluster::open(&Ranks::alone(), &layout).unwrap()
}

/// Each point counts those on its longest way back to the start.
fn distances<const RANK: usize>(size: [usize; RANK]) -> Model {
    let (model, axes) = (Model::new(Grid::new(size)), &[Axis::X, Axis::Y, Axis::Z][..RANK]);
    let distance = model.state("distance", model.constant(0).on(Place::CELLS));
    let directions = axes.iter().copied().map(Direction::Forwards);
    let next = |it: Int| axes.iter().map(|&axis| it.along(axis, -1)).reduce(Int::max).unwrap() + 1;
    model.update(distance, model.sweep(directions, model.constant(0), next));
    model.output("longest", distance.maximum());
    model
}

#[test]
fn blocks_stay_as_they_are_when_asked_to_rebalance() {
    let mut program = Program::compile(&distances([3, 3, 40]), on_cpus(&[2, 2, 1])).unwrap();
    let mut simulation = program.start().unwrap();
    assert!(!program.rebalance(&mut simulation).unwrap());
}

#[test]
fn a_long_thin_grid_gets_few_tiles_and_launches() {
    let sweep_of = |model: Model, choices: &str| {
        let device = Device::cpu_with_threads(2).unwrap();
        let kernels = Program::explain(&model, device, &choices.parse().unwrap()).unwrap().kernels;
        kernels.into_iter().find(|kernel| kernel.role.starts_with("sweeps")).unwrap().strip.unwrap()
    };
    assert_eq!(sweep_of(distances([1 << 26]), "")[0], 1 << 26);
    assert_eq!(sweep_of(distances([1 << 26]), "sweep_tile=8x1")[0], 1 << 18);
    assert_eq!(sweep_of(distances([4, 1 << 26, 4]), "")[1], 1 << 18);
    assert_eq!(sweep_of(distances([4, 4, 1 << 26]), "k_block=1,k_policy=slabs")[2], 1 << 13);
}

/// A level of the face has 130 words, so these depths send one piece, several, and a message too long to be cut.
#[test]
fn messages_of_any_length_cross_ranks() {
    on_ranks(&[2], |ranks| {
        let model = Model::new(Grid::new([4, 130, 130]));
        let [x, y, z] = model.position();
        let directions = [Axis::X, Axis::Z].map(Direction::Forwards);
        let swept = model.sweep(directions, model.constant(1.0), |it| {
            x * y + z + 0.5 * it.at([-1, 0, 0]) - 0.25 * it.at([0, 0, -1])
        });
        let _ = model.state("swept", swept);
        let expected = Program::compile(&model, Cluster::alone(Device::reference())).unwrap().start().unwrap().digest();

        let mut layout = ClusterLayout::default();
        (layout.devices, layout.blocks) = (vec!["cpu".to_owned()], Some(vec![2, 1, 1]));
        for depth in [1, 20, 130] {
            let cluster = Cluster::open(&ranks, &layout).unwrap();
            let found = compiled(&model, cluster, &format!("k_block={depth}")).digest();
            assert_eq!(found.unwrap(), expected.clone().unwrap(), "at depth {depth}");
        }
    });
}
