//! Whole vectors, lines and pieces.

pub(super) fn round_down(index: i64, multiple: usize) -> i64 {
    index - index.rem_euclid(multiple as i64)
}

pub(super) fn round_up(index: i64, multiple: usize) -> i64 {
    -round_down(-index, multiple)
}

/// How many pieces of `size` it takes to cover `length`.
pub(super) fn pieces(length: i64, size: i64) -> i64 {
    (length + size - 1) / size
}
