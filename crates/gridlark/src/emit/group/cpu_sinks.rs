//! How a CPU's row function hands its values to fields and reductions.
//!
//! A core has about ten buffers in which streamed stores gather into lines. If a stage streams to many fields in vectors
//! shorter than a line, it holds the vectors back, and then writes each field's line in one go.

use super::cpu_rows::Rows;
use crate::emit::Emitter;
use crate::emit::reductions::ReductionNames;
use crate::emit::source::{Source, put};
use crate::emit::spelling::{element, family, to_bits};
use crate::graph::Type;
use crate::plan::{MemberId, Sink, Stage};

const MAX_OPEN_LINES: usize = 6;
const LINE_DOUBLES: usize = 8;

pub(super) struct Sinks<'a> {
    emitter: &'a Emitter<'a>,
    rows: &'a Rows<'a>,
    /// For doubles and for singles, the numbers of the sinks that are held back.
    held: [(Type, Vec<usize>); 2],
    line_points: usize,
}

impl<'a> Sinks<'a> {
    pub fn new(emitter: &'a Emitter<'a>, rows: &'a Rows<'a>, stage: &Stage) -> Self {
        let (body, doubles) = (&rows.pipeline.body, emitter.setting.target.lanes);
        let stores = || stage.sinks(body).filter(|(_, sink)| emitter.reduction(sink.target).is_none());
        let is_wanted = stores().count() > MAX_OPEN_LINES;
        let holds = is_wanted && rows.streams && body.axes.has(0) && doubles < LINE_DOUBLES;
        let held = [Type::F64, Type::F32].map(|ty| {
            let alike = stores().filter(|(_, sink)| holds && element(body[sink.member].ty) == element(ty));
            (ty, alike.map(|(number, _)| number).collect())
        });
        Self { emitter, rows, held, line_points: emitter.plan.lanes * LINE_DOUBLES / doubles }
    }

    /// Comes before the loop.
    pub fn declare(&self, out: &mut Source) {
        for (ty, numbers) in self.held() {
            let (element, family, line) = (element(ty), family(ty), self.line_points);
            let targets: Vec<String> = numbers.iter().map(|number| format!("to{number}")).collect();
            put!(out, "{element} *const targets{family}[] = {{ {} }};", targets.join(", "));
            put!(out, "{element} held{family}[{}][{line}] __attribute__((aligned(64)));", numbers.len());
        }
    }

    /// Follows the definition of `member`, so that its register is soon free.
    pub fn feed(&self, out: &mut Source, member: MemberId) {
        let body = &self.rows.pipeline.body;
        for (number, sink) in body.numbered_sinks().filter(|(_, sink)| sink.member == member) {
            let (ty, value) = (body[member].ty, format!("v{}", member.0));
            let (family, bits) = (family(ty), to_bits(ty, &value));
            let place = self.held().find_map(|(_, numbers)| numbers.iter().position(|&held| held == number));
            match (self.emitter.reduction(sink.target), place) {
                (Some((names, _)), _) => put!(out, "if (owns) {}", self.fold(number, sink, &names, &value)),
                (None, Some(k)) => {
                    put!(out, "store{family}(held{family}[{k}] + (x & {}), {bits});", self.line_points - 1)
                }
                (None, None) if !body.axes.has(0) => put!(out, "if (owns) *to{number} = LANE({bits}, 0);"),
                (None, None) if self.rows.streams => put!(out, "if (owns) stream{family}(to{number} + i, {bits});"),
                (None, None) => put!(out, "if (owns) store{family}(to{number} + i, {bits});"),
            }
        }
    }

    /// Ends a round of the loop.
    pub fn release(&self, out: &mut Source) {
        for (ty, numbers) in self.held() {
            let (family, mask) = (family(ty), self.line_points - 1);
            put!(out, "if (owns && (((x + LANES) & {mask}) == 0 || i + LANES >= least(n, skipped + owned))) {{");
            put!(out, "const idx line = i - (x & {mask}), from = most(line, most(skipped, 0)) - line;");
            put!(out, "const idx end = i + LANES - line;");
            put!(out, "if (end - from == {}) for (int k = 0; k < {}; k++) {{", self.line_points, numbers.len());
            for column in (0..self.line_points).step_by(self.emitter.plan.lanes) {
                put!(
                    out,
                    "stream{family}(targets{family}[k] + line + {column}, load{family}(held{family}[k] + {column}));"
                );
            }
            put!(out, "}} else for (int k = 0; k < {}; k++) for (idx j = from; j < end; j += LANES) {{", numbers.len());
            put!(out, "stream{family}(targets{family}[k] + line + j, load{family}(held{family}[k] + j));");
            out.close(2);
        }
    }

    fn held(&self) -> impl Iterator<Item = (Type, &[usize])> {
        self.held.iter().filter(|(_, numbers)| !numbers.is_empty()).map(|(ty, numbers)| (*ty, &numbers[..]))
    }

    fn fold(
        &self,
        number: usize,
        sink: &Sink,
        ReductionNames { term, kind, .. }: &ReductionNames,
        value: &str,
    ) -> String {
        let body = &self.rows.pipeline.body;
        let clip = |axis: usize| self.emitter.clip(sink, body.cover, axis);
        let mut tests: String = (1..3).filter_map(|axis| Some(format!("if ({}) ", clip(axis)?))).collect();
        let (mut key, [low, high]) = (format!("key_{term}({value})"), [sink.bounds.low[0], sink.bounds.high[0]]);
        if self.emitter.stirs(sink) {
            let inside = clip(0).map(|_| format!(" & lanes_within(x, {low}, {high})")).unwrap_or_default();
            return format!("{tests}if (any_lane({value})) stir(&partial{number}, {value}{inside}, x, y, z);");
        }
        if !body.axes.has(0) || clip(0).is_some() {
            key = format!("within(x, {low}, {high}, {key})");
        }
        // Where tiles sleep, most terms are likely to be zero.
        if self.emitter.is_sleeper && *kind == "exact" {
            tests += &format!("if (any_lane(not_b(eq_r(key_{term}({value}), splat(0.0))))) ");
        }
        format!("{tests}fold_{kind}(&partial{number}, {key}, gathered{number});")
    }
}
