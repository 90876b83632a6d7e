//! Cuts the graph into values: the nodes that are worth computing once. Everything between them is inlined.
//!
//! ```text
//! p = rho * e;  r = 1 / p;  out = r.at(1) + p.at(-1)
//! r   = 1 / (rho[0] * e[0])          dear and shifted, so a value
//! out = r[1] + rho[-1] * e[-1]       p is cheap, so it is repeated
//! ```

use std::ops::Index;
use std::sync::Arc;

use super::expr::{Expr, ExprId, Exprs};
use super::ranges::{Resolved, resolve_ranges};
use super::regions::{Tie, is_long, refills};
use super::storage::accumulator_words;
use super::sweeps::Arrangement;
use super::view::View;
use super::{Choices, INLINE_COST};
use crate::graph::{
    Axes, Binary, Bounds, Columns, Domain, EdgeRule, Graph, IndexRange, NodeId, Offset, Op, Pointwise, Purpose,
    Reducer, Routine, Shape, Sweep, Type, Unary, Word, demand_through_edges,
};

/// A longer formula is cut, so that kernels can be: compile time grows faster than their length.
const MAX_FORMULA_COST: u32 = 200;

/// A value reads only older ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ValueId(pub usize);

#[derive(Debug)]
pub(crate) struct Value {
    pub kind: Kind,
    pub ty: Type,
    pub axes: Axes,
    /// As [`View::extent`] gives it. All boxes are in the block's indices.
    pub extent: Bounds,
    pub owned: Bounds,
    /// The points that a state, a reduction or a scatter has in memory. For any other value, those that are owned.
    pub held: Bounds,
    /// No result depends on its points outside this, which is narrow for an arm of a select on an index range.
    pub useful: Bounds,
    pub node: NodeId,
    /// Whether blocks must put their parts of it together.
    pub is_shared: bool,
    pub reads: Vec<(ValueId, Offset)>,
    /// Only the results of regions have one.
    pub tie: Option<Tie>,
}

#[derive(Debug)]
pub(crate) enum Kind {
    State(usize),
    Parameter(usize),
    /// Along one axis, as in [`View`].
    Origin(usize),
    Formula(ExprId),
    Edges {
        source: ValueId,
        rules: Vec<EdgeRule<ValueId>>,
    },
    /// Combines the points `over` along the axes that this value lacks. A slice is the maximum of one point.
    Reduce {
        source: ValueId,
        reducer: Reducer,
        over: Bounds,
        /// The size of an accumulator.
        words: usize,
    },
    /// Each `position` counts through the global points `over`, of which the block looks up those `within` its part.
    Gather {
        source: ValueId,
        over: Bounds,
        within: Bounds,
        position: ValueId,
    },
    /// Adds amounts at positions, in the memory of `source`, which nothing else reads.
    Scatter {
        source: ValueId,
        over: Bounds,
        shares: Vec<[ValueId; 2]>,
    },
    /// One result of a sweep. Its inputs are in memory.
    Swept {
        sweep: Arc<Sweep>,
        result: usize,
        inputs: Vec<ValueId>,
    },
    /// One result of a column program. Its inputs are in memory.
    Columns {
        program: Arc<Columns>,
        result: usize,
        inputs: Vec<ValueId>,
    },
    /// A copy of a field for sweeps, which is made once kernels are known. It is one of `width` in the memory of `holder`.
    Arranged {
        arrangement: Arrangement,
        holder: ValueId,
        place: usize,
        width: usize,
    },
}

impl Kind {
    /// Whether it needs the whole of what it reads before it can give a point.
    pub fn ends_pass(&self) -> bool {
        matches!(
            self,
            Self::Reduce { .. }
                | Self::Gather { .. }
                | Self::Scatter { .. }
                | Self::Swept { .. }
                | Self::Columns { .. }
        )
    }
}

#[derive(Debug)]
pub(crate) struct Values {
    pub view: View,
    /// As the block sees it.
    pub shape: Shape,
    pub exprs: Exprs,
    /// Each has memory of its own. A field that a step hands from one state to another keeps the memory it has,
    /// unless tiles may sleep.
    pub results: Vec<ValueId>,
    list: Vec<Value>,
    /// For each formula.
    resolved: Vec<Option<Resolved>>,
    /// For each node, in global indices.
    held: Vec<Bounds>,
}

