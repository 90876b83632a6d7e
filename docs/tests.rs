//! The manual is whole: its code is tested, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use gridlark::prelude::*;
use gridlark_models::hydro::{Deck, problems};

use crate::needs::python_packages;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn pages() -> impl Iterator<Item = (PathBuf, String)> {
    let folders = ["docs", "docs/models"].map(|folder| fs::read_dir(Path::new(ROOT).join(folder)).unwrap());
    let pages = folders
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|it| it == "md"))
        .chain(["README.md", "CHANGELOG.md"].map(|page| Path::new(ROOT).join(page)));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
}

fn first_block<'a>(page: &'a str, language: &str) -> &'a str {
    page.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap()
}

fn anchor(heading: &str) -> String {
    let kept = heading.trim_start_matches('#').trim().chars().filter(|&it| it.is_alphanumeric() || " -_".contains(it));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[test]
fn the_first_example_is_the_heat_example_and_is_short() {
    let example = include_str!("../examples/heat.rs");
    assert_eq!(first_block(include_str!("../README.md"), "rust"), example);
    assert!(example.lines().count() <= 25);
}

#[test]
fn the_tutorial_is_the_spots_example() {
    let [program, test] = ["rust,no_run", "rust,ignore"].map(|kind| first_block(include_str!("tutorial.md"), kind));
    assert!(include_str!("../examples/spots.rs").ends_with(&format!("{program}\n{test}")));
}

#[test]
fn the_contributors_listings_are_what_the_compiler_prints() {
    let model = Model::new(Grid::new([256, 256]).periodic());
    let u = model.state("u", model.constant(1.0).on(Place::CELLS));
    let across = (u.at([-1, 0]) + u.at([1, 0])).sqrt();
    model.update(u, 0.3 * (across.at([0, -1]) + across.at([0, 1])));

    let device = Device::cpu_with_threads(1).unwrap();
    let choices = "lanes=2,steps_per_pass=1,ghosts=on,strip_size=256x256,streaming=off,prefetch=off".parse().unwrap();
    let passes = Program::explain_passes(&model, device.clone(), &choices).unwrap();
    let printed = String::from_iter(passes.into_iter().map(|it| it.text))
        + &Program::explain(&model, device, &choices).unwrap().source;

    let (_, walk) = include_str!("contributing.md").split_once("### The graph").unwrap();
    let (walk, _) = walk.split_once("\n## ").unwrap();
    let listings = Vec::from_iter(walk.split("```").skip(1).step_by(2).map(|it| it.split_once('\n').unwrap().1));
    assert_eq!(listings.len(), 5);
    listings.iter().for_each(|listing| assert!(printed.contains(listing), "{listing}\nis not in\n{printed}"));
}

#[test]
fn every_page_with_rust_is_compiled() {
    let listed: Vec<&str> = include_str!("manual.rs").split(|it: char| !it.is_alphabetic()).collect();
    for (path, _) in pages().filter(|(_, text)| text.contains("```rust")) {
        assert!(listed.contains(&path.file_stem().unwrap().to_str().unwrap()), "add {path:?} to manual.rs");
    }
}

#[test]
fn every_link_leads_somewhere() {
    for (path, text) in pages() {
        let prose: String = text.split("```").step_by(2).collect();
        for link in
            prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()).filter(|it| !it.contains("://"))
        {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let has_section =
                || fs::read_to_string(&target).unwrap().lines().any(|it| it.starts_with('#') && anchor(it) == section);
            assert!(target.exists() && (section.is_empty() || has_section()), "{path:?} links to {link}");
        }
    }
}

#[test]
fn the_python_reads_a_checkpoint() {
    let Some(packages) = python_packages() else { return };
    let reader = first_block(include_str!("checkpoints.md"), "python");
    for (file, name, value) in [
        ("crates/gridlark/tests/library/checkpoint/format-1.ckpt", "rate", "0.375"),
        (
            "crates/gridlark-cli/tests/command/stored/landslide/gridlark-out/checkpoints/step-000000005.ckpt",
            "step",
            "5",
        ),
    ] {
        let mut python = Command::new("python3");
        python.arg("-c").arg(format!("{reader}print(read('{file}')['{name}'])")).env("PYTHONPATH", &packages);
        let output = python.current_dir(ROOT).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim(), value, "{output:?}");
    }
}

#[test]
fn the_published_speeds_are_those_that_were_measured() {
    if std::env::var_os("GRIDLARK_PYTHON_PACKAGES").is_none() {
        return eprintln!("skipped, for want of Python");
    }
    let output =
        Command::new("python3").args(["docs/measurements/make_page.py", "--check"]).current_dir(ROOT).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn the_decks_that_commands_name_are_shipped_and_sound() {
    let pages: Vec<String> = pages().map(|(_, text)| text).collect();
    let commands = pages.iter().flat_map(|text| text.lines()).filter(|line| line.contains("gridlark"));
    let is_deck = |words: &[&str]| words[0] == "hydro" && words[1].ends_with(".in");
    let mut decks = Vec::new();
    for words in commands.map(|line| line.split([' ', '`']).collect::<Vec<_>>()) {
        decks.extend(words.windows(2).filter(|words| is_deck(words)).map(|words| words[1]));
    }
    assert!(!decks.is_empty());
    for name in decks {
        let text = fs::read(Path::new(ROOT).join(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"));
        assert_eq!(Deck::parse(name, &text).unwrap().1, [], "{name}");
    }
    assert!(include_str!("../examples/hydro/blast.in").ends_with(first_block(include_str!("models/hydro.md"), "text")));
}

#[test]
fn the_shipped_test_problems_are_the_built_in_ones() {
    for number in 2..=4 {
        let shipped = fs::read(format!("{ROOT}/examples/hydro/problem{number}.in")).unwrap();
        assert_eq!(Deck::parse("", &shipped), Deck::parse("", problems::deck_text(number).unwrap().as_bytes()));
    }
}
