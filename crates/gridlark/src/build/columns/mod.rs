//! Programs that go up and down each column by themselves.
//!
//! Their loads and stores act in the order that they are written, so they are recorded as the statements of a script:
//! `arrays` makes the accesses, and `blocks` the loops and branches around them. The arithmetic between them is
//! ordinary nodes. At the end, `safety` adds the checks that `proof` cannot do without, and `cut` joins the two.

mod arrays;
mod blocks;
mod cut;
mod proof;
mod safety;

pub(super) use cut::cut_columns;

use super::bodies::Use;
use super::builder::{Builder, Frame};
use super::grid::Axis;
use super::trace::{BodyKind, Script, TracedBody};
use crate::Result;
use crate::graph::{Domain, NodeId, Statement, Type};

impl Builder {
    /// Begins the program of each column along the `local` axes, or of those where `mask` holds.
    pub fn begin_columns(&mut self, local: &[Axis], mut mask: Option<NodeId>) -> Result<()> {
        if self.is_in_column() {
            return self.refuse("`columns` cannot be called inside a column");
        } else if local.contains(&Axis::X) {
            return self.refuse("x cannot be local, since vectors run along it; put the layers along y or z");
        }
        let mut domain = self.cells();
        for &axis in local {
            domain = domain.with_axis(self.axis(axis)?, None);
        }
        if let Some(mask) = &mut mask {
            self.admit_as(*mask, Type::Bool, Use::Whole, "the mask of the columns")?;
            *mask = self.broadcast(*mask, domain, "the mask of the columns")?;
        }
        let starts = vec![self.begin(BodyKind::Columns(self.trace.scripts.len()), None, &[])?.start];
        let (used, (arrays, results, statements)) = (Vec::from_iter(mask), Default::default());
        self.trace.scripts.push(Script { domain, mask, arrays, results, starts, used, statements });
        Ok(())
    }

    pub(super) fn is_in_column(&self) -> bool {
        self.open_bodies().any(|body| body.kind.is_in_column())
    }

    /// Returns the fields that the `returned` values become.
    pub(super) fn end_columns(&mut self, mut body: TracedBody, returned: &[NodeId]) -> Result<Vec<NodeId>> {
        let Script { domain, mask, .. } = *self.script()?;
        let mut wanted = Vec::new();
        for &value in returned {
            let is_profile = self.script()?.results.contains(&value);
            wanted.push(if is_profile { value } else { self.store_result(value, domain, &[])? });
        }
        wanted.extend(self.make_script_safe()?);
        self.script()?.statements = std::mem::take(&mut self.block()?.statements);
        body.next = self.script()?.results.clone();
        let all = self.close(body.clone(), None, Use::Whole)?;

        let field = |name: &NodeId| all[body.next.iter().position(|it| it == name).expect("it was stored")];
        let fields: Vec<NodeId> = wanted.iter().map(field).collect();
        let (fields, failure) = (&fields[..returned.len()], fields.get(returned.len()).copied());
        let Some(mask) = mask else { return self.mark(fields, [failure]) };
        let failures = [self.failure_of(&[mask])?, self.failure_of_arm(mask, [failure, None])?];
        self.mark(fields, failures)
    }

    /// The script that is being written.
    fn script(&mut self) -> Result<&mut Script> {
        self.block()?;
        Ok(self.trace.scripts.last_mut().expect("a column has begun"))
    }

    /// The innermost block of that script, or else its top level.
    fn block(&mut self) -> Result<&mut Frame> {
        match self.open.iter().rposition(|open| self.trace.bodies[open.id.0].kind.is_in_column()) {
            Some(depth) => Ok(&mut self.open[depth]),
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
