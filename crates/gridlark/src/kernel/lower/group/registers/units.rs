//! The units that a work-item holds of each member, and those that it can see of its neighbours'.

use std::array::from_fn;
use std::collections::BTreeMap;

use crate::graph::{AXES, Bounds, Offset};
use crate::kernel::ir::{Builder, Data, Expr, LoopKind, Space};
use crate::kernel::lower::group::packed::{pack, unpack};
use crate::kernel::lower::{Point, unflatten};
use crate::plan::{Bytes, GroupBody, MemberId, RegisterTiles, Rounds};

/// A *place* counts points from the first of the work-item's box.
pub(super) struct Units<'a> {
    pub tiles: &'a RegisterTiles,
    pub body: &'a GroupBody,
    /// The first point of the frame, and of the box.
    corner: Point,
    pub first: Point,
    /// The number of the work-item so many boxes away. The frame joins up along every axis, since whatever crosses the
    /// end of one that is no ring is a don't-care value.
    items: BTreeMap<Offset, Expr>,
    arrays: Vec<Expr>,
    held: Vec<Vec<Expr>>,
    /// All the units that it has loaded of each field.
    pub fetched: BTreeMap<MemberId, BTreeMap<Offset, Expr>>,
}

impl<'a> Units<'a> {
    pub fn new(b: &mut Builder, tiles: &'a RegisterTiles, body: &'a GroupBody, item: Expr, corner: Point) -> Self {
        let (sharing, counts) = (&tiles.sharing, tiles.items);
        let place = unflatten(item, counts.map(Expr::from));
        let place = b.define_point("item", |axis| place[axis]);
        let neighbour = |&boxes: &Offset| {
            let along = |axis: usize| match boxes[axis].rem_euclid(counts[axis]) {
                0 => place[axis],
                further => (place[axis] + further).div_rem(counts[axis])[1],
            };
            (boxes, b.define("neighbour", number(from_fn(along), counts)))
        };
        let items = sharing.neighbours.iter().map(neighbour).chain([([0; AXES], item)]).collect();
        let array =
            |&(ty, rows)| b.array("shown", Space::Shared, Data::Element(ty), rows * tiles.item_count() as usize);
        let arrays = sharing.arrays.iter().map(array).collect();
        let first = b.define_point("first", |axis| corner[axis] + place[axis] * sharing.item_size[axis]);
        Self { tiles, body, corner, first, items, arrays, held: vec![Vec::new(); body.len()], fetched: BTreeMap::new() }
    }

    /// Those of the box, with x counting fastest.
    pub fn places(&self) -> impl Iterator<Item = Offset> + use<> {
        Bounds { low: [0; AXES], high: self.tiles.sharing.item_size }.points()
    }

    pub fn keep(&mut self, b: &mut Builder, member: MemberId, units: Vec<Expr>) {
        self.held[member.0] = units.into_iter().map(|unit| b.define(format!("v{}", member.0), unit)).collect();
    }

    /// The same, from a vector for each place.
    pub fn keep_points(&mut self, b: &mut Builder, member: MemberId, points: Vec<Expr>) {
        self.keep(b, member, self.to_units(member, points));
    }

    pub fn to_units(&self, member: MemberId, points: Vec<Expr>) -> Vec<Expr> {
        if self.tiles.sharing.bytes.packs(member) {
            points.chunks(Bytes::WIDTH as usize).map(pack).collect()
        } else {
            points
        }
    }

    /// Writes to shared memory what others read of a member, if it has been computed.
    pub fn show(&self, b: &mut Builder, member: MemberId) {
        let (sharing, own) = (&self.tiles.sharing, self.items[&[0; AXES]]);
        if self.held[member.0].is_empty() {
            return;
        }
        for (array, rim) in sharing.rims.get(&member).into_iter() {
            for (row, &unit) in rim.iter().enumerate() {
                b.store(self.address(*array, row.into(), own), self.unit(member, unit));
            }
        }
        for &array in sharing.imaged.get(&member).into_iter() {
            for (row, place) in self.places().enumerate() {
                b.store(self.address(array, row.into(), own), self.point(member, place));
            }
        }
    }

