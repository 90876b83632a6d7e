//! The operations that a model can apply to values, and the types that each takes.

use super::bodies::Use;
use super::builder::{Builder, Literal, type_name};
use super::grid::Axis;
use super::precision::{Precision, ValuePrecision};
use crate::Result;
use crate::graph::{Binary, Domain, Elementary, NodeId, Op, Pointwise, Reducer, Type, Unary};

/// An operation at each point. The methods of [`Real`](crate::Real), [`Int`](crate::Int) and [`Bool`](crate::Bool) say
/// what each means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
    Negate,
    Abs,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Equal,
    NotEqual,
    And,
    Or,
    Xor,
    Not,
    ShiftLeft,
    ShiftRight,
    /// The condition comes first.
    Select,
    MultiplyAdd,
    Unfused,
    Sqrt,
    Floor,
    IsFinite,
    Exp,
    ExpM1,
    Ln,
    Log10,
    Sin,
    Cos,
    Tanh,
    Pow,
    ToInt,
    ToReal,
    ToF32,
    ToF64,
    ToDefaultPrecision,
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

const NUMBERS: &[Type] = &[Type::F64, Type::Int];
const BITS: &[Type] = &[Type::Int, Type::Bool];

impl Operator {
    /// The number of operands, and the types of which they must all have one. A select's condition is apart.
    fn signature(self) -> (usize, &'static [Type]) {
        use Operator::*;
        match self {
            Add | Subtract | Multiply | Divide | Min | Max => (2, NUMBERS),
            Less | LessOrEqual | Greater | GreaterOrEqual | Equal | NotEqual => (2, NUMBERS),
            Negate | Abs => (1, NUMBERS),
            And | Or | Xor => (2, BITS),
            Not => (1, BITS),
            Remainder | ShiftLeft | ShiftRight => (2, &[Type::Int]),
            ToReal => (1, &[Type::Int]),
            Select => (3, &[Type::F64, Type::Int, Type::Bool]),
            MultiplyAdd => (3, &[Type::F64]),
            Pow => (2, &[Type::F64]),
            Unfused | Sqrt | Floor | IsFinite | ToInt | ToF32 | ToF64 | ToDefaultPrecision => (1, &[Type::F64]),
            Exp | ExpM1 | Ln | Log10 | Sin | Cos | Tanh => (1, &[Type::F64]),
        }
    }
}

impl Builder {
    /// A literal as a value.
    pub fn constant(&mut self, literal: impl Into<Literal>) -> Result<NodeId> {
        self.admit(&[], Use::AtPoint).map(|()| self.node(literal))
    }

    /// Whether, from now on, a sum with a product rounds once.
    pub fn contract_multiply_add(&mut self, contracts: bool) {
        self.contracts = contracts;
    }

