//! A plan as text: its kernels in order, what each loads and stores, and how it is scheduled.
//!
//! Formulas show only what they read, since the graph and the kernels spell out the arithmetic. A box is a range of
//! indices along each axis, but a launch lists boxes of the numbers of its strips.

use std::fmt::{self, Display, Formatter};

use super::{Field, Group, GroupLaunch, Kernel, MemberId, MemberKind, Pipeline, Plan, Strips, SweepSchedule, ValueId};
use crate::graph::{Axes, Bounds, Offset};

impl Display for ValueId {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        write!(out, "v{}", self.0)
    }
}

impl Display for Plan {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for (number, kernel) in self.kernels.iter().enumerate() {
            if number == self.awaits_halos && !self.values.view.subdomain.is_whole() {
                writeln!(out, "(halos arrive, after any early launches of k{number})")?;
            }
            writeln!(out, "k{number}: {}", self.heading(kernel))?;
            for (verb, fields) in [("loads", kernel.loads(&self.values)), ("stores", kernel.stores(&self.values))] {
                if !fields.is_empty() {
                    writeln!(out, "    {verb} {}", list(fields.iter().map(|&id| self.in_buffer(id))))?;
                }
            }
            if let Kernel::Group(group) = kernel {
                self.print_group(out, group)?;
            }
        }
        writeln!(out, "results: {}", list(self.values.results.iter().map(|&id| self.in_buffer(id))))
    }
}

impl Plan {
    fn heading(&self, kernel: &Kernel) -> String {
        match kernel {
            Kernel::Scalars(ids) => format!("scalars {}", list(ids)),
            Kernel::Collapse(it) => {
                let (area, axis) = (self.area(it.area), crate::graph::AXIS_NAMES[it.along]);
                format!("collapse {area} along {axis} to {}, computing [{}]", list(&it.reductions), list(&it.formulas))
            }
            Kernel::Tree(id) => format!("tree to {id}"),
            Kernel::Gather(_) => "gather".to_owned(),
            Kernel::Scatter(_) => "scatter".to_owned(),
            Kernel::Record(records) => format!("record from words {}", list(records.iter().map(|it| it.1))),
            Kernel::Group(group) => format!("group over {}", self.area(group.whole.body.cover)),
            Kernel::Rearrange(it) => {
                format!("rearrange {} {:?}", if it.is_undoing { "from" } else { "to" }, it.arrangement)
            }
            Kernel::Columns(it) => format!(
                "columns over {}, {} at a time in each of {} workers",
                self.area(it.area),
                it.width(),
                it.workers
            ),
            Kernel::Sweep(wavefront) => {
                let SweepSchedule { area, directions, size, distribution, policy, .. } = wavefront.schedule;
                let (area, directions, size) = (self.area(area), self.point(directions), self.point(size));
                format!("sweep over {area} towards {directions}, in tasks of {size}, {distribution:?} and {policy:?}")
            }
        }
    }

    fn print_group(&self, out: &mut Formatter<'_>, group: &Group) -> fmt::Result {
        for sink in group.whole.body.sinks.iter().filter(|sink| self.values[sink.target].axes == Axes::NONE) {
            writeln!(out, "    reduces m{} over {} to {}", sink.member.0, self.area(sink.bounds), sink.target)?;
        }
        for ghosts in &group.ghosts {
            writeln!(out, "    ghosts of {} within {}", list(&ghosts.fields), self.area(ghosts.bounds))?;
        }
        if let Some(strips) = &group.strips {
            writeln!(out, "    strips of {} over {}", self.point(strips.size), self.area(strips.area))?;
            self.print_stages(out, group.core(), Some(strips))?;
        }
        if let Some(tiles) = &group.register_tiles {
            let [size, items, each] = [tiles.size, tiles.items, tiles.sharing.item_size].map(|it| self.point(it));
            writeln!(out, "    {} register tiles of {size}, in {items} work-items of {each}", tiles.count())?;
            if let Some(rounds) = &tiles.rounds {
                writeln!(out, "    {} rounds from stages {:?} on", rounds.count, rounds.stages)?;
            }
            self.print_stages(out, &group.whole, None)?;
        }
        if !group.tiles.classes.is_empty() {
            writeln!(out, "    {} tiles in {} classes", group.tiles.count(), group.tiles.classes.len())?;
            self.print_stages(out, &group.whole, None)?;
        }
        for GroupLaunch { job, tasks, is_early, direction } in &group.launches {
            let strips = tasks.strips.iter().map(|&numbers| format!("strips {}", self.area(numbers)));
            let tiles = (!tasks.tiles.is_empty()).then(|| format!("{} tiles", tasks.tile_count()));
            let direction = direction.map(|shift| format!("if moving {shift:?}"));
            let words = strips.chain(tiles).chain(is_early.then(|| "early".to_owned())).chain(direction);
            writeln!(out, "    launch {}", list([format!("{job:?}")].into_iter().chain(words)))?;
        }
        Ok(())
    }

    /// Strips run only some of the stages, and read past the edge rules.
    fn print_stages(&self, out: &mut Formatter<'_>, pipeline: &Pipeline, strips: Option<&Strips>) -> fmt::Result {
        let Pipeline { body, stages, .. } = pipeline;
        let read = |&(member, offset): &(MemberId, Offset)| {
            let member = if strips.is_some() { body.without_rules(member) } else { member };
            match body[member].kind {
                MemberKind::Load(field) => format!("{field}{}", self.point(offset)),
                _ => format!("m{}{}", member.0, self.point(offset)),
            }
        };
        for (index, stage) in stages.list.iter().enumerate() {
            let lead = match strips {
                Some(strips) if strips.margins[index].is_empty() => continue,
                Some(_) => format!(", lead {}", stage.lead),
                None => String::new(),
            };
            writeln!(out, "        stage {index}{lead}")?;
            for &id in &stage.members {
                let kind = if body[id].kind.formula().is_some() { "formula" } else { "edges" };
                let ring =
                    strips.filter(|_| stages.is_kept[id.0]).map(|it| format!("; keeps {} rows", it.rings[id.0].rows()));
                let (value, reads) = (body[id].value, list(body[id].reads.iter().map(read)));
                writeln!(out, "            m{} ({value}) = {kind}({reads}){}", id.0, ring.unwrap_or_default())?;
            }
        }
        Ok(())
    }

    fn in_buffer(&self, id: ValueId) -> String {
        match self.storage.fields.get(&id) {
            Some(Field::State(state)) => format!("{id} in state {state}"),
            Some(Field::Temporary(_, number)) => format!("{id} in temporary {number}"),
            Some(Field::Alias(state)) => format!("{id} in the alias of state {state}"),
            Some(Field::BackBuffer(state)) => format!("{id} in the back buffer of state {state}"),
            None => id.to_string(),
        }
    }

    fn point(&self, point: Offset) -> String {
        format!("[{}]", list(&point[..self.values.shape.rank]))
    }

    fn area(&self, Bounds { low, high }: Bounds) -> String {
        format!("[{}]", list((0..self.values.shape.rank).map(|axis| format!("{}..{}", low[axis], high[axis]))))
    }
}

fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    Vec::from_iter(items.into_iter().map(|item| item.to_string())).join(", ")
}
