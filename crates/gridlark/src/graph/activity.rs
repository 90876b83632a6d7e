//! Says where a step *stirs*: where it changes a bit of a field, or uses something that may change by itself.
//!
//! Away from such points the next step would compute what this one did, so it can be skipped. What changes by itself is
//! *restless*: the clock, any other state that does not fill the grid, and reductions of the state.

use super::{
    AXES, Binary, Definition, Domain, EdgeKind, EdgeRule, Graph, Node, NodeId, Offset, Op, Pointwise, Purpose, Reducer,
    Routine, Type, Unary,
};

/// Where a node's value depends on something restless.
#[derive(Clone, Copy, PartialEq)]
enum Unrest {
    Nowhere,
    /// Where this `Bool` holds.
    Where(NodeId),
    /// On account of this node.
    Everywhere(NodeId),
}

struct Watcher {
    graph: Graph,
    unrest: Vec<Unrest>,
}

impl Definition {
    /// A step that also [stirs](Reducer::Dirty), or else why no part of the grid could ever sleep.
    pub fn with_dirty_flags(&self, step: Routine) -> Result<Routine, String> {
        let Purpose::Steps { updated, .. } = &step.purpose else { unreachable!("only steps sleep") };
        let (old, shape) = (&step.graph, step.graph.shape);
        let fills_grid = |id: NodeId| shape.is_filled_by(old[id].domain.axes());
        let (mut watcher, mut varies) = (Watcher { graph: old.clone(), unrest: Vec::new() }, Vec::<bool>::new());
        for id in old.ids() {
            let op = &old[id].op;
            let is_updated = matches!(op, Op::State(state) if updated.contains(state));
            varies.push(is_updated || op.operands().iter().any(|operand| varies[operand.0]));
            let is_restless = is_updated && !fills_grid(id) || op.is_nonlocal() && varies[id.0];
            let unrest = if is_restless { Unrest::Everywhere(id) } else { watcher.derive(id) };
            watcher.unrest.push(unrest);
        }

        let fields = step.purpose.stored(&step.results).filter(|&(_, new)| fills_grid(new));
        let terms = old.ids().filter(|&id| old[id].domain == Domain::SCALAR).filter_map(|id| match old[id].op {
            Op::Reduce(terms, _) | Op::Slice(terms, _) if fills_grid(terms) => Some((None, terms)),
            _ => None,
        });
        let mut stirs: Vec<(NodeId, Unrest)> = Vec::new();
        for (state, id) in fields.map(|(state, new)| (Some(state), new)).chain(terms) {
            if let Unrest::Everywhere(cause) = watcher.unrest[id.0] {
                let subject = state.map_or("a reduction".to_owned(), |state| format!("`{}`", self.states[state].name));
                return Err(format!("{subject} depends at every point on {}", self.describe(&old[cause].op)));
            }
            let changes = state.map_or(Unrest::Nowhere, |state| watcher.changes(state, id));
            let stir = watcher.either(id, changes, watcher.unrest[id.0]);
            match stirs.iter_mut().find(|(other, _)| old[*other].domain == old[id].domain) {
                Some((_, earlier)) => *earlier = watcher.either(id, *earlier, stir),
                None => stirs.push((id, stir)),
            }
        }
        for (like, stir) in stirs.into_iter().filter(|&(_, stir)| stir != Unrest::Nowhere) {
            let op = Op::Reduce(watcher.truth(like, stir), Reducer::Dirty);
            watcher.graph.add(Node { op, ty: Type::Bool, domain: Domain::SCALAR }, old.line(like));
        }
        let routine = Routine { graph: watcher.graph, ..step.clone() };
        if routine.dirty_flags().next().is_some() {
            Ok(routine.pruned())
        } else {
            Err("no step updates a field".to_owned())
        }
    }

