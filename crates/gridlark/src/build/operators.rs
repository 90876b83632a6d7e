//! The operations that a model can apply to values, and the types that each takes.

use derive_more::Debug;
use itertools::Itertools;

use super::builder::type_name;
use super::{Axis, Builder, Literal, Use, ValuePrecision};
use crate::Result;
use crate::graph::{Binary, Domain, Elementary, NodeId, Op, Pointwise, Reducer, Type, Unary};

/// An operation at each point: one of the graph's own, or one that the builder spells with those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    #[debug("{_0:?}")]
    Unary(Unary),
    #[debug("{_0:?}")]
    Binary(Binary),
    #[debug("{_0:?}")]
    Elementary(Elementary),
    /// The condition comes first.
    Select,
    MultiplyAdd,
    Greater,
    GreaterOrEqual,
    NotEqual,
    IsFinite,
    Unfused,
    ToReal,
    #[debug("To{_0:?}")]
    Cast(ValuePrecision),
}

/// A way to combine the points of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Sum,
    Product,
    Minimum,
    Maximum,
    BitwiseAnd,
    BitwiseOr,
    BitwiseXor,
    All,
    Any,
    Count,
    Parity,
}

const REALS: &[Type] = &[Type::F64];
const INTS: &[Type] = &[Type::Int];
const BOOLS: &[Type] = &[Type::Bool];
const NUMBERS: &[Type] = &[Type::F64, Type::Int];
const BITS: &[Type] = &[Type::Int, Type::Bool];

impl Operator {
    /// The number of operands, and the types of which they must all have one. A select's condition is apart.
    fn signature(self) -> (usize, &'static [Type]) {
        use Binary::*;
        match self {
            Self::Unary(Unary::Negate | Unary::Abs) => (1, NUMBERS),
            Self::Unary(Unary::Not) => (1, BITS),
            Self::Unary(Unary::Sqrt | Unary::Floor | Unary::ToInt) => (1, REALS),
            Self::Binary(Add | Subtract | Multiply | Divide | Min | Max | Less | LessOrEqual | Equal) => (2, NUMBERS),
            Self::Binary(And | Or | Xor) => (2, BITS),
            Self::Binary(Remainder | ShiftLeft | ShiftRight) => (2, INTS),
            // The others are for the compiler alone.
            Self::Unary(_) | Self::Binary(_) => (0, &[]),
            Self::Elementary(function) => (function.operand_count(), REALS),
            Self::IsFinite | Self::Unfused | Self::Cast(_) => (1, REALS),
            Self::Select => (3, &[Type::F64, Type::Int, Type::Bool]),
            Self::MultiplyAdd => (3, REALS),
            Self::Greater | Self::GreaterOrEqual | Self::NotEqual => (2, NUMBERS),
            Self::ToReal => (1, INTS),
        }
    }
}

impl Builder {
    pub fn constant(&mut self, literal: impl Into<Literal>) -> Result<NodeId> {
        self.admit(&[], Use::AtPoint).map(|()| self.node(literal))
    }

    /// `operator` at each point of `operands`.
    pub fn apply(&mut self, operator: Operator, operands: &[NodeId]) -> Result<NodeId> {
        self.admit(operands, Use::AtPoint)?;
        self.check_operands(operator, operands)?;
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        match operator {
            Operator::Unary(op) => self.unary(op, a),
            Operator::Binary(op @ (Binary::Add | Binary::Subtract)) => self.contracted(op, a, b),
            Operator::Binary(op) => self.binary(op, a, b),
            Operator::Elementary(function) => self.pointwise(Pointwise::Call(function), operands),
            Operator::Select => self.pointwise(Pointwise::Select, operands),
            Operator::MultiplyAdd => self.pointwise(Pointwise::MultiplyAdd, operands),
            Operator::Greater => self.binary(Binary::Less, b, a),
            Operator::GreaterOrEqual => self.binary(Binary::LessOrEqual, b, a),
            Operator::NotEqual => self.differs(a, b),
            Operator::IsFinite => self.is_finite(a),
            Operator::Unfused => self.unfused(a),
            Operator::ToReal => self.unary(Unary::ToF64, a),
            Operator::Cast(precision) => Ok(self.cast(a, precision)),
        }
    }

