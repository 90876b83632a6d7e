//! States of integers that take less than eight bytes.

use super::builder::{Builder, Fault, Written};
use super::{Int, Model, Operand, Stored};
use crate::graph::{Domain, NodeId, Op, Pointwise, State, Type, Unary};

/// `u8`, `u16` or `i32`. The model sees an [`Int`], and the host an `i64`.
pub trait Narrow: Stored<Value = Int> {}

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
}

impl Builder {
    /// What memory of type `ty` holds for a value.
    pub(super) fn narrowed(&mut self, value: NodeId, ty: Type) -> Result<NodeId, Fault> {
        if ty.is_narrow() { self.pointwise(Pointwise::Unary(Unary::ToNarrow(ty)), &[value]) } else { Ok(value) }
    }

    /// What the model sees of a state.
    pub(super) fn widened(&mut self, state: NodeId) -> Result<NodeId, Fault> {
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
