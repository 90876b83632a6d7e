//! Cuts the graph into values: the nodes that are worth computing once. Everything between them is inlined.
//!
//! ```text
//! p = rho * e;  r = 1 / p;  out = r.at(1) + p.at(-1)
//! r   = 1 / (rho[0] * e[0])          dear and shifted, so a value
//! out = r[1] + rho[-1] * e[-1]       p is cheap, so it is repeated
//! ```

use std::collections::{BTreeSet, HashMap};

use super::expr::{Expr, ExprId};
use super::points::{Injection, PointIndex, at_fixed_points};
use super::regions::{ResultGroup, is_long, refills};
use super::{Value, ValueId, ValueKind, Values};
use crate::graph::{
    Axes, Binary, Bounds, Domain, EdgeRule, Graph, NodeId, Op, Pointwise, Purpose, Reducer, Region, Routine, Type,
    Unary,
};
use crate::plan::{Choices, INLINE_COST, View, accumulator_words};

/// A longer formula is cut, so that kernels can be: compile time grows faster than their length.
const MAX_FORMULA_COST: u32 = 200;

/// A test of one stored value, such as `solid != 0`, is cheaper to repeat at each offset than to keep rows of.
const MASK_COST: u32 = 8;

pub(super) fn lower(routine: &Routine, own_states: usize, view: View, choices: &Choices) -> Values {
    let (graph, sleeps) = (&routine.graph, routine.sleeps());
    let refills = |id: NodeId| refills(graph, id, choices.refill);
    let mut lowering = Lowering::new(routine, own_states, view);
    for (id, usage) in graph.ids().zip(usage(routine, refills)) {
        let expr = lowering.lower(id, refills(id));
        let cost = lowering.values.exprs.cost(expr);
        // Where most tiles sleep, a launch for a cheap scalar would cost more than computing it in each.
        let free = if sleeps { INLINE_COST } else { 0 };
        let is_hoisted_scalar = usage.is_broadcast && graph[id].domain.axes() == Axes::NONE && cost > free;
        let is_repeated = usage.users > 1 || usage.is_shifted || usage.is_broadcast;
        let is_mask = graph[id].ty == Type::Bool && cost <= MASK_COST && lowering.values.exprs.reads(expr).len() == 1;
        let inline_cost = choices.inline_cost.unwrap_or(if is_mask { MASK_COST } else { INLINE_COST });
        let most = if is_repeated { inline_cost.clamp(1, MAX_FORMULA_COST) } else { MAX_FORMULA_COST };
        let is_kept = usage.must_be_value || is_hoisted_scalar || cost > most;
        let expr = if is_kept { lowering.keep(id, expr) } else { expr };
        lowering.lowered.push(expr);
    }
    let handed_on = match &routine.purpose {
        Purpose::Steps { updated, .. } if !sleeps => updated.iter().copied().collect(),
        _ => BTreeSet::new(),
    };
    lowering.with_results(&routine.results, &handed_on)
}

#[derive(Clone, Copy, Default)]
struct Usage {
    users: usize,
    is_shifted: bool,
    is_broadcast: bool,
    must_be_value: bool,
}

fn usage(routine: &Routine, refills: impl Fn(NodeId) -> bool) -> Vec<Usage> {
    let graph = &routine.graph;
    let mut usage = vec![Usage::default(); graph.len()];
    routine.results.iter().for_each(|result| usage[result.0].users += 2);
    for user in graph.ids() {
        let op = &graph[user].op;
        for operand in op.operands() {
            let usage = &mut usage[operand.0];
            usage.users += 1;
            usage.is_shifted |= matches!(op, Op::Shift(_, offset) if *offset != [0; 3]);
            usage.is_broadcast |= graph[operand].domain.axes() != graph[user].domain.axes();
            usage.must_be_value |= matches!(op, Op::Edges(..)) || op.is_nonlocal();
            usage.must_be_value |= refills(user) && !matches!(graph[operand].op, Op::Constant(_));
        }
    }
    // Rows are kept in their narrowest type, and widened as they are read.
    for id in graph.ids() {
        if let Op::Pointwise(Pointwise::Unary(Unary::ToNarrow(Type::I32)), operands) = &graph[id].op {
            usage[operands[0].0].is_shifted |= usage[id.0].is_shifted && graph[operands[0]].ty == Type::U8;
        }
    }
    usage
}

struct Lowering<'a> {
    routine: &'a Routine,
    graph: &'a Graph,
    /// For each node.
    is_at_fixed_points: Vec<bool>,
    values: Values,
    /// For each node so far.
    lowered: Vec<ExprId>,
    /// For each node, in global indices.
    held: Vec<Bounds>,
    /// The first result of each region, by its operands.
    leaders: HashMap<(&'a Region, Vec<ExprId>), ValueId>,
    /// Those of each sweep and column program, which all of its results share.
    inputs: HashMap<&'a [NodeId], Vec<ValueId>>,
    /// Those that were made to be stored. The corners of a sample must all have the same source.
    copies: HashMap<NodeId, ValueId>,
}

