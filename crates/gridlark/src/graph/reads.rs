//! The one bounds analysis.

use super::Bounds;

/// What is needed of a value, such as a box of its points. Its users' needs are joined.
pub(crate) trait Need: Clone {
    /// What is needed of a value that nothing reads.
    const NOTHING: Self;

    fn join(&mut self, other: Self);
}

impl Need for Bounds {
    const NOTHING: Self = Self::EMPTY;

    fn join(&mut self, other: Self) {
        *self = self.hull(other);
    }
}

/// What is needed of each of `ids`, given what is needed of the `roots`. Operands must come before their users.
///
/// `visit` gets each value once all its users have asked. It may amend that need, and asks the value's operands.
pub(crate) fn propagate<Id: Copy + Into<usize>, N: Need>(
    ids: impl DoubleEndedIterator<Item = Id>,
    roots: impl IntoIterator<Item = (Id, N)>,
    mut visit: impl FnMut(Id, &mut N, &mut dyn FnMut(Id, N)),
) -> Vec<N> {
    let mut ids = ids.rev().peekable();
    let mut needs = vec![N::NOTHING; ids.peek().map_or(0, |&last| last.into() + 1)];
    roots.into_iter().for_each(|(root, need)| needs[root.into()].join(need));
    for id in ids {
        let (operands, rest) = needs.split_at_mut(id.into());
        visit(id, &mut rest[0], &mut |operand, need| operands[operand.into()].join(need));
    }
    needs
}
