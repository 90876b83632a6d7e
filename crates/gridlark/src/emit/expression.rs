//! The one expression printer. It calls the preludes' functions, which are the same in every dialect.

use std::collections::{BTreeSet, HashMap};

use super::regions::{ALL_LANES, PrintedRegions, print_region};
use super::source::{Source, plus, put};
use super::spelling::{constant, element_of, family, from_bits, operation, type_name};
use crate::graph::{AXIS_NAMES, Axes, Offset};
use crate::plan::{Expr, ExprId, Plan, ValueId, Values};

/// Prints expressions into one scope, each part once. The scope must define `x`, `y`, `z` and the scalars.
#[derive(Clone)]
pub(super) struct Printer<'a> {
    values: &'a Values,
    printed: HashMap<ExprId, String>,
    regions: PrintedRegions<'a, ExprId>,
    /// The lanes in which regions run.
    pub mask: &'static str,
}

impl<'a> Printer<'a> {
    pub fn new(values: &'a Values) -> Self {
        Self { values, printed: HashMap::new(), regions: HashMap::new(), mask: ALL_LANES }
    }

    /// Returns the text that stands for `root`. `read` gives that for a point of a field.
    pub fn print(&mut self, out: &mut Source, root: ExprId, read: &dyn Fn(ValueId, Offset) -> String) -> String {
        let exprs: &'a _ = &self.values.exprs;
        for id in exprs.parts(root) {
            let text = match &exprs[id] {
                _ if self.printed.contains_key(&id) => continue,
                Expr::Constant(word) => constant(exprs.ty(id), *word),
                Expr::Index { axis: 0, offset } => format!("lanes_from((i64)x{})", plus(*offset)),
                Expr::Index { axis, offset } => format!("splat_i((i64){}{})", AXIS_NAMES[*axis], plus(*offset)),
                Expr::Read { value, axes: Axes::NONE, .. } => format!("s{}", value.0),
                Expr::Read { value, offset, .. } => read(*value, *offset),
                Expr::Apply(op, operands) => {
                    let ty = exprs.ty(*operands.last().expect("an operation has operands"));
                    let operands: Vec<&str> = operands.iter().map(|operand| self.printed[operand].as_str()).collect();
                    put!(out, "const {} e{} = {};", type_name(exprs.ty(id)), id.0, operation(*op, ty, &operands));
                    format!("e{}", id.0)
                }
                Expr::Region(region, result, operands) => {
                    let print = || {
                        let arguments: Vec<String> = operands.iter().map(|it| self.printed[it].clone()).collect();
                        let (name, wanted) = (format!("e{}", id.0), exprs.results_in_use(region));
                        print_region(out, region, &name, arguments, wanted, self.mask)
                    };
                    self.regions.entry((region, operands)).or_insert_with(print)[*result].clone()
                }
            };
            self.printed.insert(id, text);
        }
        self.printed[&root].clone()
    }
}

/// Defines `sN` for each scalar among `values`, once.
pub(super) fn load_scalars(out: &mut Source, plan: &Plan, values: impl IntoIterator<Item = ValueId>) {
    for scalar in values.into_iter().filter(|&id| plan.values[id].axes == Axes::NONE).collect::<BTreeSet<_>>() {
        let ty = plan.values[scalar].ty;
        let element = element_of(ty, &format!("s[{}]", plan.storage.scalars[&scalar]));
        let vector = from_bits(ty, &format!("splat{}({element})", family(ty)));
        put!(out, "const {} s{} = {vector};", type_name(ty), scalar.0);
    }
}
