//! Does integer arithmetic in 32 bits where that provably gives the same, which doubles the lanes of a vector.
//!
//! ```text
//! ToNarrow(ToInt(a) + ToInt(b))        a and b are bytes, so their sum lies in 0..=510
//! ToNarrow(I32(a) + I32(b))
//! ```
//!
//! Only narrow states bound their values, so a routine that has none is left alone.

use crate::graph::{Binary, Domain, Graph, Interval, Node, NodeId, Op, Pointwise, Routine, Type, Unary};

/// Within this, doubles are exact and no `Int` wraps.
const MAX_MAGNITUDE: i64 = (1 << 52) - 1;

pub(super) fn narrow_integers(routine: Routine) -> Routine {
    let old = &routine.graph;
    if !old.ids().any(|id| old[id].ty.is_narrow()) {
        return routine;
    }
    let intervals = old.forwards(|id, known| interval(old, id, known));
    let is_narrow = |id: NodeId| old[id].ty == Type::Int && fits(intervals[id.0], Type::I32);
    let (mut new, mut copies) = (Graph::new(old.shape), Vec::<NodeId>::new());
    for id in old.ids() {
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
fn ruled_in_storage(graph: &Graph, op: &Op, interval: Option<Interval>) -> Option<NodeId> {
    let Op::Edges(operand, _) = op else { return None };
    let Op::Pointwise(Pointwise::Unary(Unary::ToInt), stored) = &graph[*operand].op else { return None };
    fits(interval, graph[stored[0]].ty).then_some(stored[0])
}

fn fits(interval: Option<Interval>, narrow: Type) -> bool {
    interval.zip(narrow.narrow_range()).is_some_and(|(it, range)| it.lies_in(*range.start(), *range.end()))
}

/// Comparisons and conversions have one too, for their operands.
fn has_narrow_form(graph: &Graph, op: &Op) -> bool {
    match op {
        Op::Pointwise(Pointwise::Binary(Binary::Divide | Binary::Remainder) | Pointwise::LookUp(_), _) => false,
        Op::Pointwise(Pointwise::Binary(Binary::ShiftLeft | Binary::ShiftRight), operands) => {
            matches!(graph[operands[1]].op, Op::Constant(0..32))
        }
        _ => matches!(op, Op::Pointwise(..) | Op::Shift(..) | Op::Edges(..)),
    }
}

fn converted(graph: &mut Graph, id: NodeId, ty: Type) -> NodeId {
    let conversion = if ty == Type::Int { Unary::ToInt } else { Unary::ToNarrow(ty) };
    if graph[id].ty == ty { id } else { graph.apply(conversion, &[id], graph.line(id)) }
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

/// Whole numbers between which every value of a node lies, if none is NaN. Scalars other than constants get none, since
/// they live in whole words.
fn interval(graph: &Graph, id: NodeId, known: &[Option<Interval>]) -> Option<Interval> {
    let Node { op, ty, domain } = &graph[id];
    let interval = match op {
        _ if ty.is_narrow() => Interval::of(*ty),
        Op::Constant(word) if *ty == Type::Int => Interval::exactly(word.cast_signed()),
        _ if *domain == Domain::SCALAR => return None,
        Op::Shift(operand, _) => known[operand.0]?,
        Op::Edges(operand, rules) => {
            rules.iter().rev().try_fold(known[operand.0]?, |inner, rule| match rule.fill() {
                Some(fill) => Some(inner.hull(known[fill.0]?)),
                None if rule.negates() => Some(inner.hull(after(Unary::Negate, *ty, inner)?)),
                None => Some(inner),
            })?
        }
        Op::Pointwise(Pointwise::Select, operands) => known[operands[1].0]?.hull(known[operands[2].0]?),
        Op::Pointwise(Pointwise::Unary(unary), operands) => after(*unary, *ty, known[operands[0].0]?)?,
        Op::Pointwise(Pointwise::Binary(binary), operands) if *ty == Type::Int => {
            let [a, b] = [0, 1].map(|k| known[operands[k].0].unwrap_or(Interval::of(Type::Int)));
            let Interval { least, most } = Interval::binary(*binary, Type::Int, a, b)?;
            let is_square = *binary == Binary::Multiply && operands[0] == operands[1];
            Interval { least: if is_square { least.max(0) } else { least }, most }
        }
        _ => return None,
    };
    interval.lies_in(-MAX_MAGNITUDE, MAX_MAGNITUDE).then_some(interval)
}

/// Rounding keeps the order of numbers, so the ends stay the ends. `ty` is that of the result.
fn after(op: Unary, ty: Type, Interval { least, most }: Interval) -> Option<Interval> {
    let ends = match op {
        Unary::Negate => [-most, -least],
        Unary::Abs => [0, most.max(-least)],
        Unary::ToF64 | Unary::ToF32 | Unary::Floor | Unary::ToInt => [least, most],
        Unary::Sqrt if least >= 0 => [least.isqrt(), (most as f64).sqrt().ceil() as i64],
        _ => return None,
    };
    let [least, most] = ends.map(|end| if ty == Type::F32 { end as f32 as i64 } else { end });
    Some(Interval { least, most })
}
