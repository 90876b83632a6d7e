//! Does integer arithmetic in 32 bits where that provably gives the same, which doubles the lanes of a vector.
//!
//! ```text
//! ToNarrow(ToInt(a) + ToInt(b))        a and b are bytes, so their sum lies in 0..=510
//! ToNarrow(I32(a) + I32(b))
//! ```
//!
//! Only narrow states bound their values, so a routine that has none is left alone.

use crate::graph::{Binary, Domain, Graph, Interval, Node, NodeId, Op, Pointwise, Routine, Type, Unary};

/// Holds every value that a node can have, none of which is NaN.
#[derive(Clone, Copy, Debug)]
struct RealInterval(f64, f64);

pub(super) fn narrow_integers(routine: Routine) -> Routine {
    let old = &routine.graph;
    if !old.ids().any(|id| old[id].ty.is_narrow()) {
        return routine;
    }
    let (mut new, mut intervals, mut copies) = (Graph::new(old.shape), Vec::new(), Vec::<NodeId>::new());
    for id in old.ids() {
        intervals.push(interval(old, id, &intervals));
        let is_narrow = |id: NodeId| old[id].ty == Type::Int && intervals[id.0].is_some_and(RealInterval::fits);
        let Node { op, ty, domain } = &old[id];
        if let Some(stored) = ruled_in_storage(old, op, intervals[id.0]) {
            let rules = op.map_operands(|operand| match operand == op.operands()[0] {
                true => copies[stored.0],
                false => converted(&mut new, copies[operand.0], old[stored].ty),
            });
            let ruled = new.add(Node { op: rules, ty: old[stored].ty, domain: *domain }, old.line(id));
            copies.push(converted(&mut new, ruled, Type::I32));
            continue;
        }
        let narrows = domain != &Domain::SCALAR
            && has_narrow_form(old, op)
            && op.operands().into_iter().chain([id]).all(|it| old[it].ty != Type::Int || is_narrow(it));
        let op = op.map_operands(|operand| {
            let wanted = if narrows && is_narrow(operand) { Type::I32 } else { old[operand].ty };
            converted(&mut new, copies[operand.0], wanted)
        });
        let ty = if narrows && *ty == Type::Int { Type::I32 } else { *ty };
        copies.push(new.add(Node { op: shortened(&new, op, ty), ty, domain: *domain }, old.line(id)));
    }
    let results = routine.results.iter().map(|result| converted(&mut new, copies[result.0], old[*result].ty)).collect();
    Routine { graph: new, results, ..routine }.pruned()
}

/// The narrow value that edge rules can go on instead of its widened form, which then needs no rows of its own.
fn ruled_in_storage(graph: &Graph, op: &Op, interval: Option<RealInterval>) -> Option<NodeId> {
    let Op::Edges(operand, _) = op else { return None };
    let Op::Pointwise(Pointwise::Unary(Unary::ToInt), stored) = &graph[*operand].op else { return None };
    let (range, RealInterval(least, most)) = (graph[stored[0]].ty.narrow_range()?, interval?);
    (range.contains(&(least as i64)) && range.contains(&(most as i64))).then_some(stored[0])
}

/// Comparisons and conversions have one too, for their operands.
fn has_narrow_form(graph: &Graph, op: &Op) -> bool {
    match op {
        Op::Pointwise(Pointwise::Binary(Binary::Divide | Binary::Remainder), _) => false,
        Op::Pointwise(Pointwise::Binary(Binary::ShiftLeft | Binary::ShiftRight), operands) => {
            matches!(graph[operands[1]].op, Op::Constant(0..32))
        }
        _ => matches!(op, Op::Pointwise(..) | Op::Shift(..) | Op::Edges(..)),
    }
}

fn converted(graph: &mut Graph, id: NodeId, ty: Type) -> NodeId {
    if graph[id].ty == ty {
        return id;
    }
    let conversion = if ty == Type::Int { Unary::ToInt } else { Unary::ToNarrow(ty) };
    let op = Op::Pointwise(Pointwise::Unary(conversion), vec![id]);
    graph.add(Node { op, ty, domain: graph[id].domain }, graph.line(id))
}

