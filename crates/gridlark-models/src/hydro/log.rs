//! The log, `clover.out`.
//!
//! Its lines have the words and columns of CloverLeaf's, so that the scripts that read one read the other. A number
//! that is too wide for its column widens the column, where Fortran prints asterisks.

use std::fmt::Display;
use std::io::{self, BufRead, Write};
use std::time::Duration;

use crate::fortran_format::FortranE;

use super::deck::Deck;
use super::problems::Verdict;

/// Totals over the box.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Summary {
    /// The volume of all cells.
    pub volume: f64,
    /// Their mass.
    pub mass: f64,
    /// Their pressure, averaged by volume.
    pub pressure: f64,
    /// Their internal energy.
    pub internal_energy: f64,
    /// Their kinetic energy.
    pub kinetic_energy: f64,
}

impl Summary {
    /// Collective.
    pub fn of(simulation: &mut gridlark::Simulation) -> gridlark::Result<Self> {
        Ok(Self {
            volume: simulation.get("volume")?,
            mass: simulation.get("mass")?,
            pressure: simulation.get("mean_pressure")?,
            internal_energy: simulation.get("internal_energy")?,
            kinetic_energy: simulation.get("kinetic_energy")?,
        })
    }

    /// The mean density.
    pub fn density(&self) -> f64 {
        self.mass / self.volume
    }

    /// Internal and kinetic energy together. The scheme does not conserve it: the remap loses kinetic energy.
    pub fn total_energy(&self) -> f64 {
        self.internal_energy + self.kinetic_energy
    }
}

/// Writes the log of one run. Give it a buffered writer: it flushes after the deck, each summary and the last line.
#[derive(Debug)]
pub struct Log<W> {
    out: W,
    cell_count: f64,
    first_cell_centre: [f64; 2],
}

impl<W: Write> Log<W> {
    /// Starts the log with an echo of `text`, from which `deck` was parsed.
    pub fn begin(mut out: W, deck: &Deck, text: &[u8]) -> io::Result<Self> {
        writeln!(out, "\nGridlark hydro {}, the scheme of CloverLeaf 1.3\n", env!("CARGO_PKG_VERSION"))?;
        writeln!(out, " Clover will run from the following input:-\n")?;
        for line in gridlark_io::decode_text(text).lines() {
            // One stray control character would make `grep` take the log for a binary file.
            writeln!(out, "{}", line.replace(char::is_control, " "))?;
        }
        let [nx, ny] = deck.cells;
        writeln!(out, "\n{:>26} {nx:11}\n{:>26} {ny:11}\n\n Input read finished.", "x_cells", "y_cells")?;
        out.flush()?;
        Ok(Self::continuing(out, deck))
    }

    pub(super) fn continuing(out: W, deck: &Deck) -> Self {
        let first_cell_centre = [0, 1].map(|axis| deck.lower[axis] + 0.5 * deck.spacing()[axis]);
        Self { out, cell_count: deck.cells[0] as f64 * deck.cells[1] as f64, first_cell_centre }
    }

