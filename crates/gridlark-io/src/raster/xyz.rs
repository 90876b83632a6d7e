//! Reads lists of x, y and z, with a point on each line.

use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::lattice::{self, Point};
use super::metadata::Band;
use super::numbers::{self, Numbers};
use super::read::Stored;
use super::words::Word;
use super::{CoordinateSystem, side_files, text, units};
use crate::error::invalid_data;
use crate::input::extension;
use crate::text::{decode_text, decoded, excerpt};

const MOST_LINE_BYTES: u64 = 1 << 20;
/// A line with more values than this is a row of a grid, and not a point with its attributes.
const MOST_FIELDS: usize = 16;
/// Three columns of bare text with more lines than this are points, even if they are not on a grid.
const MOST_ROWS_OF_THREE: usize = 32;

/// How the plain headings of x, y and z begin. A single letter must be a word of its own.
const HEADINGS: [&[&str]; 3] =
    [&["x", "lon", "east"], &["y", "lat", "north"], &["z", "alt", "elev", "height", "thick", "value"]];

/// How the lines of a file are laid out.
pub struct Layout {
    /// It is white space if there is none.
    separator: Option<char>,
    /// The lines before the first point.
    preamble: usize,
    headings: Vec<String>,
}

impl Layout {
    /// It is `None` unless the file's name, a header or its separators mark it as a list of points.
    pub fn of(path: &Path, start: &[u8]) -> Option<Self> {
        let text = decode_text(start);
        let lines = Vec::from_iter(text.lines());
        let (preamble, separator) = lines.iter().enumerate().find_map(|(at, line)| Some((at, separator_of(line)?)))?;
        let count = fields(lines[preamble], separator).count();
        let mut before = lines[..preamble].iter().filter(|line| !is_blank(line, separator));
        let is_number = |field: &str| numbers::parse(&field.replace(',', ".")).is_some();
        // Numbers before the first point are a short row of bare text, or the header of another format.
        if count > MOST_FIELDS || before.clone().any(|line| fields(line, separator).next().is_some_and(is_number)) {
            return None;
        }
        // A unit in brackets stays with its heading, even where spaces separate the fields.
        let header = before
            .next_back()
            .map(|line| line.trim_start_matches(['#', '/', ' ']).replace(" (", "(").replace(" [", "["));
        let headings = Vec::from_iter(header.iter().flat_map(|it| fields(it, separator)).map(str::to_owned));
        let is_named = extension(&side_files::unpacked(path)) == "xyz";
        let is_list = is_named || header.is_some() || (separator.is_some() && count == 3);
        is_list.then(|| Self {
            separator,
            preamble,
            headings: if headings.len() == count { headings } else { Vec::new() },
        })
    }

    /// Which fields are x, y and z.
    fn columns(&self) -> io::Result<[usize; 3]> {
        let is_heading = |heading: &str, start: &str| {
            let first = words(heading).next().unwrap_or_default().to_lowercase();
            if start.len() == 1 { first == start || first == format!("{start}coord") } else { first.starts_with(start) }
        };
        let [x, y, z] =
            HEADINGS.map(|starts| self.headings.iter().position(|it| starts.iter().any(|start| is_heading(it, start))));
        match (x, y, z) {
            (Some(x), Some(y), Some(z)) => Ok([x, y, z]),
            (Some(x), Some(y), None) if self.headings.len() == 3 => Ok([x, y, 3 - x - y]),
            _ if self.headings.len() <= 3 => Ok([0, 1, 2]),
            _ => Err(invalid_data(format!(
                "its header, {}, does not say which columns to read; name them x, y and z",
                excerpt(self.headings.join(" "))
            ))),
        }
    }

    /// The unit that ends a heading such as `z_ft` or `Height (m)`.
    fn unit(&self, column: usize) -> Option<&str> {
        words(self.headings.get(column)?).skip(1).last().filter(|word| units::metres_in(word).is_some())
    }

