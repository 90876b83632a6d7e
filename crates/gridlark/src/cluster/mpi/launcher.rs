//! What the program that started this process says about the job.

use std::ffi::c_int;
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, fs};

use super::slurm::{self, StepTask, Variables};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::cluster) struct Launcher {
    pub name: &'static str,
    pub rank: usize,
    /// Not every launcher says.
    pub count: Option<usize>,
    /// Whether there are certainly other processes. Without a count, the first rank may have to ask MPI.
    pub has_peers: bool,
    /// How Debian calls the compiler wrapper of its MPI, where several are installed.
    pub wrapper: &'static str,
}

/// The variables that a launcher sets. An empty name stands for one that it lacks.
struct Convention {
    name: &'static str,
    /// It must be set, like `rank`.
    mark: &'static str,
    rank: &'static str,
    count: &'static str,
    count_on_machine: &'static str,
    wrapper: &'static str,
}

impl Convention {
    const fn new(name: &'static str, rank: &'static str, count: &'static str) -> Self {
        Self { name, mark: rank, rank, count, count_on_machine: "", wrapper: "mpicc" }
    }

    const fn of_mpich(rank: &'static str, count: &'static str) -> Self {
        Self {
            mark: "MPI_LOCALRANKID",
            count_on_machine: "MPI_LOCALNRANKS",
            wrapper: "mpicc.mpich",
            ..Self::new("MPICH's mpiexec", rank, count)
        }
    }
}

