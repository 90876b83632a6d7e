//! The kernels with which the host inspects a field, so that it need not fetch all of it. They count the values that
//! are `non_finite`, or turn the elements into `words` to hash them or to thin them for a picture.
//!
//! A table drives their `walk` through a box of the field, so one text serves every model.

mod non_finite;
mod walk;
mod words;

pub(crate) use self::walk::{Positions, Walk};
pub(crate) use self::words::DIGEST_WORDS;
use crate::kernel::ir::Kernel;
use crate::plan::Target;

/// A kernel's place in the module. Each takes the table of a [`Walk`], a buffer for its results, and the field.
#[derive(Clone, Copy)]
pub(crate) enum Inspection {
    /// Adds the NaNs to the word at the box's position, and the infinities to the next.
    CountNonFinite,
    /// Adds to the first [`DIGEST_WORDS`] words, whose sum is then the digest.
    Digest,
    /// Stores a word for each point, at its position.
    Collect,
}

pub(in crate::kernel) fn kernels(target: &Target) -> Vec<Kernel> {
    vec![non_finite::kernel(target), words::digest(target), words::collect(target)]
}
