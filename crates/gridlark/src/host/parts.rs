//! Cuts a module's source into parts, which several compilers can build at once.

use std::ops::Range;

use super::Module;

/// A compiler takes about five times as long for this much text as to start and to read the prelude. The cuts must not
/// depend on the machine, since several may share a kernel cache.
const PART_BYTES: usize = 24 << 10;

/// Some of a module's functions, after its prelude.
pub(crate) struct Part {
    pub source: String,
    pub functions: Range<usize>,
}

impl Module {
    /// Each function is in one of them.
    pub fn parts(&self) -> Vec<Part> {
        let lengths = &self.function_bytes;
        let (prelude, mut rest) = self.source.split_at(self.source.len() - lengths.iter().sum::<usize>());
        let (mut parts, mut first, mut bytes) = (Vec::new(), 0, 0);
        for (end, length) in (1..).zip(lengths) {
            bytes += length;
            if end == lengths.len() || bytes >= PART_BYTES && rest.len() - bytes >= PART_BYTES / 2 {
                parts.push(Part { source: [prelude, &rest[..bytes]].concat(), functions: first..end });
                (rest, first, bytes) = (&rest[bytes..], end, 0);
            }
        }
        parts
    }
}

#[test]
fn long_functions_are_parted_and_short_ones_go_along() {
    let lengths = [10, PART_BYTES, PART_BYTES / 2, PART_BYTES / 2, PART_BYTES, 10];
    let texts = Vec::from_iter(lengths.iter().zip('a'..).map(|(&length, letter)| letter.to_string().repeat(length)));
    let source = "prelude".to_owned() + &texts.concat();
    let parts = Module { source, function_bytes: lengths.to_vec(), ..Module::default() }.parts();
    assert_eq!(Vec::from_iter(parts.iter().map(|part| part.functions.clone())), [0..2, 2..4, 4..6]);
    assert!(parts.into_iter().all(|part| part.source == "prelude".to_owned() + &texts[part.functions].concat()));
    assert!(Module::default().parts().is_empty());
}