/// The first that is found counts. Any launcher may run inside a scheduler's job, so those come last.
const CONVENTIONS: [Convention; 11] = [
    Convention {
        wrapper: "mpicc.openmpi",
        ..Convention::new("Open MPI's mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE")
    },
    // With `-pmi-port`.
    Convention::of_mpich("PMI_ID", ""),
    Convention::of_mpich("PMI_RANK", "PMI_SIZE"),
    Convention::new("MVAPICH's mpirun_rsh", "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    Convention { count_on_machine: "PALS_LOCAL_SIZE", ..Convention::new("Cray's mpiexec", "PALS_RANKID", "PMI_SIZE") },
    Convention::new("Cray's aprun", "ALPS_APP_PE", "PMI_SIZE"),
    Convention::new("a PMI launcher", "PMI_RANK", "PMI_SIZE"),
    Convention { mark: "PMI_PORT", ..Convention::new("a PMI launcher", "PMI_ID", "") },
    Convention::new("a PMIx launcher", "PMIX_RANK", ""),
    Convention::new("Flux", "FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    // `SLURM_NTASKS` would not do, since a batch script has it too.
    Convention { mark: slurm::COUNT, ..Convention::new("srun", slurm::RANK, slurm::COUNT) },
];

impl Launcher {
    /// `None` if the process is on its own, or if `GRIDLARK_MPI` is `off`.
    pub fn find() -> Option<Self> {
        static FOUND: LazyLock<Option<Launcher>> = LazyLock::new(|| {
            let variables = first_variables();
            let task = StepTask::find(&variables);
            Launcher::recognise(variables, task)
        });
        FOUND.filter(|_| env::var_os("GRIDLARK_MPI").is_none_or(|setting| setting != "off"))
    }

    fn recognise(mut variables: Variables, task: StepTask) -> Option<Self> {
        slurm::remove_misleading(&mut variables, task);
        let number = |name: &str| variables.get(name)?.parse::<usize>().ok();
        let found = CONVENTIONS.iter().filter(|it| variables.contains_key(it.mark)).find_map(|it| {
            let (rank, count) = (number(it.rank)?, number(it.count));
            let has_peers = rank > 0 || count.or(number(it.count_on_machine)).is_some_and(|count| count > 1);
            Some(Self { name: it.name, rank, count, has_peers, wrapper: it.wrapper })
        });
        found.filter(|launcher| launcher.has_peers || launcher.count.is_none())
    }

    /// Whether MPI, which has made this process one of `count`, knows of the same job. A first rank that knows of no
    /// peers accepts a job of one. If it has peers after all, they refuse theirs.
    pub fn agrees_with(&self, count: usize) -> bool {
        self.count.map_or(self.rank.max(self.has_peers.into()) < count, |launched| launched == count)
    }

    /// Asks a PMI launcher to end the job. It takes no notice of a process that exits before it has joined, and the
    /// others would wait for ever.
    pub fn abort(status: u8) {
        let request = format!("cmd=abort exitcode={status}\n");
        if let (Ok(address), Ok(id)) = (env::var("PMI_PORT"), env::var("PMI_ID")) {
            // If the launcher does not answer, there is nobody else to ask.
            let _ = send_to_port(&address, &id, &request);
        } else if let Some(socket) = env::var("PMI_FD").ok().and_then(|number| number.parse::<c_int>().ok()) {
            // SAFETY: the call only reads the request, and fails on anything but a socket.
            unsafe { libc::send(socket, request.as_ptr().cast(), request.len(), libc::MSG_NOSIGNAL) };
        }
    }
}

/// The launcher takes requests only from a process that has introduced itself.
fn send_to_port(address: &str, id: &str, request: &str) -> io::Result<()> {
    let mut socket = TcpStream::connect(address)?;
    socket.set_read_timeout(Some(Duration::from_secs(2)))?;
    socket.write_all(format!("cmd=initack pmiid={id}\n").as_bytes())?;
    socket.read_exact(&mut [0])?;
    socket.write_all(request.as_bytes())?;
    // Closing a socket with unread replies would discard the request.
    io::copy(&mut socket, &mut io::sink()).map(drop)
}

/// MPI sets some of the variables itself when it starts without a launcher, so the first environment counts.
fn first_variables() -> Variables {
    let first = fs::read("/proc/self/environ").map(|first| parse(String::from_utf8_lossy(&first).split('\0')));
    let present = env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    first.unwrap_or_else(|_| present.collect())
}

/// Each is `NAME=VALUE`.
fn parse<'a>(settings: impl Iterator<Item = &'a str>) -> Variables {
    settings.filter_map(|it| it.split_once('=')).map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const STEP: &str = "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4";
    /// What `srun` adds for each kind of `--mpi`.
    const PLUGINS: [&str; 4] = [
        "",
        "PMI_JOBID=3.0 PMI_RANK=0 PMI_SIZE=4",
        "PMIX_NAMESPACE=slurm.pmix.3.0 PMIX_RANK=0",
        "PMI_JOBID=3 PMI_RANK=0 PMI_SIZE=4 PALS_RANKID=0",
    ];

    fn launcher(text: &str, task: StepTask) -> Option<Launcher> {
        Launcher::recognise(parse(text.split(' ')), task)
    }

    fn found(text: &str, task: StepTask) -> Option<(&'static str, usize, Option<usize>)> {
        launcher(text, task).map(|it| (it.name, it.rank, it.count))
    }

    #[test]
    fn launchers_are_told_apart_even_inside_a_step() {
        for (text, expected) in [
            ("OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8 PMIX_RANK=5", ("Open MPI's mpirun", 5, Some(8))),
            ("PMI_RANK=3 MPI_LOCALRANKID=1 PMI_SIZE=4", ("MPICH's mpiexec", 3, Some(4))),
            ("PMI_RANK=0 MPI_LOCALRANKID=0 PMI_SIZE=4", ("MPICH's mpiexec", 0, Some(4))),
            ("PMI_ID=3 PMI_PORT=node:1 MPI_LOCALRANKID=1", ("MPICH's mpiexec", 3, None)),
            ("PMI_ID=3 PMI_PORT=node:1", ("a PMI launcher", 3, None)),
            ("PMI_RANK=1 PMI_SIZE=2", ("a PMI launcher", 1, Some(2))),
            ("MV2_COMM_WORLD_RANK=1 MV2_COMM_WORLD_SIZE=2", ("MVAPICH's mpirun_rsh", 1, Some(2))),
            ("PALS_RANKID=2", ("Cray's mpiexec", 2, None)),
            ("ALPS_APP_PE=2", ("Cray's aprun", 2, None)),
            ("FLUX_TASK_RANK=0 FLUX_JOB_SIZE=3", ("Flux", 0, Some(3))),
            ("PMIX_NAMESPACE=prterun-node-7@1 PMIX_RANK=0", ("a PMIx launcher", 0, None)),
        ] {
            for outer in ["", STEP, "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1"] {
                for task in [StepTask::OneOfAll, StepTask::Only] {
                    assert_eq!(found(&format!("{outer} {text}"), task), Some(expected), "{outer} {text}");
                }
            }
        }
        for alone in ["", "SLURM_PROCID=0 SLURM_NTASKS=64", "PMI_RANK=0 PMI_SIZE=1", "PMI_ID=0"] {
            assert_eq!(found(alone, StepTask::OneOfAll), None, "{alone}");
        }
    }

    #[test]
    fn a_step_is_a_job_only_if_all_its_tasks_run_the_command() {
        for plugin in PLUGINS {
            let text = format!("{STEP} {plugin}");
            assert_eq!(found(&text, StepTask::OneOfAll), Some(("srun", 0, Some(4))), "{text}");
            assert_eq!(found(&text, StepTask::Only), None, "{text}");
            assert_eq!(found(&text.replace("=4", "=1"), StepTask::OneOfAll), None, "{text}");
        }
        // A second `srun` may use another plugin than the one that started the shell.
        for plugin in PLUGINS.map(|plugin| plugin.replace("=4", "=1")) {
            let text = format!("SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 {plugin}");
            assert_eq!(found(&text, StepTask::OneOfAll), Some(("srun", 1, Some(2))), "{text}");
        }
    }

    #[test]
    fn without_a_count_only_a_first_rank_may_be_alone() {
        let may_be_alone = |text| launcher(text, StepTask::OneOfAll).unwrap().agrees_with(1);
        assert!(may_be_alone("PMIX_RANK=0") && may_be_alone("PALS_RANKID=0 PALS_LOCAL_SIZE=1"));
        assert!(!may_be_alone("PMIX_RANK=1") && !may_be_alone("PALS_RANKID=0 PALS_LOCAL_SIZE=2"));
        assert!(!may_be_alone("PMI_ID=0 MPI_LOCALRANKID=0 MPI_LOCALNRANKS=2"));
        assert!(launcher("PMIX_RANK=0", StepTask::OneOfAll).unwrap().agrees_with(5));
    }
}
