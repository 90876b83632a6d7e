//! What the work-items of a register tile show each other in shared memory, and where they wait.
//!
//! A *unit* is what one register holds of a member: a point, or four if they are packed. A work-item shows the units
//! that others read as soon as it has them. An edge rule's image may lie anywhere, so for that it shows every point.

use std::array::from_fn;
use std::collections::{BTreeMap, BTreeSet};

use crate::graph::{Axes, Bounds, Offset, Type};
use crate::plan::group::{Bytes, GroupBody, MemberId, MemberKind, Pipeline};
use crate::plan::slots::SlotAllocator;
use crate::plan::values::{Expr, Values};

#[derive(Clone, Debug)]
pub(crate) struct Sharing {
    /// The points of a work-item's box.
    pub item_size: Offset,
    pub bytes: Bytes,
    /// For each member, the units of its box that others read, in the order of the rows of its array.
    pub rims: BTreeMap<MemberId, (usize, Vec<Offset>)>,
    /// For each field, the units beyond its box that a work-item loads for itself. That costs no margin and no barrier.
    pub fetched: BTreeMap<MemberId, BTreeSet<Offset>>,
    /// The array of each member whose images are read.
    pub imaged: BTreeMap<MemberId, usize>,
    /// The type of each array, and its rows. A row has an element for each work-item.
    pub arrays: Vec<(Type, usize)>,
    /// How many boxes away the work-items are whose units are read.
    pub neighbours: BTreeSet<Offset>,
    /// Whether a barrier comes before each stage.
    pub waits: Vec<bool>,
    /// The bytes that a work-item writes to shared memory, and reads there or from the cache, with none narrower than four.
    pub(super) traffic: usize,
}

impl Sharing {
    pub(super) fn new(
        values: &Values,
        Pipeline { body, stages, .. }: &Pipeline,
        item_size: Offset,
        bytes: Bytes,
    ) -> Self {
        let (rims, fetched, imaged, arrays, neighbours, waits) = Default::default();
        let mut sharing = Self { item_size, bytes, rims, fetched, imaged, arrays, neighbours, waits, traffic: 0 };
        // For each member, the barriers before it is computed. For its rim and its images, those before their last reader.
        let (mut born, mut last_read, mut barriers) = (vec![0; body.len()], BTreeMap::new(), 0);
        let mut read_units: BTreeMap<MemberId, BTreeSet<Offset>> = BTreeMap::new();
        for stage in &stages.list {
            let mut shown = Vec::from_iter(images_of(values, body, stage.members[0]).map(|member| (member, true)));
            for (read, offset) in stage.reads(body).filter(|&(_, offset)| offset != [0; 3]) {
                let (own, width) = (sharing.units(read), sharing.width(read));
                let wanted = Bounds { low: [0; 3], high: item_size }.shifted(offset);
                let wanted =
                    wanted.with_axis(0, wanted.low[0].div_euclid(width), (wanted.high[0] - 1).div_euclid(width) + 1);
                let is_field = matches!(body[read].kind, MemberKind::Load(_));
                let units = if is_field { &mut sharing.fetched } else { &mut read_units };
                units.entry(read).or_default().extend(wanted.points().filter(|&unit| !own.contains(unit)));
                shown.extend((!is_field).then_some((read, false)));
            }
            sharing.waits.push(shown.iter().any(|(member, _)| born[member.0] == barriers));
            barriers += usize::from(sharing.waits.last() == Some(&true));
            last_read.extend(shown.into_iter().map(|what| (what, barriers)));
            stage.members.iter().for_each(|member| born[member.0] = barriers);
        }

        let fetched = sharing.fetched.iter().map(|(&field, units)| units.len() * body[field].ty.bytes().max(4));
        sharing.traffic = fetched.sum();

        let mut claims = Vec::from_iter(last_read);
        claims.sort_by_key(|((member, _), _)| born[member.0]);
        let mut pools: BTreeMap<(Type, usize), (SlotAllocator, Vec<usize>)> = BTreeMap::new();
        for ((member, is_imaged), last) in claims {
            let read = read_units.get(&member).filter(|_| !is_imaged).into_iter().flatten();
            let (neighbours, rim): (Vec<Offset>, BTreeSet<Offset>) =
                read.map(|&unit| sharing.locate(member, unit)).unzip();
            let shape @ (ty, rows) = match is_imaged {
                true => (body[member].ty, item_size.iter().product::<i64>() as usize),
                false => (if sharing.bytes.packs(member) { Type::I32 } else { body[member].ty }, rim.len()),
            };
            let (slots, arrays) = pools.entry(shape).or_default();
            let slot = slots.claim(born[member.0], last);
            if slot == arrays.len() {
                arrays.push(sharing.arrays.len());
                sharing.arrays.push(shape);
            }
            sharing.traffic += (rows + neighbours.len()) * ty.bytes().max(4);
            sharing.neighbours.extend(neighbours);
            if is_imaged {
                sharing.imaged.insert(member, arrays[slot]);
            } else {
                sharing.rims.insert(member, (arrays[slot], Vec::from_iter(rim)));
            }
        }
        sharing
    }

    /// The points in one of a member's units.
    pub fn width(&self, member: MemberId) -> i64 {
        if self.bytes.packs(member) { Bytes::WIDTH } else { 1 }
    }

    /// Those that a work-item holds.
    pub fn units(&self, member: MemberId) -> Bounds {
        Bounds { low: [0; 3], high: self.item_size }.with_axis(0, 0, self.item_size[0] / self.width(member))
    }

    /// How many boxes away a unit lies, and where in its own box.
    pub fn locate(&self, member: MemberId, unit: Offset) -> (Offset, Offset) {
        let units = self.units(member).high;
        (from_fn(|axis| unit[axis].div_euclid(units[axis])), from_fn(|axis| unit[axis].rem_euclid(units[axis])))
    }

    /// The shared memory that each work-item takes.
    pub(super) fn bytes_per_item(&self) -> usize {
        self.arrays.iter().map(|&(ty, rows)| rows * ty.bytes()).sum()
    }
}

/// The members that a ruled one reads at images. A period is wrapped as it is loaded, and a fill that is the same
/// everywhere needs no image.
fn images_of<'a>(values: &'a Values, body: &'a GroupBody, ruled: MemberId) -> impl Iterator<Item = MemberId> + 'a {
    let has_images =
        matches!(&body[ruled].kind, MemberKind::Edges { rules, .. } if rules.iter().any(|rule| rule.kind.has_image()));
    let is_uniform = |member: MemberId| {
        let expr = body[member].kind.formula().filter(|_| body[member].injection.is_none()).map(|it| &values.exprs[it]);
        matches!(expr, Some(Expr::Constant(_) | Expr::Read { axes: Axes::NONE, .. }))
    };
    body[ruled].reads.iter().map(|&(read, _)| read).filter(move |&read| has_images && !is_uniform(read))
}
