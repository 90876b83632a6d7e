//! Which checkpoints a run keeps, and how it goes on from one, for models that misbehave in chosen ways.

use clap::Parser;
use gridlark::prelude::*;
use gridlark_app::{Options, Result, Run};
use tempfile::TempDir;

#[derive(Parser)]
struct Arguments {
    #[command(flatten)]
    options: Options,
}

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn start(&self, model: &Model, flags: &str) -> Run {
        let common = ["test", "--quiet", "--device", "reference", "--out", self.0.path().to_str().unwrap()];
        let Arguments { options } = Arguments::parse_from(common.into_iter().chain(flags.split_whitespace()));
        Run::start("test", model, &options).unwrap()
    }

    /// Such as "2.ckpt 4.diverged".
    fn store(&self) -> String {
        let entries = self.0.path().join("checkpoints").read_dir().unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names.iter().map(|name| name.trim_start_matches("step-").trim_start_matches('0')).collect::<Vec<_>>().join(" ")
    }
}

/// Returns why the run ended, and at which step.
fn complete(mut run: Run, last_step: u64) -> Result<(Stop, u64)> {
    run.begin_steps();
    let stop = run.advance_to(last_step)?;
    run.finish().map(|_| (stop, run.simulation().step()))
}

/// `level` is NaN in one cell from the start, and in the others after step 7.
fn sinking() -> Model {
    let model = Model::new(Grid::new([3]));
    let level = model.state("level", model.index(Axis::X).lt(1).select(f64::NAN, 6.5));
    model.update(level, level - 1.0 + 0.0 * (level - 1.0).sqrt());
    model
}

#[test]
fn a_state_that_gains_nan_fails_the_run_and_the_last_good_checkpoint_stays() {
    let (folder, model) = (Folder::new(), sinking());
    for flags in ["--checkpoint-every 2", "--checkpoint-every 4 --resume"] {
        let error = complete(folder.start(&model, flags), 13).unwrap_err();
        assert!(
            error.to_string().starts_with("step 7: `level` turns NaN at (1)") && error.exit_status() == 1,
            "{error}"
        );
        assert_eq!(folder.store(), "2.ckpt 4.ckpt 6.ckpt");
    }
}

#[test]
fn unless_it_does_so_on_purpose() {
    let folder = Folder::new();
    let mut run = folder.start(&sinking(), "--checkpoint-every 2");
    assert_eq!(run.allow_non_finite("levl").unwrap_err().exit_status(), 2);
    run.allow_non_finite("level").unwrap();
    complete(run, 13).unwrap();
    assert_eq!(folder.store(), "10.ckpt 12.ckpt 13.ckpt");
}

#[test]
fn a_state_that_the_next_step_rejects_replaces_no_checkpoint() {
    let model = Model::new(Grid::new([3]));
    model.require(model.step().lt(6), "too late");
    for is_interrupted in [false, true] {
        let folder = Folder::new();
        if is_interrupted {
            complete(folder.start(&model, "--checkpoint-every 2"), 6).unwrap();
        }
        let flags = if is_interrupted { "--resume" } else { "--checkpoint-every 2" };
        assert!(complete(folder.start(&model, flags), 20).unwrap_err().is_broken_requirement());
        assert_eq!(folder.store(), "2.ckpt 4.ckpt 6.diverged");
    }
}

#[test]
fn a_program_can_reject_the_state_that_stopped_its_model() {
    for (first_unsound, before, after) in
        [(6, "2.ckpt 4.ckpt 6.ckpt", "2.ckpt 4.ckpt 6.diverged"), (7, "4.ckpt 6.ckpt", "4.ckpt 6.ckpt")]
    {
        let (folder, model) = (Folder::new(), Model::new(Grid::new([3])));
        model.stop_when(model.step().ge(first_unsound));
        let mut run = folder.start(&model, "--checkpoint-every 2");
        assert_eq!((run.advance_to(20).unwrap(), folder.store().as_str()), (Stop::Condition, before));
        assert_eq!(run.reject_state("it has diverged").exit_status(), 1);
        assert_eq!(folder.store(), after);
    }
}

#[test]
fn a_program_sees_a_state_and_flushes_before_it_is_saved() {
    let (folder, mut flushes) = (Folder::new(), Vec::new());
    let mut run = folder.start(&sinking(), "--checkpoint-every 2");
    run.advance_to_flushing(6, |simulation| {
        flushes.push(simulation.step());
        Ok(())
    })
    .unwrap();
    assert_eq!((flushes, folder.store()), (vec![2, 4], "2.ckpt 4.ckpt".to_owned()));
}

#[test]
fn a_model_that_has_stopped_goes_on_only_with_another_parameter() {
    let ending_at = |limit: i64| {
        let model = Model::new(Grid::new([3]));
        model.stop_when((model.step() + 1).ge(model.parameter("limit", limit)));
        let _ = model.parameter("gain", 1.0);
        model
    };
    let folder = Folder::new();
    let mut run = folder.start(&ending_at(5), "--checkpoint-every 5");
    assert!(!run.is_resumed());
    run.simulation().set("gain", 2.0).unwrap();
    assert_eq!(complete(run, 100).unwrap(), (Stop::Condition, 5));

    for limit in [5, 9, 9] {
        let mut run = folder.start(&ending_at(limit), "--checkpoint-every 5 --resume");
        assert!(run.is_resumed() && run.continues_output());
        assert_eq!(run.simulation().get::<f64>("gain").unwrap(), 2.0);
        assert_eq!(complete(run, 100).unwrap(), (Stop::Condition, limit as u64));
    }
}
