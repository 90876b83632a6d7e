//! What a run must find to be true: the model's requirements, and those that its loops and columns bring with them.
//!
//! A *failure* is an `Int` that says which check has failed, and at which point. The least of several failures is that
//! of the check which was written first, at its first point, so they are combined by an ordinary minimum.

use super::{Domain, Line, Shape, Word};
use crate::Error;

/// The failure where every check has passed.
pub(crate) const NO_FAILURE: Word = i64::MAX as Word;
/// The low bits of a failure count through the points of the check's domain. The others give the check's number.
pub(crate) const POSITION_BITS: u32 = 45;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Check {
    pub message: String,
    pub domain: Domain,
    /// A requirement needs no line or help, since its message is the model's own.
    pub line: Option<Line>,
    pub help: Option<&'static str>,
}

impl Check {
    /// That of every index in a column which may be out of range.
    pub const INDEX_HELP: &str = "to take the nearest index, write `index.max(0).min(last)`";

    /// Whether `word` is the failure of one of `checks` at its first point.
    pub fn starts_at(checks: &[Self], word: Word) -> bool {
        word.trailing_zeros() >= POSITION_BITS && word >> POSITION_BITS < checks.len() as Word
    }

    /// What a `failure` of one of `checks` means, if it is one.
    pub fn explain(checks: &[Self], shape: Shape, failure: Word, step: u64) -> Option<Error> {
        let Self { message, domain, line, help } = checks.get((failure >> POSITION_BITS) as usize)?.clone();
        let point = shape.extent(domain).point((failure % (1 << POSITION_BITS)) as usize);
        Some(Error::Requirement { step, message, point: domain.indices(point), location: line, help })
    }
}
