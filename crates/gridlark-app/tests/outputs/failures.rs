//! A disk that takes no more. To a writer, a limit on the size of files is just like one that has filled.

use std::process::Command;

use crate::sandbox::{Sandbox, assert_says, expect_status};

const ENDLESS: &str = "--every 1 --steps 1000000000";

/// Two ranks, of which the second starts in the folder `elsewhere`.
fn ranks_apart(sandbox: &Sandbox, flags: &str) -> Option<Command> {
    let mut mpirun = crate::mpi::mpirun(2)?;
    mpirun.args(["sh", "-c", r#"[ "$OMPI_COMM_WORLD_RANK" = 1 ] && cd elsewhere; exec "$0" "$@""#]);
    Some(sandbox.under(mpirun, &format!("--device cpu --threads 1 --axes 1 --format npy {flags}")))
}

#[test]
fn a_full_disk_ends_the_run_and_leaves_the_earlier_snapshots_whole() {
    let sandbox = Sandbox::new();
    for (format, blocks, file) in [("netcdf", 9, "fields.nc"), ("vtk", 4, "fields.pvd"), ("gif", 80, "u.gif")] {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!(r#"trap '' XFSZ; ulimit -f {blocks}; exec "$0" "$@""#)]);
        let flags = format!("--device reference {ENDLESS} --format {format} --out {format}");
        let stderr = expect_status(sandbox.under(shell, &flags), 1);
        assert_says(&stderr, &format!("error: cannot write {format}/{file}: File too large"));
        assert_eq!(sandbox.legs(format)[0]["outcome"], "failed");
        assert!(sandbox.names(format).iter().all(|name| !name.ends_with(".tmp")));
    }
    sandbox.read_in_python(&[["series", "netcdf"], ["series", "vtk"], ["frames", "gif"]]);
}

#[test]
fn a_failure_on_one_rank_ends_them_all_with_its_reason() {
    let sandbox = Sandbox::new();
    sandbox.write("elsewhere/gridlark-out/.gridlark.lock", "");
    sandbox.write("elsewhere/gridlark-out/npy/u_00000002.npy.tmp/in the way", "");
    let Some(command) = ranks_apart(&sandbox, ENDLESS) else { return };
    let stderr = expect_status(command, 1);
    assert_eq!(stderr.matches("error: rank 1: cannot write gridlark-out/npy/u_00000002.npy").count(), 1, "{stderr}");
    assert_eq!(sandbox.names("gridlark-out/npy"), ["u_00000000.npy", "u_00000001.npy"]);
}

#[test]
fn ranks_that_do_not_share_the_folder_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("elsewhere/gridlark-out/notes.txt", "");
    let Some(command) = ranks_apart(&sandbox, "") else { return };
    let stderr = expect_status(command, 2);
    assert_says(&stderr, "error: rank 1: gridlark-out must be on a file system that all ranks share");
}
