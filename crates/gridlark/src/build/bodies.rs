//! Open bodies, and what may be done with their block arguments.
//!
//! Every branch, loop, sweep and column program is a body on one stack. The trace knows on which bodies' arguments each
//! node depends. Each public call [admits](Builder::admit) its operands, so a value that is used after the end of its
//! body, or in a way that the body cannot run, is refused at that line.

use super::{BodyId, BodyKind, Builder, Traced, TracedBody};
use crate::Result;
use crate::graph::{Domain, NodeId, Type, check_operations};

/// Passes recurse into the bodies of loops and branches, though never along an expression.
const MAX_NESTING: usize = 32;

/// How a call uses a value. Each use asks more of a body than the one before, and is shown as its refusal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, derive_more::Display)]
pub(super) enum Use {
    #[display("used here; use the results instead")]
    AtPoint,
    #[display("read at an offset")]
    AtOffset,
    /// The value must be complete at all points.
    #[display("reduced, sliced, sampled, given edges, swept, iterated on, or made the limit of a loop")]
    Whole,
    /// The value must be one for the whole step.
    #[display("put in a `cycle`, or given to a declaration such as `update`, `output` or `require`")]
    InStep,
}

/// The most that may be done with the arguments of a body, and that rule in words.
fn rule(kind: BodyKind) -> (Use, &'static str) {
    let looped = "a value that a loop carries exists only inside it, and only at its own point";
    let profiled = "a profile can only be returned from `columns`, and what it reads stays in it";
    let local = "what a column reads, counts or declares exists only there, and only to the end of its loop or branch";
    match kind {
        BodyKind::Branch | BodyKind::Repeat => (Use::AtPoint, looped),
        BodyKind::Sweep(_) => (Use::AtOffset, "a value that a sweep is given exists only inside it, point by point"),
        BodyKind::Iterate => (Use::Whole, "a value that `iterate` carries exists only inside it"),
        BodyKind::Profile(_) => (Use::AtPoint, profiled),
        BodyKind::Columns(_) | BodyKind::Block => (Use::AtPoint, local),
    }
}

impl Builder {
    /// Forgets all open bodies. A front end calls this if the code of a body has failed and the model is to be used on.
    pub fn abandon_bodies(&mut self) {
        self.open.clear();
    }

    /// Refuses a use of `values` that their bodies do not allow, and any call once the model is too large.
    pub(super) fn admit(&self, values: &[NodeId], wanted: Use) -> Result<()> {
        check_operations(self.trace.graph.len(), self.location)?;
        for body in values.iter().flat_map(|&value| self.trace.scope(value)) {
            let (allowed, rule) = rule(body.kind);
            ensure!(self, self.open.contains(&body.id), "{rule}, so it cannot be {}", Use::AtPoint);
            ensure!(self, wanted <= allowed, "{rule}, so it cannot be {wanted}");
        }
        Ok(())
    }

    /// Admits a value that must have a certain type. `what` names it in a mistake.
    pub(super) fn admit_as(&self, value: NodeId, ty: Type, wanted: Use, what: &str) -> Result<()> {
        self.admit(&[value], wanted).and_then(|()| self.require_type(value, ty, what))
    }

    /// Opens a body, for the caller to fill in.
    pub(super) fn begin(&mut self, kind: BodyKind) -> Result<&mut TracedBody> {
        let kinds = self.open.iter().map(|&body| self.trace.bodies[body].kind).chain([kind]);
        let depth = kinds.filter(|kind| !matches!(kind, BodyKind::Sweep(_) | BodyKind::Columns(_))).count();
        ensure!(self, depth <= MAX_NESTING, "loops and branches may be nested at most {MAX_NESTING} deep");
        let id = self.trace.bodies.len();
        self.trace.bodies.push(TracedBody { id, kind, start: self.trace.graph.len(), ..Default::default() });
        self.open.push(id);
        self.innermost()
    }

    pub(super) fn innermost(&mut self) -> Result<&mut TracedBody> {
        let Some(&body) = self.open.last() else { return self.refuse("no loop, branch, sweep or column has begun") };
        Ok(&mut self.trace.bodies[body])
    }

    /// A new block argument of `body`, with the type and the precision of the node that it is `like`.
    pub(super) fn argument(&mut self, body: BodyId, like: NodeId, domain: Domain) -> NodeId {
        let op = Traced::Argument(body, self.trace.graph.len());
        self.add_traced(op, self.type_of(like), domain, self.trace.precision(like))
    }

    /// Refuses `new` values that differ from the `old` in number or in type.
    pub(super) fn require_alike(&self, old: &[NodeId], new: &[NodeId], what: &str) -> Result<()> {
        ensure!(self, old.len() == new.len(), "{what} has {} parts, but must have {}", new.len(), old.len());
        old.iter().zip(new).try_for_each(|(&old, &new)| self.require_type(new, self.type_of(old), what))
    }

    /// Each of `new` in the precision of the one whose place it takes.
    pub(super) fn successors(&mut self, old: &[NodeId], new: &[NodeId], what: &str) -> Result<Vec<NodeId>> {
        self.require_alike(old, new, what)?;
        old.iter().zip(new).map(|(&old, &new)| self.successor(old, new, what)).collect()
    }

    /// Closes the innermost body, which has become `body`, and returns a result for each of its next values.
    pub(super) fn close(&mut self, body: &TracedBody) -> Result<Vec<NodeId>> {
        let TracedBody { id, kind, initial, arguments, condition, next, .. } = body;
        // The results of a body that is computed point by point all have the axes of everything in it. And only a loop
        // or a branch at a point needs no more of what it reads from outside than that point.
        let (parts, wanted) = match kind {
            BodyKind::Branch | BodyKind::Repeat => (Some([initial, next, condition.as_slice()].concat()), Use::AtPoint),
            BodyKind::Sweep(_) => (Some([&arguments[..], next].concat()), Use::Whole),
            _ => (None, Use::Whole),
        };
        let common = parts.map(|parts| self.common_domain(&parts)).transpose()?;
        let precision = |k: usize| self.common_precision(&[*initial.get(k).unwrap_or(&next[k]), next[k]]);
        let precisions = (0..next.len()).map(precision).collect::<Result<Vec<_>>>()?;
        self.open.pop();
        self.trace.bodies[*id] = body.clone();
        let mut results = Vec::new();
        for (index, &next) in next.iter().enumerate() {
            let domain = common.unwrap_or(self.domain(next));
            results.push(self.add_traced(Traced::Result(*id, index), self.type_of(next), domain, precisions[index]));
        }
        self.trace.bodies[*id].results.clone_from(&results);
        self.admit(&results, wanted).map(|()| results)
    }
}
