//! The forms that a model takes on its way to a device, as text. They show the routines that a long run repeats.

use super::code::Unit;
use super::partition::PartitionedProgram;
use crate::Result;
use crate::host::RoutineId;
use crate::kernel;
use crate::passes::print_passes;

/// A model after one of the compiler's passes. See [`Program::explain_passes`](crate::Program::explain_passes).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PassListing {
    /// The name of the pass.
    pub pass: &'static str,
    /// What it made. The form of this text may change from one release to the next.
    pub text: String,
}

/// The `partition` has one block, which stands for all.
pub(super) fn list_passes(partition: &PartitionedProgram) -> Result<Vec<PassListing>> {
    let (routines, code) = (&partition.routines, &partition.executables[0].code);
    let (definition, mut passes) =
        (&routines.model.definition, print_passes(&routines.model.lowered, &routines.stepping)?);
    let each = |text: &dyn Fn(RoutineId, &Unit) -> String| {
        let texts = routines.repeated().into_iter().map(|id| text(id, &code.units[id.0]));
        texts.collect::<Vec<_>>().join("\n")
    };
    passes.extend([
        ("plan", each(&|_, unit| format!("routine {}\n{}", unit.name, unit.plan))),
        ("kernels", each(&|_, unit| format!("routine {}{}", unit.name, kernel::listing(&unit.plan, &code.setting)))),
        ("host", each(&|id, _| code.listing(definition).routine(id))),
    ]);
    Ok(passes.into_iter().map(|(pass, text)| PassListing { pass, text }).collect())
}

/// Each routine is compiled by itself, with a prelude of its own, so the preprocessor must keep them apart.
pub(super) fn source_of(partition: &PartitionedProgram) -> String {
    let units = &partition.executables[0].code.units;
    let repeated: Vec<&Unit> = partition.routines.repeated().into_iter().map(|id| &units[id.0]).collect();
    if let [only] = repeated[..] {
        return only.module.source.clone();
    }
    let guarded = |(number, unit): (usize, &&Unit)| {
        format!("\n#if ROUTINE == {number} /* {} */\n{}#endif\n", unit.name, unit.module.source)
    };
    let texts = repeated.iter().enumerate().map(guarded);
    ["#ifndef ROUTINE\n#define ROUTINE 0\n#endif\n".to_owned()].into_iter().chain(texts).collect()
}