    /// `operator` at each point of `operands`.
    pub fn apply(&mut self, operator: Operator, operands: &[NodeId]) -> Result<NodeId> {
        self.admit(operands, Use::AtPoint)?;
        self.check_operands(operator, operands)?;
        let (a, b) = (operands[0], operands[operands.len() - 1]);
        match operator {
            Operator::Add => self.contracted(Binary::Add, a, b),
            Operator::Subtract => self.contracted(Binary::Subtract, a, b),
            Operator::Multiply => self.binary(Binary::Multiply, a, b),
            Operator::Divide => self.binary(Binary::Divide, a, b),
            Operator::Remainder => self.binary(Binary::Remainder, a, b),
            Operator::Min => self.binary(Binary::Min, a, b),
            Operator::Max => self.binary(Binary::Max, a, b),
            Operator::Negate => self.unary(Unary::Negate, a),
            Operator::Abs => self.unary(Unary::Abs, a),
            Operator::Less => self.binary(Binary::Less, a, b),
            Operator::LessOrEqual => self.binary(Binary::LessOrEqual, a, b),
            Operator::Greater => self.binary(Binary::Less, b, a),
            Operator::GreaterOrEqual => self.binary(Binary::LessOrEqual, b, a),
            Operator::Equal => self.binary(Binary::Equal, a, b),
            Operator::NotEqual => self.differs(a, b),
            Operator::And => self.binary(Binary::And, a, b),
            Operator::Or => self.binary(Binary::Or, a, b),
            Operator::Xor => self.binary(Binary::Xor, a, b),
            Operator::Not => self.unary(Unary::Not, a),
            Operator::ShiftLeft => self.binary(Binary::ShiftLeft, a, b),
            Operator::ShiftRight => self.binary(Binary::ShiftRight, a, b),
            Operator::Select => self.pointwise(Pointwise::Select, operands),
            Operator::MultiplyAdd => self.pointwise(Pointwise::MultiplyAdd, operands),
            Operator::Unfused => self.unfused(a),
            Operator::Sqrt => self.unary(Unary::Sqrt, a),
            Operator::Floor => self.unary(Unary::Floor, a),
            Operator::IsFinite => self.is_finite(a),
            Operator::Exp => self.pointwise(Pointwise::Call(Elementary::Exp), operands),
            Operator::ExpM1 => self.pointwise(Pointwise::Call(Elementary::ExpM1), operands),
            Operator::Ln => self.pointwise(Pointwise::Call(Elementary::Ln), operands),
            Operator::Log10 => self.pointwise(Pointwise::Call(Elementary::Log10), operands),
            Operator::Sin => self.pointwise(Pointwise::Call(Elementary::Sin), operands),
            Operator::Cos => self.pointwise(Pointwise::Call(Elementary::Cos), operands),
            Operator::Tanh => self.pointwise(Pointwise::Call(Elementary::Tanh), operands),
            Operator::Pow => self.pointwise(Pointwise::Call(Elementary::Pow), operands),
            Operator::ToInt => self.unary(Unary::ToInt, a),
            Operator::ToReal => self.unary(Unary::ToF64, a),
            Operator::ToF32 => Ok(self.cast(a, Some(ValuePrecision::Fixed(Precision::F32)))),
            Operator::ToF64 => Ok(self.cast(a, Some(ValuePrecision::F64))),
            Operator::ToDefaultPrecision => Ok(self.cast(a, Some(ValuePrecision::Default))),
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
            Reduction::BitwiseAnd => (Reducer::Tree(Binary::And), &[Type::Int][..]),
            Reduction::BitwiseOr => (Reducer::Tree(Binary::Or), &[Type::Int][..]),
            Reduction::BitwiseXor => (Reducer::Tree(Binary::Xor), &[Type::Int][..]),
            Reduction::All => (Reducer::Min, &[Type::Bool][..]),
            Reduction::Any => (Reducer::Max, &[Type::Bool][..]),
            Reduction::Count | Reduction::Parity => (Reducer::Sum, &[Type::Bool][..]),
        };
        if !types.contains(&self.type_of(operand)) {
            return self.refuse(format!("`{reduction:?}` does not take {}", type_name(self.type_of(operand))));
        }
        let counts = matches!(reduction, Reduction::Count | Reduction::Parity);
        let terms = if counts { self.select(operand, 1, 0)? } else { operand };
        let reduced = self.collapse(terms, reducer, along)?;
        if reduction == Reduction::Parity {
            self.chain(reduced, [(Binary::And, 1), (Binary::Equal, 1)])
        } else {
            Ok(reduced)
        }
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
        let (has_condition, last) = (operator == Operator::Select, found().next_back());
        let wanted = (0..count).map(|k| if has_condition && k == 0 { Some(Type::Bool) } else { last });
        if last.is_some_and(|ty| types.contains(&ty)) && found().map(Some).eq(wanted) {
            return Ok(());
        }
        let names: Vec<&str> = found().map(type_name).collect();
        self.refuse(format!("`{operator:?}` does not take [{}]", names.join(", ")))
    }

    /// A sum or a difference, into which a product is fused if the model has opted in. The left product goes first.
    fn contracted(&mut self, op: Binary, left: NodeId, right: NodeId) -> Result<NodeId> {
        let factors = |id: NodeId| match self.plain(id) {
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

    fn collapse(&mut self, operand: NodeId, reducer: Reducer, along: Option<Axis>) -> Result<NodeId> {
        let domain = self.domain(operand);
        match along {
            Some(axis) => {
                self.add(Op::Reduce(operand, reducer), self.type_of(operand), self.without_axis(operand, axis)?)
            }
            None if domain == Domain::SCALAR => {
                self.refuse("a scalar has no points to reduce; spread it first with `.on(place)`")
            }
            // A tree takes one axis at a time.
            None if matches!(reducer, Reducer::Tree(_)) && domain.axes().iter().count() > 1 => {
                let first = Axis::ALL.into_iter().find(|axis| domain.axes().has(axis.index()));
                self.collapse(operand, reducer, first).and_then(|lines| self.collapse(lines, reducer, None))
            }
            None => self.reduce_all(operand, reducer),
        }
    }
}
