//! Reads ESRI ASCII grids, and bare text as OpenCAL saves it. Memory grows with the values found, not those promised.

use std::collections::HashMap;
use std::io;
use std::path::Path;

use super::metadata::{Auxiliary, Band};
use super::stored::Stored;
use super::words::Words;
use super::xyz::{self, Layout};
use super::{CoordinateSystem, Georeference, foreign};
use crate::ReadError;
use crate::error::{Context, invalid_data};
use crate::input::{open_unpacked, promised_cells, push};
use crate::numbers::DecimalMarks;
use crate::text::decode_text;

const KEYS: [&str; 10] =
    ["ncols", "nrows", "xllcorner", "yllcorner", "xllcenter", "yllcenter", "cellsize", "dx", "dy", "nodata_value"];

type Header = HashMap<&'static str, f64>;

/// Reads any of the formats of text, of which `start` is the beginning.
pub fn read(path: &Path, start: &[u8], auxiliary: Auxiliary, most_cells: usize) -> Result<Stored, ReadError> {
    let text = decode_text(start).to_lowercase();
    if text.split_whitespace().next().is_some_and(|word| KEYS.contains(&word)) {
        // GDAL puts the header and the `.prj` file of this format before the `.aux.xml` file.
        let mut grid = read_grid(path, most_cells).reading(path)?;
        let system = CoordinateSystem::beside(path)?;
        grid.shows_system = system.is_some();
        grid.georeference = grid.georeference.with_system(system.or(auxiliary.system));
        return Ok(Stored { band: grid.band.or(auxiliary.band), ..grid });
    }
    let mut stored = match Layout::of(path, start) {
        Some(layout) => xyz::read(path, &layout, most_cells),
        None => read_bare(path, most_cells),
    }
    .reading(path)?;
    if stored.georeference.has_position() {
        stored.shows_system = auxiliary.system.is_some();
        let system = auxiliary.system.or(CoordinateSystem::beside(path)?).or(stored.georeference.system().cloned());
        stored.georeference = stored.georeference.with_system(system);
    }
    Ok(Stored { band: auxiliary.band.or(stored.band), ..stored })
}

fn read_grid(path: &Path, most_cells: usize) -> io::Result<Stored> {
    let (mut words, mut marks) = (Words::new(open_unpacked(path)?), DecimalMarks::default());
    let header = read_header(&mut words, &mut marks)?;
    let georeference = place(&header, most_cells)?;
    let values = read_cells(&mut words, &mut marks, georeference.shape())?;
    marks.finish()?;
    let band = Band { nodata: header.get("nodata_value").copied(), ..Band::default() };
    Ok(Stored { georeference, values, is_north_first: true, band, shows_system: false })
}

fn read_bare(path: &Path, most_cells: usize) -> io::Result<Stored> {
    let mut words = Words::new(open_unpacked(path)?);
    // The first word is no key, so this only checks that it is a number.
    read_header(&mut words, &mut DecimalMarks::default()).map_err(|reason| foreign::unknown_text(path, reason))?;
    let (georeference, mut values) = read_lines(&mut words, most_cells)?;
    if let Some(points) = xyz::from_bare_text(&values, georeference.shape()[0], most_cells)? {
        return Ok(points);
    }
    values.shrink_to_fit();
    Ok(Stored { georeference, values, is_north_first: true, band: Band::default(), shows_system: false })
}

fn read_header(words: &mut Words, marks: &mut DecimalMarks) -> io::Result<Header> {
    let mut header = Header::new();
    while let Some(word) = words.next()? {
        let Some(key) = KEYS.into_iter().find(|key| word.bytes.eq_ignore_ascii_case(key.as_bytes())) else {
            match word.number((!header.is_empty()).then_some(marks)) {
                Ok(_) => words.put_back(),
                Err(error) if word.bytes.iter().any(|byte| b",;".contains(byte)) => return Err(error),
                Err(_) => {
                    return Err(word.fault("is neither a number nor a key of an ESRI ASCII grid, such as `ncols`"));
                }
            }
            break;
        };
        if header.contains_key(key) {
            return Err(word.fault("is given twice"));
        }
        let line = word.line;
        let value = words.next()?.filter(|value| value.line == line);
        let value = value.ok_or_else(|| invalid_data(format!("line {line}: `{key}` has no value")))?;
        header.insert(key, value.number(Some(marks))?);
    }
    Ok(header)
}

