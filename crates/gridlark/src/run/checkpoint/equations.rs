//! A fingerprint of each state's update, by which a checkpoint tells whether a model's equations have changed.
//!
//! A node's hash is that of its operation, with each operand's hash in place of the operand's number. So it depends only
//! on the expression, and not on what else the model declares, or in which order. States and parameters count by their
//! names. Initial values, outputs, records, requirements and conditions to stop are no part of any update.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::graph::{
    Access, Check, Columns, Definition, Domain, Graph, Head, Iteration, Memory, NodeId, Op, Region, Stagger, Statement,
    Subscript, Sweep, Type,
};
use crate::run::digest::scramble;

/// Raise this whenever an unchanged model comes to have other fingerprints, as it does if the graph's types or its
/// lowering change. Fingerprints of different schemes are not compared.
pub(super) const SCHEME: u32 = 1;

/// The fingerprint of each state's update, in the order of the states.
pub(super) fn fingerprints(definition: &Definition) -> Vec<u64> {
    let states: Vec<u64> = definition.states.iter().map(|state| hash(("state", &state.name))).collect();
    let nodes = Walk { definition, bodies: HashMap::new() }.graph(&definition.graph, &states);
    definition.states.iter().map(|state| nodes[state.next.unwrap_or(state.node).0]).collect()
}

struct Walk<'a> {
    definition: &'a Definition,
    /// The hash of each body, by its address and its operands, since a large one may have many results.
    bodies: HashMap<(usize, Vec<u64>), u64>,
}

impl Walk<'_> {
    /// The hash of each node, given that of each state.
    fn graph(&mut self, graph: &Graph, states: &[u64]) -> Vec<u64> {
        let mut hashes = Vec::new();
        for node in graph.ids().map(|id| &graph[id]) {
            let own = self.node(&node.op, node.ty, &hashes, states);
            // Only an operation that looks beyond its own point depends on where values lie.
            let is_local = matches!(node.op, Op::Pointwise(..) | Op::Region(..) | Op::Shift(_, [0, 0, 0]));
            let operands = if is_local { Vec::new() } else { node.op.operands() };
            let domains: Vec<Domain> = operands.iter().map(|&operand| place(graph[operand].domain)).collect();
            hashes.push(if domains.is_empty() { own } else { hash((own, place(node.domain), domains)) });
        }
        hashes
    }

    /// The hash of each node of a region or a sweep, given that of each argument.
    fn body(&mut self, body: &[(Op, Type)], arguments: &[u64]) -> Vec<u64> {
        body.iter().fold(Vec::new(), |mut hashes, (op, ty)| {
            hashes.push(self.node(op, *ty, &hashes, arguments));
            hashes
        })
    }

    /// `earlier` has the hashes of the nodes before it, and `inputs` those of the states or the arguments.
    ///
    /// Whether a value is computed inside a body or is passed in depends on where the model first uses it. An argument
    /// therefore has the hash of its operand, unless a loop carries it.
    fn node(&mut self, op: &Op, ty: Type, earlier: &[u64], inputs: &[u64]) -> u64 {
        let operands = pick(earlier, &op.operands());
        match op {
            Op::State(input) | Op::Argument(input) => inputs.get(*input).copied().unwrap_or_default(),
            Op::Parameter(index) => hash(("parameter", &self.definition.parameters[*index].name)),
            Op::Shift(_, [0, 0, 0]) => operands[0],
            // A body may hold the number of a check, which depends on the requirements that were declared before it.
            Op::Constant(word) if ty == Type::Int && Check::starts_at(&self.definition.checks, *word) => {
                hash((Op::Constant(0), ty))
            }
            Op::Region(region, result, _) => self.result(region, *result, operands, Self::region),
            Op::Sweep(sweep, result, _) => self.result(sweep, *result, operands, Self::sweep),
            Op::Iterate(iteration, result, _) => self.result(iteration, *result, operands, Self::iteration),
            Op::Columns(program, result, _) => self.result(program, *result, operands, |_, it, with| columns(it, with)),
            _ => hash((op.map_operands(|operand| NodeId(earlier[operand.0] as usize)), ty)),
        }
    }

    /// The hash of one result of `body`, which `walk` hashes as a whole.
    fn result<Body>(
        &mut self,
        body: &Arc<Body>,
        result: usize,
        operands: Vec<u64>,
        walk: fn(&mut Self, &Body, &[u64]) -> u64,
    ) -> u64 {
        let key = (Arc::as_ptr(body).addr(), operands);
        let whole = self.bodies.get(&key).copied().unwrap_or_else(|| walk(self, body, &key.1));
        self.bodies.insert(key, whole);
        hash((whole, result))
    }

    fn region(&mut self, region: &Region, operands: &[u64]) -> u64 {
        let nodes = self.body(&region.body, &carrying(operands, region.next.len()));
        let initial = &operands[..region.next.len()];
        hash(("region", initial, region.limit(operands), nodes[region.condition.0], pick(&nodes, &region.next)))
    }

    fn sweep(&mut self, sweep: &Sweep, operands: &[u64]) -> u64 {
        hash(("sweep", sweep.directions, pick(&self.body(&sweep.body, operands), &sweep.results)))
    }

    fn iteration(&mut self, iteration: &Iteration, operands: &[u64]) -> u64 {
        let nodes = self.graph(&iteration.graph, &carrying(operands, iteration.next.len()));
        let initial = &operands[..iteration.next.len()];
        hash(("iterate", initial, nodes[iteration.condition.0], pick(&nodes, &iteration.next)))
    }
}

