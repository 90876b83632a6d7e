//! Imports point one way: run -> cluster -> device -> kernel -> host -> plan -> passes -> graph, and
//! run -> lang -> build -> graph.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::Path;

use crate::imports::{Names, uses_in};

/// Each may use those before it.
const CHAINS: [&[&str]; 2] = [
    &["location", "error", "graph", "passes", "plan", "host", "kernel", "device", "cluster", "run"],
    &["location", "error", "graph", "build", "lang", "run"],
];

#[test]
fn imports_point_one_way() {
    let mut wrong = Vec::new();
    for (module, uses) in uses_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src")) {
        let Some(own) = module.first() else { continue };
        let chains = CHAINS.iter().filter_map(|chain| Some(&chain[..=chain.iter().position(|it| it == own)?]));
        let allowed = Vec::from_iter(chains.flatten().copied());
        for (home, item) in uses {
            if !home.first().is_some_and(|layer| allowed.contains(&layer.as_str())) {
                wrong.push(format!("{} uses {}::{item}", module.join("::"), home.join("::")));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let crates = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).unwrap();
    let mut found = Vec::new();
    for folder in crates.map(|entry| entry.unwrap()) {
        let name = folder.file_name();
        found.extend(circles(&folder.path().join("src")).iter().map(|circle| format!("{}: {circle}", name.display())));
    }
    assert!(found.is_empty(), "move what both files need into a file of its own:\n{}", found.join("\n"));
}

#[test]
fn a_circle_is_found_through_re_exports_and_not_through_tests() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, code: &str| fs::write(folder.path().join(name), code).unwrap();
    write("lib.rs", "mod a; mod b; pub use a::A; pub use b::*;");
    write("a.rs", "use crate::{B as Other}; pub struct A(Other);");
    write("b.rs", "pub struct B; #[cfg(test)] mod tests { use crate::A; }");
    assert_eq!(circles(folder.path()), [""; 0]);
    write("b.rs", "pub struct B(Box<super::A>);");
    assert_eq!(circles(folder.path()), ["a -> b::B -> a::A"]);
}

/// The shortest circle through each module that is in one, with the item that each link uses.
fn circles(source_folder: &Path) -> Vec<String> {
    let (uses, mut reported) = (uses_in(source_folder), BTreeSet::new());
    let describe = |start| {
        let circle = shortest_circle(&uses, start)?;
        let links = circle.windows(2).map(|link| format!(" -> {}::{}", link[1].join("::"), uses[link[0]][link[1]]));
        let text = start.join("::") + &String::from_iter(links);
        reported.insert(BTreeSet::from_iter(circle)).then_some(text)
    };
    uses.keys().filter_map(describe).collect()
}

fn shortest_circle<'a>(uses: &'a BTreeMap<Names, BTreeMap<Names, String>>, start: &'a Names) -> Option<Vec<&'a Names>> {
    let (mut routes, mut seen) = (VecDeque::from([vec![start]]), BTreeSet::new());
    while let Some(route) = routes.pop_front() {
        for next in uses[route[route.len() - 1]].keys().filter(|&next| seen.insert(next)) {
            let longer = [&route[..], &[next]].concat();
            if next == start {
                return Some(longer);
            }
            routes.push_back(longer);
        }
    }
    None
}
