//! The engine of the `reference` device.

use std::array::from_fn;
use std::mem::take;
use std::slice;
use std::sync::Arc;

use super::digest::checksum;
use super::{Array, Batch, Counts, Engine, Halt, Item, Routines, TakeRun};
use crate::Result;
use crate::graph::{Bounds, Offset, Routine, Word, count_non_finite, interpret};
use crate::host::RoutineId;

pub(super) struct Interpreted {
    routines: Arc<Routines>,
    states: Vec<Vec<Word>>,
    parameters: Vec<Word>,
    results: Vec<Vec<Word>>,
}

impl Interpreted {
    pub fn new(routines: Arc<Routines>) -> Self {
        Self { routines, states: Vec::new(), parameters: Vec::new(), results: Vec::new() }
    }

    fn words(&mut self, item: Item) -> &mut [Word] {
        match item {
            Item::State(state) => &mut self.states[state],
            Item::Parameter(parameter) => slice::from_mut(&mut self.parameters[parameter]),
            Item::Result(_, position) => &mut self.results[position],
        }
    }
}

impl Engine for Interpreted {
    fn restart(&mut self, parameters: &[Word]) -> Result<()> {
        let Self { routines, states, .. } = self;
        *states = vec![Vec::new(); routines.definition.states.len()];
        for (state, given, array) in routines.given_states() {
            states[state] = vec![0; array.extent.count()];
            given.fill(array.extent, array.ty, &mut states[state]);
        }
        let start = &routines.list[Routines::START.0];
        store(start, interpret(start, states, parameters)?, states);
        self.parameters = parameters.to_vec();
        Ok(())
    }

    fn advance(&mut self, first_step: i64, _: u64) -> Result<Batch> {
        self.results.clear();
        let routine = &self.routines.list[self.routines.step.at(first_step).0];
        let results = interpret(routine, &self.states, &self.parameters)?;
        let places = Vec::from_iter(0..results.len());
        let step = routine.purpose.step_results(&places).expect("it is a step");
        if results[step.healthy] == [0] {
            return Ok(Batch { done: 0, halt: Some(Halt::Failed), records: Vec::new() });
        }
        let records = step.records.iter().flat_map(|&place| &results[place]).copied().collect();
        let halt = (results[step.stop] != [0]).then_some(Halt::Stopped);
        store(routine, results, &mut self.states);
        Ok(Batch { done: 1, halt, records })
    }

    fn query(&mut self, routine: RoutineId) -> Result<()> {
        self.results.clear();
        self.results = interpret(&self.routines.list[routine.0], &self.states, &self.parameters)?;
        Ok(())
    }

    fn count_non_finite(&mut self, states: &[usize], counts: &mut [Counts]) -> Result<()> {
        states.iter().for_each(|&state| counts[state] = count_non_finite(&self.states[state]));
        Ok(())
    }

    fn digest(&mut self) -> Result<u64> {
        let states = self.routines.states().zip(&self.states);
        let sums =
            states.map(|((name, array), words)| checksum(name, 0, words.iter().map(|&it| array.ty.observable(it))));
        Ok(sums.fold(0, u64::wrapping_add))
    }

    fn read_scalar(&mut self, item: Item) -> Result<Word> {
        Ok(self.words(item)[0])
    }

    fn read(&mut self, _: usize, array: Array, bounds: Bounds, strides: Offset, take: TakeRun) -> Result<()> {
        let words = self.words(array.item);
        for start in bounds.rows() {
            let row = words[array.extent.position(from_fn(|axis| start[axis] * strides[axis]))..].iter().copied();
            take(start, &Vec::from_iter(row.step_by(strides[0] as usize).take(bounds.length(0) as usize)));
        }
        Ok(())
    }

    fn write(&mut self, _: usize, array: Array, bounds: Bounds, words: &[Word]) -> Result<()> {
        for (row, words) in bounds.rows().zip(words.chunks(bounds.length(0).max(1) as usize)) {
            self.words(array.item)[array.extent.position(row)..][..words.len()].copy_from_slice(words);
        }
        Ok(())
    }
}

/// Moves the results that a routine stores into their states.
fn store(routine: &Routine, mut results: Vec<Vec<Word>>, states: &mut [Vec<Word>]) {
    let places = Vec::from_iter(0..results.len());
    routine.purpose.stored(&places).for_each(|(state, place)| states[state] = take(&mut results[place]));
}
