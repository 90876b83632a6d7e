//! States that the host fills, and the types that it gives them in.

use std::sync::Arc;

use super::builder::{Fault, Written};
use super::precision::Pin;
use super::{Bool, Int, Model, Place, Real, Value};
use crate::graph::{Domain, Given, Offset, Op, Type, Word};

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

            fn word(self) -> Word {
                $word(self)
            }
        }
    )+};
}

stored! {
    f64 as F64, Real, f64::to_bits;
    i64 as Int, Int, i64::cast_unsigned;
    bool as Bool, Bool, Word::from;
    u8 as U8, Int, Word::from;
    u16 as U16, Int, Word::from;
    i32 as I32, Int, |int| i64::from(int).cast_unsigned();
}

impl Model {
    /// Declares a state on cells whose initial value comes from the host, such as a terrain or an image. It is stored as
    /// the type that `initial` returns, and `f64` in the [default precision](Self::set_precision).
    ///
    /// `initial` is given a cell's indices whenever a simulation starts, in any order and on any thread. Each rank asks
    /// only for its own cells.
    #[track_caller]
    pub fn state_from_fn<S: Stored, const RANK: usize>(
        &self,
        name: &str,
        initial: impl Fn([usize; RANK]) -> S + Send + Sync + 'static,
    ) -> S::Value {
        self.build(|builder, declared| {
            let rank = builder.graph.shape.rank;
            if rank != RANK {
                return Err(Fault::new(format!("a cell of a {rank}-D grid does not have {RANK} indices")));
            }
            let (state, domain) = (Op::State(declared.states.len()), Place::CELLS.applied_to(Domain::SCALAR, rank));
            let node = builder.add_pinned(Written::Plain(state), S::TYPE, domain, Some(Pin::Default));
            let fill = move |start: Offset, row: &mut [Word]| {
                let cell = |k: usize| std::array::from_fn(|axis| start[axis] as usize + if axis == 0 { k } else { 0 });
                row.iter_mut().enumerate().for_each(|(k, word)| *word = initial(cell(k)).word());
            };
            declared.given_state(name, node, Given::Function(Arc::new(fill)))?;
            builder.widened(node)
        })
    }
}
