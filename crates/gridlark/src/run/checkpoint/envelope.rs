//! The three lines that begin a checkpoint of any format: its version, its header, and a checksum of those two.
//!
//! The checksum is tested first, so that damage is never mistaken for a later format.

use std::fmt::Display;
use std::io::{self, BufRead, Read};
use std::path::Path;

use crate::run::digest::checksum;
use crate::{Error, Result};

const MAGIC: &str = "gridlark-checkpoint ";
const FORMAT_VERSION: u32 = 1;
/// Bounds what a damaged file can make a reader allocate.
const MAX_LINE_BYTES: usize = 16 << 20;
const SEAL_BYTES: usize = 17;
const ALIGNMENT: usize = 64;

/// The bytes to set aside for a header that is no longer than `json`.
pub(super) fn room_for(json: &str) -> Result<usize> {
    let room = (first_line().len() + json.len() + 1 + SEAL_BYTES).next_multiple_of(ALIGNMENT);
    if room > MAX_LINE_BYTES {
        return Err(Error::Usage(format!("a checkpoint's header may have {MAX_LINE_BYTES} bytes, not {room}")));
    }
    Ok(room)
}

/// The lines, with as many spaces after `json` as fill the `room`.
pub(super) fn wrap(json: &str, room: usize) -> Vec<u8> {
    let mut text = (first_line() + json).into_bytes();
    text.resize(room - SEAL_BYTES - 1, b' ');
    text.push(b'\n');
    text.extend(seal(&text).bytes());
    text
}

/// The header, and the length of all three lines.
pub(super) fn unwrap(mut file: impl BufRead, path: &Path) -> Result<(Vec<u8>, u64)> {
    let mut text = Vec::new();
    (&mut file).take(MAGIC.len() as u64).read_to_end(&mut text).map_err(cannot("read", path))?;
    if !MAGIC.as_bytes().starts_with(&text) {
        return Err(damaged(path, "it does not begin as a Gridlark checkpoint does"));
    }
    let mut ends = [0; 3];
    for end in &mut ends {
        let mut line = (&mut file).take(MAX_LINE_BYTES as u64);
        let length = line.read_until(b'\n', &mut text).map_err(cannot("read", path))?;
        match text[text.len() - length..].last() {
            Some(b'\n') => *end = text.len(),
            _ if length == MAX_LINE_BYTES => return Err(damaged(path, "its header has no end")),
            _ => return Err(cut_short(path, "it ends inside its header")),
        }
    }
    if text[ends[1]..] != *seal(&text[..ends[1]]).as_bytes() {
        return Err(damaged(path, "its header does not match its checksum"));
    }
    if text[..ends[0]] != *first_line().as_bytes() {
        let (path, version) = (path.display(), text[MAGIC.len()..ends[0] - 1].escape_ascii().to_string());
        return Err(Error::ForeignCheckpoint(format!(
            "{path} is in format {version:.20}, which needs a later release of Gridlark; this one reads {FORMAT_VERSION}"
        )));
    }
    Ok((text[ends[0]..ends[1]].to_vec(), ends[2] as u64))
}

fn first_line() -> String {
    format!("{MAGIC}{FORMAT_VERSION}\n")
}

fn seal(text: &[u8]) -> String {
    format!("{:016x}\n", checksum("", 0, text.iter().map(|&byte| byte.into())))
}

pub(super) fn cannot(verb: &str, path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::File { message: format!("cannot {verb} the checkpoint {}: {cause}", path.display()) }
}

pub(super) fn damaged(path: &Path, reason: impl Display) -> Error {
    Error::DamagedCheckpoint(format!("{} is damaged: {reason}", path.display()))
}

pub(super) fn cut_short(path: &Path, reason: impl Display) -> Error {
    Error::DamagedCheckpoint(format!("{} is cut short: {reason}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(file: impl BufRead) -> Error {
        unwrap(file, Path::new("file")).unwrap_err()
    }

    #[test]
    fn a_later_format_is_told_from_a_damaged_version() {
        let lines = "gridlark-checkpoint 2\nanything\n";
        let later = refusal((lines.to_owned() + &seal(lines.as_bytes())).as_bytes());
        assert!(matches!(&later, Error::ForeignCheckpoint(why) if why.contains("in format 2")), "{later}");

        let mut altered = wrap("{}", ALIGNMENT);
        altered[MAGIC.len()] = b'2';
        assert!(matches!(refusal(&altered[..]), Error::DamagedCheckpoint(_)));
    }

    #[test]
    fn an_endless_line_is_not_read_to_its_end() {
        let endless = std::io::BufReader::new(MAGIC.as_bytes().chain(std::io::repeat(0)));
        assert_eq!(refusal(endless).to_string(), "file is damaged: its header has no end");
    }
}
