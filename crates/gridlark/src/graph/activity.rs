//! The activity analysis. It marks a point as *dirty* if a step changes a bit of a field there, or uses something there
//! that is *time-varying*: the clock, any other state that does not fill the grid, or a reduction of the state.
//!
//! Away from dirty points the next step would compute what this one did, so it can be skipped.

use super::{
    AXES, Binary, Definition, Domain, EdgeKind, EdgeRule, Graph, Node, NodeId, Op, Pointwise, Reducer, Routine, Type,
    Unary,
};

/// Where a node's value depends on something time-varying.
#[derive(Clone, Copy, PartialEq)]
enum Dirty {
    Nowhere,
    /// Where this `Bool` holds.
    Where(NodeId),
    /// On account of this node.
    Everywhere(NodeId),
}

struct Marker {
    graph: Graph,
    dirty: Vec<Dirty>,
}

impl Definition {
    /// A step that also computes [dirty flags](Reducer::Dirty), or else why no part of the grid could ever sleep.
    pub fn with_dirty_flags(&self, step: Routine) -> Result<Routine, String> {
        let updated: Vec<usize> = step.purpose.stored(&step.results).map(|(state, _)| state).collect();
        let (old, shape) = (&step.graph, step.graph.shape);
        let fills_grid = |id: NodeId| shape.is_filled_by(old[id].domain.axes());
        let (mut marker, mut varies) = (Marker { graph: old.clone(), dirty: Vec::new() }, Vec::<bool>::new());
        for id in old.ids() {
            let op = &old[id].op;
            let is_updated = matches!(op, Op::State(state) if updated.contains(state));
            varies.push(is_updated || op.operands().iter().any(|operand| varies[operand.0]));
            let is_time_varying = is_updated && !fills_grid(id) || op.is_nonlocal() && varies[id.0];
            let dirty = if is_time_varying { Dirty::Everywhere(id) } else { marker.derive(id) };
            marker.dirty.push(dirty);
        }

        let fields = step.purpose.stored(&step.results).filter(|&(_, new)| fills_grid(new));
        let terms = old.ids().filter(|&id| old[id].domain == Domain::SCALAR).filter_map(|id| match old[id].op {
            Op::Reduce(terms, _) | Op::Slice(terms, _) if fills_grid(terms) => Some((None, terms)),
            _ => None,
        });
        let mut flags: Vec<(NodeId, Dirty)> = Vec::new();
        for (state, id) in fields.map(|(state, new)| (Some(state), new)).chain(terms) {
            if let Dirty::Everywhere(cause) = marker.dirty[id.0] {
                let subject = state.map_or("a reduction".to_owned(), |state| format!("`{}`", self.states[state].name));
                return Err(format!("{subject} depends at every point on {}", self.describe(&old[cause].op)));
            }
            let changes = state.map_or(Dirty::Nowhere, |state| marker.changes(state, id));
            let flag = marker.either(id, changes, marker.dirty[id.0]);
            match flags.iter_mut().find(|(other, _)| old[*other].domain == old[id].domain) {
                Some((_, earlier)) => *earlier = marker.either(id, *earlier, flag),
                None => flags.push((id, flag)),
            }
        }
        for (like, flag) in flags.into_iter().filter(|&(_, flag)| flag != Dirty::Nowhere) {
            let op = Op::Reduce(marker.truth(like, flag), Reducer::Dirty);
            marker.graph.add(Node { op, ty: Type::Bool, domain: Domain::SCALAR }, old.line(like));
        }
        let routine = Routine { graph: marker.graph, ..step.clone() };
        if routine.dirty_flags().next().is_some() {
            Ok(routine.pruned())
        } else {
            Err("no step updates a field".to_owned())
        }
    }

    fn describe(&self, cause: &Op) -> String {
        match cause {
            Op::State(state) => format!("`{}`", self.states[*state].name),
            Op::Reduce(..) | Op::Slice(..) => "a reduction or a slice".to_owned(),
            _ => "a set of points".to_owned(),
        }
    }
}

impl Routine {
    pub fn dirty_flags(&self) -> impl Iterator<Item = NodeId> {
        self.graph.ids().filter(|&id| matches!(self.graph[id].op, Op::Reduce(_, Reducer::Dirty)))
    }
}

