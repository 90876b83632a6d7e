//! Prints expressions, and turns the points of fields into positions in their buffers.

use itertools::Itertools;

use super::Printer;
use super::dialect::{Precedence, function_name, infix};
use crate::graph::{Binary, Pointwise, Type, Unary, Word};
use crate::host::BufferName;
use crate::kernel::ir::{Data, Expr, Operation};

/// An expression without brackets around it, and how tightly it holds together.
type Text = (String, Precedence);

/// A position in a buffer, as a varying part and a constant. That is added last, so that it can become a part of the
/// instruction.
type Position = (Expr, i64);

impl Printer<'_> {
    pub(super) fn expr(&mut self, expr: Expr) -> String {
        self.text_of(expr).0
    }

    /// It is put in brackets unless it holds together at least as tightly as `wanted`.
    pub(super) fn operand(&mut self, expr: Expr, wanted: Precedence) -> String {
        let (text, precedence) = self.text_of(expr);
        if precedence < wanted { format!("({text})") } else { text }
    }

    fn text_of(&mut self, expr: Expr) -> Text {
        let (node, data) = (expr.node(), expr.data());
        self.needs.note(data);
        match (&node.operation, node.operands.as_slice()) {
            (Operation::Constant(word), _) => constant(data, *word),
            (Operation::Variable { .. } | Operation::Array(_), _) => atom(self.name(expr)),
            (Operation::Buffer(..) | Operation::Apply(Pointwise::Binary(_)), _) if node.ty != data.into() => {
                self.address(expr)
            }
            (Operation::Uniform(values), _) => self.uniform(expr, values),
            (Operation::Group, _) => (self.spelling.group.to_owned(), Precedence::Prefix),
            (Operation::Item, _) => (self.spelling.item.to_owned(), Precedence::Prefix),
            (Operation::Scratch, _) if self.spelling.kernel.is_none() => atom("thread_scratch".to_owned()),
            (Operation::Scratch, _) => {
                let all = Expr::input("all_scratch", Operation::Buffer(BufferName::Scratch, None), node.ty);
                let words = Expr::size("scratch_words", self.kernel.scratch_words);
                self.address(all + Expr::group().cast(Data::I64) * words)
            }
            (Operation::Apply(op), operands) => self.apply(*op, operands),
            (Operation::Unsigned(op), operands) => {
                self.call(function_name(Pointwise::Binary(*op)) + "_unsigned", operands)
            }
            (Operation::Cast, &[index]) if node.ty == Data::Offset.into() => self.text_of(index),
            (Operation::Cast, &[operand]) => {
                let ty = self.declaration(node.ty.derived(), "");
                (format!("({}){}", ty.trim_end(), self.operand(operand, Precedence::Prefix)), Precedence::Prefix)
            }
            (Operation::Splat | Operation::Lane, &[only, ..]) if self.kernel.lanes == 1 => self.text_of(only),
            (Operation::Splat, operands) => self.call(format!("splat_{}", data.suffix()), operands),
            (Operation::Lane, &[vector, lane]) => {
                atom(format!("{}[{}]", self.operand(vector, Precedence::Atom), self.expr(lane)))
            }
            (Operation::Load, &[address]) if self.is_one_element(address, expr) => atom(self.element_at(address)),
            (Operation::Load, &[address]) => self.call(format!("load_{}", address.data().suffix()), &[address]),
            (Operation::Point { format, .. }, coordinates) => match self.position_of(expr) {
                Some((varying, constant)) => self.text_of(varying + constant),
                None => self.call("point".to_owned(), &format.axes.iter().map(|axis| coordinates[axis]).collect_vec()),
            },
            (Operation::Call(_), operands) => {
                self.needs.note_call(&node.name);
                self.call(node.name.clone(), operands)
            }
            (operation, _) => unreachable!("the verifier counts the operands of {operation:?}"),
        }
    }

    fn uniform(&mut self, uniform: Expr, values: &[i64]) -> Text {
        let data = uniform.data();
        if self.folds_sizes && values.iter().all_equal() {
            // A uniform holds the bits of an `f32` as they are, but a constant holds those of the `f64` that equals it.
            let widened = f64::from(f32::from_bits(values[0] as u32)).to_bits();
            return constant(data, if data == Data::Element(Type::F32) { widened } else { values[0].cast_unsigned() });
        } else if data == Data::Index {
            values.iter().for_each(|value| self.needs.note_index(value.unsigned_abs().into()));
        }
        atom(self.name(uniform))
    }

    fn apply(&mut self, op: Pointwise, operands: &[Expr]) -> Text {
        let data = operands[operands.len() - 1].data();
        let mut prefix =
            |symbol: &str| (symbol.to_owned() + &self.operand(operands[0], Precedence::Atom), Precedence::Prefix);
        match (op, operands) {
            (Pointwise::Select, &[test, then, otherwise]) if !test.data().is_vector() => {
                let [test, then] = [test, then].map(|operand| self.operand(operand, Precedence::Or));
                (format!("{test} ? {then} : {}", self.expr(otherwise)), Precedence::Select)
            }
            (Pointwise::Unary(Unary::Not), &[operand]) if !data.is_vector() => match operand.node() {
                test if test.operation == Operation::Apply(Pointwise::Binary(Binary::Equal)) => {
                    self.infix(test.operands[0], ("!=", Precedence::Comparison), test.operands[1])
                }
                _ => prefix(if data == Data::Condition { "!" } else { "~" }),
            },
            (Pointwise::Unary(Unary::Negate), _) if !matches!(data, Data::Vector(ty) if !ty.is_float()) => prefix("-"),
            (Pointwise::Binary(op), &[a, b]) => match (op, infix(op, data), b.as_constant()) {
                (Binary::Add, _, Some(..0)) if data == Data::Index => self.infix(a, ("-", Precedence::Sum), 0 - b),
                (_, Some(operator), _) => self.infix(a, operator, b),
                _ => self.call(function_name(Pointwise::Binary(op)) + "_" + data.suffix(), operands),
            },
            _ => self.call(function_name(op) + "_" + data.suffix(), operands),
        }
    }

    fn infix(&mut self, a: Expr, (symbol, precedence): (&str, Precedence), b: Expr) -> Text {
        // Few readers know how C ranks its bitwise operators, so their operands are always bracketed.
        let (left, right) = match precedence {
            Precedence::Bitwise | Precedence::Product => (Precedence::Product, Precedence::Prefix),
            Precedence::Or => (Precedence::Comparison, Precedence::Comparison),
            Precedence::And => (Precedence::And, Precedence::And),
            Precedence::Sum => (Precedence::Sum, Precedence::Product),
            _ => (Precedence::Sum, Precedence::Sum),
        };
        (self.operand(a, left) + " " + symbol + " " + &self.operand(b, right), precedence)
    }

    fn call(&mut self, name: String, arguments: &[Expr]) -> Text {
        atom(name + "(" + &arguments.iter().map(|&argument| self.expr(argument)).join(", ") + ")")
    }

    /// Whether a value takes one element of the memory at an address, rather than one for each lane.
    pub(super) fn is_one_element(&self, address: Expr, value: Expr) -> bool {
        self.kernel.lanes == 1 || value.data() == address.data()
    }

    fn address(&mut self, address: Expr) -> Text {
        let (base, (varying, constant)) = self.locate(address);
        [varying, constant.into()].into_iter().fold(atom(base), |sum, term| match term.as_constant() {
            Some(0) => sum,
            Some(constant @ ..0) => (format!("{} - {}", sum.0, constant.unsigned_abs()), Precedence::Sum),
            _ => (sum.0 + " + " + &self.operand(term, Precedence::Product), Precedence::Sum),
        })
    }

    pub(super) fn element_at(&mut self, address: Expr) -> String {
        let (base, (varying, constant)) = self.locate(address);
        match constant == 0 || varying.as_constant().is_some() {
            true => format!("{base}[{}]", self.expr(varying + constant)),
            false => format!("({base} + {})[{constant}]", self.operand(varying, Precedence::Product)),
        }
    }

    /// Splits an address into the text of a pointer, and the sum of all that is added to it.
    fn locate(&mut self, address: Expr) -> (String, Position) {
        let node = address.node();
        match (&node.operation, node.operands.as_slice()) {
            (Operation::Apply(Pointwise::Binary(Binary::Add)), &[start, distance]) => {
                let (base, (varying, constant)) = self.locate(start);
                let (further, shift) = self.position_of(distance).unwrap_or_else(|| distance.split_constant());
                (base, (if varying.as_constant() == Some(0) { further } else { varying + further }, constant + shift))
            }
            (Operation::Buffer(_, format), _) => {
                let origin = format.and_then(|format| Some(self.strides.get(&format)?.origin));
                (self.name(address), origin.unwrap_or_default().split_constant())
            }
            _ => (self.operand(address, Precedence::Atom), Position::default()),
        }
    }

    /// There is none unless the distance is a point, and the layouts are known.
    fn position_of(&self, distance: Expr) -> Option<Position> {
        let node = distance.node();
        let Operation::Point { format, component } = node.operation else { return None };
        let (strides, mut varying, mut shift) =
            (self.strides.get(&format)?.along, Expr::from(0), Expr::from(component));
        for axis in format.axes.iter() {
            let (index, constant) = node.operands[axis].split_constant();
            (varying, shift) = (varying + index * strides[axis], shift + strides[axis] * constant);
        }
        let (shift, constant) = shift.split_constant();
        Some((varying + shift, constant))
    }
}

fn atom(text: String) -> Text {
    (text, Precedence::Atom)
}

fn constant(data: Data, word: Word) -> Text {
    let (real, integer) = (f64::from_bits(word), word.cast_signed());
    let text = match data {
        // The shortest decimal that reads back as the same number.
        Data::Element(Type::F64) if real.is_normal() || real == 0.0 => format!("{real:?}"),
        Data::Element(Type::F64) => format!("double_of({word:#x}UL)"),
        Data::Element(Type::F32) if (real as f32).is_normal() || real == 0.0 => format!("{:?}f", real as f32),
        Data::Element(Type::F32) => format!("float_of({:#x}U)", (real as f32).to_bits()),
        Data::Word if word > u32::MAX.into() => format!("{word:#x}UL"),
        Data::Element(Type::I32) if integer == i64::from(i32::MIN) => format!("(int){integer}"),
        _ if integer == i64::MIN => "SIGN_BIT".to_owned(),
        _ => integer.to_string(),
    };
    if text.starts_with(['-', '(']) { (text, Precedence::Prefix) } else { atom(text) }
}
