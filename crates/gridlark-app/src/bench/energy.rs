//! The power that a device draws while it steps.

use std::time::{Duration, Instant};

use gridlark::{Device, Stop};

use crate::Run;

/// A GPU's counter moves about ten times a second, which leaves an error of 5 % over this span. Many runs are shorter.
pub const SPAN: Duration = Duration::from_secs(2);
/// Long enough that the waits between batches cost nothing.
const BATCH: Duration = Duration::from_millis(100);

/// Takes a finished run further, for [`SPAN`]. There is no answer if the device has no counter or the model ends first.
pub fn sustained_watts(device: &Device, run: &mut Run, step: Duration) -> Option<f64> {
    let batch = BATCH.div_duration_f64(step).ceil() as u64;
    let (before, began) = (device.energy_joules()?, Instant::now());
    while began.elapsed() < SPAN {
        let next = run.simulation().step().saturating_add(batch);
        run.advance_to(next).ok().filter(|&stop| stop == Stop::Steps)?;
    }
    let seconds = began.elapsed().as_secs_f64();
    Some((device.energy_joules()? - before) / seconds).filter(|&watts| watts > 0.0)
}
