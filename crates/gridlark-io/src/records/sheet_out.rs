//! CSV whose rows start with a name.

use std::io::{self, Write};
use std::path::Path;

use csv::{QuoteStyle, WriterBuilder};

use crate::file::PendingFile;
use crate::parallel::map_in_order;
use crate::{WriteError, numbers};

const MONTHS: &str = "january february march april may june july august september october november december";
/// A thread prints about so many cells at a time, and so many such blocks wait for the threads.
const BLOCK_CELLS: usize = 1 << 14;
const WAITING_BLOCKS: usize = 64;

/// A table of names and numbers, which appears whole or not at all.
#[derive(Debug)]
pub struct SheetWriter {
    file: PendingFile,
    waiting: Vec<Rows>,
}

/// Rows that are still to be printed.
#[derive(Debug, Default)]
struct Rows {
    /// One serves all the rows in a run that share it.
    names: Vec<String>,
    counts: Vec<usize>,
    numbers: Vec<f64>,
    /// The lengths of those three after each row.
    ends: Vec<[usize; 3]>,
}

impl SheetWriter {
    /// The first heading is that of the names.
    pub fn create(path: impl AsRef<Path>, headings: &[impl AsRef<str>]) -> Result<Self, WriteError> {
        let mut file = PendingFile::create(path)?;
        let cells = headings.iter().map(|heading| text_cell(heading.as_ref()));
        file.append(|out| writeln!(out, "{}", cells.collect::<io::Result<Vec<_>>>()?.join(",")))?;
        Ok(Self { file, waiting: Vec::new() })
    }

    /// Adds a row: the name, any counts, and all the digits of `numbers`.
    ///
    /// A name that a spreadsheet would take for a formula, or would change as a number or a date, gets an apostrophe first.
    pub fn add_row(&mut self, name: &str, counts: &[usize], numbers: &[f64]) -> Result<(), WriteError> {
        if self.waiting.last().is_none_or(Rows::is_full) {
            if self.waiting.len() == WAITING_BLOCKS {
                self.print_waiting()?;
            }
            self.waiting.push(Rows::default());
        }
        self.waiting.last_mut().expect("there is a block with room").add(name, counts, numbers);
        Ok(())
    }

    /// Puts the file in its place.
    pub fn finish(mut self) -> Result<(), WriteError> {
        self.print_waiting()?;
        self.file.commit()
    }

    fn print_waiting(&mut self) -> Result<(), WriteError> {
        self.file.append(|out| map_in_order(self.waiting.drain(..), Rows::print, |text| out.write_all(&text?)))
    }
}

impl Rows {
    fn is_full(&self) -> bool {
        self.ends.len() + self.counts.len() + self.numbers.len() >= BLOCK_CELLS
    }

    fn add(&mut self, name: &str, counts: &[usize], numbers: &[f64]) {
        if self.names.last().is_none_or(|last| last != name) {
            self.names.push(name.to_owned());
        }
        self.counts.extend(counts);
        self.numbers.extend(numbers);
        self.ends.push([self.names.len(), self.counts.len(), self.numbers.len()]);
    }

    fn print(self) -> io::Result<Vec<u8>> {
        let names: Vec<String> = self.names.iter().map(|name| text_cell(name)).collect::<io::Result<_>>()?;
        let (mut text, mut starts) = (Vec::new(), [0; 3]);
        for ends in self.ends {
            text.extend(names[ends[0] - 1].as_bytes());
            for &count in &self.counts[starts[1]..ends[1]] {
                text.push(b',');
                text.extend(itoa::Buffer::new().format(count).as_bytes());
            }
            for &number in &self.numbers[starts[2]..ends[2]] {
                text.push(b',');
                numbers::print(number, &mut text);
            }
            text.push(b'\n');
            starts = ends;
        }
        Ok(text)
    }
}

fn text_cell(name: &str) -> io::Result<String> {
    // Where cells are parted by semicolons or tabs, those would start a new one, which could be a formula.
    let style = if name.contains([';', '\t']) { QuoteStyle::Always } else { QuoteStyle::Necessary };
    let mut line = Vec::new();
    WriterBuilder::new().quote_style(style).buffer_capacity(64).from_writer(&mut line).write_record([as_text(name)])?;
    line.pop();
    String::from_utf8(line).map_err(io::Error::other)
}

/// Adds the apostrophe by which a spreadsheet knows text, unless it would leave `name` as it is anyway.
fn as_text(name: &str) -> String {
    let is_plain_count = name.len() < 12 && name.parse::<u64>().is_ok_and(|count| count.to_string() == name);
    let lower = name.trim().to_lowercase();
    let word = lower.split(|it: char| !it.is_alphabetic()).next().unwrap_or_default();
    let is_date = word.len() >= 3 && word != lower && MONTHS.split(' ').any(|month| month.starts_with(word));
    let is_plain_text = lower.starts_with(|it: char| it.is_alphabetic() || it == '_')
        && !is_date
        && lower != "true"
        && lower != "false";
    if is_plain_text || is_plain_count { name.to_owned() } else { format!("'{name}") }
}

#[test]
fn names_stay_text_in_a_spreadsheet() {
    let names = ["=1+1", "@x", "-a", "007", "1e5", "3-4", "a,\"b\"", "a;=1", "12", "site_001", "São 1"];
    let written =
        ["'=1+1", "'@x", "'-a", "'007", "'1e5", "'3-4", "\"a,\"\"b\"\"\"", "\"a;=1\"", "12", "site_001", "São 1"];
    assert_eq!(names.map(|name| text_cell(name).unwrap()), written);
    ["1-Jan", "Jan-5", "MAR1", "TRUE", "(5)", "$5"]
        .iter()
        .for_each(|name| assert_eq!(as_text(name), format!("'{name}")));
    ["may", "marsh 1"].iter().for_each(|name| assert_eq!(as_text(name), *name));
}

#[test]
fn rows_keep_their_order_across_blocks() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut expected) = (folder.path().join("a.csv"), "name\n".to_owned());
    let mut sheet = SheetWriter::create(&path, &["name"]).unwrap();
    for row in 0..BLOCK_CELLS {
        sheet.add_row(&format!("={}", row / 7), &[row], &[0.5, 1e-7][..row % 3]).unwrap();
        expected += &format!("'={},{row}{}\n", row / 7, ["", ",0.5", ",0.5,1e-7"][row % 3]);
    }
    sheet.finish().unwrap();
    assert!(std::fs::read_to_string(path).unwrap() == expected);
}