/// Leaves out the detours through 64 bits. A double holds any `I32`, so rounding that directly is the same.
fn shortened(graph: &Graph, op: Op, ty: Type) -> Op {
    let Op::Pointwise(Pointwise::Unary(unary), operands) = &op else { return op };
    match (unary, &graph[operands[0]].op) {
        (Unary::ToInt, _) if ty == Type::I32 => Op::Pointwise(Pointwise::Unary(Unary::ToNarrow(ty)), operands.clone()),
        (Unary::ToF32, Op::Pointwise(Pointwise::Unary(Unary::ToF64), ints)) if graph[ints[0]].ty == Type::I32 => {
            Op::Pointwise(Pointwise::Unary(Unary::ToF32), ints.clone())
        }
        _ => op,
    }
}

/// Scalars other than constants get none, since they live in whole words.
fn interval(graph: &Graph, id: NodeId, intervals: &[Option<RealInterval>]) -> Option<RealInterval> {
    let Node { op, ty, domain } = &graph[id];
    let interval = match op {
        _ if ty.is_narrow() => {
            ty.narrow_range().map(|range| RealInterval(*range.start() as f64, *range.end() as f64))?
        }
        Op::Constant(word) if *ty == Type::Int => RealInterval(word.cast_signed() as f64, word.cast_signed() as f64),
        _ if *domain == Domain::SCALAR => return None,
        Op::Shift(operand, _) => intervals[operand.0]?,
        Op::Edges(operand, rules) => {
            rules.iter().rev().try_fold(intervals[operand.0]?, |inner, rule| match rule.fill() {
                Some(fill) => Some(inner.hull(intervals[fill.0]?)),
                None => Some(if rule.negates() { inner.hull(inner.negated()) } else { inner }),
            })?
        }
        Op::Pointwise(Pointwise::Select, operands) => intervals[operands[1].0]?.hull(intervals[operands[2].0]?),
        Op::Pointwise(Pointwise::Unary(unary), operands) => intervals[operands[0].0]?.after(*unary, *ty)?,
        Op::Pointwise(Pointwise::Binary(binary), operands) if *ty == Type::Int => {
            let interval = combined(*binary, intervals[operands[0].0], intervals[operands[1].0])?;
            let is_square = *binary == Binary::Multiply && operands[0] == operands[1];
            if is_square { RealInterval(interval.0.max(0.0), interval.1) } else { interval }
        }
        _ => return None,
    };
    // Within this, doubles are exact and no `Int` wraps.
    (interval.0.abs().max(interval.1.abs()) < 2_f64.powi(52)).then_some(interval)
}

fn combined(op: Binary, a: Option<RealInterval>, b: Option<RealInterval>) -> Option<RealInterval> {
    let whole = |RealInterval(least, most)| Interval { least: least as i64, most: most as i64 };
    let [a, b] = [a, b].map(|interval| interval.map_or(Interval::of(Type::Int), whole));
    Interval::binary(op, Type::Int, a, b).map(|Interval { least, most }| RealInterval(least as f64, most as f64))
}

impl RealInterval {
    fn fits(self) -> bool {
        self.0 >= i32::MIN.into() && self.1 <= i32::MAX.into()
    }

    fn hull(self, other: Self) -> Self {
        Self(self.0.min(other.0), self.1.max(other.1))
    }

    fn negated(self) -> Self {
        Self(-self.1, -self.0)
    }

    /// Rounding keeps the order of numbers, so the ends stay the ends. `ty` is that of the result.
    fn after(self, op: Unary, ty: Type) -> Option<Self> {
        let round = |end: f64| if ty == Type::F32 { (end as f32).into() } else { end };
        let rising = |apply: fn(f64) -> f64| Some(Self(round(apply(self.0)), round(apply(self.1))));
        match op {
            Unary::Negate => Some(self.negated()),
            Unary::Abs => Some(Self(0.0, self.1.max(-self.0))),
            Unary::ToF64 | Unary::ToF32 => rising(|end| end),
            Unary::Sqrt if self.0 >= 0.0 => rising(f64::sqrt),
            Unary::Floor => rising(f64::floor),
            Unary::ToInt => rising(f64::trunc),
            _ => None,
        }
    }
}
