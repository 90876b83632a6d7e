//! The activity analysis. It marks a point as *dirty* if a step changes a bit of a field there, or uses something there
//! that is *time-varying*: the clock, a reduction, a sweep or a loop of the state, or any state that cannot sleep.
//!
//! Away from dirty points the next step would compute what this one did, so it can be skipped. A field that takes
//! something time-varying at every point cannot sleep, and is then time-varying itself. The other fields still can.
//!
//! Zero times a time-varying scalar, such as the time step, is the same zero while that scalar is finite and keeps its
//! sign. So such a product is dirty only where its other factor is not zero. The step *assumes* the scalar's sign, and
//! fails if that is wrong. The host then takes it again without sleep.

use crate::graph::{
    AXES, Binary, Definition, Domain, EdgeKind, EdgeRule, Graph, Node, NodeId, Op, Pointwise, Reducer, Routine,
    StepResults, Type, Unary,
};

/// The states whose tiles can sleep.
#[derive(Clone, Debug)]
pub(crate) struct Sleepers {
    pub states: Vec<usize>,
    /// The steps in a cycle. A tile must have come to rest in all of them.
    pub cycle: usize,
    /// Whether a step may fail only because of what it assumes.
    pub makes_assumptions: bool,
    /// The hidden states that carry a scalar which is likely to be negative.
    negative_states: Vec<usize>,
    /// The states from this one on hold the results of loops.
    first_hidden: usize,
}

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
    varies: Vec<bool>,
    is_negative: Vec<bool>,
    /// Each is a node that says where a product is dirty, and the scalar `Bool` that must hold for that.
    assumptions: Vec<(NodeId, NodeId)>,
}

impl Sleepers {
    /// The most states that can sleep in every phase of the cycle, or else why none can.
    pub fn find(definition: &Definition, carried: &[NodeId]) -> Result<Self, String> {
        let (graph, cycle) = (&definition.graph, definition.cycle);
        let fields = definition.updates().filter(|&(_, new)| fills_grid(graph, new)).map(|(state, _)| state);
        let first_hidden = definition.states.len() + carried.len();
        let is_negative = guess_signs(graph, &[]);
        let negative = (definition.states.len()..).zip(carried).filter(|(_, node)| is_negative[node.0]);
        let (states, negative_states) = (fields.collect(), negative.map(|(state, _)| state).collect());
        let mut sleepers = Self { states, cycle, makes_assumptions: false, negative_states, first_hidden };
        let (steps, mut reason) = (Vec::from_iter((0..cycle).map(|phase| definition.steps(phase, 1, carried))), None);
        while !sleepers.states.is_empty() {
            let count = sleepers.states.len();
            for step in &steps {
                let marker = sleepers.mark(step);
                for (state, new) in step.purpose.stored(&step.results) {
                    let Dirty::Everywhere(cause) = marker.dirty[new.0] else { continue };
                    if sleepers.states.contains(&state) {
                        let (name, cause) =
                            (&definition.states[state].name, describe(definition, &step.graph[cause].op));
                        reason.get_or_insert(format!("`{name}` depends at every point on {cause}"));
                        sleepers.states.retain(|&other| other != state);
                    }
                }
            }
            if sleepers.states.len() == count {
                let makes_assumptions = steps.iter().any(|step| !sleepers.with_flags(step).1.is_empty());
                return Ok(Self { makes_assumptions, ..sleepers });
            }
        }
        Err(reason.unwrap_or("no step updates a field".to_owned()))
    }

    /// The step, which also computes [dirty flags](Reducer::Dirty) for the sleeping fields and for its `reductions`.
    pub(super) fn add_dirty_flags(&self, mut step: Routine) -> Routine {
        let (mut graph, assumptions) = self.with_flags(&step);
        let results = step.purpose.step_results(&step.results).expect("it is a step");
        let line = graph.line(results.healthy);
        let healthy =
            assumptions.into_iter().fold(results.healthy, |all, it| graph.apply(Binary::And, &[all, it], line));
        step.results = StepResults { healthy, ..results }.to_vec();
        Routine { graph, ..step }.pruned()
    }

