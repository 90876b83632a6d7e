//! The functions of the prelude that kernels call, apart from the arithmetic of the graph.

use super::Parameter::{self, Prefetched, Reads, ReadsLanes, Value, Writes, WritesLanes, WritesSomeLanes};
use super::{Data, Expr, suffix};
use crate::graph::Type;

#[derive(Debug, PartialEq, Eq, Hash)]
pub(in crate::kernel) struct Intrinsic {
    pub name: &'static str,
    pub parameters: &'static [Parameter],
    /// `None` is a vector of the type that the call names.
    pub result: Option<Data>,
}

const INDEX: Parameter = Value(Data::Index);
const WORD: Parameter = Value(Data::Word);
const MASK: Parameter = Value(Data::MASK);
const DOUBLES: Data = Data::Vector(Type::F64);
const WORDS: Parameter = Writes(Data::Word);

impl Intrinsic {
    const fn new(name: &'static str, parameters: &'static [Parameter], result: Data) -> Self {
        Self { name, parameters, result: Some(result) }
    }
}

macro_rules! intrinsics {
    ($($(#[$doc:meta])* $constant:ident = $name:ident($($parameter:expr),*) -> $result:expr;)+) => {$(
        $(#[$doc])*
        pub(in crate::kernel) static $constant: Intrinsic = Intrinsic::new(stringify!($name), &[$($parameter),*], $result);
    )+};
}

intrinsics! {
    /// The index of each lane, if the first has the given one.
    LANES_FROM = lanes_from(Value(Data::I64)) -> Data::Vector(Type::Int);
    /// The lanes of the vector at an index that lie in `low..high`.
    LANES_WITHIN = lanes_within(INDEX, INDEX, INDEX) -> Data::MASK;
    /// Zeros the other lanes.
    ZERO_OUTSIDE = zero_outside(INDEX, INDEX, INDEX, Value(DOUBLES)) -> DOUBLES;
    ANY_LANE = any_lane(MASK) -> Data::Condition;
    /// Some lane must be set, for this and the next.
    FIRST_LANE = first_lane(MASK) -> Data::Index;
    LAST_LANE = last_lane(MASK) -> Data::Index;

    /// Returns the old value.
    ATOMIC_ADD = add_atomically(WORDS, WORD) -> Data::Word;
    /// This and the next are for words that other workers write in the same launch.
    LOAD_VOLATILE = load_volatile(Reads(Data::Word)) -> Data::Word;
    STORE_VOLATILE = store_volatile(WORDS, WORD) -> Data::Nothing;
    PREFETCH = PREFETCH(Prefetched) -> Data::Nothing;
    /// Fetches only as far as the second cache.
    PREFETCH_FAR = PREFETCH_FAR(Prefetched) -> Data::Nothing;
    /// Must follow a thread's streaming stores.
    FINISH_STREAMING = finish_streaming() -> Data::Nothing;
    /// Lets the host of a C kernel move its messages along.
    CALL_BACK = CALL_BACK() -> Data::Nothing;
    /// A zero that a GPU's compiler cannot fold.
    UNKNOWN_ZERO = unknown_zero() -> Data::Index;

    NO_TERMS = no_terms() -> Data::Partial;
    HAS_TERMS = has_terms(Value(Data::Partial)) -> Data::Condition;
    /// Reads a word, and leaves it zero.
    TAKE_WORD = take_word(WORDS) -> Data::Word;

    /// The condition says that the offsets follow each other.
    SCATTER = scatter(WritesLanes, Reads(Data::Offset), Value(Data::Condition), GENERIC) -> Data::Nothing;

    /// Moves each lane up by one, and the last to the first.
    ROTATE_LANES = rotate_lanes(Value(DOUBLES)) -> DOUBLES;
    WITH_FIRST_LANE = with_first_lane(Value(DOUBLES), Value(Data::F64)) -> DOUBLES;
    /// Works on an array of as many vectors as one has lanes.
    TRANSPOSE = transpose(Writes(DOUBLES)) -> Data::Nothing;
    STORE_SOME_LANES = store_some_lanes(WritesSomeLanes, Value(DOUBLES), INDEX, INDEX) -> Data::Nothing;
    /// Sets a flag to a value, after the thread's earlier stores.
    SET_FLAG = set_flag(WORDS, WORD) -> Data::Nothing;
    AWAIT_FLAG = await_flag(Reads(Data::Word), WORD) -> Data::Nothing;

    /// A message with no flag.
    MESSAGE_OF = message_of(WORD) -> Data::Message;
    MESSAGE_VALUE = message_value(Value(Data::Message)) -> DOUBLES;
    HAS_FLAG = has_flag(Value(Data::Message), WORD) -> Data::Condition;
    SEND_FLAGGED = send_flagged(WORDS, Value(DOUBLES), WORD) -> Data::Nothing;
    RECEIVE_FLAGGED = receive_flagged(Reads(Data::Word)) -> Data::Message;
}

/// The reverse of [`SCATTER`].
pub(in crate::kernel) static GATHER: Intrinsic =
    Intrinsic { name: "gather", parameters: &[ReadsLanes, Reads(Data::Offset), Value(Data::Condition)], result: None };

/// How the terms of a reduction become keys, and its accumulator a result. Both have a version for each type of term.
pub(in crate::kernel) struct Keys {
    pub key: Intrinsic,
    /// Leaves the accumulator zero.
    pub take: Intrinsic,
}

/// How keys are combined. The pointer to words is the accumulator.
pub(in crate::kernel) struct Combiner {
    /// Adds a vector of keys to a partial result.
    pub fold: Intrinsic,
    /// Adds one partial result to another.
    pub merge: Intrinsic,
    /// Adds a partial result to the accumulator.
    pub flush: Intrinsic,
    /// Adds one key to the accumulator.
    pub deposit: Intrinsic,
}

macro_rules! keys {
    ($($constant:ident = $name:literal),+) => {$(
        pub(in crate::kernel) static $constant: Keys = Keys {
            key: Intrinsic::new(concat!("key_", $name), &[GENERIC], DOUBLES),
            take: Intrinsic::new(concat!("take_", $name), &[WORDS], Data::Word),
        };
    )+};
}

macro_rules! combiners {
    ($($constant:ident = $name:literal),+) => {$(
        pub(in crate::kernel) static $constant: Combiner = {
            const PARTIAL: Parameter = Value(Data::Partial);
            const OWN: Parameter = Writes(Data::Partial);
            Combiner {
                fold: Intrinsic::new(concat!("fold_", $name), &[OWN, Value(DOUBLES), WORDS], Data::Nothing),
                merge: Intrinsic::new(concat!("merge_", $name), &[OWN, PARTIAL, WORDS], Data::Nothing),
                flush: Intrinsic::new(concat!("flush_", $name), &[PARTIAL, WORDS], Data::Nothing),
                deposit: Intrinsic::new(concat!("deposit_", $name), &[WORDS, WORD], Data::Nothing),
            }
        };
    )+};
}

keys!(MIN = "min", MAX = "max", SUM = "sum");
combiners!(GREATEST = "greatest", TOTAL = "total", EXACT = "exact");

const GENERIC: Parameter = Value(Data::Nothing);

impl Intrinsic {
    pub fn call<const COUNT: usize>(&'static self, arguments: [Expr; COUNT]) -> Expr {
        self.call_version(None, arguments)
    }

    /// Calls the version of the function for one type.
    pub fn call_for<const COUNT: usize>(&'static self, ty: Type, arguments: [Expr; COUNT]) -> Expr {
        self.call_version(Some(ty), arguments)
    }

    fn call_version<const COUNT: usize>(&'static self, version: Option<Type>, arguments: [Expr; COUNT]) -> Expr {
        let generic = |it: &Parameter| if *it == GENERIC { Value(Data::vector(version.unwrap())) } else { *it };
        let result = self.result.or(version.map(Data::vector)).expect("a generic intrinsic is called for a type");
        let name = version.map_or(self.name.to_owned(), |ty| format!("{}_{}", self.name, suffix(ty)));
        super::intrinsics::call(
            (name, arguments.into_iter().zip(self.parameters.iter().map(generic)).collect()),
            result,
        )
    }
}
