//! The calls that were recorded, and which of them are left after edits.

use std::any::{Any, type_name};
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

/// Variables are numbered as they are made, so each is computed from lower ones.
pub type VariableId = usize;
/// The model itself is body 0, and each closure is another.
pub type BodyId = usize;

/// Rust's text, with holes for what an edit can change.
#[derive(Default)]
pub struct Code(pub Vec<Piece>);

pub enum Piece {
    Text(String),
    Use(VariableId),
    /// The variable's place in a pattern.
    Bind(VariableId),
    /// The statements of a closure.
    Body(BodyId),
    /// The size of the grid.
    Cells,
}

impl Code {
    pub fn text(text: impl Into<String>) -> Self {
        Self(vec![Piece::Text(text.into())])
    }

    /// The `items` between two brackets, with commas.
    pub fn list(open: &str, items: impl IntoIterator<Item = Code>, close: &str) -> Self {
        let mut list = Self::text(open);
        for (index, item) in items.into_iter().enumerate() {
            list = list.then(Self::text(if index == 0 { "" } else { ", " })).then(item);
        }
        list.then(Self::text(close))
    }

    pub fn then(mut self, more: Code) -> Self {
        self.0.extend(more.0);
        self
    }

    pub fn into_pattern(self) -> Self {
        Self(self.0.into_iter().map(|piece| if let Piece::Use(it) = piece { Piece::Bind(it) } else { piece }).collect())
    }

    /// Those that a pattern binds.
    pub fn variables(&self) -> impl Iterator<Item = VariableId> {
        self.0.iter().filter_map(|piece| if let Piece::Bind(variable) = piece { Some(*variable) } else { None })
    }
}

/// Makes a call and binds its results.
type Run = dyn Fn(&Rc<Replay>);

/// One call of the library.
pub struct Statement {
    pub results: Code,
    /// Such as `left + right`, where the words are the names of the `arguments`.
    pub template: String,
    pub arguments: Vec<(&'static str, Code)>,
    /// Whether it is written out, and made again, wherever it is used. Constants and edge rules are.
    pub is_inline: bool,
    pub run: Box<Run>,
}

impl Statement {
    pub fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.arguments.iter().flat_map(|(_, code)| &code.0)
    }
}

pub struct Variable {
    pub ty: &'static str,
    pub body: BodyId,
    /// A closure's parameter has none.
    pub statement: Option<usize>,
}

/// A statement comes after all those that it uses, and after those of its closures.
#[derive(Default)]
pub struct Statements {
    pub statements: Vec<Statement>,
    /// The body that each statement is in.
    pub bodies: Vec<BodyId>,
    pub variables: Vec<Variable>,
    /// It stays, even if nothing else does.
    pub model: VariableId,
    /// One of each type, for the shrinker to put in the place of other values.
    pub constants: Vec<VariableId>,
    /// The body around each body.
    parents: Vec<Option<BodyId>>,
    open: BodyId,
}

thread_local! {
    static RECORDING: RefCell<Statements> = RefCell::default();
}

impl Statements {
    pub fn record(write: impl FnOnce()) -> Self {
        RECORDING.set(Self { parents: vec![None], ..Self::default() });
        write();
        RECORDING.take()
    }

    pub fn add_variable<T>() -> VariableId {
        RECORDING.with_borrow_mut(|all| {
            all.variables.push(Variable { ty: type_name::<T>(), body: all.open, statement: None });
            all.variables.len() - 1
        })
    }

    pub fn add_statement(statement: Statement) {
        RECORDING.with_borrow_mut(|all| {
            for result in statement.results.variables() {
                all.variables[result].statement = Some(all.statements.len());
            }
            all.bodies.push(all.open);
            all.statements.push(statement);
        });
    }

    pub fn set_model(model: VariableId, constants: [VariableId; 3]) {
        RECORDING.with_borrow_mut(|all| (all.model, all.constants) = (model, constants.into()));
    }

    /// What `write` records goes into a new body.
    pub fn add_body<T>(write: impl FnOnce(BodyId) -> T) -> T {
        let (outer, body) = RECORDING.with_borrow_mut(|all| {
            all.parents.push(Some(all.open));
            let body = all.parents.len() - 1;
            (std::mem::replace(&mut all.open, body), body)
        });
        let written = write(body);
        RECORDING.with_borrow_mut(|all| all.open = outer);
        written
    }

