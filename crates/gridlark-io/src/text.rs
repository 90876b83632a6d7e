//! The one way in which bytes become text, and the way in which a message quotes some of it.

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

const EXCERPT_CHARACTERS: usize = 40;

/// The text in `bytes`, with a line feed at the end of each line, whether that was LF, CRLF or CR.
///
/// It is UTF-8, unless a byte-order mark says UTF-16. The mark is dropped, and what is not valid becomes U+FFFD.
pub fn decode_text(bytes: &[u8]) -> String {
    let mut text = Vec::with_capacity(bytes.len());
    decoded(bytes).read_to_end(&mut text).expect("reading from memory cannot fail");
    String::from_utf8(text).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// As [`decode_text`], for a stream. What is not valid UTF-8 is left as it is.
pub(crate) fn decoded(bytes: impl Read) -> impl Read {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    LineFeeds { text, follows_return: false }
}

/// In backquotes, short and printable.
pub(crate) fn excerpt(text: impl AsRef<[u8]>) -> String {
    let text = String::from_utf8_lossy(text.as_ref());
    let printable = |it: char| if it.is_ascii_graphic() { it.to_string() } else { it.escape_debug().to_string() };
    let start: String = text.chars().take(EXCERPT_CHARACTERS).map(printable).collect();
    format!("`{start}{}`", if text.chars().nth(EXCERPT_CHARACTERS).is_some() { "…" } else { "" })
}

struct LineFeeds<R> {
    text: R,
    follows_return: bool,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let (count, mut kept) = (self.text.read(bytes)?, 0);
        if !self.follows_return && !bytes[..count].contains(&b'\r') {
            return Ok(count);
        }
        for at in 0..count {
            let byte = bytes[at];
            bytes[kept] = if byte == b'\r' { b'\n' } else { byte };
            kept += usize::from(!(self.follows_return && byte == b'\n'));
            self.follows_return = byte == b'\r';
        }
        if kept == 0 && count > 0 { self.read(bytes) } else { Ok(kept) }
    }
}

#[test]
fn every_encoding_and_line_end_gives_the_same_text() {
    let (saved, expected) = ("\u{FEFF}é\r\n\r\nρ\r\rc\n", "é\n\nρ\n\nc\n");
    let utf16 = |unit: fn(u16) -> [u8; 2]| saved.encode_utf16().flat_map(unit).collect::<Vec<_>>();
    for bytes in [saved.into(), saved[3..].into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(decode_text(&bytes), expected);
        for split in 0..bytes.len() {
            assert_eq!(io::read_to_string(decoded(bytes[..split].chain(&bytes[split..]))).unwrap(), expected);
        }
    }
    assert_eq!(decode_text(b"caf\xE9"), "caf\u{FFFD}");
}