impl<'a> Lowering<'a> {
    fn new(routine: &'a Routine, own_states: usize, view: View) -> Self {
        let (exprs, results, sleeping, point_indices, list, resolved) = Default::default();
        let values = Values { view, shape: view.shape(), exprs, results, sleeping, point_indices, list, resolved };
        let (lowered, leaders, inputs, copies) = Default::default();
        let (held, is_at_fixed_points) = (view.subdomain.held(routine), at_fixed_points(routine, own_states));
        Self { routine, graph: &routine.graph, is_at_fixed_points, values, lowered, held, leaders, inputs, copies }
    }

    /// Gives each result memory of its own, which may be that of a state that is `handed_on`.
    fn with_results(mut self, results: &[NodeId], handed_on: &BTreeSet<usize>) -> Values {
        let mut claimed = BTreeSet::new();
        for &result in results {
            let (expr, domain) = (self.lowered[result.0], self.graph[result].domain);
            let can_serve = |id: &ValueId| {
                let value = &self.values[*id];
                let is_ours = match value.kind {
                    ValueKind::State(state) => value.axes != Axes::NONE && handed_on.contains(&state),
                    ValueKind::Formula(_)
                    | ValueKind::Scatter { .. }
                    | ValueKind::Swept { .. }
                    | ValueKind::Columns { .. } => true,
                    _ => false,
                };
                is_ours && (value.axes, value.extent) == (domain.axes(), self.values.view.extent(domain))
            };
            let value = self.plain_read(expr).filter(can_serve).filter(|&value| claimed.insert(value));
            let value = value.unwrap_or_else(|| self.push(result, ValueKind::Formula(expr)));
            self.values.results.push(value);
        }
        self.values
    }

    fn lower(&mut self, id: NodeId, refills: bool) -> ExprId {
        let (graph, view) = (self.graph, self.values.view);
        if let Some(range) = graph.index_range(id) {
            return self.values.exprs.in_range(view.local_range(range));
        }
        let value_of = |node: NodeId| self.plain_read(self.lowered[node.0]).expect("its usage made it a value");
        let exprs_of = |nodes: &[NodeId]| nodes.iter().map(|node| self.lowered[node.0]).collect::<Vec<_>>();
        let kind = match &graph[id].op {
            Op::Constant(word) => return self.values.exprs.add(Expr::Constant(*word), graph[id].ty),
            Op::Index(axis) => return self.global_index(id, *axis),
            Op::Pointwise(op, operands) => {
                let expr = Expr::Apply(*op, exprs_of(operands));
                return self.values.exprs.add(expr, graph[id].ty);
            }
            Op::Region(region, result, operands) => {
                let operands = exprs_of(operands);
                let leader = *self.leaders.entry((region, operands.clone())).or_insert(ValueId(self.values.len()));
                let result_group = ResultGroup { leader, refills, is_long: refills || is_long(graph, id) };
                return self.in_group(id, Expr::Region(region.clone(), *result, operands), result_group);
            }
            Op::Shift(operand, offset) => return self.values.exprs.shifted(self.lowered[operand.0], *offset),
            Op::Parameter(parameter) => ValueKind::Parameter(*parameter),
            Op::State(state) => ValueKind::State(*state),
            Op::Edges(operand, rules) => ValueKind::Edges {
                source: value_of(*operand),
                rules: rules.iter().map(|rule| rule.map_fill(value_of)).collect(),
            },
            Op::Reduce(operand, reducer) => self.reduction(id, *operand, *reducer),
            Op::Slice(operand, _) => self.reduction(id, *operand, Reducer::Max),
            Op::Gather(field, position) => {
                let (over, within) = (graph.extent(*field), view.owned(graph[*field].domain));
                let (position, mut source) = (value_of(*position), self.in_memory(*field));
                if self.is_at_fixed_points[id.0] && matches!(self.values[source].kind, ValueKind::Formula(_)) {
                    source = self.sample(id, source);
                    if !view.subdomain.is_shared(graph, id) {
                        return self.read(source);
                    }
                }
                ValueKind::Gather { source, over, within, position }
            }
            Op::Scatter(field, shares) if self.is_at_fixed_points[id.0] => {
                let (corners, amounts) = shares.iter().map(|&[position, amount]| (position, value_of(amount))).unzip();
                return self.injected(id, *field, corners, amounts);
            }
            Op::Scatter(field, shares) => {
                let shares = shares.iter().map(|pair| pair.map(value_of)).collect();
                ValueKind::Scatter { source: self.copy_of(*field), over: graph.extent(*field), shares }
            }
            Op::Sweep(sweep, result, operands) => {
                let inputs = self.inputs(operands, sweep.body.holds(Type::F32));
                ValueKind::Swept { sweep: sweep.clone(), result: *result, inputs }
            }
            Op::Columns(program, result, operands) => {
                let inputs = self.inputs(operands, program.body.holds(Type::F32));
                ValueKind::Columns { program: program.clone(), result: *result, inputs }
            }
            op => unreachable!("{op:?} is not legal in a flat routine"),
        };
        self.read_new(id, kind)
    }