    pub fn is_in_scope(&self, variable: VariableId, body: BodyId) -> bool {
        std::iter::successors(Some(body), |&body| self.parents[body]).any(|it| it == self.variables[variable].body)
    }
}

#[derive(Clone)]
pub struct Edited {
    pub all: Rc<Statements>,
    pub cells: Vec<usize>,
    /// The statements that are kept for their own sake.
    pub roots: BTreeSet<usize>,
    pub replacements: BTreeMap<VariableId, VariableId>,
}

impl Edited {
    /// Whatever no other statement uses is a root, so that at first every call is made.
    pub fn new(all: Rc<Statements>, cells: &[usize]) -> Self {
        let mut edited = Self { all, cells: cells.to_vec(), roots: BTreeSet::new(), replacements: BTreeMap::new() };
        let mut roots = BTreeSet::new();
        edited.liveness_from(|statement| !edited.all.statements[statement].is_inline && roots.insert(statement));
        edited.roots = roots;
        edited
    }

    pub fn resolve(&self, variable: VariableId) -> VariableId {
        self.replacements.get(&variable).map_or(variable, |&other| self.resolve(other))
    }

    /// Whether each statement is still part of the model.
    pub fn liveness(&self) -> Vec<bool> {
        self.liveness_from(|statement| self.roots.contains(&statement))
    }

    /// `is_root` is asked about each statement of a live body that has no live user.
    fn liveness_from(&self, mut is_root: impl FnMut(usize) -> bool) -> Vec<bool> {
        let (mut is_live, mut live_bodies) = (vec![false; self.all.statements.len()], BTreeSet::from([0]));
        is_live[self.all.variables[self.all.model].statement.expect("a recipe makes a model")] = true;
        for (index, statement) in self.all.statements.iter().enumerate().rev() {
            is_live[index] = is_live[index] || live_bodies.contains(&self.all.bodies[index]) && is_root(index);
            if !is_live[index] {
                continue;
            }
            for piece in statement.pieces() {
                match *piece {
                    Piece::Use(used) => {
                        _ = self.all.variables[self.resolve(used)].statement.map(|it| is_live[it] = true)
                    }
                    Piece::Body(body) => _ = live_bodies.insert(body),
                    _ => {}
                }
            }
        }
        is_live
    }

    pub fn used_variables(&self) -> BTreeSet<VariableId> {
        let live = self.all.statements.iter().zip(self.liveness()).filter(|(_, is_live)| *is_live);
        let pieces = live.flat_map(|(statement, _)| statement.pieces());
        pieces.filter_map(|piece| if let Piece::Use(used) = piece { Some(self.resolve(*used)) } else { None }).collect()
    }

    /// The live statements of `body` that stand on lines of their own.
    pub fn lines<'a>(&'a self, body: BodyId, is_live: &'a [bool]) -> impl Iterator<Item = &'a Statement> {
        let own = (0..is_live.len()).filter(move |&index| is_live[index] && self.all.bodies[index] == body);
        own.map(|index| &self.all.statements[index]).filter(|statement| !statement.is_inline)
    }

    /// The statement that is written in place of `variable`, if it is of that kind.
    pub fn inline_statement(&self, variable: VariableId) -> Option<&Statement> {
        Some(&self.all.statements[self.all.variables[variable].statement?]).filter(|statement| statement.is_inline)
    }
}

/// The library's values, while the calls are being made.
pub struct Replay {
    pub edited: Edited,
    is_live: Vec<bool>,
    values: RefCell<BTreeMap<VariableId, Box<dyn Any>>>,
}

impl Replay {
    pub fn new(edited: &Edited) -> Rc<Self> {
        Rc::new(Self { edited: edited.clone(), is_live: edited.liveness(), values: RefCell::default() })
    }

    pub fn run(self: &Rc<Self>, body: BodyId) {
        self.edited.lines(body, &self.is_live).for_each(|statement| (statement.run)(self));
    }

    pub fn get<T: Clone + 'static>(self: &Rc<Self>, variable: VariableId) -> T {
        let variable = self.edited.resolve(variable);
        if let Some(statement) = self.edited.inline_statement(variable) {
            (statement.run)(self);
        }
        self.values.borrow()[&variable].downcast_ref::<T>().expect("a replacement has the same type").clone()
    }

    pub fn set(&self, variable: VariableId, value: impl Any) {
        self.values.borrow_mut().insert(variable, Box::new(value));
    }
}
