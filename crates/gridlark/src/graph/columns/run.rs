//! What a column program means: one column after another, one statement at a time.
//!
//! The language checks each index that it cannot prove to be in range, and fills each array that it cannot prove to be
//! set before it is read. Back ends trust those proofs. This does not, so a wrong one is an error here.

use super::{Access, Head, Memory, Statement};
use crate::graph::{Bounds, Columns, Offset, Shape, Word};
use crate::{Error, Result};

struct Machine<'a> {
    program: &'a Columns,
    operand_at: &'a dyn Fn(usize, Offset) -> Word,
    column: Offset,
    words: Vec<Word>,
    arrays: Vec<Vec<Option<Word>>>,
    results: Vec<(Bounds, Vec<Word>)>,
}

impl Columns {
    /// Every result over its extent, x fastest.
    pub fn evaluate(&self, shape: Shape, operand_at: &dyn Fn(usize, Offset) -> Word) -> Result<Vec<Vec<Word>>> {
        let extents = self.results.iter().map(|&domain| shape.extent(domain));
        let mut machine = Machine {
            program: self,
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

impl Machine<'_> {
    /// Returns whether it came to the end.
    fn run(&mut self, body: &[Statement]) -> Result<bool> {
        for statement in body {
            match statement {
                Statement::Compute(slot) => self.program.body.evaluate(slot.0..slot.0 + 1, &mut self.words, |_| 0),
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
