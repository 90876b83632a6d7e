//! Programs that each column runs by itself.
//!
//! Inside, a program is a list of statements, with loops and arrays. From outside it is pure: its results in a column
//! follow from its operands in that column. `evaluate` says what it means.
//!
//! Its arithmetic is a [`Body`](super::Body) like any other. It needs statements besides, since a load and a store of one array
//! have an order that no operand expresses. The statements also say where each node of the body is computed.

use std::hash::{Hash, Hasher};

use super::{Line, NodeId};

/// A node of a program's body, which one statement defines.
pub(crate) type Slot = NodeId;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Statement {
    /// A constant or a pointwise operation.
    Compute(Slot),
    Load(Slot, Access),
    Store(Access, Slot),
    /// An array exists from here to the end of the block. Its elements may start with a value.
    Declare(usize, Option<Slot>),
    /// Ends the `while` loop that it stands directly in, unless the slot is true.
    Continue(Slot),
    Block(Head, Vec<Statement>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Head {
    If(Slot),
    /// The counter goes through `low..high`.
    For {
        counter: Slot,
        low: i64,
        high: i64,
        is_backwards: bool,
    },
    /// With the most rounds, which is a scalar.
    While(Slot),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub memory: Memory,
    /// The first runs fastest.
    pub indices: Vec<Subscript>,
    pub blame: Blame,
}

/// While a program is traced, the number of an operand or a table is that of its node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Memory {
    /// It has an index for each of its local axes.
    Operand(usize),
    /// An operand too, whose indices are clamped.
    Table(usize),
    Array(usize),
    Result(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Subscript {
    pub slot: Slot,
    pub length: i64,
    /// Only for a field does it matter.
    pub axis: usize,
}

/// The line that errors name. It is no part of what a program means, so programs that differ only in it are equal.
#[derive(Clone, Copy, Debug, derive_more::PartialEq, derive_more::Eq)]
pub(crate) struct Blame(#[partial_eq(skip)] pub Line);

impl Statement {
    /// Calls `visit` on these statements and all within them, in the order that they are written.
    pub fn walk<'a>(body: &'a [Self], visit: &mut impl FnMut(&'a Self)) {
        for statement in body {
            visit(statement);
            if let Self::Block(_, inner) = statement {
                Self::walk(inner, visit);
            }
        }
    }

    /// The slot that it gives a value.
    pub fn defined(&self) -> Option<Slot> {
        match *self {
            Self::Compute(slot) | Self::Load(slot, _) | Self::Block(Head::For { counter: slot, .. }, _) => Some(slot),
            _ => None,
        }
    }

    /// The slots that it names and does not define.
    pub fn used(&self) -> Vec<Slot> {
        let mut own = if let Self::Block(head, _) = self { Self::Block(*head, Vec::new()) } else { self.clone() };
        own.slots_mut().into_iter().map(|slot| *slot).filter(|&slot| Some(slot) != self.defined()).collect()
    }

    /// The slots that it names itself, with the one that it defines last.
    pub(super) fn slots_mut(&mut self) -> Vec<&mut Slot> {
        match self {
            Self::Load(slot, access) | Self::Store(access, slot) => {
                access.indices.iter_mut().map(|index| &mut index.slot).chain([slot]).collect()
            }
            Self::Compute(slot) | Self::Continue(slot) => vec![slot],
            Self::Block(Head::If(slot) | Head::While(slot) | Head::For { counter: slot, .. }, _) => vec![slot],
            Self::Declare(_, initial) => initial.iter_mut().collect(),
        }
    }

    pub fn access(&self) -> Option<&Access> {
        if let Self::Load(_, access) | Self::Store(access, _) = self { Some(access) } else { None }
    }
}

impl Hash for Blame {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}
