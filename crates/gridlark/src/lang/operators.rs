//! Rust's operators on handles.
//!
//! Each handle takes one literal type, for ever: a second would break inference in `(4.0 * u).sqrt()`.

use std::{iter, ops};

use super::methods::apply;
use super::{Bool, Handle, Int, Operand, Real};
use crate::build::{Binary, Operator, Unary};

macro_rules! binary_operator {
    ($trait:ident $method:ident $assign_trait:ident $assign:ident $op:ident: $($value:ident $literal:ty),+) => {$(
        binary_operator!(@one $trait $method $op: $value, $value => $value);
        binary_operator!(@one $trait $method $op: $value, $literal => $value);
        binary_operator!(@one $trait $method $op: $literal, $value => $value);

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

macro_rules! unary_operator {
    ($trait:ident $method:ident $op:ident: $($value:ident),+) => {$(
        impl ops::$trait for $value {
            type Output = Self;

            #[track_caller]
            fn $method(self) -> Self {
                apply(Operator::Unary(Unary::$op), &[self.input()])
            }
        }
    )+};
}

macro_rules! fold {
    ($trait:ident $method:ident $combine:path: $($value:ident),+) => {$(
        /// Combines the items from left to right. There must be one, since a zero or a one would belong to no model.
        impl iter::$trait for $value {
            fn $method<Items: Iterator<Item = Self>>(items: Items) -> Self {
                items.reduce($combine).unwrap_or(Self(Handle::NOTHING))
            }
        }
    )+};
}

binary_operator!(Add add AddAssign add_assign Add: Real f64, Int i64);
binary_operator!(Sub sub SubAssign sub_assign Subtract: Real f64, Int i64);
binary_operator!(Mul mul MulAssign mul_assign Multiply: Real f64, Int i64);
binary_operator!(Div div DivAssign div_assign Divide: Real f64, Int i64);
binary_operator!(Rem rem RemAssign rem_assign Remainder: Int i64);
binary_operator!(Shl shl ShlAssign shl_assign ShiftLeft: Int i64);
binary_operator!(Shr shr ShrAssign shr_assign ShiftRight: Int i64);
binary_operator!(BitAnd bitand BitAndAssign bitand_assign And: Int i64, Bool bool);
binary_operator!(BitOr bitor BitOrAssign bitor_assign Or: Int i64, Bool bool);
binary_operator!(BitXor bitxor BitXorAssign bitxor_assign Xor: Int i64, Bool bool);
unary_operator!(Neg neg Negate: Real, Int);
unary_operator!(Not not Not: Int, Bool);
fold!(Sum sum ops::Add::add: Real, Int);
fold!(Product product ops::Mul::mul: Real, Int);
