//! A model's routines as text and sizes, for one block on one kind of device. Nothing here needs the device itself.

use std::collections::BTreeMap;

use super::device_routines::DeviceRoutines;
use super::engine::Item;
use super::report::{KernelReport, LaunchKind, report_kernels};
use super::transfer::FieldBox;
use crate::graph::{Axes, Bounds, Definition, NodeId};
use crate::host::{BufferName, Listing, Module, RoutineId, complete, verify};
use crate::kernel::{self, Generated, Layouts, Setting};
use crate::plan::{
    BlockPlanner, Choices, Dialect, Field, Format, MAX_FUSED_STEPS, Plan, ProgramPlan, Rates, ScalarLayout, Target,
    View,
};
use crate::{Error, Result};

/// Where a routine leaves a result.
#[derive(Clone, Copy, Debug)]
pub(super) enum Location {
    Scalar(usize),
    Field(Field),
}

/// One routine.
pub(super) struct Unit {
    /// What reports call it.
    pub name: String,
    pub plan: Plan,
    pub module: Module,
    pub results: Vec<Location>,
    /// By the kernel and the role of a launch.
    pub reports: BTreeMap<LaunchKind, KernelReport>,
}

/// One of a block's source texts. The last two are the same for every model, since a table drives their one kernel.
#[derive(Clone, Copy)]
pub(super) enum ModuleName {
    Routine(RoutineId),
    MoveHalos,
    CountNonFinite,
}

impl ModuleName {
    /// The helpers that a model needs on so many blocks.
    pub fn helpers(definition: &Definition, blocks: usize) -> impl Iterator<Item = Self> + use<> {
        let all = [(Self::MoveHalos, blocks > 1), (Self::CountNonFinite, definition.watches_fields())];
        all.into_iter().filter_map(|(helper, is_needed)| is_needed.then_some(helper))
    }
}

pub(super) struct Code {
    pub setting: Setting,
    pub layouts: Layouts,
    pub view: View,
    /// One for each routine of the [`DeviceRoutines`].
    pub units: Vec<Unit>,
    move_halos: Module,
    count_non_finite: Module,
    /// Every buffer of fields.
    pub fields: BTreeMap<Field, Format>,
    /// The rows between a state and its [alias](Field::Alias).
    alias_rows: i64,
    /// The choices that were given, and what the planner made of the others for the dearest kernel of a step.
    pub choices: Choices,
    /// Whether the block's tiles sleep, or else why not.
    pub sleep: Result<(), String>,
}

impl Code {
    pub fn generate(routines: &DeviceRoutines, view: View, target: Target, choices: &Choices) -> Result<Self> {
        let DeviceRoutines { model, list, fused, refresh, .. } = routines;
        let (definition, target) = (&model.definition, narrowed(target, choices)?);
        let mut scalars = ScalarLayout::new(routines.states, definition.parameters.len(), definition.record_words());
        let planner = BlockPlanner { stepping: &routines.stepping, view, target: &target, choices };
        let ProgramPlan { plans, activity, alias_rows } = planner.plan(list, &mut scalars);
        let (activity, sleep) = (activity.clone().ok(), activity.map(drop));
        if !target.has_subnormal_singles && plans.iter().any(|plan| plan.values.exprs.has_singles()) {
            return Err(Error::Unavailable(
                "this device cannot give the same bits in f32: it lacks subnormal numbers. Use f64, or another device"
                    .into(),
            ));
        }
        plans.iter().try_for_each(|plan| check_arguments(plan, &target))?;
        let format_of = |node: NodeId| Format::new(definition.graph[node].domain.axes(), definition.graph[node].ty);
        let fields = definition.states.iter().enumerate().filter(|(_, state)| format_of(state.node).axes != Axes::NONE);
        let owned = |node: NodeId| (format_of(node), view.owned(definition.graph[node].domain));
        let extents = fields.clone().map(|(_, state)| owned(state.node));
        let setting = Setting { target, scalars, activity };
        let Generated { modules, layouts, folds_sizes } = kernel::generate(&plans, &setting, extents, choices)?;

        let planned = plans.iter().flat_map(Plan::buffers);
        let fields: BTreeMap<_, _> =
            fields.map(|(index, state)| (Field::State(index), format_of(state.node))).chain(planned).collect();
        let parts = routines.with_loops(fused.unwrap_or(model.step.at(0))).into_iter().rev();
        let mut made = parts.fold(Choices::default(), |made, it| made.or(&plans[it.0].choices_made(&setting.target)));
        (made.steps_per_pass, made.look_ahead) = (Some(routines.fused_steps() as u8), Some(refresh.is_some()));
        (made.sleep, made.fold_sizes) = (Some(sleep.is_ok()), Some(folds_sizes));
        made.group_cost = choices.group_cost.or(made.group_cost);
        let unit = |(index, (plan, mut module)): (usize, (Plan, Module))| {
            module.instructions =
                complete(module.instructions, &routines.loops[index], (definition, &list[index]), &plan);
            debug_assert_eq!(verify(&module, &plan, &fields), Ok(()));
            let mut loops = routines.loops.iter().flatten().zip(1..);
            let label = match loops.find(|(it, _)| [it.enter.0, it.round.0].contains(&index)) {
                Some((it, number)) => format!("{}{number}", if it.enter.0 == index { "enter" } else { "round" }),
                None if *refresh == Some(RoutineId(index)) => "refresh".into(),
                None => model.label(index, &plan),
            };
            let reports = report_kernels(&label, definition, &plan, &module);
            Unit { name: label, module, results: locate_results(&plan), reports, plan }
        };
        let units = plans.into_iter().zip(modules).enumerate().map(unit).collect();
        Ok(Self {
            units,
            move_halos: kernel::halo_module(&setting.target),
            count_non_finite: kernel::count_module(&setting.target),
            layouts,
            view,
            fields,
            alias_rows: alias_rows.unwrap_or(0),
            choices: made.or(choices),
            sleep,
            setting,
        })
    }

