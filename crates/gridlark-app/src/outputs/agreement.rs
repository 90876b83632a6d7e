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
    let own = error.map(|error| error.to_string()).unwrap_or_default().into_bytes();
    let length = ranks.gather(own.len() as f64)[speaker] as usize;
    let bytes: Vec<u8> =
        (0..length).map(|at| ranks.gather(own.get(at).map_or(0.0, |&it| it.into()))[speaker] as u8).collect();

    let place = if speaker > 0 { format!("rank {speaker}: ") } else { String::new() };
    let message = place + &String::from_utf8_lossy(&bytes);
    Err(if statuses[speaker] == 1.0 { Error::failure(message) } else { Error::input(message) })
}
