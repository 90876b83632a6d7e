//! How each dialect opens a kernel, and shares its work among workers.

use super::source::{plus, put};
use super::spelling::element;
use super::{BufferName, Emitter, Geometry, Instruction, Launch, LaunchRole};
use crate::graph::{AXIS_NAMES, Bounds};
use crate::plan::{Dialect, Kernel, ScalarLayout, ValueId};

impl Emitter<'_> {
    /// The size of a work-group that should have about `wanted` items.
    pub(super) fn items(&self, wanted: usize) -> usize {
        if self.setting.target.has_vectors() { 1 } else { wanted.min(self.setting.target.max_group_size) }
    }

    /// Enough groups for `count` independent pieces of work, at `per_group` each, but no more than are worth having.
    pub(super) fn spread(&self, count: usize, per_group: usize) -> Geometry {
        let target = &self.setting.target;
        let most = if target.has_vectors() { target.workers } else { 16 * target.workers };
        Geometry { groups: count.div_ceil(per_group).min(most), group_size: self.items(per_group), scratch_words: 0 }
    }

    /// Opens a loop of `index` over this worker's share of `0..count`. Neighbours belong to one thread of a CPU, but to
    /// neighbouring work-items of a GPU.
    pub(super) fn open_shared_loop(
        &mut self,
        index: &str,
        count: usize,
        Geometry { groups, group_size, .. }: Geometry,
    ) {
        let (share, all) = (count.div_ceil(groups), groups * group_size);
        let (first, end, step) = match self.setting.target.has_vectors() {
            true => (format!("group * {share}"), format!("least((group + 1) * {share}, {count})"), 1),
            false => (format!("group * {group_size} + item"), count.to_string(), all),
        };
        put!(self.out, "for (idx {index} = {first}; {index} < {end}; {index} += {step}) {{");
    }

    /// Opens a loop of `point` through `bounds`, and defines its index along each axis of `value`.
    pub(super) fn open_box_loop(&mut self, value: ValueId, bounds: Bounds, launch: Geometry) {
        self.open_shared_loop("point", bounds.count(), launch);
        self.locate_point("point", bounds, self.plan.values[value].axes.iter());
    }

    /// Defines the indices of the point that has `number` before it in `bounds`.
    pub(super) fn locate_point(&mut self, number: &str, bounds: Bounds, axes: impl Iterator<Item = usize>) {
        let mut before = 1_u128;
        for axis in axes {
            let (name, length, low) = (AXIS_NAMES[axis], bounds.length(axis), plus(bounds.low[axis]));
            put!(self.out, "const idx {name} = {number} / {before} % {length}{low};");
            before *= length as u128;
        }
    }

    /// Opens the function for a part of kernel `number`. It has `group`, `item`, `s`, `tables`, `scratch`, `fN` for
    /// field N, `parts` if it makes a shared field or runs columns, `stamps` if it sleeps, and `ledger` if it sleeps or sweeps.
    pub(super) fn open_kernel(&mut self, number: usize, part: LaunchRole, mut launch: Geometry) {
        let Geometry { groups, group_size, scratch_words } = launch;
        let (kernel, values, target) = (&self.plan.kernels[number], &self.plan.values, &self.setting.target);
        let (loads, stores) = match kernel {
            Kernel::Group(group) if part == LaunchRole::Ghosts => {
                (Vec::new(), group.ghosts.iter().flat_map(|ghosts| ghosts.fields.clone()).collect())
            }
            Kernel::Group(_) if part == LaunchRole::Compact => Default::default(),
            _ if part == LaunchRole::Reset => Default::default(),
            _ if part == LaunchRole::Watch => (kernel.loads(values), Vec::new()),
            _ => (kernel.loads(values), kernel.stores(values)),
        };
        // These may write over what they read.
        let restrict = if matches!(part, LaunchRole::Sweep | LaunchRole::Rearrange) { "" } else { "restrict " };
        let field = |constness: &str, id: &ValueId| {
            format!("GLOBAL {constness}{} *{restrict}f{}", element(values[*id].ty), id.0)
        };
        let fields =
            loads.iter().map(|value| field("const ", value)).chain(stores.iter().map(|value| field("", value)));
        let fixed = ["GLOBAL word *s", "GLOBAL double *all_scratch", "GLOBAL const i64 *restrict tables"];
        let has_parts =
            part != LaunchRole::Scalars && !kernel.shared(values).is_empty() || matches!(kernel, Kernel::Columns(_));
        let extras: &[BufferName] = match self.is_sleeper && part != LaunchRole::Ghosts {
            true => &[BufferName::Stamps, BufferName::Workspace],
            false if part == LaunchRole::Sweep => &[BufferName::Workspace],
            false if has_parts => &[BufferName::Parts],
            false => &[],
        };
        let named = extras.iter().map(|extra| {
            format!("GLOBAL word *{}", format!("{extra:?}").to_lowercase().replace("workspace", "ledger"))
        });
        let arguments: Vec<String> = fixed.map(str::to_owned).into_iter().chain(fields).chain(named).collect();

        let suffix = if let LaunchRole::Awake { .. } = part { LaunchRole::Group } else { part };
        let (name, parameters) = (format!("k{number}_{suffix:?}").to_lowercase(), arguments.join(", "));
        let own_scratch = format!("all_scratch + (i64)GROUP * {scratch_words}");
        self.out.line("");
        match (target.dialect, target.has_vectors()) {
            (Dialect::C, _) => {
                let launched = "void *const *buffers, const i64 *uniforms, i64 group";
                put!(self.out, "void {name}({launched}, double *scratch, const progress *callback) {{");
                for (position, argument) in arguments.iter().enumerate() {
                    put!(self.out, "{} = buffers[{position}];", argument.trim_start_matches("GLOBAL "));
                }
                put!(self.out, "const idx item = 0;");
            }
            // Each core gets one group, with scratch of its own, and takes tasks in turn. They are a function apart,
            // because drivers compile a kernel's own body several times over.
            (_, true) => {
                launch.groups = groups.min(target.workers);
                let task = format!("ROW void {name}_task(idx group, idx item, GLOBAL double *scratch, {parameters})");
                let names: Vec<&str> = arguments.iter().filter_map(|it| it.rsplit([' ', '*']).next()).collect();
                put!(self.out, "{task};");
                put!(self.out, "KERNEL(1) {name}({parameters}) {{");
                put!(self.out, "for (idx group = GROUP; group < {groups}; group += {}) {{", launch.groups);
                put!(self.out, "{name}_task(group, 0, {own_scratch}, {});", names.join(", "));
                self.out.close(2);
                put!(self.out, "{task} {{");
            }
            (_, false) => {
                put!(self.out, "KERNEL({group_size}) {name}({parameters}) {{");
                put!(self.out, "const idx group = GROUP, item = ITEM;");
                put!(self.out, "GLOBAL double *const scratch = {own_scratch};");
            }
        }
        put!(self.out, "if (s[{}]) return;", ScalarLayout::HALT);
        let fields = loads.iter().chain(&stores).map(|value| BufferName::Field(self.plan.storage.fields[value]));
        let fixed = [BufferName::Scalars, BufferName::Scratch, BufferName::Table(0)];
        let buffers = fixed.into_iter().chain(fields).chain(extras.iter().copied()).collect();
        let sharers = if target.dialect == Dialect::C { 0 } else { launch.groups as u128 };
        self.module.scratch_words = self.module.scratch_words.max(sharers * scratch_words as u128);
        let function = self.module.functions.len();
        let launch = Launch { function, kernel: number, role: part, geometry: launch, buffers, uniforms: Vec::new() };
        self.module.functions.push(name);
        self.module.instructions.push(Instruction::Launch(launch));
    }
}
