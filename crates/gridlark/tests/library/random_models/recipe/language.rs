//! The part of the library that the generator uses, with the same names. Each method here only records its call.
//!
//! To give the generator another operation, add it to one of the tables, or write a method with [`call`].

use std::any::type_name;
use std::ops;

use gridlark::{
    Axis, Bool, Column, Direction, Edge, Edges, Element, Grid, Indices, Int, LocalArray, Narrow, Place, Points,
    Precision, Real, Span, Table, Value,
};

use super::arguments::{Argument, Cells, Closure0, Closure1, Closure2, Pattern, Var, record};
use super::model::Model;
use super::statements::Statements;

/// What the generator imports in place of the library's prelude.
pub mod prelude {
    pub use gridlark::{Axis, Direction, Precision, Value};

    pub use super::super::arguments::Var;
    pub use super::Bundle;

    pub type Model = Var<super::Model>;
    pub type Grid = Var<gridlark::Grid>;
    pub type Place = Var<gridlark::Place>;
    pub type Real = Var<gridlark::Real>;
    pub type Int = Var<gridlark::Int>;
    pub type Bool = Var<gridlark::Bool>;
    pub type Edge<V> = Var<gridlark::Edge<V>>;
    pub type Edges<V> = Var<gridlark::Edges<V>>;
    pub type Column = Var<gridlark::Column>;
    pub type Table = Var<gridlark::Table>;
    pub type LocalArray<B> = Var<gridlark::LocalArray<<B as super::Argument>::Value>>;
}

/// Records an expression over the named arguments. It is both what a replay runs and what is printed, so the two agree.
macro_rules! call {
    (inline $($rest:tt)+) => { call!(@true, $($rest)+) };
    (@$is_inline:literal, $($name:ident $(= $given:expr)?),* => $code:expr) => {
        call!(@$is_inline, $($name $(= $given)?),* => $code, printed as stringify!($code))
    };
    (@$is_inline:literal, $($name:ident $(= $given:expr)?),* => $code:expr, printed as $template:expr) => {{
        $($(let $name = $given;)?)*
        record($template, vec![$((stringify!($name), $name.code())),*], $is_inline, move |_replay| {
            $(let $name = Argument::value(&$name, _replay);)*
            $code
        })
    }};
    ($($rest:tt)+) => { call!(@false, $($rest)+) };
}

/// Methods whose arguments go to the library as they are.
macro_rules! methods {
    ($($method:ident($($name:ident: $ty:ty),*) $(-> $result:ty)?;)+) => {$(
        pub fn $method(self, $($name: $ty),*) $(-> $result)? {
            call!(receiver = self $(, $name)* => receiver.$method($($name),*))
        }
    )+};
}

/// A value or a literal.
pub trait Operand: Argument<Value: gridlark::Operand<Value = Self::Of>> {
    type Of: Value + 'static;
}

impl<V: Value + 'static> Operand for Var<V> {
    type Of = V;
}

pub trait Bundle: Pattern<Value: gridlark::Bundle + Copy> {}

impl<P: Pattern<Value: gridlark::Bundle + Copy>> Bundle for P {}

/// Names are few and short, so they are never freed.
fn kept(name: &str) -> &'static str {
    name.to_owned().leak()
}

/// What a value of any type can do, and its operators.
macro_rules! value_type {
    ($value:ident, $literal:ty: $($trait:ident $method:ident $sign:tt),+) => {
        impl Operand for $literal {
            type Of = $value;
        }

        impl Var<$value> {
            pub fn at(self, offset: &[i64]) -> Self {
                call!(value = self, offset = offset.to_vec() => value.at(offset))
            }

            methods! {
                along(axis: Axis, distance: i64) -> Self;
                on(place: Var<Place>) -> Self;
                edges(edges: impl Argument<Value: Into<Edges<$value>>>) -> Self;
                slice(axis: Axis, index: usize) -> Self;
            }
        }

        $(
            value_type!(@operator $value: Var<$value>, $trait $method $sign, Var<$value>);
            value_type!(@operator $value: Var<$value>, $trait $method $sign, $literal);
            value_type!(@operator $value: $literal, $trait $method $sign, Var<$value>);
        )+
    };
    (@operator $value:ident: $left:ty, $trait:ident $method:ident $sign:tt, $right:ty) => {
        impl ops::$trait<$right> for $left {
            type Output = Var<$value>;

            fn $method(self, right: $right) -> Var<$value> {
                call!(left = self, right => left $sign right, printed as concat!("left ", stringify!($sign), " right"))
            }
        }
    };
}

