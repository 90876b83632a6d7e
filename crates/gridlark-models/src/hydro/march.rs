//! The step loop.

use gridlark::Stop;
use gridlark_app::{Result, Run};

use super::log::Summary;
use super::output::Output;
use super::schedule::Schedule;

/// Takes all the steps, with the output that falls due. Returns the final totals, and why the run ended.
pub fn march(run: &mut Run, output: &mut Output, schedule: Schedule, end_time: f64) -> Result<(Summary, Stop)> {
    // As in CloverLeaf, the output of step 0 is part of the set-up.
    let initial = output.summary(run.simulation())?;
    output.snapshot(run.simulation())?;
    run.begin_steps(schedule.last_step, Some(end_time));
    if schedule.last_step == 0 {
        return Ok((initial, Stop::Steps));
    }
    loop {
        let (previous_step, began) = (run.simulation().step(), run.elapsed());
        let outcome = run.advance_to(schedule.next_pause(previous_step));
        // The steps before a failure belong in the log too.
        output.steps(run.simulation())?;
        let (stop, step) = (outcome?, run.simulation().step());

        if schedule.summary_is_due(step) {
            output.summary(run.simulation())?;
        }
        if stop == Stop::Condition || step == schedule.last_step {
            // As in CloverLeaf, this may repeat the summary above.
            let summary = output.summary(run.simulation())?;
            output.snapshot(run.simulation())?;
            return Ok((summary, stop));
        }
        if schedule.snapshot_is_due(step) {
            output.snapshot(run.simulation())?;
        }
        let elapsed = run.elapsed();
        output.pace(step, elapsed, (elapsed - began).div_f64((step - previous_step) as f64))?;
    }
}
