//! From `--device` and its companions to the devices that can do the work.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use gridlark::{Cluster, ClusterLayout, Device, Error, Precision, Ranks, Result, Shares};

use crate::{Console, cluster_file};

#[derive(Clone, Debug, clap::Args)]
#[group(skip)]
pub struct DeviceFlags {
    #[arg(long, value_name = "NAME,...", default_value = "auto")]
    #[arg(
        help = "Where to run: auto, cpu, cpu/numa, cuda[:N], opencl[:N][/PARTS] or reference. Several share the grid"
    )]
    device: String,

    /// Threads of the cpu device; one for each of this rank's cores if left out
    #[arg(long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=4096))]
    threads: Option<usize>,

    /// Each device's share of the grid, or `measure`; if left out, unlike devices are measured once
    #[arg(long, value_name = "A,B,...", value_parser = parse_shares, allow_hyphen_values = true)]
    shares: Option<Shares>,

    /// The blocks along each axis; if left out, whichever has the smallest halos
    #[arg(long, value_name = "XxY[xZ]", value_parser = parse_counts)]
    blocks: Option<Counts>,

    /// A file that gives each rank's devices and shares, in TOML or in OpenCAL's format
    #[arg(long, value_name = "FILE", conflicts_with_all = ["device", "shares", "blocks"])]
    pub cluster: Option<PathBuf>,
}

/// Clap would take a bare `Vec` for a flag that repeats.
#[derive(Clone, Debug)]
struct Counts(Vec<usize>);

fn parse_counts(text: &str) -> Result<Counts, &'static str> {
    text.split('x').map(str::parse).collect::<Result<_, _>>().map(Counts).map_err(|_| "expected counts, such as 4x2")
}

fn parse_shares(text: &str) -> Result<Shares, &'static str> {
    let given = || text.split(',').map(|share| share.trim().parse()).collect::<Result<_, _>>().map(Shares::Given);
    if text == "measure" {
        Ok(Shares::Measured)
    } else {
        given().map_err(|_| "expected numbers, such as 9,1, or `measure`")
    }
}

impl DeviceFlags {
    /// Does `work` on the devices that the flags name, announcing it with `activity`, such as "Running on". Collective.
    pub fn select<T>(
        &self,
        activity: &str,
        precision: Precision,
        console: Console,
        mut work: impl FnMut(&Cluster) -> Result<T>,
    ) -> crate::Result<(Cluster, T)> {
        let (ranks, layout) = (join_world(console)?, self.layout(precision)?);
        if self.threads.is_none() {
            ranks.pin_this_thread();
        }
        let is_automatic = layout.devices == ["auto"];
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

    pub fn layout(&self, precision: Precision) -> crate::Result<ClusterLayout> {
        let mut layout = ClusterLayout::default();
        match &self.cluster {
            Some(path) => layout = cluster_file::read(path)?,
            None => {
                layout.devices = vec![self.device.clone()];
                layout.shares = self.shares.clone().unwrap_or_default();
                layout.blocks = self.blocks.clone().map(|counts| counts.0);
            }
        }
        layout.threads = self.threads;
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
    refusal.map_or_else(|| attempt(Cluster::best()?), Err)
}

pub fn is_interpreter(cluster: &Cluster) -> bool {
    cluster.devices()[0].name() == Device::reference().name()
}
