use super::*;

const BACKGROUND: &str = "*clover\nstate 1 density=1\n";

/// Parses a deck whose third line is the first of `lines`.
fn parse(lines: &str) -> Result<(Deck, Vec<InputError>), InputError> {
    Deck::parse("a.in", format!("{BACKGROUND}{lines}").as_bytes())
}

fn deck(lines: &str) -> Deck {
    let (deck, warnings) = parse(lines).unwrap();
    assert_eq!(warnings, []);
    deck
}

fn warnings(lines: &str) -> Vec<String> {
    parse(lines).unwrap().1.iter().map(InputError::to_string).collect()
}

#[test]
fn defaults() {
    let expected = Deck {
        cells: [10, 10],
        lower: [0.0, 0.0],
        upper: [100.0, 100.0],
        initial_timestep: 0.1,
        max_timestep: 1.0,
        timestep_rise: 1.5,
        end_time: 10.0,
        end_step: 640_000,
        summary_frequency: 10,
        visit_frequency: 0,
        test_problem: None,
        profiler_on: false,
        background: Gas { density: 1.0, energy: 0.0, velocity: [0.0, 0.0] },
        regions: vec![],
    };
    assert_eq!(deck(""), expected);
    assert_eq!(deck("test_problem 0 tiles_per_chunk 4 tiles_per_problem=8 use_c_kernels use_vector_loops"), expected);
}

#[test]
fn every_keyword_and_every_piece_of_syntax() {
    let text = b"x_cells=1 before the block
        *CLOVER x_cells=1
        state 4 density=4 geometry=point xmin=-1.01 ymin=0.995
        state 3 density=3 geometry=Circle \\ dropped

            xmin=0 ymin=2 radius=1 ! energy=9 caf\xe9
        state 2 density=2, energy=2.5d0, xvel=-1 yvel=.5 geometry=rectangle xmin=0 ymin=1 xmax=2 ymax
            3 ; ymax=9
        state 1 density=1 geometry=circle radius=-1
        *nested
            y_cells=1
        *endnested
        x_cells=0 x_cells\t4\xa0Y_Cells = 6 xmin=-1 xmax=3 ymin=1 ymax=4
        initial_timestep=1e-2 max_timestep=2.0-1 timestep_rise=1.25 end_time=7. end_step=+9
        summary_frequency=0 visit_frequency=3 test_problem 5 profiler_on use_fortran_kernels
        *endclover x_cells=1
        *clover
        x_cells=1";
    let still = |density| Gas { density, energy: 0.0, velocity: [0.0, 0.0] };
    let moving = Gas { density: 2.0, energy: 2.5, velocity: [-1.0, 0.5] };
    let expected = Deck {
        cells: [4, 6],
        lower: [-1.0, 1.0],
        upper: [3.0, 4.0],
        initial_timestep: 0.01,
        max_timestep: 0.2,
        timestep_rise: 1.25,
        end_time: 7.0,
        end_step: 9,
        summary_frequency: 0,
        visit_frequency: 3,
        test_problem: Some(5),
        profiler_on: true,
        background: still(1.0),
        regions: vec![
            Region { number: 2, gas: moving, shape: Shape::Rectangle { lower: [0.0, 1.0], upper: [2.0, 3.0] } },
            Region { number: 3, gas: still(3.0), shape: Shape::Circle { centre: [0.0, 2.0], radius: 1.0 } },
            Region { number: 4, gas: still(4.0), shape: Shape::Point { at: [-1.01, 0.995] } },
        ],
    };
    assert_eq!(expected.spacing(), [1.0, 0.5]);
    assert_eq!(Deck::parse("a.in", text), Ok((expected, vec![])));
}

#[test]
fn encodings_and_line_ends_make_no_difference() {
    let text = format!("\u{feff}{BACKGROUND}! ρ\nxmax=5\n");
    let expected = Ok((deck("xmax=5"), vec![]));
    for line_end in ["\n", "\r\n", "\r"] {
        let text = text.replace('\n', line_end);
        assert_eq!(Deck::parse("a.in", text.as_bytes()), expected);
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(Deck::parse("a.in", &text.encode_utf16().flat_map(unit).collect::<Vec<_>>()), expected);
        }
    }
}

#[test]
fn an_end_before_the_start_is_accepted() {
    assert_eq!(deck("end_step=0").end_step, 0);
    assert_eq!(deck("end_step=-4").end_step, 0);
    assert_eq!(deck("end_time=-1").end_time, -1.0);
}

