//! Rust's operators on nodes, so that a formula reads as one. Nothing is contracted unless it says `mul_add`.

use std::cell::RefCell;
use std::ops;

use super::constants::{Coefficients, WideConstant};
use crate::graph::{Binary, Graph, Line, NodeId, Op, Pointwise, Type, Unary, Word};

/// A float or a truth value in a formula.
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    pub graph: &'a RefCell<Graph>,
    /// The type of every float in the formula.
    pub float: Type,
    pub line: Line,
    pub id: NodeId,
}

/// A term, or a literal that is rounded to the formula's type.
pub(super) trait Operand<'a>: Copy {
    fn beside(self, other: Term<'a>) -> Term<'a>;
}

impl<'a> Operand<'a> for Term<'a> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Term<'a>) -> Term<'a> {
        let constant = Op::Constant(other.round(self).to_bits());
        Term { id: other.graph.borrow_mut().add_scalar(constant, other.float, other.line), ..other }
    }
}

macro_rules! unary_methods {
    ($($method:ident $op:ident),+) => {$(
        pub fn $method(self) -> Self {
            self.apply(Unary::$op, &[self])
        }
    )+};
}

macro_rules! binary_methods {
    ($($method:ident $op:ident),+) => {$(
        pub fn $method(self, other: impl Operand<'a>) -> Self {
            self.binary(Binary::$op, other.beside(self))
        }
    )+};
}

impl<'a> Term<'a> {
    unary_methods!(abs Abs, floor Floor, power_of_two PowerOfTwo, exponent Exponent, significand Significand);
    binary_methods!(min Min, max Max, scale Scale, lt Less, le LessOrEqual, eq Equal);

    pub fn gt(self, other: impl Operand<'a>) -> Self {
        other.beside(self).lt(self)
    }

    /// Only a reciprocal shows the sign of a zero.
    pub fn has_sign(self) -> Self {
        (self + 1.0 / self).lt(0.0)
    }

    /// Keeps a NaN.
    pub fn clamp(self, low: impl Operand<'a>, high: impl Operand<'a>) -> Self {
        self.max(low).min(high)
    }

    /// Like [`Self::clamp`], but leaves out the low limit if the model has just set a higher one.
    pub fn keep_within(self, low: f64, high: f64) -> Self {
        let floor = match &self.graph.borrow()[self.id].op {
            Op::Pointwise(Pointwise::Binary(Binary::Max), operands) => Self { id: operands[1], ..self }.constant(),
            _ => None,
        };
        if floor.is_some_and(|floor| f64::from_bits(floor) >= low) { self.min(high) } else { self.clamp(low, high) }
    }

    pub fn mul_add(self, factor: impl Operand<'a>, addend: impl Operand<'a>) -> Self {
        self.apply(Pointwise::MultiplyAdd, &[self, factor.beside(self), addend.beside(self)])
    }

    /// A constant condition leaves only its arm, so that a constant exponent pays for no case that it rules out.
    pub fn select(self, when_true: impl Operand<'a>, when_false: impl Operand<'a>) -> Self {
        match self.constant() {
            Some(0) => when_false.beside(self),
            Some(_) => when_true.beside(self),
            None => self.apply(Pointwise::Select, &[self, when_true.beside(self), when_false.beside(self)]),
        }
    }

    /// The whole number nearest to `self * factor`, which must be below 2^51, or 2^22 in f32.
    pub fn nearest_whole(self, factor: f64) -> Self {
        let without_fraction = 1.5 / self.by_precision(f64::EPSILON, f32::EPSILON.into());
        self.mul_add(factor, without_fraction) - without_fraction
    }

    pub fn polynomial(self, coefficients: &Coefficients) -> Self {
        /// Longer chains of dependent operations leave a processor idle.
        const LONGEST_CHAIN: usize = 7;
        let coefficients = self.by_precision(coefficients.double, coefficients.single);
        if coefficients.len() <= LONGEST_CHAIN {
            return self.horner(coefficients.iter());
        }
        let [odd, even] = [1, 2].map(|first| (self * self).horner(coefficients[first..].iter().step_by(2)));
        self.mul_add(self.mul_add(even, odd), coefficients[0])
    }

    fn horner<'c>(self, coefficients: impl DoubleEndedIterator<Item = &'c f64>) -> Self {
        let terms = coefficients.rev().map(|coefficient| coefficient.beside(self));
        terms.reduce(|sum, coefficient| sum.mul_add(self, coefficient)).expect("a polynomial has a coefficient")
    }

    pub fn by_precision<T>(self, double: T, single: T) -> T {
        if self.float == Type::F32 { single } else { double }
    }

    /// Numbers of the formula's type that add up to `constant`, the largest first.
    pub fn parts<const COUNT: usize>(self, constant: WideConstant) -> [f64; COUNT] {
        let mut rest = constant;
        std::array::from_fn(|_| {
            let part = self.round(rest[0] + rest[1]);
            rest = if part == rest[0] { [rest[1], rest[2], 0.0] } else { [rest[0] - part, rest[1], rest[2]] };
            part
        })
    }

    fn round(self, number: f64) -> f64 {
        self.by_precision(number, f64::from(number as f32))
    }

    fn constant(self) -> Option<Word> {
        self.graph.borrow()[self.id].op.constant()
    }

    fn binary(self, op: Binary, other: Self) -> Self {
        match (op, self.constant(), other.constant()) {
            (Binary::And, Some(0), _) | (Binary::And, _, Some(1)) => self,
            (Binary::And, Some(1), _) | (Binary::And, _, Some(0)) => other,
            // The graph folds everything but products.
            (Binary::Multiply, Some(a), Some(b)) => (f64::from_bits(a) * f64::from_bits(b)).beside(self),
            _ => self.apply(op, &[self, other]),
        }
    }

    fn apply(self, op: impl Into<Pointwise>, operands: &[Self]) -> Self {
        let operands: Vec<NodeId> = operands.iter().map(|operand| operand.id).collect();
        Self { id: self.graph.borrow_mut().apply(op, &operands, self.line), ..self }
    }
}

macro_rules! binary_operators {
    ($($trait:ident $method:ident $op:ident),+) => {$(
        impl<'a, Right: Operand<'a>> ops::$trait<Right> for Term<'a> {
            type Output = Self;

            fn $method(self, right: Right) -> Self {
                self.binary(Binary::$op, right.beside(self))
            }
        }

        impl<'a> ops::$trait<Term<'a>> for f64 {
            type Output = Term<'a>;

            fn $method(self, right: Term<'a>) -> Term<'a> {
                self.beside(right).binary(Binary::$op, right)
            }
        }
    )+};
}

binary_operators!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, BitAnd bitand And);

impl ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.apply(Unary::Negate, &[self])
    }
}

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.apply(Unary::Not, &[self])
    }
}
