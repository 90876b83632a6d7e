//! Collects the kernels, the instructions and the memory of one routine, as it is lowered.

use super::{Context, Worker, Workers, scalar_word, words};
use crate::host::{AllReduce, BufferName, Geometry, Instruction, Launch, LaunchRole, Module};
use crate::kernel::ir::{Builder, Data, Expr, Kernel, Operation, Pointer};
use crate::plan::{Dialect, LINE_BYTES, ScalarLayout};

pub(super) struct Lowering<'a> {
    pub cx: Context<'a>,
    /// Which of the plan's kernels is being lowered.
    pub number: usize,
    pub kernels: Vec<Kernel>,
    pub module: Module,
}

impl Lowering<'_> {
    /// Adds a kernel, which does nothing once the run has halted. Returns its launches, which must come in this order
    /// in the instructions.
    pub fn add(&mut self, role: LaunchRole, workers: Workers, build: impl FnOnce(&mut Builder, Worker)) -> Vec<Launch> {
        let name = format!("k{}_{role:?}", self.number).to_lowercase();
        let kernel = workers.kernel(name, self.cx, |b, worker| {
            b.return_if(scalar_word(ScalarLayout::HALT).load().is_nonzero());
            build(b, worker);
        });
        if self.cx.target.dialect != Dialect::C {
            let groups = kernel.groups.iter().copied().max().unwrap_or(0).min(workers.max_scratch_groups);
            self.module.scratch_words = self.module.scratch_words.max(kernel.scratch_words as u128 * groups as u128);
        }
        let launch = |&groups: &usize| Launch {
            function: self.kernels.len(),
            kernel: self.number,
            role,
            is_early: false,
            direction: None,
            geometry: Geometry { scratch_words: kernel.scratch_words, ..Geometry::new(groups, kernel.items) },
            buffers: Vec::new(),
            uniforms: Vec::new(),
        };
        let launches = kernel.groups.iter().map(launch).collect();
        self.kernels.push(kernel);
        launches
    }

    /// Adds a kernel that is launched here.
    pub fn launch(&mut self, role: LaunchRole, workers: Workers, build: impl FnOnce(&mut Builder, Worker)) {
        let launches = self.add(role, workers, build);
        self.instructions().extend(launches.into_iter().map(Instruction::Launch));
    }

    pub fn all_reduce(&mut self, all_reduce: AllReduce) {
        self.instructions().push(Instruction::AllReduce(all_reduce));
    }

    pub fn instructions(&mut self) -> &mut Vec<Instruction> {
        &mut self.module.instructions
    }

    /// Adds a table of constants, and returns its address.
    pub fn table(&mut self, name: &str, entries: Vec<i64>) -> Expr {
        let table = Operation::Buffer(BufferName::Table(self.module.tables.len()), None);
        self.module.tables.push(entries.into_iter().map(i64::cast_unsigned).collect());
        Expr::input(name, table, Pointer::global(Data::I64).read_only().restricted())
    }

    /// Sets some words of the workspace aside, and returns their address.
    pub fn workspace(&mut self, name: &str, count: impl TryInto<usize>) -> Expr {
        self.reserve(name, count.try_into().unwrap_or(usize::MAX)).0
    }

    /// The same, with the number of the first word.
    pub fn reserve(&mut self, name: &str, count: usize) -> (Expr, usize) {
        let start = self.module.workspace_words.next_multiple_of(LINE_BYTES / size_of::<u64>());
        self.module.workspace_words = start.saturating_add(count);
        (words("workspace", BufferName::Workspace) + Expr::size(name, start), start)
    }

    /// The address of the buffer of parts, which is made to hold at least so many words.
    pub fn parts(&mut self, count: u128) -> Expr {
        self.module.parts_words = self.module.parts_words.max(count);
        words("parts", BufferName::Parts)
    }
}
