//! Expressions. An [`Expr`] is a small handle, so that lowering can write `x0 + size` and use `x0` again.
//!
//! The nodes behind the handles lie in an arena of the thread, which lasts for one call of [`with_arena`].

use std::cell::RefCell;
use std::marker::PhantomData;
use std::rc::Rc;

use smallvec::SmallVec;

use super::{Data, Parameter, Pointer, Ty};
use crate::graph::{AXES, Binary, Pointwise, Type, Word};
use crate::host::BufferName;
use crate::plan::Format;

thread_local! {
    static ARENA: RefCell<Vec<Rc<Node>>> = const { RefCell::new(Vec::new()) };
}

/// Runs `work`, and then frees the expressions that it made.
pub(in crate::kernel) fn with_arena<T>(work: impl FnOnce() -> T) -> T {
    let older = ARENA.with_borrow(Vec::len);
    let result = work();
    ARENA.with_borrow_mut(|nodes| nodes.truncate(older));
    result
}

/// It cannot be sent to another thread, which has another arena.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::kernel) struct Expr(usize, PhantomData<Rc<Node>>);

pub(in crate::kernel) type Operands = SmallVec<[Expr; 3]>;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(in crate::kernel) struct Node {
    pub operation: Operation,
    pub ty: Ty,
    pub operands: Operands,
    /// Whether evaluating it may read or write memory.
    pub touches_memory: bool,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(in crate::kernel) enum Operation {
    /// An element has the bits that the graph gives it.
    Constant(Word),
    /// The name is only a hint. Two variables are the same if their handles are.
    Variable {
        name: String,
        is_mutable: bool,
    },
    Input(Input),
    /// On vectors it means what it does in the graph. On anything else it means what it does in C, and so adds an
    /// index to a pointer, or evaluates only one arm of a select.
    Apply(Pointwise),
    /// An operation on two indices as if they had no sign. Dividing is cheaper so, and one comparison tests both ends.
    Unsigned(Binary),
    /// Keeps the value, as far as the new type can hold it.
    Cast,
    /// Keeps the bits.
    Reinterpret,
    /// An element in every lane.
    Splat,
    /// One lane of a vector.
    Lane,
    /// What lies at an address: one element, or a vector of them.
    Load,
    /// The distance from `[0, 0, 0]` to a point of a field. If several fields lie side by side, `component` picks one.
    Point {
        format: Format,
        component: usize,
    },
    /// One of the prelude's intrinsics.
    Call {
        name: String,
        parameters: Vec<Parameter>,
    },
}

/// What a kernel gets from its launch. Its parameters are the buffers and the uniforms that it uses.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(in crate::kernel) enum Input {
    /// A field's has a format, and points at the field's origin.
    Buffer { name: String, buffer: BufferName, format: Option<Format> },
    /// A number that is kept out of the text. It has one value, or one for each launch of the kernel. Those of a float
    /// are its bits.
    Uniform { name: String, values: Vec<i64> },
    /// The number of the work-group.
    Group,
    /// The number of the work-item in its group.
    Item,
    /// Words that the work-group has to itself.
    Scratch,
}

impl Expr {
    pub(super) fn new(operation: Operation, ty: impl Into<Ty>, operands: &[Self]) -> Self {
        ARENA.with_borrow_mut(|nodes| {
            let touches_memory = matches!(operation, Operation::Load | Operation::Call { .. })
                || operands.iter().any(|operand| nodes[operand.0].touches_memory);
            nodes.push(Rc::new(Node { operation, ty: ty.into(), operands: operands.into(), touches_memory }));
            Self(nodes.len() - 1, PhantomData)
        })
    }

    pub fn node(self) -> Rc<Node> {
        ARENA.with_borrow(|nodes| nodes[self.0].clone())
    }

    pub fn ty(self) -> Ty {
        ARENA.with_borrow(|nodes| nodes[self.0].ty)
    }

    /// Its type, or the type that it points to.
    pub fn data(self) -> Data {
        match self.ty() {
            Ty::Data(data) | Ty::Pointer(Pointer { to: data, .. }) => data,
        }
    }

    pub fn constant(data: Data, word: Word) -> Self {
        match data {
            Data::Vector(ty) => Self::constant(Data::Element(ty), word).splat(),
            _ => Self::new(Operation::Constant(word), data, &[]),
        }
    }

    /// Its bits, if it is a constant, or the same constant in every lane.
    pub fn as_constant(self) -> Option<i64> {
        ARENA.with_borrow(|nodes| {
            let node = &nodes[self.0];
            let element = if node.operation == Operation::Splat { &nodes[node.operands[0].0] } else { node };
            if let Operation::Constant(word) = element.operation { Some(word.cast_signed()) } else { None }
        })
    }

    pub fn zero(data: Data) -> Self {
        Self::constant(data, 0)
    }

    pub fn all_lanes() -> Self {
        Self::constant(Data::MASK, 1)
    }

    pub fn input(input: Input, ty: impl Into<Ty>) -> Self {
        Self::new(Operation::Input(input), ty, &[])
    }

