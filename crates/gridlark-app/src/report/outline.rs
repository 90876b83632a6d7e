//! What a summary says of any model without being told: its grid, and the units of its values.

use std::collections::BTreeMap;

use gridlark::{Dimension, Program, Simulation};
use gridlark_io::six_digits;

use crate::Case;

#[derive(Clone, Debug, Default)]
pub struct Outline {
    /// In words. A [streamed](Case::streamed) model has none, since its grid is only a batch of its input.
    pub grid: Option<String>,
    /// Those of the grid, unless the model is streamed.
    pub cells: Option<u64>,
    /// By the name of the state, output or parameter.
    pub units: BTreeMap<String, String>,
}

impl Outline {
    pub fn of(case: &Case, program: &Program, simulation: &Simulation) -> Self {
        let (blocks, quantities) = (program.blocks(), simulation.quantities());
        let cells = (0..blocks[0].len()).filter_map(|axis| blocks.iter().map(|block| block[axis].end).max());
        let dimensions = || quantities.iter().flat_map(|quantity| &quantity.dimensions);
        let along = |axis: usize| dimensions().find(|dimension| dimension.axis.is_some_and(|it| it.index() == axis));
        let axes: Vec<_> = cells.enumerate().map(|(axis, cells)| (cells, along(axis))).collect();
        // A unit of 1 says that the value is a pure number.
        let units = quantities.iter().filter_map(|it| Some((it.name.clone(), it.unit.clone().filter(|it| it != "1")?)));
        let cells = (!case.is_streamed).then(|| axes.iter().map(|&(cells, _)| cells as u64).product());
        Self { grid: (!case.is_streamed).then(|| describe_grid(&axes)), cells, units: units.collect() }
    }
}

/// Such as "200 × 100 cells, spanning 50 m × 25 m". The span is left out where it only counts the cells.
fn describe_grid(axes: &[(usize, Option<&Dimension>)]) -> String {
    let cells = axes.iter().map(|(cells, _)| cells.to_string()).collect::<Vec<_>>().join(" × ");
    let has_length = |it: &Dimension| it.spacing != 1.0 || it.unit.as_ref().is_some_and(|unit| unit != "cell");
    let span = |&(cells, dimension): &(usize, Option<&Dimension>)| {
        dimension.map(|it| with_unit(six_digits(cells as f64 * it.spacing), it.unit.as_deref()))
    };
    match axes.iter().map(span).collect::<Option<Vec<_>>>() {
        Some(spans) if axes.iter().any(|(_, dimension)| dimension.is_some_and(has_length)) => {
            format!("{cells} cells, spanning {}", spans.join(" × "))
        }
        _ => format!("{cells} cells"),
    }
}

pub fn with_unit(value: String, unit: Option<&str>) -> String {
    unit.map_or_else(|| value.clone(), |unit| format!("{value} {unit}"))
}
