//! Collects the kernels, the instructions and the memory of one routine, as it is lowered.

use super::context::{Context, Setting, scalar_word, words};
use super::workers::{Worker, Workers};
use crate::host::{AllReduce, BufferName, Geometry, Instruction, Launch, LaunchRole, Module};
use crate::kernel::ir::{Builder, Data, Expr, Kernel, Pointer};
use crate::plan::{self, Dialect, Plan, ScalarLayout};

/// Each part of the workspace starts on a line of memory.
const LINE_WORDS: usize = 16;

pub(in crate::kernel) struct Lowered {
    pub kernels: Vec<Kernel>,
    /// It has no source yet, and its launches have no arguments.
    pub module: Module,
}

pub(super) struct Lowering<'a> {
    pub cx: Context<'a>,
    /// Which of the plan's kernels is being lowered.
    number: usize,
    kernels: Vec<Kernel>,
    /// For each, how many of its launches have been made, and the groups that use their scratch.
    launched: Vec<usize>,
    groups_with_scratch: Vec<usize>,
    module: Module,
}

impl<'a> Lowering<'a> {
    pub fn new(plan: &'a Plan, setting: &'a Setting) -> Self {
        let (kernels, launched, groups_with_scratch, module) = Default::default();
        Self { cx: Context::new(plan, setting), number: 0, kernels, launched, groups_with_scratch, module }
    }

    pub fn for_kernel(&mut self, number: usize) -> &mut Self {
        self.number = number;
        self.cx.fields_overlap =
            matches!(self.cx.plan.kernels[number], plan::Kernel::Sweep(_) | plan::Kernel::Rearrange(_));
        self
    }

    /// Adds a kernel, and returns its number. It does nothing once the run has halted.
    pub fn define(&mut self, role: LaunchRole, workers: Workers, build: impl FnOnce(&mut Builder, Worker)) -> usize {
        let max_scratch_groups = workers.max_scratch_groups;
        let name = format!("k{}_{role:?}", self.number).to_lowercase();
        let kernel = workers.kernel(name, self.cx.target, self.cx.plan.lanes, |b, worker| {
            b.return_if(scalar_word(ScalarLayout::HALT).load().is_nonzero());
            build(b, worker);
        });
        self.launched.push(0);
        self.groups_with_scratch.push(kernel.groups.iter().copied().max().unwrap_or(0).min(max_scratch_groups));
        self.kernels.push(kernel);
        self.kernels.len() - 1
    }

    /// Adds a kernel, and returns its launches. They must come in this order in the instructions.
    pub fn add(&mut self, role: LaunchRole, workers: Workers, build: impl FnOnce(&mut Builder, Worker)) -> Vec<Launch> {
        let function = self.define(role, workers, build);
        (0..self.kernels[function].groups.len()).map(|_| self.next_launch(function, role)).collect()
    }

    /// Says that only the first so many groups of a GPU's kernel use their scratch.
    pub fn limit_scratch(&mut self, function: usize, groups: usize) {
        self.groups_with_scratch[function] = groups;
    }

    /// The next of the launches that a kernel was defined for. They must come in this order in the instructions.
    pub fn next_launch(&mut self, function: usize, role: LaunchRole) -> Launch {
        let Kernel { ref groups, items, scratch_words, .. } = self.kernels[function];
        let geometry = Geometry { groups: groups[self.launched[function]], group_size: items, scratch_words };
        self.launched[function] += 1;
        Launch {
            function,
            kernel: self.number,
            role,
            is_early: false,
            direction: None,
            geometry,
            buffers: Vec::new(),
            uniforms: Vec::new(),
        }
    }

    /// Adds a kernel that is launched once, here.
    pub fn launch(&mut self, role: LaunchRole, workers: Workers, build: impl FnOnce(&mut Builder, Worker)) {
        let function = self.define(role, workers, build);
        let launch = self.next_launch(function, role);
        self.instructions().push(Instruction::Launch(launch));
    }

    pub fn all_reduce(&mut self, all_reduce: AllReduce) {
        self.instructions().push(Instruction::AllReduce(all_reduce));
    }

    pub fn instructions(&mut self) -> &mut Vec<Instruction> {
        &mut self.module.instructions
    }

    /// Adds a table of constants, and returns its address.
    pub fn table(&mut self, name: &str, entries: Vec<i64>) -> Expr {
        self.module.tables.push(entries.into_iter().map(i64::cast_unsigned).collect());
        let pointer = Pointer::global(Data::I64).read_only().restricted();
        Expr::buffer(name, BufferName::Table(self.module.tables.len() - 1), pointer)
    }

    /// Sets some words of the workspace aside, and returns their address.
    pub fn workspace(&mut self, name: &str, count: impl TryInto<usize>) -> Expr {
        self.reserve(name, count.try_into().unwrap_or(usize::MAX)).0
    }

    /// The same, with the number of the first word.
    pub fn reserve(&mut self, name: &str, count: usize) -> (Expr, usize) {
        let start = self.module.workspace_words.next_multiple_of(LINE_WORDS);
        self.module.workspace_words = start.saturating_add(count);
        (words("workspace", BufferName::Workspace) + Expr::size(name, start), start)
    }

    pub fn need_parts(&mut self, words: u128) {
        self.module.parts_words = self.module.parts_words.max(words);
    }

    pub fn finish(mut self) -> Lowered {
        if self.cx.target.dialect != Dialect::C {
            let needs = self
                .kernels
                .iter()
                .zip(self.groups_with_scratch)
                .map(|(it, groups)| it.scratch_words as u128 * groups as u128);
            self.module.scratch_words = needs.max().unwrap_or(0);
        }
        self.module.functions = self.kernels.iter().map(|kernel| kernel.name.clone()).collect();
        Lowered { kernels: self.kernels, module: self.module }
    }
}