/// Fields of one format have one layout and size, so their buffers can change places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Format {
    pub axes: Axes,
    /// `Real` stands for every type that takes a word.
    pub element: Type,
    /// The fields that lie side by side at each point.
    pub width: usize,
}

impl Format {
    pub fn new(axes: Axes, ty: Type) -> Self {
        Self { axes, element: if element_bytes(ty) == size_of::<Word>() { Type::Real } else { ty }, width: 1 }
    }

    pub fn element_bytes(self) -> usize {
        element_bytes(self.element)
    }
}

pub(super) fn element_bytes(ty: Type) -> usize {
    match ty {
        Type::Real | Type::Int | Type::Bool => 8,
        Type::Single | Type::I32 => 4,
        Type::U16 => 2,
        Type::U8 => 1,
    }
}

pub(super) fn cut_into_values(routine: &Routine, view: View, choices: &Choices) -> Values {
    let stirs = routine.stirs().next().is_some();
    let inline_cost = choices.inline_cost.unwrap_or(INLINE_COST);
    let refills = |id: NodeId| refills(&routine.graph, id, choices.refill);
    let (graph, shape, held) = (&routine.graph, view.portion.open_shape(), view.portion.held(routine));
    let (exprs, results, list, resolved) = Default::default();
    let mut values = Values { view, shape, exprs, results, list, resolved, held };
    let mut lowered: Vec<ExprId> = Vec::with_capacity(graph.len());
    for (id, usage) in graph.ids().zip(usage(routine, refills)) {
        let mut expr = values.lower(graph, id, &lowered);
        if let Op::Region(..) = graph[id].op {
            expr = values.tie(graph, id, expr, refills(id));
        }
        let cost = values.exprs.cost(expr);
        // Where most tiles sleep, a launch for a cheap scalar would cost more than computing it in each.
        let free = if stirs { INLINE_COST } else { 0 };
        let is_hoisted_scalar = usage.is_broadcast && graph[id].domain.axes() == Axes::NONE && cost > free;
        let is_repeated = usage.users > 1 || usage.is_shifted || usage.is_broadcast;
        let most = if is_repeated { inline_cost.clamp(1, MAX_FORMULA_COST) } else { MAX_FORMULA_COST };
        let is_kept = usage.must_be_value || is_hoisted_scalar || cost > most;
        lowered.push(if is_kept { values.keep(graph, id, expr) } else { expr });
    }
    for &result in &routine.results {
        let expr = lowered[result.0];
        let is_unclaimed = |value: &ValueId| {
            let is_ours = match (&values[*value].kind, &routine.purpose) {
                (Kind::State(state), Purpose::Steps { updated, .. }) => {
                    values[*value].axes != Axes::NONE && updated.contains(state) && !stirs
                }
                (kind, _) => {
                    matches!(kind, Kind::Formula(_) | Kind::Scatter { .. } | Kind::Swept { .. } | Kind::Columns { .. })
                }
            };
            is_ours
                && (values[*value].axes, values[*value].extent)
                    == (graph[result].domain.axes(), view.extent(graph[result].domain))
                && !values.results.contains(value)
        };
        let value = values.plain_read(expr).filter(is_unclaimed);
        let value = value.unwrap_or_else(|| values.push(graph, result, Kind::Formula(expr)));
        values.results.push(value);
    }
    values.resolved = resolve_ranges(&values.list, &mut values.exprs, view.cells());
    values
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
            usage.must_be_value |= matches!(op, Op::Edges(..)) || op.ends_pass();
            usage.must_be_value |= refills(user) && !matches!(graph[operand].op, Op::Constant(_));
        }
    }
    usage
}

impl Values {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = ValueId> + use<> {
        (0..self.len()).map(ValueId)
    }

    /// The axis that workers walk along.
    pub fn walk(&self) -> usize {
        self.shape.walk()
    }

    /// What a formula comes to away from the walls.
    pub fn resolved(&self, id: ValueId) -> Resolved {
        self.resolved[id.0].expect("it is a formula")
    }

    /// What it costs to compute a point of `id` from the values that it reads.
    pub fn cost(&self, id: ValueId) -> u32 {
        if let Kind::Formula(expr) = self[id].kind { self.exprs.cost(expr) } else { 0 }
    }

