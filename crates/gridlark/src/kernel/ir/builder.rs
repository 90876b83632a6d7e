//! Appends statements to a function. The body of a branch or a loop is a closure, so blocks nest as they do in Rust.

use std::rc::Rc;

use super::{Data, Expr, Function, LoopKind, Operation, Pointer, Space, Statement, Ty};
use crate::graph::{AXES, AXIS_NAMES};

#[derive(Default)]
pub(in crate::kernel) struct Builder {
    /// OpenCL wants shared arrays in the outermost block, so they are put there.
    shared_arrays: Vec<Statement>,
    block: Vec<Statement>,
    /// Those that the kernel has called so far.
    functions: Vec<Rc<Function>>,
}

/// The arguments of a call, and the parameters that stand for them in the function.
#[derive(Default)]
pub(in crate::kernel) struct Arguments {
    values: Vec<Expr>,
    parameters: Vec<Expr>,
}

impl Arguments {
    /// Adds an argument, and returns its parameter.
    pub fn pass(&mut self, name: impl Into<String>, value: Expr) -> Expr {
        self.pass_as(name, value, value.ty())
    }

    pub fn pass_as(&mut self, name: impl Into<String>, value: Expr, ty: impl Into<Ty>) -> Expr {
        let parameter = Expr::parameter(name, ty);
        self.values.push(value);
        self.parameters.push(parameter);
        parameter
    }
}

impl Builder {
    /// The body of a kernel or a function.
    pub fn body(build: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let mut builder = Self::default();
        build(&mut builder);
        builder.shared_arrays.into_iter().chain(builder.block).collect()
    }

    /// Evaluates `value` here, and names the result. A constant stays as it is, so that it can be folded, and so does
    /// what has a name already.
    pub fn define(&mut self, name: impl Into<String>, value: impl Into<Expr>) -> Expr {
        let value = value.into();
        let is_named =
            matches!(value.node().operation, Operation::Variable { is_mutable: false } | Operation::Array(_));
        if is_named || value.as_constant().is_some() { value } else { self.declare(name.into(), false, value) }
    }

    /// Defines `name_x`, `name_y` and `name_z`.
    pub fn define_point(&mut self, name: &str, value: impl Fn(usize) -> Expr) -> [Expr; AXES] {
        std::array::from_fn(|axis| self.define(format!("{name}_{}", AXIS_NAMES[axis]), value(axis)))
    }

    /// A variable that can be assigned.
    pub fn variable(&mut self, name: impl Into<String>, initial: impl Into<Expr>) -> Expr {
        self.declare(name.into(), true, initial.into())
    }

    pub fn zeroed(&mut self, name: impl Into<String>, data: Data) -> Expr {
        self.variable(name, Expr::zero(data))
    }

    fn declare(&mut self, name: String, is_mutable: bool, value: Expr) -> Expr {
        let variable = Expr::named(name, Operation::Variable { is_mutable }, value.ty(), &[]);
        self.block.push(Statement::Let { variable, value });
        variable
    }

    pub fn array(&mut self, name: impl Into<String>, space: Space, data: Data, length: usize) -> Expr {
        let array = Expr::named(name, Operation::Array(length), Pointer::new(data, space), &[]);
        let block = if space == Space::Shared { &mut self.shared_arrays } else { &mut self.block };
        block.push(Statement::Allocate(array));
        array
    }

    pub fn assign(&mut self, place: Expr, value: impl Into<Expr>) {
        self.block.push(Statement::Assign { place, value: converted(value.into(), place.data()) });
    }

    /// Assigns each value to the place beside it.
    pub fn assign_all(&mut self, places: &[Expr], values: impl IntoIterator<Item = Expr>) {
        places.iter().zip(values).for_each(|(&place, value)| self.assign(place, value));
    }

    pub fn store(&mut self, address: Expr, value: impl Into<Expr>) {
        let value = converted(value.into(), address.data());
        self.block.push(Statement::Store { address, value, is_streaming: false });
    }

    /// Stores a value in so many elements from `start` on.
    pub fn fill(&mut self, start: Expr, count: impl Into<Expr>, value: impl Into<Expr>) {
        self.serial("k", 0, count, |builder, k| builder.store(start + k, value));
    }

    pub fn stream(&mut self, address: Expr, value: Expr) {
        self.block.push(Statement::Store { address, value, is_streaming: true });
    }

    pub fn evaluate(&mut self, call: Expr) {
        self.block.push(Statement::Evaluate(call));
    }

