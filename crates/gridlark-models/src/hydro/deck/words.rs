//! From text to the words of the `*clover` block.

use std::collections::VecDeque;
use std::fmt;

use super::remark::Remark;

/// A word and the line that it stands on. It displays in backquotes, cut short if it is long.
#[derive(Clone, Copy, Debug)]
pub struct Word<'a> {
    pub text: &'a str,
    pub line: usize,
}

impl Word<'_> {
    pub fn remark(self, message: impl Into<String>) -> Remark {
        Remark { line: self.line, message: message.into() }
    }
}

impl fmt::Display for Word<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const LONGEST: usize = 40;
        let ellipsis = if self.text.chars().nth(LONGEST).is_some() { "..." } else { "" };
        write!(f, "`{:.LONGEST$}{ellipsis}`", self.text)
    }
}

/// The words that count, read line by line. Lines joined by `\` are one line.
pub struct Block<'a> {
    /// The `*clover` that opens the block.
    pub opening: Word<'a>,
    rest_of_line: VecDeque<Word<'a>>,
    later_lines: VecDeque<Vec<Word<'a>>>,
}

impl<'a> Block<'a> {
    /// The next word of the current line.
    pub fn next_on_line(&mut self) -> Option<Word<'a>> {
        self.rest_of_line.pop_front()
    }

    /// The next word of the current line, if it is `wanted`.
    pub fn next_on_line_if(&mut self, wanted: impl FnOnce(&str) -> bool) -> Option<Word<'a>> {
        if wanted(self.rest_of_line.front()?.text) { self.next_on_line() } else { None }
    }

    /// The next word, from a later line if the current one has run out.
    pub fn next_word(&mut self) -> Option<Word<'a>> {
        while self.rest_of_line.is_empty() {
            self.rest_of_line = self.later_lines.pop_front()?.into();
        }
        self.next_on_line()
    }
}

/// Finds the first `*clover` block, and leaves out the blocks nested in it.
pub fn clover_block(text: &str) -> Result<Block<'_>, Remark> {
    let mut lines = text.lines().zip(1..).map(|(text, line)| split(text, line)).filter(|words| !words.is_empty());
    let Some(opening) = lines.by_ref().map(|words| words[0]).find(|first| first.text == "*clover") else {
        return Err(Remark { line: 1, message: "no line starts with `*clover`, which opens a deck".to_owned() });
    };

    let mut joined_lines = VecDeque::new();
    let mut joined = Vec::new();
    while let Some(words) = lines.next() {
        let first = words[0];
        if first.text == "*endclover" {
            break;
        }
        if let Some(name) = first.text.strip_prefix('*') {
            if !lines.any(|words| words[0].text.strip_prefix("*end") == Some(name)) {
                return Err(first.remark(format!("{first} opens a block that no matching `*end...` line closes")));
            }
            continue;
        }
        let continuation = words.iter().position(|word| word.text == "\\");
        joined.extend(&words[..continuation.unwrap_or(words.len())]);
        if continuation.is_none() {
            joined_lines.push_back(std::mem::take(&mut joined));
        }
    }
    joined_lines.push_back(joined);
    Ok(Block { opening, rest_of_line: VecDeque::new(), later_lines: joined_lines })
}

fn split(text: &str, line: usize) -> Vec<Word<'_>> {
    let before_comment = text.find(['!', ';']).map_or(text, |comment| &text[..comment]);
    before_comment.split(is_separator).filter(|text| !text.is_empty()).map(|text| Word { text, line }).collect()
}

fn is_separator(character: char) -> bool {
    match character {
        '=' | ',' => true,
        // As a space, a typeset minus sign would flip a value's sign in silence. In the word, it is refused.
        '\u{2010}'..='\u{2015}' | '\u{2212}' => false,
        _ => !character.is_ascii_graphic(),
    }
}
