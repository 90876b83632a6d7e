//! A GIF file that can be played at every moment of its growth. Each frame follows a comment, its note.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::raw;
use crate::error::{Context, another_series, cut_short};
use crate::figure::Canvas;
use crate::file::PendingFile;
use crate::input::open_regular;
use crate::parallel::map_in_order;
use crate::{WriteError, write_file};

const FRAME_CENTISECONDS: u16 = 8;
/// The bytes that begin each kind of block, and the label of a comment.
const EXTENSION: u8 = 0x21;
const IMAGE: u8 = 0x2C;
const TRAILER: u8 = 0x3B;
const COMMENT: u8 = 0xFE;
/// Among the flags of a frame.
const HAS_PALETTE: u8 = 0x80;

#[derive(Default)]
pub struct Animation {
    path: PathBuf,
    size: [usize; 2],
    /// Each frame's note, and the offset of its end.
    frames: Vec<(String, u64)>,
}

impl Animation {
    /// One with no frames, whatever is at `path`.
    pub fn new(path: &Path, size: [usize; 2]) -> Self {
        Self { path: path.to_owned(), size, frames: Vec::new() }
    }

    /// The file at `path`, if there is one, with its frames up to the first whose note is not `kept`.
    pub fn read(path: &Path, size: [usize; 2], kept: impl Fn(&str) -> bool) -> Result<Self, WriteError> {
        let empty = Self::new(path, size);
        let frames = if path.exists() { empty.read_frames(kept).map_err(cut_short).at(path)? } else { Vec::new() };
        Ok(Self { frames, ..empty })
    }

    /// Cuts the other frames from the file.
    pub fn trim(&self) -> Result<(), WriteError> {
        match self.frames.last() {
            Some(&(_, end)) => raw::open_in_place(&self.path)
                .and_then(|file| file.write_all_at(&[TRAILER], end).and_then(|()| file.set_len(end + 1))),
            None if self.path.exists() => std::fs::remove_file(&self.path),
            None => Ok(()),
        }
        .at(&self.path)
    }

    pub fn notes(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.frames.iter().map(|(note, _)| note.as_str())
    }

    pub fn append(&mut self, note: &str, frame: &Canvas) -> Result<(), WriteError> {
        let (header, bytes) = (self.header().at(&self.path)?, self.encode(note, frame).at(&self.path)?);
        let end = self.frames.last().map_or(header.len() as u64, |&(_, end)| end);
        if self.frames.is_empty() {
            write_file(&self.path, &[&header[..], &bytes, &[TRAILER]].concat())?;
        } else {
            // Players stop at the old trailer until the frame's first byte replaces it.
            let (file, rest) = (raw::open_in_place(&self.path).at(&self.path)?, [&bytes[1..], &[TRAILER]].concat());
            for (part, offset) in [(&rest[..], end + 1), (&bytes[..1], end)] {
                file.write_all_at(part, offset).and_then(|()| file.sync_data()).at(&self.path)?;
            }
        }
        self.frames.push((note.to_owned(), end + bytes.len() as u64));
        Ok(())
    }

    /// Replaces each frame and its note with what `redraw` makes of them, a few frames at a time.
    pub fn rewrite(&mut self, redraw: impl Fn(&str, Canvas) -> (String, Canvas) + Sync) -> Result<(), WriteError> {
        let (mut pending, mut frames) = (PendingFile::create(&self.path)?, Vec::new());
        pending.append(|out| {
            let old = BufReader::new(File::open(&self.path)?);
            let (mut decoder, header) = (gif::Decoder::new(old).map_err(io::Error::other)?, self.header()?);
            let mut end = header.len() as u64;
            out.write_all(&header)?;
            let old_frames = self.notes().map(|note| {
                let frame = decoder.read_next_frame().ok().flatten();
                let frame = frame.filter(|it| it.buffer.len() == self.size[0] * self.size[1])?;
                let palette = frame.palette.clone().unwrap_or_default();
                Some((note, Canvas { size: self.size, pixels: frame.buffer.to_vec(), palette }))
            });
            let renew = |old: Option<(&str, Canvas)>| {
                let (note, frame) = old.map(|(note, frame)| redraw(note, frame)).ok_or_else(another_series)?;
                self.encode(&note, &frame).map(|bytes| (note, bytes))
            };
            map_in_order(old_frames, renew, |renewed| {
                let (note, bytes) = renewed?;
                end += bytes.len() as u64;
                frames.push((note, end));
                out.write_all(&bytes)
            })?;
            out.write_all(&[TRAILER])
        })?;
        pending.commit().map(|()| self.frames = frames)
    }

