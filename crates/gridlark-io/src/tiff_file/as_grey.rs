//! Shows the decoder every TIFF as plain grey samples.
//!
//! It refuses palettes, and inverts files in which white is zero, which would falsify a raster. So the one value that
//! says how to interpret samples is replaced as it is read, and the interpreting is left to us.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

use tiff::tags::{PhotometricInterpretation, Tag, Type};

pub struct AsGrey {
    file: BufReader<File>,
    position: u64,
    /// The offset of the value's low byte.
    replaced: Option<u64>,
}

impl AsGrey {
    /// Also gives the interpretation that the file has.
    pub fn new(file: File) -> io::Result<(Self, Option<PhotometricInterpretation>)> {
        let found = find_interpretation(&file)?;
        let reader = Self { file: BufReader::new(file), position: 0, replaced: found.map(|(offset, _)| offset) };
        Ok((reader, found.and_then(|(_, value)| PhotometricInterpretation::from_u16(value))))
    }
}

/// Also refuses a tag that counts more values than the file has bytes, since the decoder would make room for them.
fn find_interpretation(file: &File) -> io::Result<Option<(u64, u16)>> {
    let mut order = [0];
    file.read_exact_at(&mut order, 0)?;
    let is_big_endian = order == *b"M";
    let number = |offset: u64, length: u64| {
        let bytes = &mut [0; 8][..length as usize];
        file.read_exact_at(bytes, offset)?;
        if !is_big_endian {
            bytes.reverse();
        }
        io::Result::Ok(bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    };
    let (word, count_length) = if number(2, 2)? == 43 { (8, 8) } else { (4, 2) };
    let directory = number(word, word)?;
    let (file_length, mut found) = (file.metadata()?.len(), None);
    for index in 0..number(directory, count_length)?.min(u16::MAX.into()) {
        let entry = directory + count_length + index * (4 + 2 * word);
        let (tag, count) = (number(entry, 2)?, number(entry + 4, word)?);
        if count > file_length {
            return Err(io::Error::other(format!("its tag {tag} has {count} values, in {file_length} bytes")));
        }
        if tag == u64::from(Tag::PhotometricInterpretation.to_u16()) {
            let (value, length) =
                (entry + 4 + word, if number(entry + 2, 2)? == u64::from(Type::LONG.to_u16()) { 4 } else { 2 });
            found = Some((value + if is_big_endian { length - 1 } else { 0 }, number(value, length)? as u16));
        }
    }
    Ok(found)
}

impl Read for AsGrey {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        let ahead = self.replaced.and_then(|offset| offset.checked_sub(self.position));
        if let Some(byte) = ahead.and_then(|ahead| buffer[..count].get_mut(ahead as usize)) {
            *byte = PhotometricInterpretation::BlackIsZero.to_u16() as u8;
        }
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for AsGrey {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.file.seek(to)?;
        Ok(self.position)
    }
}
