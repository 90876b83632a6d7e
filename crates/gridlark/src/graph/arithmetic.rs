//! The one definition of every operation. The kernels' prelude must agree with it bit for bit.

use std::ops::RangeInclusive;

use super::exact_sum::exact_sum;

/// Any value: the bits of an `f64` or an `i64`, or 0 or 1. An `f32` is held as the `f64` that equals it.
pub(crate) type Word = u64;

/// The type of a value at one point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(hidden)]
pub enum Type {
    /// `f64`.
    F64,
    /// `f32`.
    F32,
    Int,
    Bool,
    /// This and the next two are `Int`s that take less memory. Only the planner does arithmetic in `I32`, and only
    /// where nothing overflows.
    U8,
    U16,
    I32,
}

#[doc(hidden)]
impl Type {
    pub fn is_float(self) -> bool {
        matches!(self, Self::F64 | Self::F32)
    }

    pub fn is_narrow(self) -> bool {
        self.narrow_range().is_some()
    }

    pub fn narrow_range(self) -> Option<RangeInclusive<i64>> {
        match self {
            Self::U8 => Some(0..=u8::MAX.into()),
            Self::U16 => Some(0..=u16::MAX.into()),
            Self::I32 => Some(i32::MIN.into()..=i32::MAX.into()),
            Self::F64 | Self::F32 | Self::Int | Self::Bool => None,
        }
    }

    /// Whether a value of this type is neither NaN nor infinite.
    pub fn is_finite(self, word: Word) -> bool {
        !self.is_float() || f64::from_bits(word).is_finite()
    }

    /// The value of this type that is nearest to one from the host.
    pub fn nearest(self, word: Word) -> Word {
        if self == Self::F32 { widened(f64::from_bits(word) as f32) } else { word }
    }

    /// A NaN's sign and payload differ between devices, so they are erased on the way out.
    pub fn observable(self, word: Word) -> Word {
        if self.is_float() && f64::from_bits(word).is_nan() { f64::NAN.to_bits() } else { word }
    }
}

