//! What is wrong with a deck, and where.

/// An error or a warning, before the file's name is attached.
#[derive(Debug)]
pub struct Remark {
    pub line: usize,
    pub message: String,
}
