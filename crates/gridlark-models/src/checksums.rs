//! What the image models report about any picture.

use gridlark_app::Report;

/// The weighted sum of so many values fits 64 bits.
const PIECE: usize = 1 << 15;

/// Of the rows that have been added, the top one first.
#[derive(Debug)]
pub struct Checksums {
    pub sum: i64,
    /// Each value is weighted by its place, counted from 1, so a flipped picture has another.
    pub weighted_sum: i128,
    least: i64,
    greatest: i64,
    pixels: i128,
}

impl Checksums {
    pub fn new() -> Self {
        Self { sum: 0, weighted_sum: 0, least: i64::MAX, greatest: i64::MIN, pixels: 0 }
    }

    /// The values must fit 32 bits.
    pub fn add_row(&mut self, row: &[i64]) {
        // The sum of the running sums weighs each value by its distance from the end, with no multiplication.
        for piece in row.chunks(PIECE) {
            let (mut sum, mut from_end, mut least, mut greatest) = (0, 0, self.least, self.greatest);
            for &value in piece {
                sum += value;
                from_end += sum;
                (least, greatest) = (least.min(value), greatest.max(value));
            }
            self.pixels += piece.len() as i128;
            self.weighted_sum += (self.pixels + 1) * i128::from(sum) - i128::from(from_end);
            (self.sum, self.least, self.greatest) = (self.sum + sum, least, greatest);
        }
    }

    /// Of a run of values that has so many pixels `before` it.
    pub fn of_run(before: usize, run: &[i64]) -> Self {
        let mut checksums = Self { pixels: before as i128, ..Self::new() };
        checksums.add_row(run);
        Self { pixels: run.len() as i128, ..checksums }
    }

    /// Adds the pixels of a [run](Self::of_run).
    pub fn merge(&mut self, run: &Self) {
        (self.sum, self.weighted_sum) = (self.sum + run.sum, self.weighted_sum + run.weighted_sum);
        (self.least, self.greatest) = (self.least.min(run.least), self.greatest.max(run.greatest));
        self.pixels += run.pixels;
    }

    pub fn add_to(&self, report: &mut Report) {
        report.integer("sum", self.sum);
        match i64::try_from(self.weighted_sum) {
            Ok(exact) => report.integer("weighted_sum", exact),
            Err(_) => report.real("weighted_sum", self.weighted_sum as f64),
        };
        report.integer("min", self.least).integer("max", self.greatest).cells(self.pixels as u64);
        report.json_only(&["sum", "weighted_sum"]);
    }
}

#[test]
fn runs_in_any_order_give_the_sums_of_the_definition() {
    let values = Vec::from_iter((0..2 * PIECE as i64 + 5).map(|place| i64::from(i32::MAX) - place * place % 1000));
    let mut checksums = Checksums::of_run(7, &values[7..]);
    checksums.merge(&Checksums::of_run(0, &values[..7]));
    let weighted: i128 = values.iter().zip(1..).map(|(&value, place)| i128::from(value) * place).sum();
    assert_eq!((checksums.sum, checksums.weighted_sum), (values.iter().sum(), weighted));
    assert_eq!((checksums.greatest, checksums.pixels), (i32::MAX.into(), values.len() as i128));
}
