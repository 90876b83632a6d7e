//! Compilers, drivers and launchers that this machine lacks, and that are therefore imitated.

use std::env;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::needs::lacks;
use crate::sandbox::{Sandbox, assert_mentions, expect_status};

const JULIA: &str = "julia --width 16 --height 8 --overwrite";
/// Between them, these two convert every type of lane, and divide and take roots in f32.
const SOBEL: &str = "sobel image.pgm";
const LANDSLIDE: &str = "landslide --dem hillside.asc --source scar.geojson --steps 5 --precision f32";

fn digest(command: &mut Command) -> Value {
    expect_status(command.arg("--json"), 0).json()["digest"].take()
}

fn assert_bits_are_kept(sandbox: &Sandbox, models: &[&str], device: &str, (variable, value): (&str, &str)) {
    let pixels = (0..70 * 9_u32).map(|pixel| ((pixel * pixel) >> 3) as u8);
    sandbox.write("image.pgm", b"P5 70 9 255\n".iter().copied().chain(pixels).collect::<Vec<_>>());
    for model in models {
        let on = |device: &str| sandbox.command(&format!("{model} --overwrite --device {device}"));
        assert_eq!(digest(on(device).env(variable, value)), digest(&mut on("reference")), "{model}");
    }
}

fn build_mock(sandbox: &Sandbox, source: &str, library: &str, flags: &[&str]) {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/command").join(source);
    expect_status(
        Command::new("cc").args(["-shared", "-fPIC", "-o"]).arg(sandbox.path(library)).arg(source).args(flags),
        0,
    );
}

/// Unless `GRIDLARK_GCC_8` names the real one, the system's gcc poses as it. Clang cannot, since its headers use what gcc 8 lacks.
#[test]
fn gcc_8_gives_the_same_bits() {
    let is_clang = expect_status(Command::new("cc").arg("--version"), 0).stdout.contains("clang");
    let imitation = "cc -U__GNUC__ -D__GNUC__=8 -D__builtin_convertvector=not_before_gcc_9";
    if lacks("gcc", !is_clang || env::var_os("GRIDLARK_GCC_8").is_some()) {
        return;
    }
    let compiler = env::var("GRIDLARK_GCC_8").unwrap_or(imitation.to_owned());
    assert_bits_are_kept(&Sandbox::with_hillside(), &[SOBEL, LANDSLIDE, "lu --steps 1"], "cpu", ("CC", &compiler));
}

#[test]
fn opencl_without_exact_division_in_f32_gives_the_same_bits() {
    let sandbox = Sandbox::with_hillside();
    if lacks("OpenCL", sandbox.run("devices", 0).stdout.contains("opencl:0")) {
        return;
    }
    build_mock(&sandbox, "mock_opencl.c", "mock.so", &["-Wl,--no-as-needed", "-l:libOpenCL.so.1", "-ldl"]);
    assert_bits_are_kept(
        &sandbox,
        &[SOBEL, LANDSLIDE],
        "opencl",
        ("OPENCL_DYLIB_PATH", sandbox.path("mock.so").to_str().unwrap()),
    );
}

struct MockCuda(Sandbox);

impl MockCuda {
    /// `None` without an NVRTC for a driver of this version.
    fn new(version: &str) -> Option<Self> {
        let mock = Self(Sandbox::new());
        build_mock(&mock.0, "mock_cuda.c", "libcuda.so", &[]);
        let list = expect_status(&mut mock.command("c", version, "devices --json"), 0).json();
        (!lacks(&format!("an NVRTC for the driver {version}"), list["devices"][0]["name"] == "cuda:0")).then_some(mock)
    }

    fn command(&self, gpus: &str, version: &str, arguments: &str) -> Command {
        let usual = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let folders = env::join_paths([self.0.path("")].into_iter().chain(env::split_paths(&usual))).unwrap();
        let mut command = self.0.command(arguments);
        command.env("LD_LIBRARY_PATH", folders).env("MOCK_GPUS", gpus).env("MOCK_CUDA_VERSION", version);
        // A real GPU must not come in by way of OpenCL.
        command.env("OCL_ICD_VENDORS", self.0.path("none")).env_remove("OCL_ICD_FILENAMES");
        command
    }
}

