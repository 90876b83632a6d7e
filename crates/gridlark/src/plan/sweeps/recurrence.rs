//! Turns reads at earlier offsets into messages between neighbours, which is all that a schedule has to carry.
//!
//! ```text
//! y[-1, -1]        a point sends its `y` along y, and what it got that way along x
//! ```

use std::collections::BTreeSet;

use crate::graph::{AXES, Body, Graph, NodeId, Offset, Op, Substitute, Sweep, Type, copy};

/// What a sweep does at one point.
#[derive(Debug)]
pub(crate) struct Recurrence {
    /// Its arguments are the operands, the three global indices, and what each channel brings. Its results are those
    /// that are stored, and what each channel takes on.
    pub round: Body,
    pub channels: Vec<Channel>,
}

/// Brings each point one value from its upstream neighbour. At a wall it brings zero.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Channel {
    pub axis: usize,
    /// Its number among those of its axis.
    pub place: usize,
    pub ty: Type,
}

/// A result, at an offset from the point that gets it.
type Dependence = (usize, Offset);

impl Recurrence {
    pub(super) fn new(sweep: &Sweep, operands: usize, stored: &[usize]) -> Self {
        let (old, messages) = (&sweep.body, live_messages(sweep, stored));
        let channel_argument =
            |message: Dependence| Op::Argument(operands + AXES + messages.binary_search(&message).expect("it is live"));
        let sent = messages.iter().map(|&(result, _)| result);
        let roots: Vec<NodeId> = stored.iter().copied().chain(sent).map(|result| old.results[result]).collect();
        let mut graph = Graph::new(old.graph.shape);
        let mut results = copy(&old.graph, &mut graph, &roots, |id| match old[id].op {
            Op::Index(axis) => Some(Substitute::New(Op::Argument(operands + axis))),
            Op::Earlier(result, offset) => Some(Substitute::New(channel_argument((result, offset)))),
            _ => None,
        });

        let mut channels: Vec<Channel> = Vec::new();
        for (&(result, offset), sent) in messages.iter().zip(&mut results[stored.len()..]) {
            let ((axis, at_sender), ty) = (last_hop(offset), graph[*sent].ty);
            channels.push(Channel { axis, place: channels.iter().filter(|it| it.axis == axis).count(), ty });
            if at_sender != [0; AXES] {
                *sent = graph.add_scalar(channel_argument((result, at_sender)), ty, graph.line(*sent));
            }
        }
        Self { round: Body::new(graph, results, None), channels }
    }

    /// The channels of one axis, each with its number among all.
    pub fn along(&self, axis: usize) -> impl Iterator<Item = (usize, Channel)> {
        self.channels.iter().copied().enumerate().filter(move |(_, channel)| channel.axis == axis)
    }

    pub fn count_along(&self, axis: usize) -> i64 {
        self.along(axis).count() as i64
    }
}

/// The messages that the `stored` results need.
fn live_messages(sweep: &Sweep, stored: &[usize]) -> Vec<Dependence> {
    let (mut is_live, mut messages) = (vec![false; sweep.body.graph.len()], BTreeSet::new());
    let mut pending: Vec<NodeId> = stored.iter().map(|&result| sweep.body.results[result]).collect();
    while let Some(NodeId(index)) = pending.pop() {
        match sweep.body[NodeId(index)].op {
            _ if std::mem::replace(&mut is_live[index], true) => {}
            Op::Earlier(result, offset) => {
                let hops =
                    std::iter::successors(Some(offset), |&it| Some(last_hop(it).1).filter(|it| *it != [0; AXES]));
                messages.extend(hops.map(|offset| (result, offset)));
                pending.push(sweep.body.results[result]);
            }
            ref op => pending.extend(op.operands()),
        }
    }
    Vec::from_iter(messages)
}

/// The axis along which a value at `offset` arrives, and its offset from the neighbour that sends it.
fn last_hop(mut offset: Offset) -> (usize, Offset) {
    let axis = offset.iter().position(|&distance| distance != 0).expect("no point reads itself");
    offset[axis] -= offset[axis].signum();
    (axis, offset)
}
