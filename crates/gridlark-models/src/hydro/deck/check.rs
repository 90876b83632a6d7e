//! From keywords with values to a [`Deck`]: the defaults, and what each value must be.

use super::contents::{Deck, Gas, Region, Shape};
use super::keywords::{Parsed, Setting, Settings, State, refusal};
use super::remark::Remark;
use super::selection::{Cells, selects};
use crate::hydro::problems;

pub fn deck(parsed: &Parsed, warnings: &mut Vec<Remark>) -> Result<Deck, Remark> {
    let settings = &parsed.settings;
    let mut states = parsed.states.values();
    let Some(first) = states.next() else {
        return Err(parsed
            .opening
            .remark("the deck has no `state`; it needs at least `state 1 density=... energy=...`"));
    };
    if first.number.value != 1 {
        return Err(first.remark("the deck has no `state 1`, which fills the box".to_owned()));
    }

    let deck = Deck {
        cells: [settings.cell_count("x_cells")?.unwrap_or(10), settings.cell_count("y_cells")?.unwrap_or(10)],
        lower: ["xmin", "ymin"].map(|keyword| settings.real(keyword).unwrap_or(0.0)),
        upper: ["xmax", "ymax"].map(|keyword| settings.real(keyword).unwrap_or(100.0)),
        initial_timestep: settings.positive("initial_timestep")?.unwrap_or(0.1),
        max_timestep: settings.positive("max_timestep")?.unwrap_or(1.0),
        timestep_rise: settings.positive("timestep_rise")?.unwrap_or(1.5),
        end_time: settings.real("end_time").unwrap_or(10.0),
        end_step: settings.integers.get("end_step").map_or(640_000, |step| saturate(step.value)),
        summary_frequency: settings.frequency("summary_frequency")?.unwrap_or(10),
        visit_frequency: settings.frequency("visit_frequency")?.unwrap_or(0),
        test_problem: settings.test_problem()?,
        profiler_on: settings.flags.contains_key("profiler_on"),
        background: first.gas()?,
        regions: states.map(State::region).collect::<Result<_, _>>()?,
    };
    check_box(&deck, parsed)?;

    for (previous, region) in parsed.states.keys().zip(&deck.regions) {
        let state = &parsed.states[&region.number];
        if region.number - previous > 1 {
            warnings.push(state.remark(format!("{state} follows `state {previous}`; the numbers between are unused")));
        }
        if !has_effect(&deck, region) {
            let hint = match region.shape {
                Shape::Point { .. } => "; a point must lie exactly a hundredth of a cell below and left of a node",
                _ => "",
            };
            warnings.push(state.remark(format!("{state} selects no cell{hint}")));
        }
    }
    Ok(deck)
}

fn check_box(deck: &Deck, parsed: &Parsed) -> Result<(), Remark> {
    // The defaults are sound, so a fault lies with a bound that was written.
    let blame = |bounds: &[&str], message| {
        let written = bounds.iter().filter_map(|bound| parsed.settings.reals.get(bound)).map(|bound| bound.word);
        Err(written.max_by_key(|word| word.line).unwrap_or(parsed.opening).remark(message))
    };
    let spacing = deck.spacing();
    for (axis, bounds @ [min, max]) in [["xmin", "xmax"], ["ymin", "ymax"]].into_iter().enumerate() {
        let (lower, upper, size) = (deck.lower[axis], deck.upper[axis], spacing[axis]);
        if upper <= lower {
            return blame(&bounds, format!("`{max}` ({upper:?}) must be greater than `{min}` ({lower:?})"));
        }
        if !size.is_normal() {
            return blame(&bounds, format!("`{min}` and `{max}` give a cell size of {size:?}, which is out of range"));
        }
    }
    let [dx, dy] = spacing;
    if !(dx * dy).is_normal() {
        let message = format!("`xmin` to `ymax` give cells of {dx:?} by {dy:?}, whose volume is out of range");
        return blame(&["xmin", "xmax", "ymin", "ymax"], message);
    }
    Ok(())
}

