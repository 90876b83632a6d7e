//! The one expression printer. It calls the preludes' functions, which are the same in every dialect.

use std::collections::{BTreeSet, HashMap};

use super::regions::{ALL_LANES, NEEDED_LANES, PrintedRegions, print_region};
use super::source::{Source, plus, put};
use crate::graph::{AXIS_NAMES, Axes, Binary, Bounds, Offset, Pointwise, Reducer, Type, Unary, Word};
use crate::plan::{Body, Expr, ExprId, Kind, MemberId, Plan, Resolved, Role, Stage, ValueId, Values};

/// Most of the rim lies some way from the wall. There a CPU branches past the selects of a formula, if they cost more than this.
const BRANCH_COST: u32 = 8;

/// Prints expressions into one scope, each part once. The scope must define `x`, `y`, `z` and the scalars.
#[derive(Clone)]
pub(super) struct Printer<'a> {
    values: &'a Values,
    printed: HashMap<ExprId, String>,
    regions: PrintedRegions<'a, ExprId>,
    /// The lanes in which regions run.
    mask: &'static str,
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

/// Defines `vN` for each formula of a stage, and then calls `hand_on`. `read` gives the raw bits of a member from
/// outside the stage.
pub(super) fn print_stage(
    out: &mut Source,
    Plan { values, lanes, .. }: &Plan,
    body: &Body,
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
        let Role::Formula(expr) = body[member].role else { unreachable!("ruled values have stages of their own") };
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

/// Defines `sN` for each scalar that some formula among `members` reads.
pub(super) fn load_scalars(out: &mut Source, plan: &Plan, body: &Body, members: impl Iterator<Item = MemberId>) {
    let formulas = members.filter_map(|id| body[id].role.formula());
    let reads = formulas.flat_map(|expr| plan.values.exprs.reads(expr)).map(|(value, _)| value);
    let scalars: BTreeSet<ValueId> = reads.filter(|&value| plan.values[value].axes == Axes::NONE).collect();
    scalars.into_iter().for_each(|scalar| load_scalar(out, plan, scalar));
}

pub(super) fn load_scalar(out: &mut Source, plan: &Plan, scalar: ValueId) {
    let ty = plan.values[scalar].ty;
    let element = element_of(ty, &format!("s[{}]", plan.storage.scalars[&scalar]));
    put!(out, "const {} s{} = {};", type_name(ty), scalar.0, from_bits(ty, &format!("splat{}({element})", family(ty))));
}

/// The type that memory holds `ty` as.
pub(super) fn element(ty: Type) -> &'static str {
    match ty {
        Type::Real | Type::Int | Type::Bool => "double",
        Type::Single => "float",
        Type::U8 => "u8",
        Type::U16 => "u16",
        Type::I32 => "int",
    }
}

/// Follows `load`, `store`, `stream` and `splat`, for vectors of such elements.
pub(super) fn family(ty: Type) -> &'static str {
    match ty {
        Type::Real | Type::Int | Type::Bool => "",
        Type::Single => "_f",
        Type::U8 => "_u8",
        Type::U16 => "_u16",
        Type::I32 => "_s",
    }
}

/// The element that a scalar's word stands for.
pub(super) fn element_of(ty: Type, word: &str) -> String {
    match ty {
        Type::Real | Type::Int | Type::Bool => format!("double_of({word})"),
        Type::Single => format!("(float)double_of({word})"),
        Type::U8 | Type::U16 | Type::I32 => format!("(int){word}"),
    }
}

pub(super) fn from_bits(ty: Type, bits: &str) -> String {
    if is_held_as_bits(ty) { format!("bits_as_{}({bits})", suffix(ty)) } else { bits.to_owned() }
}

pub(super) fn to_bits(ty: Type, value: &str) -> String {
    if is_held_as_bits(ty) { format!("bits_of_{}({value})", suffix(ty)) } else { value.to_owned() }
}

/// The type of a vector as `load` gives it.
pub(super) fn loaded_type(ty: Type) -> &'static str {
    type_name(if is_held_as_bits(ty) { Type::Real } else { ty })
}

fn is_held_as_bits(ty: Type) -> bool {
    matches!(ty, Type::Int | Type::Bool)
}

/// The names under which the prelude does one kind of reduction.
pub(super) struct ReductionNames {
    /// Follows `key_` and `take_`.
    pub term: String,
    /// Follows `fold_` and `deposit_`.
    pub kind: &'static str,
    /// The size of the accumulator.
    pub words: usize,
}

