//! Patterns of file names, in which `*` stands for any text, `#` for a number, and `/` for itself alone.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

/// The files in `folder` that match, relative to it. They come from listings, so no pattern leads out of the folder.
pub fn find(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let within = |parent: &Path, part: &Regex| -> Vec<PathBuf> {
        let names = fs::read_dir(folder.join(parent)).into_iter().flatten().flatten().map(|entry| entry.file_name());
        names.filter(|name| part.is_match(&name.to_string_lossy())).map(|name| parent.join(name)).collect()
    };
    let descend = |parents: Vec<PathBuf>, part| {
        let part = (!parents.is_empty()).then(|| compile(part))??;
        Some(parents.iter().flat_map(|parent| within(parent, &part)).collect())
    };
    let mut found = pattern.split('/').try_fold(vec![PathBuf::new()], descend).unwrap_or_default();
    found.retain(|path| folder.join(path).is_file());
    found
}

/// Those that match any of `patterns`.
pub fn find_all(folder: &Path, patterns: impl IntoIterator<Item: AsRef<str>>) -> BTreeSet<PathBuf> {
    patterns.into_iter().flat_map(|pattern| find(folder, pattern.as_ref())).collect()
}

/// Globs have no wildcard for a number, so it becomes a regular expression. That fails only if it is absurdly long.
fn compile(pattern: &str) -> Option<Regex> {
    let expression = regex_lite::escape(pattern).replace(r"\*", ".*").replace(r"\#", "[0-9]+");
    Regex::new(&format!("(?s)^{expression}$")).ok()
}

#[test]
fn wildcards_match_however_many_there_are() {
    let (stars, numbers, digits) = ("*1".repeat(50) + "x", "#".repeat(50), "1".repeat(100));
    for (pattern, name, expected) in [
        ("a*b#.c*", "ab1b22.c", true),
        ("a#", "a", false),
        ("##", "1", false),
        ("#", "1a1", false),
        ("*", "", true),
        (r"[a]\*(#)?", "[a]\\\n(1)?", true),
        ("a.c", "abc", false),
        (&stars, &digits, false),
        (&numbers, &digits, true),
        (&(numbers.clone() + "x"), &digits, false),
    ] {
        assert_eq!(compile(pattern).unwrap().is_match(name), expected, "{pattern} and {name}");
    }
}

#[test]
fn patterns_match_whole_names_of_files_within_the_folder() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("out");
    fs::create_dir_all(folder.join("png/u_9.png")).unwrap();
    for name in ["png/u_10.png", "png/u_.png", "png/u_10_mine.png", "png/u_1.png.bak", "u_2.png", "../secret"] {
        fs::write(folder.join(name), "").unwrap();
    }
    assert_eq!(find(&folder, "png/u_#.png"), [Path::new("png/u_10.png")]);
    assert_eq!(find(&folder, "*.png"), [Path::new("u_2.png")]);
    for pattern in ["../secret", "*/secret", "", parent.path().join("secret").to_str().unwrap()] {
        assert!(find(&folder, pattern).is_empty(), "{pattern}");
    }
}