    /// It counts in units from the first of the box, and may be a neighbour's.
    pub fn unit(&self, member: MemberId, unit: Offset) -> Expr {
        let sharing = &self.tiles.sharing;
        let (boxes, within) = sharing.locate(member, unit);
        if boxes == [0; AXES] {
            return self.held[member.0][sharing.units(member).position(within)];
        } else if let Some(&fetched) = self.fetched.get(&member).and_then(|units| units.get(&unit)) {
            return fetched;
        }
        let (array, rim) = &sharing.rims[&member];
        let row = rim.binary_search(&within).expect("every unit that is read is shown");
        self.address(*array, row.into(), self.items[&boxes]).load_vector()
    }

    pub fn point(&self, member: MemberId, [x, y, z]: Offset) -> Expr {
        if !self.tiles.sharing.bytes.packs(member) {
            return self.unit(member, [x, y, z]);
        }
        unpack(self.unit(member, [x.div_euclid(Bytes::WIDTH), y, z]), x.rem_euclid(Bytes::WIDTH), self.body[member].ty)
    }

    /// The four points of a packed member from a place on.
    pub fn word(&self, member: MemberId, [x, y, z]: Offset) -> Expr {
        let word = |further: i64| self.unit(member, [x.div_euclid(Bytes::WIDTH) + further, y, z]);
        match x.rem_euclid(Bytes::WIDTH) {
            0 => word(0),
            skipped => Expr::bytes_across(word(0), word(1), skipped),
        }
    }

    /// A member at any point, if all its points are shown. One beyond the frame is a don't-care value.
    pub fn image(&self, member: MemberId, point: Point) -> Option<Expr> {
        let (tiles, size) = (self.tiles, self.tiles.sharing.item_size);
        let parts: [[Expr; 2]; AXES] =
            from_fn(|axis| (point[axis] - self.corner[axis]).clamped(tiles.frame()[axis]).div_rem(size[axis]));
        let (item, row) = (number(parts.map(|it| it[0]), tiles.items), number(parts.map(|it| it[1]), size));
        Some(self.address(*tiles.sharing.imaged.get(&member)?, row, item).load_vector())
    }

    /// Runs the first `round` for all, and hands its results on to the next in variables.
    pub fn repeat(&mut self, b: &mut Builder, rounds: &Rounds, round: impl FnOnce(&mut Builder, &mut Self)) {
        let before = self.held.clone();
        for input in rounds.carried.keys() {
            self.held[input.0] = before[input.0].iter().map(|&unit| b.variable("carried", unit)).collect();
        }
        b.for_each(LoopKind::Unrolled(Some(1)), "round", 0, rounds.count, |b, _| {
            round(b, self);
            let next = Vec::from_iter(
                rounds.carried.values().flat_map(|next| &self.held[next.0]).map(|&it| b.define("next", it)),
            );
            b.assign_all(&Vec::from_iter(rounds.carried.keys().flat_map(|input| self.held[input.0].clone())), next);
        });
        let variables = std::mem::replace(&mut self.held, before);
        rounds.ends.iter().for_each(|(input, end)| self.held[end.0].clone_from(&variables[input.0]));
    }

    /// Changes a value at each place, by a loop that seldom runs. It is not written out, so it takes little text.
    pub fn loop_when(
        &self,
        b: &mut Builder,
        condition: Expr,
        values: &[Expr],
        change: impl FnOnce(&mut Builder, Point, Expr) -> Expr,
    ) -> Vec<Expr> {
        let values = Vec::from_iter(values.iter().map(|&value| b.variable("changed", value)));
        b.when(condition, |b| {
            let array = b.array("values", Space::Private, values[0].data(), values.len());
            values.iter().enumerate().for_each(|(k, &value)| b.store(array + k, value));
            b.for_each(LoopKind::Unrolled(Some(1)), "k", 0, values.len(), |b, k| {
                let place = unflatten(k, self.tiles.sharing.item_size.map(Expr::from));
                let (point, value) =
                    (b.define_point("point", |it| self.first[it] + place[it]), b.define("value", array.at(k)));
                let value = change(b, point, value);
                b.store(array + k, value);
            });
            b.assign_all(&values, (0..values.len()).map(|k| array.at(k)));
        });
        values
    }

    /// Neighbouring work-items use neighbouring banks.
    fn address(&self, array: usize, row: Expr, item: Expr) -> Expr {
        self.arrays[array] + (item + row * self.tiles.item_count())
    }
}

/// How many things of a box come before the one at `place`.
fn number(place: Point, counts: Offset) -> Expr {
    let along = |axis: usize| if counts[axis] > 1 { place[axis] } else { 0.into() };
    along(0) + (along(1) + along(2) * counts[1]) * counts[0]
}
