//! Compares what Gridlark offers now with the lists in this folder, to which a release may only add.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

const ADD: &str = "GRIDLARK_ADD_PROMISES";

/// Fails unless the file called `list` has just the `offered` lines.
#[track_caller]
pub fn assert_kept(list: &str, offered: impl IntoIterator<Item = String>) {
    let mut folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().map(|folder| folder.join("promises"));
    let path = folders.find(|folder| folder.is_dir()).unwrap().join(list);
    let promised: BTreeSet<String> = fs::read_to_string(&path).unwrap_or_default().lines().map(str::to_owned).collect();
    let offered: BTreeSet<String> = offered.into_iter().collect();
    let lines = |lines: Vec<&String>| lines.into_iter().map(|line| format!("{line}\n")).collect::<String>();

    let broken = lines(promised.difference(&offered).collect());
    assert!(broken.is_empty(), "promises/{list} has these, which programs may rely on, but they are gone:\n{broken}");
    if env::var_os(ADD).is_some() {
        return fs::write(path, lines(offered.iter().collect())).unwrap();
    }
    let new = lines(offered.difference(&promised).collect());
    assert!(new.is_empty(), "promises/{list} lacks these. If they can be kept for good, run with {ADD}=1:\n{new}");
}
