//! Arithmetic at one point: what is left of the graph once shifts have been pushed down to the reads.

use std::array::from_fn;
use std::collections::{BTreeSet, HashMap};
use std::ops::Index;
use std::sync::Arc;

use crate::graph::{Axes, Offset, Pointwise, Region, Type, Word};
use crate::passes::effort::{cost_of, size_of_result};

/// A value reads only older ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ValueId(pub usize);

/// Operands are always older than their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ExprId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Expr {
    Constant(Word),
    /// The index along `axis`, plus `offset`. It never wraps.
    Index {
        axis: usize,
        offset: i64,
    },
    /// The offset is zero along the axes that the value lacks.
    Read {
        value: ValueId,
        axes: Axes,
        offset: Offset,
    },
    Apply(Pointwise, Vec<ExprId>),
    /// One result of a region. The others with the same operands are computed along with it.
    Region(Arc<Region>, usize, Vec<ExprId>),
}

impl Expr {
    pub fn constant(&self) -> Option<Word> {
        if let Self::Constant(word) = self { Some(*word) } else { None }
    }

    pub fn operands(&self) -> &[ExprId] {
        if let Self::Apply(_, operands) | Self::Region(_, _, operands) = self { operands } else { &[] }
    }
}

/// An arena in which equal expressions share one entry.
#[derive(Debug, Default)]
pub(crate) struct Exprs {
    entries: Vec<CostedExpr>,
    known: HashMap<(Expr, Type), ExprId>,
    results_in_use: HashMap<Arc<Region>, BTreeSet<usize>>,
}

#[derive(Debug)]
struct CostedExpr {
    expr: Expr,
    ty: Type,
    cost: u32,
}

impl Exprs {
    pub fn add(&mut self, expr: Expr, ty: Type) -> ExprId {
        let operands = expr.operands().iter().fold(0, |sum: u32, &id| sum.saturating_add(self.cost(id)));
        let cost = match &expr {
            Expr::Constant(_) | Expr::Read { axes: Axes::NONE, .. } => 0,
            Expr::Index { .. } | Expr::Read { .. } => 1,
            Expr::Apply(_, operands) if ty == Type::Bool && self.tests_indices(operands) => 0,
            Expr::Apply(op, _) => cost_of(*op, ty).saturating_add(operands),
            Expr::Region(region, ..) => size_of_result(region).saturating_add(operands),
        };
        if let Expr::Region(region, result, _) = &expr {
            self.results_in_use.entry(region.clone()).or_default().insert(*result);
        }
        *self.known.entry((expr, ty)).or_insert_with_key(|(expr, _)| {
            self.entries.push(CostedExpr { expr: expr.clone(), ty, cost });
            ExprId(self.entries.len() - 1)
        })
    }

    /// Such a test is cheaper to repeat than to keep, and most are the same for a whole row.
    fn tests_indices(&self, operands: &[ExprId]) -> bool {
        matches!(operands, &[index, limit] if matches!((&self[index], &self[limit]), (Expr::Index { .. }, Expr::Constant(_))))
            || operands.iter().all(|&id| matches!(self[id], Expr::Apply(..)) && self.cost(id) == 0)
    }

    pub fn ty(&self, id: ExprId) -> Type {
        self.entries[id.0].ty
    }

    pub fn has_singles(&self) -> bool {
        let holds_singles = |expr: &Expr| matches!(expr, Expr::Region(region, ..) if region.body.holds(Type::F32));
        self.entries.iter().any(|entry| entry.ty == Type::F32 || holds_singles(&entry.expr))
    }

    /// Whether vectors should have lanes of 32 bits. Wider types then take two registers, which compilers keep in memory
    /// across a loop. So narrow integers get such lanes only if they do most of the work.
    pub fn has_short_lanes(&self) -> bool {
        let vote = |entry: &CostedExpr| match entry.expr {
            Expr::Region(ref region, ..) => -i64::from(size_of_result(region)),
            Expr::Apply(..) if entry.ty != Type::Bool => {
                if entry.ty.is_narrow() {
                    2
                } else {
                    -2
                }
            }
            _ => 0,
        };
        self.has_singles() || self.entries.iter().map(vote).sum::<i64>() > 0
    }

    /// Which results of a region are wanted anywhere.
    pub fn results_in_use(&self, region: &Region) -> &BTreeSet<usize> {
        &self.results_in_use[region]
    }

    /// The cost of the whole tree, with nothing shared.
    pub fn cost(&self, id: ExprId) -> u32 {
        self.entries[id.0].cost
    }

    /// `root` and all that it is made of, operands first.
    pub fn parts(&self, root: ExprId) -> BTreeSet<ExprId> {
        self.parts_of_all([root])
    }

    pub fn parts_of_all(&self, roots: impl IntoIterator<Item = ExprId>) -> BTreeSet<ExprId> {
        let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(roots));
        while let Some(id) = pending.pop() {
            if found.insert(id) {
                pending.extend(self[id].operands());
            }
        }
        found
    }

    pub fn reads(&self, root: ExprId) -> Vec<(ValueId, Offset)> {
        let read = |id| if let Expr::Read { value, offset, .. } = self[id] { Some((value, offset)) } else { None };
        self.parts(root).into_iter().filter_map(read).collect()
    }

    /// The expression that gives, at each point, what `root` gives at `point + shift`.
    pub fn shifted(&mut self, root: ExprId, shift: Offset) -> ExprId {
        if shift == [0; 3] {
            return root;
        }
        let mut moved = HashMap::new();
        for id in self.parts(root) {
            let expr = match self[id].clone() {
                constant @ Expr::Constant(_) => constant,
                Expr::Index { axis, offset } => Expr::Index { axis, offset: offset + shift[axis] },
                Expr::Read { value, axes, offset } => {
                    let offset = from_fn(|axis| if axes.has(axis) { offset[axis] + shift[axis] } else { 0 });
                    Expr::Read { value, axes, offset }
                }
                Expr::Apply(op, operands) => Expr::Apply(op, operands.iter().map(|operand| moved[operand]).collect()),
                Expr::Region(region, result, operands) => {
                    Expr::Region(region, result, operands.iter().map(|operand| moved[operand]).collect())
                }
            };
            moved.insert(id, self.add(expr, self.ty(id)));
        }
        moved[&root]
    }
}

impl Index<ExprId> for Exprs {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.entries[id.0].expr
    }
}
