//! Scalars as comma-separated text, with a row for each snapshot.

use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::raw;
use crate::error::{Context, another_series, invalid_input};
use crate::series::variable::titled;
use crate::series::{Clock, Series, Snapshot, Values, Variable};
use crate::{Panel, WriteError, write_chart, write_file};

/// Drawing takes every row. So the plot waits this long, or so many times as long as the last drawing took.
const REDRAW_INTERVAL: Duration = Duration::from_secs(2);
const REDRAW_FACTOR: u32 = 20;

/// `STEM.csv`, with the step, the time and all the digits of each scalar, and its plot `STEM.svg`.
pub struct Csv {
    stem: String,
    scalars: Vec<Variable>,
    clock: Clock,
    rows: Vec<Row>,
    bytes: u64,
    /// When the plot may be drawn again.
    redraw: Instant,
    /// The rows that the plot shows.
    drawn: usize,
    folder: PathBuf,
}

struct Row {
    step: u64,
    time: f64,
    values: Vec<f64>,
}

impl Csv {
    /// The series of `scalars`.
    pub fn new(stem: &str, scalars: &[Variable], clock: &Clock) -> Self {
        let (stem, scalars, clock) = (stem.to_owned(), scalars.to_vec(), clock.clone());
        Self {
            stem,
            scalars,
            clock,
            rows: Vec::new(),
            bytes: 0,
            redraw: Instant::now(),
            drawn: 0,
            folder: PathBuf::new(),
        }
    }

    fn path(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", self.stem))
    }

    fn line(&self, snapshot: &Snapshot) -> io::Result<String> {
        let cell = |scalar: &Variable| match snapshot.shares.get(&scalar.name).map(|runs| &runs[0].1) {
            Some(Values::Real(values)) if values.len() == 1 => Ok(format!(",{:?}", values[0])),
            Some(Values::Int(values)) if values.len() == 1 => Ok(format!(",{}", values[0])),
            Some(Values::Bool(values)) if values.len() == 1 => Ok(format!(",{}", u8::from(values[0]))),
            _ => Err(invalid_input(format!("the snapshot lacks the scalar `{}`", scalar.name))),
        };
        let cells: String = self.scalars.iter().map(cell).collect::<io::Result<_>>()?;
        Ok(format!("{},{:?}{cells}\n", snapshot.step, snapshot.time))
    }

    /// `None` unless the line is a whole row.
    fn parse(&self, line: &str) -> Option<Row> {
        let mut cells = line.strip_suffix('\n')?.split(',');
        let (step, time) = (cells.next()?.parse().ok()?, cells.next()?.parse().ok()?);
        let values: Vec<f64> = cells.map(|cell| cell.parse().ok()).collect::<Option<_>>()?;
        (values.len() == self.scalars.len()).then_some(Row { step, time, values })
    }

    fn header(&self) -> String {
        let names: String = self.scalars.iter().map(|scalar| format!(",{}", scalar.plain_name())).collect();
        format!("step,time{names}\n")
    }

    /// The rows up to `step`, and where the last of them ends.
    fn read(&self, path: &Path, step: u64) -> Result<(Vec<Row>, u64), WriteError> {
        let (text, header, mut rows) = (raw::read_text(path)?, self.header(), Vec::new());
        let rest = if text.is_empty() { Some("") } else { text.strip_prefix(&header) };
        let (mut lines, mut end) =
            (rest.ok_or_else(another_series).at(path)?.split_inclusive('\n').peekable(), header.len());
        while let Some(row) = lines.peek().and_then(|line| self.parse(line)).filter(|row| row.step <= step) {
            end += lines.next().map_or(0, str::len);
            rows.push(row);
        }
        // A loss of power can garble the end, but the rows to keep were on disk before it.
        let is_to_keep =
            |line: &str| line.split_once(',').is_some_and(|(it, _)| it.parse().is_ok_and(|it: u64| it <= step));
        if lines.any(is_to_keep) { Err(another_series()).at(path) } else { Ok((rows, end as u64)) }
    }

