//! Prints statements.

use std::fmt::{Arguments, Write};

use super::dialect::{Precedence, type_name};
use super::function::Printing;
use crate::kernel::ir::{Data, Expr, Input, LoopKind, Operation, Pointer, Space, Statement, Ty, suffix};

impl Printing<'_, '_> {
    pub(super) fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Let { variable, value } => self.define(*variable, *value),
            Statement::Allocate { array, length } => {
                let is_shared = matches!(array.ty(), Ty::Pointer(Pointer { space: Space::Shared, .. }));
                let space = if is_shared { self.shared.spelling.shared_array } else { "" };
                let name = self.name_variable(*array);
                self.shared.needs.note(array.data());
                self.line(format_args!("{space}{} {name}[{length}];", type_name(array.data())));
            }
            Statement::Assign { place, value } => {
                let (place, value) = (self.expr(*place), self.expr(*value));
                self.line(format_args!("{place} = {value};"));
            }
            Statement::Store { address, value, is_streaming } => self.store(*address, *value, *is_streaming),
            Statement::Evaluate(call) => {
                let call = self.expr(*call);
                self.line(format_args!("{call};"));
            }
            Statement::Call { function, arguments } => {
                let mut texts = vec!["uniforms".to_owned()];
                texts.extend(arguments.iter().map(|&argument| self.expr(argument)));
                texts.extend(self.function(function).into_iter().map(|buffer| self.name_input(buffer)));
                let name = self.function_name(function);
                self.line(format_args!("{name}({});", texts.join(", ")));
            }
            Statement::If { condition, then, otherwise } => self.branch(*condition, then, otherwise),
            Statement::For { counter, start, end, kind, body } => {
                self.open_loop(*counter, *start, *end, *kind);
                self.nested(body, "}");
            }
            Statement::Loop(body) => {
                self.line(format_args!("for (;;) {{"));
                self.nested(body, "}");
            }
            Statement::Cases { case, value, count, body } => {
                self.define(*case, value.clamped(*count));
                self.block(body);
            }
            Statement::Break => self.line(format_args!("break;")),
            Statement::Return => self.line(format_args!("return;")),
            Statement::Barrier(space) => {
                let spelling = self.shared.spelling;
                let barrier = if *space == Space::Global { spelling.global_barrier } else { spelling.shared_barrier };
                self.line(format_args!("{barrier};"));
            }
        }
    }

    fn define(&mut self, variable: Expr, value: Expr) {
        let (value, name) = (self.expr(value), self.name_variable(variable));
        let is_mutable = matches!(variable.node().operation, Operation::Variable { is_mutable: true, .. });
        let (constness, ty) = match variable.ty() {
            // A pointer that is made from another is no longer the only way to its memory.
            Ty::Pointer(pointer) => ("", Pointer { is_restrict: false, ..pointer }.into()),
            ty => (if is_mutable { "" } else { "const " }, ty),
        };
        let declaration = self.declaration(ty, &name);
        self.line(format_args!("{constness}{declaration} = {value};"));
    }

    fn store(&mut self, address: Expr, value: Expr, is_streaming: bool) {
        let text = self.expr(value);
        match address.data() {
            Data::Element(ty) if value.data().is_vector() && self.shared.kernel.lanes > 1 => {
                let (verb, address) = (if is_streaming { "stream" } else { "store" }, self.expr(address));
                self.line(format_args!("{verb}_{}({address}, {text});", suffix(ty)));
            }
            _ => {
                let element = self.element_at(address);
                self.line(format_args!("{element} = {text};"));
            }
        }
    }

    fn branch(&mut self, condition: Expr, then: &[Statement], otherwise: &[Statement]) {
        let condition = self.expr(condition);
        match (then, otherwise) {
            ([Statement::Break], []) => self.line(format_args!("if ({condition}) break;")),
            ([Statement::Return], []) => self.line(format_args!("if ({condition}) return;")),
            (_, []) => {
                self.line(format_args!("if ({condition}) {{"));
                self.nested(then, "}");
            }
            _ => {
                self.line(format_args!("if ({condition}) {{"));
                self.nested(then, "} else {");
                self.nested(otherwise, "}");
            }
        }
    }

    fn open_loop(&mut self, counter: Expr, start: Expr, end: Expr, kind: LoopKind) {
        let (kernel, spelling) = (self.shared.kernel, self.shared.spelling);
        let (first, step) = match kind {
            LoopKind::Serial(step) => (start, step),
            LoopKind::Unrolled(count) => {
                let count = count.map_or(spelling.unroll_fully.to_owned(), |count| format!(" {count}"));
                self.line(format_args!("#pragma {}{count}", spelling.unroll));
                (start, 1.into())
            }
            LoopKind::Vector => (start, kernel.lanes.into()),
            LoopKind::WorkItems if kernel.items == 1 => (start, 1.into()),
            LoopKind::WorkItems => {
                // These loops are short. Unrolling them takes registers from the rest of the kernel.
                self.line(format_args!("#pragma {} 1", spelling.unroll));
                (start + Expr::input(Input::Item, Data::Index), kernel.items.into())
            }
            LoopKind::WorkGroups => {
                let groups = Expr::per_launch("groups", kernel.groups.iter().map(|&groups| groups as i64));
                (start + Expr::input(Input::Group, Data::Index), groups)
            }
        };
        let (first, end) = (self.expr(first), self.operand(end, Precedence::Sum));
        let advance = if step.as_constant() == Some(1) { "++".to_owned() } else { format!(" += {}", self.expr(step)) };
        let (ty, name) = (type_name(counter.data()), self.name_variable(counter));
        self.line(format_args!("for ({ty} {name} = {first}; {name} < {end}; {name}{advance}) {{"));
    }

    fn nested(&mut self, block: &[Statement], closing: &str) {
        self.depth += 1;
        self.block(block);
        self.depth -= 1;
        self.line(format_args!("{closing}"));
    }

    fn line(&mut self, line: Arguments) {
        let _ = writeln!(self.text, "{:indent$}{line}", "", indent = 4 * self.depth);
    }
}
