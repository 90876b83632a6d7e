//! From the settings of a run to the devices that can do the work, and the choices that suit them.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use gridlark::{Choices, Cluster, ClusterLayout, Device, Error, Model, Precision, Ranks, Result, Shares};

use crate::{Console, cluster_file};

pub(crate) const AUTOMATIC: &str = "auto";

/// Where to run, and how to share the grid.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DeviceConfig {
    /// The devices of each rank, parted by commas, as `--device` takes them. The default is `auto`.
    pub names: String,
    /// The threads of each `cpu` device, in place of one for each of this rank's cores.
    pub threads: Option<usize>,
    /// Each device's share of the grid.
    pub shares: Option<Shares>,
    /// The blocks along each axis.
    pub blocks: Option<Vec<usize>>,
    /// A file that gives the names, the shares and the blocks, in place of those above.
    pub cluster: Option<PathBuf>,
    /// The processes that share the grid, in place of all that a launcher started.
    pub ranks: Option<Ranks>,
}

impl Default for DeviceConfig {
    fn default() -> Self {
        Self { names: AUTOMATIC.to_owned(), threads: None, shares: None, blocks: None, cluster: None, ranks: None }
    }
}

impl DeviceConfig {
    /// Does `work` on the devices, announcing it with `activity`, such as "Running on". Collective.
    pub(crate) fn select<T>(
        &self,
        activity: &str,
        precision: Precision,
        console: Console,
        mut work: impl FnMut(&Cluster) -> Result<T>,
    ) -> crate::Result<(Cluster, T)> {
        let (ranks, layout) = (self.ranks.clone().map_or_else(|| join_world(console), Ok)?, self.layout(precision)?);
        if self.threads.is_none() {
            ranks.pin_this_thread();
        }
        let is_automatic = layout.devices == [AUTOMATIC];
        let mut attempt = |cluster: Cluster| {
            let reason = if is_automatic { ", chosen by `--device auto`" } else { "" };
            console.note(format_args!("{activity} {cluster}{reason}"));
            cluster.devices()[0].warnings().into_iter().for_each(|warning| console.warn(warning));
            work(&cluster).map(|outcome| (cluster, outcome))
        };
        // Ranks that each fell back on a device of their own choosing would not stay in step.
        let may_fall_back = is_automatic && ranks.count() == 1 && self.shares.is_none() && layout.blocks.is_none();
        let (cluster, outcome) = match may_fall_back {
            true => try_in_turn(&layout, console, attempt)?,
            false => attempt(Cluster::open(&ranks, &layout)?)?,
        };
        if ranks.all(self.threads.is_some() && cluster.devices().iter().all(|device| !device.name().starts_with("cpu")))
        {
            let name = cluster.devices()[0].name();
            console.warn(format_args!("`--threads` has no effect on {name}; it applies to `--device cpu`"));
        }
        Ok((cluster, outcome))
    }

    /// Whether all the devices are GPUs. It opens them, and leaves any failure for the work on them to report. Collective.
    #[doc(hidden)]
    pub fn are_gpus(&self) -> bool {
        let selected = self.select("", Precision::F32, Console { json: false, quiet: true }, |_| Ok(()));
        selected.is_ok_and(|(cluster, ())| has_only_gpus(&cluster))
    }

    #[doc(hidden)]
    pub fn layout(&self, precision: Precision) -> crate::Result<ClusterLayout> {
        let mut layout = ClusterLayout::default();
        match &self.cluster {
            Some(path) => layout = cluster_file::read(path)?,
            None => {
                layout.devices = vec![self.names.clone()];
                layout.shares = self.shares.clone().unwrap_or_default();
                layout.blocks = self.blocks.clone();
            }
        }
        (layout.threads, layout.opens_in_background) = (self.threads, true);
        layout.is_single_precision = precision == Precision::F32;
        Ok(layout)
    }
}

/// MPI waits without limit for the other ranks, and a script may have started the command on only some of them.
fn join_world(console: Console) -> Result<Ranks> {
    const PATIENCE: Duration = Duration::from_secs(30);
    let (_joining, joined) = mpsc::channel::<()>();
    if Ranks::launched_rank().is_some() {
        thread::spawn(move || {
            if joined.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                console.note("Waiting for the launcher's other processes. To run without them, set GRIDLARK_MPI=off");
            }
        });
    }
    Ranks::world()
}

/// Goes through the devices from best to worst, and says why it passes over any.
fn try_in_turn<T>(
    layout: &ClusterLayout,
    console: Console,
    mut attempt: impl FnMut(Cluster) -> Result<T>,
) -> Result<T> {
    let (mut layout, mut refusal) = (layout.clone(), None);
    for report in layout.survey() {
        let name = report.name();
        if let Some(problem) = report.problem() {
            if report.is_present_but_unusable() {
                console.warn(format_args!("passing over {name} ({}): {problem}", report.description()));
            }
            continue;
        }
        if let Some(refusal) = &refusal {
            console.warn(format_args!("{refusal}; trying {name}"));
        }
        layout.devices = vec![name.to_owned()];
        refusal = Some(match Cluster::open(&Ranks::alone(), &layout).map(&mut attempt) {
            Ok(Err(error @ (Error::OutOfMemory { .. } | Error::Unavailable(_)))) => error,
            Ok(outcome) => return outcome,
            Err(error) => Error::Unavailable(format!("cannot open {name}: {error}")),
        });
    }
    // If no device is usable, the library's error lists what each one lacks.
    refusal.map_or_else(|| attempt(Cluster::open(&Ranks::alone(), &ClusterLayout::default())?), Err)
}

/// The `forced` choices, and for the rest those that were tuned, which suit only the whole grid.
pub fn resolve_choices(
    forced: Choices,
    untuned: bool,
    model: &Model,
    cluster: &Cluster,
    console: Console,
) -> Result<Choices> {
    if is_interpreter(cluster) {
        if forced != Choices::default() {
            console.warn("`--choose` has no effect on reference, which makes no plan");
        }
        return Ok(forced);
    }
    let tuned = if untuned || cluster.block_count() > 1 { None } else { Choices::tuned(model, &cluster.devices()[0])? };
    let choices = forced.clone().or(&tuned.unwrap_or_default());
    if choices != forced {
        let overrides = if forced == Choices::default() { "" } else { " and those of `--choose`" };
        console.note(format_args!("Using tuned choices{overrides}: {choices} (`--untuned` ignores the tuning)"));
    }
    Ok(choices)
}

pub fn is_interpreter(cluster: &Cluster) -> bool {
    cluster.devices()[0].name() == Device::reference().name()
}

/// Collective.
pub fn has_only_gpus(cluster: &Cluster) -> bool {
    cluster.ranks().all(cluster.devices().iter().all(Device::is_gpu))
}
