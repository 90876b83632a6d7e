//! A model as a list of calls to the library, which can be edited, replayed into a `Model` and printed as Rust.
//!
//! The generator writes in [`language`], whose types stand for the library's and only record what is done to them. The
//! shrinker then has two edits. It can drop a statement that nothing uses, such as an update, and it can replace a
//! variable by an earlier one. Statements that are left without a use disappear.

#![allow(missing_debug_implementations, reason = "a recipe is printed as Rust")]

mod arguments;
pub mod language;
mod model;
mod print;
mod python;
mod statements;

use std::collections::VecDeque;
use std::rc::Rc;

pub use self::model::Model;
use self::statements::{Edited, Piece, Replay, Statements, VariableId};

#[derive(Clone)]
pub struct Recipe(Edited);

impl Recipe {
    /// Records the model that `write` makes in [`language`], on a grid of these `cells`.
    pub fn record(cells: &[usize], write: impl FnOnce()) -> Self {
        Self(Edited::new(Rc::new(Statements::record(write)), cells))
    }

    pub fn build(&self) -> Model {
        let replay = Replay::new(&self.0);
        replay.run(0);
        replay.get(self.0.all.model)
    }

    /// Statements that leave the model in a variable called `model`.
    pub fn to_rust(&self) -> String {
        print::to_rust(&self.0)
    }

    /// The same in Python, for `python/tests/recipes.py`.
    pub fn to_python(&self) -> String {
        python::to_python(&self.0)
    }

    pub fn cells(&self) -> &[usize] {
        &self.0.cells
    }

    pub fn with_cells(&self, axis: usize, cells: usize) -> Self {
        let mut edited = self.clone();
        edited.0.cells[axis] = cells;
        edited
    }

    /// The statements that can be dropped. Values that nothing uses come first, and then effects, the last one first.
    pub fn roots(&self) -> Vec<usize> {
        let is_live = self.0.liveness();
        let mut roots = Vec::from_iter(self.0.roots.iter().rev().copied().filter(|&root| is_live[root]));
        roots.sort_by_key(|&root| self.0.all.statements[root].results.variables().next().is_none());
        roots
    }

    pub fn without(&self, roots: &[usize]) -> Self {
        let mut edited = self.clone();
        edited.0.roots.retain(|root| !roots.contains(root));
        edited
    }

    /// The last variable before `end` that is in use.
    pub fn variable_before(&self, end: VariableId) -> Option<VariableId> {
        self.0.used_variables().range(..end).next_back().copied()
    }

    /// The constant that could replace `variable`, unless it is as simple already.
    pub fn constant_for(&self, variable: VariableId) -> Vec<VariableId> {
        let all = &self.0.all;
        let is_computed = self.0.inline_statement(variable).is_none();
        all.constants
            .iter()
            .copied()
            .filter(|&it| is_computed && all.variables[it].ty == all.variables[variable].ty)
            .collect()
    }

    /// The nearest values that `variable` was computed from and that could replace it.
    pub fn sources_of(&self, variable: VariableId) -> Vec<VariableId> {
        const NEAREST: usize = 3;
        let (all, own) = (&self.0.all, &self.0.all.variables[variable]);
        let (mut sources, mut unvisited) = (Vec::new(), VecDeque::from([variable]));
        while let Some(next) = unvisited.pop_front() {
            let Some(statement) = all.variables[next].statement else { continue };
            for piece in all.statements[statement].pieces() {
                let Piece::Use(source) = *piece else { continue };
                let source = self.0.resolve(source);
                if !sources.contains(&source) {
                    sources.push(source);
                    unvisited.push_back(source);
                }
            }
        }
        sources.retain(|it| {
            all.variables[*it].ty == own.ty && all.is_in_scope(*it, own.body) && !all.constants.contains(it)
        });
        sources.truncate(NEAREST);
        sources
    }

    pub fn replacing(&self, variable: VariableId, by: VariableId) -> Self {
        let mut edited = self.clone();
        edited.0.replacements.insert(variable, by);
        edited
    }
}
