//! Splits a stream of any length into words, and counts its lines. All cores split it, and read its plain numbers.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::mem;
use std::ops::Range;

use crate::error::{explained, invalid_data};
use crate::numbers::{DecimalMarks, parse};
use crate::parallel::map_in_order;
use crate::text::{decoded, excerpt};

const MOST_WORD_BYTES: usize = 1 << 20;
/// So much is read at a time, and a thread splits so much of it.
const BUFFER_BYTES: usize = 1 << 22;
const BLOCK_BYTES: usize = 1 << 17;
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
    /// The part of the buffer that has been split. What follows is the start of a word.
    split: usize,
    is_drained: bool,
    /// Those that are still to be given, and how many words of the first have been.
    blocks: VecDeque<Block>,
    given: usize,
    /// The lists of the blocks that have been given. Fresh memory would cost as much as the splitting.
    spare: Vec<Vec<Span>>,
    /// That on which the first block begins.
    line: usize,
}

/// The words in some part of the buffer.
struct Block {
    words: Vec<Span>,
    line_feeds: u32,
    has_point: bool,
}

/// Where a word lies in the buffer, and the line feeds before it in its block.
struct Span {
    bytes: Range<u32>,
    line_feeds: u32,
    /// Its number if that is spelled in the usual way, or else NaN.
    plain: f64,
}

impl Words {
    pub fn new(bytes: impl Read + 'static) -> Self {
        let (source, blocks) = (Box::new(decoded(bytes)), VecDeque::new());
        Self { source, buffer: Vec::new(), split: 0, is_drained: false, blocks, given: 0, spare: Vec::new(), line: 1 }
    }

    pub fn next(&mut self) -> io::Result<Option<Word<'_>>> {
        while self.blocks.front().is_none_or(|block| self.given == block.words.len()) {
            match self.blocks.pop_front() {
                Some(block) => {
                    (self.line, self.given) = (self.line + block.line_feeds as usize, 0);
                    self.spare.push(block.words);
                }
                None if self.is_drained => return Ok(None),
                None => self.refill()?,
            }
        }
        let Span { bytes, line_feeds, .. } = &self.blocks[0].words[self.given];
        self.given += 1;
        let bytes = &self.buffer[bytes.start as usize..bytes.end as usize];
        Ok(Some(Word { bytes, line: self.line + *line_feeds as usize }))
    }

    /// Passes over some of the plain numbers that follow the last word on its line, and adds them to `values`. It fills
    /// only the room that those have, up to a length of `most`, and leaves any number that could teach the `marks`.
    pub fn add_plain_numbers(&mut self, values: &mut Vec<f64>, most: usize, marks: Option<&DecimalMarks>) {
        let (block, length) = (&self.blocks[0], values.len());
        if block.has_point && marks.is_some_and(|marks| marks.line_with_point.is_none()) {
            return;
        }
        let line_feeds = block.words[self.given - 1].line_feeds;
        let plain = block.words[self.given..].iter().take_while(|it| it.line_feeds == line_feeds && !it.plain.is_nan());
        values.extend(plain.map(|word| word.plain).take(values.capacity().min(most) - length));
        self.given += values.len() - length;
    }

    /// Makes [`Self::next`] give the word that it has just given.
    pub fn put_back(&mut self) {
        self.given -= 1;
    }

    fn refill(&mut self) -> io::Result<()> {
        self.buffer.drain(..self.split);
        if self.buffer.len() >= MOST_WORD_BYTES {
            return Err(Word { bytes: &self.buffer, line: self.line }.fault("goes on for 1 MiB with no space"));
        }
        let room = BUFFER_BYTES - self.buffer.len();
        self.is_drained =
            self.source.by_ref().take(room as u64).read_to_end(&mut self.buffer).map_err(explained)? < room;

        let (text, mut blocks) = (&self.buffer, Vec::new());
        self.split = 0;
        while self.split < text.len() {
            // A block ends with the word that reaches its usual end, unless that word is too long or may go on.
            let usual = text.len().min(self.split + BLOCK_BYTES);
            let start =
                text[self.split..usual].iter().rposition(|&it| is_space(it)).map_or(0, |at| at + 1) + self.split;
            let length = text[start..].iter().position(|&it| is_space(it));
            let length = length.or(self.is_drained.then_some(text.len() - start)).filter(|&it| it < MOST_WORD_BYTES);
            let end = start + length.unwrap_or(0);
            blocks.push((mem::replace(&mut self.split, end)..end, self.spare.pop().unwrap_or_default()));
            if length.is_none() {
                self.is_drained = false;
                break;
            }
        }
        map_in_order(
            blocks,
            |(part, words)| Block::of(text, part, words),
            |block| {
                self.blocks.push_back(block);
                Ok(())
            },
        )
    }
}

impl Block {
    fn of(text: &[u8], part: Range<usize>, mut words: Vec<Span>) -> Self {
        words.clear();
        let (mut block, mut start) =
            (Self { words, line_feeds: 0, has_point: text[part.clone()].contains(&b'.') }, part.start);
        // Checking the encoding once saves doing so for each word.
        let checked = str::from_utf8(&text[part.clone()]).unwrap_or_default();
        for word in text[part.clone()].split(|&byte| is_space(byte)) {
            let end = start + word.len();
            if !word.is_empty() {
                let plain = checked.get(start - part.start..end - part.start).and_then(|word| word.parse().ok());
                let (bytes, line_feeds) = (start as u32..end as u32, block.line_feeds);
                block.words.push(Span { bytes, line_feeds, plain: plain.unwrap_or(f64::NAN) });
            }
            block.line_feeds += u32::from(end < part.end && text[end] == b'\n');
            start = end + 1;
        }
        block
    }
}

fn is_space(byte: u8) -> bool {
    byte <= b' ' && matches!(byte, b' ' | b'\t'..=b'\r' | END_OF_FILE)
}

#[test]
fn words_and_lines_are_whole_across_blocks_and_buffers() {
    let word = |number: usize| format!("{number}.{}", "0".repeat(number % 700));
    let text: String = (0..13_000).map(|number| word(number) + ["\n", " ", "\t\r\n\n"][number % 3]).collect();
    assert!(text.len() > BUFFER_BYTES);
    let mut words = Words::new(io::Cursor::new(text + &"1".repeat(MOST_WORD_BYTES) + " 2"));
    for number in 0..13_000 {
        let found = words.next().unwrap().unwrap();
        assert_eq!(found.bytes, word(number).as_bytes());
        assert_eq!(found.line, 1 + number / 3 * 3 + usize::from(number % 3 > 0));
    }
    assert!(words.next().err().unwrap().to_string().ends_with("goes on for 1 MiB with no space"));
}
