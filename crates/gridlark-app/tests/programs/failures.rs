//! A disk that takes no more. To a writer, a limit on the size of files is just like one that has filled.

use std::os::unix::fs::symlink;
use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use crate::sandbox::{Sandbox, assert_says, expect_status};

const ENDLESS: &str = "--every 1 --steps 1000000000";

/// Two ranks, of which the second starts in the folder `elsewhere`.
fn ranks_apart(sandbox: &Sandbox, flags: &str) -> Option<Command> {
    let mut mpirun = crate::mpi::mpirun(2)?;
    mpirun.args(["sh", "-c", r#"[ "$OMPI_COMM_WORLD_RANK" = 1 ] && cd elsewhere; exec "$0" "$@""#]);
    Some(sandbox.under(mpirun, &format!("--device cpu --threads 1 --axes 1 {flags}")))
}

#[test]
fn a_run_that_blows_up_fails_and_its_files_hold_only_numbers() {
    let sandbox = Sandbox::new();
    let stderr = sandbox.run("--factor 1e70 --every 1 --checkpoint-every 2 --out out", 1);
    assert_says(&stderr, "error: step 5: `u` turns infinite at (0, 0)\n  --> ");
    assert_eq!(
        (sandbox.steps("out/diagnostics.csv"), &sandbox.legs("out")[0]["outcome"]),
        (vec![0, 1, 2, 3, 4], &"failed".into())
    );
    assert_eq!(sandbox.names("out/checkpoints"), ["step-000000002.ckpt", "step-000000004.ckpt"]);
}

#[test]
fn the_warnings_of_a_model_are_printed() {
    assert_says(&Sandbox::new().run("--marked 7", 0), "warning: this test of an index holds at no point");
}

#[test]
fn a_full_disk_ends_the_run_and_leaves_the_earlier_snapshots_whole() {
    let sandbox = Sandbox::new();
    for (format, blocks, file) in [("netcdf", 9, "fields.nc"), ("vtk", 4, "fields.pvd"), ("gif", 80, "u.gif")] {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!(r#"trap '' XFSZ; ulimit -f {blocks}; exec "$0" "$@""#)]);
        let flags = format!("--device reference {ENDLESS} --format {format} --out {format}");
        let stderr = expect_status(sandbox.under(shell, &flags), 1);
        // The plot is drawn again every two seconds, so on a slow machine it can be the first to outgrow the limit.
        let file = if stderr.contains("diagnostics.svg") { "diagnostics.svg" } else { file };
        assert_says(&stderr, &format!("error: cannot write {format}/{file}: File too large"));
        assert_eq!(sandbox.legs(format)[0]["outcome"], "failed");
        assert!(sandbox.names(format).iter().all(|name| !name.ends_with(".tmp")));
    }
    sandbox.read_in_python(&[["series", "netcdf"], ["series", "vtk"], ["frames", "gif"]]);
}

#[test]
fn a_failure_on_one_rank_ends_them_all_with_its_reason() {
    let sandbox = Sandbox::new();
    let link = sandbox.path("elsewhere/gridlark-out");
    fs::create_dir(sandbox.path("elsewhere")).and_then(|()| symlink("../gridlark-out", &link)).unwrap();
    let Some(command) = ranks_apart(&sandbox, &format!("{ENDLESS} --format npy")) else { return };
    let stderr = thread::scope(|scope| {
        let job = scope.spawn(|| expect_status(command, 1));
        while sandbox.steps("gridlark-out/diagnostics.csv").len() < 2 && !job.is_finished() {
            thread::sleep(Duration::from_millis(2));
        }
        fs::remove_file(link).unwrap();
        job.join().unwrap()
    });
    let failed = sandbox.steps("gridlark-out/diagnostics.csv").len();
    let reason = format!("error: rank 1: cannot write gridlark-out/npy/u_{failed:08}.npy");
    assert_eq!(stderr.matches(&reason).count(), 1, "{stderr}");
    assert_eq!(sandbox.names("gridlark-out/npy"), Vec::from_iter((0..failed).map(|step| format!("u_{step:08}.npy"))));
}

/// The second rank sees all that a killed run would leave on its own disk, or that it may remember of an earlier run.
#[test]
fn ranks_that_do_not_see_the_same_files_are_refused() {
    for format in ["npy", "netcdf"] {
        let sandbox = Sandbox::new();
        sandbox.run(&format!("--axes 1 --format {format} --out elsewhere/gridlark-out"), 0);
        sandbox.write("elsewhere/gridlark-out/.gridlark.lock", "");
        let before = sandbox.files("elsewhere");
        let Some(command) = ranks_apart(&sandbox, &format!("--format {format}")) else { return };
        let stderr = expect_status(command, 2);
        assert_says(&stderr, "error: rank 1: gridlark-out must be on a file system that all ranks share");
        assert!(sandbox.files("elsewhere") == before);
    }
}
