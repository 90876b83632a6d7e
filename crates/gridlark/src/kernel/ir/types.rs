//! The types of the kernel IR.

use crate::graph::Type;

/// The type of an expression.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, derive_more::From)]
pub(in crate::kernel) enum Ty {
    Data(Data),
    Pointer(Pointer),
}

/// What a variable or a piece of memory can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::kernel) enum Data {
    /// The result of a call that is made for its effect.
    Nothing,
    /// True or false, for all the lanes of a vector.
    Condition,
    /// A signed integer that can count the elements of any buffer. It has 32 bits on a GPU if that is enough.
    Index,
    /// The distance between two elements of a buffer.
    Offset,
    /// 64 bits without a sign.
    Word,
    /// One value, as memory holds it. A `Bool` takes a byte.
    Element(Type),
    /// A value in each lane. That of a `Bool` is a mask, and narrow integers all have lanes of `I32`.
    Vector(Type),
    /// The terms of a reduction that a worker has folded so far.
    Partial,
    /// The terms of an exact sum that a CPU has yet to add.
    Batch,
    /// A value that a GPU's sweep sends from one tile to the next.
    Message,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::kernel) struct Pointer {
    pub to: Data,
    pub space: Space,
    pub is_const: bool,
    /// Whether no other pointer of the function reaches the memory that it does.
    pub is_restrict: bool,
}

/// Who can see a piece of memory: every worker, the work-items of one group, or one work-item or thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::kernel) enum Space {
    Global,
    Shared,
    Private,
}

/// What an intrinsic takes, and what it does with the memory behind a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::kernel) enum Parameter {
    Value(Data),
    Reads(Data),
    Writes(Data),
    /// Each lane reads the element at its own offset. The next parameter is the array of offsets.
    ReadsLanes,
    WritesLanes,
    /// The elements from one index up to another, which are the last two parameters.
    WritesSomeLanes,
    /// All the elements in so many bytes.
    ReadsBytes(i64),
    WritesBytes(i64),
    /// Any address will do, since a prefetch cannot fault.
    Prefetched,
}

impl Ty {
    /// A pointer that is made from another is not the only way to its memory.
    pub fn derived(self) -> Self {
        if let Self::Pointer(pointer) = self { Pointer { is_restrict: false, ..pointer }.into() } else { self }
    }
}

impl Data {
    pub const F64: Self = Self::Element(Type::F64);
    pub const I64: Self = Self::Element(Type::Int);
    pub const MASK: Self = Self::Vector(Type::Bool);

    pub fn vector(ty: Type) -> Self {
        Self::Vector(if ty.is_narrow() { Type::I32 } else { ty })
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Index | Self::Offset | Self::Word) || matches!(self, Self::Element(ty) if !ty.is_float())
    }

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vector(_))
    }

    /// Its name in the prelude.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nothing => "void",
            Self::Condition => "int",
            Self::Index | Self::Offset => "idx",
            Self::Word => "word",
            Self::Element(ty) => names(ty)[0],
            Self::Vector(ty) => names(ty)[1],
            Self::Partial => "partial",
            Self::Batch => "batch",
            Self::Message => "message",
        }
    }

    /// Ends the name of the prelude's version of a function for this type.
    pub fn suffix(self) -> &'static str {
        if let Self::Element(ty) | Self::Vector(ty) = self { names(ty)[2] } else { self.name() }
    }
}

/// The names of an element and of a vector, and their suffix.
fn names(ty: Type) -> [&'static str; 3] {
    match ty {
        Type::F64 => ["double", "vf64", "f64"],
        Type::F32 => ["float", "vf32", "f32"],
        Type::Int => ["i64", "vi64", "i64"],
        Type::I32 => ["int", "vi32", "i32"],
        Type::U16 => ["u16", "vi32", "u16"],
        Type::U8 => ["u8", "vi32", "u8"],
        Type::Bool => ["u8", "mask", "mask"],
    }
}

impl Pointer {
    pub fn new(to: Data, space: Space) -> Self {
        Self { to, space, is_const: false, is_restrict: false }
    }

    pub fn global(to: Data) -> Self {
        Self::new(to, Space::Global)
    }

    pub fn read_only(self) -> Self {
        Self { is_const: true, ..self }
    }

    pub fn restricted(self) -> Self {
        Self { is_restrict: true, ..self }
    }
}
