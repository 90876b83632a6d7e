//! Random numbers that are a hash of the stream, the step and the cell, and so the same on every decomposition.

use super::{Builder, Use, ValuePrecision};
use crate::Result;
use crate::graph::{Binary, NodeId, Type, Unary};

/// The increment and the multipliers of SplitMix64 (Steele, Lea and Flood, 2014).
const GOLDEN: i64 = 0x9e37_79b9_7f4a_7c15_u64.cast_signed();
const SHIFTS_AND_MULTIPLIERS: [(i64, i64); 2] =
    [(30, 0xbf58_476d_1ce4_e5b9_u64.cast_signed()), (27, 0x94d0_49bb_1331_11eb_u64.cast_signed())];

impl Builder {
    pub fn random(&mut self, stream: NodeId) -> Result<NodeId> {
        let bits = self.random_bits(stream)?;
        let whole = self.shift_in_zeros(bits, 11).and_then(|whole| self.unary(Unary::ToF64, whole))?;
        let exact = self.binary(Binary::Multiply, whole, 0.5_f64.powi(53))?;
        // Rounding to f32 may give 1.
        let number = self.cast(exact, ValuePrecision::Default);
        let is_below_one = self.binary(Binary::Less, number, 1.0)?;
        self.select(is_below_one, number, f64::from(1.0_f32.next_down()))
    }

    pub fn random_bits(&mut self, stream: NodeId) -> Result<NodeId> {
        self.admit_as(stream, Type::Int, Use::AtPoint, "the stream of random numbers")?;
        let cell = self.position_in(self.cells(), false)?;
        let mut key = None;
        for counter in [stream, self.step(), cell] {
            let increment = self.chain(counter, &[(Binary::Add, 1), (Binary::Multiply, GOLDEN)])?;
            let sum = key.map_or(Ok(increment), |key| self.binary(Binary::Add, key, increment))?;
            key = Some(self.mix(sum)?);
        }
        Ok(key.expect("there are three counters"))
    }

    fn mix(&mut self, mut bits: NodeId) -> Result<NodeId> {
        for (shift, multiplier) in SHIFTS_AND_MULTIPLIERS {
            bits = self.xor_shifted(bits, shift).and_then(|bits| self.binary(Binary::Multiply, bits, multiplier))?;
        }
        self.xor_shifted(bits, 31)
    }

    fn xor_shifted(&mut self, bits: NodeId, shift: i64) -> Result<NodeId> {
        self.shift_in_zeros(bits, shift).and_then(|shifted| self.binary(Binary::Xor, bits, shifted))
    }

    /// A shift to the right that ignores the sign.
    fn shift_in_zeros(&mut self, bits: NodeId, shift: i64) -> Result<NodeId> {
        self.chain(bits, &[(Binary::ShiftRight, shift), (Binary::And, (u64::MAX >> shift).cast_signed())])
    }
}
