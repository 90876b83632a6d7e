//! Checks that a kernel is well formed. A fault here is a bug in lowering, which a C compiler might have accepted.

use super::{Data, Expr, Kernel, LoopKind, Node, Operation, Parameter, Space, Statement, Ty};
use crate::graph::{Binary, Pointwise};

type Verdict = Result<(), String>;

pub(in crate::kernel) fn verify(kernel: &Kernel) -> Verdict {
    let verdict = Scope::default().block(&kernel.parameters, &kernel.body);
    verdict.map_err(|fault| format!("in kernel {}: {fault}", kernel.name))
}

#[derive(Clone, Default)]
struct Scope {
    variables: Vec<Expr>,
    is_in_loop: bool,
    /// Whether the work-items share out some loop around the statement.
    is_divided: bool,
}

impl Scope {
    /// The block has some more `variables`.
    fn block(&self, variables: &[Expr], block: &[Statement]) -> Verdict {
        let mut inner = Self { variables: [&self.variables, variables].concat(), ..*self };
        block.iter().try_for_each(|statement| inner.statement(statement))
    }

    fn statement(&mut self, statement: &Statement) -> Verdict {
        match statement {
            Statement::Let { variable, value } => {
                self.expect(*value, variable.ty())?;
                self.variables.push(*variable);
                Ok(())
            }
            Statement::Allocate(array) => {
                self.variables.push(*array);
                require(array.node().operation != Operation::Array(0), "an array is empty")
            }
            Statement::Assign { place, value } => {
                let node = place.node();
                let variable = if node.operation == Operation::Lane { node.operands[0].node() } else { node };
                let is_mutable = variable.operation == Operation::Variable { is_mutable: true };
                require(is_mutable, "what is assigned is no mutable variable")?;
                self.expect(*value, self.type_of(*place)?)
            }
            Statement::Store { address, value, .. } => {
                let is_writable = matches!(self.type_of(*address)?, Ty::Pointer(it) if !it.is_const);
                require(is_writable, "a store is not to writable memory")?;
                let fits = matches!(self.type_of(*value)?, Ty::Data(data) if holds(address.data(), data));
                require(fits, "a store's value has another type than its memory")
            }
            Statement::Evaluate(call) => self.expect(*call, call.ty()),
            Statement::Call { function, arguments } => {
                require(arguments.len() == function.parameters.len(), "a call has the wrong number of arguments")?;
                for (&argument, parameter) in arguments.iter().zip(&function.parameters) {
                    require(converts(self.type_of(argument)?, parameter.ty()), "an argument has the wrong type")?;
                }
                Self::default().block(&function.parameters, &function.body)
            }
            Statement::If { condition, then, otherwise } => {
                self.expect(*condition, Data::Condition.into())?;
                [then, otherwise].into_iter().try_for_each(|arm| self.block(&[], arm))
            }
            Statement::For { counter, start, end, kind, body } => {
                [*start, *end].into_iter().try_for_each(|bound| self.expect(bound, counter.ty()))?;
                let is_divided = self.is_divided || matches!(kind, LoopKind::WorkItems);
                Self { is_in_loop: true, is_divided, ..self.clone() }.block(&[*counter], body)
            }
            Statement::Loop(body) => Self { is_in_loop: true, ..self.clone() }.block(&[], body),
            Statement::Cases { case, value, body, .. } => {
                self.expect(*value, case.ty())?;
                self.block(&[*case], body)
            }
            Statement::Break => require(self.is_in_loop, "a break is outside any loop"),
            Statement::Return => Ok(()),
            Statement::Barrier(_) => require(!self.is_divided, "a barrier is in a loop that some work-items may skip"),
        }
    }

    fn expect(&self, expr: Expr, ty: Ty) -> Verdict {
        if self.type_of(expr)? == ty { Ok(()) } else { Err(format!("expected {ty:?}, but found {:?}", expr.node())) }
    }

    fn type_of(&self, expr: Expr) -> Result<Ty, String> {
        let node = expr.node();
        let operands: Vec<Ty> = node.operands.iter().map(|&it| self.type_of(it)).collect::<Result<_, _>>()?;
        match &node.operation {
            // Most uses follow closely on the definition.
            Operation::Variable { .. } | Operation::Array(_) if !self.variables.iter().rev().any(|&it| it == expr) => {
                Err(format!("`{}` is used outside its scope", node.name))
            }
            _ if operands.is_empty() || is_well_typed(&node, &operands) => Ok(node.ty),
            operation => Err(format!("{operation:?} cannot make {:?} of {operands:?}", node.ty)),
        }
    }
}

fn is_well_typed(node: &Node, operands: &[Ty]) -> bool {
    use Ty::{Data as Plain, Pointer};
    match (&node.operation, operands, node.ty) {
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
        (Operation::Splat, &[Plain(from)], Plain(to)) => holds(from, to) || (from, to) == (Data::Condition, Data::MASK),
        (Operation::Lane, &[Plain(from), Plain(Data::Index)], Plain(to)) => from.is_vector() && holds(to, from),
        (Operation::Load, &[Pointer(from)], Plain(to)) => holds(from.to, to),
        (Operation::Point { .. } | Operation::Unsigned(_), _, _) => operands.iter().all(|&it| it == Plain(Data::Index)),
        (Operation::Call(parameters), _, _) => parameters.iter().zip(operands).all(|(&it, &ty)| accepts(it, ty)),
        _ => false,
    }
}

fn accepts(parameter: Parameter, argument: Ty) -> bool {
    match (parameter, argument) {
        (Parameter::Value(wanted), Ty::Data(data)) => data == wanted,
        (Parameter::Reads(wanted), Ty::Pointer(pointer)) => pointer.to == wanted,
        (Parameter::Writes(wanted), Ty::Pointer(pointer)) => pointer.to == wanted && !pointer.is_const,
        (Parameter::ReadsLanes | Parameter::ReadsBytes(_) | Parameter::Prefetched, Ty::Pointer(pointer)) => {
            pointer.space == Space::Global
        }
        (Parameter::WritesLanes | Parameter::WritesSomeLanes | Parameter::WritesBytes(_), Ty::Pointer(pointer)) => {
            !pointer.is_const
        }
        _ => false,
    }
}

/// Whether memory of one type can be loaded or stored as the other.
fn holds(memory: Data, value: Data) -> bool {
    memory == value || matches!(memory, Data::Element(ty) if value == Data::vector(ty))
}

/// A pointer may gain promises as it is passed, as in C.
fn converts(argument: Ty, parameter: Ty) -> bool {
    let (Ty::Pointer(from), Ty::Pointer(to)) = (argument, parameter) else { return argument == parameter };
    (from.to, from.space) == (to.to, to.space) && from.is_const <= to.is_const
}

fn require(holds: bool, fault: &str) -> Verdict {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}
