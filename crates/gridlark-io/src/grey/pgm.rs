//! PGM and PPM files, binary and plain. Values are kept as they are, and not stretched from the file's greatest.

use std::io::{self, Write};
use std::path::Path;

use super::collector::Collector;
use super::{Channel, GreyImage, MOST_MEBIBYTES};
use crate::error::invalid_data;
use crate::file::Output;
use crate::input::{MOST_CELLS, check_length, promised_cells, read_file_up_to, read_text};
use crate::text::excerpt;

pub fn read_binary(path: &Path, channel: Channel) -> io::Result<GreyImage> {
    parse(&read_file_up_to(path, MOST_MEBIBYTES)?, channel)
}

pub fn read_plain(path: &Path, channel: Channel) -> io::Result<GreyImage> {
    let text = read_text(path, MOST_MEBIBYTES)?;
    match text.as_bytes() {
        bytes @ [b'P', b'2' | b'3', ..] => parse(bytes, channel),
        _ => Err(invalid_data("it begins with a byte-order mark, and is not a plain PGM or PPM image")),
    }
}

pub fn write(image: &GreyImage, out: &mut Output) -> io::Result<()> {
    let ([columns, rows], white) = (image.shape, (1 << (8 * image.pixels.bytes_each())) - 1);
    write!(out, "P5\n{columns} {rows}\n{white}\n")?;
    let mut bytes = Vec::new();
    (0..rows).try_for_each(|row| {
        bytes.clear();
        image.append_row(row, u16::to_be_bytes, &mut bytes);
        out.write_all(&bytes)
    })
}

fn parse(bytes: &[u8], channel: Channel) -> io::Result<GreyImage> {
    let (is_plain, samples) = (matches!(bytes[1], b'2' | b'3'), if matches!(bytes[1], b'3' | b'6') { 3 } else { 1 });
    let mut text = Text { bytes, at: 2 };
    let shape = [text.number("the width", usize::MAX)?, text.number("the height", usize::MAX)?];
    let white = text.number("the greatest value", u16::MAX.into())?;
    let (count, is_wide) = (promised_cells(shape, MOST_CELLS)? * samples, white > u8::MAX.into());
    let length = if is_wide { 2 * count } else { count };
    // A plain value is at least a space and a digit.
    check_length(shape, (text.at + if is_plain { 2 * count } else { 1 + length }) as u64, bytes.len() as u64)?;
    let (mut image, mut row) = (Collector::new(shape, is_wide, channel)?, Vec::new());
    if is_plain {
        for _ in 0..shape[1] {
            row.clear();
            for _ in 0..shape[0] * samples {
                row.extend_from_slice(&(text.number("a pixel", white)? as u16).to_be_bytes()[usize::from(!is_wide)..]);
            }
            image.add(&row, samples, u16::from_be_bytes);
        }
        if !text.word().is_empty() {
            return Err(invalid_data(format!("line {}: there are more pixels than the header promises", text.line())));
        }
    } else {
        // One byte ends the header, but Windows programs write two.
        let rest = &bytes[text.at..];
        if !rest[0].is_ascii_whitespace() {
            return Err(invalid_data("a comment follows the greatest value, where the pixels should begin"));
        }
        let start = if rest.starts_with(b"\r\n") && rest.len() == length + 2 { 2 } else { 1 };
        image.add(&rest[start..][..length], samples, u16::from_be_bytes);
    }
    image.finish()
}

struct Text<'a> {
    bytes: &'a [u8],
    at: usize,
}

impl<'a> Text<'a> {
    fn take_while(&mut self, belongs: impl Fn(u8) -> bool) -> &'a [u8] {
        let rest = &self.bytes[self.at..];
        let length = rest.iter().position(|&byte| !belongs(byte)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    /// The next one that is not in a comment. It is empty at the end.
    fn word(&mut self) -> &'a [u8] {
        loop {
            self.take_while(|byte| byte.is_ascii_whitespace());
            if self.bytes.get(self.at) != Some(&b'#') {
                return self.take_while(|byte| !byte.is_ascii_whitespace() && byte != b'#');
            }
            self.take_while(|byte| !matches!(byte, b'\n' | b'\r'));
        }
    }

    fn number(&mut self, what: &str, most: usize) -> io::Result<usize> {
        let word = self.word();
        let number: Option<usize> = str::from_utf8(word).ok().and_then(|word| word.parse().ok());
        let fault = match number {
            Some(number) if number <= most => return Ok(number),
            Some(number) => format!("{what} is {number}, and must be at most {most}"),
            None if word.is_empty() => format!("the file ends where {what} should be"),
            None => format!("{what} is {}, and must be a whole number", excerpt(word)),
        };
        Err(invalid_data(format!("line {}: {fault}", self.line())))
    }

    fn line(&self) -> usize {
        1 + self.bytes[..self.at].iter().filter(|&&byte| byte == b'\n').count()
    }
}
