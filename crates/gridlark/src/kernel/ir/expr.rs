//! Expressions. An [`Expr`] is a small handle, so that lowering can write `x0 + size` and use `x0` again.
//!
//! The nodes behind the handles lie in an arena of the thread, which lasts for one call of [`with_arena`].

use std::cell::RefCell;
use std::marker::PhantomData;
use std::rc::Rc;

use foldhash::HashMap;
use smallvec::SmallVec;

use super::{Data, Parameter, Pointer, Ty};
use crate::graph::{AXES, Binary, Pointwise, Type, Word};
use crate::host::BufferName;
use crate::plan::Format;

thread_local! {
    static NODES: RefCell<Vec<Rc<Node>>> = const { RefCell::new(Vec::new()) };
    /// Equal inputs have one handle, and so one name in the text and one value in the bounds analysis.
    static INPUTS: RefCell<HashMap<Rc<Node>, Expr>> = RefCell::default();
}

/// Runs `work`, and then frees the expressions that it made.
pub(in crate::kernel) fn with_arena<T>(work: impl FnOnce() -> T) -> T {
    let result = work();
    drop((NODES.take(), INPUTS.take()));
    result
}

/// It cannot be sent to another thread, which has another arena.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::kernel) struct Expr(usize, PhantomData<Rc<Node>>);

#[derive(Debug, PartialEq, Eq, Hash)]
pub(in crate::kernel) struct Node {
    pub operation: Operation,
    /// That of an intrinsic, or a hint for that of a variable, an array, a buffer or a uniform.
    pub name: String,
    pub ty: Ty,
    pub operands: SmallVec<[Expr; 3]>,
    /// Whether evaluating it may read or write memory.
    pub touches_memory: bool,
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub(in crate::kernel) enum Operation {
    /// An element has the bits that the graph gives it.
    Constant(Word),
    /// Two variables are the same if their handles are.
    Variable { is_mutable: bool },
    /// The address of an array of this length, in private or shared memory.
    Array(usize),
    /// This and the next four are inputs, which a kernel gets from its launch. A field's buffer has a format, and
    /// points at the field's origin.
    Buffer(BufferName, Option<Format>),
    /// A number that is kept out of the text. It has one value, or one for each launch. Those of a float are its bits.
    Uniform(Vec<i64>),
    /// The number of the work-group.
    Group,
    /// The number of the work-item in its group.
    Item,
    /// Words that the work-group has to itself.
    Scratch,
    /// On vectors it means what it does in the graph. On anything else it means what it does in C, and so adds an
    /// index to a pointer, or evaluates only one arm of a select.
    Apply(Pointwise),
    /// An operation on two indices as if they had no sign. Dividing is cheaper so, and one comparison tests both ends.
    Unsigned(Binary),
    /// Keeps the value, as far as the new type can hold it.
    Cast,
    /// An element in every lane.
    Splat,
    /// One lane of a vector.
    Lane,
    /// What lies at an address: one element, or a vector of them.
    Load,
    /// The distance from `[0, 0, 0]` to a point of a field. If several fields lie side by side, `component` picks one.
    Point { format: Format, component: usize },
    /// One of the prelude's intrinsics.
    Call(Vec<Parameter>),
}

impl Expr {
    pub(super) fn new(operation: Operation, ty: impl Into<Ty>, operands: &[Self]) -> Self {
        Self::named(String::new(), operation, ty, operands)
    }

    pub(super) fn named(name: impl Into<String>, operation: Operation, ty: impl Into<Ty>, operands: &[Self]) -> Self {
        NODES.with_borrow_mut(|nodes| {
            let touches_memory = matches!(operation, Operation::Load | Operation::Call(_))
                || operands.iter().any(|operand| nodes[operand.0].touches_memory);
            let (name, ty, operands) = (name.into(), ty.into(), operands.into());
            nodes.push(Rc::new(Node { operation, name, ty, operands, touches_memory }));
            Self(nodes.len() - 1, PhantomData)
        })
    }

