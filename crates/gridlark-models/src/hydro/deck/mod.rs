//! The input deck, `clover.in`.
//!
//! Only the first `*clover` block is read. Case does not matter, `=` and `,` count as spaces, and `!` or `;` begins a comment.
//! Keywords may share a line, and the last of a repeated keyword holds. A `state` takes the rest of its line, which a lone
//! `\` continues. Reals may be written as in Fortran.
//!
//! The stages are one to a file: `words` splits the text, `keywords` pairs each keyword with its value,
//! and `check` turns those into a [`Deck`], asking `selection` whether each state covers a cell.

mod check;
mod contents;
mod keywords;
mod remark;
mod selection;
#[cfg(test)]
mod tests;
mod words;

use gridlark_io::decode_text;

pub use self::contents::{Deck, Gas, Region, Shape};
use self::remark::Remark;
use crate::InputError;

impl Deck {
    /// Reads and checks a deck. `file_name` appears in messages only, and `text` need not be UTF-8.
    pub fn parse(file_name: &str, text: &[u8]) -> Result<(Deck, Vec<InputError>), InputError> {
        let mut remarks = Vec::new();
        let deck = words::clover_block(&decode_text(text).to_ascii_lowercase())
            .and_then(|block| check::deck(&keywords::read(block, &mut remarks)?, &mut remarks))
            .map_err(|Remark { line, message }| InputError { file: file_name.to_owned(), line, message })?;
        remarks.sort_by_key(|remark| remark.line);
        let warning = |Remark { line, message }| InputError { file: file_name.to_owned(), line, message };
        Ok((deck, remarks.into_iter().map(warning).collect()))
    }
}