    /// The coordinate system that the heading of x implies.
    fn system(&self, column: usize) -> Option<CoordinateSystem> {
        let metres = self.unit(column).and_then(units::metres_in).filter(|&metres| metres != 1.0);
        let local = metres.map(|metres| {
            format!(r#"LOCAL_CS["local",UNIT["{}",{metres}]]"#, units::name_of(metres).unwrap_or_default())
        });
        let is_longitude = units::plain(self.headings.get(column)?).starts_with("lon");
        CoordinateSystem::from_text(&local.or(is_longitude.then(|| "EPSG:4326".to_owned()))?).ok()?
    }
}

pub fn read(path: &Path, layout: &Layout, most_cells: usize) -> io::Result<Stored> {
    let (columns, mut numbers, mut points) = (layout.columns()?, Numbers::default(), Vec::new());
    numbers.allows_commas = true;
    let (mut lines, mut bytes) = (BufReader::new(decoded(text::open(path)?)), Vec::new());
    for line in 1.. {
        bytes.clear();
        match lines.by_ref().take(MOST_LINE_BYTES).read_until(b'\n', &mut bytes).map_err(text::explained)? as u64 {
            0 => break,
            MOST_LINE_BYTES => return Err(invalid_data(format!("line {line} goes on for 1 MiB"))),
            _ => {}
        }
        let text = String::from_utf8_lossy(&bytes);
        if line <= layout.preamble || is_blank(&text, layout.separator) || text.trim_start().starts_with(['#', '/']) {
            continue;
        }
        if points.len() == most_cells {
            return Err(invalid_data(format!("line {line} is beyond the limit of {most_cells} values")));
        }
        let mut point = [0.0; 3];
        for (axis, column) in columns.into_iter().enumerate() {
            point[axis] = match fields(&text, layout.separator).nth(column) {
                None => return Err(invalid_data(format!("line {line} has no {}", HEADINGS[axis][0]))),
                Some("") if axis == 2 => f64::NAN,
                Some(field) => numbers.read(&Word { bytes: field.as_bytes(), line })?,
            };
        }
        text::push(&mut points, point, most_cells)?;
    }
    numbers.finish()?;
    let mut stored = lattice::fill(&points, most_cells)?;
    stored.georeference = stored.georeference.with_system(layout.system(columns[0]));
    Ok(Stored { band: Band { unit: layout.unit(columns[2]).map(str::to_owned), ..stored.band }, ..stored })
}

/// Takes bare text for points if its first two columns fill most of a grid, or if it has three columns and many lines.
pub fn from_bare_text(values: &[f64], columns: usize, most_cells: usize) -> io::Result<Option<Stored>> {
    if !(3..=MOST_FIELDS).contains(&columns) {
        return Ok(None);
    }
    let points: Vec<Point> = values.chunks_exact(columns).map(|row| [row[0], row[1], row[2]]).collect();
    match lattice::fill(&points, most_cells) {
        filled if columns == 3 && points.len() > MOST_ROWS_OF_THREE => filled.map(Some),
        filled => Ok(filled.ok().filter(|it| points.len() >= 4 && 2 * points.len() > it.values.len())),
    }
}

/// The separator, if the line holds at least three numbers. Commas are decimal if anything else separates them.
fn separator_of(line: &str) -> Option<Option<char>> {
    let is_number = |field: &&str| !field.ends_with(',') && numbers::parse(&field.replace(',', ".")).is_some();
    let is_point = |separator: &Option<char>| {
        let (count, numbers) = (fields(line, *separator).count(), fields(line, *separator).filter(is_number).count());
        // A point may have a name, or an empty z.
        numbers >= 3 && numbers + 2 > count || numbers == 2 && count == 3 && fields(line, *separator).last() == Some("")
    };
    [Some(';'), None, Some(',')].into_iter().find(is_point).filter(|_| !line.trim_start().starts_with(['#', '/']))
}

fn fields(line: &str, separator: Option<char>) -> impl Iterator<Item = &str> + Clone {
    let parts = line.split(move |it: char| separator.map_or(is_space(it), |separator| it == separator));
    parts
        .filter(move |it| separator.is_some() || !it.is_empty())
        .map(|it| it.trim_matches(|it| is_space(it) || it == '"'))
}

fn is_space(character: char) -> bool {
    character.is_whitespace() || character == '\x1A'
}

fn is_blank(line: &str, separator: Option<char>) -> bool {
    fields(line, separator).all(str::is_empty)
}

fn words(heading: &str) -> impl Iterator<Item = &str> {
    heading.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty())
}
