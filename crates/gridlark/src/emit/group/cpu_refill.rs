//! A long loop on a CPU. Several vectors are in flight, and a lane that has finished takes the next point of its row.
//!
//! Every lane is then always busy, so the rounds themselves need no masks. Each lane knows its point (`at`), and the
//! round in which it reaches the limit (`deadline`).

use super::stage::region_of;
use crate::emit::Emitter;
use crate::emit::expression::Printer;
use crate::emit::regions::Round;
use crate::emit::source::{Source, put};
use crate::emit::spelling::{constant, from_bits, operation, to_bits, type_name};
use crate::graph::{Axes, Offset, Pointwise, Type};
use crate::plan::{Expr, GroupBody, MemberId, Stage};

/// More vectors than this hide no more latency.
const MAX_VECTORS: usize = 4;
/// The registers that carried values may take.
const CARRIED_REGISTERS: usize = 12;

impl Emitter<'_> {
    /// The loop of a row function whose stage [refills](Stage::refills). `read` repeats a member's point `i` in a vector.
    pub(super) fn refilling_loop(
        &self,
        out: &mut Source,
        body: &GroupBody,
        stage: &Stage,
        read: &dyn Fn(MemberId, Offset) -> String,
    ) {
        let exprs = &self.plan.values.exprs;
        let call = |member: MemberId| region_of(&self.plan.values, &body[member]);
        let (region, _, operands) = call(stage.members[0]);
        let read = |value, offset| from_bits(self.plan.values[value].ty, &read(body.member_of(value), offset));
        let mut printer = Printer::new(&self.plan.values);
        let inputs: Vec<String> = operands.iter().map(|&operand| printer.print(out, operand, &read)).collect();
        let is_field = |k: usize| matches!(exprs[operands[k]], Expr::Read { axes, .. } if axes != Axes::NONE);
        let varying: Vec<(usize, Type)> = (0..operands.len())
            .filter(|&k| k < region.body.results.len() || is_field(k))
            .map(|k| (k, exprs.ty(operands[k])))
            .collect();

        let vectors = 0..(CARRIED_REGISTERS / region.body.results.len()).clamp(1, MAX_VECTORS);
        let mut arguments = vec![inputs.clone(); vectors.len()];
        for v in vectors.clone() {
            for &(k, ty) in &varying {
                arguments[v][k] = format!("lane{v}_{k}");
                put!(out, "{} lane{v}_{k} = {};", type_name(ty), constant(ty, 0));
            }
            put!(out, "truth busy{v} = splat_b(1);");
            put!(out, "integer at{v} = splat_i(-1), deadline{v} = splat_i(0);");
        }
        let each = |text: &dyn Fn(usize) -> String| vectors.clone().map(text).collect::<Vec<_>>().join(" | ");
        put!(
            out,
            "const i64 never = (i64)1 << 62, limit = most(0, least(LANE({}, 0), never / 2));",
            inputs[region.body.results.len()]
        );
        put!(out, "i64 now = 0, soonest = 0, i = from - start;");
        put!(out, "n = most(i, to - start);");
        put!(out, "while (any_lane({})) {{", each(&|v| format!("busy{v}")));
        put!(out, "truth {};", vectors.clone().map(|v| format!("done{v}")).collect::<Vec<_>>().join(", "));

        put!(out, "for (;; now++) {{");
        let names: Vec<[String; 2]> = vectors.clone().map(|v| [format!("round{v}"), format!("busy{v}")]).collect();
        let mut rounds: Vec<Round> =
            names.iter().zip(&arguments).map(|([name, busy], it)| Round::new(&region.body, name, it, busy)).collect();
        for (v, round) in rounds.iter_mut().enumerate() {
            let condition = round.test(out);
            put!(out, "done{v} = busy{v} & not_b({condition});");
        }
        put!(out, "if (now == soonest || any_lane({})) break;", each(&|v| format!("done{v}")));
        for (round, carried) in rounds.iter_mut().zip(&arguments) {
            round.advance(out).into_iter().zip(carried).for_each(|(next, carried)| put!(out, "{carried} = {next};"));
        }
        out.close(1);

        put!(out, "const int is_due = now == soonest;");
        put!(out, "if (is_due) soonest = never;");
        for v in vectors {
            put!(out, "if (is_due) done{v} = done{v} | eq_i(deadline{v}, splat_i(now));");
            put!(out, "while (any_lane(done{v})) {{");
            put!(out, "const int lane = first_lane(done{v});");
            put!(out, "const truth own = eq_i(lanes_from(0), splat_i(lane));");
            put!(out, "const i64 at = LANE(at{v}, lane);");
            for &member in &stage.members {
                let bits = to_bits(body[member].ty, &arguments[v][call(member).1]);
                put!(out, "if (at >= 0) out{}[at] = LANE({bits}, lane);", member.0);
            }
            put!(out, "done{v} = done{v} & not_b(own);");
            put!(out, "deadline{v} = select_i(own, splat_i(i < n ? now + limit : never), deadline{v});");
            put!(out, "if (i == n) busy{v} = busy{v} & not_b(own); else {{");
            for &(k, ty) in &varying {
                put!(
                    out,
                    "{} = {};",
                    arguments[v][k],
                    operation(Pointwise::Select, ty, &["own", &inputs[k], &arguments[v][k]])
                );
            }
            put!(out, "at{v} = select_i(own, splat_i(i++), at{v});");
            put!(out, "soonest = least(soonest, now + limit);");
            out.close(2);
            put!(out, "if (is_due) for (int k = 0; k < LANES; k++) soonest = least(soonest, LANE(deadline{v}, k));");
        }
        out.close(1);
    }
}
