//! The flags of the subcommands that plan a job and do not run it.

use gridlark::{Choices, Cluster, Model, Ranks};

use crate::flags::{ChoiceFlags, DeviceFlags, PrecisionFlag};
use crate::{Console, DeviceConfig, Result};

#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
#[group(skip)]
pub struct JobFlags {
    #[command(flatten)]
    device: DeviceFlags,

    /// Plan for a job of this many ranks, without starting one. Each has one thread unless --threads gives more
    #[arg(long, value_name = "N")]
    ranks: Option<usize>,

    #[command(flatten)]
    precision: PrecisionFlag,

    #[command(flatten)]
    choices: ChoiceFlags,

    #[command(flatten)]
    pub console: Console,
}

impl JobFlags {
    pub fn devices(&self) -> DeviceConfig {
        self.device.config()
    }

    /// Gives `model` its precision, and does `work` with the cluster and the choices that a run would have. `activity` is
    /// as for `DeviceConfig::select`.
    pub fn plan<T>(
        &self,
        activity: &str,
        model: &Model,
        work: impl Fn(&Cluster, &Choices) -> gridlark::Result<T>,
    ) -> Result<(Cluster, T)> {
        self.precision.apply(model);
        let work = |cluster: &Cluster| work(cluster, &self.choices.resolve(model, cluster, self.console)?);
        let devices = self.device.config();
        let listed = devices.cluster.is_some() && Ranks::launched_rank().is_none();
        if self.ranks.is_none() && !listed {
            return devices.select(activity, model.precision(), self.console, work);
        }
        let layout = devices.layout(model.precision())?;
        let cluster = Cluster::imagine(self.ranks.unwrap_or(layout.devices.len()), &layout)?;
        self.console.note(format_args!("{activity} {cluster}"));
        Ok(work(&cluster).map(|outcome| (cluster, outcome))?)
    }
}
