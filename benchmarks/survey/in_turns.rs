//! The `additions` subcommand. It times two models in turns, so that a busy machine slows both alike.

use std::time::{Duration, Instant};

use gridlark::Choices;
use gridlark::prelude::*;
use gridlark_app::{Error, Result, clap};

use crate::additions::{ADDITIONS, Addition, side_for};

/// Most passes of fused steps divide it.
const FIRST_STEPS: u64 = 48;
const LEAST_SAMPLE: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct InTurns {
    /// The additions to time; if left out, all
    #[arg(value_name = "NAME", value_parser = Vec::from_iter(ADDITIONS.iter().map(|addition| addition.name)))]
    names: Vec<String>,

    /// Where to run: auto, cpu, cuda[:N] or opencl[:N]
    #[arg(long, default_value = "auto")]
    device: String,

    /// Timed runs of each model
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,

    /// Force some of the planner's choices on the model with the addition
    #[arg(long, value_name = "NAME=VALUE,...")]
    choose: Option<Choices>,
}

impl InTurns {
    pub fn run(&self) -> Result<()> {
        let device = if self.device == "auto" { Device::best() } else { Device::open(&self.device) }?;
        println!("{device}\n\nADDITION    WITH, µs  WITHOUT, µs   RATIO        RANGE  TARGET");
        let is_named = |addition: &&Addition| self.names.is_empty() || self.names.iter().any(|it| it == addition.name);
        ADDITIONS.iter().filter(is_named).try_for_each(|addition| self.compare(addition, &device))
    }

    fn compare(&self, addition: &Addition, device: &Device) -> Result<()> {
        let (side, Addition { name, target, .. }) = (side_for(device.is_gpu()), addition);
        let mut with = Sampler::start(&(addition.with)(side), device, &self.choose.clone().unwrap_or_default())?;
        let mut without = Sampler::start(&(addition.without)(side), device, &addition.base_choices.parse()?)?;
        if addition.is_same_field && with.checksum != without.checksum {
            let checksums = format!("{:e} with it, and {:e} without", with.checksum, without.checksum);
            return Err(Error::failure(format!("{name} changes the field: the checksum is {checksums}")));
        }
        let turns = (0..self.runs).map(|_| Ok([with.microseconds_per_step()?, without.microseconds_per_step()?]));
        let mut turns = turns.collect::<Result<Vec<_>>>()?;
        let ratio = |[with, without]: &[f64; 2]| with / without;
        turns.sort_by(|a, b| ratio(a).total_cmp(&ratio(b)));
        let [with, without] = turns[turns.len() / 2];
        let range = format!("{:.2}-{:.2}", ratio(&turns[0]), ratio(&turns[turns.len() - 1]));
        println!("{name:10} {with:9.1} {without:12.1} {:7.2} {range:>12} {target:7.2}", with / without);
        Ok(())
    }
}

/// A simulation that is timed again and again.
struct Sampler {
    simulation: Simulation,
    /// After the first steps, which are not timed.
    checksum: f64,
    steps: u64,
    has_record: bool,
}

impl Sampler {
    fn start(model: &Model, device: &Device, choices: &Choices) -> Result<Self> {
        let mut simulation = Program::compile_with(model, device.clone(), choices)?.start()?;
        simulation.run(FIRST_STEPS)?;
        let has_record = simulation.take_record::<f64>("record").is_ok();
        Ok(Self { checksum: simulation.get("checksum")?, simulation, steps: FIRST_STEPS, has_record })
    }

    /// Collecting the record counts too.
    fn microseconds_per_step(&mut self) -> Result<f64> {
        loop {
            let began = Instant::now();
            self.simulation.run(self.steps)?;
            if self.has_record {
                self.simulation.take_record::<f64>("record")?;
            }
            match began.elapsed() {
                elapsed if elapsed < LEAST_SAMPLE => self.steps *= 2,
                elapsed => return Ok(1e6 * elapsed.as_secs_f64() / self.steps as f64),
            }
        }
    }
}
