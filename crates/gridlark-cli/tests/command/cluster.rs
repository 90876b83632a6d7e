//! Several devices and several ranks give what one gives.

use std::fs;

use crate::needs::lacks;
use crate::sandbox::{Sandbox, assert_mentions, expect_status};

/// The values of one array in a VTK file.
fn array(file: &str, name: &str) -> Vec<String> {
    let mut lines = file.lines().skip_while(|line| !line.starts_with(&format!("{name} 1")));
    let count = lines.next().unwrap().split_whitespace().nth(2).unwrap().parse().unwrap();
    lines.take(count).map(str::to_owned).collect()
}

#[test]
fn ranks_print_once_and_write_one_data_set() {
    let sandbox = Sandbox::with_deck("visit_frequency=12");
    let alone = sandbox.run("hydro --device reference --out alone --json", 0).json();
    let Some(mut command) = sandbox.on_ranks(2, "hydro --device cpu --blocks 1x2 --out shared --json --profile") else {
        return;
    };
    let printed = expect_status(&mut command, 0);
    let report = printed.json();
    assert_eq!((&report["digest"], &report["results"]), (&alone["digest"], &alone["results"]));
    assert_eq!((&report["ranks"], &report["blocks"]), (&2.into(), &2.into()));
    assert_eq!(printed.stderr.matches("Reading clover.in").count(), 1);
    assert_mentions(&printed.stderr, &["Running on 2 ranks", "Cut into 1x2 blocks of 8×3 cells"]);
    assert_mentions(&report["profile"].to_string(), &["halos/pack", "halos/wait", "meetings/wait"]);

    let picture = |folder: &str| fs::read(sandbox.path(folder).join("density.png")).unwrap();
    assert_eq!(picture("shared"), picture("alone"));
    let steps = |folder: &str| sandbox.read(&format!("{folder}/clover.out")).matches(" control ").count();
    assert_eq!((steps("shared"), steps("alone")), (12, 12));
    let files = ["00000.00001.00000", "00001.00001.00000", "00000.00001.00012", "00001.00001.00012"];
    let index = files.iter().fold("!NBLOCKS     2\n".to_owned(), |index, file| format!("{index}clover.{file}.vtk\n"));
    assert_eq!(sandbox.read("shared/clover.visit"), index);
    let [whole, low, high] = [("alone", 2), ("shared", 2), ("shared", 3)]
        .map(|(folder, file)| sandbox.read(&format!("{folder}/clover.{}.vtk", files[file])));
    // Both parts have the row of nodes between them.
    for (name, repeated) in [("pressure", 0), ("y_vel", 9)] {
        assert_eq!([&array(&low, name)[..], &array(&high, name)[repeated..]].concat(), array(&whole, name), "{name}");
    }
}

#[test]
fn a_cluster_file_gives_devices_and_shares() {
    let sandbox = Sandbox::with_deck("");
    let digest = sandbox.run("hydro --device reference --json", 0).json()["digest"].take();
    fs::write(sandbox.path("own.toml"), "blocks = [1, 2]\n[[ranks]]\ndevices = ['cpu', 'cpu']\nshares = [1, 1]")
        .unwrap();
    assert_eq!(sandbox.run("hydro --cluster own.toml --threads 1 --json", 0).json()["digest"], digest);

    fs::write(sandbox.path("opencal.txt"), "6 8\n2\n192.0.2.1 1\n0 0 4\n192.0.2.1 1\n0 0 2\n").unwrap();
    assert_mentions(&sandbox.run("hydro --cluster opencal.txt", 2).stderr, &["mpirun -n 2"]);
    let has_opencl = !lacks("OpenCL", sandbox.run("devices", 0).stdout.contains("opencl:0"));
    let Some(mut command) = sandbox.on_ranks(2, "hydro --cluster opencal.txt --json").filter(|_| has_opencl) else {
        return;
    };
    let printed = expect_status(&mut command, 0);
    assert_eq!(printed.json()["digest"], digest);
    assert_mentions(&printed.stderr, &["opencl", "1x2 blocks of 8×2 to 8×4 cells"]);
}

#[test]
fn explain_plans_for_ranks_that_are_not_there() {
    let plan = Sandbox::new().run("explain heat --device cpu --ranks 64 --choose steps_per_pass=1 --json", 0).json();
    assert_eq!(plan["blocks"].to_string(), "[8,8,1]");
    assert_eq!(plan["messages"].to_string(), "[4096,4096,4096,4096]");
}

#[test]
fn precompiled_kernels_serve_machines_without_a_compiler() {
    let sandbox = Sandbox::with_deck("visit_frequency=12");
    let flags = "--device cpu --threads 1 --blocks 1x2";
    let Some(mut job) = sandbox.on_ranks(2, &format!("hydro {flags} --json")) else { return };
    let mut other_job = sandbox.on_ranks(2, &format!("hydro {flags} --precision f32")).unwrap();
    let mut precompile = sandbox.command(&format!("precompile hydro {flags} --ranks 2"));
    assert_mentions(&expect_status(precompile.env("GRIDLARK_CACHE", sandbox.path("cache")), 0).stdout, &["2 blocks"]);

    for command in [&mut job, &mut other_job] {
        command.env("GRIDLARK_CACHE", sandbox.path("cache")).env("CC", "no-such-cc").env("MPICC", "no-such-mpicc");
    }
    assert_eq!(
        expect_status(&mut job, 0).json()["digest"],
        sandbox.run("hydro --device reference --json", 0).json()["digest"]
    );
    assert_mentions(&expect_status(&mut other_job, 2).stderr, &["not precompiled", "no-such-cc"]);
}

/// Generated C names only some of gcc's headers, and a machine without AVX-512 would never miss one of the rest.
#[test]
#[cfg(target_arch = "x86_64")]
fn kernels_precompile_for_another_processor() {
    let sandbox = Sandbox::new();
    for precision in ["f64", "f32"] {
        let mut command = sandbox.command(&format!("precompile heat --device cpu --precision {precision}"));
        command.env("CC", "cc -march=skylake-avx512 -Werror=implicit-function-declaration");
        assert_mentions(&expect_status(command.env("GRIDLARK_CACHE", sandbox.path("cache")), 0).stdout, &["modules"]);
    }
}

#[test]
fn ranks_start_no_more_compilers_than_they_have_cores() {
    let sandbox = Sandbox::with_deck("");
    let Some(mut job) = sandbox.on_ranks(2, "hydro --device cpu --blocks 1x2") else { return };
    fs::write(sandbox.path("cc.sh"), "echo 1 >> changes; cc \"$@\" -O0; status=$?; echo -1 >> changes; exit $status")
        .unwrap();
    expect_status(job.env("CC", "sh cc.sh").env("GRIDLARK_CACHE", sandbox.path("cache")), 0);

    let changes: Vec<isize> = sandbox.read("changes").lines().map(|line| line.parse().unwrap()).collect();
    let most = (1..changes.len()).map(|end| changes[..end].iter().sum::<isize>()).max().unwrap();
    let cores = std::thread::available_parallelism().unwrap().get();
    assert!(most <= cores.max(2).cast_signed(), "{most} compilers on {cores} cores");
}
