//! Values that read themselves at earlier points.

use super::builder::{Builder, Fault, Written};
use super::{Axis, Bool, Bundle, Model};
use crate::graph::{AXES, AXIS_NAMES, Domain, NodeId, Offset, Op, Stagger, SweepDraft, Type};

/// How a [sweep](Model::sweep) takes one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From index 0 up. The sweep may read its values at negative offsets.
    Forwards(Axis),
    /// From the last index down. The sweep may read its values at positive offsets.
    Backwards(Axis),
}

impl Model {
    /// Values that depend on their own neighbours, as in an implicit solver. They are those of nested loops over the
    /// grid, which set each point to `next` of the values so far.
    ///
    /// `next` runs once, now. It may read the values that it is given, and expressions of them, only at earlier points:
    /// back along some of the `directions`, and ahead along none. Beyond an edge they are `outside`, which also gives
    /// them their precision and their staggering.
    ///
    /// ```
    /// # use gridlark::prelude::*;
    /// let model = Model::new(Grid::new([4]));
    /// let [x] = model.position();
    /// let running_sum = model.sweep([Direction::Forwards(Axis::X)], model.constant(0.0), |sum| sum.at([-1]) + x);
    /// model.output("sum", running_sum);
    ///
    /// let mut simulation = Program::compile(&model, Device::reference())?.start()?;
    /// assert_eq!(simulation.read::<f64>("sum")?, [0.5, 2.0, 4.5, 8.0]);
    /// # Ok::<(), gridlark::Error>(())
    /// ```
    #[track_caller]
    pub fn sweep<B: Bundle>(
        &self,
        directions: impl IntoIterator<Item = Direction>,
        outside: B,
        next: impl FnOnce(B) -> B,
    ) -> B {
        let directions: Vec<Direction> = directions.into_iter().collect();
        let mut draft = SweepDraft { directions: [0; AXES], stand_ins: vec![], outside: vec![], next: vec![] };
        let anchor: Bool = self.build(|builder, _| {
            draft.directions = builder.directions(&directions)?;
            draft.outside = builder.with_precisions(outside)?;
            draft.outside.iter().try_for_each(|&value| builder.require_grid(value))?;
            let given = builder.common_domain(&draft.outside)?;
            let swept = (0..AXES).filter(|&axis| draft.directions[axis] != 0 && given.0[axis].is_none());
            let domain = swept.fold(given, |domain, axis| domain.with_axis(axis, Some(Stagger::Cells)));
            let stand_in = |&like: &NodeId| builder.stand_in(|unique| Op::Earlier(unique, [0; AXES]), like, domain);
            draft.stand_ins = draft.outside.iter().map(stand_in).collect();
            Ok(builder.constant(Type::Bool, 1))
        });

        let (next, mut results) = (next(anchor.0.in_place_of(outside, &draft.stand_ins)), Vec::new());
        let anchor = anchor.0.derive(|builder, anchor| {
            draft.next = builder.successors(&draft.stand_ins, next, "the next value in a sweep")?;
            results = builder.close_sweep(draft)?;
            Ok(anchor)
        });
        anchor.in_place_of(outside, &results)
    }
}

impl Builder {
    /// Every later point may depend on one that has failed, so a failure anywhere is that of all the results.
    fn close_sweep(&mut self, mut draft: SweepDraft) -> Result<Vec<NodeId>, Fault> {
        let domain: Domain = self.common_domain(&[&draft.stand_ins[..], &draft.next].concat())?;
        let (count, of_outside) = (draft.next.len(), self.failure_anywhere(&draft.outside)?);
        if let Some(failure) = self.failure_of(&draft.next)? {
            let none = self.or_none(None);
            draft.stand_ins.push(self.stand_in(|unique| Op::Earlier(unique, [0; AXES]), none, domain));
            draft.outside.push(none);
            draft.next.push(failure);
        }
        let number = self.sweeps.len();
        let result = |(result, &like): (usize, &NodeId)| {
            self.add_pinned(Written::Sweep { draft: number, result }, self.graph[like].ty, domain, self.pin(like))
        };
        let mut results: Vec<NodeId> = draft.stand_ins.iter().enumerate().map(result).collect();
        self.sweeps.push(draft);
        let of_points = results.drain(count..).next().map(|failure| self.least(failure)).transpose()?;
        let failure = self.earliest([of_outside, of_points])?;
        self.mark(&results, failure);
        Ok(results)
    }

    fn directions(&self, given: &[Direction]) -> Result<Offset, Fault> {
        let mut directions = [0; AXES];
        for &direction in given {
            let (axis, sign) = match direction {
                Direction::Forwards(axis) => (self.axis(axis)?, 1),
                Direction::Backwards(axis) => (self.axis(axis)?, -1),
            };
            let name = AXIS_NAMES[axis];
            if self.graph.shape.periodic[axis] {
                return Err(Fault::new(format!("a sweep cannot run along {name}, which is periodic and has no start")));
            } else if std::mem::replace(&mut directions[axis], sign) != 0 {
                return Err(Fault::new(format!("a sweep takes each axis once, but this one names {name} twice")));
            }
        }
        if given.is_empty() { Err(Fault::new("a sweep needs an axis to run along")) } else { Ok(directions) }
    }
}