    /// The step's graph with its dirty flags, and what those assume.
    fn with_flags(&self, step: &Routine) -> (Graph, Vec<NodeId>) {
        let (old, mut marker, mut roots) = (&step.graph, self.mark(step), Vec::new());
        let fields = step.purpose.stored(&step.results).filter(|(state, _)| self.states.contains(state));
        let terms = marker.reductions(old).into_iter().map(|(_, terms)| (None, terms));
        let mut flags: Vec<(NodeId, Dirty)> = Vec::new();
        for (state, id) in fields.map(|(state, new)| (Some(state), new)).chain(terms) {
            let changes = state.map_or(Dirty::Nowhere, |state| marker.changes(state, id));
            let flag = marker.either(id, changes, marker.dirty[id.0]);
            match flags.iter_mut().find(|(other, _)| old[*other].domain == old[id].domain) {
                Some((_, earlier)) => *earlier = marker.either(id, *earlier, flag),
                None => flags.push((id, flag)),
            }
        }
        for (like, flag) in flags.into_iter().filter(|&(_, flag)| flag != Dirty::Nowhere) {
            let op = Op::Reduce(marker.truth(like, flag), Reducer::Dirty);
            roots.push(marker.graph.add(Node { op, ty: Type::Bool, domain: Domain::SCALAR }, old.line(like)));
        }
        let Marker { graph, assumptions, .. } = marker;
        let is_used = graph.ancestry(&roots, |id| graph[id].op.operands());
        (graph, assumptions.into_iter().filter(|(flag, _)| is_used[flag.0]).map(|(_, assumed)| assumed).collect())
    }

    /// The step's dirty flags, and the reductions whose terms stay the same away from them.
    pub fn reductions(&self, step: &Routine) -> Vec<NodeId> {
        let reductions = self.mark(step).reductions(&step.graph).into_iter().map(|(reduction, _)| reduction);
        reductions.chain(step.dirty_flags()).collect()
    }

    fn mark(&self, step: &Routine) -> Marker {
        let updated: Vec<usize> = step.purpose.stored(&step.results).map(|(state, _)| state).collect();
        let (dirty, varies, assumptions) = Default::default();
        let mut marker = Marker {
            graph: step.graph.clone(),
            dirty,
            varies,
            is_negative: guess_signs(&step.graph, &self.negative_states),
            assumptions,
        };
        for id in step.graph.ids() {
            let op = &step.graph[id].op;
            let (changes, can_sleep) = match *op {
                Op::State(state) => {
                    (updated.contains(&state) || state >= self.first_hidden, self.states.contains(&state))
                }
                // A loop counts as the hidden states that it is cut into.
                Op::Iterate(..) => (true, false),
                _ => (op.operands().iter().any(|operand| marker.varies[operand.0]), !op.is_nonlocal()),
            };
            let dirty = if changes && !can_sleep { Dirty::Everywhere(id) } else { marker.derive(id) };
            marker.varies.push(changes);
            marker.dirty.push(dirty);
        }
        marker
    }
}

fn fills_grid(graph: &Graph, id: NodeId) -> bool {
    graph.shape.is_filled_by(graph[id].domain.axes())
}

fn describe(definition: &Definition, cause: &Op) -> String {
    match cause {
        Op::State(state) if *state < definition.states.len() => format!("`{}`", definition.states[*state].name),
        Op::State(_) | Op::Reduce(..) | Op::Slice(..) => "a reduction or a slice".to_owned(),
        Op::Sweep(..) | Op::Iterate(..) => "a sweep or `iterate`".to_owned(),
        Op::Columns(..) => "`columns`".to_owned(),
        _ => "a set of points".to_owned(),
    }
}

/// Whether each node is likely to be negative, since it is a product with an odd number of minus signs.
fn guess_signs(graph: &Graph, negative_states: &[usize]) -> Vec<bool> {
    graph.forwards(|id, known: &[bool]| match &graph[id].op {
        Op::Constant(word) => word.cast_signed() < 0,
        Op::State(state) => negative_states.contains(state),
        Op::Pointwise(Pointwise::Unary(Unary::Negate), operands) => !known[operands[0].0],
        Op::Pointwise(Pointwise::Unary(Unary::ToF32 | Unary::ToF64), operands) => known[operands[0].0],
        Op::Pointwise(Pointwise::Binary(Binary::Multiply | Binary::Divide), it) => known[it[0].0] != known[it[1].0],
        _ => false,
    })
}

