//! Figures of one variable: stills, each on the scale that suits it, and an animation on one scale.

use std::path::{Path, PathBuf};

use super::animation::Animation;
use super::numbered::Numbered;
use crate::error::{Context, invalid_input};
use crate::figure::{Figure, Style, pleasing_range};
use crate::series::variable::Plane;
use crate::series::{Clock, Series, Snapshot, Variable};
use crate::{WriteError, finite_range, write_file};

/// The least and the most pixels along the longer side of the plot.
const STILL_SIDES: [usize; 2] = [720, Png::LONGEST_SIDE];
const FRAME_SIDES: [usize; 2] = [400, 640];

/// `png/NAME_STEP.png` for one variable, and a copy of the latest as `NAME.png`.
pub struct Png {
    figure: Figure,
    files: Numbered,
    latest: String,
    folder: PathBuf,
}

impl Png {
    /// A plane with more values than this along a side shows no more detail.
    #[doc(hidden)]
    pub const LONGEST_SIDE: usize = 2048;

    /// The series of `variable`, which must have an axis. With only one, it is drawn as a curve.
    pub fn new(variable: &Variable, clock: &Clock, style: Style) -> Self {
        let (figure, name) = (Figure::new(variable, clock, style, STILL_SIDES), variable.plain_name());
        Self { figure, files: Numbered::new(&name, "png"), latest: format!("{name}.png"), folder: PathBuf::new() }
    }

    /// The bytes of the picture of `snapshot`.
    pub fn encode(&self, snapshot: &Snapshot) -> std::io::Result<Vec<u8>> {
        let plane = plane_of(&self.figure, snapshot)?;
        let range = self.figure.style.range.unwrap_or_else(|| pleasing_range(finite_range(&plane.values)));
        self.figure.draw(plane, range, snapshot.step, snapshot.time).to_png()
    }
}

impl Series for Png {
    fn files(&self) -> Vec<String> {
        vec![self.latest.clone(), self.files.pattern()]
    }

    fn open(&mut self, folder: &Path, step: u64) -> Result<(), WriteError> {
        self.folder = folder.to_owned();
        self.files.open(folder, step)
    }

    fn publish(&mut self, snapshot: &Snapshot) -> Result<(), WriteError> {
        let path = self.folder.join(self.files.name(snapshot.step));
        let bytes = self.encode(snapshot).at(&path)?;
        [path, self.folder.join(&self.latest)].iter().try_for_each(|path| write_file(path, &bytes))
    }
}

/// `NAME.gif` for one variable.
///
/// Unless the style fixes it, the scale widens whenever a frame needs that. Finishing then puts the earlier frames of a
/// map on the last scale too.
pub struct Gif {
    figure: Figure,
    name: String,
    animation: Animation,
    path: PathBuf,
}

impl Gif {
    /// As for [`Png::new`].
    pub fn new(variable: &Variable, clock: &Clock, style: Style) -> Self {
        let (figure, name) = (Figure::new(variable, clock, style, FRAME_SIDES), variable.plain_name() + ".gif");
        Self { figure, name, animation: Animation::default(), path: PathBuf::new() }
    }

    fn read(&self, folder: &Path, step: u64) -> Result<Animation, WriteError> {
        let is_kept = |note: &str| Note::parse(note).is_none_or(|note| note.step <= step);
        Animation::read(&folder.join(&self.name), self.figure.size(), is_kept)
    }

    fn notes(&self) -> impl DoubleEndedIterator<Item = Note> {
        self.animation.notes().filter_map(Note::parse)
    }
}

impl Series for Gif {
    fn files(&self) -> Vec<String> {
        vec![self.name.clone()]
    }

    fn check(&self, folder: &Path, step: u64) -> Result<(), WriteError> {
        self.read(folder, step).map(drop)
    }

    fn open(&mut self, folder: &Path, step: u64) -> Result<(), WriteError> {
        (self.path, self.animation) = (folder.join(&self.name), self.read(folder, step)?);
        self.animation.trim()
    }

    fn publish(&mut self, snapshot @ &Snapshot { step, time, .. }: &Snapshot) -> Result<(), WriteError> {
        let (plane, last) = (plane_of(&self.figure, snapshot).at(&self.path)?, self.notes().next_back());
        if last.is_some_and(|last| last.step >= step) {
            return Ok(());
        }
        let (fixed, needed) = (self.figure.style.range, finite_range(&plane.values));
        let range = fixed.unwrap_or_else(|| match last.filter(|last| !last.is_fixed) {
            Some(Note { range, .. }) if range[0] <= needed[0] && needed[1] <= range[1] => range,
            Some(Note { range, .. }) => pleasing_range([range[0].min(needed[0]), range[1].max(needed[1])]),
            None => pleasing_range(needed),
        });
        let note = Note { step, time, range, is_fixed: fixed.is_some() };
        self.animation.append(&note.to_text(), &self.figure.draw(plane, range, step, time))
    }

    fn finish(&mut self) -> Result<(), WriteError> {
        let Some(Note { range, is_fixed: false, .. }) = self.notes().next_back() else { return Ok(()) };
        // A fixed scale may have clipped its values, so they cannot be read back from the colours.
        let is_behind = |note: &Note| !note.is_fixed && note.range != range;
        if !self.figure.is_map() || !self.notes().any(|note| is_behind(&note)) {
            return Ok(());
        }
        self.animation.rewrite(|text, frame| match Note::parse(text).filter(is_behind) {
            Some(note) => {
                let plane = self.figure.read_back(&frame, note.range);
                (Note { range, ..note }.to_text(), self.figure.draw(&plane, range, note.step, note.time))
            }
            None => (text.to_owned(), frame),
        })
    }
}

fn plane_of<'a>(figure: &Figure, snapshot: &'a Snapshot) -> std::io::Result<&'a Plane> {
    let name = &figure.variable.name;
    let is_full = |plane: &&Plane| !plane.values.is_empty() && plane.values.len() == plane.shape[0] * plane.shape[1];
    snapshot.planes.get(name).filter(is_full).ok_or_else(|| invalid_input(format!("`{name}` has no whole plane")))
}

/// What it takes to draw a frame again, or to go on from it.
#[derive(Clone, Copy)]
struct Note {
    step: u64,
    time: f64,
    range: [f64; 2],
    is_fixed: bool,
}

impl Note {
    fn to_text(self) -> String {
        let Self { step, time, range: [low, high], is_fixed } = self;
        format!("step {step} time {time:?} low {low:?} high {high:?} fixed {is_fixed}")
    }

    fn parse(text: &str) -> Option<Self> {
        let words: Vec<&str> = text.split(' ').collect();
        let ["step", step, "time", time, "low", low, "high", high, "fixed", is_fixed] = words[..] else { return None };
        let range = [low.parse().ok()?, high.parse().ok()?];
        Some(Self { step: step.parse().ok()?, time: time.parse().ok()?, range, is_fixed: is_fixed.parse().ok()? })
    }
}
