//! Resolves selects on index ranges for the bulk of a block, so that a wall's arithmetic stays in the boundary.
//!
//! ```text
//! out = y < 3 ? wall : f[0, -3]        everywhere
//! out = f[0, -3]                       in the core, which needs y >= 3
//! ```

use std::collections::HashMap;

use super::expr::{Expr, ExprId, Exprs};
use super::{Resolved, Value, ValueKind};
use crate::graph::{Binary, Bounds, Pointwise, Type, Unary};

/// What a test sets apart goes to the boundary, so it must be thin.
pub(in crate::plan) const MAX_THICKNESS: i64 = 32;

/// One for each value that is a formula. `cells` are those of the block.
pub(super) fn resolve_ranges(values: &[Value], exprs: &mut Exprs, cells: Bounds) -> Vec<Option<Resolved>> {
    let mut resolver = Resolver { exprs, cells, formulas: Vec::new(), parts: HashMap::new() };
    for value in values {
        let resolved = match value.kind {
            // Even where its source is a constant, it is none.
            ValueKind::Formula(expr) if value.injection.is_some() => {
                Some(Resolved { expr, within: Bounds::EVERYWHERE })
            }
            ValueKind::Formula(expr) => Some(resolver.resolve(expr)),
            _ => None,
        };
        resolver.formulas.push(resolved);
    }
    resolver.formulas
}

struct Resolver<'a> {
    exprs: &'a mut Exprs,
    cells: Bounds,
    formulas: Vec<Option<Resolved>>,
    parts: HashMap<ExprId, Resolved>,
}

impl Resolver<'_> {
    fn resolve(&mut self, root: ExprId) -> Resolved {
        for id in self.exprs.parts(root) {
            if self.parts.contains_key(&id) {
                continue;
            }
            let simpler = match self.exprs[id].clone() {
                Expr::Read { value, offset, .. } => self.formulas[value.0]
                    .filter(|read| self.word(*read).is_some() && read.within != Bounds::EVERYWHERE)
                    .map(|read| Resolved { within: read.within.shifted(offset.map(|points| -points)), ..read }),
                Expr::Apply(op, operands) => self.test(op, &operands).or_else(|| Some(self.apply(id, op, &operands))),
                Expr::Region(region, result, operands) => {
                    Some(self.rebuilt(id, &operands, |operands| Expr::Region(region, result, operands)))
                }
                Expr::Constant(_) | Expr::Index { .. } => None,
            };
            self.parts.insert(id, simpler.unwrap_or(Resolved { expr: id, within: Bounds::EVERYWHERE }));
        }
        self.parts[&root]
    }

    /// The outcome of `index < constant` on the larger side, if the other is thin.
    fn test(&mut self, op: Pointwise, operands: &[ExprId]) -> Option<Resolved> {
        let (Pointwise::Binary(Binary::Less), &[index, limit]) = (op, operands) else { return None };
        let (&Expr::Index { axis, offset }, &Expr::Constant(limit)) = (&self.exprs[index], &self.exprs[limit]) else {
            return None;
        };
        let (limit, all) = (limit.cast_signed().saturating_sub(offset), Bounds::EVERYWHERE);
        let limit = limit.clamp(all.low[axis], all.high[axis]);
        let (below, above) = (limit - self.cells.low[axis], self.cells.high[axis] - limit);
        let within = match above < below {
            true => all.with_axis(axis, all.low[axis], limit),
            false => all.with_axis(axis, limit, all.high[axis]),
        };
        let expr = self.exprs.add(Expr::Constant((above < below).into()), Type::Bool);
        (below.min(above) <= MAX_THICKNESS).then_some(Resolved { expr, within })
    }

    fn apply(&mut self, id: ExprId, op: Pointwise, written: &[ExprId]) -> Resolved {
        let (ty, operands) = (self.exprs.ty(id), written.iter().map(|it| self.parts[it]).collect::<Vec<_>>());
        let given =
            |known: Resolved, chosen: Resolved| Resolved { within: known.within.overlap(chosen.within), ..chosen };
        match (op, ty, &operands.iter().map(|&it| self.word(it)).collect::<Vec<_>>()[..]) {
            (Pointwise::Select, _, [Some(truth), ..]) => given(operands[0], operands[if *truth == 1 { 1 } else { 2 }]),
            (Pointwise::Unary(Unary::Not), Type::Bool, [Some(truth)]) => {
                Resolved { expr: self.exprs.add(Expr::Constant(truth ^ 1), ty), ..operands[0] }
            }
            (Pointwise::Binary(op @ (Binary::And | Binary::Or)), Type::Bool, words) if words != [None; 2] => {
                let decisive = Some(u64::from(op == Binary::Or));
                match words.iter().position(|&word| word == decisive) {
                    Some(decider) => operands[decider],
                    None if words[0].is_some() => given(operands[0], operands[1]),
                    None => given(operands[1], operands[0]),
                }
            }
            _ => self.rebuilt(id, written, |operands| Expr::Apply(op, operands)),
        }
    }

    fn rebuilt(&mut self, id: ExprId, operands: &[ExprId], build: impl FnOnce(Vec<ExprId>) -> Expr) -> Resolved {
        let operands = operands.iter().map(|it| self.parts[it]);
        let within = operands.clone().fold(Bounds::EVERYWHERE, |all, it| all.overlap(it.within));
        Resolved { expr: self.exprs.add(build(operands.map(|it| it.expr).collect()), self.exprs.ty(id)), within }
    }

    fn word(&self, resolved: Resolved) -> Option<u64> {
        self.exprs[resolved.expr].constant()
    }
}
