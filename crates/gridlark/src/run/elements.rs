//! Values as they are stored, in a device's memory or in a checkpoint. The host itself gives every value a whole word.

use crate::graph::{Type, Word};

/// Fills `bytes` with an element of type `ty` for each word, in the machine's byte order.
pub(super) fn encode(ty: Type, words: &[Word], bytes: &mut [u8]) {
    fn each<const WIDTH: usize>(words: &[Word], bytes: &mut [u8], encode: impl Fn(Word) -> [u8; WIDTH]) {
        bytes.as_chunks_mut().0.iter_mut().zip(words).for_each(|(element, &word)| *element = encode(word));
    }
    match ty {
        Type::F64 | Type::Int => each(words, bytes, Word::to_ne_bytes),
        Type::F32 => each(words, bytes, |word| (f64::from_bits(word) as f32).to_ne_bytes()),
        Type::I32 => each(words, bytes, |word| (word as i32).to_ne_bytes()),
        Type::U16 => each(words, bytes, |word| (word as u16).to_ne_bytes()),
        Type::U8 | Type::Bool => each(words, bytes, |word| [word as u8]),
    }
}

/// Replaces `words` with one for each element.
pub(super) fn decode(ty: Type, bytes: &[u8], words: &mut Vec<Word>) {
    fn each<const WIDTH: usize>(bytes: &[u8], words: &mut Vec<Word>, decode: impl Fn([u8; WIDTH]) -> Word) {
        words.clear();
        words.extend(bytes.as_chunks().0.iter().map(|&element| decode(element)));
    }
    match ty {
        Type::F64 | Type::Int => each(bytes, words, Word::from_ne_bytes),
        Type::F32 => each(bytes, words, |element| f64::from(f32::from_ne_bytes(element)).to_bits()),
        Type::I32 => each(bytes, words, |element| i64::from(i32::from_ne_bytes(element)).cast_unsigned()),
        Type::U16 => each(bytes, words, |element| u16::from_ne_bytes(element).into()),
        Type::U8 | Type::Bool => each(bytes, words, |[element]| element.into()),
    }
}
