//! CSV as spreadsheets save it.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use csv::{ByteRecord, Reader, ReaderBuilder};

use crate::ReadError;
use crate::error::{Context, invalid_data};
use crate::input::open_regular;
use crate::numbers::DecimalMarks;
use crate::text::{decoded, excerpt};

/// The header must lie within so many bytes of the start.
const HEAD_BYTES: u64 = 1 << 16;
/// A quote that is never closed would otherwise take in the rest of the file.
const MAX_ROW_BYTES: u64 = 1 << 20;

/// A table with a header, which is read a row at a time.
///
/// Cells are parted by commas, semicolons or tabs. It skips titles above the header, blank rows, and the header if that
/// is repeated. Headings match in any letter case. Numbers have decimal points or decimal commas, but not both.
pub struct SheetReader {
    path: PathBuf,
    reader: Reader<io::Take<Box<dyn Read>>>,
    delimiter: u8,
    header: Vec<String>,
    /// Whether a heading may end in a unit.
    has_units: bool,
    row: ByteRecord,
    line: u64,
    marks: DecimalMarks,
}

impl SheetReader {
    /// The header is the first row that has the most of the `required` headings, and must have them all.
    pub fn open(path: impl AsRef<Path>, required: &[&str]) -> Result<Self, ReadError> {
        Self::open_as(path.as_ref(), required, false)
    }

    /// Like [`Self::open`], but a heading may end in a unit, as `depth (m)` and `depth [m]` do. It then matches `depth`,
    /// and the caller must obey its [unit](Self::unit).
    pub fn open_with_units(path: impl AsRef<Path>, required: &[&str]) -> Result<Self, ReadError> {
        Self::open_as(path.as_ref(), required, true)
    }

    fn open_as(path: &Path, required: &[&str], has_units: bool) -> Result<Self, ReadError> {
        let mut best = (0, b',', 0);
        for delimiter in [b',', b';', b'\t'] {
            let head = reader(path, delimiter, HEAD_BYTES).reading(path)?.into_byte_records().map_while(Result::ok);
            for (position, row) in head.enumerate() {
                let headings = headings(&row);
                let found = required.iter().filter(|name| find(&headings, name, has_units).is_some()).count();
                best = if found > best.0 { (found, delimiter, position) } else { best };
            }
        }
        let (found, delimiter, position) = best;
        let refuse = |message: String| Err(invalid_data(message)).reading(path);
        if found == 0 {
            return refuse(format!("it has no header with the columns {}", required.join(", ")));
        }
        let mut sheet = Self {
            path: path.to_owned(),
            reader: reader(path, delimiter, MAX_ROW_BYTES).reading(path)?,
            delimiter,
            header: Vec::new(),
            has_units,
            row: ByteRecord::new(),
            line: 0,
            marks: DecimalMarks::default(),
        };
        (0..=position).try_for_each(|_| sheet.read_row().map(drop))?;
        sheet.header = headings(&sheet.row);
        if sheet.row.as_slice().len() + sheet.row.len() > HEAD_BYTES as usize {
            return refuse(format!("its header, in row {}, is longer than {} KiB", sheet.row(), HEAD_BYTES >> 10));
        }
        let mut seen = HashSet::new();
        if let Some(name) = sheet.header.iter().find(|name| !name.is_empty() && !seen.insert(*name)) {
            return refuse(format!("its header, in row {}, has the column {} twice", sheet.row(), excerpt(name)));
        }
        match required.iter().find(|name| sheet.column(name).is_none()) {
            Some(name) => refuse(format!("its header, in row {}, has no column `{name}`", sheet.row())),
            None => Ok(sheet),
        }
    }

    /// In lower case.
    pub fn headings(&self) -> &[String] {
        &self.header
    }

    /// The position of a heading, in any case.
    pub fn column(&self, heading: &str) -> Option<usize> {
        find(&self.header, &heading.to_lowercase(), self.has_units)
    }

    /// The unit in a column's heading, in lower case. It is empty if there is none.
    pub fn unit(&self, column: usize) -> &str {
        self.header.get(column).and_then(|heading| name_and_unit(heading)).map_or("", |(_, unit)| unit)
    }