    /// What each value costs away from the walls, where some are not needed at all.
    pub fn resolved_costs(&self) -> Vec<u32> {
        let (mut is_needed, mut costs) = (vec![false; self.len()], vec![0; self.len()]);
        self.results.iter().for_each(|result| is_needed[result.0] = true);
        for id in self.ids().rev() {
            let reads = match self.resolved[id.0] {
                _ if !is_needed[id.0] => continue,
                Some(Resolved { expr, .. }) => {
                    costs[id.0] = self.exprs.cost(expr);
                    &self.exprs.reads(expr)
                }
                None => &self[id].reads,
            };
            reads.iter().for_each(|(read, _)| is_needed[read.0] = true);
        }
        costs
    }

    /// How a value is reduced, if it is.
    pub fn reducer(&self, id: ValueId) -> Option<Reducer> {
        if let Kind::Reduce { reducer, .. } = self[id].kind { Some(reducer) } else { None }
    }

    /// Whether it is a reduction with a kernel of its own, which finds its terms in memory. Any other takes them as they
    /// are computed.
    pub fn collapses(&self, id: ValueId) -> bool {
        self.reducer(id).is_some_and(|reducer| self[id].axes != Axes::NONE || matches!(reducer, Reducer::Tree(_)))
    }

    /// The states that fill the grid and that steps update, each with its new value.
    pub fn new_fields<'a>(&'a self, purpose: &'a Purpose) -> impl Iterator<Item = (usize, ValueId)> + 'a {
        let updated = if let Purpose::Steps { updated, .. } = purpose { &updated[..] } else { &[] };
        let results = updated.iter().copied().zip(self.results.iter().skip(2).copied());
        results.filter(|&(_, new)| self.shape.is_filled_by(self[new].axes))
    }

    /// The results that steps record, each with the number of recorded words before it.
    pub fn records(&self, purpose: &Purpose) -> impl Iterator<Item = (ValueId, usize)> {
        let first = if let Purpose::Steps { updated, .. } = purpose { 2 + updated.len() } else { self.results.len() };
        self.results[first..]
            .iter()
            .scan(0, |column, &id| Some((id, std::mem::replace(column, *column + self[id].extent.count()))))
    }

    /// The value whose memory `id` lies in.
    pub fn holder(&self, id: ValueId) -> ValueId {
        if let Kind::Scatter { source: holder, .. } | Kind::Arranged { holder, .. } = self[id].kind {
            holder
        } else {
            id
        }
    }

    pub fn format(&self, id: ValueId) -> Format {
        let width = if let Kind::Arranged { width, .. } = self[id].kind { width } else { 1 };
        Format { width, ..Format::new(self[id].axes, self[id].ty) }
    }

    /// One for each of `fields`, which have one format.
    pub fn arranged_copies(&mut self, fields: &[ValueId], arrangement: Arrangement) -> Vec<ValueId> {
        let (first, width) = (self.len(), if arrangement == Arrangement::Structures { fields.len() } else { 1 });
        for (number, &field) in fields.iter().enumerate() {
            let kind = Kind::Arranged {
                arrangement,
                holder: ValueId(first + number / width * width),
                place: number % width,
                width,
            };
            self.list.push(Value { kind, reads: Vec::new(), held: self[field].owned, ..self[field] });
            self.resolved.push(None);
        }
        self.ids().skip(first).collect()
    }

    /// The memory that the owned points of `id` take.
    pub fn bytes(&self, id: ValueId) -> f64 {
        self.bytes_in(id, self[id].owned)
    }

    pub fn bytes_in(&self, id: ValueId, bounds: Bounds) -> f64 {
        bounds.wide_count() as f64 * element_bytes(self[id].ty) as f64
    }

    /// The memory that a reduction or a slice reads and writes.
    pub fn collapsed_bytes(&self, id: ValueId) -> f64 {
        let Kind::Reduce { source, over, .. } = self[id].kind else { return 0.0 };
        self.bytes(id) + self.bytes_in(source, over)
    }

