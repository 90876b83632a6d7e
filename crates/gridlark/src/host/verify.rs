//! The rules that the executor relies on. A host program that breaks one comes from a bug in the compiler.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::instruction::{AllReduce, Instruction, Module};
use super::launch::{BufferName, Launch};
use crate::graph::NodeId;
use crate::plan::{Field, Format, Plan, Shift, ValueKind};

/// Returns the first rule that is broken. `fields` are those that the block allocates.
pub(crate) fn verify(module: &Module, plan: &Plan, fields: &BTreeMap<Field, Format>) -> Result<(), String> {
    let moves = |direction| module.launches().any(|launch| launch.direction == Some(direction));
    require(moves(Shift::Down) == moves(Shift::Up), "an update in place has launches for one direction only")?;
    let (mut in_flight, mut arrived) = (None, BTreeSet::new());
    for (position, instruction) in module.instructions.iter().enumerate() {
        for launch in instruction.launches() {
            verify_arguments(launch, module, fields)?;
            let function = &module.functions[launch.function];
            require(!lacks_a_halo(launch, plan, &arrived), &format!("{function} reads a halo that has not arrived"))?;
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
                let is_in_order =
                    pipeline.segments.iter().flat_map(|it| it.launches.clone()).eq(0..pipeline.launches.len());
                require(is_in_order, "a pipeline's segments do not take its launches in order")?;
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
        Instruction::StartExchange(exchange) => format!("StartExchange({:?})", exchange.frequency),
        Instruction::AllReduce(AllReduce::Scalars(all)) => format!("{:?}", all.iter().map(|(it, _)| it).format(" ")),
        Instruction::Pipeline(it) => format!("{:?}", it.faces.iter().map(|it| (it.axis, it.direction)).collect_vec()),
        Instruction::Swap(_) => "Swap".to_owned(),
        _ => format!("{instruction:?}"),
    };
    module.instructions.iter().filter(|it| it.is_collective()).map(outline).collect()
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
    let missing = launch.buffers.iter().find(|it| !exists(it));
    missing.map_or(Ok(()), |it| Err(format!("{function} takes {it:?}, which is missing")))
}

/// A state or a sweep's result has a halo if the block holds more of it than it owns.
fn lacks_a_halo(launch: &Launch, plan: &Plan, arrived: &BTreeSet<NodeId>) -> bool {
    let loads = plan.kernels[launch.kernel].loads(&plan.values).into_iter().map(|id| &plan.values[id]);
    let mut exchanged = loads.filter(|it| matches!(it.kind, ValueKind::State(_) | ValueKind::Swept { .. }));
    !launch.is_early && exchanged.any(|it| it.held != it.owned && !arrived.contains(&it.node))
}

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}
