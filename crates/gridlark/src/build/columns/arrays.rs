//! What a column loads and stores: fields, its own arrays, and the tables that all columns share.
//!
//! An array or a table is named by a node, which is no value to compute with.

use std::collections::HashSet;

use itertools::Itertools;

use crate::Result;
use crate::build::{Builder, Traced, Use, ValuePrecision};
use crate::graph::{
    AXES, AXIS_NAMES, Access, Binary, Blame, Domain, Memory, NodeId, Op, Pointwise, Statement, Subscript, TableState,
    Type,
};

/// The most elements of an array or a table, and the end of a loop's range. Indices then fit 32 bits.
pub(super) const MAX_COUNT: usize = 1 << 24;

/// The axis and the length of each index.
type Lengths = Vec<(usize, i64)>;

impl Builder {
    pub fn table(&mut self, name: &str, shape: &[usize], values: &[f64]) -> Result<NodeId> {
        let (lengths, count) = (self.checked_shape(shape)?, values.len());
        ensure!(self, count == shape.iter().product::<usize>(), "the table `{name}` has {count} values for {shape:?}");
        let table = self.list(name, self.list_domain(count as u32), ValuePrecision::Default, values)?;
        self.declared.tables.insert(table, lengths);
        Ok(table)
    }

    /// An entry of a table, at any point. Each index is clamped.
    pub fn entry(&mut self, table: NodeId, indices: &[NodeId]) -> Result<NodeId> {
        let Some(shape) = self.declared.tables.get(&table).cloned() else { return self.refuse("this is not a table") };
        let (lengths, wanted, given) = (shape.iter().format(", "), shape.len(), indices.len());
        ensure!(self, given == wanted, "this table has the shape [{lengths}]: give {wanted} indices, not {given}");
        let mut position = None;
        for (&index, &length) in indices.iter().zip(&shape).rev() {
            self.admit_as(index, Type::Int, Use::AtPoint, "an index")?;
            // The look-up clamps the position itself.
            let index = if wanted > 1 { self.clamped(index, length)? } else { index };
            let outer = position.map(|outer| self.binary(Binary::Multiply, outer, length)).transpose()?;
            position = Some(outer.map_or(Ok(index), |outer| self.binary(Binary::Add, outer, index))?);
        }
        let position = position.unwrap_or_else(|| self.node(0));
        let state = self.declared.states.iter().position(|state| state.node == table).expect("a table is a state");
        let table = TableState { state: state as u32, length: shape.iter().product::<i64>() as u32, ty: Type::F64 };
        let op = Traced::Plain(Op::Pointwise(Pointwise::LookUp(table), vec![position]));
        Ok(self.add_traced(op, Type::F64, self.domain(position), ValuePrecision::Default))
    }

    pub fn look_up(&mut self, table: NodeId, indices: &[NodeId]) -> Result<NodeId> {
        let Some(shape) = self.declared.tables.get(&table) else { return self.refuse("this is not a table") };
        let access = self.access(Memory::Table(table.0), shape.iter().copied().enumerate().collect(), indices)?;
        self.load(access, table)
    }

    pub fn read(&mut self, field: NodeId, indices: &[NodeId]) -> Result<NodeId> {
        self.admit_to_script(&[field], Use::Whole)?;
        let shape = self.local_shape(self.domain(field), "a field that a column reads")?;
        let access = self.access(Memory::Operand(field.0), shape, indices)?;
        self.load(access, field)
    }

    /// Declares an array for each of the values that they are `like`. If it `is_set`, that value fills it.
    pub fn arrays(&mut self, shape: &[usize], like: &[NodeId], is_set: bool) -> Result<Vec<NodeId>> {
        let (shape, mut names) = (self.checked_shape(shape)?, Vec::new());
        self.admit_to_script(if is_set { like } else { &[] }, Use::AtPoint)?;
        for like in self.with_precisions(like) {
            let (name, number) = (self.block_argument(like, Domain::SCALAR)?, self.script()?.arrays.len());
            self.script()?.arrays.push((name, shape.clone()));
            self.write(Statement::Declare(number, is_set.then_some(like)))?;
            names.push(name);
        }
        Ok(names)
    }

    /// The same element of each of `arrays`.
    pub fn get(&mut self, arrays: &[NodeId], indices: &[NodeId]) -> Result<Vec<NodeId>> {
        arrays.iter().map(|&array| self.element(array, indices).and_then(|access| self.load(access, array))).collect()
    }

