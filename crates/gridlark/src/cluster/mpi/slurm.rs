//! Whether the variables of a Slurm step describe this process.
//!
//! They are inherited, so a command has them too if it is typed into `srun -n 4 --pty bash`, or if its batch script was
//! submitted from there. No other task runs that command, and MPI would wait for them for ever. `SLURM_PTY_PORT` does
//! not settle the matter, since the tasks of a second `srun` in that shell inherit it in turn.

use std::collections::HashMap;
use std::fs;

use itertools::Itertools;

/// Those of the environment, by name.
pub(super) type Variables = HashMap<String, String>;

pub(super) const RANK: &str = "SLURM_PROCID";
pub(super) const COUNT: &str = "SLURM_STEP_NUM_TASKS";

/// The process that Slurm started, and from which this one descends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StepTask {
    /// All tasks of its step run the same commands.
    OneOfAll,
    /// No other task runs its commands.
    Only,
}

/// What Linux shows of a process.
#[derive(Clone, Debug, Default)]
struct Process {
    id: u32,
    parent: u32,
    group: u32,
    has_terminal: bool,
    command: Vec<String>,
}

impl StepTask {
    pub fn find(variables: &Variables) -> Self {
        let Some(id) = variables.get("SLURM_TASK_PID").filter(|_| variables.contains_key(COUNT)) else {
            return Self::OneOfAll;
        };
        let task = Process::read(id);
        let parent = task.as_ref().and_then(|task| Process::read(&task.parent.to_string()));
        let own = Process::read("self").unwrap_or_default();
        Self::judge(&own, task.as_ref(), parent.as_ref(), variables.contains_key("SLURM_PTY_PORT"))
    }

    /// `parent` is that of the task. A container may hide both.
    fn judge(own: &Process, task: Option<&Process>, parent: Option<&Process>, has_pty_port: bool) -> Self {
        // Slurm's daemon calls itself `slurmstepd: [JOB.STEP]`.
        let is_batch_script = parent.is_some_and(|it| it.command.iter().any(|word| word.contains(".batch]")));
        // An interactive shell gives each command a process group, and has no script among its arguments.
        let is_interactive = |task: &Process| {
            let has_script = task.command.iter().skip(1).any(|word| !word.starts_with('-'));
            task.has_terminal && task.id != own.id && (task.group != own.group || !has_script)
        };
        let is_typed = has_pty_port && task.map_or(own.has_terminal, is_interactive);
        if is_batch_script || is_typed { Self::Only } else { Self::OneOfAll }
    }
}

impl Process {
    fn read(id: &str) -> Option<Self> {
        let read = |file| Some(String::from_utf8_lossy(&fs::read(format!("/proc/{id}/{file}")).ok()?).into_owned());
        let (status, command) = (read("stat")?, read("cmdline")?);
        // The name, in brackets, may hold anything.
        let (_state, parent, group, _session, terminal) = status.rsplit_once(") ")?.1.split(' ').next_tuple()?;
        Some(Self {
            id: status.split_once(' ')?.0.parse().ok()?,
            parent: parent.parse().ok()?,
            group: group.parse().ok()?,
            has_terminal: terminal != "0",
            command: command.split_terminator('\0').map(str::to_owned).collect(),
        })
    }
}

/// Removes what `srun --mpi` has set, which would pass for another launcher inside the step. Removes the step too if it
/// does not describe this process.
pub(super) fn remove_misleading(variables: &mut Variables, task: StepTask) {
    let get = |name: &str| variables.get(name).map(String::as_str);
    let (Some(rank), Some(_)) = (get(RANK), get(COUNT)) else { return };
    // Rank 0 may be left over from the step of a shell.
    let repeats_rank = |name| get(name).is_some_and(|other| other == rank || other == "0");
    let owned = [
        ("PMIX_RANK", get("PMIX_NAMESPACE").is_some_and(|name| name.starts_with("slurm.pmix."))),
        // MPICH's mpiexec passes on `PMI_JOBID`, and may give the same rank.
        ("PMI_RANK", repeats_rank("PMI_RANK") && get("PMI_JOBID").is_some() && get("MPI_LOCALRANKID").is_none()),
        ("PALS_RANKID", repeats_rank("PALS_RANKID")),
        ("ALPS_APP_PE", repeats_rank("ALPS_APP_PE")),
        // Only the first task can have a terminal or be a batch script.
        (COUNT, task == StepTask::Only && rank == "0"),
    ];
    owned.into_iter().filter(|&(_, is_owned)| is_owned).for_each(|(name, _)| drop(variables.remove(name)));
}

#[test]
fn typed_commands_and_batch_scripts_are_told_from_tasks() {
    let process = |id, group, has_terminal, command: &str| {
        let command = command.split(' ').map(str::to_owned).collect();
        Process { id, parent: 1, group, has_terminal, command }
    };
    let [step, batch] = ["slurmstepd: [9.0]", "slurmstepd: [9.batch]"].map(|title| process(1, 1, false, title));
    for (case, [id, group], has_terminal, task, parent, expected) in [
        ("typed", [11, 11], true, "bash --rcfile rc", &step, StepTask::Only),
        ("typed inside $( )", [11, 10], true, "bash -l", &step, StepTask::Only),
        ("srun --pty gridlark", [10, 10], true, "gridlark", &step, StepTask::OneOfAll),
        ("srun --pty script", [11, 10], true, "sh script", &step, StepTask::OneOfAll),
        ("a second srun", [10, 10], false, "gridlark", &step, StepTask::OneOfAll),
        ("a second srun, of a wrapper", [11, 11], false, "wrapper", &step, StepTask::OneOfAll),
        ("sbatch", [11, 10], false, "sh slurm_script", &batch, StepTask::Only),
    ] {
        let (own, task) = (process(id, group, has_terminal, "gridlark"), process(10, 10, has_terminal, task));
        assert_eq!(StepTask::judge(&own, Some(&task), Some(parent), true), expected, "{case}");
    }
    let in_container = |has_terminal| StepTask::judge(&process(2, 2, has_terminal, "gridlark"), None, None, true);
    assert_eq!([true, false].map(in_container), [StepTask::Only, StepTask::OneOfAll]);
}
