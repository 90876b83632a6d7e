//! A sweep means plain nested loops.

use gridlark::prelude::*;
use gridlark::{ClusterLayout, Ranks};

use crate::common::{everywhere, interpreted};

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
    let mut layout = ClusterLayout::default();
    (layout.devices, layout.blocks) = (vec!["cpu,cpu".to_owned()], Some(vec![1, 2]));
    let refusal = Program::compile(&crate::examples::sor::poisson(8), Cluster::open(&Ranks::alone(), &layout).unwrap());
    assert!(refusal.unwrap_err().to_string().contains("sweeps along y"));
}
