//! The elementary functions of a [`Real`]. They are expanded once their precision is known.

use super::{Operand, Real};
use crate::graph::Elementary;

impl Real {
    /// e to this power.
    #[track_caller]
    pub fn exp(self) -> Self {
        self.call(Elementary::Exp)
    }

    /// `exp(self) - 1`, accurate near zero too.
    #[doc(alias = "expm1")]
    #[track_caller]
    pub fn exp_m1(self) -> Self {
        self.call(Elementary::ExpM1)
    }

    /// The natural logarithm.
    #[doc(alias = "log")]
    #[track_caller]
    pub fn ln(self) -> Self {
        self.call(Elementary::Ln)
    }

    /// The logarithm to base 10.
    #[track_caller]
    pub fn log10(self) -> Self {
        self.call(Elementary::Log10)
    }

    /// The sine of an angle in radians. It is NaN beyond ±10¹⁵, or ±10⁶ in f32.
    #[track_caller]
    pub fn sin(self) -> Self {
        self.call(Elementary::Sin)
    }

    /// The cosine of an angle in radians. It is NaN beyond ±10¹⁵, or ±10⁶ in f32.
    #[track_caller]
    pub fn cos(self) -> Self {
        self.call(Elementary::Cos)
    }

    /// The hyperbolic tangent.
    #[track_caller]
    pub fn tanh(self) -> Self {
        self.call(Elementary::Tanh)
    }

    /// This value to the power `exponent`, with the special cases of C's `pow`. It takes about a hundred operations, so
    /// write small whole powers as products, and square roots with [`Self::sqrt`].
    #[doc(alias = "pow")]
    #[track_caller]
    pub fn powf(self, exponent: impl Operand<Value = Self>) -> Self {
        Self(self.0.derive(|builder, base| {
            let exponent = builder.node(exponent.term())?;
            builder.call(Elementary::Pow, vec![base, exponent])
        }))
    }

    #[track_caller]
    fn call(self, function: Elementary) -> Self {
        Self(self.0.derive(|builder, operand| builder.call(function, vec![operand])))
    }
}
