//! Merges the partial results of the lanes or the work-items that have shared some terms.

use itertools::Itertools;

use super::{Context, Reduction, Worker};
use crate::kernel::ir::{Builder, Data, Expr, Space};
use crate::plan::Dialect;

const WARP: usize = 32;

/// A reduction, and the addresses of a partial result and of an accumulator.
pub(super) type Folded = (Reduction, Expr, Expr);

/// So many lanes of a CPU or work-items of a GPU, which lie `stride` apart. Both are powers of two. The last team of a
/// work-group may be short.
#[derive(Clone, Copy)]
pub(super) struct Team {
    pub size: usize,
    pub stride: usize,
}

/// A partial result that serves several reductions. Each has its terms in the member of the team with the given rank.
pub(super) struct Packed {
    pub partial: Expr,
    pub ranks: Vec<(Reduction, usize)>,
}

impl Team {
    /// Gives the first work-item of a group the terms of all.
    pub fn merge_group(b: &mut Builder, cx: Context, worker: Worker, all: &[Folded]) {
        let warp = Self { size: worker.items.next_power_of_two(), stride: 1 }.merge_warps(b, cx, worker, all, 2);
        b.when(worker.item.lt(WARP) & (warp.size > 1 && !all.is_empty()), |b| {
            halve(b, warp.size / 2, 1, |b, span| {
                for &(reduction, partial, accumulator) in all {
                    let other = exchanged(b, reduction, span, |part| Expr::part_of(partial.load(), part));
                    b.when(worker.item.lt(span), |b| reduction.merge(b, partial, &other, accumulator));
                }
            });
        });
    }

    /// Merges through shared memory, until what is left of each team can exchange registers. Returns what is left. It
    /// takes so many `doubles` for each work-item, or as many as one partial result needs.
    pub fn merge_warps(self, b: &mut Builder, cx: Context, worker: Worker, all: &[Folded], doubles: usize) -> Self {
        let (Worker { item, items, .. }, width) = (worker, self.size * self.stride);
        let has_warps = cx.target.dialect == Dialect::Cuda && items.is_multiple_of(WARP);
        let last = if has_warps { self.stride.max(WARP) } else { self.stride };
        let Some(parts) = all.iter().map(|(reduction, ..)| reduction.parts()).max().filter(|_| width > last) else {
            return self;
        };
        let place = if width < items { b.define("place", item.div_rem(width)[1]) } else { item };
        let together = (doubles / parts).clamp(1, all.len());
        let offered = b.array("offered", Space::Shared, Data::F64, together * parts * items);
        let slots = |number: usize, reduction: Reduction| {
            (0..reduction.parts()).map(move |part| offered + item + (number * parts + part) * items)
        };
        for some in all.chunks(together) {
            // In each round half of the work-items hand their results on.
            halve(b, width / 2, last, |b, span| {
                b.when(place.is_in(span, span * 2), |b| {
                    for (number, &(reduction, partial, _)) in some.iter().enumerate() {
                        slots(number, reduction)
                            .enumerate()
                            .for_each(|(part, slot)| b.store(slot, Expr::part_of(partial.load(), part)));
                    }
                });
                b.barrier(Space::Shared);
                b.when(place.lt(span) & (item + span).lt(items), |b| {
                    for (number, &(reduction, partial, accumulator)) in some.iter().enumerate() {
                        let other = slots(number, reduction).map(|slot| (slot + span).load_vector()).collect_vec();
                        reduction.merge(b, partial, &other, accumulator);
                    }
                });
            });
            b.barrier(Space::Shared);
        }
        Self { size: last / self.stride, ..self }
    }

    /// Merges a team that can exchange registers. `ranks` has the rank of each lane, and no reduction makes deposits.
    ///
    /// In each round, two reductions of a kind share one merge: half of the team goes on with one, and half with the other.
    pub fn merge_lanes(self, b: &mut Builder, ranks: Expr, all: &[Folded]) -> Vec<Packed> {
        let alone = |&(reduction, partial, _): &Folded| Packed { partial, ranks: vec![(reduction, 0)] };
        let mut packed = all.iter().map(alone).sorted_by_key(|it| it.ranks[0].0.combiner).collect_vec();
        for bit in (0..self.size.ilog2()).map(|power| 1_usize << power) {
            let is_lower = b.define("is_lower", (ranks & bit).equals(0));
            let kinds = packed.chunk_by(|a, b| a.ranks[0].0.combiner == b.ranks[0].0.combiner);
            let merge = |pair: &[Packed]| {
                let (lower, upper, reduction) = (pair[0].partial, pair[pair.len() - 1].partial, pair[0].ranks[0].0);
                let pick = |[first, second]: [Expr; 2], part: usize| {
                    is_lower.select(Expr::part_of(first.load(), part), Expr::part_of(second.load(), part))
                };
                let other = exchanged(b, reduction, (bit * self.stride).into(), |part| pick([upper, lower], part));
                let [high, low, lost] = [0, 1, 2].map(|part| pick([lower, upper], part));
                b.store(lower, Expr::partial_of(high, low, lost));
                reduction.merge(b, lower, &other, all[0].2);
                let moved = pair[1..].iter().flat_map(|it| &it.ranks).map(|&(reduction, rank)| (reduction, rank + bit));
                Packed { partial: lower, ranks: pair[0].ranks.iter().copied().chain(moved).collect() }
            };
            packed = kinds.flat_map(|kind| kind.chunks(2)).map(merge).collect();
        }
        packed
    }
}

/// The parts that the lane offers whose number differs by `bit`.
fn exchanged(b: &mut Builder, reduction: Reduction, bit: Expr, offered: impl Fn(usize) -> Expr) -> Vec<Expr> {
    (0..reduction.parts()).map(|part| b.define("other", Expr::exchange_lanes(offered(part), bit))).collect()
}

/// Runs through the powers of two from `first` down to `last`.
fn halve(b: &mut Builder, first: usize, last: usize, round: impl FnOnce(&mut Builder, Expr)) {
    let halving = b.variable("halving", first);
    b.repeat(|b| {
        let span = b.define("span", halving);
        b.break_if(span.lt(last));
        round(b, span);
        b.assign(halving, span / 2);
    });
}
