//! The test problems as benchmarks. They run as `gridlark hydro` runs them, but write no files.

use gridlark::{Model, Simulation};
use gridlark_app::{Benchmark, Error, Result, Run};

use super::deck::Deck;
use super::march::march;
use super::output::Output;
use super::schedule::Schedule;
use super::{model, problems};

pub const SMALL: TestProblem = TestProblem { name: "hydro-small", problem: 2 };
pub const LARGE: TestProblem = TestProblem { name: "hydro", problem: 4 };

pub struct TestProblem {
    name: &'static str,
    pub problem: u16,
}

impl TestProblem {
    fn deck(&self) -> Deck {
        let text = problems::deck_text(self.problem).expect("a benchmark is a standard problem");
        Deck::parse(self.name, text.as_bytes()).expect("the standard decks are sound").0
    }
}

impl Benchmark for TestProblem {
    fn name(&self) -> &str {
        self.name
    }

    fn model(&self) -> Model {
        model(&self.deck())
    }

    fn steps(&self) -> u64 {
        self.deck().end_step
    }

    fn advance(&self, run: &mut Run) -> Result<()> {
        let deck = self.deck();
        march(run, &mut Output::discarded(&deck)?, Schedule::new(&deck, None), deck.end_time).map(drop)
    }

    fn verify(&self, simulation: &mut Simulation) -> Result<()> {
        let kinetic_energy = simulation.get("kinetic_energy")?;
        let verdict = problems::verdict(self.problem, kinetic_energy).expect("a benchmark is a standard problem");
        if verdict.passed() {
            return Ok(());
        }
        Err(Error::failure(format!("the kinetic energy is off by {:.4}%", verdict.percent_error)))
    }
}

#[cfg(test)]
mod tests {
    use gridlark::{Device, Program};

    use super::*;

    #[test]
    fn only_the_final_state_passes() -> gridlark::Result<()> {
        let tiny = TestProblem { name: "tiny", problem: 1 };
        let mut simulation = Program::compile(&tiny.model(), Device::reference())?.start()?;
        simulation.run(74)?;
        assert!(tiny.verify(&mut simulation).unwrap_err().to_string().contains("kinetic energy is off"));
        simulation.run(1)?;
        assert!(tiny.verify(&mut simulation).is_ok());
        Ok(())
    }
}
