//! Counts what a stage does at one point, for the cost model and for reports.

use std::collections::BTreeSet;

use super::body::{GroupBody, MemberId, MemberKind};
use super::bytes::Bytes;
use super::stages::{Stage, Stages};
use crate::graph::{Offset, Pointwise, Type, Unary};
use crate::passes::effort::{cost_of, effort_of_result};
use crate::plan::values::{Expr, Values};

/// All but the counts of operations take a single as half a double.
#[derive(Clone, Copy, Debug, Default)]
pub(in crate::plan) struct Effort {
    pub operations: f64,
    /// Those of them that work on 32 bits or fewer.
    pub narrow_operations: f64,
    /// The operations, in additions.
    pub arithmetic: f64,
    /// Points read from outside the stage, or handed on from it.
    pub moves: f64,
    /// Those of them that the next row along the walk reads too.
    pub shared_moves: f64,
    /// The different rows that those lie in.
    pub rows: f64,
}

impl Effort {
    pub fn of(values: &Values, body: &GroupBody, stages: &Stages, stage: &Stage) -> Self {
        let weight = |ty: Type| ty.bytes().max(4) as f64 / 8.0;
        let formulas = stage.members.iter().filter_map(|&id| body[id].kind.formula());
        let mut effort = Self::default();
        for part in values.exprs.parts_of_all(formulas) {
            let (ty, [operations, cost]) = match &values.exprs[part] {
                // A load widens by itself.
                Expr::Apply(Pointwise::Unary(Unary::ToNarrow(Type::I32)), narrow)
                    if values.exprs.ty(narrow[0]).is_narrow() =>
                {
                    continue;
                }
                Expr::Apply(op, operands) => {
                    let ty = values.exprs.ty(operands[operands.len() - 1]);
                    (ty, [1.0, f64::from(cost_of(*op, ty))])
                }
                Expr::Region(region, _, operands) => {
                    let limit = region.limit(operands).and_then(|limit| values.exprs[limit].constant());
                    (values.exprs.ty(part), effort_of_result(region, limit))
                }
                _ => continue,
            };
            effort.operations += operations;
            effort.narrow_operations += if weight(ty) < 1.0 { operations } else { 0.0 };
            effort.arithmetic += weight(ty) * cost / 2.0;
        }

        let mut reads: BTreeSet<_> = stage.reads(body).filter(|(read, _)| !stage.has(*read)).collect();
        if let MemberKind::Edges { source, .. } = body[stage.members[0]].kind {
            reads.retain(|&(read, _)| read == source);
        }
        let rows: BTreeSet<_> = reads.iter().map(|&(read, [_, y, z])| (read, y, z)).collect();
        let stored = stage.sinks(body).filter(|sink| values[sink.target].axes == body.axes);
        let written: f64 =
            stages.kept_by(stage).chain(stored.map(|sink| sink.member)).map(|id| weight(body[id].ty)).sum();
        effort.moves = written + reads.iter().map(|(read, _)| weight(body[*read].ty)).sum::<f64>();
        let sources = BTreeSet::from_iter(reads.iter().map(|&(read, offset)| (body.without_rules(read), offset)));
        let is_shared = |&&(read, mut offset): &&(MemberId, Offset)| {
            offset[stages.walk] -= 1;
            sources.contains(&(read, offset))
        };
        effort.shared_moves = sources.iter().filter(is_shared).map(|(read, _)| weight(body[*read].ty)).sum();
        effort.rows = written + rows.iter().map(|(read, ..)| weight(body[*read].ty)).sum::<f64>();
        effort
    }

    /// With several points in each lane.
    pub fn packed(self) -> Self {
        let [arithmetic, moves, shared_moves, rows] =
            [self.arithmetic, self.moves, self.shared_moves, self.rows].map(|it| it / Bytes::WIDTH as f64);
        Self { arithmetic, moves, shared_moves, rows, ..self }
    }
}
