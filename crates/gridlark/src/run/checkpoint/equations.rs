//! A fingerprint of each state's update, by which a checkpoint tells whether a model's equations have changed.
//!
//! A node's hash is that of its printed text, with each operand's hash in place of the operand's name. So it depends
//! only on the expression, and not on what else the model declares, or in which order. States and parameters count by
//! their names. Initial values, outputs, records, requirements and conditions to stop are no part of any update.

use crate::graph::{Access, Check, Columns, Definition, Graph, Memory, Node, NodeId, Op, Pointwise, Statement, Type};
use crate::run::digest::hash_text;

/// Raise this whenever an unchanged model comes to have other fingerprints, as it does if its lowering or the text of
/// an operation changes. Fingerprints of different schemes are not compared.
pub(super) const SCHEME: u32 = 2;

/// The fingerprint of each state's update, in the order of the states.
pub(super) fn fingerprints(definition: &Definition) -> Vec<u64> {
    let nodes = of_graph(definition, &definition.graph, &[]);
    definition.states.iter().map(|state| nodes[state.next.unwrap_or(state.node).0]).collect()
}

/// The hash of each node, given that of each argument.
fn of_graph(definition: &Definition, graph: &Graph, arguments: &[u64]) -> Vec<u64> {
    let (mut hashes, mut runs) = (vec![0; graph.len()], graph.runs().into_iter().peekable());
    for id in graph.ids() {
        if let Some(run) = runs.next_if(|run| run[0] == id) {
            let whole = of_run(definition, &graph[id], &hashes);
            run.iter().for_each(|&id| hashes[id.0] = hash_text(&format!("{whole} {}", graph[id].op.result())));
        } else if graph[id].op.body().is_none() {
            hashes[id.0] = of_node(definition, &graph[id], &hashes, arguments);
        }
        // Only an operation that looks beyond its own point depends on where values lie.
        let operands = graph[id].op.operands();
        if !operands.is_empty() && !matches!(graph[id].op, Op::Pointwise(..) | Op::Region(..) | Op::Shift(_, [0, 0, 0]))
        {
            let read = operands.iter().filter(|_| graph[id].op.body().is_none());
            let domains: Vec<String> = read.chain([&id]).map(|&it| graph[it].domain.to_string()).collect();
            hashes[id.0] = hash_text(&format!("{} {}", hashes[id.0], domains.join(" ")));
        }
    }
    hashes
}

fn of_node(definition: &Definition, node: &Node, hashes: &[u64], arguments: &[u64]) -> u64 {
    match node.op {
        Op::Argument(argument) => arguments[argument],
        Op::Shift(same, [0, 0, 0]) => hashes[same.0],
        Op::State(state) => hash_text(&format!("state {}", definition.states[state].name)),
        Op::Parameter(parameter) => hash_text(&format!("parameter {}", definition.parameters[parameter].name)),
        Op::Pointwise(Pointwise::LookUp(table), ref position) => {
            hash_text(&format!("look up {} {}", definition.states[table.state as usize].name, hashes[position[0].0]))
        }
        // A body may hold the number of a check, which depends on the requirements that were declared before it.
        Op::Constant(word) if node.ty == Type::Int && (word == 0 || Check::starts_at(&definition.checks, word)) => 0,
        _ => hash_text(&format!("{} {}", node.ty, node.text(&|operand| hashes[operand.0].to_string()))),
    }
}

/// The hash of the whole run that `node` is a result of.
///
/// Whether a value is computed inside a body or is passed in depends on where the model first uses it. So an argument
/// has the hash of its operand, unless it is carried, and operands count only through the arguments that are used.
fn of_run(definition: &Definition, node: &Node, hashes: &[u64]) -> u64 {
    let mut arguments: Vec<u64> = node.op.operands().iter().map(|operand| hashes[operand.0]).collect();
    let (body, carried, limit) = match &node.op {
        Op::Columns(program, ..) => return of_columns(definition, program, &arguments),
        Op::Region(region, ..) => (&region.body, region.body.results.len(), region.limit(&arguments)),
        Op::Iterate(body, ..) => (&**body, body.results.len(), None),
        Op::Sweep(sweep, ..) => (&sweep.body, 0, None),
        _ => return 0,
    };
    for (number, argument) in arguments[..carried].iter_mut().enumerate() {
        *argument = hash_text(&format!("carried {number} {argument}"));
    }
    let nodes = of_graph(definition, &body.graph, &arguments);
    let roots = body.condition.iter().chain(&body.results).map(|root| nodes[root.0]);
    let parts: Vec<u64> = arguments[..carried].iter().copied().chain(limit).chain(roots).collect();
    hash_text(&format!("{} {parts:?}", node.operation()))
}

/// Statements with an effect count in their order. Arithmetic counts only through the statements that use it.
fn of_columns(definition: &Definition, program: &Columns, operands: &[u64]) -> u64 {
    let (mut slots, mut effects) = (vec![0; program.body.graph.len()], Vec::new());
    Statement::walk(&program.statements, &mut |statement| {
        let mut text = statement.text(program, &|slot: NodeId| slots[slot.0].to_string(), &|k| operands[k].to_string());
        if let Statement::Block(_, inner) = statement {
            // This says where the block ends.
            Statement::walk(inner, &mut |it| text.extend(matches!(it, Statement::Store(..)).then_some('.')));
        }
        if !matches!(statement, Statement::Compute(_) | Statement::Load(..)) {
            effects.push(hash_text(&text));
        }
        let Some(slot) = statement.defined() else { return };
        slots[slot.0] = match statement {
            Statement::Compute(_) => of_node(definition, &program.body[slot], &slots, &[]),
            Statement::Load(_, Access { memory: Memory::Operand(k), indices, .. }) if indices.is_empty() => {
                operands[*k]
            }
            _ => hash_text(&format!("{} {text}", effects.len())),
        };
    });
    hash_text(&format!("columns {} {:?} {effects:?}", program.domain, program.is_masked.then(|| operands[0])))
}
