//! What a model gives to be timed and verified.

use gridlark::{Model, Simulation};

use crate::{Console, Result, Run};

/// A fixed piece of work with a known result.
pub trait Benchmark {
    /// What selects it on the command line.
    fn name(&self) -> &str;

    /// The model, at the benchmark's size and precision.
    fn model(&self) -> Model;

    /// What stands in for it where all devices are GPUs, if those need more work to fill them.
    fn on_gpu(&self) -> Option<&dyn Benchmark> {
        None
    }

    /// Loads any data that [`Self::model`] needs, and may give a remark for the report, such as which data that is.
    fn prepare(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// The model, for use outside `bench`. The remark becomes a note.
    fn prepared_model(&self, console: Console) -> Result<Model> {
        self.prepare()?.inspect(|remark| console.note(format_args!("{}: {remark}", self.name())));
        Ok(self.model())
    }

    /// The same work on far fewer cells, if one step may be too long to try, or the first are unlike the rest. It is
    /// timed in the model's place, to see whether a run fits the budget.
    fn miniature(&self) -> Option<Model> {
        None
    }

    /// The steps in one run.
    fn steps(&self) -> u64;

    /// What a step counts for in the rate, unless that is a million cell updates a second.
    fn work_per_step(&self) -> Option<Work> {
        None
    }

    /// Takes those steps. All that follows [`Run::begin_steps`] is timed.
    fn advance(&self, run: &mut Run) -> Result<()> {
        run.begin_steps();
        run.advance_to(self.steps()).map(drop)
    }

    /// Fails, saying what is wrong, unless the final state is right. This is not timed.
    fn verify(&self, simulation: &mut Simulation) -> Result<()>;
}

/// An amount of work, in the terms of a benchmark's own rate.
#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub(super) amount: f64,
    pub(super) unit: &'static str,
}

impl Work {
    /// Done once a second, it makes a rate of `amount`, in a `unit` such as `Mop/s`.
    pub fn new(amount: f64, unit: &'static str) -> Self {
        Self { amount, unit }
    }
}
