//! The interpreter's part for bodies that are computed one point, or one column, at a time.

use std::array::from_fn;
use std::ops::Range;

use super::{
    Access, Body, Bounds, Columns, Head, Memory, NodeId, Offset, Op, Region, Shape, Statement, Sweep, Word, moved,
};
use crate::{Error, Result};

impl Body {
    /// Computes some `nodes` at one point, into `words`. Whatever runs the body supplies the value of each `input`.
    fn evaluate(&self, nodes: Range<usize>, words: &mut [Word], tables: &[Vec<Word>], input: impl Fn(&Op) -> Word) {
        for id in nodes.map(NodeId) {
            match &self[id].op {
                Op::Constant(word) => words[id.0] = *word,
                Op::Pointwise(op, operands) => {
                    let word = |k: usize| operands.get(k).map_or(0, |operand| words[operand.0]);
                    words[id.0] = op.apply_with(self[operands[0]].ty, [word(0), word(1), word(2)], tables);
                }
                Op::Region(region, _, operands) => {
                    // The first result of a run sets the others too.
                    let Ok(run) = self.runs.binary_search_by_key(&id, |run| run[0]) else { continue };
                    let results = region.evaluate(operands.iter().map(|operand| words[operand.0]).collect(), tables);
                    self.runs[run].iter().for_each(|&id| words[id.0] = results[self[id].op.result()]);
                }
                op => words[id.0] = input(op),
            }
        }
    }
}

impl Region {
    /// Returns the operands, with the results in place of the first.
    pub(super) fn evaluate(&self, mut operands: Vec<Word>, tables: &[Vec<Word>]) -> Vec<Word> {
        let body = &self.body;
        let (mut words, tested) = (vec![0; body.graph.len()], body.condition.map_or(0, |condition| condition.0 + 1));
        for _ in 0..self.limit(&operands).map_or(1, Word::cast_signed) {
            let argument = |op: &Op| op.argument().map_or(0, |argument| operands[argument]);
            body.evaluate(0..tested, &mut words, tables, argument);
            if body.condition.is_some_and(|condition| words[condition.0] == 0) {
                break;
            }
            body.evaluate(tested..body.graph.len(), &mut words, tables, argument);
            operands.iter_mut().zip(&body.results).for_each(|(carried, next)| *carried = words[next.0]);
        }
        operands
    }
}

impl Sweep {
    /// Every result over `extent`, x fastest.
    pub(super) fn evaluate(
        &self,
        extent: Bounds,
        tables: &[Vec<Word>],
        operand_at: impl Fn(usize, Offset) -> Word,
    ) -> Vec<Vec<Word>> {
        let body = &self.body;
        let (mut results, mut words) = (vec![vec![0; extent.count()]; body.results.len()], vec![0; body.graph.len()]);
        for taken in extent.points() {
            let point = from_fn(|k| if self.directions[k] < 0 { extent.high[k] - 1 - taken[k] } else { taken[k] });
            body.evaluate(0..body.graph.len(), &mut words, tables, |op| match *op {
                Op::Argument(operand) => operand_at(operand, point),
                Op::Index(axis) => point[axis].cast_unsigned(),
                Op::Earlier(result, offset) if extent.contains(moved(point, offset)) => {
                    results[result][extent.position(moved(point, offset))]
                }
                _ => 0,
            });
            for (values, result) in results.iter_mut().zip(&body.results) {
                values[extent.position(point)] = words[result.0];
            }
        }
        results
    }
}

impl Columns {
    /// Every result over its extent, x fastest.
    pub(super) fn evaluate(
        &self,
        shape: Shape,
        tables: &[Vec<Word>],
        operand_at: &dyn Fn(usize, Offset) -> Word,
    ) -> Result<Vec<Vec<Word>>> {
        let extents = self.results.iter().map(|&domain| shape.extent(domain));
        let mut machine = Machine {
            program: self,
            tables,
            operand_at,
            column: Offset::default(),
            words: vec![0; self.body.graph.len()],
            arrays: vec![Vec::new(); self.arrays.len()],
            results: extents.map(|extent| (extent, vec![0; extent.count()])).collect(),
        };
        for column in shape.extent(self.domain).points().filter(|&it| !self.is_masked || operand_at(0, it) != 0) {
            machine.column = column;
            machine.run(&self.statements)?;
        }
        Ok(machine.results.into_iter().map(|(_, words)| words).collect())
    }
}