    /// The box on which each value is needed. Along a periodic axis that is one whole period.
    pub fn demand(&self) -> Vec<Bounds> {
        let mut wanted = vec![Bounds::EMPTY; self.len()];
        self.results.iter().for_each(|&result| wanted[result.0] = self[result].owned);
        for id in self.ids().rev() {
            wanted[id.0] = wanted[id.0].overlap(self[id].useful);
            let own = wanted[id.0];
            let mut demand = |read: ValueId, bounds: Bounds| {
                let axes = self[read].axes;
                wanted[read.0] = wanted[read.0].hull(self.shape.wrap(bounds.projected(axes), axes));
            };
            match &self[id].kind {
                Kind::Edges { source, rules } => {
                    let inside = demand_through_edges(rules, self[id].extent, own, &mut demand);
                    demand(*source, inside);
                }
                Kind::Reduce { source, over, .. } => demand(*source, *over),
                Kind::Swept { inputs, .. } => inputs.iter().for_each(|&input| demand(input, self[id].owned)),
                Kind::Columns { inputs, .. } => inputs.iter().for_each(|&input| {
                    demand(input, self.view.portion.in_columns(self[input].extent, self[input].axes, self[id].held));
                }),
                Kind::Gather { source, within, position, .. } => {
                    demand(*source, *within);
                    demand(*position, self[id].extent);
                }
                Kind::Scatter { source, shares, .. } => {
                    demand(*source, self[id].held);
                    shares.iter().flatten().for_each(|&share| demand(share, self[share].owned));
                }
                _ => self[id].reads.iter().for_each(|&(read, offset)| demand(read, own.shifted(offset))),
            }
        }
        wanted
    }

    fn lower(&mut self, graph: &Graph, id: NodeId, lowered: &[ExprId]) -> ExprId {
        if let Some(range) = graph.index_range(id) {
            return self.in_range(self.view.local_range(range));
        }
        let value_of = |node: NodeId| self.plain_read(lowered[node.0]).expect("its usage made it a value");
        let kind = match &graph[id].op {
            Op::Constant(word) => return self.exprs.add(Expr::Constant(*word), graph[id].ty),
            Op::Index(axis) => return self.index_along(graph, id, *axis),
            Op::Pointwise(op, operands) => {
                let operands = operands.iter().map(|operand| lowered[operand.0]).collect();
                return self.exprs.add(Expr::Apply(*op, operands), graph[id].ty);
            }
            Op::Region(region, result, operands) => {
                let operands = operands.iter().map(|operand| lowered[operand.0]).collect();
                return self.exprs.add(Expr::Region(region.clone(), *result, operands), graph[id].ty);
            }
            Op::Shift(operand, offset) => return self.exprs.shifted(lowered[operand.0], *offset),
            Op::Parameter(parameter) => Kind::Parameter(*parameter),
            Op::State(state) => Kind::State(*state),
            Op::Edges(operand, rules) => Kind::Edges {
                source: value_of(*operand),
                rules: rules.iter().map(|rule| rule.map_fill(value_of)).collect(),
            },
            Op::Reduce(operand, reducer) => self.reduction(graph, id, *operand, lowered[operand.0], *reducer),
            Op::Slice(operand, _) => self.reduction(graph, id, *operand, lowered[operand.0], Reducer::Max),
            Op::Gather(field, position) => {
                let (over, position) = (graph.extent(*field), value_of(*position));
                let within = self.view.owned(graph[*field].domain);
                Kind::Gather { source: self.in_memory(graph, *field, lowered[field.0]), over, within, position }
            }
            Op::Scatter(field, shares) => {
                let shares = shares.iter().map(|pair| pair.map(value_of)).collect();
                let source = self.push(graph, *field, Kind::Formula(lowered[field.0]));
                Kind::Scatter { source, over: graph.extent(*field), shares }
            }
            Op::Sweep(sweep, result, operands) => {
                let inputs = self.inputs(graph, operands, lowered, sweep.holds(Type::Single));
                Kind::Swept { sweep: sweep.clone(), result: *result, inputs }
            }
            Op::Columns(program, result, operands) => {
                let inputs = self.inputs(graph, operands, lowered, program.types.contains(&Type::Single));
                Kind::Columns { program: program.clone(), result: *result, inputs }
            }
            Op::Cycle(_) | Op::Argument(_) | Op::Earlier(..) | Op::Iterate(..) | Op::Carried(_) | Op::InColumn(_) => {
                unreachable!("no routine that is planned holds these")
            }
        };
        let value = self.push(graph, id, kind);
        self.read(value)
    }

