//! Rust's operators on handles.
//!
//! Each handle takes one literal type, for ever: a second would break inference in `(4.0 * u).sqrt()`.

use std::{iter, ops};

use super::handle::Handle;
use super::methods::apply;
use super::value::sealed::Operand as _;
use super::value::{Bool, Int, Real};
use crate::build::Operator;

macro_rules! binary_operators {
    ($value:ident, $literal:ty: $($trait:ident $method:ident $assign_trait:ident $assign:ident $op:ident),+) => {$(
        binary_operators!(@right $value, $value: $trait $method $assign_trait $assign $op);
        binary_operators!(@right $value, $literal: $trait $method $assign_trait $assign $op);

        impl ops::$trait<$value> for $literal {
            type Output = $value;

            #[track_caller]
            fn $method(self, right: $value) -> $value {
                apply(Operator::$op, &[self.input(), right.input()])
            }
        }
    )+};
    (@right $value:ident, $right:ty: $trait:ident $method:ident $assign_trait:ident $assign:ident $op:ident) => {
        impl ops::$trait<$right> for $value {
            type Output = $value;

            #[track_caller]
            fn $method(self, right: $right) -> $value {
                apply(Operator::$op, &[self.input(), right.input()])
            }
        }

        impl ops::$assign_trait<$right> for $value {
            #[track_caller]
            fn $assign(&mut self, right: $right) {
                *self = ops::$trait::$method(*self, right);
            }
        }
    };
}

macro_rules! arithmetic_operators {
    ($value:ident, $literal:ty) => {
        binary_operators!($value, $literal:
            Add add AddAssign add_assign Add,
            Sub sub SubAssign sub_assign Subtract,
            Mul mul MulAssign mul_assign Multiply,
            Div div DivAssign div_assign Divide
        );

        /// Adds from left to right. There must be a term, since a zero would belong to no model.
        impl iter::Sum for $value {
            fn sum<Terms: Iterator<Item = Self>>(terms: Terms) -> Self {
                terms.reduce(ops::Add::add).unwrap_or(Self(Handle::NOTHING))
            }
        }

        /// Multiplies from left to right. There must be a factor.
        impl iter::Product for $value {
            fn product<Factors: Iterator<Item = Self>>(factors: Factors) -> Self {
                factors.reduce(ops::Mul::mul).unwrap_or(Self(Handle::NOTHING))
            }
        }

        impl ops::Neg for $value {
            type Output = Self;

            #[track_caller]
            fn neg(self) -> Self {
                apply(Operator::Negate, &[self.input()])
            }
        }
    };
}

macro_rules! logical_operators {
    ($value:ident, $literal:ty) => {
        binary_operators!($value, $literal:
            BitAnd bitand BitAndAssign bitand_assign And,
            BitOr bitor BitOrAssign bitor_assign Or,
            BitXor bitxor BitXorAssign bitxor_assign Xor
        );

        impl ops::Not for $value {
            type Output = Self;

            #[track_caller]
            fn not(self) -> Self {
                apply(Operator::Not, &[self.input()])
            }
        }
    };
}

arithmetic_operators!(Real, f64);
arithmetic_operators!(Int, i64);
logical_operators!(Int, i64);
logical_operators!(Bool, bool);
binary_operators!(Int, i64:
    Rem rem RemAssign rem_assign Remainder,
    Shl shl ShlAssign shl_assign ShiftLeft,
    Shr shr ShrAssign shr_assign ShiftRight
);
