//! The functions of the prelude that kernels call, apart from the arithmetic of the graph.
//!
//! One that has a result becomes a function of [`Expr`], and any other a method of [`Builder`]. A word in angle
//! brackets and a type in square ones pick one of the prelude's versions, such as `key_min_f32`. A size in
//! braces only tells the compiler how much memory is touched.

use super::Parameter::{
    self, Prefetched, Reads, ReadsBytes, ReadsLanes, Value, Writes, WritesBytes, WritesLanes, WritesSomeLanes,
};
use super::{Builder, Data, Expr, Operation};
use crate::graph::Type;
use crate::plan::CHUNK_BYTES;

const INDEX: Parameter = Value(Data::Index);
const WORD: Parameter = Value(Data::Word);
const WORDS: Parameter = Writes(Data::Word);
const OFFSETS: Parameter = Reads(Data::Offset);
const CONDITION: Parameter = Value(Data::Condition);
const BYTES: Data = Data::Vector(Type::I32);
const DOUBLES: Data = Data::Vector(Type::F64);
const INTEGERS: Data = Data::Vector(Type::Int);

/// With `as`, the prelude has another name for an intrinsic.
macro_rules! intrinsics {
    ($($(#[$doc:meta])* $name:ident $(as $own:ident)? $(<$word:ident>)? $([$ty:ident])? $({$size:ident})?
        ($($argument:ident: $parameter:expr),*) $(-> $result:expr)?;)+) => {$(
        intrinsics!(@one $(#[$doc])* $name($($word: &str,)? $($ty: Type,)? $($size: i64,)? $($argument: impl Into<Expr>),*) {
            let names = [$(stringify!($own),)? stringify!($name)];
            let name = [names[0] $(, $word)? $(, Data::Element($ty).suffix())?].join("_");
            call(name, &[$(($argument.into(), $parameter)),*], [$($result,)? Data::Nothing][0])
        } $($result)?);
    )+};
    (@one $(#[$doc:meta])* $name:ident($($signature:tt)*) $call:block $result:expr) => {
        impl Expr { $(#[$doc])* pub fn $name($($signature)*) -> Self $call }
    };
    (@one $(#[$doc:meta])* $name:ident($($signature:tt)*) $call:block) => {
        impl Builder { $(#[$doc])* pub fn $name(&mut self, $($signature)*) { self.evaluate($call) } }
    };
}

intrinsics! {
    /// This and the next three keep the bits.
    word_of(real: Value(Data::F64)) -> Data::Word;
    double_of(bits: WORD) -> Data::F64;
    as_i64(reals: Value(DOUBLES)) -> Data::Vector(Type::Int);
    as_f64(integers: Value(Data::Vector(Type::Int))) -> DOUBLES;

    /// The index of each lane, if the first has the given one.
    lanes_from(first: Value(Data::I64)) -> Data::Vector(Type::Int);
    /// The lanes of the vector at `x` that lie in `low..high`.
    lanes_within(x: INDEX, low: INDEX, high: INDEX) -> Data::MASK;
    /// Zeros the other lanes.
    zero_outside(x: INDEX, low: INDEX, high: INDEX, vector: Value(DOUBLES)) -> DOUBLES;
    /// Multiplies by the reciprocal instead, if that is exact.
    divide_by[ty](vector: Value(Data::vector(ty)), divisor: Value(Data::Element(ty))) -> Data::vector(ty);
    /// This and the next divide by 2 to a power that lies in 1..63.
    divide_by_power(vector: Value(INTEGERS), bits: INDEX) -> INTEGERS;
    remainder_by_power(vector: Value(INTEGERS), bits: INDEX) -> INTEGERS;
    /// A shift to the right that ignores the sign.
    shift_in_zeros(vector: Value(INTEGERS), bits: INDEX) -> INTEGERS;
    any_lane(mask: Value(Data::MASK)) -> Data::Condition;
    /// Some lane must be set, for this and the next.
    first_lane(mask: Value(Data::MASK)) -> Data::Index;
    last_lane(mask: Value(Data::MASK)) -> Data::Index;
    /// `is_dense` says that the offsets follow each other.
    gather[ty](start: ReadsLanes, offsets: OFFSETS, is_dense: CONDITION) -> Data::vector(ty);
    scatter[ty](start: WritesLanes, offsets: OFFSETS, is_dense: CONDITION, vector: Value(Data::vector(ty)));
    /// Clamps each lane's position to the table's length. The layout of a state holds all of its points.
    look_up[ty](table: Reads(Data::Element(ty)), length: Value(Data::I64), positions: Value(Data::Vector(Type::Int))) -> Data::vector(ty);

    /// This and the next copy between a field and a private array, which holds bytes four to a word.
    load_chunk[ty](to: Writes(chunk_part(ty)), from: ReadsBytes(CHUNK_BYTES));
    store_chunk[ty](to: WritesBytes(CHUNK_BYTES), from: Reads(chunk_part(ty)));
    /// This and the next two work on a GPU's word of four bytes.
    bytes_of(a: Value(BYTES), b: Value(BYTES), c: Value(BYTES), d: Value(BYTES)) -> BYTES;
    bytes_part(bytes: Value(BYTES), place: INDEX) -> BYTES;
    bytes_across(low: Value(BYTES), high: Value(BYTES), skipped: INDEX) -> BYTES;
    /// This and the next move a CPU's vector of packed bytes, which has so many.
    bytes_load{count}(from: ReadsBytes(count)) -> BYTES;
    bytes_store{count}(to: WritesBytes(count), bytes: Value(BYTES));
    /// Whether a CPU's vector has any bit set.
    bytes_any(bytes: Value(BYTES)) -> Data::Condition;
    /// This and the next five work on each byte of each lane.
    bytes_add(a: Value(BYTES), b: Value(BYTES)) -> BYTES;
    bytes_subtract(a: Value(BYTES), b: Value(BYTES)) -> BYTES;
    bytes_times(bytes: Value(BYTES), factor: INDEX) -> BYTES;
    bytes_equal(a: Value(BYTES), b: Value(BYTES)) -> BYTES;
    bytes_less(a: Value(BYTES), b: Value(BYTES)) -> BYTES;
    bytes_select(truths: Value(BYTES), a: Value(BYTES), b: Value(BYTES)) -> BYTES;

    /// Returns the old value.
    add_atomically(address: WORDS, amount: WORD) -> Data::Word;
    /// Returns the old value, and leaves zero.
    take_atomically(address: WORDS) -> Data::Word;
    /// This and the next are for words that other workers write in the same launch.
    load_volatile(address: Reads(Data::Word)) -> Data::Word;
    store_volatile(address: WORDS, word: WORD);
    prefetch as PREFETCH(address: Prefetched);
    /// Fetches only as far as the second cache.
    prefetch_far as PREFETCH_FAR(address: Prefetched);
    /// Must follow a thread's streaming stores.
    finish_streaming();
    /// Lets the host of a C kernel move its messages along.
    call_back as CALL_BACK();
    /// A zero that a GPU's compiler cannot fold.
    unknown_zero() -> Data::Index;
    /// The same index, for the reason that `gpu.h` gives.
    unfused as UNFUSED(index: INDEX) -> Data::Index;

    no_terms() -> Data::Partial;
    partial_of(high: Value(DOUBLES), low: Value(DOUBLES), lost: Value(DOUBLES)) -> Data::Partial;
    part_of(partial: Value(Data::Partial), part: INDEX) -> DOUBLES;
    has_terms(partial: Value(Data::Partial)) -> Data::Condition;
    /// Turns the terms of a reduction into keys.
    key<reducer>[ty](terms: Value(Data::vector(ty))) -> DOUBLES;
    fold<combiner>(partial: Writes(Data::Partial), keys: Value(DOUBLES), accumulator: WORDS);
    merge<combiner>(partial: Writes(Data::Partial), other: Value(Data::Partial), accumulator: WORDS);
    flush<combiner>(partial: Value(Data::Partial), accumulator: WORDS);
    deposit<combiner>(accumulator: WORDS, key: WORD);
    /// The parts of a GPU's `fold_exact`.
    hold_exact(partial: Writes(Data::Partial), keys: Value(DOUBLES));
    is_full(partial: Value(Data::Partial)) -> Data::Condition;
    spill_exact(partial: Writes(Data::Partial), accumulator: WORDS);
    /// It may also hold if it does for a neighbouring work-item.
    any_in_warp(condition: CONDITION) -> Data::Condition;
    clear_batch(batch: Writes(Data::Batch));
    fold_batch(batch: Writes(Data::Batch), keys: Value(DOUBLES), accumulator: WORDS);
    flush_batch(batch: Writes(Data::Batch), accumulator: WORDS);
    /// Makes a bounded sum of a rough one.
    end_rough(partial: Writes(Data::Partial));
    /// This and the next give NaN unless a bounded sum proves their result: the rounded sum, or the first of two parts.
    proven_sum(partial: Value(Data::Partial)) -> DOUBLES;
    proven_high(partial: Value(Data::Partial)) -> DOUBLES;
    /// Between the lanes of a CPU, or the work-items of a CUDA warp, whose numbers differ by one bit.
    exchange_lanes(vector: Value(DOUBLES), bit: INDEX) -> DOUBLES;
    /// Turns a key back.
    result<reducer>[ty](key: WORD) -> Data::Word;
    /// This and the next leave zero what they read.
    take_sum(accumulator: WORDS) -> Data::Word;
    take_word(address: WORDS) -> Data::Word;

    /// Moves each lane up by one, and the last to the first.
    rotate_lanes(vector: Value(DOUBLES)) -> DOUBLES;
    with_first_lane(vector: Value(DOUBLES), first: Value(Data::F64)) -> DOUBLES;
    /// Works on an array of as many vectors as one has lanes.
    transpose(square: Writes(DOUBLES));
    store_some_lanes(address: WritesSomeLanes, vector: Value(DOUBLES), from: INDEX, to: INDEX);
    /// Sets a flag to a value, after the thread's earlier stores.
    set_flag(flag: WORDS, value: WORD);
    await_flag(flag: Reads(Data::Word), value: WORD);

    /// A message with no flag.
    message_of(bits: WORD) -> Data::Message;
    message_value(message: Value(Data::Message)) -> DOUBLES;
    has_flag(message: Value(Data::Message), flag: WORD) -> Data::Condition;
    send_flagged(address: WORDS, value: Value(DOUBLES), flag: WORD);
    receive_flagged(address: Reads(Data::Word)) -> Data::Message;
}

fn chunk_part(ty: Type) -> Data {
    Data::Element(if matches!(ty, Type::U8 | Type::Bool) { Type::I32 } else { ty })
}

/// An integer takes the type of its parameter.
fn call(name: String, arguments: &[(Expr, Parameter)], result: Data) -> Expr {
    let converted = |&(argument, parameter): &(Expr, Parameter)| match parameter {
        Value(data) if data.is_integer() => (argument.cast(data), parameter),
        _ => (argument, parameter),
    };
    let (operands, parameters): (Vec<_>, _) = arguments.iter().map(converted).unzip();
    Expr::named(name, Operation::Call(parameters), result, &operands)
}
