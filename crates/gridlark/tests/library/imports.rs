//! Finds which files of a crate use which, by following each path through imports and re-exports to its definition.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};

/// The names in a path, such as `["plan", "cost"]`. A module's path starts at the root of its crate.
pub type Names = Vec<String>;

/// For each module that has a file, the other modules whose items it uses, with one such item. Tests are left out, and
/// a re-export alone is no use.
pub fn uses_in(source_folder: &Path) -> BTreeMap<Names, BTreeMap<Names, String>> {
    let root = ["lib.rs", "main.rs"].map(|name| source_folder.join(name)).into_iter().find(|file| file.is_file());
    let mut modules = Modules::default();
    modules.load(Names::new(), &root.unwrap(), source_folder);
    let uses = |(own, module): (&Names, &Module)| {
        let found = module.paths.iter().filter_map(|path| modules.resolve(own, path));
        (own.clone(), found.filter_map(|(home, item)| Some((home, item?))).filter(|(home, _)| home != own).collect())
    };
    modules.0.iter().map(uses).collect()
}

#[derive(Default)]
struct Modules(BTreeMap<Names, Module>);

impl Modules {
    fn load(&mut self, own: Names, file: &Path, folder: &Path) {
        let mut module = Module::default();
        module.scan(fs::read_to_string(file).unwrap().parse().unwrap(), true);
        for child in &module.children {
            let files = [folder.join(format!("{child}.rs")), folder.join(child).join("mod.rs")];
            let file = files.iter().find(|file| file.is_file()).unwrap();
            self.load([&own[..], std::slice::from_ref(child)].concat(), file, &folder.join(child));
        }
        self.0.insert(own, module);
    }

    /// The module in which `path` ends, and the item there unless it names the module. `None` if it leaves the crate.
    fn resolve(&self, from: &Names, path: &[String]) -> Option<(Names, Option<String>)> {
        let Some((first, rest)) = path.split_first() else { return Some((from.clone(), None)) };
        let module = &self.0[from];
        match first.as_str() {
            "crate" => self.resolve(&Names::new(), rest),
            "self" => self.resolve(from, rest),
            "super" => self.resolve(&from.split_last()?.1.to_vec(), rest),
            _ if module.children.contains(first) && !(rest.is_empty() && module.imports.contains_key(first)) => {
                self.resolve(&[&from[..], &path[..1]].concat(), rest)
            }
            _ if module.items.contains(first) => Some((from.clone(), Some(first.clone()))),
            _ => match module.imports.get(first) {
                Some(import) if import[0] == *first && !module.children.contains(first) => None,
                Some(import) => self.resolve(from, &[import, rest].concat()),
                None => module.globs.iter().find_map(|glob| self.through_glob(from, glob, first)),
            },
        }
    }

    /// Only what the other module defines itself is found, since globs may import each other.
    fn through_glob(&self, from: &Names, glob: &Names, name: &str) -> Option<(Names, Option<String>)> {
        let module = &self.0[from];
        let is_local = ["crate", "self", "super"].contains(&glob[0].as_str()) || module.children.contains(&glob[0]);
        let (home, item) = is_local.then(|| self.resolve(from, glob))??;
        (item.is_none() && self.0[&home].items.contains(name)).then(|| (home, Some(name.to_owned())))
    }
}

#[derive(Default)]
struct Module {
    children: Vec<String>,
    items: BTreeSet<String>,
    imports: BTreeMap<String, Names>,
    globs: Vec<Names>,
    /// The private imports, and each path in the code that might name an item.
    paths: BTreeSet<Names>,
}

impl Module {
    fn scan(&mut self, tokens: TokenStream, is_top_level: bool) {
        const KINDS: [&str; 7] = ["const", "enum", "fn", "static", "struct", "trait", "type"];
        let (mut tokens, mut previous) = (tokens.into_iter().peekable(), String::new());
        let mut path = Names::new();
        while let Some(token) = tokens.next() {
            let word = spelling(&token);
            match &token {
                TokenTree::Group(group) if previous == "#" && marks_a_test(group) => {
                    tokens.find(|token| ["{", ";"].contains(&spelling(token).as_str()));
                }
                // The path in a visibility is no use.
                TokenTree::Group(_) if previous == "pub" => {}
                TokenTree::Group(group) => self.scan(group.stream(), false),
                TokenTree::Ident(_) if word == "use" && tokens.peek().is_some_and(|next| spelling(next) != "<") => {
                    let tree = tokens.by_ref().take_while(|token| spelling(token) != ";").collect();
                    self.import(&[], tree, ["pub", "("].contains(&previous.as_str()));
                }
                TokenTree::Ident(_) => {
                    let next = tokens.peek().map(spelling).unwrap_or_default();
                    if previous == "mod" && next == ";" {
                        self.children.push(word.clone());
                    } else if is_top_level && (KINDS.contains(&previous.as_str()) || previous == "!" && next == "{") {
                        self.items.insert(word.clone());
                    }
                    // A lone word in lower case is a variable or a field, unless it is called.
                    let is_called = next == "(" && !["fn", "."].contains(&previous.as_str());
                    path.push(word.clone());
                    if path.len() > 1 || is_called || word.starts_with(char::is_uppercase) {
                        self.paths.insert(path.clone());
                    }
                }
                _ => {}
            }
            let goes_on = match &token {
                TokenTree::Ident(_) => tokens.peek().is_some_and(|next| spelling(next) == ":"),
                TokenTree::Punct(mark) => word == ":" && (mark.spacing() == Spacing::Joint || previous == ":"),
                _ => false,
            };
            if !goes_on {
                path.clear();
            }
            previous = word;
        }
    }

    /// Reads the part of a `use` that follows `prefix`.
    fn import(&mut self, prefix: &[String], tree: Vec<TokenTree>, is_public: bool) {
        for branch in tree.split(|token| spelling(token) == ",").filter(|branch| !branch.is_empty()) {
            let words = branch.iter().filter(|token| matches!(token, TokenTree::Ident(_))).map(spelling);
            let mut path: Names = prefix.iter().cloned().chain(words.take_while(|word| word != "as")).collect();
            match &branch[branch.len() - 1] {
                TokenTree::Group(group) => self.import(&path, group.stream().into_iter().collect(), is_public),
                TokenTree::Punct(_) => self.globs.push(path),
                last => {
                    let is_self = path.pop_if(|name| name == "self").is_some() && spelling(last) == "self";
                    let name = if is_self { path[path.len() - 1].clone() } else { spelling(last) };
                    self.paths.extend((!is_public).then(|| path.clone()));
                    // A prelude imports again what its file has already imported.
                    self.imports.entry(name).or_insert(path);
                }
            }
        }
    }
}

fn marks_a_test(attribute: &Group) -> bool {
    ["test", "cfg(test)"].contains(&attribute.stream().to_string().replace(' ', "").as_str())
}

/// A group is spelled as its opening bracket.
fn spelling(token: &TokenTree) -> String {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => "{".to_owned(),
        TokenTree::Group(group) if group.delimiter() == Delimiter::Parenthesis => "(".to_owned(),
        TokenTree::Group(_) => "[".to_owned(),
        other => other.to_string(),
    }
}
