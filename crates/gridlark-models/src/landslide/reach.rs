//! How far the flow has gone: the cells that it has reached, which are those that have ever held more than ε.

use gridlark_app::{Console, Report};

use super::{EdgeRule, NodataRule, Rules, Terrain};

pub struct Reach<'a> {
    pub terrain: &'a Terrain,
    /// The step for each cell, which is negative if there is none.
    pub arrival: &'a [f64],
}

impl Reach<'_> {
    pub fn add_results(&self, report: &mut Report) {
        let area = self.cells().count() as f64 * self.terrain.cell_size_in_metres().iter().product::<f64>();
        let runout = self.runout();
        report.real("area_m2", area).real("runout_m", runout);
        report.label("area_m2", "area covered", Some("m²")).label("runout_m", "run-out from the source", Some("m"));
    }

    pub fn warn_of_limits(&self, rules: Rules, console: Console) {
        let [columns, rows] = self.terrain.shape();
        let is_at_edge =
            |index: usize| [0, columns - 1].contains(&(index % columns)) || [0, rows - 1].contains(&(index / columns));
        let is_by_nodata = |index: usize| {
            let (x, y, wraps) = (index % columns, index / columns, rules.edge == EdgeRule::Periodic);
            let sides = |at: usize, count: usize| {
                [at + count - 1, at + 1]
                    .map(|next| next % count)
                    .into_iter()
                    .filter(move |next| wraps || next.abs_diff(at) == 1)
            };
            let neighbours = sides(x, columns).map(|x| y * columns + x).chain(sides(y, rows).map(|y| y * columns + x));
            neighbours.into_iter().any(|neighbour| self.terrain.is_nodata_at(neighbour))
        };
        let warn = |limit: &str, touches: &dyn Fn(usize) -> bool, effect: &str| {
            if let Some(index) = self.cells().filter(|&index| touches(index)).min_by_key(|&it| self.arrival[it] as u64)
            {
                let (step, cell) = (self.arrival[index], self.terrain.place().describe_cell(index));
                console.warn(format_args!("the flow reached {limit} in step {step}, at {cell}; {effect}"));
            }
        };
        let [open, closed] = ["material that crosses it is counted as lost", "material piles up against it"];
        let at_edge = match rules.edge {
            EdgeRule::Open => open,
            EdgeRule::Closed => closed,
            EdgeRule::Periodic => "material may come back from the other side",
        };
        let at_nodata = match rules.nodata {
            NodataRule::Open => open,
            NodataRule::Closed => closed,
            NodataRule::Value => "the marker is taken for an altitude",
        };
        warn("the edge of the map", &is_at_edge, at_edge);
        warn("NODATA", &is_by_nodata, at_nodata);
    }

    fn cells(&self) -> impl Iterator<Item = usize> {
        self.arrival.iter().enumerate().filter(|&(_, &step)| step >= 0.0).map(|(index, _)| index)
    }

    /// The greatest distance from a cell that has been reached to the nearest of the source.
    fn runout(&self) -> f64 {
        let (columns, [dx, dy]) = (self.terrain.shape()[0], self.terrain.cell_size_in_metres());
        let filled = |row: &[f64]| (0..columns).filter(|&x| row[x] > 0.0).collect::<Vec<_>>();
        let mut source: Vec<_> = self.terrain.source().chunks(columns).map(filled).enumerate().collect();
        source.retain(|(_, row)| !row.is_empty());
        let square = |cells: usize, side: f64| (cells as f64 * side) * (cells as f64 * side);

        let mut furthest = 0.0;
        for (x, y) in self.cells().map(|index| (index % columns, index / columns)) {
            let mut nearest = f64::INFINITY;
            let mut search = |rows: &mut dyn Iterator<Item = &(usize, Vec<usize>)>| {
                for (other_y, row) in rows {
                    let along = square(other_y.abs_diff(y), dy);
                    // Either no later row is nearer, or this cell cannot be the furthest.
                    if along >= nearest || nearest <= furthest {
                        break;
                    }
                    let around = row[row.partition_point(|&other| other < x).saturating_sub(1)..].iter().take(2);
                    nearest = around.map(|other| along + square(other.abs_diff(x), dx)).fold(nearest, f64::min);
                }
            };
            let (south, north) = source.split_at(source.partition_point(|(other, _)| *other < y));
            search(&mut north.iter());
            search(&mut south.iter().rev());
            furthest = nearest.max(furthest);
        }
        furthest.sqrt()
    }
}

#[test]
fn the_runout_is_that_of_a_search_of_all_pairs() {
    use gridlark_io::{Georeference, Raster};
    let (columns, count) = (23, 23 * 17);
    for seed in 1..40 {
        let scatter =
            |one_in: usize| (0..count).map(move |index: usize| ((index + seed).pow(3) / 7).is_multiple_of(one_in));
        let source: Vec<f64> = scatter(20 + seed).enumerate().map(|(at, is)| f64::from(is || at == seed)).collect();
        let arrival: Vec<f64> = scatter(5).map(|is_reached| f64::from(is_reached) - 1.0).collect();
        let place = Georeference::new([columns, 17], [0.0; 2], [3.0, 4.0]).unwrap();
        let terrain = Terrain::new(Raster::new(place, vec![0.0; count], None).unwrap(), source.clone());

        let square = |a: usize, b: usize| {
            9 * (a % columns).abs_diff(b % columns).pow(2) + 16 * (a / columns).abs_diff(b / columns).pow(2)
        };
        let nearest = |a| (0..count).filter(|&b| source[b] > 0.0).map(|b| square(a, b)).min();
        let furthest = (0..count).filter(|&a| arrival[a] == 0.0).filter_map(nearest).max().unwrap();
        assert_eq!(Reach { terrain: &terrain, arrival: &arrival }.runout(), (furthest as f64).sqrt());
    }
}
