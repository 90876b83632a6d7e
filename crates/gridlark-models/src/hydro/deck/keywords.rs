//! From words to keywords with values. Whether the values make sense is left to `check`, since the last one wins.

use std::collections::BTreeMap;

use super::remark::Remark;
use super::words::{Block, Word};
use crate::fortran_numbers as numbers;

/// Each state makes the model larger, and slower to compile.
const MAX_STATES: usize = 1000;
/// Each earns a warning. A file with more is no deck.
const MAX_UNKNOWN_WORDS: usize = 1000;

/// What follows a keyword.
#[derive(Clone, Copy)]
enum Takes {
    Nothing,
    Integer,
    Real,
    Name,
    NumberAndState,
}

type Vocabulary = &'static [(&'static str, Takes)];

const DECK_KEYWORDS: Vocabulary = &[
    ("state", Takes::NumberAndState),
    ("x_cells", Takes::Integer),
    ("y_cells", Takes::Integer),
    ("xmin", Takes::Real),
    ("ymin", Takes::Real),
    ("xmax", Takes::Real),
    ("ymax", Takes::Real),
    ("initial_timestep", Takes::Real),
    ("max_timestep", Takes::Real),
    ("timestep_rise", Takes::Real),
    ("end_time", Takes::Real),
    ("end_step", Takes::Integer),
    ("summary_frequency", Takes::Integer),
    ("visit_frequency", Takes::Integer),
    ("test_problem", Takes::Integer),
    ("profiler_on", Takes::Nothing),
    // These choose among CloverLeaf's own implementations, and do not change results.
    ("tiles_per_chunk", Takes::Integer),
    ("tiles_per_problem", Takes::Integer),
    ("use_fortran_kernels", Takes::Nothing),
    ("use_c_kernels", Takes::Nothing),
    ("use_vector_loops", Takes::Nothing),
];

const STATE_KEYWORDS: Vocabulary = &[
    ("density", Takes::Real),
    ("energy", Takes::Real),
    ("xvel", Takes::Real),
    ("yvel", Takes::Real),
    ("geometry", Takes::Name),
    ("xmin", Takes::Real),
    ("ymin", Takes::Real),
    ("xmax", Takes::Real),
    ("ymax", Takes::Real),
    ("radius", Takes::Real),
];

/// A keyword's value, and the words that gave it.
#[derive(Clone, Copy)]
pub struct Setting<'a, T> {
    pub keyword: Word<'a>,
    pub word: Word<'a>,
    pub value: T,
}

impl<T> Setting<'_, T> {
    /// The value, if `acceptable`; otherwise an error that says what it `must_be`.
    pub fn require(self, acceptable: bool, must_be: &str) -> Result<T, Remark> {
        if acceptable { Ok(self.value) } else { Err(refusal(self.keyword, self.word, must_be)) }
    }
}

/// The error for a `keyword` whose `value` is not what it `must_be`.
pub fn refusal(keyword: Word, value: Word, must_be: &str) -> Remark {
    value.remark(format!("{keyword} must be {must_be}, not {value}"))
}

/// The last value of each keyword, in the deck as a whole or in one state.
#[derive(Default)]
pub struct Settings<'a> {
    pub flags: BTreeMap<&'a str, Word<'a>>,
    pub integers: BTreeMap<&'a str, Setting<'a, i128>>,
    pub reals: BTreeMap<&'a str, Setting<'a, f64>>,
    pub names: BTreeMap<&'a str, Setting<'a, &'a str>>,
    /// The unknown word that was probably meant as each keyword.
    pub misspelt: BTreeMap<&'a str, Word<'a>>,
}

/// A `state` line.
pub struct State<'a> {
    pub number: Setting<'a, u64>,
    pub settings: Settings<'a>,
}

/// Everything that a `*clover` block says.
pub struct Parsed<'a> {
    pub opening: Word<'a>,
    pub settings: Settings<'a>,
    pub states: BTreeMap<u64, State<'a>>,
}

pub fn read<'a>(block: Block<'a>, warnings: &mut Vec<Remark>) -> Result<Parsed<'a>, Remark> {
    let mut reader = Reader { block, states: BTreeMap::new(), warnings };
    let settings = reader.settings(DECK_KEYWORDS, Block::next_word)?;
    Ok(Parsed { opening: reader.block.opening, settings, states: reader.states })
}

struct Reader<'a, 'w> {
    block: Block<'a>,
    states: BTreeMap<u64, State<'a>>,
    warnings: &'w mut Vec<Remark>,
}