/// The arguments of a loop that carries its first `count` operands.
fn carrying(operands: &[u64], count: usize) -> Vec<u64> {
    let argument =
        |(index, &operand): (usize, &u64)| if index < count { hash(("carried", index, operand)) } else { operand };
    operands.iter().enumerate().map(argument).collect()
}

/// Statements with an effect count in their order. Arithmetic counts only through the statements that use it.
fn columns(program: &Columns, operands: &[u64]) -> u64 {
    let (mut slots, mut effects) = (vec![0; program.types.len()], Vec::new());
    Statement::walk(&program.body, &mut |statement| {
        let of = |slot: &NodeId| NodeId(slots[slot.0] as usize);
        let access = |Access { memory, indices, .. }: &Access| {
            let memory = match *memory {
                Memory::Operand(operand) => Memory::Operand(operands[operand] as usize),
                Memory::Table(operand) => Memory::Table(operands[operand] as usize),
                own => own,
            };
            hash((memory, Vec::from_iter(indices.iter().map(|index| Subscript { slot: of(&index.slot), ..*index }))))
        };
        let typed = |op: Op, slot: &NodeId| (Some(*slot), hash((op, program.types[slot.0])));
        let in_turn = |slot: &NodeId, what: u64| (Some(*slot), hash((effects.len(), what)));
        let (defined, value) = match statement {
            Statement::Constant(slot, word) => typed(Op::Constant(*word), slot),
            Statement::Apply(slot, op, parts) => typed(Op::Pointwise(*op, parts.iter().map(of).collect()), slot),
            Statement::Load(slot, Access { memory: Memory::Operand(operand), indices, .. }) if indices.is_empty() => {
                (Some(*slot), operands[*operand])
            }
            Statement::Load(slot, from) => in_turn(slot, access(from)),
            Statement::Store(to, value) => (None, hash(("store", access(to), of(value)))),
            Statement::Declare(array, initial) => (None, hash(("declare", array, initial.as_ref().map(of)))),
            Statement::Continue(condition) => (None, hash(("continue", of(condition)))),
            Statement::Block(head, inner) => {
                let mut stores = 0_usize;
                Statement::walk(inner, &mut |inner| stores += usize::from(matches!(inner, Statement::Store(..))));
                match head {
                    Head::If(condition) => (None, hash(("if", of(condition), stores))),
                    Head::While(limit) => (None, hash(("while", of(limit), stores))),
                    Head::For { counter, low, high, is_backwards } => {
                        effects.push(hash(("for", low, high, is_backwards, stores)));
                        (Some(*counter), hash(("counter", effects.len())))
                    }
                }
            }
        };
        match defined {
            Some(slot) => slots[slot.0] = value,
            None => effects.push(value),
        }
    });
    let results: Vec<Domain> = program.results.iter().copied().map(place).collect();
    hash(("columns", program.is_masked.then(|| operands[0]), &program.arrays, results, effects))
}

/// Without the number of a set of points, which depends on what was declared before it.
fn place(domain: Domain) -> Domain {
    match domain.0[0] {
        Some(Stagger::Points { count, .. }) => domain.with_axis(0, Some(Stagger::Points { set: 0, count })),
        _ => domain,
    }
}

fn pick(hashes: &[u64], ids: &[NodeId]) -> Vec<u64> {
    ids.iter().map(|id| hashes[id.0]).collect()
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = StableHasher(0);
    value.hash(&mut hasher);
    hasher.0
}

/// The standard library's hashers may change with any release of Rust.
struct StableHasher(u64);

impl Hasher for StableHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |state, &byte| scramble(state ^ u64::from(byte)));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
