//! Open bodies, and what may be done with their block arguments.
//!
//! Every branch, loop, sweep and column program is a body on one stack. The trace knows on which bodies' arguments each
//! node depends. Each public call [admits](Builder::admit) its operands, so a value that is used after the end of its
//! body, or in a way that the body cannot run, is refused at that line.

use super::builder::{Builder, Frame};
use super::limits;
use super::trace::{AtLimit, BodyId, BodyKind, Traced, TracedBody};
use crate::Result;
use crate::graph::{Domain, NodeId, Type, check_operations};

/// How a call uses a value. Each use asks more of a body than the one before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Use {
    AtPoint,
    AtOffset,
    /// The value must be complete at all points.
    Whole,
    /// The value must be one for the whole step.
    InStep,
}

impl Use {
    fn description(self) -> &'static str {
        match self {
            Self::AtPoint => "used here; use the results instead",
            Self::AtOffset => "read at an offset",
            Self::Whole => "reduced, sliced, sampled, given edges, swept, iterated on, or made the limit of a loop",
            Self::InStep => "put in a `cycle`, or given to a declaration such as `update`, `output` or `require`",
        }
    }
}

/// The most that may be done with the arguments of a body, and that rule in words.
fn rule(kind: BodyKind) -> (Use, &'static str) {
    match kind {
        BodyKind::Branch | BodyKind::Repeat => {
            (Use::AtPoint, "a value that a loop carries exists only inside it, and only at its own point")
        }
        BodyKind::Sweep(_) => (Use::AtOffset, "a value that a sweep is given exists only inside it, point by point"),
        BodyKind::Iterate => (Use::Whole, "a value that `iterate` carries exists only inside it"),
        BodyKind::Profile(_) => {
            (Use::AtPoint, "a profile can only be returned from `columns`, and what it reads stays in it")
        }
        BodyKind::Columns(_) | BodyKind::When | BodyKind::Fold | BodyKind::While => (
            Use::AtPoint,
            "what a column reads, counts or declares exists only there, and only to the end of its loop or branch",
        ),
    }
}

impl Builder {
    /// Forgets all open bodies. A front end calls this if the code of a body has failed and the model is to be used on.
    pub fn abandon_bodies(&mut self) {
        self.open.clear();
    }

    /// Refuses a use of `values` that their bodies do not allow, and any call once the model is too large.
    pub(super) fn admit(&self, values: &[NodeId], wanted: Use) -> Result<()> {
        check_operations(self.trace.graph.len(), self.line)?;
        for body in values.iter().flat_map(|&value| self.trace.scope(value)) {
            let (is_open, (allowed, rule)) = (self.open.iter().any(|open| open.id == body.id), rule(body.kind));
            if !is_open || wanted > allowed {
                let refused = if is_open { wanted } else { Use::AtPoint };
                return self.refuse(format!("{rule}, so it cannot be {}", refused.description()));
            }
        }
        Ok(())
    }

    /// Admits a value that must have a certain type. `what` names it in a mistake.
    pub(super) fn admit_as(&self, value: NodeId, ty: Type, wanted: Use, what: &str) -> Result<()> {
        self.admit(&[value], wanted).and_then(|()| self.require_type(value, ty, what))
    }

    /// Opens a body, which has no arguments yet.
    pub(super) fn begin(
        &mut self,
        kind: BodyKind,
        limit: Option<(NodeId, AtLimit)>,
        initial: &[NodeId],
    ) -> Result<&mut TracedBody> {
        let (id, start, initial) = (BodyId(self.trace.bodies.len()), NodeId(self.trace.graph.len()), initial.to_vec());
        let kinds = self.open_bodies().map(|body| body.kind).chain([kind]);
        limits::nesting(
            kinds.filter(|it| !matches!(it, BodyKind::Sweep(_) | BodyKind::Columns(_))).count(),
            self.line,
        )?;
        let (arguments, condition, next, results) = Default::default();
        self.trace.bodies.push(TracedBody { id, kind, start, limit, initial, arguments, condition, next, results });
        self.open.push(Frame { id, heads: Vec::new(), statements: Vec::new(), variables: Vec::new() });
        self.innermost()
    }

    /// From the outermost in.
    pub(super) fn open_bodies(&self) -> impl DoubleEndedIterator<Item = &TracedBody> {
        self.open.iter().map(|open| &self.trace.bodies[open.id.0])
    }

    pub(super) fn innermost(&mut self) -> Result<&mut TracedBody> {
        let Some(open) = self.open.last() else { return self.refuse("no loop, branch, sweep or column has begun") };
        Ok(&mut self.trace.bodies[open.id.0])
    }

    /// A new block argument of `body`, with the type and the precision of the node that it is `like`.
    pub(super) fn argument(&mut self, body: BodyId, like: NodeId, domain: Domain) -> NodeId {
        let op = Traced::Argument(body, self.trace.graph.len());
        self.add_traced(op, self.type_of(like), domain, self.trace.precision(like))
    }

    /// Refuses `new` values that differ from the `old` in number or in type.
    pub(super) fn require_alike(&self, old: &[NodeId], new: &[NodeId], what: &str) -> Result<()> {
        if old.len() != new.len() {
            return self.refuse(format!("{what} has {} parts, but must have {}", new.len(), old.len()));
        }
        old.iter().zip(new).try_for_each(|(&old, &new)| self.require_type(new, self.type_of(old), what))
    }

    /// Each of `new` in the precision of the one whose place it takes.
    pub(super) fn successors(&mut self, old: &[NodeId], new: &[NodeId], what: &str) -> Result<Vec<NodeId>> {
        self.require_alike(old, new, what)?;
        old.iter().zip(new).map(|(&old, &new)| self.successor(old, new, what)).collect()
    }

    /// Closes the innermost body, which is `body`, and returns a result for each of its next values. The results are on
    /// `domain`, or else where those values are. `wanted` is how the body as a whole uses what it reads from outside.
    pub(super) fn close(&mut self, body: TracedBody, domain: Option<Domain>, wanted: Use) -> Result<Vec<NodeId>> {
        let precision = |(index, &next): (usize, &NodeId)| {
            self.common_precision(&[*body.initial.get(index).unwrap_or(&next), next])
        };
        let precisions: Vec<_> = body.next.iter().enumerate().map(precision).collect::<Result<_>>()?;
        let (id, next, mut results) = (body.id, body.next.clone(), Vec::new());
        self.open.pop();
        self.trace.bodies[id.0] = body;
        for (index, (next, precision)) in next.into_iter().zip(precisions).enumerate() {
            let domain = domain.unwrap_or(self.domain(next));
            results.push(self.add_traced(Traced::Result(id, index), self.type_of(next), domain, precision));
        }
        self.trace.bodies[id.0].results.clone_from(&results);
        self.admit(&results, wanted).map(|()| results)
    }
}