value_type!(Real, f64: Add add +, Sub sub -, Mul mul *, Div div /);
value_type!(Int, i64: Add add +, Sub sub -, Mul mul *, Div div /, Rem rem %, Shl shl <<, Shr shr >>,
    BitAnd bitand &, BitOr bitor |, BitXor bitxor ^);
value_type!(Bool, bool: BitAnd bitand &, BitOr bitor |, BitXor bitxor ^);

impl ops::AddAssign for Var<Real> {
    fn add_assign(&mut self, term: Self) {
        *self = *self + term;
    }
}

impl<V: Value + ops::Neg<Output = V> + 'static> ops::Neg for Var<V> {
    type Output = Self;

    fn neg(self) -> Self {
        call!(value = self => -value)
    }
}

impl<V: Value + ops::Not<Output = V> + 'static> ops::Not for Var<V> {
    type Output = Self;

    fn not(self) -> Self {
        call!(value = self => !value)
    }
}

macro_rules! number_methods {
    ($value:ident) => {
        methods! {
            abs() -> Self;
            min(other: impl Operand<Of = $value>) -> Self;
            max(other: impl Operand<Of = $value>) -> Self;
            lt(other: impl Operand<Of = $value>) -> Var<Bool>;
            le(other: impl Operand<Of = $value>) -> Var<Bool>;
            gt(other: impl Operand<Of = $value>) -> Var<Bool>;
            sum() -> Self;
            product() -> Self;
            minimum() -> Self;
            maximum() -> Self;
            sum_along(axis: Axis) -> Self;
            minimum_along(axis: Axis) -> Self;
            maximum_along(axis: Axis) -> Self;
        }
    };
}

impl Var<Real> {
    number_methods!(Real);
    methods! {
        sqrt() -> Self;
        floor() -> Self;
        tanh() -> Self;
        atan2(x: impl Operand<Of = Real>) -> Self;
        mul_add(factor: impl Operand<Of = Real>, addend: impl Operand<Of = Real>) -> Self;
        product_along(axis: Axis) -> Self;
        to_f32() -> Self;
        to_f64() -> Self;
        to_default_precision() -> Self;
        to_int() -> Var<Int>;
    }
}

impl Var<Int> {
    number_methods!(Int);
    methods! {
        ge(other: impl Operand<Of = Int>) -> Var<Bool>;
        eq(other: impl Operand<Of = Int>) -> Var<Bool>;
        ne(other: impl Operand<Of = Int>) -> Var<Bool>;
        bitwise_and() -> Self;
        bitwise_or() -> Self;
        bitwise_xor() -> Self;
        bitwise_xor_along(axis: Axis) -> Self;
        to_real() -> Var<Real>;
    }
}

impl Var<Bool> {
    methods! {
        all() -> Self;
        any() -> Self;
        all_along(axis: Axis) -> Self;
        any_along(axis: Axis) -> Self;
    }

    pub fn select<V: Value + 'static>(self, yes: impl Operand<Of = V>, no: impl Operand<Of = V>) -> Var<V> {
        call!(condition = self, yes, no => condition.select(yes, no))
    }

    pub fn branch<B: Bundle>(self, taken: impl FnOnce() -> B, otherwise: B) -> B {
        call!(condition = self, taken = Closure0::record(taken), otherwise => condition.branch(taken, otherwise))
    }
}