    /// Makes a value of a region's result. A stage that refills has no sinks, so a copy stands between it and them.
    fn in_group(&mut self, node: NodeId, result: Expr, result_group: ResultGroup) -> ExprId {
        let result = self.values.exprs.add(result, self.graph[node].ty);
        let value = self.push(node, ValueKind::Formula(result));
        self.values.list[value.0].result_group = Some(result_group);
        let read = self.read(value);
        if result_group.refills { self.read_new(node, ValueKind::Formula(read)) } else { read }
    }

    /// All the look-ups that one set of points makes in a field share an index.
    fn sample(&mut self, node: NodeId, source: ValueId) -> ValueId {
        let graph = self.graph;
        let look_up = |id: NodeId| match graph[id].op {
            Op::Gather(field, position) if self.is_at_fixed_points[id.0] => Some(((field, graph[id].domain), position)),
            _ => None,
        };
        let (subject, position) = look_up(node).expect("it is a look-up");
        let corners = Vec::from_iter(graph.ids().filter_map(look_up).filter(|it| it.0 == subject).map(|it| it.1));
        let corner = corners.iter().position(|&it| it == position).expect("it is one of them");
        let index = self.point_index(corners, subject.0);
        // Two nodes may be the same value, whose task would serve only one set of samples.
        let is_twin = |id: &ValueId| {
            matches!(self.values[*id].kind,
            ValueKind::Sample { source: its, index: set, corner: number } if (its, set, number) == (source, index, corner))
        };
        let twin = self.values.ids().find(is_twin);
        twin.unwrap_or_else(|| self.push(node, ValueKind::Sample { source, index, corner }))
    }

    fn injected(&mut self, node: NodeId, field: NodeId, corners: Vec<NodeId>, amounts: Vec<ValueId>) -> ExprId {
        let (index, id) =
            (self.point_index(corners, field), self.push(node, ValueKind::Formula(self.lowered[field.0])));
        let value = &mut self.values.list[id.0];
        value.reads.extend(amounts.iter().map(|&amount| (amount, [0; 3])));
        value.injection = Some(Injection { index, amounts });
        self.read(id)
    }

    fn point_index(&mut self, corners: Vec<NodeId>, field: NodeId) -> usize {
        let (over, all) = (self.graph.extent(field), &mut self.values.point_indices);
        all.iter().position(|it| it.corners == corners && it.over == over).unwrap_or_else(|| {
            all.push(PointIndex::new(
                self.routine,
                corners,
                over,
                self.values.view,
                all.last().map_or(0, PointIndex::end),
            ));
            all.len() - 1
        })
    }

    /// A reduction to a scalar takes the terms of a formula as they are computed.
    fn reduction(&mut self, id: NodeId, operand: NodeId, reducer: Reducer) -> ValueKind {
        let (graph, view, mut source) = (self.graph, self.values.view, self.in_memory(operand));
        if graph[id].domain.axes() == Axes::NONE && !matches!(self.values[source].kind, ValueKind::Formula(_)) {
            source = self.copy_of(operand);
        }
        let over = view.local(view.subdomain.terms(graph, id, self.held[id.0]), graph[operand].domain.axes());
        ValueKind::Reduce { source, reducer, over, words: accumulator_words(graph, id) }
    }

    fn inputs(&mut self, operands: &'a [NodeId], has_singles: bool) -> Vec<ValueId> {
        // The types among the expressions decide the width of vectors.
        if has_singles {
            self.values.exprs.add(Expr::Constant(0), Type::F32);
        }
        if !self.inputs.contains_key(operands) {
            let inputs = operands.iter().map(|&operand| self.in_memory(operand)).collect();
            self.inputs.insert(operands, inputs);
        }
        self.inputs[operands].clone()
    }

    /// A value that equals `node` and can be stored, as a ruled one cannot.
    fn in_memory(&mut self, node: NodeId) -> ValueId {
        let can_be_stored = |value: &ValueId| !matches!(self.values[*value].kind, ValueKind::Edges { .. });
        let known = self.plain_read(self.lowered[node.0]).filter(can_be_stored).or(self.copies.get(&node).copied());
        known.unwrap_or_else(|| {
            let copy = self.copy_of(node);
            *self.copies.entry(node).or_insert(copy)
        })
    }

