//! Reduces rows to one channel as they are decoded, so that a colour image need not be whole in memory.

use std::io;

use super::{Channel, GreyImage, Pixels};
use crate::error::damaged;
use crate::input::{MOST_CELLS, promised_cells, reserve};

pub struct Collector {
    shape: [usize; 2],
    pixels: Pixels,
    channel: Channel,
}

impl Collector {
    pub fn new(shape: [usize; 2], is_wide: bool, channel: Channel) -> io::Result<Self> {
        let (count, mut narrow, mut wide) = (promised_cells(shape, MOST_CELLS)?, Vec::new(), Vec::new());
        let pixels = match is_wide {
            true => reserve(&mut wide, count).map(|()| Pixels::U16(wide)),
            false => reserve(&mut narrow, count).map(|()| Pixels::U8(narrow)),
        }?;
        Ok(Self { shape, pixels, channel })
    }

    /// Each pixel has `samples` of them: grey or else red, green and blue, and then any others.
    pub fn add(&mut self, bytes: &[u8], samples: usize, from_bytes: impl Fn([u8; 2]) -> u16) {
        let channel = self.channel;
        match &mut self.pixels {
            Pixels::U8(values) if samples == 1 => values.extend_from_slice(bytes),
            Pixels::U8(values) => values.extend(bytes.chunks_exact(samples).map(|it| channel.of(it, u16::from) as u8)),
            Pixels::U16(values) => {
                values.extend(bytes.as_chunks().0.chunks_exact(samples).map(|it| channel.of(it, &from_bytes)));
            }
        }
    }

    pub fn finish(self) -> io::Result<GreyImage> {
        GreyImage::new(self.shape, self.pixels).map_err(damaged)
    }
}

impl Channel {
    fn of<T: Copy>(self, pixel: &[T], number: impl Fn(T) -> u16) -> u16 {
        match (self, pixel) {
            (Self::Luma, &[red, green, blue, ..]) => {
                let [red, green, blue] = [red, green, blue].map(|sample| u32::from(number(sample)));
                ((19595 * red + 38470 * green + 7471 * blue + 32768) >> 16) as u16
            }
            (Self::Green, &[_, sample, _, ..]) | (Self::Blue, &[_, _, sample, ..]) => number(sample),
            _ => number(pixel[0]),
        }
    }
}