/// The NaNs and the infinities among some floats.
pub(crate) fn count_non_finite(words: &[Word]) -> [u64; 2] {
    let count = |[nans, infinities]: [u64; 2], value: f64| {
        [nans + u64::from(value.is_nan()), infinities + u64::from(value.is_infinite())]
    };
    words.iter().copied().map(f64::from_bits).fold([0; 2], count)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum Unary {
    Negate,
    Abs,
    Sqrt,
    Floor,
    Not,
    /// From an `Int`, an `I32` or an `F32`.
    ToF64,
    /// From an `F64` or an `I32`.
    ToF32,
    ToInt,
    /// Keeps the low bits of an integer. A float must fit the type.
    ToNarrow(Type),
    /// 2^k, for a whole k in the range of normal exponents. This and the next two are for the elementary functions,
    /// which must hide what they make of a NaN.
    PowerOfTwo,
    /// The exponent field, less its bias.
    Exponent,
    /// The fraction field, as a number from 1 up to 2.
    Significand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Min,
    Max,
    Less,
    LessOrEqual,
    Equal,
    /// Whether two floats have the same bits. Only [dirty flags](Reducer::Dirty) ask, so no NaN's payload is seen.
    Identical,
    /// `a * 2^b`, rounded once, for an `a` near 1 and a whole `b` within twice the range of exponents. It is for the
    /// elementary functions too.
    Scale,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

/// `elementary` has the formula of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(hidden)]
pub enum Elementary {
    Exp,
    ExpM1,
    Ln,
    Log10,
    Pow,
    Sin,
    Cos,
    Tanh,
    Atan2,
}

impl Elementary {
    pub(crate) fn operand_count(self) -> usize {
        if matches!(self, Self::Pow | Self::Atan2) { 2 } else { 1 }
    }
}

/// An operation on the values at one point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, derive_more::From)]
pub(crate) enum Pointwise {
    #[from]
    Unary(Unary),
    #[from]
    Binary(Binary),
    MultiplyAdd,
    Select,
    /// It means what its formula does, and is replaced by that before anything runs.
    Call(Elementary),
    /// The entry of a table at a position, which is clamped to its range.
    LookUp(TableState),
}

/// The state that holds a table. No step changes it and every block has all of it, so a look-up needs no operand for
/// it, and may stand wherever arithmetic may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TableState {
    pub state: u32,
    pub length: u32,
    pub ty: Type,
}

impl Pointwise {
    /// The type of its result, if it takes operands of these types.
    pub fn result_type(self, operands: &[Type]) -> Option<Type> {
        use Binary::{Add, Divide, Equal, Identical, Less, LessOrEqual, Max, Min, Multiply, Scale, Subtract};
        let (&ty, others) = operands.split_last()?;
        let all = |count: usize| operands.len() == count && others.iter().all(|&other| other == ty);
        let (fits, result) = match self {
            Self::Select => (operands == [Type::Bool, ty, ty], ty),
            Self::MultiplyAdd => (all(3) && ty.is_float(), ty),
            Self::Call(function) => (all(function.operand_count()) && ty.is_float(), ty),
            Self::LookUp(table) => (operands == [Type::Int], table.ty),
            Self::Unary(Unary::ToF64) => (all(1) && ty != Type::F64, Type::F64),
            Self::Unary(Unary::ToF32) => (all(1), Type::F32),
            Self::Unary(Unary::ToInt) => (all(1), Type::Int),
            Self::Unary(Unary::ToNarrow(narrow)) => (all(1), narrow),
            Self::Unary(Unary::Negate | Unary::Abs) => (all(1), ty),
            Self::Unary(op) => (all(1) && ty.is_float() != (op == Unary::Not), ty),
            Self::Binary(Less | LessOrEqual | Equal | Identical) => (all(2), Type::Bool),
            Self::Binary(Add | Subtract | Multiply | Divide | Min | Max) => (all(2), ty),
            Self::Binary(op) => (all(2) && ty.is_float() == (op == Scale), ty),
        };
        fits.then_some(result)
    }

    /// Like [`Self::apply`], with the values of the states that are `tables`.
    #[inline]
    pub fn apply_with(self, ty: Type, words: [Word; 3], tables: &[Vec<Word>]) -> Word {
        let Self::LookUp(TableState { state, length, .. }) = self else { return self.apply(ty, words) };
        tables[state as usize][words[0].cast_signed().clamp(0, i64::from(length) - 1) as usize]
    }

    /// `ty` is the type of the first operand.
    #[inline]
    pub fn apply(self, ty: Type, words: [Word; 3]) -> Word {
        let (a, b, c) = (f64::from_bits(words[0]), f64::from_bits(words[1]), f64::from_bits(words[2]));
        match (self, ty) {
            (Self::Call(function), _) => unreachable!("{function:?} was not expanded"),
            (Self::LookUp(_), _) => unreachable!("a look-up needs its table"),
            (Self::Select, _) => words[if words[0] != 0 { 1 } else { 2 }],
            (Self::MultiplyAdd, Type::F32) => widened((a as f32).mul_add(b as f32, c as f32)),
            (Self::Unary(op), Type::F32) => single_unary(op, a as f32),
            // A double has over twice the digits, so rounding twice gives what rounding once would.
            (Self::Binary(op @ (Binary::Add | Binary::Subtract | Binary::Multiply | Binary::Divide)), Type::F32) => {
                widened(f64::from_bits(real_binary(op, a, b)) as f32)
            }
            (Self::Binary(Binary::Scale), Type::F32) => widened(scaled(a, b) as f32),
            (Self::MultiplyAdd, _) => a.mul_add(b, c).to_bits(),
            (Self::Unary(op), Type::F64) => real_unary(op, a),
            (Self::Binary(op), Type::F64 | Type::F32) => real_binary(op, a, b),
            (Self::Unary(Unary::Not), Type::Bool) => words[0] ^ 1,
            (Self::Unary(op), _) => int_unary(op, words[0] as i64),
            (Self::Binary(op), _) => int_binary(op, words[0] as i64, words[1] as i64) as Word,
        }
    }
}

#[inline]
fn real_unary(op: Unary, a: f64) -> Word {
    match op {
        Unary::Negate => (-a).to_bits(),
        Unary::Abs => a.abs().to_bits(),
        Unary::Sqrt => a.sqrt().to_bits(),
        Unary::Floor => a.floor().to_bits(),
        Unary::ToInt | Unary::ToNarrow(_) => a as i64 as Word,
        Unary::ToF32 => widened(a as f32),
        Unary::PowerOfTwo => (a + (2_f64.powi(52) + 1023.0)).to_bits() << 52,
        Unary::Exponent => ((a.to_bits() << 1 >> 53) as f64 - 1023.0).to_bits(),
        Unary::Significand => a.to_bits() << 12 >> 12 | 1_f64.to_bits(),
        Unary::Not | Unary::ToF64 => unreachable!("{op:?} of a Real"),
    }
}

#[inline]
fn single_unary(op: Unary, a: f32) -> Word {
    match op {
        Unary::ToF64 => widened(a),
        Unary::Sqrt => widened(a.sqrt()),
        Unary::PowerOfTwo => widened(f32::from_bits((a + (2_f32.powi(23) + 127.0)).to_bits() << 23)),
        Unary::Exponent => widened((a.to_bits() << 1 >> 24) as f32 - 127.0),
        Unary::Significand => widened(f32::from_bits(a.to_bits() << 9 >> 9 | 1_f32.to_bits())),
        // These are exact, or say how they round.
        Unary::Negate | Unary::Abs | Unary::Floor | Unary::Not | Unary::ToF32 | Unary::ToInt | Unary::ToNarrow(_) => {
            real_unary(op, a.into())
        }
    }
}

fn widened(a: f32) -> Word {
    f64::from(a).to_bits()
}

#[inline]
fn real_binary(op: Binary, a: f64, b: f64) -> Word {
    match op {
        Binary::Add => (a + b).to_bits(),
        Binary::Subtract => (a - b).to_bits(),
        Binary::Multiply => (a * b).to_bits(),
        Binary::Divide => (a / b).to_bits(),
        // One instruction on x86, and a compare and a select anywhere else.
        Binary::Min => if b < a { b } else { a }.to_bits(),
        Binary::Max => if b > a { b } else { a }.to_bits(),
        Binary::Less => Word::from(a < b),
        Binary::LessOrEqual => Word::from(a <= b),
        Binary::Equal => Word::from(a == b),
        Binary::Identical => Word::from(a.to_bits() == b.to_bits()),
        Binary::Scale => scaled(a, b).to_bits(),
        _ => unreachable!("{op:?} of two Reals"),
    }
}

/// In two steps, since `2^exponent` need not be a normal number. Only the second rounds.
fn scaled(a: f64, exponent: f64) -> f64 {
    let twice_biased = (exponent + (2_f64.powi(52) + 2046.0)).to_bits();
    let half = twice_biased >> 1;
    a * f64::from_bits(half << 52) * f64::from_bits((twice_biased - half) << 52)
}

fn int_unary(op: Unary, a: i64) -> Word {
    match op {
        Unary::Negate => a.wrapping_neg() as Word,
        Unary::Abs => a.wrapping_abs() as Word,
        Unary::Not => !a as Word,
        Unary::ToF64 => (a as f64).to_bits(),
        Unary::ToF32 => widened(a as f32),
        Unary::ToInt => a as Word,
        Unary::ToNarrow(Type::U8) => (a as u8).into(),
        Unary::ToNarrow(Type::U16) => (a as u16).into(),
        Unary::ToNarrow(_) => a as i32 as Word,
        _ => unreachable!("{op:?} of an Int"),
    }
}

fn int_binary(op: Binary, a: i64, b: i64) -> i64 {
    match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Subtract => a.wrapping_sub(b),
        Binary::Multiply => a.wrapping_mul(b),
        Binary::Divide if b == 0 => 0,
        Binary::Divide => a.wrapping_div(b),
        Binary::Remainder if b == 0 => a,
        Binary::Remainder => a.wrapping_rem(b),
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        Binary::Less => i64::from(a < b),
        Binary::LessOrEqual => i64::from(a <= b),
        Binary::Equal | Binary::Identical => i64::from(a == b),
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::ShiftLeft => a << (b & 63),
        Binary::ShiftRight => a >> (b & 63),
        Binary::Scale => unreachable!("{op:?} of two Ints"),
    }
}

