//! The report in the official form, which the scripts that collect NPB results can read.

use std::fmt::{self, Display, Formatter};
use std::ops::Range;

use crate::fortran_format::FortranE;

use super::results::{TOLERANCE, difference, passes};
use super::{Class, Problem, Results};

const STEPS_BETWEEN_LINES: u64 = 20;

pub struct Printout {
    pub problem: Problem,
    pub class: Option<&'static Class>,
    pub results: Results,
    /// The steps that the clock ran for, counted from 0.
    pub steps: Range<u64>,
    pub seconds: f64,
    /// Those of one rank.
    pub workers: usize,
    pub ranks: usize,
}

impl Printout {
    pub fn class_name(&self) -> char {
        self.class.map_or('U', |class| class.name)
    }

    pub fn is_verified(&self) -> bool {
        self.class.is_some_and(|class| self.results.failures(&class.expected) == 0)
    }

    /// In Mop/s. Unlike the official program's, it counts only the steps that were taken.
    pub fn rate(&self) -> f64 {
        let steps = self.steps.end - self.steps.start;
        if steps == 0 { 0.0 } else { steps as f64 * self.problem.credit_per_step() / self.seconds }
    }

    fn progress(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (Problem { size: [nx, ny, nz], itmax, .. }, Range { start, end }) = (self.problem, self.steps.clone());
        writeln!(out, " NAS Parallel Benchmarks (Gridlark) - LU Benchmark\n")?;
        writeln!(out, " Size: {nx:4}x{ny:4}x{nz:4}\n Iterations: {itmax:5}\n")?;
        let is_shown = |step: &u64| step.is_multiple_of(STEPS_BETWEEN_LINES) || [1, itmax].contains(step);
        (start + 1..=end).filter(is_shown).try_for_each(|step| writeln!(out, " Time step {step:4}"))?;
        if end < itmax {
            writeln!(out, " The run ended after {end} pseudo-time steps")?;
        }
        Ok(())
    }

    fn verification(&self, out: &mut Formatter<'_>) -> fmt::Result {
        match self.class {
            Some(class) => writeln!(
                out,
                "\n Verification being performed for class {}\n Accuracy setting for epsilon = {:20.13}",
                class.name,
                FortranE(TOLERANCE)
            )?,
            None => writeln!(out, "\n Unknown class")?,
        }
        let (found, expected) =
            (Vec::from_iter(self.results.all()), self.class.map(|it| Vec::from_iter(it.expected.all())));
        for (title, rows) in
            [("RMS-norms of residual", 0..5), ("RMS-norms of solution error", 5..10), ("surface integral", 10..11)]
        {
            writeln!(out, " {}{title}", if self.class.is_some() { "Comparison of " } else { "" })?;
            for row in rows.clone() {
                let number = if rows.len() > 1 { (row - rows.start + 1).to_string() } else { String::new() };
                let (found, expected) = (found[row], expected.as_ref().map(|expected| expected[row]));
                let verdict = if expected.is_some_and(|expected| !passes(found, expected)) { "FAILURE:" } else { "" };
                write!(out, " {verdict:9}{number:>2}  {:20.13}", FortranE(found))?;
                if let Some(expected) = expected {
                    write!(out, "{:20.13}{:20.13}", FortranE(expected), FortranE(difference(found, expected)))?;
                }
                writeln!(out)?;
            }
        }
        match (self.class, self.is_verified()) {
            (None, _) => writeln!(out, " No verification performed"),
            (_, true) => writeln!(out, " Verification Successful"),
            (_, false) => writeln!(out, " Verification failed"),
        }
    }

    fn closing_block(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let (Problem { size: [nx, ny, nz], itmax, .. }, rate) = (self.problem, self.rate());
        let (count, [total, active, each]) = match self.ranks {
            1 => (self.workers, ["Total threads", "Avail threads", "Mop/s/thread"]),
            ranks => (ranks, ["Total processes", "Active processes", "Mop/s/process"]),
        };
        writeln!(out, "\n LU Benchmark Completed.")?;
        [
            ("Class", self.class_name().to_string()),
            ("Size", format!("{nx:4}x{ny:4}x{nz:4}")),
            ("Iterations", itmax.to_string()),
            // Two decimals, as the official program has, would leave a GPU's time with one digit.
            ("Time in seconds", format!("{:.1$}", self.seconds, if self.seconds < 10.0 { 4 } else { 2 })),
            (total, count.to_string()),
            (active, count.to_string()),
            ("Mop/s total", format!("{rate:.2}")),
            (each, format!("{:.2}", rate / count as f64)),
            ("Operation type", "floating point".to_owned()),
            ("Verification", if self.is_verified() { "SUCCESSFUL" } else { "UNSUCCESSFUL" }.to_owned()),
            ("Version", concat!("Gridlark ", env!("CARGO_PKG_VERSION")).to_owned()),
        ]
        .iter()
        .try_for_each(|(name, value)| writeln!(out, " {name:16}={value:>25}"))
    }
}

impl Display for Printout {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.progress(out)?;
        self.verification(out)?;
        self.closing_block(out)
    }
}
