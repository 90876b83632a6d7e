//! Random numbers that are a hash of the stream, the step and the cell, and so the same on every decomposition.

use super::{Int, Model, Operand, Place, Real};
use crate::graph::Domain;

/// The increment and the multipliers of SplitMix64 (Steele, Lea and Flood, 2014).
const GOLDEN: i64 = 0x9e37_79b9_7f4a_7c15_u64.cast_signed();
const ROUNDS: [(i64, i64); 2] =
    [(30, 0xbf58_476d_1ce4_e5b9_u64.cast_signed()), (27, 0x94d0_49bb_1331_11eb_u64.cast_signed())];

impl Model {
    /// A random number from 0 up to but not including 1, for each cell and step: a multiple of 2⁻⁵³, rounded to the
    /// [default precision](Self::set_precision).
    ///
    /// Equal streams give equal numbers, so give each use its own. A stream may be computed from a parameter, which then
    /// serves as a seed. An initial value gets the numbers of the first step.
    #[track_caller]
    pub fn random(&self, stream: impl Operand<Value = Int>) -> Real {
        let number = (without_sign(self.random_bits(stream), 11).to_real() * 0.5_f64.powi(53)).to_default_precision();
        number.lt(1.0).select(number, f64::from(1.0_f32.next_down()))
    }

    /// The 64 bits whose highest [`Self::random`] takes.
    #[track_caller]
    pub fn random_bits(&self, stream: impl Operand<Value = Int>) -> Int {
        let cell: Int = self.build(|builder, _| {
            let cells = Place::CELLS.applied_to(Domain::SCALAR, builder.graph.shape.rank);
            builder.position_in(cells, |_, index, _| Ok(index))
        });
        let stream: Int = self.build(|builder, _| builder.node(stream.term()));
        let key = mix(mix((stream + 1) * GOLDEN) + (self.step() + 1) * GOLDEN);
        mix(key + (cell + 1) * GOLDEN)
    }
}

#[track_caller]
fn mix(mut bits: Int) -> Int {
    for (shift, multiplier) in ROUNDS {
        bits = (bits ^ without_sign(bits, shift)) * multiplier;
    }
    bits ^ without_sign(bits, 31)
}

/// A shift to the right that brings in zeros.
#[track_caller]
fn without_sign(bits: Int, shift: i64) -> Int {
    bits >> shift & (u64::MAX >> shift).cast_signed()
}
