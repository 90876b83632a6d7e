//! The single-thread kernel that finishes reductions, computes scalars and ends a step.

use std::collections::BTreeSet;

use super::expression::{Printer, load_scalar, to_bits};
use super::source::put;
use super::{Emitter, Launch};
use crate::graph::Axes;
use crate::plan::{Kind, ScalarLayout, ValueId};

impl Emitter<'_> {
    pub(super) fn scalars(&mut self, number: usize, scalars: &[ValueId], commits: bool) {
        if scalars.is_empty() {
            return;
        }
        self.open_kernel(number, "scalars", Launch { groups: 1, group_size: 1, scratch_words: 0 });
        let (plan, values) = (self.plan, &self.plan.values);
        let (mut printer, mut loaded) = (Printer::new(values), BTreeSet::new());
        for &id in scalars {
            let word = if let Kind::Formula(expr) = values[id].kind {
                for &(read, _) in values[id].reads.iter().filter(|(read, _)| loaded.insert(*read)) {
                    load_scalar(&mut self.out, plan, read);
                }
                let text = printer.print(&mut self.out, expr, &|_, _| unreachable!("a scalar reads no field"));
                format!("word_of(LANE({}, 0))", to_bits(values[id].ty, &format!("({text})")))
            } else {
                let (names, accumulator) = self.reduction(id).expect("a computed scalar is a formula or a reduction");
                format!("take_{}({accumulator})", names.term)
            };
            put!(self.out, "s[{}] = {word};", plan.storage.scalars[&id]);
        }
        if commits {
            self.commit();
        }
        self.out.close(1);
    }

    /// A failed step changes no state: its new fields are still in temporary buffers.
    fn commit(&mut self) {
        let (values, layout) = (&self.plan.values, &self.setting.scalars);
        let word = |value: &ValueId| self.plan.storage.scalars[value];
        let [healthy, stop, rest @ ..] = values.results.as_slice() else { unreachable!("a step has both flags") };
        let (updates, records) = rest.split_at(self.setting.updated.len());
        let (halt, done) = (ScalarLayout::HALT, ScalarLayout::DONE);

        put!(
            self.out,
            "s[{halt}] = !s[{}] ? {} : s[{}] ? {} : 0;",
            word(healthy),
            ScalarLayout::FAILED,
            word(stop),
            ScalarLayout::STOPPED
        );
        put!(self.out, "if (s[{}]) {{", word(healthy));
        for (&state, next) in
            self.setting.updated.iter().zip(updates).filter(|(_, next)| values[**next].axes == Axes::NONE)
        {
            put!(self.out, "s[{}] = s[{}];", layout.state(state), word(next));
        }
        for (column, record) in records.iter().enumerate() {
            put!(
                self.out,
                "s[{} + s[{done}] * {}] = s[{}];",
                layout.record_row(0) + column,
                records.len(),
                word(record)
            );
        }
        put!(self.out, "s[{done}] += 1;");
        self.out.close(1);
    }
}
