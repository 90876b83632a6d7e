//! Plans all of a program's routines for one block.
//!
//! Steps share the buffers of the states, so all that are meant to sleep must do so or none, and all must update in
//! place or none. Each stage below therefore runs on every routine before the next starts, and no decision is ever taken back.

use super::values::{Values, cut_into_values};
use super::{
    ActivityGrid, Choices, Kernel, Plan, Planner, ScalarLayout, SizeClass, Target, View, bands, grouping, launches,
    order, overlap, sleep, storage, sweeps, verify,
};
use crate::graph::{Definition, Routine};
use crate::passes::Stepping;

pub(crate) struct ProgramPlan {
    /// One for each routine.
    pub plans: Vec<Plan>,
    /// What keeps track of the sleeping tasks, or else why none sleep.
    pub activity: Result<ActivityGrid, String>,
    /// If steps update the state in place: how many rows lie between a state and its new value.
    pub alias_rows: Option<i64>,
}

/// What the plans of one block have in common.
#[derive(Clone, Copy)]
pub(crate) struct BlockPlanner<'a> {
    pub stepping: &'a Stepping,
    pub view: View,
    pub class: SizeClass,
    pub target: &'a Target,
    pub choices: &'a Choices,
    /// The model's, which come before the hidden ones.
    own_states: usize,
}

/// A routine on its way to a plan.
struct Draft<'a> {
    routine: &'a Routine,
    values: Values,
    kernels: Vec<Kernel>,
}

impl<'a> BlockPlanner<'a> {
    pub fn new(
        definition: &Definition,
        stepping: &'a Stepping,
        view: View,
        target: &'a Target,
        choices: &'a Choices,
    ) -> Self {
        Self {
            stepping,
            view,
            class: SizeClass::of(definition, view.subdomain.cells, target, choices),
            target,
            choices,
            own_states: definition.states.len(),
        }
    }

    pub fn plan(self, routines: &[Routine], scalars: &mut ScalarLayout) -> ProgramPlan {
        let mut drafts = self.draft(routines);
        let sleep = self.check_sleep(&drafts);
        for draft in &mut drafts {
            let mut nominal = self.view.resized(self.class.nominal).map(|view| self.values(draft.routine, view));
            if sleep.is_err() {
                nominal.iter_mut().chain([&mut draft.values]).for_each(|values| values.sleeping.clear());
            }
            let planner = self.planner(draft.routine, &draft.values);
            let grouping = grouping::choose_groups(&planner, nominal.as_ref());
            draft.kernels = order::list_kernels(&planner, &draft.routine.graph, grouping);
        }
        let alias_rows = self.update_in_place(&mut drafts);
        let sleepers = self.stepping.sleep.as_ref().ok().filter(|_| sleep.is_ok()).map_or(&[][..], |it| &it.states);
        let plans: Vec<Plan> = drafts.into_iter().map(|draft| self.finish(draft, sleepers, scalars)).collect();
        let activity = sleep.map(|wake_steps| ActivityGrid::new(&plans, routines, wake_steps));
        ProgramPlan { plans, activity, alias_rows }
    }

    /// Why the block's tasks could not sleep in these routines, if that is so. It schedules no kernel.
    pub(super) fn can_sleep(self, routines: &[Routine]) -> Result<(), String> {
        self.check_sleep(&self.draft(routines)).map(drop)
    }

    fn draft(self, routines: &[Routine]) -> Vec<Draft<'_>> {
        routines
            .iter()
            .map(|routine| Draft { routine, values: self.values(routine, self.view), kernels: Vec::new() })
            .collect()
    }

    fn values(self, routine: &Routine, view: View) -> Values {
        cut_into_values(routine, self.own_states, view, self.choices, self.stepping.sleep.as_ref().ok())
    }

    /// Returns the steps for which a change keeps a task awake.
    fn check_sleep(self, drafts: &[Draft]) -> Result<usize, String> {
        let sleepers = self.stepping.sleep.as_ref()?;
        let mut steps = drafts.iter().filter(|draft| draft.routine.sleeps());
        steps.try_for_each(|step| sleep::check(&self.planner(step.routine, &step.values)))?;
        Ok(sleepers.cycle)
    }

    /// The rounds of a loop are left as they are, since they update only hidden states.
    fn update_in_place(self, drafts: &mut [Draft]) -> Option<i64> {
        let mut steps = Vec::from_iter(drafts.iter_mut().filter(|draft| draft.routine.is_time_step()));
        let cut = |step: &&mut Draft| bands::cut_bands(&self.planner(step.routine, &step.values), &step.kernels);
        let cuts: Vec<_> = steps.iter().map(cut).collect::<Option<_>>()?;
        steps.iter_mut().zip(cuts).map(|(step, cut)| cut.apply(&mut step.kernels)).max()
    }

    fn finish(
        self,
        Draft { routine, mut values, kernels }: Draft,
        sleepers: &[usize],
        scalars: &mut ScalarLayout,
    ) -> Plan {
        // This is the last pass to add values and kernels.
        let mut kernels = sweeps::arrange(&mut values, kernels);
        let planner = self.planner(routine, &values);
        let (awaits_halos, waiting) = overlap::overlap(&planner, &mut kernels);
        launches::list_launches(&planner, &mut kernels);
        let storage =
            storage::assign_storage(&planner, &kernels, if routine.is_time_step() { sleepers } else { &[] }, scalars);

        let seconds = waiting + kernels.iter().map(|kernel| kernel.seconds(&values, self.target)).sum::<f64>();
        let (purpose, lanes) = (routine.purpose.clone(), planner.lanes);
        let plan = Plan { purpose, values, lanes, kernels, awaits_halos, storage, seconds };
        debug_assert_eq!(verify::verify(&plan), Ok(()), "{plan}");
        plan
    }

    fn planner(self, routine: &'a Routine, values: &'a Values) -> Planner<'a> {
        let Self { stepping, target, choices, .. } = self;
        let lanes =
            if target.has_vectors() && values.exprs.has_short_lanes() { 2 * target.lanes } else { target.lanes };
        let in_place = stepping.in_place && target.dialect.lets_buffers_overlap();
        Planner { values, purpose: &routine.purpose, target, choices, lanes, in_place, sleeps: false }
    }
}
