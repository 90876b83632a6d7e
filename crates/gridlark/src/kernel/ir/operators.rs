//! Arithmetic on expressions, for lowering to write. Constants are folded, so that it needs no special case for an
//! offset of zero or an axis that the grid lacks.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Sub};

use super::{Data, Expr, Operation, Ty};
use crate::graph::{Binary, Pointwise, Type, Unary};

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident),+) => {$(
        impl<Other: Into<Expr>> $trait<Other> for Expr {
            type Output = Self;

            fn $method(self, other: Other) -> Self {
                binary(Binary::$op, self, other.into())
            }
        }
    )+};
}

operators!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide, Rem rem Remainder);
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl Sub<Expr> for i64 {
    type Output = Expr;

    fn sub(self, other: Expr) -> Expr {
        Expr::from(self) - other
    }
}

impl Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        match (self.data(), self.as_constant()) {
            (Data::Condition, Some(holds)) => (holds == 0).into(),
            (data, _) => Self::new(Operation::Apply(Pointwise::Unary(Unary::Not)), data, &[self]),
        }
    }
}

impl Neg for Expr {
    type Output = Self;

    fn neg(self) -> Self {
        match self.data() {
            // Negating the least signed integer would be undefined in C.
            Data::I64 => (Self::from(0) - self.cast(Data::Word)).cast(Data::I64),
            data => Self::new(Operation::Apply(Pointwise::Unary(Unary::Negate)), data, &[self]),
        }
    }
}

impl Expr {
    pub fn min(self, other: impl Into<Self>) -> Self {
        binary(Binary::Min, self, other.into())
    }

    pub fn max(self, other: impl Into<Self>) -> Self {
        binary(Binary::Max, self, other.into())
    }

    /// The nearest index in `0..count`.
    pub fn clamped(self, count: impl Into<Self>) -> Self {
        self.min(count.into() - 1).max(0)
    }

    /// An index that should lie in `0..count`, in a form from which that follows. Any other gives the last.
    /// The count must be known to be at least one.
    pub fn bounded(self, count: impl Into<Self>) -> Self {
        match (self.as_constant(), count.into() - 1) {
            (Some(0), _) => self,
            (_, last) => Self::new(Operation::Unsigned(Binary::Min), Data::Index, &[self, last]),
        }
    }

    pub fn lt(self, other: impl Into<Self>) -> Self {
        binary(Binary::Less, self, other.into())
    }

    pub fn le(self, other: impl Into<Self>) -> Self {
        binary(Binary::LessOrEqual, self, other.into())
    }

    pub fn gt(self, other: impl Into<Self>) -> Self {
        other.into().lt(self)
    }

    pub fn ge(self, other: impl Into<Self>) -> Self {
        other.into().le(self)
    }

    pub fn equals(self, other: impl Into<Self>) -> Self {
        binary(Binary::Equal, self, other.into())
    }

    pub fn is_nonzero(self) -> Self {
        !self.equals(0)
    }

    /// Whether it lies in `low..high`.
    pub fn is_in(self, low: impl Into<Self>, high: impl Into<Self>) -> Self {
        self.ge(low) & self.lt(high)
    }

    /// The quotient and the remainder of an index that is not negative.
    pub fn div_rem(self, divisor: impl Into<Self>) -> [Self; 2] {
        let divisor = divisor.into();
        match (self.as_constant(), divisor.as_constant()) {
            (_, Some(1)) | (Some(0), _) => [self, 0.into()],
            _ => [Binary::Divide, Binary::Remainder]
                .map(|op| Self::new(Operation::Unsigned(op), Data::Index, &[self, divisor])),
        }
    }

    /// Whether it lies in `0..count`, by one comparison.
    pub fn is_below(self, count: Self) -> Self {
        Self::new(Operation::Unsigned(Binary::Less), Data::Condition, &[self, count])
    }

    /// A condition picks a whole arm, and a mask picks lane by lane.
    pub fn select(self, then: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        let (then, otherwise) = alike(then.into(), otherwise.into());
        match self.as_constant() {
            Some(0) => otherwise,
            Some(_) => then,
            None if then == otherwise || then.as_constant().is_some_and(|it| otherwise.as_constant() == Some(it)) => {
                then
            }
            None => Self::new(Operation::Apply(Pointwise::Select), then.ty(), &[self, then, otherwise]),
        }
    }

