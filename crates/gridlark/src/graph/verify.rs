//! What a valid graph is: which operations may stand where and until when, and which types and domains they take.

use super::sweep::check_offset;
use super::{Columns, Domain, Graph, Node, NodeId, Op, Pointwise, Routine, Statement, Type};

/// How far a graph has been lowered. Each level rules out more operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Level {
    /// As lowering leaves it.
    Lowered,
    /// It calls no elementary function.
    Expanded,
    /// It has no cycle either, so it can be interpreted.
    Routine,
    /// It has no iteration either, so it can be planned.
    Flat,
}

type Verdict = Result<(), String>;

impl Graph {
    /// Says which node is invalid and why, if one is. That is a bug in Gridlark, and never a mistake in a model.
    pub fn verify(&self, level: Level) -> Verdict {
        verify_graph(self, level, None)
    }
}

impl Routine {
    pub fn verify(&self, level: Level) -> Verdict {
        self.graph.verify(level)?;
        let is_flag = |id: NodeId| (self.graph[id].ty, self.graph[id].domain) == (Type::Bool, Domain::SCALAR);
        let step = self.purpose.step_results(&self.results);
        require(step.is_none_or(|it| is_flag(it.healthy) && is_flag(it.stop)), "a step's flags are not scalar bools")
    }
}

/// `owner` is the operation that runs this graph as its body, with the types of its operands.
fn verify_graph(graph: &Graph, level: Level, owner: Option<(&Op, &[Type])>) -> Verdict {
    let locate = |id: NodeId, fault: String| {
        let text = graph[id].text(&|operand| format!("%{}", operand.0));
        format!("%{}: {} = {text}, from {}: {fault}", id.0, graph[id].ty, graph.line(id))
    };
    graph.ids().try_for_each(|id| verify_node(graph, id, level, owner).map_err(|fault| locate(id, fault)))?;
    graph.runs().iter().try_for_each(|run| verify_run(graph, run, level).map_err(|fault| locate(run[0], fault)))
}

fn is_legal(op: &Op, level: Level, owner: Option<&Op>) -> bool {
    let is_over_grid = matches!(owner, None | Some(Op::Iterate(..)));
    match op {
        Op::Pointwise(Pointwise::Call(_), _) => level == Level::Lowered,
        Op::Constant(_) | Op::Pointwise(..) => true,
        Op::Region(..) => !matches!(owner, Some(Op::Columns(..))),
        Op::Argument(_) => owner.is_some(),
        Op::Earlier(..) => matches!(owner, Some(Op::Sweep(..))),
        Op::Index(_) => is_over_grid || matches!(owner, Some(Op::Sweep(..))),
        Op::State(_) => owner.is_none(),
        Op::Cycle(_) => owner.is_none() && level < Level::Routine,
        Op::Iterate(..) => is_over_grid && level < Level::Flat,
        Op::Parameter(_) | Op::Shift(..) | Op::Edges(..) | Op::Reduce(..) | Op::Slice(..) => is_over_grid,
        Op::Gather(..) | Op::Scatter(..) | Op::Sweep(..) | Op::Columns(..) => is_over_grid,
    }
}

fn verify_node(graph: &Graph, id: NodeId, level: Level, owner: Option<(&Op, &[Type])>) -> Verdict {
    let (Node { op, ty, domain }, operands) = (&graph[id], graph[id].op.operands());
    require(is_legal(op, level, owner.map(|it| it.0)), "this operation is not legal here, or at this level")?;
    require(operands.iter().all(|&operand| operand < id), "an operand is not older than its user")?;

    let types = graph.types(&operands);
    let has_types = match (op, owner) {
        (Op::Pointwise(op, _), _) => op.result_type(&types) == Some(*ty),
        (Op::Shift(..) | Op::Edges(..) | Op::Slice(..) | Op::Cycle(_), _) => types.iter().all(|it| it == ty),
        (Op::Gather(..), _) => types == [*ty, Type::Int],
        (Op::Argument(_), Some((Op::Columns(..), _))) => true,
        (Op::Argument(argument), Some((_, given))) => given.get(*argument) == Some(ty),
        (Op::Earlier(result, offset), Some((Op::Sweep(sweep, ..), _))) => {
            check_offset(*offset, sweep.directions)?;
            sweep.body.results.get(*result).is_some_and(|&result| graph[result].ty == *ty)
        }
        _ => true,
    };
    require(has_types, "its types do not fit")?;

    let broadcasts = |&operand: &NodeId| graph[operand].domain.join(*domain) == Some(*domain);
    require(!matches!(op, Op::Pointwise(..)) || operands.iter().all(broadcasts), "an operand has other axes")
}

fn verify_run(graph: &Graph, run: &[NodeId], level: Level) -> Verdict {
    let op = &graph[run[0]].op;
    let (body, given) = (op.body().expect("a run has a body"), graph.types(&op.operands()));
    verify_graph(&body.graph, level, Some((op, &given)))?;
    if let Op::Columns(program, ..) = op {
        return verify_block(program, &program.statements, &mut vec![false; body.graph.len()]);
    }
    let types = body.graph.types(&body.results);
    let has_type = |&id: &NodeId| types.get(graph[id].op.result()) == Some(&graph[id].ty);
    require(run.iter().all(has_type), "a result has another type")?;
    if let Op::Sweep(..) = op {
        return require(body.condition.is_none(), "a sweep has a condition");
    }
    require(body.condition.is_some_and(|it| body[it].ty == Type::Bool), "its condition is no bool")?;
    require(given.starts_with(&types), "a carried value changes its type")
}

/// Each slot is defined once, and used only from there to the end of its block.
fn verify_block(program: &Columns, block: &[Statement], is_in_scope: &mut [bool]) -> Verdict {
    for statement in block {
        let used =
            if let Statement::Compute(slot) = statement { program.body[*slot].op.operands() } else { statement.used() };
        require(used.iter().all(|slot| is_in_scope[slot.0]), "a slot is used outside its scope")?;
        let was_defined = statement.defined().is_some_and(|slot| std::mem::replace(&mut is_in_scope[slot.0], true));
        require(!was_defined, "a slot is defined twice")?;
        if let Statement::Block(_, inner) = statement {
            verify_block(program, inner, is_in_scope)?;
            // A counter ends with its loop.
            inner.iter().chain([statement]).filter_map(Statement::defined).for_each(|slot| is_in_scope[slot.0] = false);
        }
    }
    Ok(())
}

fn require(holds: bool, fault: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}