    pub(super) fn resumption(&mut self, step: u64) -> io::Result<()> {
        writeln!(self.out, " Resuming from the checkpoint after step {step}")
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    /// Records step number `step`, which starts at `time` and lasts `timestep`.
    pub fn step(&mut self, step: u64, time: f64, timestep: f64) -> io::Result<()> {
        // CloverLeaf always names the sound speed in the first cell, whatever limited the step.
        let [timestep, x, y] = [timestep, self.first_cell_centre[0], self.first_cell_centre[1]].map(scientific::<2, 2>);
        write!(self.out, "{} {time:11.7} control    sound    timestep  {timestep:>9}", opening_of_step(step))?;
        writeln!(self.out, "       1,       1 x {x:>9} y {y:>9}")
    }

    /// Records the speed so far: `steps` steps took `elapsed`, and the latest of them `latest`.
    pub fn pace(&mut self, steps: u64, elapsed: Duration, latest: Duration) -> io::Result<()> {
        let [elapsed, latest] = [elapsed, latest].map(|time| time.as_secs_f64());
        writeln!(self.out, " Wall clock {}", list_directed(elapsed))?;
        writeln!(self.out, " Average time per cell {}", list_directed(elapsed / (steps as f64 * self.cell_count)))?;
        writeln!(self.out, " Step time per cell    {}", list_directed(latest / self.cell_count))
    }

    /// Records the totals after `step` steps, at `time`.
    pub fn summary(&mut self, step: u64, time: f64, summary: &Summary) -> io::Result<()> {
        let columns = [
            ("Volume", summary.volume),
            ("Mass", summary.mass),
            ("Density", summary.density()),
            ("Pressure", summary.pressure),
            ("Internal Energy", summary.internal_energy),
            ("Kinetic Energy", summary.kinetic_energy),
            ("Total Energy", summary.total_energy()),
        ];
        let titles = columns.map(|(title, _)| format!("{title:>16}")).concat();
        let values = columns.map(|(_, value)| format!("{:16.4}", FortranE(value))).concat();
        writeln!(self.out, "\n Time {}\n{:13}{titles}\n step:{step:7}{values}\n", list_directed(time), "")?;
        if step == 0 {
            writeln!(self.out, " Starting the calculation")?;
        }
        self.out.flush()
    }

    /// Records a table of the time that each kernel took.
    pub fn profile(&mut self, table: &str) -> io::Result<()> {
        writeln!(self.out, "\nProfiler Output\n{table}\n")
    }

    /// Ends the log and returns the writer. `wall_clock` is the time of the steps, without the set-up.
    pub fn finish(mut self, verdict: Option<Verdict>, wall_clock: Duration) -> io::Result<W> {
        if let Some(verdict) = verdict {
            writeln!(self.out, "{verdict}")?;
        }
        writeln!(self.out, "\n Calculation complete\n Clover is finishing")?;
        writeln!(self.out, " Wall clock {}", list_directed(wall_clock.as_secs_f64()))?;
        self.out.flush()?;
        Ok(self.out)
    }

    /// Ends the log of a run that failed, and returns the writer.
    pub fn abandon(mut self, error: impl Display) -> io::Result<W> {
        writeln!(self.out, "\n Error: {error}\n\n Clover is terminating")?;
        self.out.flush()?;
        Ok(self.out)
    }
}

/// The length of a log up to the end of its line for `step`, if it has the whole of that line.
pub(super) fn end_of_step(mut log: impl BufRead, step: u64) -> io::Result<Option<u64>> {
    let (opening, mut line, mut length, mut end) = (opening_of_step(step), Vec::new(), 0, None);
    while log.read_until(b'\n', &mut line)? > 0 {
        length += line.len() as u64;
        if line.starts_with(opening.as_bytes()) && line.ends_with(b"\n") {
            end = Some(length);
        }
        line.clear();
    }
    Ok(end)
}

fn opening_of_step(step: u64) -> String {
    format!(" Step {step:7} time")
}

/// Fortran's `ES` format: one digit before the point, and an exponent with a sign.
fn scientific<const DECIMALS: usize, const EXPONENT_DIGITS: usize>(value: f64) -> String {
    let text = format!("{value:.DECIMALS$e}");
    let Some((mantissa, exponent)) = text.split_once('e') else { return text };
    let (sign, magnitude) = exponent.strip_prefix('-').map_or(('+', exponent), |magnitude| ('-', magnitude));
    format!("{mantissa}E{sign}{magnitude:0>EXPONENT_DIGITS$}")
}

/// A double as gfortran's `WRITE(*,*)` prints it: 17 digits, with blanks in place of an exponent where none is needed.
fn list_directed(value: f64) -> String {
    if value != 0.0 && !(0.1..1e16).contains(&value.abs()) {
        return format!("{:>26}", scientific::<16, 3>(value));
    }
    let whole_digits = (value.abs() as u64).checked_ilog10().map_or(usize::from(value == 0.0), |log| log as usize + 1);
    format!("{value:21.decimals$}     ", decimals = 17 - whole_digits)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hydro::problems;

    #[test]
    fn doubles_are_printed_as_gfortran_prints_them() {
        assert_eq!(list_directed(0.0), "   0.0000000000000000     ");
        assert_eq!(list_directed(0.0375), "   3.7499999999999999E-002");
        assert_eq!(list_directed(0.5), "  0.50000000000000000     ");
        assert_eq!(list_directed(1.2000000000000004), "   1.2000000000000004     ");
        assert_eq!(list_directed(71250.0), "   71250.000000000000     ");
        assert_eq!(list_directed(1e20), "   1.0000000000000000E+020");
        assert_eq!(list_directed(f64::NAN), "                       NaN");
    }

    #[test]
    fn a_whole_log() -> io::Result<()> {
        let text = b"\xef\xbb\xbf*clover\r\nstate 1\tdensity=1\r\nx_cells=2 y_cells=2 xmin=-2 xmax=0 ymax=3\r\n";
        let (deck, _) = Deck::parse("clover.in", text).unwrap();
        let summary = Summary { volume: 6.0, mass: 3.6, pressure: 0.54, internal_energy: 8.1, kinetic_energy: 0.15 };

        let mut log = Log::begin(Vec::new(), &deck, text)?;
        log.summary(0, 0.0, &summary)?;
        log.step(2, 0.015, 0.0225)?;
        log.pace(2, Duration::from_millis(250), Duration::from_millis(125))?;
        let written = log.finish(problems::verdict(1, 1.82280367310258), Duration::from_micros(62_500))?;

        let expected = format!(
            "
Gridlark hydro {}, the scheme of CloverLeaf 1.3

 Clover will run from the following input:-

*clover
state 1 density=1
x_cells=2 y_cells=2 xmin=-2 xmax=0 ymax=3

                   x_cells           2
                   y_cells           2

 Input read finished.

 Time    0.0000000000000000{blank}
                       Volume            Mass         Density        Pressure Internal Energy  Kinetic Energy    Total Energy
 step:      0      0.6000E+01      0.3600E+01      0.6000E+00      0.5400E+00      0.8100E+01      0.1500E+00      0.8250E+01

 Starting the calculation
 Step       2 time   0.0150000 control    sound    timestep   2.25E-02       1,       1 x -1.50E+00 y  7.50E-01
 Wall clock   0.25000000000000000{blank}
 Average time per cell    3.1250000000000000E-002
 Step time per cell       3.1250000000000000E-002
Test problem   1 is within   0.0000000E+00% of the expected solution
 This test is considered PASSED

 Calculation complete
 Clover is finishing
 Wall clock    6.2500000000000000E-002
",
            env!("CARGO_PKG_VERSION"),
            blank = "     ",
        );
        assert_eq!(String::from_utf8(written).unwrap(), expected);
        Ok(())
    }
}