    /// Calls the kernel's function of this name. The first call builds it, from the parameters of its `arguments`.
    pub fn call_function(
        &mut self,
        name: impl Into<String>,
        arguments: Arguments,
        is_inlined: bool,
        build: impl FnOnce(&mut Self),
    ) {
        let (name, Arguments { values, parameters }) = (name.into(), arguments);
        let function = self.functions.iter().find(|function| function.name == name).cloned().unwrap_or_else(|| {
            let function = Rc::new(Function { name, parameters, is_inlined, body: self.nested(build) });
            self.functions.push(function.clone());
            function
        });
        self.block.push(Statement::Call { function, arguments: values });
    }

    pub fn when(&mut self, condition: impl Into<Expr>, then: impl FnOnce(&mut Self)) {
        self.branch(condition.into(), then, |_| {});
    }

    pub fn branch(&mut self, condition: Expr, then: impl FnOnce(&mut Self), otherwise: impl FnOnce(&mut Self)) {
        match condition.as_constant() {
            Some(0) => otherwise(self),
            Some(_) => then(self),
            None => {
                let (then, otherwise) = (self.nested(then), self.nested(otherwise));
                if !then.is_empty() || !otherwise.is_empty() {
                    self.block.push(Statement::If { condition, then, otherwise });
                }
            }
        }
    }

    /// A loop through `start..end`.
    pub fn for_each(
        &mut self,
        kind: LoopKind,
        name: impl Into<String>,
        start: impl Into<Expr>,
        end: impl Into<Expr>,
        body: impl FnOnce(&mut Self, Expr),
    ) {
        let (start, end) = (start.into(), end.into());
        let counter = Expr::parameter(name, end.ty());
        let body = self.nested(|builder| body(builder, counter));
        if !body.is_empty() {
            self.block.push(Statement::For { counter, start: start.cast(end.ty()), end, kind, body });
        }
    }

    /// A serial loop with a step of one. If it is known to have one iteration, only its body is kept.
    pub fn serial(
        &mut self,
        name: impl Into<String>,
        start: impl Into<Expr>,
        end: impl Into<Expr>,
        body: impl FnOnce(&mut Self, Expr),
    ) {
        let (start, end) = (start.into(), end.into());
        match (start.as_constant(), end.as_constant()) {
            (Some(first), Some(end)) if end.checked_sub(first) == Some(1) => body(self, start),
            _ => self.for_each(LoopKind::Serial(1.into()), name, start, end, body),
        }
    }

    /// It is always a loop, so its body can break out of it.
    pub fn stepped(
        &mut self,
        name: &str,
        start: impl Into<Expr>,
        end: Expr,
        step: impl Into<Expr>,
        body: impl FnOnce(&mut Self, Expr),
    ) {
        self.for_each(LoopKind::Serial(step.into()), name, start, end, body);
    }

    /// A loop through `0..count` that the compiler unrolls, so that arrays which it indexes can stay in registers.
    pub fn unrolled(&mut self, name: &str, count: impl Into<Expr>, body: impl FnOnce(&mut Self, Expr)) {
        self.for_each(LoopKind::Unrolled(None), name, 0, count, body);
    }

    pub fn repeat(&mut self, body: impl FnOnce(&mut Self)) {
        let body = self.nested(body);
        self.block.push(Statement::Loop(body));
    }

    pub fn cases(&mut self, name: &str, value: Expr, count: Expr, body: impl FnOnce(&mut Self, Expr)) {
        let case = Expr::parameter(name, Data::Index);
        let body = self.nested(|builder| body(builder, case));
        self.block.push(Statement::Cases { case, value, count, body });
    }

    pub fn break_if(&mut self, condition: Expr) {
        self.when(condition, |builder| builder.block.push(Statement::Break));
    }

    pub fn return_if(&mut self, condition: impl Into<Expr>) {
        self.when(condition, |builder| builder.block.push(Statement::Return));
    }

    pub fn barrier(&mut self, space: Space) {
        self.block.push(Statement::Barrier(space));
    }

    fn nested(&mut self, build: impl FnOnce(&mut Self)) -> Vec<Statement> {
        let outer = std::mem::take(&mut self.block);
        build(self);
        std::mem::replace(&mut self.block, outer)
    }
}

/// An integer takes the type of the place that it is put in.
fn converted(value: Expr, data: Data) -> Expr {
    if value.data().is_integer() { value.cast(data) } else { value }
}
