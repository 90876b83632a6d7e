//! A short name for many numbers, which is the same in every release and on every machine.

use sha2::{Digest, Sha256};

/// The first 16 hexadecimal digits of the SHA-256 of `values`, as little-endian doubles.
pub fn fingerprint(values: impl IntoIterator<Item = f64>) -> String {
    let mut hash = Sha256::new();
    values.into_iter().for_each(|value| hash.update(value.to_le_bytes()));
    hash.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}