    fn append(&mut self, snapshot: &Snapshot) -> io::Result<()> {
        let (line, file) = (self.line(snapshot)?, raw::open_in_place(&self.path("csv"))?);
        // A disk that fills may have taken half of the line.
        file.write_all_at(line.as_bytes(), self.bytes).inspect_err(|_| drop(file.set_len(self.bytes)))?;
        self.bytes += line.len() as u64;
        self.rows.extend(self.parse(&line));
        Ok(())
    }

    fn draw(&mut self) -> Result<(), WriteError> {
        if self.drawn == self.rows.len() {
            return Ok(());
        }
        let began = Instant::now();
        let across = if self.clock.counts_steps() { "step".to_owned() } else { titled("time", self.clock.unit()) };
        let panel = |(index, scalar): (usize, &Variable)| {
            Panel::new(&scalar.title(), &across).curve("", self.rows.iter().map(|row| [row.time, row.values[index]]))
        };
        let panels: Vec<Panel> = self.scalars.iter().enumerate().map(panel).collect();
        write_chart(self.path("svg"), &panels, panels.len().isqrt().clamp(1, 3))?;
        self.redraw = Instant::now() + REDRAW_INTERVAL.max(REDRAW_FACTOR * began.elapsed());
        self.drawn = self.rows.len();
        Ok(())
    }
}

impl Series for Csv {
    fn files(&self) -> Vec<String> {
        ["csv", "svg"].map(|extension| format!("{}.{extension}", self.stem)).into()
    }

    fn check(&self, folder: &Path, step: u64) -> Result<(), WriteError> {
        self.read(&folder.join(&self.files()[0]), step).map(drop)
    }

    fn steps(&self, folder: &Path) -> Option<Vec<u64>> {
        let text = raw::read_text(&folder.join(&self.files()[0])).unwrap_or_default();
        Some(text.split_inclusive('\n').filter_map(|line| Some(self.parse(line)?.step)).collect())
    }

    fn open(&mut self, folder: &Path, step: u64) -> Result<(), WriteError> {
        self.folder = folder.to_owned();
        let path = self.path("csv");
        if raw::read_text(&path)?.is_empty() {
            write_file(&path, self.header().as_bytes())?;
        }
        ((self.rows, self.bytes), self.drawn) = (self.read(&path, step)?, 0);
        raw::open_in_place(&path).and_then(|file| raw::shorten(&file, self.bytes)).at(&path)
    }

    fn publish(&mut self, snapshot: &Snapshot) -> Result<(), WriteError> {
        if self.rows.last().is_none_or(|last| last.step < snapshot.step) {
            self.append(snapshot).at(&self.path("csv"))?;
        }
        if Instant::now() >= self.redraw { self.draw() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<(), WriteError> {
        raw::open_in_place(&self.path("csv")).and_then(|file| file.sync_data()).at(&self.path("csv"))?;
        self.draw()
    }
}

#[test]
fn a_garbled_end_is_cut_off_and_a_garbled_middle_refused() {
    let folder = tempfile::tempdir().unwrap();
    let reopened = |rows: &str| {
        let mut table = Csv::new("t", &[Variable::new("a", crate::series::Element::F64, Vec::new())], &Clock::Steps);
        std::fs::write(folder.path().join("t.csv"), format!("step,time,a\n0,0.0,NaN\n{rows}")).unwrap();
        table.open(folder.path(), 5).ok().map(|()| raw::read_text(&table.path("csv")).unwrap().lines().count() - 1)
    };
    let ends = ["5,5.0,1.5\n6,6.0,2.0\n", "6,6.0,1.", "\0\0\n9,9.0,1.0\n", "2,?\n4,4.0,1.0\n", "5,5.0,1."];
    assert_eq!(ends.map(reopened), [Some(2), Some(1), Some(1), None, None]);
}
