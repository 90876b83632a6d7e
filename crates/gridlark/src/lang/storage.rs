//! States that are stored in a type of the model's choice, and states that the host fills.

use super::{Bool, Element, Int, Model, Operand, Real, Value};
use crate::build::Type;

/// What a field can be stored as: `f64`, `i64`, `bool`, or a [`Narrow`](crate::Narrow) integer.
pub trait Stored: Sealed + Copy + Into<Self::Wide> + 'static {
    /// What the model sees of it.
    type Value: Value;
    /// What the host reads it as.
    #[doc(hidden)]
    type Wide: Element;
    #[doc(hidden)]
    const STORAGE: Type;
}

/// The compiler trusts a type to fit its storage, so no other crate may add one.
pub trait Sealed {}

macro_rules! stored {
    ($value:ty, $wide:ty: $($host:ty as $ty:ident),+) => {$(
        impl Sealed for $host {}

        impl Stored for $host {
            type Value = $value;
            type Wide = $wide;
            const STORAGE: Type = Type::$ty;
        }
    )+};
}

stored!(Real, f64: f64 as F64);
stored!(Int, i64: i64 as Int, u8 as U8, u16 as U16, i32 as I32);
stored!(Bool, bool: bool as Bool);

/// `u8`, `u16` or `i32`. The model sees an [`Int`], and the host an `i64`.
pub trait Narrow: Stored<Value = Int> {}

impl Narrow for u8 {}
impl Narrow for u16 {}
impl Narrow for i32 {}

impl Model {
    /// Like [`Self::state`], for a field of integers that takes one, two or four bytes a point: `state_as::<u8>`.
    ///
    /// Arithmetic on it still has 64 bits. Each update keeps its low bits, as Rust's `as` does. An initial value
    /// that does not fit is refused.
    #[track_caller]
    pub fn state_as<N: Narrow>(&self, name: &str, initial: impl Operand<Value = Int>) -> Int {
        self.id.value(&[initial.input()], |builder, nodes| builder.narrow_state(name, N::STORAGE, nodes[0]))
    }

    /// Declares a state on cells whose initial value comes from the host, such as a terrain or an image. It is stored
    /// as the type that `initial` returns, and `f64` in the [default precision](Self::set_precision).
    ///
    /// `initial` is given a cell's indices whenever a simulation starts, in any order and on any thread. Each rank asks
    /// only for its own cells.
    #[track_caller]
    pub fn state_from_fn<S: Stored, const RANK: usize>(
        &self,
        name: &str,
        initial: impl Fn([usize; RANK]) -> S + Send + Sync + 'static,
    ) -> S::Value {
        self.id.value(&[], |builder, _| {
            builder.require_rank(RANK, "a cell of", "indices")?;
            let word = move |cell: [usize; 3]| initial(std::array::from_fn(|axis| cell[axis])).into().to_word();
            builder.state_from_fn(name, S::STORAGE, word)
        })
    }
}
