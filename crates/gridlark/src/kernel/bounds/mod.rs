//! Finds the part of each buffer that a kernel can read or write, from its accesses alone.
//!
//! The layouts of fields are made to hold these footprints, and that is why launching a kernel is safe. The analysis
//! runs through the statements once, with the values of the uniforms in hand. Each index becomes a linear sum of
//! unknowns, and the conditions of branches and loops become bounds on those. It errs only towards larger footprints.

mod analysis;
mod evaluate;
mod linear;

use self::analysis::{Analysis, Array, Known};
use self::linear::Number;
use super::ir::{Data, Expr, Kernel, Operation, Statement, Ty};
use crate::graph::Word;
use crate::host::BufferName;
use crate::plan::{Accessed, Format};

/// What a kernel reads and writes of the fields of each format.
pub(super) type Footprints = Vec<(Format, Accessed)>;

/// `tables` are the routine's. `words_in` gives the size of a buffer that is no field, if accesses to those should be
/// checked as well. The error says which access cannot be shown to stay in bounds.
pub(super) fn find_footprints(
    kernel: &Kernel,
    tables: &[Vec<Word>],
    words_in: Option<&dyn Fn(BufferName) -> u128>,
) -> Result<Footprints, String> {
    let mut analysis = Analysis::new(kernel, tables, words_in);
    analysis.block(&kernel.body);
    match analysis.fault {
        Some(fault) => Err(format!("in kernel {}: {fault}", kernel.name)),
        None => Ok(analysis.footprints.into_iter().collect()),
    }
}

impl Analysis<'_> {
    fn block(&mut self, block: &[Statement]) {
        let assumptions = self.unknowns.assumptions();
        for statement in block {
            if !self.statement(statement) {
                break;
            }
        }
        self.unknowns.retract_to(assumptions);
    }

    /// Returns whether the next statement can be reached.
    fn statement(&mut self, statement: &Statement) -> bool {
        match statement {
            Statement::Let { variable, value } => {
                let is_integer = matches!(value.ty(), Ty::Data(data) if data.is_integer() && data != Data::Offset);
                let value = if is_integer { Known::Integer(self.integer(*value)) } else { self.evaluate(*value) };
                // Nothing is known of a mutable variable, whatever it starts as.
                if matches!(variable.node().operation, Operation::Variable { is_mutable: false, .. }) {
                    self.bind(*variable, value);
                }
            }
            Statement::Allocate { array, length } => {
                let bytes = *length as Number * self.bytes_of(array.data());
                self.arrays.insert(*array, Array { bytes, offsets: None, is_read: false });
                self.bind(*array, self.start_of(*array));
            }
            Statement::Assign { value, .. } | Statement::Evaluate(value) => drop(self.evaluate(*value)),
            Statement::Store { address, value, .. } => {
                let (target, stored) = (self.evaluate(*address), self.evaluate(*value));
                self.access(&target, address.data(), self.elements_in(*address, *value), true);
                if let (Known::Address { base, .. }, Data::Offset) = (target, address.data()) {
                    self.store_offset(base, stored);
                }
            }
            Statement::Call { function, arguments } => {
                for (&parameter, &argument) in function.parameters.iter().zip(arguments) {
                    let value = self.evaluate(argument);
                    self.bind(parameter, value);
                }
                self.block(&function.body);
            }
            Statement::If { condition, then, otherwise } => {
                let [if_not, if_so] = self.condition(*condition);
                self.supposing(&if_so, |this| this.block(then));
                self.supposing(&if_not, |this| this.block(otherwise));
                if matches!(then.last(), Some(Statement::Break | Statement::Return)) {
                    return self.unknowns.assume_all(&if_not);
                }
            }
            Statement::For { counter, start, end, body, .. } => {
                let (first, last) = (self.integer(*start), self.integer(*end).plus(-1));
                self.supposing(&[&last - &first], |this| {
                    let index = this.unknowns.bounded_by(vec![first.clone()], vec![last.clone()]);
                    this.bind(*counter, Known::Integer(index));
                    this.block(body);
                });
            }
            Statement::Loop(body) => self.block(body),
            Statement::Cases { case, value, count, body } => {
                self.evaluate(*value);
                let count = self.integer(*count).as_constant().expect("all launches have the same cases");
                for number in 0..count {
                    self.bind(*case, Known::Integer(number.into()));
                    self.block(body);
                }
            }
            Statement::Break | Statement::Return => return false,
            Statement::Barrier(_) => {}
        }
        true
    }

    fn bind(&mut self, variable: Expr, value: Known) {
        if !variable.data().is_vector() || !matches!(value, Known::Nothing) {
            self.values.insert(variable, value);
        }
    }
}