impl Var<Grid> {
    /// It has the recipe's cells.
    pub fn sized() -> Self {
        call!(inline cells = Cells => Grid::new(cells))
    }

    pub fn periodic_along(self, axis: Axis) -> Self {
        call!(inline grid = self, axis => grid.periodic_along(axis))
    }
}

impl Var<Place> {
    pub fn cells_along(axis: Axis) -> Self {
        call!(inline axis => Place::cells_along(axis))
    }

    pub fn nodes_along(axis: Axis) -> Self {
        call!(inline axis => Place::nodes_along(axis))
    }
}

macro_rules! edge_rules {
    ($($rule:ident)+) => {$(
        pub fn $rule() -> Self {
            call!(inline => Edge::$rule())
        }
    )+};
}

impl<V: Value + 'static> Var<Edge<V>> {
    edge_rules!(clamp mirror mirror_on_point negated_mirror negated_mirror_on_point);

    pub fn value(fill: impl Operand<Of = V>) -> Self {
        call!(inline fill => Edge::value(fill))
    }
}

impl<V: Value + 'static> Var<Edges<V>> {
    pub fn new() -> Self {
        call!(inline => Edges::new())
    }

    pub fn low(self, axis: Axis, rule: Var<Edge<V>>) -> Self {
        call!(inline edges = self, axis, rule => edges.low(axis, rule))
    }

    pub fn high(self, axis: Axis, rule: Var<Edge<V>>) -> Self {
        call!(inline edges = self, axis, rule => edges.high(axis, rule))
    }
}

macro_rules! loops {
    ($($method:ident)+) => {$(
        pub fn $method<B: Bundle>(
            self,
            limit: Var<Int>,
            initial: B,
            condition: impl FnOnce(B) -> Var<Bool>,
            next: impl FnOnce(B) -> B,
        ) -> B {
            let (condition, next) = (Closure1::record(condition), Closure1::record(next));
            call!(model = self, limit, initial, condition, next => model.$method(limit, initial, condition, next))
        }
    )+};
}

impl Var<Model> {
    pub fn new(grid: Var<Grid>) -> Self {
        let model: Self = call!(grid => Model::new(grid));
        Statements::set_model(model.0, [model.constant(0.5).0, model.constant(1).0, model.constant(true).0]);
        model
    }

    methods! {
        contract_multiply_add(contract: bool);
        set_precision(precision: Precision);
        index(axis: Axis) -> Var<Int>;
        step() -> Var<Int>;
        time() -> Var<Real>;
        advance_time(dt: f64) -> Var<Real>;
        parameter(name: &'static str, default: f64) -> Var<Real>;
        stop_when(condition: Var<Bool>);
        require(condition: Var<Bool>, message: &'static str);
        output(name: &'static str, value: impl Argument<Value: Value>);
    }

    loops!(repeat_while repeat_at_most iterate iterate_at_most);

    pub fn constant<E: Operand<Value: Element>>(self, literal: E) -> Var<E::Of> {
        call!(inline model = self, literal => model.constant(literal))
    }

    pub fn state<V: Value + 'static>(self, name: &str, initial: Var<V>) -> Var<V> {
        call!(model = self, name = kept(name), initial => model.state(name, initial))
    }

    pub fn state_as<N: Narrow>(self, name: &str, initial: Var<Int>) -> Var<Int> {
        let template = format!("model.state_as::<{}>(name, initial)", type_name::<N>());
        call!(model = self, name = kept(name), initial => model.state_as::<N>(name, initial), printed as &template)
    }

    pub fn update<V: Value + 'static>(self, state: Var<V>, next: Var<V>) {
        call!(model = self, state, next => model.update(state, next))
    }

    pub fn record(self, name: &str, value: Var<Real>) {
        call!(model = self, name = kept(name), value => model.record(name, value))
    }

    pub fn cycle<V: Value + 'static>(self, values: [Var<V>; 2]) -> Var<V> {
        call!(model = self, values => model.cycle(values))
    }

