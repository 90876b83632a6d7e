//! Cuts a routine that [iterates](Op::Iterate) into routines that do not, which hand values on in hidden states.
//!
//! ```text
//! enter    carried = initial;  kept = what the rounds read and never change;  goes_on = condition(initial)
//! round    carried = next(carried, kept), and stops unless condition(next)
//! rest     the routine itself, which reads the carried states
//! ```
//!
//! A round is a step like any other, so it is fused, has its halos exchanged and halts the device in the same way.

use std::collections::HashMap;

use crate::graph::{Axes, Body, Graph, Node, NodeId, Op, Purpose, Routine, StepResults, Substitute, Type, Unary};

/// A routine, and the loops that run before it.
pub(crate) struct LoopNest {
    pub loops: Vec<Loop<LoopNest>>,
    pub rest: Routine,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Loop<Part> {
    pub enter: Part,
    /// The scalar state in which `enter` says whether there is a first round.
    pub goes_on: usize,
    pub round: Part,
}

impl LoopNest {
    pub(super) fn map(self, rewrite: &mut dyn FnMut(Routine) -> Routine) -> Self {
        let each = |it: Loop<Self>| Loop { enter: it.enter.map(rewrite), round: it.round.map(rewrite), ..it };
        Self { loops: self.loops.into_iter().map(each).collect(), rest: rewrite(self.rest) }
    }

    /// The parts of its loops, and then the rest.
    pub fn into_routines(self) -> Vec<Routine> {
        let parts = self.loops.into_iter().flat_map(|it| [it.enter, it.round]);
        parts.flat_map(Self::into_routines).chain([self.rest]).collect()
    }
}

/// Numbers the hidden states. Routines that never run together share them.
pub(crate) struct HiddenStates {
    first: usize,
    kinds: Vec<(Axes, Type)>,
    /// Those of `kinds` that the routine at hand has yet to claim.
    free: Vec<usize>,
}

impl HiddenStates {
    pub fn after(states: usize) -> Self {
        Self { first: states, kinds: Vec::new(), free: Vec::new() }
    }

    /// The number of states, with those before these.
    pub fn end(&self) -> usize {
        self.first + self.kinds.len()
    }

    pub(super) fn cut_loops(&mut self, routine: Routine) -> LoopNest {
        self.free = (0..self.kinds.len()).collect();
        self.cut(routine)
    }

    fn claim(&mut self, node: &Node) -> usize {
        let kind = (node.domain.axes(), node.ty);
        if let Some(position) = self.free.iter().position(|&it| self.kinds[it] == kind) {
            return self.first + self.free.remove(position);
        }
        self.kinds.push(kind);
        self.end() - 1
    }

    fn cut(&mut self, routine: Routine) -> LoopNest {
        let (graph, mut loops) = (&routine.graph, Vec::new());
        let (mut states_of, mut known) = (HashMap::new(), HashMap::<NodeId, usize>::new());
        for id in graph.ids() {
            let Op::Iterate(iteration, result, operands) = &graph[id].op else { continue };
            let states = states_of.entry((iteration, operands)).or_insert_with(|| {
                let state_of = |(position, &operand): (usize, &NodeId)| match graph[operand].op {
                    _ if position < iteration.results.len() => (self.claim(&graph[operand]), true),
                    Op::State(state) => (state, false),
                    _ => known.get(&operand).map_or_else(|| (self.claim(&graph[operand]), true), |&it| (it, false)),
                };
                let (states, is_filled): (Vec<usize>, Vec<bool>) = operands.iter().enumerate().map(state_of).unzip();
                let test = iteration.condition.expect("an iteration has a condition");
                let goes_on = self.claim(&iteration[test]);

                let mut enter = without_loops(graph, operands, &known);
                let condition = iteration.inline(&[test], &mut enter.graph, &enter.results)[0];
                let filled = (0..operands.len()).filter(|&position| is_filled[position]);
                enter.purpose = Purpose::Fill(filled.clone().map(|it| states[it]).chain([goes_on]).collect());
                enter.results = filled.map(|it| enter.results[it]).chain([condition]).collect();

                let round = round_of(iteration, graph, operands, &states);
                loops.push(Loop { enter: self.cut(enter.pruned()), goes_on, round: self.cut(round) });
                // What ends at its extent anyway need not be computed again.
                let kept = operands.iter().zip(&states).skip(iteration.results.len());
                known.extend(kept.filter(|(operand, _)| graph[**operand].op.is_nonlocal()));
                states
            });
            known.insert(id, states[*result]);
        }
        if loops.is_empty() {
            return LoopNest { loops, rest: routine };
        }
        LoopNest { loops, rest: Routine { purpose: routine.purpose, ..without_loops(graph, &routine.results, &known) } }
    }
}

fn without_loops(graph: &Graph, roots: &[NodeId], known: &HashMap<NodeId, usize>) -> Routine {
    graph.query(roots, |id| known.get(&id).map(|&state| Substitute::New(Op::State(state))))
}

fn round_of(iteration: &Body, outer: &Graph, operands: &[NodeId], states: &[usize]) -> Routine {
    let (mut graph, line) = (Graph::new(outer.shape), iteration.graph.line(iteration.results[0]));
    let state =
        |(&operand, &state): (&NodeId, &usize)| graph.add(Node { op: Op::State(state), ..outer[operand] }, line);
    let mut arguments: Vec<NodeId> = operands.iter().zip(states).map(state).collect();
    let next = iteration.inline(&iteration.results, &mut graph, &arguments);
    arguments[..next.len()].copy_from_slice(&next);
    let goes_on = iteration.inline(iteration.condition.as_slice(), &mut graph, &arguments);
    let healthy = graph.add_scalar(Op::Constant(1), Type::Bool, line);
    let stop = graph.apply(Unary::Not, &goes_on, line);
    let purpose = Purpose::Steps { count: 1, updated: states[..next.len()].to_vec() };
    Routine { graph, results: StepResults { healthy, stop, updates: &next, records: &[] }.to_vec(), purpose }.pruned()
}
