//! A long loop on a GPU. Work-items run in step, so one that has finished would wait for the slowest of its neighbours.
//! Instead a turn takes only a few rounds. A work-item that has not finished then *resumes*, while the others go on to
//! their next rows.

use super::stage::{NEEDED_LANES, region_of};
use crate::emit::Emitter;
use crate::emit::expression::Printer;
use crate::emit::regions::Round;
use crate::emit::source::{Source, put};
use crate::emit::spelling::{constant, from_bits, type_name};
use crate::graph::Offset;
use crate::plan::{GroupBody, MemberId, Stage};

/// A point wastes half of these, and each batch costs about two more.
const ROUNDS_IN_A_TURN: usize = 64;

impl Emitter<'_> {
    /// Comes before the walk.
    pub(super) fn declare_resumption(&mut self, body: &GroupBody, stage: &Stage) {
        let (region, ..) = region_of(&self.plan.values, &body[stage.members[0]]);
        for (k, next) in region.body.results.iter().enumerate() {
            let ty = region.body[*next].ty;
            put!(self.out, "{} carried{k} = {};", type_name(ty), constant(ty, 0));
        }
        put!(self.out, "i64 left = 0;");
        put!(self.out, "int resumes = 0;");
        put!(
            self.out,
            "/* If the compiler knew this zero, it would make an inner loop of the resumptions, and wait for it. */"
        );
        put!(self.out, "const int zero = tables[0] < 0;");
    }

    /// Defines `vN` for each member, which is right unless `resumes` is then set. `read` gives the raw bits of a member.
    pub(super) fn some_rounds(
        &self,
        out: &mut Source,
        body: &GroupBody,
        stage: &Stage,
        read: &dyn Fn(MemberId, Offset) -> String,
    ) {
        let values = &self.plan.values;
        let (region, _, operands) = region_of(values, &body[stage.members[0]]);
        let read = |value, offset| from_bits(values[value].ty, &read(body.member_of(value), offset));
        let mut printer = Printer::new(values);
        let mut arguments: Vec<String> = operands.iter().map(|&operand| printer.print(out, operand, &read)).collect();
        put!(out, "if (!resumes) {{");
        put!(out, "left = {NEEDED_LANES} ? {} : 0;", arguments[region.body.results.len()]);
        for (k, first) in arguments[..region.body.results.len()].iter_mut().enumerate() {
            put!(out, "carried{k} = {};", std::mem::replace(first, format!("carried{k}")));
        }
        out.close(1);

        put!(out, "int rounds = left < {ROUNDS_IN_A_TURN} ? (left < 0 ? 0 : left) : {ROUNDS_IN_A_TURN};");
        put!(out, "left -= rounds;");
        put!(out, "#pragma unroll 4");
        put!(out, "for (; rounds > 0; rounds--) {{");
        let mut round = Round::new(&region.body, "round", &arguments, "true");
        let condition = round.test(out);
        put!(out, "if (!{condition}) break;");
        round.advance(out).iter().enumerate().for_each(|(k, next)| put!(out, "carried{k} = {next};"));
        out.close(1);
        put!(out, "resumes = (rounds == 0 && left > 0) + zero;");
        for &member in &stage.members {
            let (_, result, _) = region_of(values, &body[member]);
            put!(out, "const {} v{} = carried{result};", type_name(body[member].ty), member.0);
        }
    }
}
