//! What the preludes call each type, operation and constant.

use crate::graph::{Binary, Pointwise, Type, Unary, Word};

/// The type that memory holds `ty` as.
pub(super) fn element(ty: Type) -> &'static str {
    match ty {
        Type::F64 | Type::Int | Type::Bool => "double",
        Type::F32 => "float",
        Type::U8 => "u8",
        Type::U16 => "u16",
        Type::I32 => "int",
    }
}

/// Follows `load`, `store`, `stream` and `splat`, for vectors of such elements.
pub(super) fn family(ty: Type) -> &'static str {
    match ty {
        Type::F64 | Type::Int | Type::Bool => "",
        Type::F32 => "_f",
        Type::U8 => "_u8",
        Type::U16 => "_u16",
        Type::I32 => "_s",
    }
}

/// The element that a scalar's word stands for.
pub(super) fn element_of(ty: Type, word: &str) -> String {
    match ty {
        Type::F64 | Type::Int | Type::Bool => format!("double_of({word})"),
        Type::F32 => format!("(float)double_of({word})"),
        Type::U8 | Type::U16 | Type::I32 => format!("(int){word}"),
    }
}

pub(super) fn from_bits(ty: Type, bits: &str) -> String {
    if is_held_as_bits(ty) { format!("bits_as_{}({bits})", suffix(ty)) } else { bits.to_owned() }
}

pub(super) fn to_bits(ty: Type, value: &str) -> String {
    if is_held_as_bits(ty) { format!("bits_of_{}({value})", suffix(ty)) } else { value.to_owned() }
}

/// The type of a vector as `load` gives it.
pub(super) fn loaded_type(ty: Type) -> &'static str {
    type_name(if is_held_as_bits(ty) { Type::F64 } else { ty })
}

fn is_held_as_bits(ty: Type) -> bool {
    matches!(ty, Type::Int | Type::Bool)
}

/// `ty` is that of the last operand.
pub(super) fn operation(op: Pointwise, ty: Type, operands: &[&str]) -> String {
    let infix = |symbol: &str| operands.join(&format!(" {symbol} "));
    let name = match (op, ty) {
        (Pointwise::Unary(Unary::Negate), Type::F64 | Type::F32) => return format!("-{}", operands[0]),
        (Pointwise::Binary(Binary::Add), Type::F64 | Type::F32) => return infix("+"),
        (Pointwise::Binary(Binary::Subtract), Type::F64 | Type::F32) => return infix("-"),
        (Pointwise::Binary(Binary::Multiply), Type::F64 | Type::F32) => return infix("*"),
        (Pointwise::Binary(Binary::Divide), Type::F64) => return infix("/"),
        (Pointwise::Binary(op), _) => match op {
            Binary::And => return infix("&"),
            Binary::Or => return infix("|"),
            Binary::Xor => return infix("^"),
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
            Binary::ShiftLeft => "shift_left",
            Binary::ShiftRight => "shift_right",
        },
        (Pointwise::Unary(op), _) => match op {
            Unary::Negate => "negate",
            Unary::Abs => "abs",
            Unary::Sqrt => "sqrt",
            Unary::Floor => "floor",
            Unary::Not => "not",
            Unary::ToReal => "to_real",
            Unary::ToSingle => "to_single",
            Unary::ToInt => "to_int",
            Unary::ToNarrow(Type::U8) => "to_u8",
            Unary::ToNarrow(Type::U16) => "to_u16",
            Unary::ToNarrow(_) => "to_small",
            Unary::PowerOfTwo => "power_of_two",
            Unary::Exponent => "exponent",
            Unary::Significand => "significand",
        },
        (Pointwise::MultiplyAdd, _) => "fma",
        (Pointwise::Select, _) => "select",
        (Pointwise::Call(_), _) => unreachable!("calls are expanded before planning"),
    };
    format!("{name}_{}({})", suffix(ty), operands.join(", "))
}

pub(super) fn constant(ty: Type, word: Word) -> String {
    match (ty, f64::from_bits(word), word as i64) {
        // The shortest decimal that reads back as the same double.
        (Type::F64, real, _) if real.is_normal() || real == 0.0 => format!("splat({real:?})"),
        (Type::F64, ..) => format!("splat(double_of({word:#x}UL))"),
        (Type::F32, real, _) if (real as f32).is_normal() || real == 0.0 => format!("splat_f({:?}f)", real as f32),
        (Type::F32, real, _) => format!("splat_f(float_of({:#x}U))", (real as f32).to_bits()),
        (Type::Int, _, i64::MIN) => "splat_i(SIGN_BIT)".to_owned(),
        (Type::Int, _, int) => format!("splat_i({int})"),
        (Type::U8 | Type::U16 | Type::I32, _, int) => format!("splat_s((int){int})"),
        (Type::Bool, ..) => format!("splat_b({word})"),
    }
}

pub(super) fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::F64 => "real",
        Type::F32 => "single",
        Type::Int => "integer",
        Type::U8 | Type::U16 | Type::I32 => "small",
        Type::Bool => "truth",
    }
}

pub(super) fn suffix(ty: Type) -> char {
    match ty {
        Type::F64 => 'r',
        Type::F32 => 'f',
        Type::Int => 'i',
        Type::U8 | Type::U16 | Type::I32 => 's',
        Type::Bool => 'b',
    }
}
