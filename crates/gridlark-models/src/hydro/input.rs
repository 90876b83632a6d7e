//! Which deck to run.

use std::path::{Path, PathBuf};

use gridlark::Model;
use gridlark_app::{Console, Error, Options, Result};

use super::deck::Deck;
use super::{benchmark, model, problems};
use crate::small_file;

pub const DEFAULT_DECK: &str = "clover.in";
const BUILT_IN: &str = include_str!("built_in.in");

/// Compressible gas dynamics in 2-D, from a CloverLeaf input deck
#[derive(Clone, Debug, clap::Args)]
pub struct Input {
    /// The input deck; if left out, ./clover.in, or else a built-in deck in a run and test problem 4 in a plan
    deck: Option<PathBuf>,

    /// One of CloverLeaf's test problems, whose result is checked: 1 to 5, 168, 287 or 487
    #[arg(long, value_name = "N", value_parser = parse_problem, conflicts_with = "deck")]
    test_problem: Option<u16>,
}

/// Where a deck comes from.
pub(super) enum Source {
    File(PathBuf),
    TestProblem(u16),
    BuiltIn,
}

impl Input {
    /// Reads the deck and builds its model, to be explained, tuned or precompiled.
    pub fn model(&self, console: Console) -> Result<Model> {
        Ok(model(&self.source().unwrap_or(Source::TestProblem(benchmark::LARGE.problem)).load(console)?.0))
    }

    /// The deck to run, with the text that it came from. A run that is resumed with no deck goes on with its own.
    pub(super) fn load(&self, options: &Options) -> Result<(Deck, Vec<u8>)> {
        let source = self.source().or_else(|| options.resumed_input(DEFAULT_DECK).map(Source::File));
        source.unwrap_or(Source::BuiltIn).load(options.console())
    }

    fn source(&self) -> Option<Source> {
        // A broken link counts as present: its owner did not mean to run the built-in deck.
        let default = Some(Path::new(DEFAULT_DECK)).filter(|path| path.symlink_metadata().is_ok());
        let file = self.deck.as_deref().or(default).map(|path| Source::File(path.to_owned()));
        self.test_problem.map(Source::TestProblem).or(file)
    }
}

impl Source {
    pub fn load(self, console: Console) -> Result<(Deck, Vec<u8>)> {
        let (name, text) = match self {
            Self::File(path) => {
                let name = path.display().to_string();
                let text = small_file::read(&path)
                    .map_err(|cause| Error::input(format!("cannot read the deck {name}: {cause}")))?;
                console.note(format_args!("Reading {name}"));
                (name, text)
            }
            Self::TestProblem(number) => {
                console.note(format_args!("Using CloverLeaf's test problem {number}"));
                (format!("test problem {number}"), problems::deck_text(number).expect("its number is known").into())
            }
            Self::BuiltIn => {
                console.note(format_args!(
                    "There is no {DEFAULT_DECK} here; using the built-in deck, in which a shock rolls up a layer of gas"
                ));
                ("the built-in deck".to_owned(), BUILT_IN.into())
            }
        };
        let (deck, warnings) = Deck::parse(&name, &text).map_err(Error::input)?;
        warnings.iter().for_each(|warning| console.warn(warning));
        Ok((deck, text))
    }
}

fn parse_problem(text: &str) -> Result<u16, String> {
    text.parse().ok().and_then(problems::known).ok_or_else(|| format!("the test problems are {}", problems::list()))
}
