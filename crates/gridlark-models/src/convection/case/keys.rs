//! The keys of a case file, each with its line.

use std::fmt::{Debug, Display};
use std::ops::RangeInclusive;

use toml::de::{DeTable, DeValue};

use crate::InputError;

pub type Result<T> = std::result::Result<T, InputError>;

pub struct Keys<'a> {
    file: &'a str,
    text: &'a str,
    /// In the order of their lines.
    entries: Vec<Entry<'a>>,
    /// What each key that has been read came to.
    pub settings: Vec<(&'static str, String)>,
}

struct Entry<'a> {
    key: String,
    /// Of the key, in bytes.
    offset: usize,
    value: DeValue<'a>,
    written: &'a str,
}

impl<'a> Keys<'a> {
    pub fn parse(file: &'a str, text: &'a str) -> Result<Self> {
        let table = DeTable::parse(text).map_err(|error| {
            let offset = error.span().map_or(0, |span| span.start);
            let (line, message) = (line_at(text, offset), format!("this is not TOML: {}", error.message()));
            let unseen = text.lines().nth(line - 1).and_then(|line| line.chars().find(|&it| is_unseen(it)));
            let hint = unseen.map(|it| format!("; the line has the invisible character U+{:04X}", u32::from(it)));
            InputError { file: file.to_owned(), line, message: message + &hint.unwrap_or_default() }
        })?;
        let entries = table.into_inner().into_iter().map(|(key, value)| Entry {
            offset: key.span().start,
            key: key.into_inner().into_owned(),
            written: text.get(value.span()).and_then(|it| it.lines().next()).unwrap_or_default(),
            value: value.into_inner(),
        });
        let mut entries: Vec<Entry> = entries.collect();
        entries.sort_by_key(|entry| entry.offset);
        Ok(Self { file, text, entries, settings: Vec::new() })
    }

    pub fn has(&self, key: &str) -> bool {
        self.find(key).is_some()
    }

    /// Refuses the first key that is not `known`. `owner` says whose keys those are.
    pub fn allow_only(&self, known: &[&str], owner: &str) -> Result<()> {
        let Some(Entry { key, value, .. }) = self.entries.iter().find(|it| !known.contains(&it.key.as_str())) else {
            return Ok(());
        };
        let advice = match nearest(key, known) {
            _ if value.is_table() => "a case file has no tables, only keys such as `kind`".to_owned(),
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("its keys are {}", known.join(", ")),
        };
        Err(self.remark(&[key], format!("{owner} has no key `{:.40}`; {advice}", key.escape_debug().to_string())))
    }

    pub fn real(&mut self, key: &'static str, default: f64) -> Result<f64> {
        self.read(key, default, "a finite number", |value| number(value).filter(|it| it.is_finite()))
    }

    pub fn above(&mut self, key: &'static str, default: f64, limit: f64) -> Result<f64> {
        let expected = format!("a number above {limit}");
        self.read(key, default, &expected, |value| number(value).filter(|it| it.is_finite() && *it > limit))
    }

    /// It may be written as 1e6.
    pub fn whole(&mut self, key: &'static str, default: i64, range: RangeInclusive<i64>) -> Result<i64> {
        let expected = format!("a whole number from {} to {}", range.start(), range.end());
        let whole = |value: &DeValue| number(value).filter(|it| it.fract() == 0.0).map(|it| it as i64);
        self.read(key, default, &expected, |value| whole(value).filter(|it| range.contains(it)))
    }

    pub fn switch(&mut self, key: &'static str) -> Result<bool> {
        self.read(key, false, "true or false", |value| value.as_bool())
    }

    pub fn word(&mut self, key: &'static str, default: &'static str, words: &[&'static str]) -> Result<&'static str> {
        let given = self.find(key).and_then(|entry| entry.value.as_str());
        let expected = match given.and_then(|given| nearest(given, words)) {
            Some(meant) => format!("a known word, such as {meant:?}"),
            None => format!("one of {}", words.iter().map(|word| format!("{word:?}")).collect::<Vec<_>>().join(", ")),
        };
        self.read(key, default, &expected, |value| words.iter().copied().find(|&word| value.as_str() == Some(word)))
    }

    pub fn require(&self, holds: bool, blamed: &[&str], message: impl Display) -> Result<()> {
        if holds { Ok(()) } else { Err(self.remark(blamed, message)) }
    }

    /// At the line of the first of the `blamed` keys that the file has, or else at that of its kind.
    pub fn remark(&self, blamed: &[&str], message: impl Display) -> InputError {
        let offset = blamed.iter().chain(&["kind"]).find_map(|key| self.find(key)).map_or(0, |entry| entry.offset);
        InputError { file: self.file.to_owned(), line: line_at(self.text, offset), message: message.to_string() }
    }

    fn find(&self, key: &str) -> Option<&Entry<'a>> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    fn read<T: Debug>(
        &mut self,
        key: &'static str,
        default: T,
        expected: &str,
        convert: impl Fn(&DeValue) -> Option<T>,
    ) -> Result<T> {
        let value = self.find(key).map_or(Ok(default), |Entry { value, written, .. }| {
            convert(value).ok_or_else(|| self.remark(&[key], format!("`{key}` must be {expected}, not {written:.40}")))
        })?;
        self.settings.push((key, format!("{value:?}").replace('"', "")));
        Ok(value)
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

/// Such as the no-break space that text gains when it is copied from a web page.
fn is_unseen(character: char) -> bool {
    !matches!(character, ' ' | '\t')
        && (character.is_whitespace() || character.is_control() || matches!(character, '\u{200B}' | '\u{FEFF}'))
}

fn number(value: &DeValue) -> Option<f64> {
    match value {
        DeValue::Integer(whole) => i64::from_str_radix(whole.as_str(), whole.radix()).ok().map(|it| it as f64),
        DeValue::Float(real) => real.as_str().parse().ok(),
        _ => None,
    }
}

/// The word that `given` is most likely a slip for.
fn nearest<'a>(given: &str, words: &[&'a str]) -> Option<&'a str> {
    let given: String = given.to_lowercase().chars().take(64).collect();
    let scored = words.iter().map(|&word| (strsim::osa_distance(word, &given), word));
    let is_near = |&(slips, word): &(usize, &str)| {
        slips <= word.len().div_ceil(4).min(word.len() - 1) || word.len() > 4 && given.starts_with(word)
    };
    scored.filter(is_near).min_by_key(|&(slips, _)| slips).map(|(_, word)| word)
}
