//! A model's routines as text and sizes, for one block on one kind of device. Only compiling needs the device itself.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use itertools::chain;

use super::report::Reports;
use super::{DeviceRoutines, FieldBox, Item};
use crate::device::{Backend, Kernel};
use crate::graph::{Axes, Bounds, Subdomain};
use crate::host::{BufferName, Instruction, Module, Part, RoutineId, complete, verify};
use crate::kernel::{self, Layouts, Setting};
use crate::plan::{
    BlockPlanner, Choices, Dialect, Field, Format, MAX_FUSED_STEPS, Plan, ProgramPlan, Rates, ScalarLayout, Target,
    View,
};
use crate::{Error, Result};

/// Nearly any swaps bring the buffers back after so many, so a long run needs one such sequence.
const PERIODS_TOGETHER: usize = 12;
const BRIEF_SECONDS: f64 = 100e-6;

/// Where an item lies.
pub(super) enum Location {
    Scalar(usize),
    Field(Field),
}

/// A module, and its functions as kernels once they have been compiled.
pub(super) struct Executable {
    pub module: Module,
    kernels: Vec<OnceLock<Kernel>>,
}

impl Executable {
    fn new(module: Module) -> Self {
        Self { kernels: vec![OnceLock::new(); module.functions.len()], module }
    }

    pub fn compile(&self, part: &Part, backend: &Arc<dyn Backend>) -> Result<()> {
        let places = &self.kernels[part.functions.clone()];
        if places.iter().any(|place| place.get().is_none()) {
            let kernels = backend.compile(&part.source, &self.module.functions[part.functions.clone()])?;
            // Another thread may have been quicker.
            places.iter().zip(kernels).for_each(|(place, kernel)| drop(place.set(kernel)));
        }
        Ok(())
    }

    pub fn kernel(&self, function: usize) -> &Kernel {
        self.kernels[function].get().expect("a module is compiled before it is launched")
    }
}

/// One routine.
pub(super) struct Unit {
    pub plan: Plan,
    pub executable: Executable,
    pub reports: Reports,
}

pub(super) struct Code {
    pub setting: Setting,
    pub view: View,
    /// One for each routine of the [`DeviceRoutines`].
    pub units: Vec<Unit>,
    /// The helpers. Tables drive their kernels, so they are the same for every model.
    pub move_halos: Option<Executable>,
    pub inspection: Executable,
    /// Every buffer of fields.
    pub fields: BTreeMap<Field, Format>,
    layouts: Layouts,
    /// The rows between a state and its [alias](Field::Alias).
    alias_rows: i64,
    /// The choices that were given, and what the planner made of the others for the dearest kernel of a step.
    pub choices: Choices,
    /// Why the block's tiles do not sleep, if that is so.
    pub why_awake: Option<String>,
}

impl Code {
    pub fn new(routines: &DeviceRoutines, subdomain: Subdomain, target: Target, choices: &Choices) -> Result<Self> {
        let DeviceRoutines { model, list, stepping, .. } = routines;
        let (definition, view, target) = (&model.definition, routines.view(subdomain), narrowed(target, choices)?);
        let mut scalars = ScalarLayout::new(routines.states, definition.parameters.len(), definition.record_words());
        let planner = BlockPlanner::new(definition, stepping, view, &target, choices);
        let (folds_sizes, padding) = (planner.class.folds_sizes, choices.row_padding.unwrap_or(0));
        let ProgramPlan { plans, activity, alias_rows } = planner.plan(list, &mut scalars);
        plans.iter().try_for_each(|plan| require_support(plan, &target))?;

        let (mut fields, mut extents) = (BTreeMap::new(), Vec::new());
        for (state, (_, array)) in model.states().enumerate().filter(|(_, (_, it))| it.domain.axes() != Axes::NONE) {
            let format = Format::new(array.domain.axes(), array.ty);
            fields.insert(Field::State(state), format);
            extents.push((format, view.owned(array.domain)));
        }
        fields.extend(plans.iter().flat_map(Plan::buffers));
        let setting = Setting { target, scalars, activity: activity.clone().ok() };
        let is_busy = || {
            (!stepping.starts_asleep)
                .then(|| "not at the start, but they will if most of the grid comes to rest".to_owned())
        };
        let why_awake = activity.err().or_else(is_busy);
        let (modules, layouts) = kernel::generate(&plans, &setting, extents, padding, folds_sizes)?;

        let parts = routines.with_loops(routines.period()[0]).into_iter().rev();
        let mut made = parts.fold(Choices::default(), |made, it| made.or(&plans[it.0].choices_made(&setting.target)));
        (made.steps_per_pass, made.look_ahead) =
            (Some(routines.steps_in(routines.period()[0]) as u8), Some(stepping.carried.len() > stepping.invariants));
        made.invariants = (stepping.invariants > 0).then_some(true);
        (made.sleep, made.fold_sizes) = (Some(why_awake.is_none()), Some(folds_sizes));
        made.group_cost = choices.group_cost.or(made.group_cost);

        let constant_states = routines.constant_states();
        let unit = |(index, (plan, mut module)): (usize, (Plan, Module))| {
            complete(&mut module.instructions, &routines.loops[index], (&constant_states, &list[index]), &plan);
            debug_assert_eq!(verify(&module, &plan, &fields), Ok(()));
            let reports = Reports::new(&routines.name(RoutineId(index)), definition, &plan, &module);
            Unit { plan, executable: Executable::new(module), reports }
        };
        let helper = |module: fn(&Target) -> Module| Executable::new(module(&setting.target));
        Ok(Self {
            units: plans.into_iter().zip(modules).enumerate().map(unit).collect(),
            move_halos: (!subdomain.is_whole()).then(|| helper(kernel::halo_module)),
            inspection: helper(kernel::inspection_module),
            layouts,
            view,
            fields,
            alias_rows: alias_rows.unwrap_or(0),
            choices: made.or(choices),
            why_awake,
            setting,
        })
    }

