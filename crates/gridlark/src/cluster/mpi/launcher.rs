//! What the program that started this process says about the job.

use std::ffi::c_int;
use std::sync::LazyLock;
use std::{env, fs};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cluster) struct Launcher {
    pub name: &'static str,
    pub rank: usize,
    /// Not every launcher says.
    pub count: Option<usize>,
    /// How Debian calls the compiler wrapper of its MPI, where several are installed.
    pub wrapper: Option<&'static str>,
}

/// The name, the variables of the rank and of the count, and the wrapper. `mpirun` may run inside a Slurm step, so it
/// comes first. `SLURM_NTASKS` would not do, since a batch script has it too.
const KNOWN: [(&str, &str, &str, Option<&str>); 5] = [
    ("Open MPI's mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", Some("mpicc.openmpi")),
    ("MPICH's mpiexec", "MPI_LOCALRANKID", "PMI_SIZE", Some("mpicc.mpich")),
    ("srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", None),
    ("a PMI launcher", "PMI_RANK", "PMI_SIZE", None),
    ("a PMIx launcher", "PMIX_RANK", "", None),
];

impl Launcher {
    /// `None` if the process is on its own, or if `GRIDLARK_MPI` is `off`.
    pub fn find() -> Option<Self> {
        // MPI sets some of the variables itself when it starts without a launcher, so the first environment counts.
        static FOUND: LazyLock<Option<Launcher>> = LazyLock::new(|| match fs::read("/proc/self/environ") {
            Ok(first) => Launcher::from_settings(String::from_utf8_lossy(&first).split('\0')),
            Err(_) => Launcher::from_variables(|name| env::var(name).ok()),
        });
        FOUND.filter(|_| env::var_os("GRIDLARK_MPI").is_none_or(|setting| setting != "off"))
    }

    /// Each is `NAME=VALUE`.
    fn from_settings<'a>(settings: impl Iterator<Item = &'a str> + Clone) -> Option<Self> {
        Self::from_variables(|name| {
            settings.clone().find_map(|it| Some(it.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        })
    }

    fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let number = |name: &str| variable(name)?.parse::<usize>().ok();
        let found = KNOWN.into_iter().find_map(|(name, rank, count, wrapper)| {
            // MPICH is known by its rank on the machine, and gives its rank in the job as PMI does.
            let rank = if rank == "MPI_LOCALRANKID" { number(rank).and(number("PMI_RANK"))? } else { number(rank)? };
            let count = if count.is_empty() { None } else { Some(number(count)?) };
            Some(Self { name, rank, count, wrapper })
        });
        found.filter(|launcher| launcher.count != Some(1))
    }

    /// Asks for the job to be ended, on the socket that a PMI launcher hands each process. Such a launcher takes no
    /// notice of a process that exits before it has joined, and the others would wait for ever.
    pub fn abort(status: u8) {
        let Some(socket) = env::var("PMI_FD").ok().and_then(|number| number.parse::<c_int>().ok()) else { return };
        let request = format!("cmd=abort exitcode={status}\n");
        // SAFETY: the call only reads the request, and fails on anything but a socket.
        unsafe { libc::send(socket, request.as_ptr().cast(), request.len(), libc::MSG_NOSIGNAL) };
    }

    /// Whether MPI, which has made this process one of `count`, knows of the same job. If the launcher gives no count,
    /// a job of one cannot be told from a mismatch.
    pub fn agrees_with(&self, count: usize) -> bool {
        self.count.map_or(self.rank.max(1) < count, |launched| launched == count)
    }
}

#[test]
fn launchers_are_told_apart_and_a_batch_script_is_none() {
    let found = |text: &str| Launcher::from_settings(text.split(' ')).map(|it| (it.name, it.rank, it.count));
    let step = "SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2";
    assert_eq!(found(step), Some(("srun", 1, Some(2))));
    let nested = format!("{step} OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8");
    assert_eq!(found(&nested), Some(("Open MPI's mpirun", 5, Some(8))));
    assert_eq!(found("PMI_RANK=3 MPI_LOCALRANKID=1 PMI_SIZE=4"), Some(("MPICH's mpiexec", 3, Some(4))));
    assert_eq!(found("PMIX_RANK=2"), Some(("a PMIx launcher", 2, None)));
    assert!(!Launcher::from_settings(["PMIX_RANK=0"].into_iter()).unwrap().agrees_with(1));
    for alone in ["", "SLURM_PROCID=0 SLURM_NTASKS=64", "PMI_RANK=0 PMI_SIZE=1"] {
        assert_eq!(found(alone), None, "{alone}");
    }
}
