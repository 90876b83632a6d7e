//! What the image models report about any picture.

use gridlark_app::Report;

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

    pub fn add_row(&mut self, row: &[i64]) {
        for &value in row {
            self.pixels += 1;
            self.sum += value;
            self.weighted_sum += i128::from(value) * self.pixels;
            (self.least, self.greatest) = (self.least.min(value), self.greatest.max(value));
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
