//! Reads a checkpoint into a simulation. Every size comes from the model, and none from the file.

use std::fs::File;
use std::os::unix::fs::FileExt;

use super::chunks::chunks;
use super::errors::{cannot, damaged};
use super::header::{Header, SavedArray, saved_quantities};
use super::{Checkpoint, Label};
use crate::graph::IeeeMode;
use crate::host::Combine;
use crate::run::digest::checksum;
use crate::{Quantity, Result, Simulation};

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
        for (quantity, wanted) in saved_quantities(&self).iter().zip(&Header::plan(&self, label).arrays) {
            // A parameter that the checkpoint lacks keeps its value.
            if let Some(array) = checkpoint.header.counterpart(wanted) {
                checkpoint.read_array(&file, array, quantity, &mut self)?;
                // Release 1.0, whose files have no scheme, saved states that had blown up.
                if checkpoint.header.equation_scheme.is_none()
                    && array.nans.saturating_add(array.infinities) == quantity.points() as u64
                {
                    self.distrust(&quantity.name);
                }
            }
        }
        Ok(self)
    }
}

impl Checkpoint {
    /// Collective.
    fn read_array(
        &self,
        file: &File,
        array: &SavedArray,
        quantity: &Quantity,
        simulation: &mut Simulation,
    ) -> Result<()> {
        let (name, width, ranks) = (&quantity.name, quantity.width(), simulation.ranks().clone());
        if array.offset.saturating_add((quantity.points() * width) as u64) > self.header.data_bytes {
            return Err(damaged(&self.path, format!("`{name}` lies beyond its end")));
        }

        let array_start = self.data_start + array.offset;
        let (chunks, mut bytes, mut sum) = (chunks(quantity, array_start, &ranks), Vec::new(), [0_u64]);
        for (number, chunk) in chunks.iter().enumerate() {
            bytes.resize(chunk.points() * width, 0);
            let offset = array_start + (chunk.start * width) as u64;
            ranks.agree(file.read_exact_at(&mut bytes, offset).map_err(cannot("read", &self.path)))?;
            let words = quantity.decode(&mut bytes);
            let (start, counted) = chunk.counted(&words, width);
            sum[0] = sum[0].wrapping_add(checksum(name, start, counted.iter().copied()));
            // Before the last chunk is stored, or else a damaged `step` could be refused for being negative.
            if number + 1 == chunks.len() {
                ranks.all_reduce(&mut sum, Combine::Sum);
                if sum != [array.checksum] {
                    return Err(damaged(&self.path, format!("`{name}` does not match its checksum")));
                }
            }
            quantity.store(simulation, &chunk.ranges, words)?;
        }
        Ok(())
    }
}
