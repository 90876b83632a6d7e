//! Rust's operators on handles.
//!
//! Each handle takes one literal type, for ever: a second would break inference in `(4.0 * u).sqrt()`.

use std::{iter, ops};

use super::methods::apply;
use super::{Bool, Handle, Int, Operand, Real};
use crate::build::{Binary, Operator, Unary};

macro_rules! binary_operators {
    ($value:ident, $literal:ty: $($trait:ident $method:ident $assign_trait:ident $assign:ident $op:ident),+) => {$(
        binary_operators!(@one $trait $method $op: $value, $value => $value);
        binary_operators!(@one $trait $method $op: $value, $literal => $value);
        binary_operators!(@one $trait $method $op: $literal, $value => $value);

        impl<Right: Operand<Value = Self>> ops::$assign_trait<Right> for $value {
            #[track_caller]
            fn $assign(&mut self, right: Right) {
                *self = apply(Operator::Binary(Binary::$op), &[self.input(), right.input()]);
            }
        }
    )+};
    (@one $trait:ident $method:ident $op:ident: $left:ty, $right:ty => $value:ty) => {
        impl ops::$trait<$right> for $left {
            type Output = $value;

            #[track_caller]
            fn $method(self, right: $right) -> $value {
                apply(Operator::Binary(Binary::$op), &[self.input(), right.input()])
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
                apply(Operator::Unary(Unary::Negate), &[self.input()])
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
                apply(Operator::Unary(Unary::Not), &[self.input()])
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
