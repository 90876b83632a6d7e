//! Loops over the whole grid, inside a step.

use super::builder::Written;
use super::value::Term;
use super::{Bool, Bundle, Int, Model, Operand};
use crate::graph::{Domain, IterationDraft, NodeId, Op};

impl Model {
    /// A `while` loop over the whole grid, as for a solver inside a step: for as long as the scalar `condition` holds,
    /// the carried fields and scalars become `next` of themselves. It ends after `limit` rounds at the latest.
    ///
    /// The closures run once, now. They may hold offsets, edges, reductions, sweeps and other loops. Like a state, a
    /// carried value has the domain and the precision of its initial value.
    ///
    /// ```
    /// # use gridlark::prelude::*;
    /// let model = Model::new(Grid::new([8]).periodic());
    /// let [x] = model.position();
    /// let is_uneven = |u: Real| (u.maximum() - u.minimum()).gt(1e-6);
    /// let level = model.iterate(1000, x, is_uneven, |u| 0.25 * (u.at([-1]) + 2.0 * u + u.at([1])));
    /// model.output("level", level);
    ///
    /// let mut simulation = Program::compile(&model, Device::reference())?.start()?;
    /// assert!(simulation.read::<f64>("level")?.iter().all(|u| (u - 4.0).abs() < 1e-6));
    /// # Ok::<(), gridlark::Error>(())
    /// ```
    #[track_caller]
    pub fn iterate<B: Bundle>(
        &self,
        limit: impl Operand<Value = Int>,
        initial: B,
        condition: impl FnOnce(B) -> Bool,
        next: impl FnOnce(B) -> B,
    ) -> B {
        let rounds_left: Int = self.build(|builder, _| {
            let limit = builder.node(limit.term())?;
            builder.broadcast(limit, Domain::SCALAR, "the limit of `iterate`")
        });
        let form = (initial, rounds_left);
        let (mut first, mut stand_ins) = (Vec::new(), Vec::new());
        let anchor = rounds_left.0.derive(|builder, anchor| {
            first = builder.with_precisions(form)?;
            stand_ins = first.iter().map(|&it| builder.stand_in(Op::Carried, it, builder.graph[it].domain)).collect();
            Ok(anchor)
        });

        let (carried, rounds_left) = anchor.in_place_of(form, &stand_ins);
        let (condition, mut results) = (anchor.nest(|| condition(carried)) & rounds_left.gt(0), Vec::new());
        let next = (anchor.nest(|| next(carried)), rounds_left - 1);
        let anchor = anchor.derive(|builder, anchor| {
            const NEXT: &str = "the next value in `iterate`";
            let condition = builder.node(Term::Handle(condition.0))?;
            let condition = builder.broadcast(condition, Domain::SCALAR, "the condition of `iterate`")?;
            let next = builder.successors(&stand_ins, next, NEXT)?;
            let spread = |(new, &old): (NodeId, &NodeId)| builder.broadcast(new, builder.graph[old].domain, NEXT);
            let next = next.into_iter().zip(&stand_ins).map(spread).collect::<Result<_, _>>()?;
            let draft = builder.iterations.len();
            builder.iterations.push(IterationDraft { stand_ins: stand_ins.clone(), initial: first, condition, next });
            let result = |(result, &like): (usize, &NodeId)| {
                let (ty, domain) = (builder.graph[like].ty, builder.graph[like].domain);
                builder.add_pinned(Written::Iteration { draft, result }, ty, domain, builder.pin(like))
            };
            results = stand_ins.iter().enumerate().map(result).collect();
            Ok(anchor)
        });
        anchor.in_place_of(form, &results).0
    }
}
