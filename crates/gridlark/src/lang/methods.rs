//! The methods of values.

use super::{Bool, Edges, Input, Int, ModelId, Operand, Real, Value, derive};
use crate::build::{Axis, Binary, Elementary, Neighbourhood, Operator, Place, Reduction, Unary, ValuePrecision};

/// Each entry is a method's signature, and the [`Operator`] that it applies. A further operand is a value like `self`,
/// or its literal.
macro_rules! pointwise {
    ($($(#[$doc:meta])* fn $name:ident(self $(, $operand:ident)*) -> $result:ident = $operator:ident $(($op:expr))?;)+) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(self $(, $operand: impl Operand<Value = Self>)*) -> $result {
            apply(Operator::$operator $(($op))?, &[self.input() $(, $operand.input())*])
        }
    )+};
}

/// Each entry is a method that reduces all points, its form for one axis, and their [`Reduction`].
macro_rules! reductions {
    ($($(#[$doc:meta])* fn $whole:ident, $along:ident = $reduction:ident;)+) => {$(
        $(#[$doc])*
        /// The result is a scalar.
        #[track_caller]
        pub fn $whole(self) -> Self {
            reduce(Reduction::$reduction, self, None)
        }

        #[doc = concat!("Like [`Self::", stringify!($whole), "`], along one axis, which the result no longer has.")]
        #[track_caller]
        pub fn $along(self, axis: Axis) -> Self {
            reduce(Reduction::$reduction, self, Some(axis))
        }
    )+};
}

#[track_caller]
pub(super) fn apply<V: Value>(operator: Operator, operands: &[Input]) -> V {
    derive(operands, |builder, operands| builder.apply(operator, operands))
}

#[track_caller]
fn reduce<V: Value>(reduction: Reduction, operand: impl Value, along: Option<Axis>) -> V {
    derive(&[operand.input()], |builder, nodes| builder.reduce(reduction, nodes[0], along))
}

macro_rules! stencil_methods {
    () => {
        /// This value at an offset from each point: `u.at([1, 0])` is `u(i + 1, j)`.
        #[track_caller]
        pub fn at(self, offset: impl AsRef<[i64]>) -> Self {
            derive(&[self.input()], |builder, nodes| builder.at(nodes[0], offset.as_ref()))
        }

        /// This value `distance` points further along `axis`.
        #[track_caller]
        pub fn along(self, axis: Axis, distance: i64) -> Self {
            derive(&[self.input()], |builder, nodes| builder.along(nodes[0], axis, distance))
        }

        /// The same values at the same indices, relabelled as living on `place` and broadcast to its axes.
        /// Nothing is interpolated: cell `i` gets the value of node `i`, its low side.
        #[track_caller]
        pub fn on(self, place: Place) -> Self {
            derive(&[self.input()], |builder, nodes| builder.on(nodes[0], place))
        }

        /// This value inside its extent, and what the rules say outside. Expressions made from the result have no
        /// rule of their own: outside their extent they are computed from their operands, as they are inside.
        #[track_caller]
        pub fn edges(self, edges: impl Into<Edges<Self>>) -> Self {
            edges.into().apply_to(self)
        }

        /// This value at a fixed index along `axis`, which the result no longer has.
        #[track_caller]
        pub fn slice(self, axis: Axis, index: usize) -> Self {
            derive(&[self.input()], |builder, nodes| builder.slice(nodes[0], axis, index))
        }
    };
}

macro_rules! number_methods {
    () => {
        pointwise! {
            /// The magnitude.
            fn abs(self) -> Self = Unary(Unary::Abs);
            /// `other` where it is less, else `self`. So a NaN in `self` is kept, and so is the sign of its zero.
            fn min(self, other) -> Self = Binary(Binary::Min);
            /// `other` where it is greater, else `self`. So a NaN in `self` is kept, and so is the sign of its zero.
            fn max(self, other) -> Self = Binary(Binary::Max);
            /// `self < other`.
            fn lt(self, other) -> Bool = Binary(Binary::Less);
            /// `self <= other`.
            fn le(self, other) -> Bool = Binary(Binary::LessOrEqual);
            /// `self > other`.
            fn gt(self, other) -> Bool = Greater;
            /// `self >= other`.
            fn ge(self, other) -> Bool = GreaterOrEqual;
            /// `self == other`.
            fn eq(self, other) -> Bool = Binary(Binary::Equal);
            /// `self != other`.
            fn ne(self, other) -> Bool = NotEqual;
        }
    };
}

impl Real {
    stencil_methods!();
    number_methods!();

    pointwise! {
        /// The square root, correctly rounded.
        fn sqrt(self) -> Self = Unary(Unary::Sqrt);
        /// The greatest whole number that is not larger.
        fn floor(self) -> Self = Unary(Unary::Floor);
        /// `self * factor + addend`, rounded once.
        fn mul_add(self, factor, addend) -> Self = MultiplyAdd;
        /// The same value, which [contraction](crate::Model::contract_multiply_add) will not fuse into a later sum.
        fn unfused(self) -> Self = Unfused;
        /// Neither infinite nor NaN.
        fn is_finite(self) -> Bool = IsFinite;

        /// The nearest f32. What is computed from it is in f32, whatever the [default](crate::Model::set_precision).
        fn to_f32(self) -> Self = Cast(ValuePrecision::F32);
        /// The same number. What is computed from it is in f64, whatever the [default](crate::Model::set_precision).
        fn to_f64(self) -> Self = Cast(ValuePrecision::F64);
        /// The nearest number in the [default precision](crate::Model::set_precision).
        fn to_default_precision(self) -> Self = Cast(ValuePrecision::Default);
        /// Rounds towards zero and saturates, as Rust's `as` does. NaN becomes 0.
        fn to_int(self) -> Int = Unary(Unary::ToInt);

        /// e to this power.
        fn exp(self) -> Self = Elementary(Elementary::Exp);
        /// `exp(self) - 1`, accurate near zero too.
        #[doc(alias = "expm1")]
        fn exp_m1(self) -> Self = Elementary(Elementary::ExpM1);
        /// The natural logarithm.
        #[doc(alias = "log")]
        fn ln(self) -> Self = Elementary(Elementary::Ln);
        /// The logarithm to base 10.
        fn log10(self) -> Self = Elementary(Elementary::Log10);
        /// The sine of an angle in radians. It is NaN beyond ±10¹⁵, or ±10⁶ in f32.
        fn sin(self) -> Self = Elementary(Elementary::Sin);
        /// The cosine of an angle in radians. It is NaN beyond ±10¹⁵, or ±10⁶ in f32.
        fn cos(self) -> Self = Elementary(Elementary::Cos);
        /// The angle of the point `(x, self)` in radians, from -π to π. With an `x` of 1 it is the arc tangent.
        #[doc(alias = "arctan2")]
        fn atan2(self, x) -> Self = Elementary(Elementary::Atan2);
        /// The hyperbolic tangent.
        fn tanh(self) -> Self = Elementary(Elementary::Tanh);
        /// This value to the power `exponent`, with the special cases of C's `pow`. It takes about a hundred
        /// operations, so write small whole powers as products, and square roots with [`Self::sqrt`].
        #[doc(alias = "pow")]
        fn powf(self, exponent) -> Self = Elementary(Elementary::Pow);
    }

    reductions! {
        /// The exact sum of all points, rounded once to f64.
        fn sum, sum_along = Sum;
        /// The least of all points, or NaN if any is; -0 is less than +0.
        fn minimum, minimum_along = Minimum;
        /// The greatest of all points, or NaN if any is; -0 is less than +0.
        fn maximum, maximum_along = Maximum;
        /// The product of all points, taken in f64 in a fixed tree.
        fn product, product_along = Product;
    }

    /// The value on the high side less that on the low side, half a cell away along `axis`. So a value on cells gives
    /// one on nodes, and a value on nodes gives one on cells. It is not divided by the spacing.
    ///
    /// A position jumps where a periodic axis wraps round, so its difference along that axis is refused.
    ///
    /// ```
    /// # use gridlark::prelude::*;
    /// let model = Model::new(Grid::new([3]));
    /// let [x] = model.position();
    /// let slope = (x * x).edges(Edge::mirror()).difference(Axis::X);
    /// model.output("slope", slope);
    /// model.output("mean_slope", slope.midpoint(Axis::X));
    ///
    /// let mut simulation = Program::compile(&model, Device::reference())?.start()?;
    /// assert_eq!(simulation.read::<f64>("slope")?, [0.0, 2.0, 4.0, 0.0]);
    /// assert_eq!(simulation.read::<f64>("mean_slope")?, [1.0, 3.0, 2.0]);
    /// # Ok::<(), gridlark::Error>(())
    /// ```
    #[track_caller]
    pub fn difference(self, axis: Axis) -> Self {
        derive(&[self.input()], |builder, nodes| builder.difference(nodes[0], axis))
    }

    /// Half the sum of the two values that [`Self::difference`] takes, at the same place.
    #[track_caller]
    pub fn midpoint(self, axis: Axis) -> Self {
        derive(&[self.input()], |builder, nodes| builder.midpoint(nodes[0], axis))
    }
}

impl Int {
    stencil_methods!();
    number_methods!();

    pointwise! {
        /// The nearest [`Real`].
        fn to_real(self) -> Real = ToReal;
    }

    reductions! {
        /// The wrapping sum of all points.
        fn sum, sum_along = Sum;
        /// The least of all points.
        fn minimum, minimum_along = Minimum;
        /// The greatest of all points.
        fn maximum, maximum_along = Maximum;
        /// The wrapping product of all points.
        fn product, product_along = Product;
        /// The bits that every point has.
        fn bitwise_and, bitwise_and_along = BitwiseAnd;
        /// The bits that some point has.
        fn bitwise_or, bitwise_or_along = BitwiseOr;
        /// The bits that an odd number of points have.
        fn bitwise_xor, bitwise_xor_along = BitwiseXor;
    }
}

impl Bool {
    stencil_methods!();

    reductions! {
        /// Whether every point is true.
        fn all, all_along = All;
        /// Whether some point is true.
        fn any, any_along = Any;
    }

    /// The number of points that are true, as a scalar.
    #[track_caller]
    pub fn count(self) -> Int {
        reduce(Reduction::Count, self, None)
    }

    /// Whether an odd number of points is true: the exclusive or of them all.
    #[track_caller]
    pub fn parity(self) -> Self {
        reduce(Reduction::Parity, self, None)
    }

    /// `when_true` where this holds, and `when_false` elsewhere. Both are computed everywhere.
    #[track_caller]
    pub fn select<V: Value>(self, when_true: impl Operand<Value = V>, when_false: impl Operand<Value = V>) -> V {
        apply(Operator::Select, &[self.input(), when_true.input(), when_false.input()])
    }
}

impl Neighbourhood {
    /// The value in each neighbour. Unless the grid is periodic, it needs [edge rules](crate::Real::edges).
    #[track_caller]
    pub fn of<V: Value>(&self, value: V) -> Vec<V> {
        let (inputs, form) = ([value.input()], vec![value; self.size()]);
        ModelId::of(&inputs).bundle(&form, &inputs, |builder, nodes| builder.neighbours(self, nodes[0]))
    }

    /// How a rule writes to its neighbours. If every cell sends `sent[n]` to its neighbour `n`, entry `n` of the result
    /// is what arrives that way. Add those up, or combine them by any other rule.
    #[track_caller]
    pub fn gather<V: Value>(&self, sent: &[V]) -> Vec<V> {
        let inputs: Vec<Input> = sent.iter().map(|value| value.input()).collect();
        ModelId::of(&inputs).bundle(&sent.to_vec(), &inputs, |builder, sent| builder.gather(self, sent))
    }
}
