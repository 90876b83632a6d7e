//! A field as one rank sees it go by, so that the host never holds all of it.

use gridlark::{Element, Simulation};

use crate::gather::BAND_POINTS;
use crate::{Error, Result};

/// Gives the first rank each row of a 2-D field with its index, from the top row down to row 0. Collective.
pub fn for_each_row<E: Element>(
    simulation: &mut Simulation,
    name: &str,
    mut visit: impl FnMut(usize, &[E]),
) -> Result<()> {
    let [columns, rows] = size_of_plane(simulation, name)?;
    let (wanted, height) = (if simulation.ranks().is_first() { columns } else { 0 }, BAND_POINTS.div_ceil(columns));
    for low in (0..rows).step_by(height).rev() {
        let band = simulation.read_box(name, &[0..wanted, low..rows.min(low + height)])?;
        band.chunks(columns).enumerate().rev().for_each(|(above, row)| visit(low + above, row));
    }
    Ok(())
}

/// Gives the first rank all the values of a 2-D field, in runs along its rows, each with the indices of its first. They
/// come in any order and on several threads, which for a large field is much faster than [`for_each_row`]. Collective.
pub fn for_each_run<E: Element>(
    simulation: &mut Simulation,
    name: &str,
    visit: impl Fn([usize; 2], &[E]) + Sync,
) -> Result<()> {
    let ([columns, rows], ranks) = (size_of_plane(simulation, name)?, simulation.ranks());
    // What other ranks send arrives all at once.
    let height = if ranks.count() == 1 { rows } else { BAND_POINTS.div_ceil(columns) };
    let wanted = if ranks.is_first() { columns } else { 0 };
    for low in (0..rows).step_by(height) {
        simulation.visit_box(name, &[0..wanted, low..rows.min(low + height)], |[x, y, _], run| visit([x, y], run))?;
    }
    Ok(())
}

fn size_of_plane(simulation: &Simulation, name: &str) -> Result<[usize; 2]> {
    simulation.shape(name)?.try_into().map_err(|_| Error::input(format!("`{name}` is not a field with two axes")))
}

#[test]
fn rows_come_from_the_top_across_the_bands() {
    use gridlark::prelude::*;
    let columns = BAND_POINTS / 2;
    let model = Model::new(Grid::new([columns, 5]));
    let _ = model.state("u", model.index(Axis::X) + 10 * model.index(Axis::Y));
    let mut simulation = Program::compile(&model, Device::reference()).unwrap().start().unwrap();
    let mut seen = Vec::new();
    for_each_row(&mut simulation, "u", |y, row: &[i64]| seen.push((y, row.len(), row[1]))).unwrap();
    assert_eq!(seen, [4, 3, 2, 1, 0].map(|y| (y, columns, 10 * y as i64 + 1)));
    assert!(for_each_row(&mut simulation, "step", |_, _: &[i64]| ()).is_err());
}