    /// The option that this index counts up to, or else the first.
    pub fn pick(self, options: impl IntoIterator<Item = Self>) -> Self {
        let options = options.into_iter().enumerate();
        options.reduce(|(_, others), (k, option)| (k, self.equals(k).select(option, others))).expect("there is one").1
    }

    /// Whether any lane of this mask is set.
    pub fn any(self) -> Self {
        self.as_constant().map_or_else(|| Self::any_lane(self), |all| (all != 0).into())
    }

    /// Whether all the conditions hold.
    pub fn all(conditions: impl IntoIterator<Item = Self>) -> Self {
        conditions.into_iter().fold(true.into(), |all, condition| all & condition)
    }

    /// A sum as its constant term and the rest.
    pub fn split_constant(self) -> (Self, i64) {
        let node = self.node();
        match (&node.operation, node.operands.last().and_then(|last| last.as_constant())) {
            (Operation::Constant(word), _) => (0.into(), word.cast_signed()),
            (Operation::Apply(Pointwise::Binary(Binary::Add)), Some(constant)) => (node.operands[0], constant),
            _ => (self, 0),
        }
    }
}

/// Gives an index the type of the other operand.
fn alike(a: Expr, b: Expr) -> (Expr, Expr) {
    let like = |index: Expr, other: Expr| match other.data() {
        Data::Vector(Type::Int) => index.splat(),
        data => index.cast(data),
    };
    match (a.ty(), b.ty()) {
        (Ty::Data(Data::Index), Ty::Data(_)) => (like(a, b), b),
        (Ty::Data(_), Ty::Data(Data::Index)) => (a, like(b, a)),
        _ => (a, b),
    }
}

fn binary(op: Binary, a: Expr, b: Expr) -> Expr {
    let (a, b) = alike(a, b);
    let ty = match (op, a.data()) {
        (Binary::Less | Binary::LessOrEqual | Binary::Equal, Data::Vector(_)) => Data::MASK.into(),
        (Binary::Less | Binary::LessOrEqual | Binary::Equal, _) => Data::Condition.into(),
        _ => a.ty(),
    };
    folded(op, a, b, ty).unwrap_or_else(|| Expr::new(Operation::Apply(Pointwise::Binary(op)), ty, &[a, b]))
}

fn folded(op: Binary, a: Expr, b: Expr, ty: Ty) -> Option<Expr> {
    let is_logical = matches!(b.data(), Data::Condition | Data::MASK);
    if !is_logical && !b.data().is_integer() {
        return None;
    }
    match (op, a.as_constant(), b.as_constant(), ty) {
        (_, Some(a), Some(b), Ty::Data(data)) => {
            let words = [a, b, 0].map(i64::cast_unsigned);
            Some(Expr::constant(data, Pointwise::Binary(op).apply(Type::Int, words)))
        }
        (Binary::Add | Binary::Multiply | Binary::And | Binary::Or | Binary::Xor, Some(_), None, _) => {
            Some(binary(op, b, a))
        }
        (Binary::Add | Binary::Subtract | Binary::Or | Binary::Xor, _, Some(0), _) => Some(a),
        (Binary::Multiply | Binary::Divide, _, Some(1), _) => Some(a),
        (Binary::Multiply | Binary::And, _, Some(0), _) => Some(b),
        (Binary::And, _, Some(1), _) if is_logical => Some(a),
        (Binary::Or, _, Some(1), _) if is_logical => Some(b),
        (Binary::Subtract, _, _, Ty::Data(Data::Index)) if a == b => Some(0.into()),
        (Binary::Subtract, _, Some(constant), Ty::Data(Data::Index)) => Some(a + constant.wrapping_neg()),
        (Binary::Add, _, Some(constant), Ty::Data(Data::Index)) => {
            let (rest, inner) = a.split_constant();
            (inner != 0).then(|| rest + inner.wrapping_add(constant))
        }
        _ => None,
    }
}
