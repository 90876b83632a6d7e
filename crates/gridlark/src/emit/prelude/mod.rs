//! The text before the kernels. It gives every dialect the same types and functions.

use super::Emitter;
use crate::graph::AXIS_NAMES;
use crate::plan::{ActivityGrid, Dialect};

/// What a kernel that has no vectors needs in C, in place of [`spellings`].
pub(super) const PLAIN_C: &str = "#define FUNCTION static inline
#define GLOBAL
#define add_atomically(to, a) __atomic_fetch_add(to, a, __ATOMIC_RELAXED)
typedef unsigned long long word;
typedef long long i64;
";

/// How a dialect spells kernels, barriers and atomics. Plain C has no need of it.
pub(super) fn spellings(dialect: Dialect) -> Option<&'static str> {
    match dialect {
        Dialect::C => None,
        Dialect::OpenCl => Some(include_str!("opencl.h")),
        Dialect::Cuda => Some(include_str!("cuda.h")),
    }
}

impl Emitter<'_> {
    /// It holds only what the kernels that have been written need.
    pub(super) fn prelude(&self) -> String {
        let (plan, target, exprs) = (self.plan, &self.setting.target, &self.plan.values.exprs);
        let (has_vectors, has_narrow) = (target.has_vectors(), exprs.has_narrow_integers());
        let has_short_lanes = exprs.has_short_lanes() || !has_vectors && has_narrow;

        let mut text = format!("#define LANES {}\n#define SINGLES {}\n", plan.lanes, u8::from(has_short_lanes));
        if has_short_lanes && !target.has_exact_single_division {
            text += "#define DIVIDES_IN_DOUBLES\n";
        }
        match spellings(target.dialect) {
            Some(spellings) => {
                let vectors = if has_vectors { include_str!("opencl_cpu.h") } else { include_str!("gpu.h") };
                text.extend([spellings, vectors, include_str!("built_in.h")]);
            }
            None if has_short_lanes => text.extend([include_str!("cpu.h"), include_str!("cpu_singles.h")]),
            None => text += include_str!("cpu.h"),
        }
        text += &format!("\ntypedef {} idx;\n", self.index_type());
        text.extend([include_str!("operations.h"), include_str!("reductions.h")]);
        if has_short_lanes {
            text += include_str!("singles.h");
        }
        if has_narrow {
            text += if has_short_lanes { include_str!("narrow.h") } else { include_str!("narrow_in_words.h") };
        }
        if let (Some(lattice), true) = (&self.setting.lattice, plan.sleeps()) {
            text.extend([&constants_of(lattice), include_str!("sleep.h")]);
        }
        if plan.wavefronts().next().is_some() {
            text += if has_vectors { include_str!("sweeps_cpu.h") } else { include_str!("sweeps_gpu.h") };
        }
        if plan.column_plans().next().is_some() {
            text += include_str!("columns.h");
        }
        text
    }

    /// GPUs add 32-bit integers twice as fast. The margin leaves room for offsets and loop steps.
    fn index_type(&self) -> &'static str {
        let scratch = [self.module.scratch_words];
        let fields = self.setting.layouts.values().flat_map(|it| [it.elements, it.origin.unsigned_abs().into()]);
        let mut sizes = fields.chain(scratch).chain([self.module.workspace_words as u128, self.module.parts_words]);
        if !self.setting.target.has_vectors() && sizes.all(|size| size < 1 << 30) { "int" } else { "i64" }
    }
}

fn constants_of(ActivityGrid { origin, size, counts, reach, periods, wake_steps }: &ActivityGrid) -> String {
    let mut text = format!("#define VIGIL {wake_steps}\n");
    let by_axis = [("ORIGIN", origin), ("SIZE", size), ("CELLS", counts), ("REACH", reach), ("PERIOD", periods)];
    for (name, values) in by_axis {
        text.extend(AXIS_NAMES.iter().zip(values).map(|(axis, value)| format!("#define {name}_{axis} ({value})\n")));
    }
    text
}
