//! What can be known of an expression before it runs. Evaluating one also notes the memory that it touches.

use std::array::from_fn;

use super::linear::{Interval, Linear, Number, hull};
use super::{Analysis, Known, bytes_of, is_tracked};
use crate::graph::{AXES, Binary, Pointwise, Unary};
use crate::host::BufferName;
use crate::kernel::ir::{Data, Expr, Operation, Parameter, Ty};
use crate::plan::Format;

impl Analysis<'_> {
    pub(super) fn evaluate(&mut self, expr: Expr) -> Known {
        let (node, data) = (expr.node(), expr.data());
        match (&node.operation, node.operands.as_slice()) {
            _ if !is_tracked(node.ty) && !node.touches_memory => Known::Nothing,
            (Operation::Constant(word), _) => match data {
                Data::Condition => Known::Condition([0, 1].map(|it| vec![Linear::from(-Number::from(it != *word))])),
                Data::Word => Known::Integer(Number::from(*word).into()),
                _ => Known::Integer(Number::from(word.cast_signed()).into()),
            },
            (Operation::Variable { .. } | Operation::Group | Operation::Item, _) => {
                self.values.get(&expr).cloned().unwrap_or(Known::Nothing)
            }
            (Operation::Uniform(values), _) => {
                let range = || [values.iter().min(), values.iter().max()].map(|end| end.map(|&end| end.into()));
                self.values.entry(expr).or_insert_with(|| Known::Integer(self.unknowns.within(range()))).clone()
            }
            // Tables and arrays of offsets are followed in any case, for the sake of their entries.
            (operation @ (Operation::Buffer(..) | Operation::Array(_) | Operation::Scratch), _) => {
                let is_wanted = matches!(operation, Operation::Buffer(BufferName::Field(_) | BufferName::Table(_), _));
                let is_followed = is_wanted || data == Data::Offset || self.words_in.is_some();
                if is_followed { Known::Address(expr, Default::default()) } else { Known::Ignored }
            }
            (Operation::Load, &[address]) => self.load(address, data),
            (Operation::Call(_), &[index]) if node.name == "UNFUSED" => Known::Integer(self.integer(index)),
            (Operation::Call(parameters), arguments) => self.call(parameters, arguments),
            (Operation::Point { .. }, coordinates) => Known::Offset(from_fn(|axis| self.integer(coordinates[axis]))),
            (Operation::Unsigned(op), &[a, b]) => self.unsigned(*op, a, b),
            (Operation::Cast, &[operand]) => self.cast(operand, data),
            (Operation::Apply(Pointwise::Select), &[test, then, otherwise]) if !test.data().is_vector() => {
                self.select(test, then, otherwise)
            }
            (Operation::Apply(Pointwise::Unary(Unary::Not)), &[operand]) if data == Data::Condition => {
                let [if_not, if_so] = self.condition(operand);
                Known::Condition([if_so, if_not])
            }
            (Operation::Apply(Pointwise::Unary(Unary::Negate)), &[operand]) if is_tracked(node.ty) => {
                Known::Integer(self.integer(operand).times(-1))
            }
            (Operation::Apply(Pointwise::Binary(op)), &[a, b]) if is_tracked(a.ty()) => self.binary(*op, a, b),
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

    /// A plain integer is a distance along x.
    pub(super) fn distances(&mut self, offset: Known) -> [Linear; AXES] {
        match offset {
            Known::Offset(distances) => distances,
            Known::Integer(along_x) => [along_x, Linear::default(), Linear::default()],
            _ => from_fn(|_| self.unknowns.within([None; 2])),
        }
    }

    fn load(&mut self, address: Expr, loaded: Data) -> Known {
        let source = self.evaluate(address);
        self.access(&source, address.data(), loaded, false);
        let Known::Address(base, at) = source else { return Known::Nothing };
        if let Operation::Buffer(BufferName::Table(table), _) = base.node().operation {
            let [first, last] = self.unknowns.interval(&at[0]).map(|end| usize::try_from(end? / 8).ok());
            let table = &self.tables[table];
            let entries = table.get(first.unwrap_or(0)..=last.unwrap_or(table.len() - 1)).unwrap_or(table);
            let entries = entries.iter().map(|word| Number::from(word.cast_signed()));
            return Known::Integer(self.unknowns.within([entries.clone().min(), entries.max()]));
        }
        if loaded == Data::Offset { self.load_offset(base) } else { Known::Nothing }
    }

    fn call(&mut self, parameters: &[Parameter], arguments: &[Expr]) -> Known {
        for (place, (&parameter, &argument)) in parameters.iter().zip(arguments).enumerate() {
            let (start, data) = (self.evaluate(argument), argument.data());
            let offset = match parameter {
                Parameter::Value(_) | Parameter::Prefetched => continue,
                Parameter::Reads(_) | Parameter::Writes(_) => Known::Integer(Linear::default()),
                Parameter::ReadsLanes | Parameter::WritesLanes => self.load_offset(arguments[place + 1]),
                Parameter::ReadsBytes(bytes) | Parameter::WritesBytes(bytes) => {
                    Known::Integer(self.unknowns.within([Some(0), Some(Number::from(bytes) / bytes_of(data) - 1)]))
                }
                Parameter::WritesSomeLanes => {
                    let [low, high] = [2, 1].map(|from_end| self.integer(arguments[arguments.len() - from_end]));
                    let bounds = [vec![low, Linear::default()], vec![high.plus(-1), (self.lanes - 1).into()]];
                    Known::Integer(self.unknowns.bounded_by(bounds))
                }
            };
            let address = self.moved(start, data, offset, 1);
            self.access(
                &address,
                data,
                data,
                !matches!(parameter, Parameter::Reads(_) | Parameter::ReadsLanes | Parameter::ReadsBytes(_)),
            );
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
                    Known::Address(_, at) => at.each_ref().map(|sum| this.unknowns.interval(sum)),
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
            (&Known::Address(a, _), &Known::Address(b, _)) if are_alike(a, b) => Known::Address(a, from_fn(either)),
            _ => Known::Nothing,
        }
    }

    fn cast(&mut self, operand: Expr, to: Data) -> Known {
        match self.evaluate(operand) {
            address @ (Known::Address(..) | Known::Ignored) => address,
            Known::Integer(sum) => match (to, self.unknowns.interval(&sum)) {
                (Data::Word, [Some(0..), _]) => Known::Integer(sum),
                // A value that no buffer's index could reach may not fit.
                (Data::Index | Data::Offset | Data::I64, [Some(_), Some(_)]) => Known::Integer(sum),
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
            (Binary::Min, _, [Some(0..), _]) => Known::Integer(self.unknowns.bounded_by([vec![0.into()], vec![b]])),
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
                match (op, self.evaluate(right)) {
                    (Binary::Add, offset) => self.moved(start, left.data(), offset, 1),
                    (Binary::Subtract, offset) => self.moved(start, left.data(), offset, -1),
                    _ => Known::Nothing,
                }
            }
            Ty::Data(Data::Condition) => self.connective(op, left, right),
            Ty::Data(_) => {
                let (a, b) = (self.integer(left), self.integer(right));
                self.arithmetic(op, a, b)
            }
        }
    }

    /// An address of `element`s or an offset, plus or minus an offset.
    fn moved(&mut self, start: Known, element: Data, offset: Known, sign: Number) -> Known {
        let distances = self.distances(offset);
        let sum = |from: [Linear; AXES], scale: Number| from_fn(|axis| from[axis].plus_times(&distances[axis], scale));
        match start {
            Known::Address(base, at) if format_of(base).is_some() => Known::Address(base, sum(at, sign)),
            Known::Address(base, at) => Known::Address(base, sum(at, sign * bytes_of(element))),
            Known::Ignored => start,
            _ => Known::Offset(sum(self.distances(start), sign)),
        }
    }

    /// Where both operands of an "and" are true, all their facts hold. Where it is false, nothing is known unless one
    /// of them must be true. An "or" is the same, with true and false exchanged.
    fn connective(&mut self, op: Binary, left: Expr, right: Expr) -> Known {
        let (a, b) = (self.condition(left), self.condition(right));
        let [both, either] = match op {
            Binary::And => [1, 0],
            Binary::Or => [0, 1],
            _ => return Known::Nothing,
        };
        let mut facts: [Vec<Linear>; 2] = Default::default();
        facts[both] = [a[both].as_slice(), &b[both]].concat();
        let settled = [(&a, &b), (&b, &a)].into_iter().find(|(it, _)| self.supposing(&it[either], |_| ()).is_none());
        facts[either] = settled.map_or(Vec::new(), |(_, other)| other[either].clone());
        Known::Condition(facts)
    }

    fn arithmetic(&mut self, op: Binary, a: Linear, b: Linear) -> Known {
        Known::Integer(match (op, a.as_constant(), b.as_constant()) {
            (Binary::Less, ..) => return Known::Condition([vec![a.minus(&b)], vec![b.minus(&a).plus(-1)]]),
            (Binary::LessOrEqual, ..) => return Known::Condition([vec![a.minus(&b).plus(-1)], vec![b.minus(&a)]]),
            (Binary::Equal, ..) => return self.equality(a.minus(&b)),
            (Binary::Add, ..) => a.plus_times(&b, 1),
            (Binary::Subtract, ..) => a.minus(&b),
            (Binary::Multiply, Some(factor), _) => b.times(factor),
            (Binary::Multiply, _, Some(factor)) => a.times(factor),
            (Binary::Min, ..) => self.least(a, b),
            (Binary::Max, ..) => self.least(a.times(-1), b.times(-1)).times(-1),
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
            [_, Some(0)] => vec![difference.times(-1).plus(-1)],
            _ => Vec::new(),
        };
        Known::Condition([if_not, vec![difference.times(-1), difference]])
    }

    fn least(&mut self, a: Linear, b: Linear) -> Linear {
        match self.unknowns.interval(&a.minus(&b)) {
            [Some(0..), _] => b,
            [_, Some(..=0)] => a,
            // It is below either by at most their greatest difference.
            [least, greatest] => {
                let lowest = hull(self.unknowns.interval(&a), self.unknowns.interval(&b))[0].map(Linear::from);
                let lower = [greatest.map(|most| a.plus(-most)), least.map(|least| b.plus(least)), lowest];
                self.unknowns.bounded_by([lower.into_iter().flatten().collect(), vec![a, b]])
            }
        }
    }
}

/// Whether an access to one buffer can stand for that to the other. Fields of one format share their layout.
fn are_alike(a: Expr, b: Expr) -> bool {
    a == b || format_of(a).is_some() && format_of(a) == format_of(b)
}

fn format_of(buffer: Expr) -> Option<Format> {
    if let Operation::Buffer(_, format) = buffer.node().operation { format } else { None }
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
