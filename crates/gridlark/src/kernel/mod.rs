//! [`Plan`]s -> kernels -> source text.
//!
//! ```text
//! lower     a plan becomes kernels in the `ir`, which address fields by their points
//! bounds    finds the points that the kernels can touch, and the layouts of the fields are made to hold those
//! print     writes C, OpenCL or CUDA, after a `prelude` that gives all three the same types and functions
//! ```
//!
//! Whatever depends on the size of the grid is a uniform, which a launch passes. So grids and blocks with one plan have
//! the same text, and share one compilation. The sizes are folded into the text only where that gains much.

mod bounds;
mod ir;
mod lower;
mod print;

use std::collections::BTreeMap;

use self::bounds::find_footprints;
use self::ir::{Kernel, verify, with_arena};
pub(crate) use self::lower::Setting;
pub(crate) use self::lower::halos::{HALO_FIELDS, Patch, halo_launch};
pub(crate) use self::lower::inspection::{DIGEST_WORDS, Inspection, Positions, Walk};
use self::lower::lower;
use self::print::print;
use crate::graph::Bounds;
use crate::host::Module;
use crate::plan::{Accessed, Format, Layout, Plan, Target, lay_out};
use crate::{Error, Result};

/// Fields are given room for whatever is found. The other buffers have their sizes from the plan, and Gridlark's own
/// debug builds prove that those are enough. A user's do not, since the proof can fail for a sound kernel.
const PROVES_ALL_BOUNDS: bool = cfg!(debug_assertions) && option_env!("GRIDLARK_PROVE_BOUNDS").is_some();

pub(crate) type Layouts = BTreeMap<Format, Layout>;

/// Returns a module for each plan, and the layouts that they share. Those also hold these boxes of the `states`.
pub(crate) fn generate(
    plans: &[Plan],
    setting: &Setting,
    states: impl IntoIterator<Item = (Format, Bounds)>,
    row_padding: u8,
    folds_sizes: bool,
) -> Result<(Vec<Module>, Layouts)> {
    let target = &setting.target;
    with_arena(|| {
        let routines: Vec<_> = plans.iter().map(|plan| lower(plan, setting)).collect();
        let states = states.into_iter().map(|(format, owned)| (format, Accessed::written(owned)));
        let mut footprints: Vec<_> = states.chain(plans.iter().flat_map(Plan::held)).collect();
        for (kernels, module) in &routines {
            let words_in = |buffer| setting.words_in(module, buffer);
            for kernel in kernels {
                debug_assert_eq!(verify(kernel), Ok(()));
                let found = find_footprints(kernel, &module.tables, PROVES_ALL_BOUNDS.then_some(&words_in));
                footprints.extend(found.map_err(|fault| Error::Device(format!("{fault}; this is a bug in Gridlark")))?);
            }
        }
        let layouts = lay_out(footprints, row_padding);
        let modules = routines.into_iter().map(|it| print(it, target, Some(&layouts), folds_sizes)).collect();
        Ok((modules, layouts))
    })
}

/// The kernels of a plan as they are lowered, before the fields have layouts.
pub(crate) fn listing(plan: &Plan, setting: &Setting) -> String {
    with_arena(|| print(lower(plan, setting), &setting.target, None, false).source)
}

/// The kernel that packs and unpacks halos.
pub(crate) fn halo_module(target: &Target) -> Module {
    helper_module(target, |target| vec![lower::halos::kernel(target)])
}

/// A kernel for each [`Inspection`].
pub(crate) fn inspection_module(target: &Target) -> Module {
    helper_module(target, lower::inspection::kernels)
}

fn helper_module(target: &Target, kernels: fn(&Target) -> Vec<Kernel>) -> Module {
    with_arena(|| {
        let kernels = kernels(target);
        debug_assert_eq!(kernels.iter().try_for_each(verify), Ok(()));
        print((kernels, Module::default()), target, Some(&Layouts::new()), true)
    })
}

#[cfg(test)]
mod tests;
