//! The public handle to several devices, in one process or in many.

use std::fmt;
use std::ops::Range;

use itertools::Itertools;

use super::mpi::Launcher;
use super::ranks::hash_of;
use super::shapes::{Request, divide};
use super::{Blocks, Ranks};
use crate::device::{Allotment, cores, open_devices, survey};
use crate::graph::{Routine, Shape};
use crate::{Device, DeviceReport, Error, Result};

/// Far more than any machine has devices, so a larger count is a mistake.
const MAX_BLOCKS: usize = 1 << 20;

/// How much of the grid each block gets.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Shares {
    /// Equal parts if all devices are alike. Otherwise they are measured once, and remembered in the kernel cache.
    #[default]
    Automatic,
    /// By the time that each device takes for the model's first steps, measured afresh.
    Measured,
    /// In proportion to these numbers: one for each block, or for each device in a list that all ranks use.
    Given(Vec<f64>),
}

/// Which devices each rank uses, and how the grid is divided among them. All ranks must give the same.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ClusterLayout {
    /// Device names with commas, such as `cuda:0,cpu`: one list for all ranks, or one for each. None means `auto`.
    pub devices: Vec<String>,
    /// The threads of each `cpu` device. By default the ranks of a machine divide its cores.
    pub threads: Option<usize>,
    /// Unequal shares cut the grid into slabs.
    pub shares: Shares,
    /// The number of blocks along each axis. By default, whichever has the smallest halos.
    pub blocks: Option<Vec<usize>>,
    /// The grid that the layout was made for. Any other is refused.
    pub cells: Option<Vec<usize>>,
    /// Whether the model computes in f32. `auto` then takes a GPU even if that is slow in f64.
    pub is_single_precision: bool,
    /// Whether a GPU that has been named goes on opening while the model is planned. If that fails, compiling does.
    #[doc(hidden)]
    pub opens_in_background: bool,
}

/// The devices that run a simulation together. Each takes one block of the grid, and the bits are those of one block.
///
/// ```
/// use gridlark::{Cluster, ClusterLayout, Ranks, Shares};
///
/// let mut layout = ClusterLayout::default();
/// layout.devices = vec!["cpu,cpu".to_owned()];
/// layout.shares = Shares::Given(vec![3.0, 1.0]);
/// let cluster = Cluster::open(&Ranks::world()?, &layout)?;
/// assert_eq!(cluster.block_count(), 2 * cluster.ranks().count());
/// # Ok::<(), gridlark::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Cluster {
    ranks: Ranks,
    /// One for each of the `local` blocks.
    devices: Vec<Device>,
    pub(crate) local: Range<usize>,
    blocks_of_ranks: Vec<usize>,
    /// For each block, a hash of its hardware.
    pub(crate) kinds: Vec<u64>,
    pub(crate) layout: ClusterLayout,
    /// Whether the user gave a bare device, and so may not have thought of ranks.
    is_implied: bool,
}

impl Cluster {
    /// The best device of each rank in the [world](Ranks::world). Collective.
    pub fn best() -> Result<Self> {
        Self::open(&Ranks::world()?, &ClusterLayout::default())
    }

    /// One device, and one block, whatever other ranks there are.
    pub fn alone(device: Device) -> Self {
        Self::new(Ranks::alone(), vec![vec![device]], &ClusterLayout::default())
    }

    /// Opens each rank's devices. Collective.
    ///
    /// Besides the names of [`Device::open`], `cpu/numa` gives a device for each memory node, and `opencl:N/PARTS` gives
    /// sub-devices. With `auto`, `cuda` or `opencl`, the ranks of a machine take its GPUs in turn.
    pub fn open(ranks: &Ranks, layout: &ClusterLayout) -> Result<Self> {
        let allotment = layout.apply_to(ranks.allotment());
        let names = layout.names_of(ranks.rank(), ranks.count());
        let devices = ranks.agree(names.and_then(|names| open_devices(&[names], &allotment)))?;
        Self::new(ranks.clone(), devices, layout).checked()
    }

    /// Stands for a job of `rank_count` ranks on machines like this one, to [explain](crate::Program::explain) or
    /// [precompile](crate::Program::precompile) for. It runs nothing. With several ranks, `cpu` has one thread unless
    /// the layout gives more.
    pub fn imagine(rank_count: usize, layout: &ClusterLayout) -> Result<Self> {
        if !(1..=MAX_BLOCKS).contains(&rank_count) {
            return Err(Error::Usage(format!("a job has from 1 to {MAX_BLOCKS} ranks, not {rank_count}")));
        }
        let crowded = Allotment { crowd: Some(cores::allowed()), core_count: Some(1), ..Allotment::default() };
        let allotment = layout.apply_to(if rank_count > 1 { crowded } else { Allotment::alone() });
        let lists: Vec<&str> = (0..rank_count).map(|rank| layout.names_of(rank, rank_count)).try_collect()?;
        Self::new(Ranks::alone(), open_devices(&lists, &allotment)?, layout).checked()
    }

    /// `devices` has a list for this rank, or in an imagined cluster one for each. Collective.
    fn new(ranks: Ranks, devices: Vec<Vec<Device>>, layout: &ClusterLayout) -> Self {
        let mut kinds = Vec::new();
        for own in &devices {
            kinds.extend(ranks.gather_lists(&own.iter().map(kind_of).collect_vec()));
        }
        let devices = devices.concat();
        let blocks_of_ranks = kinds.iter().map(Vec::len).collect_vec();
        let first = blocks_of_ranks[..ranks.rank()].iter().sum();
        let (local, kinds) = (first..first + devices.len(), kinds.concat());
        Self { ranks, devices, local, blocks_of_ranks, kinds, layout: layout.clone(), is_implied: false }
    }

