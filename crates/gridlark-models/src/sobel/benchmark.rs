//! A synthetic image of rings and noise, filtered again and again into 8 bits.

use gridlark::{Model, Simulation};
use gridlark_app::{Benchmark, Error, Result, agree, for_each_row};

use super::{Border, model};
use crate::checksums::Checksums;

pub const SMALL: Rings = Rings { name: "sobel", side: 8192, sums: (14_759_181_061, 491_164_643_120_620_220) };
pub const LARGE: Rings = Rings { name: "sobel-large", side: 15000, sums: (49_507_772_822, 5_611_474_915_917_788_102) };

pub struct Rings {
    name: &'static str,
    side: usize,
    /// The sum and the weighted sum, as NumPy finds them.
    sums: (i64, i128),
}

impl Benchmark for Rings {
    fn name(&self) -> &str {
        self.name
    }

    fn model(&self) -> Model {
        let last_row = self.side - 1;
        let pixel = move |[x, y]: [usize; 2]| {
            let row = last_row - y;
            (((x * x + 3 * row * row) >> 8) + ((x ^ row) & 15)) as u8
        };
        model([self.side; 2], pixel, Border::Zero, true)
    }

    fn steps(&self) -> u64 {
        20
    }

    fn verify(&self, simulation: &mut Simulation) -> Result<()> {
        let mut checksums = Checksums::new();
        for_each_row(simulation, "gradient", |_, row| checksums.add_row(row))?;
        let (found, ranks) = ((checksums.sum, checksums.weighted_sum), simulation.ranks());
        let wrong = || Error::failure(format!("the sum and the weighted sum are {found:?}, not {:?}", self.sums));
        agree(ranks, (!ranks.is_first() || found == self.sums).then_some(()).ok_or_else(wrong))
    }
}

#[test]
fn only_the_filtered_image_passes() -> gridlark::Result<()> {
    let tiny = Rings { name: "tiny", side: 40, sums: (37_745, 33_198_432) };
    let mut simulation = gridlark::Program::compile(&tiny.model(), gridlark::Device::reference())?.start()?;
    assert!(tiny.verify(&mut simulation).unwrap_err().to_string().contains("are (0, 0), not"));
    simulation.run(2)?;
    assert!(tiny.verify(&mut simulation).is_ok());
    Ok(())
}
