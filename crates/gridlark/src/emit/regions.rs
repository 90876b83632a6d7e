//! Loops and branches, a vector at a time. A mask holds the lanes that go on, and the vector ends when it is empty.
//!
//! On a GPU a vector has one lane, so the same text is an ordinary loop.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use super::source::{Source, put};
use super::spelling::{constant, operation, type_name};
use crate::graph::{Body, Node, NodeId, Op, Pointwise, Region};

pub(super) const ALL_LANES: &str = "splat_b(1)";

/// The results of each region that a scope has computed, by its operands.
pub(super) type PrintedRegions<'a, Id> = HashMap<(&'a Region, &'a [Id]), Vec<String>>;

/// Returns the names of the results, which start with `name`. Only the `wanted` ones are right, and only in the lanes
/// of `mask`.
pub(super) fn print_region(
    out: &mut Source,
    region: &Region,
    name: &str,
    mut arguments: Vec<String>,
    wanted: &BTreeSet<usize>,
    mask: &str,
) -> Vec<String> {
    for (k, next) in region.body.results.iter().enumerate() {
        put!(out, "{} {name}_carried{k} = {};", type_name(region.body[*next].ty), arguments[k]);
        arguments[k] = format!("{name}_carried{k}");
    }
    let live = format!("{name}_live");
    put!(out, "truth {live} = {mask};");
    match region.is_loop {
        true => put!(out, "for (i64 left = LANE({}, 0); left > 0; left--) {{", arguments[region.body.results.len()]),
        false => put!(out, "do {{"),
    }
    let mut round = Round::new(&region.body, name, &arguments, &live);
    let condition = round.test(out);
    put!(out, "{live} = {live} & {condition};");
    put!(out, "if (!any_lane({live})) break;");
    for (k, next) in round.advance(out).into_iter().enumerate() {
        let kept = operation(Pointwise::Select, region.body[region.body.results[k]].ty, &[&live, &next, &arguments[k]]);
        put!(out, "{} = {};", arguments[k], if wanted.contains(&k) { kept } else { next });
    }
    out.line(if region.is_loop { "}" } else { "} while (0);" });
    arguments.truncate(region.body.results.len());
    arguments
}

/// One round of a region's body, as it is printed.
pub(super) struct Round<'a> {
    body: &'a Body,
    name: &'a str,
    arguments: &'a [String],
    mask: &'a str,
    texts: Vec<String>,
    inner: PrintedRegions<'a, NodeId>,
}

impl<'a> Round<'a> {
    pub fn new(body: &'a Body, name: &'a str, arguments: &'a [String], mask: &'a str) -> Self {
        Self { body, name, arguments, mask, texts: Vec::new(), inner: HashMap::new() }
    }

    /// Returns the condition.
    pub fn test(&mut self, out: &mut Source) -> String {
        let condition = self.body.condition.expect("a region has a condition");
        self.print(out, 0..condition.0 + 1);
        self.texts[condition.0].clone()
    }

    /// Follows `test`, and returns the next values. They stay good while the carried ones are assigned.
    pub fn advance(&mut self, out: &mut Source) -> Vec<String> {
        self.print(out, self.texts.len()..self.body.graph.len());
        self.body.results.iter().map(|next| self.texts[next.0].clone()).collect()
    }

    fn print(&mut self, out: &mut Source, nodes: Range<usize>) {
        let body = self.body;
        for index in nodes {
            let (Node { op, ty, .. }, name) = (&body[NodeId(index)], format!("{}_{index}", self.name));
            let texts = |operands: &[NodeId]| operands.iter().map(|it| self.texts[it.0].clone()).collect::<Vec<_>>();
            let text = match op {
                Op::Constant(word) => constant(*ty, *word),
                Op::Argument(argument) => self.arguments[*argument].clone(),
                Op::Pointwise(op, operands) => {
                    let (ty, operands) = (body[operands[operands.len() - 1]].ty, texts(operands));
                    operation(*op, ty, &operands.iter().map(String::as_str).collect::<Vec<_>>())
                }
                Op::Region(inner, result, operands) => {
                    let result_of_same = |id: NodeId| match &body[id].op {
                        Op::Region(other, result, _) if other == inner => Some(*result),
                        _ => None,
                    };
                    let (arguments, wanted) = (texts(operands), body.graph.ids().filter_map(result_of_same).collect());
                    let print = || print_region(out, inner, &name, arguments, &wanted, self.mask);
                    self.inner.entry((inner, operands)).or_insert_with(print)[*result].clone()
                }
                op => unreachable!("{op:?} in a region"),
            };
            put!(out, "const {} {name} = {text};", type_name(*ty));
            self.texts.push(name);
        }
    }
}
