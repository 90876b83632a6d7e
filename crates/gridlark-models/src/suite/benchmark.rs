//! The suite's models as benchmarks, with the sizes and the checks of `cases.txt`.

use gridlark::{Model, Precision, Simulation};
use gridlark_app::{Benchmark, Error, Result};

use super::{cahn_hilliard, channel_stats, elastic3d, ensemble, euler3d, heat_small, life, shot};

/// A row with the size for a CPU, which gives way to the size for a GPU.
macro_rules! workload {
    ($name:literal, $module:ident) => {{
        const ON_GPU: Workload = Workload { name: $name, size: "gpu", model: $module::model, on_gpu: None };
        Workload { size: "cpu", on_gpu: Some(&ON_GPU), ..ON_GPU }
    }};
}

pub const EULER3D: Workload = workload!("euler3d", euler3d);
pub const ELASTIC3D: Workload = workload!("elastic3d", elastic3d);
pub const CAHN_HILLIARD: Workload = workload!("cahn-hilliard", cahn_hilliard);
pub const ENSEMBLE: Workload = workload!("ensemble", ensemble);
pub const SHOT: Workload = workload!("shot", shot);
pub const CHANNEL_STATS: Workload = workload!("channel-stats", channel_stats);
pub const LIFE: Workload = workload!("life", life);
pub const HEAT_SMALL: Workload = workload!("heat-small", heat_small);

pub struct Workload {
    pub(super) name: &'static str,
    pub(super) size: &'static str,
    pub(super) model: fn(usize) -> Model,
    pub(super) on_gpu: Option<&'static Workload>,
}

/// One paragraph of `cases.txt`.
struct Specification {
    side: usize,
    steps: u64,
    precision: Precision,
    tolerance: f64,
    checks: Vec<(&'static str, f64)>,
}

impl Workload {
    fn specification(&self) -> Specification {
        let heading = format!("{} {} ", self.name, self.size);
        let parse = |paragraph: &'static str| {
            let words = Vec::from_iter(paragraph.strip_prefix(&heading)?.split_whitespace());
            let ([side, steps, number_type, tolerance], checks) = words.split_first_chunk()?;
            let checks = checks.as_chunks().0.iter().map(|&[name, value]| Some((name, value.parse().ok()?)));
            Some(Specification {
                side: side.parse().ok()?,
                steps: steps.parse().ok()?,
                precision: if *number_type == "f32" { Precision::F32 } else { Precision::F64 },
                tolerance: tolerance.parse().ok()?,
                checks: checks.collect::<Option<_>>()?,
            })
        };
        include_str!("cases.txt").split("\n\n").find_map(parse).expect("each workload has a sound case")
    }
}

impl Benchmark for Workload {
    fn name(&self) -> &str {
        self.name
    }

    fn model(&self) -> Model {
        let Specification { side, precision, .. } = self.specification();
        let model = (self.model)(side);
        model.set_precision(precision);
        model
    }

    fn on_gpu(&self) -> Option<&dyn Benchmark> {
        self.on_gpu.map(|workload| workload as _)
    }

    fn steps(&self) -> u64 {
        self.specification().steps
    }

    fn verify(&self, simulation: &mut Simulation) -> Result<()> {
        let Specification { tolerance, checks, .. } = self.specification();
        checks.into_iter().try_for_each(|(name, expected)| {
            let found = measure(simulation, name)?;
            let is_right = (found / expected - 1.0).abs() <= tolerance;
            is_right.then_some(()).ok_or_else(|| Error::failure(format!("`{name}` is {found:e}, not {expected:e}")))
        })
    }
}

/// A check is an output, except that of a record, which only the host holds.
fn measure(simulation: &mut Simulation, check: &str) -> gridlark::Result<f64> {
    if check != "traces_rms" {
        return simulation.get(check);
    }
    let traces = shot::take_traces(simulation)?;
    Ok((traces.iter().map(|value| value * value).sum::<f64>() / traces.len() as f64).sqrt())
}
