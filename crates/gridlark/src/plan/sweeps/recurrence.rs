//! Turns reads at earlier offsets into messages between neighbours, which is all that a schedule has to carry.
//!
//! ```text
//! y[-1, -1]        a point sends its `y` along y, and what it got that way along x
//! ```

use std::collections::BTreeSet;

use crate::graph::{AXES, NodeId, Offset, Op, Region, Sweep, Type};

/// What a sweep does at one point.
#[derive(Debug)]
pub(crate) struct Recurrence {
    /// Its arguments are the operands, the three global indices, and what each channel brings. Its `next` are the results
    /// that are stored, and what each channel takes on.
    pub round: Region,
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
        let (is_live, messages) = live_parts(sweep, stored);
        let channel_argument =
            |message: Dependence| Op::Argument(operands + AXES + messages.binary_search(&message).expect("it is live"));
        let (mut body, mut copies) = (Vec::new(), Vec::<NodeId>::new());
        for ((op, ty), is_live) in sweep.body.iter().zip(is_live) {
            copies.push(NodeId(body.len()));
            let op = match *op {
                _ if !is_live => continue,
                Op::Index(axis) => Op::Argument(operands + axis),
                Op::Earlier(result, offset) => channel_argument((result, offset)),
                _ => op.map_operands(|operand| copies[operand.0]),
            };
            body.push((op, *ty));
        }

        let mut next: Vec<NodeId> = stored.iter().map(|&result| copies[sweep.results[result].0]).collect();
        let mut channels: Vec<Channel> = Vec::new();
        for &(result, offset) in &messages {
            let ((axis, at_sender), ty) = (last_hop(offset), sweep.body[sweep.results[result].0].1);
            channels.push(Channel { axis, place: channels.iter().filter(|it| it.axis == axis).count(), ty });
            if at_sender == [0; AXES] {
                next.push(copies[sweep.results[result].0]);
            } else {
                next.push(NodeId(body.len()));
                body.push((channel_argument((result, at_sender)), ty));
            }
        }
        Self { round: Region { body, condition: NodeId(0), next, is_loop: false }, channels }
    }

    /// The channels of one axis, each with its number among all.
    pub fn along(&self, axis: usize) -> impl Iterator<Item = (usize, Channel)> {
        self.channels.iter().copied().enumerate().filter(move |(_, channel)| channel.axis == axis)
    }

    pub fn count_along(&self, axis: usize) -> i64 {
        self.along(axis).count() as i64
    }
}

/// Which nodes of the body the `stored` results need, and which messages.
fn live_parts(sweep: &Sweep, stored: &[usize]) -> (Vec<bool>, Vec<Dependence>) {
    let (mut is_live, mut messages) = (vec![false; sweep.body.len()], BTreeSet::new());
    let mut pending: Vec<NodeId> = stored.iter().map(|&result| sweep.results[result]).collect();
    while let Some(NodeId(index)) = pending.pop() {
        match sweep.body[index].0 {
            _ if std::mem::replace(&mut is_live[index], true) => {}
            Op::Earlier(result, offset) => {
                let hops =
                    std::iter::successors(Some(offset), |&it| Some(last_hop(it).1).filter(|it| *it != [0; AXES]));
                messages.extend(hops.map(|offset| (result, offset)));
                pending.push(sweep.results[result]);
            }
            ref op => pending.extend(op.operands()),
        }
    }
    (is_live, Vec::from_iter(messages))
}

/// The axis along which a value at `offset` arrives, and its offset from the neighbour that sends it.
fn last_hop(mut offset: Offset) -> (usize, Offset) {
    let axis = offset.iter().position(|&distance| distance != 0).expect("no point reads itself");
    offset[axis] -= offset[axis].signum();
    (axis, offset)
}