    pub fn module(&self, routine: RoutineId) -> &Module {
        &self.units[routine.0].executable.module
    }

    /// That of each routine.
    pub fn modules(&self) -> impl Iterator<Item = &Module> {
        self.units.iter().map(|unit| &unit.executable.module)
    }

    /// Those of these routines, and the helpers.
    pub fn executables(&self, routines: &[RoutineId]) -> impl Iterator<Item = &Executable> {
        chain!(routines.iter().map(|it| &self.units[it.0].executable), &self.move_halos, [&self.inspection])
    }

    pub fn locate(&self, item: Item) -> Location {
        match item {
            Item::State(it) if self.fields.contains_key(&Field::State(it)) => Location::Field(Field::State(it)),
            Item::State(state) => Location::Scalar(self.setting.scalars.state(state)),
            Item::Parameter(parameter) => Location::Scalar(self.setting.scalars.parameter(parameter)),
            Item::Result(routine, position) => {
                let Plan { values, storage, .. } = &self.units[routine.0].plan;
                let result = &values.results[position];
                let field = storage.fields.get(result).copied();
                field.map_or_else(|| Location::Scalar(storage.scalars[result]), Location::Field)
            }
        }
    }

    /// The item must not be a scalar.
    pub fn field_of(&self, item: Item) -> Field {
        let Location::Field(field) = self.locate(item) else { unreachable!("it is a field") };
        field
    }

    /// The cost model's time for these routines.
    pub fn seconds(&self, routines: &[RoutineId]) -> f64 {
        routines.iter().map(|it| self.units[it.0].plan.seconds).sum()
    }

    /// How many runs of a `period` of routines to launch together. Handing a GPU a sequence takes as long as a few of the
    /// shortest kernels do.
    pub fn periods_together(&self, period: &[RoutineId]) -> Option<usize> {
        let mut instructions = period.iter().flat_map(|&it| &self.module(it).instructions);
        let is_alone = instructions.all(|it| matches!(it, Instruction::Launch(_) | Instruction::Swap(_)));
        let is_lone_gpu = self.view.subdomain.is_whole() && !self.setting.target.has_vectors();
        (is_alone && self.seconds(period) < BRIEF_SECONDS && is_lone_gpu).then_some(PERIODS_TOGETHER)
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
        match field {
            Field::Alias(_) => self.layouts[&format].alias_words(format, self.alias_rows),
            _ => self.layouts[&format].words(format),
        }
    }

    /// The words of the buffers that all routines share: the scalars, the scratch, the parts and the wake times.
    pub fn common_words(&self) -> [u128; 4] {
        let most = |buffer| self.modules().map(|module| self.setting.words_in(module, buffer)).max().unwrap_or(0);
        [BufferName::Scalars, BufferName::Scratch, BufferName::Parts, BufferName::WakeTimes].map(most)
    }

    /// The words in each buffer that a block allocates, that of its halos aside.
    pub fn buffer_words(&self) -> Vec<u128> {
        let target = &self.setting.target;
        let own_scratch = self.modules().flat_map(Module::launches).map(|it| it.geometry.scratch_words as u128).max();
        let mut words = vec![own_scratch.unwrap_or(0); if target.dialect == Dialect::C { target.workers } else { 0 }];
        words.extend(self.common_words());
        words.extend(self.modules().map(|module| module.workspace_words as u128));
        words.extend(self.fields.keys().map(|&field| self.words_of(field)));
        words.extend(self.modules().flat_map(|module| &module.tables).map(|table| table.len() as u128));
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

fn require_support(plan: &Plan, target: &Target) -> Result<()> {
    if !target.has_subnormal_singles && plan.values.exprs.has_singles() {
        let reason = "this device cannot give the same bits in f32: it lacks subnormal numbers";
        return Err(Error::Unavailable(format!("{reason}. Use f64, or another device")));
    }
    // Groups are cut until they fit, but what the model keeps in one piece cannot be.
    let counts = plan.kernels.iter().map(|it| it.loads(&plan.values).len() + it.stores(&plan.values).len());
    match counts.max().filter(|&most| most > target.max_fields()) {
        Some(most) => Err(Error::Usage(format!(
            "a branch, a sweep or a column program uses {most} fields, and a kernel on this device takes {}; split it",
            target.max_fields()
        ))),
        None => Ok(()),
    }
}