    /// Stores one of `values` in the same element of each of `arrays`.
    pub fn set(&mut self, arrays: &[NodeId], indices: &[NodeId], values: &[NodeId]) -> Result<()> {
        self.admit_to_script(values, Use::AtPoint)?;
        let values = self.successors(arrays, values, "the new value of a column's array or variable")?;
        arrays.iter().zip(values).try_for_each(|(&array, value)| {
            self.element(array, indices).and_then(|access| self.write(Statement::Store(access, value)))
        })
    }

    /// Stores a point of a new result, and returns the number of that result.
    pub(super) fn store_result(&mut self, value: NodeId, domain: Domain, indices: &[NodeId]) -> Result<usize> {
        self.admit_to_script(&[value], Use::AtPoint)?;
        let (name, number) = (self.block_argument(value, domain)?, self.script()?.results.len());
        self.script()?.results.push(name);
        let shape = self.local_shape(domain, "a result")?;
        let access = self.access(Memory::Result(number), shape, indices)?;
        self.write(Statement::Store(access, value)).map(|()| number)
    }

    /// Returns what is loaded, which has the type and the precision of the node that it is `like`.
    pub(super) fn load(&mut self, access: Access, like: NodeId) -> Result<NodeId> {
        let domain = self.script()?.domain;
        let loaded = self.block_argument(like, domain)?;
        self.write(Statement::Load(loaded, access)).map(|()| loaded)
    }

    /// The indices that a value on `domain` has in one column.
    pub(super) fn local_shape(&mut self, domain: Domain, what: &str) -> Result<Lengths> {
        let (columns, extent) = (self.script()?.domain, self.shape().extent(domain));
        let axes = columns.axes().iter().map(|axis| AXIS_NAMES[axis]).format(" and ");
        ensure!(self, domain.join(columns).is_some(), "{what} must be on cells along {axes}, not on {domain}");
        Ok(domain.axes().without(columns.axes()).iter().map(|axis| (axis, extent.high[axis])).collect())
    }

    pub(super) fn array_number(&mut self, array: NodeId) -> Result<usize> {
        let number = self.script()?.arrays.iter().position(|(name, _)| *name == array);
        self.admit(&[array], Use::AtPoint)?;
        number.map_or_else(|| self.refuse("this is not an array"), Ok)
    }

    fn element(&mut self, array: NodeId, indices: &[NodeId]) -> Result<Access> {
        let number = self.array_number(array)?;
        let shape = self.script()?.arrays[number].1.iter().copied().enumerate().collect();
        self.access(Memory::Array(number), shape, indices)
    }

    fn access(&mut self, memory: Memory, shape: Lengths, indices: &[NodeId]) -> Result<Access> {
        self.admit_to_script(indices, Use::AtPoint)?;
        indices.iter().try_for_each(|&index| self.require_type(index, Type::Int, "an index"))?;
        let (lengths, wanted, given) = (shape.iter().map(|it| it.1).format(", "), shape.len(), indices.len());
        let help = format!("give {wanted} indices, not {given}");
        ensure!(self, given == wanted, "in a column this has the shape [{lengths}]: {help}");
        let indices = shape.into_iter().zip(indices).map(|((axis, length), &slot)| Subscript { slot, length, axis });
        Ok(Access { memory, indices: indices.collect(), blame: Blame(self.location) })
    }

    fn checked_shape(&self, shape: &[usize]) -> Result<Vec<i64>> {
        let count = shape.iter().fold(1_usize, |count, &length| count.saturating_mul(length));
        if shape.len() > AXES || !(1..=MAX_COUNT).contains(&count) {
            let limits = format!("at most {AXES} indices, and from 1 to {MAX_COUNT} elements");
            return self.refuse(format!("an array or a table has {limits}, so it cannot have the shape {shape:?}"));
        }
        Ok(shape.iter().map(|&length| length as i64).collect())
    }
}

/// The arrays that `statements` store to and do not declare.
pub(super) fn outer_arrays_set(statements: &[Statement]) -> Vec<usize> {
    let (mut own, mut outer) = (HashSet::new(), Vec::new());
    Statement::walk(statements, &mut |statement| match *statement {
        Statement::Declare(array, _) => _ = own.insert(array),
        Statement::Store(Access { memory: Memory::Array(array), .. }, _) if !own.contains(&array) => outer.push(array),
        _ => {}
    });
    outer
}
