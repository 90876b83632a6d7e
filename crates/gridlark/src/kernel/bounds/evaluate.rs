//! What can be known of an expression before it runs. Evaluating one also notes the memory that it touches.

use std::array::from_fn;

use super::analysis::{Analysis, Known, hull};
use super::linear::{Interval, Linear, Number};
use crate::graph::{AXES, Binary, Pointwise, Unary};
use crate::host::BufferName;
use crate::kernel::ir::{Data, Expr, Input, Operation, Parameter, Ty};
use crate::plan::Format;

impl Analysis<'_> {
    pub(super) fn evaluate(&mut self, expr: Expr) -> Known {
        let node = expr.node();
        let is_tracked = !matches!(node.ty, Ty::Data(data) if data != Data::Condition && !data.is_integer());
        match (&node.operation, node.operands.as_slice()) {
            _ if !is_tracked && !node.touches_memory => Known::Nothing,
            (Operation::Load, &[address]) => self.load(address, expr),
            (Operation::Call { parameters, .. }, arguments) => self.call(parameters, arguments),
            (Operation::Apply(Pointwise::Select), &[test, then, otherwise]) if !test.data().is_vector() => {
                self.select(test, then, otherwise)
            }
            (_, operands) if !is_tracked => {
                operands.iter().for_each(|&operand| drop(self.evaluate(operand)));
                Known::Nothing
            }
            (Operation::Constant(word), _) if expr.data() == Data::Condition => {
                Known::Condition(from_fn(|outcome| vec![Linear::from(-Number::from(outcome as u64 != *word))]))
            }
            (Operation::Constant(word), _) if expr.data() == Data::Word => Known::Integer(Number::from(*word).into()),
            (Operation::Constant(word), _) => Known::Integer(Number::from(word.cast_signed()).into()),
            (Operation::Variable { .. }, _) => self.values.get(&expr).cloned().unwrap_or(Known::Nothing),
            (Operation::Input(Input::Group), _) => Known::Integer(self.group.clone()),
            (Operation::Input(Input::Item), _) => Known::Integer(self.item.clone()),
            (Operation::Input(Input::Uniform { values, .. }), _) => {
                let range = || [values.iter().min(), values.iter().max()].map(|end| end.map(|&end| end.into()));
                let value = self.uniforms.entry(node.clone()).or_insert_with(|| self.unknowns.within(range()));
                Known::Integer(value.clone())
            }
            (Operation::Input(_), _) => self.start_of(expr),
            (Operation::Point { .. }, coordinates) => Known::Offset(from_fn(|axis| self.integer(coordinates[axis]))),
            (Operation::Unsigned(op), &[a, b]) => self.unsigned(*op, a, b),
            (Operation::Cast, &[operand]) => self.cast(operand, expr),
            (Operation::Apply(Pointwise::Unary(Unary::Not)), &[operand]) if expr.data() == Data::Condition => {
                let [if_not, if_so] = self.condition(operand);
                Known::Condition([if_so, if_not])
            }
            (Operation::Apply(Pointwise::Unary(Unary::Negate)), &[operand]) => Known::Integer(-&self.integer(operand)),
            (Operation::Apply(Pointwise::Binary(op)), &[a, b]) => self.binary(*op, a, b),
            (_, operands) => {
                operands.iter().for_each(|&operand| drop(self.evaluate(operand)));
                Known::Nothing
            }
        }
    }

    pub(super) fn integer(&mut self, expr: Expr) -> Linear {
        match self.evaluate(expr) {
            Known::Integer(sum) => sum,
            _ => self.unknowns.within([(expr.data() == Data::Word).then_some(0), None]),
        }
    }

    pub(super) fn condition(&mut self, expr: Expr) -> [Vec<Linear>; 2] {
        if let Known::Condition(facts) = self.evaluate(expr) { facts } else { Default::default() }
    }

    fn load(&mut self, address: Expr, loaded: Expr) -> Known {
        let source = self.evaluate(address);
        self.access(&source, address.data(), self.elements_in(address, loaded), false);
        let Known::Address { base, at } = source else { return Known::Nothing };
        match &base.node().operation {
            Operation::Input(Input::Buffer { buffer: BufferName::Table(table), .. }) => {
                let [first, last] = self.unknowns.interval(&at[0]).map(|end| usize::try_from(end? / 8).ok());
                let table = &self.tables[*table];
                let entries = table.get(first.unwrap_or(0)..=last.unwrap_or(table.len() - 1)).unwrap_or(table);
                let entries = entries.iter().map(|word| Number::from(word.cast_signed()));
                Known::Integer(self.unknowns.within([entries.clone().min(), entries.max()]))
            }
            _ if address.data() == Data::Offset => self.any_offset_in(base),
            _ => Known::Nothing,
        }
    }

    fn any_offset_in(&mut self, array: Expr) -> Known {
        let Some(array) = self.arrays.get_mut(&array) else { return Known::Nothing };
        array.is_read = true;
        array.offsets.map_or(Known::Nothing, |offsets| Known::Offset(offsets.map(|range| self.unknowns.within(range))))
    }

    fn call(&mut self, parameters: &[Parameter], arguments: &[Expr]) -> Known {
        for (place, (&parameter, &argument)) in parameters.iter().zip(arguments).enumerate() {
            let (value, data) = (self.evaluate(argument), argument.data());
            match parameter {
                Parameter::Reads(_) | Parameter::Writes(_) => {
                    self.access(&value, data, 1, matches!(parameter, Parameter::Writes(_)));
                }
                Parameter::ReadsLanes | Parameter::WritesLanes => {
                    let offset = self.any_offset_in(arguments[place + 1]);
                    let address = self.moved(value, data, offset);
                    self.access(&address, data, 1, parameter == Parameter::WritesLanes);
                }
                Parameter::WritesSomeLanes => {
                    let [low, high] = [2, 1].map(|from_end| self.integer(arguments[arguments.len() - from_end]));
                    let last_lane = Linear::from(self.kernel.lanes as Number - 1);
                    let lane = self.unknowns.bounded_by(vec![low, Linear::default()], vec![high.plus(-1), last_lane]);
                    let address = self.moved(value, data, Known::Integer(lane));
                    self.access(&address, data, 1, true);
                }
                Parameter::Value(_) | Parameter::Prefetched => {}
            }
        }
        Known::Nothing
    }

    /// Each arm is evaluated only where it is taken.
    fn select(&mut self, test: Expr, then: Expr, otherwise: Expr) -> Known {
        let [if_not, if_so] = self.condition(test);
        let [then, otherwise] = [(if_so, then), (if_not, otherwise)].map(|(facts, arm)| {
            self.supposing(&facts, |this| {
                let value = this.evaluate(arm);
                let ranges = match &value {
                    Known::Integer(sum) => [this.unknowns.interval(sum); AXES],
                    Known::Address { at, .. } => at.each_ref().map(|sum| this.unknowns.interval(sum)),
                    _ => [[None; 2]; AXES],
                };
                (value, ranges)
            })
        });
        let (Some((then, a)), Some((otherwise, b))) = (&then, &otherwise) else {
            return then.or(otherwise).map_or(Known::Nothing, |(only, _)| only);
        };
        let mut either = |axis: usize| self.unknowns.within(hull(a[axis], b[axis]));
        match (then, otherwise) {
            (Known::Ignored, Known::Ignored) => Known::Ignored,
            (Known::Integer(_), Known::Integer(_)) => Known::Integer(either(0)),
            (&Known::Address { base, .. }, &Known::Address { base: other, .. }) if are_alike(base, other) => {
                Known::Address { base, at: from_fn(either) }
            }
            _ => Known::Nothing,
        }
    }

    fn cast(&mut self, operand: Expr, result: Expr) -> Known {
        match (self.evaluate(operand), result.data()) {
            (address @ (Known::Address { .. } | Known::Ignored), _) => address,
            (Known::Integer(sum), Data::Word) => match self.unknowns.interval(&sum) {
                [Some(0..), _] => Known::Integer(sum),
                _ => Known::Nothing,
            },
            // A value that no buffer's index could reach may not fit.
            (Known::Integer(sum), Data::Index | Data::Offset | Data::I64) => match self.unknowns.interval(&sum) {
                [Some(_), Some(_)] => Known::Integer(sum),
                _ => Known::Nothing,
            },
            _ => Known::Nothing,
        }
    }

    /// A negative index counts as a very large one.
    fn unsigned(&mut self, op: Binary, left: Expr, right: Expr) -> Known {
        let (a, b) = (self.integer(left), self.integer(right));
        match (op, self.unknowns.interval(&a)[0], self.unknowns.interval(&b)) {
            (_, Some(0..), [Some(0..), _]) => self.arithmetic(op, a, b),
            (Binary::Remainder, _, [Some(1..), divisor]) => {
                Known::Integer(self.unknowns.within([Some(0), divisor.map(|it| it - 1)]))
            }
            _ => Known::Nothing,
        }
    }

    fn binary(&mut self, op: Binary, left: Expr, right: Expr) -> Known {
        match left.ty() {
            Ty::Pointer(_) | Ty::Data(Data::Offset) => {
                let start = self.evaluate(left);
                if matches!(start, Known::Ignored) && !right.node().touches_memory {
                    return start;
                }
                let distance = self.evaluate(right);
                let sign = if op == Binary::Subtract { -1 } else { 1 };
                let distances = self.distances(distance).map(|distance| &distance * sign);
                let is_move = matches!(op, Binary::Add | Binary::Subtract);
                if is_move { self.moved(start, left.data(), Known::Offset(distances)) } else { Known::Nothing }
            }
            Ty::Data(Data::Condition) => self.connective(op, left, right),
            Ty::Data(data) if data.is_integer() => {
                let (a, b) = (self.integer(left), self.integer(right));
                self.arithmetic(op, a, b)
            }
            Ty::Data(_) => {
                [left, right].into_iter().for_each(|operand| drop(self.evaluate(operand)));
                Known::Nothing
            }
        }
    }

    /// An address of `element`s or an offset, plus an offset.
    fn moved(&mut self, start: Known, element: Data, offset: Known) -> Known {
        let distances = self.distances(offset);
        let sum = |from: [Linear; AXES], scale: Number| from_fn(|axis| &from[axis] + &(&distances[axis] * scale));
        match start {
            Known::Address { base, at } => {
                let is_field = format_of(base).is_some();
                Known::Address { base, at: sum(at, if is_field { 1 } else { self.bytes_of(element) }) }
            }
            Known::Ignored => start,
            start => Known::Offset(sum(self.distances(start), 1)),
        }
    }

    /// Where both operands of an "and" are true, all their facts hold. Where it is false, nothing is known unless one
    /// of them must be true.
    fn connective(&mut self, op: Binary, left: Expr, right: Expr) -> Known {
        let (a, b) = (self.condition(left), self.condition(right));
        let both = match op {
            Binary::And => 1,
            Binary::Or => 0,
            _ => return Known::Nothing,
        };
        let mut facts: [Vec<Linear>; 2] = Default::default();
        facts[both] = [a[both].as_slice(), &b[both]].concat();
        if let Some((_, other)) =
            [(&a, &b), (&b, &a)].into_iter().find(|(it, _)| self.supposing(&it[1 - both], |_| ()).is_none())
        {
            facts[1 - both] = other[1 - both].clone();
        }
        Known::Condition(facts)
    }

    fn arithmetic(&mut self, op: Binary, a: Linear, b: Linear) -> Known {
        Known::Integer(match (op, a.as_constant(), b.as_constant()) {
            (Binary::Less, ..) => return Known::Condition([vec![&a - &b], vec![(&b - &a).plus(-1)]]),
            (Binary::LessOrEqual, ..) => return Known::Condition([vec![(&a - &b).plus(-1)], vec![&b - &a]]),
            (Binary::Equal, ..) => return self.equality(&a - &b),
            (Binary::Add, ..) => &a + &b,
            (Binary::Subtract, ..) => &a - &b,
            (Binary::Multiply, Some(factor), _) => &b * factor,
            (Binary::Multiply, _, Some(factor)) => &a * factor,
            (Binary::Min, ..) => self.least(a, b),
            (Binary::Max, ..) => -&self.least(-&a, -&b),
            _ => {
                let range = interval_of(op, self.unknowns.interval(&a), self.unknowns.interval(&b));
                self.unknowns.within(range)
            }
        })
    }

    /// A difference that is not zero has a known sign if it has a bound at zero.
    fn equality(&mut self, difference: Linear) -> Known {
        let if_not = match self.unknowns.interval(&difference) {
            [Some(0), _] => vec![difference.plus(-1)],
            [_, Some(0)] => vec![(-&difference).plus(-1)],
            _ => Vec::new(),
        };
        Known::Condition([if_not, vec![-&difference, difference]])
    }

    fn least(&mut self, a: Linear, b: Linear) -> Linear {
        let [least, greatest] = self.unknowns.interval(&(&a - &b));
        match (least, greatest) {
            (Some(0..), _) => b,
            (_, Some(..=0)) => a,
            // It is below either by at most their greatest difference.
            _ => {
                let lowest = hull(self.unknowns.interval(&a), self.unknowns.interval(&b))[0].map(Linear::from);
                let lower = [greatest.map(|most| a.plus(-most)), least.map(|least| b.plus(least)), lowest];
                self.unknowns.bounded_by(lower.into_iter().flatten().collect(), vec![a, b])
            }
        }
    }
}

