//! Prints statements.

use super::Printer;
use super::dialect::Precedence;
use crate::kernel::ir::{Expr, LoopKind, Operation, Pointer, Space, Statement, Ty};

impl Printer<'_> {
    pub(super) fn block(&mut self, block: &[Statement]) {
        self.scope.depth += 1;
        block.iter().for_each(|statement| self.statement(statement));
        self.scope.depth -= 1;
    }

    fn statement(&mut self, statement: &Statement) {
        let last_line = match statement {
            Statement::Let { variable, value } => self.define(*variable, *value),
            Statement::Allocate(array) => {
                let Operation::Array(length) = array.node().operation else { unreachable!("it is an array") };
                let is_shared = matches!(array.ty(), Ty::Pointer(Pointer { space: Space::Shared, .. }));
                let space = if is_shared { self.spelling.shared_array } else { "" };
                format!("{space}{} {}[{length}];", array.data().name(), self.expr(*array))
            }
            Statement::Assign { place, value } => format!("{} = {};", self.expr(*place), self.expr(*value)),
            Statement::Store { address, value, is_streaming } => {
                let (text, verb) = (self.expr(*value), if *is_streaming { "stream" } else { "store" });
                match (self.is_one_element(*address, *value), self.spelling.stream.filter(|_| *is_streaming)) {
                    (true, Some(stream)) => format!("{stream}({}, {text});", self.expr(*address)),
                    (true, None) => format!("{} = {text};", self.element_at(*address)),
                    (false, _) => format!("{verb}_{}({}, {text});", address.data().suffix(), self.expr(*address)),
                }
            }
            Statement::Evaluate(call) => self.expr(*call) + ";",
            Statement::Call { function, arguments } => self.call_function(function, arguments),
            Statement::If { condition, then, otherwise } => match (self.expr(*condition), &then[..], &otherwise[..]) {
                (condition, [Statement::Break], []) => format!("if ({condition}) break;"),
                (condition, [Statement::Return], []) => format!("if ({condition}) return;"),
                (condition, ..) => {
                    let closing = self.nested(&format!("if ({condition}) {{"), then);
                    if otherwise.is_empty() { closing } else { self.nested("} else {", otherwise) }
                }
            },
            Statement::For { counter, start, end, kind, body } => {
                let opening = self.open_loop(*counter, *start, *end, *kind);
                self.nested(&opening, body)
            }
            Statement::Loop(body) => self.nested("for (;;) {", body),
            Statement::Cases { case, value, count, body } => {
                self.statement(&Statement::Let { variable: *case, value: value.bounded(*count) });
                return body.iter().for_each(|statement| self.statement(statement));
            }
            Statement::Break => "break;".to_owned(),
            Statement::Return => "return;".to_owned(),
            Statement::Barrier(Space::Global) => format!("{};", self.spelling.global_barrier),
            Statement::Barrier(_) => format!("{};", self.spelling.shared_barrier),
        };
        self.line(&last_line);
    }

    fn define(&mut self, variable: Expr, value: Expr) -> String {
        let (value, name) = (self.expr(value), self.name(variable));
        let is_mutable = variable.node().operation == Operation::Variable { is_mutable: true };
        let constness = if is_mutable || matches!(variable.ty(), Ty::Pointer(_)) { "" } else { "const " };
        format!("{constness}{} = {value};", self.declaration(variable.ty().derived(), &name))
    }

    fn open_loop(&mut self, counter: Expr, start: Expr, end: Expr, kind: LoopKind) -> String {
        let (kernel, spelling) = (self.kernel, self.spelling);
        let (first, step) = match kind {
            LoopKind::Serial(step) => (start, step),
            LoopKind::Unrolled(count) => {
                let count = count.map_or(spelling.unroll_fully.to_owned(), |count| format!(" {count}"));
                self.line(&format!("#pragma {}{count}", spelling.unroll));
                (start, 1.into())
            }
            LoopKind::Vector => (start, kernel.lanes.into()),
            LoopKind::WorkItems if kernel.items == 1 => (start, 1.into()),
            LoopKind::WorkItems => {
                // These loops are short. Unrolling them takes registers from the rest of the kernel.
                self.line(&format!("#pragma {} 1", spelling.unroll));
                (start + Expr::item(), kernel.items.into())
            }
            LoopKind::WorkGroups => (start + Expr::group(), Expr::per_launch("groups", kernel.groups.clone())),
        };
        let (first, end) = (self.expr(first), self.operand(end, Precedence::Sum));
        let advance = if step.as_constant() == Some(1) { "++".to_owned() } else { format!(" += {}", self.expr(step)) };
        let (ty, name) = (counter.data().name(), self.name(counter));
        format!("for ({ty} {name} = {first}; {name} < {end}; {name}{advance}) {{")
    }

    /// Prints a block, and returns the line that closes it.
    fn nested(&mut self, opening: &str, block: &[Statement]) -> String {
        self.line(opening);
        self.block(block);
        "}".to_owned()
    }

    fn line(&mut self, line: &str) {
        self.scope.text.extend(std::iter::repeat_n("    ", self.scope.depth).chain([line, "\n"]));
    }
}
