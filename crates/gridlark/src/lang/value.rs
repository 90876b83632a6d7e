//! The handles that stand for whole-grid values, and their methods.

use super::handle::Handle;
use super::precision::Pin;
use super::{Axis, Edges, Place, Precision};
use crate::graph::Reducer::{Max, Min, Sum, Tree};
use crate::graph::{AXES, Binary, Pointwise, Reducer, Type, Unary, Word};

/// A floating-point value at every point of its domain, or a scalar.
///
/// Handles cannot be compared in Rust, where the answer would mean nothing. Use [`Real::lt`] and [`Bool::select`].
///
/// ```compile_fail,E0369
/// # use gridlark::prelude::*;
/// let [x, y] = Model::new(Grid::new([4, 4])).position();
/// let smaller = if x < y { x } else { y };
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Real(pub(super) Handle);

/// A 64-bit integer at every point of its domain, or a scalar.
///
/// Arithmetic wraps. Division truncates, `n / 0` is 0 and `n % 0` is `n`. Shifts use the low six bits of their count.
/// An `Int` becomes a [`Real`] only through [`Int::to_real`].
///
/// ```compile_fail,E0277
/// # use gridlark::prelude::*;
/// let half = Model::new(Grid::new([4])).index(Axis::X) * 0.5;
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Int(pub(super) Handle);

/// A truth value at every point of its domain, or a scalar.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Bool(pub(super) Handle);

/// A handle or a literal.
#[derive(Clone, Copy, Debug)]
pub enum Term {
    Handle(Handle),
    Literal(Type, Word),
}

/// What only this crate may implement or call.
pub(crate) mod sealed {
    use super::{Handle, Term, Type};

    pub trait Value: Copy {
        fn from_handle(handle: Handle) -> Self;
        fn handle(self) -> Handle;
    }

    pub trait Operand: Copy {
        fn term(self) -> Term;
    }

    pub trait Element: bytemuck::NoUninit {
        const TYPE: Type;
        fn from_word(word: u64) -> Self;
        fn to_word(self) -> u64;
    }
}

/// [`Real`], [`Int`] or [`Bool`].
pub trait Value: sealed::Value + Operand<Value = Self> {}

/// A value or its literal: `f64` for [`Real`], `i64` for [`Int`], `bool` for [`Bool`].
pub trait Operand: sealed::Operand {
    /// The type of value that this stands for.
    type Value: Value;
}

/// The host's type for one point of a value: `f64`, `i64` or `bool`.
pub trait Element: sealed::Element + Operand {}

impl Handle {
    #[track_caller]
    pub(super) fn unary(self, op: Unary) -> Self {
        self.derive(|builder, operand| builder.pointwise(Pointwise::Unary(op), &[operand]))
    }

    /// `self` names the model; it is one of the two operands.
    #[track_caller]
    pub(super) fn binary(self, op: Binary, left: impl sealed::Operand, right: impl sealed::Operand) -> Self {
        self.derive(|builder, _| {
            let (left, right) = (builder.node(left.term())?, builder.node(right.term())?);
            builder.binary(op, left, right)
        })
    }

    #[track_caller]
    fn ternary(self, op: Pointwise, second: Term, third: Term) -> Self {
        self.derive(|builder, first| {
            let operands = [first, builder.node(second)?, builder.node(third)?];
            builder.pointwise(op, &operands)
        })
    }

    #[track_caller]
    fn cast(self, pin: Pin) -> Self {
        self.derive(|builder, operand| Ok(builder.cast(operand, Some(pin))))
    }

    #[track_caller]
    fn reduce(self, reducer: Reducer, along: Option<Axis>) -> Self {
        self.derive(|builder, operand| builder.reduce(operand, reducer, along))
    }
}

