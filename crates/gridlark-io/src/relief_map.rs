//! Pictures and animations of a flow on a terrain.

use std::path::{Path, PathBuf};

use crate::error::{Context, invalid_input};
use crate::figure::{Canvas, Figure, Relief, pleasing_range};
use crate::series::Animation;
use crate::series::{Axis, Clock, Element, Variable};
use crate::{Raster, Style, WriteError, write_file};

/// The least and the most pixels along the longer side of the map.
const STILL_SIDES: [usize; 2] = [720, 1600];
const FRAME_SIDES: [usize; 2] = [480, 800];
/// Metres beyond this make long labels.
const FAR: f64 = 1e5;

/// Draws a field, such as a flow's thickness, in colour over a terrain that is lit from the north-west.
///
/// Dry cells show the relief, and the terrain's NODATA cells are blank. Where a pixel stands for several cells, it
/// shows the greatest value among them.
#[derive(Clone)]
pub struct ReliefMap {
    relief: Relief,
    variable: Variable,
    /// The map's height on the ground, over its width.
    aspect: f64,
    style: Style,
    dry: f64,
}

impl ReliefMap {
    /// For the field with this name and unit. Coordinates are taken to be metres unless the terrain says otherwise.
    pub fn new(terrain: &Raster, name: &str, unit: Option<&str>, style: Style) -> Self {
        let place = terrain.georeference();
        let (shape, corner, [dx, dy]) = (place.shape(), [place.west(), place.south()], place.cell_size_in_metres());
        let (length, size) = match place.system().and_then(|system| system.metres_per_unit()).unwrap_or(1.0) {
            _ if !place.has_position() => (Some("cells"), 1.0),
            _ if place.is_in_degrees() => (Some("°"), 1.0),
            1.0 if corner.iter().chain(&[place.east(), place.north()]).any(|it| it.abs() > FAR) => (Some("km"), 1e3),
            1.0 => (Some("m"), 1.0),
            _ => (None, 1.0),
        };
        let axis =
            |at: usize| Axis::cells(at, shape[at], corner[at] / size, place.cell_size()[at] / size).with_unit(length);
        let variable = Variable::new(name, Element::F64, vec![axis(0), axis(1)]).with_unit(unit);
        let aspect = (shape[1] as f64 * dy) / (shape[0] as f64 * dx);
        Self { relief: Relief::new(terrain), variable, aspect, style, dry: 0.0 }
    }

    /// Cells with no more than this count as dry, as NaN always does. The default is 0.
    #[must_use]
    pub fn with_dry_up_to(self, dry: f64) -> Self {
        Self { dry, ..self }
    }

    /// The style's range if it has one, or else a round one from 0 that holds the values.
    pub fn range_for(&self, values: &[f64]) -> [f64; 2] {
        self.style.range.unwrap_or_else(|| {
            let wet = self.relief.on_ground(values).filter(|&value| value.is_finite() && value > self.dry);
            let [low, high] = wet.fold([0.0; 2], |[low, high], value| [value.min(low), value.max(high)]);
            if low < high { pleasing_range([low, high]) } else { [0.0, 1.0] }
        })
    }

    /// Saves a picture of `values`, which lie as the terrain's do.
    pub fn write_png(&self, path: impl AsRef<Path>, values: &[f64], step: u64) -> Result<(), WriteError> {
        let path = path.as_ref();
        let canvas = self.draw(STILL_SIDES, values, self.range_for(values), step);
        write_file(path, &canvas.and_then(|canvas| canvas.to_png()).at(path)?)
    }

    /// Begins an animation whose colours span `range`, in place of any file at `path`.
    pub fn begin_gif(&self, path: impl AsRef<Path>, range: [f64; 2]) -> Result<ReliefGif, WriteError> {
        let path = path.as_ref();
        let animation = Animation::new(path, self.figure(FRAME_SIDES).size());
        animation.trim()?;
        Ok(ReliefGif { map: self.clone(), animation, path: path.to_owned(), range })
    }

    /// Like [`Self::begin_gif`], but keeps the frames up to `step` of an animation that is there.
    pub fn resume_gif(&self, path: impl AsRef<Path>, range: [f64; 2], step: u64) -> Result<ReliefGif, WriteError> {
        let path = path.as_ref();
        let is_kept = |note: &str| noted_step(note).is_some_and(|noted| noted <= step);
        let animation = Animation::read(path, self.figure(FRAME_SIDES).size(), is_kept)?;
        animation.trim()?;
        Ok(ReliefGif { map: self.clone(), animation, path: path.to_owned(), range })
    }

    fn figure(&self, sides: [usize; 2]) -> Figure {
        Figure::with_aspect(&self.variable, &Clock::Steps, self.style, sides, self.aspect)
    }

    fn draw(&self, sides: [usize; 2], values: &[f64], range: [f64; 2], step: u64) -> std::io::Result<Canvas> {
        let [columns, rows] = self.relief.shape();
        if values.len() != columns * rows {
            return Err(invalid_input(format!("{} values do not fill a terrain of {columns} × {rows}", values.len())));
        }
        Ok(self.figure(sides).draw_on_relief(&self.relief, values, self.dry, range, step))
    }
}

/// An animation of a [`ReliefMap`]. Its file can be played after every frame, and needs no finishing.
pub struct ReliefGif {
    map: ReliefMap,
    animation: Animation,
    path: PathBuf,
    range: [f64; 2],
}

impl ReliefGif {
    /// Adds a frame, unless there is one for this step or a later one.
    pub fn append(&mut self, values: &[f64], step: u64) -> Result<(), WriteError> {
        if self.animation.notes().next_back().and_then(noted_step) >= Some(step) {
            return Ok(());
        }
        let frame = self.map.draw(FRAME_SIDES, values, self.range, step).at(&self.path)?;
        self.animation.append(&format!("step {step}"), &frame)
    }
}

fn noted_step(note: &str) -> Option<u64> {
    note.strip_prefix("step ")?.parse().ok()
}
