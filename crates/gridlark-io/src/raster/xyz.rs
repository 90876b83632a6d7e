//! Reads lists of x, y and z, with a point on each line.

use std::borrow::Cow;
use std::io::{self, BufRead, BufReader, Read};
use std::iter;
use std::path::Path;

use super::lattice::{self, Point};
use super::metadata::Band;
use super::stored::Stored;
use super::words::Word;
use super::{CoordinateSystem, side_files, units};
use crate::error::{explained, invalid_data};
use crate::input::{extension, open_unpacked, push};
use crate::numbers::{self, DecimalMarks};
use crate::parallel::map_in_order;
use crate::text::{decode_text, decoded, excerpt};

const MOST_LINE_BYTES: u64 = 1 << 20;
/// A thread reads about so much at a time.
const BLOCK_BYTES: u64 = 1 << 18;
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
    /// The fields in a line.
    count: usize,
    headings: Vec<String>,
}

impl Layout {
    /// It is `None` unless the file's name, a header or its separators mark it as a list of points.
    pub fn of(path: &Path, start: &[u8]) -> Option<Self> {
        let text = decode_text(start);
        let lines = Vec::from_iter(text.lines());
        let (sound, separator) = lines.iter().enumerate().find_map(|(at, line)| Some((at, separator_of(line)?)))?;
        // A line before it that begins with a number is a faulty point, and no header.
        let is_point = |line: &&str| fields(line, separator).next().is_some_and(is_number);
        let preamble = lines[..sound].iter().position(is_point).unwrap_or(sound);
        let mut before = lines[..preamble].iter().filter(|line| !is_blank(line, separator));
        let count = Some(fields(lines[sound], separator).count()).filter(|&count| count <= MOST_FIELDS)?;
        // A unit in brackets stays with its heading, even where spaces separate the fields.
        let header = before
            .next_back()
            .map(|line| line.trim_start_matches(['#', '/', ' ']).replace(" (", "(").replace(" [", "["));
        let headings = Vec::from_iter(header.iter().flat_map(|it| fields(it, separator)).map(str::to_owned));
        let is_named = extension(&side_files::unpacked(path)) == "xyz";
        let is_list = is_named || header.is_some() || (separator.is_some() && count == 3);
        // Where values have a separator, a header sets their number, so a decimal comma cannot pass for one.
        let count = if separator.is_some() && headings.len() >= 3 { headings.len() } else { count };
        let headings = if headings.len() == count { headings } else { Vec::new() };
        is_list.then_some(Self { separator, preamble, count, headings })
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
    let (columns, mut marks, mut points) = (layout.columns()?, DecimalMarks::default(), Vec::new());
    let (mut text, mut next_line) = (BufReader::new(decoded(open_unpacked(path)?)), 1);
    let blocks = iter::from_fn(|| {
        let (mut block, first_line) = (Vec::new(), next_line);
        let read = text.by_ref().take(BLOCK_BYTES).read_to_end(&mut block);
        let read = read.and_then(|_| text.by_ref().take(MOST_LINE_BYTES).read_until(b'\n', &mut block));
        next_line += block.iter().filter(|&&byte| byte == b'\n').count();
        read.map(|_| (!block.is_empty()).then_some((block, first_line))).map_err(explained).transpose()
    });
    let read_block =
        |block: io::Result<(Vec<u8>, usize)>| block.and_then(|(block, line)| Part::read(&block, line, layout, columns));
    map_in_order(blocks, read_block, |part| {
        let part = part?;
        marks.merge(part.marks);
        part.points.into_iter().try_for_each(|(point, line)| match points.len() < most_cells {
            true => push(&mut points, point, most_cells),
            false => Err(invalid_data(format!("line {line} is beyond the limit of {most_cells} values"))),
        })
    })?;
    marks.finish()?;
    let mut stored = lattice::fill(&points, most_cells)?;
    stored.georeference = stored.georeference.with_system(layout.system(columns[0]));
    Ok(Stored { band: Band { unit: layout.unit(columns[2]).map(str::to_owned), ..stored.band }, ..stored })
}

/// What some whole lines hold.
#[derive(Default)]
struct Part {
    /// Each with its line.
    points: Vec<(Point, usize)>,
    marks: DecimalMarks,
}

impl Part {
    fn read(block: &[u8], first_line: usize, layout: &Layout, columns: [usize; 3]) -> io::Result<Self> {
        let Self { mut points, mut marks } = Self::default();
        for (bytes, line) in block.split(|&byte| byte == b'\n').zip(first_line..) {
            if bytes.len() as u64 >= MOST_LINE_BYTES {
                return Err(invalid_data(format!("line {line} goes on for 1 MiB")));
            }
            let text = str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::from);
            if line <= layout.preamble || is_blank(&text, layout.separator) || text.trim_start().starts_with(['#', '/'])
            {
                continue;
            }
            let (mut point, mut count) = ([0.0; 3], 0);
            for (column, field) in fields(&text, layout.separator).enumerate() {
                match columns.iter().position(|&wanted| wanted == column) {
                    Some(2) if field.is_empty() => point[2] = f64::NAN,
                    Some(axis) => point[axis] = Word { bytes: field.as_bytes(), line }.number(Some(&mut marks))?,
                    None => {}
                }
                count += 1;
            }
            if count != layout.count {
                return Err(invalid_data(format!("line {line} has {count} fields, and should have {}", layout.count)));
            }
            points.push((point, line));
        }
        Ok(Self { points, marks })
    }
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
    let is_point = |separator: &Option<char>| {
        let (count, numbers) =
            (fields(line, *separator).count(), fields(line, *separator).filter(|it| is_number(it)).count());
        // A point may have a name, or an empty z.
        numbers >= 3 && numbers + 2 > count || numbers == 2 && count == 3 && fields(line, *separator).last() == Some("")
    };
    [Some(';'), None, Some(',')].into_iter().find(is_point).filter(|_| !line.trim_start().starts_with(['#', '/']))
}

fn is_number(field: &str) -> bool {
    !field.ends_with(',') && numbers::parse(&field.replace(',', ".")).is_some()
}

/// A separator between quotes is part of its field.
fn fields(line: &str, separator: Option<char>) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let parts = line.split(move |it: char| {
        is_quoted ^= it == '"';
        !is_quoted && separator.map_or(is_space(it), |separator| it == separator)
    });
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
