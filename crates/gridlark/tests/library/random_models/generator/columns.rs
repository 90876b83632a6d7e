//! Column programs: loops and branches inside each other, arrays of every type, and indices that differ between lanes.

use std::array::from_fn;

use super::{AXES, Any, Domain, Generator, Known, place, repeat};
use crate::random_models::recipe::language::prelude::*;

type Element = (Real, Int, Bool);

/// What a block may use. That which it adds is gone at its end.
#[derive(Clone)]
struct Scope {
    column: Column,
    table: Table,
    /// Each has the lengths of its local axes.
    fields: Vec<(Any, Vec<i64>)>,
    values: Vec<Any>,
    /// Each lies below the number beside it.
    counters: Vec<(Int, i64)>,
    arrays: Vec<(LocalArray<Element>, [i64; 2])>,
    /// Takes in every value, so that a fault anywhere shows.
    total: LocalArray<Real>,
}

impl Generator<'_> {
    pub(super) fn in_columns(&mut self, known: Known) -> Known {
        let (model, local) = (self.model, self.local);
        self.blocks_left -= 1;
        let across: Domain = from_fn(|axis| (axis < self.cells.len() && !local[axis]).then_some(false));
        let fields = [known, self.pick(), self.pick()].map(|known| {
            let domain: Domain = from_fn(|axis| known.domain[axis].map(|on_nodes| on_nodes && local[axis]));
            let lengths =
                (0..3).filter(|&axis| local[axis] && domain[axis].is_some()).map(|it| self.points(domain, it));
            let lengths: Vec<i64> = lengths.collect();
            (self.relabel(known, domain).value, lengths)
        });
        let entries: Vec<f64> = (0..12).map(|_| self.random.f64()).collect();
        let table = model.table(&format!("table{}", self.pool.len()), [4, 3], &entries);
        let (own, rate) = (self.pattern(across), self.pool[0].value);
        let mask = match self.random.u8(..4) {
            0 => Some(own.truth()),
            1 => Some(((model.index(Axis::X) + model.step()) % 23).lt(17)),
            _ => None,
        };

        let along = self.random.choice((0..3).filter(|&axis| local[axis]).collect::<Vec<_>>());
        let mut domain = across;
        along.inspect(|&axis| domain[axis] = Some(self.random.bool()));
        let work = |column: Column| {
            let (total, values) = (column.array([], own.real()), vec![own, rate]);
            let mut scope =
                Scope { column, table, fields: fields.into(), values, counters: vec![], arrays: vec![], total };
            self.statements(&mut scope, 0);
            let by_column = self.element(&scope);
            let Some(axis) = along else { return (by_column, total.get(())) };
            let profile = column.profile(place(domain, axis), |[k]| {
                scope.counters.push((k, self.points(domain, axis)));
                self.statements(&mut scope, 2);
                total.get(())
            });
            (by_column, profile)
        };
        let axes: Vec<Axis> = (0..3).filter(|&axis| local[axis]).map(|axis| AXES[axis]).collect();
        let ((real, int, truth), profile) = match mask {
            Some(mask) => model.columns_where(mask, axes, work),
            None => model.columns(axes, work),
        };

        let by_column = self.random.choice([Any::Real(real), Any::Int(int), Any::Bool(truth)]).unwrap();
        let (profile, offset) = (self.stored(Any::Real(profile), domain), from_fn(|_| self.random.i64(-1..=1)));
        let profile = if self.random.bool() { self.shift(profile, offset) } else { profile };
        if self.random.bool() { self.combine(profile, self.stored(by_column, across)) } else { profile }
    }

    fn statements(&mut self, scope: &mut Scope, depth: usize) {
        for _ in 0..self.random.usize(if depth == 0 { 4..8 } else { 1..4 }) {
            let value = self.statement(scope, depth);
            scope.total.set((), 0.7 * scope.total.get(()) + value.real() / (1.0 + value.real().abs()));
            scope.values.push(value);
        }
    }

    fn statement(&mut self, scope: &mut Scope, depth: usize) -> Any {
        let (column, some, array) = (scope.column, self.some_value(scope), self.random.choice(&scope.arrays).copied());
        let (mut inner, any_of) = (scope.clone(), |(a, b, c): Element| Any::Real(c.select(a, Any::Int(b).real() - a)));
        let mut block = |generator: &mut Self, counter: Option<(Int, i64)>, carried: Any| {
            inner.counters.extend(counter);
            inner.values.push(carried);
            generator.statements(&mut inner, depth + 1);
            generator.element(&inner)
        };
        let condition = match self.random.choice(&scope.counters) {
            Some(&(counter, end)) if self.random.u8(..3) == 0 => counter.lt(end / 2),
            _ if self.random.u8(..3) == 0 => (some.int() % 29).eq(0),
            _ => some.truth(),
        };
        let may_nest = depth < 3 && self.blocks_left > 0;
        let kind = self.random.u8(if may_nest { 0..16 } else { 6..16 });
        self.blocks_left -= usize::from(kind < 6);
        match (kind, array) {
            (0..3, _) => {
                let (first, initial) = (self.random.usize(..2), self.element(scope));
                let (end, is_backwards) = (self.random.usize(1..[12, 6, 4][depth]), self.random.bool());
                let next = |k, carried| block(self, Some((k, end as i64)), any_of(carried));
                any_of(if is_backwards {
                    column.fold((first..end).rev(), initial, next)
                } else {
                    column.fold(first..end, initial, next)
                })
            }
            (3 | 4, _) => {
                let otherwise = self.element(scope);
                any_of(condition.branch(|| block(self, None, some), otherwise))
            }
            (5, _) => {
                let (model, rounds) = (self.model, (some.int() & 3, some.real()));
                let (how, limit) = ((model, self.strictly(1)), model.constant(2 + i64::from(self.strictly(2))));
                let next = |(left, value): (Int, Real)| (left - 1, block(self, None, Any::Real(value)).0);
                Any::Real(repeat(how, limit, rounds, |(left, _)| left.gt(0), next).1)
            }
            (6..9, Some((array, shape))) => {
                let ([i, j], element) = (shape.map(|length| self.index(scope, length)), self.element(scope));
                column.when(condition | self.random.bool(), || array.set((i, j), element));
                some
            }
            (9 | 10, Some((array, shape))) => {
                any_of(array.get(<(Int, Int)>::from(shape.map(|it| self.index(scope, it)))))
            }
            (6..11, None) | (11, _) => {
                let shape = [self.random.choice([1, 2, 5, 12]).unwrap(), self.random.i64(1..3)];
                let (lengths, element) = (shape.map(|it| it as usize), self.element(scope));
                let array = if self.strictly(2) {
                    self.partly_set(column, lengths, element)
                } else {
                    column.array(lengths, element)
                };
                scope.arrays.push((array, shape));
                some
            }
            (12, _) => Any::Real(column.look_up(scope.table, (some.int() % 7, self.index(scope, 9) - 2))),
            (13, _) => self.unary(some),
            _ => {
                let (field, lengths) = self.random.choice(&scope.fields).unwrap();
                match lengths.iter().map(|&length| self.index(scope, length)).collect::<Vec<_>>()[..] {
                    [] => map!(*field, field => column.read(field, ())),
                    [i] => map!(*field, field => column.read(field, i)),
                    [i, j, ..] => map!(*field, field => column.read(field, (i, j))),
                }
            }
        }
    }

    fn some_value(&mut self, scope: &Scope) -> Any {
        scope.values[self.random.usize(..scope.values.len()).max(self.random.usize(..scope.values.len()))]
    }

    fn element(&mut self, scope: &Scope) -> Element {
        let real = self.some_value(scope).real().to_default_precision() + 0.3 * scope.total.get(());
        (real / (1.0 + real.abs()), self.some_value(scope).int() + 1, self.some_value(scope).truth())
    }

    /// An array whose elements are set from the first on: all of them, all but a few, or only where a condition holds.
    fn partly_set(&mut self, column: Column, shape: [usize; 2], element: Element) -> LocalArray<Element> {
        let (array, missing, is_guarded) = (column.unset_array(shape, element), self.strictly(4), self.strictly(4));
        column.for_each(0..shape[1], |j| {
            column.for_each(0..shape[0] - usize::from(missing), |i| {
                column.when(element.2 | !is_guarded, || array.set((i, j), element))
            });
        });
        array
    }

    /// In a strict model it may be one too large, from the third step on.
    fn index(&mut self, scope: &Scope, length: i64) -> Int {
        let index = self.index_below(scope, length);
        if self.strictly(4) { index + self.model.step().gt(1).select(1, 0) } else { index }
    }

    /// One below `length`: the same in all columns or not, and known to be in range or not.
    fn index_below(&mut self, scope: &Scope, length: i64) -> Int {
        match (self.random.u8(..6), self.random.choice(&scope.counters)) {
            (0 | 1, Some(&(counter, end))) if end <= length => length - 1 - counter,
            (0..3, Some(&(counter, _))) => ((3 * counter + 1) / 2).min(length - 1),
            (3, _) => self.model.step() % length,
            (4, _) => self.model.constant(self.random.i64(0..length)),
            _ => (self.some_value(scope).int() & 1023) % length,
        }
    }
}