    /// Combines the points of `operand` along one axis, or along all that it has.
    pub fn reduce(&mut self, reduction: Reduction, operand: NodeId, along: Option<Axis>) -> Result<NodeId> {
        self.admit(&[operand], Use::Whole)?;
        let (reducer, types) = match reduction {
            Reduction::Sum => (Reducer::Sum, NUMBERS),
            Reduction::Product => (Reducer::Tree(Binary::Multiply), NUMBERS),
            Reduction::Minimum => (Reducer::Min, NUMBERS),
            Reduction::Maximum => (Reducer::Max, NUMBERS),
            Reduction::BitwiseAnd => (Reducer::Tree(Binary::And), INTS),
            Reduction::BitwiseOr => (Reducer::Tree(Binary::Or), INTS),
            Reduction::BitwiseXor => (Reducer::Tree(Binary::Xor), INTS),
            Reduction::All => (Reducer::Min, BOOLS),
            Reduction::Any => (Reducer::Max, BOOLS),
            Reduction::Count | Reduction::Parity => (Reducer::Sum, BOOLS),
        };
        let ty = self.type_of(operand);
        ensure!(self, types.contains(&ty), "`{reduction:?}` does not take {}", type_name(ty));
        let terms = if (reducer, ty) == (Reducer::Sum, Type::Bool) { self.select(operand, 1, 0)? } else { operand };
        let all = self.collapse(terms, reducer, along)?;
        if reduction == Reduction::Parity { self.chain(all, &[(Binary::And, 1), (Binary::Equal, 1)]) } else { Ok(all) }
    }

    pub(super) fn differs(&mut self, a: NodeId, b: NodeId) -> Result<NodeId> {
        self.binary(Binary::Equal, a, b).and_then(|is_equal| self.unary(Unary::Not, is_equal))
    }

    pub(super) fn is_finite(&mut self, value: NodeId) -> Result<NodeId> {
        self.unary(Unary::Abs, value).and_then(|size| self.binary(Binary::Less, size, f64::INFINITY))
    }

    fn check_operands(&self, operator: Operator, operands: &[NodeId]) -> Result<()> {
        let (count, types) = operator.signature();
        let found = || operands.iter().map(|&operand| self.type_of(operand));
        let wanted = |ty| (0..count).map(move |k| if operator == Operator::Select && k == 0 { Type::Bool } else { ty });
        let fits = types.iter().any(|&ty| found().eq(wanted(ty)));
        ensure!(self, fits, "`{operator:?}` does not take [{}]", found().map(type_name).join(", "));
        Ok(())
    }

    /// A sum or a difference, into which a product is fused if the model has opted in. The left product goes first.
    fn contracted(&mut self, op: Binary, left: NodeId, right: NodeId) -> Result<NodeId> {
        let factors = |id: NodeId| match self.trace.plain(id) {
            Some(Op::Pointwise(Pointwise::Binary(Binary::Multiply), factors)) => Some([factors[0], factors[1]]),
            _ => None,
        };
        let signed = |builder: &mut Self, id| if op == Binary::Add { Ok(id) } else { builder.unary(Unary::Negate, id) };
        let fused = match (self.contracts && self.type_of(left).is_float(), factors(left), factors(right)) {
            (true, Some([a, b]), _) => [a, b, signed(self, right)?],
            (true, None, Some([a, b])) => [signed(self, a)?, b, left],
            _ => return self.binary(op, left, right),
        };
        self.pointwise(Pointwise::MultiplyAdd, &fused)
    }

    fn collapse(&mut self, mut operand: NodeId, reducer: Reducer, along: Option<Axis>) -> Result<NodeId> {
        let domain = self.domain(operand);
        if let Some(axis) = along {
            return self.add(Op::Reduce(operand, reducer), self.type_of(operand), self.without_axis(operand, axis)?);
        }
        let help = "spread it first with `.on(place)`";
        ensure!(self, domain != Domain::SCALAR, "a scalar has no points to reduce; {help}");
        // A tree takes one axis at a time.
        if matches!(reducer, Reducer::Tree(_)) && !domain.axes().is_points() {
            for axis in domain.axes().iter() {
                operand = self.collapse(operand, reducer, Some(Axis::ALL[axis]))?;
            }
        }
        self.reduce_all(operand, reducer)
    }
}
