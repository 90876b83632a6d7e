//! Several values that travel together, which the builder sees as a flat list.

use super::{Handle, Input, ModelId, Value};
use crate::Result;
use crate::build::{Builder, NodeId};

/// What a loop or a sweep carries, or a branch gives: a [`Value`](crate::Value), or arrays, tuples and `Vec`s of them.
///
/// A `Vec` must keep its length, so a body returns as many values as it was given.
pub trait Bundle: Clone {
    /// Replaces its values in order, and notes the length of each `Vec` on the way.
    #[doc(hidden)]
    fn map_inputs(&self, lengths: &mut Vec<usize>, map: &mut dyn FnMut(Input) -> Handle) -> Self;
}

impl<V: Value> Bundle for V {
    fn map_inputs(&self, _: &mut Vec<usize>, map: &mut dyn FnMut(Input) -> Handle) -> Self {
        Self::from_handle(map(self.input()))
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),+))+) => {$(
        impl<$($part: Bundle),+> Bundle for ($($part,)+) {
            fn map_inputs(&self, lengths: &mut Vec<usize>, map: &mut dyn FnMut(Input) -> Handle) -> Self {
                ($(self.$index.map_inputs(lengths, map),)+)
            }
        }
    )+};
}
tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

impl<B: Bundle, const COUNT: usize> Bundle for [B; COUNT] {
    fn map_inputs(&self, lengths: &mut Vec<usize>, map: &mut dyn FnMut(Input) -> Handle) -> Self {
        self.each_ref().map(|part| part.map_inputs(lengths, map))
    }
}

impl<B: Bundle> Bundle for Vec<B> {
    fn map_inputs(&self, lengths: &mut Vec<usize>, map: &mut dyn FnMut(Input) -> Handle) -> Self {
        lengths.push(self.len());
        self.iter().map(|part| part.map_inputs(lengths, map)).collect()
    }
}

/// The values of `bundle`, and the lengths of its `Vec`s.
fn take_apart(bundle: &impl Bundle) -> (Vec<Input>, Vec<usize>) {
    let (mut inputs, mut lengths) = (Vec::new(), Vec::new());
    bundle.map_inputs(&mut lengths, &mut |input| {
        inputs.push(input);
        Handle::NOTHING
    });
    (inputs, lengths)
}

/// `first`, and then the values of `bundle`.
pub(super) fn flatten(first: &[Input], bundle: &impl Bundle) -> Vec<Input> {
    [first, &take_apart(bundle).0].concat()
}

/// Refuses a `new` bundle in which some `Vec` is not as long as in the `old`.
pub(super) fn require_same_lengths<B: Bundle>(builder: &Builder, old: &B, new: &B) -> Result<()> {
    let mut lengths = take_apart(old).1.into_iter().zip(take_apart(new).1);
    let Some((old, new)) = lengths.find(|(old, new)| old != new) else { return Ok(()) };
    builder.refuse(format!("a `Vec` of length {new} is given in place of one of length {old}; it must keep its length"))
}

impl ModelId {
    /// Like [`Self::call`], for a call that gives a bundle of the same form as `form`.
    #[track_caller]
    pub(super) fn bundle<B: Bundle>(
        self,
        form: &B,
        inputs: &[Input],
        build: impl FnOnce(&mut Builder, &[NodeId]) -> Result<Vec<NodeId>>,
    ) -> B {
        let mut nodes = self.call(inputs, build).into_iter().flatten();
        form.map_inputs(&mut Vec::new(), &mut |_| Handle { model: self, node: nodes.next() })
    }

    /// Ends the innermost body, which was begun with `initial` and gives `next`.
    #[track_caller]
    pub(super) fn end<B: Bundle>(self, initial: &B, next: &B) -> B {
        self.bundle(initial, &flatten(&[], next), |builder, nodes| {
            require_same_lengths(builder, initial, next).and_then(|()| builder.end(nodes))
        })
    }
}
