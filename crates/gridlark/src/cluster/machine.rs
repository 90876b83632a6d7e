//! How the ranks of one machine share its cores.

use std::collections::BTreeSet;
use std::thread;

use crate::device::{Allotment, cores};

/// `masks` are the cores that each of the machine's ranks may use, and `local_rank` is the one in question.
///
/// A launcher gives ranks either cores of their own, which are left as they are, or one mask for several. Those get
/// equal runs of it. If they outnumber its cores, they have one thread each and none is pinned.
pub(super) fn allot(masks: &[Vec<usize>], local_rank: usize) -> Allotment {
    let mask = cores::by_nearness(&masks[local_rank]);
    let sharers =
        |masks_so_far: &[Vec<usize>]| masks_so_far.iter().filter(|other| **other == masks[local_rank]).count();
    let (place, sharers) = (sharers(&masks[..local_rank]), sharers(masks));
    let own = mask[place * mask.len() / sharers..][..mask.len() / sharers].to_vec();
    let crowd: BTreeSet<usize> = masks.iter().flatten().copied().collect();
    let quota = thread::available_parallelism().map(usize::from).ok().filter(|&cores| cores < cores::allowed().len());
    let quota = quota.map(|cores| cores / masks.len());
    let cores = Some([own, crowd.into_iter().collect()]);
    Allotment { quota, local_rank, local_ranks: masks.len(), cores, ..Allotment::default() }
}

#[test]
fn ranks_with_one_mask_get_equal_parts_of_it() {
    // No machine has these cores, so their order is that of their numbers.
    let own = |masks: &[std::ops::Range<usize>]| -> Vec<Vec<usize>> {
        let masks: Vec<Vec<usize>> =
            masks.iter().map(|mask| mask.clone().map(|core| 90_000 + core).collect()).collect();
        let own = |local_rank| allot(&masks, local_rank).cores.unwrap()[0].iter().map(|core| core - 90_000).collect();
        (0..masks.len()).map(own).collect()
    };
    assert_eq!(own(&[0..4, 4..8, 0..4, 8..9]), [vec![0, 1], vec![4, 5, 6, 7], vec![2, 3], vec![8]]);
    assert_eq!(own(&[0..8, 0..8, 0..8]), [[0, 1], [2, 3], [5, 6]]);
    assert_eq!(own(&[0..2, 0..2, 0..2]), [[0; 0]; 3]);
}
