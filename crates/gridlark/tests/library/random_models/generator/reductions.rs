//! Reductions, slices, and sets of points.

use std::array::from_fn;

use super::{AXES, Any, Generator, Known};

impl Generator<'_> {
    /// Samples one field, and injects a function of that into another. Points crowd, so that their order matters.
    pub(super) fn through_points(&mut self, known: Known) -> Known {
        match self.cells.len() {
            _ if known.domain == [None; 3] => known,
            1 => self.sample_and_inject::<1>(known),
            2 => self.sample_and_inject::<2>(known),
            _ => self.sample_and_inject::<3>(known),
        }
    }

    fn sample_and_inject<const RANK: usize>(&mut self, known: Known) -> Known {
        let (name, count) = (format!("points{}", self.pool.len()), self.random.choice([1, 5, 40, 150]).unwrap());
        let spread = self.random.choice([0.1, 1.2]).unwrap();
        let mut coordinate = |axis: usize| {
            let share: f64 = spread * self.random.f64() - 0.05;
            self.cells[axis] as f64 * if self.periodic[axis] { share } else { share.clamp(0.0, 1.0) }
        };
        let positions: Vec<[f64; RANK]> = (0..count).map(|_| from_fn(&mut coordinate)).collect();
        let points = self.model.points(&name, &positions);
        let sampled = points.sample(known.value.real());
        self.model.record(&name, sampled);

        let into = Some(self.pick()).filter(|other| other.domain != [None; 3]).unwrap_or(known);
        // An amount that follows from a sample ends a kernel.
        let varying = if self.random.bool() { sampled } else { self.model.step().to_real() };
        let amounts = 0.1 * varying + 1.0 / (1 + points.index()).to_real();
        self.stored(Any::Real(points.inject(into.value.real(), amounts)), into.domain)
    }

    pub(super) fn reduce_all(&mut self, known: Known) -> Known {
        let value = match (known.value, self.random.u8(..3)) {
            _ if known.domain == [None; 3] => known.value,
            (Any::Real(a), _) if !self.is_sparse && self.random.u8(..6) == 0 => {
                Any::Real((1.0 + 1e-4 * a.tanh()).product())
            }
            (Any::Int(a), kind) if !self.is_sparse && self.random.u8(..3) == 0 => {
                Any::Int([(a | 1).product(), a.bitwise_xor(), a.bitwise_or() ^ a.bitwise_and()][kind as usize])
            }
            (Any::Real(a), kind) => Any::Real([0.01 * a.sum(), a.minimum(), a.maximum()][kind as usize]),
            (Any::Int(a), kind) => Any::Int([a.sum(), a.minimum(), a.maximum()][kind as usize]),
            (Any::Bool(a), kind) => Any::Bool([a.all(), a.any()][kind as usize % 2]),
        };
        self.stored(value, [None; 3])
    }

    pub(super) fn collapse(&mut self, known: Known) -> Known {
        let axes: Vec<usize> = (0..3).filter(|&axis| known.domain[axis].is_some()).collect();
        let Some(removed) = self.random.choice(axes) else { return known };
        let (axis, index) = (AXES[removed], self.random.usize(..self.points(known.domain, removed) as usize));
        let value = match (known.value, self.random.usize(..4)) {
            (Any::Real(a), 0) if index % 3 == 0 => Any::Real((1.0 + 0.01 * a.tanh()).product_along(axis)),
            (Any::Int(a), 0) if index % 2 == 0 => Any::Int(a.bitwise_xor_along(axis)),
            (value, 3) => map!(value, value => value.slice(axis, index)),
            (Any::Real(a), kind) => {
                Any::Real([0.1 * a.sum_along(axis), a.minimum_along(axis), a.maximum_along(axis)][kind])
            }
            (Any::Int(a), kind) => Any::Int([a.sum_along(axis), a.minimum_along(axis), a.maximum_along(axis)][kind]),
            (Any::Bool(a), kind) => Any::Bool([a.all_along(axis), a.any_along(axis)][kind % 2]),
        };
        self.stored(value, from_fn(|axis| known.domain[axis].filter(|_| axis != removed)))
    }
}
