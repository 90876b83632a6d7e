//! How each language spells what the kernel IR says. The rest of the difference between them is in the prelude.

use crate::graph::{Binary, Pointwise, Type, Unary};
use crate::kernel::ir::{Data, Space};
use crate::plan::Dialect;

pub(super) struct Spelling {
    /// Comes before a kernel's name, with the size of a work-group in place of `{}`, and any number of resident groups
    /// in place of `{resident}`. A C kernel has none, and gets its buffers and its uniforms in arrays.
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
    /// The function that stores one element past the caches, if there is one.
    pub stream: Option<&'static str>,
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
    stream: None,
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
    stream: None,
    unroll: "unroll",
    unroll_fully: "",
};

const CUDA: Spelling = Spelling {
    kernel: Some("extern \"C\" __global__ __launch_bounds__({}{resident}) void"),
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
    stream: Some("__stcs"),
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

/// The prelude's function for `op`, without the suffix for the type of its last operand. Most have the
/// name of their variant.
pub(super) fn function_name(op: Pointwise) -> String {
    match op {
        Pointwise::Binary(Binary::Less) => "lt",
        Pointwise::Binary(Binary::LessOrEqual) => "le",
        Pointwise::Binary(Binary::Equal) => "eq",
        Pointwise::Binary(Binary::ShiftLeft) => "shift_left",
        Pointwise::Binary(Binary::ShiftRight) => "shift_right",
        Pointwise::Binary(op) => return format!("{op:?}").to_lowercase(),
        Pointwise::Unary(Unary::ToF64) => "to_f64",
        Pointwise::Unary(Unary::ToF32) => "to_f32",
        Pointwise::Unary(Unary::ToInt) => "to_i64",
        Pointwise::Unary(Unary::ToNarrow(ty)) => return format!("to_{}", Data::Element(ty).suffix()),
        Pointwise::Unary(Unary::PowerOfTwo) => "power_of_two",
        Pointwise::Unary(op) => return format!("{op:?}").to_lowercase(),
        Pointwise::MultiplyAdd => "fma",
        Pointwise::Select => "select",
        Pointwise::LookUp(_) => unreachable!("a look-up is an intrinsic"),
        Pointwise::Call(_) => unreachable!("calls are expanded before planning"),
    }
    .to_owned()
}
