//! States that are stored in a type of the model's choice, and states that the host fills.

use super::model::Model;
use super::value::{Bool, Int, Operand, Real, Value};
use crate::build::Type;

mod sealed {
    pub trait Stored: Copy + 'static {
        const TYPE: super::Type;
        fn word(self) -> u64;
    }
}

/// What a field can be stored as: `f64`, `i64`, `bool`, or a [`Narrow`](crate::Narrow) integer.
pub trait Stored: sealed::Stored {
    /// What the model sees of it.
    type Value: Value;
}

macro_rules! stored {
    ($($host:ty as $ty:ident, $value:ty, $word:expr;)+) => {$(
        impl Stored for $host {
            type Value = $value;
        }

        impl sealed::Stored for $host {
            const TYPE: Type = Type::$ty;

            fn word(self) -> u64 {
                $word(self)
            }
        }
    )+};
}

stored! {
    f64 as F64, Real, f64::to_bits;
    i64 as Int, Int, i64::cast_unsigned;
    bool as Bool, Bool, u64::from;
    u8 as U8, Int, u64::from;
    u16 as U16, Int, u64::from;
    i32 as I32, Int, |int| i64::from(int).cast_unsigned();
}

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
        self.id.value(&[initial.input()], |builder, nodes| builder.narrow_state(name, N::TYPE, nodes[0]))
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
            builder.state_from_fn(name, S::TYPE, move |cell| initial(std::array::from_fn(|axis| cell[axis])).word())
        })
    }
}