    /// Makes a value of a region's result. A stage that refills has no sinks, so a copy stands between it and them.
    fn tie(&mut self, graph: &Graph, node: NodeId, result: ExprId, refills: bool) -> ExprId {
        let value = self.push(graph, node, Kind::Formula(result));
        let is_sibling = |other: &ValueId| match (&self[*other].kind, &self.exprs[result]) {
            (Kind::Formula(other), Expr::Region(region, _, operands)) => {
                matches!(&self.exprs[*other], Expr::Region(its, _, theirs) if theirs == operands && its == region)
            }
            _ => false,
        };
        let is_long = refills || is_long(graph, node);
        self.list[value.0].tie = self.ids().find(is_sibling).map(|leader| Tie { leader, refills, is_long });
        let read = self.read(value);
        let value = if refills { self.push(graph, node, Kind::Formula(read)) } else { value };
        self.read(value)
    }

    /// A reduction to a scalar takes the terms of a formula as they are computed.
    fn reduction(&mut self, graph: &Graph, id: NodeId, operand: NodeId, terms: ExprId, reducer: Reducer) -> Kind {
        let mut source = self.in_memory(graph, operand, terms);
        if graph[id].domain.axes() == Axes::NONE && !matches!(self[source].kind, Kind::Formula(_)) {
            source = self.push(graph, operand, Kind::Formula(terms));
        }
        let terms = self.view.portion.terms(graph, id, self.held[id.0]);
        let over = self.view.local(terms, graph[operand].domain.axes());
        Kind::Reduce { source, reducer, over, words: accumulator_words(graph, id) }
    }

    /// The operands of a sweep or a column program, which all of its results share.
    fn inputs(&mut self, graph: &Graph, operands: &[NodeId], lowered: &[ExprId], has_singles: bool) -> Vec<ValueId> {
        // The types among the expressions decide the width of vectors.
        if has_singles {
            self.exprs.add(Expr::Constant(0), Type::Single);
        }
        let sibling = self.list.iter().find_map(|value| match &value.kind {
            Kind::Swept { inputs, .. } | Kind::Columns { inputs, .. }
                if graph[value.node].op.operands() == operands =>
            {
                Some(inputs.clone())
            }
            _ => None,
        });
        sibling.unwrap_or_else(|| operands.iter().map(|&it| self.in_memory(graph, it, lowered[it.0])).collect())
    }

    /// A value that equals `expr` and can be stored, as a ruled one cannot.
    fn in_memory(&mut self, graph: &Graph, node: NodeId, expr: ExprId) -> ValueId {
        let value = self.plain_read(expr).filter(|&value| !matches!(self[value].kind, Kind::Edges { .. }));
        value.unwrap_or_else(|| self.push(graph, node, Kind::Formula(expr)))
    }

    fn index_along(&mut self, graph: &Graph, node: NodeId, axis: usize) -> ExprId {
        let axes = graph[node].domain.axes();
        let mut index = self.exprs.add(Expr::Index { axis, offset: 0 }, Type::Int);
        if self.view.portion.split_among(axes).any(|split| split == axis) {
            let origin = self.push(graph, node, Kind::Origin(axis));
            let operands = vec![index, self.read(origin)];
            index = self.exprs.add(Expr::Apply(Pointwise::Binary(Binary::Add), operands), Type::Int);
        }
        if !graph.shape.repeats(axes, axis) {
            return index;
        }
        let (cells, exprs) = (self.shape.cells[axis], &mut self.exprs);
        let [zero, period] = [0, cells].map(|constant| exprs.add(Expr::Constant(constant as Word), Type::Int));
        let mut apply = |op: Binary, right: ExprId, left: ExprId| {
            let ty = if op == Binary::Less { Type::Bool } else { Type::Int };
            exprs.add(Expr::Apply(Pointwise::Binary(op), vec![left, right]), ty)
        };
        if self.view.reach[axis] > cells {
            return [Binary::Remainder, Binary::Add, Binary::Remainder]
                .into_iter()
                .fold(index, |it, op| apply(op, period, it));
        }
        // No vector unit divides integers, and no read goes beyond the next period.
        let [is_below, is_before_end] = [zero, period].map(|end| apply(Binary::Less, end, index));
        let [raised, lowered] = [Binary::Add, Binary::Subtract].map(|op| apply(op, period, index));
        let upper = exprs.add(Expr::Apply(Pointwise::Select, vec![is_before_end, index, lowered]), Type::Int);
        exprs.add(Expr::Apply(Pointwise::Select, vec![is_below, raised, upper]), Type::Int)
    }

