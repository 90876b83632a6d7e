//! Splits a stream of any length into words, and counts its lines.

use std::io::{self, Read};

use crate::error::{explained, invalid_data};
use crate::numbers::{DecimalMarks, parse};
use crate::text::{decoded, excerpt};

const BUFFER_BYTES: usize = 1 << 20;
/// DOS ended files with this.
const END_OF_FILE: u8 = 0x1A;

pub struct Word<'a> {
    pub bytes: &'a [u8],
    /// From 1.
    pub line: usize,
}

impl Word<'_> {
    /// A comma is taken only where there are `marks` to learn what it means. In bare text, `1,5` could be two values.
    pub fn number(&self, marks: Option<&mut DecimalMarks>) -> io::Result<f64> {
        let text = str::from_utf8(self.bytes).unwrap_or_default();
        let number = marks.map_or_else(|| parse(text), |marks| marks.read(text, self.line as u64, || self.locate()));
        number.ok_or_else(|| match text.contains([',', ';']) {
            true => self.fault(
                "has a comma or a semicolon; use a decimal point, no mark for thousands, and spaces between values",
            ),
            false => self.fault("is not a number"),
        })
    }

    pub fn fault(&self, what: &str) -> io::Error {
        if self.bytes.iter().any(u8::is_ascii_control) {
            return invalid_data(format!("line {} is not text, so the file is damaged", self.line));
        }
        invalid_data(format!("{} {what}", self.locate()))
    }

    fn locate(&self) -> String {
        format!("line {}: {}", self.line, excerpt(self.bytes))
    }
}

pub struct Words {
    source: Box<dyn Read>,
    buffer: Vec<u8>,
    /// The part of the buffer that is still to be split, and the start of the last word given.
    start: usize,
    last_start: usize,
    is_drained: bool,
    line: usize,
}

impl Words {
    pub fn new(bytes: impl Read + 'static) -> Self {
        Self {
            source: Box::new(decoded(bytes)),
            buffer: Vec::new(),
            start: 0,
            last_start: 0,
            is_drained: false,
            line: 1,
        }
    }

    pub fn next(&mut self) -> io::Result<Option<Word<'_>>> {
        loop {
            while let Some(&byte) = self.buffer.get(self.start).filter(|&&byte| is_space(byte)) {
                self.line += usize::from(byte == b'\n');
                self.start += 1;
            }
            let rest = &self.buffer[self.start..];
            match rest.iter().position(|&byte| is_space(byte)).or(self.is_drained.then_some(rest.len())) {
                Some(0) => return Ok(None),
                Some(length) => {
                    (self.last_start, self.start) = (self.start, self.start + length);
                    return Ok(Some(Word { bytes: &self.buffer[self.last_start..self.start], line: self.line }));
                }
                None if rest.len() == BUFFER_BYTES => {
                    return Err(Word { bytes: rest, line: self.line }.fault("goes on for 1 MiB with no space"));
                }
                None => self.refill()?,
            }
        }
    }

    /// Makes [`Self::next`] give the word that it has just given.
    pub fn put_back(&mut self) {
        self.start = self.last_start;
    }

    fn refill(&mut self) -> io::Result<()> {
        self.buffer.drain(..self.start);
        self.start = 0;
        let room = (BUFFER_BYTES - self.buffer.len()) as u64;
        let count = self.source.by_ref().take(room).read_to_end(&mut self.buffer);
        self.is_drained = count.map_err(explained)? == 0;
        Ok(())
    }
}

fn is_space(byte: u8) -> bool {
    byte <= b' ' && matches!(byte, b' ' | b'\t'..=b'\r' | END_OF_FILE)
}
