//! The rules that the executor relies on. A host program that breaks one comes from a bug in the compiler.

use std::collections::{BTreeMap, BTreeSet};

use super::instruction::{AllReduce, Instruction};
use super::launch::{BufferName, Launch};
use super::module::Module;
use crate::graph::NodeId;
use crate::plan::{Field, Format, Plan, ValueKind};

/// Returns the first rule that is broken. `fields` are those that the block allocates.
pub(crate) fn verify(module: &Module, plan: &Plan, fields: &BTreeMap<Field, Format>) -> Result<(), String> {
    let (mut in_flight, mut arrived) = (None, BTreeSet::new());
    for (position, instruction) in module.instructions.iter().enumerate() {
        for launch in instruction.launches() {
            verify_arguments(launch, module, fields)?;
            if lacks_a_halo(launch, plan, &arrived) {
                return Err(format!("{} reads a halo that has not arrived", module.functions[launch.function]));
            }
        }
        match instruction {
            Instruction::Launch(_) => {}
            Instruction::FinishExchange => arrived.extend(in_flight.take().ok_or("no exchange has been started")?),
            _ if in_flight.is_some() => return Err("a collective comes during an exchange".to_owned()),
            Instruction::StartExchange(exchange) => {
                require(exchange.fields.iter().all(|(_, it)| fields.contains_key(it)), "an exchange lacks a buffer")?;
                in_flight = Some(exchange.fields.iter().map(|&(node, _)| node));
            }
            Instruction::AllReduce(_) => {}
            Instruction::Pipeline(pipeline) => {
                let in_segments = pipeline.segments.iter().flat_map(|segment| segment.launches.clone());
                require(
                    in_segments.eq(0..pipeline.launches.len()),
                    "a pipeline's segments do not take its launches in order",
                )?;
            }
            // The executor undoes the swap of a step that did not complete.
            Instruction::Swap(pairs) => {
                require(position + 1 == module.instructions.len(), "a swap does not end its routine")?;
                let (takers, givers): (BTreeSet<Field>, BTreeSet<Field>) = pairs.iter().copied().unzip();
                require(takers == givers && takers.len() == pairs.len(), "a swap is no permutation")?;
                let fits = |(to, from): &(Field, Field)| fields.contains_key(to) && fields.get(to) == fields.get(from);
                require(pairs.iter().all(fits), "a swap mixes formats")?;
            }
            // Routines share their temporaries, so none would outlive a loop.
            Instruction::Loop(_) => {
                let is_early = module.instructions[..position].iter().all(|it| matches!(it, Instruction::Loop(_)));
                require(is_early, "a loop does not start its routine")?;
            }
        }
    }
    require(in_flight.is_none(), "an exchange is never finished")
}

/// What must be equal on all blocks, or else one would wait for ever.
pub(crate) fn collectives(module: &Module) -> Vec<String> {
    let outline = |instruction: &Instruction| match instruction {
        Instruction::Launch(_) => None,
        Instruction::StartExchange(exchange) => Some(format!("StartExchange({:?})", exchange.frequency)),
        Instruction::AllReduce(AllReduce::Scalars(all)) => {
            Some(format!("{:?}", Vec::from_iter(all.iter().map(|(accumulator, _)| accumulator))))
        }
        Instruction::Pipeline(pipeline) => {
            Some(format!("Pipeline({:?})", Vec::from_iter(pipeline.faces.iter().map(|it| (it.axis, it.direction)))))
        }
        Instruction::Swap(_) => Some("Swap".to_owned()),
        Instruction::FinishExchange | Instruction::AllReduce(_) | Instruction::Loop(_) => {
            Some(format!("{instruction:?}"))
        }
    };
    module.instructions.iter().filter_map(outline).collect()
}

fn verify_arguments(launch: &Launch, module: &Module, fields: &BTreeMap<Field, Format>) -> Result<(), String> {
    let function = module.functions.get(launch.function).ok_or("a launch has no function")?;
    require(launch.geometry.groups > 0 && launch.geometry.group_size > 0, &format!("{function} has no workers"))?;
    let exists = |buffer: &&BufferName| match buffer {
        BufferName::Scalars | BufferName::Scratch | BufferName::Parts | BufferName::WakeTimes => true,
        BufferName::Workspace => module.workspace_words > 0,
        BufferName::Table(number) => *number < module.tables.len(),
        BufferName::Field(field) => fields.contains_key(field),
    };
    launch
        .buffers
        .iter()
        .find(|it| !exists(it))
        .map_or(Ok(()), |it| Err(format!("{function} takes {it:?}, which is missing")))
}

/// A state or a sweep's result has a halo if the block holds more of it than it owns.
fn lacks_a_halo(launch: &Launch, plan: &Plan, arrived: &BTreeSet<NodeId>) -> bool {
    let mut loads = plan.kernels[launch.kernel].loads(&plan.values).into_iter().map(|id| &plan.values[id]);
    !launch.is_early
        && loads.any(|it| {
            matches!(it.kind, ValueKind::State(_) | ValueKind::Swept { .. })
                && it.held != it.owned
                && !arrived.contains(&it.node)
        })
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}
