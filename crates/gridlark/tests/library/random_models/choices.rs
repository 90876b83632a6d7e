//! Random choices.

use fastrand::Rng;
use gridlark::Choices;

use super::generator::Family;
use super::shrink::Case;

/// A name, and the values to draw from. A dash leaves it to the planner.
type Options = (&'static str, &'static str);

const FOR_ALL: &[Options] = &[
    ("inline_cost", "- - 0 12 40"),
    ("recompute_cost", "- 0 60 4000000000"),
    ("strips", "- - - - off"),
    ("spanning_tiles", "- off on"),
    ("steps_per_pass", "- 1 2 2 3 5"),
    ("row_padding", "- 1"),
    ("fold_sizes", "- off on"),
    ("unroll", "- - 2 3"),
    ("look_ahead", "- on off"),
    ("invariants", "- on on off"),
    ("ghosts", "- on off"),
    ("prefetch", "- on off"),
    ("streaming", "- on off"),
    ("guards", "- on off"),
    ("resolve_ranges", "- on off"),
    ("refill", "- on off"),
    ("registers", "- on on off"),
    ("item_size", "- - 1x1 2x3x2 4x2 16x1"),
    ("tile_items", "- - 5x6x5 12x9x7"),
    ("window_rows", "- 0 1 9"),
    ("shared_windows", "- on on off"),
    ("overlap", "- on on off"),
    ("in_place", "- on on"),
];
/// Each turn wakes all tiles, so most runs have none.
const ASLEEP: &[Options] = &[("sleep", "on"), ("sleep_turns", "- - - - - - - 1 2 5")];
const UNLESS_SPARSE: &[Options] =
    &[("sleep", "- - on off"), ("sleep_turns", "- - - 1 2 5"), ("group_cost", "- - - 0 25 80")];
const FOR_SWEEPS: &[Options] = &[
    ("layout", "- - - soa aos"),
    ("distribution", "- coarse fine"),
    ("k_policy", "- slabs continuous"),
    ("k_block", "- 1 2 5 1000"),
];
const FOR_COLUMNS: &[Options] =
    &[("column_items", "- 1 7 64"), ("column_shared", "- 0 40 4000000000"), ("column_unroll", "- 0 2000")];

/// All but `lanes`, which depends on the device.
pub fn choose(random: &mut Rng, family: Family) -> Choices {
    let own: &[&[Options]] = match family {
        Family::Plain | Family::Bytes => &[UNLESS_SPARSE],
        Family::Sparse => &[ASLEEP],
        Family::SparseImplicit => &[ASLEEP, FOR_SWEEPS],
        Family::SparseColumns => &[ASLEEP, FOR_COLUMNS],
        Family::Implicit => &[UNLESS_SPARSE, FOR_SWEEPS],
        Family::Columns => &[UNLESS_SPARSE, FOR_COLUMNS],
    };
    let mut chosen = Vec::new();
    for (name, values) in [FOR_ALL, &own.concat()].concat() {
        let value = random.choice(Vec::from_iter(values.split(' '))).filter(|&value| value != "-");
        chosen.extend(value.map(|value| format!("{name}={value}")));
    }
    let sweep_tile = family.is_implicit().then_some(("sweep_tile", [35, 19, 1]));
    for (name, most) in [("strip_size", [49, 13, 7]), ("tile_size", [29, 11, 7])].into_iter().chain(sweep_tile) {
        let [x, y, z] = most.map(|most| random.u16(1..=most));
        chosen.extend((random.u8(..4) > 0).then(|| format!("{name}={x}x{y}x{z}")));
    }
    chosen.join(",").parse().unwrap()
}

pub fn with_lanes(case: Case, lanes: Option<usize>) -> Case {
    match lanes {
        Some(lanes) => Case { choices: format!("{},lanes={lanes}", case.choices).parse().unwrap(), ..case },
        None => case,
    }
}

#[test]
fn every_choice_is_varied() {
    let draw =
        |seed| [Family::Implicit, Family::Columns].map(|it| format!(",{}", choose(&mut Rng::with_seed(seed), it)));
    let chosen: String = (0..30).flat_map(draw).collect();
    let help = Choices::help();
    let names = help.lines().filter_map(|line| Some(line.split_once('=')?.0));
    let missing: Vec<&str> = names.filter(|name| !chosen.contains(&format!(",{name}="))).collect();
    assert_eq!(missing, ["lanes"], "each back end's test chooses its own lanes");
}
