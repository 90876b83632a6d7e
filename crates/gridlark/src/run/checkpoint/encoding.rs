//! Values, between a simulation, the words that checksums are taken of, and the bytes of a file.

use std::ops::Range;

use crate::graph::{Type, Word};
use crate::run::elements;
use crate::{Element, Kind, Quantity, Result, Simulation};

impl Quantity {
    /// What a header calls its type, and the bytes of one value.
    pub(super) fn encoding(&self) -> (&'static str, usize) {
        match self.stored_as {
            Type::F64 => ("f64", 8),
            Type::F32 => ("f32", 4),
            Type::Int => ("i64", 8),
            Type::I32 => ("i32", 4),
            Type::U16 => ("u16", 2),
            Type::U8 => ("u8", 1),
            Type::Bool => ("bool", 1),
        }
    }

    pub(super) fn width(&self) -> usize {
        self.encoding().1
    }

    pub(super) fn points(&self) -> usize {
        self.dimensions.iter().map(|dimension| dimension.length).product()
    }

    /// Collective.
    pub(super) fn fetch(&self, simulation: &mut Simulation, ranges: &[Range<usize>]) -> Result<Vec<Word>> {
        fn words<E: Element>(values: Vec<E>) -> Vec<Word> {
            values.into_iter().map(E::to_word).collect()
        }
        match self.kind {
            Kind::Real(_) => simulation.read_box(&self.name, ranges).map(words::<f64>),
            Kind::Int => simulation.read_box(&self.name, ranges).map(words::<i64>),
            Kind::Bool => simulation.read_box(&self.name, ranges).map(words::<bool>),
        }
    }

    /// Collective.
    pub(super) fn store(&self, simulation: &mut Simulation, ranges: &[Range<usize>], words: Vec<Word>) -> Result<()> {
        fn values<E: Element>(words: Vec<Word>) -> Vec<E> {
            words.into_iter().map(E::from_word).collect()
        }
        match self.kind {
            Kind::Real(_) => simulation.write_box(&self.name, ranges, &values::<f64>(words)),
            Kind::Int => simulation.write_box(&self.name, ranges, &values::<i64>(words)),
            Kind::Bool => simulation.write_box(&self.name, ranges, &values::<bool>(words)),
        }
    }

    pub(super) fn encode(&self, words: &[Word]) -> Vec<u8> {
        let mut bytes = vec![0; words.len() * self.width()];
        elements::encode(self.stored_as, words, &mut bytes);
        self.swap_if_big_endian(&mut bytes);
        bytes
    }

    pub(super) fn decode(&self, bytes: &mut [u8]) -> Vec<Word> {
        let mut words = Vec::new();
        self.swap_if_big_endian(bytes);
        elements::decode(self.stored_as, bytes, &mut words);
        words
    }

    /// A file is little-endian on every machine.
    fn swap_if_big_endian(&self, bytes: &mut [u8]) {
        if cfg!(target_endian = "big") {
            bytes.chunks_mut(self.width()).for_each(<[u8]>::reverse);
        }
    }
}
