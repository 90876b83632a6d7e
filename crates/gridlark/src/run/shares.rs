//! Shares for unlike devices, from the time that each takes for a few steps.

use itertools::Itertools;

use super::{Profile, Routines};
use crate::host::Combine;
use crate::{Cluster, Error, Result, Shares, Simulation};

/// A device that is left with a thin slab is slower on it than on an equal part, so it is tried again.
const TRIALS: usize = 2;
const TIMED_PERIODS: u64 = 4;
/// A slow device adds little, and holds up the fast ones whenever it is late. So it gets up to this much less.
const CAUTION: f64 = 0.3;
/// Shares are whole numbers up to this, so that noise seldom leads to new kernels.
const RESOLUTION: f64 = 200.0;

/// One for each block, if they are given or were measured before. Collective.
pub(super) fn known(routines: &Routines, cluster: &Cluster) -> Option<Vec<f64>> {
    cluster.known_shares().or_else(|| {
        let may_recall = cluster.ranks().is_first() && cluster.layout.shares != Shares::Measured;
        let note = may_recall.then(|| cluster.devices()[0].recall(&subject(routines, cluster))).flatten();
        let note = cluster.ranks().broadcast(note.as_deref());
        let shares: Option<Vec<f64>> = note.split(' ').map(|share| share.parse().ok()).collect();
        shares.filter(|shares| shares.len() == cluster.block_count())
    })
}

/// `trial` gives the [`rates`] of blocks with some shares. Collective.
pub(super) fn measure(
    routines: &Routines,
    cluster: &Cluster,
    trial: impl Fn(&[f64]) -> Result<Vec<f64>>,
) -> Result<Vec<f64>> {
    let explained = |error| match error {
        Error::OutOfMemory { .. } => {
            Error::Usage(format!("shares cannot be measured, so give them. On trial, {error}"))
        }
        _ => error,
    };
    let mut shares = vec![1.0; cluster.block_count()];
    for _ in 0..TRIALS {
        shares = shares_of(&trial(&shares).map_err(explained)?, &cluster.kinds);
        if shares.iter().all(|&share| share > RESOLUTION / 2.0) {
            break;
        }
    }
    if cluster.ranks().is_first() {
        // Without the note they are only measured again.
        let _ = cluster.devices()[0].remember(&subject(routines, cluster), &shares.iter().join(" "));
    }
    Ok(shares)
}

/// The cells that each block updates in a second of its kernels' time. A period has so many `steps`. Collective.
pub(super) fn rates(simulation: &mut Simulation, steps: u64) -> Result<Vec<f64>> {
    let mut seconds = Vec::new();
    // The first period pays for touching code and memory, and counts only if the model ends soon after.
    for periods in [1, TIMED_PERIODS] {
        simulation.start_profile();
        let first_step = simulation.step();
        match simulation.run(periods * steps) {
            // The run proper will meet this too, and report it.
            Ok(_) | Err(Error::Requirement { .. }) => {}
            Err(error) => return Err(error),
        }
        if seconds.is_empty() || simulation.step() >= first_step + steps {
            seconds = simulation.arrays.engine.profiles().into_iter().map(Profile::seconds).collect();
        }
    }
    let decomposition = &simulation.arrays.decomposition;
    let mut rates = vec![0; decomposition.blocks.count()];
    for (block, seconds) in decomposition.local().zip(seconds) {
        rates[block] = (decomposition.cells_in(block) as f64 / seconds.max(1e-9)).to_bits();
    }
    decomposition.ranks().all_reduce(&mut rates, Combine::Sum);
    Ok(rates.into_iter().map(f64::from_bits).collect())
}

/// Devices of one kind get the mean of their rates.
fn shares_of(rates: &[f64], kinds: &[u64]) -> Vec<f64> {
    let alike = kinds.iter().zip(rates.iter().copied()).into_group_map();
    let means = kinds.iter().map(|kind| alike[kind].iter().sum::<f64>() / alike[kind].len() as f64).collect_vec();
    let fastest = means.iter().copied().fold(0.0, f64::max);
    let share = |speed: f64| (RESOLUTION * speed * (1.0 - CAUTION * (1.0 - speed))).floor().max(0.1);
    means.iter().map(|mean| share(mean / fastest)).collect()
}

fn subject(routines: &Routines, cluster: &Cluster) -> String {
    format!("shares {:?} {}", cluster.kinds, routines.fingerprint())
}

#[test]
fn like_devices_get_like_shares_and_slow_ones_a_margin() {
    assert_eq!(shares_of(&[900.0, 50.0, 1100.0, 1e-3], &[1, 2, 1, 3]), [200.0, 7.0, 200.0, 0.1]);
}