macro_rules! value_type {
    ($value:ident, $type:ident, $element:ty, $from_word:expr, $to_word:expr) => {
        impl Value for $value {}
        impl Element for $element {}

        impl Operand for $value {
            type Value = $value;
        }

        impl Operand for $element {
            type Value = $value;
        }

        impl sealed::Value for $value {
            fn from_handle(handle: Handle) -> Self {
                Self(handle)
            }

            fn handle(self) -> Handle {
                self.0
            }
        }

        impl sealed::Operand for $value {
            fn term(self) -> Term {
                Term::Handle(self.0)
            }
        }

        impl sealed::Operand for $element {
            fn term(self) -> Term {
                Term::Literal(Type::$type, $to_word(self))
            }
        }

        impl sealed::Element for $element {
            const TYPE: Type = Type::$type;

            fn from_word(word: Word) -> Self {
                $from_word(word)
            }

            fn to_word(self) -> Word {
                $to_word(self)
            }
        }

        impl $value {
            /// This value at an offset from each point: `u.at([1, 0])` is `u(i + 1, j)`.
            #[track_caller]
            pub fn at(self, offset: impl AsRef<[i64]>) -> Self {
                Self(self.0.derive(|builder, operand| builder.at(operand, offset.as_ref())))
            }

            /// This value `distance` points further along `axis`.
            #[track_caller]
            pub fn along(self, axis: Axis, distance: i64) -> Self {
                Self(self.0.derive(|builder, operand| {
                    let mut offset = [0; AXES];
                    offset[builder.axis(axis)?] = distance;
                    builder.shift(operand, offset, builder.graph[operand].domain)
                }))
            }

            /// The same values at the same indices, relabelled as living on `place` and broadcast to its axes.
            /// Nothing is interpolated: cell `i` gets the value of node `i`, its low side.
            #[track_caller]
            pub fn on(self, place: Place) -> Self {
                Self(self.0.derive(|builder, operand| {
                    place.named_axis().map(|axis| builder.axis(axis)).transpose()?;
                    let domain = place.applied_to(builder.graph[operand].domain, builder.graph.shape.rank);
                    builder.shift(operand, [0; AXES], domain)
                }))
            }

            /// This value inside its extent, and what the rules say outside. Expressions made from the result have no
            /// rule of their own: outside their extent they are computed from their operands, as they are inside.
            #[track_caller]
            pub fn edges(self, edges: impl Into<Edges<Self>>) -> Self {
                let edges = edges.into();
                Self(self.0.derive(|builder, operand| edges.apply(builder, operand)))
            }

            /// This value at a fixed index along `axis`, which the result no longer has.
            #[track_caller]
            pub fn slice(self, axis: Axis, index: usize) -> Self {
                Self(self.0.derive(|builder, operand| builder.slice(operand, axis, index)))
            }
        }
    };
}

value_type!(Real, F64, f64, f64::from_bits, f64::to_bits);
value_type!(Int, Int, i64, Word::cast_signed, i64::cast_unsigned);
value_type!(Bool, Bool, bool, |word| word != 0, Word::from);

macro_rules! reduction {
    ($whole:ident, $along:ident, $reducer:expr, $what:literal) => {
        #[doc = concat!($what, " The result is a scalar.")]
        #[track_caller]
        pub fn $whole(self) -> Self {
            Self(self.0.reduce($reducer, None))
        }

        #[doc = concat!("Like [`Self::", stringify!($whole), "`], along one axis, which the result no longer has.")]
        #[track_caller]
        pub fn $along(self, axis: Axis) -> Self {
            Self(self.0.reduce($reducer, Some(axis)))
        }
    };
}

macro_rules! number_methods {
    () => {
        /// The magnitude.
        #[track_caller]
        pub fn abs(self) -> Self {
            Self(self.0.unary(Unary::Abs))
        }

        /// `other` where it is less, else `self`. So a NaN in `self` is kept, and so is the sign of its zero.
        #[track_caller]
        pub fn min(self, other: impl Operand<Value = Self>) -> Self {
            Self(self.0.binary(Binary::Min, self, other))
        }

        /// `other` where it is greater, else `self`. So a NaN in `self` is kept, and so is the sign of its zero.
        #[track_caller]
        pub fn max(self, other: impl Operand<Value = Self>) -> Self {
            Self(self.0.binary(Binary::Max, self, other))
        }

        /// `self < other`.
        #[track_caller]
        pub fn lt(self, other: impl Operand<Value = Self>) -> Bool {
            Bool(self.0.binary(Binary::Less, self, other))
        }

        /// `self <= other`.
        #[track_caller]
        pub fn le(self, other: impl Operand<Value = Self>) -> Bool {
            Bool(self.0.binary(Binary::LessOrEqual, self, other))
        }

        /// `self > other`.
        #[track_caller]
        pub fn gt(self, other: impl Operand<Value = Self>) -> Bool {
            Bool(self.0.binary(Binary::Less, other, self))
        }

        /// `self >= other`.
        #[track_caller]
        pub fn ge(self, other: impl Operand<Value = Self>) -> Bool {
            Bool(self.0.binary(Binary::LessOrEqual, other, self))
        }

        /// `self == other`.
        #[track_caller]
        pub fn eq(self, other: impl Operand<Value = Self>) -> Bool {
            Bool(self.0.binary(Binary::Equal, self, other))
        }

        /// `self != other`.
        #[track_caller]
        pub fn ne(self, other: impl Operand<Value = Self>) -> Bool {
            !self.eq(other)
        }
    };
}

