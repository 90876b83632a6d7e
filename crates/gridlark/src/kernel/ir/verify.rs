//! Checks that a kernel is well formed. A fault here is a bug in lowering, which a C compiler might have accepted.

use super::{Data, Expr, Kernel, LoopKind, Node, Operation, Parameter, Space, Statement, Ty};
use crate::graph::{Binary, Pointwise, Type};

type Verdict = Result<(), String>;

pub(in crate::kernel) fn verify(kernel: &Kernel) -> Verdict {
    Scope::of(&kernel.parameters).block(&kernel.body).map_err(|fault| format!("in kernel {}: {fault}", kernel.name))
}

struct Scope {
    variables: Vec<Expr>,
    /// Those around the statement, from the outermost in.
    loops: Vec<Option<LoopKind>>,
}

impl Scope {
    fn of(parameters: &[Expr]) -> Self {
        Self { variables: parameters.to_vec(), loops: Vec::new() }
    }

    fn block(&mut self, block: &[Statement]) -> Verdict {
        let outer = self.variables.len();
        block.iter().try_for_each(|statement| self.statement(statement))?;
        self.variables.truncate(outer);
        Ok(())
    }

    fn block_with(&mut self, variable: Expr, block: &[Statement]) -> Verdict {
        self.variables.push(variable);
        self.block(block)?;
        self.variables.pop();
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Verdict {
        match statement {
            Statement::Let { variable, value } => {
                self.expect(*value, variable.ty())?;
                self.variables.push(*variable);
            }
            Statement::Allocate { array, length } => {
                require(*length > 0, "an array is empty")?;
                self.variables.push(*array);
            }
            Statement::Assign { place, value } => {
                let node = place.node();
                let variable = if node.operation == Operation::Lane { node.operands[0].node() } else { node };
                let is_mutable = matches!(variable.operation, Operation::Variable { is_mutable: true, .. });
                require(is_mutable, "what is assigned is no mutable variable")?;
                self.expr(*place)?;
                self.expect(*value, place.ty())?;
            }
            Statement::Store { address, value, .. } => {
                self.expr(*address)?;
                self.expr(*value)?;
                require(matches!(address.ty(), Ty::Pointer(it) if !it.is_const), "a store is not to writable memory")?;
                require(holds(address.data(), value.data()), "a store's value has another type than its memory")?;
            }
            Statement::Evaluate(call) => self.expr(*call)?,
            Statement::Call { function, arguments } => {
                require(arguments.len() == function.parameters.len(), "a call has the wrong number of arguments")?;
                for (argument, parameter) in arguments.iter().zip(&function.parameters) {
                    self.expr(*argument)?;
                    require(converts(argument.ty(), parameter.ty()), "an argument has the wrong type")?;
                }
                Self::of(&function.parameters).block(&function.body)?;
            }
            Statement::If { condition, then, otherwise } => {
                self.expect(*condition, Data::Condition.into())?;
                self.block(then)?;
                self.block(otherwise)?;
            }
            Statement::For { counter, start, end, kind, body } => {
                [*start, *end].into_iter().try_for_each(|bound| self.expect(bound, counter.ty()))?;
                self.loops.push(Some(*kind));
                self.block_with(*counter, body)?;
                self.loops.pop();
            }
            Statement::Loop(body) => {
                self.loops.push(None);
                self.block(body)?;
                self.loops.pop();
            }
            Statement::Cases { case, value, body, .. } => {
                self.expect(*value, Data::Index.into())?;
                self.block_with(*case, body)?;
            }
            Statement::Break => require(!self.loops.is_empty(), "a break is outside any loop")?,
            Statement::Return => {}
            Statement::Barrier(_) => {
                let is_divided = self.loops.iter().any(|kind| matches!(kind, Some(LoopKind::WorkItems)));
                require(!is_divided, "a barrier is in a loop that only some work-items may enter")?;
            }
        }
        Ok(())
    }

    fn expect(&self, expr: Expr, ty: Ty) -> Verdict {
        self.expr(expr)?;
        if expr.ty() == ty { Ok(()) } else { Err(format!("expected {ty:?}, but found {:?}", expr.node())) }
    }

    fn expr(&self, expr: Expr) -> Verdict {
        let node = expr.node();
        node.operands.iter().try_for_each(|&operand| self.expr(operand))?;
        let operands: Vec<Ty> = node.operands.iter().map(|operand| operand.ty()).collect();
        match &node.operation {
            // Most uses follow closely on the definition.
            Operation::Variable { .. } if self.variables.iter().rev().any(|&known| known == expr) => Ok(()),
            Operation::Variable { name, .. } => Err(format!("`{name}` is used outside its scope")),
            _ if is_well_typed(&node, &operands) => Ok(()),
            operation => Err(format!("{operation:?} cannot make {:?} of {operands:?}", node.ty)),
        }
    }
}

fn is_well_typed(node: &Node, operands: &[Ty]) -> bool {
    use Ty::{Data as Plain, Pointer};
    match (&node.operation, operands, node.ty) {
        (Operation::Constant(_) | Operation::Input(_), [], _) => true,
        (Operation::Apply(Pointwise::Select), &[Plain(test), then, otherwise], ty) => {
            let is_test = test == Data::Condition || test == Data::MASK && matches!(ty, Plain(Data::Vector(_)));
            is_test && then == ty && otherwise == ty
        }
        (Operation::Apply(Pointwise::Binary(op)), &[Pointer(from), Plain(distance)], Pointer(to)) => {
            matches!(op, Binary::Add | Binary::Subtract) && distance.is_integer() && from == to
        }
        (Operation::Apply(Pointwise::Binary(Binary::Min | Binary::Max)), &[Plain(a), b], _) if !a.is_vector() => {
            a == Data::Index && b == Plain(a)
        }
        (Operation::Apply(_), [Plain(first), others @ ..], Plain(result)) => {
            others.iter().all(|&other| other == Plain(*first)) && first.is_vector() == result.is_vector()
        }
        (Operation::Cast, &[Pointer(from)], Pointer(to)) => from.space == to.space && from.is_const <= to.is_const,
        (Operation::Cast, &[Plain(from)], Plain(to)) => !from.is_vector() && !to.is_vector(),
        (Operation::Reinterpret, &[Plain(from)], Plain(to)) => {
            let pairs = [[Data::Word, Data::F64], [Data::Vector(Type::Int), Data::Vector(Type::F64)]];
            pairs.contains(&[from, to]) || pairs.contains(&[to, from])
        }
        (Operation::Splat, &[Plain(from)], Plain(to)) => holds(from, to) || (from, to) == (Data::Condition, Data::MASK),
        (Operation::Lane, &[Plain(from), Plain(Data::Index)], Plain(to)) => from.is_vector() && holds(to, from),
        (Operation::Load, &[Pointer(from)], Plain(to)) => holds(from.to, to),
        (Operation::Point { .. } | Operation::Unsigned(_), _, _) => operands.iter().all(|&it| it == Plain(Data::Index)),
        (Operation::Call { parameters, .. }, _, _) => parameters.iter().zip(operands).all(|(&it, &ty)| accepts(it, ty)),
        _ => false,
    }
}

fn accepts(parameter: Parameter, argument: Ty) -> bool {
    match (parameter, argument) {
        (Parameter::Value(wanted), Ty::Data(data)) => data == wanted,
        (Parameter::Reads(wanted), Ty::Pointer(pointer)) => pointer.to == wanted,
        (Parameter::Writes(wanted), Ty::Pointer(pointer)) => pointer.to == wanted && !pointer.is_const,
        (Parameter::ReadsLanes | Parameter::Prefetched, Ty::Pointer(pointer)) => pointer.space == Space::Global,
        (Parameter::WritesLanes | Parameter::WritesSomeLanes, Ty::Pointer(pointer)) => !pointer.is_const,
        _ => false,
    }
}

/// Whether memory of one type can be loaded or stored as the other.
fn holds(memory: Data, value: Data) -> bool {
    memory == value || matches!(memory, Data::Element(ty) if value == Data::vector(ty))
}

/// A pointer may gain promises as it is passed, as in C.
fn converts(argument: Ty, parameter: Ty) -> bool {
    match (argument, parameter) {
        (Ty::Pointer(from), Ty::Pointer(to)) => {
            (from.to, from.space) == (to.to, to.space) && from.is_const <= to.is_const
        }
        _ => argument == parameter,
    }
}

fn require(holds: bool, fault: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}
