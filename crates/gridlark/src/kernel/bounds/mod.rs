//! Finds the part of each buffer that a kernel can read or write, from its accesses alone.
//!
//! The layouts of fields are made to hold these footprints, and that is why launching a kernel is safe. The analysis
//! runs through the statements once, with the values of the uniforms in hand. Each index becomes a linear sum of
//! unknowns, and the conditions of branches and loops become bounds on those. It errs only towards larger footprints.

mod evaluate;
mod linear;

use std::array::from_fn;

use foldhash::{HashMap, HashSet};

use self::linear::{Interval, Linear, Number, Unknowns, hull};
use super::ir::{Data, Expr, Kernel, LoopKind, Operation, Statement, Ty};
use crate::graph::{AXES, Bounds, Word};
use crate::host::BufferName;
use crate::plan::{Accessed, Format};

/// Finds what a kernel reads and writes of the fields of each format.
///
/// `tables` are the routine's. `words_in` gives the size of a buffer that is no field, if accesses to those should be
/// checked as well. The error says which access cannot be shown to stay in bounds.
pub(super) fn find_footprints(
    kernel: &Kernel,
    tables: &[Vec<Word>],
    words_in: Option<&dyn Fn(BufferName) -> u128>,
) -> Result<Vec<(Format, Accessed)>, String> {
    let (lanes, scratch_words) = (kernel.lanes as Number, kernel.scratch_words);
    let mut analysis = Analysis { lanes, scratch_words, tables, words_in, ..Analysis::default() };
    let groups = kernel.groups.iter().copied().max().unwrap_or(1);
    for (input, count) in [(Expr::group(), groups), (Expr::item(), kernel.items)] {
        let number = analysis.unknowns.within([Some(0), Some(count as Number - 1)]);
        analysis.values.insert(input, Known::Integer(number));
    }
    analysis.block(&kernel.body);
    match analysis.fault {
        Some(fault) => Err(format!("in kernel {}: {fault}", kernel.name)),
        None => Ok(analysis.footprints.into_iter().collect()),
    }
}

/// What is known of an expression.
#[derive(Clone)]
enum Known {
    Integer(Linear),
    /// The distance along each axis.
    Offset([Linear; AXES]),
    /// A buffer or an array, and the distance from its start, in points of a field or in bytes of anything else.
    Address(Expr, [Linear; AXES]),
    /// An address in a buffer whose accesses are not wanted.
    Ignored,
    /// For when it is false and for when it is true, sums that are then not negative.
    Condition([Vec<Linear>; 2]),
    Nothing,
}

#[derive(Default)]
struct Analysis<'a> {
    lanes: Number,
    scratch_words: usize,
    tables: &'a [Vec<Word>],
    words_in: Option<&'a dyn Fn(BufferName) -> u128>,
    unknowns: Unknowns,
    /// Those of variables and inputs.
    values: HashMap<Expr, Known>,
    /// For each array of offsets, the range of those that have been stored. None may be stored once it has been read.
    stored_offsets: HashMap<Expr, [Interval; AXES]>,
    read_arrays: HashSet<Expr>,
    footprints: HashMap<Format, Accessed>,
    fault: Option<String>,
}

