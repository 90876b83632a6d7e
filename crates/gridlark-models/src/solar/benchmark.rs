//! The workload as a benchmark, with its inputs and outputs on the device.

use std::sync::LazyLock;

use gridlark::{Model, Simulation};
use gridlark_app::{Benchmark, Error, Result, Work};

use super::workload::PERIOD;
use super::{Flux, Workload};
use crate::reference_data::DATA_VARIABLE;

/// The checksums are those of NASA's Fortran, and Gridlark's own for the built-in workload.
pub const SOLAR: Solar = Solar { columns: 16384, checksums: [129.4565607899991, 129.41368545997074] };
pub const ON_GPU: Solar = Solar { columns: 16 * PERIOD, checksums: [129.45743095718817, 129.41234514448328] };
const TOLERANCE: f64 = 1e-9;

static WORKLOAD: LazyLock<Result<Workload>> = LazyLock::new(|| Workload::find().map_err(Error::input));

pub struct Solar {
    pub(super) columns: usize,
    pub(super) checksums: [f64; 2],
}

fn workload() -> Result<&'static Workload> {
    WORKLOAD.as_ref().map_err(Error::clone)
}

impl Benchmark for Solar {
    fn name(&self) -> &str {
        "solar"
    }

    fn on_gpu(&self) -> Option<&dyn Benchmark> {
        Some(&ON_GPU)
    }

    fn prepare(&self) -> Result<Option<String>> {
        let remark = || format!("it uses standard atmospheres and the fitted tables, since {DATA_VARIABLE} is not set");
        Ok(workload()?.is_built_in().then(remark))
    }

    fn model(&self) -> Model {
        workload().expect("a benchmark is prepared before its model is built").model(self.columns)
    }

    fn steps(&self) -> u64 {
        3
    }

    fn work_per_step(&self) -> Option<Work> {
        Some(Work::new(self.columns as f64, "columns/s"))
    }

    /// The mean over the columns of all fluxes at all levels, and of the direct and diffuse fluxes at the surface.
    fn verify(&self, simulation: &mut Simulation) -> Result<()> {
        let (mut sum, expected) = (0.0, self.checksums[usize::from(workload()?.is_built_in())]);
        for flux in Flux::ALL.into_iter().filter(|&flux| flux != Flux::NetBand) {
            let [columns, rows] = &simulation.part(flux.name())?[..] else { unreachable!("a flux has two indices") };
            for row in rows.clone() {
                sum +=
                    simulation.read_box::<f64>(flux.name(), &[columns.clone(), row..row + 1])?.into_iter().sum::<f64>();
            }
        }
        let checksum = simulation.ranks().gather(sum).into_iter().sum::<f64>() / self.columns as f64;
        match (checksum - expected).abs() <= TOLERANCE * expected {
            true => Ok(()),
            false => Err(Error::failure(format!("the checksum is {checksum:?}, not {expected:?}"))),
        }
    }
}
