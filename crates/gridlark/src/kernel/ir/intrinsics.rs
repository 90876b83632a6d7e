//! The functions of the prelude that kernels call, apart from the arithmetic of the graph.
//!
//! One that has a result becomes a function of [`Expr`], and any other a method of [`Builder`]. What stands in angle
//! brackets picks one of the prelude's versions, and ends its name: `key<"min", F32>` is `key_min_f32`.

use super::Parameter::{self, Prefetched, Reads, ReadsLanes, Value, Writes, WritesLanes, WritesSomeLanes};
use super::{Builder, Data, Expr, Operation, suffix};
use crate::graph::Type;

const INDEX: Parameter = Value(Data::Index);
const WORD: Parameter = Value(Data::Word);
const WORDS: Parameter = Writes(Data::Word);
const DOUBLES: Data = Data::Vector(Type::F64);

/// Declares intrinsics. With `as`, the prelude has another name for one.
macro_rules! intrinsics {
    ($($(#[$doc:meta])* $name:ident $(as $own:ident)? $(<$($version:ident: $kind:ty),+>)?
        ($($argument:ident: $parameter:expr),*) $(-> $result:expr)?;)+) => {$(
        intrinsics!(@one [$($result)?] $(#[$doc])* $name($($($version: $kind,)+)? $($argument: impl Into<Expr>,)*) {
            let names = [stringify!($name) $(, stringify!($own))?];
            let name = [names[names.len() - 1] $($(, $version.spelling())+)?].join("_");
            (name, vec![$(($argument.into(), $parameter)),*])
        });
    )+};
    (@one [$result:expr] $(#[$doc:meta])* $name:ident($($signature:tt)*) $parts:block) => {
        impl Expr { $(#[$doc])* pub fn $name($($signature)*) -> Self { call($parts, $result) } }
    };
    (@one [] $(#[$doc:meta])* $name:ident($($signature:tt)*) $parts:block) => {
        impl Builder { $(#[$doc])* pub fn $name(&mut self, $($signature)*) { self.evaluate(call($parts, Data::Nothing)) } }
    };
}

intrinsics! {
    /// The index of each lane, if the first has the given one.
    lanes_from(first: Value(Data::I64)) -> Data::Vector(Type::Int);
    /// The lanes of the vector at `x` that lie in `low..high`.
    lanes_within(x: INDEX, low: INDEX, high: INDEX) -> Data::MASK;
    /// Zeros the other lanes.
    zero_outside(x: INDEX, low: INDEX, high: INDEX, vector: Value(DOUBLES)) -> DOUBLES;
    any_lane(mask: Value(Data::MASK)) -> Data::Condition;
    /// Some lane must be set, for this and the next.
    first_lane(mask: Value(Data::MASK)) -> Data::Index;
    last_lane(mask: Value(Data::MASK)) -> Data::Index;
    /// `is_dense` says that the offsets follow each other.
    gather<ty: Type>(start: ReadsLanes, offsets: Reads(Data::Offset), is_dense: Value(Data::Condition)) -> Data::vector(ty);
    scatter<ty: Type>(start: WritesLanes, offsets: Reads(Data::Offset), is_dense: Value(Data::Condition), vector: Value(Data::vector(ty)));

    /// Returns the old value.
    add_atomically(address: WORDS, amount: WORD) -> Data::Word;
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

    no_terms() -> Data::Partial;
    has_terms(partial: Value(Data::Partial)) -> Data::Condition;
    /// Turns the terms of a reduction into keys.
    key<reducer: &'static str, ty: Type>(terms: Value(Data::vector(ty))) -> DOUBLES;
    fold<combiner: &'static str>(partial: Writes(Data::Partial), keys: Value(DOUBLES), accumulator: WORDS);
    merge<combiner: &'static str>(partial: Writes(Data::Partial), other: Value(Data::Partial), accumulator: WORDS);
    flush<combiner: &'static str>(partial: Value(Data::Partial), accumulator: WORDS);
    deposit<combiner: &'static str>(accumulator: WORDS, key: WORD);
    /// This and the next leave zero what they read.
    take<reducer: &'static str, ty: Type>(accumulator: WORDS) -> Data::Word;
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

trait Version {
    fn spelling(self) -> &'static str;
}

impl Version for &'static str {
    fn spelling(self) -> &'static str {
        self
    }
}

impl Version for Type {
    fn spelling(self) -> &'static str {
        suffix(self)
    }
}

/// An integer takes the type of its parameter.
pub(super) fn call((name, arguments): (String, Vec<(Expr, Parameter)>), result: Data) -> Expr {
    let converted = |(argument, parameter): (Expr, Parameter)| match parameter {
        Value(data) if data.is_integer() => (argument.cast(data), parameter),
        _ => (argument, parameter),
    };
    let (operands, parameters): (Vec<_>, _) = arguments.into_iter().map(converted).unzip();
    Expr::new(Operation::Call { name, parameters }, result, &operands)
}
