//! Copies what is to be saved from the devices. Whatever the blocks, each rank takes one run of each array, so that it
//! has an equal share of the work and one contiguous piece of each file. A file is divided at the ends of its pages, which
//! fall elsewhere in each format, so the runs overlap by a page. The first rank also takes the array's last page.

use std::ops::Range;

use gridlark::Simulation;
use gridlark_io::series::{Sharing, Snapshot};

use super::contents::{Contents, element};
use crate::Result;
use crate::gather::{add_plane, read};

/// Collective.
pub fn snapshot(contents: &Contents, sharing: &Sharing, simulation: &mut Simulation) -> Result<Snapshot> {
    let (step, ranks) = (simulation.step(), simulation.ranks().clone());
    let time = if simulation.has_clock() { simulation.time() } else { step as f64 };
    let mut snapshot = Snapshot::new(step, time).with_sharing(sharing.clone());
    for scalar in &contents.scalars {
        let value = read(simulation, scalar, &[Vec::new()])?;
        if ranks.is_first() {
            snapshot.add_share(&scalar.name, 0, value);
        }
    }
    for field in &contents.fields {
        if contents.has_arrays() {
            let shape = simulation.shape(&field.name)?;
            let width = element(field).bytes();
            for bytes in ranks.bytes_to_hold((shape.iter().product::<usize>() * width) as u64) {
                let run = bytes.start as usize / width..(bytes.end as usize).div_ceil(width);
                if !ranks.all(run.is_empty()) {
                    snapshot.add_share(&field.name, run.start, read(simulation, field, &boxes(run, &shape))?);
                }
            }
        }
        if contents.has_pictures() {
            add_plane(&mut snapshot, simulation, field)?;
        }
    }
    Ok(snapshot)
}

/// Cuts a run of positions into boxes: the rest of a row, the rest of a plane, whole planes, then rows and points.
///
/// Reading is collective, so every run of an array gives as many, some of them empty.
fn boxes(run: Range<usize>, shape: &[usize]) -> Vec<Vec<Range<usize>>> {
    let stride = |axis: usize| shape[..axis].iter().product::<usize>();
    let (mut start, slowest) = (run.start, shape.len() - 1);
    let rising = (0..slowest).map(|axis| (axis, true));
    let cut = |(axis, is_rising): (usize, bool)| {
        let furthest = (run.end / stride(axis) * stride(axis)).max(start);
        let end = if is_rising { furthest.min(start.next_multiple_of(stride(axis + 1))) } else { furthest };
        let first = std::mem::replace(&mut start, end);
        let layers = (end - first) / stride(axis);
        let range = |along: usize| match first / stride(along) % shape[along] {
            _ if layers == 0 => 0..0,
            _ if along < axis => 0..shape[along],
            index => index..index + if along == axis { layers } else { 1 },
        };
        (0..shape.len()).map(range).collect()
    };
    rising.chain((0..=slowest).rev().map(|axis| (axis, false))).map(cut).collect()
}

#[test]
fn the_boxes_of_any_run_hold_its_positions_in_order() {
    for shape in [&[5][..], &[3, 4], &[1, 3], &[3, 2, 4], &[2, 3, 1]] {
        let count: usize = shape.iter().product();
        for run in (0..=count).flat_map(|end| (0..=end).map(move |start| start..end)) {
            let boxes = boxes(run.clone(), shape);
            assert_eq!(boxes.len(), 2 * shape.len() - 1);
            let positions = |ranges: &Vec<Range<usize>>| {
                ranges.iter().zip(shape).rev().fold(vec![0], |outer, (range, &length)| {
                    assert!(range.end <= length);
                    outer.iter().flat_map(|outer| range.clone().map(move |index| outer * length + index)).collect()
                })
            };
            assert!(boxes.iter().flat_map(positions).eq(run.clone()), "{run:?} of {shape:?}: {boxes:?}");
        }
    }
}