fn place(header: &Header, most_cells: usize) -> io::Result<Georeference> {
    let either = |usual: &str, other: &str| match (header.get(usual), header.get(other)) {
        (Some(_), Some(_)) => Err(invalid_data(format!("its header has both `{usual}` and `{other}`"))),
        (first, second) => {
            first.or(second).copied().ok_or_else(|| invalid_data(format!("its header has no `{usual}`")))
        }
    };
    let count = |key: &str| match either(key, "")? {
        count if count >= 1.0 && count.fract() == 0.0 => Ok(count as usize),
        count => Err(invalid_data(format!("`{key}` must be a positive whole number, but is {count}"))),
    };
    let (shape, [dx, dy]) =
        ([count("ncols")?, count("nrows")?], [either("cellsize", "dx")?, either("cellsize", "dy")?]);
    let edge = |corner: &str, centre: &str, side: f64| {
        either(corner, centre).map(|value| if header.contains_key(centre) { value - 0.5 * side } else { value })
    };
    let south_west = [edge("xllcorner", "xllcenter", dx)?, edge("yllcorner", "yllcenter", dy)?];
    promised_cells(shape, most_cells)?;
    Georeference::new(shape, south_west, [dx, dy]).map_err(|error| invalid_data(error.0))
}

/// Line breaks mean nothing here.
fn read_cells(words: &mut Words, marks: &mut DecimalMarks, [columns, rows]: [usize; 2]) -> io::Result<Vec<f64>> {
    let (mut values, promise) = (Vec::new(), format!("the {rows} rows of {columns} columns that the header promises"));
    while values.len() < columns * rows {
        let index = values.len();
        let cell = || format!("row {}, column {}", index / columns, index % columns);
        let short = || invalid_data(format!("it ends before {}, after {index} values of {promise}", cell()));
        let value = words.next()?.ok_or_else(short)?.number(Some(marks));
        push(&mut values, value.map_err(|error| invalid_data(format!("{error} ({})", cell())))?, columns * rows)?;
        words.add_plain_numbers(&mut values, columns * rows, Some(marks));
    }
    words.next()?.map_or(Ok(values), |word| Err(word.fault(&format!("comes after {promise}"))))
}

/// Each line that is not blank is a row.
fn read_lines(words: &mut Words, most_cells: usize) -> io::Result<(Georeference, Vec<f64>)> {
    let (mut values, mut first_row) = (Vec::new(), None);
    let (mut line, mut row_start) = (0, 0);
    loop {
        let word = words.next()?;
        if word.as_ref().is_none_or(|word| word.line != line) && !values.is_empty() {
            let length = values.len() - row_start;
            let &mut (first_line, columns) = first_row.get_or_insert((line, length));
            if length != columns {
                let rule = "without a header, each line must be one row";
                return Err(invalid_data(format!(
                    "line {line} has {length} values, but line {first_line} has {columns}; {rule}"
                )));
            }
            row_start = values.len();
        }
        let Some(word) = word else { break };
        if values.len() == most_cells {
            return Err(word.fault(&format!("is beyond the limit of {most_cells} values")));
        }
        line = word.line;
        push(&mut values, word.number(None)?, most_cells)?;
        words.add_plain_numbers(&mut values, most_cells, None);
    }
    let (_, columns) = first_row.ok_or_else(|| invalid_data("it is empty"))?;
    Ok((Georeference::nowhere([columns, values.len() / columns]), values))
}