#[test]
fn the_nudge_is_a_hundredth_of_a_cell() {
    let nudged = |shape: Shape| shape.nudged([100.0, 50.0]);
    assert_eq!(
        nudged(Shape::Rectangle { lower: [0.0, 0.0], upper: [9.0, 9.0] }),
        Shape::Rectangle { lower: [1.0, 0.5], upper: [8.0, 8.5] }
    );
    let circle = |centre| Shape::Circle { centre, radius: 3.0 };
    assert_eq!(nudged(circle([2.0, 2.0])), circle([3.0, 2.5]));
    assert_eq!(nudged(Shape::Point { at: [2.0, 2.0] }), Shape::Point { at: [3.0, 2.5] });
}

#[test]
fn errors_name_the_line_and_the_word() {
    for (lines, message) in [
        ("xmax\n*endclover", "3: `xmax` has no value"),
        ("xmax=\nymax=2", "3: `xmax` has no value"),
        ("xmax\n\nten", "5: `xmax` must be a number, not `ten`"),
        ("xmin=−1", "3: `xmin` must be a number, not `−1`"),
        ("xmax=1e999", "3: `xmax` must be finite, not `1e999`"),
        ("end_time=NaN", "3: `end_time` must be finite, not `nan`"),
        ("x_cells=3.0", "3: `x_cells` must be a whole number, not `3.0`"),
        ("x_cells=1", "3: `x_cells` must be at least 2, not `1`"),
        ("y_cells=-5", "3: `y_cells` must be at least 2, not `-5`"),
        ("y_cells=99999999999999999999", "3: `y_cells` must be at most 274877906944, not `99999999999999999999`"),
        ("ymin=100", "3: `ymax` (100.0) must be greater than `ymin` (100.0)"),
        ("xmin=-1e308\nxmax=1e308", "4: `xmin` and `xmax` give a cell size of inf, which is out of range"),
        ("xmax=5e-324", "3: `xmin` and `xmax` give a cell size of 0.0, which is out of range"),
        (
            "x_cells=2 y_cells=2 xmax=2e200 ymax=2e200",
            "3: `xmin` to `ymax` give cells of 1e200 by 1e200, whose volume is out of range",
        ),
        ("initial_timestep=0", "3: `initial_timestep` must be positive, not `0`"),
        ("max_timestep=-1", "3: `max_timestep` must be positive, not `-1`"),
        ("timestep_rise=0", "3: `timestep_rise` must be positive, not `0`"),
        ("summary_frequency=-1", "3: `summary_frequency` must be zero or more, not `-1`"),
        ("visit_frequency=-1", "3: `visit_frequency` must be zero or more, not `-1`"),
        (
            "test_problem 65537",
            "3: there is no known result for test problem `65537`; `test_problem` must be one of 1, 2, 3, 4, 5, 168, \
             287, 487, or else 0 or left out to run with no check",
        ),
        ("*end clover", "3: `*end` opens a block that no matching `*end...` line closes"),
        ("state 0", "3: `state` must be followed by a whole number from 1 up, not `0`"),
        ("state 1 density=2", "3: `state 1` is already defined on line 2"),
        ("state 2 densty=1", "3: `state 2` has no `density`; is `densty` a misspelling of it?"),
        ("state 2 density=0", "3: `density` must be positive, not `0`"),
        ("state 2 density=1 energy=-1", "3: `energy` must be zero or more, not `-1`"),
        ("state 2 density=1", "3: `state 2` has no `geometry`"),
        ("state 2 density=1 geometry=box", "3: `geometry` must be `rectangle`, `circle` or `point`, not `box`"),
        ("state 2 density=1 geometry=point xmin=0", "3: `state 2` has no `ymin`"),
        ("state 2 density=1 geometry=rectangle xmin=0 ymin=0 ymax=1", "3: `state 2` has no `xmax`"),
        ("state 2 density=1 geometry=circle xmin=0 ymin=0", "3: `state 2` has no `radius`"),
        ("state 2 density=1 geometry=circle xmin=0 ymin=0 radius=0", "3: `radius` must be positive, not `0`"),
    ] {
        assert_eq!(parse(lines).unwrap_err().to_string(), format!("a.in:{message}"));
    }
}

#[test]
fn a_deck_needs_its_block_and_state_1() {
    let error = |text: &str| Deck::parse("a.in", text.as_bytes()).unwrap_err().to_string();
    assert_eq!(error(""), "a.in:1: no line starts with `*clover`, which opens a deck");
    assert_eq!(
        error("\n*clover"),
        "a.in:2: the deck has no `state`; it needs at least `state 1 density=... energy=...`"
    );
    assert_eq!(error("*clover\nstate 2 density=1"), "a.in:2: the deck has no `state 1`, which fills the box");
}