/// New nodes have the domain and the line of the node that they are `like`.
impl Marker {
    /// The reductions of the whole grid to a scalar that are not dirty everywhere, each with its terms.
    fn reductions(&self, graph: &Graph) -> Vec<(NodeId, NodeId)> {
        let with_terms = graph.ids().filter_map(|id| match graph[id].op {
            Op::Reduce(terms, _) | Op::Slice(terms, _) if graph[id].domain == Domain::SCALAR => Some((id, terms)),
            _ => None,
        });
        with_terms
            .filter(|&(_, it)| fills_grid(graph, it) && !matches!(self.dirty[it.0], Dirty::Everywhere(_)))
            .collect()
    }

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
                let arms = if op == Binary::And { [other, Dirty::Nowhere] } else { [Dirty::Nowhere, other] };
                self.chosen(id, guard, arms)
            }
            Op::Pointwise(Pointwise::Binary(Binary::Divide), operands) if ty.is_float() => {
                self.scaled(id, operands[0], operands[1]).unwrap_or_else(|| all(self))
            }
            Op::Pointwise(Pointwise::Binary(Binary::Multiply) | Pointwise::MultiplyAdd, operands) if ty.is_float() => {
                let product =
                    self.scaled(id, operands[0], operands[1]).or_else(|| self.scaled(id, operands[1], operands[0]));
                match product {
                    Some(product) => self.either(id, product, of.get(2).copied().unwrap_or(Dirty::Nowhere)),
                    None => all(self),
                }
            }
            Op::Region(region, result, operands) if !region.is_loop => {
                let (taken, guard) = (all(self), region.body.condition.and_then(|it| region.body[it].op.argument()));
                guard.map_or(taken, |guard| self.chosen(id, operands[guard], [taken, of[result]]))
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

    /// For a `field` that is multiplied or divided by a time-varying `scalar`, if that is what they are. A field that
    /// never changes is not likely to be zero.
    fn scaled(&mut self, like: NodeId, field: NodeId, scalar: NodeId) -> Option<Dirty> {
        let is_time_varying = |id: NodeId| matches!(self.dirty[id.0], Dirty::Everywhere(_));
        if !self.varies[field.0]
            || is_time_varying(field)
            || !is_time_varying(scalar)
            || self.graph[scalar].domain != Domain::SCALAR
        {
            return None;
        }
        let (line, ty, is_negative) = (self.graph.line(like), self.graph[scalar].ty, self.is_negative[scalar.0]);
        let graph = &mut self.graph;
        let [zero, infinity] = [0.0, f64::INFINITY].map(|it| graph.add_scalar(Op::Constant(it.to_bits()), ty, line));
        let size = if is_negative { graph.apply(Unary::Negate, &[scalar], line) } else { scalar };
        let tests = [[zero, size], [size, infinity]].map(|pair| graph.apply(Binary::Less, &pair, line));
        let (assumed, is_zero) =
            (graph.apply(Binary::And, &tests, line), graph.apply(Binary::Equal, &[field, zero], line));
        let flag = self.add(like, Op::Pointwise(Unary::Not.into(), vec![is_zero]));
        self.assumptions.push((flag, assumed));
        Some(self.either(like, Dirty::Where(flag), self.dirty[field.0]))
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

    /// Where the `new` value of a state has other bits than the old.
    fn changes(&mut self, state: usize, new: NodeId) -> Dirty {
        let (ty, line) = (self.graph[new].ty, self.graph.line(new));
        let old = self.graph.add(Node { op: Op::State(state), ..self.graph[new] }, line);
        if ty == Type::Bool {
            return Dirty::Where(self.graph.apply(Binary::Xor, &[old, new], line));
        }
        let is_same =
            self.graph.apply(if ty.is_float() { Binary::Identical } else { Binary::Equal }, &[old, new], line);
        Dirty::Where(self.graph.apply(Unary::Not, &[is_same], line))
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