/// Runs one column after another, one statement at a time.
///
/// The language checks each index that it cannot prove to be in range, and fills each array that it cannot prove to be
/// set before it is read. Back ends trust those proofs. This does not, so a wrong one is an error here.
struct Machine<'a> {
    program: &'a Columns,
    tables: &'a [Vec<Word>],
    operand_at: &'a dyn Fn(usize, Offset) -> Word,
    column: Offset,
    words: Vec<Word>,
    arrays: Vec<Vec<Option<Word>>>,
    results: Vec<(Bounds, Vec<Word>)>,
}

impl Machine<'_> {
    /// Returns whether it came to the end.
    fn run(&mut self, body: &[Statement]) -> Result<bool> {
        for statement in body {
            match statement {
                Statement::Compute(slot) => {
                    self.program.body.evaluate(slot.0..slot.0 + 1, &mut self.words, self.tables, |_| 0)
                }
                Statement::Load(slot, access) => self.words[slot.0] = self.load(access)?,
                Statement::Store(access, slot) => self.store(access, self.words[slot.0])?,
                Statement::Declare(array, initial) => {
                    let (_, length) = self.program.arrays[*array];
                    self.arrays[*array].clear();
                    self.arrays[*array].resize(length as usize, initial.map(|slot| self.words[slot.0]));
                }
                Statement::Continue(slot) if self.words[slot.0] == 0 => return Ok(false),
                Statement::Continue(_) => {}
                Statement::Block(head, inner) => self.run_block(*head, inner)?,
            }
        }
        Ok(true)
    }

    fn run_block(&mut self, head: Head, body: &[Statement]) -> Result<()> {
        let rounds = match head {
            Head::If(slot) | Head::While(slot) => self.words[slot.0].cast_signed(),
            Head::For { low, high, .. } => high - low,
        };
        for round in 0..rounds {
            if let Head::For { counter, low, high, is_backwards } = head {
                self.words[counter.0] = if is_backwards { high - 1 - round } else { low + round }.cast_unsigned();
            }
            if !self.run(body)? {
                break;
            }
        }
        Ok(())
    }

    fn load(&self, access: &Access) -> Result<Word> {
        let (point, position) = self.locate(access)?;
        match access.memory {
            Memory::Operand(operand) => Ok((self.operand_at)(operand, point)),
            Memory::Table(operand) => Ok((self.operand_at)(operand, [position, 0, 0])),
            Memory::Array(array) => self.arrays[array][position as usize].ok_or_else(|| {
                let indices: Vec<Word> = access.indices.iter().map(|index| self.words[index.slot.0]).collect();
                self.mistake(access, format!("the element {indices:?} of an array is read before it is set"))
            }),
            Memory::Result(_) => unreachable!("results are only stored"),
        }
    }

    fn store(&mut self, access: &Access, word: Word) -> Result<()> {
        let (point, position) = self.locate(access)?;
        match access.memory {
            Memory::Array(array) => self.arrays[array][position as usize] = Some(word),
            Memory::Result(result) => {
                let (extent, words) = &mut self.results[result];
                words[extent.position(point)] = word;
            }
            Memory::Operand(_) | Memory::Table(_) => unreachable!("operands are only loaded"),
        }
        Ok(())
    }

    /// The point in a field, and the position in an array or a table.
    fn locate(&self, access: &Access) -> Result<(Offset, i64)> {
        let (mut point, mut position) = (self.column, 0);
        for subscript in access.indices.iter().rev() {
            let (given, length) = (self.words[subscript.slot.0].cast_signed(), subscript.length);
            let index = given.clamp(0, length - 1);
            if index != given && !matches!(access.memory, Memory::Table(_)) {
                return Err(self.mistake(access, format!("the index {given} is outside 0..{length}")));
            }
            (point[subscript.axis], position) = (index, position * length + index);
        }
        Ok((point, position))
    }

    fn mistake(&self, access: &Access, what: String) -> Error {
        let column: Vec<i64> = self.program.domain.axes().iter().map(|axis| self.column[axis]).collect();
        let message =
            format!("{what}, in the column {column:?}; that was proven impossible, so this is a bug in Gridlark");
        Error::Model { message, location: access.blame.0 }
    }
}