impl Analysis<'_> {
    fn block(&mut self, block: &[Statement]) {
        self.supposing(&[], |this| block.iter().all(|statement| this.statement(statement)));
    }

    /// Does `work` on the assumption that no fact is negative, unless one must be. Its own assumptions end with it.
    fn supposing<T>(&mut self, facts: &[Linear], work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let assumptions = self.unknowns.assumptions();
        let result = self.unknowns.assume_all(facts).then(|| work(self));
        self.unknowns.retract_to(assumptions);
        result
    }

    /// Returns whether the next statement can be reached.
    fn statement(&mut self, statement: &Statement) -> bool {
        match statement {
            Statement::Let { variable, value } => {
                let is_integer = matches!(value.ty(), Ty::Data(data) if data.is_integer() && data != Data::Offset);
                let value = if is_integer { Known::Integer(self.integer(*value)) } else { self.evaluate(*value) };
                // Nothing is known of a mutable variable, whatever it starts as.
                if is_tracked(variable.ty()) && variable.node().operation == (Operation::Variable { is_mutable: false })
                {
                    self.values.insert(*variable, value);
                }
            }
            Statement::Allocate(array) => {
                self.stored_offsets.remove(array);
                self.read_arrays.remove(array);
            }
            Statement::Assign { value, .. } | Statement::Evaluate(value) => drop(self.evaluate(*value)),
            Statement::Store { address, value, .. } => {
                let (target, stored) = (self.evaluate(*address), self.evaluate(*value));
                self.access(&target, address.data(), value.data(), true);
                if let (Known::Address(array, _), Data::Offset) = (target, address.data()) {
                    self.store_offset(array, stored);
                }
            }
            Statement::Call { function, arguments } => {
                for (&parameter, &argument) in function.parameters.iter().zip(arguments) {
                    let value = self.evaluate(argument);
                    self.values.insert(parameter, value);
                }
                self.block(&function.body);
            }
            Statement::If { condition, then, otherwise } => {
                let [if_not, if_so] = self.condition(*condition);
                self.supposing(&if_so, |this| this.block(then));
                if !otherwise.is_empty() {
                    self.supposing(&if_not, |this| this.block(otherwise));
                }
                if matches!(then.last(), Some(Statement::Break | Statement::Return)) {
                    return self.unknowns.assume_all(&if_not);
                }
            }
            Statement::For { kind, counter, start, end, body, .. } => {
                // NVRTC 13 finishes an unrolled round if the extra iterations would only load.
                let extra = if let LoopKind::Unrolled(Some(count)) = kind { *count as Number - 1 } else { 0 };
                let (first, last) = (self.integer(*start), self.integer(*end).plus(extra - 1));
                self.supposing(&[last.minus(&first)], |this| {
                    let index = this.unknowns.bounded_by([vec![first], vec![last]]);
                    this.values.insert(*counter, Known::Integer(index));
                    this.block(body);
                });
            }
            Statement::Loop(body) => self.block(body),
            Statement::Cases { case, value, count, body } => {
                self.evaluate(*value);
                for number in 0..self.integer(*count).as_constant().expect("all launches have the same cases") {
                    self.values.insert(*case, Known::Integer(number.into()));
                    self.block(body);
                }
            }
            Statement::Break | Statement::Return => return false,
            Statement::Barrier(_) => {}
        }
        true
    }

    /// Notes that a value is read or written, at an address that holds elements of its type or of its lanes' type.
    fn access(&mut self, address: &Known, element: Data, value: Data, is_write: bool) {
        let (node, at) = match address {
            Known::Address(base, at) => (base.node(), at),
            Known::Ignored => return,
            _ => return self.fault = Some("an address cannot be traced to a buffer".to_owned()),
        };
        let (name, count) = (&node.name, if value == element { 1 } else { self.lanes });
        let bytes = match (&node.operation, node.ty, self.words_in) {
            (Operation::Buffer(_, Some(format)), ..) => return self.access_field(name, *format, at, count, is_write),
            (.., None) => return,
            (Operation::Buffer(buffer, _), _, Some(words_in)) => 8 * words_in(*buffer) as Number,
            (Operation::Array(length), Ty::Pointer(array), _) => *length as Number * bytes_of(array.to),
            _ => 8 * self.scratch_words as Number,
        };
        match self.unknowns.interval(&at[0]) {
            [Some(0..), Some(last)] if last + count * bytes_of(element) <= bytes => {}
            range => self.fault = Some(format!("`{name}` has {bytes} bytes, but an access may start at {range:?}")),
        }
    }

    fn access_field(&mut self, name: &str, format: Format, at: &[Linear; AXES], count: Number, is_write: bool) {
        let mut bounds = Bounds::POINT;
        for axis in format.axes.iter() {
            let ends = self.unknowns.interval(&at[axis]).map(|end| i64::try_from(end?).ok());
            let [Some(low), Some(high)] = ends else {
                return self.fault = Some(format!("an access to `{name}` has no bound along axis {axis}"));
            };
            bounds = bounds.with_axis(axis, low, high.saturating_add(if axis == 0 { count as i64 } else { 1 }));
        }
        let (written, read) = if is_write { (bounds, Bounds::EMPTY) } else { (Bounds::EMPTY, bounds) };
        let access = Accessed { written, read };
        self.footprints.entry(format).and_modify(|all| *all = all.hull(access)).or_insert(access);
    }

    fn store_offset(&mut self, array: Expr, offset: Known) {
        let stored = self.distances(offset).map(|distance| self.unknowns.interval(&distance));
        let all = self.stored_offsets.entry(array).or_insert(stored);
        *all = from_fn(|axis| hull(all[axis], stored[axis]));
        if self.read_arrays.contains(&array) {
            self.fault = Some("an offset is stored in an array that has been read".to_owned());
        }
    }

    fn load_offset(&mut self, array: Expr) -> Known {
        self.read_arrays.insert(array);
        let stored = self.stored_offsets.get(&array);
        stored.map_or(Known::Nothing, |ranges| Known::Offset(ranges.map(|range| self.unknowns.within(range))))
    }
}

/// Whether a value of this type can bear on an address.
fn is_tracked(ty: Ty) -> bool {
    !matches!(ty, Ty::Data(data) if data != Data::Condition && !data.is_integer())
}

/// An array of any other type is never viewed as another, so its elements can count as bytes.
fn bytes_of(data: Data) -> Number {
    match data {
        Data::Element(ty) => ty.bytes() as Number,
        Data::Word => 8,
        _ => 1,
    }
}