    fn copy_of(&mut self, node: NodeId) -> ValueId {
        self.push(node, ValueKind::Formula(self.lowered[node.0]))
    }

    fn global_index(&mut self, node: NodeId, axis: usize) -> ExprId {
        let (axes, view) = (self.graph[node].domain.axes(), self.values.view);
        let mut index = self.values.exprs.index_along(axis);
        if view.subdomain.split_among(axes).any(|split| split == axis) {
            let origin = self.read_new(node, ValueKind::Origin(axis));
            index = self.values.exprs.on_integers(Binary::Add, index, origin);
        }
        match self.graph.shape.repeats(axes, axis) {
            true => self.values.exprs.wrapped(index, self.graph.shape.cells[axis], view.reach[axis]),
            false => index,
        }
    }

    /// A read of a value that equals `expr` and has the axes of `node`.
    fn keep(&mut self, node: NodeId, expr: ExprId) -> ExprId {
        let has_axes = |value: ValueId| self.values[value].axes == self.graph[node].domain.axes();
        if self.plain_read(expr).is_some_and(has_axes) { expr } else { self.read_new(node, ValueKind::Formula(expr)) }
    }

    fn plain_read(&self, expr: ExprId) -> Option<ValueId> {
        if let Expr::Read { value, offset: [0, 0, 0], .. } = self.values.exprs[expr] { Some(value) } else { None }
    }

    fn read(&mut self, value: ValueId) -> ExprId {
        let Value { axes, ty, .. } = self.values[value];
        self.values.exprs.add(Expr::Read { value, axes, offset: [0; 3] }, ty)
    }

    fn read_new(&mut self, node: NodeId, kind: ValueKind) -> ExprId {
        let value = self.push(node, kind);
        self.read(value)
    }

    fn push(&mut self, node: NodeId, mut kind: ValueKind) -> ValueId {
        let (graph, view) = (self.graph, self.values.view);
        let in_place = |reads: Vec<ValueId>| reads.into_iter().map(|read| (read, [0; 3])).collect();
        let reads = match &kind {
            ValueKind::State(_) | ValueKind::Parameter(_) | ValueKind::Origin(_) | ValueKind::Arranged { .. } => {
                Vec::new()
            }
            ValueKind::Formula(expr) => self.values.exprs.reads(*expr),
            ValueKind::Swept { inputs, .. } | ValueKind::Columns { inputs, .. } => in_place(inputs.clone()),
            ValueKind::Edges { source, rules } => {
                in_place(rules.iter().filter_map(EdgeRule::fill).chain([*source]).collect())
            }
            ValueKind::Reduce { source, .. } | ValueKind::Sample { source, .. } => in_place(vec![*source]),
            ValueKind::Gather { source, position, .. } => in_place(vec![*source, *position]),
            ValueKind::Scatter { source, shares, .. } => in_place([shares.as_flattened(), &[*source]].concat()),
        };
        // The reads stay, so that every block puts its values into the same order.
        if let ValueKind::Edges { rules, .. } = &mut kind {
            rules.retain(|rule| view.sees(rule));
        }
        let domain = if matches!(kind, ValueKind::Origin(_)) { Domain::SCALAR } else { graph[node].domain };
        let (axes, owned) = (domain.axes(), view.owned(domain));
        let (needed, is_in_memory) =
            (view.local(self.held[node.0], axes), kind.is_nonlocal() || matches!(kind, ValueKind::State(_)));
        let is_dirty_flag = matches!(kind, ValueKind::Reduce { reducer: Reducer::Dirty, .. });
        self.values.list.push(Value {
            ty: graph[node].ty,
            axes,
            extent: view.extent(domain),
            owned,
            held: if is_in_memory { needed } else { owned },
            useful: if is_in_memory { Bounds::EVERYWHERE } else { self.useful(needed, axes) },
            demand: Bounds::EMPTY,
            node,
            is_shared: kind.is_nonlocal() && !is_dirty_flag && view.subdomain.is_shared(graph, node),
            reads,
            result_group: None,
            injection: None,
            kind,
        });
        ValueId(self.values.len() - 1)
    }

    fn useful(&self, needed: Bounds, axes: Axes) -> Bounds {
        let bounded = axes.iter().filter(|&axis| !self.values.shape.repeats(axes, axis));
        let narrow = |all: Bounds, axis: usize| all.with_axis(axis, needed.low[axis], needed.high[axis]);
        if needed.is_empty() { Bounds::EMPTY } else { bounded.fold(Bounds::EVERYWHERE, narrow) }
    }
}
