//! Values as memory holds them: each in its type's own width, and in the machine's byte order.

use super::{Type, Word};

#[doc(hidden)]
impl Type {
    pub fn bytes(self) -> usize {
        match self {
            Self::F64 | Self::Int => 8,
            Self::F32 | Self::I32 => 4,
            Self::U16 => 2,
            Self::U8 | Self::Bool => 1,
        }
    }

    /// Starts `bytes` with an element for each word.
    pub(crate) fn encode(self, words: &[Word], bytes: &mut [u8]) {
        fn each<const WIDTH: usize>(words: &[Word], bytes: &mut [u8], encode: impl Fn(Word) -> [u8; WIDTH]) {
            bytes.as_chunks_mut().0.iter_mut().zip(words).for_each(|(element, &word)| *element = encode(word));
        }
        match self {
            Self::F64 | Self::Int => each(words, bytes, Word::to_ne_bytes),
            Self::F32 => each(words, bytes, |word| (f64::from_bits(word) as f32).to_ne_bytes()),
            Self::I32 => each(words, bytes, |word| (word as i32).to_ne_bytes()),
            Self::U16 => each(words, bytes, |word| (word as u16).to_ne_bytes()),
            Self::U8 | Self::Bool => each(words, bytes, |word| [word as u8]),
        }
    }

    /// Fills `words` from the first elements of `bytes`. Any byte but 0 is true.
    pub(crate) fn decode(self, bytes: &[u8], words: &mut [Word]) {
        fn each<const WIDTH: usize>(bytes: &[u8], words: &mut [Word], decode: impl Fn([u8; WIDTH]) -> Word) {
            words.iter_mut().zip(bytes.as_chunks().0).for_each(|(word, &element)| *word = decode(element));
        }
        match self {
            Self::F64 | Self::Int => each(bytes, words, Word::from_ne_bytes),
            Self::F32 => each(bytes, words, |element| f64::from(f32::from_ne_bytes(element)).to_bits()),
            Self::I32 => each(bytes, words, |element| i64::from(i32::from_ne_bytes(element)).cast_unsigned()),
            Self::U16 => each(bytes, words, |element| u16::from_ne_bytes(element).into()),
            Self::U8 => each(bytes, words, |[element]| element.into()),
            Self::Bool => each(bytes, words, |[element]| (element != 0).into()),
        }
    }

    /// Copies elements, and makes each [observable](Self::observable). Returns whether all are finite.
    pub(crate) fn copy_elements(self, from: &[u8], to: &mut [u8]) -> bool {
        if self == Self::Bool {
            to.iter_mut().zip(from).for_each(|(to, &from)| *to = (from != 0).into());
            return true;
        }
        to.copy_from_slice(from);
        let are_finite = self.are_finite(from);
        if !are_finite {
            let mut words = vec![0; from.len() / self.bytes()];
            self.decode(from, &mut words);
            words.iter_mut().for_each(|word| *word = self.observable(*word));
            self.encode(&words, to);
        }
        are_finite
    }

    /// Whether no element is NaN or infinite.
    pub(crate) fn are_finite(self, bytes: &[u8]) -> bool {
        // Only an exponent of all ones carries into the sign. Every processor has vectors for this.
        let (exponents, ones) = match self {
            Self::F64 => (0x7ff0_0000_0000_0000_u64, 0x0010_0000_0000_0000),
            Self::F32 => (0x7f80_0000_7f80_0000, 0x0080_0000_0080_0000),
            _ => return true,
        };
        let ((words, rest), mut last) = (bytes.as_chunks(), [0; 8]);
        last[..rest.len()].copy_from_slice(rest);
        let carry = |word: [u8; 8]| (u64::from_ne_bytes(word) & exponents) + ones;
        words.iter().fold(carry(last), |all, &word| all | carry(word)) & (exponents + ones) == 0
    }
}

#[test]
fn a_copy_tells_what_is_not_finite_and_erases_the_payloads() {
    for ty in [Type::F64, Type::F32] {
        for (odd, place) in
            [f32::MAX.into(), f64::NEG_INFINITY, -f64::NAN].into_iter().flat_map(|it| [(it, 1), (it, 4)])
        {
            let mut words = [1.5_f64.to_bits(); 5];
            words[place] = odd.to_bits();
            let [mut from, mut to, mut expected] = [(); 3].map(|()| vec![0; 5 * ty.bytes()]);
            ty.encode(&words, &mut from);
            ty.encode(&words.map(|word| ty.observable(word)), &mut expected);
            assert_eq!((ty.copy_elements(&from, &mut to), to), (odd.is_finite(), expected));
        }
    }
}
