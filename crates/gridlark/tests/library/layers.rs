//! Imports point one way: run -> cluster -> device -> emit -> plan -> graph, and run -> lang -> graph.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

/// Each may use those before it.
const CHAINS: [&[&str]; 2] = [
    &["location", "error", "graph", "plan", "emit", "device", "cluster", "run"],
    &["location", "error", "graph", "lang", "run"],
];

#[test]
fn imports_point_one_way() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let library = code_of(&root.join("lib.rs"));
    let mut layer_of = HashMap::new();
    for export in library.split("\npub use ").skip(1) {
        let (layer, names) = export.split_once("::").unwrap();
        layer_of.extend(first_names(names).into_iter().map(|name| (name, layer)));
    }

    let mut wrong = Vec::new();
    for layer in fs::read_dir(&root).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir()) {
        let own = layer.file_name().unwrap().to_str().unwrap();
        let chains = CHAINS.iter().filter_map(|chain| Some(&chain[..=chain.iter().position(|&it| it == own)?]));
        let allowed = Vec::from_iter(chains.flatten().copied());
        for_each_file(&layer, 1, &mut |file, depth| {
            let code = code_of(file).replace(&"super::".repeat(depth), "crate::");
            for name in code.split("crate::").skip(1).flat_map(first_names) {
                if !allowed.contains(layer_of.get(name).unwrap_or(&name)) {
                    wrong.push(format!("{} uses `{name}`", file.display()));
                }
            }
        });
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

/// Also gives how many modules deep each file is.
fn for_each_file(folder: &Path, depth: usize, visit: &mut dyn FnMut(&Path, usize)) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            for_each_file(&path, depth + 1, visit);
        } else if path.extension().is_some_and(|it| it == "rs") && !path.ends_with("tests.rs") {
            visit(&path, depth + usize::from(!path.ends_with("mod.rs")));
        }
    }
}

/// Without comments and tests, which may use any layer.
fn code_of(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let lines = text.lines().take_while(|&line| !line.ends_with("mod tests {"));
    Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with("//"))).join("\n")
}

/// `a` for text that starts with `a::b`, and `a` and `c` for `{a::b, c}`.
fn first_names(text: &str) -> Vec<&str> {
    let paths = match text.strip_prefix('{') {
        Some(list) => Vec::from_iter(list[..list.find('}').unwrap()].split(',')),
        None => vec![text],
    };
    let names =
        paths.into_iter().filter_map(|path| path.trim().split(|c: char| !c.is_alphanumeric() && c != '_').next());
    names.filter(|name| !name.is_empty()).collect()
}
