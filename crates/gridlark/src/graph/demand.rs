//! Which points of each node a routine needs, and whether they exist.

use itertools::iproduct;

use super::{AXES, AXIS_NAMES, Bounds, Graph, Need, NodeId, Op, Routine, Shape, Side, Subdomain, propagate};
use crate::{Error, Result};

/// A box that holds every point of each node that is needed.
pub(super) fn demand(Routine { graph, results, .. }: &Routine) -> Vec<Bounds> {
    let (whole, roots) = (Subdomain::whole(graph.shape), results.iter().map(|&result| (result, graph.extent(result))));
    propagate(graph.ids(), roots, |id, wanted, ask| whole.ask_operands(graph, id, *wanted, ask))
}

/// Whether `roots` need every point of each node's extent, and none beyond.
pub(crate) fn is_needed_just_on_extent(graph: &Graph, roots: &[NodeId]) -> Vec<bool> {
    graph.ids().zip(exact_demand(graph, roots)).map(|(id, boxes)| boxes == [graph.extent(id)]).collect()
}

/// Like [`demand`], but keeps the boxes apart. A five-point stencil then asks for no corner of an edge value.
fn exact_demand(graph: &Graph, roots: &[NodeId]) -> Vec<Vec<Bounds>> {
    let whole = Subdomain::whole(graph.shape);
    propagate(graph.ids(), roots.iter().map(|&root| (root, vec![graph.extent(root)])), |id, boxes, ask| {
        for &wanted in &*boxes {
            whole.ask_operands(graph, id, wanted, &mut |operand, bounds| ask(operand, vec![bounds]));
        }
    })
}

/// What some points of the `results` need. A box runs on past the end of a periodic axis, rather than take the whole axis.
pub(super) fn demand_in(graph: &Graph, results: &[NodeId], bounds: Bounds) -> Vec<Bounds> {
    let open = Subdomain::whole(Shape { periodic: [false; AXES], ..graph.shape });
    propagate(graph.ids(), results.iter().map(|&result| (result, bounds)), |id, wanted, ask| {
        if graph[id].op.is_nonlocal() {
            *wanted = graph.shape.fitted(*wanted, graph[id].domain.axes());
        }
        open.ask_operands(graph, id, *wanted, ask);
    })
}

impl Need for Vec<Bounds> {
    const NOTHING: Self = Vec::new();

    fn join(&mut self, other: Self) {
        /// A value with more boxes than this gets their hull, which may refuse a model but never admits a wrong one.
        const MAX_BOXES: usize = 256;
        for new in other {
            if !self.iter().any(|old| old.holds(new)) {
                self.retain(|&old| !new.holds(old));
                self.push(new);
            }
        }
        if self.len() > MAX_BOXES {
            *self = vec![hull(self)];
        }
    }
}

fn hull(boxes: &[Bounds]) -> Bounds {
    boxes.iter().copied().fold(Bounds::EMPTY, Bounds::hull)
}

/// Refuses a routine that reads a stored field outside its extent.
pub(super) fn check(routine: &Routine, describe: &dyn Fn(&Op) -> String) -> Result<()> {
    let check = |wanted: Vec<Bounds>| check_demand(&routine.graph, &wanted, describe);
    let exact = || exact_demand(&routine.graph, &routine.results).iter().map(|boxes| hull(boxes)).collect();
    check(demand(routine)).or_else(|_| check(exact()))
}

fn check_demand(graph: &Graph, wanted: &[Bounds], describe: &dyn Fn(&Op) -> String) -> Result<()> {
    for id in graph.ids().filter(|&id| !wanted[id.0].is_empty() && graph[id].op.is_stored()) {
        let field = describe(&graph[id].op);
        for (axis, (side, end)) in iproduct!(0..AXES, [(Side::Low, "low"), (Side::High, "high")]) {
            let beyond = outwards(wanted[id.0], axis, side) - outwards(graph.extent(id), axis, side);
            if beyond > 0 {
                let (plural, name) = (if beyond == 1 { "" } else { "s" }, AXIS_NAMES[axis]);
                let message = format!(
                    "{field} is read {beyond} point{plural} beyond its {end} {name} edge, which has no rule; give it \
                     one, as in `.edges(Edge::clamp())`, or make the axis periodic"
                );
                return Err(Error::Model { message, location: graph.line(blame(graph, wanted, id, axis, side)) });
            }
        }
    }
    Ok(())
}

fn outwards(bounds: Bounds, axis: usize, side: Side) -> i64 {
    if side == Side::Low { -bounds.low[axis] } else { bounds.high[axis] }
}

/// Follows the furthest read of `field` up through its users, to the first that reaches past its own extent's end.
fn blame(graph: &Graph, wanted: &[Bounds], field: NodeId, axis: usize, side: Side) -> NodeId {
    let mut culprit = field;
    for user in graph.ids().skip(field.0 + 1) {
        let furthest = outwards(wanted[culprit.0], axis, side);
        let mut reads_furthest = false;
        Subdomain::whole(graph.shape).ask_operands(graph, user, wanted[user.0], &mut |operand, bounds| {
            reads_furthest |= operand == culprit && outwards(bounds, axis, side) == furthest;
        });
        if reads_furthest {
            culprit = user;
            if outwards(wanted[user.0], axis, side) <= outwards(graph.extent(user), axis, side) {
                break;
            }
        }
    }
    culprit
}