    /// Goes on to the next row, and returns whether there is one.
    pub fn advance(&mut self) -> Result<bool, ReadError> {
        while self.read_row()? {
            let filled = self.row.iter().rposition(|cell| !cell.trim_ascii().is_empty()).map_or(0, |last| last + 1);
            let is_header = self.text(0).eq_ignore_ascii_case(&self.header[0]) && headings(&self.row) == self.header;
            let has_breaks = self.row.as_slice().contains(&b'\n');
            if has_breaks && let Some(column) = self.row.iter().position(|cell| self.holds_a_row(cell)) {
                return Err(self.fault(
                    self.row(),
                    column.min(self.header.len() - 1),
                    "a quote opens here, and takes in the rows below",
                ));
            } else if filled > self.header.len() {
                let (row, columns) = (self.row(), self.header.len());
                let hint = "if numbers have decimal commas, part the cells by semicolons";
                let message = format!("row {row} has {filled} cells, but the header has {columns}; {hint}");
                return Err(invalid_data(message)).reading(&self.path);
            } else if filled > 0 && !is_header {
                return Ok(true);
            }
        }
        self.marks.finish().map(|()| false).reading(&self.path)
    }

    /// The line of the file on which this row starts, counted from 1.
    pub fn row(&self) -> u64 {
        self.line
    }

    /// A cell of this row, without spaces at its ends.
    pub fn text(&self, column: usize) -> String {
        trimmed(self.row.get(column).unwrap_or_default())
    }

    /// A cell of this row, unless it is blank. Anything but a finite number is an error.
    pub fn number(&mut self, column: usize) -> Result<Option<f64>, ReadError> {
        let Some(cell) = self.row.get(column) else {
            return Err(self.fault(self.row(), column, "the row ends before this cell, so the file may be cut short"));
        };
        if cell.is_empty() {
            return Ok(None);
        }
        // Nearly every cell is plain, and can raise no doubt that an earlier one has not.
        if self.marks.line_with_point.is_some()
            && let Some(number) = str::from_utf8(cell).ok().and_then(|text| text.parse::<f64>().ok())
            && number.is_finite()
        {
            return Ok(Some(number));
        }
        let text = String::from_utf8_lossy(cell);
        let (text, row) = (text.trim(), self.row());
        if text.is_empty() {
            return Ok(None);
        }
        let locate = || format!("{}: {}", cell_name(&self.header, row, column), excerpt(text));
        match self.marks.read(text, row, locate).filter(|number| number.is_finite()) {
            Some(number) => self.marks.check().map(|()| Some(number)),
            None => Err(invalid_data(format!("{} is not a finite number", locate()))),
        }
        .reading(&self.path)
    }

    /// An error that names the file, the row and the column.
    pub fn fault(&self, row: u64, column: usize, what: impl Display) -> ReadError {
        let cause = invalid_data(format!("{}: {what}", cell_name(&self.header, row, column)));
        ReadError { path: self.path.clone(), cause }
    }

    fn holds_a_row(&self, cell: &[u8]) -> bool {
        let cells = |line: &[u8]| line.split(|&byte| byte == self.delimiter).count();
        cell.split(|&byte| byte == b'\n').skip(1).any(|line| cells(line) >= self.header.len())
    }

    fn read_row(&mut self) -> Result<bool, ReadError> {
        self.reader.get_mut().set_limit(MAX_ROW_BYTES);
        let has_row = self.reader.read_byte_record(&mut self.row).map_err(io::Error::from).reading(&self.path)?;
        // The reader's own position of a row lies before any blank lines above it.
        let breaks = self.row.as_slice().iter().filter(|&&byte| byte == b'\n').count() as u64;
        self.line = self
            .reader
            .position()
            .line()
            .saturating_sub(1 + breaks)
            .max(self.row.position().map_or(0, csv::Position::line));
        if self.reader.get_ref().limit() == 0 {
            return Err(invalid_data(format!("row {} does not end within 1 MiB; is a quote left open?", self.row())))
                .reading(&self.path);
        }
        Ok(has_row)
    }
}

fn reader(path: &Path, delimiter: u8, limit: u64) -> io::Result<Reader<io::Take<Box<dyn Read>>>> {
    let text: Box<dyn Read> = Box::new(decoded(open_regular(path)?).chain(&b"\n"[..]));
    Ok(ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.take(limit)))
}

fn cell_name(header: &[String], row: u64, column: usize) -> String {
    format!("row {row}, column {}", header.get(column).map_or_else(|| (column + 1).to_string(), excerpt))
}

fn headings(row: &ByteRecord) -> Vec<String> {
    row.iter().map(|cell| trimmed(cell).to_lowercase()).collect()
}

fn find(headings: &[String], name: &str, has_units: bool) -> Option<usize> {
    let with_unit = || headings.iter().position(|it| has_units && name_and_unit(it).is_some_and(|(it, _)| it == name));
    headings.iter().position(|it| it == name).or_else(with_unit)
}

fn name_and_unit(heading: &str) -> Option<(&str, &str)> {
    let (name, unit) = heading.strip_suffix([')', ']'])?.split_once(['(', '['])?;
    Some((name.trim(), unit.trim()))
}

fn trimmed(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).trim().to_owned()
}
