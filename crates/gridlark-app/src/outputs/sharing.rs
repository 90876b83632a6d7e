//! Brings the other ranks into the series that the first has opened.

use std::path::Path;

use gridlark::Ranks;
use gridlark_io::WriteError;
use gridlark_io::series::{Mark, Series};

use super::agreement::agree;
use crate::{Error, Result};

/// Fails unless every rank sees the very files and folders that the first does. Collective.
pub fn join(series: &mut [Box<dyn Series>], folder: &Path, ranks: &Ranks) -> Result<()> {
    if ranks.count() == 1 {
        return Ok(());
    }
    let number = ranks.unique_number();
    let marks: Vec<Mark> =
        series.iter().filter(|_| ranks.is_first()).filter_map(|series| series.mark(number)).collect();
    let left = agree(ranks, marks.iter().try_for_each(Mark::leave).map_err(Error::input));
    let joined = left.and_then(|()| {
        let found = if ranks.is_first() { Ok(()) } else { find_marks(series, folder, number) };
        let refusal = |WriteError { path, cause, .. }| {
            let (folder, path) = (folder.display(), path.display());
            Error::input(format!("{folder} must be on a file system that all ranks share ({path}: {cause})"))
        };
        agree(ranks, found.map_err(refusal))
    });
    let erased = agree(ranks, marks.iter().try_for_each(Mark::erase).map_err(Error::input));
    joined.and(erased)
}

fn find_marks(series: &mut [Box<dyn Series>], folder: &Path, number: u64) -> Result<(), WriteError> {
    // The first rank may just have moved an earlier run's files and folders away.
    Ranks::revalidate(folder);
    series.iter_mut().try_for_each(|series| {
        series.join(folder)?;
        series.mark(number).as_ref().map_or(Ok(()), Mark::find)
    })
}
