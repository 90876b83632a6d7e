//! CloverLeaf's standard test problems, and the check of a result against the published one.
//!
//! In each, a block of dense, hot gas expands from the lower left corner of a box of thin, cool gas.
//!
//! | Problem | CloverLeaf's deck |
//! |---|---|
//! | 1 | Its default |
//! | 2, 3 | `clover_bm_short.in`, `clover_bm.in` |
//! | 4, 5, 168 | `clover_bm16_short.in`, `clover_bm16.in`, `clover_bm16_very_short.in` |
//! | 287, 487 | `clover_bm2_short.in`, `clover_bm4_short.in` |

use std::fmt;

use crate::fortran_format::FortranE;

/// The problem whose published value can be reached only by repeating CloverLeaf's every rounding.
pub(super) const CHAOTIC: u16 = 3;

struct StandardProblem {
    number: u16,
    cells: [usize; 2],
    size: [f64; 2],
    end: End,
    kinetic_energy: f64,
}

enum End {
    Time(f64),
    Step(u64),
}

/// The kinetic energies of 1 to 5 are the values that CloverLeaf 1.3 checks against. The University of Bristol's
/// CloverLeaf adds the others, to seven digits.
const PROBLEMS: [StandardProblem; 8] = [
    StandardProblem {
        number: 1,
        cells: [10, 2],
        size: [10.0, 2.0],
        end: End::Time(3.0),
        kinetic_energy: 1.82280367310258,
    },
    in_square_box(2, [960, 960], 87, 1.19316898756307),
    in_square_box(3, [960, 960], 2955, 2.58984003503994),
    in_square_box(4, [3840, 3840], 87, 0.307475452287895),
    in_square_box(5, [3840, 3840], 2955, 4.85350315783719),
    in_square_box(168, [3840, 3840], 8, 0.02465082),
    in_square_box(287, [1920, 960], 87, 0.6062609),
    in_square_box(487, [1920, 1920], 87, 0.6088288),
];

const LONGEST_TIMESTEP: f64 = 0.04;

const fn in_square_box(number: u16, cells: [usize; 2], steps: u64, kinetic_energy: f64) -> StandardProblem {
    StandardProblem { number, cells, size: [10.0, 10.0], end: End::Step(steps), kinetic_energy }
}

fn problem(number: u16) -> Option<&'static StandardProblem> {
    PROBLEMS.iter().find(|problem| problem.number == number)
}

/// `number`, if a problem has it.
pub(super) fn known(number: i128) -> Option<u16> {
    Some(problem(number.try_into().ok()?)?.number)
}

/// The numbers of all the problems, for a message.
pub(super) fn list() -> String {
    PROBLEMS.map(|problem| problem.number.to_string()).join(", ")
}

/// The grid of problem `number`.
pub(super) fn cells(number: u16) -> Option<[usize; 2]> {
    Some(problem(number)?.cells)
}

/// The deck of problem `number`. CloverLeaf reads it too.
pub fn deck_text(number: u16) -> Option<String> {
    let StandardProblem { cells: [nx, ny], size: [width, height], end, .. } = problem(number)?;
    let end = match *end {
        End::Time(time) => format!("end_time={time:?}"),
        // The default `end_time` would stop the longer runs early; this one cannot be reached.
        End::Step(step) => format!("end_step={step} end_time={:?}", (step as f64 * LONGEST_TIMESTEP).ceil()),
    };
    Some(format!(
        "\
*clover
 test_problem={number}
 x_cells={nx} y_cells={ny}
 xmax={width:?} ymax={height:?}
 initial_timestep={LONGEST_TIMESTEP} max_timestep={LONGEST_TIMESTEP}
 {end}
 state 1 density=0.2 energy=1
 state 2 density=1 energy=2.5 geometry=rectangle xmin=0 ymin=0 xmax=5 ymax=2
*endclover
"
    ))
}

/// The kinetic energy at the end of problem `number`.
pub fn published_kinetic_energy(number: u16) -> Option<f64> {
    Some(problem(number)?.kinetic_energy)
}

/// Compares a run's final kinetic energy with that of problem `number`.
pub fn verdict(number: u16, kinetic_energy: f64) -> Option<Verdict> {
    let percent_error = (100.0 * (kinetic_energy / published_kinetic_energy(number)?) - 100.0).abs();
    Some(Verdict { problem: number, percent_error })
}

/// How close a run came to the published result. It displays as the two lines that CloverLeaf prints.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Verdict {
    /// The problem's number.
    pub problem: u16,
    /// The size of the error in kinetic energy, in per cent of the published value.
    pub percent_error: f64,
}

impl Verdict {
    /// Whether the error is below 0.001 %. A NaN fails.
    pub fn passed(&self) -> bool {
        self.percent_error < 0.001
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let error = FortranE(self.percent_error);
        writeln!(f, "Test problem{:4} is within{error:16.7}% of the expected solution", self.problem)?;
        write!(f, " This test is considered {}", if self.passed() { "PASSED" } else { "NOT PASSED" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hydro::deck::{Deck, Gas, Region, Shape};

    #[test]
    fn the_decks_hold_the_standard_figures() {
        for (number, cells, upper, end_step, end_time) in [
            (1, [10, 2], [10.0, 2.0], 640_000, 3.0),
            (2, [960, 960], [10.0, 10.0], 87, 4.0),
            (3, [960, 960], [10.0, 10.0], 2955, 119.0),
            (4, [3840, 3840], [10.0, 10.0], 87, 4.0),
            (5, [3840, 3840], [10.0, 10.0], 2955, 119.0),
            (168, [3840, 3840], [10.0, 10.0], 8, 1.0),
            (287, [1920, 960], [10.0, 10.0], 87, 4.0),
            (487, [1920, 1920], [10.0, 10.0], 87, 4.0),
        ] {
            let (deck, warnings) = Deck::parse("built-in", deck_text(number).unwrap().as_bytes()).unwrap();
            assert_eq!(warnings, []);
            assert_eq!((deck.test_problem, deck.cells, deck.lower, deck.upper), (Some(number), cells, [0.0; 2], upper));
            assert_eq!((deck.end_step, deck.end_time), (end_step, end_time));
            assert_eq!((deck.initial_timestep, deck.max_timestep, deck.timestep_rise), (0.04, 0.04, 1.5));
            assert_eq!(deck.background, Gas { density: 0.2, energy: 1.0, velocity: [0.0; 2] });
            let gas = Gas { density: 1.0, energy: 2.5, velocity: [0.0; 2] };
            let shape = Shape::Rectangle { lower: [0.0, 0.0], upper: [5.0, 2.0] };
            assert_eq!(deck.regions, [Region { number: 2, gas, shape }]);
        }
    }

    #[test]
    fn other_numbers_have_no_problem() {
        for number in [0, 6] {
            assert_eq!((deck_text(number), published_kinetic_energy(number), verdict(number, 1.0)), (None, None, None));
        }
    }

    #[test]
    fn a_run_passes_within_a_thousandth_of_a_per_cent() {
        let passed = |ratio: f64| verdict(2, ratio * 1.19316898756307).unwrap().passed();
        assert_eq!(
            [0.999_989, 0.999_991, 1.000_009, 1.000_011, f64::NAN].map(passed),
            [false, true, true, false, false]
        );
        assert_eq!(
            verdict(1, 0.0).unwrap().to_string(),
            "Test problem   1 is within   0.1000000E+03% of the expected solution\n This test is considered NOT PASSED"
        );
    }
}
