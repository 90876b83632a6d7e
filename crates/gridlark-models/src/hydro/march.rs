//! The step loop.

use gridlark::Stop;
use gridlark_app::{Result, Run};

use super::log::Summary;
use super::output::Output;
use super::schedule::Schedule;

/// Takes all the steps, with the output that falls due. Returns the final totals, and why the run ended.
pub fn march(run: &mut Run, output: &mut Output, schedule: Schedule, end_time: f64) -> Result<(Summary, Stop)> {
    // As in CloverLeaf, the output of step 0 is part of the set-up. A resumed log has lost that of its last step.
    let first_step = run.simulation().step();
    let is_late = first_step > 0 && is_past(run.simulation().time(), end_time);
    let ending = output_due(run, output, schedule, if is_late { Stop::Condition } else { Stop::Steps })?;
    run.begin_steps();
    if let Some(ending) = ending {
        return Ok(ending);
    }
    loop {
        let (previous_step, began) = (run.simulation().step(), run.elapsed());
        let outcome = run.advance_to_flushing(schedule.next_pause(previous_step), |simulation| {
            output.steps(simulation)?;
            output.sync()
        });
        // The steps before a failure belong in the log too.
        output.steps(run.simulation())?;
        if let Some(ending) = output_due(run, output, schedule, outcome?)? {
            return Ok(ending);
        }
        let step = run.simulation().step();
        let elapsed = run.elapsed();
        output.pace(step - first_step, elapsed, (elapsed - began).div_f64((step - previous_step) as f64))?;
    }
}

/// Writes what is due after the latest step. If the run ends there, it returns as [`march`] does.
fn output_due(run: &mut Run, output: &mut Output, schedule: Schedule, stop: Stop) -> Result<Option<(Summary, Stop)>> {
    let (step, simulation) = (run.simulation().step(), run.simulation());
    let is_last = stop == Stop::Condition || step >= schedule.last_step;
    if step > 0 && schedule.summary_is_due(step) {
        output.summary(simulation)?;
    }
    // As in CloverLeaf, the last summary may repeat the one above.
    let summary = (step == 0 || is_last).then(|| output.summary(simulation)).transpose()?;
    if summary.is_some() || schedule.snapshot_is_due(step) {
        output.snapshot(simulation)?;
    }
    Ok(summary.filter(|_| is_last).map(|summary| (summary, stop)))
}

/// The model's own condition to stop, which it tests only after a step.
fn is_past(time: f64, end_time: f64) -> bool {
    time + 1e-16 > end_time
}
