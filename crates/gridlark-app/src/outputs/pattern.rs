//! Patterns of file names, in which `*` stands for any text, `#` for a number, and `/` for itself alone.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// The files in `folder` that match, relative to it. They come from listings, so no pattern leads out of the folder.
pub fn find(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let within = |parent: &Path, part: &str| -> Vec<PathBuf> {
        let names = fs::read_dir(folder.join(parent)).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let names = names.filter(|name| matches(part.as_bytes(), name.as_encoded_bytes()));
        names.map(|name| parent.join(name)).collect()
    };
    let descend = |parents: Vec<PathBuf>, part| parents.iter().flat_map(|parent| within(parent, part)).collect();
    let mut found = pattern.split('/').fold(vec![PathBuf::new()], descend);
    found.retain(|path| folder.join(path).is_file());
    found
}

/// Those that match any of `patterns`.
pub fn find_all(folder: &Path, patterns: impl IntoIterator<Item: AsRef<str>>) -> BTreeSet<PathBuf> {
    patterns.into_iter().flat_map(|pattern| find(folder, pattern.as_ref())).collect()
}

/// It follows every way to match at once, since trying them in turn takes time that is exponential in the wildcards.
fn matches(pattern: &[u8], name: &[u8]) -> bool {
    // Whether the pattern so far matches so many bytes of the name.
    let mut reaches = Vec::from_iter((0..=name.len()).map(|length| length == 0));
    for &symbol in pattern {
        let mut reached_before = reaches[0];
        reaches[0] &= symbol == b'*';
        for (at, byte) in name.iter().enumerate() {
            let now = match symbol {
                b'*' => reaches[at] || reaches[at + 1],
                b'#' => byte.is_ascii_digit() && (reached_before || reaches[at]),
                _ => reached_before && *byte == symbol,
            };
            reached_before = std::mem::replace(&mut reaches[at + 1], now);
        }
        if !reaches.contains(&true) {
            return false;
        }
    }
    reaches[name.len()]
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
        (&stars, &digits, false),
        (&numbers, &digits, true),
        (&(numbers.clone() + "x"), &digits, false),
    ] {
        assert_eq!(matches(pattern.as_bytes(), name.as_bytes()), expected, "{pattern} and {name}");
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
