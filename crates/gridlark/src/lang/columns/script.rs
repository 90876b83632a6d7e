//! The statements of the column program that is being written.

use std::ops::Range;

use crate::graph::{
    AXES, AXIS_NAMES, Access, Blame, ColumnsDraft, Domain, Head, Memory, NodeId, Op, Statement, Subscript, Type,
};
use crate::lang::builder::{Builder, Fault, Written};
use crate::lang::limits::{self, MAX_COUNT};
use crate::lang::value::Term;
use crate::lang::{Axis, Bundle, Place};

/// The axis and the length of each index.
type Lengths = Vec<(usize, i64)>;

pub(in crate::lang) struct Script {
    pub(super) draft: ColumnsDraft,
    /// The blocks that are open, each with its statements so far.
    open: Vec<(Head, Vec<Statement>)>,
    /// The arrays that exist: the stand-in, the shape and the depth of each.
    arrays: Vec<(NodeId, Lengths, usize)>,
}

impl Script {
    /// Whether the innermost open block stores to any of the first so many arrays.
    pub(super) fn stores_to_first(&self, arrays: usize) -> bool {
        let mut stores = false;
        Statement::walk(self.open.last().map_or(&[], |(_, body)| body), &mut |statement| {
            stores |= matches!(statement, Statement::Store(Access { memory: Memory::Array(array), .. }, _) if *array < arrays);
        });
        stores
    }
}

pub(super) fn checked_shape(shape: &[usize]) -> Result<Lengths, Fault> {
    let count = shape.iter().fold(1_usize, |count, &length| count.saturating_mul(length));
    if shape.len() > AXES || !(1..=MAX_COUNT).contains(&count) {
        let limits = format!("at most {AXES} indices, and from 1 to {MAX_COUNT} elements");
        return Err(Fault::new(format!("an array or a table has {limits}, so it cannot have the shape {shape:?}")));
    }
    Ok(shape.iter().map(|&length| length as i64).enumerate().collect())
}

impl Builder {
    pub(super) fn open_script(&mut self, local: &[Axis], mask: Option<NodeId>) -> Result<(), Fault> {
        if self.script.is_some() {
            return Err(Fault::new("`columns` cannot be called inside a column"));
        } else if local.contains(&Axis::X) {
            return Err(Fault::new("x cannot be local, since vectors run along it; put the layers along y or z"));
        }
        let mut domain = Place::CELLS.applied_to(Domain::SCALAR, self.graph.shape.rank);
        for &axis in local {
            domain = domain.with_axis(self.axis(axis)?, None);
        }
        let mask = mask.map(|mask| self.broadcast(mask, domain, "the mask of the columns")).transpose()?;
        let (starts, (arrays, results, body)) = (vec![NodeId(self.graph.len())], Default::default());
        let draft = ColumnsDraft { domain, mask, arrays, results, starts, body };
        self.script = Some(Script { draft, open: Vec::new(), arrays: Vec::new() });
        Ok(())
    }

    /// The fields that the `returned` values become.
    pub(super) fn close_script(&mut self, returned: impl Bundle) -> Result<Vec<NodeId>, Fault> {
        let mut stand_ins = self.nodes(returned)?;
        for value in &mut stand_ins {
            let ColumnsDraft { domain, ref results, .. } = self.script()?.draft;
            if !results.contains(value) {
                *value = self.store_result(*value, domain, &[])?;
            }
        }
        let count = stand_ins.len();
        stand_ins.extend(self.make_script_safe()?);
        let (number, draft) = (self.column_drafts.len(), self.script.take().expect("it is open").draft);
        let field = |like: NodeId| {
            let result = draft.results.iter().position(|&it| it == like).expect("it was stored");
            let (ty, domain) = (self.graph[like].ty, self.graph[like].domain);
            self.add_pinned(Written::Columns { draft: number, result }, ty, domain, self.pin(like))
        };
        let mut fields: Vec<NodeId> = stand_ins.into_iter().map(field).collect();
        let (mask, mut failure) = (draft.mask, fields.drain(count..).next());
        self.column_drafts.push(draft);
        if let Some(mask) = mask {
            let failures = [self.failure_of(&[mask])?, self.failure_of_arm(mask, [failure, None])?];
            failure = self.earliest(failures)?;
        }
        self.mark(&fields, failure);
        Ok(fields)
    }

    pub(super) fn open_block(&mut self, head: impl FnOnce(&mut Self) -> Head) -> Result<(), Fault> {
        let (start, head) = (NodeId(self.graph.len()), head(self));
        let script = self.script()?;
        script.draft.starts.push(start);
        script.open.push((head, Vec::new()));
        limits::nesting(script.open.len())
    }

    /// Returns the counter.
    pub(super) fn open_loop(&mut self, (range, is_backwards): (Range<usize>, bool)) -> Result<NodeId, Fault> {
        if range.end > MAX_COUNT {
            return Err(Fault::new(format!("a loop in a column may count up to {MAX_COUNT}, but not {range:?}")));
        }
        let (low, high) = (range.start.min(range.end) as i64, range.end as i64);
        let (mut counter, domain) = (self.constant(Type::Int, 0), self.script()?.draft.domain);
        self.open_block(|builder| {
            counter = builder.stand_in(Op::InColumn, counter, domain);
            Head::For { counter, low, high, is_backwards }
        })?;
        Ok(counter)
    }