    pub fn module(&self, name: ModuleName) -> &Module {
        match name {
            ModuleName::Routine(routine) => &self.units[routine.0].module,
            ModuleName::MoveHalos => &self.move_halos,
            ModuleName::CountNonFinite => &self.count_non_finite,
        }
    }

    /// Prints its host programs.
    pub fn listing<'a>(&'a self, definition: &'a Definition) -> Listing<'a> {
        let routines = self.units.iter().map(|unit| (unit.name.as_str(), &unit.module)).collect();
        Listing { routines, states: definition.states.iter().map(|state| state.name.as_str()).collect() }
    }

    pub fn locate(&self, item: Item) -> Location {
        match item {
            Item::State(state) if self.fields.contains_key(&Field::State(state)) => {
                Location::Field(Field::State(state))
            }
            Item::State(state) => Location::Scalar(self.setting.scalars.state(state)),
            Item::Parameter(parameter) => Location::Scalar(self.setting.scalars.parameter(parameter)),
            Item::Result(routine, position) => self.units[routine.0].results[position],
        }
    }

    /// `bounds` has global indices.
    pub fn box_of(&self, field: Field, bounds: Bounds) -> FieldBox {
        let format = self.fields[&field];
        let (layout, bounds) = (self.layouts[&format], self.view.local(bounds, format.axes));
        assert!(layout.holds.holds(bounds), "a field has no place for {bounds:?}");
        FieldBox { layout, format, bounds }
    }

    /// The memory that a buffer adds. An alias's is all that it does not share with its state.
    pub fn words_of(&self, field: Field) -> u128 {
        let format = self.fields[&field];
        let layout = self.layouts[&format];
        if matches!(field, Field::Alias(_)) {
            layout.alias_words(format, self.alias_rows)
        } else {
            layout.words(format)
        }
    }

    /// The words of the buffers that all routines share: the scalars, the scratch, the parts and the wake times.
    pub fn common_words(&self) -> [u128; 4] {
        let most =
            |buffer| self.units.iter().map(|unit| self.setting.words_in(&unit.module, buffer)).max().unwrap_or(0);
        [BufferName::Scalars, BufferName::Scratch, BufferName::Parts, BufferName::WakeTimes].map(most)
    }

    /// The words in each buffer that a block allocates, that of its halos aside.
    pub fn buffer_words(&self) -> Vec<u128> {
        let (target, modules) = (&self.setting.target, || self.units.iter().map(|unit| &unit.module));
        let own_scratch = modules().flat_map(Module::launches).map(|it| it.geometry.scratch_words as u128).max();
        let mut words = vec![own_scratch.unwrap_or(0); if target.dialect == Dialect::C { target.workers } else { 0 }];
        words.extend(self.common_words());
        words.extend(modules().map(|module| module.workspace_words as u128));
        words.extend(self.fields.keys().map(|&field| self.words_of(field)));
        words.extend(modules().flat_map(|module| &module.tables).map(|table| table.len() as u128));
        words
    }
}

/// Applies the choice of lanes, and refuses the choices that are out of range.
pub(super) fn narrowed(mut target: Target, choices: &Choices) -> Result<Target> {
    if let Some(steps) = choices.steps_per_pass.filter(|&steps| !(1..=MAX_FUSED_STEPS).contains(&steps.into())) {
        return Err(Error::Usage(format!("a pass takes from 1 to {MAX_FUSED_STEPS} steps, not {steps}")));
    }
    if choices.k_block == Some(0) {
        return Err(Error::Usage("a slab needs a level, so k_block cannot be 0".to_owned()));
    }
    match choices.lanes.filter(|_| target.has_vectors()) {
        Some(lanes @ (2 | 4 | 8)) if lanes <= target.lanes => target.lanes = lanes,
        Some(1) if target.dialect == Dialect::OpenCl => (target.lanes, target.rates) = (1, Rates::MULTIPROCESSOR),
        Some(lanes) => {
            let widths = ["2", "2 or 4", "2, 4 or 8"][target.lanes / 4];
            return Err(Error::Usage(format!("vectors on this processor have {widths} lanes, not {lanes}")));
        }
        None => {}
    }
    Ok(target)
}

fn locate_results(plan: &Plan) -> Vec<Location> {
    let locate = |result| match plan.storage.fields.get(result) {
        Some(&field) => Location::Field(field),
        None => Location::Scalar(plan.storage.scalars[result]),
    };
    plan.values.results.iter().map(locate).collect()
}

/// Groups are cut until they fit, but what the model keeps in one piece cannot be.
fn check_arguments(plan: &Plan, target: &Target) -> Result<()> {
    let counts = plan.kernels.iter().map(|it| it.loads(&plan.values).len() + it.stores(&plan.values).len());
    match counts.max().filter(|&most| most > target.max_fields()) {
        Some(most) => Err(Error::Usage(format!(
            "a branch, a sweep or a column program uses {most} fields, and a kernel on this device takes {}; split it",
            target.max_fields()
        ))),
        None => Ok(()),
    }
}