    /// Every test takes the form `index < constant`, which is what [`resolve_ranges`] looks for.
    fn in_range(&mut self, IndexRange { axis, low, high }: IndexRange) -> ExprId {
        let exprs = &mut self.exprs;
        let mut is_below = |end: i64| {
            let operands =
                [Expr::Index { axis, offset: 0 }, Expr::Constant(end as Word)].map(|it| exprs.add(it, Type::Int));
            exprs.add(Expr::Apply(Pointwise::Binary(Binary::Less), operands.into()), Type::Bool)
        };
        let (too_low, low_enough) = (low.map(&mut is_below), high.map(is_below));
        let high_enough =
            too_low.map(|test| exprs.add(Expr::Apply(Pointwise::Unary(Unary::Not), vec![test]), Type::Bool));
        let both = |a, b| exprs.add(Expr::Apply(Pointwise::Binary(Binary::And), vec![a, b]), Type::Bool);
        high_enough.into_iter().chain(low_enough).reduce(both).expect("a range has an end")
    }

    /// A read of a value that equals `expr` and has the axes of `node`.
    fn keep(&mut self, graph: &Graph, node: NodeId, expr: ExprId) -> ExprId {
        if self.plain_read(expr).is_some_and(|value| self[value].axes == graph[node].domain.axes()) {
            return expr;
        }
        let value = self.push(graph, node, Kind::Formula(expr));
        self.read(value)
    }

    fn plain_read(&self, expr: ExprId) -> Option<ValueId> {
        if let Expr::Read { value, offset: [0, 0, 0], .. } = self.exprs[expr] { Some(value) } else { None }
    }

    fn read(&mut self, value: ValueId) -> ExprId {
        self.exprs.add(Expr::Read { value, axes: self[value].axes, offset: [0; 3] }, self[value].ty)
    }

    fn push(&mut self, graph: &Graph, node: NodeId, mut kind: Kind) -> ValueId {
        let reads = match &kind {
            Kind::State(_) | Kind::Parameter(_) | Kind::Origin(_) | Kind::Arranged { .. } => Vec::new(),
            Kind::Swept { inputs, .. } | Kind::Columns { inputs, .. } => {
                inputs.iter().map(|&input| (input, [0; 3])).collect()
            }
            Kind::Formula(expr) => self.exprs.reads(*expr),
            Kind::Edges { source, rules } => {
                rules.iter().filter_map(EdgeRule::fill).chain([*source]).map(|read| (read, [0; 3])).collect()
            }
            Kind::Reduce { source, .. } => vec![(*source, [0; 3])],
            Kind::Gather { source, position, .. } => vec![(*source, [0; 3]), (*position, [0; 3])],
            Kind::Scatter { source, shares, .. } => {
                shares.iter().flatten().chain([source]).map(|&read| (read, [0; 3])).collect()
            }
        };
        // The reads stay, so that every block puts its values into the same order.
        if let Kind::Edges { rules, .. } = &mut kind {
            rules.retain(|rule| self.view.sees(rule));
        }
        let domain = if matches!(kind, Kind::Origin(_)) { Domain::SCALAR } else { graph[node].domain };
        let (axes, extent, owned) = (domain.axes(), self.view.extent(domain), self.view.owned(domain));
        let is_in_memory = kind.ends_pass() || matches!(kind, Kind::State(_));
        let held = if is_in_memory { self.view.local(self.held[node.0], axes) } else { owned };
        let useful = if is_in_memory { Bounds::EVERYWHERE } else { self.useful(node, axes) };
        let is_stir = matches!(kind, Kind::Reduce { reducer: Reducer::Stir, .. });
        let is_shared = kind.ends_pass() && !is_stir && self.view.portion.is_shared(graph, node);
        let ty = graph[node].ty;
        self.list.push(Value { kind, ty, axes, extent, owned, held, useful, node, is_shared, reads, tie: None });
        ValueId(self.list.len() - 1)
    }

    fn useful(&self, node: NodeId, axes: Axes) -> Bounds {
        let needed = self.view.local(self.held[node.0], axes);
        let bounded = axes.iter().filter(|&axis| !self.shape.repeats(axes, axis));
        let narrow = |all: Bounds, axis: usize| all.with_axis(axis, needed.low[axis], needed.high[axis]);
        if needed.is_empty() { Bounds::EMPTY } else { bounded.fold(Bounds::EVERYWHERE, narrow) }
    }
}

impl Index<ValueId> for Values {
    type Output = Value;

    fn index(&self, id: ValueId) -> &Value {
        &self.list[id.0]
    }
}
