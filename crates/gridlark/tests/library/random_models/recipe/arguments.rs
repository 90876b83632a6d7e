//! What a recorded call can take and give: variables, literals, lists and closures.

use std::array::from_fn;
use std::iter::Rev;
use std::marker::PhantomData;
use std::ops::Range;
use std::rc::Rc;

use gridlark::{Axis, Direction, Precision};

use super::statements::{BodyId, Code, Piece, Replay, Statement, Statements, VariableId};

pub trait Argument: 'static {
    /// What the library is given in its place.
    type Value;

    fn code(&self) -> Code;

    fn value(&self, replay: &Rc<Replay>) -> Self::Value;
}

/// Variables, which a call can give and a closure can take.
pub trait Pattern: Argument + Copy {
    fn fresh() -> Self;

    fn bind(self, replay: &Replay, value: Self::Value);
}

/// Records a call, and returns variables for its results.
pub fn record<P: Pattern>(
    template: &str,
    arguments: Vec<(&'static str, Code)>,
    is_inline: bool,
    call: impl Fn(&Rc<Replay>) -> P::Value + 'static,
) -> P {
    let results = P::fresh();
    let run = Box::new(move |replay: &Rc<Replay>| results.bind(replay, call(replay)));
    let template = template.to_owned();
    Statements::add_statement(Statement {
        results: results.code().into_pattern(),
        template,
        arguments,
        is_inline,
        run,
    });
    results
}

/// Stands for a `T` of the library's.
pub struct Var<T>(pub(super) VariableId, PhantomData<T>);

impl<T> Clone for Var<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Var<T> {}

impl<T: Clone + 'static> Argument for Var<T> {
    type Value = T;

    fn code(&self) -> Code {
        Code(vec![Piece::Use(self.0)])
    }

    fn value(&self, replay: &Rc<Replay>) -> T {
        replay.get(self.0)
    }
}

impl<T: Clone + 'static> Pattern for Var<T> {
    fn fresh() -> Self {
        Self(Statements::add_variable::<T>(), PhantomData)
    }

    fn bind(self, replay: &Replay, value: T) {
        replay.set(self.0, value);
    }
}

macro_rules! literals {
    ($($($ty:ty),+: |$literal:ident| $text:expr;)+) => {$($(
        impl Argument for $ty {
            type Value = Self;

            fn code(&self) -> Code {
                let $literal = self;
                Code::text($text)
            }

            fn value(&self, _: &Rc<Replay>) -> Self {
                self.clone()
            }
        }
    )+)+};
}

literals! {
    f64, i64, bool, usize, &'static str, Range<usize>: |it| format!("{it:?}");
    Rev<Range<usize>>: |it| it.clone().next().map_or("0..0".to_owned(), |last| {
        format!("({}..{}).rev()", last + 1 - it.len(), last + 1)
    });
    Axis: |it| format!("Axis::{it:?}");
    Direction: |it| format!("Direction::{it:?}").replace('(', "(Axis::");
    Precision: |it| format!("Precision::{it:?}");
}

/// The size of the grid, which the shrinker can change.
pub struct Cells;

impl Argument for Cells {
    type Value = Vec<usize>;

    fn code(&self) -> Code {
        Code(vec![Piece::Cells])
    }

    fn value(&self, replay: &Rc<Replay>) -> Vec<usize> {
        replay.edited.cells.clone()
    }
}

/// It is printed as an array.
impl<A: Argument> Argument for Vec<A> {
    type Value = Vec<A::Value>;

    fn code(&self) -> Code {
        Code::list("[", self.iter().map(A::code), "]")
    }

    fn value(&self, replay: &Rc<Replay>) -> Self::Value {
        self.iter().map(|item| item.value(replay)).collect()
    }
}

impl<A: Argument, const COUNT: usize> Argument for [A; COUNT] {
    type Value = [A::Value; COUNT];

    fn code(&self) -> Code {
        Code::list("[", self.iter().map(A::code), "]")
    }

    fn value(&self, replay: &Rc<Replay>) -> Self::Value {
        self.each_ref().map(|item| item.value(replay))
    }
}

impl<P: Pattern, const COUNT: usize> Pattern for [P; COUNT] {
    fn fresh() -> Self {
        from_fn(|_| P::fresh())
    }

    fn bind(self, replay: &Replay, values: Self::Value) {
        self.into_iter().zip(values).for_each(|(item, value)| item.bind(replay, value));
    }
}

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))+) => {$(
        #[allow(unused_variables, clippy::unused_unit, reason = "one tuple is empty")]
        impl<$($part: Argument),*> Argument for ($($part,)*) {
            type Value = ($($part::Value,)*);

            fn code(&self) -> Code {
                Code::list("(", [$(self.$index.code()),*], ")")
            }

            fn value(&self, replay: &Rc<Replay>) -> Self::Value {
                ($(self.$index.value(replay),)*)
            }
        }

        #[allow(unused_variables, clippy::unused_unit, reason = "one tuple is empty")]
        impl<$($part: Pattern),*> Pattern for ($($part,)*) {
            fn fresh() -> Self {
                ($($part::fresh(),)*)
            }

            fn bind(self, replay: &Replay, values: Self::Value) {
                $(self.$index.bind(replay, values.$index);)*
            }
        }
    )+};
}

tuples!(() (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

macro_rules! closures {
    ($($closure:ident($($parameter:ident = $value:ident: $ty:ident),*);)+) => {$(
        /// The statements that a closure recorded when it was called with fresh variables.
        #[derive(Clone, Copy)]
        pub struct $closure<$($ty,)* R> {
            $($parameter: $ty,)*
            body: BodyId,
            result: R,
        }

        impl<$($ty: Pattern,)* R> $closure<$($ty,)* R> {
            pub fn record(write: impl FnOnce($($ty),*) -> R) -> Self {
                Statements::add_body(|body| {
                    $(let $parameter = $ty::fresh();)*
                    Self { $($parameter,)* body, result: write($($parameter),*) }
                })
            }
        }

        impl<$($ty: Pattern,)* R: Pattern> Argument for $closure<$($ty,)* R> {
            type Value = Box<dyn FnOnce($($ty::Value),*) -> R::Value>;

            fn code(&self) -> Code {
                let head = Code::list("|", [$(self.$parameter.code().into_pattern()),*], "| {\n");
                head.then(Code(vec![Piece::Body(self.body)])).then(self.result.code()).then(Code::text("\n}"))
            }

            fn value(&self, replay: &Rc<Replay>) -> Self::Value {
                let (closure, replay) = (*self, replay.clone());
                Box::new(move |$($value),*| {
                    $(closure.$parameter.bind(&replay, $value);)*
                    replay.run(closure.body);
                    closure.result.value(&replay)
                })
            }
        }
    )+};
}

closures! {
    Closure0();
    Closure1(first = one: A);
    Closure2(first = one: A, second = other: B);
}