/// A way to combine many values, whose result does not depend on who holds them. On `Bool`, `Min` is "all" and `Max`
/// is "any". A sum of `Single`s is a `Real`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reducer {
    Min,
    Max,
    Sum,
    /// Along one axis, neighbours are combined in pairs, and then those results, and so on. Floats give a `Real`.
    Tree(Binary),
    /// Like `Max` on `Bool`, but nothing reads the result. The points that are true wake the tiles around them.
    Dirty,
}

impl Reducer {
    /// `ty` is the type of the result.
    pub fn apply(self, ty: Type, words: impl Iterator<Item = Word>) -> Word {
        let result = match (self, ty) {
            (Self::Sum, Type::F64) => Some(exact_sum(words.map(f64::from_bits)).to_bits()),
            (Self::Tree(op), _) => {
                let pair =
                    |pair: &[Word]| pair.iter().copied().reduce(|a, b| Pointwise::Binary(op).apply(ty, [a, b, 0]));
                let mut level: Vec<Word> = words.collect();
                while level.len() > 1 {
                    level = level.chunks(2).filter_map(pair).collect();
                }
                level.pop()
            }
            (Self::Sum, _) => words.reduce(Word::wrapping_add),
            (_, Type::F64 | Type::F32) => words.map(f64::from_bits).reduce(|a, b| self.extreme(a, b)).map(f64::to_bits),
            (Self::Min, _) => words.min_by_key(|&word| word as i64),
            (Self::Max | Self::Dirty, _) => words.max_by_key(|&word| word as i64),
        };
        result.expect("no extent is empty")
    }

    /// NaN wins, and -0 is less than +0.
    fn extreme(self, a: f64, b: f64) -> f64 {
        match (a.is_nan() || b.is_nan(), self) {
            (true, _) => f64::NAN,
            (_, Self::Min) => std::cmp::min_by(a, b, f64::total_cmp),
            _ => std::cmp::max_by(a, b, f64::total_cmp),
        }
    }
}
