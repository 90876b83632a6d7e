//! Makes a column program mean the same on every device, wherever `proof` cannot show that it does already.
//!
//! An array that may be read before it is set starts as NaN, or as zero if it holds no `Real`. An index that may be out
//! of range is clamped and checked. Each column keeps its first failure in a variable, which becomes one more result.

use super::proof::{Doubts, doubts};
use crate::graph::{Access, Binary, Blame, Check, Domain, Head, Memory, NodeId, Op, Statement, Subscript, Type};
use crate::lang::builder::{Builder, Fault};
use crate::lang::failures::Failure;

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
    /// Rewrites the script, and returns the stand-in of the result that holds each column's failure, if one can fail.
    pub(super) fn make_script_safe(&mut self) -> Result<Failure, Fault> {
        let draft = self.script()?.draft.clone();
        let variable =
            Access { memory: Memory::Array(draft.arrays.len()), indices: Vec::new(), blame: Blame(self.line) };
        let (columns, doubts) = (draft.domain, doubts(self, &draft));
        let mut rewriter = Rewriter { builder: self, columns, doubts, accesses_seen: 0, variable, can_fail: false };
        let body = rewriter.rewrite(draft.body)?;
        let Rewriter { variable, can_fail, .. } = rewriter;
        if !can_fail {
            self.script()?.draft.body = body;
            return Ok(None);
        }
        self.script()?.draft.body.clear();
        let none = self.or_none(None);
        self.declare_array(&Vec::new(), none, true)?;
        self.script()?.draft.body.extend(body);
        let failure = self.load(variable, none)?;
        self.store_result(failure, columns, &[]).map(Some)
    }
}

impl Rewriter<'_> {
    fn rewrite(&mut self, body: Vec<Statement>) -> Result<Vec<Statement>, Fault> {
        let mut safe = Vec::new();
        for mut statement in body {
            match &mut statement {
                Statement::Declare(array, initial @ None) if self.doubts.arrays.contains(array) => {
                    *initial = Some(self.unset_value(*array)?);
                }
                Statement::Load(loaded, access) => {
                    let (of_indices, of_field) = (self.check_indices(access)?, self.load_failure(access, &mut safe)?);
                    let of_loop = self.builder.failure_of(&[*loaded])?;
                    let failure = self.builder.earliest([of_indices, of_field, of_loop])?;
                    self.builder.mark(&[*loaded], failure);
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

    fn unset_value(&mut self, array: usize) -> Result<NodeId, Fault> {
        let like = self.builder.script()?.draft.arrays[array].0;
        let (ty, pin) = (self.builder.graph[like].ty, self.builder.pin(like));
        let value = self.builder.constant(ty, if ty.is_float() { f64::NAN.to_bits() } else { 0 });
        Ok(self.builder.cast(value, pin))
    }

    /// Clamps the indices that may be out of range, and returns the failure of all.
    fn check_indices(&mut self, access: &mut Access) -> Result<Failure, Fault> {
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
    fn load_failure(&mut self, access: &Access, body: &mut Vec<Statement>) -> Result<Failure, Fault> {
        let Memory::Operand(field) = access.memory else { return Ok(None) };
        let Some(failure) = self.builder.failure_of(&[NodeId(field)])? else { return Ok(None) };
        let failure = self.builder.broadcast(failure, self.builder.graph[NodeId(field)].domain, "a failure")?;
        Ok(Some(self.load_int(Access { memory: Memory::Operand(failure.0), ..access.clone() }, body)))
    }

    /// A failure counts once the column stores the value that has it, or branches on it.
    fn record(&mut self, failure: Failure, body: &mut Vec<Statement>) -> Result<(), Fault> {
        if let Some(failure) = failure {
            let so_far = self.load_int(self.variable.clone(), body);
            body.push(Statement::Store(self.variable.clone(), self.builder.binary(Binary::Min, so_far, failure)?));
            self.can_fail = true;
        }
        Ok(())
    }

    fn load_int(&mut self, access: Access, body: &mut Vec<Statement>) -> NodeId {
        let like = self.builder.constant(Type::Int, 0);
        let loaded = self.builder.stand_in(Op::InColumn, like, self.columns);
        body.push(Statement::Load(loaded, access));
        loaded
    }
}
