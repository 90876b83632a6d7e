//! Writes a recipe as Rust, with a line for each call.

use std::collections::{BTreeMap, BTreeSet};

use super::statements::{BodyId, Code, Edited, Piece, Statement, VariableId};

pub fn to_rust(edited: &Edited) -> String {
    let (is_live, used) = (edited.liveness(), edited.used_variables());
    indented(&Printer { edited, is_live: &is_live, used, names: BTreeMap::new(), counts: BTreeMap::new() }.body(0))
}

/// It also leaves out the `()` at the end of a closure that gives nothing.
fn indented(text: &str) -> String {
    let (mut indented, mut depth) = (String::new(), 0);
    for line in text.lines().filter(|&line| line != "()") {
        depth -= usize::from(line.starts_with('}'));
        indented += &format!("{}{line}\n", "    ".repeat(depth));
        depth += usize::from(line.ends_with('{'));
    }
    indented
}

struct Printer<'a> {
    edited: &'a Edited,
    is_live: &'a [bool],
    used: BTreeSet<VariableId>,
    names: BTreeMap<VariableId, String>,
    /// How many variables of each type have a name.
    counts: BTreeMap<String, usize>,
}

impl Printer<'_> {
    fn body(&mut self, body: BodyId) -> String {
        let lines = self.edited.lines(body, self.is_live);
        let line = |statement: &Statement| {
            let (call, results) = (self.call(statement), self.code(&statement.results));
            if results == "()" { format!("{call};\n") } else { format!("let {results} = {call};\n") }
        };
        lines.map(line).collect()
    }

    /// Fills in the template. A word after a dot is a method, even if an argument has the same name.
    fn call(&mut self, statement: &Statement) -> String {
        let is_break = |it: char| !(it.is_alphanumeric() || it == '_');
        let mut text = String::new();
        for part in
            statement.template.replace('\n', " ").replace(" (", "(").replace(" :: ", "::").split_inclusive(is_break)
        {
            let word = part.trim_end_matches(is_break);
            match statement.arguments.iter().find(|(name, _)| *name == word && !text.ends_with(['.', ':'])) {
                Some((_, code)) => text += &(self.code(code) + &part[word.len()..]),
                None => text += part,
            }
        }
        text
    }

    fn code(&mut self, code: &Code) -> String {
        let edited = self.edited;
        let text = |piece: &Piece| match *piece {
            Piece::Text(ref text) => text.clone(),
            Piece::Use(variable) => match edited.inline_statement(edited.resolve(variable)) {
                Some(statement) => self.call(statement),
                None => self.names[&edited.resolve(variable)].clone(),
            },
            Piece::Bind(variable) if variable == edited.all.model => self.name(variable),
            Piece::Bind(variable) if self.used.contains(&variable) => self.name(variable),
            Piece::Bind(_) => "_".to_owned(),
            Piece::Body(body) => self.body(body),
            Piece::Cells => format!("{:?}", edited.cells),
        };
        code.0.iter().map(text).collect()
    }

    /// Variables are named after their types, as `real1` is.
    fn name(&mut self, variable: VariableId) -> String {
        let path = self.edited.all.variables[variable].ty.split('<').next().unwrap();
        let ty = path.rsplit("::").next().unwrap().trim_start_matches("Local").to_lowercase();
        let count = self.counts.entry(ty.clone()).or_default();
        *count += 1;
        let name = if ty == "model" { ty } else { format!("{ty}{count}") };
        self.names.insert(variable, name.clone());
        name
    }
}
