//! The list of images in a TIFF file, read before the decoder sees the file.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use tiff::tags::{PhotometricInterpretation, Tag, Type};

/// The subfile type of a mask at full resolution.
const MASK: u64 = 4;
/// GDAL puts the mask before or among the overviews, which are never this many. This also ends a list that loops.
const MOST_IMAGES: usize = 64;

/// The few tags of an image that are needed to choose it and to show it to the decoder.
pub struct Directory {
    /// The places and the values of the bytes in the file's header that make this image the first.
    pub header_bytes: Vec<(u64, u8)>,
    /// The place of the low byte of its interpretation, and the whole value.
    pub interpretation: Option<(u64, u16)>,
    subfile_type: u64,
    shape: [u64; 2],
    /// The place of the offset of the next directory.
    link: u64,
}

impl Directory {
    pub fn first(file: &File) -> io::Result<Self> {
        let reader = Reader::new(file)?;
        reader.directory(reader.number(reader.word, reader.word)?)
    }

    pub fn find_mask(file: &File, shape: [usize; 2]) -> io::Result<Option<Self>> {
        let (reader, mut directory) = (Reader::new(file)?, Self::first(file)?);
        for _ in 1..MOST_IMAGES {
            directory = match reader.number(directory.link, reader.word)? {
                0 => break,
                next => reader.directory(next)?,
            };
            if directory.subfile_type == MASK && directory.shape == shape.map(|it| it as u64) {
                return Ok(Some(directory));
            }
        }
        Ok(None)
    }

    pub fn interpretation(&self) -> Option<PhotometricInterpretation> {
        PhotometricInterpretation::from_u16(self.interpretation?.1)
    }
}

struct Reader<'a> {
    file: &'a File,
    is_big_endian: bool,
    /// The bytes in an offset. That of the first directory lies at this offset too.
    word: u64,
}

impl<'a> Reader<'a> {
    fn new(file: &'a File) -> io::Result<Self> {
        let mut order = [0];
        file.read_exact_at(&mut order, 0)?;
        let classic = Self { file, is_big_endian: order == *b"M", word: 4 };
        Ok(if classic.number(2, 2)? == 43 { Self { word: 8, ..classic } } else { classic })
    }

    fn number(&self, offset: u64, length: u64) -> io::Result<u64> {
        let bytes = &mut [0; 8][..length as usize];
        self.file.read_exact_at(bytes, offset)?;
        if !self.is_big_endian {
            bytes.reverse();
        }
        Ok(bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// The place of the byte of a number that has so many lower bytes.
    fn place_of_byte(&self, offset: u64, length: u64, lower: u64) -> u64 {
        offset + if self.is_big_endian { length - 1 - lower } else { lower }
    }

    /// Also refuses a tag that counts more values than the file has bytes, since the decoder would make room for them.
    fn directory(&self, offset: u64) -> io::Result<Directory> {
        let (word, count_length, file_length) =
            (self.word, if self.word == 8 { 8 } else { 2 }, self.file.metadata()?.len());
        let entries = self.number(offset, count_length)?.min(u16::MAX.into());
        let entry_at = |index: u64| offset + count_length + index * (4 + 2 * word);
        let header_bytes =
            (0..word).map(|it| (self.place_of_byte(word, word, it), (offset >> (8 * it)) as u8)).collect();
        let mut found =
            Directory { header_bytes, interpretation: None, subfile_type: 0, shape: [0; 2], link: entry_at(entries) };
        for entry in (0..entries).map(entry_at) {
            let (tag, count) = (self.number(entry, 2)?, self.number(entry + 4, word)?);
            if count > file_length {
                return Err(io::Error::other(format!("its tag {tag} has {count} values, in {file_length} bytes")));
            }
            let (place, length) =
                (entry + 4 + word, if self.number(entry + 2, 2)? == u64::from(Type::LONG.to_u16()) { 4 } else { 2 });
            match Tag::from_u16_exhaustive(tag as u16) {
                Tag::NewSubfileType => found.subfile_type = self.number(place, length)?,
                Tag::ImageWidth => found.shape[0] = self.number(place, length)?,
                Tag::ImageLength => found.shape[1] = self.number(place, length)?,
                Tag::PhotometricInterpretation => {
                    found.interpretation =
                        Some((self.place_of_byte(place, length, 0), self.number(place, length)? as u16));
                }
                _ => {}
            }
        }
        Ok(found)
    }
}