impl<'a> Reader<'a, '_> {
    /// Reads keywords of one vocabulary for as long as `next_keyword` finds words.
    fn settings(
        &mut self,
        vocabulary: Vocabulary,
        next_keyword: fn(&mut Block<'a>) -> Option<Word<'a>>,
    ) -> Result<Settings<'a>, Remark> {
        let mut settings = Settings::default();
        while let Some(keyword) = next_keyword(&mut self.block) {
            match look_up(vocabulary, keyword.text) {
                Some(Takes::Nothing) => _ = settings.flags.insert(keyword.text, keyword),
                Some(Takes::Integer) => _ = settings.integers.insert(keyword.text, self.integer(keyword)?),
                Some(Takes::Real) => _ = settings.reals.insert(keyword.text, self.real(keyword)?),
                Some(Takes::Name) => _ = settings.names.insert(keyword.text, self.value(keyword, "a name", Some)?),
                Some(Takes::NumberAndState) => self.state(keyword)?,
                None if self.warnings.len() == MAX_UNKNOWN_WORDS => {
                    return Err(
                        keyword.remark(format!("{keyword} is unknown, as are {MAX_UNKNOWN_WORDS} words before it"))
                    );
                }
                None if is_about_devices(keyword.text) => {
                    self.warnings.push(keyword.remark(point_to_device_flag(keyword)));
                    if !is_kernel_switch(keyword.text) {
                        self.block.next_on_line_if(|value| !is_keyword(value) && !is_about_devices(value));
                    }
                }
                None => {
                    let meant = nearest(vocabulary, keyword.text);
                    settings.misspelt.extend(meant.map(|meant| (meant, keyword)));
                    self.warnings.push(keyword.remark(describe_unknown(keyword, meant)));
                    self.block.next_on_line_if(|value| numbers::real(value).is_some());
                }
            }
        }
        Ok(settings)
    }

    fn state(&mut self, keyword: Word<'a>) -> Result<(), Remark> {
        if self.states.len() == MAX_STATES {
            return Err(keyword.remark(format!("a deck may have at most {MAX_STATES} states")));
        }
        let state_number = |text| u64::try_from(numbers::integer(text)?).ok().filter(|&number| number > 0);
        let number = self.value(keyword, "followed by a whole number from 1 up", state_number)?;
        let settings = self.settings(STATE_KEYWORDS, Block::next_on_line)?;
        if let Some(first) = self.states.insert(number.value, State { number, settings }) {
            let (number, first_line) = (number.value, first.number.keyword.line);
            return Err(keyword.remark(format!("`state {number}` is already defined on line {first_line}")));
        }
        Ok(())
    }

    fn integer(&mut self, keyword: Word<'a>) -> Result<Setting<'a, i128>, Remark> {
        self.value(keyword, "a whole number", numbers::integer)
    }

    fn real(&mut self, keyword: Word<'a>) -> Result<Setting<'a, f64>, Remark> {
        let setting = self.value(keyword, "a number", numbers::real)?;
        setting.require(setting.value.is_finite(), "finite")?;
        Ok(setting)
    }

    fn value<T>(
        &mut self,
        keyword: Word<'a>,
        must_be: &str,
        parse: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<Setting<'a, T>, Remark> {
        // A value may stand on the next line, so a forgotten one shows as the end of the block or as the next keyword.
        let word = self.block.next_word().filter(|word| !is_keyword(word.text));
        let word = word.ok_or_else(|| keyword.remark(format!("{keyword} has no value")))?;
        let value = parse(word.text).ok_or_else(|| refusal(keyword, word, must_be))?;
        Ok(Setting { keyword, word, value })
    }
}

fn look_up(vocabulary: Vocabulary, text: &str) -> Option<Takes> {
    vocabulary.iter().find(|(keyword, _)| *keyword == text).map(|&(_, takes)| takes)
}

fn is_keyword(text: &str) -> bool {
    look_up(DECK_KEYWORDS, text).or(look_up(STATE_KEYWORDS, text)).is_some()
}

/// CloverLeaf's ports choose a device by words such as `use_cuda_kernels` and `opencl_vendor`.
fn is_about_devices(text: &str) -> bool {
    !is_keyword(text) && (is_kernel_switch(text) || text.starts_with("opencl_") || text.starts_with("cuda_"))
}

fn is_kernel_switch(text: &str) -> bool {
    text.starts_with("use_") && text.ends_with("_kernels")
}

fn point_to_device_flag(word: Word) -> String {
    let device = ["cuda", "opencl"].into_iter().find(|device| word.text.contains(device)).unwrap_or("NAME");
    format!("{word} is ignored; choose the device with `--device {device}`, and list them with `gridlark devices`")
}

/// The keyword that the fewest slips turn into `text`, allowing one slip in three letters.
fn nearest(vocabulary: Vocabulary, text: &str) -> Option<&'static str> {
    let slips_from = |&(keyword, _): &(&'static str, Takes)| {
        let allowed = keyword.len() / 3;
        let slips = (text.len() <= keyword.len() + allowed).then(|| strsim::osa_distance(keyword, text))?;
        (slips <= allowed).then_some((slips, keyword))
    };
    vocabulary.iter().filter_map(slips_from).min().map(|(_, keyword)| keyword)
}

fn describe_unknown(word: Word, meant: Option<&str>) -> String {
    if look_up(STATE_KEYWORDS, word.text).is_some() {
        format!("{word} is ignored outside a `state` line; end a line with ` \\` to continue its state on the next")
    } else if look_up(DECK_KEYWORDS, word.text).is_some() {
        format!("{word} is ignored on a `state` line; give it a line of its own")
    } else if word.text.starts_with('#') {
        format!("{word} is ignored, but the rest of its line is not; a comment starts with `!`")
    } else if numbers::real(word.text).is_some() {
        format!("the number {word} follows no keyword and is ignored; a comma separates words")
    } else if let Some(keyword) = meant {
        format!("unknown word {word} is ignored; did you mean `{keyword}`?")
    } else {
        format!("unknown word {word} is ignored")
    }
}
