//! Finds the values of a column program that are the same in every lane, and the indices that need no clamp.

use std::collections::BTreeSet;

use crate::graph::{Binary, Columns, Head, Interval, Memory, Op, Pointwise, Slot, Statement, Type};

/// A counted value is computed in 32 bits.
const MAX_COUNTED: i64 = 1 << 30;

/// How a value differs between lanes.
#[derive(Clone, Debug)]
pub(crate) enum Form {
    /// It follows from constants and these counters alone, and lies in `least..=most`.
    Counted {
        least: i64,
        most: i64,
        counters: BTreeSet<Slot>,
    },
    Uniform,
    Varying,
}

/// One for each slot. `is_shared` says whether an operand is the same in all columns.
pub(super) fn forms(program: &Columns, is_shared: impl Fn(usize) -> bool) -> Vec<Form> {
    let mut forms = vec![Form::Varying; program.body.graph.len()];
    Statement::walk(&program.statements, &mut |statement| {
        let is_uniform = |slot: &Slot| !matches!(forms[slot.0], Form::Varying);
        let (slot, form) = match statement {
            Statement::Compute(slot) => match &program.body[*slot].op {
                Op::Constant(word) => {
                    let ends = (program.body[*slot].ty == Type::Int).then_some([word.cast_signed(); 2]);
                    (slot, Form::uniform(ends, BTreeSet::new()))
                }
                Op::Pointwise(op, operands) if operands.iter().all(is_uniform) => {
                    (slot, Form::applied(*op, &forms[operands[0].0], &forms[operands[operands.len() - 1].0]))
                }
                _ => return,
            },
            Statement::Block(Head::For { counter, low, high, .. }, _) => {
                (counter, Form::uniform(Some([*low, (high - 1).max(*low)]), [*counter].into()))
            }
            Statement::Load(slot, access) => match access.memory {
                Memory::Operand(operand) | Memory::Table(operand)
                    if is_shared(operand) && access.indices.iter().all(|index| is_uniform(&index.slot)) =>
                {
                    (slot, Form::Uniform)
                }
                _ => return,
            },
            _ => return,
        };
        forms[slot.0] = form;
    });
    forms
}

impl Form {
    fn uniform(ends: Option<[i64; 2]>, counters: BTreeSet<Slot>) -> Self {
        match ends.filter(|ends| ends.iter().all(|end| (-MAX_COUNTED..MAX_COUNTED).contains(end))) {
            Some([least, most]) => Self::Counted { least, most, counters },
            None => Self::Uniform,
        }
    }

    fn applied(op: Pointwise, left: &Self, right: &Self) -> Self {
        use Binary::{Add, Divide, Max, Min, Multiply, Subtract};
        let (Self::Counted { least: a, most: b, counters }, Self::Counted { least: c, most: d, counters: others }) =
            (left, right)
        else {
            return Self::Uniform;
        };
        let (left, right) = (Interval { least: *a, most: *b }, Interval { least: *c, most: *d });
        let ends = match op {
            Pointwise::Binary(Divide) if *c <= 0 => None,
            Pointwise::Binary(op @ (Add | Subtract | Multiply | Divide | Min | Max)) => {
                Interval::binary(op, Type::Int, left, right).map(|it| [it.least, it.most])
            }
            _ => None,
        };
        Self::uniform(ends, counters | others)
    }
}