    /// The processes that take part.
    pub fn ranks(&self) -> &Ranks {
        &self.ranks
    }

    /// This rank's devices. There is at least one.
    pub fn devices(&self) -> &[Device] {
        &self.devices
    }

    /// The devices of all ranks.
    pub fn block_count(&self) -> usize {
        self.kinds.len()
    }

    pub(crate) fn device_of(&self, block: usize) -> &Device {
        &self.devices[block - self.local.start]
    }

    pub(crate) fn rank_count(&self) -> usize {
        self.blocks_of_ranks.len()
    }

    pub(crate) fn require_real(&self) -> Result<()> {
        if self.rank_count() == self.ranks.count() {
            return Ok(());
        }
        Err(Error::Usage("an imagined cluster runs nothing; open one under `mpirun`".to_owned()))
    }

    /// One for each block, unless they have to be measured.
    pub(crate) fn known_shares(&self) -> Option<Vec<f64>> {
        match &self.layout.shares {
            Shares::Given(shares) => Some(shares.iter().copied().cycle().take(self.block_count()).collect()),
            Shares::Measured if self.block_count() > 1 => None,
            _ => self.kinds.iter().all_equal().then(|| vec![1.0; self.block_count()]),
        }
    }

    pub(crate) fn divide(&self, shape: Shape, routines: &[Routine], shares: &[f64]) -> Result<Blocks> {
        if self.is_implied && Launcher::find().is_some_and(|launcher| launcher.has_peers) {
            return Err(Error::Usage(
                "a launcher started several processes, and with a bare `Device` each would run the whole grid: give \
                 `Cluster::best()?` to share it, or `Cluster::alone(device)` to run separate copies"
                    .to_owned(),
            ));
        }
        let cells: Vec<usize> = shape.cells[..shape.rank].iter().map(|&cells| cells as usize).collect();
        if let Some(expected) = self.layout.cells.as_ref().filter(|&expected| *expected != cells) {
            return Err(Error::Usage(format!(
                "the layout is for a grid of {expected:?} cells, but the model has {cells:?}"
            )));
        }
        let counts = self.layout.blocks.as_deref();
        divide(shape, routines, &Request { blocks_of_ranks: &self.blocks_of_ranks, shares, counts })
    }

    fn checked(self) -> Result<Self> {
        let ClusterLayout { devices, shares, blocks, cells, .. } = &self.layout;
        self.ranks.require_same("their shares or blocks", format!("{shares:?} {blocks:?} {cells:?}"))?;
        let count = self.block_count();
        if count > 1 && self.kinds.contains(&kind_of(&Device::reference())) {
            return Err(Error::Usage("`reference` runs the whole grid as one block; name another device".to_owned()));
        }
        if let Shares::Given(shares) = shares {
            let suits_each_rank = devices.len() <= 1 && self.blocks_of_ranks.iter().all(|&own| own == shares.len());
            if shares.len() != count && !suits_each_rank {
                let given = shares.len();
                return Err(Error::Usage(format!(
                    "each device of each rank takes one share, which makes {count}, not {given}"
                )));
            }
            if let Some(share) = shares.iter().find(|share| !(share.is_finite() && **share > 0.0)) {
                return Err(Error::Usage(format!("a share must be a number above 0, not {share}")));
            }
        }
        Ok(self)
    }
}

fn kind_of(device: &Device) -> u64 {
    hash_of(&device.description)
}

impl ClusterLayout {
    /// As [`Device::survey`], in the order that `auto` has for this layout in a process on its own.
    #[doc(hidden)]
    pub fn survey(&self) -> impl Iterator<Item = DeviceReport> + use<> {
        survey(&self.apply_to(Allotment::alone()))
    }

    fn apply_to(&self, allotment: Allotment) -> Allotment {
        let Self { threads, is_single_precision, opens_in_background, .. } = *self;
        Allotment { threads, is_single_precision, opens_in_background, ..allotment }
    }

    fn names_of(&self, rank: usize, count: usize) -> Result<&str> {
        match &self.devices[..] {
            [] => Ok("auto"),
            [names] => Ok(names),
            lists if lists.len() == count => Ok(&lists[rank]),
            lists => Err(Error::Usage(format!(
                "the layout is for {0} ranks, but the job has {count}: start it with `mpirun -n {0}`",
                lists.len()
            ))),
        }
    }
}

/// As [`Cluster::alone`], except that it is refused in a process that a launcher started with others.
impl From<Device> for Cluster {
    fn from(device: Device) -> Self {
        Self { is_implied: true, ..Self::alone(device) }
    }
}

impl From<&Device> for Cluster {
    fn from(device: &Device) -> Self {
        device.clone().into()
    }
}

impl From<&Self> for Cluster {
    fn from(cluster: &Self) -> Self {
        cluster.clone()
    }
}

/// The devices of this rank, after the number of ranks if there are several.
impl fmt::Display for Cluster {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let own = self.devices[..self.blocks_of_ranks[self.ranks.rank()]].iter().join(" and ");
        match self.rank_count() {
            1 => out.pad(&own),
            count => out.pad(&format!("{count} ranks, rank {} with {own}", self.ranks.rank())),
        }
    }
}