    pub fn input(name: impl Into<String>, operation: Operation, ty: impl Into<Ty>) -> Self {
        let input = Self::named(name, operation, ty, &[]);
        INPUTS.with_borrow_mut(|inputs| *inputs.entry(input.node()).or_insert(input))
    }

    pub fn node(self) -> Rc<Node> {
        NODES.with_borrow(|nodes| nodes[self.0].clone())
    }

    pub fn ty(self) -> Ty {
        NODES.with_borrow(|nodes| nodes[self.0].ty)
    }

    /// Its type, or the type that it points to.
    pub fn data(self) -> Data {
        let (Ty::Data(data) | Ty::Pointer(Pointer { to: data, .. })) = self.ty();
        data
    }

    pub fn constant(data: Data, word: Word) -> Self {
        match data {
            Data::Vector(ty) => Self::constant(Data::Element(ty), word).splat(),
            _ => Self::new(Operation::Constant(word), data, &[]),
        }
    }

    /// Its bits, if it is a constant, or the same constant in every lane.
    pub fn as_constant(self) -> Option<i64> {
        NODES.with_borrow(|nodes| match nodes[self.0].operation {
            Operation::Constant(word) => Some(word.cast_signed()),
            Operation::Splat => nodes[self.0].operands[0].as_constant(),
            _ => None,
        })
    }

    pub fn zero(data: Data) -> Self {
        Self::constant(data, 0)
    }

    pub fn all_lanes() -> Self {
        Self::constant(Data::MASK, 1)
    }

    pub fn group() -> Self {
        Self::input("", Operation::Group, Data::Index)
    }

    pub fn item() -> Self {
        Self::input("", Operation::Item, Data::Index)
    }

    /// A number that depends on the size of the grid. Kernels that differ only in these share their text.
    pub fn size(name: impl Into<String>, value: impl TryInto<i64>) -> Self {
        Self::per_launch(name, [value])
    }

    /// A number that has a value for each launch of the kernel.
    pub fn per_launch(name: impl Into<String>, values: impl IntoIterator<Item: TryInto<i64>>) -> Self {
        // A grid with so large a count is refused for its size, before any kernel runs.
        let values = values.into_iter().map(|value| value.try_into().unwrap_or(i64::MAX)).collect();
        Self::input(name, Operation::Uniform(values), Data::Index)
    }

    /// A variable that a function, a kernel or a loop gives its value.
    pub fn parameter(name: impl Into<String>, ty: impl Into<Ty>) -> Self {
        Self::named(name, Operation::Variable { is_mutable: false }, ty, &[])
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
        let (Ty::Pointer(pointer), node) = (self.ty(), self.node()) else { panic!("only a pointer points") };
        let uncast = if node.operation == Operation::Cast { node.operands[0] } else { self };
        uncast.cast(Pointer { to, ..pointer })
    }

    /// A vector of `Int`s as one of doubles with the same bits, or the reverse.
    pub fn reinterpret(self, data: Data) -> Self {
        match data {
            _ if data == self.data() => self,
            Data::Vector(Type::F64) => Self::as_f64(self),
            _ => Self::as_i64(self),
        }
    }

    /// An index gives a vector of `Int`s, and a condition gives a mask.
    pub fn splat(self) -> Self {
        match self.data() {
            Data::Element(ty) => Self::new(Operation::Splat, Data::vector(ty), &[self]),
            Data::Condition => Self::new(Operation::Splat, Data::MASK, &[self]),
            _ => self.cast(Data::I64).splat(),
        }
    }

    /// A mask may be a register of bits, so its lanes are read as the integers 0 and 1.
    pub fn lane(self, lane: impl Into<Self>) -> Self {
        match self.data() {
            Data::MASK => self.select(Self::from(1).splat(), 0).lane(lane),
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
        let is_float = matches!(self.data(), Data::Element(ty) if ty.is_float());
        if is_float { Self::word_of(self.cast(Data::F64)) } else { self.cast(Data::Word) }
    }

    /// Undoes [`Self::to_word`].
    pub fn to_element(self, ty: Type) -> Self {
        if ty.is_float() { Self::double_of(self) } else { self }.cast(Data::Element(ty))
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
