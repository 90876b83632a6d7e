//! Values, between a simulation, the words that checksums are taken of, and the bytes of a file.

use std::ops::Range;

use crate::graph::{Type, Word, count_non_finite};
use crate::{Element, Result, Simulation};

/// All are little-endian.
#[derive(Clone, Copy, Debug)]
pub(super) enum Encoding {
    F64,
    F32,
    I64,
    I32,
    U16,
    U8,
    Bool,
}

impl Encoding {
    pub fn of(ty: Type) -> Self {
        match ty {
            Type::F64 => Self::F64,
            Type::F32 => Self::F32,
            Type::Int => Self::I64,
            Type::I32 => Self::I32,
            Type::U16 => Self::U16,
            Type::U8 => Self::U8,
            Type::Bool => Self::Bool,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::F64 => "f64",
            Self::F32 => "f32",
            Self::I64 => "i64",
            Self::I32 => "i32",
            Self::U16 => "u16",
            Self::U8 => "u8",
            Self::Bool => "bool",
        }
    }

    /// The bytes of one value.
    pub fn width(self) -> usize {
        match self {
            Self::F64 | Self::I64 => 8,
            Self::F32 | Self::I32 => 4,
            Self::U16 => 2,
            Self::U8 | Self::Bool => 1,
        }
    }

    /// Collective.
    pub fn fetch(self, simulation: &mut Simulation, name: &str, ranges: &[Range<usize>]) -> Result<Vec<Word>> {
        fn words<E: Element>(values: Vec<E>) -> Vec<Word> {
            values.into_iter().map(E::to_word).collect()
        }
        match self {
            Self::F64 | Self::F32 => simulation.read_box(name, ranges).map(words::<f64>),
            Self::I64 | Self::I32 | Self::U16 | Self::U8 => simulation.read_box(name, ranges).map(words::<i64>),
            Self::Bool => simulation.read_box(name, ranges).map(words::<bool>),
        }
    }

    /// Collective.
    pub fn store(
        self,
        simulation: &mut Simulation,
        name: &str,
        ranges: &[Range<usize>],
        words: Vec<Word>,
    ) -> Result<()> {
        fn values<E: Element>(words: Vec<Word>) -> Vec<E> {
            words.into_iter().map(E::from_word).collect()
        }
        match self {
            Self::F64 | Self::F32 => simulation.write_box(name, ranges, &values::<f64>(words)),
            Self::I64 | Self::I32 | Self::U16 | Self::U8 => simulation.write_box(name, ranges, &values::<i64>(words)),
            Self::Bool => simulation.write_box(name, ranges, &values::<bool>(words)),
        }
    }

    pub fn encode(self, words: &[Word]) -> Vec<u8> {
        fn each<const WIDTH: usize>(words: &[Word], encode: impl Fn(Word) -> [u8; WIDTH]) -> Vec<u8> {
            words.iter().map(|&word| encode(word)).collect::<Vec<_>>().into_flattened()
        }
        match self {
            Self::F64 | Self::I64 => each(words, Word::to_le_bytes),
            Self::F32 => each(words, |word| (f64::from_bits(word) as f32).to_le_bytes()),
            Self::I32 => each(words, |word| (word as i32).to_le_bytes()),
            Self::U16 => each(words, |word| (word as u16).to_le_bytes()),
            Self::U8 | Self::Bool => each(words, |word| [word as u8]),
        }
    }

    pub fn decode(self, bytes: &[u8]) -> Vec<Word> {
        fn each<const WIDTH: usize>(bytes: &[u8], decode: impl Fn([u8; WIDTH]) -> Word) -> Vec<Word> {
            bytes.as_chunks().0.iter().map(|&value| decode(value)).collect()
        }
        match self {
            Self::F64 | Self::I64 => each(bytes, Word::from_le_bytes),
            Self::F32 => each(bytes, |value| f64::from(f32::from_le_bytes(value)).to_bits()),
            Self::I32 => each(bytes, |value| i64::from(i32::from_le_bytes(value)).cast_unsigned()),
            Self::U16 => each(bytes, |value| u16::from_le_bytes(value).into()),
            Self::U8 | Self::Bool => each(bytes, |[value]| value.into()),
        }
    }

    /// How many of `words` are NaN, and how many infinite.
    pub fn count_non_finite(self, words: &[Word]) -> [u64; 2] {
        if matches!(self, Self::F64 | Self::F32) { count_non_finite(words) } else { [0; 2] }
    }
}
