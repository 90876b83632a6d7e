//! A deflated stream made of pieces that are packed on their own, so that all cores can share the work.
//!
//! Each piece ends on a whole byte, and has no final block. So pieces can be joined, and [`LAST_BLOCK`] ends them.

use std::io::{self, Write};
use std::mem;

use flate2::write::DeflateEncoder;
use flate2::{Compression, Crc};

use crate::parallel::map_in_order;

/// The bytes to put in a piece. Larger pieces pack hardly better.
pub const PIECE_BYTES: usize = 1 << 18;
/// An empty block that is marked as final.
pub const LAST_BLOCK: [u8; 2] = [0x03, 0x00];
/// The fastest level that fits its codes to the data. Level 1 makes real numbers larger than they were.
const FAST: Compression = Compression::new(2);
/// The usual level takes three times as long to make a figure a fifth smaller.
pub const SMALL: Compression = Compression::new(3);

/// That of a gzip file with no name and no time.
const GZIP_HEADER: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];

/// Packs a piece by looking for repeats.
pub fn pack(bytes: &[u8], level: Compression) -> io::Result<Vec<u8>> {
    let mut encoder = DeflateEncoder::new(Vec::new(), level);
    encoder.write_all(bytes).and_then(|()| encoder.flush())?;
    Ok(mem::take(encoder.get_mut()))
}

/// Packs a piece of small differences, such as a picture's filtered rows, several times as fast as [`pack`] does.
pub fn pack_differences(bytes: &[u8]) -> io::Result<Vec<u8>> {
    // This gives a header of two bytes, one final block, and a checksum of four bytes.
    let mut encoder = fdeflate::Compressor::new(Vec::with_capacity(bytes.len()))?;
    encoder.write_data(bytes)?;
    let mut block = encoder.finish()?;
    block.truncate(block.len() - 4);
    block.drain(..2);
    // The lowest bit marks it as final.
    block[0] &= !1;
    // An empty stored block reaches a whole byte. It begins with three zero bits, which the padding may have room for.
    // The code that ends the block ends in a one, so the padding is all the zeros above that.
    if block[block.len() - 1].leading_zeros() < 3 {
        block.push(0);
    }
    block.extend([0x00, 0x00, 0xFF, 0xFF]);
    Ok(block)
}

/// Writes a gzip file of all that `print` makes of the `jobs`.
pub fn write_gzip<Job: Send>(
    out: &mut impl Write,
    jobs: impl Iterator<Item = Job>,
    print: impl Fn(Job) -> Vec<u8> + Sync,
) -> io::Result<()> {
    let piece = |job| {
        let (bytes, mut checksum) = (print(job), Crc::new());
        checksum.update(&bytes);
        (pack(&bytes, FAST), checksum)
    };
    let mut whole = Crc::new();
    out.write_all(&GZIP_HEADER)?;
    map_in_order(jobs, piece, |(packed, checksum)| {
        whole.combine(&checksum);
        out.write_all(&packed?)
    })?;
    out.write_all(&[&LAST_BLOCK[..], &whole.sum().to_le_bytes(), &whole.amount().to_le_bytes()].concat())
}

#[test]
fn pieces_join_wherever_their_last_bit_falls() {
    // The byte 1 has a code of three bits, so these end at each of the eight places in a byte.
    let pieces = Vec::from_iter((0..17).map(|length| vec![1; length]));
    let both = |piece: &Vec<u8>| [pack_differences(piece).unwrap(), pack(piece, FAST).unwrap()].concat();
    let stream = Vec::from_iter(pieces.iter().flat_map(both).chain(LAST_BLOCK));
    let mut unpacked = Vec::new();
    io::copy(&mut flate2::read::DeflateDecoder::new(&stream[..]), &mut unpacked).unwrap();
    assert_eq!(unpacked, pieces.concat().repeat(2));
}
