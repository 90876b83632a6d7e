//! What loops run over, and what arrays are indexed by.

use std::iter::Rev;
use std::ops::Range;

use super::handle::Input;
use super::value::{Int, Operand};

pub(super) mod sealed {
    use super::{Input, Range};

    pub trait Indices {
        fn inputs(self) -> Vec<Input>;
    }

    pub trait Span {
        /// Also whether it runs backwards.
        fn ends(self) -> (Range<usize>, bool);
    }
}

/// An [`Int`] or an `i64`, a tuple of two or three, or `()` for none.
pub trait Indices: sealed::Indices {}

/// `a..b`, or `(a..b).rev()`.
pub trait Span: sealed::Span {}

impl<I: Operand<Value = Int>> Indices for I {}

impl<I: Operand<Value = Int>> sealed::Indices for I {
    fn inputs(self) -> Vec<Input> {
        vec![self.input()]
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))+) => {$(
        impl<$($part: Operand<Value = Int>),*> Indices for ($($part,)*) {}

        impl<$($part: Operand<Value = Int>),*> sealed::Indices for ($($part,)*) {
            fn inputs(self) -> Vec<Input> {
                vec![$(self.$index.input()),*]
            }
        }
    )+};
}
tuples!(() (I 0, J 1) (I 0, J 1, K 2));

impl Span for Range<usize> {}

impl sealed::Span for Range<usize> {
    fn ends(self) -> (Self, bool) {
        (self, false)
    }
}

impl Span for Rev<Range<usize>> {}

impl sealed::Span for Rev<Range<usize>> {
    fn ends(mut self) -> (Range<usize>, bool) {
        let (count, end) = (self.len(), self.next().map_or(0, |last| last + 1));
        (end - count..end, true)
    }
}
