//! A model's routines as code for one device, and the memory that they need.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};
use std::thread;

use super::routines::{RoutineId, Routines};
use crate::device::{Backend, Kernel};
use crate::emit::{Module, Setting, emit};
use crate::graph::Axes;
use crate::plan::{Choices, Dialect, Field, Plan, ScalarLayout, Target, lay_out, plan};
use crate::{Error, Result};

/// Where a routine leaves a result.
#[derive(Clone, Copy, Debug)]
pub(super) enum Location {
    Scalar(usize),
    Field(Field, Axes),
}

/// Text and sizes, which need no device.
pub(super) struct Code {
    pub setting: Setting,
    pub modules: Vec<Module>,
    /// For each routine.
    pub results: Vec<Vec<Location>>,
    /// Every buffer of fields, with its axes.
    pub fields: BTreeSet<(Field, Axes)>,
}

impl Code {
    pub fn generate(routines: &Routines, mut target: Target, choices: &Choices) -> Result<Self> {
        match choices.lanes.filter(|_| target.dialect == Dialect::C) {
            Some(lanes @ (2 | 4 | 8)) if lanes <= target.lanes => target.lanes = lanes,
            Some(lanes) => {
                let widths = ["2", "2 or 4", "2, 4 or 8"][target.lanes / 4];
                return Err(Error::Usage(format!("vectors on this processor have {widths} lanes, not {lanes}")));
            }
            None => {}
        }
        let definition = &routines.definition;
        let mut scalars =
            ScalarLayout::new(definition.states.len(), definition.parameters.len(), definition.records.len());
        let plans: Vec<Plan> = routines
            .list
            .iter()
            .map(|(routine, purpose)| plan(routine, *purpose, &target, choices, &mut scalars))
            .collect();
        let layouts = lay_out(plans.iter().flat_map(Plan::touched));
        let updated = definition.updates().map(|(state, _)| state).collect();
        let setting = Setting { target, layouts, scalars, updated };

        let fields_of = |plan: &Plan| {
            plan.storage.fields.iter().map(|(&id, &field)| (field, plan.values[id].axes)).collect::<Vec<_>>()
        };
        Ok(Self {
            modules: plans
                .iter()
                .zip(&routines.list)
                .map(|(plan, (_, purpose))| emit(plan, *purpose, &setting))
                .collect(),
            results: plans.iter().map(locate_results).collect(),
            fields: plans.iter().flat_map(fields_of).collect(),
            setting,
        })
    }

    /// The scratch that one of a CPU's threads, or else the whole device, needs.
    pub fn scratch_words(&self) -> u128 {
        let is_private = self.setting.target.dialect == Dialect::C;
        let calls = self.modules.iter().flat_map(|module| &module.calls);
        calls
            .map(|call| if is_private { call.launch.scratch_words as u128 } else { call.launch.all_scratch_words() })
            .max()
            .unwrap_or(0)
    }

    /// The words in each buffer that a simulation allocates.
    pub fn buffer_words(&self) -> Vec<u128> {
        let Setting { target, layouts, scalars, .. } = &self.setting;
        let mut words = vec![self.scratch_words(); if target.dialect == Dialect::C { target.workers } else { 1 }];
        words.push(scalars.words as u128);
        words.extend(self.fields.iter().map(|(_, axes)| layouts[axes].words));
        words.extend(self.modules.iter().map(|module| module.tables.len() as u128));
        words
    }
}

fn locate_results(plan: &Plan) -> Vec<Location> {
    let locate = |result| match plan.storage.fields.get(result) {
        Some(&field) => Location::Field(field, plan.values[*result].axes),
        None => Location::Scalar(plan.storage.scalars[result]),
    };
    plan.values.results.iter().map(locate).collect()
}

pub(super) struct Executable {
    pub code: Code,
    pub backend: Arc<dyn Backend>,
    kernels: Vec<OnceLock<Vec<Kernel>>>,
}

impl Executable {
    pub fn new(code: Code, backend: Arc<dyn Backend>) -> Self {
        Self { kernels: code.modules.iter().map(|_| OnceLock::new()).collect(), code, backend }
    }

    /// One for each of the routine's calls. They are compiled on first use.
    pub fn kernels(&self, routine: RoutineId) -> Result<&[Kernel]> {
        let (module, known) = (&self.code.modules[routine.0], &self.kernels[routine.0]);
        if let Some(kernels) = known.get() {
            return Ok(kernels);
        }
        let names: Vec<String> = module.calls.iter().map(|call| call.name.clone()).collect();
        let kernels = if names.is_empty() { Vec::new() } else { self.backend.compile(&module.source, &names)? };
        Ok(known.get_or_init(|| kernels))
    }

    pub fn compile_together(&self, routines: &[RoutineId]) -> Result<()> {
        const AT_ONCE: usize = 8;
        routines.chunks(AT_ONCE).try_for_each(|routines| {
            thread::scope(|scope| {
                let spawn = |&routine: &RoutineId| {
                    thread::Builder::new().spawn_scoped(scope, move || self.kernels(routine).map(drop))
                };
                let compilations: Vec<_> = routines.iter().map(spawn).collect();
                compilations.into_iter().zip(routines).try_for_each(|(compilation, &routine)| match compilation {
                    Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                    Err(_) => self.kernels(routine).map(drop),
                })
            })
        })
    }
}
