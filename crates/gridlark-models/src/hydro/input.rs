//! Which deck to run.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use gridlark_app::{Error, Options, Result};

use super::deck::Deck;
use super::problems;

const DEFAULT_DECK: &str = "clover.in";
/// Far more than any deck. It keeps a data file, named by mistake, from filling the memory.
const MAX_DECK_MEBIBYTES: u64 = 16;

/// The deck at `path`, else `clover.in`, else the built-in one, with the text that it came from.
pub fn load(path: Option<&Path>, options: &Options) -> Result<(Deck, Vec<u8>)> {
    // A broken link counts as present: its owner did not mean to run the built-in deck.
    let default = Some(Path::new(DEFAULT_DECK)).filter(|path| path.symlink_metadata().is_ok());
    let (name, text) = if let Some(path) = path.or(default) {
        let name = path.display().to_string();
        let text = read(path).map_err(|cause| Error::input(format!("cannot read the deck {name}: {cause}")))?;
        options.note(format_args!("Reading {name}"));
        (name, text)
    } else {
        let number = problems::BUILT_IN;
        options.note(format_args!("There is no {DEFAULT_DECK} here; using the built-in deck, test problem {number}"));
        let text = problems::deck_text(number).expect("the built-in deck is a standard problem");
        ("the built-in deck".to_owned(), text.into_bytes())
    };

    let (deck, warnings) = Deck::parse(&name, &text).map_err(Error::input)?;
    warnings.iter().for_each(|warning| options.warn(warning));
    if deck.profiler_on {
        options.warn(format_args!("{name}: `profiler_on` has no effect, since CloverLeaf's kernels are fused here"));
    }
    Ok((deck, text))
}

fn read(path: &Path) -> io::Result<Vec<u8>> {
    let (mut text, limit) = (Vec::new(), MAX_DECK_MEBIBYTES << 20);
    if File::open(path)?.take(limit + 1).read_to_end(&mut text)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {MAX_DECK_MEBIBYTES} MiB")));
    }
    Ok(text)
}