    /// A whole file but for its trailer, with whatever `fill` adds.
    fn encoded(
        &self,
        fill: impl FnOnce(&mut gif::Encoder<Vec<u8>>) -> Result<(), gif::EncodingError>,
    ) -> io::Result<Vec<u8>> {
        let encode = || {
            let mut encoder = gif::Encoder::new(Vec::new(), self.size[0] as u16, self.size[1] as u16, &[])?;
            encoder.set_repeat(gif::Repeat::Infinite)?;
            fill(&mut encoder).and_then(|()| encoder.into_inner())
        };
        let mut bytes = encode().map_err(io::Error::other)?;
        bytes.pop();
        Ok(bytes)
    }

    fn header(&self) -> io::Result<Vec<u8>> {
        self.encoded(|_| Ok(()))
    }

    fn encode(&self, note: &str, Canvas { size, pixels, palette }: &Canvas) -> io::Result<Vec<u8>> {
        let frame = gif::Frame {
            width: size[0] as u16,
            height: size[1] as u16,
            delay: FRAME_CENTISECONDS,
            palette: Some(palette.clone()),
            buffer: pixels.into(),
            ..gif::Frame::default()
        };
        let mut bytes = self.encoded(|encoder| {
            encoder.write_raw_extension(gif::AnyExtension(COMMENT), &[note.as_bytes()])?;
            encoder.write_frame(&frame)
        })?;
        Ok(bytes.split_off(self.header()?.len()))
    }

    /// The decoder gives neither comments nor offsets, so this walks the blocks itself.
    fn read_frames(&self, kept: impl Fn(&str) -> bool) -> io::Result<Vec<(String, u64)>> {
        let mut file = Blocks { file: BufReader::new(open_regular(&self.path)?), offset: 0 };
        let (header, mut frames, mut note) = (self.header()?, Vec::new(), String::new());
        if file.take(header.len()).ok() != Some(header) {
            return Err(another_series());
        }
        let whole_screen = [0, 0, self.size[0], self.size[1]].map(|pixels| (pixels as u16).to_le_bytes());
        loop {
            match file.byte()? {
                TRAILER => return Ok(frames),
                EXTENSION => {
                    if let (COMMENT, text) = (file.byte()?, file.chain()?) {
                        note = String::from_utf8_lossy(&text).into_owned();
                    }
                }
                IMAGE if !kept(&note) => return Ok(frames),
                IMAGE => {
                    // The last byte of the descriptor gives the size of the palette. The size of a code comes next.
                    let descriptor = file.take(9)?;
                    let flags = descriptor[8];
                    if descriptor[..8] != *whole_screen.as_flattened() || flags & HAS_PALETTE == 0 {
                        return Err(another_series());
                    }
                    file.take(3 * (2 << (flags & 7)) + 1).and_then(|_| file.chain())?;
                    frames.push((note.clone(), file.offset));
                }
                _ => return Err(another_series()),
            }
        }
    }
}

struct Blocks {
    file: BufReader<File>,
    offset: u64,
}

impl Blocks {
    fn take(&mut self, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; count];
        self.offset += count as u64;
        self.file.read_exact(&mut bytes).map(|()| bytes)
    }

    fn byte(&mut self) -> io::Result<u8> {
        Ok(self.take(1)?[0])
    }

    /// Pieces that each begin with their length, up to an empty one.
    fn chain(&mut self) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        while let length @ 1.. = self.byte()? {
            bytes.extend(self.take(length.into())?);
        }
        Ok(bytes)
    }
}