    pub fn points<const RANK: usize>(self, name: &str, positions: &[[f64; RANK]]) -> Var<Points<RANK>> {
        call!(model = self, name = kept(name), positions = positions.to_vec() => model.points(name, &positions))
    }

    pub fn table(self, name: &str, shape: [usize; 2], values: &[f64]) -> Var<Table> {
        call!(model = self, name = kept(name), shape, values = values.to_vec() => model.table(name, shape, &values))
    }

    pub fn sweep<B: Bundle>(self, ways: impl Iterator<Item = Direction>, outside: B, next: impl FnOnce(B) -> B) -> B {
        let (ways, next) = (Vec::from_iter(ways), Closure1::record(next));
        call!(model = self, ways, outside, next => model.sweep(ways, outside, next))
    }

    pub fn columns<B: Bundle>(self, local: Vec<Axis>, work: impl FnOnce(Var<Column>) -> B) -> B {
        call!(model = self, local, work = Closure1::record(work) => model.columns(local, work))
    }

    pub fn columns_where<B: Bundle>(self, mask: Var<Bool>, local: Vec<Axis>, work: impl FnOnce(Var<Column>) -> B) -> B {
        call!(model = self, mask, local, work = Closure1::record(work) => model.columns_where(mask, local, work))
    }
}

impl<const RANK: usize> Var<Points<RANK>> {
    methods! {
        index() -> Var<Int>;
        sample(field: Var<Real>) -> Var<Real>;
        inject(field: Var<Real>, amounts: Var<Real>) -> Var<Real>;
    }
}

impl Var<Table> {
    methods! {
        at(indices: impl Argument<Value: Indices>) -> Var<Real>;
    }
}

impl Var<Column> {
    methods! {
        look_up(table: Var<Table>, indices: impl Argument<Value: Indices>) -> Var<Real>;
    }

    pub fn read<V: Value + 'static>(self, field: Var<V>, indices: impl Argument<Value: Indices>) -> Var<V> {
        call!(column = self, field, indices => column.read(field, indices))
    }

    pub fn array<B: Bundle>(self, shape: impl AsRef<[usize]>, initial: B) -> Var<LocalArray<B::Value>> {
        call!(column = self, shape = shape.as_ref().to_vec(), initial => column.array(shape, initial))
    }

    pub fn unset_array<B: Bundle>(self, shape: [usize; 2], like: B) -> Var<LocalArray<B::Value>> {
        call!(column = self, shape, like => column.unset_array(shape, like))
    }

    pub fn when(self, condition: Var<Bool>, work: impl FnOnce()) {
        call!(column = self, condition, work = Closure0::record(work) => column.when(condition, work))
    }

    pub fn for_each(self, span: impl Argument<Value: Span>, work: impl FnOnce(Var<Int>)) {
        call!(column = self, span, work = Closure1::record(work) => column.for_each(span, work))
    }

    pub fn fold<B: Bundle>(self, span: impl Argument<Value: Span>, first: B, next: impl FnOnce(Var<Int>, B) -> B) -> B {
        call!(column = self, span, first, next = Closure2::record(next) => column.fold(span, first, next))
    }

    pub fn profile<B: Bundle>(self, place: Var<Place>, value: impl FnOnce([Var<Int>; 1]) -> B) -> B {
        call!(column = self, place, value = Closure1::record(value) => column.profile(place, value))
    }
}

/// The elements that the generator keeps in arrays.
macro_rules! arrays {
    ($($element:ty: $variables:ty;)+) => {$(
        impl Var<LocalArray<$element>> {
            methods! {
                get(indices: impl Argument<Value: Indices>) -> $variables;
                set(indices: impl Argument<Value: Indices>, value: $variables);
            }
        }
    )+};
}

arrays! {
    Real: Var<Real>;
    (Real, Int, Bool): (Var<Real>, Var<Int>, Var<Bool>);
}
