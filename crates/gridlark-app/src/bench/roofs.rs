//! The most that a device can do: bytes a second through memory, and operations a second.
//!
//! Both are measured by models, and counted as `explain` counts, so they compare directly with any other model.

use std::time::{Duration, Instant};

use gridlark::prelude::*;
use gridlark::{Choices, Explanation, Precision, Result};

const ROW_CELLS: usize = 4096;
/// The copied field is this many times the size of the cache, so that next to none of it stays there.
const CACHE_MULTIPLE: u64 = 4;
const LEAST_COPY_BYTES: u64 = 256 << 20;
/// Enough to fill a large GPU many times over.
const ARITHMETIC_ROWS: usize = 2048;
/// Compilers lay chains end to end, so these are many and short: a processor then has several in sight at once.
const CHAINS: usize = 64;
/// After its first multiply-add, a chain has this many pairs of an addition and a multiply-add.
const PAIRS: usize = 2;
const SAMPLES: usize = 4;
const LEAST_SAMPLE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug)]
pub struct Roofs {
    pub precision: Precision,
    pub bytes_per_second: f64,
    pub operations_per_second: f64,
}

impl Roofs {
    pub fn measure(device: &Device, precision: Precision) -> Result<Self> {
        let copied_bytes = (CACHE_MULTIPLE * device.cache_bytes()).max(LEAST_COPY_BYTES) as usize;
        // A bare copy would be done by swapping buffers. Doubles keep more bytes in flight, so they set every roof.
        let copy = pointwise(copied_bytes.div_ceil(size_of::<f64>() * ROW_CELLS), Precision::F64, |u| u + 1.0);
        let (plan, seconds) = fastest_step(&copy, device)?;
        let bytes_per_second = plan.bytes_per_step / seconds;
        let (plan, seconds) = fastest_step(&pointwise(ARITHMETIC_ROWS, precision, arithmetic_chains), device)?;
        Ok(Self { precision, bytes_per_second, operations_per_second: plan.operations_per_step / seconds })
    }

    /// The roof that work at these rates comes closer to, and its share of that roof.
    pub fn nearer(&self, bytes_per_second: f64, operations_per_second: f64) -> (&'static str, f64) {
        let memory = bytes_per_second / self.bytes_per_second;
        let arithmetic = operations_per_second / self.operations_per_second;
        if memory >= arithmetic { ("memory", memory) } else { ("arithmetic", arithmetic) }
    }
}

/// The precision whose roof bounds a model's arithmetic. Narrow integers fill the lanes of a vector as singles do.
pub fn precision_of_work(declared: Precision, plan: &Explanation) -> Precision {
    let narrow: f64 = plan.kernels.iter().map(|kernel| kernel.narrow_operations).sum();
    let all: f64 = plan.kernels.iter().map(|kernel| kernel.operations).sum();
    if 2.0 * narrow > all { Precision::F32 } else { declared }
}

fn pointwise(rows: usize, precision: Precision, next: impl Fn(Real) -> Real) -> Model {
    let model = Model::new(Grid::new([ROW_CELLS, rows]));
    model.set_precision(precision);
    let u = model.state("u", model.constant(1.0).on(Place::CELLS));
    model.update(u, next(u));
    // Checking the state would take time that no count of bytes or operations holds.
    model.allow_non_finite(u);
    model
}

/// Half are additions, since some processors have adders that work beside their multipliers. The result tends to a fixed
/// point, so no value overflows or becomes subnormal.
fn arithmetic_chains(u: Real) -> Real {
    let chain = |number: usize| {
        let first = u.mul_add(number as f64 / CHAINS as f64, 0.25);
        (0..PAIRS).fold(first, |value, _| (value + 0.25).mul_add(0.125, 0.25))
    };
    // Joined in pairs, since a running total would be one long chain.
    let mut ends: Vec<Real> = (1..=CHAINS).map(chain).collect();
    while ends.len() > 1 {
        ends = ends.chunks(2).map(|pair| pair[0] + pair[1]).collect();
    }
    ends[0]
}

/// The best of several samples, since whatever disturbs one can only lower a roof.
fn fastest_step(model: &Model, device: &Device) -> Result<(Explanation, f64)> {
    let choices: Choices = "steps_per_pass=1".parse()?;
    let mut simulation = Program::compile_with(model, device.clone(), &choices)?.start()?;
    let plan = Program::explain(model, device, &choices)?;

    let (mut steps, mut samples) = (2, Vec::new());
    while samples.len() < SAMPLES {
        let began = Instant::now();
        simulation.run(steps)?;
        match began.elapsed() {
            elapsed if elapsed < LEAST_SAMPLE => steps *= 2,
            elapsed => samples.push(elapsed.as_secs_f64() / steps as f64),
        }
    }
    Ok((plan, samples.into_iter().fold(f64::INFINITY, f64::min)))
}

#[test]
fn work_on_bytes_is_set_against_the_roof_of_singles() -> Result<()> {
    let bytes = Model::new(Grid::new([ROW_CELLS]).periodic());
    let count = bytes.state_as::<u8>("count", bytes.index(Axis::X));
    bytes.update(count, count.at([-1]) + 2 * count + count.at([1]));
    let doubles = pointwise(1, Precision::F64, |u| u + 1.0);
    for (model, expected) in [(bytes, Precision::F32), (doubles, Precision::F64)] {
        let plan = Program::explain(&model, Device::cpu()?, &Choices::default())?;
        assert_eq!(precision_of_work(model.precision(), &plan), expected);
    }
    Ok(())
}
