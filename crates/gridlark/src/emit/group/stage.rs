//! A stage at one point: its formulas, the scalars that they read, and the lanes on which its long loops run.

use crate::emit::Emitter;
use crate::emit::expression::{Printer, load_scalars};
use crate::emit::regions::ALL_LANES;
use crate::emit::source::{Source, put};
use crate::emit::spelling::{from_bits, type_name};
use crate::graph::{AXIS_NAMES, Bounds, Offset, Region};
use crate::plan::{
    Expr, ExprId, GroupBody, Member, MemberId, MemberKind, Pipeline, Plan, Resolved, Stage, ValueId, Values,
};

/// The lanes on which a long loop runs.
pub(super) const NEEDED_LANES: &str = "lanes_within(x, from, to)";
/// Most of the rim lies some way from the wall. There a CPU branches past the selects of a formula, if they cost more than this.
const BRANCH_COST: u32 = 8;

impl Emitter<'_> {
    /// If the stage has long loops, defines the points `from` and `to` between which they run in the row `y, z`. `ends`
    /// gives what the task needs along an axis, and nothing is needed unless `test` holds.
    pub(super) fn bound_loops(
        &mut self,
        pipeline: &Pipeline,
        stage: usize,
        test: Option<&str>,
        ends: impl Fn(usize) -> [String; 2],
    ) {
        if !pipeline.stages.list[stage].has_long_loop(&pipeline.body) {
            return;
        }
        let [[from, to], along_y, along_z] = std::array::from_fn(|axis| {
            let ([low, high], in_block) = (ends(axis), pipeline.loops[stage]);
            [format!("most({low}, {})", in_block.low[axis]), format!("least({high}, {})", in_block.high[axis])]
        });
        let within = |(name, [low, high]): (&str, [String; 2])| format!("{name} >= {low} && {name} < {high}");
        let tests =
            Vec::from_iter([("y", along_y), ("z", along_z)].map(within).into_iter().chain(test.map(Into::into)));
        put!(self.out, "const idx from = {from}, to = {} ? {to} : from;", tests.join(" && "));
    }

    /// Defines `sN` for each scalar that some formula among `members` reads.
    pub(super) fn load_scalars_of(&mut self, body: &GroupBody, members: impl Iterator<Item = MemberId>) {
        let exprs = &self.plan.values.exprs;
        let reads = members.filter_map(|id| body[id].kind.formula()).flat_map(|expr| exprs.reads(expr));
        load_scalars(&mut self.out, self.plan, reads.map(|(value, _)| value));
    }
}

/// Defines `vN` for each formula of a stage, and then calls `hand_on`. `read` gives the raw bits of a member from
/// outside the stage.
pub(super) fn print_stage(
    out: &mut Source,
    Plan { values, lanes, .. }: &Plan,
    body: &GroupBody,
    stage: &Stage,
    read: &dyn Fn(MemberId, Offset) -> String,
    hand_on: &dyn Fn(&mut Source, MemberId),
) {
    let read_value = |value: ValueId, offset: Offset| {
        let member = body.member_of(value);
        if stage.has(member) { format!("v{}", member.0) } else { from_bits(body[member].ty, &read(member, offset)) }
    };
    let mut printer = Printer::new(values);
    for &member in &stage.members {
        let MemberKind::Formula(expr) = body[member].kind else {
            unreachable!("ruled values have stages of their own")
        };
        let (ty, Resolved { expr: usual, within }) = (type_name(body[member].ty), values.resolved(body[member].value));
        printer.mask = if body[member].is_long() { NEEDED_LANES } else { ALL_LANES };
        if *lanes > 1 && values.exprs.cost(expr) > values.exprs.cost(usual) + BRANCH_COST {
            put!(out, "{ty} v{};", member.0);
            for (opening, arm) in
                [(format!("if ({}) {{", vector_is_within(within)), usual), ("else {".to_owned(), expr)]
            {
                out.line(&opening);
                let text = printer.clone().print(out, arm, &read_value);
                put!(out, "v{} = {text};", member.0);
                out.close(1);
            }
        } else {
            let text = printer.print(out, expr, &read_value);
            put!(out, "const {ty} v{} = {text};", member.0);
        }
        hand_on(out, member);
    }
}

fn vector_is_within(bounds: Bounds) -> String {
    let (all, mut tests) = (Bounds::EVERYWHERE, vec!["1".to_owned()]);
    for (axis, name) in AXIS_NAMES.into_iter().enumerate() {
        let (low, high, width) = (bounds.low[axis], bounds.high[axis], if axis == 0 { "LANES" } else { "1" });
        tests.extend((low > all.low[axis] / 2).then(|| format!("{name} >= {low}")));
        tests.extend((high < all.high[axis] / 2).then(|| format!("{name} + {width} <= {high}")));
    }
    tests.join(" && ")
}

/// The region that a member is a result of, which result, and the operands.
pub(super) fn region_of<'a>(values: &'a Values, member: &Member) -> (&'a Region, usize, &'a [ExprId]) {
    match member.kind.formula().map(|expr| &values.exprs[expr]) {
        Some(Expr::Region(region, result, operands)) => (region, *result, operands),
        _ => unreachable!("only a region's results refill"),
    }
}
