//! The engine of the `reference` device.

use std::mem::take;
use std::sync::Arc;

use super::engine::{Batch, Engine, Halt, Item};
use super::routines::Routines;
use crate::Result;
use crate::graph::{Bounds, Subdomain, Word, count_non_finite, interpret};
use crate::host::RoutineId;

pub(super) struct Interpreted {
    routines: Arc<Routines>,
    states: Vec<Vec<Word>>,
    parameters: Vec<Word>,
    results: Vec<Vec<Word>>,
}

impl Interpreted {
    pub fn start(routines: Arc<Routines>, parameters: &[Word]) -> Result<Self> {
        let mut engine = Self { routines, states: Vec::new(), parameters: Vec::new(), results: Vec::new() };
        engine.restart(parameters).map(|()| engine)
    }

    fn array(&mut self, item: Item) -> (&mut [Word], Bounds) {
        match item {
            Item::State(state) => {
                let definition = &self.routines.definition;
                (&mut self.states[state], definition.graph.extent(definition.states[state].node))
            }
            Item::Parameter(parameter) => (&mut self.parameters[parameter..=parameter], Bounds::POINT),
            Item::Result(routine, position) => {
                let routine = &self.routines.list[routine.0];
                (&mut self.results[position], routine.graph.extent(routine.results[position]))
            }
        }
    }
}

impl Engine for Interpreted {
    fn advance(&mut self, first_step: i64, _: u64) -> Result<Batch> {
        self.results.clear();
        let routine = &self.routines.list[self.routines.step.at(first_step).0];
        let mut results = interpret(routine, &self.states, &self.parameters)?;
        let places = Vec::from_iter(0..results.len());
        let step = routine.purpose.step_results(&places).expect("it is a step");
        if results[step.healthy] == [0] {
            return Ok(Batch { done: 0, halt: Some(Halt::Failed), records: Vec::new() });
        }
        routine.purpose.stored(&places).for_each(|(state, place)| self.states[state] = take(&mut results[place]));
        let records = step.records.iter().flat_map(|&place| &results[place]).copied().collect();
        Ok(Batch { done: 1, halt: (results[step.stop] != [0]).then_some(Halt::Stopped), records })
    }

    fn restart(&mut self, parameters: &[Word]) -> Result<()> {
        let Self { routines, states, .. } = self;
        *states = vec![Vec::new(); routines.definition.states.len()];
        let whole = Subdomain::whole(routines.definition.graph.shape);
        routines.given_states(whole).for_each(|(state, _, words)| states[state].extend(words));
        let start = &routines.list[Routines::START.0];
        let mut computed = interpret(start, states, parameters)?;
        let places = Vec::from_iter(0..computed.len());
        start.purpose.stored(&places).for_each(|(state, place)| states[state] = take(&mut computed[place]));
        self.parameters = parameters.to_vec();
        Ok(())
    }

    fn count_non_finite(&mut self, states: &[usize]) -> Result<Vec<[u64; 2]>> {
        Ok(states.iter().map(|&state| count_non_finite(&self.states[state])).collect())
    }

    fn query(&mut self, routine: RoutineId) -> Result<()> {
        self.results.clear();
        self.results = interpret(&self.routines.list[routine.0], &self.states, &self.parameters)?;
        Ok(())
    }

    fn read(&mut self, _: usize, item: Item, bounds: Bounds, take: &mut dyn FnMut(&[Word])) -> Result<()> {
        let (words, extent) = self.array(item);
        bounds.rows().for_each(|row| take(&words[extent.position(row)..][..bounds.length(0) as usize]));
        Ok(())
    }

    fn write(&mut self, _: usize, item: Item, bounds: Bounds, words: &[Word]) -> Result<()> {
        let (array, extent) = self.array(item);
        for (row, words) in bounds.rows().zip(words.chunks(bounds.length(0).max(1) as usize)) {
            array[extent.position(row)..][..words.len()].copy_from_slice(words);
        }
        Ok(())
    }
}
