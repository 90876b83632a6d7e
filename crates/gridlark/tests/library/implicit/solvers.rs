//! The examples, against known answers.

use std::f64::consts::PI;

use gridlark::prelude::*;

use crate::common::{compiled, interpreted};
use crate::examples::{cavity, sor, tridiagonal};

#[test]
fn sor_finds_the_discrete_solution_in_a_few_sweeps_a_point() {
    for side in [15, 31] {
        let mut simulation = interpreted(&sor::poisson(side));
        assert_eq!(simulation.run(5 * side as u64).unwrap(), Stop::Condition);
        // The source is an eigenvector of the five-point Laplacian.
        let angle = 0.5 * PI / (side + 1) as f64;
        let (found, expected) = (simulation.get::<f64>("error").unwrap(), (angle / angle.sin()).powi(2) - 1.0);
        assert!((found - expected).abs() < 1e-8, "{found} is not {expected}");
    }
}

#[test]
fn the_tridiagonal_solve_leaves_no_residual_along_any_axis() {
    for axis in [Axis::X, Axis::Y, Axis::Z] {
        let model = Model::new(Grid::new([9, 6, 7]));
        let [x, y, z] = model.position();
        let ([below, diagonal, above], source) = ([x.sin(), 3.0 + y * z, (y + z).cos()], x * y - z);
        let solved = tridiagonal::solve_tridiagonal(&model, axis, [below, diagonal, above], source);
        let solved = solved.edges(Edge::value(0.0));
        let product = below * solved.along(axis, -1) + diagonal * solved + above * solved.along(axis, 1);
        model.output("residual", (product - source).abs().maximum());
        assert!(interpreted(&model).get::<f64>("residual").unwrap() < 1e-13, "{axis:?}");
    }
}

#[test]
fn the_ground_comes_to_its_steady_profile() {
    let mut simulation = compiled(&tridiagonal::ground([2, 3, 4]), Device::cpu().unwrap(), "");
    simulation.run(50).unwrap();
    // Three faces of resistance 1/20 and two of 1/5 lie in series.
    let column: Vec<f64> = simulation.read_box("temperature", &[0..1, 0..1, 0..4]).unwrap();
    let errors = column.iter().zip([10.0, 9.0, 8.0, 4.0]).map(|(found, elevenths)| (found - elevenths / 11.0).abs());
    assert!(errors.sum::<f64>() < 1e-12, "{column:?}");
}

#[test]
fn the_cavity_has_the_published_centre_lines() {
    let model = cavity::cavity(32);
    let (mut simulation, mut plain) = (compiled(&model, Device::cpu_with_threads(1).unwrap(), ""), interpreted(&model));
    assert_eq!([&mut simulation, &mut plain].map(|it| it.run(3).unwrap()), [Stop::Steps; 2]);
    assert_eq!(simulation.digest().unwrap(), plain.digest().unwrap());

    assert_eq!(simulation.run(5000).unwrap(), Stop::Condition);
    let difference = cavity::largest_difference(&mut simulation).unwrap();
    assert!(difference < 0.01, "{difference}");
    assert!(simulation.get::<f64>("divergence").unwrap() < 1e-6);
}