/// Whether an access to one buffer can stand for that to the other. Fields of one format share their layout.
fn are_alike(a: Expr, b: Expr) -> bool {
    a.node() == b.node() || format_of(a).is_some() && format_of(a) == format_of(b)
}

fn format_of(buffer: Expr) -> Option<Format> {
    if let Operation::Input(Input::Buffer { format, .. }) = buffer.node().operation { format } else { None }
}

/// The range of an operation that is not linear.
fn interval_of(op: Binary, a: Interval, b: Interval) -> Interval {
    let over_corners = |result: fn(Number, Number) -> Number| {
        let ([Some(a), Some(c)], [Some(b), Some(d)]) = (a, b) else { return [None; 2] };
        let corners = [result(a, b), result(a, d), result(c, b), result(c, d)];
        [corners.into_iter().min(), corners.into_iter().max()]
    };
    match (op, a, b) {
        (Binary::Multiply, ..) => over_corners(Number::saturating_mul),
        (Binary::Divide, [Some(0..), None], [Some(1..), _]) => [Some(0), None],
        (Binary::Divide, _, [Some(1..), _] | [_, Some(..0)]) => over_corners(|a, b| a / b),
        (Binary::Remainder, [Some(0..), Some(high)], [Some(divisor), _]) if high < divisor => a,
        (Binary::Remainder, [low, high], [Some(1..), Some(divisor)]) => {
            let greatest = high.map_or(divisor - 1, |high| high.clamp(0, divisor - 1));
            [Some(if low >= Some(0) { 0 } else { 1 - divisor }), Some(greatest)]
        }
        (Binary::And, _, [Some(0..), bits]) => [Some(0), bits],
        _ => [None; 2],
    }
}
