//! Several values that travel together, which the builder sees as a flat list.

use super::handle::{Handle, Input, ModelId};
use super::value::{Bool, Int, Real};
use crate::Result;
use crate::build::{Builder, NodeId};

mod sealed {
    use super::Handle;

    pub trait Bundle: Clone {
        /// Visits the handles in order, and notes the length of each `Vec` on the way.
        fn map_handles(&self, lengths: &mut Vec<usize>, map: &mut dyn FnMut(Handle) -> Handle) -> Self;
    }
}

/// What a loop or a sweep carries, or a branch gives: a [`Value`](crate::Value), or arrays, tuples and `Vec`s of them.
///
/// A `Vec` must keep its length, so a body returns as many values as it was given.
pub trait Bundle: sealed::Bundle {}

impl<B: sealed::Bundle> Bundle for B {}

macro_rules! single_values {
    ($($value:ident)+) => {$(
        impl sealed::Bundle for $value {
            fn map_handles(&self, _: &mut Vec<usize>, map: &mut dyn FnMut(Handle) -> Handle) -> Self {
                Self(map(self.0))
            }
        }
    )+};
}
single_values!(Real Int Bool);

macro_rules! tuples {
    ($(($($part:ident $index:tt),+))+) => {$(
        impl<$($part: Bundle),+> sealed::Bundle for ($($part,)+) {
            fn map_handles(&self, lengths: &mut Vec<usize>, map: &mut dyn FnMut(Handle) -> Handle) -> Self {
                ($(self.$index.map_handles(lengths, map),)+)
            }
        }
    )+};
}
tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4) (A 0, B 1, C 2, D 3, E 4, F 5));

impl<B: Bundle, const COUNT: usize> sealed::Bundle for [B; COUNT] {
    fn map_handles(&self, lengths: &mut Vec<usize>, map: &mut dyn FnMut(Handle) -> Handle) -> Self {
        self.each_ref().map(|part| part.map_handles(lengths, map))
    }
}

impl<B: Bundle> sealed::Bundle for Vec<B> {
    fn map_handles(&self, lengths: &mut Vec<usize>, map: &mut dyn FnMut(Handle) -> Handle) -> Self {
        lengths.push(self.len());
        self.iter().map(|part| part.map_handles(lengths, map)).collect()
    }
}

/// `first`, and then the values of `bundle`.
pub(super) fn flatten(first: &[Input], bundle: &impl Bundle) -> Vec<Input> {
    let mut inputs = first.to_vec();
    bundle.map_handles(&mut Vec::new(), &mut |handle| {
        inputs.push(Input::Handle(handle));
        handle
    });
    inputs
}

/// Refuses a `new` bundle in which some `Vec` is not as long as in the `old`.
pub(super) fn require_same_lengths<B: Bundle>(builder: &Builder, old: &B, new: &B) -> Result<()> {
    let [old, new] = [old, new].map(|bundle| {
        let mut lengths = Vec::new();
        bundle.map_handles(&mut lengths, &mut |handle| handle);
        lengths
    });
    old.iter().zip(new).find(|&(&old, new)| old != new).map_or(Ok(()), |(old, new)| {
        builder.refuse(format!(
            "a `Vec` of length {new} is given in place of one of length {old}; it must keep its length"
        ))
    })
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
        form.map_handles(&mut Vec::new(), &mut |_| Handle { model: self, node: nodes.next() })
    }

    /// Ends the innermost body, which was begun with `initial` and gives `next`.
    #[track_caller]
    pub(super) fn end<B: Bundle>(self, initial: &B, next: &B) -> B {
        self.bundle(initial, &flatten(&[], next), |builder, nodes| {
            require_same_lengths(builder, initial, next).and_then(|()| builder.end(nodes))
        })
    }
}
