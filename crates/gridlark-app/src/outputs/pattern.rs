//! Patterns of file names, in which `*` stands for any text, `#` for a number, and `/` for itself alone.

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

fn matches(pattern: &[u8], name: &[u8]) -> bool {
    let skipping = |rest, least, most| (least..=most).any(|skipped| matches(rest, &name[skipped..]));
    match pattern {
        [] => name.is_empty(),
        [b'*', rest @ ..] => skipping(rest, 0, name.len()),
        [b'#', rest @ ..] => skipping(rest, 1, name.iter().take_while(|byte| byte.is_ascii_digit()).count()),
        [first, rest @ ..] => name.first() == Some(first) && matches(rest, &name[1..]),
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
