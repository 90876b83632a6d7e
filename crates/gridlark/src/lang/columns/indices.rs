//! What loops run over, and what arrays are indexed by.

use std::iter::Rev;
use std::ops::Range;

use crate::lang::value::Term;
use crate::lang::{Int, Operand};

pub(super) mod sealed {
    use super::{Range, Term};

    pub trait Indices {
        fn terms(self) -> Vec<Term>;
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
    fn terms(self) -> Vec<Term> {
        vec![self.term()]
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))+) => {$(
        impl<$($part: Operand<Value = Int>),*> Indices for ($($part,)*) {}

        impl<$($part: Operand<Value = Int>),*> sealed::Indices for ($($part,)*) {
            fn terms(self) -> Vec<Term> {
                vec![$(self.$index.term()),*]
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
