//! Prints expressions, and turns the points of fields into positions in their buffers.

use super::dialect::{Precedence, function_name, infix, type_name};
use super::function::Printing;
use crate::graph::{Binary, Pointwise, Type, Unary, Word};
use crate::host::BufferName;
use crate::kernel::ir::{Data, Expr, Input, Operation, Pointer, Ty, suffix};
use crate::plan::Format;

/// A position in a buffer. The constant is added last, so that it can become a part of the instruction.
struct Position {
    varying: Expr,
    constant: i64,
}

impl Printing<'_, '_> {
    pub(super) fn expr(&mut self, expr: Expr) -> String {
        self.operand(expr, Precedence::Select)
    }

    /// It is put in brackets unless it holds together at least as tightly as `wanted`.
    pub(super) fn operand(&mut self, expr: Expr, wanted: Precedence) -> String {
        let (text, precedence) = self.unbracketed(expr);
        if precedence < wanted { format!("({text})") } else { text }
    }

    fn unbracketed(&mut self, expr: Expr) -> (String, Precedence) {
        let (node, data, is_scalar) = (expr.node(), expr.data(), self.shared.kernel.lanes == 1);
        self.shared.needs.note(data);
        let atom = match (&node.operation, node.operands.as_slice()) {
            (Operation::Constant(word), _) => return constant(data, *word),
            (Operation::Variable { .. }, _) => self.names[&expr].clone(),
            (Operation::Input(Input::Buffer { .. }), _) => return self.address(expr),
            (Operation::Input(input), _) => return self.input(expr, input),
            (Operation::Apply(Pointwise::Binary(_)), _) if matches!(node.ty, Ty::Pointer(_)) => {
                return self.address(expr);
            }
            (Operation::Apply(op), operands) => return self.apply(*op, operands),
            (Operation::Unsigned(op), operands) => {
                self.call(&format!("{}_unsigned", function_name(Pointwise::Binary(*op))), operands)
            }
            (Operation::Cast, &[index]) if node.ty == Data::Offset.into() => return self.unbracketed(index),
            (Operation::Cast, &[operand]) => {
                let ty =
                    if let Ty::Pointer(to) = node.ty { Pointer { is_restrict: false, ..to }.into() } else { node.ty };
                let (ty, operand) = (self.declaration(ty, ""), self.operand(operand, Precedence::Prefix));
                return (format!("({}){operand}", ty.trim_end()), Precedence::Prefix);
            }
            (Operation::Reinterpret, operands) => match data {
                Data::Vector(ty) => self.call(&format!("as_{}", suffix(ty)), operands),
                _ => self.call(&format!("{}_of", type_name(data)), operands),
            },
            (Operation::Splat | Operation::Lane, &[only, ..]) if is_scalar => return self.unbracketed(only),
            (Operation::Splat, operands) => self.call(&format!("splat_{}", suffix_of(data)), operands),
            (Operation::Lane, &[vector, lane]) => {
                format!("{}[{}]", self.operand(vector, Precedence::Atom), self.expr(lane))
            }
            (Operation::Load, &[address]) if is_scalar || data == address.data() => self.element_at(address),
            (Operation::Load, operands) => self.call(&format!("load_{}", suffix_of(operands[0].data())), operands),
            (Operation::Point { format, component }, coordinates) => {
                match self.position_of(*format, *component, coordinates) {
                    Some(Position { varying, constant }) => return self.unbracketed(varying + constant),
                    None => self.call("point", &Vec::from_iter(format.axes.iter().map(|axis| coordinates[axis]))),
                }
            }
            (Operation::Call { name, .. }, operands) => {
                self.shared.needs.note_call(name);
                self.call(name, operands)
            }
            (operation, _) => unreachable!("the verifier counts the operands of {operation:?}"),
        };
        (atom, Precedence::Atom)
    }

    fn input(&mut self, expr: Expr, input: &Input) -> (String, Precedence) {
        let (spelling, kernel) = (self.shared.spelling, self.shared.kernel);
        match input {
            Input::Uniform { values, .. } if self.shared.folds_sizes && values.iter().all(|&it| it == values[0]) => {
                uniform_constant(expr.data(), values[0])
            }
            Input::Uniform { values, .. } => {
                if expr.data() == Data::Index {
                    values.iter().for_each(|&value| self.shared.needs.note_index(value));
                }
                (self.name_input(expr), Precedence::Atom)
            }
            Input::Buffer { .. } => (self.name_input(expr), Precedence::Atom),
            Input::Group => (spelling.group.to_owned(), Precedence::Prefix),
            Input::Item => (spelling.item.to_owned(), Precedence::Prefix),
            Input::Scratch if spelling.kernel.is_none() => ("thread_scratch".to_owned(), Precedence::Atom),
            Input::Scratch => {
                let all = Expr::buffer("all_scratch", BufferName::Scratch, Pointer::global(Data::Word));
                let group = Expr::input(Input::Group, Data::Index).cast(Data::I64);
                self.address(all + group * Expr::size("scratch_words", kernel.scratch_words))
            }
        }
    }

