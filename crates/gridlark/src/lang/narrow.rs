//! States of integers that take less than eight bytes.

use super::builder::{Builder, Fault, Written};
use super::failures::Failure;
use super::{Int, Model, Operand, Stored};
use crate::graph::{Binary, Check, Domain, NodeId, Op, Pointwise, Type, Unary};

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
        self.build(|builder, declared| {
            declared.claim(name)?;
            let initial = builder.node(initial.term())?;
            let domain = builder.graph[initial].domain;
            if domain == Domain::SCALAR || domain.axes().is_points() {
                return Err(Fault::new(format!(
                    "only a field on the grid can be stored narrowly; give `{name}` its axes with `.on(place)`"
                )));
            }
            declared.start_failures.extend(builder.require_to_fit(name, initial, N::TYPE)?);
            let initial = builder.narrowed(initial, N::TYPE)?;
            let node = builder.add(Op::State(declared.states.len()), N::TYPE, domain);
            declared.push_state(name, node, initial, None);
            builder.widened(node)
        })
    }
}

impl Builder {
    /// The failure where the initial value of a state does not fit its type, unless that is known now.
    fn require_to_fit(&mut self, name: &str, initial: NodeId, ty: Type) -> Result<Failure, Fault> {
        let (least, most) = ty.narrow_range().expect("the type is narrow").into_inner();
        let (interval, holds) =
            (self.interval(initial, &|_| None), format!("`{name}` holds integers from {least} to {most}"));
        if interval.lies_in(least, most) {
            return Ok(None);
        } else if let Some(stray) = interval.single() {
            return Err(Fault::new(format!("{holds}, not {stray}")));
        }
        let [least, most] = [least, most].map(|end| self.constant(Type::Int, end.cast_unsigned()));
        let (below, above) = (self.binary(Binary::Less, initial, least)?, self.binary(Binary::Less, most, initial)?);
        let (is_outside, domain) = (self.binary(Binary::Or, below, above)?, self.graph[initial].domain);
        let (message, help) =
            (format!("{holds}, but starts with another"), "store it in a wider type, or take its low bits with `&`");
        self.failure_where(is_outside, Check { message, domain, line: Some(self.line), help: Some(help) }).map(Some)
    }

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