    pub fn buffer(name: impl Into<String>, buffer: BufferName, pointer: Pointer) -> Self {
        Self::input(Input::Buffer { name: name.into(), buffer, format: None }, pointer)
    }

    /// A number that depends on the size of the grid. Kernels that differ only in these share their text.
    pub fn size(name: impl Into<String>, value: impl TryInto<i64>) -> Self {
        Self::per_launch(name, [value])
    }

    /// A number that has a value for each launch of the kernel.
    pub fn per_launch(name: impl Into<String>, values: impl IntoIterator<Item: TryInto<i64>>) -> Self {
        // A grid with so large a count is refused for its size, before any kernel runs.
        let values = values.into_iter().map(|value| value.try_into().unwrap_or(i64::MAX)).collect();
        Self::input(Input::Uniform { name: name.into(), values }, Data::Index)
    }

    /// A parameter of a [`Function`](super::Function).
    pub fn parameter(name: impl Into<String>, ty: impl Into<Ty>) -> Self {
        Self::new(Operation::Variable { name: name.into(), is_mutable: false }, ty, &[])
    }

    pub fn point(format: Format, component: usize, coordinates: [Self; AXES]) -> Self {
        Self::new(Operation::Point { format, component }, Data::Offset, &coordinates)
    }

    /// An operation of the graph, which gives a vector of `ty`.
    pub fn apply(op: Pointwise, ty: Type, operands: &[Self]) -> Self {
        Self::new(Operation::Apply(op), Data::vector(ty), operands)
    }

    pub fn cast(self, ty: impl Into<Ty>) -> Self {
        match (ty.into(), self.as_constant()) {
            (ty, _) if ty == self.ty() => self,
            (Ty::Data(data), Some(value)) if data.is_integer() && self.data().is_integer() => {
                Self::constant(data, value.cast_unsigned())
            }
            (ty, _) => Self::new(Operation::Cast, ty, &[self]),
        }
    }

    pub fn to_index(self) -> Self {
        self.cast(Data::Index)
    }

    /// The same address, as that of another type.
    pub fn pointing_to(self, to: Data) -> Self {
        let Ty::Pointer(pointer) = self.ty() else { panic!("only a pointer points") };
        let node = self.node();
        let uncast = if node.operation == Operation::Cast { node.operands[0] } else { self };
        uncast.cast(Pointer { to, ..pointer })
    }

    pub fn reinterpret(self, data: Data) -> Self {
        if self.data() == data { self } else { Self::new(Operation::Reinterpret, data, &[self]) }
    }

    /// An index gives a vector of `Int`s, and a condition gives a mask.
    pub fn splat(self) -> Self {
        let ty = match self.data() {
            Data::Element(ty) => ty,
            Data::Condition => Type::Bool,
            _ => return self.cast(Data::I64).splat(),
        };
        Self::new(Operation::Splat, Data::vector(ty), &[self])
    }

    /// A mask may be a register of bits, so its lanes are read as the integers 0 and 1.
    pub fn lane(self, lane: impl Into<Self>) -> Self {
        match self.data() {
            Data::MASK => self.select(Self::from(1).splat(), Self::from(0).splat()).lane(lane),
            Data::Vector(ty) => Self::new(Operation::Lane, Data::Element(ty), &[self, lane.into()]),
            data => panic!("{data:?} has no lanes"),
        }
    }

    /// What lies at this address.
    pub fn load(self) -> Self {
        Self::new(Operation::Load, self.data(), &[self])
    }

    /// What lies so far on from this address.
    pub fn at(self, index: impl Into<Self>) -> Self {
        (self + index).load()
    }

    /// The elements that start at this address, one in each lane.
    pub fn load_vector(self) -> Self {
        let Data::Element(ty) = self.data() else { panic!("only elements fill a vector") };
        Self::new(Operation::Load, Data::vector(ty), &[self])
    }

    /// The word in which the scalars or the host keep this element. They keep an `f32` as the `f64` that equals it.
    pub fn to_word(self) -> Self {
        match self.data() {
            Data::Element(ty) if ty.is_float() => self.cast(Data::F64).reinterpret(Data::Word),
            _ => self.cast(Data::Word),
        }
    }

    /// Undoes [`Self::to_word`].
    pub fn to_element(self, ty: Type) -> Self {
        if ty.is_float() { self.reinterpret(Data::F64) } else { self }.cast(Data::Element(ty))
    }
}

/// The index zero.
impl Default for Expr {
    fn default() -> Self {
        0.into()
    }
}

impl From<i64> for Expr {
    fn from(index: i64) -> Self {
        Self::constant(Data::Index, index.cast_unsigned())
    }
}

impl From<i32> for Expr {
    fn from(index: i32) -> Self {
        i64::from(index).into()
    }
}

impl From<usize> for Expr {
    fn from(index: usize) -> Self {
        i64::try_from(index).unwrap_or(i64::MAX).into()
    }
}

impl From<bool> for Expr {
    fn from(condition: bool) -> Self {
        Self::constant(Data::Condition, condition.into())
    }
}
