//! The stored decks and the built-in problems describe the runs that `expected.json` records.

use gridlark_models::hydro::Deck;
use gridlark_models::hydro::problems;

use super::{deck_text, recorded_runs};
use crate::needs::reference_folder;

#[test]
fn every_recorded_run_has_its_deck() {
    let runs = recorded_runs();
    assert_eq!(runs.len(), 11);

    let mut warnings = Vec::new();
    for (name, run) in &runs {
        let problem = run["test_problem"].as_u64().map(|number| number as u16);
        let (deck, deck_warnings) = Deck::parse(name, &deck_text(name, run)).unwrap();
        assert_eq!(run["x_cells"], deck.cells[0], "{name}");
        assert_eq!(run["y_cells"], deck.cells[1], "{name}");
        assert_eq!(problem.and_then(problems::published_kinetic_energy), run["published_kinetic_energy"].as_f64());
        warnings.extend(deck_warnings.iter().map(ToString::to_string));
    }
    let missed_point = "point_source.in:9: `state 5` selects no cell; \
        a point must lie exactly a hundredth of a cell below and left of a node";
    assert_eq!(warnings, [missed_point]);
}

/// CloverLeaf's own decks are not distributed with Gridlark. `GRIDLARK_REFERENCE_DATA` may name a folder that has them
/// under `hydro`.
#[test]
fn cloverleafs_decks_describe_the_same_runs() {
    let Some(data) = reference_folder() else { return };
    for (name, run) in &recorded_runs() {
        let text = std::fs::read(data.join("hydro").join(name)).unwrap();
        let (mut theirs, _) = Deck::parse(name, &text).unwrap();
        let (ours, _) = Deck::parse(name, &deck_text(name, run)).unwrap();
        if ours.test_problem.is_some() && run["steps"] == ours.end_step {
            // These end by their step count, and each deck has its own `end_time` that is out of reach.
            theirs.end_time = ours.end_time;
        }
        assert_eq!(theirs, ours, "{name}");
    }
}
