//! CSV whose rows start with a name.

use std::io::{self, Write};
use std::path::Path;

use csv::{QuoteStyle, WriterBuilder};

use crate::WriteError;
use crate::file::PendingFile;

const MONTHS: &str = "january february march april may june july august september october november december";

/// A table of names and numbers, which appears whole or not at all.
#[derive(Debug)]
pub struct SheetWriter(PendingFile);

impl SheetWriter {
    /// The first heading is that of the names.
    pub fn create(path: impl AsRef<Path>, headings: &[impl AsRef<str>]) -> Result<Self, WriteError> {
        let mut file = PendingFile::create(path)?;
        let cells = headings.iter().map(|heading| text_cell(heading.as_ref()));
        file.append(|out| writeln!(out, "{}", cells.collect::<io::Result<Vec<_>>>()?.join(",")))?;
        Ok(Self(file))
    }

    /// Adds a row: the name, any counts, and all the digits of `numbers`.
    ///
    /// A name that a spreadsheet would take for a formula, or would change as a number or a date, gets an apostrophe first.
    pub fn add_row(&mut self, name: &str, counts: &[usize], numbers: &[f64]) -> Result<(), WriteError> {
        self.0.append(|out| {
            out.write_all(text_cell(name)?.as_bytes())?;
            counts.iter().try_for_each(|count| write!(out, ",{count}"))?;
            numbers.iter().try_for_each(|number| write!(out, ",{number:?}"))?;
            out.write_all(b"\n")
        })
    }

    /// Puts the file in its place.
    pub fn finish(self) -> Result<(), WriteError> {
        self.0.commit()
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
