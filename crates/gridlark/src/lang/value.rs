//! The handles that stand for whole-grid values, and the literals that go with them.

use super::{Handle, Input, ModelId};
use crate::Result;
use crate::build::{Builder, Literal, NodeId, Type};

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

/// [`Real`], [`Int`] or [`Bool`].
pub trait Value: Operand<Value = Self> {
    #[doc(hidden)]
    fn from_handle(handle: Handle) -> Self;
}

/// A value or its literal: `f64` for [`Real`], `i64` for [`Int`], `bool` for [`Bool`].
pub trait Operand: Copy {
    /// The type of value that this stands for.
    type Value: Value;
    #[doc(hidden)]
    fn input(self) -> Input;
}

/// The host's type for one point of a value: `f64`, `i64` or `bool`.
pub trait Element: Operand + bytemuck::NoUninit + Into<Literal> + Send {
    #[doc(hidden)]
    const TYPE: Type;
    #[doc(hidden)]
    fn from_word(word: u64) -> Self;
    #[doc(hidden)]
    fn to_word(self) -> u64 {
        self.into().typed_word().1
    }
}

/// A value that is built from `inputs`, in their model.
#[track_caller]
pub(super) fn derive<V: Value>(inputs: &[Input], build: impl FnOnce(&mut Builder, &[NodeId]) -> Result<NodeId>) -> V {
    ModelId::of(inputs).value(inputs, build)
}

impl ModelId {
    /// Like [`Self::call`], for a call that gives a value.
    #[track_caller]
    pub(super) fn value<V: Value>(
        self,
        inputs: &[Input],
        build: impl FnOnce(&mut Builder, &[NodeId]) -> Result<NodeId>,
    ) -> V {
        V::from_handle(Handle { model: self, node: self.call(inputs, build) })
    }
}

macro_rules! value_type {
    ($value:ident, $element:ty, $ty:ident, $from_word:expr) => {
        impl Value for $value {
            fn from_handle(handle: Handle) -> Self {
                Self(handle)
            }
        }

        impl Operand for $value {
            type Value = $value;
            fn input(self) -> Input {
                Input::Handle(self.0)
            }
        }

        impl Operand for $element {
            type Value = $value;
            fn input(self) -> Input {
                Input::Literal(self.into())
            }
        }

        impl Element for $element {
            const TYPE: Type = Type::$ty;
            fn from_word(word: u64) -> Self {
                $from_word(word)
            }
        }
    };
}

value_type!(Real, f64, F64, f64::from_bits);
value_type!(Int, i64, Int, u64::cast_signed);
value_type!(Bool, bool, Bool, |word| word != 0);
