//! Makes a column program mean the same on every device, wherever `proof` cannot show that it does already.
//!
//! An array that may be read before it is set starts as NaN, or as zero if it holds no `Real`. An index that may be out
//! of range is clamped and checked. Each column keeps its first failure in a variable, which becomes one more result.

use super::proof::{Doubts, doubts};
use crate::Result;
use crate::build::builder::{Builder, Literal};
use crate::build::failures::Failure;
use crate::graph::{Access, Binary, Blame, Check, Domain, Head, Memory, NodeId, Statement, Subscript};

struct Rewriter<'a> {
    builder: &'a mut Builder,
    columns: Domain,
    doubts: Doubts,
    accesses_seen: usize,
    /// The variable for the first failure, which follows the program's own arrays.
    variable: Access,
    can_fail: bool,
}

impl Builder {
    /// Rewrites the statements of the program that is ending. If a column can fail, this returns the node that names
    /// the result which holds its failure.
    pub(super) fn make_script_safe(&mut self) -> Result<Failure> {
        let (statements, script) = (std::mem::take(&mut self.block()?.statements), self.script()?.clone());
        let variable =
            Access { memory: Memory::Array(script.arrays.len()), indices: Vec::new(), blame: Blame(self.line) };
        let (columns, doubts) = (script.domain, doubts(&self.trace, &script, &statements));
        let mut rewriter = Rewriter { builder: self, columns, doubts, accesses_seen: 0, variable, can_fail: false };
        let statements = rewriter.rewrite(statements)?;
        if !rewriter.can_fail {
            return self.block().map(|block| block.statements = statements).map(|()| None);
        }
        let none = self.or_none(None);
        let variable = self.arrays(&[], &[none], true)?;
        self.block()?.statements.extend(statements);
        let failure = self.get(&variable, &[])?[0];
        self.store_result(failure, columns, &[]).map(Some)
    }
}

impl Rewriter<'_> {
    fn rewrite(&mut self, body: Vec<Statement>) -> Result<Vec<Statement>> {
        let mut safe = Vec::new();
        for mut statement in body {
            match &mut statement {
                Statement::Declare(array, initial @ None) if self.doubts.arrays.contains(array) => {
                    *initial = Some(self.unset_value(*array)?);
                }
                Statement::Load(loaded, access) => {
                    let (of_indices, of_field) = (self.check_indices(access)?, self.load_failure(access, &mut safe)?);
                    let of_loop = self.builder.failure_of(&[*loaded])?;
                    self.builder.mark(&[*loaded], [of_indices, of_field, of_loop])?;
                }
                Statement::Store(access, value) => {
                    let failures = [self.check_indices(access)?, self.builder.failure_of(&[*value])?];
                    let failure = self.builder.earliest(failures)?;
                    self.record(failure, &mut safe)?;
                }
                Statement::Declare(_, Some(used))
                | Statement::Continue(used)
                | Statement::Block(Head::If(used) | Head::While(used), _) => {
                    let failure = self.builder.failure_of(&[*used])?;
                    self.record(failure, &mut safe)?;
                }
                _ => {}
            }
            if let Statement::Block(_, inner) = &mut statement {
                *inner = self.rewrite(std::mem::take(inner))?;
            }
            safe.push(statement);
        }
        Ok(safe)
    }

    fn unset_value(&mut self, array: usize) -> Result<NodeId> {
        let like = self.builder.script()?.arrays[array].0;
        let ty = self.builder.type_of(like);
        let value = self.builder.node(Literal(ty, if ty.is_float() { f64::NAN.to_bits() } else { 0 }));
        Ok(self.builder.cast(value, self.builder.trace.precision(like)))
    }

    /// Clamps the indices that may be out of range, and returns the failure of all.
    fn check_indices(&mut self, access: &mut Access) -> Result<Failure> {
        let (builder, is_doubted) = (&mut *self.builder, self.doubts.accesses.contains(&self.accesses_seen));
        self.accesses_seen += 1;
        let mut failures = vec![builder.failure_of(&access.indices.iter().map(|it| it.slot).collect::<Vec<_>>())?];
        for Subscript { slot, length, .. } in access.indices.iter_mut().filter(|_| is_doubted) {
            let given = std::mem::replace(slot, builder.clamped(*slot, *length)?);
            let [below, above] = [[given, *slot], [*slot, given]].map(|[a, b]| builder.binary(Binary::Less, a, b));
            let (is_outside, message) =
                (builder.binary(Binary::Or, below?, above?)?, format!("an index is outside 0..{length} in the column"));
            let help = Some("to take the nearest index, write `index.max(0).min(last)`");
            let check = Check { message, domain: self.columns, line: Some(access.blame.0), help };
            failures.push(Some(builder.failure_where(is_outside, check)?));
        }
        builder.earliest(failures)
    }

    /// Loads the failure of a field at the point that `access` reads.
    fn load_failure(&mut self, access: &Access, body: &mut Vec<Statement>) -> Result<Failure> {
        let Memory::Operand(field) = access.memory else { return Ok(None) };
        let Some(failure) = self.builder.failure_of(&[NodeId(field)])? else { return Ok(None) };
        let failure = self.builder.broadcast(failure, self.builder.domain(NodeId(field)), "a failure")?;
        self.load_int(Access { memory: Memory::Operand(failure.0), ..access.clone() }, body).map(Some)
    }

    /// A failure counts once the column stores the value that has it, or branches on it.
    fn record(&mut self, failure: Failure, body: &mut Vec<Statement>) -> Result<()> {
        if let Some(failure) = failure {
            let so_far = self.load_int(self.variable.clone(), body)?;
            body.push(Statement::Store(self.variable.clone(), self.builder.binary(Binary::Min, so_far, failure)?));
            self.can_fail = true;
        }
        Ok(())
    }

    fn load_int(&mut self, access: Access, body: &mut Vec<Statement>) -> Result<NodeId> {
        let like = self.builder.node(0);
        self.builder.block_argument(like, self.columns).inspect(|&loaded| body.push(Statement::Load(loaded, access)))
    }
}
