//! The stored decks and the built-in problems describe the runs that `expected.json` records.

use std::path::Path;

use gridlark_models::hydro::deck::Deck;
use gridlark_models::hydro::problems;
use serde_json::Value;

#[test]
fn every_recorded_run_has_its_deck() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hydro");
    let expected: Value = serde_json::from_str(include_str!("hydro/expected.json")).unwrap();
    let runs = expected["decks"].as_object().unwrap();
    assert_eq!(runs.len(), 11);

    let mut warnings = Vec::new();
    for (name, run) in runs {
        let problem = run["test_problem"].as_u64().map(|number| number as u8);
        let text = match problem {
            Some(number) => problems::deck_text(number).unwrap().into_bytes(),
            None => std::fs::read(folder.join(name)).unwrap(),
        };
        let (deck, deck_warnings) = Deck::parse(name, &text).unwrap();
        assert_eq!(run["x_cells"], deck.cells[0], "{name}");
        assert_eq!(run["y_cells"], deck.cells[1], "{name}");
        assert_eq!(problem.and_then(problems::published_kinetic_energy), run["published_kinetic_energy"].as_f64());
        warnings.extend(deck_warnings.iter().map(ToString::to_string));
    }
    let missed_point = "point_source.in:9: `state 5` selects no cell; \
        a point must lie exactly a hundredth of a cell below and left of a node";
    assert_eq!(warnings, [missed_point]);
}
