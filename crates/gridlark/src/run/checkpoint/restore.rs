//! Reads a checkpoint into a simulation. Every size comes from the model, and none from the file.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::chunks::{chunks, encoding, swap_if_big_endian};
use super::envelope::{cannot, damaged};
use super::header::{Header, SavedArray};
use super::{Checkpoint, Label};
use crate::graph::{IeeeMode, Type};
use crate::host::Combine;
use crate::run::Array;
use crate::run::digest::checksum;
use crate::{Result, Simulation};

impl Simulation {
    /// Takes the states, the clock and the parameters from `checkpoint`, if it [fits](Checkpoint::require_fit).
    /// Collective, and a fault of the file on any rank is an error on all.
    ///
    /// Damage comes to light only as the file is read, so an error takes the simulation with it. To try another
    /// checkpoint, [start](crate::Program::start) again.
    pub fn restore(mut self, checkpoint: &Checkpoint, label: &Label) -> Result<Self> {
        let _mode = IeeeMode::enter();
        checkpoint.require_fit(&self, label)?;
        let file = self.ranks().agree(File::open(&checkpoint.path).map_err(cannot("read", &checkpoint.path)))?;
        for ((name, array), wanted) in self.routines.clone().stored().zip(&Header::plan(&self, label).arrays) {
            // A parameter that the checkpoint lacks keeps its value.
            let Some(saved) = checkpoint.header.counterpart(wanted) else { continue };
            self.read_array(checkpoint, &file, saved, array)?;
            // Release 1.0, whose files have no scheme, saved states that had blown up.
            let has_blown_up = saved.nans.saturating_add(saved.infinities) == array.extent.count() as u64;
            if has_blown_up && checkpoint.header.equation_scheme.is_none() {
                self.distrust(name);
            }
        }
        Ok(self)
    }

    /// Collective.
    fn read_array(&mut self, checkpoint: &Checkpoint, file: &File, saved: &SavedArray, array: Array) -> Result<()> {
        let (name, path, (_, width)) = (&saved.name, &checkpoint.path, encoding(array.ty));
        if saved.offset.saturating_add((array.extent.count() * width) as u64) > checkpoint.header.data_bytes {
            return Err(damaged(path, format!("`{name}` lies beyond its end")));
        }

        let (offset, mut bytes, mut words) = (checkpoint.data_start + saved.offset, Vec::new(), Vec::new());
        let (chunks, mut sum) = (chunks(array, offset, self.ranks()), [0_u64]);
        for (number, chunk) in chunks.iter().enumerate() {
            bytes.resize(chunk.bounds.count() * width, 0);
            let read = file.read_exact_at(&mut bytes, offset + (chunk.start * width) as u64);
            self.ranks().agree(read.map_err(cannot("read", path)))?;
            swap_if_big_endian(&mut bytes, width);
            words.resize(chunk.bounds.count(), 0);
            // A file may hold any byte for true. The checksum must see it as it is.
            if array.ty == Type::Bool { Type::U8 } else { array.ty }.decode(&bytes, &mut words);
            let (start, counted) = chunk.counted(&words, width);
            sum[0] = sum[0].wrapping_add(checksum(name, start, counted.iter().copied()));
            // Before the last chunk is stored, or else a damaged `step` could be refused for being negative.
            if number + 1 == chunks.len() {
                self.ranks().all_reduce(&mut sum, Combine::Sum);
                if u64::from_str_radix(&saved.checksum, 16) != Ok(sum[0]) {
                    return Err(damaged(path, format!("`{name}` does not match its checksum")));
                }
            }
            if array.ty == Type::Bool {
                words.iter_mut().for_each(|word| *word = (*word != 0).into());
            }
            self.write_words(name, Ok((array, chunk.bounds)), &words)?;
        }
        Ok(())
    }
}
