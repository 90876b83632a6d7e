//! Checks a plan against the rules that its lowering relies on. Debug builds check every plan.

use std::collections::{BTreeMap, BTreeSet};

use super::{Field, Group, Job, Kernel, Plan, Shift, ValueId, ValueKind};
use crate::graph::{Axes, Bounds};

pub(super) fn verify(plan: &Plan) -> Result<(), String> {
    let values = &plan.values;
    require(matches!(plan.kernels.last(), Some(Kernel::Scalars(_))), "the last kernel does not compute the scalars")?;

    // What each buffer holds as the kernels run. Values that lie side by side in one buffer count as their holder.
    let states = values.ids().filter(|&id| matches!(values[id].kind, ValueKind::State(_)));
    let mut contents: BTreeMap<Field, ValueId> =
        states.filter_map(|id| Some((*plan.storage.fields.get(&id)?, id))).collect();
    let is_in_memory = |contents: &BTreeMap<Field, ValueId>, id: &ValueId| {
        plan.storage.fields.get(id).and_then(|field| contents.get(field)) == Some(&values.holder(*id))
    };
    for (number, kernel) in plan.kernels.iter().enumerate() {
        let loads = kernel.loads(values);
        if let Some(lost) = loads.iter().find(|id| !is_in_memory(&contents, id)) {
            return Err(format!("k{number} loads {lost}, which is not in its buffer"));
        }
        for stored in kernel.stores(values) {
            let field = *plan.storage.fields.get(&stored).ok_or_else(|| format!("{stored} has no buffer"))?;
            let spared = kernel.may_overwrite(values, stored);
            if let Some(load) = loads.iter().find(|id| plan.storage.fields[id] == field && !spared.contains(id)) {
                return Err(format!("k{number} stores {stored} over {load}, which it loads"));
            }
            contents.insert(field, values.holder(stored));
        }
        if let Kernel::Group(group) = kernel {
            let outcome =
                verify_stages(group).and_then(|()| verify_tasks(group)).and_then(|()| verify_buffers(plan, group));
            outcome.map_err(|fault| format!("in k{number}, {fault}"))?;
        }
    }
    let mut fields = values.results.iter().filter(|&&id| values[id].axes != Axes::NONE);
    require(fields.all(|id| is_in_memory(&contents, id)), "a result is not in its buffer at the end")
}

/// Every row that a stage reads has been computed, and is still in its ring.
fn verify_stages(group: &Group) -> Result<(), String> {
    let (Some(strips), body, stages) = (&group.strips, &group.core().body, &group.core().stages) else { return Ok(()) };
    for (reader, _) in strips.running(stages) {
        for (read, offset) in reader.reads(body).map(|(read, offset)| (body.without_rules(read), offset)) {
            let Some(writer) = stages.of[read.0].filter(|_| !reader.has(read)) else { continue };
            let (writer, ring) = (&stages.list[writer], strips.rings[read.0]);
            let age = writer.lead - reader.lead - offset[strips.walk];
            require(writer.level < reader.level && age >= 0, "a stage reads a row before it is computed")?;
            require(age < ring.rows() as i64, "a stage reads a row that has left its ring")?;
        }
    }
    Ok(())
}

/// Whichever way the state moves, each task runs once, and together the tasks own each point of the cover once.
fn verify_tasks(group: &Group) -> Result<(), String> {
    if let Some(tiles) = &group.register_tiles {
        return require(tiles.area.holds(group.whole.body.cover), "a point belongs to no tile");
    }
    require(group.launches.is_sorted_by_key(|launch| !launch.is_early), "an early launch follows a late one")?;
    for shift in [Shift::Down, Shift::Up] {
        let launches =
            group.launches.iter().filter(|it| it.job != Job::Compact && it.direction.is_none_or(|it| it == shift));
        let boxes: Vec<Bounds> = launches.flat_map(|launch| group.points_of(&launch.tasks)).collect();
        let are_apart = (0..boxes.len()).all(|k| boxes[..k].iter().all(|other| other.overlap(boxes[k]).is_empty()));
        let (cover, points) = (group.whole.body.cover, boxes.iter().map(Bounds::wide_count).sum::<u128>());
        require(are_apart, "a point belongs to two tasks")?;
        require(boxes.iter().all(|&it| cover.holds(it)) && points == cover.wide_count(), "a point belongs to no task")?;
    }
    Ok(())
}

/// A group that sleeps may use only back buffers. Only one with bands may use aliases.
fn verify_buffers(plan: &Plan, group: &Group) -> Result<(), String> {
    let targets = BTreeSet::from_iter(group.whole.body.sinks.iter().map(|sink| sink.target));
    require(!group.sleeps || targets.is_subset(&plan.values.sleeping), "an output cannot sleep")?;
    for field in targets.iter().filter_map(|target| plan.storage.fields.get(target)) {
        require(matches!(field, Field::BackBuffer(_)) || !group.sleeps, "a field sleeps without a back buffer")?;
        require(!matches!(field, Field::Alias(_)) || !group.bands.is_empty(), "an alias is written without bands")?;
    }
    Ok(())
}

fn require(holds: bool, fault: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}