    fn describe(&self, restless: &Op) -> String {
        match restless {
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

    /// No point of a state has a say in results further from it than this.
    pub fn influence(&self) -> Offset {
        let mut distances = vec![[0; AXES]; self.graph.len()];
        for id in self.graph.ids() {
            let op = &self.graph[id].op;
            let own = |axis: usize| match op {
                Op::Shift(_, offset) => offset[axis].abs(),
                // The last node mirrors the last cell but one.
                Op::Edges(_, rules) if rules.iter().any(|rule| rule.axis == axis && rule.fill().is_none()) => 2,
                _ => 0,
            };
            let furthest = |axis: usize| op.operands().iter().map(|it| distances[it.0][axis]).max().unwrap_or(0);
            distances[id.0] = std::array::from_fn(|axis| furthest(axis) + own(axis));
        }
        std::array::from_fn(|axis| distances.iter().map(|distance| distance[axis]).max().unwrap_or(0))
    }
}

/// New nodes have the domain and the line of the node that they are `like`.
impl Watcher {
    fn derive(&mut self, id: NodeId) -> Unrest {
        let Node { op, ty, .. } = self.graph[id].clone();
        let of: Vec<Unrest> = op.operands().iter().map(|operand| self.unrest[operand.0]).collect();
        let is_steady = |k: usize| !matches!(of[k], Unrest::Everywhere(_));
        let all = |watcher: &mut Self| of.iter().fold(Unrest::Nowhere, |all, &it| watcher.either(id, all, it));
        match op {
            _ if of.iter().all(|&unrest| unrest == Unrest::Nowhere) => Unrest::Nowhere,
            Op::Pointwise(Pointwise::Select, operands) => self.chosen(id, operands[0], [of[1], of[2]]),
            Op::Pointwise(Pointwise::Binary(op @ (Binary::And | Binary::Or)), operands) if ty == Type::Bool => {
                let (guard, other) = if is_steady(0) { (operands[0], of[1]) } else { (operands[1], of[0]) };
                self.chosen(
                    id,
                    guard,
                    if op == Binary::And { [other, Unrest::Nowhere] } else { [Unrest::Nowhere, other] },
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
                let unrest = self.truth(operand, of[0]);
                Unrest::Where(self.add(id, Op::Shift(unrest, offset)))
            }
            Op::Edges(operand, rules) if is_steady(0) => {
                let unsigned = |rule: &EdgeRule<NodeId>| match rule.kind {
                    EdgeKind::Mirror { on_point, .. } => {
                        EdgeRule { kind: EdgeKind::Mirror { on_point, negate: false }, ..*rule }
                    }
                    _ => rule.map_fill(|fill| self.truth(fill, self.unrest[fill.0])),
                };
                let (rules, inside) = (rules.iter().map(unsigned).collect(), self.truth(operand, of[0]));
                Unrest::Where(self.add(id, Op::Edges(inside, rules)))
            }
            _ => all(self),
        }
    }

    /// For a node that takes the first of two `arms` where `guard` holds.
    fn chosen(&mut self, like: NodeId, guard: NodeId, arms: [Unrest; 2]) -> Unrest {
        let taken = match arms {
            [Unrest::Nowhere, Unrest::Nowhere] | [Unrest::Everywhere(_), Unrest::Everywhere(_)] => arms[0],
            _ => {
                let [first, second] = arms.map(|arm| self.truth(like, arm));
                Unrest::Where(self.add(like, Op::Pointwise(Pointwise::Select, vec![guard, first, second])))
            }
        };
        self.either(like, self.unrest[guard.0], taken)
    }

    fn either(&mut self, like: NodeId, a: Unrest, b: Unrest) -> Unrest {
        match (a, b) {
            (always @ Unrest::Everywhere(_), _) | (_, always @ Unrest::Everywhere(_)) => always,
            (Unrest::Nowhere, other) | (other, Unrest::Nowhere) => other,
            _ if a == b => a,
            (Unrest::Where(a), Unrest::Where(b)) => {
                Unrest::Where(self.add(like, Op::Pointwise(Pointwise::Binary(Binary::Or), vec![a, b])))
            }
        }
    }

    fn changes(&mut self, state: usize, new: NodeId) -> Unrest {
        let old = self.graph.add(Node { op: Op::State(state), ..self.graph[new].clone() }, self.graph.line(new));
        let ty = self.graph[new].ty;
        let test = match ty {
            Type::Bool => Binary::Xor,
            Type::F64 | Type::F32 => Binary::Identical,
            Type::Int | Type::U8 | Type::U16 | Type::I32 => Binary::Equal,
        };
        let tested = self.add(new, Op::Pointwise(Pointwise::Binary(test), vec![old, new]));
        let negated = Op::Pointwise(Pointwise::Unary(Unary::Not), vec![tested]);
        Unrest::Where(if ty == Type::Bool { tested } else { self.add(new, negated) })
    }

    fn truth(&mut self, like: NodeId, unrest: Unrest) -> NodeId {
        match unrest {
            Unrest::Where(id) if self.graph[id].domain == self.graph[like].domain => id,
            Unrest::Where(id) => self.add(like, Op::Shift(id, [0; AXES])),
            _ => self.add(like, Op::Constant((unrest != Unrest::Nowhere).into())),
        }
    }

    fn add(&mut self, like: NodeId, op: Op) -> NodeId {
        self.graph.add(Node { op, ty: Type::Bool, domain: self.graph[like].domain }, self.graph.line(like))
    }
}
