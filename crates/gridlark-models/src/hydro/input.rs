//! Which deck to run.

use std::path::{Path, PathBuf};

use gridlark::Model;
use gridlark_app::{Console, Error, Result};

use super::deck::Deck;
use super::{benchmark, model, problems};
use crate::small_file;

const DEFAULT_DECK: &str = "clover.in";

/// Compressible gas dynamics in 2-D, from a CloverLeaf input deck
#[derive(Clone, Debug, clap::Args)]
pub struct Input {
    /// The input deck; if left out, ./clover.in, or else the problem of the `hydro` benchmark
    deck: Option<PathBuf>,
}

impl Input {
    /// Reads the deck and builds its model, to be explained, tuned or precompiled.
    pub fn model(&self, console: Console) -> Result<Model> {
        // The deck that a run falls back on has 20 cells, which leave nothing to tune.
        Ok(model(&load(self.deck.as_deref(), benchmark::LARGE.problem, console)?.0))
    }
}

/// The deck at `path`, else `clover.in`, else test problem `fallback`, with the text that it came from.
pub fn load(path: Option<&Path>, fallback: u8, console: Console) -> Result<(Deck, Vec<u8>)> {
    // A broken link counts as present: its owner did not mean to run the built-in deck.
    let default = Some(Path::new(DEFAULT_DECK)).filter(|path| path.symlink_metadata().is_ok());
    let (name, text) = if let Some(path) = path.or(default) {
        let name = path.display().to_string();
        let text =
            small_file::read(path).map_err(|cause| Error::input(format!("cannot read the deck {name}: {cause}")))?;
        console.note(format_args!("Reading {name}"));
        (name, text)
    } else {
        console.note(format_args!("There is no {DEFAULT_DECK} here; using the built-in deck, test problem {fallback}"));
        let text = problems::deck_text(fallback).expect("the built-in deck is a standard problem");
        ("the built-in deck".to_owned(), text.into_bytes())
    };

    let (deck, warnings) = Deck::parse(&name, &text).map_err(Error::input)?;
    warnings.iter().for_each(|warning| console.warn(warning));
    Ok((deck, text))
}
