//! How long a run will take, judged from a little of it.

use std::time::{Duration, Instant};

use gridlark::{Simulation, Stop};

/// A model's first steps may be unlike the rest, so quick ones are followed by more, until a batch takes this long.
const LONG_ENOUGH: Duration = Duration::from_millis(100);

/// About how long `steps` steps take, having taken at most that many. The first batch pays for first use of code and
/// memory, so it counts only if there is no room for another. Collective.
pub fn estimate_duration(simulation: &mut Simulation, steps_per_pass: u64, steps: u64) -> gridlark::Result<Duration> {
    let mut batch = steps_per_pass.min(steps);
    loop {
        let (first, began) = (simulation.step(), Instant::now());
        let stop = simulation.run(batch)?;
        let (duration, taken) = (began.elapsed(), simulation.step() - first);
        batch = simulation.step();
        let is_brief = first == 0 || simulation.ranks().all(duration < LONG_ENOUGH);
        if !is_brief || stop != Stop::Steps || taken == 0 || batch > steps / 2 {
            return Ok(duration.mul_f64(steps as f64 / taken.max(1) as f64));
        }
    }
}

#[test]
fn a_trial_is_never_longer_than_the_run() {
    use gridlark::prelude::*;
    let program = Program::compile(&Model::new(Grid::new([1])), Device::reference()).unwrap();
    for (steps_per_pass, steps) in [(1, 1), (4, 3), (4, 7), (1, 20), (3, 1000)] {
        let mut simulation = program.start().unwrap();
        estimate_duration(&mut simulation, steps_per_pass, steps).unwrap();
        assert!((1..=steps).contains(&simulation.step()), "{} of {steps}", simulation.step());
    }
}
