//! States that take less memory, and states that the host fills.

use std::sync::Arc;

use super::builder::{Builder, Fault, Written};
use super::precision::Pin;
use super::{Bool, Int, Model, Operand, Place, Real, Value};
use crate::graph::{Domain, Given, NodeId, Op, Pointwise, State, Type, Unary, Word};

mod sealed {
    pub trait Stored: Copy + 'static {
        const TYPE: super::Type;
        fn word(self) -> u64;
    }
}

/// What a field can be stored as: `f64`, `i64`, `bool`, or a [`Narrow`] integer.
pub trait Stored: sealed::Stored {
    /// What the model sees of it.
    type Value: Value;
}

/// `u8`, `u16` or `i32`. The model sees an [`Int`], and the host an `i64`.
pub trait Narrow: Stored<Value = Int> {}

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
    f64 as Real, Real, f64::to_bits;
    i64 as Int, Int, i64::cast_unsigned;
    bool as Bool, Bool, Word::from;
    u8 as U8, Int, Word::from;
    u16 as U16, Int, Word::from;
    i32 as I32, Int, |int| i64::from(int).cast_unsigned();
}

impl Narrow for u8 {}
impl Narrow for u16 {}
impl Narrow for i32 {}

impl Model {
    /// Like [`Self::state`], for a field of integers that takes one, two or four bytes a point: `state_as::<u8>`.
    ///
    /// Arithmetic on it still has 64 bits. The initial value and each update keep their low bits, as Rust's `as` does.
    #[track_caller]
    pub fn state_as<N: Narrow>(&self, name: &str, initial: impl Operand<Value = Int>) -> Int {
        self.build(|builder, declared| {
            declared.claim(name)?;
            let initial = builder.node(initial.term())?;
            let domain = builder.graph[initial].domain;
            if domain == Domain::SCALAR || domain.axes().is_points() {
                return Err(Fault::new(format!(
                    "only a field on the grid can be stored narrowly; give `{name}` its axes with `.on(place)`"
                )));
            }
            let initial = builder.narrowed(initial, N::TYPE)?;
            let node = builder.add(Op::State(declared.states.len()), N::TYPE, domain);
            declared.states.push(State { name: name.to_owned(), node, initial, given: None, next: None });
            builder.widened(node)
        })
    }

    /// Declares a state on cells whose initial value comes from the host, such as a terrain or an image. It is stored as
    /// the type that `initial` returns, and `f64` in the [default precision](Self::set_precision).
    ///
    /// `initial` is given a cell's indices whenever a simulation starts. Each rank asks only for its own cells.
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
            let word = move |point: [i64; 3]| initial(std::array::from_fn(|axis| point[axis] as usize)).word();
            declared.given_state(name, node, Given::Function(Arc::new(word)))?;
            builder.widened(node)
        })
    }
}

impl Builder {
    /// What memory of type `ty` holds for a value.
    pub(super) fn narrowed(&mut self, value: NodeId, ty: Type) -> Result<NodeId, Fault> {
        if ty.is_narrow() { self.pointwise(Pointwise::Unary(Unary::ToNarrow(ty)), &[value]) } else { Ok(value) }
    }

    /// What the model sees of a state.
    fn widened(&mut self, state: NodeId) -> Result<NodeId, Fault> {
        if self.graph[state].ty.is_narrow() {
            self.pointwise(Pointwise::Unary(Unary::ToInt), &[state])
        } else {
            Ok(state)
        }
    }

    /// Undoes [`Self::widened`].
    pub(super) fn as_stored(&self, value: NodeId) -> NodeId {
        match &self.graph[value].op {
            Written::Plain(Op::Pointwise(_, operands)) if self.graph[operands[0]].ty.is_narrow() => operands[0],
            _ => value,
        }
    }
}