    pub(super) fn close_block(&mut self) -> Result<(), Fault> {
        let Script { open, arrays, .. } = self.script()?;
        let (head, body) = open.pop().ok_or_else(|| Fault::new("this block belongs to another column"))?;
        arrays.retain(|&(.., depth)| depth <= open.len());
        self.write(Statement::Block(head, body))
    }

    pub(super) fn write(&mut self, statement: Statement) -> Result<(), Fault> {
        let Script { draft, open, .. } = self.script()?;
        open.last_mut().map_or(&mut draft.body, |(_, body)| body).push(statement);
        Ok(())
    }

    /// Returns the stand-in that names it.
    pub(super) fn declare_array(&mut self, shape: &Lengths, like: NodeId, is_set: bool) -> Result<NodeId, Fault> {
        let name = self.stand_in(Op::InColumn, like, Domain::SCALAR);
        let Script { draft, open, arrays } = self.script()?;
        let number = draft.arrays.len();
        draft.arrays.push((name, shape.iter().map(|&(_, length)| length).product()));
        arrays.push((name, shape.clone(), open.len()));
        self.write(Statement::Declare(number, is_set.then_some(like))).map(|()| name)
    }

    pub(super) fn element(&mut self, array: NodeId, indices: &[Term]) -> Result<Access, Fault> {
        let Script { draft, arrays, .. } = self.script()?;
        let Some((_, shape, _)) = arrays.iter().find(|(name, ..)| *name == array).cloned() else {
            return Err(Fault::new("an array exists only to the end of the column, loop or branch that made it"));
        };
        let number = draft.arrays.iter().position(|&(name, _)| name == array).expect("it was declared");
        self.access(Memory::Array(number), &shape, indices)
    }

    pub(super) fn access(&mut self, memory: Memory, shape: &Lengths, indices: &[Term]) -> Result<Access, Fault> {
        if indices.len() != shape.len() {
            let lengths: Vec<i64> = shape.iter().map(|&(_, length)| length).collect();
            let (wanted, given) = (shape.len(), indices.len());
            return Err(Fault::new(format!(
                "in a column this has the shape {lengths:?}: give {wanted} indices, not {given}"
            )));
        }
        let slots = indices.iter().map(|&index| self.node(index)).collect::<Result<Vec<_>, _>>()?;
        Ok(self.access_at(memory, shape, &slots))
    }

    /// Returns a stand-in for what is loaded, which is `like` another node.
    pub(super) fn load(&mut self, access: Access, like: NodeId) -> Result<NodeId, Fault> {
        let domain = self.script()?.draft.domain;
        let loaded = self.stand_in(Op::InColumn, like, domain);
        self.write(Statement::Load(loaded, access)).map(|()| loaded)
    }

    /// Stores a point of a new result, and returns the stand-in for all of it.
    pub(super) fn store_result(&mut self, value: NodeId, domain: Domain, at: &[NodeId]) -> Result<NodeId, Fault> {
        let (result, shape) = (self.stand_in(Op::InColumn, value, domain), self.local_shape(domain, "a result")?);
        let results = &mut self.script()?.draft.results;
        let memory = Memory::Result(results.len());
        results.push(result);
        self.write(Statement::Store(self.access_at(memory, &shape, at), value)).map(|()| result)
    }

    pub(super) fn profile_domain(&mut self, place: Place) -> Result<Domain, Fault> {
        place.named_axis().map(|axis| self.axis(axis)).transpose()?;
        let Script { draft, open, .. } = self.script()?;
        if !open.is_empty() {
            return Err(Fault::new("every column has the whole of a profile, so none is made in a loop or a branch"));
        }
        let columns = draft.domain;
        let placed = place.applied_to(Domain::SCALAR, self.graph.shape.rank);
        Ok(Domain(std::array::from_fn(|axis| columns.0[axis].or(placed.0[axis]))))
    }

    /// The indices that a value on `domain` has in one column.
    pub(super) fn local_shape(&mut self, domain: Domain, what: &str) -> Result<Lengths, Fault> {
        let columns = self.script()?.draft.domain;
        if domain.join(columns).is_none() {
            let axes: Vec<&str> = columns.axes().iter().map(|axis| AXIS_NAMES[axis]).collect();
            return Err(Fault::new(format!("{what} must be on cells along {}, not on {domain}", axes.join(" and "))));
        }
        let extent = self.graph.shape.extent(domain);
        Ok(domain.axes().without(columns.axes()).iter().map(|axis| (axis, extent.high[axis])).collect())
    }

    fn access_at(&self, memory: Memory, shape: &Lengths, slots: &[NodeId]) -> Access {
        let indices = shape.iter().zip(slots).map(|(&(axis, length), &slot)| Subscript { slot, length, axis });
        Access { memory, indices: indices.collect(), blame: Blame(self.line) }
    }

    pub(super) fn script(&mut self) -> Result<&mut Script, Fault> {
        self.script.as_mut().ok_or_else(|| Fault::new("a column and its arrays exist only inside `columns`"))
    }
}
