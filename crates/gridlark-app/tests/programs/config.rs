//! Runs that start from plain settings, with no command line.

use std::num::NonZeroU64;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs, thread};

use gridlark::prelude::*;
use gridlark_app::{Case, Every, Format, Resume, Run, RunConfig};

fn start(out: &Path, change: impl FnOnce(&mut RunConfig)) -> Run {
    let model = Model::new(Grid::new([3]));
    let u = model.state("u", model.position::<1>()[0]);
    // It stays finite, however long a signal takes to arrive.
    model.update(u, 1.0 - u);
    let mut config = RunConfig::default();
    (config.devices.names, config.out, config.quiet) = ("reference".to_owned(), out.to_owned(), true);
    change(&mut config);
    Run::start(Case::new("flipping").fields(&["u"]), &model, &config).unwrap()
}

#[test]
fn a_run_saves_and_resumes_as_its_settings_say_and_keeps_what_it_replaces() {
    let folder = tempfile::tempdir().unwrap();
    let mut first = start(folder.path(), |config| {
        (config.save.every, config.save.format) = (Some(Every::Steps(1)), Some(vec![Format::Npy]));
        config.checkpoints.every = NonZeroU64::new(2);
    });
    first.advance_to(3).unwrap();
    drop(first);
    assert!(folder.path().join("npy/u_00000002.npy").is_file());

    let mut second = start(folder.path(), |config| config.checkpoints.resume = Some(Resume::Newest));
    assert!(second.continues_output() && second.simulation().step() == 2);
    // Nothing says that the same program is behind both runs.
    assert!(fs::exists(folder.path().join("earlier-1")).unwrap());
}

/// Handlers belong to the process, so the test runs itself again.
#[test]
fn signals_are_left_alone_unless_the_settings_ask() {
    const HANDLES: &str = "GRIDLARK_TEST_HANDLES_SIGNALS";
    if let Some(handles) = env::var_os(HANDLES) {
        let mut run = start("out".as_ref(), |config| config.handle_signals = handles == "true");
        signal_hook::low_level::raise(libc::SIGTERM).unwrap();
        return assert!(run.advance_to(u64::MAX).unwrap_err().is_interruption());
    }
    let test = thread::current().name().unwrap().to_owned();
    let end = |handles: bool| {
        let (folder, mut child) = (tempfile::tempdir().unwrap(), Command::new(env::current_exe().unwrap()));
        child.args([&test, "--exact"]).env(HANDLES, handles.to_string()).current_dir(&folder);
        let status = child.output().unwrap().status;
        (status.signal(), status.code(), folder.path().join("out/checkpoints").is_dir())
    };
    assert_eq!([false, true].map(end), [(Some(libc::SIGTERM), None, false), (None, Some(0), true)]);
}