#[test]
fn each_ignored_word_gets_one_warning() {
    for (lines, message) in [
        ("end_tiem=1.5", "unknown word `end_tiem` is ignored; did you mean `end_time`?"),
        ("gamma 1.4 xmax=2", "unknown word `gamma` is ignored"),
        ("xmax=2,5", "the number `5` follows no keyword and is ignored; a comma separates words"),
        ("# xmax=2", "`#` is ignored, but the rest of its line is not; a comment starts with `!`"),
        ("xvel=1", "`xvel` is ignored outside a `state` line; end a line with ` \\` to continue its state on the next"),
        (
            "state 2 density=1 geometry=circle xmin=0 ymin=0 radius=50 end_step=1",
            "`end_step` is ignored on a `state` line; give it a line of its own",
        ),
        (&"z".repeat(1000), &format!("unknown word `{}...` is ignored", "z".repeat(40))),
    ] {
        assert_eq!(warnings(lines), [format!("a.in:3: {message}")]);
    }
}

#[test]
fn words_that_choose_a_device_point_to_the_flag() {
    for (words, device) in [
        ("use_cuda_kernels", "cuda"),
        ("use_OpenCL_kernels", "opencl"),
        ("opencl_vendor=nvidia", "opencl"),
        ("opencl_device 1", "opencl"),
        ("opencl_usefirst", "opencl"),
        ("use_oa_kernels", "NAME"),
    ] {
        let (deck, warnings) = parse(&format!("{words} xmax=5")).unwrap();
        let [warning] = &warnings[..] else { panic!("{warnings:?}") };
        assert!(warning.message.contains(&format!("`--device {device}`")) && deck.upper[0] == 5.0, "{warning}");
    }
}

#[test]
fn a_gap_of_any_size_gets_one_warning() {
    assert_eq!(
        warnings("state 9000000000 density=1 geometry=circle xmin=0 ymin=0 radius=50"),
        ["a.in:3: `state 9000000000` follows `state 1`; the numbers between are unused"]
    );
}

#[test]
fn a_state_on_ghost_cells_counts_only_if_it_moves_the_wall() {
    let outside = "state 2 density=1 geometry=rectangle xmin=-5 xmax=0 ymin=0 ymax=50";
    assert_eq!(warnings(outside), ["a.in:3: `state 2` selects no cell"]);
    assert!(warnings(&format!("{outside} xvel=1")).is_empty());
}

#[test]
fn absurd_grids_are_searched_at_once() {
    for count in [2_000_000_000, gridlark::Grid::MAX_CELLS_ALONG_AN_AXIS] {
        let lines = format!(
            "state 2 density=1 geometry=circle xmin=50 ymin=50 radius=1e-3
             state 3 density=1 geometry=circle xmin=101 ymin=101 radius=1.4
             x_cells={count} y_cells={count}"
        );
        assert_eq!(warnings(&lines), ["a.in:4: `state 3` selects no cell"]);
    }
}

#[test]
fn no_damage_to_a_deck_causes_a_panic() {
    let intact = include_bytes!("../../../tests/models/hydro/moving_slab.in");
    for at in 0..intact.len() {
        _ = Deck::parse("a.in", &intact[..at]);
        for damage in ["", "\n", " \\ ", "\n*", "-", "−", "e308", "e-320", "99999999999999999999", "\0"] {
            _ = Deck::parse("a.in", &[&intact[..at], damage.as_bytes(), &intact[at + 1..]].concat());
        }
    }
}

#[test]
fn states_and_unknown_words_have_a_limit() {
    let states = |last: u64| {
        String::from_iter((2..=last).map(|it| format!("state {it} density=1 geometry=point xmin=0 ymin=0\n")))
    };
    assert_eq!(parse(&states(1000)).unwrap().0.regions.len(), 999);
    assert_eq!(parse(&states(1001)).unwrap_err().to_string(), "a.in:1002: a deck may have at most 1000 states");
    assert_eq!(parse(&"z ".repeat(1001)).unwrap_err().message, "`z` is unknown, as are 1000 words before it");
}

#[test]
fn a_lone_carriage_return_ends_a_comment_among_other_line_ends() {
    assert_eq!(deck("! wide\rxmax=5\nymax=6").upper, [5.0, 6.0]);
}

#[test]
fn a_damaged_deck_is_refused_or_makes_sense() {
    let samples = [
        include_str!("../../../tests/models/hydro/circle_offset.in"),
        include_str!("../../../tests/models/hydro/moving_slab.in"),
        include_str!("../../../tests/models/hydro/point_source.in"),
    ];
    crate::fuzz::fuzz("clover.in", 800, &samples, |bytes, _| {
        let (deck, warnings) = Deck::parse("a.in", bytes)?;
        assert!(deck.spacing().iter().all(|side| side.is_normal() && *side > 0.0) && deck.background.density > 0.0);
        let lines = decode_text(bytes).lines().count();
        assert!(warnings.iter().all(|warning| (1..=lines).contains(&warning.line)));
        Ok(())
    });
}
