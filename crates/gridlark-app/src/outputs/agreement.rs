//! One outcome for all ranks, so that none goes on to wait for another that has given up.

use gridlark::Ranks;

use crate::{Error, Result};

/// If any rank has an error, all get that of the lowest. Collective.
pub fn agree<T>(ranks: &Ranks, outcome: Result<T>) -> Result<T> {
    if ranks.count() == 1 || ranks.all(outcome.is_ok()) {
        return outcome;
    }
    let error = outcome.err();
    let statuses = ranks.gather(error.as_ref().map_or(0, Error::exit_status).into());
    let speaker = statuses.iter().position(|&status| status > 0.0).unwrap_or_default();
    let own = error.filter(|_| speaker == ranks.rank()).map(|error| error.to_string());
    let place = if speaker > 0 { format!("rank {speaker}: ") } else { String::new() };
    let message = place + &ranks.broadcast(own.as_deref());
    Err(if statuses[speaker] == 1.0 { Error::failure(message) } else { Error::input(message) })
}
