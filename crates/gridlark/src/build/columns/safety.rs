//! Makes a column program mean the same on every device, wherever `proof` cannot show that it does already.
//!
//! An array that may be read before it is set starts as NaN, or as zero if it holds no `Real`. An index that may be out
//! of range is clamped and checked. Each column keeps its first failure in a variable, which becomes one more result.

use std::mem::{replace, take};

use super::arrays::outer_arrays_set;
use super::proof::{Doubts, doubts};
use crate::Result;
use crate::build::{Builder, Failure};
use crate::graph::{Access, Binary, Blame, Check, Head, Memory, NodeId, Statement, Subscript, Type};

impl Builder {
    /// Rewrites the statements of the program that is ending. If a column can fail, this returns the number of the
    /// result which holds its failure.
    pub(super) fn make_script_safe(&mut self) -> Result<Option<usize>> {
        let (statements, domain) = (take(&mut self.block()?.statements), self.script()?.domain);
        let safe = self.made_safe(&doubts(&self.trace, &statements), statements)?;
        // `note_use` stores to the variable for the failure, which is the only array that is not yet declared.
        let can_fail = !outer_arrays_set(&safe).is_empty();
        if !can_fail {
            self.block()?.statements = safe;
            return Ok(None);
        }
        let none = self.or_none(None);
        let variable = self.arrays(&[], &[none], true)?;
        self.block()?.statements.extend(safe);
        let failure = self.get(&variable, &[])?[0];
        self.store_result(failure, domain, &[]).map(Some)
    }

    fn made_safe(&mut self, doubts: &Doubts, statements: Vec<Statement>) -> Result<Vec<Statement>> {
        let outer = take(&mut self.block()?.statements);
        for mut statement in statements {
            let is_doubted = statement.access().is_some() && doubts.accesses.contains(&statement);
            match &mut statement {
                Statement::Declare(array, initial @ None) if doubts.arrays.contains(array) => {
                    *initial = Some(self.unset_value(*array)?);
                }
                Statement::Load(loaded, access) => {
                    let (of_indices, of_field) = (self.check_indices(access, is_doubted)?, self.load_failure(access)?);
                    let of_loop = self.failure_of(&[*loaded])?;
                    self.mark(&[*loaded], [of_indices, of_field, of_loop])?;
                }
                Statement::Store(access, value) => {
                    self.check_indices(access, is_doubted).and_then(|of_indices| self.note_use(*value, of_indices))?;
                }
                Statement::Declare(_, Some(used))
                | Statement::Continue(used)
                | Statement::Block(Head::If(used) | Head::While(used), _) => self.note_use(*used, None)?,
                _ => {}
            }
            if let Statement::Block(_, inner) = &mut statement {
                *inner = self.made_safe(doubts, take(inner))?;
            }
            self.write(statement)?;
        }
        Ok(replace(&mut self.block()?.statements, outer))
    }

    fn unset_value(&mut self, array: usize) -> Result<NodeId> {
        let like = self.script()?.arrays[array].0;
        let value = match self.type_of(like) {
            Type::Bool => self.node(false),
            Type::Int => self.node(0),
            _ => self.node(f64::NAN),
        };
        Ok(self.cast(value, self.trace.precision(like)))
    }

    /// Clamps the indices that may be out of range, and returns the failure of all.
    fn check_indices(&mut self, access: &mut Access, is_doubted: bool) -> Result<Failure> {
        let domain = self.script()?.domain;
        let mut failures = vec![self.failure_of(&Vec::from_iter(access.indices.iter().map(|index| index.slot)))?];
        for Subscript { slot, length, .. } in access.indices.iter_mut().filter(|_| is_doubted) {
            let given = replace(slot, self.clamped(*slot, *length)?);
            let is_outside = self.is_outside(given, *slot, *slot)?;
            let message = format!("an index is outside 0..{length} in the column");
            let check = Check { message, domain, line: Some(access.blame.0), help: Some(Check::INDEX_HELP) };
            failures.push(Some(self.failure_where(is_outside, check)?));
        }
        self.earliest(failures)
    }

    /// Loads the failure of a field at the point that `access` reads.
    fn load_failure(&mut self, access: &Access) -> Result<Failure> {
        let Memory::Operand(field) = access.memory else { return Ok(None) };
        let Some(failure) = self.failure_of(&[NodeId(field)])? else { return Ok(None) };
        let failure = self.broadcast(failure, self.domain(NodeId(field)), "a failure")?;
        self.load(Access { memory: Memory::Operand(failure.0), ..access.clone() }, failure).map(Some)
    }

    /// A failure counts once the column stores the value that has it, or branches on it.
    fn note_use(&mut self, value: NodeId, of_indices: Failure) -> Result<()> {
        let of_value = self.failure_of(&[value])?;
        let Some(failure) = self.earliest([of_indices, of_value])? else { return Ok(()) };
        let memory = Memory::Array(self.script()?.arrays.len());
        let variable = Access { memory, indices: Vec::new(), blame: Blame(self.location) };
        let so_far = self.load(variable.clone(), failure)?;
        self.binary(Binary::Min, so_far, failure).and_then(|first| self.write(Statement::Store(variable, first)))
    }
}
