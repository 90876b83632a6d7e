//! What a column loads and stores: fields, its own arrays, and the tables that all columns share.
//!
//! An array or a table is named by a node, which is no value to compute with.

use crate::Result;
use crate::build::bodies::Use;
use crate::build::builder::Builder;
use crate::build::limits::MAX_COUNT;
use crate::build::precision::ValuePrecision;
use crate::graph::{AXES, AXIS_NAMES, Access, Blame, Domain, Memory, NodeId, Statement, Subscript, Type};

/// The axis and the length of each index.
type Lengths = Vec<(usize, i64)>;

impl Builder {
    /// Declares a table with up to three indices, the first of which runs fastest in `values`.
    pub fn table(&mut self, name: &str, shape: &[usize], values: &[f64]) -> Result<NodeId> {
        let lengths = self.checked_shape(shape)?;
        if lengths.iter().product::<i64>() != values.len() as i64 {
            return self.refuse(format!("the table `{name}` has {} values for {shape:?}", values.len()));
        }
        let table =
            self.listed_state(name, self.list_domain(values.len() as u32), Some(ValuePrecision::Default), values)?;
        self.declared.tables.insert(table, lengths);
        Ok(table)
    }

    /// An entry of a table. Each index is clamped to its range.
    pub fn look_up(&mut self, table: NodeId, indices: &[NodeId]) -> Result<NodeId> {
        let Some(shape) = self.declared.tables.get(&table) else { return self.refuse("this is not a table") };
        let access = self.access(Memory::Table(table.0), shape.iter().copied().enumerate().collect(), indices)?;
        self.load(access, table)
    }

    /// A field in this column, with an index for each local axis that it has.
    pub fn read(&mut self, field: NodeId, indices: &[NodeId]) -> Result<NodeId> {
        self.admit_to_script(&[field], Use::Whole)?;
        let shape = self.local_shape(self.domain(field), "a field that a column reads")?;
        let access = self.access(Memory::Operand(field.0), shape, indices)?;
        self.load(access, field)
    }

    /// Declares an array for each of the values that they are `like`. If it `is_set`, that value fills it.
    pub fn arrays(&mut self, shape: &[usize], like: &[NodeId], is_set: bool) -> Result<Vec<NodeId>> {
        let shape = self.checked_shape(shape)?;
        self.admit_to_script(if is_set { like } else { &[] }, Use::AtPoint)?;
        let declare = |builder: &mut Self, like: NodeId| {
            let name = builder.block_argument(like, Domain::SCALAR)?;
            let arrays = &mut builder.script()?.arrays;
            arrays.push((name, shape.clone()));
            let number = arrays.len() - 1;
            builder.write(Statement::Declare(number, is_set.then_some(like))).map(|()| name)
        };
        self.with_precisions(like).into_iter().map(|like| declare(self, like)).collect()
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

    /// Stores a point of a new result, and returns the node that names all of it.
    pub(super) fn store_result(&mut self, value: NodeId, domain: Domain, indices: &[NodeId]) -> Result<NodeId> {
        self.admit_to_script(&[value], Use::AtPoint)?;
        let (result, shape) = (self.block_argument(value, domain)?, self.local_shape(domain, "a result")?);
        let memory = Memory::Result(self.script()?.results.len());
        self.script()?.results.push(result);
        let access = self.access(memory, shape, indices)?;
        self.write(Statement::Store(access, value)).map(|()| result)
    }

    /// Returns what is loaded, which has the type and the precision of the node that it is `like`.
    fn load(&mut self, access: Access, like: NodeId) -> Result<NodeId> {
        let domain = self.script()?.domain;
        let loaded = self.block_argument(like, domain)?;
        self.write(Statement::Load(loaded, access)).map(|()| loaded)
    }

    /// The indices that a value on `domain` has in one column.
    pub(super) fn local_shape(&mut self, domain: Domain, what: &str) -> Result<Lengths> {
        let columns = self.script()?.domain;
        if domain.join(columns).is_none() {
            let axes: Vec<&str> = columns.axes().iter().map(|axis| AXIS_NAMES[axis]).collect();
            return self.refuse(format!("{what} must be on cells along {}, not on {domain}", axes.join(" and ")));
        }
        let extent = self.shape().extent(domain);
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
        if indices.len() != shape.len() {
            let lengths: Vec<i64> = shape.iter().map(|&(_, length)| length).collect();
            let (wanted, given) = (shape.len(), indices.len());
            return self
                .refuse(format!("in a column this has the shape {lengths:?}: give {wanted} indices, not {given}"));
        }
        let indices = shape.into_iter().zip(indices).map(|((axis, length), &slot)| Subscript { slot, length, axis });
        Ok(Access { memory, indices: indices.collect(), blame: Blame(self.line) })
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