/// A state that covers only ghost cells still sets the velocity of the wall nodes that they touch.
fn has_effect(deck: &Deck, region: &Region) -> bool {
    let moves_walls = region.gas.velocity != deck.background.velocity;
    selects(deck, &region.shape, if moves_walls { Cells::WithGhostRing } else { Cells::Owned })
}

fn saturate(count: i128) -> u64 {
    u64::try_from(count.max(0)).unwrap_or(u64::MAX)
}

impl Settings<'_> {
    fn real(&self, keyword: &str) -> Option<f64> {
        self.reals.get(keyword).map(|setting| setting.value)
    }

    fn positive(&self, keyword: &str) -> Result<Option<f64>, Remark> {
        self.reals.get(keyword).map(|setting| setting.require(setting.value > 0.0, "positive")).transpose()
    }

    fn not_negative(&self, keyword: &str) -> Result<Option<f64>, Remark> {
        self.reals.get(keyword).map(|setting| setting.require(setting.value >= 0.0, "zero or more")).transpose()
    }

    fn frequency(&self, keyword: &str) -> Result<Option<u64>, Remark> {
        let Some(setting) = self.integers.get(keyword) else { return Ok(None) };
        Ok(Some(saturate(setting.require(setting.value >= 0, "zero or more")?)))
    }

    fn cell_count(&self, keyword: &str) -> Result<Option<usize>, Remark> {
        let Some(setting) = self.integers.get(keyword) else { return Ok(None) };
        // The walls mirror two layers of cells.
        setting.require(setting.value >= 2, "at least 2")?;
        let most = gridlark::Grid::MAX_CELLS_ALONG_AN_AXIS;
        Ok(Some(setting.require(setting.value <= most as i128, &format!("at most {most}"))? as usize))
    }

    fn test_problem(&self) -> Result<Option<u16>, Remark> {
        let Some(setting) = self.integers.get("test_problem").filter(|it| it.value != 0) else { return Ok(None) };
        problems::known(setting.value).map(Some).ok_or_else(|| {
            setting.word.remark(format!(
                "there is no known result for test problem {}; `test_problem` must be one of {}, or else 0 or left \
                 out to run with no check",
                setting.word,
                problems::list()
            ))
        })
    }
}

impl State<'_> {
    fn region(&self) -> Result<Region, Remark> {
        Ok(Region { number: self.number.value, gas: self.gas()?, shape: self.shape()? })
    }

    fn gas(&self) -> Result<Gas, Remark> {
        Ok(Gas {
            density: self.settings.positive("density")?.ok_or_else(|| self.lacks("density"))?,
            energy: self.settings.not_negative("energy")?.unwrap_or(0.0),
            velocity: ["xvel", "yvel"].map(|keyword| self.settings.real(keyword).unwrap_or(0.0)),
        })
    }

    fn shape(&self) -> Result<Shape, Remark> {
        let &Setting { keyword, word, value } =
            self.settings.names.get("geometry").ok_or_else(|| self.lacks("geometry"))?;
        let bound = |keyword| self.settings.real(keyword).ok_or_else(|| self.lacks(keyword));
        let corner = |x, y| Ok([bound(x)?, bound(y)?]);
        match value {
            "rectangle" => Ok(Shape::Rectangle { lower: corner("xmin", "ymin")?, upper: corner("xmax", "ymax")? }),
            "circle" => Ok(Shape::Circle {
                centre: corner("xmin", "ymin")?,
                radius: self.settings.positive("radius")?.ok_or_else(|| self.lacks("radius"))?,
            }),
            "point" => Ok(Shape::Point { at: corner("xmin", "ymin")? }),
            _ => Err(refusal(keyword, word, "`rectangle`, `circle` or `point`")),
        }
    }

    fn lacks(&self, keyword: &str) -> Remark {
        // Warnings are not shown beside an error, so the error must mention the likely cause.
        let hint = self.settings.misspelt.get(keyword).map(|word| format!("; is {word} a misspelling of it?"));
        self.remark(format!("{self} has no `{keyword}`{}", hint.unwrap_or_default()))
    }

    fn remark(&self, message: String) -> Remark {
        self.number.keyword.remark(message)
    }
}

impl std::fmt::Display for State<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`state {}`", self.number.value)
    }
}
