//! Finds the checkpoint to go on from, and says why it passes over or refuses any.

use std::path::{Path, PathBuf};

use gridlark::Error::{DamagedCheckpoint, File, ForeignCheckpoint};
use gridlark::{Checkpoint, Label, Program, Simulation};

use super::store::{CheckpointStore, Rejection, step_of};
use crate::{Console, Error, Result, Resume};

/// The files that a run may resume from, in the order to try them.
#[derive(Debug)]
pub struct Candidates(Vec<PathBuf>);

#[derive(Debug)]
pub struct Resumed {
    pub checkpoint: Checkpoint,
    /// The newer ones that were passed over.
    damaged: Vec<PathBuf>,
}

impl Candidates {
    /// `None` if the run is not to resume. This reads no checkpoint, so it can come before compiling.
    pub fn find(resume: Option<&Resume>, store: &CheckpointStore) -> Result<Option<Self>> {
        match resume {
            None => return Ok(None),
            Some(Resume::From(path)) => return Ok(Some(Self(vec![path.clone()]))),
            Some(Resume::Newest) => {}
        }
        match &store.steps()?[..] {
            [] => Err(Error::input(format!("there is no checkpoint to resume from in {}", store.folder().display()))),
            steps => Ok(Some(Self(steps.iter().map(|&step| store.path(step)).collect()))),
        }
    }

    /// Restores the first that is whole into `fresh`, or into another of `program`'s. It changes no file. Collective.
    pub fn restore(
        self,
        program: &Program,
        fresh: Simulation,
        label: &Label,
        console: Console,
    ) -> Result<(Simulation, Resumed)> {
        let (ranks, mut fresh, mut damaged) = (program.cluster().ranks(), Some(fresh), Vec::new());
        ranks.require_same("the checkpoints that they see", &self.0)?;
        for (position, path) in self.0.iter().enumerate() {
            let attempt = Checkpoint::open(path, ranks).and_then(|checkpoint| {
                let simulation = fresh.take().map_or_else(|| program.start(), Ok)?;
                Ok((simulation.restore(&checkpoint, label)?, checkpoint))
            });
            match attempt {
                Ok((simulation, checkpoint)) => return Ok((simulation, Resumed { checkpoint, damaged })),
                Err(DamagedCheckpoint(why)) if position + 1 < self.0.len() => {
                    console.warn(format_args!("{why}; trying the one before"));
                    damaged.push(path.clone());
                }
                Err(DamagedCheckpoint(why) | ForeignCheckpoint(why) | File { message: why, .. }) => {
                    drop(fresh);
                    let consent = differs_only_in_equations(path, program, label)
                        .then_some("\nhelp: to go on with the new ones, add `--allow-changed-equations`");
                    let offer = earlier_that_fits(path, program, label)?
                        .map(|earlier| format!("\nhelp: an earlier one fits: `--resume-from {}`", earlier.display()));
                    let help = consent.unwrap_or_default().to_owned() + &offer.unwrap_or_default();
                    return Err(Error::input(format!("cannot resume: {why}{help}")));
                }
                Err(other) => return Err(other.into()),
            }
        }
        unreachable!("the last candidate is either restored or refused")
    }
}

/// Collective.
fn differs_only_in_equations(refused: &Path, program: &Program, label: &Label) -> bool {
    Checkpoint::open(refused, program.cluster().ranks()).is_ok_and(|checkpoint| {
        let fit = |simulation| {
            [label, &label.clone().allow_changed_equations()].map(|it| checkpoint.require_fit(&simulation, it).is_ok())
        };
        program.start().is_ok_and(|simulation| fit(simulation) == [false, true])
    })
}

/// The newest whole checkpoint beside `refused`, and before it, that this run could take. Collective.
fn earlier_that_fits(refused: &Path, program: &Program, label: &Label) -> Result<Option<PathBuf>> {
    let (store, ranks) = (CheckpointStore::under(refused), program.cluster().ranks());
    // With no list there is no offer, and the refusal matters more than the reason for that.
    let mut steps = store.steps().unwrap_or_default();
    steps.retain(|&step| step_of(refused).is_none_or(|refused| step < refused));
    ranks.require_same("the checkpoints that they see", &steps)?;
    let fits =
        |path: &PathBuf| Checkpoint::open(path, ranks).and_then(|it| program.start()?.restore(&it, label)).is_ok();
    Ok(steps.into_iter().map(|step| store.path(step)).find(fits))
}

impl Resumed {
    /// Whether the run goes on in the folder that the checkpoint came from.
    pub fn continues(&self, store: &CheckpointStore) -> bool {
        store.is_same_as(&CheckpointStore::under(self.checkpoint.path()))
    }

    /// Renames the later checkpoints, which would be overwritten or be taken for the newest. One rank should do this.
    pub fn clear_the_way(&self, store: &CheckpointStore, console: Console) -> Result<()> {
        for step in store.steps()?.into_iter().filter(|&step| step > self.checkpoint.step()) {
            let path = store.path(step);
            let rejection = if self.damaged.contains(&path) { Rejection::Damaged } else { Rejection::Superseded };
            console.warn(format_args!("{} is kept as {}", path.display(), store.set_aside(step, rejection)?.display()));
        }
        Ok(())
    }
}
