//! The single-thread kernel that finishes reductions, computes scalars and ends a step.

use std::collections::BTreeSet;

use super::expression::{Printer, load_scalars};
use super::source::put;
use super::spelling::to_bits;
use super::{AllReduce, Emitter, Geometry, LaunchRole};
use crate::graph::{Axes, Purpose};
use crate::plan::{ScalarLayout, ValueId, ValueKind};

impl Emitter<'_> {
    pub(super) fn scalars(&mut self, number: usize, scalars: &[ValueId]) {
        if scalars.is_empty() {
            return;
        }
        self.open_kernel(number, LaunchRole::Scalars, Geometry { groups: 1, group_size: 1, scratch_words: 0 });
        let (plan, values) = (self.plan, &self.plan.values);
        let accumulators = plan.kernels[number].shared(values).into_iter();
        let accumulators: Vec<_> =
            accumulators.map(|id| (self.accumulator(id), plan.storage.scalars[&id] + 1)).collect();
        if !accumulators.is_empty() {
            self.all_reduce_first(AllReduce::Scalars(accumulators));
        }
        let (mut printer, mut loaded) = (Printer::new(values), BTreeSet::new());
        for &id in scalars {
            let word = if let ValueKind::Formula(expr) = values[id].kind {
                for &(read, _) in values[id].reads.iter().filter(|(read, _)| loaded.insert(*read)) {
                    load_scalars(&mut self.out, plan, [read]);
                }
                let text = printer.print(&mut self.out, expr, &|_, _| unreachable!("a scalar reads no field"));
                format!("word_of(LANE({}, 0))", to_bits(values[id].ty, &format!("({text})")))
            } else {
                let (names, accumulator) = self.reduction(id).expect("a computed scalar is a formula or a reduction");
                format!("take_{}({accumulator})", names.term)
            };
            put!(self.out, "s[{}] = {word};", plan.storage.scalars[&id]);
        }
        match &plan.purpose {
            _ if number + 1 < plan.kernels.len() => {}
            Purpose::Fill(states) => self.set_states(states, &values.results),
            Purpose::Steps { count, updated } => self.commit(*count, updated),
            Purpose::Query => {}
        }
        self.out.close(1);
    }

    /// A failed step changes no state: its new fields are still in temporary buffers.
    fn commit(&mut self, steps: usize, updated: &[usize]) {
        let (plan, layout) = (self.plan, &self.setting.scalars);
        let word = |value: &ValueId| plan.storage.scalars[value];
        let step = plan.purpose.step_results(&plan.values.results).expect("it is a step");
        let [healthy, stop] = [&step.healthy, &step.stop].map(word);
        let (halt, done) = (ScalarLayout::HALT, ScalarLayout::DONE);
        let (failed, stopped) = (ScalarLayout::FAILED, ScalarLayout::STOPPED);

        put!(self.out, "s[{halt}] = !s[{healthy}] ? {failed} : s[{stop}] ? {stopped} : 0;");
        if plan.sleeps() {
            put!(self.out, "s[{0}] = s[{0} + 1] = 0, s[{1}] -= s[{1}] > 0;", ScalarLayout::AWAKE, ScalarLayout::ALERT);
        }
        put!(self.out, "if (s[{healthy}]) {{");
        self.set_states(updated, step.updates);
        for (record, column) in plan.values.records(&plan.purpose).filter(|&(id, _)| plan.values[id].axes == Axes::NONE)
        {
            put!(
                self.out,
                "s[{} + s[{done}] * {}] = s[{}];",
                layout.record_row(0) + column,
                layout.recorded,
                word(&record)
            );
        }
        put!(self.out, "s[{done}] += {steps};");
        self.out.close(1);
    }

    fn set_states(&mut self, states: &[usize], values: &[ValueId]) {
        for (&state, value) in states.iter().zip(values).filter(|(_, id)| self.plan.values[**id].axes == Axes::NONE) {
            put!(self.out, "s[{}] = s[{}];", self.setting.scalars.state(state), self.plan.storage.scalars[value]);
        }
    }
}