impl ReductionNames {
    pub fn new(values: &Values, id: ValueId) -> Self {
        let Kind::Reduce { source, reducer, words, .. } = values[id].kind else {
            unreachable!("only reductions accumulate")
        };
        let ty = values[source].ty;
        let (name, kind) = match (reducer, ty) {
            (Reducer::Min, _) => ("min", "greatest"),
            (Reducer::Max | Reducer::Stir, _) => ("max", "greatest"),
            (Reducer::Sum, Type::Real | Type::Single) => ("sum", "exact"),
            // Each term of a tree has a word to itself, which other blocks leave zero.
            (Reducer::Sum | Reducer::Tree(_), _) => ("sum", "total"),
        };
        Self { term: format!("{name}_{}", suffix(ty)), kind, words }
    }
}

/// `ty` is that of the last operand.
pub(super) fn operation(op: Pointwise, ty: Type, operands: &[&str]) -> String {
    let infix = |symbol: &str| operands.join(&format!(" {symbol} "));
    let name = match (op, ty) {
        (Pointwise::Unary(Unary::Negate), Type::Real | Type::Single) => return format!("-{}", operands[0]),
        (Pointwise::Binary(Binary::Add), Type::Real | Type::Single) => return infix("+"),
        (Pointwise::Binary(Binary::Subtract), Type::Real | Type::Single) => return infix("-"),
        (Pointwise::Binary(Binary::Multiply), Type::Real | Type::Single) => return infix("*"),
        (Pointwise::Binary(Binary::Divide), Type::Real | Type::Single) => return infix("/"),
        (Pointwise::Binary(op), _) => match op {
            Binary::And => return infix("&"),
            Binary::Or => return infix("|"),
            Binary::Xor => return infix("^"),
            Binary::Add => "add",
            Binary::Subtract => "subtract",
            Binary::Multiply => "multiply",
            Binary::Divide => "divide",
            Binary::Remainder => "remainder",
            Binary::Min => "min",
            Binary::Max => "max",
            Binary::Less => "lt",
            Binary::LessOrEqual => "le",
            Binary::Equal => "eq",
            Binary::Identical => "identical",
            Binary::Scale => "scale",
            Binary::ShiftLeft => "shift_left",
            Binary::ShiftRight => "shift_right",
        },
        (Pointwise::Unary(op), _) => match op {
            Unary::Negate => "negate",
            Unary::Abs => "abs",
            Unary::Sqrt => "sqrt",
            Unary::Floor => "floor",
            Unary::Not => "not",
            Unary::ToReal => "to_real",
            Unary::ToSingle => "to_single",
            Unary::ToInt => "to_int",
            Unary::ToNarrow(Type::U8) => "to_u8",
            Unary::ToNarrow(Type::U16) => "to_u16",
            Unary::ToNarrow(_) => "to_small",
            Unary::PowerOfTwo => "power_of_two",
            Unary::Exponent => "exponent",
            Unary::Significand => "significand",
        },
        (Pointwise::MultiplyAdd, _) => "fma",
        (Pointwise::Select, _) => "select",
    };
    format!("{name}_{}({})", suffix(ty), operands.join(", "))
}

pub(super) fn constant(ty: Type, word: Word) -> String {
    match (ty, f64::from_bits(word), word as i64) {
        // The shortest decimal that reads back as the same double.
        (Type::Real, real, _) if real.is_normal() || real == 0.0 => format!("splat({real:?})"),
        (Type::Real, ..) => format!("splat(double_of({word:#x}UL))"),
        (Type::Single, real, _) if (real as f32).is_normal() || real == 0.0 => format!("splat_f({:?}f)", real as f32),
        (Type::Single, real, _) => format!("splat_f(float_of({:#x}U))", (real as f32).to_bits()),
        (Type::Int, _, i64::MIN) => "splat_i(SIGN_BIT)".to_owned(),
        (Type::Int, _, int) => format!("splat_i({int})"),
        (Type::U8 | Type::U16 | Type::I32, _, int) => format!("splat_s((int){int})"),
        (Type::Bool, ..) => format!("splat_b({word})"),
    }
}

pub(super) fn type_name(ty: Type) -> &'static str {
    match ty {
        Type::Real => "real",
        Type::Single => "single",
        Type::Int => "integer",
        Type::U8 | Type::U16 | Type::I32 => "small",
        Type::Bool => "truth",
    }
}

fn suffix(ty: Type) -> char {
    match ty {
        Type::Real => 'r',
        Type::Single => 'f',
        Type::Int => 'i',
        Type::U8 | Type::U16 | Type::I32 => 's',
        Type::Bool => 'b',
    }
}