impl Real {
    number_methods!();
    reduction!(sum, sum_along, Sum, "The exact sum of all points, rounded once to f64.");
    reduction!(minimum, minimum_along, Min, "The least of all points, or NaN if any is; -0 is less than +0.");
    reduction!(maximum, maximum_along, Max, "The greatest of all points, or NaN if any is; -0 is less than +0.");
    reduction!(
        product,
        product_along,
        Tree(Binary::Multiply),
        "The product of all points, taken in f64 in a fixed tree."
    );

    /// The square root, correctly rounded.
    #[track_caller]
    pub fn sqrt(self) -> Self {
        Self(self.0.unary(Unary::Sqrt))
    }

    /// The greatest whole number that is not larger.
    #[track_caller]
    pub fn floor(self) -> Self {
        Self(self.0.unary(Unary::Floor))
    }

    /// `self * factor + addend`, rounded once.
    #[track_caller]
    pub fn mul_add(self, factor: impl Operand<Value = Self>, addend: impl Operand<Value = Self>) -> Self {
        Self(self.0.ternary(Pointwise::MultiplyAdd, factor.term(), addend.term()))
    }

    /// The same value, which [contraction](crate::Model::contract_multiply_add) will not fuse into a later sum.
    #[track_caller]
    pub fn unfused(self) -> Self {
        Self(self.0.derive(|builder, operand| builder.shift(operand, [0; AXES], builder.graph[operand].domain)))
    }

    /// Neither infinite nor NaN.
    #[track_caller]
    pub fn is_finite(self) -> Bool {
        self.abs().lt(f64::INFINITY)
    }

    /// The nearest f32. What is computed from it is in f32, whatever the [default](crate::Model::set_precision).
    #[track_caller]
    pub fn to_f32(self) -> Self {
        Self(self.0.cast(Pin::Fixed(Precision::F32)))
    }

    /// The same number. What is computed from it is in f64, whatever the [default](crate::Model::set_precision).
    #[track_caller]
    pub fn to_f64(self) -> Self {
        Self(self.0.cast(Pin::F64))
    }

    /// The nearest number in the [default precision](crate::Model::set_precision).
    #[track_caller]
    pub fn to_default_precision(self) -> Self {
        Self(self.0.cast(Pin::Default))
    }

    /// Rounds towards zero and saturates, as Rust's `as` does. NaN becomes 0.
    #[track_caller]
    pub fn to_int(self) -> Int {
        Int(self.0.unary(Unary::ToInt))
    }
}

impl Int {
    number_methods!();
    reduction!(sum, sum_along, Sum, "The wrapping sum of all points.");
    reduction!(minimum, minimum_along, Min, "The least of all points.");
    reduction!(maximum, maximum_along, Max, "The greatest of all points.");
    reduction!(product, product_along, Tree(Binary::Multiply), "The wrapping product of all points.");
    reduction!(bitwise_and, bitwise_and_along, Tree(Binary::And), "The bits that every point has.");
    reduction!(bitwise_or, bitwise_or_along, Tree(Binary::Or), "The bits that some point has.");
    reduction!(bitwise_xor, bitwise_xor_along, Tree(Binary::Xor), "The bits that an odd number of points have.");

    /// The nearest [`Real`].
    #[track_caller]
    pub fn to_real(self) -> Real {
        Real(self.0.unary(Unary::ToReal))
    }
}

impl Bool {
    reduction!(all, all_along, Min, "Whether every point is true.");
    reduction!(any, any_along, Max, "Whether some point is true.");

    /// The number of points that are true, as a scalar.
    #[track_caller]
    pub fn count(self) -> Int {
        self.select::<Int>(1, 0).sum()
    }

    /// Whether an odd number of points is true: the exclusive or of them all.
    #[track_caller]
    pub fn parity(self) -> Self {
        (self.count() & 1).eq(1)
    }

    /// `when_true` where this holds, and `when_false` elsewhere. Both are computed everywhere.
    #[track_caller]
    pub fn select<V: Value>(self, when_true: impl Operand<Value = V>, when_false: impl Operand<Value = V>) -> V {
        V::from_handle(self.0.ternary(Pointwise::Select, when_true.term(), when_false.term()))
    }
}
