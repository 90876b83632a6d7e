//! Programs that go up and down each column by themselves.
//!
//! Their loads and stores act in the order that they are written, so they are recorded as statements: `arrays` makes
//! the accesses, and `blocks` the loops and branches around them. The arithmetic between them is ordinary nodes. At the
//! end, `safety` adds the checks that `proof` cannot do without, and `cut` joins the two.

mod arrays;
mod blocks;
mod cut;
mod proof;
mod safety;

pub(super) use cut::cut_columns;

use super::{Axis, BodyKind, Builder, Script, TracedBody, Use};
use crate::Result;
use crate::graph::{Domain, NodeId, Statement, Type};

impl Builder {
    /// Begins the program of each column along the `local` axes, or of those where `mask` holds.
    pub fn begin_columns(&mut self, local: &[Axis], mut mask: Option<NodeId>) -> Result<()> {
        ensure!(self, !self.is_in_column(), "`columns` cannot be called inside a column");
        let help = "put the layers along y or z";
        ensure!(self, !local.contains(&Axis::X), "x cannot be local, since vectors run along it; {help}");
        let mut domain = self.cells();
        for &axis in local {
            domain = domain.with_axis(self.axis(axis)?, None);
        }
        if let Some(mask) = &mut mask {
            self.admit_as(*mask, Type::Bool, Use::Whole, "the mask of the columns")?;
            *mask = self.broadcast(*mask, domain, "the mask of the columns")?;
        }
        let (starts, used) =
            (vec![self.begin(BodyKind::Columns(self.trace.scripts.len()))?.start], Vec::from_iter(mask));
        self.trace.scripts.push(Script { domain, mask, arrays: Vec::new(), results: Vec::new(), starts, used });
        Ok(())
    }

    pub(super) fn is_in_column(&self) -> bool {
        self.open.iter().any(|&body| self.trace.bodies[body].kind.is_in_column())
    }

    /// Returns the fields that the `returned` values become.
    pub(super) fn end_columns(&mut self, mut body: TracedBody, returned: &[NodeId]) -> Result<Vec<NodeId>> {
        let Script { domain, mask, .. } = *self.script()?;
        let mut numbers = Vec::new();
        for &value in returned {
            let profile = self.script()?.results.iter().position(|&result| result == value);
            numbers.push(profile.map_or_else(|| self.store_result(value, domain, &[]), Ok)?);
        }
        let failure = self.make_script_safe()?;
        (body.statements, body.next) = (std::mem::take(&mut self.block()?.statements), self.script()?.results.clone());
        let all = self.close(&body)?;

        let (fields, failure) = (Vec::from_iter(numbers.into_iter().map(|it| all[it])), failure.map(|it| all[it]));
        let Some(mask) = mask else { return self.mark(&fields, [failure]) };
        let failures = [self.failure_of(&[mask])?, self.failure_of_arm(mask, [failure, None])?];
        self.mark(&fields, failures)
    }

    /// That of the program which is being written.
    fn script(&mut self) -> Result<&mut Script> {
        self.block()?;
        Ok(self.trace.scripts.last_mut().expect("a column has begun"))
    }

    /// The innermost block of that program, or else its top level.
    fn block(&mut self) -> Result<&mut TracedBody> {
        match self.open.iter().rfind(|&&body| self.trace.bodies[body].kind.is_in_column()) {
            Some(&body) => Ok(&mut self.trace.bodies[body]),
            None => self.refuse("a column and its arrays exist only inside `columns`"),
        }
    }

    fn write(&mut self, statement: Statement) -> Result<()> {
        self.block().map(|block| block.statements.push(statement))
    }

    /// Admits `values` into a statement, so that the program's results depend on them.
    fn admit_to_script(&mut self, values: &[NodeId], wanted: Use) -> Result<()> {
        self.script()?;
        self.admit(values, wanted)?;
        self.script().map(|script| script.used.extend(values))
    }

    /// A new argument of the innermost block, with the type and the precision of the node that it is `like`.
    fn block_argument(&mut self, like: NodeId, domain: Domain) -> Result<NodeId> {
        self.block().map(|block| block.id).map(|block| self.argument(block, like, domain))
    }
}
