//! The Julia set of De Rango et al. as a benchmark, checked against a plain loop.

use gridlark::{Model, Simulation};
use gridlark_app::{Benchmark, Error, Result};

use super::{View, model};

pub const PUBLISHED: View =
    View { size: [15000; 2], max_iterations: 10000, zoom: 3.0, threshold: 1000.0, c: [-0.391, -0.587] };

pub const SMALL: Picture = Picture { name: "julia-small", side: 1024 };
pub const LARGE: Picture = Picture { name: "julia", side: PUBLISHED.size[0] };

const MINIATURE_SIDE: usize = 512;
/// The rows and the columns that are checked. Their spacing is odd, so they meet every lane of a vector.
const SAMPLES: usize = 64;

pub struct Picture {
    name: &'static str,
    side: usize,
}

fn published_at(side: usize) -> View {
    View { size: [side; 2], ..PUBLISHED }
}

impl Benchmark for Picture {
    fn name(&self) -> &str {
        self.name
    }

    fn model(&self) -> Model {
        model(&published_at(self.side))
    }

    fn miniature(&self) -> Option<Model> {
        (self.side > SMALL.side).then(|| model(&published_at(MINIATURE_SIDE)))
    }

    fn steps(&self) -> u64 {
        1
    }

    fn verify(&self, simulation: &mut Simulation) -> Result<()> {
        let (side, view) = (self.side, published_at(self.side));
        let samples = || (0..side).step_by((side / SAMPLES) | 1).chain([side - 1]);
        for row in samples() {
            let counts: Vec<i64> = simulation.read_box("iterations", &[0..side, side - 1 - row..side - row])?;
            for (column, found) in samples().map(|column| (column, counts[column])) {
                let expected = plain_count(&view, column, row);
                if found != expected {
                    return Err(Error::failure(format!("row {row}, column {column} has {found}, not {expected}")));
                }
            }
        }
        Ok(())
    }
}

fn plain_count(view: &View, column: usize, row: usize) -> i64 {
    let [width, height] = view.size.map(|side| side as f64);
    let mut a = 3.0 * (column as f64 - width / 2.0) / (view.zoom * width);
    let mut b = 2.0 * (row as f64 - height / 2.0) / (view.zoom * height);
    let mut count = 0;
    while count < view.max_iterations && a * a + b * b <= view.threshold * view.threshold {
        (a, b) = ((a * a - b * b) + view.c[0], 2.0 * a * b + view.c[1]);
        count += 1;
    }
    count.into()
}

#[test]
fn one_wrong_pixel_fails() -> gridlark::Result<()> {
    let tiny = Picture { name: "tiny", side: 6 };
    let mut simulation = gridlark::Program::compile(&tiny.model(), gridlark::Device::reference())?.start()?;
    simulation.run(1)?;
    assert!(tiny.verify(&mut simulation).is_ok());
    simulation.write_box("iterations", &[2..3, 0..1], &[-1])?;
    assert!(tiny.verify(&mut simulation).unwrap_err().to_string().contains("row 5, column 2 has -1"));
    Ok(())
}
