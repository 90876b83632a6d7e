//! How each language spells what the kernel IR says. The rest of the difference between them is in the prelude.

use crate::graph::{Binary, Pointwise, Type, Unary};
use crate::kernel::ir::{Data, Space};
use crate::plan::Dialect;

pub(super) struct Spelling {
    /// Comes before a kernel's name, with the size of a work-group in place of `{}`. A C kernel has none, and gets its
    /// buffers and its uniforms in arrays.
    pub kernel: Option<&'static str>,
    /// Comes before a function that is always inlined, and before one that never is.
    pub inline: &'static str,
    pub no_inline: &'static str,
    pub global: &'static str,
    /// Comes before an array in shared memory, and before the type that a pointer to it points to.
    pub shared_array: &'static str,
    pub shared: &'static str,
    pub restrict: &'static str,
    pub group: &'static str,
    pub item: &'static str,
    pub shared_barrier: &'static str,
    pub global_barrier: &'static str,
    /// The pragma that unrolls a loop by a count, and the count that unrolls all of a short one.
    pub unroll: &'static str,
    pub unroll_fully: &'static str,
}

const C: Spelling = Spelling {
    kernel: None,
    inline: "static inline __attribute__((always_inline))",
    no_inline: "static __attribute__((noinline, unused))",
    global: "",
    shared_array: "",
    shared: "",
    restrict: "restrict ",
    group: "group",
    item: "0",
    shared_barrier: "",
    global_barrier: "",
    unroll: "GCC unroll",
    unroll_fully: " 16",
};

const OPENCL: Spelling = Spelling {
    kernel: Some("kernel __attribute__((reqd_work_group_size({}, 1, 1))) void"),
    inline: "static inline",
    no_inline: "static __attribute__((noinline))",
    global: "global ",
    shared_array: "local ",
    shared: "local ",
    restrict: "restrict ",
    group: "(idx)get_group_id(0)",
    item: "(idx)get_local_id(0)",
    shared_barrier: "barrier(CLK_LOCAL_MEM_FENCE)",
    global_barrier: "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)",
    unroll: "unroll",
    unroll_fully: "",
};

const CUDA: Spelling = Spelling {
    kernel: Some("extern \"C\" __global__ __launch_bounds__({}) void"),
    inline: "static __device__ __forceinline__",
    no_inline: "static __device__ __noinline__",
    global: "",
    shared_array: "__shared__ ",
    shared: "",
    restrict: "__restrict__ ",
    group: "(idx)blockIdx.x",
    item: "(idx)threadIdx.x",
    shared_barrier: "__syncthreads()",
    global_barrier: "__syncthreads()",
    unroll: "unroll",
    unroll_fully: "",
};

impl Spelling {
    pub fn of(dialect: Dialect) -> &'static Self {
        match dialect {
            Dialect::C => &C,
            Dialect::OpenCl => &OPENCL,
            Dialect::Cuda => &CUDA,
        }
    }

    pub fn space(&self, space: Space) -> &'static str {
        match space {
            Space::Global => self.global,
            Space::Shared => self.shared,
            Space::Private => "",
        }
    }
}

pub(super) fn type_name(data: Data) -> &'static str {
    match data {
        Data::Nothing => "void",
        Data::Condition => "int",
        Data::Index | Data::Offset => "idx",
        Data::Word => "word",
        Data::Partial => "partial",
        Data::Message => "message",
        Data::Element(Type::F64) => "double",
        Data::Element(Type::F32) => "float",
        Data::Element(Type::Int) => "i64",
        Data::Element(Type::I32) => "int",
        Data::Element(Type::U16) => "u16",
        Data::Element(Type::U8 | Type::Bool) => "u8",
        Data::Vector(Type::F64) => "vf64",
        Data::Vector(Type::F32) => "vf32",
        Data::Vector(Type::Int) => "vi64",
        Data::Vector(Type::Bool) => "mask",
        Data::Vector(Type::I32 | Type::U16 | Type::U8) => "vi32",
    }
}

/// How tightly an operator holds its operands, as in C.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    Select,
    Or,
    And,
    Bitwise,
    Comparison,
    Sum,
    Product,
    Prefix,
    Atom,
}

/// C's operator for `op` on operands of this type, if that means the right thing. On a vector of integers most do not,
/// since the graph defines overflow and division by zero.
pub(super) fn infix(op: Binary, data: Data) -> Option<(&'static str, Precedence)> {
    let has_arithmetic = !data.is_vector() || matches!(data, Data::Vector(ty) if ty.is_float());
    Some(match (op, data) {
        (Binary::And, Data::Condition) => ("&&", Precedence::And),
        (Binary::Or, Data::Condition) => ("||", Precedence::Or),
        (Binary::And, _) => ("&", Precedence::Bitwise),
        (Binary::Or, _) => ("|", Precedence::Bitwise),
        (Binary::Xor, _) => ("^", Precedence::Bitwise),
        (Binary::Add, _) if has_arithmetic => ("+", Precedence::Sum),
        (Binary::Subtract, _) if has_arithmetic => ("-", Precedence::Sum),
        (Binary::Multiply, _) if has_arithmetic => ("*", Precedence::Product),
        // Some devices divide in f32 only approximately.
        (Binary::Divide, _) if has_arithmetic && data != Data::Vector(Type::F32) => ("/", Precedence::Product),
        (_, Data::Vector(_)) => return None,
        (Binary::Remainder, _) => ("%", Precedence::Product),
        (Binary::Less, _) => ("<", Precedence::Comparison),
        (Binary::LessOrEqual, _) => ("<=", Precedence::Comparison),
        (Binary::Equal, _) => ("==", Precedence::Comparison),
        _ => return None,
    })
}

/// The prelude's function for `op`, without the suffix for the type of its last operand.
pub(super) fn function_name(op: Pointwise) -> &'static str {
    match op {
        Pointwise::Binary(op) => match op {
            Binary::Add => "add",
            Binary::Subtract => "subtract",
            Binary::Multiply => "multiply",
            Binary::Divide => "divide",
            Binary::Remainder => "remainder",
            Binary::Min => "min",
            Binary::Max => "max",
            Binary::Less => "lt",
            Binary::LessOrEqual => "le",
            Binary::Equal => "eq",
            Binary::Identical => "identical",
            Binary::Scale => "scale",
            Binary::And => "and",
            Binary::Or => "or",
            Binary::Xor => "xor",
            Binary::ShiftLeft => "shift_left",
            Binary::ShiftRight => "shift_right",
        },
        Pointwise::Unary(op) => match op {
            Unary::Negate => "negate",
            Unary::Abs => "abs",
            Unary::Sqrt => "sqrt",
            Unary::Floor => "floor",
            Unary::Not => "not",
            Unary::ToF64 => "to_f64",
            Unary::ToF32 => "to_f32",
            Unary::ToInt => "to_i64",
            Unary::ToNarrow(Type::U8) => "to_u8",
            Unary::ToNarrow(Type::U16) => "to_u16",
            Unary::ToNarrow(_) => "to_i32",
            Unary::PowerOfTwo => "power_of_two",
            Unary::Exponent => "exponent",
            Unary::Significand => "significand",
        },
        Pointwise::MultiplyAdd => "fma",
        Pointwise::Select => "select",
        Pointwise::Call(_) => unreachable!("calls are expanded before planning"),
    }
}