#[test]
fn auto_weighs_a_gpus_speed_in_f64_and_its_display() {
    let Some(mock) = MockCuda::new("13000") else { return };
    for (gpus, flags, chosen) in
        [("c", "", "cuda:0"), ("g", "", "cpu"), ("g", "--precision f32", "cuda:0"), ("gdc", "", "cuda:2")]
    {
        let printed = expect_status(&mut mock.command(gpus, "13000", &format!("explain julia {flags}")), 0);
        assert_mentions(&printed.stderr, &[&format!(" {chosen} (")]);
    }
    let list = expect_status(&mut mock.command("gd", "13000", "devices"), 0).stdout;
    assert_mentions(&list, &["cuda:0: it is slower than the processor in f64", "cuda:1: it drives a display"]);
}

/// It is found out only once the model has been planned.
#[test]
fn a_gpu_that_does_not_open_is_passed_over_unless_it_was_named() {
    let Some(mock) = MockCuda::new("13000") else { return };
    let run = |flags: &str, status| expect_status(&mut mock.command("b", "13000", &format!("{JULIA} {flags}")), status);
    assert_mentions(&run("", 0).stderr, &["cannot open cuda:0", "Running on cpu"]);
    assert_mentions(&run("--device cuda", 2).stderr, &["cannot open cuda:0"]);
}

/// The run then unloads its kernels, and the driver aborts if that waits for the whole context.
#[test]
fn a_displays_time_limit_is_explained() {
    let Some(mock) = MockCuda::new("13000") else { return };
    assert_mentions(&expect_status(&mut mock.command("d", "13000", JULIA), 1).stderr, &["drives a display", "`cpu`"]);
}

/// The tests' own NVRTC 13 comes first on the path, and NVRTC 11 is found where pip put it.
#[test]
fn an_old_driver_gets_an_old_nvrtc_which_compiles_sweeps() {
    let Some(mock) = MockCuda::new("11080") else { return };
    let mut command = mock.command("c", "11080", "precompile lu --class S --device cuda");
    assert_mentions(&expect_status(&mut command, 0).stderr, &["Compiling for cuda:0"]);
}

/// The variables are those of `srun -n 4 --mpi=pmix --pty`. Without `mpicc`, a command that looks for its peers fails.
#[test]
fn a_command_typed_into_sruns_shell_runs_alone() {
    let sandbox = Sandbox::new();
    let status_in = |task: &[&str]| {
        let script = format!("SLURM_TASK_PID=$$ \"$GRIDLARK\" {JULIA} --device reference; exit $?");
        sandbox.write("script", &script);
        let on_terminal = "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";
        let mut command = Command::new("python3");
        command.args(["-c", on_terminal]).args(task).current_dir(sandbox.path(""));
        command.env("GRIDLARK", env!("CARGO_BIN_EXE_gridlark")).env("MPICC", "none").env("GRIDLARK_CACHE", "cache");
        command.env("SLURM_PROCID", "0").env("SLURM_STEP_NUM_TASKS", "4").env("SLURM_PTY_PORT", "1");
        command.env("PMIX_NAMESPACE", "slurm.pmix.7.0").env("PMIX_RANK", "0").output().unwrap().status.code()
    };
    assert_eq!(status_in(&["bash", "--norc", "-i", "script"]), Some(0));
    assert_eq!(status_in(&["bash", "script"]), Some(2));
}

/// To Open MPI, a process that another launcher started is on its own.
#[test]
fn launchers_that_give_no_count_never_start_separate_runs() {
    let sandbox = Sandbox::new();
    if sandbox.on_ranks(1, "").is_none() {
        return;
    }
    for (settings, status) in [
        ("PMIX_RANK=0", 0),
        ("PALS_RANKID=0 PALS_LOCAL_SIZE=2", 2),
        ("PMI_ID=1 MPI_LOCALRANKID=0 MPI_LOCALNRANKS=1", 2),
    ] {
        let mut command = sandbox.command(&format!("{JULIA} --device reference"));
        command.env("OMPI_MCA_ess_singleton_isolated", "1").env("OMPI_MCA_pml", "ob1").env("OMPI_MCA_btl", "self");
        let printed = expect_status(command.envs(settings.split(' ').filter_map(|it| it.split_once('='))), status);
        assert_eq!(printed.stderr.contains("each would run the whole grid"), status != 0, "{settings}");
    }
}
