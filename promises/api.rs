//! The public items of every crate, as rustdoc sees them.

mod keep;

use std::path::Path;
use std::process::Command;

/// Traits that no program is likely to miss, and methods that only repeat the line of their `impl`.
const NOISE: [&str; 9] = [
    "Freeze for",
    "Unpin for",
    "UnwindSafe for",
    "StructuralPartialEq for",
    "::fmt(",
    "::clone(",
    "::hash<",
    "::augment_args",
    "_arg_matches",
];

/// Other crates' items go by their inner modules, which may change. So `gridlark::lang::model::Model` becomes
/// `gridlark::Model`.
fn short_path(path: &str, own_crate: &str) -> String {
    let parts: Vec<&str> = path.split("::").collect();
    let item = parts.iter().position(|part| part.starts_with(char::is_uppercase)).unwrap_or(parts.len() - 1);
    match parts[0] {
        _ if item == 0 => path.to_owned(),
        _ if parts.contains(&"sealed") => "Sealed".to_owned(),
        first if first == own_crate => parts[1..].join("::"),
        "core" | "alloc" | "std" => parts[item..].join("::"),
        first => [&[first], &parts[item..]].concat().join("::"),
    }
}

fn with_short_paths(line: &str, own_crate: &str) -> String {
    let pieces = line.split_inclusive(|it: char| !(it.is_alphanumeric() || "_:".contains(it)));
    pieces.map(|piece| if piece.starts_with(':') { piece.to_owned() } else { short_path(piece, own_crate) }).collect()
}

#[test]
#[ignore = "rustdoc's JSON changes with the toolchain, so only CI runs this"]
fn the_api_is_as_promised() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["doc", "--workspace", "--no-deps", "--lib", "--locked"])
        .env("RUSTDOC", root.join("promises/rustdoc-json"));
    assert!(cargo.current_dir(root).status().unwrap().success());

    for name in ["gridlark", "gridlark_app", "gridlark_io", "gridlark_models", "gridlark_solar"] {
        let json = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("doc").join(name).with_extension("json");
        let api = public_api::Builder::from_rustdoc_json(json).omit_blanket_impls(true).build().unwrap();
        let lines = api.items().map(|item| with_short_paths(&item.to_string(), name));
        // The prelude's own lines are promises, but what is under them is listed twice.
        let is_repeated = |line: &str| {
            line.contains("prelude::")
                && line.split("prelude::").nth(1).unwrap().contains([':', '('])
                && !line.contains("pub struct")
        };
        let is_promise = |line: &String| !is_repeated(line) && !NOISE.iter().any(|noise| line.contains(noise));
        keep::assert_kept(&format!("{name}.txt"), lines.filter(is_promise));
    }
}