    fn apply(&mut self, op: Pointwise, operands: &[Expr]) -> (String, Precedence) {
        let data = operands[operands.len() - 1].data();
        match (op, operands) {
            (Pointwise::Select, &[test, then, otherwise]) if !test.data().is_vector() => {
                let [test, then] = [test, then].map(|operand| self.operand(operand, Precedence::Or));
                (format!("{test} ? {then} : {}", self.expr(otherwise)), Precedence::Select)
            }
            (Pointwise::Unary(Unary::Not), &[operand]) if !data.is_vector() => match (operand.node(), data) {
                (test, _) if test.operation == Operation::Apply(Pointwise::Binary(Binary::Equal)) => {
                    self.infix(test.operands[0], "!=", test.operands[1], Precedence::Comparison)
                }
                (_, Data::Condition) => (format!("!{}", self.operand(operand, Precedence::Atom)), Precedence::Prefix),
                _ => (format!("~{}", self.operand(operand, Precedence::Atom)), Precedence::Prefix),
            },
            (Pointwise::Unary(Unary::Negate), &[operand]) if !matches!(data, Data::Vector(ty) if !ty.is_float()) => {
                (format!("-{}", self.operand(operand, Precedence::Atom)), Precedence::Prefix)
            }
            (Pointwise::Binary(Binary::Add), &[a, b])
                if data == Data::Index && matches!(b.as_constant(), Some(..0)) =>
            {
                self.infix(a, "-", Expr::from(0) - b, Precedence::Sum)
            }
            (Pointwise::Binary(op), &[a, b]) if infix(op, data).is_some() => {
                let (symbol, precedence) = infix(op, data).expect("it was just found");
                self.infix(a, symbol, b, precedence)
            }
            _ => (self.call(&format!("{}_{}", function_name(op), suffix_of(data)), operands), Precedence::Atom),
        }
    }

    fn infix(&mut self, a: Expr, symbol: &str, b: Expr, precedence: Precedence) -> (String, Precedence) {
        // Few readers know how C ranks its bitwise operators, so their operands are always bracketed.
        let (left, right) = match precedence {
            Precedence::Bitwise | Precedence::Product => (precedence.max(Precedence::Product), Precedence::Prefix),
            Precedence::Or => (Precedence::Comparison, Precedence::Comparison),
            Precedence::And => (Precedence::And, Precedence::And),
            Precedence::Sum => (Precedence::Sum, Precedence::Product),
            _ => (Precedence::Sum, Precedence::Sum),
        };
        (format!("{} {symbol} {}", self.operand(a, left), self.operand(b, right)), precedence)
    }

    fn call(&mut self, name: &str, arguments: &[Expr]) -> String {
        let arguments: Vec<String> = arguments.iter().map(|&argument| self.expr(argument)).collect();
        format!("{name}({})", arguments.join(", "))
    }

    fn address(&mut self, address: Expr) -> (String, Precedence) {
        let (base, Position { varying, constant }) = self.locate(address);
        let terms = [varying, constant.into()].into_iter().filter(|term| term.as_constant() != Some(0));
        terms.fold((base, Precedence::Atom), |(sum, _), term| match term.as_constant() {
            Some(constant @ ..0) => (format!("{sum} - {}", constant.unsigned_abs()), Precedence::Sum),
            _ => (format!("{sum} + {}", self.operand(term, Precedence::Product)), Precedence::Sum),
        })
    }

    pub(super) fn element_at(&mut self, address: Expr) -> String {
        match self.locate(address) {
            (base, Position { varying, constant }) if constant == 0 || varying.as_constant().is_some() => {
                format!("{base}[{}]", self.expr(varying + constant))
            }
            (base, Position { varying, constant }) => {
                format!("({base} + {})[{constant}]", self.operand(varying, Precedence::Product))
            }
        }
    }

    /// Splits an address into the text of a pointer, and the sum of all that is added to it.
    fn locate(&mut self, address: Expr) -> (String, Position) {
        let node = address.node();
        match (&node.operation, node.operands.as_slice()) {
            (Operation::Apply(Pointwise::Binary(Binary::Add)), &[start, distance]) => {
                let (base, position) = self.locate(start);
                let flattened = match &distance.node().operation {
                    Operation::Point { format, component } => {
                        self.position_of(*format, *component, &distance.node().operands)
                    }
                    _ => None,
                };
                let Position { varying, constant } = flattened.unwrap_or_else(|| Position::of(distance));
                let varying = match position.varying.as_constant() {
                    Some(0) => varying,
                    _ => position.varying + varying,
                };
                (base, Position { varying, constant: position.constant + constant })
            }
            (Operation::Input(input @ Input::Buffer { format, .. }), _) => {
                let origin = format.and_then(|format| self.shared.strides.get(&format)).map(|it| it.origin);
                (self.input(address, input).0, Position::of(origin.unwrap_or(0.into())))
            }
            _ => (self.operand(address, Precedence::Atom), Position::of(0.into())),
        }
    }

    /// There is none if the layouts are not known.
    fn position_of(&mut self, format: Format, component: usize, coordinates: &[Expr]) -> Option<Position> {
        let strides = self.shared.strides.get(&format)?.along;
        let (mut varying, mut shift) = (Expr::from(0), Expr::from(component));
        for axis in format.axes.iter() {
            let stride = strides[axis];
            let (index, constant) = coordinates[axis].split_constant();
            (varying, shift) = (varying + index * stride, shift + stride * constant);
        }
        let (shift, constant) = shift.split_constant();
        Some(Position { varying: varying + shift, constant })
    }
}

impl Position {
    fn of(distance: Expr) -> Self {
        let (varying, constant) = distance.split_constant();
        Self { varying, constant }
    }
}

fn suffix_of(data: Data) -> &'static str {
    match data {
        Data::Vector(ty) | Data::Element(ty) => suffix(ty),
        other => type_name(other),
    }
}

/// A uniform holds the bits of an `f32` as they are, but a constant holds those of the `f64` that equals it.
fn uniform_constant(data: Data, bits: i64) -> (String, Precedence) {
    let is_single = data == Data::Element(Type::F32);
    constant(data, if is_single { f64::from(f32::from_bits(bits as u32)).to_bits() } else { bits.cast_unsigned() })
}

fn constant(data: Data, word: Word) -> (String, Precedence) {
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
    let precedence = if text.starts_with(['-', '(']) { Precedence::Prefix } else { Precedence::Atom };
    (text, precedence)
}