/// New nodes have the domain and the line of the node that they are `like`.
impl Marker {
    fn derive(&mut self, id: NodeId) -> Dirty {
        let Node { op, ty, .. } = self.graph[id].clone();
        let of: Vec<Dirty> = op.operands().iter().map(|operand| self.dirty[operand.0]).collect();
        let is_steady = |k: usize| !matches!(of[k], Dirty::Everywhere(_));
        let all = |marker: &mut Self| of.iter().fold(Dirty::Nowhere, |all, &it| marker.either(id, all, it));
        match op {
            _ if of.iter().all(|&dirty| dirty == Dirty::Nowhere) => Dirty::Nowhere,
            Op::Pointwise(Pointwise::Select, operands) => self.chosen(id, operands[0], [of[1], of[2]]),
            Op::Pointwise(Pointwise::Binary(op @ (Binary::And | Binary::Or)), operands) if ty == Type::Bool => {
                let (guard, other) = if is_steady(0) { (operands[0], of[1]) } else { (operands[1], of[0]) };
                self.chosen(
                    id,
                    guard,
                    if op == Binary::And { [other, Dirty::Nowhere] } else { [Dirty::Nowhere, other] },
                )
            }
            Op::Region(region, result, operands) => {
                match region.body.condition.and_then(|it| region.body[it].op.argument()) {
                    Some(guard) if !region.is_loop => {
                        let taken = all(self);
                        self.chosen(id, operands[guard], [taken, of[result]])
                    }
                    _ => all(self),
                }
            }
            Op::Shift(operand, offset) if is_steady(0) => {
                let dirty = self.truth(operand, of[0]);
                Dirty::Where(self.add(id, Op::Shift(dirty, offset)))
            }
            Op::Edges(operand, rules) if is_steady(0) => {
                let unsigned = |rule: &EdgeRule<NodeId>| match rule.kind {
                    EdgeKind::Mirror { on_point, .. } => {
                        EdgeRule { kind: EdgeKind::Mirror { on_point, negate: false }, ..*rule }
                    }
                    _ => rule.map_fill(|fill| self.truth(fill, self.dirty[fill.0])),
                };
                let (rules, inside) = (rules.iter().map(unsigned).collect(), self.truth(operand, of[0]));
                Dirty::Where(self.add(id, Op::Edges(inside, rules)))
            }
            _ => all(self),
        }
    }

    /// For a node that takes the first of two `arms` where `guard` holds.
    fn chosen(&mut self, like: NodeId, guard: NodeId, arms: [Dirty; 2]) -> Dirty {
        let taken = match arms {
            [Dirty::Nowhere, Dirty::Nowhere] | [Dirty::Everywhere(_), Dirty::Everywhere(_)] => arms[0],
            _ => {
                let [first, second] = arms.map(|arm| self.truth(like, arm));
                Dirty::Where(self.add(like, Op::Pointwise(Pointwise::Select, vec![guard, first, second])))
            }
        };
        self.either(like, self.dirty[guard.0], taken)
    }

    fn either(&mut self, like: NodeId, a: Dirty, b: Dirty) -> Dirty {
        match (a, b) {
            (always @ Dirty::Everywhere(_), _) | (_, always @ Dirty::Everywhere(_)) => always,
            (Dirty::Nowhere, other) | (other, Dirty::Nowhere) => other,
            _ if a == b => a,
            (Dirty::Where(a), Dirty::Where(b)) => {
                Dirty::Where(self.add(like, Op::Pointwise(Pointwise::Binary(Binary::Or), vec![a, b])))
            }
        }
    }

    fn changes(&mut self, state: usize, new: NodeId) -> Dirty {
        let old = self.graph.add(Node { op: Op::State(state), ..self.graph[new].clone() }, self.graph.line(new));
        let ty = self.graph[new].ty;
        let test = match ty {
            Type::Bool => Binary::Xor,
            Type::F64 | Type::F32 => Binary::Identical,
            Type::Int | Type::U8 | Type::U16 | Type::I32 => Binary::Equal,
        };
        let tested = self.add(new, Op::Pointwise(Pointwise::Binary(test), vec![old, new]));
        let negated = Op::Pointwise(Pointwise::Unary(Unary::Not), vec![tested]);
        Dirty::Where(if ty == Type::Bool { tested } else { self.add(new, negated) })
    }

    fn truth(&mut self, like: NodeId, dirty: Dirty) -> NodeId {
        match dirty {
            Dirty::Where(id) if self.graph[id].domain == self.graph[like].domain => id,
            Dirty::Where(id) => self.add(like, Op::Shift(id, [0; AXES])),
            _ => self.add(like, Op::Constant((dirty != Dirty::Nowhere).into())),
        }
    }

    fn add(&mut self, like: NodeId, op: Op) -> NodeId {
        self.graph.add(Node { op, ty: Type::Bool, domain: self.graph[like].domain }, self.graph.line(like))
    }
}
